//! Downloads, from a hub that misbehaves as real ones and their proxies do.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use safetensors::SafeTensors;
use serde_json::{Map, json};

use crate::common::{Outcome, Record, Sandbox, assert_contains, records};
use crate::hub::{COMMIT, Hub, Reply, Request};
use crate::{TEXT, copy_encoder, edit};

const WEIGHTS: &str = "model.safetensors";
const SUMMARIZE: &str = "summarize input.txt --model model --format jsonl --encoder tiny/net";
const PAGE: &str = "<html>Sign in to the network</html>";

/// The tiny model's encoder on a hub, from the folder `served/`.
struct Case {
    sandbox: Sandbox,
    hub: Hub,
    scores: Vec<Record>,
}

impl Case {
    fn new(spoil: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static) -> Self {
        let sandbox = Sandbox::new();
        copy_encoder(&sandbox, "served");
        let (hub, scores) = (Hub::serve(sandbox.path("served"), spoil), sandbox.score(TEXT, ""));
        Self { sandbox, hub, scores }
    }

    fn online(&self) -> Command {
        self.hub.goalsum(&self.sandbox, SUMMARIZE)
    }

    #[track_caller]
    fn scores_right(&self, command: &mut Command) {
        assert_eq!(records(&command.succeeds()), self.scores);
    }

    fn cached(&self, file: &str) -> PathBuf {
        self.sandbox.path(&format!("hub/hub/models--tiny--net/snapshots/{COMMIT}/{file}"))
    }

    /// The sizes of the cache's files that are not yet whole.
    fn unfinished(&self) -> Vec<u64> {
        let entries = walkdir::WalkDir::new(self.sandbox.path("hub")).into_iter().flatten();
        let is_unfinished = |name: &str| name.contains("incomplete") || name.contains("unfinished");
        let entries = entries.filter(|it| is_unfinished(&it.file_name().to_string_lossy()));
        entries.filter_map(|entry| Some(entry.metadata().ok()?.len())).collect()
    }
}

fn first_download_of_weights(request: &Request) -> bool {
    request.gets(WEIGHTS) && request.repeats == 0
}

#[test]
fn a_named_encoder_is_downloaded_once() {
    let case = Case::new(|_, reply| reply);
    assert_contains(&case.sandbox.goalsum(SUMMARIZE).fails(1), "HF_HUB_OFFLINE is set");
    case.scores_right(&mut case.online());
    let asked = case.hub.requests().len();
    case.scores_right(&mut case.online());
    for command in ["info", "summarize input.txt --query water", "export --out exported"] {
        let arguments = format!("{command} --model model --encoder tiny/net");
        case.hub.goalsum(&case.sandbox, &arguments).succeeds();
    }
    assert_eq!(case.hub.requests().len(), asked);
    assert!(!case.sandbox.goalsum(SUMMARIZE).logs().contains("WARN"));
}

#[test]
fn a_model_fetches_the_encoder_that_it_names() {
    let case = Case::new(|_, reply| reply);
    let fetch = |repository: &str| {
        let labels: Vec<_> = (1..=17).map(|goal| goal.to_string()).collect();
        let encoder = json!({"repository": repository, "revision": "main"});
        let member = json!({"encoder": encoder, "head": "heads.safetensors", "labels": labels});
        edit(&case.sandbox, "model/model.json", "members", json!([member]));
        case.hub.goalsum(&case.sandbox, "fetch --model model")
    };
    assert_contains(&fetch("../escape").fails(1), "neither a folder nor a hub name");
    assert_contains(&fetch("tiny/absent").fails(1), "no such repository");
    assert_contains(&fetch("tiny/net").succeeds(), "ready: 17 labels on tiny/net");
    assert_eq!(case.sandbox.score(TEXT, ""), case.scores);
}

#[test]
fn a_busy_server_is_asked_again() {
    let case = Case::new(|request, reply| match request.repeats {
        0 if request.path.ends_with("main/config.json") => Reply::new(503, ""),
        0 if request.gets(WEIGHTS) => Reply::new(429, "").with("retry-after", 1),
        _ => reply,
    });
    assert_contains(&case.online().logs(), "429 Too Many Requests; trying again in 1s");
    case.scores_right(&mut case.sandbox.goalsum(SUMMARIZE));
}

#[test]
fn a_cut_download_goes_on_from_where_it_was_for_as_long_as_it_gains() {
    let case = Case::new(|request, reply| Reply {
        cut: (request.gets(WEIGHTS) && request.repeats < 6).then_some(1000),
        ..reply
    });
    case.scores_right(&mut case.online());
    let resumed: Vec<_> = (1..=6).map(|nth| format!("bytes={nth}000-")).collect();
    assert_eq!(case.hub.ranges(WEIGHTS)[1..], resumed);
}

