//! HTTP calls as most clients make them: all is sent before anything is read.

use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::common::assert_contains;
use crate::server::Server;

pub const JSON: (&str, &str) = ("content-type", "application/json");
pub const TEXT: (&str, &str) = ("content-type", "text/plain");

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Server {
    /// `route` is a method and a path, as in `GET /v1/model`.
    pub fn http(&self, route: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
        let (method, path) = route.split_once(' ').unwrap();
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = agent.build().new_agent();
        let response = match method {
            "GET" => agent.run(request.body(()).unwrap()),
            _ => agent.run(request.body(body.as_ref()).unwrap()),
        };
        let (head, body) = response.unwrap().into_parts();
        let body = body.into_with_config().read_to_vec().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub fn post(&self, path: &str, json: Value) -> Reply {
        self.http(&format!("POST {path}"), &[JSON], json.to_string())
    }
}

impl Reply {
    #[track_caller]
    pub fn text(&self) -> &str {
        let text = str::from_utf8(&self.body).unwrap();
        assert_eq!(self.status, 200, "{text}");
        text
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn lines<T: DeserializeOwned>(&self) -> Vec<T> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, cause: &str) {
        let reply: Value = serde_json::from_slice(&self.body).unwrap();
        assert_eq!(self.status, status, "{reply}");
        assert_contains(reply["error"]["message"].as_str().unwrap(), cause);
    }
}
