//! A Word file (DOCX) as it reads with all changes accepted: its body, and then its notes.

mod lines;
mod story;
mod styles;
mod symbol;
#[cfg(test)]
pub mod tests;

use goalsum_base::{Error, Result};

use crate::archive::{Archive, resolve};
use crate::blocks::{Blocks, describe, this_year};
use crate::xml::{self, Descend, Node};
use crate::{Document, Job, Kind, Reason};
use story::Story;
use styles::Styles;

/// The part that leads to all others.
pub const RELATIONSHIPS: &str = "_rels/.rels";
const UNCONVERTED: &str =
    "text is missing: Word has yet to convert a part; open the file and save it";

pub fn read(archive: &mut Archive, job: Job) -> Result<Document> {
    let package = Links::of(archive, "")?;
    let (main, body) = package.body(archive)?;
    let links = Links::of(archive, main)?;
    let styles = Styles::read(&links.read(archive, "styles")?.concat())?;

    let mut blocks = Blocks::default();
    let has_inserts = Story::new(&styles, &mut blocks, Kind::Prose).read(&body, job)?;
    drop(body);
    for notes in [links.read(archive, "footnotes")?, links.read(archive, "endnotes")?].concat() {
        Story::new(&styles, &mut blocks, Kind::Footnote).read(&notes, job)?;
    }
    for margin in [links.read(archive, "header")?, links.read(archive, "footer")?].concat() {
        blocks.leave_out(Reason::RunningText, &text_of(&margin, "t")?);
    }
    let mut document = blocks.finish();
    let facts = package.read(archive, "core-properties")?.concat();
    describe(&mut document, &text_of(&facts, "title")?, this_year());
    if has_inserts {
        document.warnings.push(UNCONVERTED.into());
    } else if document.units.is_empty() && links.to("image").next().is_some() {
        return Err(Error::input(
            "the document has only pictures; save it as a PDF to have them read",
        ));
    }
    Ok(document)
}

/// The body alone, as plain text.
pub fn read_lines(archive: &mut Archive) -> Result<String> {
    lines::read(&Links::of(archive, "")?.body(archive)?.1)
}

/// The parts that one part refers to, each with the last word of its relationship's type.
struct Links(Vec<(String, String)>);

impl Links {
    fn of(archive: &mut Archive, part: &str) -> Result<Self> {
        let file = part.rsplit('/').next().unwrap_or_default();
        let list = archive.part(&resolve(part, &format!("_rels/{file}.rels")))?;
        let mut links = Vec::new();
        xml::walk(&list.unwrap_or_default(), |node| {
            if let Node::Open(link) = node
                && let Some((role, target)) = link.get("Type").zip(link.get("Target"))
            {
                let role = role.rsplit('/').next().unwrap_or_default();
                links.push((role.into(), resolve(part, &target)));
            }
            Descend::Yes
        })?;
        links.sort();
        links.dedup();
        Ok(Self(links))
    }

    /// The name and the bytes of a package's main part.
    fn body(&self, archive: &mut Archive) -> Result<(&str, Vec<u8>)> {
        let missing = || Error::input("the file is damaged: it holds no Word document");
        let main = self.to("officeDocument").next().ok_or_else(missing)?;
        Ok((main, archive.part(main)?.ok_or_else(missing)?))
    }

    fn to(&self, role: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(it, _)| it == role).map(|(_, part)| &**part)
    }

    fn read(&self, archive: &mut Archive, role: &str) -> Result<Vec<Vec<u8>>> {
        self.to(role).filter_map(|part| archive.part(part).transpose()).collect()
    }
}

/// The text in a part's elements of this name.
fn text_of(part: &[u8], name: &str) -> Result<String> {
    let (mut text, mut is_inside) = (String::new(), false);
    xml::walk(part, |node| {
        match node {
            Node::Open(element) => is_inside = element.name == name,
            Node::Text(words) if is_inside => text.push_str(words),
            Node::Text(_) => {}
            Node::Close(closed) => {
                text.extend(matches!(closed, "p" | "tab").then_some(' '));
                is_inside = false;
            }
        }
        Descend::Yes
    })?;
    Ok(text)
}
