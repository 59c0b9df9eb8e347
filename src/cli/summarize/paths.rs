//! The documents that a command line names.

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_document::is_report;
use walkdir::{DirEntry, WalkDir};

/// How many of a folder's other files are named.
const NAMED: usize = 5;

/// Each path, with a folder's documents in its place. Whether they can be read is found out later.
pub fn documents(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut documents = Vec::new();
    for path in paths {
        match path != "-" && path.is_dir() {
            true => documents.extend(in_folder(path)),
            false => documents.push(path.clone()),
        }
    }
    if documents.is_empty() {
        let cause = "this folder has no PDF, HTML, ESEF, DOCX, Markdown or text file";
        return Err(Error::input(cause).within(paths[0].display()));
    }
    Ok(documents)
}

/// At any depth, in the order of their names, and without hidden files.
fn in_folder(folder: &Path) -> Vec<PathBuf> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !is_hidden(entry);
    let (mut documents, mut others) = (Vec::new(), Vec::new());
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in entries.into_iter().filter_entry(is_visible) {
        match entry {
            Ok(entry) if !entry.file_type().is_file() => {}
            Ok(entry) if is_report(entry.path()) => {
                documents.push(entry.into_path());
            }
            Ok(entry) => others.push(entry.file_name().display().to_string()),
            // A link back up leads to nothing new.
            Err(error) if error.loop_ancestor().is_some() => {}
            // Opening it fails in turn, and that says why.
            Err(error) => documents.push(error.path().unwrap_or(folder).into()),
        }
    }
    if !others.is_empty() {
        let mut names = others[..others.len().min(NAMED)].join(", ");
        if others.len() > NAMED {
            names += &format!(" and {} more", others.len() - NAMED);
        }
        tracing::warn!("{}: passed over, as no reports: {names}", folder.display());
    }
    documents
}

/// Also Word's lock files, and the folder of frames and pictures that a browser saves beside a page.
fn is_hidden(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_beside_page = |stem: &str| {
        ["html", "htm"]
            .iter()
            .any(|it| entry.path().with_file_name(format!("{stem}.{it}")).is_file())
    };
    name.starts_with('.')
        || name.starts_with("~$")
        || name.strip_suffix("_files").is_some_and(is_beside_page)
}
