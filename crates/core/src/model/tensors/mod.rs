//! Safetensors files, read a tensor at a time so that a loaded model holds no second copy.

mod digests;

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use goalsum_base::files::{hex, write_atomically};
use goalsum_base::{Error, Result};
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo, TensorView};
use sha2::{Digest, Sha256};

/// The bytes read at a time: few enough to stay in cache.
const BLOCK: usize = 1 << 18;

/// Tensors on the host, by name.
pub type Tensors = BTreeMap<String, Tensor>;

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Tensor {
    pub fn from_fn(shape: &[usize], value: impl FnMut() -> f32) -> Self {
        let values = std::iter::repeat_with(value).take(shape.iter().product()).collect();
        Self { shape: shape.to_vec(), values }
    }
}

/// How a file stores its numbers.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "lowercase")]
pub enum Storage {
    F32,
    F16,
}

impl Storage {
    /// What a number is after a trip through a file.
    pub fn round(self, value: f32) -> f32 {
        match self {
            Self::F32 => value,
            Self::F16 => f16::from_f32(value).to_f32(),
        }
    }
}

trait Source: Read + Seek + Send {
    /// `None` unless it is on a disk.
    fn file(&self) -> Option<fs::Metadata> {
        None
    }
}

impl<T: AsRef<[u8]> + Send> Source for Cursor<T> {}

impl Source for File {
    fn file(&self) -> Option<fs::Metadata> {
        self.metadata().ok()
    }
}

/// One file, or the shards of a checkpoint as if they were one.
pub struct TensorFile {
    /// For errors.
    place: String,
    shards: Vec<Shard>,
}

struct Shard {
    source: Mutex<Box<dyn Source>>,
    header: Metadata,
    data_start: u64,
}

impl Shard {
    fn lock(&self) -> MutexGuard<'_, Box<dyn Source>> {
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(path.display(), File::open(path).map_err(Error::io(path))?)
    }

    pub fn open_shards(index: &Path, paths: &[PathBuf]) -> Result<Self> {
        let mut shards = Vec::new();
        for path in paths {
            shards.extend(Self::open(path)?.shards);
        }
        Ok(Self { place: index.display().to_string(), shards })
    }

    pub fn from_bytes(
        place: impl Display,
        bytes: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<Self> {
        Self::new(place, Cursor::new(bytes))
    }

    pub fn from_tensors(place: impl Display, tensors: &Tensors) -> Result<Self> {
        Self::from_bytes(place, serialize(tensors, Storage::F32, None)?)
    }

    fn new(place: impl Display, mut source: impl Source + 'static) -> Result<Self> {
        let (header, data_start) = read_header(&mut source)
            .map_err(|cause| Error::model(format_args!("{place} is damaged: {cause}")))?;
        let shard = Shard { source: Mutex::new(Box::new(source)), header, data_start };
        Ok(Self { place: place.to_string(), shards: vec![shard] })
    }

    pub fn place(&self) -> &str {
        &self.place
    }

    pub fn tensors(&self) -> Result<Tensors> {
        let names = self.shards.iter().flat_map(|shard| shard.header.offset_keys());
        names.map(|name| self.tensor(&name).map(|tensor| (name, tensor))).collect()
    }

    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.find(name).map(|(_, info)| &info.shape[..])
    }

    /// The text that was saved beside the tensors.
    pub fn note(&self) -> Option<&str> {
        self.shards.first()?.header.metadata().as_ref()?.get(NOTE).map(String::as_str)
    }

    /// A tensor's values, which must be finite and have this shape.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let (shard, info) = self.find(name).ok_or_else(|| self.fault(name, "is missing"))?;
        if info.shape != shape {
            return Err(self.fault(name, format_args!("has shape {:?}, not {shape:?}", info.shape)));
        }
        let (start, count) = (info.data_offsets.0, shape.iter().product());
        let widen = |widen: fn(u16) -> f32| {
            Ok(self.read(shard, start, count)?.into_iter().map(widen).collect())
        };
        let values: Vec<f32> = match info.dtype {
            Dtype::F32 => self.read(shard, start, count),
            Dtype::F16 => widen(|bits| f16::from_bits(bits).to_f32()),
            Dtype::BF16 => widen(|bits| bf16::from_bits(bits).to_f32()),
            other => Err(self.fault(name, format_args!("is {other}, not F32, F16 or BF16"))),
        }?;
        // A fold, since `all` stops early and so does not vectorise.
        match values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            true => Ok(values),
            false => Err(self.fault(name, "holds a number that is not finite")),
        }
    }

    pub fn tensor(&self, name: &str) -> Result<Tensor> {
        let shape = self.shape(name).unwrap_or_default();
        Ok(Tensor { values: self.get(name, shape)?, shape: shape.to_vec() })
    }

    /// Of the file, or of the shards end to end. Large files are read for it only when they are new
    /// or have changed.
    pub fn sha256(&self) -> Result<String> {
        let files = || self.shards.iter().map(|shard| shard.lock().file()).collect();
        digests::remembered(files, || {
            let mut hasher = Sha256::new();
            for shard in &self.shards {
                self.at(shard, 0, |source| feed(&mut hasher, source))?;
            }
            Ok(hex(&hasher.finalize()))
        })
    }

    pub fn fault(&self, name: &str, what: impl Display) -> Error {
        Error::model(format_args!("{}: the tensor {name} {what}", self.place))
    }

    fn find(&self, name: &str) -> Option<(&Shard, &TensorInfo)> {
        self.shards.iter().find_map(|shard| Some((shard, shard.header.info(name)?)))
    }

    /// A block at a time, so that other threads read while this one waits for fresh pages.
    fn read<T: bytemuck::Pod>(&self, shard: &Shard, start: usize, count: usize) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(count);
        while values.len() < count {
            let done = values.len();
            values.resize(count.min(done + BLOCK / size_of::<T>()), T::zeroed());
            let offset = shard.data_start + (start + done * size_of::<T>()) as u64;
            let bytes = bytemuck::cast_slice_mut(&mut values[done..]);
            self.at(shard, offset, |source| source.read_exact(bytes))?;
        }
        Ok(values)
    }

    fn at(
        &self,
        shard: &Shard,
        offset: u64,
        read: impl FnOnce(&mut dyn Read) -> io::Result<()>,
    ) -> Result<()> {
        let mut source = shard.lock();
        let result = source.seek(SeekFrom::Start(offset)).and_then(|_| read(source.as_mut()));
        result.map_err(Error::io(Path::new(&self.place)))
    }
}

