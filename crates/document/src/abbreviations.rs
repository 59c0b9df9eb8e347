//! Tells an abbreviation's stop from a sentence's, where the sentence library would mistake it.
//!
//! One set of rules serves all languages, since a text may mix them and its start tells none.

use std::sync::LazyLock;

use memchr::memchr2_iter;
use rustc_hash::FxHashMap;
use sentencex::languages::{self, Language};

use super::boundaries::ENGLISH;

/// What follows an abbreviation within its sentence.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Anything, even with a capital: "approx. EUR 40", "excl. China".
    Leading,
    /// A number or a word in lower case: "para. 2".
    Numbering,
    /// A unit, or nothing: "3 Mio. EUR".
    Multiple,
    /// No name: "etc. and".
    Trailing,
    /// Seldom a name: "Acme Ltd. and".
    Company,
}

const ROLES: [(Role, &str); 5] = [
    (
        Role::Leading,
        "approx bijv bspw bzgl bzw ca d.lgs dott dra dvs ekskl esim evtl excl exkl f.eks \
         ggf ggü incl inkl insb m.in np p.ej p.ex sog sra sres t.ex tj tzn tzw vgl viz zzgl",
    ),
    (
        Role::Numbering,
        "abb abs acc anm aprox art avg cap ch chap env est gem kap lit max máx mín núm pag pág para resp \
         sect tab ust vol ziff ок рис см ст стр",
    ),
    (
        Role::Multiple,
        "bil bill bio bln bn cr eq mia mil milj mill mio mld mln mn mrd thous tn trn tsd tys млн \
         млрд тыс",
    ),
    (Role::Trailing, "ecc enz etc itd itp m.fl osv p.a usw"),
    (Role::Company, "b.v corp e.v inc ltd n.v s.a s.l s.p.a s.r.l"),
];
/// The bytes of the longest of them.
const LONGEST: usize = 8;
const CURRENCIES: &str = "chf czk dkk eur euro euros gbp nok pln sek us usd";
/// The library's abbreviations that lead into a name, though they look like words.
const TITLES: &str = "al cit eg esp ibid ie ing prof univ";
/// Short words that are no units, though a figure may stand before them.
const NO_UNITS: &str = "cf dr mr ms no st v vs";
/// Words that take a letter for a name, which is then no initial.
const LETTERED: &str = "anhang annex appendix category class grade hepatitis option part phase \
                        plan rated rating schedule tier type vitamin";
/// What follows an ordinal's stop in German, and what stands before its number.
const COUNTED: &str = "april august dezember februar halbjahr jahrhundert jahrhunderts januar juli \
                       juni jänner mai märz november oktober quartal september";
const ARTICLES: &str = "am beim das dem den der des die im vom zum zur";
/// German capitalises its nouns, so only such words show that a sentence starts.
const GERMAN_OPENERS: &str = "auch damit das davon der die dies diese ein eine es für im mit wir";

fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|it| it.eq_ignore_ascii_case(word))
}

fn role(word: &str) -> Option<Role> {
    static TABLE: LazyLock<FxHashMap<&str, Role>> = LazyLock::new(|| {
        ROLES.iter().flat_map(|&(role, words)| words.split(' ').map(move |it| (it, role))).collect()
    });
    TABLE.get(&*word.to_lowercase()).copied()
}

pub fn is_abbreviation(word: &str) -> bool {
    role(word).is_some() || ENGLISH.get_abbreviations().contains(&word.to_lowercase())
}

/// The library's lists for other languages hold many words, so they count only before lower case.
fn is_foreign_abbreviation(word: &str) -> bool {
    use languages::{Danish, Dutch, Finnish, French, German, Polish, Russian, Slovak, Spanish};
    let all: [&dyn Language; 9] = [
        &Danish {},
        &Dutch {},
        &Finnish {},
        &French {},
        &German {},
        &Polish {},
        &Russian {},
        &Slovak {},
        &Spanish {},
    ];
    all.iter().any(|language| language.get_abbreviations().contains(word))
}

