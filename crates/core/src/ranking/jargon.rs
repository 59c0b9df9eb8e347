//! A report's own abbreviations, which mean nothing in a quotation that does not spell them out.

use rustc_hash::FxHashMap;

use super::words::WordList;

const MOST_ABBREVIATIONS: usize = 1000;
/// One that this share of the sentences use is the company's name, or as well known.
const FAMILIAR_SHARE: f32 = 0.04;

/// Reports spell these out, though their readers know them.
static FAMILIAR: WordList = WordList::new(
    "AI CDP CEO CSR CSRD DEI ESG ESRS EU EUR EV FSC GHG GRI ILO ISO IT KPI LED LEED NGO OECD PET \
     PV SASB SDG STEM TCFD UK UN UNICEF US USA USD WHO WWF",
);

#[derive(Default)]
pub struct Jargon {
    /// By each abbreviation that was defined, as in "(TLA)", how often it is used from then on.
    uses: FxHashMap<String, usize>,
    sentences: usize,
}

impl Jargon {
    /// Takes a document's sentences in order.
    pub fn read(&mut self, text: &str) {
        self.sentences += 1;
        for (word, is_defined) in abbreviations(text) {
            if let Some(uses) = self.uses.get_mut(word) {
                *uses += 1;
            } else if is_defined && !FAMILIAR.has(word) && self.uses.len() < MOST_ABBREVIATIONS {
                self.uses.insert(word.into(), 0);
            }
        }
    }

    pub fn is_unexplained_in(&self, text: &str) -> bool {
        let is_rare = |&uses: &usize| (uses as f32) < FAMILIAR_SHARE * self.sentences as f32;
        abbreviations(text).any(|(word, _)| {
            self.uses.get(word).is_some_and(is_rare)
                && !abbreviations(text).any(|other| other == (word, true))
        })
    }
}

/// Each with whether it stands in brackets.
fn abbreviations(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split(' ').filter_map(|word| {
        let rest = word.trim_start_matches(['(', '"', '“']);
        let (capitals, after) =
            rest.split_at(rest.bytes().take_while(u8::is_ascii_uppercase).count());
        let is_whole = !after.trim_start_matches('s').starts_with(char::is_alphanumeric);
        (is_whole && (2..=6).contains(&capitals.len())).then_some((capitals, word.starts_with('(')))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_report_had_to_define_is_jargon() {
        let mut jargon = Jargon::default();
        let definition = "Acme Mining (AM) cuts greenhouse gases (GHG) by its Green Plan (GP).";
        jargon.read(definition);
        (0..50).for_each(|_| jargon.read("AM digs."));
        assert!(jargon.is_unexplained_in("The GP’s first year went well."));
        assert!(!jargon.is_unexplained_in(definition));
        assert!(!jargon.is_unexplained_in("AM cut its GHG emissions with BASF."));
    }
}
