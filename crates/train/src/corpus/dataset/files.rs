//! A report's folder: which file is its source, and which labels each of the others summarizes.

use std::fs::File;
use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use goalsum_document as document;

use crate::corpus::{find_label, goal_number, has_extension, stem, visible_entries};

/// What may stand beside the numbers in a summary's name.
const NAME_WORDS: [&str; 7] = ["goal", "goals", "sdg", "sdgs", "no", "summary", "and"];

pub struct ReportFiles {
    pub name: String,
    pub source: PathBuf,
    /// Each with the columns of its labels.
    pub summaries: Vec<(PathBuf, Vec<usize>)>,
}

/// The reports of a folder that has a folder for each, in the order of their names.
pub fn list(folder: &Path, labels: &Labels) -> Result<Vec<ReportFiles>> {
    let reports: Vec<_> = visible_entries(folder)?.into_iter().filter(|e| e.is_dir()).collect();
    if reports.is_empty() {
        let layout = "expected a folder for each report, with source.txt and summaries like 7.txt";
        return Err(Error::input(layout).within(folder.display()));
    }
    reports.iter().map(|report| ReportFiles::new(report, labels)).collect()
}

pub fn read(path: &Path) -> Result<String> {
    let text: Result<String> = document::read(File::open(path).map_err(Error::io(path))?).collect();
    text.map_err(|error| error.within(path.display()))
}

impl ReportFiles {
    fn new(folder: &Path, labels: &Labels) -> Result<Self> {
        let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (mut sources, mut summaries) = (Vec::new(), Vec::new());
        for path in visible_entries(folder)? {
            let refuse = |cause| Err(Error::input(cause).within(path.display()));
            let subject = subject(&stem(&path), &name);
            match (has_extension(&path, "txt"), columns(&subject, labels)) {
                (true, _) if ["", "source"].contains(&subject.as_str()) => sources.push(path),
                (true, Some(columns)) => summaries.push((path, columns)),
                (true, None) => {
                    return refuse("the name is neither source.txt nor a label's, like 7.txt");
                }
                (false, Some(_)) => return refuse("a summary is read only from a .txt file"),
                (false, None) => {}
            }
        }
        let [source] = <[PathBuf; 1]>::try_from(sources).map_err(|found| {
            Error::input(format_args!("expected one source.txt, and found {}", found.len()))
                .within(folder.display())
        })?;
        Ok(Self { name, source, summaries })
    }
}

/// A file's name in lower case, without the report's name at its start.
fn subject(stem: &str, report: &str) -> String {
    let is_separator = |c| " _-.".contains(c);
    let stem = stem.to_lowercase();
    match stem.strip_prefix(&report.to_lowercase()) {
        // In the folder `7`, `7.txt` is a summary still.
        Some("") if goal_number(&stem).is_none() => String::new(),
        Some(rest) if rest.starts_with(is_separator) => rest.trim_matches(is_separator).into(),
        _ => stem,
    }
}

/// The labels that a name gives: a label's own name, or goals as in `summary_sdg7_13`.
fn columns(subject: &str, labels: &Labels) -> Option<Vec<usize>> {
    if let Some(column) = find_label(labels, subject) {
        return Some(vec![column]);
    }
    let columns: Vec<_> = (subject.split([' ', '_', '-', '.', ',', '+', '&']))
        .filter(|word| !word.is_empty() && !NAME_WORDS.contains(word))
        .map(|word| {
            let number = NAME_WORDS.iter().rev().find_map(|known| word.strip_prefix(known));
            find_label(labels, number.unwrap_or(word))
        })
        .collect::<Option<_>>()?;
    (!columns.is_empty()).then_some(columns)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn goals(stem: &str) -> Option<Vec<usize>> {
        let columns = columns(&subject(stem, "Acme-12"), &Labels::sdgs())?;
        Some(columns.iter().map(|column| column + 1).collect())
    }

    #[test]
    fn a_name_gives_its_goals() {
        for stem in ["7", "07", "SDG 7", "goal7", "Goal No.7", "summary_7", "ACME-12_sdg07"] {
            assert_eq!(goals(stem), Some(vec![7]), "{stem}");
        }
        assert_eq!(goals("goals7, 9 and 13"), Some(vec![7, 9, 13]));
    }

    #[test]
    fn a_doubtful_name_gives_none() {
        for stem in ["18", "0", "7 (2)", "7-draft", "2021_7", "summary", "notes"] {
            assert_eq!(goals(stem), None, "{stem}");
        }
    }
}
