//! What a report is called where it stands beside others.

use std::path::Path;

use super::Source;
use super::figures::is_year;
use super::words::{WordList, fold, words};

/// A title of only these words could be any company's.
static GENERIC: WordList = WordList::new(
    "annual sustainability esg csr corporate social responsibility environmental governance and \
     financial non-financial integrated impact progress performance report review statement update \
     the our of geschäftsbericht nachhaltigkeitsbericht bericht rapport annuel informe anual",
);

/// Its own title and year where it has them, and otherwise what its file's name tells.
pub fn title_and_year(Source { document, title, year, .. }: &Source) -> (String, Option<u16>) {
    let stem = Path::new(document).file_stem().and_then(|it| it.to_str()).unwrap_or(document);
    let stem = if document == "-" { "Standard input" } else { stem };
    let is_generic = |word: &str| GENERIC.has(&word.to_lowercase()) || is_year(word);
    let parts = || stem.split(['-', '_', ' ', '.']).filter(|part| !part.is_empty());
    let owner = parts().filter(|part| !is_generic(part)).collect::<Vec<_>>().join(" ");
    let title = match title {
        Some(title) if words(&fold(title)).all(is_generic) && !owner.is_empty() => {
            format!("{owner}: {title}")
        }
        Some(title) => title.clone(),
        None => stem.into(),
    };
    let numbers = stem.split(|c: char| !c.is_ascii_digit());
    (title, year.or_else(|| numbers.filter(|it| is_year(it)).find_map(|it| it.parse().ok())))
}
