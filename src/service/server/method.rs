//! What a call can be for, by either door, and the options that each kind takes.

use goalsum_base::{Error, Result};

use super::proto::Options;

/// Its name is the label in metrics, logs and traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
pub enum Method {
    Score,
    Summarize,
    SummarizeUpload,
    Classify,
    Answer,
    /// The page at `/` has reports that were ranked earlier made into a file.
    Render,
    GetModel,
    ServerReflectionInfo,
}

impl Method {
    /// Whether it works on a document, and so takes a stream's permit.
    pub fn takes_stream(self) -> bool {
        !matches!(self, Self::GetModel | Self::ServerReflectionInfo)
    }

    /// The fields of `Options` that apply to it.
    pub fn options(self) -> &'static [&'static str] {
        #[rustfmt::skip]
        let options: &[_] = match self {
            Self::Score => &[
                "goals", "thresholds", "model", "language", "targets", "queries",
                "provisional", "pause_ms", "resume",
            ],
            Self::Summarize | Self::SummarizeUpload => &[
                "goals", "thresholds", "model", "language", "targets", "queries",
                "top", "pages", "all_sentences",
            ],
            Self::Classify => &["goals", "thresholds", "model", "language", "targets"],
            Self::GetModel => &["model"],
            Self::Answer | Self::Render | Self::ServerReflectionInfo => &[],
        };
        options
    }

    /// Refuses an option that would have no effect.
    pub fn check(self, options: &Options) -> Result<()> {
        let given = [
            ("provisional", options.provisional),
            ("pause_ms", options.pause_ms.is_some()),
            ("resume", options.resume.is_some()),
            ("pages", !options.pages.is_empty()),
            ("all_sentences", options.all_sentences),
            ("top", options.top.is_some()),
            ("queries", !options.queries.is_empty()),
        ];
        match given.iter().find(|(name, is_given)| *is_given && !self.options().contains(name)) {
            Some((name, _)) => Err(Error::usage(format_args!("{name} is no option of {self}"))),
            None => Ok(()),
        }
    }
}
