//! A cross-encoder on a device.

use std::future::poll_fn;
use std::sync::Arc;

use goalsum_backend::{DeviceOptions, Pooling};
use goalsum_base::Result;
use rayon::prelude::*;

use crate::engine::{Caller, Engine, Tokens};
use crate::model::{CrossEncoder, PairHead};
use crate::pipeline::block_on;

pub struct Reranker {
    engine: Engine,
    head: Arc<PairHead>,
}

impl Reranker {
    pub fn start(
        CrossEncoder { encoder, head }: CrossEncoder,
        device: DeviceOptions,
    ) -> Result<Self> {
        let tokens = head.max_tokens;
        let open = move |device| encoder.pooler_by(Pooling::Cls, device, tokens);
        let engine = Engine::start_on(device, open)?;
        Ok(Self { engine, head: Arc::new(head) })
    }

    pub fn for_caller(&self, caller: Caller) -> Self {
        Self { engine: self.engine.for_caller(caller), head: self.head.clone() }
    }

    pub fn query(&self, text: &str) -> Result<Tokens> {
        self.head.query(text).map(Tokens::from)
    }

    /// As [`Self::logits`]. Of a first text that is too long for a query, the start is taken.
    pub fn logits_of_texts(&self, pairs: &[[String; 2]]) -> Result<Vec<f32>> {
        let start = |[first, _]: &[String; 2]| Ok(self.head.openings(first)?.swap_remove(0).into());
        let starts: Vec<Tokens> = pairs.iter().map(start).collect::<Result<_>>()?;
        let seconds = pairs.iter().map(|[_, second]| second.as_str());
        self.logits(&starts.iter().zip(seconds).collect::<Vec<_>>())
    }

    /// Blocks for the logit of each pair of a query and a text. A long text has its best part's.
    pub fn logits(&self, pairs: &[(&Tokens, &str)]) -> Result<Vec<f32>> {
        let parts = pairs.par_iter().map(|(query, text)| self.head.pairs(query, text));
        let parts: Vec<_> = parts.collect::<Result<_>>()?;
        let mut windows = pairs.iter().zip(&parts).flat_map(|(&(query, _), parts)| {
            parts.iter().map(move |part| vec![query.clone(), part[..].into()])
        });
        let (mut lane, mut rows) = (self.engine.lane(), Vec::new());
        loop {
            lane.fill(|| windows.next());
            let Some(next) = block_on(poll_fn(|context| lane.poll_scores(context))) else { break };
            rows.push(next?);
        }
        let logits: Vec<_> = rows.par_iter().map(|rows| self.head.logit(rows)).collect();
        let mut logits = logits.into_iter();
        let best = |parts: &Vec<_>| logits.by_ref().take(parts.len()).fold(f32::MIN, f32::max);
        Ok(parts.iter().map(best).collect())
    }
}
