//! A folder that keeps BART's work, each result under a hash of all that decides it. So a stopped
//! evaluation resumes, and runs that give a network the same input share the result.

use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use goalsum_backend::Precision;
use goalsum_base::files::{hex, write_atomically};
use goalsum_base::{Error, Result};
use sha2::{Digest, Sha256};

use crate::model::bart::{Encoder, Fingerprints, Settings};

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    /// What decides the encoder's output and the whole answer, beside the input.
    encoder: String,
    whole: String,
}

impl Cache {
    pub fn new(folder: &Path, model: &Fingerprints, precision: Precision) -> Self {
        let maker =
            |fingerprint| format!("{} {fingerprint} {precision}", env!("CARGO_PKG_VERSION"));
        Self { folder: folder.into(), encoder: maker(&model.encoder), whole: maker(&model.whole) }
    }

    pub fn answer(&self, source: &[u32], settings: &Settings) -> Result<Option<Vec<u32>>> {
        take(&self.answer_path(source, settings))
    }

    pub fn keep_answer(&self, source: &[u32], settings: &Settings, tokens: &[u32]) -> Result<()> {
        write_atomically(&self.answer_path(source, settings), bytemuck::cast_slice(tokens))
    }

    /// An encoder that has `inner` encode each source only once.
    pub fn before(self, inner: Box<dyn Encoder>, width: usize) -> Box<dyn Encoder> {
        Box::new(CachedEncoder { cache: self, inner, width })
    }

    fn answer_path(&self, source: &[u32], settings: &Settings) -> PathBuf {
        self.path("answers", &format!("{} {}", self.whole, serde_json::json!(settings)), source)
    }

    fn path(&self, kind: &str, maker: &str, source: &[u32]) -> PathBuf {
        let hasher =
            Sha256::new_with_prefix(maker).chain_update(bytemuck::cast_slice::<u32, u8>(source));
        self.folder.join(kind).join(hex(&hasher.finalize()[..16]))
    }
}

fn take<T: Pod>(path: &Path) -> Result<Option<Vec<T>>> {
    match std::fs::read(path) {
        Ok(bytes) => {
            Ok(Some(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()))
        }
        Err(cause) if cause.kind() == NotFound => Ok(None),
        Err(cause) => Err(Error::io(path)(cause)),
    }
}

struct CachedEncoder {
    cache: Cache,
    inner: Box<dyn Encoder>,
    width: usize,
}

impl Encoder for CachedEncoder {
    fn read(&mut self, source: &[u32]) -> Result<Vec<f32>> {
        let path = self.cache.path("encoded", &self.cache.encoder, source);
        if let Some(hidden) = take(&path)?.filter(|it| it.len() == source.len() * self.width) {
            return Ok(hidden);
        }
        let hidden = self.inner.read(source)?;
        write_atomically(&path, bytemuck::cast_slice(&hidden)).map(|()| hidden)
    }
}
