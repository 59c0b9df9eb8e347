//! BERT's tokenizer on words of plain ASCII, without the library's bookkeeping of offsets, which is
//! most of its time. The ids are the library's, and every other word goes through it.
//!
//! This is exact because BERT's normaliser maps a character at a time, and its pre-tokenizer ends a
//! word at every space and punctuation mark, so nothing reaches across one.

use std::collections::HashMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use tokenizers::models::ModelWrapper;
use tokenizers::{NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

/// A piece's bytes, padded with zeros, so that a look-up follows no pointer.
type Key = [u64; 2];

pub struct AsciiWords {
    is_uncased: bool,
    longest_word: usize,
    /// The pieces that start a word, and those that go on with one.
    pieces: [FxHashMap<Key, u32>; 2],
}

impl AsciiWords {
    /// `None` for any tokenizer but BERT's, and for one with added words, which are found first.
    pub fn of(tokenizer: &Tokenizer, vocabulary: &HashMap<String, u32>) -> Option<Self> {
        let is_uncased = match tokenizer.get_normalizer() {
            Some(NormalizerWrapper::BertNormalizer(normalizer)) => normalizer.lowercase,
            Some(_) => return None,
            None => false,
        };
        let (PreTokenizerWrapper::BertPreTokenizer(_), ModelWrapper::WordPiece(model)) =
            (tokenizer.get_pre_tokenizer()?, tokenizer.get_model())
        else {
            return None;
        };
        if tokenizer.get_added_tokens_decoder().values().any(|added| !added.special) {
            return None;
        }
        let pieces = ["", &model.continuing_subword_prefix].map(|prefix| {
            let pieces =
                vocabulary.iter().filter_map(|(it, id)| Some((it.strip_prefix(prefix)?, *id)));
            let fits = |piece: &str| (1..=size_of::<Key>()).contains(&piece.len());
            let plain = pieces.filter(|(piece, _)| fits(piece) && !piece.contains('\0'));
            let entry = |(piece, id): (&str, u32)| {
                let mut padded = [0; size_of::<Key>()];
                padded[..piece.len()].copy_from_slice(piece.as_bytes());
                (key(&padded, piece.len()), id)
            };
            plain.map(entry).collect()
        });
        let longest_word = model.max_input_chars_per_word.min(size_of::<Key>());
        Some(Self { is_uncased, longest_word, pieces })
    }

    /// `library` is the tokenizer that this was made of.
    pub fn encode(&self, text: &str, library: &Tokenizer) -> tokenizers::Result<Vec<u32>> {
        let bytes = self.padded(text);
        let mut ids = Vec::with_capacity(text.len() / 4);
        let mut push = |word: Range<usize>, is_plain: bool| -> tokenizers::Result<()> {
            let before = ids.len();
            if !is_plain || self.word_piece(&bytes, word.clone(), &mut ids).is_none() {
                ids.truncate(before);
                ids.extend(library.encode_fast(&text[word], false)?.get_ids());
            }
            Ok(())
        };
        let (mut start, mut at, mut is_plain) = (0, 0, true);
        while at < text.len() {
            at += bytes[at..].iter().take_while(|it| it.is_ascii_alphanumeric()).count();
            let (mark, gap) = match bytes[at..] {
                _ if at == text.len() => break,
                // Not the form feed, which the normaliser deletes.
                [b' ' | b'\t' | b'\n' | b'\r', ..] => (0, 1),
                [byte, ..] if byte.is_ascii_punctuation() => (1, 1),
                // U+2010 to U+2027: dashes, quotation marks and bullets.
                [0xe2, 0x80, 0x90..=0xa7, ..] => (3, 3),
                _ => {
                    (at, is_plain) = (at + 1, false);
                    continue;
                }
            };
            push(start..at, is_plain)?;
            push(at..at + mark, true)?;
            (start, at, is_plain) = (at + gap, at + gap, true);
        }
        push(start..text.len(), is_plain)?;
        Ok(ids)
    }

    /// In the vocabulary's case, with room to read a whole [`Key`] anywhere.
    fn padded(&self, text: &str) -> Vec<u8> {
        let mut bytes = [text.as_bytes(), &[0; size_of::<Key>()]].concat();
        if self.is_uncased {
            bytes.make_ascii_lowercase();
        }
        bytes
    }

    /// The longest piece that fits, again and again. `None` for a long word or an unknown one.
    fn word_piece(&self, bytes: &[u8], mut rest: Range<usize>, ids: &mut Vec<u32>) -> Option<()> {
        let mut pieces = (rest.len() <= self.longest_word).then_some(&self.pieces[0])?;
        while !rest.is_empty() {
            let found = |length| Some((length, *pieces.get(&key(&bytes[rest.start..], length))?));
            let (length, id) = (1..rest.len() + 1).rev().find_map(found)?;
            ids.push(id);
            (rest.start, pieces) = (rest.start + length, &self.pieces[1]);
        }
        Some(())
    }
}

/// The first `length` bytes, from 1 to 16, in one load.
fn key(padded: &[u8], length: usize) -> Key {
    let all = u128::from_le_bytes(*padded.first_chunk().expect("the text is padded"));
    let kept = all & u128::MAX >> (128 - 8 * length);
    [kept as u64, (kept >> 64) as u64]
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::super::{Tokenizer, character_level};

    /// What the normaliser or the pre-tokenizer treats specially, and words that the vocabulary has.
    const TRICKY: [&str; 30] = [
        " ",
        " ",
        "\t",
        "\r\n",
        "\x0b",
        "\x0c",
        "\0",
        "\x7f",
        "\u{85}",
        "\u{a0}",
        "\u{ad}",
        "\u{301}",
        "\u{323}",
        "\u{200b}",
        "\u{fffd}",
        "’",
        "≠",
        "İ",
        "Σ",
        "ß",
        "é",
        "É",
        "水",
        "[SEP]",
        "[UNK]",
        "##",
        "Water",
        "water",
        "longerthanallowed",
        "co2",
    ];

    fn bert(normalizer: Value, added: Option<&str>) -> Tokenizer {
        let mut json = character_level();
        json["normalizer"] = normalizer;
        json["model"]["max_input_chars_per_word"] = 12.into();
        let vocabulary = json["model"]["vocab"].as_object_mut().unwrap();
        for piece in
            "water Water ##ter longerthanallowed ’ 水 é ##é É σ ##σ ß ##ß ≠ ̸ co2".split(' ')
        {
            vocabulary.insert(piece.into(), vocabulary.len().into());
        }
        json["added_tokens"].as_array_mut().unwrap().extend(added.map(|content| {
            json!({"id": 250, "content": content, "special": false, "normalized": true,
                "single_word": false, "lstrip": false, "rstrip": false})
        }));
        Tokenizer::parse(json.to_string().as_bytes(), 300, &[["[CLS]", "[SEP]"]]).unwrap()
    }

    #[test]
    fn the_ids_are_the_librarys_on_any_text_under_any_settings() {
        let mut random = fastrand::Rng::with_seed(0);
        let normalizers = (0..16).map(|bits| {
            json!({"type": "BertNormalizer", "clean_text": bits & 1 > 0, "lowercase": bits & 2 > 0,
                "handle_chinese_chars": bits & 4 > 0, "strip_accents": (bits & 8 > 0).then_some(false)})
        });
        let mut tokenizers: Vec<_> =
            normalizers.chain([Value::Null]).map(|normalizer| bert(normalizer, None)).collect();
        assert!(tokenizers.iter().all(|it| it.ascii_words.is_some()));
        tokenizers.extend([bert(Value::Null, Some("co2")), bert(json!({"type": "NFKC"}), None)]);
        for tokenizer in &tokenizers {
            for _ in 0..400 {
                let piece = |_| match random.u8(..8) {
                    0 => random.char(..).to_string(),
                    1 => random.char('\0'..'\u{3100}').to_string(),
                    2 => random.char('\u{2000}'..'\u{2030}').to_string(),
                    3..5 => random.char(' '..='~').to_string(),
                    _ => random.choice(TRICKY).unwrap().to_owned(),
                };
                let text: String = (0..24).map(piece).collect();
                let expected = tokenizer.inner.encode_fast(&*text, false).unwrap();
                assert_eq!(tokenizer.pieces(&text).unwrap(), expected.get_ids(), "{text:?}");
            }
        }
    }
}
