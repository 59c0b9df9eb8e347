//! The part of a recipe that says what is learned beside the labels, and how far each is trusted.

use goalsum_core::details::Details;
use serde::Serialize;

use super::recipe::is_default;

/// The flags of `goalsum train` say what each field does.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Supervision {
    #[serde(skip_serializing_if = "is_default")]
    pub details: Details,
    #[serde(skip_serializing_if = "is_default")]
    pub detail_weight: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub unjudged_weight: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub teacher_share: Option<f32>,
    #[serde(skip_serializing_if = "is_default")]
    pub short_windows: f32,
    #[serde(skip_serializing_if = "is_default")]
    pub lone_passages: f32,
}

impl Supervision {
    /// The details are harder than the labels, and at full weight would take the adapters over.
    pub(super) fn detail_weight(&self) -> f32 {
        self.detail_weight.unwrap_or(0.3)
    }

    /// A passage that was judged for one label seldom speaks on a given other one, but it may.
    pub(super) fn unjudged_weight(&self) -> f32 {
        self.unjudged_weight.unwrap_or(0.15)
    }

    pub(super) fn teacher_share(&self) -> f32 {
        self.teacher_share.unwrap_or(0.5)
    }
}
