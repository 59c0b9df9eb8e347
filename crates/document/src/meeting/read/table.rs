//! A table with a row for each turn: CSV, TSV such as Whisper's, or Markdown's.

use csv::{ReaderBuilder, StringRecord};
use goalsum_base::{Error, Result};

use super::name::{self, Likeness, Name};
use super::time;
use crate::meeting::{MAX_TURNS, Turn};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 10;
const MAX_HEADER_BYTES: usize = 4 << 10;
/// The rows that show whether a column with an unknown header holds the speakers.
const SAMPLE_ROWS: usize = 100;
// Headers without their case, spaces and marks, the best first.
const WORDS: &str = "text transcript transcription utterance spokentext content speech sentence \
    message dialogue dialog statement caption said words comment line texte texto";
const SPEAKERS: &str = "speakername speaker name participantname participant who person author \
    sender from username user speakerlabel speakerid role sprecher locuteur hablante";
const TIMES: &str = "start end time timestamp timecode starttime endtime begin from to";

struct Header {
    separator: u8,
    cells: Vec<String>,
    words: Option<usize>,
    speaker: Option<usize>,
}

impl Header {
    fn of(line: &str, separator: u8) -> Option<Self> {
        let row = reader(line, separator, true).into_records().next()?.ok()?;
        let cells: Vec<_> = row.iter().map(plain).collect();
        let column = |names: &str| {
            names.split(' ').find_map(|name| cells.iter().position(|cell| cell == name))
        };
        // `from` is a time where there is a `to`.
        let speaker = column(SPEAKERS).filter(|&at| cells[at] != "from" || column("to").is_none());
        let (words, has_times) = (column(WORDS), column(TIMES).is_some());
        let known = [words.is_some(), speaker.is_some(), has_times];
        let is_header = known.iter().filter(|&&it| it).count() > 1
            && row.iter().all(|cell| !cell.contains(": "));
        is_header.then_some(Self { separator, cells, words, speaker })
    }
}

fn plain(cell: &str) -> String {
    let unitless = cell.split('(').next().unwrap_or_default();
    unitless.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn reader(text: &str, separator: u8, has_quotes: bool) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).delimiter(separator).quoting(has_quotes);
    builder.trim(csv::Trim::All).from_reader(text.as_bytes())
}

/// `None` if no header is found. What stands above one is the table's title.
pub fn turns(text: &str) -> Option<Result<Vec<Turn>>> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line, end)
    });
    let head = lines.filter(|(line, _)| line.contains(char::is_alphanumeric));
    let (header, end) = head.take(MAX_TITLE_ROWS + 1).find_map(|(line, end)| {
        let separators = SEPARATORS.iter().filter(|_| line.len() <= MAX_HEADER_BYTES);
        Some((separators.filter_map(|&it| Header::of(line, it)).next()?, end))
    })?;
    Some(rows(&header, &text[end..], text[..end].lines().count()))
}

fn rows(header: &Header, text: &str, lines_above: usize) -> Result<Vec<Turn>> {
    let Some(words) = header.words else {
        return Err(Error::input("its table has no known column of words; name that one text"));
    };
    // Whisper and Markdown write a quotation mark as it is.
    let has_quotes = match header.separator {
        b'\t' => header.cells != ["start", "end", "text"],
        separator => separator != b'|' || text.contains("|\""),
    };
    let (mut reader, mut row) = (reader(text, header.separator, has_quotes), StringRecord::new());
    let (mut turns, mut sample, mut start) = (Vec::new(), Vec::new(), 0);
    let unreadable = |_| Error::input("its table cannot be read");
    while turns.len() <= MAX_TURNS && reader.read_record(&mut row).map_err(unreadable)? {
        let end = reader.position().byte() as usize;
        let whole = text.get(std::mem::replace(&mut start, end)..end).unwrap_or_default();
        let raw = whole.trim_start_matches('\n');
        let fault = |cause: &str| {
            let line = lines_above + text[..end - raw.len()].lines().count() + 1;
            Err(Error::input(format_args!("the row at line {line} {cause}")))
        };
        let is_rule = raw.chars().all(|c| c.is_whitespace() || ",;|-:\"".contains(c));
        if is_rule || row.iter().map(plain).eq(header.cells.iter().cloned()) {
            continue;
        } else if raw.trim().contains('\n') && raw.matches('"').count() % 2 == 1 {
            return fault("opens a quotation mark that is never closed");
        } else if row.iter().skip(header.cells.len()).any(|cell| !cell.is_empty()) {
            return fault("has more cells than the header; put its text in quotation marks");
        }
        let Some(said) = row.get(words) else { return fault("has fewer cells than the header") };
        if !said.is_empty() {
            let speaker = header.speaker.and_then(|at| row.get(at)).unwrap_or_default();
            turns.push(Turn::new(name::bare(speaker), said));
            sample.extend(
                (header.speaker.is_none() && sample.len() < SAMPLE_ROWS).then(|| row.clone()),
            );
        }
    }
    match (0..header.cells.len()).find(|&at| at != words && holds_names(&sample, at)) {
        Some(at) => Err(Error::input(format_args!(
            "column {} of its table seems to hold speakers; name it speaker, or remove it",
            at + 1
        ))),
        None => Ok(turns),
    }
}

fn holds_names(rows: &[StringRecord], column: usize) -> bool {
    let is_worded = |cell: &&str| cell.starts_with(char::is_uppercase);
    let cells: Vec<_> = rows.iter().map(|row| row.get(column).filter(is_worded)).collect();
    name::count(cells.iter().flatten().copied()).len() > 1 && name::in_places(&cells).is_some()
}

/// Whether nearly all lines are rows. In speech, a space follows a comma.
pub fn lacks_header(lines: &[&str]) -> bool {
    let is_row = |line: &&&str| {
        let line = time::leading(line).map_or(**line, |stamp| stamp.after);
        line.split_once([',', ';']).is_some_and(|(first, rest)| {
            let first = first.trim_matches('"');
            let is_name = Name::of(first).is_some_and(|it| it.likeness >= Likeness::Role);
            (is_name || !first.contains(char::is_alphabetic))
                && rest.starts_with(|c: char| !c.is_whitespace())
        })
    };
    lines.len() > 1 && 4 * lines.iter().filter(is_row).count() >= 3 * lines.len()
}