/// As "bn" and "Nr" do. An acronym in capitals does not count.
fn lacks_vowel(word: &str) -> bool {
    let is_consonant = |c: char| "bcdfghjklmnpqrstvwxzł".contains(c.to_ascii_lowercase());
    word.ends_with(char::is_lowercase)
        && word.chars().all(is_consonant)
        && !word.chars().skip(1).any(char::is_uppercase)
}

/// Spanish doubles the initials of a plural: "EE. UU.".
fn is_doubled(word: &str) -> bool {
    matches!(word.as_bytes(), [first @ b'A'..=b'Z', second] if first == second)
}

/// A copy of the same length in which "in May. Sales" and "40 t. Sales" end a sentence, and none
/// of "approx. 40", "3 bn. in" and "our Go! programme" does.
pub fn with_plain_stops(text: &str) -> String {
    let mut copy = text.to_owned();
    for at in memchr2_iter(b'.', b'!', text.as_bytes()) {
        let (before, after) = (&text[..at], &text[at + 1..]);
        // As in "Dipl.-Ing."
        if after.starts_with('-') && ["Dipl", "Dr", "Univ"].iter().any(|it| before.ends_with(it)) {
            copy.replace_range(at..=at, "x");
        }
        if !after.starts_with(char::is_whitespace) {
            continue;
        }
        let stop = Stop::between(before, after.trim_start().trim_start_matches(['¿', '¡']));
        let may_abbreviate = &text[at..=at] == "." && stop.unit.len() <= LONGEST;
        let is_in_name = &text[at..=at] == "!"
            && stop.after.starts_with(char::is_lowercase)
            && stop.word.contains(char::is_uppercase);
        if is_in_name || (may_abbreviate && stop.goes_on()) {
            copy.replace_range(at..=at, "x");
        } else if may_abbreviate && stop.ends_sentence() {
            let start = text.floor_char_boundary(at.saturating_sub(2));
            copy.replace_range(start..at, &"x".repeat(at - start));
        }
    }
    copy
}

/// A stop with a space after it.
struct Stop<'a> {
    before: &'a str,
    /// The end of `before`.
    word: &'a str,
    /// The word without the figure that it may be joined to, as in "3bn".
    unit: &'a str,
    role: Option<Role>,
    after: &'a str,
    /// The start of `after`.
    next: &'a str,
}

impl<'a> Stop<'a> {
    fn between(before: &'a str, after: &'a str) -> Self {
        let word = &before[before.trim_end_matches(char::is_alphanumeric).len()..];
        let unit = word.trim_start_matches(char::is_numeric);
        let dotted = before.rsplit(|c: char| !c.is_alphabetic() && c != '.').next();
        let role = match dotted.filter(|it| it.len() <= LONGEST) {
            _ if [" p. ex", " p. ej", "-Ing"].iter().any(|it| before.ends_with(it)) => {
                Some(Role::Leading)
            }
            dotted => dotted.and_then(role),
        };
        let next = after.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        Self { before, word, unit, role, after, next }
    }

