//! Files from the Hugging Face hub, kept in the cache that its Python clients use too.

use std::env::{var, var_os};
use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use goalsum_base::files::{caches, replace, write_atomically};
use goalsum_base::{Error, ErrorKind, Result};
use indicatif::{ProgressBar, ProgressStyle};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, RequestBuilder};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(300);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

/// The commit that a branch or tag stood for when it was first asked for.
pub fn commit(repository: &str, revision: &str) -> Result<String> {
    let is_commit = |text: &str| text.len() == 40 && text.bytes().all(|b| b.is_ascii_hexdigit());
    if is_commit(revision) {
        return Ok(revision.into());
    }
    let noted = cache(repository)?.join("refs").join(checked(revision)?);
    if let Some(commit) = std::fs::read_to_string(&noted).ok().filter(|text| is_commit(text)) {
        return Ok(commit);
    }
    let url = url(repository, revision, super::encoder::CONFIG);
    // The hub names the commit on its own answer, not on the one that it redirects to. Its clients
    // ask with HEAD, so a mirror may name it on no other.
    let response = send(&url, 0, |agent| agent.head(&url))?;
    let commit = response.headers().get("x-repo-commit").and_then(|value| value.to_str().ok());
    let commit = commit.filter(|commit| is_commit(commit));
    let commit = commit.ok_or_else(|| failure(&url, "no commit; has the repository moved?"))?;
    write_atomically(&noted, commit.as_bytes()).map(|()| commit.into())
}

/// The folder that holds these files of a repository. Only what it lacks is downloaded.
pub fn fetch(repository: &str, revision: &str, files: &[&str]) -> Result<PathBuf> {
    let commit = commit(repository, revision)?;
    let folder = cache(repository)?.join("snapshots").join(&commit);
    for file in files.iter().filter(|file| !folder.join(file).exists()) {
        let url = url(repository, &commit, file);
        let body = send(&url, 5, |agent| agent.get(&url))?.into_body();
        tracing::info!("downloading {file} of {repository}");
        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
        let progress = body.content_length().map_or_else(ProgressBar::no_length, ProgressBar::new);
        progress.set_style(style.expect("a valid style"));
        let (mut reader, path) = (progress.wrap_read(body.into_reader()), folder.join(file));
        let result = replace(&path, |file| std::io::copy(&mut reader, file).map(drop));
        progress.finish_and_clear();
        result.map_err(|cause| failure(format_args!("{url} to {}", path.display()), cause))?;
    }
    Ok(folder)
}

fn url(repository: &str, revision: &str, file: &str) -> String {
    let endpoint = var("HF_ENDPOINT").unwrap_or_else(|_| "https://huggingface.co".into());
    let (endpoint, revision) = (endpoint.trim_end_matches('/'), revision.replace('/', "%2F"));
    format!("{endpoint}/{repository}/resolve/{revision}/{file}")
}

fn send(
    url: &str,
    redirects: u32,
    request: impl FnOnce(Agent) -> RequestBuilder<WithoutBody>,
) -> Result<ureq::http::Response<ureq::Body>> {
    let is_on = |value: String| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase());
    if var("HF_HUB_OFFLINE").is_ok_and(is_on) {
        return Err(failure(url, "HF_HUB_OFFLINE is set"));
    }
    let config = Agent::config_builder()
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .max_redirects(redirects)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_recv_response(Some(RESPONSE_TIMEOUT))
        .timeout_recv_body(Some(DOWNLOAD_TIMEOUT));
    let mut request = request(config.build().new_agent());
    if let Some(token) = var("HF_TOKEN").ok().filter(|token| !token.is_empty()) {
        request = request.header("authorization", format!("Bearer {token}"));
    }
    request.call().map_err(|cause| failure(url, cause))
}

fn failure(url: impl Display, cause: impl Display) -> Error {
    let message = format_args!(
        "cannot download {url}: {cause} (--encoder takes a local folder, as does --bart)"
    );
    Error::new(ErrorKind::Io, message)
}

fn cache(repository: &str) -> Result<PathBuf> {
    let path = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    let hub = path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")));
    let hub =
        hub.ok_or_else(|| Error::model("there is no home folder for a cache; set HF_HOME"))?;
    Ok(hub.join(format!("models--{}", checked(repository)?.replace('/', "--"))))
}

/// Names become paths, and may come from someone else's `model.json`.
fn checked(name: &str) -> Result<&str> {
    let is_plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match name.split('/').all(is_plain) {
        true => Ok(name),
        false => Err(Error::model(format_args!("{name:?} is neither a folder nor a hub name"))),
    }
}
