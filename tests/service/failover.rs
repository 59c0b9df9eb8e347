//! The client under `Remote` and `summarize --server`, which takes a lost stream up again.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::sync::mpsc;

use goalsum::{ErrorKind, Remote};

use crate::common::{Record, Sandbox, assert_contains, records, sentences};
use crate::security::{TLS, issue};
use crate::server::{Server, eventually, given};

fn impatient(servers: &[&Server]) -> Remote {
    let mut remote = Remote::new(servers.iter().map(|server| &server.address));
    remote.retries = 0;
    remote
}

#[tokio::test]
async fn a_killed_replica_costs_no_result_and_repeats_none() {
    let (sandbox, document) = (Sandbox::new(), sentences(120, 3));
    let doomed = Server::start(&sandbox, "").await;
    let of_another_stride = Server::start(&sandbox, "--stride 1").await;
    let spare = Server::start(&sandbox, "").await;
    let (feed, source) = mpsc::channel();
    let send = |part: &[String]| part.iter().for_each(|one| feed.send(Ok(one.clone())).unwrap());

    let mut results = impatient(&[&doomed, &of_another_stride, &spare]).score(source).unwrap();
    send(&document[..80]);
    let mut got: Vec<_> = results.by_ref().take(40).map(Result::unwrap).collect();
    drop(doomed);
    send(&document[80..]);
    drop(feed);
    got.extend(results.map(Result::unwrap));

    let expected = spare.score([given(&document)]).await.unwrap();
    assert_eq!(got.len(), document.len());
    for (index, (sentence, goals)) in got.into_iter().enumerate() {
        assert_eq!((sentence.index, &sentence.text), (index, &document[index]));
        assert_eq!(sentence.scores, expected[index].scores);
        assert!(goals.iter().map(|goal| &goal.0).eq(&expected[index].goals));
    }
}

#[tokio::test]
async fn a_failure_is_the_last_item() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, "--keys tests:a-key-for-the-tests-alone").await;
    let mut remote = impatient(&[&server]);
    let failure = |remote: &Remote, source: fn(usize) -> io::Result<String>| {
        remote.score((0..2).map(source)).unwrap().last().unwrap().unwrap_err()
    };
    let sound = |_| Ok("We built wells.".into());

    assert_eq!(failure(&remote, sound).kind(), ErrorKind::Input);
    remote.key = Some("a-key-for-the-tests-alone".into());
    assert_eq!(remote.score((0..2).map(sound)).unwrap().map(Result::unwrap).count(), 2);
    let unreadable = failure(&remote, |_| Err(io::Error::other("the disk has gone")));
    assert_contains(&unreadable.to_string(), "the disk has gone");
    assert_contains(&failure(&remote, |_| panic!("as planned")).to_string(), "panicked");
    drop(server);
    assert_eq!(failure(&remote, sound).kind(), ErrorKind::Io);
}

#[tokio::test]
async fn what_would_be_refused_again_is_not_waited_for() {
    async fn failure<T>(
        results: impl Iterator<Item = goalsum::Result<T>> + Send + 'static,
    ) -> String {
        let (keep, kept) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || keep.send(results.last().unwrap().err()));
        eventually(kept).await.unwrap().unwrap().to_string()
    }
    let sandbox = Sandbox::new();
    issue(&sandbox, "ca", &["server"]);
    issue(&sandbox, "other", &[]);
    // It would wait for ever, if it waited at all.
    let endless = |server: &Server| {
        let mut remote = Remote::new([&server.address]);
        remote.retries = u32::MAX;
        remote
    };

    let mutual = Server::start(&sandbox, &format!("{TLS} --tls-client-ca ca.pem")).await;
    for (authority, cause) in [("other.pem", "UnknownIssuer"), ("ca.pem", "CertificateRequired")] {
        let mut remote = endless(&mutual);
        remote.tls_ca = Some(sandbox.path(authority));
        assert_contains(&failure(remote.score([Ok("We dug.".into())]).unwrap()).await, cause);
    }

    let (first, (feed, source)) = (Server::start(&sandbox, "").await, mpsc::channel());
    sentences(60, 1).into_iter().for_each(|sentence| feed.send(Ok(sentence)).unwrap());
    let mut results = endless(&first).score(source).unwrap();
    results.next().unwrap().unwrap();
    let _second = first.replace(&sandbox, "--stride 1").await;
    assert_contains(&failure(results).await, "not for this model and stride");
}

#[tokio::test]
async fn the_command_goes_on_when_its_server_comes_back() {
    let (sandbox, text) = (Sandbox::new(), sentences(200, 1).join("\n\n"));
    let first = Server::start(&sandbox, "").await;
    let mut command =
        sandbox.goalsum(&format!("summarize - --format jsonl --server {}", first.address));
    let mut command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, (start, end)) = (command.stdin.take().unwrap(), text.split_at(text.len() / 2));
    let (mut output, mut lines) = (BufReader::new(command.stdout.take().unwrap()), String::new());
    input.write_all(start.as_bytes()).unwrap();
    output.read_line(&mut lines).unwrap();

    let _second = first.replace(&sandbox, "").await;
    input.write_all(end.as_bytes()).unwrap();
    drop(input);
    output.read_to_string(&mut lines).unwrap();
    assert!(command.wait().unwrap().success());
    let results =
        |records: Vec<Record>| records.into_iter().map(|it| (it.index, it.text, it.scores));
    assert!(results(records(&lines)).eq(results(sandbox.score(&text, ""))));
}
