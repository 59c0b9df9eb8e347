//! Zip files: what they hold, and their parts within a limit on all that is unpacked.

use std::fs::File;
use std::io::Read;

use flate2::bufread::DeflateDecoder;
use goalsum_base::{Error, Result, printable};
use rawzip::{
    CompressionMethod, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive,
};

use crate::{Document, Job, docx, esef, refused};

/// The most bytes that the parts which are read may come to. Others, such as pictures, are free.
pub const MAX_UNPACKED_BYTES: u64 = 400_000_000;
const MAX_ENTRIES: usize = 20_000;
/// The files and folders by which archives that hold no report are known.
const OTHERS: [(&str, &str); 4] = [
    ("xl/", refused::SPREADSHEET),
    ("ppt/", refused::PRESENTATION),
    ("meta-inf/container.xml", refused::E_BOOK),
    ("mimetype", refused::OPEN_DOCUMENT),
];

pub struct Archive<'a> {
    zip: &'a ZipSliceArchive<Vec<u8>>,
    entries: Vec<ZipFileHeaderRecord<'a>>,
    /// Of each entry in turn, as [`normal`] gives them.
    names: Vec<String>,
    unpacked: u64,
}

impl Archive<'_> {
    /// The file at this path, in any letter case.
    pub fn part(&mut self, name: &str) -> Result<Option<Vec<u8>>> {
        let name = normal(name);
        let Some(index) = self.names.iter().position(|it| *it == name) else { return Ok(None) };
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::input(printable(&format!("{name} in the file cannot be unpacked: {cause}")))
        };
        let header = &self.entries[index];
        let size = header.uncompressed_size_hint();
        self.unpacked = self.unpacked.saturating_add(size);
        if self.unpacked > MAX_UNPACKED_BYTES {
            let limit = MAX_UNPACKED_BYTES / 1_000_000;
            return Err(Error::limit(format_args!(
                "the file unpacks to more than the limit of {limit} MB"
            )));
        }
        let entry = self.zip.get_entry(header.wayfinder()).map_err(|cause| unreadable(&cause))?;
        let unpacking: Box<dyn Read> = match header.compression_method() {
            _ if header.flags().is_encrypted() => return Err(unreadable(&"it needs a password")),
            CompressionMethod::STORE => Box::new(entry.data()),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(entry.data())),
            other => return Err(unreadable(&format_args!("it is compressed with {other}"))),
        };
        // An entry that is longer than it says fails its check, with the rest left packed.
        let mut bytes = Vec::with_capacity(size as usize);
        let mut checked = entry.verifying_reader(unpacking.take(size + 1));
        checked.read_to_end(&mut bytes).map_err(|cause| unreadable(&cause))?;
        Ok(Some(bytes))
    }
}

/// A DOCX file or an ESEF package.
pub fn read(bytes: Vec<u8>, job: Job) -> Result<Document> {
    open(bytes, |archive| read_report(archive, job))
}

/// A DOCX file's lines.
pub fn read_lines(bytes: Vec<u8>) -> Result<String> {
    open(bytes, |archive| match other_type(&archive.names) {
        None if archive.names.iter().any(|name| name == docx::RELATIONSHIPS) => {
            docx::read_lines(archive)
        }
        other => Err(Error::input(format_args!(
            "this is {}; save the transcript as text, CSV or DOCX",
            other.unwrap_or("a zip file")
        ))),
    })
}

fn read_report(archive: &mut Archive, job: Job) -> Result<Document> {
    if let Some(other) = other_type(&archive.names) {
        return Err(refused::error(other));
    }
    if archive.names.iter().any(|name| name == docx::RELATIONSHIPS) {
        return docx::read(archive, job);
    }
    let reports = esef::reports(&archive.names);
    if reports.is_empty() {
        return Err(Error::input(
            "this archive holds no XHTML report, as an ESEF package does; unpack it first",
        ));
    }
    esef::read(archive, &reports, job)
}

fn open<T>(bytes: Vec<u8>, read: impl FnOnce(&mut Archive) -> Result<T>) -> Result<T> {
    let damaged = |_| {
        Error::input(
            "the file is cut off, damaged, or no DOCX or zip file; download or copy it again",
        )
    };
    let zip = &ZipArchive::from_slice(bytes).map_err(damaged)?;
    let entries: Vec<_> =
        zip.entries().take(MAX_ENTRIES + 1).collect::<Result<_, _>>().map_err(damaged)?;
    if entries.len() > MAX_ENTRIES {
        return Err(Error::limit(format_args!(
            "the archive has more than the limit of {MAX_ENTRIES} entries"
        )));
    }
    let mut archive =
        Archive { names: entries.iter().map(name_of).collect(), zip, entries, unpacked: 0 };
    read(&mut archive)
}

/// Whether it is a whole zip file, and no ESEF package.
pub fn lacks_report(file: File) -> bool {
    let list = || {
        let (mut buffer, mut names) = (vec![0; RECOMMENDED_BUFFER_SIZE], Vec::new());
        let zip = ZipArchive::from_file(file, &mut buffer).ok()?;
        let mut entries = zip.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().ok()? {
            names.push(name_of(&entry));
        }
        Some(names)
    };
    list().is_some_and(|names| other_type(&names).is_some() || esef::reports(&names).is_empty())
}

/// The path that `target` stands for in the part at `base`.
pub fn resolve(base: &str, target: &str) -> String {
    let folder = base.rsplit_once('/').filter(|_| !target.starts_with('/')).unwrap_or_default().0;
    let mut steps = Vec::new();
    for step in folder.split('/').chain(target.split('/')) {
        match step {
            "" | "." => {}
            ".." => drop(steps.pop()),
            _ => steps.push(step),
        }
    }
    steps.join("/")
}

fn name_of(entry: &ZipFileHeaderRecord) -> String {
    normal(&String::from_utf8_lossy(entry.file_path().as_ref()))
}

/// Windows's tools may write backslashes, and its users any letter case.
fn normal(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").to_lowercase()
}

fn other_type(names: &[String]) -> Option<&'static str> {
    let has = |start: &str| names.iter().any(|name| name.starts_with(start));
    OTHERS.iter().find(|(start, _)| has(start)).map(|(_, other)| *other)
}
