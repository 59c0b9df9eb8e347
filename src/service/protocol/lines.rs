//! How a stream's messages are told apart over HTTP: each is a line of JSON.

use bytes::{Bytes, BytesMut};
use futures_util::stream::{self, BoxStream, Stream, StreamExt, TryStreamExt};
use goalsum_base::{Error, Result};

use super::MAX_MESSAGE_BYTES;

type Chunks = BoxStream<'static, Result<Bytes>>;

/// The lines that are not blank, however their bytes were cut.
pub fn json_lines(chunks: Chunks) -> impl Stream<Item = Result<BytesMut>> {
    let chunks = chunks.chain(stream::iter([Ok(Bytes::from_static(b"\n"))]));
    let next = |(mut chunks, mut rest): (Chunks, BytesMut)| async move {
        let mut searched = 0;
        loop {
            let end = memchr::memchr(b'\n', &rest[searched..]).map(|at| searched + at);
            if end.unwrap_or(rest.len()) > MAX_MESSAGE_BYTES {
                let cause = format_args!("a line is over the limit of {MAX_MESSAGE_BYTES} bytes");
                return Err(Error::limit(cause).within("max_message_bytes"));
            } else if let Some(end) = end {
                return Ok(Some((rest.split_to(end + 1), (chunks, rest))));
            }
            searched = rest.len();
            let Some(chunk) = chunks.try_next().await? else { return Ok(None) };
            rest.extend_from_slice(&chunk);
        }
    };
    let lines = stream::try_unfold((chunks.boxed(), BytesMut::new()), next);
    lines.try_filter(|line| std::future::ready(!line.trim_ascii().is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn lines_do_not_depend_on_the_cuts() {
        for size in 1..20 {
            let chunks = b"{}\r\n\n \n{\"a\": 1}\n[]".chunks(size).map(Bytes::from_static).map(Ok);
            let lines: Vec<_> =
                json_lines(stream::iter(chunks).boxed()).try_collect().await.unwrap();
            assert!(lines.iter().flatten().eq(b"{}\r\n{\"a\": 1}\n[]\n"));
            assert_eq!(lines.len(), 3);
        }
    }
}
