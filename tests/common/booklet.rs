//! A plain PDF for the tests of what is done with one: a line to a paragraph, in one column.

use pdf_writer::types::NumberingStyle;
use pdf_writer::writers::PageLabel;
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str};

/// What the first page calls itself.
pub const FIRST_PRINTED: u32 = 11;

/// An empty page is a picture. `ballast` is bytes that no page uses.
pub fn booklet(pages: &[Vec<String>], ballast: usize) -> Vec<u8> {
    let mut ids = (1..).map(Ref::new);
    let [catalog, tree, font, label, picture, unused] = [(); 6].map(|()| ids.next().unwrap());
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(tree).page_labels().nums().insert(0, label);
    let mut numbering = pdf.indirect(label).start::<PageLabel>();
    numbering.style(NumberingStyle::Arabic).offset(FIRST_PRINTED as i32);
    numbering.finish();
    pdf.type1_font(font).base_font(Name(b"Helvetica"));
    let mut image = pdf.image_xobject(picture, &[128]);
    image.width(1).height(1).bits_per_component(8).color_space().device_gray();
    image.finish();
    pdf.stream(unused, &vec![0; ballast]);

    let mut kids = Vec::new();
    for lines in pages {
        let [id, stream] = [(); 2].map(|()| ids.next().unwrap());
        let mut content = Content::new();
        if lines.is_empty() {
            content.transform([595.0, 0.0, 0.0, 842.0, 0.0, 0.0]).x_object(Name(b"P"));
        }
        for (row, line) in lines.iter().enumerate() {
            content.begin_text().set_font(Name(b"F"), 9.0);
            content
                .next_line(50.0, 650.0 - 30.0 * row as f32)
                .show(Str(line.as_bytes()))
                .end_text();
        }
        pdf.stream(stream, &content.finish());
        let mut page = pdf.page(id);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, 595.0, 842.0)).contents(stream);
        let mut resources = page.resources();
        resources.fonts().pair(Name(b"F"), font);
        resources.x_objects().pair(Name(b"P"), picture);
        kids.push(id);
    }
    pdf.pages(tree).count(kids.len() as i32).kids(kids);
    pdf.finish()
}

/// Three pages of six sentences.
pub fn pages() -> Vec<Vec<String>> {
    super::sentences(18, 7).chunks(6).map(Vec::from).collect()
}
