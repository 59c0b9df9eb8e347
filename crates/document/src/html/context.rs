//! What an element passes on to its text: whether that is read, as what, and in which type.

use super::css::{Display, MEDIUM, Measure, Position, Style};
use super::tokens::Tag;
use crate::blocks::Look;
use crate::{Kind, Reason};

/// How the classes and ids of notes start, as word processors and publishing tools write them.
const NOTES: [&str; 5] = ["footnote", "endnote", "sdfootnote", "msofootnotetext", "msoendnotetext"];
/// Words in a class or an id that suggest a site's furniture. They are too weak to lose prose by.
const FURNITURE: [&str; 9] = [
    "breadcrumb",
    "breadcrumbs",
    "cookie",
    "cookies",
    "footer",
    "menu",
    "nav",
    "navbar",
    "navigation",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Read,
    LeftOut(Reason),
    /// It is no text of the page, as a script is not.
    Ignored,
}

/// The part of a web page that an element is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    Page,
    /// An article or a section, whose header and footer are its own.
    Content,
    /// What may be the site's: only its headings and sentences are read.
    Furniture,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Font {
    /// In pixels, as are the others.
    pub size: f32,
    pub is_bold: bool,
    /// Above the line's baseline.
    pub rise: f32,
    pub letter_spacing: f32,
    pub word_spacing: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Context {
    fate: Fate,
    /// Unlike its fate, a child can change this back.
    is_visible: bool,
    pub kind: Kind,
    pub region: Region,
    pub font: Font,
    /// In ems.
    pub line_height: f32,
    pub wraps: bool,
    pub keeps_spaces: bool,
    is_raised: bool,
    is_link: bool,
}

impl Context {
    pub const ROOT: Self = Self {
        fate: Fate::Read,
        is_visible: true,
        kind: Kind::Prose,
        region: Region::Page,
        font: Font {
            size: MEDIUM,
            is_bold: false,
            rise: 0.0,
            letter_spacing: 0.0,
            word_spacing: 0.0,
        },
        line_height: 1.2,
        wraps: true,
        keeps_spaces: false,
        is_raised: false,
        is_link: false,
    };

    pub fn fate(&self) -> Fate {
        match self.fate {
            Fate::Read if !self.is_visible || self.font.size <= 0.0 => {
                Fate::LeftOut(Reason::Invisible)
            }
            fate => fate,
        }
    }

    /// Whether it takes its place on the page, as what is only invisible does.
    pub fn is_laid_out(&self) -> bool {
        self.fate == Fate::Read
    }

    pub fn look(&self) -> Look {
        let Self { font: Font { size, is_bold, .. }, is_raised, is_link, .. } = *self;
        Look { size, is_bold, is_raised, is_link }
    }

    /// That of a child.
    pub fn within(&self, tag: &Tag, style: &Style, is_block: bool) -> Self {
        let (mut inner, name, role) = (*self, &*tag.name, tag.get("role").unwrap_or_default());
        let is_root = matches!(name, "html" | "body");
        // Pages hide themselves until their scripts have run.
        if !is_root {
            inner.fate = match (self.fate, self.fate_of(tag, style, role)) {
                (Fate::Read, own) | (_, own @ Fate::Ignored) => own,
                (outer, _) => outer,
            };
            inner.is_visible = style.is_visible.unwrap_or(self.is_visible);
        }
        let names = || tag.classes().chain(tag.get("id")).filter(|_| is_block && !is_root);
        let starts =
            |name: &str, start: &str| crate::file::starts_with(name.as_bytes(), start.as_bytes());
        inner.kind = match (name, role) {
            ("h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "caption", _) | (_, "heading") => {
                Kind::Heading
            }
            (_, "doc-footnote" | "doc-endnotes" | "doc-endnote") => Kind::Footnote,
            (_, "doc-toc") => Kind::Contents,
            _ if prefixed(name) == Some("footnote") => Kind::Footnote,
            _ if names().any(|name| NOTES.iter().any(|it| starts(name, it))) => Kind::Footnote,
            ("li", _) | (_, "listitem") if self.kind == Kind::Prose => Kind::Bullet,
            ("text", _) => Kind::Label,
            _ => self.kind,
        };
        let is_furniture = |name: &str| {
            let first = name.trim_start_matches("site-").trim_start_matches("main-");
            FURNITURE.contains(&first.split(['-', '_']).next().unwrap_or_default())
        };
        inner.region = match (name, role) {
            ("main" | "article", _) | (_, "main") => Region::Content,
            ("section" | "blockquote" | "figure", _) if self.region == Region::Page => {
                Region::Content
            }
            ("header", _) | (_, "banner") if self.region == Region::Page => Region::Furniture,
            _ if names().any(is_furniture) => Region::Furniture,
            _ => self.region,
        };
        inner.is_link |= name == "a" && tag.get("href").is_some();
        inner.set_type(tag, style, is_block);
        inner.is_raised |= role == "doc-noteref";
        inner
    }

    fn fate_of(&self, tag: &Tag, style: &Style, role: &str) -> Fate {
        let pixels = |measure| style.length(measure).and_then(|it| it.pixels(self.font.size, None));
        let is_absolute = style.position == Some(Position::Absolute);
        // The usual ways of saying something to screen readers alone.
        let is_speck = [Measure::Width, Measure::Height].map(pixels) == [Some(1.0); 2];
        let is_far =
            [Measure::Left, Measure::Top].map(pixels).iter().flatten().any(|it| *it < -900.0);
        match (&*tag.name, role) {
            ("head" | "title" | "script" | "style" | "template" | "noscript" | "iframe", _)
            | ("audio" | "video" | "canvas" | "object" | "desc" | "defs" | "metadata", _)
            | ("annotation" | "rt" | "rp" | "xml", _)
            | (_, "doc-backlink" | "doc-pagebreak") => Fate::Ignored,
            // Inline XBRL's contexts and units, and its facts that the page does not show.
            (name, _) if matches!(prefixed(name), Some("references" | "resources")) => {
                Fate::Ignored
            }
            (name, _) if matches!(prefixed(name), Some("header" | "hidden")) => {
                Fate::LeftOut(Reason::Invisible)
            }
            ("del", _) => Fate::LeftOut(Reason::Invisible),
            _ if style.display == Some(Display::None) || (is_absolute && is_speck) => {
                Fate::LeftOut(Reason::Invisible)
            }
            // "until-found" is a section that is folded away.
            _ if style.display.is_none()
                && tag.get("hidden").is_some_and(|it| it != "until-found") =>
            {
                Fate::LeftOut(Reason::Invisible)
            }
            _ if is_absolute && is_far => Fate::LeftOut(Reason::OffPage),
            ("nav" | "select" | "textarea" | "dialog", _)
            | (_, "navigation" | "search" | "menu" | "menubar" | "dialog" | "alertdialog") => {
                Fate::LeftOut(Reason::Navigation)
            }
            // The title of a section that folds is a button too.
            ("button", _) if self.kind != Kind::Heading => Fate::LeftOut(Reason::Navigation),
            ("footer", _) | (_, "contentinfo")
                if self.region != Region::Content
                    && !tag.classes().any(|it| it.contains("note")) =>
            {
                Fate::LeftOut(Reason::RunningText)
            }
            _ => Fate::Read,
        }
    }

    fn set_type(&mut self, tag: &Tag, style: &Style, is_block: bool) {
        let (name, outer) = (&*tag.name, self.font);
        let usual = match name {
            "h1" => 2.0,
            "h2" => 1.5,
            "sup" | "sub" | "small" => 0.8,
            _ => 1.0,
        };
        let size =
            style.length(Measure::FontSize).and_then(|it| it.pixels(outer.size, Some(outer.size)));
        // A row has the size 0 to close the gaps between its columns, which state their own.
        let is_restored = style.has_unknown_size && outer.size <= 0.0;
        let size = size.unwrap_or(usual * if is_restored { MEDIUM } else { outer.size });
        let pixels = |measure| style.length(measure).and_then(|it| it.pixels(size, Some(size)));
        let shift = pixels(Measure::Bottom).or(pixels(Measure::Top).map(|top| -top));
        let rise = match name {
            _ if is_block => -outer.rise,
            "sup" => 0.4 * outer.size,
            "sub" => -0.2 * outer.size,
            _ => {
                let shift = shift.filter(|_| style.position == Some(Position::Relative));
                pixels(Measure::Rise).unwrap_or(0.0) + shift.unwrap_or(0.0)
            }
        };
        let is_bold =
            matches!(name, "b" | "strong" | "th" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6");
        self.font = Font {
            size,
            is_bold: style.is_bold.unwrap_or(is_bold || outer.is_bold),
            rise: outer.rise + rise,
            letter_spacing: pixels(Measure::LetterSpacing).unwrap_or(outer.letter_spacing),
            word_spacing: pixels(Measure::WordSpacing).unwrap_or(outer.word_spacing),
        };
        self.is_raised = self.font.rise > 0.15 * size;
        let line_height = pixels(Measure::LineHeight).map(|height| height / size);
        self.line_height = line_height.filter(|it| it.is_finite()).unwrap_or(self.line_height);
        let usual = match name {
            "pre" => (false, true),
            "nobr" => (false, self.keeps_spaces),
            _ => (self.wraps, self.keeps_spaces),
        };
        (self.wraps, self.keeps_spaces) = style.white_space.unwrap_or(usual);
    }
}

/// The name of an element of another vocabulary, such as `ix:hidden`, without its prefix.
fn prefixed(name: &str) -> Option<&str> {
    name.split_once(':').map(|(_, name)| name)
}
