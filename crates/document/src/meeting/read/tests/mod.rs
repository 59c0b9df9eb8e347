mod layouts;
mod tools;

use crate::meeting::{Meeting, Turn};

fn turns(text: &str) -> Vec<String> {
    let shown = |turn: &Turn| format!("{}|{}", turn.speaker, turn.text);
    let meetings = Meeting::parse(text).unwrap_or_else(|error| panic!("{error}:\n{text}"));
    meetings[0].turns.iter().map(shown).collect()
}

#[test]
fn one_meeting_reads_the_same_in_every_format() {
    for text in [
        "Chair: We meet at 10:30, in R&D.\nDr. Li: That's fine.",
        "\u{feff}\r\nChair:We meet at 10:30,\r\n  in R&D.\r\n\r\nDr. Li :\tThat's fine.\r\n",
        "Chair:\rWe meet at 10:30, in R&D.\rDr. Li：That's fine.",
        "[00:01] Chair: We meet at 10:30, in R&D.\n00:02\nDr. Li (00:02:07): That's fine.",
        "WEBVTT - a title\n\nNOTE Chair: no\n\nfirst\n00:01.000 --> 00:02.000 align:start\n\
         <v.loud Chair>We meet <i>at</i> 10:30,\nin R&amp;D.</v> <v\u{a0}Dr. Li>That's fine.",
        "1\n00:00:01,000 --> 00:00:02,000\nChair: We meet at 10:30, in R&D.\n\n\
         2\n00:00:02,000 --> 00:00:03,000\n\nDr. Li: That&#39;s fine.\n",
        "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Chair>&lrm;We meet at&nbsp;10:30, in R&#38;D.\n\n\
         00:02.000 --> 00:03.000\n<v Dr. Li>That&#x27;s fine&period;",
        r#"[{"meeting_transcripts": [
            {"speaker": "Chair", "content": "We {disfmarker} meet at 10:30 , in R&D ."},
            {"speaker": "Dr. Li", "content": "{vocalsound} That 's fine ."}]}]"#,
    ] {
        assert_eq!(
            turns(text),
            ["Chair|We meet at 10:30, in R&D.", "Dr. Li|That's fine."],
            "{text}"
        );
    }
}

#[test]
fn words_without_a_speaker_are_kept() {
    assert_eq!(
        turns("Notes\nSee https://a.example\nA: x < y"),
        ["|Notes", "|See https://a.example", "A|x < y"]
    );
    assert_eq!(turns("WEBVTT\n\n00:01.000 --> 00:02.000\nx < y, T_V_s"), ["|x < y, TVs"]);
}

#[test]
fn an_accent_reads_the_same_however_it_is_stored() {
    assert_eq!(turns("Zoe\u{308}: cafe\u{301}"), ["Zoë|café"]);
}

#[test]
fn words_that_end_in_a_colon_are_kept() {
    assert_eq!(turns("we cancel it for this:\nB: Cost."), ["|we cancel it for this:", "B|Cost."]);
    assert_eq!(turns("WEBVTT\n\n00:01.000 --> 00:02.000\nwe cancel it:"), ["|we cancel it:"]);
}

#[test]
fn an_error_names_a_place_and_quotes_nothing() {
    let message = Meeting::parse(r#"{"meeting_transcripts": ["secret"]}"#).unwrap_err().to_string();
    assert!(message.contains("meeting_transcripts[0]") && !message.contains("secret"), "{message}");
}

#[test]
fn spans_are_inclusive_and_may_overlap() {
    let turn = r#"{"speaker": "A", "content": "Yes."}"#;
    let meeting = format!(
        r#"{{"meeting_transcripts": [{}], "general_query_list": [{{"query": "All?"}}],
        "specific_query_list": [{{"query": "Why?", "answer": "So.",
        "relevant_text_span": [["3", "4"], [0, 0], ["4", "4"]]}}]}}"#,
        [turn; 5].join(",")
    );
    let meetings = Meeting::parse(&format!("{meeting}\n\n{meeting}")).unwrap();
    let [general, specific] = &meetings[1].queries[..] else { panic!("not two queries") };
    assert!(general.is_general && general.turns.is_none());
    assert_eq!(serde_json::json!(specific.turns), serde_json::json!([0, 3, 4]));
}

#[test]
fn what_cannot_be_read_is_named() {
    let spanned = r#"{"meeting_transcripts": [{"content": "Yes."}],
        "specific_query_list": [{"query": "Why?", "relevant_text_span": [["0", "1"]]}]}"#;
    for (text, cause) in [
        (" \n", "nothing is said"),
        ("WEBVTT\n", "nothing is said"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nYes.\n\n00:02 -> 00:03\nNo.", "has no times"),
        ("// notes\n{\"meeting_transcripts\": []}", "JSON is broken"),
        ("[]", "holds no meeting"),
        (r#"{"turns": []}"#, "missing field `meeting_transcripts`"),
        (r#"{"meeting_transcripts": [{"#, "JSON is broken"),
        (&"A: so\n".repeat(50_001), "limit of 50000 turns"),
        (
            &format!("WEBVTT\n\n00:01.000 --> 00:02.000\n{}", "<v A>so".repeat(50_001)),
            "50000 turns",
        ),
        ("WEBVTT\n\n00:01 -> 00:02\nYes\n\n00:02.000 --> 00:03.000\nNo.", "line 3 has no times"),
        ("WEBVTT\n\nA: Yes.\n\n00:02.000 --> 00:03.000\nNo.", "line 3 has no times"),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nYes.\n\nNo", "line 6 has no times"),
        ("Ann,We agree.\nBob,So do we.", "line 1 starts a table with no known header"),
        ("00:01;Ann;We agree.\n00:02;Bob;So do we.", "no known header"),
        ("time,speaker,Wortlaut\n00:01,Ann,Ja.", "no known column of words"),
        ("start,Wer,text\n1,Ann,Yes.\n2,Bob,No.", "column 2 of its table seems to hold speakers"),
        ("speaker,text\nAnn,Yes.\n\nBob,No, never.", "line 4 has more cells"),
        ("speaker,text\nAnn\n", "line 2 has fewer cells"),
        ("speaker,text\nAnn,\"Yes.\nBob,No.", "line 2 opens a quotation mark"),
        (
            "Ann  0:01\nSo.\nBob  0:02\nSo.\nAnn  0:03\nSo.\nBob: Yes.\nAnn: No.",
            "line 7 names its speaker in another way",
        ),
        (
            &"Ann\n0 minutes 3 seconds0:03\nSo.\nBob\n0 minutes 9 seconds0:09\nSo.\n".repeat(2),
            "line 2 has a time",
        ),
        (r#"{"segments": [{"said": "secret"}]}"#, "no known layout"),
        (r"{\rtf1 Ann: Yes.}", "this is RTF"),
        (&"\n".repeat(1_000_001), "limit of 1000000 lines"),
        ("ANN. We go.\nBOB. No.\nANN. So.", "line 1 seems to name a speaker"),
        ("```json\n{\"text\": \"Yes.\"}\n```", "a fence or a comment"),
        (spanned, "query 1: a span is not within turns 0 to 0"),
    ] {
        let message = Meeting::parse(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message:?} lacks {cause:?}");
    }
}
