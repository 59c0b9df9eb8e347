//! BERT's tokenizer on words of plain ASCII, without the library's bookkeeping of offsets, which is
//! nine tenths of its time. The ids are the library's, and every other word goes through it.
//!
//! This is exact because BERT's normaliser maps a character at a time, and its pre-tokenizer ends a
//! word at every ASCII space and punctuation mark, so nothing reaches across one.

use tokenizers::models::ModelWrapper;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::{Model, NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

pub struct AsciiWords<'a> {
    tokenizer: &'a Tokenizer,
    vocabulary: &'a WordPiece,
    is_uncased: bool,
}

impl<'a> AsciiWords<'a> {
    /// `None` for any tokenizer but BERT's. The caller must know that it has no added words.
    pub fn of(tokenizer: &'a Tokenizer) -> Option<Self> {
        let is_uncased = match tokenizer.get_normalizer() {
            Some(NormalizerWrapper::BertNormalizer(normalizer)) => normalizer.lowercase,
            Some(_) => return None,
            None => false,
        };
        match (tokenizer.get_pre_tokenizer()?, tokenizer.get_model()) {
            (PreTokenizerWrapper::BertPreTokenizer(_), ModelWrapper::WordPiece(vocabulary)) => {
                Some(Self { tokenizer, vocabulary, is_uncased })
            }
            _ => None,
        }
    }

    pub fn encode(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        let folded = self.is_uncased.then(|| text.to_ascii_lowercase());
        let text = folded.as_deref().unwrap_or(text);
        let mut ids = Vec::with_capacity(text.len() / 4);
        let (mut start, mut is_plain) = (0, true);
        for (at, byte) in text.bytes().chain([b' ']).enumerate() {
            if byte.is_ascii_alphanumeric() {
                continue;
            }
            // Not the form feed, which the normaliser deletes.
            let is_space = matches!(byte, b' ' | b'\t' | b'\n' | b'\r');
            if !is_space && !byte.is_ascii_punctuation() {
                is_plain = false;
                continue;
            }
            match &text[start..at] {
                "" => {}
                word if is_plain => self.push_plain(word, &mut ids)?,
                word => ids.extend(self.tokenizer.encode_fast(word, false)?.get_ids()),
            }
            if !is_space {
                self.push_plain(&text[at..=at], &mut ids)?;
            }
            (start, is_plain) = (at + 1, true);
        }
        Ok(ids)
    }

    fn push_plain(&self, word: &str, ids: &mut Vec<u32>) -> tokenizers::Result<()> {
        let fits = word.len() <= self.vocabulary.max_input_chars_per_word;
        match self.vocabulary.token_to_id(word).filter(|_| fits) {
            Some(id) => ids.push(id),
            None => ids.extend(self.vocabulary.tokenize(word)?.iter().map(|piece| piece.id)),
        }
        Ok(())
    }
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
        Tokenizer::parse(json.to_string().as_bytes(), 300, ["[CLS]", "[SEP]"]).unwrap()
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
        assert!(tokenizers.iter().all(|it| it.ascii_words().is_some()));
        tokenizers.extend([bert(Value::Null, Some("co2")), bert(json!({"type": "NFKC"}), None)]);
        for tokenizer in &tokenizers {
            for _ in 0..400 {
                let piece = |_| match random.u8(..8) {
                    0 => random.char(..).to_string(),
                    1 => random.char('\0'..'\u{3100}').to_string(),
                    2..5 => random.char(' '..='~').to_string(),
                    _ => random.choice(TRICKY).unwrap().to_owned(),
                };
                let text: String = (0..24).map(piece).collect();
                let expected = tokenizer.inner.encode_fast(&*text, false).unwrap();
                assert_eq!(tokenizer.pieces(&text).unwrap(), expected.get_ids(), "{text:?}");
            }
        }
    }
}
