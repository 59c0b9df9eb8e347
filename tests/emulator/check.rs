//! The check of a GPU's kernels before their first use, and what follows from its verdicts.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::{TRAIN, emulated, largest_difference, scores};

const WRONG: &str = "EMULATED_WRONG_KERNELS";
const HANGING: &str = "EMULATED_HANGING_KERNELS";
const FAULTING: &str = "EMULATED_FAULTING_KERNELS";
const SUMMARIZE: &str = "summarize input.txt --model model --format jsonl";

/// With no device or kernel set named, and the sandbox's own cache.
fn unaided(sandbox: &Sandbox, arguments: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = emulated(sandbox, "", arguments);
    command.env_remove("GOALSUM_DEVICE").env_remove("GOALSUM_CUDA_KERNELS");
    command.env("XDG_CACHE_HOME", sandbox.path("cache")).envs(variables.iter().copied());
    command
}

fn info(sandbox: &Sandbox, flags: &str, variables: &[(&str, &str)]) -> Value {
    let arguments = format!("info --model model --format json {flags}");
    serde_json::from_str(&unaided(sandbox, &arguments, variables).succeeds()).unwrap()
}

/// Each check's kernel set, its verdict, and whether that came from the cache.
fn verdicts(info: &Value) -> Value {
    let checks = info["checks"].as_array().unwrap().iter();
    checks.map(|check| json!([check["kernels"], check["verdict"], check["cached"]])).collect()
}

/// Returns the log of a run whose scores are the CPU's.
fn assert_scores_are_right(sandbox: &Sandbox, variables: &[(&str, &str)]) -> String {
    sandbox.write("input.txt", sentences(12, 1).join(" "));
    let expected = scores(sandbox.goalsum(&format!("{SUMMARIZE} --precision f32")));
    let log = unaided(sandbox, &format!("{SUMMARIZE} -o out.jsonl"), variables).logs();
    let found = crate::records(&sandbox.read("out.jsonl")).into_iter().flat_map(|it| it.scores);
    let difference = largest_difference(&found.collect::<Vec<_>>(), &expected);
    assert!(difference > 0.0 && difference < 2e-3, "{difference}");
    log
}

#[test]
fn the_hopper_set_is_the_default_and_its_verdict_is_kept_for_its_like_alone() {
    let sandbox = Sandbox::new();
    assert_contains(&assert_scores_are_right(&sandbox, &[]), "(Emulator, Hopper kernels), f16");
    let table = unaided(&sandbox, "info --model model", &[]).succeeds();
    assert_contains(&table, "check        cuda:0, f16, cached: the Hopper kernels passed");
    assert_contains(&table, "tiles        GEMM 64 to 64: ");

    // With every GEMM faulting, a new check is over at once, and only a kept verdict can pass.
    let is_kept = |flags, (name, value)| {
        let variables = [(FAULTING, "hopper"), ("GOALSUM_CUDA_KERNELS", "hopper"), (name, value)];
        let mut info = unaided(&sandbox, &format!("info --model model {flags}"), &variables);
        let output = info.output().unwrap();
        let said = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap()).concat();
        assert_ne!(said.contains("cached"), said.contains("did not finish"), "{said}");
        said.contains("cached")
    };
    let two_gpus = ("EMULATED_GPUS", "2");
    assert!(is_kept("", two_gpus));
    assert!(!is_kept("--device cuda:1", two_gpus));
    assert!(!is_kept("--precision bf16", two_gpus));
    assert!(!is_kept("", ("EMULATED_DRIVER", "12050")));
    sandbox.write("other.cu", "// another build");
    assert!(!is_kept("", ("GOALSUM_CUDA_MODULE", "other.cu")));
    set_heads(&sandbox, 1);
    assert!(!is_kept("", two_gpus));
}

#[test]
fn timing_chooses_only_among_tiles_that_give_the_same_bits() {
    // The others must match the medium tile, which the emulator finds slow for so narrow a model.
    let info = info(&Sandbox::new(), "", &[("EMULATED_REORDERED_KERNELS", "hopper_gemm_medium")]);
    let choices = info["checks"][0]["tiles"].as_array().unwrap().iter();
    let gemms: Vec<_> = choices.filter(|choice| choice["operation"]["gemm"].is_object()).collect();
    assert!(
        !gemms.is_empty() && gemms.iter().all(|choice| choice["tile"] == "medium"),
        "{gemms:?}"
    );
}

