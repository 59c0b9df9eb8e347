//! The rows of the comparison, in the thesis's order.

use goalsum_core::model;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::EnumMessage,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Method {
    /// The first L sentences
    Lead,
    /// Maximal marginal relevance over TF-IDF cosines
    Mmr,
    /// The cosine of a sentence's and the query's embeddings, fine-tuned
    SentenceBert,
    /// The thesis's "BERT-Base": the query joined to each window
    QueryBert,
    /// Multi-BERTSum with the inter-sentence Transformer
    Transformer,
    /// Multi-BERTSum with the linear classifier
    Simple,
    /// Multi-Span-Selector
    Span,
    /// transformer, one-vs-rest: an encoder for each goal
    TransformerOvr,
    /// simple, one-vs-rest
    SimpleOvr,
    /// span, one-vs-rest
    SpanOvr,
}

impl Method {
    pub fn name(self) -> String {
        <&str>::from(self).into()
    }

    /// What is trained, if anything is.
    pub fn learned(self) -> Option<model::Method> {
        match self {
            Self::Lead | Self::Mmr => None,
            Self::SentenceBert => Some(model::Method::SentenceBert),
            Self::QueryBert => Some(model::Method::QueryBert),
            Self::Transformer | Self::TransformerOvr => Some(model::Method::Transformer),
            Self::Simple | Self::SimpleOvr => Some(model::Method::Simple),
            Self::Span | Self::SpanOvr => Some(model::Method::Span),
        }
    }

    pub fn is_baseline(self) -> bool {
        self <= Self::QueryBert
    }

    pub fn is_one_vs_rest(self) -> bool {
        self >= Self::TransformerOvr
    }
}
