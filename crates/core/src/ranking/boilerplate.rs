//! The auditor's statement and the legal notices, in which a company says nothing of its deeds.

use goalsum_document::Kind;

use super::words::{Phrases, fold};

/// An auditor's statement has headings of its own, so it lasts while its phrases keep coming, with
/// at most this many sentences between them.
const REACH: usize = 20;

const AUDITORS_HEADINGS: Phrases = Phrases(
    "assurance statement|assurance report|independent assurance|auditor's report|\
     independent auditor|independent practitioner|bestätigungsvermerk|prüfungsurteil|\
     abschlussprüf|prüfvermerk",
);
const AUDITORS_PHRASES: Phrases = Phrases(
    "to our attention|our opinion|assurance engagement|assurance opinion|\
     assurance procedures|assurance work|our audit of|audit procedures|audit evidence|\
     material misstatement|we recommend|we note|prüfungshandlungen|prüfungsnachweise|\
     gesetzlichen vertreter",
);
const NOTICES: Phrases = Phrases("forward-looking|forward looking|disclaimer");

#[derive(Default)]
pub struct Boilerplate {
    /// How many more sentences are the auditor's, unless a phrase renews it.
    auditors: usize,
    is_in_notice: bool,
}

impl Boilerplate {
    /// Takes a document's sentences in order, and says whether each is boilerplate.
    pub fn read(&mut self, kind: Kind, text: &str) -> bool {
        self.auditors = self.auditors.saturating_sub(1);
        if kind == Kind::Heading || self.auditors > 0 {
            let folded = fold(text);
            if kind == Kind::Heading {
                self.is_in_notice = NOTICES.are_in(&folded);
            }
            if AUDITORS_HEADINGS.are_in(&folded)
                || self.auditors > 0 && AUDITORS_PHRASES.are_in(&folded)
            {
                self.auditors = REACH;
            }
        }
        self.auditors > 0 || self.is_in_notice
    }
}
