//! Deals whole documents into the three parts of a corpus.

use std::str::FromStr;

use goalsum_base::{Error, Result};

use crate::corpus::Document;

/// The percentages of the documents that go to training, validation and test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Split([u8; 3]);

impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let shares: Option<Vec<u8>> = text.split(':').map(|share| share.parse().ok()).collect();
        (shares.and_then(|shares| <[u8; 3]>::try_from(shares).ok()))
            .filter(|shares| shares.iter().map(|&share| u32::from(share)).sum::<u32>() == 100)
            .map(Self)
            .ok_or_else(|| {
                Error::usage("a split is three percentages that add up to 100: 70:15:15")
            })
    }
}

impl Split {
    /// Each part's documents, in the order of their names.
    pub fn deal(self, mut documents: Vec<Document>, seed: u64) -> Result<[Vec<Document>; 3]> {
        let sizes = self.sizes(documents.len())?;
        fastrand::Rng::with_seed(seed).shuffle(&mut documents);
        Ok(sizes.map(|size| {
            let mut part: Vec<_> = documents.drain(..size).collect();
            part.sort_by(|a, b| a.name.cmp(&b.name));
            part
        }))
    }

    /// Every part with a share gets a document, and each further one goes where most are owed.
    fn sizes(self, documents: usize) -> Result<[usize; 3]> {
        let mut sizes = self.0.map(|share| usize::from(share > 0));
        let parts = sizes.iter().sum();
        if documents < parts {
            return Err(Error::input(format_args!(
                "{parts} parts need {parts} reports, not {documents}; add some, or pass --split 100:0:0"
            )));
        }
        for _ in parts..documents {
            let owed = |part: &usize| {
                (usize::from(self.0[*part]) * documents).saturating_sub(100 * sizes[*part])
            };
            sizes[(0..3).rev().max_by_key(owed).expect("there are parts")] += 1;
        }
        Ok(sizes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_are_near_their_shares_and_never_empty() {
        let sizes = |split: &str, documents| split.parse::<Split>().unwrap().sizes(documents).ok();
        assert_eq!(sizes("70:15:15", 250), Some([175, 38, 37]));
        assert_eq!(sizes("70:15:15", 20), Some([14, 3, 3]));
        assert_eq!(sizes("70:15:15", 3), Some([1, 1, 1]));
        assert_eq!(sizes("70:15:15", 2), None);
        assert_eq!(sizes("0:0:100", 2), Some([0, 0, 2]));
    }

    #[test]
    fn shares_are_three_and_add_up() {
        for text in ["70:30", "70:15:16", "70:15:15:0", "200:156:0", "0.7:0.15:0.15"] {
            assert!(text.parse::<Split>().is_err(), "{text}");
        }
    }
}
