//! Labelled text on disk: sentence-by-label tables, tables of independent texts, and loose
//! passages. May import `document`.

mod annotations;
pub mod dataset;
mod headings;
mod lines;
pub mod passages;
mod rows;
mod sheet;
mod table;
mod texts;

use std::path::{Path, PathBuf};

use goalsum_base::{Error, Result, files};
use goalsum_core::labels::Labels;

use headings::{find_label, goal_number};
use sheet::Sheet;

pub use annotations::Annotation;
pub(crate) use headings::label_name;
pub use lines::lines;
pub use rows::{Row, Rows, column, not_csv};
pub use sheet::{BYTE_ORDER_MARK, as_text, spreadsheet_writer};

/// Labelled documents that share one set of labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Corpus {
    pub labels: Labels,
    pub documents: Vec<Document>,
}

/// An unbroken run of sentences with their labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    /// The table's file name, without its extension.
    pub name: String,
    pub sentences: Vec<String>,
    /// `[sentence][column]`.
    pub targets: Vec<bool>,
    /// One for each sentence, or none at all.
    pub annotations: Vec<Annotation>,
    /// Whether its one "sentence" is a text of any length, which has a label when any of that
    /// text's sentences has.
    pub is_one_text: bool,
}

impl Document {
    /// The sentences that a model reads.
    pub fn as_read(&self) -> Vec<String> {
        if self.is_one_text { sentences_of(&self.sentences[0]) } else { self.sentences.clone() }
    }

    pub fn annotation(&self, sentence: usize) -> Annotation {
        self.annotations.get(sentence).cloned().unwrap_or_default()
    }
}

pub fn sentences_of(text: &str) -> Vec<String> {
    goalsum_document::sentences(text).into_iter().map(|sentence| sentence.text).collect()
}

/// One of the three folders of a split corpus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    pub const ALL: [Self; 3] = [Self::Train, Self::Validation, Self::Test];

    pub fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        }
    }

    /// This part's folder if `path` is a split corpus, and otherwise `path` itself.
    pub fn within(self, path: &Path) -> PathBuf {
        let is_split = Self::ALL.iter().any(|part| path.join(part.name()).is_dir());
        if is_split { path.join(self.name()) } else { path.to_owned() }
    }
}

impl Corpus {
    /// Reads one table, or every table in a folder in the order of their names.
    pub fn load(path: &Path) -> Result<Self> {
        let is_table = |file: &PathBuf| has_extension(file, "csv") || has_extension(file, "tsv");
        let tables = match path.is_dir() {
            true => visible_entries(path)?.into_iter().filter(is_table).collect(),
            false => vec![path.to_owned()],
        };
        let Some((first, others)) = tables.split_first() else {
            return Err(Error::input("there are no .csv tables").within(path.display()));
        };
        let mut corpus = Self::load_table(first)?;
        for file in others {
            let table = Self::load_table(file)?;
            let misfit = |error: Error| {
                error.within(format_args!("{} and {} differ", first.display(), file.display()))
            };
            if corpus.is_of_texts() && table.is_of_texts() {
                let all = texts::union(corpus.labels.names().iter().chain(table.labels.names()))?;
                corpus = corpus.select(&all)?;
            }
            // Both ways round, so that a label which only some tables have is never dropped.
            columns_of(&table.labels, &corpus.labels).map_err(misfit)?;
            corpus.documents.extend(table.select(&corpus.labels).map_err(misfit)?.documents);
        }
        if corpus.sentences() == 0 {
            return Err(Error::input("there are no sentences").within(path.display()));
        }
        Ok(corpus)
    }

    /// As [`Self::load`], with just a model's labels.
    pub fn load_with(path: &Path, labels: &Labels) -> Result<Self> {
        Self::load(path)?.select(labels).map_err(|error| error.within(path.display()))
    }

    /// As [`Self::load`], for tables that need have only some of a model's labels.
    pub fn load_with_some(path: &Path, labels: &Labels) -> Result<Self> {
        let corpus = Self::load(path)?;
        let is_lacking = |name: &&String| find_label(&corpus.labels, name).is_none();
        let lacking: Vec<_> = labels.names().iter().filter(is_lacking).collect();
        if lacking.len() == labels.count() {
            let cause = format_args!(
                "no column is one of the model's labels, which are named as in {:?}",
                labels.names()[0]
            );
            return Err(Error::input(cause).within(path.display()));
        }
        if corpus.is_of_texts() {
            for name in corpus.labels.names().iter().filter(|it| find_label(labels, it).is_none()) {
                tracing::warn!("{name:?} is none of the model's labels, and is left out");
            }
            return corpus.select(labels);
        }
        if !lacking.is_empty() {
            tracing::warn!("these labels have no column, and are left out: {lacking:?}");
            for name in corpus.labels.names().iter().filter(|it| find_label(labels, it).is_none()) {
                tracing::warn!("the column {name:?} is none of the model's labels");
            }
        }
        Ok(corpus)
    }

