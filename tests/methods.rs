//! The thesis's learned methods, one-vs-rest and budgets, through the real binary.

mod common;

use common::{Outcome, Record, Sandbox, TOPICS, assert_contains, records};
use serde_json::{Value, json};

const TRAIN: &str = "train corpus --encoder model --max-tokens 32 --batch-tokens 128";

/// Runs of three to six short sentences that all name one of [`TOPICS`], or none.
fn paragraphs(count: usize, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let paragraph = |_| {
        let topic = random.choice([TOPICS[0], TOPICS[1], "jobs"]).unwrap();
        let verbs = (0..random.usize(3..7)).map(|_| random.choice(["cut", "built", "pay"]));
        verbs.map(|verb| format!("We {} {topic}.", verb.unwrap())).collect::<Vec<_>>()
    };
    (0..count).flat_map(paragraph).collect()
}

/// A corpus of [`paragraphs`], whose three `labels` stand for [`TOPICS`] and for "jobs".
fn sandbox(labels: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (part, count, seed) in [("train", 100, 1), ("validation", 15, 2), ("test", 15, 3)] {
        let row = |text: &String| {
            let [a, b, c] = [TOPICS[0], TOPICS[1], "jobs"].map(|it| u8::from(text.contains(it)));
            format!("{text},{a},{b},{c}\n")
        };
        let rows: String = paragraphs(count, seed).iter().map(row).collect();
        sandbox.write(&format!("corpus/{part}/a.csv"), format!("sentence,{labels}\n{rows}"));
    }
    sandbox.write("new.txt", paragraphs(12, 4).join("\n"));
    sandbox
}

fn train(sandbox: &Sandbox, flags: &str) -> String {
    sandbox.goalsum(&format!("{TRAIN} {flags}")).logs()
}

fn score(sandbox: &Sandbox, model: &str) -> Vec<Record> {
    let flags = "--lines --format jsonl --precision f32";
    records(&sandbox.goalsum(&format!("summarize new.txt --model {model} {flags}")).succeeds())
}

fn printed(sandbox: &Sandbox, arguments: &str) -> Value {
    sandbox.goalsum(&format!("{arguments} --format json")).succeeds().parse().unwrap()
}

fn manifest(sandbox: &Sandbox, model: &str) -> Value {
    sandbox.read(&format!("{model}/model.json")).parse().unwrap()
}

#[track_caller]
fn assert_close(ours: &[Record], theirs: &[Record]) {
    let scores = |records: &[Record]| records.iter().flat_map(|it| it.scores.clone()).collect();
    let (ours, theirs): (Vec<f32>, Vec<f32>) = (scores(ours), scores(theirs));
    assert_eq!(ours.len(), theirs.len());
    assert!(ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-4), "{ours:?}\n{theirs:?}");
}

/// Trains, tunes, evaluates and exports, and gives the tuned model's manifest.
fn learns(method: &str, flags: &str) -> Value {
    let sandbox = sandbox("water,solar,jobs");
    let recipe = format!("--method {method} --rate 5e-3 --validate never {flags}");
    sandbox.goalsum(&format!("train corpus --encoder model --out tuned {recipe}")).succeeds();
    printed(&sandbox, "tune corpus --model tuned");
    // Selecting everything gives 0.5.
    let f1 = printed(&sandbox, "evaluate corpus --model tuned")["micro"]["f1"].as_f64().unwrap();
    assert!(f1 > 0.75, "{method}: {f1}");
    assert_contains(&sandbox.goalsum("info --model tuned").succeeds(), method);
    sandbox.goalsum("export --model tuned --out plain").succeeds();
    assert_eq!(score(&sandbox, "plain"), score(&sandbox, "tuned"));
    manifest(&sandbox, "tuned")
}

#[test]
fn transformer_learns() {
    learns("transformer", "--max-tokens 32 --batch-tokens 128 --steps 20 --head-rate 0.03");
}

