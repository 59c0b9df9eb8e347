//! What every reader gives: a document's sentences, headings and rows, each with its place.

use serde::{Deserialize, Serialize};

/// What is scored as one sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    /// Its words, on one line.
    pub text: String,
    pub kind: Kind,
    /// The page that it starts on, in a PDF.
    pub page: Option<Page>,
}

/// The part that a unit plays in its document.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    /// A sentence of running text.
    Prose,
    Heading,
    /// A list item, or a sentence of one.
    Bullet,
    /// A label with its figures.
    TableRow,
    Footnote,
    /// A loose fragment, such as a chart's label or an icon's caption.
    Label,
    /// A line of a contents page or an index. It points to what is said elsewhere, so it is never
    /// selected.
    Contents,
}

impl Kind {
    /// What JSONL, CSV and gRPC call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prose => "prose",
            Self::Heading => "heading",
            Self::Bullet => "bullet",
            Self::TableRow => "table_row",
            Self::Footnote => "footnote",
            Self::Label => "label",
            Self::Contents => "contents",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Page {
    /// Its place in the file, from 1, as a viewer counts.
    pub number: u32,
    /// What the page calls itself: "12", "iv", or "12–13" for a spread.
    pub printed: Option<String>,
}

/// A document that was read whole.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// In reading order.
    pub units: Vec<Unit>,
    /// The pages in the file, whether or not they were asked for; 0 if it is no PDF.
    pub pages: u32,
    /// What a reader should know of the result, a line each, without the file's name.
    pub warnings: Vec<String>,
}
