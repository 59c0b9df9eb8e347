//! `model.json`: what a model is made of, and the settings that it scores with.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::Path;

use goalsum_backend::Pooling;
use goalsum_base::files::{read_json, write_json};
use goalsum_base::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::network::Head;
use super::{Config, Method, Place, Source};
use crate::details::Details;
use crate::labels::Labels;
use crate::window::{Alignment, Stride};

/// Format 2 adds `details` and `layers`, which in format 1 are the owner's own fields. A model
/// without either is written in format 1.
const FORMAT_VERSION: u32 = 2;
const DETAILS: &str = "details";
const LAYERS: &str = "layers";
/// Kept among the owner's fields, since to a method that reads no queries it is one of them.
const QUERIES: &str = "queries";
const LANGUAGES: &str = "languages";
const UNTRAINED: &str = "untrained";
const CONTEXT: &str = "context";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    #[serde(default = "first_version")]
    format_version: u32,
    #[serde(default)]
    pub method: Method,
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

/// An encoder, the files that tune it, and the labels that it scores.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub encoder: Source,
    pub adapter: Option<String>,
    pub head: Option<String>,
    pub labels: Labels,
}

impl Member {
    /// As it is listed by a model that keeps it in `folder`, a folder within its own.
    pub fn within(mut self, folder: &str) -> Self {
        for file in [&mut self.adapter, &mut self.head].into_iter().flatten() {
            *file = format!("{folder}/{file}");
        }
        if let Place::Local { folder: own } = &mut self.encoder.place {
            *own = Path::new(folder).join(&*own).components().collect();
        }
        self
    }
}

fn first_version() -> u32 {
    1
}

impl Manifest {
    pub const FILE: &str = "model.json";
    pub const ADAPTER: &str = "adapter.safetensors";
    pub const HEADS: &str = "heads.safetensors";
    pub const WINDOW_TOKENS: RangeInclusive<usize> = 8..=512;