/// Hashes all that is left to read.
pub(super) fn feed(hasher: &mut impl Digest, source: &mut dyn Read) -> io::Result<()> {
    let mut block = vec![0; BLOCK];
    loop {
        match source.read(&mut block)? {
            0 => return Ok(()),
            count => hasher.update(&block[..count]),
        }
    }
}

fn read_header(source: &mut impl Source) -> io::Result<(Metadata, u64)> {
    let mut prefix = [0; 8];
    source.read_exact(&mut prefix)?;
    let length = u64::from_le_bytes(prefix);
    let header: Metadata = serde_json::from_reader(io::BufReader::new(source.take(length)))
        .map_err(|cause| io::Error::other(format!("it has no safetensors header ({cause})")))?;
    let data_start = length.saturating_add(8);
    let expected = data_start.saturating_add(header.data_len() as u64);
    match source.seek(SeekFrom::End(0))? {
        size if size == expected => Ok((header, data_start)),
        size => Err(io::Error::other(format!("it has {size} bytes, not {expected}"))),
    }
}

/// The only metadata key that goalsum writes; with more, their order would vary from run to run.
const NOTE: &str = "goalsum";

pub fn save(path: &Path, tensors: &Tensors, storage: Storage, note: Option<String>) -> Result<()> {
    write_atomically(path, &serialize(tensors, storage, note)?)
}

fn serialize(tensors: &Tensors, storage: Storage, note: Option<String>) -> Result<Vec<u8>> {
    let narrow =
        |tensor: &Tensor| tensor.values.iter().map(|&v| f16::from_f32(v).to_bits()).collect();
    let halves: Vec<Vec<u16>> = match storage {
        Storage::F32 => Vec::new(),
        Storage::F16 => tensors.values().map(narrow).collect(),
    };
    let views = tensors.iter().enumerate().map(|(nth, (name, tensor))| {
        let (dtype, bytes) = match storage {
            Storage::F32 => (Dtype::F32, bytemuck::cast_slice(&tensor.values)),
            Storage::F16 => (Dtype::F16, bytemuck::cast_slice(&halves[nth])),
        };
        Ok((name, TensorView::new(dtype, tensor.shape.clone(), bytes)?))
    });
    // Without a note, the mark that older versions of `transformers` insist on.
    let metadata = note.map_or(("format".into(), "pt".into()), |note| (NOTE.into(), note));
    (views.collect::<Result<Vec<_>, _>>())
        .and_then(|views| safetensors::serialize(views, Some(HashMap::from([metadata]))))
        .map_err(Error::model)
}
