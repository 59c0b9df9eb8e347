//! The Symbol font, which has Greek letters and signs under the codes of other characters.

/// From 0x20.
const LOWER: &str = " !∀#∃%&∍()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼";
/// From 0xa0. Pieces of large brackets follow.
const UPPER: &str = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓⋄⟨®©™∑";

pub fn is_font(name: &str) -> bool {
    matches!(name, "Symbol" | "SymbolMT")
}

/// What a character shows as in this font. Word mostly adds 0xf000 to its code.
pub fn shown(character: char) -> char {
    let low_byte = character as usize & 0xff;
    let found = match character {
        ' '..='~' | '\u{f020}'..='\u{f07e}' => LOWER.chars().nth(low_byte - 0x20),
        '\u{f0a0}'..='\u{f0ff}' => UPPER.chars().nth(low_byte - 0xa0),
        _ => None,
    };
    found.unwrap_or(character)
}
