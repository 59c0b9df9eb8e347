//! Transcripts in plain text. The whole text is read in each layout, and the reading that finds the
//! most speakers' turns stands, so that no line is judged by its own looks alone.

use std::collections::HashSet;

use goalsum_base::{Error, Result};

use super::labels::{self, Label, Separator};
use super::name::{self, Likeness, Name};
use super::{headings, table, time};
use crate::meeting::{MAX_TURNS, Turn};

const OTHER_SEPARATORS: [Separator; 11] = [
    Separator::Time,
    Separator::Brackets("[", "]"),
    Separator::Brackets("(", ")"),
    Separator::Brackets("<", ">"),
    Separator::Brackets("**", "**"),
    Separator::Mark("> "),
    Separator::Mark("\t"),
    Separator::Mark("|"),
    Separator::Mark(" - "),
    Separator::Mark(" – "),
    Separator::Mark(" — "),
];
/// How the lines start that tools add, and that would be put in the last speaker's mouth.
const NOTICES: [&str; 4] = [
    "Transcribed by https://otter.ai",
    "Transcription ended after ",
    "Meeting ended after ",
    "This editable transcript was computer generated",
];
/// With a time on one in so many lines, the others are wrapped.
const LONGEST_SEGMENT: usize = 5;
const MAX_TITLE_LINES: usize = 5;
const ADVICE: &str = "write each turn as `Speaker: text`, or export the transcript as WebVTT";

/// What a line is, in one reading of a text.
#[derive(Clone, Copy)]
pub enum Part<'a> {
    /// A turn's speaker, if known, and its first words, if any.
    Opens(&'a str, &'a str),
    /// They go on with the open turn. Above the first, they are a turn by themselves.
    Words(&'a str),
    /// A turn that no later line continues.
    Whole(&'a str, &'a str),
    Nothing,
}

impl<'a> Part<'a> {
    pub fn speaker(&self) -> Option<&'a str> {
        match *self {
            Self::Opens(speaker, _) if !speaker.is_empty() => Some(speaker),
            _ => None,
        }
    }
}

pub fn turns(text: &str) -> Result<Vec<Turn>> {
    let numbered = (1_usize..).zip(text.lines().map(str::trim));
    let (numbers, lines): (Vec<_>, Vec<_>) =
        numbered.filter(|(_, line)| !line.is_empty() && !is_notice(line)).unzip();
    let parts = reading(&lines).map_err(|(at, cause)| {
        Error::input(format_args!("its layout is not understood: line {} {cause}", numbers[at]))
    })?;
    Ok(join(parts))
}

/// Fails with a line's index, and what is wrong there.
fn reading<'a>(lines: &[&'a str]) -> Result<Vec<Part<'a>>, (usize, String)> {
    let named = |parts: &Vec<Part>| parts.iter().filter_map(Part::speaker).count();
    let others = OTHER_SEPARATORS.into_iter().filter_map(|it| labelled(lines, it));
    // Of equals the last wins.
    let inline = others.chain(labelled(lines, Separator::Colon)).max_by_key(named);
    let stacked = [true, false].into_iter().filter_map(|it| headings::stacked(lines, it));
    let timed = stacked.chain(headings::with_times(lines)).max_by_key(named);
    let is_clear = lines.iter().any(|line| headings::is_unmistakable(line));
    // A title with the meeting's time is no speaker.
    let is_title = |parts: &Vec<Part>| named(parts) == 1 && matches!(parts[0], Part::Words(_));
    let above = match timed.filter(|parts| is_clear && inline.is_none() || !is_title(parts)) {
        None => headings::untimed(lines),
        timed => timed,
    };
    let (best, other) = match (inline, above) {
        (Some(inline), Some(above)) => {
            match named(&above) + usize::from(is_clear) > named(&inline) {
                true => (above, inline),
                false => (inline, above),
            }
        }
        (Some(only), None) | (None, Some(only)) => (only, Vec::new()),
        (None, None) if table::lacks_header(lines) => {
            let cause = "starts a table with no known header; name its columns speaker and text";
            return Err((0, cause.into()));
        }
        (None, None) => {
            return match unread_name(lines) {
                Some(at) => {
                    Err((at, format!("seems to name a speaker in an unknown way; {ADVICE}")))
                }
                None => Ok(unnamed(lines)),
            };
        }
    };
    if let Some(at) = passed_over(&best, &other) {
        return Err((at, format!("names its speaker in another way than most lines; {ADVICE}")));
    }
    match unread_time(&best) {
        Some(at) => Err((at, format!("has a time in an unknown form; {ADVICE}"))),
        None => Ok(best),
    }
}

fn labelled<'a>(lines: &[&'a str], separator: Separator) -> Option<Vec<Part<'a>>> {
    let spoken = lines.iter().filter(|line| !time::is_alone(line));
    let mut labels: Vec<_> = spoken.map(|line| Label::of(line, separator)).collect();
    let places = labels.len();
    let is_title = |line: &&&str| !line.ends_with(['.', '?', '!']) && time::leading(line).is_none();
    let title = lines.iter().take(MAX_TITLE_LINES).take_while(is_title).count();
    if !labels::sift(&mut labels, places, title)
        || !matches!(separator, Separator::Colon) && !labels::are_many(&labels, places)
    {
        return None;
    }
    // `Name: 00:03` above the words.
    let count = labels.iter().flatten().count();
    if 2 * count <= places && labels.iter().flatten().all(|it| time::is_alone(it.words)) {
        labels.iter_mut().flatten().for_each(|label| label.words = "");
    }
    let mut labels = labels.into_iter();
    let part = |&line: &&'a str| {
        let label = if time::is_alone(line) { None } else { labels.next().flatten() };
        match (label, time::leading(line)) {
            (Some(label), _) => Part::Opens(label.name.text, label.words),
            (None, Some(stamp)) if stamp.is_cue => Part::Opens("", stamp.words()),
            (None, Some(stamp)) if stamp.words().is_empty() => Part::Nothing,
            (None, Some(stamp)) if stamp.is_certain => Part::Words(stamp.words()),
            (None, _) => Part::Words(line),
        }
    };
    Some(lines.iter().map(part).collect())
}

