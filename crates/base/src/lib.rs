//! What every goalsum crate shares: the error type, and files that are written whole.

mod error;
pub mod files;

pub use error::{Error, ErrorKind, Result};

/// Text that cannot command a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
