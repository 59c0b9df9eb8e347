//! A document's windows as its sender sees them. The protocol does not show windows, so the load
//! generator plans them itself, and can then time any server alike.

use goalsum_core::window::{Stride, plan};

/// A window that makes at least one sentence final.
#[derive(Debug, PartialEq, Eq)]
pub struct Milestone {
    /// The sentence that the server needs before it can score the window: the first that does
    /// not fit, or the document's last.
    pub closed_by: usize,
    /// The last sentence that its scores make final.
    pub settles: usize,
}

/// The number of windows and their milestones, given the tokens of each sentence's parts.
pub fn milestones(
    sentences: &[Vec<usize>],
    max_tokens: usize,
    stride: Stride,
) -> (usize, Vec<Milestone>) {
    let owners = sentences.iter().enumerate().flat_map(|(index, parts)| vec![index; parts.len()]);
    let owners: Vec<_> = owners.chain([sentences.len()]).collect();
    let windows = plan(&sentences.concat(), max_tokens, stride);
    let milestones = windows.iter().enumerate().filter_map(|(nth, window)| {
        let next = windows.get(nth + 1).map_or(window.end, |next| next.start);
        (owners[next] > owners[window.start]).then(|| Milestone {
            closed_by: owners[window.end].min(sentences.len() - 1),
            settles: owners[next] - 1,
        })
    });
    (windows.len(), milestones.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_within_a_long_sentence_is_no_milestone() {
        // The windows hold sentences 0 and 1; 1; half of 2; the other half and 3.
        let sentences = [vec![5], vec![5], vec![8, 7], vec![3]];
        let expected = [(2, 0), (2, 1), (3, 3)];
        let expected = expected.map(|(closed_by, settles)| Milestone { closed_by, settles });
        assert_eq!(milestones(&sentences, 10, Stride::Sentences(1)), (4, expected.into()));
    }
}
