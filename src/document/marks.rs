//! Punctuation of reports that would mislead the sentence library.

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// A shorter word before a full stop and digits may be an abbreviation, as in "no.12".
const SHORTEST_WORD: usize = 4;
const LONGEST_FOOTNOTE: usize = 3;
/// The library's abbreviations that are far more often words, when they are written like this.
const WORDS: [&str; 11] =
    ["May", "may", "arc", "art", "con", "fed", "ill", "me", "miss", "no", "ore"];

/// A copy of the same length in which "in May. Inventories" holds no abbreviation.
pub fn without_false_abbreviations(text: &str) -> String {
    let mut copy = text.to_owned();
    for (stop, _) in text.match_indices('.') {
        let (before, after) = (&text[..stop], &text[stop + 1..]);
        let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
        // Not "art. IV" or "no. B12".
        let mut next = after.trim_start().chars();
        if WORDS.contains(&word)
            && after.starts_with(char::is_whitespace)
            && next.next().is_some_and(char::is_uppercase)
            && (word == "May" || next.next().is_some_and(|c| c.is_lowercase() || c == ' '))
        {
            copy.replace_range(stop - 1..stop, "x");
        }
    }
    copy
}

/// A copy whose sentences end where the text's do, at the same bytes.
pub fn disambiguated(text: &str) -> String {
    // The library knows lines by their line feeds.
    let text = text.replace("\r\n", " \n").replace('\r', "\n");
    let (mut copy, mut rest, mut quoting) = (String::with_capacity(text.len()), &*text, false);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            // Neither "‘90s" nor 12" opens a quotation, inside which no sentence would end.
            '‘' if is_decade(rest) => copy.push('’'),
            '"' if !quoting && copy.ends_with(|c: char| c.is_ascii_digit()) => copy.push('i'),
            '"' => {
                quoting = !quoting;
                copy.push(character);
            }
            // The stop moves behind its footnote mark, so that the mark stays with its sentence.
            '.' => {
                let mark = footnote_length(&copy, rest);
                copy.extend(std::iter::repeat_n('x', mark).chain(['.']));
                rest = &rest[mark..];
            }
            _ => copy.push(character),
        }
    }
    copy
}

fn is_decade(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0'..=b'9', b'0', b's', ..])
}

/// The bytes of a footnote's number between a full stop and the next sentence, or 0.
fn footnote_length(before: &str, after: &str) -> usize {
    let is_digit = |c: &char| c.is_ascii_digit() || SUPERSCRIPTS.contains(*c);
    let length =
        after.chars().take(LONGEST_FOOTNOTE).take_while(is_digit).map(char::len_utf8).sum();
    let (mark, next) = after.split_at(length);
    let letters = before.chars().rev().take(SHORTEST_WORD).take_while(|c| c.is_lowercase()).count();
    let ends_sentence = (letters == SHORTEST_WORD || !mark.is_ascii())
        && next.starts_with(char::is_whitespace)
        && next.trim_start().starts_with(char::is_uppercase);
    if ends_sentence { length } else { 0 }
}
