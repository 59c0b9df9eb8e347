//! What one speaker said, cleared of transcribers' marks.

use unicode_normalization::UnicodeNormalization;

/// How the corpora behind QMSum mark what is not speech.
const MARKS: [&str; 6] =
    ["{vocalsound}", "{nonvocalsound}", "{disfmarker}", "{gap}", "{pause}", "{comment}"];
/// What those corpora set apart from the word before it.
const ATTACHED: [&str; 13] =
    [".", ",", "?", "!", ";", ":", "'s", "'re", "'m", "'ve", "'ll", "'d", "n't"];

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Turn {
    /// Empty if unknown.
    pub speaker: String,
    pub text: String,
}

impl Turn {
    /// Writes the words as ordinary prose, which is what BART was trained on.
    pub fn new(speaker: &str, words: &str) -> Self {
        let words = MARKS
            .iter()
            .fold(words.nfc().collect(), |words: String, mark| words.replace(mark, " "));
        let mut text = String::with_capacity(words.len());
        for word in words.split_whitespace() {
            if !text.is_empty() && !ATTACHED.contains(&word) {
                text.push(' ');
            }
            text.extend(word.chars().filter(|&c| c != '_' || !is_spelled_out(word)));
        }
        Self { speaker: one_line(speaker), text }
    }
}

/// With single spaces, and accents joined to their letters.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// As in `L_C_D_`.
fn is_spelled_out(word: &str) -> bool {
    matches!(word.as_bytes(), [b'A'..=b'Z', b'_', b'A'..=b'Z', b'_', ..])
}
