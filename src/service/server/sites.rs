//! Keeps other web sites from using the server through a visitor's browser.
//!
//! A site can have a browser send requests here, which the browser marks as that site's. Or it can
//! point its own name at this address (DNS rebinding), and then only the `Host` gives it away.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{Method, Uri};
use tonic::Status;

use super::wire::is_grpc;

/// Who may reach one port.
pub struct Sites {
    /// The names that the operator trusts, beside `localhost` and any address.
    pub allowed_hosts: Vec<String>,
    pub is_loopback: bool,
}

impl Sites {
    /// `is_open` says that whoever connects is served.
    pub fn check(&self, request: &Request, is_open: bool) -> Result<(), Status> {
        let header = |name: &str| request.headers().get(name).map(|value| value.as_bytes());
        let host = (request.uri().authority().map(|it| Ok(it.clone())))
            .or_else(|| header(HOST.as_str()).map(Authority::try_from));
        let origin = header(ORIGIN.as_str()).map(|origin| {
            Uri::try_from(origin).ok().and_then(|origin| origin.authority().cloned())
        });

        // Other programs may call a server on a network by any name, and so may gRPC's clients.
        let may_be_browser = origin.is_some() || self.is_loopback && !is_grpc(request);
        let is_ours = |host: &Authority| is_local(host.host()) || self.allows(host);
        if is_open
            && may_be_browser
            && host.as_ref().is_some_and(|it| !it.as_ref().is_ok_and(is_ours))
        {
            return Err(refused(
                "without keys, this server answers only to localhost, addresses and --allowed-hosts",
            ));
        }

        let is_from_elsewhere = match (header("sec-fetch-site"), &origin) {
            (_, Some(Some(origin))) if self.allows(origin) => false,
            (Some(site), _) => site != b"same-origin" && site != b"none",
            (None, Some(origin)) => origin.is_none() || *origin != host.and_then(Result::ok),
            (None, None) => false,
        };
        // Any site may link to the page.
        let is_link = request.method() == Method::GET && !request.uri().path().starts_with("/v1/");
        match is_from_elsewhere && !is_link {
            true => Err(refused("another web site may not use this server")),
            false => Ok(()),
        }
    }

    fn allows(&self, authority: &Authority) -> bool {
        self.allowed_hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(authority.host()))
    }
}

/// Whether no name server has a say in where it leads.
fn is_local(host: &str) -> bool {
    let last_label = host.rsplit('.').next().unwrap_or_default();
    last_label.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
}

fn refused(cause: &str) -> Status {
    tracing::info!("refused a request: {cause}");
    Status::permission_denied(cause)
}

#[cfg(test)]
mod tests {
    use axum::body::Body;

    use super::*;

    fn passes(is_loopback: bool, is_open: bool, headers: &[(&str, &str)]) -> bool {
        let request = Request::post("/v1/classify");
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let sites = Sites { allowed_hosts: vec!["reports.example".into()], is_loopback };
        sites.check(&request.body(Body::empty()).unwrap(), is_open).is_ok()
    }

    #[test]
    fn an_open_server_answers_browsers_only_under_its_own_names() {
        for host in ["localhost:1", "a.LOCALHOST", "127.0.0.1:1", "[::1]:1", "Reports.Example:1"] {
            let origin = format!("http://{host}");
            assert!(passes(true, true, &[("host", host), ("origin", &origin)]), "{host}");
        }
        for host in ["site.example:1", "localhost.example", "127.0.0.1.example", "notlocalhost"] {
            let origin = format!("http://{host}");
            let (program, browser) = ([("host", host)], [("host", host), ("origin", &origin)]);
            assert!(!passes(true, true, &program) && !passes(false, true, &browser), "{host}");
            assert!(passes(false, true, &program) && passes(true, false, &browser), "{host}");
        }
    }

    #[test]
    fn another_origin_is_refused_even_with_keys() {
        let from = |header| passes(true, false, &[("host", "localhost:1"), header]);
        let others = ["http://site.example", "http://localhost:2", "null", ""];
        assert_eq!(others.map(|origin| from(("origin", origin))), [false; 4]);
        assert!(from(("origin", "https://reports.example")));
        let sites = ["cross-site", "same-site", "same-origin", "none"];
        assert_eq!(sites.map(|site| from(("sec-fetch-site", site))), [false, false, true, true]);
    }
}
