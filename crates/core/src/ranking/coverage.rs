//! Which sentences count in a goal's coverage: those that state something.

use std::sync::LazyLock;

use goalsum_document::Kind;
use rustc_hash::FxHashSet;

use super::clause::Syntax;
use super::figures::Figures;
use super::words::{WordList, ends_a_sentence, fold, word_count, words};
use crate::labels::Labels;
use crate::pipeline::ScoredSentence;

/// The fewest words of an unpunctuated item that says something, and does not just name it.
const SHORTEST_ITEM: usize = 5;
/// The most words of its own in a bare list of goals.
const MOST_BESIDE_GOALS: usize = 2;

/// What leads into a list of goals, or joins it.
static AROUND_GOALS: WordList = WordList::new(
    "sdg sdgs goal goals un united nations sustainable development and the to of on for in are is \
     we our this these following related relevant priority key support supports supporting \
     supported contribute contributes contributing contribution focus addresses addressed aligned",
);

/// Each goal's wording and title, as words with a space on either side.
static GOAL_NAMES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let goals = Labels::sdgs();
    let wordings = (0..goals.count()).map(|column| goals.query(column));
    let titles = (0..goals.count()).map(|column| goals.title(column));
    wordings.chain(titles).map(|name| spaced(&fold(name))).collect()
});
static GOAL_WORDS: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| GOAL_NAMES.iter().flat_map(|name| name.split_whitespace()).collect());

/// Whether a sentence counts in coverage, and so may stand in a summary.
///
/// Headings, labels, captions and bare lists of goals are context. A table's row counts if it reads
/// with its column headings.
pub fn counts(sentence: &ScoredSentence) -> bool {
    let text = &sentence.text;
    sentence.is_selectable()
        && match sentence.kind {
            Kind::TableRow => sentence.headed.is_some(),
            // Plain text's unpunctuated sentences look like headings, and reports set theirs large.
            Kind::Heading => {
                is_clause(text, sentence.page.is_none() && sentence.statement.is_some())
            }
            kind => kind.is_running_text() && !is_name(text),
        }
        && !is_list_of_goals(text)
}

fn is_clause(text: &str, is_statement: bool) -> bool {
    static QUESTIONS: WordList = WordList::new("how what why where who when which");
    let in_lower_case = words(text).filter(|word| word.starts_with(char::is_lowercase)).count();
    let folded = fold(text);
    let words: Vec<_> = words(&folded).collect();
    // The last word of "Number of sites certified" is no finite verb.
    let has_verb = || Syntax::of(&words[..words.len() - 1].join(" ")) == Syntax::Clause;
    2 * in_lower_case > words.len()
        && !QUESTIONS.has(words[0])
        && (words[0] == "we" || words.len() >= SHORTEST_ITEM && (is_statement || has_verb()))
}

fn is_name(text: &str) -> bool {
    !ends_a_sentence(text) && word_count(text) < SHORTEST_ITEM && {
        let folded = fold(text);
        let words: Vec<_> = words(&folded).collect();
        words.first() != Some(&"we") && !Figures::of(&words).has_measure
    }
}

fn is_list_of_goals(text: &str) -> bool {
    let is_goal_number =
        |word: &str| word.trim_start_matches("sdg").parse::<u8>().is_ok_and(|it| it <= 17);
    let is_own = |word: &&str| !AROUND_GOALS.has(word) && !is_goal_number(word);
    let folded = fold(text);
    // Nearly every sentence is told by its first few words.
    let mut unknown = words(&folded).filter(is_own).filter(|word| !GOAL_WORDS.contains(word));
    if unknown.nth(MOST_BESIDE_GOALS).is_some() {
        return false;
    }
    let (mut rest, mut named) = (spaced(&folded), 0);
    for name in GOAL_NAMES.iter() {
        named += usize::from(rest.contains(name));
        rest = rest.replace(name, " ");
    }
    let has_numbers = words(&rest).any(is_goal_number)
        && words(&rest).any(|word| word.starts_with("sdg") || word.starts_with("goal"));
    let own = words(&rest).filter(is_own).count();
    match (named, has_numbers) {
        (0, false) => false,
        (1, false) => words(&rest).all(is_goal_number),
        (0 | 1, true) => own <= 1,
        _ => own <= MOST_BESIDE_GOALS && !rest.contains('%'),
    }
}

/// In the one spelling that reports' many are compared in.
fn spaced(folded: &str) -> String {
    let plain = folded.replace('&', " and ").replace("wellbeing", "well-being");
    words(&plain).fold(" ".into(), |all, word| all + word + " ")
}

#[cfg(test)]
mod tests {
    use goalsum_document::Unit;

    use super::*;

    #[test]
    fn statements_count_and_layout_does_not() {
        for (kind, text, expected) in [
            (Kind::Prose, "We cut waste.", true),
            (Kind::Prose, "We support gender equality.", true),
            (Kind::Prose, "We brought quality education to 500 children (SDG 4).", true),
            (Kind::Prose, "我们为40个村庄修建了水井", true),
            (Kind::Bullet, "Build wells in forty villages", true),
            (Kind::Bullet, "431 000 farmers trained", true),
            (Kind::Heading, "We built wells", true),
            (Kind::Heading, "Our ambition is to help 50 million children", true),
            (Kind::Heading, "Emissions fell by a third", true),
            (Kind::Heading, "Total number of sites certified", false),
            (Kind::Heading, "How we protect the oceans and their fish", false),
            (Kind::Heading, "Our approach to climate-related risks", false),
            (Kind::Heading, "Climate action", false),
            (Kind::Heading, "", false),
            (Kind::Label, "Water withdrawn at all of our sites in 2023", false),
            (Kind::TableRow, "Total | 70% | 30%", false),
            (Kind::Bullet, "water stewardship", false),
            (Kind::Bullet, "Peace, justice & strong institutions", false),
            (Kind::Prose, "SDG 14: Life Below Water.", false),
            (Kind::Prose, "We contribute to SDGs 3, 5, 7 and 13.", false),
            (Kind::Prose, "Our work supports No Poverty, Zero Hunger and Climate Action.", false),
            (Kind::Prose, "Goal 5: Achieve gender equality and empower all women and girls", false),
        ] {
            let unit = Unit::new(text.into(), kind, None);
            assert_eq!(counts(&ScoredSentence::new(0, unit, Vec::new())), expected, "{text}");
        }
    }
}
