//! Files as particular tools save them.

use super::turns;

#[test]
fn a_name_and_a_time_above_the_words_are_a_speaker() {
    let turns = turns(include_str!("cases/speaker-above-words.txt"));
    assert_eq!(turns.len(), 6);
    assert_eq!(turns[1], "Tomas Reed|There is one problem: the parts arrive in April.");
}

#[test]
fn timed_lines_need_no_speakers() {
    let turns = turns(include_str!("cases/times-without-speakers.txt"));
    assert_eq!(turns.len(), 4);
    assert_eq!(turns[1], "|There is one problem: the parts arrive in April.");
}

#[test]
fn rolling_captions_are_read_once() {
    assert_eq!(
        turns(include_str!("cases/rolling-captions.vtt")),
        [
            "|we agreed to move the launch",
            "|to the first week of may",
            "|because the parts come late"
        ]
    );
    let cues = |texts: &[&str]| {
        let cue = |text: &&str| format!("\n00:01.000 --> 00:02.000\n{text}\n");
        turns(&format!("WEBVTT\n{}", texts.iter().map(cue).collect::<String>()))
    };
    assert_eq!(
        cues(&["Ann: we", "Ann: we agree", "Ann: we agree now", "Bob: so"]),
        ["Ann|we agree now", "Bob|so"]
    );
    assert_eq!(cues(&["Yes.", "Yes.", "Yes."]), ["|Yes."; 3]);
    assert_eq!(cues(&["<v A>No.", "<v B>No.", "<v A>No. Never."]).len(), 3);
}

#[test]
fn a_cue_may_be_named_after_its_speaker_or_its_subject() {
    let named = turns(include_str!("cases/speaker-in-cue-name.vtt"));
    assert_eq!(named[2], "Ines Park|I will write to the suppliers on Friday.");
    let titled = "WEBVTT\n\nIntro\n0:01.0 --> 0:02.0\nHello.\n\nSlide 2\n0:02.0 --> 0:03.0\nBye.";
    assert_eq!(turns(titled), ["|Hello.", "|Bye."]);
    let numbered = titled.replace("Intro", "Cue-1").replace("Slide 2", "Cue-2");
    assert_eq!(turns(&numbered), ["|Hello.", "|Bye."]);
}

#[test]
fn what_a_tool_adds_is_nobodys_speech() {
    let otter = "Launch\nWed, Mar 03, 2021 10:00AM • 30:12\nSPEAKERS\nAnn, Bob\n\nAnn  0:01  \n\
        Shall we say\nFriday 10:30\n\n0:09  \nYes.\n\nBob  1:00:02  \nNote: fine.\n\n\
        Transcribed by https://otter.ai\n";
    assert_eq!(turns(otter)[4..], ["Ann|Shall we say Friday 10:30", "|Yes.", "Bob|Note: fine."]);
    let teams = "MH\nMira Holt\n0:03\nWe go.\nTR\nTomas Reed\n0:09\nNo.";
    assert_eq!(turns(teams), ["Mira Holt|We go.", "Tomas Reed|No."]);
    let meet = "Attendees\nAnn, Bob\n### 00:00:00\n**Ann:** Yes.\n00:05:00\n**Bob:** No.\n\
        ### Transcription ended after 00:05:30\n*This editable transcript was computer generated.*";
    assert_eq!(turns(meet), ["|Attendees", "|Ann, Bob", "Ann|Yes.", "Bob|No."]);
}

#[test]
fn typed_lines_keep_their_speakers_however_they_are_named() {
    for name in
        ["the chair", "First speaker", "Will", "1", "Prof.", "Head of sales and marketing", "李明"]
    {
        assert_eq!(turns(&format!("{name}: Yes.\nB: No.")), [&format!("{name}|Yes."), "B|No."]);
    }
    assert_eq!(turns("Standup 10:00\nAnn: Yes,\nat 10:30.")[1..], ["Ann|Yes, at 10:30."]);
    assert_eq!(turns("Ann: At\n10:30\nBob: 11:00").last().unwrap(), "Bob|11:00");
    assert_eq!(
        turns("Ann Lee\nYes.\n\nBob\nOne thing: no."),
        ["Ann Lee|Yes.", "Bob|One thing: no."]
    );
    assert_eq!(turns("Budget - agreed\nLaunch - May"), ["|Budget - agreed", "|Launch - May"]);
}

#[cfg(feature = "formats")]
#[test]
fn teams_word_files_are_read_in_both_layouts() {
    use crate::docx::tests::{docx, zipped};
    use crate::meeting::{Meeting, Turn};

    let read = |paragraphs: &[&str]| {
        let paragraph = |text: &&str| {
            let runs = text.replace('\n', "</w:t><w:br/><w:t>");
            format!("<w:p><w:r><wp:posOffset>576072</wp:posOffset><w:t>{runs}</w:t></w:r></w:p>")
        };
        let bytes = docx(&paragraphs.iter().map(paragraph).collect::<String>());
        Meeting::from_bytes(bytes).unwrap().remove(0).turns
    };
    let said = [Turn::new("Holt, Mira", "Yes. One thing: R&D."), Turn::new("Tomas Reed", "No.")];
    let old = read(&[
        "0:0:0.0 --&gt; 0:0:5.320\nHolt, Mira\nYes. One thing: R&amp;D.",
        "0:0:6.10 --&gt; 0:0:7.0\nTomas Reed\nNo.",
    ]);
    assert_eq!(old, said);
    let new = read(&[
        "Launch-20260603_120041-Meeting Recording",
        "June 3, 2026, 4:00PM",
        "1h 1m 6s",
        "\nHolt, Mira started transcription",
        "\nHolt, Mira   0:03\nYes.\nOne thing: R&amp;D.",
        "\nTomas Reed   1:00:12\nNo.",
        "\nHolt, Mira stopped transcription",
    ]);
    assert!(new[..3].iter().all(|turn| turn.speaker.is_empty()));
    assert_eq!(new[3..], said);
    let sheet = Meeting::from_bytes(zipped(&[("xl/workbook.xml", "")])).unwrap_err();
    assert!(sheet.to_string().contains("spreadsheet"), "{sheet}");
}
