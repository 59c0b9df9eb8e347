//! A document that the command line names by its URL. No other part of goalsum fetches one.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use goalsum_base::{Error, Result, printable};
use goalsum_document::{FileType, MAX_BYTES, check_size};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

/// How long a server may be silent, and how long a whole download may take.
const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST: Duration = Duration::from_secs(600);
/// What people paste in a URL, though it may not stand there.
const UNFIT: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

pub struct Download {
    /// A file's name that says of its type what the server or the URL does.
    pub name: PathBuf,
    pub bytes: Vec<u8>,
}

pub fn as_url(path: &Path) -> Option<&str> {
    let (scheme, _) = path.to_str()?.split_once("://")?;
    path.to_str().filter(|_| ["http", "https"].iter().any(|it| scheme.eq_ignore_ascii_case(it)))
}

/// Results are passed on, so they must not hold the password of a URL.
pub fn without_login(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    format!("{scheme}://{}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

pub fn download(url: &str) -> Result<Download> {
    let url = url.split('#').next().unwrap_or_default().trim_end();
    let uri: Uri = (utf8_percent_encode(url, UNFIT).to_string().parse())
        .map_err(|_| Error::input("this is not a valid URL"))?;
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .user_agent(concat!("goalsum/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .timeout_global(Some(LONGEST));
    let failed = |cause: &dyn std::fmt::Display| {
        Error::input(printable(&cause.to_string())).within("the download failed")
    };
    let response = config.build().new_agent().get(&uri).call().map_err(|cause| failed(&cause))?;
    if response.status() != 200 {
        return Err(failed(&format_args!("the server answered {}", response.status())));
    }
    let body = response.into_body();
    check_size(body.content_length().unwrap_or(0))?;
    let name = name(Path::new(uri.path()), &body.mime_type().unwrap_or_default().to_lowercase());
    let label = body.charset().unwrap_or_default().trim_matches('"');
    let encoding = encoding_rs::Encoding::for_label(label.as_bytes());

    let mut bytes = Vec::new();
    let mut reader = body.into_reader().take(MAX_BYTES as u64 + 1);
    reader.read_to_end(&mut bytes).map_err(|cause| failed(&cause))?;
    check_size(bytes.len() as u64)?;
    let is_text = matches!(
        FileType::recognize(&name, &bytes)?,
        FileType::Html | FileType::Markdown | FileType::Text
    );
    if let Some(encoding) = encoding.filter(|_| is_text && str::from_utf8(&bytes).is_err())
        && let (text, _, false) = encoding.decode(&bytes)
    {
        bytes = text.into_owned().into_bytes();
    }
    Ok(Download { name, bytes })
}

/// A URL that promises a PDF and leads to a login page must fail, so there the URL counts.
fn name(path: &Path, media_type: &str) -> PathBuf {
    let promised = FileType::named(path);
    let ending = match media_type.trim() {
        _ if matches!(promised, Some(FileType::Pdf | FileType::Archive)) => return path.into(),
        "text/html" | "application/xhtml+xml" => "html",
        "text/markdown" => "md",
        "application/pdf" => "pdf",
        "application/json" => "json",
        "text/csv" => "csv",
        _ => return path.into(),
    };
    Path::new("download").with_extension(ending)
}
