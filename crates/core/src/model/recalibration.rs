//! A model under another's thresholds, so that their scores can stand side by side.

use goalsum_base::{Error, Result};

use super::{Manifest, Method, Model, names};

/// Keeps the logit of a threshold of 0 or 1 finite.
const MARGIN: f32 = 1e-6;

impl Manifest {
    /// Refuses a model whose scores could not be selected as `other`'s are.
    pub fn check_stands_in_for(&self, other: &Self) -> Result<()> {
        let has_sigmoids = matches!(self.method, Method::Simple | Method::Transformer);
        if self.labels != other.labels || self.untrained() != other.untrained() {
            Err(Error::usage("it was trained for other labels than the model"))
        } else if self.thresholds != other.thresholds
            && !(has_sigmoids && self.members().len() == 1)
        {
            Err(Error::usage("a model of its method must have the same thresholds as the model"))
        } else {
            Ok(())
        }
    }
}

impl Model {
    /// Selects the same sentences at `other`'s thresholds: each head's bias moves with its own.
    pub fn standing_in_for(self, other: &Manifest) -> Result<Self> {
        self.manifest.check_stands_in_for(other)?;
        if self.manifest.thresholds == other.thresholds {
            return Ok(self);
        }
        let (mut manifest, mut tuned) = (self.manifest.clone(), self.weights().tuned().clone());
        let [_, name] = names::weight_and_bias(names::HEADS);
        let biases = &mut tuned.get_mut(&name).expect("its method has heads").values;
        let own = std::mem::replace(&mut manifest.thresholds, other.thresholds.clone());
        for ((bias, own), &wanted) in biases.iter_mut().zip(own).zip(&other.thresholds) {
            *bias += logit(wanted) - logit(own);
        }
        Self::new(manifest, self.encoder(), tuned)
    }
}

fn logit(probability: f32) -> f32 {
    let probability = probability.clamp(MARGIN, 1.0 - MARGIN);
    (probability / (1.0 - probability)).ln()
}
