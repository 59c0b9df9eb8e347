//! One document's sentence-by-label table, read and written.

use std::io::Write;

use goalsum_base::{Error, Result};
use goalsum_core::labels::Labels;

use super::annotations::Columns;
use super::sheet::{
    BYTE_ORDER_MARK, Row, Sheet, as_text, excerpt, flag, spreadsheet_writer, whole_number,
};
use super::{Document, goal_number, label_name};

const NTH: &str = "nth";
pub const SENTENCE: &str = "sentence";
/// So few sentences may well all have labels, and keep to one after another.
const FEW_ROWS: usize = 10;

/// Whether a column of this name is never a label.
pub fn is_reserved(name: &str) -> bool {
    // A data frame's index is saved under no name, or as unnamed.
    ["", NTH, SENTENCE, "id", "page"].contains(&name.to_lowercase().as_str())
        || name.starts_with("Unnamed: ")
}

pub fn parse(sheet: &Sheet, name: String) -> Result<(Labels, Document)> {
    let sentence = sheet.required_column(&[SENTENCE])?;
    let (nth, annotations) = (sheet.column(&[NTH])?, Columns::of(sheet));
    let rows = in_document_order(&sheet.rows, nth)?;
    let mut document = Document { name, ..Document::default() };
    for row in &rows {
        if row.text(sentence).is_empty() {
            return Err(row.error("the sentence is empty"));
        }
        document.sentences.push(row.text(sentence).to_owned());
        document.annotations.push(annotations.read(row)?);
    }
    if document.annotations.iter().all(|it| *it == Default::default()) {
        document.annotations.clear();
    }
    let (labels, targets) = marked(sheet, SENTENCE, &document.name, &rows)?;
    if nth.is_none() && is_sorted_by_label(&targets, labels.count()) {
        return Err(Error::input(
            "the rows seem to be sorted by label, and read as one document they would give each \
             other's labels away. If they are independent, name the column \"text\" and not \
             \"sentence\"; if they are one document, number them in a column \"nth\"",
        ));
    }
    Ok((labels, Document { targets, ..document }))
}

/// Whether nearly every row has a label, and each label is one unbroken run.
fn is_sorted_by_label(targets: &[bool], labels: usize) -> bool {
    let rows = Vec::from_iter(targets.chunks(labels));
    let runs = |at: usize| rows.chunk_by(|a, b| a[at] == b[at]).filter(|run| run[0][at]).count();
    let labelled = rows.iter().filter(|row| row.contains(&true)).count();
    rows.len() > FEW_ROWS && 10 * labelled >= 9 * rows.len() && (0..labels).all(|at| runs(at) <= 1)
}

/// The labels that have a column of marks beside that of `text`, and `[row][column]` those marks.
pub fn marked(sheet: &Sheet, text: &str, name: &str, rows: &[&Row]) -> Result<(Labels, Vec<bool>)> {
    let (text, annotations) = (sheet.required_column(&[text])?, Columns::of(sheet));
    let is_taken = |at| at == text || annotations.contains(at) || is_reserved(&sheet.header[at]);
    let mut columns: Vec<usize> = (0..sheet.header.len()).filter(|&at| !is_taken(at)).collect();
    let cells = |column| sheet.rows.iter().map(move |row| row.cell(column));
    // Some people mark only the ones. Among written zeros, a blank is a forgotten cell instead.
    let blank_is_zero = !columns.iter().any(|&at| cells(at).any(|cell| flag(cell) == Some(false)));
    let target = |cell: &str| flag(cell).or((blank_is_zero && cell.is_empty()).then_some(false));
    let is_goal = |at: usize| goal_number(&sheet.header[at]).is_some();
    let is_unmarked = |at| cells(at).all(|cell| flag(cell).is_none());
    // Beside goals alone, even an empty column is notes; among queries, it is one without marks.
    let goals_only = columns.iter().any(|&at| is_goal(at))
        && columns.iter().all(|&at| is_goal(at) || is_unmarked(at));
    let is_notes = |&mut at: &mut usize| {
        !is_goal(at) && is_unmarked(at) && (goals_only || cells(at).any(|it| target(it).is_none()))
    };
    for at in columns.extract_if(.., is_notes) {
        let column = &sheet.header[at];
        tracing::warn!("{name:?}: the column {column:?} has no yes or no, and is passed over");
    }
    if columns.is_empty() {
        return Err(Error::input(
            "no column holds labels, which are 0 or 1; to list them by name, head the table \
             \"text,label\"",
        ));
    }
    if columns.iter().all(|&at| is_goal(at)) {
        columns.sort_by_key(|&at| goal_number(&sheet.header[at]));
    }
    let labels = Labels::new(columns.iter().map(|&at| label_name(&sheet.header[at])).collect())?;

    let mut targets = Vec::new();
    for row in rows {
        for &at in &columns {
            let (label, cell) = (&sheet.header[at], row.cell(at));
            targets.push(target(cell).ok_or_else(|| {
                row.error(format_args!("the label {label:?} is {}, not 0 or 1", excerpt(cell)))
            })?);
        }
    }
    Ok((labels, targets))
}

