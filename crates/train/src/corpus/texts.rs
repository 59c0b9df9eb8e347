//! Tables of independent texts, such as `text,label`. Each row is a document of its own.

use std::collections::BTreeMap;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;
use sha2::{Digest, Sha256};

use super::annotations::Columns;
use super::passages::items;
use super::sheet::{Sheet, flag};
use super::{Corpus, Document, find_label, goal_number, label_name, table};

pub const TEXT: &str = "text";
pub const GOAL_COLUMNS: [&str; 4] = ["goals", "goal", "sdgs", "sdg"];
/// One row in so many is held out for validation, or fewer if that still gives so many rows.
const HELD_OUT_EVERY: usize = 5;
const ENOUGH_HELD_OUT: usize = 2000;

/// The labels are listed in one column, or have a column each. Nothing of the rows' order is kept.
pub fn parse(sheet: &Sheet, name: &str) -> Result<Corpus> {
    let (labels, rows) = match list_column(sheet)? {
        Some(at) => listed(sheet, at)?,
        None => table::marked(sheet, TEXT, name, &Vec::from_iter(&sheet.rows))?,
    };
    let (text, annotations) = (sheet.required_column(&[TEXT])?, Columns::of(sheet));
    let mut documents = Vec::new();
    for (row, targets) in sheet.rows.iter().zip(rows.chunks(labels.count())) {
        if row.text(text).is_empty() {
            return Err(row.error("the text is empty"));
        }
        documents.push(Document {
            name: name.into(),
            sentences: vec![row.text(text).into()],
            targets: targets.into(),
            annotations: vec![annotations.read(row)?],
            is_one_text: true,
        });
    }
    documents.sort_by_cached_key(|it| (Sha256::digest(&it.sentences[0]), it.targets.clone()));
    Ok(Corpus { labels, documents })
}

fn list_column(sheet: &Sheet) -> Result<Option<usize>> {
    let (label, goals) = (sheet.column(&["label", "labels"])?, sheet.column(&GOAL_COLUMNS)?);
    let is_verdict = |at| sheet.rows.iter().all(|row| flag(row.cell(at)).is_some());
    let has_votes = sheet.column(&["labels_positive"])?.is_some();
    if goals.is_some() && (has_votes || label.is_some_and(is_verdict)) {
        return Err(Error::input("each row judges one goal alone; give this table as --passages"));
    }
    sheet.column(&[&["label", "labels"], &GOAL_COLUMNS[..]].concat())
}

/// The labels that the cells name, and `[row][column]` whether each row has each.
fn listed(sheet: &Sheet, at: usize) -> Result<(Labels, Vec<bool>)> {
    let cells = || sheet.rows.iter().map(|row| row.text(at));
    // Where some cell lists its labels in another way, a comma is part of a name.
    let has_others = cells().any(|cell| cell.contains([';', '|']));
    let separators: &[char] = if has_others { &[';', '|'] } else { &[','] };
    let rows = Vec::from_iter(cells().map(|cell| names(cell, separators)));
    let labels = union(rows.iter().flatten())?;
    let mut targets = vec![false; rows.len() * labels.count()];
    for (names, row) in rows.iter().zip(targets.chunks_mut(labels.count())) {
        names.iter().filter_map(|name| find_label(&labels, name)).for_each(|at| row[at] = true);
    }
    Ok((labels, targets))
}

fn names(cell: &str, separators: &[char]) -> Vec<String> {
    let goals = Labels::sdgs();
    let goal = |name: &str| find_label(&goals, name).map(|at| goals.names()[at].clone());
    if let Some(goal) = goal(cell) {
        return vec![goal];
    }
    let named = |item: &str| {
        let numbers = item.split([' ', ',']).filter(|it| !it.is_empty()).map(goal_number);
        match (goal(item), numbers.collect::<Option<Vec<_>>>()) {
            (Some(goal), _) => vec![goal],
            (None, Some(numbers)) => numbers.iter().map(u32::to_string).collect(),
            (None, None) => vec![label_name(item)],
        }
    };
    items(cell, separators).flat_map(named).collect()
}

