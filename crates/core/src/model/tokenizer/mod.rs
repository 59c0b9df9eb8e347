//! Sentences into token ids, with nothing padded, truncated or dropped.

mod ascii;

use std::sync::Arc;

use goalsum_backend::Batch;
use goalsum_base::{Error, Result};
use tokenizers::models::ModelWrapper;
use tokenizers::models::unigram::Unigram;
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::{
    DecoderWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, TokenizerImpl,
};

use ascii::AsciiWords;

#[derive(Clone)]
pub struct Tokenizer {
    inner: Arc<tokenizers::Tokenizer>,
    ascii_words: Option<Arc<AsciiWords>>,
    /// The special tokens that its model would find in text, each with the ids of its characters.
    spelled_out: Arc<[(u32, Vec<u32>)]>,
    markers: [&'static str; 2],
    cls: u32,
    sep: u32,
}

impl Tokenizer {
    /// Reads a `tokenizer.json` whose ids must index a table of `vocabulary` words. Its
    /// markers are the first of these pairs that it has.
    pub fn parse(json: &[u8], vocabulary: usize, markers: &[[&'static str; 2]]) -> Result<Self> {
        let mut inner = read(json).map_err(Error::model)?;
        // Some files, MiniLM's among them, pad and cut every input to 128 tokens.
        inner.with_padding(None).with_truncation(None).map_err(Error::model)?;
        // So that a "[SEP]" in the text is text.
        inner.set_encode_special_tokens(true);
        let (pieces, added) = (inner.get_vocab(false), inner.get_added_tokens_decoder());
        if let Some(id) =
            pieces.values().chain(added.keys()).max().filter(|&&id| id as usize >= vocabulary)
        {
            return Err(Error::model(format_args!(
                "it has id {id}, and the encoder only {vocabulary} words"
            )));
        }
        let found = |&pair: &[&'static str; 2]| {
            Some((pair, inner.token_to_id(pair[0])?, inner.token_to_id(pair[1])?))
        };
        let Some((markers, cls, sep)) = markers.iter().find_map(found) else {
            return Err(Error::model(format_args!("it has no {}", markers[0].join(" and "))));
        };
        // Only an export's readers use it, and they must mark a sentence as we do.
        if inner.encode_fast("", true).map_err(Error::model)?.get_ids() != [cls, sep] {
            let [first, last] = markers.map(String::from);
            inner.with_post_processor(Some(BertProcessing::new((last, sep), (first, cls))));
        }
        let (ascii_words, spelled_out) =
            (AsciiWords::of(&inner, &pieces).map(Arc::new), spelled_out(&inner));
        Ok(Self { inner: Arc::new(inner), ascii_words, spelled_out, markers, cls, sep })
    }

    /// A sentence as `[CLS] pieces [SEP]`, cut into equal parts if that passes `max_tokens`.
    pub fn parts(&self, sentence: &str, max_tokens: usize) -> Result<Vec<Vec<u32>>> {
        let pieces = self.pieces(sentence).map_err(Error::model)?;
        let mut pieces = &pieces[..];
        let count = pieces.len().div_ceil(max_tokens - Batch::MIN_SENTENCE_TOKENS).max(1);
        let parts = (1..=count).rev().map(|parts_left| {
            // Where the lengths differ, the earlier parts are the longer.
            let (part, rest) = pieces.split_at(pieces.len().div_ceil(parts_left));
            pieces = rest;
            [&[self.cls], part, &[self.sep]].concat()
        });
        Ok(parts.collect())
    }

    fn pieces(&self, text: &str) -> tokenizers::Result<Vec<u32>> {
        match &self.ascii_words {
            Some(quick) => quick.encode(text, &self.inner),
            None => Ok(self.spell_out(self.inner.encode_fast(text, false)?.get_ids())),
        }
    }

    fn spell_out(&self, ids: &[u32]) -> Vec<u32> {
        let spelling = |id| self.spelled_out.iter().find(|(special, _)| *special == id);
        let spelled =
            ids.iter().flat_map(|id| spelling(*id).map_or(std::slice::from_ref(id), |it| &it.1));
        spelled.copied().collect()
    }

    /// The tokens that open and close a sentence.
    pub fn markers(&self) -> [&'static str; 2] {
        self.markers
    }

    /// The token that Python pads a batch with. It is masked, so any will do.
    pub fn padding(&self) -> &'static str {
        let own = if self.markers[0] == "<s>" { "<pad>" } else { "[PAD]" };
        if self.inner.token_to_id(own).is_some() { own } else { self.markers[1] }
    }

    /// The thesis's `[L1]`, which opens a query: an entry that BERT's vocabularies leave free.
    pub fn query_marker(&self) -> u32 {
        self.inner.token_to_id("[unused0]").unwrap_or(self.cls)
    }

    /// The tokenizer as it runs, as a `tokenizer.json`.
    pub fn to_json(&self) -> Result<String> {
        self.inner.to_string(false).map_err(Error::model)
    }
}

/// The library's own reader, which takes any model, builds the vocabulary three times over. The
/// reader of one model builds it once, and stops at another's `type`.
fn read(json: &[u8]) -> tokenizers::Result<tokenizers::Tokenizer> {
    type Of<M> = TokenizerImpl<
        M,
        NormalizerWrapper,
        PreTokenizerWrapper,
        PostProcessorWrapper,
        DecoderWrapper,
    >;
    (serde_json::from_slice::<Of<WordPiece>>(json).map(Into::into))
        .or_else(|_| serde_json::from_slice::<Of<Unigram>>(json).map(Into::into))
        .or_else(|_| tokenizers::Tokenizer::from_bytes(json))
}

/// A Unigram model has its special tokens among its pieces, and at the best score.
fn spelled_out(tokenizer: &tokenizers::Tokenizer) -> Arc<[(u32, Vec<u32>)]> {
    let is_unigram = matches!(tokenizer.get_model(), ModelWrapper::Unigram(_));
    let added = tokenizer.get_added_tokens_decoder().into_iter();
    // What it cannot read comes out as `<unk>` too.
    let special = added.filter(|(_, it)| is_unigram && it.special && it.content != "<unk>");
    let id = |character: char| tokenizer.token_to_id(&character.to_string());
    special.map(|(own, token)| (own, token.content.chars().filter_map(id).collect())).collect()
}

/// A `tokenizer.json` with a piece for each printable ASCII character, for random encoders.
pub fn character_level() -> serde_json::Value {
    let markers = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"];
    let characters = ('!'..='~').flat_map(|c| [c.to_string(), format!("##{c}")]);
    let pieces = markers.iter().map(ToString::to_string).chain(characters);
    // MPNet's markers.
    let pieces = pieces.chain(["<s>", "</s>"].map(String::from));
    let added = markers.iter().enumerate().map(|(id, content)| {
        serde_json::json!({"id": id, "content": content, "special": true, "normalized": false,
            "single_word": false, "lstrip": false, "rstrip": false})
    });
    serde_json::json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": pieces.zip(0..).map(|(piece, id)| (piece, id.into())).collect::<serde_json::Map<_, _>>(),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(json: &serde_json::Value) -> Tokenizer {
        Tokenizer::parse(json.to_string().as_bytes(), 200, &[["[CLS]", "[SEP]"], ["<s>", "</s>"]])
            .unwrap()
    }

