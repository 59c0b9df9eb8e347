//! Requests to the hub: who is shown the token, which redirects are followed, and what is retried.

use std::fmt;
use std::io;
use std::time::Duration;

use goalsum_base::printable;
use ureq::http::{Method, Request, Response, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::environment;

const MAX_REDIRECTS: usize = 10;
const RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The hub counts requests in windows of five minutes.
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

pub enum Failure {
    /// The repository has no such file. A bare 404 is not `certain`: a mirror may only lack it.
    Absent { certain: bool },
    /// No answer came, or only part of one.
    Connection(String),
    /// The server cannot answer now, and may have said when it can.
    Busy(StatusCode, Option<Duration>),
    /// Asking again would change nothing.
    Permanent(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Absent { certain: true } => f.write_str("the repository has no such file"),
            Self::Absent { .. } => f.write_str("there is no such repository or file (404)"),
            Self::Busy(status, _) => write!(f, "the server answered {status}"),
            Self::Connection(cause) | Self::Permanent(cause) => f.write_str(&printable(cause)),
        }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol, Timeout};
        match error {
            Timeout(_) => Self::Connection("the server fell silent".into()),
            // How a certificate is refused.
            Io(cause) if cause.kind() == io::ErrorKind::InvalidData => Self::permanent(cause),
            Io(cause) => Self::Connection(cause.to_string()),
            ConnectionFailed | HostNotFound | Protocol(_) => Self::Connection(error.to_string()),
            _ => Self::permanent(error),
        }
    }
}

impl Failure {
    pub fn permanent(cause: impl fmt::Display) -> Self {
        Self::Permanent(cause.to_string())
    }

    fn of_status(response: &Response<Body>) -> Self {
        let status = response.status();
        match (status.as_u16(), header(response, "x-error-code")) {
            (404, None) => Self::Absent { certain: false },
            (404, Some("EntryNotFound")) => Self::Absent { certain: true },
            (404, Some("RevisionNotFound")) => Self::permanent("there is no such revision"),
            (401 | 403 | 404, _) => Self::permanent(format_args!(
                "the server answered {status}: there is no such repository, or it needs a login \
                 with access to it (`hf auth login`, or HF_TOKEN)"
            )),
            (408 | 429 | 500 | 502..=504, _) => Self::Busy(status, asked_pause(response)),
            _ => Self::permanent(format_args!("the server answered {status}")),
        }
    }
}

/// From `Retry-After: 55`, or from the hub's `RateLimit: "resolvers";r=0;t=55`.
fn asked_pause(response: &Response<Body>) -> Option<Duration> {
    let until_reset = || {
        let limit = header(response, "ratelimit").filter(|_| response.status() == 429)?;
        limit.split(';').find_map(|part| part.trim().strip_prefix("t="))
    };
    header(response, "retry-after").or_else(until_reset)?.parse().ok().map(Duration::from_secs)
}

/// Counts failures in a row, and pauses twice as long after each.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// Returns once it is time for another try, or gives the failure back.
    pub fn after(&mut self, failure: Failure, file: &str) -> Result<(), Failure> {
        let asked = match failure {
            Failure::Connection(_) if self.0 < RETRIES => None,
            Failure::Busy(_, asked) if self.0 < RETRIES => asked,
            _ => return Err(failure),
        };
        let pause = (FIRST_PAUSE * (1 << self.0)).max(asked.unwrap_or_default()).min(LONGEST_PAUSE);
        tracing::warn!("{file}: {failure}; trying again in {pause:?}");
        std::thread::sleep(pause);
        self.0 += 1;
        Ok(())
    }
}

/// What the hub says of a file. A mirror may say none of it.
#[derive(Default)]
pub struct Metadata {
    pub commit: Option<String>,
    pub etag: Option<String>,
    pub size: Option<u64>,
}

pub struct Client {
    agent: Agent,
    endpoint: String,
    token: Option<String>,
}