#[test]
fn a_server_without_ranges_or_hashes_will_do() {
    let whole = std::sync::OnceLock::new();
    let case = Case::new(move |request, mut reply| {
        reply.headers.remove("etag");
        if request.gets(WEIGHTS) {
            reply = Reply::new(200, whole.get_or_init(|| reply.body).clone());
        }
        Reply { cut: first_download_of_weights(request).then_some(1000), ..reply }
    });
    case.scores_right(&mut case.online());
    assert_eq!(case.hub.ranges(WEIGHTS), ["all", "bytes=1000-"]);
}

fn stall(request: &Request, reply: Reply) -> Reply {
    let stalls = first_download_of_weights(request);
    Reply { cut: stalls.then_some(1000), stalls, ..reply }
}

#[test]
fn a_stalled_download_is_given_up_and_resumed() {
    let case = Case::new(stall);
    let mut command = case.online();
    command.env("HF_HUB_DOWNLOAD_TIMEOUT", "1").env("HF_HUB_ETAG_TIMEOUT", u64::MAX.to_string());
    case.scores_right(&mut command);
    assert_eq!(case.hub.ranges(WEIGHTS), ["all", "bytes=1000-"]);
}

#[test]
fn what_a_stopped_run_downloaded_is_taken_up_by_the_next_and_nothing_is_left() {
    let case = Case::new(stall);
    let mut stopped = case.online().stderr(Stdio::null()).spawn().unwrap();
    while case.hub.ranges(WEIGHTS).is_empty() || case.unfinished() != [1000] {
        assert!(stopped.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    stopped.kill().and_then(|()| stopped.wait()).unwrap();
    assert!(!case.cached(WEIGHTS).exists());
    case.scores_right(&mut case.online());
    assert_eq!(case.hub.ranges(WEIGHTS), ["all", "bytes=1000-"]);
    assert!(case.unfinished().is_empty());
}

#[test]
fn runs_at_once_share_one_download() {
    let case = Case::new(|_, reply| reply);
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| case.scores_right(&mut case.online()))));
    });
    assert_eq!(case.hub.ranges(WEIGHTS), ["all"]);
}

#[test]
fn a_proxys_page_is_never_cached_and_one_that_was_is_replaced() {
    let case = Case::new(|request, reply| match request.path.ends_with("/tokenizer.json") {
        true if request.repeats < 1 + usize::from(request.method == "GET") => Reply::new(200, PAGE),
        _ => reply,
    });
    assert_contains(&case.online().fails(1), "tokenizer.json of tiny/net: what came is not in");
    assert!(!case.cached("tokenizer.json").exists() && case.unfinished().is_empty());
    std::fs::write(case.cached("tokenizer.json"), PAGE).unwrap();
    case.scores_right(&mut case.online());
}

#[test]
fn a_file_must_have_the_hash_that_the_hub_states() {
    let case = Case::new(|request, mut reply| {
        if request.gets(WEIGHTS) && request.repeats < 3 {
            *reply.body.last_mut().unwrap() ^= 1;
        }
        reply
    });
    assert_contains(&case.online().fails(1), "does not have the hash");
    assert!(!case.cached(WEIGHTS).exists() && case.unfinished().is_empty());
    case.scores_right(&mut case.online());

    // What `git hash-object` gives for "{}\n".
    let case = Case::new(|request, reply| match request.path.ends_with("tokenizer_config.json") {
        true => reply.with("etag", "W/\"0967ef424bce6791893e9a57bb952f80fd536e93\""),
        false => reply,
    });
    case.sandbox.write("served/tokenizer_config.json", "{ }");
    assert_contains(&case.online().fails(1), "does not have the hash");
    case.sandbox.write("served/tokenizer_config.json", "{}\n");
    case.scores_right(&mut case.online());
}

