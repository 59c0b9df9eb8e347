//! The migration of runs that release 0.1.0 left, finished or not.
//!
//! It named a run by a hash that we no longer compute, and its checkpoints hold nothing else of
//! the run. But its manifest records the encoder, the labels, the recipe and the data's size, and
//! those are compared as any run's are.

use goalsum_core::model::tensors::Tensors;
use serde_json::Value;

use super::record::as_typed;
use crate::corpus::label_name;

/// Brings a stored manifest to the form that we would write.
pub fn upgrade(manifest: &mut Value) {
    if manifest.pointer("/training/run").is_none() {
        return;
    }
    let recipe = manifest.pointer_mut("/training/recipe").and_then(Value::as_object_mut);
    // Some of its numbers were widened from f32.
    for number in recipe.into_iter().flat_map(|it| it.values_mut()).filter(|it| it.is_f64()) {
        *number = as_typed(&number.as_f64().map(|wide| wide as f32));
    }
    // It took a heading such as "SDG 6: Clean Water" for a label's name.
    for label in manifest.get_mut("labels").and_then(Value::as_array_mut).into_iter().flatten() {
        *label = label.as_str().map(label_name).into();
    }
}

/// All that can be checked of a checkpoint from before its run's first manifest: whether it has
/// the heads and the adapters that ours starts with.
pub fn has_same_shapes(stored: &Tensors, initial: &Tensors) -> bool {
    let adapters = |it: &Tensors| it.keys().filter(|name| name.ends_with(".lora_A")).count();
    adapters(stored) == adapters(initial)
        && initial.iter().all(|(name, it)| stored.get(name).is_some_and(|s| s.shape == it.shape))
}