/// Whisper's segments, or notes.
fn unnamed<'a>(lines: &[&'a str]) -> Vec<Part<'a>> {
    let stamps = || lines.iter().map(|line| time::leading(line));
    let are_most = 2 * stamps().flatten().count() > lines.len();
    let is_stamp = |it: &time::Stamp| are_most || it.is_certain || it.words().is_empty();
    let stamps: Vec<_> = stamps().map(|stamp| stamp.filter(is_stamp)).collect();
    let is_timed = stamps.iter().flatten().count() * LONGEST_SEGMENT >= lines.len();
    let part = |(&line, stamp): (&&'a str, Option<time::Stamp<'a>>)| {
        let words = stamp.as_ref().map_or(line, time::Stamp::words);
        match (is_timed, stamp) {
            (true, Some(_)) => Part::Opens("", words),
            (true, None) => Part::Words(words),
            (false, _) => match Label::of(line, Separator::Colon).filter(labels::stands_alone) {
                Some(label) => Part::Whole(label.name.text, label.words),
                None => Part::Whole("", words),
            },
        }
    };
    lines.iter().zip(stamps).map(part).collect()
}

/// The first of the lines that the best reading takes for words, though by another reading they
/// open the turns of several people who speak more than once.
fn passed_over(best: &[Part], other: &[Part]) -> Option<usize> {
    let counts = name::count(best.iter().chain(other).filter_map(Part::speaker));
    let is_person = |name: &&str| {
        counts[name] > 1 && Name::of(name).is_some_and(|it| it.likeness == Likeness::Proper)
    };
    let missed = || {
        let pairs = best.iter().zip(other).enumerate();
        let words = pairs.filter(|(_, (best, _))| matches!(best, Part::Words(_)));
        words.filter_map(|(at, (_, other))| Some((at, other.speaker().filter(is_person)?)))
    };
    let people: HashSet<_> = missed().map(|(_, name)| name).collect();
    missed().next().filter(|_| people.len() > 1).map(|(at, _)| at)
}

/// Where half of the lines start with a few names, each set off by some mark or figure.
fn unread_name(lines: &[&str]) -> Option<usize> {
    fn lead(line: &str) -> Option<&str> {
        let line = time::leading(line).map_or(line, |stamp| stamp.words());
        let line = line.trim_start_matches(|c: char| !c.is_alphabetic());
        let (lead, rest) = line.split_at(line.find(|c: char| !c.is_alphabetic() && c != ' ')?);
        let is_set_off = !rest.starts_with([',', '\'', '’', '-']) && rest.chars().nth(2).is_some();
        let is_name = |it: &Name| it.likeness == Likeness::Proper;
        Some(Name::of(lead).filter(is_name)?.text)
            .filter(|it| is_set_off && it.starts_with(char::is_uppercase))
    }
    let leads: Vec<_> = lines.iter().map(|line| lead(line)).collect();
    let counts = name::count(leads.iter().flatten().copied());
    let again: usize = counts.values().filter(|&&count| count > 1).sum();
    leads.iter().position(Option::is_some).filter(|_| counts.len() > 1 && 2 * again >= lines.len())
}

/// Where most turns start with a line such as `0 minutes 3 seconds0:03`, which is no speech.
fn unread_time(parts: &[Part]) -> Option<usize> {
    let is_unread = |at: &usize| match parts[at - 1..=*at] {
        [Part::Opens(_, ""), Part::Words(line)] => {
            let is_digit = |c: char| c.is_ascii_digit();
            line.starts_with(is_digit) && line.ends_with(is_digit) && line.contains(':')
        }
        _ => false,
    };
    let unread = || (1..parts.len()).filter(is_unread);
    unread()
        .next()
        .filter(|_| 2 * unread().count() > parts.iter().filter_map(Part::speaker).count())
}

fn join(parts: Vec<Part>) -> Vec<Turn> {
    let (mut turns, mut is_open) = (Vec::<(&str, String)>::new(), false);
    for part in parts {
        match (part, turns.last_mut()) {
            (Part::Words(line), Some((_, words))) if is_open => words.extend([" ", line]),
            (Part::Words(line), _) => turns.push(("", line.into())),
            (Part::Opens(speaker, words) | Part::Whole(speaker, words), _) => {
                is_open = matches!(part, Part::Opens(..));
                turns.push((speaker, words.into()));
            }
            (Part::Nothing, _) => {}
        }
    }
    let turns = turns.iter().filter_map(|(speaker, words)| match (*speaker, words.trim()) {
        ("", "") => None,
        // With nothing after it, what looked like a name may be all that was said.
        (_, "") => Some(Turn::new("", &format!("{speaker}:"))),
        _ => Some(Turn::new(speaker, words)),
    });
    // One over the limit is enough for the meeting to be refused.
    turns.take(MAX_TURNS + 1).collect()
}

fn is_notice(line: &str) -> bool {
    let line = name::bare(line);
    let ends = [" started transcription", " stopped transcription"];
    let who = ends.iter().find_map(|end| line.strip_suffix(end)).and_then(Name::of);
    who.is_some_and(|it| it.likeness == Likeness::Proper && it.text != "We")
        || NOTICES.iter().any(|notice| line.starts_with(notice))
}
