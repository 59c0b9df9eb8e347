//! What a server and its clients agree on: the messages, HTTP/2's windows, and the form of the
//! files that hold their credentials. Imports neither of them.

mod files;
#[cfg(feature = "cli")]
mod lines;

pub use files::{read_certificates, read_private_key, read_text};
#[cfg(feature = "cli")]
pub use lines::json_lines;

/// The messages and stubs generated from `proto/goalsum/v1/summarizer.proto`.
#[allow(missing_docs)]
pub mod proto {
    tonic::include_proto!("goalsum.v1");

    /// Whether JSON leaves a field out.
    #[cfg(feature = "cli")]
    fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
        *value == T::default()
    }
}

/// The same file as a `FileDescriptorSet`, with its comments.
pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");

/// The largest request message. Longer documents come in several.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// What HTTP/2 lets a peer send on one stream before the other reads.
pub const STREAM_WINDOW: u32 = 128 << 10;
/// The most that HTTP/2 allows. Stalled streams fill their own windows, and must not fill this.
pub const CONNECTION_WINDOW: u32 = i32::MAX as u32;
