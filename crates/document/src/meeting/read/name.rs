//! How much a few words look like a speaker's name. The rest of the file decides whether they are.

use std::collections::HashMap;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const MAX_WORDS: usize = 12;
const MAX_BYTES: usize = 200;
const MAX_ROLE_WORDS: usize = 3;
/// In scripts without spaces, where a whole sentence is one word.
const MAX_IDEOGRAPHS: usize = 8;
const CLAUSE_WORDS: &str = "am are be can could did had has have he here how i'd i'll i'm i've is \
    it it's let's me must said say says she should that that's there there's these they this us \
    was we we'll we're were what when why will would you";
/// What opens a heading or a remark more often than a name.
const OPENERS: &str = "action actions agenda also and another attendees but conclusion date \
    decision decisions duration example finally first hello hi however i important issue item \
    keywords last location next no note notes now ok okay one participants plan please problem \
    reason reminder remember result right second so speakers status step subject summary sure \
    thank thanks then third three time title todo topic transcript two update well yeah yes";
const PARTICLES: &str = "al bin da de del della den der di dos du el la le of ten ter van von y zu";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// "There is one problem"
    Clause,
    /// "Next steps", "First speaker"
    Doubtful,
    /// "Project manager"
    Role,
    /// "Mira Holt", "SPEAKER_01"
    Proper,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a str,
    pub likeness: Likeness,
}

impl<'a> Name<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let text = bare(text);
        let is_name = text.len() <= MAX_BYTES
            && (1..=MAX_WORDS).contains(&text.split_whitespace().count())
            && !text.contains(['?', '!', ':', '：']);
        is_name.then(|| Self { text, likeness: likeness(text) })
    }
}

impl Likeness {
    pub fn lowered(self) -> Self {
        match self {
            Self::Proper => Self::Role,
            Self::Role => Self::Doubtful,
            _ => Self::Clause,
        }
    }
}

/// Without the emphasis, bullets, dashes and brackets around it.
pub fn bare(text: &str) -> &str {
    let text = text.trim_matches(|c: char| c.is_whitespace() || "*_#|•·-–—<>@".contains(c));
    let inside = text.strip_prefix('[').and_then(|it| it.strip_suffix(']'));
    inside.filter(|it| !it.contains(']')).map_or(text, str::trim)
}

fn likeness(name: &str) -> Likeness {
    // What follows a name in brackets, such as an office or pronouns, may be anything.
    let name = name.split(['(', '[']).next().filter(|it| !it.is_empty()).unwrap_or(name).trim();
    let words: Vec<_> = name.split_whitespace().collect();
    let (Some(first), Some(last)) = (words.first(), words.last()) else { return Likeness::Clause };
    static LISTS: LazyLock<[FxHashSet<&str>; 3]> =
        LazyLock::new(|| [CLAUSE_WORDS, OPENERS, PARTICLES].map(|list| list.split(' ').collect()));
    let [clause_words, openers, particles] = &*LISTS;
    let is_among = |list: &FxHashSet<&str>, word: &str| {
        list.contains(&*word.trim_end_matches([',', '.']).replace('’', "'").to_ascii_lowercase())
    };
    let is_lower = |word: &str| word.starts_with(char::is_lowercase);
    let lower = words.iter().filter(|it| is_lower(it) && !is_among(particles, it)).count();
    // "Will Smith" and "IT" are names.
    let is_clause = lower > 0 && words.iter().any(|it| *it != "IT" && is_among(clause_words, it));
    let has_cells = words.iter().any(|it| it.trim_end_matches(',').contains([',', ';']));
    let is_abbreviated = words.len() > 1 && !is_lower(last) && last.len() <= "Ph.D.".len();
    let figures = words.iter().filter(|it| it.starts_with(|c: char| c.is_ascii_digit())).count();
    if is_clause || has_cells || name.ends_with(',') || name.contains(['，', '。', '、', '？'])
    {
        Likeness::Clause
    } else if is_among(openers, first) && (lower > 0 || words.len() == 1)
        || name.ends_with('.') && !is_abbreviated
        || figures > 1 && !name.starts_with('+')
        || lower > 0 && words.len() > MAX_ROLE_WORDS
        || name.chars().filter(|&c| c >= '\u{2e80}').count() > MAX_IDEOGRAPHS
    {
        Likeness::Doubtful
    } else if lower > 0 {
        Likeness::Role
    } else {
        Likeness::Proper
    }
}

/// How often each name comes.
pub fn count<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, usize> {
    let mut counts = HashMap::new();
    names.for_each(|name| *counts.entry(name).or_default() += 1);
    counts
}

/// The speaker in each of the places where a layout would have one, if most of them hold a name.
pub fn in_places<'a>(places: &[Option<&'a str>]) -> Option<Vec<Option<&'a str>>> {
    let names: Vec<_> = places.iter().map(|place| Name::of((*place)?)).collect();
    let counts = count(names.iter().flatten().map(|name| name.text));
    let recurs = |name: &Name| counts[name.text] > 1 && !name.text.ends_with(['.', '。']);
    let is_sure = |name: &&Name| match name.likeness {
        Likeness::Proper => true,
        Likeness::Role | Likeness::Doubtful => recurs(name),
        Likeness::Clause => false,
    };
    let is_speaker = |name: &Name| name.likeness >= Likeness::Role || recurs(name);
    let speaker = |name: &Option<Name<'a>>| name.filter(is_speaker).map(|name| name.text);
    let sure = names.iter().flatten().filter(is_sure).count();
    let are_all = !names.is_empty() && names.iter().all(|name| speaker(name).is_some());
    (2 * sure > places.len() || are_all && sure > 0).then(|| names.iter().map(speaker).collect())
}
