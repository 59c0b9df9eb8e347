//! Seeded random models, for timing and checking where there is no network.

use std::path::Path;

use goalsum_backend::Pooling;
use goalsum_base::Result;

use super::tensors::{Tensor, TensorFile, Tensors};
use super::{Config, Encoder, Manifest, Model, Place, Source, encoder, names, tokenizer};
use crate::labels::Labels;
use crate::window::Stride;

/// The shape of a real encoder.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    serde::Serialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// all-MiniLM-L6-v2
    #[strum(serialize = "minilm")]
    #[serde(rename = "minilm")]
    MiniLm,
    /// bert-base-uncased
    BertBase,
}

impl Model {
    /// Seventeen heads over an encoder whose tokens are characters.
    pub fn random(preset: Preset, seed: u64) -> Result<Self> {
        match preset {
            Preset::MiniLm => Self::random_of(Config::sized(384, 12, 6), seed),
            Preset::BertBase => Self::random_of(Config::default(), seed),
        }
    }

    pub fn random_of(config: Config, seed: u64) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(seed);
        // GEMMs keep their input's scale, so that no part of the network goes unnoticed.
        let mut draw = |name: &str, shape: &[usize]| {
            let centre = if name.ends_with("Norm.weight") { 1.0 } else { 0.0 };
            let bound = shape.get(1).map_or(0.1, |&inputs| (inputs as f32).sqrt().recip());
            Tensor::from_fn(shape, || centre + bound * (2.0 * random.f32() - 1.0))
        };
        let mut base = Tensors::new();
        for (name, shape) in names::encoder(&config) {
            let parts = names::unfused(&config, &name);
            let shape = names::part_shape(&shape, parts.len());
            base.extend(parts.into_iter().map(|part| (part, draw(&name, &shape))));
        }
        let labels = Labels::sdgs();
        let heads = names::heads(&config, labels.count());
        let heads = heads.map(|(name, shape)| (name, draw(names::HEADS, &shape)));

        let source = Source::unpinned(Place::Local { folder: "random weights".into() });
        let max_tokens = config.positions();
        let manifest = Manifest::new(labels, Pooling::Mean, max_tokens, Stride::Percent(50));
        let json = tokenizer::character_level().to_string();
        let weights = TensorFile::from_tensors(&source.place, &base)?;
        let base = Encoder::new(config, (Path::new(encoder::TOKENIZER), json.as_bytes()), weights)?;
        Self::new(manifest.over(source, false), &base, heads.into())
    }
}