#[test]
fn the_login_reaches_a_renamed_repository_and_never_the_storage_behind_it() {
    let files = Case::new(|_, reply| reply);
    let storage = files.hub.endpoint.clone();
    let hub = Hub::serve(files.sandbox.path("served"), move |request, mut reply| {
        if request.header("authorization") != Some("Bearer hf_secret") {
            Reply::new(401, "")
        } else if let Some(rest) = request.path.strip_prefix("/tiny/old/") {
            Reply::new(307, "").with("location", format!("/tiny/net/{rest}"))
        } else if request.path.ends_with(WEIGHTS) {
            let redirect = Reply::new(302, "").with("location", storage.clone() + &request.path);
            let etag = reply.headers.remove("etag").unwrap_or_default();
            redirect.with("x-linked-etag", etag).with("x-linked-size", reply.body.len())
        } else {
            reply
        }
    });
    let renamed = || hub.goalsum(&files.sandbox, &SUMMARIZE.replace("tiny/net", "tiny/old"));
    assert_contains(&renamed().fails(1), "hf auth login");
    files.sandbox.write("hub/token", "hf_secret\n");
    assert_contains(&renamed().env("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1").fails(1), "401");
    files.scores_right(&mut renamed());
    files.scores_right(renamed().env("HF_HOME", "other").env("HF_TOKEN", "hf_secret\r\n"));

    let stored = files.hub.requests();
    assert_eq!(stored.len(), 2);
    assert!(stored.iter().all(|it| it.gets(WEIGHTS) && it.header("authorization").is_none()));
}

#[test]
fn an_expired_login_still_gets_a_public_model() {
    let case = Case::new(|request, reply| match request.header("authorization") {
        Some(_) => Reply::new(401, ""),
        None => reply,
    });
    case.scores_right(case.online().env("HF_TOKEN", "hf_expired"));
}

#[test]
fn a_tilde_and_variables_in_the_caches_path_are_expanded() {
    let case = Case::new(|_, reply| reply);
    for (value, folder) in [("~/x", "home/x"), ("${HOME}/y", "home/y")] {
        case.online().env("HOME", case.sandbox.path("home")).env("HF_HOME", value).succeeds();
        assert!(case.sandbox.path(folder).join("hub/models--tiny--net").is_dir());
    }
}

#[test]
fn sharded_weights_load_from_a_folder_and_from_the_hub() {
    let case = Case::new(|_, reply| reply);
    let (sandbox, whole) = (&case.sandbox, case.sandbox.path("served").join(WEIGHTS));
    let bytes = std::fs::read(&whole).unwrap();
    std::fs::remove_file(whole).unwrap();
    assert_contains(&case.online().env("HF_HOME", "other").fails(1), "has no such file");

    let (tensors, mut map) = (SafeTensors::deserialize(&bytes).unwrap().tensors(), Map::new());
    for (nth, shard) in tensors.chunks(20).enumerate() {
        let file = format!("model-0000{}-of-00002.safetensors", nth + 1);
        map.extend(shard.iter().map(|(name, _)| (name.clone(), json!(file))));
        let path = sandbox.path("served").join(file);
        safetensors::serialize_to_file(shard.iter().cloned(), None, &path).unwrap();
    }
    let index = "served/model.safetensors.index.json";
    sandbox.write(index, json!({"weight_map": map}).to_string());
    assert_eq!(sandbox.score(TEXT, "--encoder served"), case.scores);
    case.scores_right(&mut case.online());
    case.scores_right(&mut sandbox.goalsum(SUMMARIZE));

    edit(sandbox, index, "weight_map", json!({"any": "../model/model.safetensors"}));
    let log = case.online().env("HF_HOME", "third").fails(1);
    assert_contains(&log, "is not a file of the checkpoint");
}

#[test]
fn an_encoder_that_goalsum_cannot_run_is_refused_before_its_weights_come() {
    for (field, value, cause) in
        [("model_type", json!("deberta"), "\"deberta\""), ("vocab_size", json!(9), "only 9 words")]
    {
        let case = Case::new(|_, reply| reply);
        edit(&case.sandbox, "served/config.json", field, value);
        assert_contains(&case.online().fails(1), cause);
        assert!(case.hub.ranges(WEIGHTS).is_empty());
    }
}

#[test]
fn a_cache_of_only_three_files_works_offline_and_is_completed_online() {
    let case = Case::new(|_, reply| reply);
    copy_encoder(&case.sandbox, &format!("hub/hub/models--tiny--net/snapshots/{COMMIT}"));
    case.sandbox.write("hub/hub/models--tiny--net/refs/main", COMMIT);
    case.sandbox.write("served/tokenizer_config.json", "{}");
    case.scores_right(&mut case.sandbox.goalsum(SUMMARIZE));
    let dead = Hub::serve(case.sandbox.path("served"), |_, _| Reply::new(0, ""));
    let log = dead.goalsum(&case.sandbox, SUMMARIZE).logs();
    assert_contains(&log, "WARN cannot learn whether tiny/net has settings");
    assert_eq!(dead.requests().len(), 1);
    case.scores_right(&mut case.online());
    assert!(case.cached("tokenizer_config.json").exists() && case.hub.ranges(WEIGHTS).is_empty());
}
