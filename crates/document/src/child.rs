//! Reads each file in a process of its own, so that a file which makes a library crash, hang or
//! fill the memory fails alone.
//!
//! The child is this program again. It takes the file on standard input, and writes an empty line
//! every so often, such as for each page, and then one line of JSON.

use std::io::{BufWriter, Read, Write};
use std::process::Stdio;
use std::time::Duration;

use goalsum_base::{Error, ErrorKind, Result};
#[cfg(unix)]
use rustix::process::{Pid, Signal, getpid, kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

use crate::archive::MAX_UNPACKED_BYTES;
use crate::{Document, FileType, Job, Pages};

/// The hidden subcommand that calls [`serve_parent`].
pub const SUBCOMMAND: &str = "read-file";
/// The longest that one page may take. A real one takes milliseconds.
const PAGE_TIME: Duration = Duration::from_secs(30);
/// The most processor time for a file, which also ends a child whose parent was killed.
const FILE_SECONDS: u64 = 300;
const MEMORY_GIB: u64 = 2;
#[cfg(unix)]
const SIGINT: i32 = 2;
#[cfg(unix)]
const SIGTERM: i32 = 15;

#[derive(Serialize, Deserialize)]
enum Reply {
    Read(Document),
    Unreadable(String),
    TooLarge(String),
}

/// The process group that a reader leads. It has the reader's Tesseracts too, which would otherwise
/// outlive it and run outside every limit.
#[cfg(unix)]
struct Group(Pid);

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // This fails only where all have ended already.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// The chosen pages of a file. Dropping the future ends the work.
pub async fn read(
    file_type: FileType,
    bytes: Vec<u8>,
    pages: &Pages,
    cores: usize,
) -> Result<Document> {
    // The link still leads to this program after an upgrade has replaced its file.
    let program = match cfg!(target_os = "linux") {
        true => "/proc/self/exe".into(),
        false => std::env::current_exe().map_err(cannot_start)?,
    };
    let mut command = Command::new(program);
    command.args([SUBCOMMAND, &pages.to_string(), &file_type.to_string(), &cores.to_string()]);
    command.env_remove("GOALSUM_LOG");
    supervise(command, bytes, PAGE_TIME).await
}

fn cannot_start(cause: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, cause).within("cannot start the reader")
}

async fn supervise(mut command: Command, bytes: Vec<u8>, patience: Duration) -> Result<Document> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.kill_on_drop(true).spawn().map_err(cannot_start)?;
    #[cfg(unix)]
    let _group = child.id().and_then(|id| Pid::from_raw(id as i32)).map(Group);
    let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
    let ((mut input, output), mut log) = pipes.expect("all three are piped");
    let hung = |_| {
        let seconds = patience.as_secs();
        Error::input(format_args!("the reader hung: one page took over {seconds} seconds"))
    };
    // A child that dies early breaks the pipe, and its last words say why.
    let _ = timeout(patience, input.write_all(&bytes)).await.map_err(hung)?;
    drop((input, bytes));
    let mut lines = BufReader::new(output.take(MAX_UNPACKED_BYTES)).lines();
    while let Ok(Some(line)) = timeout(patience, lines.next_line()).await.map_err(hung)? {
        let Ok(reply) = serde_json::from_str(&line) else { continue };
        let _ = timeout(patience, child.wait()).await;
        return match reply {
            Reply::Read(document) => Ok(document),
            Reply::Unreadable(cause) => Err(Error::input(cause)),
            Reply::TooLarge(cause) => Err(Error::limit(cause)),
        };
    }
    if lines.get_mut().get_ref().limit() == 0 {
        let limit = MAX_UNPACKED_BYTES / 1_000_000;
        return Err(Error::limit(format_args!(
            "the file's text unpacks to more than the limit of {limit} MB"
        )));
    }
    let mut last_words = String::new();
    let _ = timeout(patience, log.read_to_string(&mut last_words)).await;
    let status = timeout(patience, child.wait()).await.map_err(hung)?.map_err(cannot_start)?;
    // Service managers signal all of a service's processes. The file is not at fault.
    #[cfg(unix)]
    if matches!(std::os::unix::process::ExitStatusExt::signal(&status), Some(SIGINT | SIGTERM)) {
        return Err(Error::device("the reader was stopped"));
    }
    Err(match last_words.contains("memory allocation") {
        true => Error::limit(format_args!(
            "the file needs more than the limit of {MEMORY_GIB} GiB of memory"
        )),
        false => Error::input(format_args!("the reader crashed on this file ({status})")),
    })
}

/// The child's side of [`read`].
pub fn serve_parent(file_type: FileType, pages: &Pages, cores: usize) -> Result<()> {
    limit_resources();
    // A page that panics is reported as damaged, and nobody reads the log until the end.
    std::panic::set_hook(Box::new(|_| {}));
    let closed = |cause| Error::new(ErrorKind::Closed, cause);
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map_err(closed)?;
    let heartbeat = &|| {
        // Nobody is left to want the result, which with OCR may be many minutes away.
        if std::io::stdout().write_all(b"\n").is_err() {
            #[cfg(unix)]
            drop(Group(getpid()));
            std::process::exit(0);
        }
    };
    let reply = match file_type.extract(bytes, Job { pages, cores, heartbeat }) {
        Ok(document) => Reply::Read(document),
        Err(error) if error.kind() == ErrorKind::Limit => Reply::TooLarge(error.to_string()),
        Err(error) => Reply::Unreadable(error.to_string()),
    };
    let mut output = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut output, &reply).map_err(|cause| closed(cause.into()))?;
    writeln!(output).and_then(|()| output.flush()).map_err(closed)
}

fn limit_resources() {
    #[cfg(unix)]
    for (resource, limit) in [
        (rlimit::Resource::DATA, MEMORY_GIB << 30),
        (rlimit::Resource::CPU, FILE_SECONDS),
        (rlimit::Resource::CORE, 0),
    ] {
        // This fails only where a lower limit holds already.
        let _ = resource.set(limit, limit);
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    async fn failure_of(script: &str, patience: Duration) -> Error {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        supervise(command, vec![0; 1 << 20], patience).await.unwrap_err()
    }

    #[tokio::test]
    async fn a_child_that_dies_is_a_named_error() {
        let crash = failure_of("echo; echo '{\"Read\":'; kill -KILL $$", PAGE_TIME).await;
        assert!(crash.to_string().starts_with("the reader crashed"), "{crash}");
        let full = failure_of("echo 'memory allocation of 9 bytes failed' >&2", PAGE_TIME).await;
        assert_eq!(full.kind(), ErrorKind::Limit, "{full}");
        let stopped = failure_of("kill -TERM $$", PAGE_TIME).await;
        assert_eq!(stopped.kind(), ErrorKind::Device, "{stopped}");
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn what_a_child_has_started_ends_with_it() {
        let script = r#"sleep 600 & printf '{"Unreadable":"%s"}\n' $!"#;
        let id: u32 = failure_of(script, PAGE_TIME).await.to_string().parse().unwrap();
        let start = std::time::Instant::now();
        while std::fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|it| !it.is_empty()) {
            assert!(start.elapsed() < PAGE_TIME, "it still runs");
            std::thread::yield_now();
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_child_that_hangs_is_given_up() {
        let error = failure_of("exec sleep 600", PAGE_TIME).await;
        assert_eq!(error.to_string(), "the reader hung: one page took over 30 seconds");
    }
}
