//! Any meeting, written in any layout, reads back as the same turns.

use fastrand::Rng;

use super::turns;
use crate::meeting::Meeting;

const NAMES: [&str; 9] = [
    "Mira Holt",
    "Reed, Tomas",
    "Dr. Li",
    "Speaker 2",
    "SPEAKER_01",
    "Zoë van der Berg (she/her)",
    "Project manager",
    "Will",
    "田中太郎",
];
/// Most look like something else in some layout.
const SPEECH: [&str; 12] = [
    "There is one problem: the parts arrive in April.",
    "We meet at 10:30",
    "Yes.",
    "Okay",
    "No, never; not in May.",
    "She said \"rubber\", I think.",
    "See https://a.example/plan for it.",
    "12",
    "It is cheap - and it is soft.",
    "and then we launch",
    "Is that agreed?",
    "The ratio is 3:1, or so.",
];
/// A head, and each turn: `N` is its name and `W` its words, `Q` and `R` the same quoted for CSV,
/// `J` its words for JSON, `I` its number and `T` its seconds.
const NAMED: [(&str, &str); 47] = [
    ("", "{N}: {W}\n"),
    ("", "{N}:\n{W}\n\n"),
    ("", "[10:{T} AM] {N}: {W}\n"),
    ("", "{N} (00:{T}):\n{W}\n\n"),
    ("", "{N} [00:00:{T}]: {W}\n"),
    ("", "{N}: [00:00:{T}] {W}\n"),
    ("", "**{N}:** {W}\n\n"),
    ("", "- **{N}**: {W}\n"),
    ("", "**[00:{T}] {N}:** {W}\n"),
    ("", "[{N}]: {W}\n"),
    ("", "[{N}] {W}\n"),
    ("", "**{N}** {W}\n"),
    ("", "[Jan 5, 10:{T}] {N}: {W}\n"),
    ("", "10.02.{T} {N}: {W}\n"),
    ("", "{N}: 00:{T}\n{W}\n"),
    ("", "{N} - 10:{T} AM\n{W}\n"),
    ("", "{I}\n00:00:{T},000 --> 00:00:{T},500\n[{N}] {W}\n\n"),
    ("WEBVTT\n", "\n{N}-{I}\n00:{T}.000 --> 00:{T}.500\n{W}\n"),
    ("", "[00:{T}] {N} - {W}\n"),
    ("", "{N}  0:{T}  {W}\n"),
    ("", "00:00:{T}\t{N}:\t{W}\n"),
    ("", "2026-06-03 10:02:{T} From {N} to Everyone:\n\t{W}\n"),
    ("", "10:02:{T}\t From  {N} : {W}\n"),
    ("", "{N}  0:{T}\n{W}\n\n"),
    ("", "{N} 0:{T}\n{W}\n"),
    ("", "[{N}] 10:02:{T}\n{W}\n\n"),
    ("", "**{N}** | 00:{T}\n{W}\n"),
    ("", "0:{T} - {N}\n  {W}\n\n"),
    ("", "[10:{T} AM] {N}\n{W}\n"),
    ("", "{N}\n0:{T}\n{W}\n"),
    ("", "0:0:{T}.0 --> 0:0:{T}.5\n{N}\n{W}\n"),
    ("", "[00:{T}.000 --> 00:{T}.500]  {N}: {W}\n"),
    ("", "{I}\n00:00:{T},000 --> 00:00:{T},500\n{N}: {W}\n\n"),
    ("", "{I}\n00:00:{T},000 --> 00:00:{T},500\n[{N}]: {W}\n"),
    ("WEBVTT\n", "\n{I}\n00:00:{T}.000 --> 00:00:{T}.500\n{N}: {W}\n"),
    ("WEBVTT\n", "\n-00:00:{T}.000 --> 00:00:-{T}.-500\n<v {N}>{W}</v>\n"),
    ("WEBVTT\n", "\n0f3c-9a/{I}-0\n0:0:{T}.0 --> 0:0:{T}.5\n<v {N}>{W}</v>\n"),
    ("WEBVTT\n", "\n{I} \"{N}\" (1009)\n00:{T}.000 --> 00:{T}.500\n{W}\n"),
    ("WEBVTT\n", "\n{N}\n00:{T}.000 --> 00:{T}.500\n{W}\n"),
    ("WEBVTT\n", "\n00:{T}.000 --> 00:{T}.500\n{\"speakerName\":\"{N}\",\"spokenText\":{J}}\n"),
    ("speaker,text\n", "{Q},{R}\n"),
    ("\u{feff}Launch call;;\n;;\nStart Time;SPEAKER;Transcript\n", "00:{T};{Q};{R}\n"),
    ("sep=,\n\"Text\",\"Speaker Name\",\"\"\n", "{R},{Q},\n,,\n"),
    ("start\tend\tspeaker\ttext\n", "{T}\t{T}\t{N}\t{R}\n"),
    ("| Speaker | Text |\n|---|---|\n", "| {N} | {W} |\n"),
    ("", "{\"start\": 1.5, \"speaker\": \"{N}\", \"text\": {J}}\n"),
    ("", "{\"text\": \"All.\", \"segments\": [{\"speaker\": \"{N}\", \"text\": {J}}]}"),
];
const UNNAMED: [(&str, &str); 9] = [
    ("", "{W}\n"),
    ("", "[00:{T}.000 --> 00:{T}.500]  {W}\n"),
    ("", "[{I}.00s -> {I}.50s] {W}\n"),
    ("", "00:00:{T} {W}\n"),
    ("", "0:{T}\n{W}\n"),
    ("", "{I}\n00:00:{T},000 --> 00:00:{T},500\n{W}\n\n"),
    ("WEBVTT\n", "\n00:{T}.000 --> 00:{T}.500\n{W}\n"),
    ("start\tend\ttext\n", "{T}\t{T}\t{W}\n"),
    ("", "[{\"id\": {I}, \"text\": {J}, \"tokens\": [1]}]"),
];

