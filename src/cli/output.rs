//! Where results go. Unlike `println!`, a closed pipe here is a quiet end and not a panic.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};

/// Writes a result and a line end to standard output.
pub fn print(result: impl Display) -> Result<()> {
    Output::open(None)?.write(|out| writeln!(out, "{result}"))
}

/// Standard output, or a file.
pub struct Output {
    name: String,
    writer: BufWriter<Box<dyn Write>>,
}

impl Output {
    /// `None` and `-` are standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let (name, writer): (_, Box<dyn Write>) = match path.filter(|path| *path != "-") {
            Some(path) => {
                (path.display().to_string(), Box::new(File::create(path).map_err(Error::io(path))?))
            }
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
}
