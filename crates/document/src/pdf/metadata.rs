//! What a file says of itself: its title, its year and the files that it is a portfolio of.

use hayro_syntax::Pdf;
use hayro_syntax::object::dict::keys::{COLLECTION, EF, EMBEDDED_FILES, F, KIDS, NAMES, UF};
use hayro_syntax::object::{self, Array, Dict, MaybeRef, Object, Stream};
use hayro_syntax::xref::XRef;

use crate::{Document, title};

/// The characters from 0x80 on in which PDFDocEncoding differs from Latin-1.
const UPPER_CODES: &str = "•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\u{fffd}€";

/// One of the file's own strings: Unicode after a byte order mark, and else in PDFDocEncoding.
pub fn decoded(bytes: &[u8]) -> String {
    let character = |&byte: &u8| {
        let upper = byte.checked_sub(0x80).and_then(|at| UPPER_CODES.chars().nth(at.into()));
        upper.unwrap_or(byte.into())
    };
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0.into_owned(),
        None => bytes.iter().map(character).collect(),
    }
}

pub fn catalog(pdf: &Pdf) -> Dict<'_> {
    pdf.xref().get(pdf.xref().root_id()).unwrap_or_default()
}

/// The nodes of a tree of names or numbers, in order.
pub fn nodes(root: Option<Dict<'_>>) -> impl Iterator<Item = Dict<'_>> {
    let mut waiting = Vec::from_iter(root);
    let next = move || {
        let node = waiting.pop()?;
        let kids = Vec::from_iter(node.get::<Array>(KIDS).iter().flat_map(Array::iter::<Dict>));
        waiting.extend(kids.into_iter().rev());
        Some(node)
    };
    // Counted, since a damaged tree may hold itself.
    std::iter::from_fn(next).take(super::MAX_PAGES as usize)
}

/// An array's entries, with `None` for a reference to nothing, where `Array::iter` would stop.
pub fn entries<'a>(array: &Array<'a>, xref: &'a XRef) -> Vec<Option<Object<'a>>> {
    let resolve = |entry| match entry {
        MaybeRef::Ref(reference) => xref.get(reference.into()),
        MaybeRef::NotRef(object) => Some(object),
    };
    array.raw_iter().map(resolve).collect()
}

/// Puts the file's stated title in place of its cover's, and finds its year.
pub fn describe(pdf: &Pdf, document: &mut Document) {
    let stated = pdf.metadata().title.as_ref().and_then(|bytes| title::stated(&decoded(bytes)));
    let made = pdf.metadata().creation_date.as_ref().map(|date| date.year);
    document.year = (stated.as_deref().and_then(title::year_in))
        .or(document.year)
        .or_else(|| title::commonest_year(&document.units, made?))
        .or(made);
    // One word, such as "Report", says less than a cover does.
    let (phrase, word) = (stated.clone().filter(|title| title.contains(' ')), stated);
    document.title = phrase.or(document.title.take()).or(word);
}

/// A portfolio's files by name, each with its bytes unless it is damaged. Other PDFs have none.
pub fn members(pdf: &Pdf) -> impl Iterator<Item = (String, Option<Vec<u8>>)> {
    let catalog = catalog(pdf);
    let names = catalog.get::<Dict>(NAMES).filter(|_| catalog.contains_key(COLLECTION));
    let lists = nodes(names.and_then(|names| names.get(EMBEDDED_FILES)))
        .filter_map(|node| node.get::<Array>(NAMES));
    let files = lists.flat_map(|list| entries(&list, pdf.xref()));
    files.filter_map(|file| file?.into_dict()).map(|file| {
        let name = file.get::<object::String>(UF).or_else(|| file.get(F));
        let name = name.map_or("a file".into(), |name| decoded(name.as_bytes()));
        let stream = file.get::<Dict>(EF).and_then(|it| it.get::<Stream>(F).or_else(|| it.get(UF)));
        let bytes = stream.and_then(|stream| Some(stream.decoded_data().ok()?.to_vec()));
        (goalsum_base::printable(&name), bytes)
    })
}