    /// The word that stands so many before the stop's own.
    fn earlier(&self, words: usize) -> &'a str {
        self.before.split_whitespace().nth_back(words).unwrap_or_default()
    }

    fn after_next(&self) -> &'a str {
        &self.after[self.next.len()..]
    }

    fn follows_figure(&self) -> bool {
        let stem = &self.before[..self.before.len() - self.unit.len()];
        stem.trim_end_matches([' ', '\u{a0}', '°']).ends_with(char::is_numeric)
    }

    fn goes_on(&self) -> bool {
        let Self { word, unit, role, after, next, .. } = *self;
        // The stop of a list's "b." is its mark.
        let is_clipped = || lacks_vowel(unit) && (unit.len() > 1 || self.follows_figure());
        match role {
            // Not California's "CA".
            Some(Role::Leading) if word.ends_with(char::is_lowercase) || word.len() > 3 => true,
            Some(Role::Numbering) if !after.starts_with(char::is_uppercase) => true,
            // As in "art. L. 225".
            Some(Role::Numbering) if next.len() == 1 && self.after_next().starts_with('.') => true,
            _ if is_doubled(word)
                && (is_doubled(next) || after.starts_with(char::is_lowercase)) =>
            {
                true
            }
            Some(Role::Multiple) if self.is_before_unit() => true,
            // "eBay" may start a sentence.
            _ if after.starts_with(char::is_lowercase)
                && (self.follows_figure() || !next.contains(char::is_uppercase)) =>
            {
                role.is_some()
                    || is_clipped()
                    || (unit.is_empty() && (1..=2).contains(&word.len()))
                    || (word.chars().count() <= 4 && is_foreign_abbreviation(word))
            }
            _ if after.starts_with('(') => role == Some(Role::Multiple) || is_clipped(),
            _ if after.starts_with(char::is_numeric) => is_clipped() && !self.follows_figure(),
            _ => self.is_ordinal() || self.is_opening_year(),
        }
    }

    /// As in "3 bn. EUR" and "3 Mio. Menschen", but not in "EUR 3 bn. EUR 1 bn. went".
    fn is_before_unit(&self) -> bool {
        let Self { unit, after, next, .. } = *self;
        let is_currency = |word: &str| is_among(word, CURRENCIES) || word.contains(['€', '$', '£']);
        let rest = match is_currency(next) {
            true => Some(self.after_next()),
            false => after.strip_prefix(['€', '$', '£']),
        };
        let is_noun_next = unit.starts_with(char::is_uppercase)
            && !(1..=2).any(|back| is_currency(self.earlier(back)))
            && !is_among(next, GERMAN_OPENERS)
            && !ENGLISH.get_sentence_starters().contains(next);
        is_noun_next || rest.is_some_and(|it| !it.trim_start().starts_with(char::is_numeric))
    }

    /// As in "31. Dezember", "im 3. Werk" and "1. und 2. Ebene".
    fn is_ordinal(&self) -> bool {
        let Self { word, unit, next, .. } = *self;
        // "…in scope 3. April was dry" has no year after its month.
        let is_english = || {
            matches!(next, "April" | "August" | "September" | "November")
                && !self.after_next().trim_start().starts_with(char::is_numeric)
        };
        let is_second = || {
            is_among(self.earlier(1), "bis oder und")
                && self.earlier(2).strip_suffix('.').is_some_and(|it| it.parse::<u8>().is_ok())
        };
        (1..=2).contains(&word.len())
            && unit.is_empty()
            && (is_among(self.earlier(1), ARTICLES)
                || is_second()
                || (is_among(next, COUNTED) && !is_english()))
    }

    /// As in "W 2023 r. Grupa…", where Polish and Russian shorten "year".
    fn is_opening_year(&self) -> bool {
        matches!(self.word, "r" | "г")
            && self.earlier(2).starts_with(char::is_uppercase)
            && self.earlier(2).chars().count() <= 2
    }

    /// Whether it ends a sentence after what the library takes for an abbreviation.
    fn ends_sentence(&self) -> bool {
        let Self { word, unit, role, after, next, .. } = *self;
        if !after.starts_with(char::is_uppercase) || self.after_next().starts_with('.') {
            return false;
        }
        // Not "art. IV" or "no. B12".
        let is_word_next = (next.chars().nth(1))
            .map_or(self.after_next().starts_with([' ', '’', '\'']), char::is_lowercase);
        match role {
            Some(Role::Trailing) => true,
            Some(Role::Company) => {
                is_word_next && self.after_next().trim_start().starts_with(char::is_lowercase)
            }
            _ if self.follows_figure() && (1..=3).contains(&unit.len()) => {
                let is_name = unit.len() == 3 && unit.starts_with(char::is_uppercase);
                !is_among(unit, NO_UNITS) && (!is_name || word == "May")
            }
            _ if word.len() == 1 => is_among(self.earlier(1), LETTERED),
            // English "ore" and Spanish "mar" are words far more often than Oregon and March.
            _ if word.starts_with(char::is_lowercase) => {
                is_word_next && !lacks_vowel(word) && !is_among(word, TITLES)
            }
            _ => word == "May" || (word == "Art" && is_word_next),
        }
    }
}
