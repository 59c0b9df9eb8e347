//! Loose passages, each judged as a whole and with no document around it.

use std::path::Path;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;

use super::annotations::{Annotation, Columns};
use super::sheet::{Row, Sheet, excerpt, flag, whole_number};
use super::texts::{GOAL_COLUMNS, TEXT};
use super::{find_label, goal_number};

/// A sentence or a paragraph, with what is known of its labels.
#[derive(Clone, Debug, PartialEq)]
pub struct Passage {
    pub text: String,
    pub judgements: Vec<Judgement>,
    /// Whether a label without a judgement is known to be absent, rather than unknown.
    pub exhaustive: bool,
    pub annotation: Annotation,
    /// As its ISO 639 code, if the table says.
    pub language: Option<String>,
}

/// How far a passage was found to speak on one label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Judgement {
    pub column: usize,
    /// The share of votes in favour; 1 or 0 where there was no vote.
    pub share: f32,
    /// The votes cast, for and against; 0 where there was no vote.
    pub votes: u32,
}

/// Reads a table of `text` and `goals`.
///
/// With a true-or-false `label`, or votes in `labels_positive` and `labels_negative`, a row judges
/// the goals that it names and no others. Goals that `labels` leaves out are passed over.
pub fn load(path: &Path, labels: &Labels) -> Result<Vec<Passage>> {
    Sheet::read(path, &[TEXT], |sheet| parse(sheet, labels))
}

/// The columns that say how a row's goals were judged.
#[derive(Clone, Copy)]
enum Evidence {
    Listed,
    Verdict(usize),
    Votes { positive: usize, negative: usize },
}

impl Evidence {
    fn of(sheet: &Sheet) -> Result<Self> {
        match (sheet.column(&["labels_positive"])?, sheet.column(&["labels_negative"])?) {
            (Some(positive), Some(negative)) => Ok(Self::Votes { positive, negative }),
            (None, None) => Ok(sheet.column(&["label"])?.map_or(Self::Listed, Self::Verdict)),
            _ => Err(Error::input("votes need both labels_positive and labels_negative")),
        }
    }

    fn share_and_votes(self, row: &Row) -> Result<(f32, u32)> {
        let not = |what, at| row.error(format_args!("{} is not {what}", excerpt(row.cell(at))));
        match self {
            Self::Listed => Ok((1.0, 0)),
            Self::Verdict(at) => {
                Ok((flag(row.cell(at)).ok_or_else(|| not("true or false", at))?.into(), 0))
            }
            Self::Votes { positive, negative } => {
                let count = |at| whole_number(row.cell(at)).ok_or_else(|| not("a vote count", at));
                let in_favour = count(positive)?;
                match in_favour.saturating_add(count(negative)?) {
                    0 => Err(row.error("there are no votes")),
                    votes => Ok((in_favour as f32 / votes as f32, votes)),
                }
            }
        }
    }
}

fn parse(sheet: &Sheet, labels: &Labels) -> Result<Vec<Passage>> {
    let text = sheet.required_column(&[TEXT])?;
    let goals = sheet.required_column(&GOAL_COLUMNS)?;
    let evidence = Evidence::of(sheet)?;
    let exhaustive = matches!(evidence, Evidence::Listed);
    let (annotations, language) = (Columns::of(sheet), sheet.column(&["language"])?);
    let mut passages = Vec::new();
    for row in &sheet.rows {
        if row.text(text).is_empty() {
            return Err(row.error("the text is empty"));
        }
        if !exhaustive && row.cell(goals).is_empty() {
            return Err(row.error("the judged goal is empty"));
        }
        let (share, votes) = evidence.share_and_votes(row)?;
        let judgements: Vec<_> = (named_columns(row, goals, labels)?.into_iter())
            .map(|column| Judgement { column, share, votes })
            .collect();
        if exhaustive || !judgements.is_empty() {
            let language = language.map(|at| row.cell(at).to_lowercase());
            passages.push(Passage {
                text: row.text(text).to_owned(),
                judgements,
                exhaustive,
                annotation: annotations.read(row)?,
                language: language.filter(|code| !code.is_empty()),
            });
        }
    }
    Ok(passages)
}

