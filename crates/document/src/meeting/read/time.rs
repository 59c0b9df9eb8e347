//! Time stamps, as tools write them. Only their shape matters: their values are never read.

/// No speaker's name puts a stamp further into its line.
const REACH: usize = 200;
const LONGEST_FIGURE: usize = 40;
const MONTHS: &str = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec";
const ARROWS: [&str; 5] = ["-->", "->", "-", "–", "—"];

pub struct Stamp<'a> {
    pub before: &'a str,
    pub after: &'a str,
    pub is_bracketed: bool,
    /// Whether it has a start, an arrow and an end, as a caption's has.
    pub is_cue: bool,
    /// Whether nobody would say it, as they might "10:30".
    pub is_certain: bool,
}

/// The stamp that opens a text, such as `0:03`, `[10:01 AM]` or `[00:03.000 --> 00:09.000]`.
pub fn leading(text: &str) -> Option<Stamp<'_>> {
    let start = text.trim_start_matches(['*', '@', '#', ' ']);
    let inside = start.strip_prefix(['[', '(']).map(str::trim_start);
    let rest = match inside {
        Some(inside) => {
            let rest = span(inside)
                .or_else(|| range(inside, seconds))
                .or_else(|| clock(worded_date(inside)?))?;
            rest.trim_start().strip_prefix([']', ')'])?
        }
        None => span(start)?,
    };
    let stamp = &start[..start.len() - rest.len()];
    let is_cue = stamp.contains('>');
    let has_hours = stamp.split([' ', '-']).any(|clock| clock.matches(':').count() > 1);
    Some(Stamp {
        before: "",
        after: if text.starts_with('*') { rest.trim_start_matches('*') } else { rest },
        is_bracketed: inside.is_some(),
        is_cue,
        is_certain: inside.is_some() || has_hours || is_cue,
    })
}

/// The first stamp of a line, if it comes early enough to follow a name.
pub fn find(line: &str) -> Option<Stamp<'_>> {
    let mut starts = line.char_indices().take(REACH).filter(|&(at, c)| {
        let is_word = || at == 0 || line[..at].ends_with([' ', '\t', '\u{a0}', '*', ']', '@']);
        matches!(c, '[' | '(') || (c.is_ascii_digit() || c == '-') && is_word()
    });
    starts.find_map(|(at, _)| Some(Stamp { before: &line[..at], ..leading(&line[at..])? }))
}

pub fn is_alone(line: &str) -> bool {
    leading(line).is_some_and(|stamp| stamp.words().is_empty())
}

impl<'a> Stamp<'a> {
    /// What follows it and any dash or bar.
    pub fn words(&self) -> &'a str {
        let after = self.after.trim_start();
        let parted = after.strip_prefix(['-', '–', '—', '|', ':']);
        let parted = parted.filter(|it| it.is_empty() || it.starts_with(char::is_whitespace));
        parted.unwrap_or(after).trim_start()
    }
}

// Each of these gives what follows its part of a stamp.

fn span(text: &str) -> Option<&str> {
    range(text, moment).or_else(|| moment(text))
}

fn range(text: &str, end: fn(&str) -> Option<&str>) -> Option<&str> {
    let rest = end(text)?.trim_start();
    end(ARROWS.iter().find_map(|arrow| rest.strip_prefix(arrow))?.trim_start())
}

fn moment(text: &str) -> Option<&str> {
    date(text).and_then(clock).or_else(|| clock(text))
}

fn clock(text: &str) -> Option<&str> {
    // Teams counts backwards from where a transcript was started, with a minus on any part.
    let (clock, rest) = figure(text, ":.,-")?;
    let half = |name: &&str| {
        let (half, rest) = rest.trim_start().split_at_checked(name.len())?;
        (half.eq_ignore_ascii_case(name) && !rest.starts_with(char::is_alphanumeric))
            .then_some(rest)
    };
    let rest = ["am", "pm", "a.m.", "p.m.", "z"].iter().find_map(half).unwrap_or(rest);
    let is_dotted = clock.split('.').map(str::len).eq([2; 3]);
    ((clock.contains(':') || is_dotted) && !rest.starts_with(char::is_alphanumeric)).then_some(rest)
}

fn date(text: &str) -> Option<&str> {
    let (date, rest) = figure(text, "/.-")?;
    let rest = rest.trim_start_matches(',').strip_prefix([' ', 'T'])?;
    (date.split(['/', '.', '-']).count() == 3).then_some(rest)
}

/// As in `Jan 5, 2026, ` or `5 January `.
fn worded_date(text: &str) -> Option<&str> {
    let is_month = |word: &&str| word.get(..3).is_some_and(|it| MONTHS.split(' ').any(|m| m == it));
    let is_number = |word: &&str| word.trim_end_matches([',', ' ']).parse::<u16>().is_ok();
    let words = || text.split_inclusive(' ').take(3).take_while(|it| is_month(it) || is_number(it));
    words().any(|it| is_number(&it)).then(|| &text[words().map(str::len).sum()..])
}

fn seconds(text: &str) -> Option<&str> {
    let (_, rest) = figure(text, ".").filter(|(seconds, _)| seconds.contains('.'))?;
    Some(rest.strip_prefix('s').unwrap_or(rest))
}

/// Digits with these marks between them, and what follows.
fn figure<'a>(text: &'a str, marks: &str) -> Option<(&'a str, &'a str)> {
    let is_digit = |c: char| c.is_ascii_digit();
    let run = text.chars().take(LONGEST_FIGURE).take_while(|&c| is_digit(c) || marks.contains(c));
    let figure = text[..run.count()].trim_end_matches(|c| !is_digit(c));
    let is_figure = figure.strip_prefix('-').unwrap_or(figure).starts_with(is_digit);
    is_figure.then(|| text.split_at(figure.len()))
}
