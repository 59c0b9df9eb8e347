//! Runs a check in a process of its own. A fault poisons all CUDA work in its process, and only
//! that process's end stops a kernel that hangs.
//!
//! The child is this program again. It writes a line of JSON before each step, and one at the end.
//! The time limit is on a step and not on the whole, so it suits every model and GPU.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use goalsum_base::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};

use super::{Request, Verdict};
use crate::cuda::settings::variable;

/// The hidden subcommand that calls [`serve_parent`].
pub const SUBCOMMAND: &str = "check-gpu";
/// The longest that one step may take. On a GPU it takes milliseconds.
const STEP_TIME: Duration = Duration::from_secs(10);
/// GPUs after Hopper compile every kernel when they first load the module.
const LOAD_TIME: Duration = Duration::from_secs(300);

static IS_ISOLATED: AtomicBool = AtomicBool::new(false);

#[derive(Serialize, Deserialize)]
enum Message {
    Begin(String),
    Done(Verdict),
    CannotOpen,
}

/// For a program that answers [`SUBCOMMAND`]: from now on, checks run in child processes.
pub fn isolate() {
    IS_ISOLATED.store(true, Ordering::Relaxed);
}

/// `None` if this process must check for itself: it is an embedder, or the child cannot open the
/// GPU, as when one in exclusive mode already runs another of our models.
pub fn run(request: &Request) -> Result<Option<Verdict>> {
    if !IS_ISOLATED.load(Ordering::Relaxed) {
        return Ok(None);
    }
    let step_time = step_time()?;
    let cannot_start =
        |cause| Error::new(ErrorKind::Io, cause).within("cannot start the GPU check");
    // The link still leads to this program after an upgrade has replaced its file.
    let program = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => env::current_exe().map_err(cannot_start)?,
    };
    let mut command = Command::new(program);
    command.args([SUBCOMMAND, &serde_json::json!(request).to_string()]).env_remove("GOALSUM_LOG");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(cannot_start)?;

    let (output, (sender, messages)) = (child.stdout.take().expect("it is piped"), mpsc::channel());
    thread::spawn(move || {
        let lines = BufReader::new(output).lines().map_while(Result::ok);
        lines.filter_map(|line| serde_json::from_str(&line).ok()).try_for_each(|it| sender.send(it))
    });
    let (mut step, mut limit) = (String::from("loading"), LOAD_TIME);
    let verdict = loop {
        match messages.recv_timeout(limit) {
            Ok(Message::Begin(next)) => (step, limit) = (next, step_time),
            Ok(Message::Done(verdict)) => break Some(verdict),
            Ok(Message::CannotOpen) => break None,
            Err(RecvTimeoutError::Timeout) => {
                break Some(Verdict::Hung { cause: format!("{step}: no result in {limit:?}") });
            }
            Err(RecvTimeoutError::Disconnected) => {
                break Some(Verdict::Unfinished { cause: format!("{step}: its process died") });
            }
        }
    };
    // The GPU is free once the child is gone, but a stuck driver can hold even a killed process.
    let _ = child.kill();
    let (sender, gone) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    let _ = gone.recv_timeout(step_time);
    Ok(verdict)
}

fn step_time() -> Result<Duration> {
    let Some(text) = variable("GOALSUM_CUDA_CHECK_SECONDS") else { return Ok(STEP_TIME) };
    let seconds = text.to_str().and_then(|text| text.parse().ok()).filter(|&seconds| seconds > 0);
    let wrong = || Error::usage("GOALSUM_CUDA_CHECK_SECONDS is a whole number from 1");
    seconds.map(Duration::from_secs).ok_or_else(wrong)
}

/// The child's side of a check.
pub fn serve_parent(request: &str) -> Result<()> {
    let request: Request = serde_json::from_str(request).map_err(Error::usage)?;
    // Standard input ends with the parent, which must leave no kernel spinning if it is killed.
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process::exit(1)
    });
    let send = |message: Message| drop(writeln!(io::stdout(), "{}", serde_json::json!(message)));
    let verdict = request.run(&mut |step| send(Message::Begin(step.into())));
    send(verdict.map_or(Message::CannotOpen, Message::Done));
    Ok(())
}
