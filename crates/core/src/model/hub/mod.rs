//! Files from the Hugging Face hub, kept in the cache that its Python client uses too.
//!
//! A snapshot's files are plain files, as that client leaves them where there are no links, so a
//! cache survives any way of copying it.

mod download;
mod environment;
mod request;

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use goalsum_base::files::{hex, write_atomically};
use goalsum_base::{Error, ErrorKind, Result};
use sha2::{Digest, Sha256};

use download::{Download, disk, has_format};
pub use environment::is_offline;
use request::{Backoff, Client, Failure, Metadata};

/// The folders that note which files a commit lacks. Python believes the first for good, so a
/// mirror's bare 404 goes into the second.
const ABSENT: &str = ".no_exist";
const NOT_SERVED: &str = ".not_served";

/// A repository at one commit.
#[derive(Clone)]
pub struct Snapshot {
    repository: String,
    pub commit: String,
    cache: PathBuf,
    /// Set once the hub could not be asked about a file that we can do without.
    unreachable: Arc<OnceLock<()>>,
}

impl Snapshot {
    /// A branch or a tag stands for the commit that it did when it was first asked for.
    pub fn of(repository: &str, revision: &str) -> Result<Self> {
        let mut snapshot = Self::unresolved(repository, revision)?;
        snapshot.commit = snapshot.known_commit().map_or_else(|| snapshot.resolve(), Ok)?;
        Ok(snapshot)
    }

    /// As [`Self::of`], if that needs no question to the hub.
    pub fn cached(repository: &str, revision: &str) -> Option<Self> {
        let snapshot = Self::unresolved(repository, revision).ok()?;
        Some(Self { commit: snapshot.known_commit()?, ..snapshot })
    }

    /// Its `commit` is still the revision's name.
    fn unresolved(repository: &str, revision: &str) -> Result<Self> {
        // Names become paths, and may come from someone else's `model.json`.
        if let Some(name) = [repository, revision].into_iter().find(|name| !is_plain(name)) {
            return Err(Error::model(format_args!("{name:?} is neither a folder nor a hub name")));
        }
        Ok(Self {
            repository: repository.into(),
            commit: revision.into(),
            cache: environment::cache()?,
            unreachable: Arc::default(),
        })
    }

    fn known_commit(&self) -> Option<String> {
        let noted = || fs::read_to_string(self.reference()).ok().filter(|it| is_commit(it));
        Some(self.commit.clone()).filter(|it| is_commit(it)).or_else(noted)
    }

    fn reference(&self) -> PathBuf {
        self.storage().join("refs").join(&self.commit)
    }

    fn resolve(&self) -> Result<String> {
        let name = super::encoder::CONFIG;
        let commit = Client::new().and_then(|client| {
            let commit = self.metadata(&client, name, true)?.commit.filter(|it| is_commit(it));
            commit.ok_or_else(|| Failure::permanent("no commit is named; is a proxy in the way?"))
        });
        let commit = commit.map_err(|failure| self.error(name, &failure))?;
        write_atomically(&self.reference(), commit.as_bytes()).map(|()| commit)
    }

    pub fn folder(&self) -> PathBuf {
        self.storage().join("snapshots").join(&self.commit)
    }

    /// A file that the repository must have. It is downloaded unless a sound copy is cached.
    pub fn file(&self, name: &str) -> Result<PathBuf> {
        self.fetch(name, true).map_err(|failure| self.error(name, &failure))
    }

    /// A file that it may lack. The hub is asked once, and its answer kept.
    pub fn optional(&self, name: &str) -> Result<Option<PathBuf>> {
        self.fetch_optional(name, true).map_err(|failure| self.error(name, &failure))
    }

    /// As [`Self::optional`], for a snapshot that another program filled with no thought of this
    /// file. That stays usable without a network.
    pub fn optional_if_reachable(&self, name: &str) -> Option<PathBuf> {
        if self.unreachable.get().is_some() {
            return Some(self.folder().join(name)).filter(|path| path.exists());
        }
        self.fetch_optional(name, false).unwrap_or_else(|failure| {
            self.unreachable.get_or_init(|| {
                tracing::warn!(
                    "cannot learn whether {} has settings that are not cached, such as {name}: \
                     {failure}; going on without them",
                    self.repository
                );
            });
            None
        })
    }

    fn fetch_optional(&self, name: &str, reconnect: bool) -> Result<Option<PathBuf>, Failure> {
        let note = |folder| self.storage().join(folder).join(&self.commit).join(name);
        let is_noted = [ABSENT, NOT_SERVED].into_iter().any(|folder| note(folder).exists());
        if is_noted && !self.folder().join(name).exists() {
            return Ok(None);
        }
        match self.fetch(name, reconnect) {
            Err(Failure::Absent { certain }) => {
                // A cache that cannot be written only costs another question.
                _ = write_atomically(&note(if certain { ABSENT } else { NOT_SERVED }), &[]);
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn fetch(&self, name: &str, reconnect: bool) -> Result<PathBuf, Failure> {
        let target = self.folder().join(name);
        // Offline, whoever reads a damaged copy says best what is wrong with it.
        let is_cached =
            || has_format(name, &target) || environment::is_offline() && target.exists();
        if is_cached() {
            return Ok(target);
        }
        let (client, path) = (&Client::new()?, &self.path(name));
        let metadata = &self.metadata(client, name, reconnect)?;
        let etag = metadata.etag.clone().filter(|etag| is_hex(etag, 40) || is_hex(etag, 64));
        let blob = etag.unwrap_or_else(|| hex(&Sha256::digest(path)));

        // Python's own lock. On a file system that has none, the check of the content still holds.
        let lock = self.cache.join(".locks").join(self.name()).join(format!("{blob}.lock"));
        let lock = download::open(&lock).map_err(disk(&lock))?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            tracing::info!("waiting for another download of {name} of {}", self.repository);
            _ = lock.lock();
        }
        if is_cached() {
            return Ok(target);
        }
        tracing::info!("downloading {name} of {}", self.repository);
        let part = &self.storage().join("blobs").join(format!("{blob}.incomplete"));
        let outcome = Download { client, name, path, metadata, part }.finish_as(&target);
        if part.metadata().is_ok_and(|part| part.len() == 0) {
            _ = fs::remove_file(part);
        }
        outcome.map(|()| target)
    }

    fn metadata(&self, client: &Client, name: &str, reconnect: bool) -> Result<Metadata, Failure> {
        let mut backoff = Backoff::default();
        loop {
            match client.head(&self.path(name)) {
                Err(failure @ Failure::Connection(_)) if !reconnect => return Err(failure),
                Err(failure) => backoff.after(failure, name)?,
                Ok(metadata) => return Ok(metadata),
            }
        }
    }

    fn path(&self, name: &str) -> String {
        format!("{}/resolve/{}/{name}", self.repository, self.commit.replace('/', "%2F"))
    }

    fn name(&self) -> String {
        format!("models--{}", self.repository.replace('/', "--"))
    }

    fn storage(&self) -> PathBuf {
        self.cache.join(self.name())
    }

    fn error(&self, name: &str, failure: &Failure) -> Error {
        let message = format_args!(
            "cannot download {name} of {}: {failure} (--encoder takes a local folder, as does --bart)",
            self.repository
        );
        Error::new(ErrorKind::Io, message)
    }
}

/// Whether a name, as a path, stays within its folder, and as part of a URL needs no escapes.
pub fn is_plain(name: &str) -> bool {
    name.split('/').all(|part| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    })
}

fn is_commit(text: &str) -> bool {
    is_hex(text, 40)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
