//! Why an attempt failed, and whether another could pass.

use std::error::Error as Cause;
use std::io;

use goalsum_base::{Error, ErrorKind};
use tonic::{Code, Status};

/// How many times in a row a call is sent again at once. On a busy machine the new connection may
/// be retired too before the call is on it.
pub const MOST_UNSENT: u32 = 8;

/// Where another attempt could pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    /// The call was never sent, since its connection had just been retired for its age.
    AtOnce,
    /// On any server, in time.
    Later,
    /// On another server, since this one would say the same again.
    Elsewhere,
    Never,
}

#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub retry: Retry,
}

impl Failure {
    pub fn new(retry: Retry, kind: ErrorKind, cause: impl std::fmt::Display) -> Self {
        Self { error: Error::new(kind, cause), retry }
    }

    pub fn within(self, server: &str) -> Self {
        Self { error: self.error.within(server), ..self }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        // Only the transport's statuses have causes, of which the innermost says the most.
        let causes = std::iter::successors(status.source(), |&it| it.source());
        if let Some(cause) = causes.clone().last() {
            let retry = causes.filter_map(transport_retry).next().unwrap_or(Retry::Later);
            return Self::new(retry, ErrorKind::Io, format_args!("the connection failed: {cause}"));
        }
        let (retry, kind) = match status.code() {
            Code::Unauthenticated | Code::PermissionDenied => (Retry::Never, ErrorKind::Input),
            Code::InvalidArgument => (Retry::Never, ErrorKind::Usage),
            Code::OutOfRange => (Retry::Never, ErrorKind::Limit),
            Code::ResourceExhausted => (Retry::Later, ErrorKind::Busy),
            Code::DeadlineExceeded if status.message().starts_with("call_timeout") => {
                (Retry::Elsewhere, ErrorKind::Timeout)
            }
            Code::DeadlineExceeded => (Retry::Later, ErrorKind::Timeout),
            // The last two are what a proxy makes of a replica that dies under it.
            Code::Unavailable | Code::Unknown | Code::Cancelled => (Retry::Later, ErrorKind::Io),
            Code::FailedPrecondition => (Retry::Elsewhere, ErrorKind::Model),
            _ => (Retry::Elsewhere, ErrorKind::Io),
        };
        match status.message() {
            "" => Self::new(retry, kind, status.code().description()),
            message => Self::new(retry, kind, message),
        }
    }
}

/// Makes a call again for as long as it was never sent.
pub async fn until_sent<T, F: Future<Output = Result<T, Status>>>(
    mut call: impl FnMut() -> F,
) -> Result<T, Failure> {
    for _ in 0..MOST_UNSENT {
        match call().await.map_err(Failure::from) {
            Err(Failure { retry: Retry::AtOnce, .. }) => {}
            outcome => return outcome,
        }
    }
    Ok(call().await?)
}

fn transport_retry(cause: &(dyn Cause + 'static)) -> Option<Retry> {
    let http2 = cause.downcast_ref::<h2::Error>();
    let is_retired =
        http2.is_some_and(|it| it.reason() == Some(h2::Reason::NO_ERROR) && it.is_go_away());
    if is_retired || cause.downcast_ref().is_some_and(hyper::Error::is_canceled) {
        return Some(Retry::AtOnce);
    }
    // That is how TLS refuses a certificate.
    let io: &io::Error = cause.downcast_ref().or_else(|| http2?.get_io())?;
    (io.kind() == io::ErrorKind::InvalidData).then_some(Retry::Elsewhere)
}
