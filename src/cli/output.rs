//! Where results go. Unlike `println!`, a closed pipe here is a quiet end and not a panic.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use goalsum_base::{Error, ErrorKind, Result};

/// Writes a result and a line end to standard output.
pub fn print(result: impl Display) -> Result<()> {
    Output::open(None)?.write(|out| writeln!(out, "{result}"))
}

/// Standard output, or a file, which stays as it was until there is something to write.
pub struct Output {
    name: String,
    writer: BufWriter<Box<dyn Write>>,
}

impl Output {
    /// `None` and `-` are standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (name, writer): (_, Box<dyn Write>) = match path.filter(|path| *path != "-") {
            Some(path) => (
                path.display().to_string(),
                Box::new(Replaced::open(path).map_err(Error::io(path))?),
            ),
            None => ("standard output".into(), Box::new(io::stdout())),
        };
        Ok(Self { name, writer: BufWriter::new(writer) })
    }

    /// Writes and flushes, so that the reader of a pipe sees each result as it is ready.
    pub fn write(&mut self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(&mut self.writer).and_then(|()| self.writer.flush()).map_err(|cause| {
            let closed = cause.kind() == io::ErrorKind::BrokenPipe;
            Error::new(if closed { ErrorKind::Closed } else { ErrorKind::Io }, cause)
                .within(&self.name)
        })
    }

    /// Ends a run that has succeeded. Even an empty result replaces what the file held.
    pub fn finish(mut self) -> Result<()> {
        self.writer.get_mut().write(&[]).map(drop).map_err(Error::io(Path::new(&self.name)))
    }
}

/// A file that is emptied by the first write, and not by being opened.
struct Replaced {
    file: File,
    /// Its path, if it was not there before.
    made: Option<PathBuf>,
    is_written: bool,
}

impl Replaced {
    fn open(path: &Path) -> io::Result<Self> {
        let made = path.symlink_metadata().is_err().then(|| path.into());
        let file = File::options().write(true).create(true).truncate(false).open(path)?;
        Ok(Self { file, made, is_written: false })
    }
}

impl Write for Replaced {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !std::mem::replace(&mut self.is_written, true) && self.file.metadata()?.is_file() {
            self.file.set_len(0)?;
        }
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for Replaced {
    fn drop(&mut self) {
        if let Some(path) = self.made.as_ref().filter(|_| !self.is_written) {
            let _ = std::fs::remove_file(path);
        }
    }
}
