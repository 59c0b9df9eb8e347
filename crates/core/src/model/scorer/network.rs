//! Every member's encoder and head on one device, and their columns side by side.

use goalsum_backend::{Backend, Batch, DeviceInfo, Pooling};
use goalsum_base::Result;

use super::Scorer;
use crate::model::Weights;
use crate::model::network::{
    Activations, Bert, Builder, Classifier, Head, HeadBuffers, Pass, Shared,
};

/// What a member is built from.
pub struct Plan<'a> {
    pub weights: &'a Weights,
    pub head: Head,
    pub labels: usize,
    pub pooling: Pooling,
}

impl Plan<'_> {
    /// Whether the members' adapters run unmerged on one copy of their base. A lone member merges
    /// its adapter instead, which then costs nothing to run.
    pub fn share_a_base(plans: &[Self]) -> bool {
        plans.len() > 1 && plans.iter().all(|plan| plan.weights.has_base_of(plans[0].weights))
    }
}

pub struct Network<B: Backend> {
    info: DeviceInfo,
    members: Vec<Member<B>>,
    /// Shared by the members and by the batches in flight, whose operations take turns.
    activations: Activations<B>,
    buffers: HeadBuffers<B>,
    submitted: usize,
    collected: usize,
    /// Where several members' columns are gathered.
    gathered: Vec<f32>,
    backend: B,
}

struct Member<B: Backend> {
    bert: Bert<B>,
    classifier: Classifier<B>,
    columns: usize,
    /// A ring, with each slot's results. A slot replays one member's operations, so none is shared.
    slots: Vec<(B::Slot, B::Floats)>,
}

impl<B: Backend> Network<B> {
    pub fn new<'a>(backend: B, plans: &[Plan<'a>], tokens: usize) -> Result<Self> {
        let mut info = backend.info();
        let tokens = tokens.max(info.batch_tokens);
        info.batch_tokens = tokens;
        let first = plans.first().expect("a model has a member");
        let shared = Plan::share_a_base(plans).then(Shared::default);
        let builder = |weights| Builder {
            shared: shared.as_ref(),
            ..Builder::new(&backend, weights, tokens)
        };
        let member = |&Plan { weights, head, labels, pooling }: &Plan<'a>| {
            let builder = builder(weights);
            let columns = head.outputs(&weights.config, labels);
            let results = builder.sentences() * columns;
            let slot = |_| Ok((backend.slot(tokens, results)?, builder.zeros(results)?));
            Ok(Member {
                bert: Bert::new(&builder)?,
                classifier: Classifier::new(&builder, head, labels, pooling)?,
                columns,
                slots: (0..info.batches_in_flight).map(slot).collect::<Result<_>>()?,
            })
        };
        Ok(Self {
            members: plans.iter().map(member).collect::<Result<_>>()?,
            activations: Activations::new(&builder(first.weights), false)?,
            buffers: HeadBuffers::new(&builder(first.weights), first.head)?,
            submitted: 0,
            collected: 0,
            gathered: Vec::new(),
            info,
            backend,
        })
    }
}

impl<B: Backend> Scorer for Network<B> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        let Self { backend, members, activations, buffers, info, .. } = self;
        assert!((1..=info.batch_tokens).contains(&batch.tokens()), "the batch fits the device");
        assert!(self.submitted - self.collected < info.batches_in_flight, "a slot is free");
        let turn = self.submitted % info.batches_in_flight;
        self.submitted += 1;
        members.iter_mut().try_for_each(|Member { bert, classifier, columns, slots }| {
            let (slot, results) = &mut slots[turn];
            backend.load(batch, slot)?;
            let pass = Pass::new(&*backend, slot, None);
            backend.replay(slot, || {
                let hidden = bert.forward(&pass, classifier.rows_read(slot), activations)?;
                classifier.forward(&pass, hidden, buffers, results)
            })?;
            backend.download(results, batch.sentences() * *columns, slot)
        })
    }

    fn collect(&mut self) -> Result<&[f32]> {
        assert!(self.collected < self.submitted, "a batch is under way");
        let turn = self.collected % self.info.batches_in_flight;
        self.collected += 1;
        let tables = self.members.iter_mut().map(|Member { columns, slots, .. }| {
            Ok(self.backend.wait(&mut slots[turn].0)?.chunks_exact(*columns))
        });
        let mut tables: Vec<_> = tables.collect::<Result<_>>()?;
        self.gathered.clear();
        for _ in 0..tables[0].len() {
            tables.iter_mut().flat_map(Iterator::next).for_each(|row| self.gathered.extend(row));
        }
        Ok(&self.gathered)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use goalsum_backend::{Device, DeviceOptions, Precision};

    use super::*;
    use crate::model::{Config, Model};

    /// Alone, the window is too short for a fused tail on three threads; in the crowd, it is fused.
    #[test]
    fn a_wanted_score_depends_on_no_other_window_and_on_no_thread_count() {
        let mut config = Config::sized(64, 2, 2);
        config.vocab_size = 200;
        let (model, mut random) =
            (Model::random_of(config, 0).unwrap(), fastrand::Rng::with_seed(1));
        let [before, own, after] = [9, 6, 20].map(|sentences| {
            Vec::from_iter((0..sentences).map(|_| [(); 11].map(|()| random.u32(..200))))
        });
        let [mut alone, mut crowd] = [(); 2].map(|()| Batch::default());
        alone.push_window(&own);
        for (window, wanted) in [(&before, 0..0), (&own, 2..5), (&after, 7..20)] {
            crowd.push_window(window);
            crowd.want_only(wanted);
        }
        for precision in [Precision::F32, Precision::Int8].map(Some) {
            let scores = |threads, batch, first: usize| {
                let threads = NonZeroUsize::new(threads);
                let options = DeviceOptions { device: Device::Cpu, precision, threads };
                let mut scorer = model.scorer(options).unwrap();
                scorer.submit(batch).unwrap();
                scorer.collect().unwrap()[(first + 2) * 17..(first + 5) * 17].to_vec()
            };
            assert_eq!(scores(3, &alone, 0), scores(1, &crowd, before.len()), "{precision:?}");
        }
    }
}