/// Each label once, however it is cased: the goals by number, and then the others by name.
pub fn union<'a>(names: impl Iterator<Item = &'a String>) -> Result<Labels> {
    let mut spellings = BTreeMap::new();
    for name in names {
        let key = (goal_number(name).unwrap_or(u32::MAX), name.to_lowercase());
        let spelling = spellings.entry(key).or_insert(name);
        *spelling = name.max(*spelling);
    }
    Labels::new(spellings.into_values().cloned().collect())
}

impl Corpus {
    /// Whether its documents are the rows of tables of texts.
    pub fn is_of_texts(&self) -> bool {
        self.documents.iter().all(|document| document.is_one_text)
    }

    /// Takes out about a fifth of each label's texts, for validation. Copies of a text stay on one
    /// side, and a label with under three texts keeps them all.
    pub fn hold_out(&mut self) -> Self {
        let every = HELD_OUT_EVERY.max(self.documents.len() / ENOUGH_HELD_OUT);
        let positives = self.positives();
        let (mut seen, mut sides) = (BTreeMap::new(), BTreeMap::new());
        let is_held_out = |Document { sentences, targets, .. }: &mut Document| {
            *sides.entry(sentences.clone()).or_insert_with(|| {
                let own = (0..targets.len()).filter(|&column| targets[column]);
                let nth = seen.entry(own.min_by_key(|&column| positives[column])).or_insert(0);
                *nth += 1;
                *nth % every == 3
            })
        };
        let documents = self.documents.extract_if(.., is_held_out).collect();
        Self { labels: self.labels.clone(), documents }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(table: &str) -> Result<Corpus> {
        parse(&Sheet::from_bytes(table.as_bytes(), &[TEXT])?, "")
    }

    #[test]
    fn a_table_reads_the_same_in_any_order_and_however_its_labels_are_listed() {
        let clean = read("text,label\nA,6\nB,\"6,13\"\nC,\n").unwrap();
        assert_eq!(clean.labels.names(), ["6", "13"]);
        assert_eq!(clean.positives(), [2, 1]);
        for table in [
            "Label,id,Text\n,1,C\n13 6,2,B\n6.0,3,A\n",
            "text;labels\nB;SDG 13|SDG 6\nA;Clean Water and Sanitation\nC;\n",
            "text,goals\nA,[6]\nC,[]\nB,\"['13', '6']\"\n",
            "text,13,6\nC,0,0\nB,1,1\nA,0,1\n",
        ] {
            assert_eq!(read(table).unwrap(), clean, "{table}");
        }
    }

    #[test]
    fn labels_of_ones_own_are_matched_in_any_case_and_may_hold_commas() {
        let corpus = read("text,label\nA,\"pay, bonuses\"\nB,\"Audits; Pay, bonuses\"\n").unwrap();
        assert_eq!(corpus.labels.names(), ["Audits", "pay, bonuses"]);
        assert_eq!(corpus.positives(), [1, 2]);
    }

    #[test]
    fn a_doubtful_table_is_refused_with_its_cause() {
        for (table, cause) in [
            ("text,sdg,label\nA,6,true\n", "give this table as --passages"),
            ("text,sdg,label\nA,6,water\n", "mean the same"),
            ("text,label\n,6\n", "line 2: the text is empty"),
            ("text,label\nA,\n", "there are no labels"),
        ] {
            let message = read(table).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }

    #[test]
    fn a_fifth_of_each_label_is_held_out_and_no_text_is_on_both_sides() {
        let rows = (0..100).map(|nth| format!("Text {},{}\n", nth / 2, 6 + u8::from(nth < 20)));
        let mut corpus = read(&format!("text,label\nRare,8\n{}", String::from_iter(rows))).unwrap();
        let held_out = corpus.hold_out();
        assert_eq!((corpus.positives(), held_out.positives()), (vec![64, 16, 1], vec![16, 4, 0]));
        assert!(held_out.documents.iter().all(|it| !corpus.documents.contains(it)));
    }
}