/// The columns of the labels that a cell lists, in order and once each.
fn named_columns(row: &Row, at: usize, labels: &Labels) -> Result<Vec<usize>> {
    let cell = row.text(at);
    if let Some(column) = find_label(labels, cell) {
        return Ok(vec![column]);
    }
    let labels_are_goals = labels.names().iter().all(|name| goal_number(name).is_some());
    let mut columns = Vec::new();
    for item in items(cell, &[',', ';', '|']) {
        let is_one_name = find_label(labels, item).is_some() || goal_number(item).is_some();
        let spaced = !is_one_name && item.split_whitespace().all(|n| goal_number(n).is_some());
        for name in if spaced { item.split_whitespace().collect() } else { vec![item] } {
            match find_label(labels, name) {
                Some(column) => columns.push(column),
                None if labels_are_goals && goal_number(name).is_some() => {}
                None => return Err(row.error(format_args!("{} is not a label", excerpt(name)))),
            }
        }
    }
    columns.sort_unstable();
    columns.dedup();
    Ok(columns)
}

/// The items of a list, also as Python or R would print it.
pub(super) fn items<'a>(cell: &'a str, separators: &[char]) -> impl Iterator<Item = &'a str> {
    let brackets = [("[", "]"), ("(", ")"), ("{", "}"), ("c(", ")")].into_iter();
    let mut bare =
        brackets.filter_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close));
    let list = bare.next();
    let separators = if list.is_some() { &[',', ';', '|'] } else { separators };
    // NumPy puts nothing but a space between quoted items.
    let items = list.unwrap_or(cell).split(separators).flat_map(|it| it.split("' '"));
    items.map(|item| item.trim().trim_matches(['\'', '"']))
}

#[cfg(test)]
mod tests {
    use super::*;

    type Summary = (Vec<(usize, f32, u32)>, bool);

    fn read(table: &str, names: &[&str]) -> Result<Vec<Summary>> {
        let labels = Labels::new(names.iter().map(ToString::to_string).collect())?;
        let passages = parse(&Sheet::from_bytes(table.as_bytes(), &[TEXT])?, &labels)?;
        let plain = |j: &Judgement| (j.column, j.share, j.votes);
        Ok(passages
            .iter()
            .map(|p| (p.judgements.iter().map(plain).collect(), p.exhaustive))
            .collect())
    }

    #[test]
    fn listed_goals_are_all_of_a_passages_goals() {
        let table = "text,SDGs\nA,13 6\nB,\"[6, 13, 6]\"\nC,SDG 6; SDG 13\nD,\nE,7\n";
        let (both, none) = ((vec![(0, 1.0, 0), (1, 1.0, 0)], true), (vec![], true));
        let expected = [both.clone(), both.clone(), both.clone(), none.clone(), none.clone()];
        assert_eq!(read(table, &["6", "13"]).unwrap(), expected);
        let printed = "text\tgoals\nA\t['6', '13']\nB\t['6' '13']\nC\tc(\"6\", \"13\")\nD\t[]\nE\n";
        assert_eq!(read(printed, &["6", "13"]).unwrap(), expected);
    }

    #[test]
    fn votes_and_verdicts_leave_other_goals_unknown() {
        let votes = "text,sdg,labels_positive,labels_negative\nA,13,3,1\nB,7,1,0\n";
        assert_eq!(read(votes, &["6", "13"]).unwrap(), [(vec![(1, 0.75, 4)], false)]);
        let verdicts = "id,text,sdg,label\na,A,6,False\nb,B,6,TRUE\n";
        let expected = [(vec![(0, 0.0, 0)], false), (vec![(0, 1.0, 0)], false)];
        assert_eq!(read(verdicts, &["6", "13"]).unwrap(), expected);
    }

    #[test]
    fn other_queries_are_listed_by_name() {
        let table = "text,goals\nA,\"pay, bonuses\"\nB,Supplier Audits\n";
        let expected = [(vec![(1, 1.0, 0)], true), (vec![(0, 1.0, 0)], true)];
        assert_eq!(read(table, &["supplier audits", "pay, bonuses"]).unwrap(), expected);
    }

    #[test]
    fn a_doubtful_row_is_refused_with_its_cause() {
        for (table, cause) in [
            ("text,topic\nA,6\n", "no \"goals\" column"),
            ("text,goal,sdg\nA,6,6\n", "mean the same"),
            ("text,goals\nA,18\n", "line 2: \"18\" is not a label"),
            ("text,goals\nA,2.1\n", "line 2: \"2.1\" is not a label"),
            ("text,goal,label\nA,6,maybe\n", "\"maybe\" is not true or false"),
            ("text,goal,label\nA,,true\n", "the judged goal is empty"),
            ("text,goal,labels_positive\nA,6,2\n", "votes need both"),
            ("text,goal,labels_positive,labels_negative\nA,6,0,0\n", "no votes"),
        ] {
            let message = read(table, &["6"]).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }
}
