//! The ways in which people name a label in a table's header or in a cell.

use goalsum_core::labels::Labels;
use unicode_normalization::UnicodeNormalization;

use super::sheet::whole_number;

/// What may stand between a goal's word, its number and its title.
const JOINTS: [char; 11] = [' ', '_', '-', '–', '—', ':', '.', '#', '(', ')', '\n'];

/// The column of a label, however it is spelled.
pub fn find_label(labels: &Labels, name: &str) -> Option<usize> {
    let goals = Labels::sdgs();
    let key = |name: &str| {
        let titled = (0..goals.count()).find(|&at| goals.title(at).eq_ignore_ascii_case(name));
        titled.map_or_else(|| label_name(name).to_lowercase(), |at| goals.names()[at].clone())
    };
    let names = labels.names();
    names.iter().position(|label| label == name).or_else(|| {
        let wanted = key(name);
        names.iter().position(|label| key(label) == wanted)
    })
}

/// A goal's plain number, however it was spelled; any other name as it is.
pub fn label_name(name: &str) -> String {
    goal_number(name).map_or_else(|| name.to_owned(), |number| number.to_string())
}

/// The goal that `7`, `07`, `SDG 7`, `goal_7` or `SDG 7: Clean Energy` names.
pub fn goal_number(name: &str) -> Option<u32> {
    let name = String::from_iter(name.nfkc()).to_lowercase();
    let unprefixed = ["sdg", "goal"].iter().find_map(|word| name.strip_prefix(word));
    let rest = unprefixed.map_or(name.as_str(), |rest| rest.trim_start_matches(JOINTS));
    let (digits, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(0));
    let is_goal = |number: &u32| (1..=17).contains(number);
    whole_number(rest).filter(is_goal).or_else(|| {
        let (number, title) =
            (digits.parse().ok().filter(is_goal)?, after.trim_start_matches(JOINTS));
        // "Goal 1: Grow sales" may be a label of the user's own, and "SDG 6 notes" is none at all.
        let is_named = name.starts_with("sdg") && after.starts_with(':') || is_title(number, title);
        (is_named && title.starts_with(char::is_alphabetic)).then_some(number)
    })
}

/// Whether most of a text's longer words are in the goal's official title or wording.
fn is_title(goal: u32, text: &str) -> bool {
    let (goals, column) = (Labels::sdgs(), goal as usize - 1);
    let official = format!("{} {}", goals.title(column), goals.query(column)).to_lowercase();
    let words: Vec<_> =
        text.split(|c: char| !c.is_alphabetic()).filter(|it| it.len() > 3).collect();
    2 * words.iter().filter(|&word| official.contains(word)).count() > words.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_is_known_by_its_number_with_or_without_its_title() {
        for name in
            ["06", "６", "6.0", "SDG #6", "SDG 6: Wasser", "Goal 6 - Clean Water", "6. Sanitation"]
        {
            assert_eq!(goal_number(name), Some(6), "{name}");
        }
        assert_eq!(find_label(&Labels::sdgs(), "climate action"), Some(12));
    }

    #[test]
    fn a_target_a_note_or_a_label_of_ones_own_is_no_goal() {
        for name in ["SDG 6.1", "6.a", "SDG 6 notes", "6 water notes", "Goal 6: Sales", "SDG 18: X"]
        {
            assert_eq!(goal_number(name), None, "{name}");
        }
    }
}
