//! A stand-in for the hub on loopback, which can be told to misbehave.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::common::Sandbox;

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: HashMap<String, String>,
    /// How many with this method and path came before it.
    pub repeats: usize,
}

impl Request {
    pub fn gets(&self, file: &str) -> bool {
        self.method == "GET" && self.path.ends_with(&format!("/{file}"))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HashMap<&'static str, String>,
    pub body: Vec<u8>,
    /// Only so much of the body is sent.
    pub cut: Option<usize>,
    /// Whether the connection then stays open.
    pub stalls: bool,
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: HashMap::new(), body: body.into(), cut: None, stalls: false }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }
}

pub struct Hub {
    pub endpoint: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Hub {
    /// Serves a folder as the repository `tiny/net`. `spoil` gets each right reply before it goes.
    pub fn serve(
        folder: PathBuf,
        spoil: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((folder, spoil, requests.clone()));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || {
                    let (folder, spoil, requests) = &*shared;
                    let request = receive(&stream, requests);
                    send(stream, &request, spoil(&request, reply(folder, &request)));
                });
            }
        });
        Self { endpoint, requests }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The `Range` of each download of a file.
    pub fn ranges(&self, file: &str) -> Vec<String> {
        let gets = self.requests().into_iter().filter(|request| request.gets(file));
        gets.map(|request| request.header("range").unwrap_or("all").into()).collect()
    }

    pub fn goalsum(&self, sandbox: &Sandbox, arguments: &str) -> Command {
        let mut command = sandbox.goalsum(arguments);
        command.env_remove("HF_HUB_OFFLINE").env_remove("HUGGING_FACE_HUB_TOKEN");
        command.env_remove("HUGGINGFACE_HUB_CACHE");
        command.env("HF_ENDPOINT", &self.endpoint).env("NO_PROXY", "*");
        command
    }
}

fn receive(stream: &TcpStream, requests: &Mutex<Vec<Request>>) -> Request {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let first = lines.next().unwrap();
    let [method, path] = [0, 1].map(|nth| first.split(' ').nth(nth).unwrap().to_owned());
    let header = |line: String| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.into()));
    let headers = lines.map_while(header).collect();
    let mut requests = requests.lock().unwrap();
    let repeats = requests.iter().filter(|it| it.method == method && it.path == path).count();
    requests.push(Request { method, path, headers, repeats });
    requests.last().unwrap().clone()
}

fn reply(folder: &std::path::Path, request: &Request) -> Reply {
    let path = request.path.strip_prefix("/tiny/net/resolve/");
    let Some((_, file)) = path.and_then(|path| path.split_once('/')) else {
        return Reply::new(401, "").with("x-error-code", "RepoNotFound");
    };
    let Ok(body) = std::fs::read(folder.join(file)) else {
        return Reply::new(404, "").with("x-error-code", "EntryNotFound");
    };
    let start = request.header("range").map(|it| it["bytes=".len()..it.len() - 1].parse().unwrap());
    match start {
        Some(start) => Reply::new(206, &body[start..])
            .with("content-range", format!("bytes {start}-{}/{}", body.len() - 1, body.len())),
        // As some mirrors do, it gives the facts only to HEAD.
        None if request.method == "HEAD" => {
            let etag = format!("\"{}\"", goalsum_base::files::hex(&Sha256::digest(&body)));
            Reply::new(200, body).with("etag", etag).with("x-repo-commit", COMMIT)
        }
        None => Reply::new(200, body),
    }
}

fn send(mut stream: TcpStream, request: &Request, reply: Reply) {
    let (status, length) = (reply.status, reply.body.len());
    let mut head =
        format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n");
    reply.headers.iter().for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
    let sent = if request.method == "HEAD" { 0 } else { reply.cut.unwrap_or(length) };
    _ = stream.write_all(&[head.as_bytes(), b"\r\n", &reply.body[..sent]].concat());
    if reply.stalls {
        _ = stream.read(&mut [0]);
    }
}
