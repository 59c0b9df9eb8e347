//! The variables of the hub's Python client, read as it reads them.

use std::env::{home_dir, var, var_os};
use std::path::PathBuf;
use std::time::Duration;

use goalsum_base::files::caches;
use goalsum_base::{Error, Result};

pub fn endpoint() -> String {
    let endpoint = text(&["HF_ENDPOINT"]).unwrap_or_else(|| "https://huggingface.co".into());
    endpoint.trim_end_matches('/').into()
}

pub fn is_offline() -> bool {
    is_on("HF_HUB_OFFLINE")
}

pub fn cache() -> Result<PathBuf> {
    let cache = path(&["HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"]);
    let cache = cache.or_else(|| Some(home()?.join("hub")));
    cache.ok_or_else(|| Error::model("there is no home folder for a cache; set HF_HOME"))
}

/// The one in the environment, or else the one that `hf auth login` saved.
pub fn token() -> Option<String> {
    let saved = || {
        let file = path(&["HF_TOKEN_PATH"]).or_else(|| Some(home()?.join("token")))?;
        trimmed(std::fs::read_to_string(file).ok()?)
    };
    let token = || text(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(saved);
    if is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN") { None } else { token() }
}

/// How long the hub may be silent when it is asked about a file.
pub fn metadata_timeout() -> Duration {
    timeout("HF_HUB_ETAG_TIMEOUT")
}

/// How long it may be silent during a download.
pub fn download_timeout() -> Duration {
    timeout("HF_HUB_DOWNLOAD_TIMEOUT")
}

fn timeout(name: &str) -> Duration {
    const DAY: u64 = 24 * 3600;
    let seconds = text(&[name]).and_then(|it| it.parse().ok()).filter(|&seconds| seconds > 0);
    // Clocks cannot add every number.
    Duration::from_secs(seconds.unwrap_or(10).min(DAY))
}

fn home() -> Option<PathBuf> {
    path(&["HF_HOME"]).or_else(|| Some(expanded(caches()?).join("huggingface")))
}

fn is_on(name: &str) -> bool {
    text(&[name]).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}

/// The first of these that is set.
fn text(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| trimmed(var(name).ok()?))
}

fn trimmed(text: String) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn path(names: &[&str]) -> Option<PathBuf> {
    let value = names.iter().find_map(|name| var_os(name).filter(|value| !value.is_empty()));
    value.map(|value| expanded(value.into()))
}

/// No shell has seen a value that comes from a container's or a service's definition.
fn expanded(path: PathBuf) -> PathBuf {
    let Some(text) = path.to_str() else { return path };
    let home = || home_dir()?.into_os_string().into_string().ok();
    shellexpand::full_with_context_no_errors(text, home, |name| var(name).ok()).into_owned().into()
}
