//! The file that `-o` names: whole or as it was, and never on what the run reads.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use crate::common::{Outcome, Sandbox, assert_contains, sentences};

const EARLIER: &str = "An earlier result.";

fn summarize(sandbox: &Sandbox, arguments: &str) -> Command {
    sandbox.goalsum(&format!("summarize --model model {arguments}"))
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("out/old"), EARLIER);
    assert_eq!(sandbox.path("out").read_dir().unwrap().count(), 1);
}

#[test]
fn the_output_is_replaced_only_by_a_result() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.txt", ["We cut waste. ".repeat(3000).as_bytes(), b"\xff"].concat());
    sandbox.write("bad.pdf", "%PDF-1.7\n");
    sandbox.write("out/old", EARLIER);
    for format in ["text", "jsonl", "csv --by report", "html"] {
        summarize(&sandbox, &format!("bad.txt bad.pdf --format {format} -o out/old")).fails(1);
    }
    assert_contains(&summarize(&sandbox, "bad.pdf -o out/new").fails(1), "bad.pdf: ");
    assert_untouched(&sandbox);
    summarize(&sandbox, "- -o out/old").succeeds();
    assert_eq!(sandbox.read("out/old"), "");
}

#[test]
fn a_full_disk_leaves_the_old_result_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", sentences(40, 1).join(" "));
    sandbox.write("out/old", EARLIER);
    for format in ["html", "jsonl"] {
        let command = summarize(&sandbox, &format!("a.txt --format {format} -o out/old"));
        let mut limited = Command::new("sh");
        limited.args(["-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "sh"]);
        limited.arg(command.get_program()).args(command.get_args()).args(["--device", "cpu"]);
        assert_contains(&limited.current_dir(sandbox.path("")).fails(1), "out/old: File too large");
        assert_untouched(&sandbox);
    }
}

#[test]
fn a_killed_run_leaves_the_old_result_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("out/old", EARLIER);
    let mut command = summarize(&sandbox, "- --format jsonl -o out/old --stride 100%");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // More than the pipe and every stage hold, so that results have been written.
    let text = "Emissions villages partners. ".repeat(8000);
    child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_untouched(&sandbox);
}

#[test]
fn no_file_of_a_model_is_overwritten_under_any_name() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "We cut waste.");
    fs::copy(sandbox.path("model/heads.safetensors"), sandbox.path("blob")).unwrap();
    sandbox.write("model/1_Pooling/config.json", "{}");
    sandbox.write("other.bin", "PK");
    symlink("model/model.json", sandbox.path("link")).unwrap();
    for name in [
        "model/model.safetensors",
        "model/model.json",
        "model/tokenizer.json",
        "model/1_Pooling/config.json",
        "other.bin",
        "blob",
        "link",
    ] {
        let before = fs::read(sandbox.path(name)).unwrap();
        let log = summarize(&sandbox, &format!("a.txt -o {name}")).fails(2);
        assert_contains(&log, "would overwrite this file of a model");
        assert_eq!(fs::read(sandbox.path(name)).unwrap(), before);
    }
}

#[test]
fn a_link_and_a_private_mode_survive_and_a_device_is_written_to() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "We cut waste.");
    sandbox.write("private", EARLIER);
    fs::set_permissions(sandbox.path("private"), Permissions::from_mode(0o600)).unwrap();
    symlink("private", sandbox.path("link")).unwrap();
    summarize(&sandbox, "a.txt -o link").succeeds();
    assert_eq!(sandbox.read("private"), summarize(&sandbox, "a.txt -o /dev/stdout").succeeds());
    assert_eq!(sandbox.path("private").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_descriptors_file_is_added_to_and_a_dangling_link_is_followed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "We cut waste.");
    let table = summarize(&sandbox, "a.txt --format csv").succeeds();
    for name in ["/dev/stdout", "/dev/fd/1"] {
        sandbox.write("log", EARLIER);
        let log = fs::File::options().append(true).open(sandbox.path("log")).unwrap();
        summarize(&sandbox, &format!("a.txt --format csv -o {name}")).stdout(log).succeeds();
        assert_eq!(sandbox.read("log"), format!("{EARLIER}{table}"));
    }
    symlink("later", sandbox.path("link")).unwrap();
    summarize(&sandbox, "a.txt --format csv -o link").succeeds();
    assert!(sandbox.read("later").ends_with(&table));
}

#[test]
fn a_table_in_a_file_has_the_mark_that_excel_needs_and_one_on_standard_output_has_none() {
    let sandbox = Sandbox::new();
    sandbox.write("a.txt", "We built wells in Côte d’Ivoire.");
    for rows in ["sentence", "report"] {
        let arguments = format!("a.txt --format csv --by {rows}");
        summarize(&sandbox, &format!("{arguments} -o a.csv")).succeeds();
        let printed = summarize(&sandbox, &arguments).succeeds();
        assert!(printed.starts_with("\"document\""));
        assert_eq!(sandbox.read("a.csv"), format!("\u{feff}{printed}"));
    }
}
