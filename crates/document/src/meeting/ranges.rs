//! A set of a meeting's turns, which takes no more room than the ranges that name it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Serialize, Serializer};

#[derive(Clone, Debug)]
pub struct TurnRanges(Arc<[RangeInclusive<usize>]>);

impl TurnRanges {
    /// The ranges may overlap, and come in any order.
    pub fn new(mut ranges: Vec<RangeInclusive<usize>>) -> Self {
        ranges.sort_by_key(|range| *range.start());
        ranges.dedup_by(|next, kept| {
            let overlaps = next.start() <= kept.end();
            if overlaps {
                *kept = *kept.start()..=*kept.end().max(next.end());
            }
            overlaps
        });
        Self(ranges.into())
    }

    pub fn contains(&self, turn: usize) -> bool {
        self.0.iter().any(|range| range.contains(&turn))
    }

    /// The share of the turns that are among these, which are in order.
    pub fn share_in(&self, turns: &[usize]) -> f64 {
        let found = self.iter().filter(|turn| turns.binary_search(turn).is_ok());
        found.count() as f64 / self.iter().count() as f64
    }

    /// Each turn once, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }
}

impl Serialize for TurnRanges {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}