fn written((head, turn): (&str, &str), said: &[(&str, &str)]) -> String {
    let quoted = |cell: &str| format!("\"{}\"", cell.replace('"', "\"\""));
    let turns = said.iter().enumerate().map(|(at, (name, words))| {
        let fields = [
            ("{N}", name.to_string()),
            ("{W}", words.to_string()),
            ("{Q}", quoted(name)),
            ("{R}", quoted(words)),
            ("{J}", serde_json::json!(words).to_string()),
            ("{I}", (at + 1).to_string()),
            ("{T}", format!("{at:02}")),
        ];
        fields.iter().fold(turn.to_owned(), |turn, (field, value)| turn.replace(field, value))
    });
    head.to_owned() + &turns.collect::<String>()
}

#[test]
fn a_meeting_reads_back_from_every_layout() {
    let mut rng = Rng::with_seed(21);
    for _ in 0..12 {
        let cast = rng.choose_multiple(NAMES, 3);
        // Nobody says a thing more than twice, which is when a clause would pass for a name.
        let mut speech = SPEECH.repeat(2);
        rng.shuffle(&mut speech);
        speech.truncate(rng.usize(5..speech.len()));
        let speaker = |at: usize| cast[if at < 2 { at } else { rng.usize(..cast.len()) }];
        let said: Vec<_> = (0..speech.len()).map(speaker).zip(speech).collect();
        let line_end = rng.choice(["\n", "\r\n", " \n"]).unwrap();
        for (layouts, are_named) in [(&NAMED[..], true), (&UNNAMED[..], false)] {
            let shown = |&(name, words)| format!("{}|{words}", if are_named { name } else { "" });
            let expected: Vec<_> = said.iter().map(shown).collect();
            for &layout in layouts {
                let text = written(layout, &said).replace('\n', line_end);
                assert_eq!(turns(&text), expected, "{text}");
            }
        }
    }
}

#[test]
fn no_damage_makes_the_reader_panic() {
    let mut rng = Rng::with_seed(21);
    let said: Vec<_> = NAMES.into_iter().zip(SPEECH).collect();
    for &layout in NAMED.iter().chain(&UNNAMED).cycle().take(500) {
        let mut text: Vec<_> = written(layout, &said).chars().collect();
        for _ in 0..rng.usize(1..30) {
            let (from, to) = (rng.usize(..text.len()), rng.usize(..text.len()));
            text[to] = text[from];
        }
        text.truncate(rng.usize(..text.len()));
        let _ = Meeting::parse(&String::from_iter(text));
    }
}
