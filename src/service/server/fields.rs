//! Walks a protobuf message without decoding it.
//!
//! Decoded whole, a message can take dozens of times its size: two bytes are an empty string. So
//! the fields that carry a document stay where they arrived, and are read a piece at a time.

use std::ops::Range;

use goalsum_base::{Error, Result};
use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::limits::MAX_OPTIONS_BYTES;

pub struct Field {
    pub tag: u32,
    /// Where its value starts, if that is a string, bytes or a message.
    pub start: Option<usize>,
    pub end: usize,
}

/// The field that begins `at` this byte.
pub fn field(message: &[u8], at: usize) -> Result<Field> {
    let mut rest = &message[at..];
    // Short strings, of which there can be millions.
    if let [key @ 8..0x80, length @ ..0x80, ref value @ ..] = *rest
        && key & 7 == WireType::LengthDelimited as u8
        && length as usize <= value.len()
    {
        return Ok(Field {
            tag: key as u32 >> 3,
            start: Some(at + 2),
            end: at + 2 + length as usize,
        });
    }
    let (tag, wire_type) = decode_key(&mut rest).map_err(Error::input)?;
    let mut value = rest;
    skip_field(wire_type, tag, &mut rest, DecodeContext::default()).map_err(Error::input)?;
    let is_delimited = wire_type == WireType::LengthDelimited && decode_varint(&mut value).is_ok();
    let start = is_delimited.then(|| message.len() - value.len());
    Ok(Field { tag, start, end: message.len() - rest.len() })
}

/// Decodes all of a message but the fields with tags up to `last_bulk`, which `visit` is shown.
pub fn decode_around<M: Message + Default>(
    message: &[u8],
    last_bulk: u32,
    mut visit: impl FnMut(u32, Range<usize>) -> Result<()>,
) -> Result<M> {
    let (mut at, mut others) = (0, Vec::new());
    while at < message.len() {
        let Field { tag, start, end } = field(message, at)?;
        match start {
            Some(start) if tag <= last_bulk => visit(tag, start..end)?,
            _ if others.len() + (end - at) > MAX_OPTIONS_BYTES => {
                return Err(Error::limit(format_args!(
                    "max_options_bytes: the options are over the limit of {MAX_OPTIONS_BYTES} bytes"
                )));
            }
            _ => others.extend_from_slice(&message[at..end]),
        }
        at = end;
    }
    M::decode(&others[..]).map_err(Error::input)
}
