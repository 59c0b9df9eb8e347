//! The thesis's learned methods, and what sets each apart.

use serde::{Deserialize, Serialize};

use super::network::Head;
use crate::window::Alignment;

/// How an encoder's output becomes a score for each sentence and label.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Multi-BERTSum with a linear classifier
    #[default]
    Simple,
    /// Multi-BERTSum with a Transformer over each window's sentences
    Transformer,
    /// Multi-Span-Selector: each label selects one run of a window's sentences, or none
    Span,
    /// The cosine between a sentence's vector and a query's, each encoded alone
    SentenceBert,
    /// The thesis's "BERT-Base": each query joined to each window, under one classifier
    QueryBert,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Simple => "simple",
            Self::Transformer => "transformer",
            Self::Span => "span",
            Self::SentenceBert => "sentence-bert",
            Self::QueryBert => "query-bert",
        }
    }

    /// Whether it tells labels apart by their wording, rather than by weights of their own.
    pub fn reads_queries(self) -> bool {
        matches!(self, Self::SentenceBert | Self::QueryBert)
    }

    /// Whether each label may have an encoder of its own.
    pub fn has_one_vs_rest(self) -> bool {
        !self.reads_queries()
    }

    /// Whether further heads may give kinds of statement and targets.
    pub fn has_details(self) -> bool {
        matches!(self, Self::Simple | Self::Transformer)
    }

    /// A sentence is in a span or it is not, which leaves no threshold to fit.
    pub fn has_threshold(self) -> bool {
        self != Self::Span
    }

    /// The alignments that the thesis chooses from.
    pub fn alignments(self) -> &'static [Alignment] {
        if self.reads_queries() { &[Alignment::Center] } else { &Alignment::ALL }
    }

    /// The network over the encoder, and the labels that it is built for, out of `labels`.
    pub fn head(self, labels: usize) -> (Head, usize) {
        match self {
            Self::Simple => (Head::Simple, labels),
            Self::Transformer => (Head::Transformer, labels),
            Self::Span => (Head::Span, labels),
            Self::SentenceBert => (Head::Vectors, labels),
            Self::QueryBert => (Head::Simple, 1),
        }
    }
}