    fn load_table(file: &Path) -> Result<Self> {
        Sheet::read(file, &[table::SENTENCE, texts::TEXT], |sheet| {
            if sheet.column(&[table::SENTENCE])?.is_none() {
                return texts::parse(sheet, &stem(file));
            }
            let (labels, document) = table::parse(sheet, stem(file))?;
            Ok(Self { labels, documents: vec![document] })
        })
    }

    /// The corpus with just these labels, in their order: a model's, or another corpus's.
    /// A table of texts names only the labels that occur, so it may lack some.
    pub fn select(mut self, labels: &Labels) -> Result<Self> {
        if !self.is_of_texts() {
            columns_of(labels, &self.labels)?;
        }
        let columns = Vec::from_iter(labels.names().iter().map(|it| find_label(&self.labels, it)));
        for document in &mut self.documents {
            let rows = document.targets.chunks(self.labels.count());
            let cells = rows.flat_map(|row| columns.iter().map(|at| at.is_some_and(|at| row[at])));
            document.targets = cells.collect();
        }
        Ok(Self { labels: labels.clone(), documents: self.documents })
    }

    /// Writes a table for each document.
    pub fn save(&self, folder: &Path) -> Result<()> {
        self.documents.iter().try_for_each(|document| {
            let path = folder.join(format!("{}.csv", document.name));
            files::replace(&path, |file| Ok(table::write(&self.labels, document, file)?))
                .map_err(Error::io(&path))
        })
    }

    pub fn sentences(&self) -> usize {
        self.documents.iter().map(|document| document.sentences.len()).sum()
    }

    /// `[sentence][column]`, for all documents end to end.
    pub fn targets(&self) -> Vec<bool> {
        self.documents.iter().flat_map(|document| &document.targets).copied().collect()
    }

    /// As [`Self::targets`] in the columns of other labels, with none for those that it lacks.
    pub fn targets_for(&self, labels: &Labels) -> Vec<Option<bool>> {
        let columns: Vec<_> =
            labels.names().iter().map(|it| find_label(&self.labels, it)).collect();
        let rows = self.documents.iter().flat_map(|it| it.targets.chunks(self.labels.count()));
        rows.flat_map(|row| columns.iter().map(|&at| Some(row[at?]))).collect()
    }

    /// How many sentences each label has.
    pub fn positives(&self) -> Vec<usize> {
        let (targets, width) = (self.targets(), self.labels.count());
        (0..width).map(|column| targets.chunks(width).filter(|row| row[column]).count()).collect()
    }
}

/// Labels as a user types them, under the names that their table will be read back with.
pub fn labels_named(names: &[String]) -> Result<Labels> {
    let names: Vec<_> = names.iter().map(|name| label_name(name.trim())).collect();
    match names.iter().find(|name| table::is_reserved(name)) {
        Some(name) => Err(Error::input(format_args!("a label cannot be called {name:?}"))),
        None => Labels::new(names),
    }
}

/// Where each of the `wanted` labels stands among those `present`.
fn columns_of(wanted: &Labels, present: &Labels) -> Result<Vec<usize>> {
    let missing = |name| Error::input(format_args!("the label {name:?} has no column"));
    wanted
        .names()
        .iter()
        .map(|name| find_label(present, name).ok_or_else(|| missing(name)))
        .collect()
}

/// A folder's entries by name, without hidden files and the lock files of office programs.
fn visible_entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|e| Ok(e?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(Error::io(folder))?;
    paths.retain(|path| !stem(path).starts_with('.') && !stem(path).starts_with("~$"));
    paths.sort();
    Ok(paths)
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(files: &[(&str, &str)]) -> Result<Corpus> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Corpus::load(folder.path())
    }

    #[test]
    fn columns_are_matched_by_name_across_tables() {
        let corpus = load(&[
            ("b.CSV", "PAY;sentence;audits\n1;Wages rose.;0\n"),
            ("a.csv", "sentence,audits,pay\nWe checked.,1,0\n"),
            ("._a.csv", "\0"),
            ("README.md", "Not a table."),
        ])
        .unwrap();
        assert_eq!(corpus.labels.names(), ["audits", "pay"]);
        assert_eq!(corpus.documents[1].name, "b");
        assert_eq!(corpus.targets(), [true, false, false, true]);
        let pay = corpus.select(&Labels::new(vec!["pay".into()]).unwrap()).unwrap();
        assert_eq!((pay.targets(), pay.positives()), (vec![false, true], vec![1]));
    }

    #[test]
    fn a_label_that_only_some_tables_have_is_refused() {
        let (narrow, wide) = ("sentence,6\nA.,1\n", "sentence,6,7\nA.,1,0\n");
        for (a, b) in [(narrow, wide), (wide, narrow)] {
            let message = load(&[("a.csv", a), ("b.csv", b)]).unwrap_err().to_string();
            assert!(message.ends_with("b.csv differ: the label \"7\" has no column"), "{message}");
        }
    }
}
