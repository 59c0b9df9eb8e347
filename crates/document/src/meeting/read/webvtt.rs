//! WebVTT captions, as meeting software exports them. SubRip's cues are the same but for a comma.

use goalsum_base::{Error, Result};

use super::labels::{self, Label, Separator};
use super::rolling::{Voice, unroll};
use super::{MAX_LINES, name, segments};
use crate::meeting::MAX_TURNS;
use crate::meeting::turn::{Turn, one_line};

const DIRECTION_MARKS: [char; 2] = ['\u{200e}', '\u{200f}'];

struct Cue<'a> {
    identifier: Option<&'a str>,
    lines: &'a [&'a str],
}

/// Bare times, with no header, identifiers or tags, are a layout of plain text.
pub fn is_captions(text: &str) -> bool {
    let head: Vec<_> = text.lines().map(str::trim).filter(|it| !it.is_empty()).take(5).collect();
    let has_tags = || text.contains("<v") || text.contains("</");
    text.trim_start().starts_with("WEBVTT")
        || head.iter().any(|line| line.eq_ignore_ascii_case("WEBVTT"))
        || head.windows(2).any(|pair| is_identifier(pair[0]) && is_timing(pair[1]))
        || head.iter().any(|it| is_timing(it) && (it.contains(char::is_alphabetic) || has_tags()))
}

/// Teams' times are negative before the moment at which the transcript was started.
fn is_time(word: &str) -> bool {
    word.contains(':') && word.chars().all(|c| c.is_ascii_digit() || ":.,-".contains(c))
}

fn is_timing(line: &str) -> bool {
    line.split_once("-->").is_some_and(|(start, rest)| {
        is_time(start.trim()) && rest.split_whitespace().all(|setting| setting.contains(':'))
    })
}

/// A number or a code, or Webex's `1 "Name" (1009)`.
fn is_identifier(line: &str) -> bool {
    let is_code = line.contains(|c: char| c.is_ascii_digit())
        && line.chars().all(|c| c.is_ascii_alphanumeric() || "-_/".contains(c));
    is_code || line.starts_with(|c: char| c.is_ascii_digit()) && quoted(line).is_some()
}

fn quoted(identifier: &str) -> Option<&str> {
    Some(identifier.split_once('"')?.1.rsplit_once('"')?.0)
}

/// A turn for each voice of each cue, so that its number finds its cue.
pub fn turns(text: &str) -> Result<Vec<Turn>> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let cues = cues(&lines)?;
    // Microsoft Graph's captions with metadata.
    let is_json = |cue: &Cue| cue.lines.first().is_some_and(|line| line.starts_with("{\""));
    if !cues.is_empty() && cues.iter().all(is_json) {
        let json: Vec<_> = cues.iter().flat_map(|cue| cue.lines).copied().collect();
        return segments::turns(&json.join("\n"));
    }
    let first_lines = cues.iter().map(|cue| match cue.lines {
        [first, _, ..] if !first.contains('<') => Some(*first),
        _ => None,
    });
    let first_lines: Vec<_> = first_lines.collect();
    let above = name::in_places(&first_lines).filter(|_| are_speakers(&first_lines));
    let identified = identified(&cues);
    let voices = cues.iter().enumerate().flat_map(|(at, cue)| {
        match above.as_ref().and_then(|names| names[at]) {
            Some(speaker) => voices(speaker, &cue.lines[1..]),
            None => voices(identified[at].unwrap_or_default(), cue.lines),
        }
    });
    let voices: Vec<_> = voices.take(MAX_LINES).collect();
    if voices.len() == MAX_LINES {
        return Err(Error::limit(format_args!(
            "the meeting is over the limit of {MAX_TURNS} turns"
        )));
    }
    let voices = unroll(split_at_labels(voices));
    let turns = voices.iter().map(|voice| Turn::new(&voice.speaker, &voice.lines.join(" ")));
    // One over the limit is enough for the meeting to be refused.
    Ok(turns.take(MAX_TURNS + 1).collect())
}

