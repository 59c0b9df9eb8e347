//! Scores for any typed query, with no training: cosines of sentence embeddings.

use goalsum_base::Result;
use goalsum_core::labels::Labels;
use goalsum_core::pipeline::{Embedder, ScoredSentence};
use goalsum_document::Unit;

/// Below this cosine a sentence is seldom about the query, in all-MiniLM-L6-v2's embeddings.
pub const THRESHOLD: f32 = 0.3;

/// Vectors of unit length, as `[sentence][width]`.
pub struct Embeddings {
    pub(super) width: usize,
    pub(super) values: Vec<f32>,
}

impl Embeddings {
    pub(super) fn row(&self, at: usize) -> &[f32] {
        &self.values[at * self.width..][..self.width]
    }

    /// Every vector's cosine with another.
    pub(super) fn cosines(&self, vector: &[f32]) -> Vec<f32> {
        let dot = |row: &[f32]| row.iter().zip(vector).map(|(a, b)| a * b).sum();
        self.values.chunks_exact(self.width).map(dot).collect()
    }
}

/// Some queries, each a label, and the encoder that reads them and the documents.
pub struct QueryScorer {
    labels: Labels,
    embedder: Embedder,
    embeddings: Embeddings,
}

impl QueryScorer {
    pub fn new(labels: Labels, embedder: Embedder) -> Result<Self> {
        let queries: Vec<_> = (0..labels.count()).map(|column| labels.query(column)).collect();
        let embeddings = Embeddings { width: embedder.width(), values: embedder.embed(&queries)? };
        Ok(Self { labels, embedder, embeddings })
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    pub fn no_embeddings(&self) -> Embeddings {
        Embeddings { width: self.embedder.width(), values: Vec::new() }
    }

    /// Scores a document's next units, and adds theirs to the document's `embeddings`.
    pub fn score(
        &self,
        units: Vec<Unit>,
        embeddings: &mut Embeddings,
    ) -> Result<Vec<ScoredSentence>> {
        let first = embeddings.values.len() / embeddings.width;
        let texts: Vec<_> = units.iter().map(|unit| &unit.text).collect();
        embeddings.values.extend(self.embedder.embed(&texts)?);
        let scored = (first..).zip(units).map(|(index, unit)| {
            let cosines = self.embeddings.cosines(embeddings.row(index)).into_iter();
            ScoredSentence::new(index, unit, cosines.map(|it| it.clamp(0.0, 1.0)).collect())
        });
        Ok(scored.collect())
    }
}
