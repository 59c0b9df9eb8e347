//! The real binary with `--device cuda`, over the stand-in driver of `crates/emulator`.
//! It shows that the kernels' logic and the launch code are right, and nothing about a GPU.

mod check;
#[path = "../common/mod.rs"]
mod common;

use std::process::Command;

use goalsum_emulator as library;
use safetensors::SafeTensors;

use common::{Outcome, Sandbox, assert_contains, records, sentences};

const KERNEL_SETS: [&str; 2] = ["portable", "hopper"];

fn emulated(sandbox: &Sandbox, set: &str, arguments: &str) -> Command {
    let mut command = sandbox.goalsum(arguments);
    command.env("LD_LIBRARY_PATH", &*library::FOLDER).env("GOALSUM_DEVICE", "cuda");
    command.env("GOALSUM_CUDA_MODULE", library::MODULE).env("GOALSUM_CUDA_KERNELS", set);
    // Tests share their verdicts, but for those of the check itself.
    command.env("XDG_CACHE_HOME", library::FOLDER.join("cache"));
    command
}

/// NaN if either holds one.
fn largest_difference(ours: &[f32], theirs: &[f32]) -> f32 {
    assert_eq!(ours.len(), theirs.len());
    ours.iter().zip(theirs).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

fn scores(mut summarize: Command) -> Vec<f32> {
    records(&summarize.succeeds()).into_iter().flat_map(|record| record.scores).collect()
}

#[test]
fn summarize_gives_the_cpus_scores_within_the_precision() {
    let sandbox = Sandbox::new();
    // Several batches, so that both slots replay their graphs.
    let on_cpu = sandbox.score(&sentences(200, 1).join(" "), "--precision f32");
    let expected: Vec<_> = on_cpu.into_iter().flat_map(|record| record.scores).collect();
    for set in KERNEL_SETS {
        for (precision, bound) in [("f16", 2e-3), ("bf16", 2e-2)] {
            let arguments =
                format!("summarize input.txt --model model --format jsonl --precision {precision}");
            let found = records(&emulated(&sandbox, set, &arguments).succeeds());
            let scores: Vec<_> = found.into_iter().flat_map(|record| record.scores).collect();
            let difference = largest_difference(&scores, &expected);
            assert!(difference > 0.0 && difference < bound, "{set}, {precision}: {difference}");
        }
    }
}

#[test]
fn an_unusable_gpu_is_one_line_that_says_why() {
    let sandbox = Sandbox::new();
    for (set, variable, value, cause) in [
        ("portable", "EMULATED_GPUS", "0", "there is no cuda:0; the driver sees 0 GPUs"),
        ("portable", "EMULATED_DRIVER", "11080", "supports CUDA 11.8, and goalsum needs 12.0"),
        ("portable", "EMULATED_CAPABILITY", "75", "capability 7.5, and goalsum needs 8.0"),
        ("hopper", "EMULATED_CAPABILITY", "86", "the Hopper kernels need compute capability 9.0"),
        ("portable", "GOALSUM_CUDA_MODULE", "model/config.json", "cannot load the kernels"),
        ("portable", "EMULATED_BYTES", "99999", "out of memory"),
    ] {
        let info = |device: &str| {
            let mut command =
                emulated(&sandbox, set, &format!("info --model model --device {device}"));
            command.env(variable, value).env("XDG_CACHE_HOME", sandbox.path("cache"));
            command
        };
        let log = info("cuda").fails(1);
        assert!(log.contains(cause) && log.lines().count() == 1, "{log}");
        let fallback = info("auto").succeeds();
        assert!(fallback.contains("int8; no GPU: ") && fallback.contains(cause), "{fallback}");
    }
    let info = |set, flags| emulated(&sandbox, set, &format!("info --model model {flags}"));
    assert_contains(&info("portable", "--device cuda:1").fails(1), "the driver sees 1 GPU\n");
    assert_contains(&info("ampere", "").fails(2), "GOALSUM_CUDA_KERNELS is portable or hopper");
}

const TRAIN: &str = "train corpus --encoder model --max-tokens 96 --batch-tokens 192 --dropout 0.1";

/// A trace's first gradients, sorted by name.
fn gradients(sandbox: &Sandbox, trace: &str) -> Vec<(String, Vec<f32>)> {
    let bytes = std::fs::read(sandbox.path(trace).join("gradients.safetensors")).unwrap();
    let floats = |bytes: &[u8]| bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect();
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter();
    let mut gradients: Vec<_> = tensors.map(|(name, view)| (name, floats(view.data()))).collect();
    gradients.sort_by(|a, b| a.0.cmp(&b.0));
    gradients
}

fn assert_gradients_agree(sandbox: &Sandbox, ours: &str, cpu: &str) {
    let [found, expected] = [ours, cpu].map(|trace| gradients(sandbox, trace));
    assert!(found.len() == expected.len() && found != expected);
    let largest = |values: &[f32]| largest_difference(values, &vec![0.0; values.len()]);
    let of_all = expected.iter().map(|(_, values)| largest(values)).fold(0.0, f32::max);
    for ((_, found), (name, expected)) in found.iter().zip(&expected) {
        let (error, own) = (largest_difference(found, expected), largest(expected));
        // A softmax ignores what is added to all its logits, so some gradients are rounding alone.
        let bound = if own > 0.0 && own < 1e-5 * of_all { 0.01 * of_all } else { 0.05 * own };
        assert!(error <= bound, "{ours}, {name}: {error} of {own}");
    }
}

fn losses(sandbox: &Sandbox, trace: &str) -> Vec<f32> {
    let loss = |step| serde_json::from_str::<serde_json::Value>(step).unwrap()["loss"].as_f64();
    let steps = sandbox.read(&format!("{trace}/steps.jsonl"));
    steps.lines().map(|step| loss(step).unwrap() as f32).collect()
}

#[test]
fn training_follows_the_cpus_gradients_and_losses() {
    let sandbox = Sandbox::with_corpus(60, 12);
    for tuning in ["heads", "adapters", "full"] {
        let train = |run: &str| {
            format!("{TRAIN} --epochs 2 --tune {tuning} --out {run} --trace {run}-trace")
        };
        sandbox.goalsum(&train(tuning)).succeeds();
        let cpu = format!("{tuning}-trace");
        for set in KERNEL_SETS {
            let ours = format!("{set}-{tuning}-trace");
            emulated(&sandbox, set, &train(&format!("{set}-{tuning}"))).succeeds();
            assert_gradients_agree(&sandbox, &ours, &cpu);
            let [found, expected] = [&ours, &cpu].map(|trace| losses(&sandbox, trace));
            let error = largest_difference(&found, &expected);
            assert!(error < 0.01 * expected[0], "{ours}: {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn a_resumed_run_ends_with_the_weights_of_an_unbroken_one() {
    let sandbox = Sandbox::with_corpus(60, 12);
    for flags in ["--out unbroken", "--out resumed --max-steps 3", "--out resumed"] {
        emulated(&sandbox, "portable", &format!("{TRAIN} --epochs 2 --accumulate 2 {flags}"))
            .succeeds();
    }
    for file in ["adapter.safetensors", "heads.safetensors"] {
        let [unbroken, resumed] =
            ["unbroken", "resumed"].map(|run| std::fs::read(sandbox.path(run).join(file)).unwrap());
        assert!(unbroken == resumed, "{file}");
    }
}

#[test]
fn every_learned_method_trains_and_scores_as_on_the_cpu() {
    let sandbox = Sandbox::with_corpus(16, 0);
    sandbox.write("input.txt", sentences(12, 3).join(" "));
    let methods = ["transformer", "span", "sentence-bert", "query-bert", "simple --one-vs-rest"];
    for (nth, method) in methods.into_iter().enumerate() {
        let recipe = format!("{TRAIN} --steps 2 --validate never --method {method}");
        let train = |run: &str| format!("{recipe} --out {run}-{nth} --trace {run}-{nth}-trace");
        sandbox.goalsum(&train("cpu")).succeeds();
        emulated(&sandbox, "portable", &train("cuda")).succeeds();
        let member = if method.ends_with("rest") { "goal-2" } else { "" };
        let [ours, cpu] = ["cuda", "cpu"].map(|run| format!("{run}-{nth}-trace/{member}"));
        assert_gradients_agree(&sandbox, &ours, &cpu);
        let [found, expected] = [&ours, &cpu].map(|trace| losses(&sandbox, trace));
        let error = largest_difference(&found, &expected);
        assert!(error < 0.02 * expected[0], "{method}: {found:?}, not {expected:?}");

        let summarize = format!("summarize input.txt --model cuda-{nth} --format jsonl");
        let on_cpu = sandbox.goalsum(&format!("{summarize} --precision f32"));
        let [found, expected] = [emulated(&sandbox, "portable", &summarize), on_cpu].map(scores);
        let spread = largest_difference(&expected, &vec![expected[0]; expected.len()]);
        let error = largest_difference(&found, &expected);
        assert!(error < 0.02 * spread, "{method}: {error} of {spread}");
    }
}

#[test]
fn adapters_on_one_base_score_as_merged_ones_at_every_precision() {
    let sandbox = Sandbox::with_corpus(30, 4);
    sandbox.write("input.txt", sentences(20, 3).join(" "));
    sandbox
        .goalsum(&format!(
            "{TRAIN} --one-vs-rest --steps 4 --rate 0.01 --head-rate 0.3 --out shared"
        ))
        .succeeds();
    sandbox.goalsum("export --model shared --out merged").succeeds();
    let summarize = |model, precision| {
        format!("summarize input.txt --model {model} --format jsonl --precision {precision}")
    };
    let expected = scores(sandbox.goalsum(&summarize("merged", "f32")));
    for (command, bound) in [
        (sandbox.goalsum(&summarize("shared", "f32")), 1e-5),
        (sandbox.goalsum(&summarize("shared", "int8")), 5e-2),
        (emulated(&sandbox, "portable", &summarize("shared", "f16")), 5e-3),
        (emulated(&sandbox, "hopper", &summarize("shared", "f16")), 5e-3),
    ] {
        let difference = largest_difference(&scores(command), &expected);
        assert!(difference < bound, "{difference} is over {bound}");
    }
}

#[test]
fn bart_learns_and_writes_as_on_the_cpu() {
    let sandbox = Sandbox::with_bart();
    let train = |run: &str| {
        let recipe = "--recipe poster --history off --max-steps 1";
        format!("train --meetings meeting.json --model bart {recipe} --out {run} --trace {run}")
    };
    sandbox.goalsum(&train("cpu")).succeeds();
    let ask = "ask meeting.json --model cpu --max-length 7";
    let answers = sandbox.goalsum(&format!("{ask} --precision f32")).succeeds();
    for set in KERNEL_SETS {
        emulated(&sandbox, set, &train(set)).succeeds();
        assert_gradients_agree(&sandbox, set, "cpu");
        assert_eq!(emulated(&sandbox, set, ask).succeeds(), answers, "{set}");
    }
}