fn cues<'a>(lines: &'a [&'a str]) -> Result<Vec<Cue<'a>>> {
    let untimed = |line: &&str| {
        let number = lines.element_offset(line).unwrap_or_default() + 1;
        Error::input(format_args!("the caption at line {number} has no times above it"))
    };
    let is_broken = |line: &&&str| {
        line.split_once("->")
            .is_some_and(|(start, _)| is_time(start.trim().trim_end_matches([' ', '-'])))
    };
    let (mut cues, mut identifier) = (Vec::<Cue>::new(), None);
    for block in lines.split(|line| line.is_empty()).filter(|block| !block.is_empty()) {
        let mut parts = block.split(|line| is_timing(line)).peekable();
        let above = parts.next().unwrap_or_default();
        let (is_timed, is_first) = (parts.peek().is_some(), cues.is_empty());
        let waiting = cues.last_mut().filter(|cue| cue.lines.is_empty());
        match (above, waiting) {
            ([], _) => {}
            ([first, ..], _) if is_aside(first) => {}
            ([only], _) if is_timed => identifier = Some(*only),
            // An empty line has come between a timing and its words.
            (_, Some(cue)) if !is_timed => cue.lines = above,
            ([only], _) if is_identifier(only) => identifier = Some(*only),
            ([first, ..], _)
                if !is_first || above.iter().any(|it| is_broken(&it) || is_spoken(it)) =>
            {
                return Err(untimed(first));
            }
            // What stands above the first cue is the file's header.
            ([.., last], _) => identifier = Some(*last).filter(|_| is_timed),
        }
        while let Some(mut lines) = parts.next() {
            let own = identifier.take();
            // No empty line has come between two cues.
            if let ([words @ .., last], Some(_)) = (lines, own.and(parts.peek()))
                && is_identifier(last)
            {
                (lines, identifier) = (words, Some(*last));
            }
            cues.push(Cue { identifier: own, lines });
        }
    }
    match cues.iter().flat_map(|cue| cue.lines).find(is_broken) {
        Some(line) => Err(untimed(line)),
        None => Ok(cues),
    }
}

/// As no line of a header is.
fn is_spoken(line: &str) -> bool {
    line.starts_with("<v") || line.ends_with(['.', '?', '!'])
}

fn is_aside(line: &str) -> bool {
    let word = line.split_whitespace().next().unwrap_or_default();
    word.eq_ignore_ascii_case("WEBVTT") || matches!(word, "NOTE" | "STYLE" | "REGION")
}

/// Identifiers are meant to be unique, and may be titles. One that comes twice is a speaker's.
fn identified<'a>(cues: &[Cue<'a>]) -> Vec<Option<&'a str>> {
    let unnumbered = |cue: &Cue<'a>| {
        let is_digit = |c: char| c.is_ascii_digit();
        let name = cue.identifier?;
        let name = name.trim_end_matches(is_digit).strip_suffix(['-', '#', '/']).unwrap_or(name);
        let name =
            name.split_once(' ').filter(|it| it.0.chars().all(is_digit)).map_or(name, |it| it.1);
        Some(name).filter(|it| !is_identifier(it) || it.starts_with("SPEAKER"))
    };
    let places: Vec<_> = cues.iter().map(unnumbered).collect();
    // `cue-1` and `cue-2` are no speaker's.
    let is_series = places.windows(2).all(|pair| pair[0] == pair[1])
        && cues.windows(2).all(|pair| pair[0].identifier != pair[1].identifier);
    let bare = name::in_places(&places).filter(|_| !is_series && are_speakers(&places));
    let speaker = |(at, cue): (usize, &Cue<'a>)| {
        cue.identifier.and_then(quoted).or_else(|| bare.as_ref()?[at])
    };
    cues.iter().enumerate().map(speaker).collect()
}

/// Whether they recur, as titles and lines of speech do not, or are all people's full names.
fn are_speakers(places: &[Option<&str>]) -> bool {
    let counts = name::count(places.iter().flatten().map(|it| it.trim()));
    let is_full = |it: &&str| {
        it.contains(' ')
            && !it.contains(char::is_numeric)
            && name::Name::of(it).is_some_and(|it| it.likeness == name::Likeness::Proper)
    };
    counts.values().any(|&count| count > 1) || counts.len() > 1 && counts.keys().all(is_full)
}

/// A `<v Name>` tag starts a voice, and other tags are dropped.
fn voices(speaker: &str, lines: &[&str]) -> Vec<Voice> {
    let cue = lines.join("\n");
    let mut pieces = cue.split('<');
    let (mut voices, mut voice) =
        (Vec::new(), (speaker, pieces.next().unwrap_or_default().to_owned()));
    for piece in pieces {
        let tagged = piece.split_once('>').filter(|_| !piece.starts_with(char::is_whitespace));
        let Some((tag, words)) = tagged else {
            voice.1.extend(["<", piece]);
            continue;
        };
        match tag.split_once(char::is_whitespace).unwrap_or((tag, "")) {
            (kind, name) if kind == "v" || kind.starts_with("v.") => {
                voices.extend(spoken(std::mem::replace(&mut voice, (name, words.into()))));
            }
            _ => voice.1.push_str(words),
        }
        if voices.len() == MAX_LINES {
            break;
        }
    }
    voices.extend(spoken(voice));
    voices
}

fn spoken((speaker, words): (&str, String)) -> Option<Voice> {
    let unescape =
        |text: &str| html_escape::decode_html_entities(text).replace(DIRECTION_MARKS, "");
    let lines: Vec<_> =
        unescape(&words).lines().map(one_line).filter(|it| !it.is_empty()).collect();
    (!lines.is_empty()).then(|| Voice { speaker: unescape(speaker), lines })
}

/// In a voice that has no speaker yet, each line that starts with `Name:` or `[Name]` starts a voice.
fn split_at_labels(voices: Vec<Voice>) -> Vec<Voice> {
    let sifted = |separator| {
        let labels = voices.iter().flat_map(|voice| {
            voice.lines.iter().enumerate().map(move |(at, line)| {
                let label = voice.speaker.is_empty().then(|| Label::of(line, separator));
                label.flatten().filter(|it| !it.words.is_empty() || at + 1 < voice.lines.len())
            })
        });
        let mut labels: Vec<_> = labels.collect();
        (labels::sift(&mut labels, voices.len(), 0), labels)
    };
    let (do_explain, labels) = match sifted(Separator::Brackets("[", "]")) {
        (true, labels) if labels::are_many(&labels, voices.len()) => (true, labels),
        _ => sifted(Separator::Colon),
    };
    let mut labels = labels.into_iter();
    let mut split: Vec<Voice> = Vec::new();
    for voice in &voices {
        for (at, line) in voice.lines.iter().enumerate() {
            // Captions wrap anywhere, so a later line needs a clear name.
            let counts = |it: &Label| do_explain && at == 0 || labels::stands_alone(it);
            match labels.next().flatten().filter(counts) {
                Some(Label { name, words, .. }) => {
                    let lines = Vec::from_iter((!words.is_empty()).then(|| words.into()));
                    split.push(Voice { speaker: name.text.into(), lines });
                }
                None => match split.last_mut().filter(|_| at > 0) {
                    Some(last) => last.lines.push(line.clone()),
                    None => split
                        .push(Voice { speaker: voice.speaker.clone(), lines: vec![line.clone()] }),
                },
            }
        }
    }
    split
}
