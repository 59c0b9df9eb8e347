//! Decodes a text file that arrives in pieces.

use encoding_rs::{DecoderResult, UTF_8};
use goalsum_base::{Error, Result};

/// Reads UTF-8, or what a byte order mark names. Anything else is refused, never guessed at.
pub struct Decoder {
    decoder: encoding_rs::Decoder,
    bytes_read: usize,
}

impl Default for Decoder {
    fn default() -> Self {
        Self { decoder: UTF_8.new_decoder(), bytes_read: 0 }
    }
}

impl Decoder {
    /// The text that these bytes complete.
    pub fn push(&mut self, bytes: &[u8]) -> Result<String> {
        if self.bytes_read == 0 && bytes.starts_with(b"%PDF-") {
            return Err(Error::input("this is a PDF; extract its text first, as with pdftotext"));
        }
        self.decode(bytes, false)
    }

    /// Fails if the file ends within a character.
    pub fn finish(mut self) -> Result<String> {
        self.decode(&[], true)
    }

    fn decode(&mut self, bytes: &[u8], last: bool) -> Result<String> {
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        let (result, read) =
            self.decoder.decode_to_string_without_replacement(bytes, &mut text, last);
        self.bytes_read += read;
        if text.contains('\0') {
            Err(Error::input("this is not plain text (it has zero bytes); save it as UTF-8 text"))
        } else if result != DecoderResult::InputEmpty {
            let at = self.bytes_read;
            Err(Error::input(format_args!("this is not UTF-8 near byte {at}; save it as UTF-8")))
        } else {
            Ok(text)
        }
    }
}