    /// A `simple` model with even thresholds, and the encoder in its own folder.
    pub fn new(labels: Labels, pooling: Pooling, max_tokens: usize, stride: Stride) -> Self {
        let manifest = Self {
            format_version: first_version(),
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

    /// The same settings under another method, which takes its queries from the labels.
    pub fn with_method(mut self, method: Method) -> Self {
        if method.reads_queries() {
            self.others.insert(QUERIES.into(), self.wording().into());
        }
        Self { method, ..self }.self_contained()
    }

    /// The same settings for a folder that holds its whole encoder.
    pub fn self_contained(self) -> Self {
        // No hash, so that the weights may be replaced by hand.
        self.over(Source::unpinned(Place::Local { folder: ".".into() }), false)
    }

    /// The same settings over another encoder.
    pub fn over(self, encoder: Source, has_adapter: bool) -> Self {
        let adapter = has_adapter.then(|| Self::ADAPTER.into());
        let head = (self.method != Method::SentenceBert).then(|| Self::HEADS.into());
        let member = Member { encoder, adapter, head, labels: self.labels.clone() };
        self.with_members(vec![member])
    }

    pub fn with_members(self, members: Vec<Member>) -> Self {
        Self { members, ..self }
    }

    /// Their labels, end to end, are the model's.
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    pub fn first_column(&self, member: usize) -> usize {
        self.members[..member].iter().map(|earlier| earlier.labels.count()).sum()
    }

    /// One member as a model by itself.
    pub fn of_member(&self, nth: usize) -> Self {
        let member = self.members[nth].clone();
        let first = self.first_column(nth);
        let columns = first..first + member.labels.count();
        Self {
            labels: member.labels.clone(),
            thresholds: self.thresholds[columns.clone()].into(),
            alignments: self.alignments[columns].into(),
            members: vec![member],
            ..self.clone()
        }
    }

    /// Where goalsum keeps the one-vs-rest member of this label, within the model's folder.
    pub fn member_folder(&self, column: usize) -> String {
        format!("goal-{}", self.labels.goal(column))
    }

    /// A query for each label, if the method reads any.
    pub fn queries(&self) -> Result<Vec<String>> {
        let given = match self.others.get(QUERIES) {
            _ if !self.method.reads_queries() => return Ok(Vec::new()),
            None => return Ok(self.wording()),
            Some(given) => Vec::deserialize(given).ok(),
        };
        let labels = self.labels.count();
        given.filter(|queries| queries.len() == labels).ok_or_else(|| {
            Error::model(format_args!("queries must be a list of {labels} texts, one a label"))
        })
    }

    /// The ISO 639 codes of the languages that the model reads. One that states none takes any.
    pub fn languages(&self) -> Vec<String> {
        self.names(LANGUAGES)
    }

    /// The columns of the labels that had no positive example in training.
    pub fn untrained(&self) -> Vec<usize> {
        let (untrained, names) = (self.names(UNTRAINED), self.labels.names());
        (0..names.len()).filter(|&column| untrained.contains(&names[column])).collect()
    }

    /// The thresholds to select by. No score reaches that of an untrained label.
    pub fn selection_thresholds(&self) -> Vec<f32> {
        let mut thresholds = self.thresholds.clone();
        self.untrained().into_iter().for_each(|column| thresholds[column] = f32::INFINITY);
        thresholds
    }

    /// Whether a window holds a sentence's neighbours too, as it does unless the model says no.
    pub fn has_context(&self) -> bool {
        self.others.get(CONTEXT) != Some(&Value::Bool(false))
    }

    /// The heads that follow the labels'.
    pub fn details(&self) -> Details {
        self.of_format_2(DETAILS).ok().flatten().unwrap_or_default()
    }

    /// How many of the encoder's first layers are run, if not all.
    pub fn layers(&self) -> Option<NonZeroUsize> {
        self.of_format_2(LAYERS).ok().flatten()
    }

    /// The configuration of the layers that are run, out of an encoder's.
    pub fn cut(&self, config: &Config) -> Result<Config> {
        let (mut config, all) = (config.clone(), config.num_hidden_layers);
        config.num_hidden_layers = self.layers().map_or(all, NonZeroUsize::get);
        if config.num_hidden_layers > all {
            let layers = config.num_hidden_layers;
            return Err(Error::model(format_args!(
                "layers is {layers}, and the encoder has {all}"
            )));
        }
        Ok(config)
    }

    /// The network over a member's encoder, and how many labels and details it is built for.
    pub fn head(&self, member: &Member) -> (Head, usize) {
        self.method.head(member.labels.count() + self.details().count())
    }

    pub fn set_details(&mut self, details: Details) {
        self.state_in_format_2(DETAILS, (details.count() > 0).then(|| json!(details)));
    }

    pub fn set_layers(&mut self, layers: Option<NonZeroUsize>) {
        self.state_in_format_2(LAYERS, layers.map(|layers| layers.get().into()));
    }

    pub fn set_languages(&mut self, languages: Vec<String>) {
        self.state(LANGUAGES, (!languages.is_empty()).then(|| languages.into()));
    }

    pub fn set_untrained(&mut self, columns: &[usize]) {
        let names = columns.iter().map(|&column| self.labels.names()[column].clone());
        self.state(UNTRAINED, (!columns.is_empty()).then(|| names.collect()));
    }

    pub fn set_context(&mut self, context: bool) {
        self.state(CONTEXT, (!context).then_some(context.into()));
    }

    /// A field at its default is left out.
    fn state(&mut self, field: &str, value: Option<Value>) {
        match value {
            Some(value) => self.others.insert(field.into(), value),
            None => self.others.shift_remove(field),
        };
    }

    fn state_in_format_2(&mut self, field: &str, value: Option<Value>) {
        self.format_version = if value.is_some() { 2 } else { self.format_version };
        self.state(field, value);
    }

    fn of_format_2<T: DeserializeOwned>(&self, field: &str) -> Result<Option<T>> {
        let value = self.others.get(field).filter(|_| self.format_version >= 2);
        value.map(T::deserialize).transpose().map_err(|cause| Error::model(cause).within(field))
    }

    /// A list of texts among the owner's fields. Anything else under its name is the owner's own.
    fn names(&self, field: &str) -> Vec<String> {
        self.others.get(field).and_then(|it| Vec::deserialize(it).ok()).unwrap_or_default()
    }

    fn wording(&self) -> Vec<String> {
        (0..self.labels.count()).map(|column| self.labels.query(column).into()).collect()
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
        if !self.members.iter().flat_map(|it| it.labels.names()).eq(self.labels.names()) {
            return fault(format_args!("the members must list all the labels, once and in order"));
        }
        if self.members.len() > 1 && !self.method.has_one_vs_rest() {
            return fault(format_args!("a {} model has one member", self.method.name()));
        }
        self.of_format_2::<NonZeroUsize>(LAYERS)?;
        let details = self.of_format_2::<Details>(DETAILS)?.unwrap_or_default();
        if details.count() > 0 && (self.members.len() > 1 || !self.method.has_details()) {
            return fault(format_args!("details need one member, of simple or transformer"));
        }
        if details.targets && !self.labels.are_sdgs() {
            return fault(format_args!("targets need the goals as labels"));
        }
        self.queries().map(drop)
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
    fn queries_are_read_only_by_the_methods_that_take_them() {
        let mut manifest = least_with("queries", json!(["just one"])).unwrap();
        assert!(manifest.queries().unwrap().is_empty());
        manifest.method = Method::QueryBert;
        assert!(manifest.check().unwrap_err().to_string().contains("a list of 2 texts"));
        let unworded = least_with("method", json!("sentence-bert")).unwrap();
        assert_eq!(unworded.queries().unwrap(), ["label 1", "label 2"]);
    }

    #[test]
    fn details_and_layers_are_the_owners_own_in_format_1() {
        let mut manifest = least_with("layers", json!("ask Finance")).unwrap();
        assert_eq!(manifest.layers(), None);
        manifest.format_version = 2;
        assert!(manifest.check().unwrap_err().to_string().starts_with("layers: invalid type"));
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (field, value, cause) in [
            ("format_version", json!(3), "its format is 3"),
            ("alignments", json!(["top"]), "1 alignments for 2 labels"),
            ("thresholds", json!([0.3, 40]), "the threshold 40 is not from 0 to 1"),
            ("max_tokens", json!(513), "max_tokens is 513"),
            ("max_tokens", json!("many"), "max_tokens: invalid type"),
            ("pooling", json!("max"), "pooling: unknown variant `max`"),
            ("method", json!("lead"), "method: unknown variant `lead`"),
        ] {
            let message = least_with(field, value).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }
}
