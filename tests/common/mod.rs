//! What the black-box tests share: a temporary folder with a tiny model, and the real binary.
// Each test binary uses its own part of this.
#![allow(dead_code)]

pub mod bart;
pub mod booklet;
pub mod model;

use std::path::PathBuf;
use std::process::Command;

use serde::Deserialize;

pub const TOPICS: [&str; 2] = ["water", "solar"];

/// A working folder that holds the tiny model in `model/`.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        model::write(&sandbox.path("model"), 0);
        sandbox
    }

    /// Also `corpus/`, with a label for each of [`TOPICS`] and one that no sentence has.
    pub fn with_corpus(train: usize, validation: usize) -> Self {
        let sandbox = Self::new();
        for (part, count, seed) in [("train", train, 1), ("validation", validation, 2)] {
            let row = |text: &String| {
                let [water, solar] = TOPICS.map(|word| u8::from(text.contains(word)));
                format!("{text},{water},{solar},0\n")
            };
            let rows: String = sentences(count, seed).iter().map(row).collect();
            sandbox.write(
                &format!("corpus/{part}/a.csv"),
                format!("sentence,water,solar,moon\n{rows}"),
            );
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Copies a folder of `tests/released/`, which holds what earlier releases wrote.
    pub fn copy_released(&self, folder: &str, to: &str) {
        let released = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/released");
        for entry in released.join(folder).read_dir().unwrap().map(Result::unwrap) {
            let name = format!("{to}/{}", entry.file_name().display());
            self.write(&name, std::fs::read(entry.path()).unwrap());
        }
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with these space-separated arguments, on the CPU unless they say otherwise,
    /// and cut off from the user's settings and from the hub.
    pub fn goalsum(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_goalsum"));
        for (name, _) in std::env::vars_os() {
            if ["GOALSUM_", "HF_"].iter().any(|ours| name.to_string_lossy().starts_with(ours)) {
                command.env_remove(name);
            }
        }
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command.env("GOALSUM_DEVICE", "cpu");
        command.env("HF_HOME", self.path("hub")).env("HF_HUB_OFFLINE", "1");
        command
    }

    /// What `summarize` makes of a text with the tiny model.
    pub fn score(&self, text: &str, flags: &str) -> Vec<Record> {
        self.write("input.txt", text);
        let arguments = format!("summarize input.txt --model model --format jsonl {flags}");
        records(&self.goalsum(&arguments).succeeds())
    }
}

/// Runs a command to its end.
pub trait Outcome {
    /// Its standard output.
    fn succeeds(&mut self) -> String;
    /// Its standard error, once it has succeeded.
    fn logs(&mut self) -> String;
    /// Its standard error, which holds one error and no panic.
    fn fails(&mut self, code: i32) -> String;
}

impl Outcome for Command {
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let output = self.output().unwrap();
        assert!(output.status.success(), "{self:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn logs(&mut self) -> String {
        let output = self.output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{self:?}: {log}");
        log
    }

    #[track_caller]
    fn fails(&mut self, code: i32) -> String {
        let output = self.output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(code), "{self:?}: {log}");
        let errors = log.lines().filter(|line| line.starts_with("error: ")).count();
        assert!(errors == 1 && !log.contains("panicked"), "{self:?}: {log}");
        log
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// A line of `--format jsonl`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Record {
    pub document: String,
    pub index: usize,
    pub text: String,
    pub scores: Vec<f32>,
    pub goals: Vec<u32>,
    pub split: bool,
    pub kind: String,
    pub page: Option<u32>,
    pub printed_page: Option<String>,
    pub foreign_language: Option<String>,
}

pub fn records(jsonl: &str) -> Vec<Record> {
    jsonl.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Sentences of uneven lengths, with no punctuation but their full stops.
pub fn sentences(count: usize, seed: u64) -> Vec<String> {
    let mut random = fastrand::Rng::with_seed(seed);
    let sentence = |_| {
        let words = (0..random.usize(2..14)).map(|_| random.choice(model::words()).unwrap());
        format!("We {}.", words.collect::<Vec<_>>().join(" "))
    };
    (0..count).map(sentence).collect()
}
