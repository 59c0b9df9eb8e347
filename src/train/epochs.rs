//! Which examples each step sees. An epoch follows from the seed and its number alone, so a
//! resumed run needs no random state.

use fastrand::Rng;

use super::Recipe;
use super::examples::{Example, Run};
use crate::backend::Batch;
use crate::window::{self, Stride};

pub struct Data {
    pub documents: Vec<Run>,
    pub pools: Vec<Pool>,
}

/// Loose passages, of which each epoch takes the next share.
pub struct Pool {
    pub passages: Vec<Run>,
    pub percent: usize,
}

type Window<'a> = Vec<&'a Example>;

/// The windows of one optimiser step, batch by batch.
pub struct Step<'a>(Vec<Vec<Window<'a>>>);

/// A batch with a target and a weight for each `[sentence][label]`.
#[derive(Clone, Debug, Default)]
pub struct LabelledBatch {
    pub batch: Batch,
    pub targets: Vec<f32>,
    pub weights: Vec<f32>,
}

impl Data {
    pub fn epoch(&self, recipe: &Recipe, epoch: usize) -> Vec<Step<'_>> {
        let mut random = stream(recipe.seed, epoch as u64);
        let documents = self.documents.iter().map(|document| document.iter().collect());
        let pools = self.pools.iter().map(|pool| pool.take(recipe.seed, epoch));
        let runs = documents.chain(pools);
        let mut windows: Vec<_> = runs.flat_map(|run| cut(&run, recipe, &mut random)).collect();
        random.shuffle(&mut windows);

        let lengths: Vec<_> = windows.iter().map(|window| tokens(window)).collect();
        let batches = window::plan(&lengths, recipe.batch_tokens, Stride::Percent(100));
        let steps = batches.chunks(recipe.accumulate.get());
        steps
            .map(|step| Step(step.iter().map(|at| windows[at.clone()].to_vec()).collect()))
            .collect()
    }

    pub fn examples(&self) -> impl Iterator<Item = &Example> {
        self.documents.iter().chain(self.pools.iter().flat_map(|pool| &pool.passages)).flatten()
    }
}

impl Pool {
    /// No passage comes round again before all have been seen, and then among other neighbours.
    fn take(&self, seed: u64, epoch: usize) -> Vec<&Example> {
        let mut order: Vec<_> = self.passages.iter().collect();
        stream(seed, u64::MAX).shuffle(&mut order);
        let count = (order.len() * self.percent).div_ceil(100);
        let mut taken: Vec<_> = order.into_iter().cycle().skip(epoch * count).take(count).collect();
        stream(seed, !(epoch as u64 + 1)).shuffle(&mut taken);
        taken.into_iter().flatten().collect()
    }
}

/// Windows without overlap. The first has a random size, so that each epoch cuts elsewhere.
fn cut<'a>(run: &[&'a Example], recipe: &Recipe, random: &mut Rng) -> Vec<Window<'a>> {
    let lengths: Vec<_> = run.iter().map(|example| example.ids.len()).collect();
    let plan = |lengths| window::plan(lengths, recipe.max_tokens, Stride::Percent(100));
    let first = plan(&lengths).first().map_or(0, |window| random.usize(1..=window.len()));
    let rest = plan(&lengths[first..]).into_iter().map(|window| &run[first..][window]);
    [&run[..first]].into_iter().chain(rest).filter(|it| !it.is_empty()).map(Vec::from).collect()
}

fn tokens(window: &[&Example]) -> usize {
    window.iter().map(|example| example.ids.len()).sum()
}

/// One of a seed's independent random streams.
pub fn stream(seed: u64, number: u64) -> Rng {
    Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number).fork()
}

impl Step<'_> {
    pub fn tokens(&self) -> usize {
        self.0.iter().flatten().map(|window| tokens(window)).sum()
    }

    /// Weighted so that the step's loss is a mean, however it is cut into batches.
    pub fn batches(&self) -> Vec<LabelledBatch> {
        let examples = self.0.iter().flatten().flatten();
        let cells: usize = examples.map(|example| example.weights.len()).sum();
        let labelled = |windows: &Vec<Window<'_>>| {
            let mut out = LabelledBatch::default();
            for window in windows {
                out.batch.push_window(window.iter().map(|example| &example.ids));
                for Example { targets, weights, .. } in window {
                    out.targets.extend(targets);
                    out.weights.extend(weights.iter().map(|weight| weight / cells as f32));
                }
            }
            out
        };
        self.0.iter().map(labelled).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::super::Tuning;
    use super::*;

    fn example(id: u32) -> Example {
        Example { ids: vec![id; 2 + id as usize % 9], targets: vec![id as f32], weights: vec![1.0] }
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
        };
        let accumulate = 2.try_into().unwrap();
        let recipe =
            Recipe { max_tokens: 16, batch_tokens: 40, accumulate, ..Recipe::of(Tuning::Full) };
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
