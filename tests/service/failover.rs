//! The library's `Remote`, which takes a lost stream up on another replica.

use std::io;
use std::sync::mpsc;

use goalsum::{ErrorKind, Remote};

use crate::common::{Sandbox, assert_contains, sentences};
use crate::server::{Server, given};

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
