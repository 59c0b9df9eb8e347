//! Text that is in no unit. A page's every word is either in a unit or here, with the reason.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    /// The page's place in the file, from 1, or 0 in a file without pages.
    pub page: u32,
    pub reason: Reason,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    /// A header, a footer or a navigation bar that nearby pages repeat.
    RunningText,
    PageNumber,
    /// Figures or signs that stand with no words, as on a chart's axis.
    LoneFigure,
    /// The raised mark that points to a footnote, or leads one.
    NoteMark,
    /// The number or letter of a list item.
    ListMark,
    /// A watermark, or letters set along a curve.
    Slanted,
    /// A second drawing of text, almost on top of the first.
    Shadow,
    /// Transparent, covered, too small to see, or in the colour of its background.
    Invisible,
    /// Beyond the edge of the page or of its frame.
    OffPage,
    /// A word with glyphs whose font names no characters. Its other letters are kept.
    Undecodable,
    /// A web page's menus, buttons and the like.
    Navigation,
    /// What OCR made of a picture or a smudge, with little confidence.
    Illegible,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reason = match self.reason {
            Reason::RunningText => "running text",
            Reason::PageNumber => "page number",
            Reason::LoneFigure => "lone figure",
            Reason::NoteMark => "note mark",
            Reason::ListMark => "list mark",
            Reason::Slanted => "slanted",
            Reason::Shadow => "shadow",
            Reason::Invisible => "invisible",
            Reason::OffPage => "off the page",
            Reason::Undecodable => "undecodable",
            Reason::Navigation => "navigation",
            Reason::Illegible => "illegible",
        };
        match self.page {
            0 => write!(f, "{reason}: {}", self.text),
            page => write!(f, "page {page}: {reason}: {}", self.text),
        }
    }
}
