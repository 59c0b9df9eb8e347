//! Where results go. Unlike `println!`, a closed pipe here is a quiet end and not a panic.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use goalsum_base::{Error, ErrorKind, Result, files};
use same_file::Handle;

/// The files beside its weights that a model needs.
const MODEL_FILES: [&str; 11] = [
    "reader.json",
    "model.json",
    "answers.json",
    "config.json",
    "config_sentence_transformers.json",
    "generation_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors.index.json",
];
const DESCRIPTORS: [&str; 3] = ["/dev/stderr", "/dev/fd", "/proc/self/fd"];
const BUFFER_BYTES: usize = 64 << 10;

/// Writes a result and a line end to standard output.
pub fn print(result: impl Display) -> Result<()> {
    Output::open(None)?.write(|out| writeln!(out, "{result}"))
}

/// Standard output, or a file, which stays as it was until [`Self::finish`].
pub struct Output {
    name: PathBuf,
    sink: Sink,
}

enum Sink {
    /// Standard output, a pipe or a device.
    Stream { writer: BufWriter<Box<dyn Write>>, is_terminal: bool },
    /// The result so far is in a file with no name, so that not even a killed run leaves it behind.
    File { spool: BufWriter<File>, target: PathBuf },
}

impl Output {
    /// `None` and `-` are standard output. A model's file is refused.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != "-" && *path != "/dev/stdout") else {
            let sink = Sink::stream(io::stdout());
            return Ok(Self { name: "standard output".into(), sink });
        };
        if is_of_a_model(path) || path.canonicalize().is_ok_and(|file| is_of_a_model(&file)) {
            let cause = "the output would overwrite this file of a model";
            return Err(Error::usage(cause).within(path.display()));
        }
        Ok(Self { name: path.into(), sink: Sink::at(path).map_err(Error::io(path))? })
    }

    /// Refuses an output that is one of the run's inputs under any name. `-` is standard input.
    pub fn check_apart(
        path: Option<&Path>,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<()> {
        // Only regular files are opened, since opening a named pipe waits for its other end.
        let file = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
        let Some(output) = path.and_then(file) else { return Ok(()) };
        let is_output = |input: &Path| {
            let input = if input == "-" { Handle::stdin().ok() } else { file(input) };
            input.is_some_and(|input| input == output)
        };
        inputs.into_iter().find(|input| is_output(input.as_ref())).map_or(Ok(()), |input| {
            let cause = "the output would overwrite this input";
            Err(Error::usage(cause).within(input.as_ref().display()))
        })
    }

    /// The full path of the file that [`Self::finish`] replaces, if any.
    pub fn file(&self) -> Option<&Path> {
        match &self.sink {
            Sink::File { target, .. } => Some(target),
            Sink::Stream { .. } => None,
        }
    }

    pub fn is_terminal(&self) -> bool {
        matches!(self.sink, Sink::Stream { is_terminal: true, .. })
    }

    /// The reader of a pipe sees each result as soon as it is written.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = match &mut self.sink {
            Sink::Stream { writer, .. } => write(writer).and_then(|()| writer.flush()),
            Sink::File { spool, .. } => write(spool),
        };
        written.map_err(|cause| {
            let closed = cause.kind() == io::ErrorKind::BrokenPipe;
            Error::new(if closed { ErrorKind::Closed } else { ErrorKind::Io }, cause)
                .within(self.name.display())
        })
    }

    /// Ends a run that has succeeded. Even an empty result replaces what the file held.
    pub fn finish(self) -> Result<()> {
        let Sink::File { spool, target } = self.sink else { return Ok(()) };
        let copy = |file: &mut File| {
            let mut spool = spool.into_inner()?;
            spool.rewind()?;
            io::copy(&mut spool, file).map(drop)
        };
        files::replace(&target, copy).map_err(Error::io(&self.name))
    }
}

impl Sink {
    fn stream(writer: impl Write + IsTerminal + 'static) -> Self {
        let is_terminal = writer.is_terminal();
        let writer: Box<dyn Write> = Box::new(writer);
        Self::Stream { writer: BufWriter::with_capacity(BUFFER_BYTES, writer), is_terminal }
    }

    /// Fails now, and not after all the work, if the file cannot be written.
    fn at(path: &Path) -> io::Result<Self> {
        // Whatever file is behind a descriptor, its owner goes on writing to that very one.
        let is_descriptor = DESCRIPTORS.iter().any(|names| path.starts_with(names));
        let target = match File::options().append(true).open(path) {
            Ok(file) if is_descriptor || !file.metadata()?.is_file() => {
                return Ok(Self::stream(file));
            }
            // Through any link, which stays one.
            Ok(_) => path.canonicalize()?,
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => return Err(cause),
            Err(cause) if path.to_string_lossy().ends_with('/') => return Err(cause),
            Err(_) => {
                let path = std::path::absolute(path)?;
                path.read_link().map_or(path.clone(), |target| path.with_file_name(target))
            }
        };
        let spool = tempfile::tempfile_in(target.parent().unwrap_or(&target))?;
        Ok(Self::File { spool: BufWriter::with_capacity(BUFFER_BYTES, spool), target })
    }
}

fn is_of_a_model(path: &Path) -> bool {
    let is_weights = |path: &Path| files::is_named_as_weights(path) || is_safetensors(path);
    let holds_weights = |folder: &Path| {
        folder.read_dir().is_ok_and(|all| all.flatten().any(|entry| is_weights(&entry.path())))
    };
    // A sentence encoder keeps its pooling's settings one folder down.
    let is_near_weights = |path: PathBuf| path.ancestors().skip(1).take(2).any(holds_weights);
    let is_settings = MODEL_FILES.iter().any(|name| path.ends_with(name));
    path.is_file()
        && (is_weights(path) || is_settings && std::path::absolute(path).is_ok_and(is_near_weights))
}

/// By its start, since the hub's cache keeps weights under their hashes: a length of eight bytes,
/// which no text has, and then JSON.
fn is_safetensors(path: &Path) -> bool {
    let mut start = [0; 9];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start[4..] == *b"\0\0\0\0{"
}
