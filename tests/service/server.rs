//! A server process on a free port, and streams to it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request, Status, Streaming};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;

use crate::common::{Sandbox, assert_contains, sentences};
use crate::proto::summarizer_client::SummarizerClient;
use crate::proto::{Options, ScoreRequest, ScoreResponse, ScoredSentence};

/// Fails a test that would otherwise hang. No test comes near it.
pub async fn eventually<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("the wait ends")
}

pub struct Server {
    process: Child,
    log: mpsc::UnboundedReceiver<String>,
    /// What it logged until it was ready.
    pub greeting: String,
    pub address: String,
    /// One connection, shared by all of a test's calls.
    pub channel: Channel,
}

impl Server {
    /// Serves the sandbox's `model`, or the `--model` among `flags`.
    pub async fn start(sandbox: &Sandbox, flags: &str) -> Self {
        Self::start_with(sandbox, flags, &[]).await
    }

    pub async fn start_with(sandbox: &Sandbox, flags: &str, variables: &[(&str, &str)]) -> Self {
        Self::spawn(sandbox.goalsum(&format!("serve --listen 127.0.0.1:0 {flags}")), variables)
            .await
    }

    /// Kills it, and starts another at its address.
    pub async fn replace(self, sandbox: &Sandbox, flags: &str) -> Self {
        let command = sandbox.goalsum(&format!("serve --listen {} {flags}", self.address));
        drop(self);
        Self::spawn(command, &[]).await
    }

