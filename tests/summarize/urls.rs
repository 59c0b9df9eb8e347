//! A URL as an argument, against a server on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use crate::common::{Outcome, Sandbox, assert_contains, records};
use crate::documents::sample;
use crate::texts;

/// Starts the server, and gives its address.
fn serve() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let page = b"<p>C\xf4te d'Ivoire has <b>wells</b>.".to_vec();
            let (head, body) = match request[0].split(' ').nth(1).unwrap() {
                "/get?id=7" => ("302 Found\r\nLocation: /a%20b".into(), vec![]),
                "/a%20b" => ("200 OK".into(), sample("report.docx")),
                "/page.php" | "/login.pdf" => {
                    ("200 OK\r\nContent-Type: text/html; charset=ISO-8859-1".into(), page)
                }
                "/sign-in.pdf" => ("200 OK".into(), b"<html>Please sign in.".into()),
                "/cut.txt" => ("200 OK\r\nContent-Length: 999".into(), b"We cut waste.".into()),
                "/huge.pdf" => (format!("200 OK\r\nContent-Length: {}", 200_000_001), vec![]),
                "/loop" => ("302 Found\r\nLocation: /loop".into(), vec![]),
                _ => (String::from("404 Not Found"), b"We are sorry.".into()),
            };
            let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    address
}

fn summarize(sandbox: &Sandbox, url: &str) -> Command {
    let mut command = sandbox.goalsum("summarize --model model --format jsonl");
    for proxy in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"] {
        command.env_remove(proxy).env_remove(proxy.to_lowercase());
    }
    command.arg(url);
    command
}

#[test]
fn a_url_is_read_as_its_file_is() {
    let (sandbox, address) = (Sandbox::new(), serve());
    sandbox.write("a.docx", sample("report.docx"));
    let local = records(&summarize(&sandbox, "a.docx").succeeds());
    for path in ["get?id=7#page=2", "a b"] {
        let all =
            records(&summarize(&sandbox, &format!("http://me:secret@{address}/{path}")).succeeds());
        assert_eq!(texts(&all), texts(&local));
        assert_eq!(all[0].document, format!("http://{address}/{path}"));
    }
    let page = records(&summarize(&sandbox, &format!("http://{address}/page.php")).succeeds());
    assert_eq!(texts(&page), ["Côte d'Ivoire has wells."]);
}

#[test]
fn a_download_that_fails_names_its_url_and_the_cause() {
    let (sandbox, address) = (Sandbox::new(), serve());
    for (path, cause) in [
        ("gone.txt", "404"),
        ("cut.txt", "the download failed"),
        ("huge.pdf", "limit of 200 MB"),
        ("login.pdf", "not a PDF"),
        ("sign-in.pdf", "not a PDF but a web page"),
        ("loop", "redirects"),
    ] {
        let log = summarize(&sandbox, &format!("http://me:secret@{address}/{path}")).fails(1);
        assert_contains(&log, &format!("http://{address}/{path}: "));
        assert_contains(&log, cause);
        assert!(!log.contains("secret"), "{log}");
    }
}
