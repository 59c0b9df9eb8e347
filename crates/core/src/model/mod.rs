//! Models: their folders, tokenizers and networks. May import `backend`, `window` and `labels`.

pub mod bart;
mod config;
mod cross_encoder;
mod encoder;
mod export;
mod folder;
mod hub;
mod location;
mod manifest;
mod method;
pub mod names;
pub mod network;
mod profile;
mod queries;
mod query_vectors;
mod random;
pub mod reader;
mod recalibration;
mod scorer;
pub mod tensors;
mod tokenizer;
mod weights;
mod workload;

use sha2::{Digest, Sha256};

pub use config::Config;
pub use cross_encoder::{CrossEncoder, ENTAILMENT, PairHead, RERANKER};
pub use encoder::{BERT_BASE, Encoder, MINILM, Place, Source};
pub use hub::is_offline;
pub use location::Location;
pub use manifest::Manifest;
pub use method::Method;
pub use profile::Profile;
pub use queries::{Queries, push_joined};
pub use query_vectors::QueryVectors;
pub use random::Preset;
pub use scorer::{Plan, Scorer, normalize};
pub use tokenizer::Tokenizer;
pub use weights::Weights;

use goalsum_base::{Error, Result, files};
use tensors::Tensors;

/// Base encoders, what training added to them, and the settings to score with. On no device yet.
#[derive(Clone)]
pub struct Model {
    manifest: Manifest,
    /// In the manifest's order: one, or for one-vs-rest one a label.
    members: Vec<Member>,
    queries: Queries,
    fingerprint: String,
}

#[derive(Clone)]
struct Member {
    encoder: Encoder,
    weights: Weights,
}

impl Model {
    /// `tuned` holds the heads, and any adapters and tensors that replace the encoder's.
    pub fn new(manifest: Manifest, encoder: &Encoder, tuned: Tensors) -> Result<Self> {
        Self::of_members(manifest, vec![(encoder.clone(), tuned)])
    }

    /// As [`Self::new`], with an encoder and tuned tensors for each of the manifest's members.
    pub fn of_members(manifest: Manifest, members: Vec<(Encoder, Tensors)>) -> Result<Self> {
        manifest.check()?;
        assert_eq!(members.len(), manifest.members().len(), "each member has its weights");
        let first = members[0].0.clone();
        let config = &first.weights.config;
        if manifest.max_tokens > config.positions() {
            return Err(Error::model(format_args!(
                "max_tokens is {}, and the encoder has only {} positions",
                manifest.max_tokens,
                config.positions()
            )));
        }
        let member = |((encoder, tuned), listed): ((Encoder, _), &manifest::Member)| {
            if !encoder.reads_as(&first) {
                return Err(Error::model(format_args!(
                    "{} has another configuration or tokenizer than the first member's encoder",
                    listed.encoder.place
                )));
            }
            let (head, labels) = manifest.head(listed);
            let mut weights = encoder.weights.with(tuned);
            weights.config = manifest.cut(config)?;
            weights.check_tuned(head.tensors(config, labels))?;
            Ok(Member { encoder, weights })
        };
        let members = members.into_iter().zip(manifest.members()).map(member);
        let members: Vec<_> = members.collect::<Result<_>>()?;
        let queries = Queries::new(&manifest, &first.tokenizer)?;
        let fingerprint = fingerprint(&manifest, &members, &queries);
        Ok(Self { manifest, members, queries, fingerprint })
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The first member's base encoder, with nothing tuned.
    pub fn encoder(&self) -> &Encoder {
        &self.members[0].encoder
    }

    pub fn tokenizer(&self) -> &Tokenizer {
        &self.encoder().tokenizer
    }

    /// The first member's. All have the same configuration.
    pub fn weights(&self) -> &Weights {
        &self.members[0].weights
    }

    /// What training added to each member.
    pub fn tuned(&self) -> impl Iterator<Item = &Tensors> {
        self.members.iter().map(|member| member.weights.tuned())
    }

    pub fn queries(&self) -> &Queries {
        &self.queries
    }

    /// How many times an encoder reads each window.
    pub fn passes(&self) -> usize {
        match self.manifest.method {
            Method::QueryBert => self.queries.ids.len(),
            _ => self.members.len(),
        }
    }

    /// Differs between any two models that could score or select differently.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// One line for people.
    pub fn describe(&self) -> String {
        let Config { num_hidden_layers, hidden_size, .. } = self.weights().config;
        let Manifest { labels, method, .. } = &self.manifest;
        let (labels, members) = (labels.count(), self.manifest.members());
        let place = &members[0].encoder.place;
        let mut line = match members.iter().all(|it| it.encoder.place == *place) {
            true => format!("{labels} labels on {place}"),
            false => format!("{labels} labels on encoders of their own"),
        };
        line += &format!(" ({num_hidden_layers} layers of {hidden_size})");
        if *method != Method::Simple {
            line += &format!(", {}", method.name());
        }
        if members.len() > 1 {
            line += ", one-vs-rest";
        }
        line
    }
}

fn fingerprint(manifest: &Manifest, members: &[Member], queries: &Queries) -> String {
    let Manifest { labels, pooling, max_tokens, stride, thresholds, alignments, .. } = manifest;
    let settings = serde_json::json!([labels, pooling, max_tokens, stride, thresholds, alignments]);
    let mut hasher = Sha256::new();
    for Member { encoder, weights } in members {
        hasher.update(encoder.digest);
        hasher.update(settings.to_string());
        for (name, tensor) in weights.tuned() {
            hasher.update(name);
            hasher.update(bytemuck::cast_slice::<f32, u8>(&tensor.values));
        }
    }
    let reading = (manifest.method, &queries.ids, manifest.has_context());
    hasher.update(
        serde_json::json!([reading, manifest.languages(), manifest.untrained()]).to_string(),
    );
    if manifest.details().count() > 0 || manifest.layers().is_some() {
        hasher.update(serde_json::json!([manifest.details(), manifest.layers()]).to_string());
    }
    files::hex(&hasher.finalize()[..8])
}
