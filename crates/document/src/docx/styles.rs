//! What Word's styles and direct formatting say of a paragraph or a run.

use goalsum_base::Result;
use rustc_hash::FxHashMap;

use super::symbol;
use crate::Kind;
use crate::xml::{self, Descend, Element, Node};

/// A chain of styles is followed this far, since a damaged one may be a circle.
const MOST_BASES: usize = 16;
/// The outline level of text that is no heading.
const BODY_LEVEL: &str = "9";

/// Each is `None` where it is left to what lies beneath.
#[derive(Clone, Copy, Default)]
pub struct Format {
    /// By a style's name.
    named: Option<Kind>,
    is_outlined: Option<bool>,
    is_listed: Option<bool>,
    pub size: Option<f32>,
    pub is_bold: Option<bool>,
    pub is_raised: Option<bool>,
    pub is_hidden: Option<bool>,
    pub is_symbol: Option<bool>,
}

impl Format {
    /// Takes an element from among a paragraph's or a run's properties.
    pub fn set(&mut self, property: &Element) {
        let value = || property.get("val").unwrap_or_default();
        let is_on = || Some(!matches!(&*value(), "0" | "false" | "off"));
        match property.name {
            "outlineLvl" => self.is_outlined = Some(value() != BODY_LEVEL),
            "numId" => self.is_listed = is_on(),
            "sz" => self.size = value().parse().ok().filter(|size: &f32| size.is_normal()),
            "b" => self.is_bold = is_on(),
            "vertAlign" => self.is_raised = Some(value() == "superscript"),
            "vanish" => self.is_hidden = is_on(),
            "rFonts" => {
                let font = property.get("asciiTheme").or_else(|| property.get("ascii"));
                self.is_symbol = font.map(|it| symbol::is_font(&it));
            }
            _ => {}
        }
    }

    pub fn over(self, base: Self) -> Self {
        Self {
            named: self.named.or(base.named),
            is_outlined: self.is_outlined.or(base.is_outlined),
            is_listed: self.is_listed.or(base.is_listed),
            size: self.size.or(base.size),
            is_bold: self.is_bold.or(base.is_bold),
            is_raised: self.is_raised.or(base.is_raised),
            is_hidden: self.is_hidden.or(base.is_hidden),
            is_symbol: self.is_symbol.or(base.is_symbol),
        }
    }

    pub fn kind(self) -> Option<Kind> {
        let outlined = (self.is_outlined == Some(true)).then_some(Kind::Heading);
        let listed = (self.is_listed == Some(true)).then_some(Kind::Bullet);
        self.named.or(outlined).or(listed)
    }
}

#[derive(Default)]
pub struct Styles {
    /// Each style by its id, with all that it takes from those that it is based on.
    formats: FxHashMap<String, Format>,
    /// Of a paragraph that names no style.
    pub normal: Format,
    /// Of the whole document.
    pub default: Format,
}

impl Styles {
    pub fn read(part: &[u8]) -> Result<Self> {
        // The document's defaults come before any style, and go under the empty id.
        let mut own = FxHashMap::<String, (Format, Option<String>)>::default();
        let (mut id, mut normal) = (String::new(), None);
        xml::walk(part, |node| {
            let Node::Open(element) = node else { return Descend::Yes };
            if element.name == "style" {
                id = element.get("styleId").unwrap_or_else(|| " ".into());
                if element.get("default").is_some_and(|it| it == "1" || it == "true")
                    && element.get("type").is_some_and(|it| it == "paragraph")
                {
                    normal = Some(id.clone());
                }
            }
            let (format, base) = own.entry(id.clone()).or_default();
            match element.name {
                "latentStyles" | "tblStylePr" | "pPrChange" | "rPrChange" => return Descend::No,
                "name" => format.named = element.get("val").and_then(|name| kind_named(&name)),
                "basedOn" => *base = element.get("val"),
                _ => format.set(&element),
            }
            Descend::Yes
        })?;
        let resolved = |id: &String| {
            let chain = std::iter::successors(own.get(id), |(_, base)| own.get(base.as_ref()?));
            chain.take(MOST_BASES).fold(Format::default(), |all, (base, _)| all.over(*base))
        };
        Ok(Self {
            formats: own.keys().map(|id| (id.clone(), resolved(id))).collect(),
            normal: normal.as_ref().map(resolved).unwrap_or_default(),
            default: resolved(&String::new()),
        })
    }

    /// A style that the file does not define is one of Word's own, whose id is much like its name.
    pub fn get(&self, id: &str) -> Format {
        let built_in = || Format { named: kind_named(id), ..self.normal };
        self.formats.get(id).copied().unwrap_or_else(built_in)
    }
}

/// Word stores its own styles under their English names, whatever language it shows them in.
fn kind_named(name: &str) -> Option<Kind> {
    let name = name.to_lowercase().replace(' ', "");
    match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
        "heading" | "title" | "subtitle" | "tocheading" => Some(Kind::Heading),
        "listbullet" | "listnumber" => Some(Kind::Bullet),
        "toc" | "contents" | "tableoffigures" => Some(Kind::Contents),
        "footnotetext" | "endnotetext" => Some(Kind::Footnote),
        _ => None,
    }
}
