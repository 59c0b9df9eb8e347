//! What browsers meet: the routes behind the page, and the refusal of other web sites.

use serde_json::{Value, json};

use crate::common::booklet::{booklet, pages};
use crate::common::{Outcome, Sandbox, assert_contains};
use crate::server::Server;

#[tokio::test]
async fn other_sites_are_refused_and_the_servers_own_page_is_not() {
    let server =
        Server::start(&Sandbox::new(), "--allowed-hosts https://reports.example:8443").await;
    let status = |route, headers: &[(&str, &str)]| server.http(route, headers, "{}").status;
    let own = format!("http://{}", server.address);
    for route in ["POST /v1/classify", "GET /v1/model"] {
        assert_eq!(status(route, &[("origin", &own), ("sec-fetch-site", "same-origin")]), 200);
        assert_eq!(status(route, &[("host", "reports.example")]), 200);
        assert_eq!(status(route, &[("origin", "http://site.example")]), 403);
        assert_eq!(status(route, &[("sec-fetch-site", "cross-site")]), 403);
        let rebound = [("host", "site.example"), ("origin", "http://site.example")];
        assert_eq!([status(route, &rebound), status(route, &rebound[..1])], [403; 2]);
    }
    assert_eq!(status("OPTIONS /v1/classify", &[("origin", "http://site.example")]), 403);
    let page = server.http("GET /", &[("sec-fetch-site", "cross-site")], "");
    assert_contains(page.text(), "<title>");
    assert_contains(
        page.headers["content-security-policy"].to_str().unwrap(),
        "frame-ancestors 'none'",
    );
}

#[tokio::test]
async fn reports_that_were_read_one_by_one_are_rendered_as_the_command_does() {
    let (sandbox, pdf) = (Sandbox::new(), booklet(&pages(), 0));
    sandbox.write("a.pdf", &pdf);
    let server = Server::start(&sandbox, "").await;
    let lines: Vec<Value> = server.http("POST /page/read?file_name=a.pdf", &[], pdf).lines();
    assert!(lines[0]["progress"]["of"].as_u64().unwrap() > 0);
    let reports = json!({"documents": [lines.last().unwrap()["report"]]});
    let render = |format| server.post(&format!("/page/render?format={format}"), reports.clone());

    let local = sandbox.goalsum("summarize a.pdf --model model --format json").succeeds();
    assert_eq!(render("json").json::<Value>(), local.parse::<Value>().unwrap());
    assert_contains(render("html").text(), "a.pdf");
    assert!(render("xlsx").body.starts_with(b"PK"));
    let mut report = reports["documents"][0].clone();
    (report["summaries"], report["detail"]) = (json!([]), Value::Null);
    let many = json!({"documents": vec![report; 1001]});
    server.post("/page/render?format=xlsx", many).assert_refused(413, "max_workbook_side");
    render("pdf").assert_refused(400, "html, xlsx or json");
    server.http("POST /page/read?file_name=b.pdf", &[], "%PDF-").assert_refused(400, "PDF");
}