    /// Under a limit of the system's, such as `-n 256`.
    pub async fn start_under(ulimit: &str, sandbox: &Sandbox, flags: &str) -> Self {
        let serve = sandbox.goalsum(&format!("serve --listen 127.0.0.1:0 {flags}"));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("ulimit {ulimit} && exec \"$0\" \"$@\"")]);
        shell.arg(serve.get_program()).args(serve.get_args()).current_dir(sandbox.path(""));
        for (name, value) in serve.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        Self::spawn(shell, &[]).await
    }

    async fn spawn(mut command: Command, variables: &[(&str, &str)]) -> Self {
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("OTEL_")) {
            command.env_remove(name);
        }
        // Threads take memory, which some tests measure.
        command.env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2");
        command.env("GOALSUM_MODEL", "model").env("GOALSUM_METRICS_LISTEN", "127.0.0.1:0");
        let command = command.envs(variables.iter().copied()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let (keep, mut log) = mpsc::unbounded_channel();
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|l| keep.send(l)));
        let greeting = until(&mut log, "listening on ").await;
        let address = address_after(&greeting, "listening on ").to_owned();
        let channel = connect(&address);
        Self { process, log, greeting, address, channel }
    }

    pub fn client(&self) -> SummarizerClient<Channel> {
        SummarizerClient::new(self.channel.clone())
    }

    /// What it logs from now up to these words.
    pub async fn logs(&mut self, words: &str) -> String {
        until(&mut self.log, words).await
    }

    pub fn metrics_address(&self) -> &str {
        address_after(&self.greeting, "metrics on ")
    }

    /// A page of the metrics port, whatever its status.
    pub async fn page(&self, path: &str) -> (u16, String) {
        let (status, _, text) = self.page_as(path, "*/*").await;
        (status, text)
    }

    /// Its status, content type and text.
    pub async fn page_as(&self, path: &str, accept: &'static str) -> (u16, String, String) {
        let url = format!("http://{}/{path}", self.metrics_address());
        let get = move || {
            let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
            let response = config.build().new_agent().get(url).header("accept", accept);
            let response = response.call().unwrap();
            let content_type = response.headers()["content-type"].to_str().unwrap().into();
            (
                response.status().as_u16(),
                content_type,
                response.into_body().read_to_string().unwrap(),
            )
        };
        tokio::task::spawn_blocking(get).await.unwrap()
    }

    /// A series, named as the page has it but with `'` for `"`.
    pub async fn metric(&self, series: &str) -> f64 {
        let page = self.page("metrics").await.1.replace('"', "'");
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in {page}")).parse().unwrap()
    }

    /// Waits until a series has this value.
    pub async fn metric_reaches(&self, series: &str, value: f64) {
        let line = format!("\n{series} {value}\n");
        eventually(async {
            while !self.page("metrics").await.1.replace('"', "'").contains(&line) {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        })
        .await;
    }

    /// The most memory that it has had.
    #[cfg(target_os = "linux")]
    pub fn peak_megabytes(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1000
    }

    /// Health, as a probe on a connection of its own hears it.
    pub async fn health(&self) -> ServingStatus {
        let mut probe = HealthClient::new(connect(&self.address));
        probe.check(HealthCheckRequest::default()).await.unwrap().into_inner().status()
    }

    /// Opens a `Score` stream, and waits for its headers before anything is sent.
    pub async fn open(&self) -> Result<Stream, Status> {
        self.open_with(&[]).await
    }

    pub async fn open_with(&self, headers: &[(&'static str, &str)]) -> Result<Stream, Status> {
        let (requests, queued) = mpsc::unbounded_channel();
        let mut request = Request::new(UnboundedReceiverStream::new(queued));
        for (name, value) in headers {
            request.metadata_mut().insert(*name, value.parse().unwrap());
        }
        let responses = eventually(self.client().score(request)).await;
        Ok(Stream { requests: Some(requests), responses: responses?.into_inner() })
    }

    /// Opens a stream as soon as the server has noticed that a permit is free.
    pub async fn open_when_free(&self) -> Stream {
        eventually(async {
            loop {
                match self.open().await {
                    Err(status) if status.code() == Code::ResourceExhausted => {}
                    stream => break stream.unwrap(),
                }
            }
        })
        .await
    }

    /// Opens a stream that sends for ever.
    pub async fn open_endless(&self) -> Stream {
        let requests = tokio_stream::iter(std::iter::repeat(given(&sentences(50, 0))));
        Stream {
            requests: None,
            responses: self.client().score(requests).await.unwrap().into_inner(),
        }
    }

    /// The sentences that answer a whole document.
    pub async fn score(
        &self,
        requests: impl IntoIterator<Item = ScoreRequest>,
    ) -> Result<Vec<ScoredSentence>, Status> {
        let stream = self.open().await?;
        requests.into_iter().for_each(|request| stream.send(request));
        stream.finish().await.map(joined)
    }

    pub fn signal(&self, name: &str) {
        let signal = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    }

    pub async fn exit_status(mut self) -> ExitStatus {
        eventually(async { while self.log.recv().await.is_some() {} }).await;
        self.process.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub fn connect(address: &str) -> Channel {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
    // A small window, so that a reader that stops is felt soon.
    endpoint.initial_stream_window_size(64 << 10).connect_lazy()
}

/// The lines up to the next that has these words.
async fn until(log: &mut mpsc::UnboundedReceiver<String>, words: &str) -> String {
    let mut seen = String::new();
    while let Some(line) = eventually(log.recv()).await {
        seen = seen + &line + "\n";
        if line.contains(words) {
            return seen;
        }
    }
    panic!("the server ended without saying {words:?}: {seen}");
}

fn address_after<'a>(log: &'a str, words: &str) -> &'a str {
    log.split_once(words).unwrap().1.split(['"', '\n']).next().unwrap()
}

pub struct Stream {
    requests: Option<mpsc::UnboundedSender<ScoreRequest>>,
    responses: Streaming<ScoreResponse>,
}

impl Stream {
    /// A stream that has failed says why when it is read.
    pub fn send(&self, request: ScoreRequest) {
        let _ = self.requests.as_ref().unwrap().send(request);
    }

    pub async fn next(&mut self) -> ScoreResponse {
        eventually(self.responses.message()).await.unwrap().unwrap()
    }

    /// Reads to the end, with the sending side left as it is.
    pub async fn rest(&mut self) -> Result<Vec<ScoreResponse>, Status> {
        let mut all = Vec::new();
        while let Some(response) = eventually(self.responses.message()).await? {
            all.push(response);
        }
        Ok(all)
    }

    /// Ends the document, and reads to the end.
    pub async fn finish(mut self) -> Result<Vec<ScoreResponse>, Status> {
        self.requests = None;
        self.rest().await
    }
}

pub fn given(sentences: &[String]) -> ScoreRequest {
    ScoreRequest { sentences: sentences.into(), ..ScoreRequest::default() }
}

pub fn text(text: &str) -> ScoreRequest {
    ScoreRequest { text: text.into(), ..ScoreRequest::default() }
}

pub fn options(options: Options) -> ScoreRequest {
    ScoreRequest { options: Some(options), ..ScoreRequest::default() }
}

pub fn joined(responses: impl IntoIterator<Item = ScoreResponse>) -> Vec<ScoredSentence> {
    responses.into_iter().flat_map(|response| response.sentences).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Status>, code: Code, cause: &str) {
    let status = result.err().expect("the call is refused");
    assert_eq!(status.code(), code, "{status}");
    assert_contains(status.message(), cause);
}
