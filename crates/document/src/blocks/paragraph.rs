//! Runs of styled text into a block's words, without its footnote marks.

use std::mem::take;

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::Kind;
use crate::lists::is_symbol_font;
use crate::pdf::wording::{has_letters, is_closed};
use crate::pdf::{push_plain, raised_reading};

const SOFT_HYPHEN: char = '\u{ad}';

/// How a run of text is set.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Look {
    /// In any unit, if it is the same throughout a document.
    pub size: f32,
    pub is_bold: bool,
    pub is_raised: bool,
    pub is_link: bool,
}

/// A paragraph, a heading or the like, before it is split.
#[derive(Clone, Debug)]
pub struct Block {
    /// What the markup calls it, and `Prose` if that says nothing.
    pub kind: Kind,
    /// With a line feed for each break.
    pub text: String,
    /// The smallest size of its letters, and what else holds for all of them.
    pub look: Look,
    /// Whether it may be only one line of its paragraph, as a `div` of a converted PDF is.
    pub may_be_line: bool,
    /// The raised marks that point to notes, which the text leaves out.
    pub note_marks: Vec<String>,
}

#[derive(Default)]
pub struct Paragraph {
    text: String,
    /// Raised text, which waits for the character after it.
    raised: String,
    is_raised_link: bool,
    note_marks: Vec<String>,
    opens_with_mark: bool,
    ends_in_soft_hyphen: bool,
    /// Unknown until the first letter.
    look: Option<Look>,
}

impl Paragraph {
    pub fn push(&mut self, run: &str, look: Look) {
        if look.is_raised {
            self.raised.push_str(run);
            self.is_raised_link |= look.is_link;
            return;
        }
        self.settle(run.chars().next());
        if has_letters(run) {
            let all = self.look.unwrap_or(look);
            // A bold line above its text is a heading that lacks a block of its own.
            if all.is_bold
                && !look.is_bold
                && self.text.strip_suffix('\n').is_some_and(|it| !is_closed(it))
                && run.trim_start().starts_with(char::is_uppercase)
            {
                self.text.push('\n');
            }
            self.look = Some(Look {
                size: all.size.min(look.size),
                is_bold: all.is_bold && look.is_bold,
                is_link: all.is_link && look.is_link,
                is_raised: false,
            });
        }
        self.append(run);
    }

    pub fn break_line(&mut self) {
        self.settle(None);
        self.end_line();
        self.text.extend((!self.text.is_empty()).then_some('\n'));
    }

    /// Leaves this empty for the next block.
    pub fn finish(&mut self, kind: Kind, may_be_line: bool) -> Option<Block> {
        if self.text.is_empty() && self.raised.is_empty() && self.note_marks.is_empty() {
            return None;
        }
        self.settle(None);
        self.end_line();
        let Self { mut text, note_marks, opens_with_mark, look, .. } = take(self);
        text.truncate(text.trim_end().len());
        if !text.is_ascii() && !is_nfc(&text) {
            text = text.nfc().collect();
        }
        let look = look.unwrap_or_default();
        let kind = match kind {
            Kind::Prose if opens_with_mark => Kind::Footnote,
            // It points to what is said elsewhere.
            Kind::Prose | Kind::Bullet | Kind::Label if look.is_link && !is_closed(&text) => {
                Kind::Contents
            }
            kind => kind,
        };
        Some(Block { kind, text, look, may_be_line, note_marks })
    }

    fn end_line(&mut self) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.extend(take(&mut self.ends_in_soft_hyphen).then_some('-'));
    }

    fn append(&mut self, run: &str) {
        for character in run.chars() {
            if character.is_whitespace() || character.is_control() {
                let is_spaced = self.text.is_empty() || self.text.ends_with([' ', '\n']);
                self.text.extend((!is_spaced).then_some(' '));
                continue;
            }
            self.ends_in_soft_hyphen = character == SOFT_HYPHEN && !self.text.is_empty();
            match character {
                SOFT_HYPHEN => {}
                _ if is_symbol_font(character) && self.text.is_empty() => self.text.push_str("• "),
                // The icons of a page's own font.
                '\u{e000}'..='\u{efff}' | '\u{f003}'..='\u{f8ff}' | '\u{f0000}'.. => {}
                _ => push_plain(character, &mut self.text),
            }
        }
    }

    /// Decides whether raised text is part of a figure, as in m³, or points to a note.
    fn settle(&mut self, next: Option<char>) {
        if self.raised.is_empty() {
            return;
        }
        let (raised, is_link) = (take(&mut self.raised), take(&mut self.is_raised_link));
        let mark: String = raised.split_whitespace().collect();
        // The word before it is all that counts, and a text without spaces has long ones.
        let before =
            &self.text[self.text.floor_char_boundary(self.text.len().saturating_sub(64))..];
        match raised_reading(before, &mark, next).filter(|_| !is_link) {
            Some(reading) if reading == mark => self.append(&raised),
            Some(reading) => self.append(&reading),
            None if mark.is_empty() => {}
            None => {
                self.opens_with_mark |= self.text.is_empty();
                self.note_marks.push(mark);
                if next.is_some_and(|next| ".,;:".contains(next)) {
                    self.text.truncate(self.text.trim_end_matches(' ').len());
                } else if next.is_some_and(char::is_alphanumeric) {
                    self.append(" ");
                }
            }
        }
        if raised.ends_with(char::is_whitespace) {
            self.append(" ");
        }
    }
}
