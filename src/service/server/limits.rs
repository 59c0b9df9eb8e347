//! Everything that bounds a server's memory and descriptors. `docs/operations.md` adds it up.

use std::num::NonZeroUsize;
use std::time::Duration;

use crate::service::protocol::{CONNECTION_WINDOW, STREAM_WINDOW};

/// The most streams whose windows, all full, leave half of the connection's free.
pub const MOST_STREAMS: u32 = CONNECTION_WINDOW / STREAM_WINDOW / 2;
/// `Answer` calls under way. Each holds a whole meeting, and may wait for minutes.
pub const MAX_ANSWERS: u32 = 32;
/// All of a message but its document, and all of a message that has none.
pub const MAX_OPTIONS_BYTES: usize = 64 << 10;
/// Markdown is parsed whole and in this process, at up to a hundred times its size.
pub const MAX_MARKDOWN_BYTES: usize = 16 << 20;
/// In one `Classify` call.
pub const MAX_TEXTS: usize = 10_000;
/// The ranked reports that the page has rendered at once.
pub const MAX_RENDER_BYTES: usize = 64 << 20;
/// The reports of a workbook, and the summaries of each. It has cells for every pair of the two.
pub const MAX_WORKBOOK_SIDE: usize = 1_000;
/// The connections of the metrics port.
pub const MAX_SCRAPERS: u32 = 16;

/// Calls being refused, and ones that have ended unread.
const SPARE_CALLS: u32 = 256;
/// For the standard streams, the listeners, the runtime, a GPU's driver and the metrics port.
const OWN_DESCRIPTORS: u64 = 64 + MAX_SCRAPERS as u64;
/// A PDF reader's pipes and its process.
const READER_DESCRIPTORS: u64 = 8;

/// What a server lets its clients take.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Documents under way at once.
    pub max_streams: u32,
    pub max_connections: u32,
    /// Of an upload, and of the extracts that answer it.
    pub max_upload_bytes: usize,
    /// How long a new connection may take to speak TLS and HTTP.
    pub handshake_timeout: Duration,
    /// When a connection's next calls are sent to a new one, which may lead to a new replica.
    pub max_connection_age: Option<Duration>,
    /// How often a quiet connection is asked whether its peer is still there.
    pub keepalive: Option<Duration>,
    /// How long a client may leave its results unread.
    pub stall_timeout: Duration,
    /// How long a client may send nothing.
    pub idle_timeout: Duration,
    /// How long any call may take.
    pub call_timeout: Option<Duration>,
    /// How long documents under way may go on after the signal to stop.
    pub shutdown_grace: Duration,
}

impl Limits {
    pub fn max_connection_calls(&self) -> u32 {
        self.max_streams + SPARE_CALLS
    }

    /// Calls from their admission until their last reply is sent. One connection cannot take all.
    pub fn max_open_calls(&self) -> u32 {
        self.max_streams + self.max_connection_calls()
    }

    /// The documents and extracts of all `Summarize` calls together.
    pub fn max_held_bytes(&self) -> usize {
        self.max_upload_bytes.max(goalsum_document::pdf::MAX_BYTES).saturating_mul(2)
    }

    /// Raises the process's limit on descriptors to what these limits need. If the system allows
    /// less, fewer connections are taken, so that accepting one never fails.
    pub fn fit_descriptors(&mut self) -> std::io::Result<()> {
        let own = OWN_DESCRIPTORS + READER_DESCRIPTORS * readers() as u64;
        // Each stream may have an upload on disk.
        let (connections, files) = (u64::from(self.max_connections), u64::from(self.max_streams));
        let allowed = rlimit::increase_nofile_limit(own + connections + files)?;
        let room = allowed.saturating_sub(own).max(allowed / 4);
        let fitting = room.saturating_sub(files).max(room / 2);
        if fitting < connections {
            tracing::warn!("taking at most {fitting} connections, as ulimit -n is {allowed}");
            self.max_connections = fitting as u32;
        }
        Ok(())
    }
}

/// Files that may be read at once. Each takes a core and much memory.
pub fn readers() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