fn set_heads(sandbox: &Sandbox, heads: usize) {
    let mut config: Value = serde_json::from_str(&sandbox.read("model/config.json")).unwrap();
    config["num_attention_heads"] = heads.into();
    sandbox.write("model/config.json", config.to_string());
}

#[test]
fn a_wrong_hopper_kernel_leads_to_the_portable_set() {
    let sandbox = Sandbox::new();
    let log = assert_scores_are_right(&sandbox, &[(WRONG, "hopper_gemm_large")]);
    assert_contains(&log, "the Hopper kernels gave a wrong result (GEMM 64 to 64, large tile: ");
    assert_contains(&log, "(Emulator, portable kernels)");
    let kept = json!([["hopper", "wrong", true], ["portable", "passed", true]]);
    assert_eq!(verdicts(&info(&sandbox, "", &[])), kept);
}

#[test]
fn a_hopper_kernel_that_hangs_or_faults_leads_to_the_portable_set_for_that_run() {
    let sandbox = Sandbox::new();
    let named = info(&sandbox, "", &[("GOALSUM_CUDA_KERNELS", "portable")]);
    assert_eq!(verdicts(&named), json!([["portable", "passed", false]]));

    // The portable verdict is kept by now, so no right kernel has to meet the short limit.
    let hanging = [(HANGING, "hopper"), ("GOALSUM_CUDA_CHECK_SECONDS", "1")];
    let log = assert_scores_are_right(&sandbox, &hanging);
    assert_contains(&log, "takes the portable kernels: the Hopper kernels hung (");
    let log = assert_scores_are_right(&sandbox, &[(FAULTING, "hopper")]);
    assert_contains(&log, "an illegal instruction");
    assert_eq!(verdicts(&info(&sandbox, "", &[])), json!([["hopper", "passed", false]]));
}

#[test]
fn with_no_right_set_auto_takes_the_cpu_and_cuda_fails() {
    let (sandbox, wrong) = (Sandbox::new(), [(WRONG, "attention")]);
    // A cache that cannot be written changes nothing.
    fs::write(sandbox.path("cache"), "").unwrap();
    let device = &info(&sandbox, "", &wrong)["device"];
    assert_eq!(device["device"], "cpu");
    let error = unaided(&sandbox, "info --model model --device cuda", &wrong).fails(1);
    for said in [device["fallback"].as_str().unwrap(), &error] {
        assert_contains(said, "the Hopper kernels gave a wrong result (attention 2 x 32");
        assert_contains(said, "the portable kernels gave a wrong result (attention 2 x 32");
    }
}

#[test]
fn a_model_that_no_kernel_takes_is_refused_at_load() {
    let sandbox = Sandbox::new();
    set_heads(&sandbox, 16);
    let cause = "heads whose size is a multiple of 8 up to 96, not 4";
    let error = unaided(&sandbox, "info --model model --device cuda", &[]).fails(1);
    assert_contains(&error, &format!("{cause}; use --device cpu"));
    assert_contains(info(&sandbox, "", &[])["device"]["fallback"].as_str().unwrap(), cause);
}

#[test]
fn training_and_bart_are_checked_with_their_own_kernels() {
    let refusal = |sandbox: &Sandbox, arguments: &str, broken| {
        let variables = [("GOALSUM_CUDA_KERNELS", "portable"), ("GOALSUM_DEVICE", "cuda"), broken];
        unaided(sandbox, arguments, &variables).fails(1)
    };
    let train = format!("{TRAIN} --steps 1 --validate never --out out");
    let log = refusal(&Sandbox::with_corpus(16, 0), &train, (WRONG, "key_value_gradient"));
    assert_contains(&log, "a wrong result (attention's gradients: ");

    let sandbox = Sandbox::with_bart();
    let ask = "ask meeting.json --model bart --history off";
    let log = refusal(&sandbox, ask, (FAULTING, "decode_attention"));
    assert_contains(&log, "did not finish their check (the KV cache and logits: ");
    let train =
        "train --meetings meeting.json --model bart --recipe poster --history off --out out";
    let log = refusal(&sandbox, train, (WRONG, "input_gradient_small"));
    assert_contains(&log, "a wrong result (input gradient ");
}
