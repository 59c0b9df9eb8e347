//! What every reader gives: a document's sentences, headings and rows, each with its place.

use serde::{Deserialize, Serialize};
use unicode_normalization::char::is_combining_mark;

use super::lists::starts_with_marker;
use super::{LeftOut, sentences};

/// The most words that plain text's unpunctuated line may have, and count as a heading.
const LONGEST_HEADING: usize = 10;
/// A heading or a row of more bytes than this holds prose, and is split like it.
const LONGEST_WHOLE: usize = 2 << 10;

/// What is scored as one sentence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    /// Its words, on one line.
    pub text: String,
    pub kind: Kind,
    /// The page that it starts on, in a file that has pages.
    pub page: Option<Page>,
    /// A table's row with each cell after its column's heading, where those are known.
    pub headed: Option<String>,
}

impl Unit {
    pub fn new(text: String, kind: Kind, page: Option<Page>) -> Self {
        Self { text, kind, page, headed: None }
    }

    /// The units of a block of text: its sentences, or itself if it is no running text.
    pub fn split(kind: Kind, text: &str) -> Vec<Self> {
        let texts = match kind.is_running_text() || text.len() > LONGEST_WHOLE {
            true => sentences(text).into_iter().map(|sentence| sentence.text).collect(),
            false => vec![text.to_owned()],
        };
        let folded = texts.iter().map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "));
        folded.filter(|text| !text.is_empty()).map(|text| Self::new(text, kind, None)).collect()
    }
}

impl From<String> for Unit {
    /// A sentence of plain text.
    fn from(text: String) -> Self {
        let kind = Kind::of(&text);
        Self::new(text, kind, None)
    }
}

impl AsRef<str> for Unit {
    fn as_ref(&self) -> &str {
        &self.text
    }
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
    /// What a sentence of plain text is, by its looks alone.
    pub fn of(text: &str) -> Self {
        if starts_with_marker(text) {
            Self::Bullet
        } else if text.starts_with(char::is_uppercase)
            && text.ends_with(|c: char| c.is_alphanumeric() || is_combining_mark(c))
            && !text.contains('.')
            && text.split_whitespace().nth(LONGEST_HEADING).is_none()
        {
            Self::Heading
        } else {
            Self::Prose
        }
    }

    /// Whether a block of this kind is made of sentences, and is not one unit as it stands.
    pub fn is_running_text(self) -> bool {
        matches!(self, Self::Prose | Self::Bullet | Self::Footnote)
    }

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
    /// The pages in the file, whether or not they were asked for; 0 if it has none.
    pub pages: u32,
    /// What a reader should know of the result, a line each, without the file's name.
    pub warnings: Vec<String>,
    /// From its metadata or its cover.
    pub title: Option<String>,
    /// The year that it reports on, as far as it tells.
    pub year: Option<u16>,
    /// By page.
    pub left_out: Vec<LeftOut>,
}
