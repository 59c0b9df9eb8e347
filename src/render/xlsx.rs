//! The summaries as an Excel workbook. A document's words are only ever text cells.

use goalsum_base::{Error, Result};
use goalsum_core::ranking::{Passage, RankedReport, RankedSummary, Reports};
use rust_xlsxwriter::{Format, FormatAlign, Workbook, Worksheet, XlsxError};

use super::wording::{cite, foreign_note, listed, quote, shortened, title};

/// A little below what Excel takes in a cell.
const CELL_BYTES: usize = 32_000;
/// What a cell takes in memory and as XML, beside its text.
const CELL_OVERHEAD: usize = 200;

enum Cell {
    Text(String),
    /// With its number format.
    Number(f64, &'static str),
    Empty,
}

fn text(text: impl ToString) -> Cell {
    Cell::Text(text.to_string())
}

fn whole(number: impl TryInto<u32>) -> Cell {
    number.try_into().map_or(Cell::Empty, |number| Cell::Number(number.into(), "0"))
}

/// Three sheets: every passage, the passages side by side, and each report's coverage.
pub fn workbook(reports: &Reports) -> Result<Vec<u8>> {
    let write = || {
        let mut book = Workbook::new();
        book.push_worksheet(passages(reports)?);
        book.push_worksheet(side_by_side(&reports.documents)?);
        book.push_worksheet(coverage(reports)?);
        book.save_to_buffer()
    };
    write().map_err(|cause| Error::limit(cause).within("the workbook"))
}

/// About the memory that [`workbook`] needs. Its cells repeat names and passages, so that may be far
/// more than the reports take.
pub fn workbook_bytes(Reports { documents, failures }: &Reports) -> usize {
    let quoted = |summary: &RankedSummary| -> usize {
        let bytes = |it: &Passage| it.text.len() + it.printed_page.as_ref().map_or(0, String::len);
        summary.passages.iter().map(bytes).sum()
    };
    let of_report = |report: &RankedReport| {
        let row = 13 * CELL_OVERHEAD + report.document.len() + report.title.len();
        let listed = |it: &RankedSummary| it.passages.len() * (row + it.title.len()) + quoted(it);
        let compared =
            |goal: &RankedSummary| 3 * CELL_OVERHEAD + same_goal(report, goal).map_or(0, quoted);
        row + report.summaries.iter().map(listed).sum::<usize>()
            + goals(documents).iter().map(compared).sum::<usize>()
    };
    documents.iter().map(of_report).sum::<usize>() + failures.len() * 2 * CELL_OVERHEAD
}

fn passages(reports: &Reports) -> Result<Worksheet, XlsxError> {
    let columns = [
        ("Goal", 7),
        ("Goal title", 24),
        ("Rank", 7),
        ("Passage", 90),
        ("Page", 7),
        ("Printed page", 14),
        ("Statement", 12),
        ("Targets", 10),
        ("Language", 11),
        ("Score", 8),
    ];
    let row = |report, summary: &RankedSummary, rank: usize, passage: &Passage| {
        let own = [
            whole(summary.goal.0),
            text(&summary.title),
            whole(rank + 1),
            text(&passage.text),
            passage.page.map_or(Cell::Empty, whole),
            passage.printed_page.as_ref().map_or(Cell::Empty, text),
            passage.statement.map_or(Cell::Empty, text),
            text(listed(&passage.targets)),
            passage.language.as_ref().map_or(Cell::Empty, text),
            Cell::Number(passage.score.into(), "0.00"),
        ];
        names(report).into_iter().chain(own).collect()
    };
    let rows = reports.documents.iter().flat_map(|report| {
        report.summaries.iter().flat_map(move |summary| {
            summary.passages.iter().enumerate().map(move |(at, it)| row(report, summary, at, it))
        })
    });
    sheet("Passages", NAMES.into_iter().chain(columns), rows)
}

fn side_by_side(reports: &[RankedReport]) -> Result<Worksheet, XlsxError> {
    let heading = |report: &RankedReport| match report.year.map(|year| year.to_string()) {
        Some(year) if !report.title.contains(&year) => (format!("{} ({year})", report.title), 70),
        _ => (report.title.clone(), 70),
    };
    let cited = |passage: &Passage| match cite(passage) {
        Some(pages) => format!("{} ({pages})", quote(passage)),
        None => quote(passage),
    };
    let row = |goal: &RankedSummary| {
        let cell = |report| match same_goal(report, goal).filter(|it| it.count > 0) {
            Some(own) => text(own.passages.iter().map(cited).collect::<Vec<_>>().join("\n\n")),
            None => text("No match"),
        };
        [text(title(goal))].into_iter().chain(reports.iter().map(cell)).collect()
    };
    let columns = [("Goal".into(), 28)].into_iter().chain(reports.iter().map(heading));
    sheet("Side by side", columns, goals(reports).iter().map(row))
}

fn coverage(Reports { documents, failures }: &Reports) -> Result<Worksheet, XlsxError> {
    let goals = goals(documents);
    let totals = [("Notes", 30), ("Sentences", 12), ("Selected", 11)];
    let columns = NAMES.into_iter().chain(totals).map(|(name, width)| (name.to_owned(), width));
    let figures = |figure| goals.iter().map(move |it| (format!("{}, {figure}", title(it)), 16));
    let row = |report: &RankedReport| {
        let notes: Vec<_> = report.warnings.iter().cloned().chain(foreign_note(report)).collect();
        let totals = [text(notes.join("\n")), whole(report.sentences), whole(report.selected)];
        let own = || goals.iter().map(|goal| same_goal(report, goal));
        let shares = own().map(|it| it.map_or(Cell::Empty, |it| Cell::Number(it.share, "0.0%")));
        let counts = own().map(|it| it.map_or(Cell::Empty, |it| whole(it.count)));
        names(report).into_iter().chain(totals).chain(shares).chain(counts).collect()
    };
    let unread = (failures.iter())
        .map(|it| vec![text(&it.document), Cell::Empty, Cell::Empty, text(&it.error)]);
    let columns = columns.chain(figures("share")).chain(figures("sentences"));
    sheet("Coverage", columns, documents.iter().map(row).chain(unread))
}

const NAMES: [(&str, u8); 3] = [("Document", 24), ("Title", 32), ("Year", 7)];

fn names(report: &RankedReport) -> [Cell; 3] {
    [text(&report.document), text(&report.title), report.year.map_or(Cell::Empty, whole)]
}

fn goals(reports: &[RankedReport]) -> &[RankedSummary] {
    reports.first().map_or(&[], |first| &first.summaries)
}

fn same_goal<'a>(report: &'a RankedReport, goal: &RankedSummary) -> Option<&'a RankedSummary> {
    report.summaries.iter().find(|it| it.goal == goal.goal)
}