#[test]
fn span_learns_and_has_no_threshold_to_tune() {
    let flags = "--tune full --steps 100 --head-rate 0.03 --no-span-weight 0.25";
    let manifest = learns("span", &format!("{flags} --max-tokens 32 --batch-tokens 96"));
    assert_eq!(manifest["thresholds"], json!([0.5, 0.5, 0.5]));
}

#[test]
fn sentence_bert_learns_and_keeps_its_queries() {
    let manifest = learns("sentence-bert", "--max-tokens 32 --batch-tokens 128 --steps 10");
    assert_eq!(manifest["queries"], json!(["water", "solar", "jobs"]));
}

#[test]
fn query_bert_learns_and_is_always_centred() {
    let flags = "--max-tokens 12 --batch-tokens 64 --steps 120 --head-rate 0.03 --pairs all";
    let manifest = learns("query-bert", flags);
    assert_eq!(manifest["alignments"], json!(["center", "center", "center"]));
}

#[test]
fn one_vs_rest_scores_as_its_goals_trained_alone_and_keeps_their_numbers() {
    let sandbox = sandbox("5,6,13");
    for tune in ["adapters", "full"] {
        let recipe = format!("--tune {tune} --steps 6 --head-rate 0.03");
        train(&sandbox, &format!("--out {tune} --one-vs-rest --goals 13,5 {recipe}"));
        train(&sandbox, &format!("--out {tune}-13 --goals 13 {recipe}"));
        let mut last = score(&sandbox, tune);
        last.iter_mut().for_each(|record| record.scores = record.scores.split_off(1));
        assert_close(&last, &score(&sandbox, &format!("{tune}-13")));

        sandbox.goalsum(&format!("export --model {tune} --out plain-{tune}")).succeeds();
        assert_close(&score(&sandbox, &format!("plain-{tune}")), &score(&sandbox, tune));
    }
    let mut goals: Vec<_> = score(&sandbox, "full").into_iter().flat_map(|it| it.goals).collect();
    goals.sort_unstable();
    goals.dedup();
    assert_eq!(goals, [5, 13]);
    let last = &printed(&sandbox, "evaluate corpus --model full")["goals"][1];
    assert_eq!((&last["goal"], &last["title"]), (&json!(13), &json!("Climate Action")));
    let log = sandbox.goalsum("info --model plain-full --encoder model").fails(2);
    assert_contains(&log, "encoders of their own");
}

#[test]
fn one_vs_rest_resumes_member_by_member_and_never_undoes_a_tune() {
    let (sandbox, recipe) = (sandbox("5,6,13"), "--one-vs-rest --goals 5,6 --steps 6");
    train(&sandbox, &format!("--out unbroken {recipe}"));
    train(&sandbox, &format!("--out stopped {recipe} --max-steps 2"));
    train(&sandbox, "--out stopped/goal-5 --goals 5 --steps 6");
    let log = train(&sandbox, &format!("--out stopped {recipe}"));
    assert_contains(&log, "goal-5 holds this run's finished model already");
    assert_contains(&log, "resuming after step 2");
    assert_eq!(manifest(&sandbox, "stopped"), manifest(&sandbox, "unbroken"));
    assert_eq!(score(&sandbox, "stopped"), score(&sandbox, "unbroken"));

    printed(&sandbox, "tune corpus --model stopped --alignments top");
    train(&sandbox, &format!("--out stopped {recipe}"));
    assert_eq!(manifest(&sandbox, "stopped")["alignments"], json!(["top", "top"]));
    let other = format!("{TRAIN} --out stopped {recipe} --seed 1");
    assert_contains(&sandbox.goalsum(&other).fails(2), "another recipe");

    train(&sandbox, &format!("--out next --from unbroken {recipe} --rate 0 --head-rate 0"));
    assert_close(&score(&sandbox, "next"), &score(&sandbox, "unbroken"));
}

