//! `model.json`: what a model is made of, and the settings that it scores with.

use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::files::{read_json, write_json};
use super::{Place, Source};
use crate::backend::Pooling;
use crate::error::{Error, Result};
use crate::labels::Labels;
use crate::window::{Alignment, Stride};

const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default = "first_version")]
    format_version: u32,
    #[serde(default)]
    method: Method,
    pub labels: Labels,
    pub pooling: Pooling,
    pub max_tokens: usize,
    pub stride: Stride,
    pub thresholds: Vec<f32>,
    pub alignments: Vec<Alignment>,
    #[serde(default)]
    members: Vec<Member>,
    /// How the model was made. Nothing that scores reads it.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub training: Value,
    /// Its owner's own fields, which survive a save.
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// The thesis's name for the classifier over the encoder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Method {
    #[default]
    Simple,
}

/// An encoder, the files that tune it, and the labels that it scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub encoder: Source,
    pub adapter: Option<String>,
    pub head: String,
    labels: Labels,
}

fn first_version() -> u32 {
    1
}

impl Manifest {
    pub const FILE: &str = "model.json";
    pub const ADAPTER: &str = "adapter.safetensors";
    pub const HEADS: &str = "heads.safetensors";
    pub const WINDOW_TOKENS: RangeInclusive<usize> = 8..=512;

    /// With even thresholds, and the encoder in the model's own folder.
    pub fn new(labels: Labels, pooling: Pooling, max_tokens: usize, stride: Stride) -> Self {
        let manifest = Self {
            format_version: FORMAT_VERSION,
            method: Method::Simple,
            thresholds: vec![0.5; labels.count()],
            alignments: vec![Alignment::Center; labels.count()],
            labels,
            pooling,
            max_tokens,
            stride,
            members: Vec::new(),
            training: Value::Null,
            others: Map::new(),
        };
        manifest.self_contained()
    }

    /// The same settings for a folder that holds its whole encoder.
    pub fn self_contained(self) -> Self {
        // No hash, so that the weights may be replaced by hand.
        self.over(Source { place: Place::Local { folder: ".".into() }, sha256: None }, false)
    }

    /// The same settings over another encoder.
    pub fn over(self, encoder: Source, has_adapter: bool) -> Self {
        let (adapter, labels) = (has_adapter.then(|| Self::ADAPTER.into()), self.labels.clone());
        Self {
            members: vec![Member { encoder, adapter, head: Self::HEADS.into(), labels }],
            ..self
        }
    }

    pub fn member(&self) -> &Member {
        &self.members[0]
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        Self::parse(&read_json(&path)?).map_err(|error| error.within(path.display()))
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        write_json(&folder.join(Self::FILE), self)
    }

    pub fn parse(json: &[u8]) -> Result<Self> {
        let mut fields: Map<_, _> = serde_json::from_slice(json).map_err(Error::model)?;
        // First, since a later format may fail to parse in any way.
        let version = fields.get("format_version").and_then(Value::as_u64);
        if let Some(version) = version.filter(|&version| version > FORMAT_VERSION.into()) {
            return Err(Error::model(format_args!(
                "its format is {version}, and this goalsum reads up to {FORMAT_VERSION}; upgrade it"
            )));
        }
        let count = fields.get("thresholds").and_then(Value::as_array).map_or(1, Vec::len);
        fields.entry("labels").or_insert_with(|| unnamed_labels(count).into());
        let parsed = serde_path_to_error::deserialize(Value::Object(fields));
        let mut manifest: Self = parsed.map_err(Error::model)?;
        if manifest.members.is_empty() {
            manifest = manifest.self_contained();
        }
        manifest.check().map(|()| manifest)
    }

    pub(super) fn check(&self) -> Result<()> {
        let fault = |cause: std::fmt::Arguments<'_>| Err(Error::model(cause));
        let labels = self.labels.count();
        let counts = [("thresholds", self.thresholds.len()), ("alignments", self.alignments.len())];
        if let Some((field, count)) = counts.into_iter().find(|&(_, count)| count != labels) {
            return fault(format_args!("there are {count} {field} for {labels} labels"));
        }
        if let Some(threshold) = self.thresholds.iter().find(|t| !(0.0..=1.0).contains(*t)) {
            return fault(format_args!("the threshold {threshold} is not from 0 to 1"));
        }
        if !Self::WINDOW_TOKENS.contains(&self.max_tokens) {
            let (tokens, (least, most)) = (self.max_tokens, Self::WINDOW_TOKENS.into_inner());
            return fault(format_args!("max_tokens is {tokens}, not from {least} to {most}"));
        }
        if self.members.len() > 1 || self.member().labels != self.labels {
            return fault(format_args!("members must be one encoder that lists all the labels"));
        }
        Ok(())
    }
}

/// Seventeen labels are the goals. Any other number must not pass for some of them.
fn unnamed_labels(count: usize) -> Vec<String> {
    let goals = Labels::sdgs();
    match count == goals.count() {
        true => goals.into(),
        false => (1..=count).map(|nth| format!("label {nth}")).collect(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn least_with(field: &str, value: Value) -> Result<Manifest> {
        let mut json = json!({"pooling": "cls", "max_tokens": 64, "stride": 5,
            "thresholds": [0.3, 0.4], "alignments": ["top", "center"]});
        json[field] = value;
        Manifest::parse(json.to_string().as_bytes())
    }

    #[test]
    fn five_fields_are_enough_and_others_survive_a_save() {
        let manifest = least_with("owner", json!("audit")).unwrap();
        assert_eq!(manifest.labels.names(), ["label 1", "label 2"]);
        let saved = serde_json::to_string(&manifest).unwrap();
        assert!(saved.contains(r#""owner":"audit""#) && saved.contains("[0.3,0.4]"), "{saved}");
        assert_eq!(Manifest::parse(saved.as_bytes()).unwrap(), manifest);
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (field, value, cause) in [
            ("format_version", json!(2), "its format is 2"),
            ("alignments", json!(["top"]), "1 alignments for 2 labels"),
            ("thresholds", json!([0.3, 40]), "the threshold 40 is not from 0 to 1"),
            ("max_tokens", json!(513), "max_tokens is 513"),
            ("max_tokens", json!("many"), "max_tokens: invalid type"),
            ("pooling", json!("max"), "pooling: unknown variant `max`"),
        ] {
            let message = least_with(field, value).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }
}
