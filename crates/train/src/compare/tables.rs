//! The figures laid out as the thesis's Tables 6.1 to 6.6, and then a summary with the costs.

use std::fmt;

use super::figures::{Figures, GoalFigures, MethodFigures};
use super::outcome::{Cost, Setting};
use crate::metrics::Interval;

/// A heading, and the cells under it.
pub type Column = (String, Vec<String>);

/// What one method adds to a table by goal.
type Columns = fn(&MethodFigures) -> Vec<Column>;

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subjects: [(_, &[&str], Columns); 3] = [
            ("Settings tuned for", &[], settings),
            ("F1 of", &["Total (micro)", "Mean (macro)"], f1),
            ("Accuracy of", &["Total"], accuracy),
        ];
        let groups = [("the baselines", true), ("the proposed methods", false)];
        let tables = subjects.iter().flat_map(|subject| groups.map(|group| (subject, group)));
        for (number, ((subject, totals, columns), (group, baselines))) in (1..).zip(tables) {
            let methods = self.methods.iter().filter(|it| it.method.is_baseline() == baselines);
            let columns: Vec<_> = methods.flat_map(columns).collect();
            if columns.is_empty() {
                continue;
            }
            let name = |it: &GoalFigures| format!("{:2} {}", it.goal.0, it.title.escape_debug());
            let goals = self.methods[0].goals.iter().map(name);
            let rows = goals.chain(totals.iter().map(ToString::to_string)).collect();
            writeln!(f, "Table 6.{number}: {subject} {group}\n")?;
            write_table(f, &[vec![("goal".into(), rows)], columns].concat())?;
        }
        writeln!(f, "Summary\n")?;
        write_table(f, &self.summary())?;
        write_table(f, &self.costs())?;
        self.write_notes(f)
    }
}

impl Figures {
    fn column(&self, heading: &str, cell: impl Fn(&MethodFigures) -> String) -> Column {
        (heading.into(), self.methods.iter().map(cell).collect())
    }

    fn summary(&self) -> Vec<Column> {
        let interval = |interval: Option<Interval>| match interval {
            Some(Interval(low, high)) => format!(" [{low:.3}, {high:.3}]"),
            None => String::new(),
        };
        let figure = |value: f64, bounds| format!("{value:.3}{}", interval(bounds));
        let mut columns = vec![
            self.column("method", |it| it.method.name()),
            self.column("micro F1", |it| figure(it.micro_f1, it.micro_f1_interval)),
            self.column("macro F1", |it| figure(it.macro_f1, it.macro_f1_interval)),
            self.column("gap to the best", |it| match it.gap_to_best < 0.0 {
                true => figure(it.gap_to_best, it.gap_to_best_interval),
                false => "best".into(),
            }),
        ];
        if self.seeds() > 1 {
            columns.push(self.column("micro F1 by seed", |it| {
                let figures = it.seeds.iter().map(|seed| format!("{:.3}", seed.micro_f1));
                figures.collect::<Vec<_>>().join(" ")
            }));
        }
        columns
    }

    fn costs(&self) -> Vec<Column> {
        let column = |heading, cell: fn(Cost) -> String| self.column(heading, |it| cell(it.cost));
        vec![
            self.column("method", |it| it.method.name()),
            column("time to train", |cost| duration(cost.train_seconds)),
            column("to tune", |cost| duration(cost.tune_seconds)),
            column("to test", |cost| duration(cost.test_seconds)),
            column("tokens trained", |cost| grouped(cost.tokens_trained)),
            column("tokens encoded in the test", |cost| grouped(cost.tokens_encoded)),
        ]
    }

    fn seeds(&self) -> usize {
        self.methods.iter().map(|it| it.seeds.len()).max().unwrap_or(0)
    }

    fn write_notes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sentences, documents, .. } = self;
        match documents {
            1 => {
                write!(f, "Tested on {sentences} sentences of one document: too few for intervals.")
            }
            _ => write!(
                f,
                "Tested on {sentences} sentences of {documents} documents.\n\
                 Brackets are 95% bootstrap intervals by document, paired for the gap."
            ),
        }?;
        if self.seeds() > 1 {
            write!(f, "\nFigures are means of {} seeds; settings are the first's.", self.seeds())?;
        }
        let stated = self.methods.iter().filter_map(|it| Some((it.method, it.recipe.as_ref()?)));
        let stated: Vec<_> = stated.map(|(method, it)| (method.name(), it.to_string())).collect();
        stated.chunk_by(|a, b| a.1 == b.1).try_for_each(|alike| {
            let names: Vec<_> = alike.iter().map(|(name, _)| name.as_str()).collect();
            write!(f, "\n{}: {}", names.join(", "), alike[0].1)
        })
    }
}

fn settings(method: &MethodFigures) -> Vec<Column> {
    type Cell = fn(Setting) -> Option<String>;
    let kinds: [(_, Cell); 4] = [
        ("λ", |setting| Some(format!("{:.1}", setting.lambda?))),
        ("L", |setting| Some(setting.length?.to_string())),
        ("T", |setting| Some(format!("{:.2}", setting.threshold?))),
        ("A", |setting| Some(setting.alignment?.name().into())),
    ];
    let columns = kinds.into_iter().filter_map(|(symbol, cell)| {
        let cells = method.goals.iter().map(|goal| cell(goal.setting)).collect::<Option<_>>()?;
        Some((format!("{} {symbol}", method.method.name()), cells))
    });
    columns.collect()
}

fn f1(method: &MethodFigures) -> Vec<Column> {
    let goals = method.goals.iter().map(|goal| goal.f1);
    shares(method, goals.chain([method.micro_f1, method.macro_f1]))
}

fn accuracy(method: &MethodFigures) -> Vec<Column> {
    shares(method, method.goals.iter().map(|goal| goal.accuracy).chain([method.accuracy]))
}

fn shares(method: &MethodFigures, values: impl Iterator<Item = f64>) -> Vec<Column> {
    vec![(method.method.name(), values.map(|value| format!("{value:.3}")).collect())]
}

/// The first column to the left and the others to the right, and then an empty line.
pub fn write_table(f: &mut fmt::Formatter<'_>, columns: &[Column]) -> fmt::Result {
    let columns: Vec<Vec<_>> = columns
        .iter()
        .map(|(heading, cells)| [heading].into_iter().chain(cells).collect())
        .collect();
    for row in 0..columns[0].len() {
        for (nth, cells) in columns.iter().enumerate() {
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            match nth {
                0 => write!(f, "{:<width$}", cells[row]),
                _ => write!(f, "  {:>width$}", cells[row]),
            }?;
        }
        writeln!(f)?;
    }
    writeln!(f)
}

pub fn duration(seconds: f64) -> String {
    match seconds {
        ..100.0 => format!("{seconds:.2} s"),
        ..6_000.0 => format!("{:.1} min", seconds / 60.0),
        ..172_800.0 => format!("{:.1} h", seconds / 3600.0),
        _ => format!("{:.1} days", seconds / 86_400.0),
    }
}

pub fn grouped(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}
