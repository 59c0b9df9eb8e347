//! The one error type: a kind for programs and a line for people.

use std::fmt::Display;
use std::path::Path;

/// A result whose failure is a goalsum [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a caller can act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call itself is wrong: a flag, an option or their combination.
    Usage,
    /// A document or a corpus cannot be read as what it should be.
    Input,
    /// A stated limit was passed.
    Limit,
    /// A server has no room now; a later try may work.
    Busy,
    /// The other side took too long.
    Timeout,
    /// A model is missing, damaged or not supported.
    Model,
    /// The device is absent or has failed.
    Device,
    /// A file or the network failed.
    Io,
    /// Whoever was reading the results has stopped.
    Closed,
}

/// A failure, with one line that names its cause.
// `Clone`, because one failed batch fails every stream that had a window in it.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string() }
    }

    #[doc(hidden)]
    pub fn usage(message: impl Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    #[doc(hidden)]
    pub fn input(message: impl Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    #[doc(hidden)]
    pub fn limit(message: impl Display) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    #[doc(hidden)]
    pub fn model(message: impl Display) -> Self {
        Self::new(ErrorKind::Model, message)
    }

    #[doc(hidden)]
    pub fn device(message: impl Display) -> Self {
        Self::new(ErrorKind::Device, message)
    }

    /// For `map_err`: an I/O failure that names its file.
    #[doc(hidden)]
    pub fn io<E: Display>(path: &Path) -> impl FnOnce(E) -> Self {
        move |cause| Self::new(ErrorKind::Io, format_args!("{}: {cause}", path.display()))
    }

    /// Says where the failure happened, ahead of its cause.
    #[doc(hidden)]
    pub fn within(self, place: impl Display) -> Self {
        Self::new(self.kind, format_args!("{place}: {}", self.message))
    }
}
