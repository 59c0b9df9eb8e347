//! Reads a body ahead of its scoring. Most HTTP clients read nothing until they have sent all, so a
//! server that stops reading while its replies wait would leave both sides waiting.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use bytes::{Buf, Bytes};
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use goalsum_base::{Error, Result};
use tempfile::SpooledTempFile;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

/// Past this, what waits is in a file that has no name.
const MEMORY_BYTES: usize = 1 << 20;
const CHUNK_BYTES: usize = 64 << 10;

pub type Chunks = BoxStream<'static, Result<Bytes>>;

/// The same bytes, of which up to `capacity` are read before they are wanted. `received` counts them.
pub fn read_ahead(chunks: Chunks, capacity: usize, received: Arc<AtomicUsize>) -> Chunks {
    let (sender, receiver) = mpsc::channel(1);
    tokio::spawn(async move {
        let ring = Ring::new(capacity.max(CHUNK_BYTES));
        if let Err(error) = pump(chunks, ring, &sender, &received).await {
            let _ = sender.send(Err(error)).await;
        }
    });
    ReceiverStream::new(receiver).boxed()
}

async fn pump(
    mut chunks: Chunks,
    mut ring: Ring,
    sender: &mpsc::Sender<Result<Bytes>>,
    received: &AtomicUsize,
) -> Result<()> {
    let failed = |cause| Error::io(Path::new("the server's temporary file"))(cause);
    let (mut unstored, mut has_ended) = (Bytes::new(), false);
    while !(has_ended && ring.is_empty()) {
        tokio::select! {
            biased;
            () = sender.closed() => break,
            Ok(room) = sender.reserve(), if !ring.is_empty() => {
                room.send(Ok(ring.pop().map_err(failed)?));
            }
            chunk = chunks.try_next(), if !has_ended && unstored.is_empty() => {
                let chunk = chunk?;
                has_ended = chunk.is_none();
                unstored = chunk.unwrap_or_default();
                received.fetch_add(unstored.len(), Ordering::Relaxed);
            }
        }
        ring.push(&mut unstored).map_err(failed)?;
    }
    Ok(())
}

/// A queue of bytes, in a file that never grows past its capacity.
struct Ring {
    file: SpooledTempFile,
    capacity: usize,
    start: usize,
    length: usize,
}

impl Ring {
    fn new(capacity: usize) -> Self {
        Self { file: SpooledTempFile::new(MEMORY_BYTES), capacity, start: 0, length: 0 }
    }

    fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Takes as many of `bytes` as fit.
    fn push(&mut self, bytes: &mut Bytes) -> io::Result<()> {
        while !bytes.is_empty() && self.length < self.capacity {
            let end = (self.start + self.length) % self.capacity;
            let count = bytes.len().min(self.capacity - self.length).min(self.capacity - end);
            self.file.seek(SeekFrom::Start(end as u64))?;
            self.file.write_all(&bytes[..count])?;
            bytes.advance(count);
            self.length += count;
        }
        Ok(())
    }

    fn pop(&mut self) -> io::Result<Bytes> {
        let mut chunk = vec![0; CHUNK_BYTES.min(self.length).min(self.capacity - self.start)];
        self.file.seek(SeekFrom::Start(self.start as u64))?;
        self.file.read_exact(&mut chunk)?;
        self.length -= chunk.len();
        // From the front again, so that a stream which is kept up with stays in memory.
        self.start = if self.is_empty() { 0 } else { (self.start + chunk.len()) % self.capacity };
        Ok(chunk.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn bytes_come_out_as_they_went_in_and_only_so_many_wait() {
        let (mut random, capacity) = (fastrand::Rng::with_seed(1), 2 * MEMORY_BYTES + 7);
        let chunk = |nth: u8| Bytes::from(vec![nth; random.usize(..2 * CHUNK_BYTES)]);
        let sent: Vec<_> = (0..200).map(chunk).collect();
        let (received, mut read) = (Arc::new(AtomicUsize::new(0)), Vec::new());
        let chunks = futures_util::stream::iter(sent.clone()).map(Ok).boxed();
        let (mut chunks, mut most_ahead) = (read_ahead(chunks, capacity, received.clone()), 0);
        while let Some(chunk) = chunks.try_next().await.unwrap() {
            read.extend_from_slice(&chunk);
            most_ahead = most_ahead.max(received.load(Ordering::Relaxed) - read.len());
        }
        assert!(read == sent.concat());
        assert!((capacity..=capacity + 3 * CHUNK_BYTES).contains(&most_ahead), "{most_ahead}");
    }
}
