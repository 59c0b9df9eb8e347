//! Which examples each step sees.

use fastrand::Rng;
use goalsum_base::{Error, Result};
use goalsum_core::details::Details;
use goalsum_core::model::{Method, Queries};
use goalsum_core::window::{self, Stride};

use super::Supervision;
use super::examples::{Example, Text};
use super::recipe::{Pairs, Recipe};
use super::targets::{LabelledBatch, Window, preamble_tokens};
use crate::training::plan::Plan;
use crate::training::stream;

/// The target of a passage with half of its votes in favour.
const MAJORITY: f32 = 0.25;
const SHORT_WINDOW_SENTENCES: usize = 3;

pub struct Data {
    pub documents: Vec<Text>,
    pub pools: Vec<Pool>,
    /// One for each label, if the method reads queries.
    pub queries: Queries,
}

/// Loose passages, of which each epoch takes the next share.
pub struct Pool {
    pub passages: Vec<Text>,
    pub percent: usize,
}

/// The windows of one optimiser step, batch by batch.
pub struct Step<'a> {
    batches: Vec<Vec<Window<'a>>>,
    recipe: &'a Recipe,
    queries: &'a [Vec<u32>],
}

impl Data {
    pub fn epoch<'a>(&'a self, recipe: &'a Recipe, epoch: usize) -> Vec<Step<'a>> {
        let (mut random, queries) = (stream(recipe.seed, epoch as u64), &self.queries.ids[..]);
        let tokens = self.queries.window_tokens;
        let documents = self.documents.iter().map(Vec::from_iter);
        let pools = self.pools.iter().map(|pool| pool.take(recipe.seed, epoch));
        let Supervision { short_windows, lone_passages, .. } = recipe.supervision;
        let (mut packed, mut cuts) = (Vec::new(), Vec::new());
        for passages in pools {
            let (lone, others) =
                passages.split_at((lone_passages * passages.len() as f32) as usize);
            packed.push(others.iter().copied().flatten().collect());
            cuts.extend(lone.iter().flat_map(|text| cut_whole(text, recipe, tokens)));
        }
        let mut windows = Vec::new();
        let mut push = |examples: Vec<&'a Example>, random: &mut Rng| {
            let labels = joined_labels(&examples, recipe, random).into_iter();
            windows.extend(labels.map(|label| Window { examples: examples.clone(), label }));
        };
        let texts = documents.map(|text| (text, short_windows));
        for (text, short_share) in texts.chain(packed.into_iter().map(|text| (text, 0.0))) {
            for window in cut(&text, recipe, tokens, &mut random) {
                for piece in shortened(window, short_share, &mut random) {
                    push(piece, &mut random);
                }
            }
        }
        cuts.into_iter().for_each(|window| push(window, &mut random));
        random.shuffle(&mut windows);

        let lengths: Vec<_> = windows.iter().map(|window| window.tokens(queries)).collect();
        let room = recipe.batch_tokens - preamble_tokens(recipe.method, queries);
        let batches = window::plan(&lengths, room, Stride::Percent(100));
        let steps = batches.chunks(recipe.accumulate.get()).map(|step| {
            let batches = step.iter().map(|at| windows[at.clone()].to_vec()).collect();
            Step { batches, recipe, queries }
        });
        steps.collect()
    }

    pub fn plan(&self, recipe: &Recipe) -> Result<Plan> {
        let tokens = |epoch| self.epoch(recipe, epoch).iter().map(Step::tokens).collect();
        Plan::new(recipe.budget(), tokens)
    }

    /// How many examples have a label: by a majority, if it was voted on.
    pub fn positives(&self, column: usize) -> usize {
        self.examples().filter(|example| example.targets[column] > MAJORITY).count()
    }

    /// Refuses to learn a detail that no example is labelled for.
    pub fn check_details(&self, details: Details, labels: usize) -> Result<()> {
        for (columns, flag, heading) in [
            (details.statement_columns(labels), "--statements", "statement"),
            (details.target_columns(labels), "--targets", "targets"),
        ] {
            let has = |it: &Example| it.targets[columns.clone()].contains(&1.0);
            if !columns.is_empty() && !self.examples().any(has) {
                let cause =
                    format_args!("{flag} needs a table with a column {heading:?}, or a --teacher");
                return Err(Error::input(cause));
            }
        }
        Ok(())
    }

    pub fn examples(&self) -> impl Iterator<Item = &Example> {
        self.documents.iter().chain(self.pools.iter().flat_map(|pool| &pool.passages)).flatten()
    }

    /// How far drawing its queries raises the log-odds that `query-bert` is to select a sentence,
    /// over those of all pairs of a sentence and a query. 0 where nothing is drawn.
    pub fn drawn_log_odds(&self, recipe: &Recipe) -> f32 {
        if (recipe.method, recipe.pairs) != (Method::QueryBert, Pairs::Drawn) {
            return 0.0;
        }
        let (mut drawn, mut all) = (Vec::new(), Vec::new());
        for window in self.epoch(recipe, 0).iter().flat_map(|step| &step.batches).flatten() {
            for Example { targets, .. } in &window.examples {
                drawn.extend(window.label.map(|label| targets[label]));
                all.extend_from_slice(targets);
            }
        }
        let log_odds = |targets: &[f32]| {
            let positives: f64 = targets.iter().copied().map(f64::from).sum();
            ((positives + 1.0) / (targets.len() as f64 - positives + 1.0)).ln()
        };
        (log_odds(&drawn) - log_odds(&all)) as f32
    }

    /// The same text with one label's targets alone.
    pub fn of_label(&self, column: usize) -> Self {
        let example = |Example { ids, sentence, targets, weights }: &Example| Example {
            ids: ids.clone(),
            sentence: *sentence,
            targets: vec![targets[column]],
            weights: vec![weights[column]],
        };
        let texts =
            |texts: &[Text]| texts.iter().map(|text| text.iter().map(example).collect()).collect();
        let pool = |pool: &Pool| Pool { passages: texts(&pool.passages), percent: pool.percent };
        Self {
            documents: texts(&self.documents),
            pools: self.pools.iter().map(pool).collect(),
            queries: self.queries.clone(),
        }
    }
}