#[test]
fn every_method_reads_its_budget_of_tokens_under_a_schedule_that_fits() {
    let sandbox = sandbox("water,solar,jobs");
    // The corpus has about 2,700 tokens, so the budget ends within the second epoch.
    for method in ["span --tune heads", "sentence-bert", "query-bert --tune heads"] {
        let out = method.replace(' ', "");
        let recipe = format!("--method {method} --tokens 3500 --validate never --out {out}");
        train(&sandbox, &format!("{recipe} --trace trace"));
        let steps = sandbox.read("trace/steps.jsonl");
        let steps: Vec<Value> = steps.lines().map(|line| line.parse().unwrap()).collect();
        let tokens = steps.iter().map(|step| step["batches"][0]["ids"].as_array().unwrap().len());
        assert!((3500..3500 + 128).contains(&tokens.sum::<usize>()), "{method}");
        let rates: Vec<_> = steps.iter().map(|step| step["rate"].as_f64().unwrap()).collect();
        assert!(rates.contains(&1.0) && rates[rates.len() - 1] < 0.05, "{method}: {rates:?}");
    }
}

#[test]
fn the_thesis_recipe_runs_and_is_recorded_as_it_was_typed() {
    let sandbox = sandbox("5,6,13");
    train(&sandbox, "--out thesis --recipe thesis --goals 5,6 --steps 2");
    let manifest = manifest(&sandbox, "thesis");
    train(&sandbox, "--out own --recipe thesis --epochs 1 --warmup 0.1 --one-vs-rest=false");
    let own = &self::manifest(&sandbox, "own")["training"]["recipe"];
    assert_eq!((&own["epochs"], &own["warmup"]), (&json!(1), &json!(0.1)));
    for overruled in ["steps", "warmup_steps", "one_vs_rest", "validate"] {
        assert!(own[overruled].is_null(), "{own}");
    }
    assert_eq!((&manifest["pooling"], &manifest["stride"]), (&json!("cls"), &json!(5)));
    assert_eq!(manifest["members"][1]["head"], "goal-6/heads.safetensors");
    let recipe = &manifest["training"]["recipe"];
    assert_eq!((&recipe["dropout"], &recipe["rate"]), (&json!(0.1), &json!(2e-5)));
}

#[test]
fn flags_that_do_not_go_together_are_named() {
    let sandbox = sandbox("5,6,13");
    train(&sandbox, "--out first --steps 1 --validate never");
    for (flags, code, cause) in [
        ("--goals 7", 2, "there is no goal 7 among 5, 6, 13"),
        ("--method query-bert --one-vs-rest", 2, "no --one-vs-rest"),
        ("--method sentence-bert --tune heads", 2, "has no heads"),
        ("--method span --passages more.csv", 2, "takes no --passages"),
        ("--method query-bert", 1, "windows of 32 have room for 24"),
        ("--method span --from first", 2, "needs --method simple"),
        ("--one-vs-rest --from first", 2, "another number of encoders"),
        ("--tokens 9 --epochs 2", 2, "cannot be used with"),
        ("--tokens 999999999999999", 2, "more than 100000 epochs"),
    ] {
        assert_contains(&sandbox.goalsum(&format!("{TRAIN} --out no {flags}")).fails(code), cause);
    }
    assert!(!sandbox.path("no").exists());
}

/// `released/goals/` is what the first release left of this run after two steps.
#[test]
fn a_released_folder_opens_and_its_checkpoint_resumes() {
    let (sandbox, recipe) = (sandbox("5,6,13"), "--rank 1 --epochs 1 --dropout 0.1");
    sandbox.copy_released("goals", "old");
    // The scores are those that the release itself gives, before and after it resumes.
    let scores_as = |due: [f32; 3]| {
        let found = score(&sandbox, "old").swap_remove(0).scores;
        assert!(found.iter().zip(due).all(|(a, b)| (a - b).abs() < 1e-4), "{found:?}");
    };
    scores_as([0.072296, 0.088251, 0.075399]);
    assert_contains(&train(&sandbox, &format!("--out old {recipe}")), "resuming after step 2");
    scores_as([0.305944, 0.405171, 0.263899]);
}
