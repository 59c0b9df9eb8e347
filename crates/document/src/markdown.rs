//! Markdown as its reader sees it: the words without their markup, and each block with its kind.

use std::mem::take;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::table::Table;
use super::{Kind, Unit};

const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS);

pub fn units(markdown: &str) -> Vec<Unit> {
    let mut reader = Reader::default();
    // The parser takes a lone carriage return for a line end in some blocks only, and a `#` before
    // a no-break space for no heading.
    let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    Parser::new_ext(without_front_matter(&markdown), EXTENSIONS)
        .for_each(|event| reader.read(event));
    reader.units
}

/// The parser's own option would also hide the prose between any two rules further down.
fn without_front_matter(markdown: &str) -> &str {
    let mut events =
        Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
    match events.next() {
        Some((Event::Start(Tag::MetadataBlock(_)), block)) => &markdown[block.end..],
        _ => markdown,
    }
}

#[derive(Default)]
struct Reader {
    units: Vec<Unit>,
    /// The blocks that are open and have a kind, the innermost last.
    kinds: Vec<Kind>,
    /// The words of the open block.
    text: String,
    table: Table,
    /// The finished cells of the open row.
    cells: Vec<String>,
    /// How many images are open. Their text is not shown.
    hidden: usize,
    in_link_within: bool,
    /// Whether the open block has words besides its links to places within the document.
    has_own_words: bool,
}

impl Reader {
    fn read(&mut self, event: Event) {
        match event {
            Event::Start(Tag::Image { .. }) => self.hidden += 1,
            Event::End(TagEnd::Image) => self.hidden -= 1,
            _ if self.hidden > 0 => {}

            Event::Start(Tag::Heading { .. }) => self.open(Kind::Heading),
            Event::Start(Tag::Item) => self.open(Kind::Bullet),
            Event::Start(Tag::FootnoteDefinition(_)) => self.open(Kind::Footnote),
            Event::End(TagEnd::Heading(_) | TagEnd::Item | TagEnd::FootnoteDefinition) => {
                self.close_block();
                self.kinds.pop();
            }
            Event::Start(Tag::Paragraph | Tag::CodeBlock(_) | Tag::HtmlBlock | Tag::Table(_))
            | Event::End(TagEnd::Paragraph | TagEnd::CodeBlock) => self.close_block(),
            Event::End(TagEnd::HtmlBlock) => {
                self.text = without_tags(&self.text);
                self.close_block();
            }
            Event::End(TagEnd::TableCell) => {
                self.cells.push(take(&mut self.text));
                self.has_own_words = false;
            }
            Event::End(TagEnd::TableHead) => {
                self.units.extend(self.table.header(&take(&mut self.cells)));
            }
            Event::End(TagEnd::TableRow) => {
                self.units.extend(self.table.row(&take(&mut self.cells)));
            }

            Event::Start(Tag::Link { dest_url, .. }) => {
                self.in_link_within = dest_url.starts_with('#');
            }
            Event::End(TagEnd::Link) => self.in_link_within = false,
            Event::Text(words) | Event::Code(words) | Event::Html(words) => {
                self.has_own_words |= !self.in_link_within && words.contains(char::is_alphabetic);
                self.text.push_str(&words);
            }
            Event::SoftBreak | Event::HardBreak => self.text.push('\n'),
            Event::InlineHtml(tag) if tag.starts_with("<br") => self.text.push(' '),
            _ => {}
        }
    }

    fn open(&mut self, kind: Kind) {
        self.close_block();
        self.kinds.push(kind);
    }

    fn close_block(&mut self) {
        let text = take(&mut self.text);
        let only_points = !take(&mut self.has_own_words);
        let kind = match self.kinds.last() {
            Some(Kind::Bullet) if only_points && text.contains(char::is_alphabetic) => {
                Kind::Contents
            }
            kind => kind.copied().unwrap_or(Kind::Prose),
        };
        self.units.extend(Unit::split(kind, &text));
    }
}

/// The words of a block of HTML.
fn without_tags(mut html: &str) -> String {
    const UNSHOWN: [(&str, &str); 3] =
        [("!--", "-->"), ("style", "</style>"), ("script", "</script>")];
    let mut words = String::new();
    while let Some((before, tag)) = html.split_once('<') {
        words.push_str(before);
        let is_tag = tag.starts_with(|c: char| c.is_ascii_alphabetic() || "/!".contains(c));
        let rest = match UNSHOWN.iter().find(|(start, _)| tag.starts_with(start)) {
            Some((_, end)) => tag.split_once(end).map(|(_, rest)| rest),
            None if is_tag => tag.find(['<', '>']).and_then(|at| tag[at..].strip_prefix('>')),
            None => None,
        };
        html = rest.unwrap_or(tag);
        words.push(if rest.is_some() { ' ' } else { '<' });
    }
    words.push_str(html);
    html_escape::decode_html_entities(&words).split_whitespace().collect::<Vec<_>>().join(" ")
}