impl Pool {
    /// No passage comes round again before all have been seen, and then among other neighbours.
    fn take(&self, seed: u64, epoch: usize) -> Vec<&Text> {
        let mut order: Vec<_> = self.passages.iter().collect();
        stream(seed, u64::MAX).shuffle(&mut order);
        let count = (order.len() * self.percent).div_ceil(100);
        let mut taken: Vec<_> = order.into_iter().cycle().skip(epoch * count).take(count).collect();
        stream(seed, !(epoch as u64 + 1)).shuffle(&mut taken);
        taken
    }
}

/// A text's windows of up to `tokens`. Without overlap the first has a random size, so that each
/// epoch cuts elsewhere.
fn cut<'a>(
    text: &[&'a Example],
    recipe: &Recipe,
    tokens: usize,
    random: &mut Rng,
) -> Vec<Vec<&'a Example>> {
    let lengths: Vec<_> = text.iter().map(|example| example.ids.len()).collect();
    if recipe.reads_alone() {
        return text.chunks(1).map(Vec::from).collect();
    }
    if let Some(stride) = recipe.train_stride {
        return window::plan(&lengths, tokens, stride)
            .into_iter()
            .map(|at| text[at].into())
            .collect();
    }
    let plan = |lengths| window::plan(lengths, tokens, Stride::Percent(100));
    let first = plan(&lengths).first().map_or(0, |window| random.usize(1..=window.len()));
    let rest = plan(&lengths[first..]).into_iter().map(|window| &text[first..][window]);
    [&text[..first]].into_iter().chain(rest).filter(|it| !it.is_empty()).map(Vec::from).collect()
}

/// A passage's windows as scoring would cut them, had it no overlap.
fn cut_whole<'a>(text: &'a Text, recipe: &Recipe, tokens: usize) -> Vec<Vec<&'a Example>> {
    let length = |example: &Example| if recipe.reads_alone() { tokens } else { example.ids.len() };
    let windows =
        window::plan(&Vec::from_iter(text.iter().map(length)), tokens, Stride::Percent(100));
    windows.into_iter().map(|at| text[at].iter().collect()).collect()
}

/// With this chance, the window in pieces of a few sentences, as short texts come to be scored.
fn shortened<'a>(window: Vec<&'a Example>, chance: f32, random: &mut Rng) -> Vec<Vec<&'a Example>> {
    // No draw at 0, so that a stored run's later draws stay the same.
    if chance == 0.0 || random.f32() >= chance {
        return vec![window];
    }
    let mut rest = window.into_iter();
    let piece = || Vec::from_iter(rest.by_ref().take(random.usize(1..=SHORT_WINDOW_SENTENCES)));
    std::iter::repeat_with(piece).take_while(|piece| !piece.is_empty()).collect()
}