/// A sentence is scored among its neighbours, so a table that was sorted is put back.
fn in_document_order(rows: &[Row], nth: Option<usize>) -> Result<Vec<&Row>> {
    let Some(nth) = nth else { return Ok(rows.iter().collect()) };
    let number = |row: &Row| {
        let cell = row.cell(nth);
        whole_number(cell)
            .ok_or_else(|| row.error(format_args!("nth is {}, not a whole number", excerpt(cell))))
    };
    let mut numbered: Vec<_> =
        rows.iter().map(|row| Ok((number(row)?, row))).collect::<Result<_>>()?;
    numbered.sort_by_key(|&(number, _)| number);
    if let Some([_, (number, row)]) = numbered.array_windows().find(|[a, b]| a.0 == b.0) {
        return Err(row.error(format_args!("nth {number} appears twice; a table is one document")));
    }
    Ok(numbered.into_iter().map(|(_, row)| row).collect())
}

pub fn write(labels: &Labels, document: &Document, mut out: impl Write) -> csv::Result<()> {
    out.write_all(BYTE_ORDER_MARK)?;
    let mut table = spreadsheet_writer(out);
    let names = labels.names().iter().map(|name| as_text(name).into_owned());
    table.write_record([NTH, SENTENCE].map(String::from).into_iter().chain(names))?;
    let rows = document.sentences.iter().zip(document.targets.chunks(labels.count()));
    for (index, (sentence, targets)) in rows.enumerate() {
        table.write_field((index + 1).to_string())?;
        table.write_field(as_text(sentence).as_bytes())?;
        table.write_record(targets.iter().map(|&target| if target { "1" } else { "0" }))?;
    }
    Ok(table.flush()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Result<(Labels, Document)> {
        parse(&Sheet::from_bytes(bytes.as_ref(), &[SENTENCE])?, String::new())
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        let clean = "nth,sentence,6,13\n1,\"Café wells, too.\",1,0\n2,Less coal.,0,1\n";
        let (labels, document) = read(clean).unwrap();
        assert_eq!(labels.names(), ["6", "13"]);
        assert_eq!(document.sentences, ["Café wells, too.", "Less coal."]);
        assert_eq!(document.targets, [true, false, false, true]);

        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let saved = [
            "\u{feff}sep=;\r\nNth;SENTENCE;6;13\r\n1;Café wells, too.;1;0\r\n2;Less coal.;0;1",
            "Sentence\t\t\n\nsentence\tSDG 6\tGoal 13\nCafé wells, too.\tx\t\n\t\t\nLess coal.\t\tX",
            "13,nth,sentence,06,,\rTRUE,2,Less coal.,false,,\r0.0,1,\"Café wells, too.\",1.0,,\r",
            "page,sentence,6,13,Notes\n1,\"Café wells, too.\",x,,\n2,Less coal.,,x,\n",
            "sentence,SDG 6: Clean Water,Goal 13 - Climate Action\n\"Café wells, too.\",x\nLess coal.,,x",
            "sentence,6,13,notes\n\"Café wells, too.\",1,0\nLess coal.,0,1,check this\n",
            ",sentence,6,13,notes\n0,\"Café wells, too.\",1,0,\n1, Less coal. , 0, 1,check this\n",
        ];
        for bytes in saved.map(Vec::from).into_iter().chain([utf16]) {
            assert_eq!(read(&bytes).unwrap(), (labels.clone(), document.clone()));
        }
    }

    #[test]
    fn a_doubtful_table_is_refused_with_its_cause() {
        let cases: [(&[u8], &str); 12] = [
            (b"", "no header row"),
            (b"sentence,6\nCaf\xe9.,1\n", "not UTF-8"),
            (b"sentence,notes\nA.,fine\n", "no column holds labels"),
            (b"sentence,6,SDG 6\nA.,1,0\n", "\"6\" appears twice"),
            (b"sentence,6\r\nA.,1\r\n\r\nB.,2\r\n", "line 4: the label \"6\" is \"2\""),
            (b"sentence,6,7\nA.,0,1\nB.,1,\n", "line 3: the label \"7\" is \"\""),
            (b"sentence,6\n\"A.,1\nB.,0\n", "line 2: the header has 2 cells and this row 1"),
            (b"sentence,6\nA, b.,1\n", "line 2: the header has 2 cells and this row 3"),
            (b"sentence,6\nA.,\nSource: us\n", "line 3: the header has 2 cells and this row 1"),
            (b"sentence,6\n,1\n", "line 2: the sentence is empty"),
            (b"nth,sentence,6\n1,A.,1\n1,B.,0\n", "line 3: nth 1 appears twice"),
            (b"nth,sentence,6\n1,A.,1\nTotal,,1\n", "line 3: nth is \"Total\""),
        ];
        for (bytes, cause) in cases {
            let message = read(bytes).unwrap_err().to_string();
            assert!(message.contains(cause), "{message:?} lacks {cause:?}");
        }
    }

    #[test]
    fn rows_that_are_sorted_by_label_are_refused_unless_they_are_numbered() {
        let table = |first: &str, labels: fn(usize) -> &'static str| {
            let rows = (0..20).map(|nth| format!("{nth},Text {nth}.,{}\n", labels(nth)));
            read(format!("{first},sentence,6,7\n{}", String::from_iter(rows)))
        };
        let sorted = |nth| {
            if nth < 9 {
                "1,0"
            } else if nth < 19 {
                "0,1"
            } else {
                "0,0"
            }
        };
        let message = table("id", sorted).unwrap_err().to_string();
        assert!(message.contains("\"text\"") && message.contains("\"nth\""), "{message}");
        table("nth", sorted).unwrap();
        table("id", |nth| if nth / 5 % 2 == 0 { "1,0" } else { "0,1" }).unwrap();
        table("id", |nth| if nth < 9 { "1,0" } else { "0,0" }).unwrap();
    }

    #[test]
    fn written_text_stays_text_and_reads_back() {
        let labels = Labels::new(vec!["=audits".into()]).unwrap();
        let sentences = ["=1+1", "'=1", "-5% waste", "@all", "'Tis \"so\";=2,\nyes", "+8"];
        let document = Document {
            sentences: sentences.map(String::from).into(),
            targets: vec![true, false, true, false, false, true],
            ..Document::default()
        };
        let mut bytes = Vec::new();
        write(&labels, &document, &mut bytes).unwrap();
        for record in csv::ReaderBuilder::new().has_headers(false).from_reader(&*bytes).records() {
            assert!(!record.unwrap().iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])));
        }
        assert_eq!(read(bytes).unwrap(), (labels, document));
    }
}