    #[test]
    fn a_files_own_truncation_and_padding_are_ignored() {
        let mut fixed = character_level();
        fixed["truncation"] =
            serde_json::json!({"max_length": 8, "strategy": "LongestFirst", "stride": 0});
        fixed["padding"] = serde_json::json!({"strategy": {"Fixed": 8}, "direction": "Right",
            "pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"});
        for (text, tokens) in [("ab", 4), ("abcdefghijkl", 14)] {
            let parts = parse(&fixed).parts(text, 64).unwrap();
            assert_eq!(parts[0].len(), tokens);
            assert_eq!(parts, parse(&character_level()).parts(text, 64).unwrap());
        }
    }

    #[test]
    fn typed_markers_are_text() {
        let ids = &parse(&character_level()).parts("a [SEP] b [CLS]", 64).unwrap()[0];
        assert_eq!((ids.len(), ids[0], ids[13]), (14, 2, 3));
        assert!(ids[1..13].iter().all(|&id| id > 3));
    }

    #[test]
    fn a_sentencepiece_vocabulary_has_its_own_markers_and_they_are_text_when_typed() {
        let pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "<", ">", "s", "a"];
        let mut json = character_level();
        for (nth, added) in json["added_tokens"].as_array_mut().unwrap().iter_mut().enumerate() {
            added["content"] = pieces[nth].into();
        }
        json["pre_tokenizer"] = serde_json::json!({"type": "Metaspace", "replacement": "▁"});
        json["model"] =
            serde_json::json!({"type": "Unigram", "unk_id": 3, "vocab": pieces.map(|it| (it, -1))});
        assert_eq!(parse(&json).parts("a<s>水", 64).unwrap(), [[0, 4, 8, 5, 7, 6, 3, 2]]);
    }

    #[test]
    fn a_long_sentence_becomes_equal_parts_that_lose_nothing() {
        let tokenizer = parse(&character_level());
        let whole = &tokenizer.parts("abcdefghijk", 13).unwrap()[0];
        let parts = tokenizer.parts("abcdefghijk", 7).unwrap();
        assert_eq!(parts.iter().map(Vec::len).collect::<Vec<_>>(), [6, 6, 5]);
        let pieces: Vec<u32> =
            parts.iter().flat_map(|part| &part[1..part.len() - 1]).copied().collect();
        assert_eq!(pieces, whole[1..12]);
        assert_eq!(tokenizer.parts(" ", 7).unwrap(), [[2, 3]]);
    }
}
