//! The address by which the page opens a PDF.

use std::path::{Component, Path};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');

/// From the page's `folder`, so that the two can be moved or sent together; or in full, if that
/// folder is unknown or on another drive. Both paths are canonical.
pub fn link(file: &Path, folder: Option<&Path>) -> String {
    let shared = |folder: &Path| {
        file.components().zip(folder.components()).take_while(|(one, other)| one == other).count()
    };
    let (start, skip) = match folder.map(|folder| (folder.components().count(), shared(folder))) {
        Some((depth, shared @ 1..)) => (format!(".{}", "/..".repeat(depth - shared)), shared),
        _ => ("file://".into(), 0),
    };
    file.components().skip(skip).fold(start, |link, part| match part {
        Component::Normal(name) => {
            format!("{link}/{}", percent_encode(name.as_encoded_bytes(), RESERVED))
        }
        Component::Prefix(drive) => {
            format!("{link}/{}", drive.as_os_str().to_string_lossy().trim_start_matches(r"\\?\"))
        }
        _ => link,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_leads_from_the_page_to_its_file_whatever_the_name() {
        for (file, folder, expected) in [
            ("/a/b/c.pdf", Some("/a/b"), "./c.pdf"),
            ("/a/b/c.pdf", Some("/a/d/e"), "./../../b/c.pdf"),
            ("/a/javascript:#1 é.pdf", Some("/a"), "./javascript%3A%231%20%C3%A9.pdf"),
            ("/a b/c.pdf", None, "file:///a%20b/c.pdf"),
        ] {
            assert_eq!(link(Path::new(file), folder.map(Path::new)), expected);
        }
    }
}
