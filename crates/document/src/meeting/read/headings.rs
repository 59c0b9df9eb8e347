//! Speakers who are named on a line above their words. Each function reads the whole text in one
//! such layout, or gives `None` if that does not explain it.

use super::lines::Part;
use super::name::{self, Likeness, Name};
use super::time;

/// Short lines that recur are taken for names only if there is one in so many lines.
const LONGEST_MEAN_TURN: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    /// `Name  0:03`, `[Name] 10:02:15`, `Name (0:03)`
    SetApart,
    /// `Name 0:03`, which "Friday 10:30" also fits.
    Spaced,
    /// `0:03 Name`, which a timed line of speech also fits.
    TimeFirst,
}

fn heading(line: &str) -> Option<(Name<'_>, Shape)> {
    let stamp = time::find(line)?;
    let (before, after) = (name::bare(stamp.before), name::bare(stamp.after));
    // The comma of a date stays, and shows that it is no name.
    let before =
        before.strip_suffix(',').filter(|it| !it.contains(char::is_numeric)).unwrap_or(before);
    let shape = match (before, after) {
        ("", _) => return Some((Name::of(after)?, Shape::TimeFirst)),
        (_, "") if stamp.is_bracketed => Shape::SetApart,
        (_, "") if stamp.before.strip_suffix(' ') == Some(before) => Shape::Spaced,
        (_, "") => Shape::SetApart,
        _ => return None,
    };
    Some((Name::of(before)?, shape))
}

pub fn is_unmistakable(line: &str) -> bool {
    heading(line).is_some_and(|(_, shape)| shape == Shape::SetApart)
}

/// A name and a time share a line, as Otter, Zoom and Teams have them.
pub fn with_times<'a>(lines: &[&'a str]) -> Option<Vec<Part<'a>>> {
    let headings: Vec<_> = lines.iter().map(|line| heading(line)).collect();
    let counts = name::count(headings.iter().flatten().map(|(name, _)| name.text));
    let is_likely = |(name, shape): &(Name, Shape)| {
        let recurs = counts[name.text] > 1 && !name.text.ends_with('.');
        match (name.likeness, shape) {
            (Likeness::Clause, Shape::SetApart) => recurs,
            (Likeness::Clause, _) => false,
            (Likeness::Doubtful, Shape::Spaced | Shape::TimeFirst) => recurs,
            _ => true,
        }
    };
    let headings: Vec<_> = headings.iter().map(|it| it.filter(is_likely)).collect();
    let of_shape = |shape| headings.iter().flatten().filter(move |it| it.1 == shape);
    let shapes = [Shape::TimeFirst, Shape::Spaced, Shape::SetApart];
    let usual = shapes.into_iter().max_by_key(|&shape| of_shape(shape).count())?;
    let cast = name::count(of_shape(usual).map(|(name, _)| name.text));

    let mut parts: Vec<_> = lines.iter().map(|line| Part::Words(line)).collect();
    let (mut has_words, mut named, mut unexplained) = (false, 0, 0);
    for (at, line) in lines.iter().enumerate().rev() {
        let heading = headings[at].filter(|(name, shape)| {
            let is_full_name = name.likeness == Likeness::Proper && name.text.contains(' ');
            cast.contains_key(name.text) || is_full_name && *shape != Shape::TimeFirst
        });
        parts[at] = match heading {
            Some((name, _)) if has_words => Part::Opens(name.text, ""),
            Some((name, Shape::SetApart)) if counts[name.text] > 1 => Part::Nothing,
            // Otter's speakers who were not told apart.
            _ if has_words && time::is_alone(line) => Part::Opens("", ""),
            _ => Part::Words(line),
        };
        has_words = matches!(parts[at], Part::Words(_));
        named += usize::from(parts[at].speaker().is_some());
        let is_timed = |it: time::Stamp| it.is_certain || usual == Shape::TimeFirst;
        unexplained += usize::from(has_words && time::leading(line).is_some_and(is_timed));
    }
    (named > unexplained).then_some(parts)
}

/// A time has a line to itself, with the name on the line above it or else below it.
pub fn stacked<'a>(lines: &[&'a str], is_above: bool) -> Option<Vec<Part<'a>>> {
    let is_time: Vec<_> = lines.iter().map(|line| time::is_alone(line)).collect();
    let times: Vec<_> = (0..lines.len()).filter(|&at| is_time[at]).collect();
    let is_text = |at: &usize| is_time.get(*at) == Some(&false);
    let place = |time: usize| match is_above {
        // A line between two times is what was said at the first.
        true => time.checked_sub(1).filter(|at| is_text(at) && (*at == 0 || !is_time[at - 1])),
        false => Some(time + 1).filter(|at| is_text(at) && is_text(&(at + 1))),
    };
    let places: Vec<_> = times.iter().map(|&time| place(time).map(|at| lines[at])).collect();
    let mut parts: Vec<_> = lines.iter().map(|line| Part::Words(line)).collect();
    for (&time, speaker) in times.iter().zip(name::in_places(&places)?) {
        parts[time] = Part::Opens(speaker.unwrap_or_default(), "");
        if let Some(at) = speaker.and(place(time)) {
            parts[at] = Part::Nothing;
            // Teams shows them in place of a picture, and they are copied with the text.
            if is_above && at > 0 && are_initials(lines[at - 1], lines[at]) {
                parts[at - 1] = Part::Nothing;
            }
        }
    }
    Some(parts)
}

fn are_initials(letters: &str, name: &str) -> bool {
    let initials = name.split_whitespace().filter_map(|word| word.chars().next());
    letters.chars().nth(1).is_some() && initials.eq(letters.chars())
}

/// A name has a line to itself, and there are no times.
pub fn untimed<'a>(lines: &[&'a str]) -> Option<Vec<Part<'a>>> {
    let mut parts: Vec<_> = lines.iter().map(|line| Part::Words(line)).collect();
    let (mut has_words, mut proper) = (false, 0);
    for (part, line) in parts.iter_mut().zip(lines).rev() {
        let name = Name::of(line).filter(|it| has_words && it.likeness >= Likeness::Role);
        // A list's items are short too.
        let name = name.filter(|_| !line.starts_with(['-', '•']) && !line.starts_with("* "));
        has_words = name.is_none();
        if let Some(name) = name {
            *part = Part::Opens(name.text, "");
            proper += usize::from(name.likeness == Likeness::Proper);
        }
    }
    let counts = name::count(parts.iter().filter_map(Part::speaker));
    let recurring = || counts.values().filter(|&&count| count > 1);
    let (all, again): (usize, usize) = (counts.values().sum(), recurring().sum());
    let do_recur = 2 * again > all && again * LONGEST_MEAN_TURN >= lines.len();
    let do_alternate = 2 * proper == lines.len();
    (counts.len() > 1 && (do_recur || do_alternate)).then_some(parts)
}