/// `columns` are headings with their widths in characters.
fn sheet(
    name: &str,
    columns: impl Iterator<Item = (impl AsRef<str>, u8)>,
    rows: impl Iterator<Item = Vec<Cell>>,
) -> Result<Worksheet, XlsxError> {
    let plain = Format::new().set_align(FormatAlign::Top);
    // With the prefix, even a cell that is edited does not become a formula or a date.
    let words = plain.clone().set_text_wrap().set_quote_prefix();
    let heading = words.clone().set_bold();
    let (mut sheet, mut last) = (Worksheet::new(), (0, 0));
    sheet.set_name(name)?.set_freeze_panes(1, 1)?;
    // A sheet refuses a row or a column long before these counters could overflow.
    for (column, (name, width)) in (0..).zip(columns) {
        sheet.write_string_with_format(
            0,
            column,
            shortened(name.as_ref(), CELL_BYTES),
            &heading,
        )?;
        sheet.set_column_width(column, width)?;
        last.1 = column;
    }
    for (row, cells) in (1..).zip(rows) {
        for (column, cell) in (0..).zip(cells) {
            match cell {
                Cell::Text(text) => sheet.write_string_with_format(
                    row,
                    column,
                    shortened(&text, CELL_BYTES),
                    &words,
                ),
                Cell::Number(number, format) => {
                    let format = plain.clone().set_num_format(format);
                    sheet.write_number_with_format(row, column, number, &format)
                }
                Cell::Empty => continue,
            }?;
        }
        last.0 = row;
    }
    sheet.autofilter(0, 0, last.0, last.1)?;
    Ok(sheet)
}
