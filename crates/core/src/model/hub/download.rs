//! One file's download, which goes on from where it stopped, and gets its name only once checked.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use goalsum_base::files::{hex, read_json};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::IgnoredAny;
use sha1::Sha1;
use sha2::{Digest, Sha256};
use ureq::http::StatusCode;

use super::is_hex;
use super::request::{Backoff, Client, Failure, Metadata, header};
use crate::model::tensors::{self, TensorFile};

const BLOCK: usize = 1 << 17;

pub struct Download<'a> {
    pub client: &'a Client,
    /// The file's name in its repository, and its path on the hub.
    pub name: &'a str,
    pub path: &'a str,
    pub metadata: &'a Metadata,
    /// Where it grows. What is there already is taken as its start.
    pub part: &'a Path,
}

impl Download<'_> {
    pub fn finish_as(&self, target: &Path) -> Result<(), Failure> {
        let mut file = open(self.part).map_err(self.disk())?;
        let Some(fault) = self.fill(&mut file)? else { return self.rename(&file, target) };
        // The wrong bytes may have been an earlier run's.
        tracing::warn!("{}: {fault}; downloading it again", self.name);
        match self.fill(&mut file)? {
            None => self.rename(&file, target),
            Some(fault) => Err(Failure::permanent(format_args!("{fault}; is a proxy in the way?"))),
        }
    }

    fn rename(&self, file: &File, target: &Path) -> Result<(), Failure> {
        let renamed = file.sync_all().and_then(|()| make_parent(target));
        renamed.and_then(|()| fs::rename(self.part, target)).map_err(self.disk())
    }

    /// Receives the rest. If the whole is then not the file, it is dropped, and this says why.
    fn fill(&self, file: &mut File) -> Result<Option<&'static str>, Failure> {
        let (mut backoff, mut furthest) = (Backoff::default(), self.length(file)?);
        while let Err(failure) = self.receive(file) {
            if self.length(file)? > furthest {
                (backoff, furthest) = (Backoff::default(), self.length(file)?);
            }
            backoff.after(failure, self.name)?;
        }
        let fault = self.fault(file).map_err(self.disk())?;
        if fault.is_some() {
            file.set_len(0).map_err(self.disk())?;
        }
        Ok(fault)
    }

    fn receive(&self, file: &mut File) -> Result<(), Failure> {
        let start = match (self.length(file)?, self.metadata.size) {
            (held, Some(size)) if held >= size => return Ok(()),
            (held, Some(_)) => held,
            // There may be no rest to ask for.
            (_, None) => 0,
        };
        let response = self.client.get(self.path, start)?;
        let start = if response.status() == StatusCode::PARTIAL_CONTENT { start } else { 0 };
        let range = header(&response, "content-range").filter(|_| start > 0);
        if range.is_some_and(|range| !range.starts_with(&format!("bytes {start}-"))) {
            file.set_len(0).map_err(self.disk())?;
            return Err(Failure::Connection("the server sent another part of it".into()));
        }
        file.set_len(start).map_err(self.disk())?;

        let style = ProgressStyle::with_template("{wide_bar} {bytes}/{total_bytes}, {eta} left");
        let progress = self.metadata.size.map_or_else(ProgressBar::no_length, ProgressBar::new);
        let progress = progress.with_style(style.expect("a valid style")).with_position(start);
        // One byte more than is due shows that there are too many.
        let most = self.metadata.size.map_or(u64::MAX, |size| (size - start).saturating_add(1));
        let mut body = progress.wrap_read(response.into_body().into_reader().take(most));
        let mut block = vec![0; BLOCK];
        loop {
            match body.read(&mut block).map_err(ureq::Error::from)? {
                0 => return Ok(()),
                count => file.write_all(&block[..count]).map_err(self.disk())?,
            }
        }
    }

    fn fault(&self, file: &mut File) -> io::Result<Option<&'static str>> {
        let length = file.metadata()?.len();
        // An ETag is the SHA-256 of a large file, and Git's name for a small one. Some mirrors give
        // a plain SHA-1.
        let has_hash = match self.metadata.etag.as_deref() {
            Some(etag) if is_hex(etag, 64) => hash(Sha256::new(), file)? == etag,
            Some(etag) if is_hex(etag, 40) => {
                hash(Sha1::new_with_prefix(format!("blob {length}\0")), file)? == etag
                    || hash(Sha1::new(), file)? == etag
            }
            _ => true,
        };
        Ok(if !has_format(self.name, self.part) {
            Some("what came is not in the file's format")
        } else if !has_hash || self.metadata.size.is_some_and(|size| size != length) {
            Some("what came does not have the hash and size that the hub states")
        } else {
            None
        })
    }

    fn length(&self, file: &File) -> Result<u64, Failure> {
        Ok(file.metadata().map_err(self.disk())?.len())
    }

    fn disk(&self) -> impl FnOnce(io::Error) -> Failure {
        disk(self.part)
    }
}

/// Whether `path` holds what a file of this name must, which a proxy's page of HTML does not.
pub fn has_format(name: &str, path: &Path) -> bool {
    if !name.ends_with(".json") {
        return TensorFile::open(path).is_ok();
    }
    read_json(path).is_ok_and(|json| serde_json::from_slice::<IgnoredAny>(&json).is_ok())
}

/// Opens a file to add to, making it and its folder if need be.
pub fn open(path: &Path) -> io::Result<File> {
    make_parent(path)?;
    File::options().read(true).append(true).create(true).open(path)
}

pub fn disk(path: &Path) -> impl FnOnce(io::Error) -> Failure {
    move |cause| Failure::permanent(format_args!("{}: {cause}", path.display()))
}

fn make_parent(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn hash(mut hasher: impl Digest, file: &mut File) -> io::Result<String> {
    file.rewind()?;
    tensors::feed(&mut hasher, file).map(|()| hex(&hasher.finalize()))
}
