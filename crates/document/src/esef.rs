//! An ESEF package: a zip file with the report as XHTML, beside a taxonomy that has none of its text.

use goalsum_base::{Error, Result, printable};

use crate::archive::{Archive, resolve};
use crate::{Document, Job, html};

/// The entries that make up the report, in order.
pub fn reports(names: &[String]) -> Vec<String> {
    let is_page = |name: &&String| {
        [".xhtml", ".html", ".htm"].iter().any(|ending| name.ends_with(ending))
            && !name.split('/').any(|step| step.starts_with('.') || step == "__macosx")
    };
    let mut pages: Vec<String> = names.iter().filter(is_page).cloned().collect();
    // Packages often hold the report a second time, inside a viewer.
    let preferences: [fn(&String) -> bool; 3] = [
        |name| name.split('/').any(|step| step == "reports"),
        |name| !name.rsplit('/').next().is_some_and(|file| file.contains("viewer")),
        |name| name.ends_with(".xhtml") || name.split('/').any(|step| step == "reports"),
    ];
    for is_preferred in preferences {
        if pages.iter().any(is_preferred) {
            pages.retain(is_preferred);
        }
    }
    // "part10" follows "part9".
    pages.sort_by_cached_key(|name| {
        (name.replace(|c: char| c.is_ascii_digit(), ""), name.len(), name.clone())
    });
    pages.dedup();
    pages
}

/// The pages of each file follow those of the one before it.
pub fn read(archive: &mut Archive, reports: &[String], job: Job) -> Result<Document> {
    let mut whole = Document::default();
    for name in reports {
        let bytes = archive.part(name)?.unwrap_or_default();
        let mut failure: Option<Error> = None;
        let mut stylesheet = |href: &str| {
            archive.part(&resolve(name, href)).map_err(|error| failure = Some(error)).ok()?
        };
        let part = html::read(bytes, &mut stylesheet, job);
        let mut part = failure.map_or(part, Err).map_err(|error| error.within(printable(name)))?;
        if part.units.is_empty() {
            whole.warnings.push(format!("{} shows no text", printable(name)));
        }
        let pages = part.units.iter_mut().filter_map(|unit| Some(&mut unit.page.as_mut()?.number));
        let pages = pages.chain(part.left_out.iter_mut().map(|it| &mut it.page));
        pages.filter(|page| **page > 0).for_each(|page| *page += whole.pages);
        whole.pages += part.pages;
        whole.units.append(&mut part.units);
        whole.left_out.append(&mut part.left_out);
        whole.warnings.append(&mut part.warnings);
        (whole.title, whole.year) = (whole.title.or(part.title), whole.year.or(part.year));
    }
    if reports.len() > 1 {
        let (count, names) = (reports.len(), printable(&reports.join(", ")));
        whole.warnings.push(format!("the package's {count} files are read as one: {names}"));
    }
    html::with_text(whole)
}
