//! TLS, keys and tenants.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::AsyncReadExt;
use tonic::Code;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;

use crate::common::{Outcome, Sandbox, assert_contains, sentences};
use crate::proto::{GetModelRequest, SummarizeRequest};
use crate::server::{Server, assert_refused, eventually, given, joined};

/// Writes `AUTHORITY.pem`, and under it `NAME.pem` and `NAME.key` for each name.
pub fn issue(sandbox: &Sandbox, authority: &str, names: &[&str]) {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    root.distinguished_name.push(DnType::CommonName, authority);
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap();
    sandbox.write(&format!("{authority}.pem"), root.pem());
    for name in names {
        let (key, leaf) =
            (KeyPair::generate().unwrap(), CertificateParams::new(["127.0.0.1".into()]));
        sandbox.write(&format!("{name}.pem"), leaf.unwrap().signed_by(&key, &root).unwrap().pem());
        sandbox.write(&format!("{name}.key"), key.serialize_pem());
    }
}

pub const TLS: &str = "--tls-cert server.pem --tls-key server.key";

#[tokio::test]
async fn tls_and_mutual_tls_take_only_whom_they_trust() {
    let sandbox = Sandbox::new();
    issue(&sandbox, "ca", &["server", "client"]);
    issue(&sandbox, "other", &["stranger"]);
    sandbox.write("a.txt", sentences(10, 1).join(" "));
    let summarize =
        |flags: String| sandbox.goalsum(&format!("summarize a.txt --format csv {flags}"));
    let local = summarize("--model model".into()).succeeds();

    let server = Server::start(&sandbox, &format!("{TLS} --keys a:k")).await;
    let call = |flags: &str| summarize(format!("--server https://{} {flags}", server.address));
    assert_eq!(call("--tls-ca ca.pem").env("GOALSUM_KEY", "k").succeeds(), local);
    assert_contains(&call("--tls-ca ca.pem").fails(1), "send a key");
    assert_contains(&call("--tls-ca other.pem --key k").fails(1), "UnknownIssuer");
    summarize(format!("--server {} --key k", server.address)).fails(1);

    let server = Server::start(&sandbox, &format!("{TLS} --tls-client-ca ca.pem")).await;
    let call =
        |flags: &str| summarize(format!("--server {} --tls-ca ca.pem {flags}", server.address));
    let identity = |name| format!("--tls-client-cert {name}.pem --tls-client-key {name}.key");
    assert_eq!(call(&identity("client")).succeeds(), local);
    call(&identity("stranger")).fails(1);
    call("").fails(1);
    assert_eq!(server.page("healthz").await, (200, "SERVING\n".into()));
}

#[test]
fn a_server_with_unusable_credentials_does_not_start() {
    let sandbox = Sandbox::new();
    issue(&sandbox, "ca", &["server", "client"]);
    sandbox.write("empty", "\n");
    for (flags, code, cause) in [
        ("--tls-cert server.pem", 2, "--tls-key"),
        ("--tls-client-ca ca.pem", 2, "--tls-cert"),
        ("--tls-cert server.key --tls-key server.pem", 1, "server.key: there is no certificate"),
        ("--tls-cert server.pem --tls-key client.key", 1, "KeyMismatch"),
        (&format!("{TLS} --tls-client-ca empty"), 1, "empty: there is no certificate"),
        ("--keys-file absent", 1, "absent: "),
        ("--keys-file empty", 1, "empty: there are no keys"),
    ] {
        let mut command = sandbox.goalsum(&format!("serve --listen 127.0.0.1:0 {flags}"));
        assert_contains(&command.fails(code), cause);
    }
    let mut unset = sandbox.goalsum("serve --listen 127.0.0.1:0");
    assert_contains(&unset.env("GOALSUM_KEYS", "").fails(1), "GOALSUM_KEYS: there are no keys");
    let help = sandbox.goalsum("serve --help").env("GOALSUM_KEYS", "a:hunter2").succeeds();
    assert!(!help.contains("hunter2"));
}

