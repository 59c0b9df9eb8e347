//! Runs that release 0.1.0 left. `released/defaults/` is [`COMMAND`] after two steps, whose
//! defaults today would be others.

use crate::common::{Outcome, Sandbox, assert_contains};
use crate::manifest;

const COMMAND: &str = "train corpus --encoder model --tune heads --out old";

fn stopped() -> Sandbox {
    let sandbox = Sandbox::with_corpus(200, 20);
    sandbox.copy_released("defaults", "old");
    sandbox
}

#[track_caller]
fn assert_resumes_as_recorded(sandbox: &Sandbox, recorded: &serde_json::Value) {
    let log = sandbox.goalsum(&format!("{COMMAND} --max-steps 3")).logs();
    assert_contains(&log, "resuming after step 2");
    assert_contains(&sandbox.goalsum(COMMAND).logs(), "training for 6 steps");
    assert_eq!(manifest(sandbox, "old")["training"]["recipe"], recorded["training"]["recipe"]);
    assert_contains(&sandbox.goalsum(COMMAND).logs(), "finished model already");
}

#[test]
fn a_stopped_run_resumes_with_the_recipe_that_it_recorded() {
    let sandbox = stopped();
    assert_resumes_as_recorded(&sandbox, &manifest(&sandbox, "old"));
}

#[test]
fn a_checkpoint_from_before_the_first_manifest_resumes_if_its_shapes_fit() {
    let sandbox = stopped();
    let recorded = manifest(&sandbox, "old");
    std::fs::remove_file(sandbox.path("old/model.json")).unwrap();
    let log = sandbox.goalsum(&format!("{COMMAND} --goals 1")).fails(2);
    assert_contains(&log, "differs in the shapes");
    assert_resumes_as_recorded(&sandbox, &recorded);
}

#[test]
fn a_finished_run_is_recognised() {
    let sandbox = stopped();
    std::fs::remove_file(sandbox.path("old/checkpoint.safetensors")).unwrap();
    assert_contains(&sandbox.goalsum(COMMAND).logs(), "finished model already");
}

#[test]
fn another_encoder_recipe_or_data_is_refused_by_name() {
    let sandbox = stopped();
    crate::common::model::write(&sandbox.path("other"), 1);
    sandbox.write("less.csv", "sentence,water,solar,moon\nWe cut water.,1,0,0\n");
    for (from, to, cause) in [
        ("model", "other", "the encoder"),
        ("old", "old --goals 1,2", "the labels"),
        ("old", "old --seed 1", "the recipe's seed"),
        ("old", "old --method transformer", "the recipe's method"),
        ("corpus", "less.csv --validation less.csv", "the number of sentences"),
    ] {
        let log = sandbox.goalsum(&COMMAND.replace(from, to)).fails(2);
        assert_contains(&log, &format!("differs in {cause}"));
    }
}