/// For each time that an epoch holds a window, the label whose query is joined to it, if any is.
fn joined_labels(window: &[&Example], recipe: &Recipe, random: &mut Rng) -> Vec<Option<usize>> {
    let labels = 0..window[0].targets.len();
    match (recipe.method, recipe.pairs) {
        (Method::QueryBert, Pairs::All) => labels.map(Some).collect(),
        // Few of all the pairs have a sentence to select, too few for a short run to learn from.
        (Method::QueryBert, Pairs::Drawn) => {
            let has = |&label: &usize| window.iter().any(|example| example.targets[label] > 0.5);
            let present: Vec<_> = labels.clone().filter(has).collect();
            let drawn = if random.bool() { random.choice(present) } else { None };
            vec![drawn.or_else(|| random.choice(labels))]
        }
        _ => vec![None],
    }
}

impl Step<'_> {
    pub fn sentences(&self) -> usize {
        self.batches.iter().flatten().map(|window| window.examples.len()).sum()
    }

    pub fn tokens(&self) -> usize {
        let preambles = self.batches.len() * preamble_tokens(self.recipe.method, self.queries);
        preambles + self.batches.iter().flatten().map(|it| it.tokens(self.queries)).sum::<usize>()
    }

    /// Weighted so that the step's loss is a mean, however it is cut into batches.
    pub fn batches(&self) -> Vec<LabelledBatch> {
        let labelled = |windows: &Vec<_>| LabelledBatch::new(windows, self.recipe, self.queries);
        let mut batches: Vec<_> = self.batches.iter().map(labelled).collect();
        let terms: usize = batches.iter().map(|batch| batch.terms).sum();
        batches
            .iter_mut()
            .flat_map(|it| &mut it.weights)
            .for_each(|weight| *weight /= terms as f32);
        batches
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Setup, Tuning};
    use super::*;

    fn example(id: u32) -> Example {
        Example {
            ids: vec![id; 2 + id as usize % 9],
            sentence: 0,
            targets: vec![id as f32],
            weights: vec![1.0],
        }
    }

    #[test]
    fn drawing_queries_raises_the_odds_by_what_is_taken_off_again() {
        // Each window is one sentence, which has the first of ten labels.
        let targets: Vec<_> = (0..10).map(|label| f32::from(label == 0)).collect();
        let sentence = Example { ids: vec![2; 8], sentence: 0, targets, weights: vec![1.0; 10] };
        let queries = Queries { ids: vec![vec![7, 8]; 10], window_tokens: 8 };
        let data = Data { documents: vec![vec![sentence; 2000]], pools: Vec::new(), queries };
        let drawn = Recipe::preset(Setup::Default, Method::QueryBert);
        let due = (0.55_f32 / 0.45 * 9.0).ln();
        assert!((data.drawn_log_odds(&drawn) - due).abs() < 0.15);
        assert_eq!(data.drawn_log_odds(&Recipe { pairs: Pairs::All, ..drawn }), 0.0);
    }

    #[test]
    fn epochs_hold_every_sentence_once_and_go_round_the_passages() {
        let data = Data {
            documents: vec![
                (0..70).map(example).collect(),
                vec![],
                (70..100).map(example).collect(),
            ],
            pools: vec![Pool {
                passages: (100..120).map(|id| vec![example(id)]).collect(),
                percent: 25,
            }],
            queries: Queries { ids: Vec::new(), window_tokens: 16 },
        };
        let accumulate = 2.try_into().unwrap();
        let supervision =
            Supervision { short_windows: 0.5, lone_passages: 0.5, ..Default::default() };
        let recipe = Recipe {
            max_tokens: 16,
            batch_tokens: 40,
            accumulate,
            supervision,
            ..Recipe::of(Tuning::Full)
        };
        let (mut passages, mut orders) = (Vec::new(), Vec::new());
        for epoch in 0..4 {
            let mut seen = Vec::new();
            for batches in data.epoch(&recipe, epoch).iter().map(Step::batches) {
                let weight: f32 = batches.iter().flat_map(|it| &it.weights).sum();
                assert!((weight - 1.0).abs() < 1e-5);
                for LabelledBatch { batch, targets, .. } in batches {
                    assert!(batch.tokens() <= 40 && batch.positions.iter().all(|&at| at < 16));
                    seen.extend(targets.iter().map(|&id| id as u32));
                }
            }
            assert!(!orders.contains(&seen));
            orders.push(seen.clone());
            seen.sort_unstable();
            passages.extend(seen.split_off(100));
            assert_eq!(seen, Vec::from_iter(0..100));
        }
        passages.sort_unstable();
        assert_eq!(passages, Vec::from_iter(100..120));
    }
}
