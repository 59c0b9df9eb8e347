//! Tags into properly nested elements, with the end tags that HTML lets authors leave out.
//!
//! No tree is built, so memory does not grow with a file, and its depth is bounded.

use super::tokens::{Tag, Token, tokenize};

/// Deeper elements become siblings, as in browsers. Tags that are never closed lead there.
const MOST_DEPTH: usize = 256;
const TOKENS_PER_BEAT: usize = 1 << 16;

pub trait Visitor {
    fn open(&mut self, tag: &Tag);
    fn text(&mut self, text: &str);
    /// Of the innermost open element.
    fn close(&mut self);
}

/// Whether an element starts a new line unless a style says otherwise.
#[rustfmt::skip]
pub fn is_block(name: &str) -> bool {
    matches!(name,
        "address" | "article" | "aside" | "blockquote" | "body" | "caption" | "center" | "dd"
        | "details" | "dialog" | "div" | "dl" | "dt" | "fieldset" | "figcaption" | "figure"
        | "footer" | "form" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "header" | "hgroup" | "hr"
        | "html" | "legend" | "li" | "main" | "menu" | "nav" | "ol" | "p" | "pre" | "section"
        | "summary" | "table" | "tbody" | "td" | "tfoot" | "th" | "thead" | "tr" | "ul")
}

#[rustfmt::skip]
fn is_void(name: &str) -> bool {
    matches!(name,
        "area" | "base" | "br" | "col" | "embed" | "hr" | "img" | "input" | "link" | "meta"
        | "param" | "source" | "track" | "wbr")
}

/// Elements that end one another share a name here.
fn family(name: &str) -> &str {
    match name {
        "h2" | "h3" | "h4" | "h5" | "h6" => "h1",
        "th" => "td",
        "dt" => "dd",
        "thead" | "tfoot" => "tbody",
        _ => name,
    }
}

pub fn walk(html: &[u8], is_xml: bool, visitor: &mut impl Visitor, heartbeat: &dyn Fn()) {
    let (mut open, mut tokens) = (Open { visitor, names: String::new(), starts: Vec::new() }, 0);
    tokenize(html, is_xml, &mut |token| {
        match token {
            Token::Start(tag) => open.start(tag),
            Token::Text(text) => {
                if open.innermost() == Some("head") && !text.trim().is_empty() {
                    open.close_from(Some(open.starts.len() - 1));
                }
                open.visitor.text(text);
            }
            Token::End(name) => open.end(family(name)),
        }
        tokens += 1;
        (tokens % TOKENS_PER_BEAT == 0).then(heartbeat);
    });
    open.close_from(Some(0));
}

struct Open<'a, V> {
    visitor: &'a mut V,
    /// The families of the open elements, one after the other.
    names: String,
    starts: Vec<usize>,
}

impl<V: Visitor> Open<'_, V> {
    fn start(&mut self, tag: &Tag) {
        let name = family(&tag.name);
        if self.innermost() == Some("head") && is_block(name) {
            self.close_from(Some(self.starts.len() - 1));
        }
        // Some converters repeat them for each page.
        if matches!(name, "html" | "body") && self.find(name, |_| false).is_some() {
            return;
        }
        let implied: &[&str] = match name {
            "tbody" => &["td", "tr", "tbody", "caption"],
            "tr" => &["td", "tr", "caption"],
            "td" => &["td"],
            _ => &[],
        };
        implied.iter().for_each(|it| self.close_from(self.find(it, |outer| outer == "table")));
        if matches!(name, "li" | "dd" | "option" | "a") {
            let is_bound = |outer: &str| is_block(outer) && !matches!(outer, "div" | "p");
            self.close_from(self.find(name, is_bound));
        }
        if is_block(name) {
            self.close_from(self.find("p", is_block));
        }
        if self.starts.len() >= MOST_DEPTH || (name == "h1" && self.innermost() == Some("h1")) {
            self.close_from(Some(self.starts.len() - 1));
        }
        self.visitor.open(tag);
        if tag.is_self_closing || is_void(name) {
            return self.visitor.close();
        }
        self.starts.push(self.names.len());
        self.names.push_str(name);
    }

    fn end(&mut self, name: &str) {
        match name {
            "html" | "body" => {}
            "table" => self.close_from(self.find(name, |_| false)),
            // A stray end tag cannot end the table around it.
            _ => self.close_from(self.find(name, |outer| outer == "table")),
        }
    }

    fn innermost(&self) -> Option<&str> {
        self.starts.last().map(|&start| &self.names[start..])
    }

    /// The depth of the innermost element of this name, unless a bound comes first.
    fn find(&self, name: &str, is_bound: impl Fn(&str) -> bool) -> Option<usize> {
        let mut end = self.names.len();
        for (depth, &start) in self.starts.iter().enumerate().rev() {
            match &self.names[start..end] {
                outer if outer == name => return Some(depth),
                outer if is_bound(outer) => return None,
                _ => end = start,
            }
        }
        None
    }

    fn close_from(&mut self, depth: Option<usize>) {
        for start in self.starts.drain(depth.unwrap_or(self.starts.len())..).rev() {
            self.names.truncate(start);
            self.visitor.close();
        }
    }
}
