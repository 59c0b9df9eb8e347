//! `sentence-bert`: each sentence is encoded alone, and scored by its cosine with each query.

use goalsum_backend::{Batch, DeviceInfo};
use goalsum_base::Result;

use super::{Scorer, windows};

pub struct Cosines {
    /// Gives each sentence's vector.
    network: Box<dyn Scorer>,
    /// Of unit length, and encoded once.
    queries: Vec<Vec<f32>>,
    apart: Batch,
    scores: Vec<f32>,
}

impl Cosines {
    pub fn new(mut network: Box<dyn Scorer>, queries: &[Vec<u32>]) -> Result<Self> {
        let mut apart = Batch::default();
        let encode = |query: &Vec<u32>| {
            apart.clear();
            apart.push_window([query]);
            network.submit(&apart)?;
            let mut vector = network.collect()?.to_vec();
            normalize(&mut vector);
            Ok(vector)
        };
        let queries = queries.iter().map(encode).collect::<Result<_>>()?;
        Ok(Self { network, queries, apart, scores: Vec::new() })
    }
}

impl Scorer for Cosines {
    fn info(&self) -> &DeviceInfo {
        self.network.info()
    }

    fn submit(&mut self, batch: &Batch) -> Result<()> {
        self.apart.clear();
        windows(batch).flatten().for_each(|sentence| self.apart.push_window([sentence]));
        self.network.submit(&self.apart)
    }

    fn collect(&mut self) -> Result<&[f32]> {
        self.scores.clear();
        for vector in self.network.collect()?.chunks_exact(self.queries[0].len()) {
            let length = length(vector);
            // Scores and thresholds run from 0 to 1, so an opposed sentence counts as unrelated.
            let score = |query: &Vec<f32>| (dot(vector, query) / length).clamp(0.0, 1.0);
            self.scores.extend(self.queries.iter().map(score));
        }
        Ok(&self.scores)
    }
}

/// Scales a vector to unit length.
pub fn normalize(vector: &mut [f32]) {
    let length = length(vector);
    vector.iter_mut().for_each(|value| *value /= length);
}

/// Never 0, so that it can divide.
fn length(vector: &[f32]) -> f32 {
    dot(vector, vector).sqrt().max(1e-8)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
