//! The real binary on two emulated GPUs behind one queue.

mod common;

use std::process::Command;

use common::{Outcome, Sandbox, assert_contains, sentences};

fn on(sandbox: &Sandbox, device: &str, arguments: &str) -> Command {
    let mut command = sandbox.goalsum(&format!("{arguments} --format jsonl --device {device}"));
    command.env("LD_LIBRARY_PATH", &*goalsum_emulator::FOLDER).env("EMULATED_GPUS", "2");
    command.env("GOALSUM_CUDA_MODULE", goalsum_emulator::MODULE);
    command
        .env("GOALSUM_CUDA_KERNELS", "portable")
        .env("XDG_CACHE_HOME", goalsum_emulator::FOLDER.join("cache"));
    command
}

/// Standard output and the log.
fn succeeds(command: &mut Command) -> (String, String) {
    let output = command.output().unwrap();
    let [printed, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{log}");
    (printed, log)
}

#[test]
fn a_document_has_the_same_scores_when_one_of_two_gpus_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("input.txt", sentences(200, 1).join(" "));
    let summarize = |device| on(&sandbox, device, "summarize input.txt --model model");
    let failing = |device| {
        let mut command = summarize(device);
        command.env("EMULATED_FAILING_GPU", "1").env("EMULATED_FAILS_AFTER", "1");
        command
    };
    let (printed, log) = succeeds(&mut failing("cuda:all"));
    assert_contains(&log, "running on cuda:0,1 ");
    assert_contains(&log, "fallen off the bus");
    assert!(printed == summarize("cuda:0").succeeds());
    assert_contains(&failing("cuda:1").fails(1), "the device has failed (cuda:1)");
    assert_contains(&summarize("cuda:0,2").fails(1), "there is no cuda:2");
}

#[test]
fn a_meeting_has_the_same_answers_on_two_gpus() {
    let sandbox = Sandbox::with_bart();
    let ask = |device| on(&sandbox, device, "ask meeting.json --model bart --max-length 6");
    let (printed, log) = succeeds(&mut ask("cuda:0,1"));
    assert_contains(&log, "running on cuda:0,1 ");
    assert_eq!(printed, ask("cuda:1").succeeds());
}
