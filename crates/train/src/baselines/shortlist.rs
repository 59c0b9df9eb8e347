//! Each summary of a document cut down to its best sentences, without near-repeats.

use goalsum_core::labels::Goal;
use goalsum_core::pipeline::{ScoredSentence, Selection};
use goalsum_document::Kind;

use super::query::Embeddings;
use super::ranking::Ranking;
use super::tfidf::Index;

/// The TF-IDF cosine from which two sentences say the same in nearly the same words. It needs only
/// the text, so a server's scores can be shortened too.
const NEAR_REPEAT: f32 = 0.7;
/// MMR's λ where there are embeddings. Any lower, and what is off the subject passes for new.
const RELEVANCE_WEIGHT: f32 = 0.85;
/// "Climate action" scores well and says nothing, so it is taken only after all that says more.
const FRAGMENT_PENALTY: f32 = 2.0;

/// For each sentence, the goals for which it is among the `count` best that `selection` selects.
///
/// With `embeddings`, a sentence is also worth less the more it means what a better one does.
pub fn shortlist(
    sentences: &[ScoredSentence],
    selection: &Selection,
    count: usize,
    embeddings: Option<&Embeddings>,
) -> Vec<Vec<Goal>> {
    let index = Index::new(&sentences.iter().map(|it| &it.text).collect::<Vec<_>>());
    let mut goals = vec![Vec::new(); sentences.len()];
    for column in selection.wanted() {
        let goal = selection.labels().goal(column);
        let merits = sentences.iter().map(|sentence| {
            let is_fragment = matches!(sentence.kind, Kind::Heading | Kind::Label);
            match selection.goals(sentence).any(|selected| selected == goal) {
                true => sentence.scores[column] - FRAGMENT_PENALTY * f32::from(is_fragment),
                false => f32::NEG_INFINITY,
            }
        });
        let mut ranking = Ranking::new(&merits.collect::<Vec<_>>(), RELEVANCE_WEIGHT);
        for _ in 0..count {
            let Some(at) = ranking.pick() else { break };
            goals[at].push(goal);
            ranking.exclude(&index.similarities(at), NEAR_REPEAT);
            if let Some(embeddings) = embeddings {
                ranking.discount(&embeddings.cosines(embeddings.row(at)));
            }
        }
    }
    goals
}

#[cfg(test)]
mod tests {
    use super::*;
    use goalsum_core::labels::Labels;

    fn kept(scored: &[(&str, f32)], count: usize, embeddings: Option<&Embeddings>) -> Vec<usize> {
        let sentence = |(index, &(text, score)): (usize, &(&str, f32))| {
            ScoredSentence::new(index, text.to_owned().into(), vec![score])
        };
        let sentences: Vec<_> = scored.iter().enumerate().map(sentence).collect();
        let labels = Labels::new(vec!["water".into()]).unwrap();
        let selection = Selection::new(&labels, &[0.5], &[], &[]).unwrap();
        let goals = shortlist(&sentences, &selection, count, embeddings);
        (0..goals.len()).filter(|&at| goals[at] == [Goal(1)]).collect()
    }

    #[test]
    fn near_repeats_and_headings_make_room_and_nothing_unselected_is_added() {
        let scored = [
            ("Our plants drew a tenth less water from rivers than the year before.", 0.9),
            ("We built wells for 40 villages.", 0.7),
            ("In 2023 our plants drew a tenth less water from rivers than the year before.", 0.95),
            ("Clean Water", 1.0),
            ("We treat all our waste water.", 0.7),
            ("Sales rose.", 0.4),
        ];
        assert_eq!(kept(&scored, 1, None), [2]);
        assert_eq!(kept(&scored, 2, None), [1, 2]);
        assert_eq!(kept(&scored, usize::MAX, None), [1, 2, 3, 4]);
        assert_eq!(kept(&[], 3, None), [0; 0]);
    }

    #[test]
    fn with_embeddings_a_paraphrase_gives_way_to_something_new() {
        let scored = [("We dug wells.", 0.9), ("Boreholes were sunk.", 0.8), ("Leaks fell.", 0.7)];
        let embeddings = Embeddings { width: 2, values: vec![1.0, 0.0, 0.96, 0.28, 0.0, 1.0] };
        assert_eq!(kept(&scored, 2, None), [0, 1]);
        assert_eq!(kept(&scored, 2, Some(&embeddings)), [0, 2]);
    }
}
