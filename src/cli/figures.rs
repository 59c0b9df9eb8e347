//! How the commands that count and measure print their figures.

use std::fmt::Display;

use goalsum_base::Result;
use goalsum_core::labels::Goal;
use serde::Serialize;

use super::print;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Layout {
    Table,
    Json,
}

impl Layout {
    pub fn print(self, figures: &(impl Display + Serialize)) -> Result<()> {
        match self {
            Self::Table => print(figures),
            Self::Json => print(inert(&serde_json::to_string_pretty(figures).expect("plain data"))),
        }
    }
}

/// The same JSON with every control character escaped. `serde_json` leaves DEL and the C1 set,
/// which a terminal may obey.
fn inert(json: &str) -> String {
    let escape = |c: char| match c.is_control() && c != '\n' {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    json.chars().map(escape).collect()
}

pub fn warn_of_absent_goals(goals: &[Goal]) {
    if !goals.is_empty() {
        let goals: Vec<_> = goals.iter().map(ToString::to_string).collect();
        tracing::warn!("these goals have no positives here: {}", goals.join(", "));
    }
}
