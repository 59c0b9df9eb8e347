//! The SHA-256 of large files, kept on disk so that a start need not read every weight twice.
//!
//! As git does, it takes a file for unchanged while its inode, size and times are: any write moves
//! the time of change, which no program can set. A cache that is damaged or cannot be written only
//! costs a new digest.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use goalsum_base::{Result, files};
use sha2::{Digest, Sha256};

/// Less is hashed about as soon as an entry is written.
const LEAST_BYTES: u64 = 16 << 20;
/// The coarsest tick of file systems' clocks. A file that changed within it could do so again unseen.
const TICK: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq)]
struct Stamp {
    /// The device and the inode.
    identity: [u64; 2],
    bytes: u64,
    modified: SystemTime,
    changed: SystemTime,
}

impl Stamp {
    #[cfg(unix)]
    fn of(file: &Metadata) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
        Some(Self {
            identity: [file.dev(), file.ino()],
            bytes: file.len(),
            modified: file.modified().ok()?,
            changed: SystemTime::UNIX_EPOCH.checked_add(changed)?,
        })
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Option<Self> {
        None
    }
}

/// What `hash` gives for the open `files`, now or on an earlier run.
pub fn remembered(
    files: impl Fn() -> Option<Vec<Metadata>>,
    hash: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let stamps = || files()?.iter().map(Stamp::of).collect();
    match files::caches() {
        Some(caches) => remembered_in(&caches.join("goalsum").join("digests"), stamps, hash),
        None => hash(),
    }
}

fn remembered_in(
    folder: &Path,
    stamps: impl Fn() -> Option<Vec<Stamp>>,
    hash: impl FnOnce() -> Result<String>,
) -> Result<String> {
    let is_settled = |stamp: &Stamp| stamp.changed.elapsed().is_ok_and(|age| age > TICK);
    let is_large = |all: &[Stamp]| all.iter().map(|it| it.bytes).sum::<u64>() >= LEAST_BYTES;
    let Some(before) = stamps().filter(|all| is_large(all) && all.iter().all(is_settled)) else {
        return hash();
    };
    let path = slot(folder, &before[0]);
    let kept = fs::read_to_string(&path).unwrap_or_default();
    if let Some((digest, _)) = kept.split_once(' ').filter(|(it, _)| kept == entry(it, &before)) {
        return Ok(digest.into());
    }
    let digest = hash()?;
    if stamps().as_ref() == Some(&before)
        && let Err(cause) = files::write_atomically(&path, entry(&digest, &before).as_bytes())
    {
        tracing::debug!("the weights' digest is not kept: {cause}");
    }
    Ok(digest)
}

/// One of 256, which bounds the cache.
fn slot(folder: &Path, first: &Stamp) -> PathBuf {
    folder.join(files::hex(&Sha256::digest(bytemuck::bytes_of(&first.identity))[..1]))
}

/// The digest, and a checksum that ties it to the stamps.
fn entry(digest: &str, stamps: &[Stamp]) -> String {
    format!("{digest} {}\n", files::hex(&Sha256::digest(format!("{digest} {stamps:?}"))))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn stamp(changed: SystemTime) -> Stamp {
        Stamp { identity: [1, 2], bytes: LEAST_BYTES, modified: SystemTime::UNIX_EPOCH, changed }
    }

    fn old(second: u64) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(second)
    }

    /// The digest of a file that last changed then, and that would now hash to `digest`.
    fn ask(folder: &Path, changed: SystemTime, digest: &str) -> String {
        remembered_in(folder, || Some(vec![stamp(changed)]), || Ok(digest.into())).unwrap()
    }

    #[test]
    fn a_digest_is_kept_until_the_file_changes_or_the_entry_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, entry) = (folder.path(), slot(folder.path(), &stamp(old(0))));
        assert_eq!([ask(folder, old(1), "aa"), ask(folder, old(1), "bb")], ["aa", "aa"]);
        assert_eq!(ask(folder, old(2), "cc"), "cc");
        let whole = fs::read_to_string(&entry).unwrap();
        for damaged in [&whole.replacen("cc", "cd", 1), &whole[..9], ""] {
            fs::write(&entry, damaged).unwrap();
            assert_eq!(ask(folder, old(2), "ee"), "ee");
        }
        // A file stands where the folder would be made.
        assert_eq!([ask(&entry, old(2), "aa"), ask(&entry, old(2), "bb")], ["aa", "bb"]);
    }

    #[test]
    fn a_file_that_has_just_changed_or_changes_meanwhile_is_not_kept() {
        let (folder, second) = (tempfile::tempdir().unwrap(), Cell::new(0));
        ask(folder.path(), SystemTime::now() + TICK * 1000, "aa");
        let changing = || Some(vec![stamp(old(second.replace(1)))]);
        remembered_in(folder.path(), changing, || Ok("bb".into())).unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