impl Client {
    pub fn new() -> Result<Self, Failure> {
        if environment::is_offline() {
            return Err(Failure::permanent("HF_HUB_OFFLINE is set"));
        }
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("goalsum/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0);
        let (endpoint, token) = (environment::endpoint(), environment::token());
        Ok(Self { agent: config.build().new_agent(), endpoint, token })
    }

    /// A large file's facts are on the hub's redirect to its storage, so that is not followed.
    pub fn head(&self, path: &str) -> Result<Metadata, Failure> {
        let mut commit = None;
        let response = self.follow(Method::HEAD, path, 0, |response| {
            commit = commit.take().or(header(response, "x-repo-commit").map(String::from));
            header(response, "x-linked-etag").is_some()
        })?;
        let fact = |linked, own| {
            header(&response, linked)
                .or(header(&response, own).filter(|_| response.status().is_success()))
        };
        let etag = fact("x-linked-etag", "etag");
        let etag = etag.map(|it| it.trim_start_matches("W/").trim_matches('"').into());
        let size = fact("x-linked-size", "content-length").and_then(|it| it.parse().ok());
        // Some servers give every answer to HEAD the length of its own, empty body.
        Ok(Metadata { commit, etag, size: size.filter(|&size| size > 0) })
    }

    /// Asks for the bytes from `start` on. A server may send all of them instead.
    pub fn get(&self, path: &str, start: u64) -> Result<Response<Body>, Failure> {
        self.follow(Method::GET, path, start, |_| false)
    }

    /// Follows redirects to a success, or to one that `suffices`.
    fn follow(
        &self,
        method: Method,
        path: &str,
        start: u64,
        mut suffices: impl FnMut(&Response<Body>) -> bool,
    ) -> Result<Response<Body>, Failure> {
        let first = format!("{}/{path}", self.endpoint).parse().ok().filter(is_http);
        let first: Uri = first.ok_or_else(|| Failure::permanent("HF_ENDPOINT is not a URL"))?;
        let mut uri = first.clone();
        for _ in 0..=MAX_REDIRECTS {
            let token = self.token.as_deref().filter(|_| origin(&uri) == origin(&first));
            let mut response = self.send(&method, &uri, start, token)?;
            // A login that has expired must not bar the way to a public model.
            if response.status() == StatusCode::UNAUTHORIZED && token.is_some() {
                response = self.send(&method, &uri, start, None)?;
            }
            let status = response.status();
            let location = header(&response, "location").filter(|_| status.is_redirection());
            if location.is_none() && !status.is_success() {
                return Err(Failure::of_status(&response));
            }
            let is_last = suffices(&response);
            let Some(location) = location.filter(|_| !is_last) else { return Ok(response) };
            uri = resolve(&uri, location)
                .ok_or_else(|| Failure::permanent("the server redirects to no URL"))?;
        }
        Err(Failure::permanent("the server redirects without end"))
    }

    fn send(
        &self,
        method: &Method,
        uri: &Uri,
        start: u64,
        token: Option<&str>,
    ) -> Result<Response<Body>, Failure> {
        let mut request = Request::builder().method(method).uri(uri);
        request = request.header("accept-encoding", "identity");
        if start > 0 {
            request = request.header("range", format!("bytes={start}-"));
        }
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let unfit = |_| Failure::permanent("the hub's token has a character that no token has");
        let timeout = Some(match *method {
            Method::HEAD => environment::metadata_timeout(),
            _ => environment::download_timeout(),
        });
        let request = self.agent.configure_request(request.body(()).map_err(unfit)?);
        Ok(self.agent.run(request.timeout_connect(timeout).timeout_per_read(timeout).build())?)
    }
}

pub fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_http(uri: &Uri) -> bool {
    matches!(uri.scheme_str(), Some("http" | "https"))
}

fn origin(uri: &Uri) -> (Option<&str>, Option<&str>, Option<u16>) {
    (uri.scheme_str(), uri.host(), uri.port_u16())
}

fn resolve(base: &Uri, location: &str) -> Option<Uri> {
    let (scheme, authority) = (base.scheme_str()?, base.authority()?);
    let whole = if location.starts_with("http://") || location.starts_with("https://") {
        location.into()
    } else if location.starts_with("//") {
        format!("{scheme}:{location}")
    } else if location.starts_with('/') {
        format!("{scheme}://{authority}{location}")
    } else {
        format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/')?.0)
    };
    whole.parse().ok()
}
