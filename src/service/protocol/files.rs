//! Files of keys and certificates, however an editor saved them.

use std::path::Path;

use goalsum_base::{Error, Result};
use goalsum_document::Decoder;

/// A small text file.
pub fn read_text(path: &Path) -> Result<String> {
    let (bytes, mut decoder) = (std::fs::read(path).map_err(Error::io(path))?, Decoder::default());
    let text = decoder.push(&bytes).and_then(|text| Ok(text + &decoder.finish()?));
    text.map_err(|error| error.within(path.display()))
}

pub fn read_certificates(path: &Path) -> Result<Vec<u8>> {
    read_pem(path, "CERTIFICATE")
}

pub fn read_private_key(path: &Path) -> Result<Vec<u8>> {
    read_pem(path, "PRIVATE KEY")
}

fn read_pem(path: &Path, kind: &str) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).map_err(Error::io(path))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let is_locked = text.contains("ENCRYPTED PRIVATE KEY") || text.contains("4,ENCRYPTED");
    let cause = if !text.contains(&format!("{kind}-----")) {
        format!("there is no {} in PEM form here", kind.to_lowercase())
    } else if is_locked {
        "this key has a passphrase; remove it with openssl pkey".into()
    } else {
        return Ok(text.into_owned().into_bytes());
    };
    Err(Error::input(cause).within(path.display()))
}
