//! The files under which `SentenceTransformer(DIR).encode(sentences)` gives an export's scores.

use std::path::Path;

use goalsum_base::Result;
use goalsum_base::files::write_json;
use serde_json::json;

use crate::model::encoder::pooling::{self, EXPORTED_MODULES};
use crate::model::encoder::{CONFIG, WEIGHTS, casing};
use crate::model::tensors::{self, Storage, Tensor, Tensors};
use crate::model::{Manifest, Method, Weights, names};

impl Method {
    /// Whether stock modules can stand for its heads. Any other export encodes to pooled vectors.
    pub fn has_dense_heads(self) -> bool {
        self == Self::Simple
    }
}

/// `manifest` is that of the one member that has these weights.
pub fn write(folder: &Path, manifest: &Manifest, weights: &Weights) -> Result<()> {
    let width = weights.config.hidden_size;
    let [pool, dense] = ["pooling", "heads"].map(|name| format!("{EXPORTED_MODULES}/{name}"));
    let mut modules = vec![("Transformer", ""), ("Pooling", &pool)];
    write_json(&folder.join(&pool).join(CONFIG), &pooling::file(manifest.pooling, width))?;
    if manifest.method.has_dense_heads() {
        write_dense(&folder.join(&dense), manifest.labels.count(), weights)?;
        modules.push(("Dense", &dense));
    }

    let mut settings = json!({"max_seq_length": manifest.max_tokens, "do_lower_case": false});
    if weights.config.family.has_pooler() {
        // It would be made of random numbers, and reported as missing.
        settings["model_args"] = json!({"add_pooling_layer": false});
    }
    write_json(&folder.join(casing::SENTENCE_CONFIG), &settings)?;

    let modules = modules.into_iter().enumerate().map(|(nth, (class, path))| {
        let class = format!("sentence_transformers.models.{class}");
        json!({"idx": nth, "name": nth.to_string(), "path": path, "type": class})
    });
    write_json(&folder.join(pooling::MODULES), &Vec::from_iter(modules))
}

/// The labels' heads, without those of the details that follow them.
fn write_dense(folder: &Path, labels: usize, weights: &Weights) -> Result<()> {
    let heads = names::heads(&weights.config, labels).map(|(name, shape)| {
        let values = weights.tuned()[&name].values[..shape.iter().product()].to_vec();
        (name.replace(names::HEADS, "linear"), Tensor { shape, values })
    });
    tensors::save(&folder.join(WEIGHTS), &Tensors::from(heads), Storage::F32, None)?;
    let settings = json!({"in_features": weights.config.hidden_size, "out_features": labels,
        "bias": true, "activation_function": "torch.nn.modules.activation.Sigmoid"});
    write_json(&folder.join(CONFIG), &settings)
}
