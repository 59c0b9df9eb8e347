use std::sync::atomic::{AtomicUsize, Ordering};

use goalsum_base::Error;
use proptest::prelude::*;

use super::*;
use crate::pipeline::testing::pipeline;
use crate::window::Stride;

const ENGLISH: [&str; 2] = ["We cut the waste of our plants.", "They built wells for the village."];
const GERMAN: [&str; 2] =
    ["Wir haben den Abfall halbiert.", "Das Werk spart seit Mai viel Wasser."];

fn reading(codes: &[&str], stride: Stride) -> Pipeline {
    let mut pipeline = pipeline(stride, |_| Ok(()));
    pipeline.settings.languages = Languages::stated(codes);
    pipeline
}

fn english() -> Pipeline {
    reading(&["en"], Stride::Percent(50))
}

/// It has other tokens, and so other scores.
fn german() -> Pipeline {
    let mut pipeline = reading(&["en", "de"], Stride::Percent(100));
    let tokenize = pipeline.tokenize.clone();
    pipeline.tokenize = Arc::new(move |text| tokenize(&text.to_uppercase()));
    pipeline
}

/// With a count of the fallback's starts.
fn router(start: fn() -> Result<Pipeline>) -> (Router, Arc<AtomicUsize>) {
    let starts = Arc::new(AtomicUsize::new(0));
    let counter = starts.clone();
    let router =
        Router::new(english()).with_fallback(Languages::stated(&["en", "de"]), move || {
            counter.fetch_add(1, Ordering::Relaxed);
            start()
        });
    (router, starts)
}

fn given(sentences: &[&str]) -> Input {
    Input::Sentences(sentences.iter().map(|&it| it.into()).collect())
}

fn code(language: Option<Language>) -> &'static str {
    language.map_or("", Language::code)
}

fn cut(text: &str, characters: usize) -> Vec<Input> {
    let all: Vec<char> = text.chars().collect();
    all.chunks(characters).map(|piece| Input::Text(piece.iter().collect())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..ProptestConfig::default()
    })]

    #[test]
    fn each_passage_gets_its_own_models_scores_however_the_text_is_cut(
        lengths in prop::collection::vec(prop_oneof![30 => 1..3usize, 1 => 300..900usize], 0..100),
        piece in 1..5000usize,
    ) {
        let (models, mut text, mut due) = ([english(), german()], String::new(), Vec::new());
        for (nth, length) in lengths.into_iter().enumerate() {
            let passage: Vec<_> = (0..length).map(|at| [ENGLISH, GERMAN][nth % 2][at % 2]).collect();
            text += &(passage.join(" ") + "\n\n");
            let alone = models[nth % 2].score_whole(given(&passage)).unwrap();
            due.extend(alone.into_iter().map(|it| (it.scores, ["en", "de"][nth % 2])));
        }
        let pieces = tokio_stream::iter(cut(&text, piece).into_iter().map(Ok));
        let mut routed = router(|| Ok(german())).0.score(pieces);
        let scored = block_on((&mut routed).collect::<Result<Vec<_>>>()).unwrap().concat();
        assert_eq!((scored.len(), routed.totals().sentences), (due.len(), due.len()));
        for (index, (found, (scores, language))) in scored.into_iter().zip(due).enumerate() {
            assert_eq!((found.index, found.scores, code(found.language)), (index, scores, language));
            assert_eq!((&text[found.span.unwrap()], found.foreign_language), (&*found.text, None));
        }
    }
}

#[test]
fn a_foreign_title_in_english_text_starts_no_model() {
    let (router, starts) = router(|| Ok(german()));
    let document = given(&[ENGLISH[0], "Der Finanzplaner für die Frau", ENGLISH[1], "2023 41"]);
    let mut scored = router.score_whole(document.clone()).unwrap();
    assert!(scored.iter().map(|it| code(it.language)).eq(["en", "de", "en", "en"]));
    scored.iter_mut().for_each(|it| it.language = None);
    assert_eq!(scored, english().score_whole(document).unwrap());
    assert_eq!(starts.load(Ordering::Relaxed), 0);
}

#[test]
fn what_no_model_at_hand_reads_is_marked_and_a_failed_start_is_not_repeated() {
    let document = [GERMAN[0], ENGLISH[0], "Nous avons réduit les déchets.", GERMAN[1]];
    let foreign = |router: &Router| -> Vec<_> {
        let scored = router.score_whole(given(&document)).unwrap();
        scored.iter().map(|it| code(it.foreign_language)).collect()
    };
    assert_eq!(foreign(&router(|| Ok(german())).0), ["", "", "fr", ""]);
    let (failing, starts) = router(|| Err(Error::model("it is not there")));
    assert_eq!([foreign(&failing), foreign(&failing)], [["de", "", "fr", "de"]; 2]);
    assert_eq!(starts.load(Ordering::Relaxed), 1);
}

#[test]
fn a_streams_language_is_that_of_its_opening_however_that_is_cut() {
    let router = Router::new(english());
    let text = format!("We care.\n\n{}{}", "Wir säen für die Zukunft. ".repeat(30), ENGLISH[0]);
    let text = text + &format!(" {}", ENGLISH[1]).repeat(100);
    for piece in [1, 7, 1000, 10_000] {
        let mut opening = Opening::default();
        cut(&text, piece).iter().for_each(|piece| opening.push(piece));
        assert_eq!((opening.is_complete(), code(opening.language(&router))), (true, "de"));
    }
    let mut blank = Opening::default();
    blank.push(&given(&[""; 1024]));
    assert_eq!((blank.is_complete(), code(blank.language(&router))), (true, "en"));
}