#[tokio::test]
async fn all_but_health_needs_a_key() {
    let sandbox = Sandbox::new();
    let utf16 = "\u{feff}# tenants\r\nacme:right\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    sandbox.write("keys", utf16.collect::<Vec<_>>());
    let server = Server::start(&sandbox, "--keys-file keys").await;
    assert_eq!(server.health().await, ServingStatus::Serving);
    let (mut client, mut reflection) =
        (server.client(), ServerReflectionClient::new(server.channel.clone()));
    for keyless in [
        server.open().await.map(drop),
        client.get_model(GetModelRequest::default()).await.map(drop),
        client.summarize(SummarizeRequest::default()).await.map(drop),
        client.summarize_upload(tokio_stream::empty()).await.map(drop),
        reflection.server_reflection_info(tokio_stream::empty()).await.map(drop),
    ] {
        assert_refused(keyless, Code::Unauthenticated, "send a key");
    }
    let wrong = server.open_with(&[("authorization", "Bearer wrong")]).await;
    assert_refused(wrong, Code::Unauthenticated, "the key is not known");
    server.open_with(&[("authorization", "Bearer right")]).await.unwrap();
    assert_eq!(server.metric("goalsum_errors_total{tenant='',code='UNAUTHENTICATED'}").await, 6.0);
}

#[tokio::test]
async fn a_tenant_at_its_limit_leaves_room_for_another() {
    let keys = [("GOALSUM_KEYS", "loud:l1,loud:l2,quiet:q")];
    let server = Server::start_with(&Sandbox::new(), "--max-streams 4", &keys).await;
    let [first, second, quiet] =
        ["Bearer l1", "Bearer l2", "Bearer q"].map(|key| [("authorization", key)]);
    let _held = [server.open_with(&first).await.unwrap(), server.open_with(&second).await.unwrap()];
    let cause = "max_tenant_streams: tenant loud is at its limit of 2 streams";
    assert_refused(server.open_with(&first).await, Code::ResourceExhausted, cause);

    let stream = server.open_with(&quiet).await.unwrap();
    stream.send(given(&sentences(20, 1)));
    assert_eq!(joined(stream.finish().await.unwrap()).len(), 20);
    for (series, value) in [
        ("goalsum_streams{tenant='loud'}", 2.0),
        ("goalsum_streams{tenant='quiet'}", 0.0),
        ("goalsum_free_streams", 2.0),
        ("goalsum_tokens_total{tenant='loud'}", 0.0),
        ("goalsum_errors_total{tenant='loud',code='RESOURCE_EXHAUSTED'}", 1.0),
        ("goalsum_calls_total{tenant='quiet',method='Score',code='OK'}", 1.0),
    ] {
        assert_eq!(server.metric(series).await, value, "{series}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_replaces_keys_and_limits_and_open_streams_still_count() {
    let sandbox = Sandbox::new();
    sandbox.write("keys", "acme:old:2");
    let mut server = Server::start(&sandbox, "--keys-file keys").await;
    let [old, new, other] =
        ["Bearer old", "Bearer new", "Bearer other"].map(|key| [("authorization", key)]);
    let open = server.open_with(&old).await.unwrap();

    sandbox.write("keys", "other:other\nacme:new:1");
    server.signal("HUP");
    server.logs("read the keys and certificates again").await;
    assert_refused(server.open_with(&old).await, Code::Unauthenticated, "not known");
    assert_refused(server.open_with(&new).await, Code::ResourceExhausted, "limit of 1 streams");
    server.open_with(&other).await.unwrap();
    open.send(given(&sentences(5, 1)));
    assert_eq!(joined(open.finish().await.unwrap()).len(), 5);

    sandbox.write("keys", "");
    server.signal("HUP");
    server.logs("keeping the old keys and certificates: keys: there are no keys").await;
    assert_refused(server.open().await, Code::Unauthenticated, "send a key");
    server.open_with(&new).await.unwrap();
}

#[cfg(unix)]
#[tokio::test]
async fn sighup_replaces_a_certificate_unless_its_key_does_not_match() {
    let sandbox = Sandbox::new();
    issue(&sandbox, "first", &["server"]);
    sandbox.write("a.txt", "We built wells.");
    let mut server = Server::start(&sandbox, &format!("{TLS} --handshake-timeout 2")).await;
    let mut silent = tokio::net::TcpStream::connect(&server.address).await.unwrap();
    let command = format!("summarize a.txt --server {} --tls-ca", server.address);
    let trusting = |authority: &str| sandbox.goalsum(&format!("{command} {authority}.pem"));

    issue(&sandbox, "second", &["server", "stranger"]);
    trusting("first").succeeds();
    server.signal("HUP");
    server.logs("read the keys and certificates again").await;
    trusting("second").succeeds();
    assert_contains(&trusting("first").fails(1), "UnknownIssuer");

    sandbox.write("server.key", sandbox.read("stranger.key"));
    server.signal("HUP");
    server.logs("keeping the old keys and certificates").await;
    trusting("second").succeeds();
    assert_eq!(eventually(silent.read(&mut [0])).await.unwrap(), 0, "its handshake timed out");
}
