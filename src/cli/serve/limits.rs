//! The flags that bound what a server's clients may take.

use std::time::Duration;

use crate::cli::options::seconds;
use crate::service::{Limits, MOST_STREAMS};

#[derive(Clone, Copy, clap::Args)]
pub struct LimitArgs {
    /// Documents under way at once
    #[arg(long, env = "GOALSUM_MAX_STREAMS", default_value_t = 512, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=MOST_STREAMS.into()))]
    max_streams: u32,
    /// Open connections; one more displaces the one that has been idle for longest
    #[arg(long, env = "GOALSUM_MAX_CONNECTIONS", default_value_t = 1024, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=1 << 20))]
    max_connections: u32,
    /// The size of one upload, and of its extracts
    #[arg(long, env = "GOALSUM_MAX_UPLOAD", value_name = "BYTES")]
    #[arg(default_value_t = goalsum_document::pdf::MAX_BYTES)]
    max_upload: usize,
    /// How long a new connection may take to speak TLS and HTTP
    #[arg(long, env = "GOALSUM_HANDSHAKE_TIMEOUT", default_value = "10")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    handshake_timeout: Duration,
    /// Have clients connect anew this often, so that they find new replicas; calls under way go
    /// on; 0 is never
    #[arg(long, env = "GOALSUM_MAX_CONNECTION_AGE", default_value = "120")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    max_connection_age: Duration,
    /// Ping a quiet connection this often, and close it if there is no answer; 0 is never
    #[arg(long, env = "GOALSUM_KEEPALIVE", default_value = "60")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    keepalive: Duration,
    /// How long a client may leave its results unread
    #[arg(long, env = "GOALSUM_STALL_TIMEOUT", default_value = "60")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    stall_timeout: Duration,
    /// How long a client may send nothing
    #[arg(long, env = "GOALSUM_IDLE_TIMEOUT", default_value = "600")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    idle_timeout: Duration,
    /// How long any call may take [default: no limit]
    #[arg(long, env = "GOALSUM_CALL_TIMEOUT", value_name = "SECONDS", value_parser = seconds)]
    call_timeout: Option<Duration>,
    /// How long documents under way may go on after SIGTERM or Ctrl-C. The process exits within
    /// one second more, so by 30 unless this is set
    #[arg(long, env = "GOALSUM_SHUTDOWN_GRACE", default_value = "29")]
    #[arg(value_name = "SECONDS", value_parser = seconds)]
    shutdown_grace: Duration,
}

impl LimitArgs {
    pub fn limits(self) -> Limits {
        let unless_zero = |time: Duration| Some(time).filter(|time| !time.is_zero());
        Limits {
            max_streams: self.max_streams,
            max_connections: self.max_connections,
            handshake_timeout: self.handshake_timeout,
            max_connection_age: unless_zero(self.max_connection_age),
            keepalive: unless_zero(self.keepalive),
            max_upload_bytes: self.max_upload,
            stall_timeout: self.stall_timeout,
            idle_timeout: self.idle_timeout,
            call_timeout: self.call_timeout.and_then(unless_zero),
            shutdown_grace: self.shutdown_grace,
        }
    }
}
