//! The page at `/`, and the two routes behind it. The browser keeps each report as it was ranked,
//! and sends all of them back to be rendered, so the server keeps nothing.

use std::sync::Arc;

use axum::extract::Request;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Extension, Router};
use goalsum_base::{Error, Result};
use goalsum_core::ranking::{RankOptions, RankedReport, Reports};
use tokio::task::block_in_place;
use tonic::Status;

use super::super::gate::gated;
use super::super::limits::{MAX_RENDER_BYTES, MAX_WORKBOOK_SIDE};
use super::super::method::Method;
use super::super::shared::Shared;
use super::super::summarize::{Purpose, Summarizing};
use super::super::wire::status;
use super::body::{Incoming, parse};
use super::{Admitted, reply};
use crate::render;

const HTML: &str = "text/html; charset=utf-8";
const WORKBOOK: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
/// Nothing comes from another server, and no site may frame it. The summaries' script is inline.
const POLICY: &str = "default-src 'none'; script-src 'self' 'unsafe-inline'; \
    style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; connect-src 'self'; \
    frame-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

#[derive(serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    /// `of` is 0 while the document's length is not known.
    Progress {
        sentences: usize,
        of: usize,
    },
    Report(Box<RankedReport>),
}

pub fn routes(shared: &Arc<Shared>) -> Router {
    let file = |content_type, text: &'static str| {
        get(async move || {
            ([(CONTENT_SECURITY_POLICY, POLICY)], reply::file(content_type, text.into()))
        })
    };
    Router::new()
        .route("/", file(HTML, include_str!("page/index.html")))
        .route("/page.js", file("text/javascript; charset=utf-8", include_str!("page/page.js")))
        .route("/page.css", file("text/css; charset=utf-8", include_str!("page/page.css")))
        .route("/page/read", gated(shared, Method::Summarize, post(read)))
        .route("/page/render", gated(shared, Method::Render, post(render)))
}

async fn read(Extension(call): Admitted, request: Request) -> Response {
    reply::lines(call.stream(|call, replies| async move {
        let messages =
            async { Incoming::new(&call, Method::Summarize, request)?.summarize().await };
        let messages = messages.await.map_err(status)?;
        let mut document = Summarizing::open(&call, messages, Purpose::Page).await?;
        let (mut sentences, of) = (0, document.sentences.unwrap_or_default());
        while let Some(scored) = document.next().await.map_err(status)? {
            sentences += scored.len();
            // A browser that is still sending reads nothing.
            replies.offer(Line::Progress { sentences, of });
        }
        Ok(Line::Report(Box::new(document.finish().map_err(status)?.0)))
    }))
    .await
}

async fn render(Extension(call): Admitted, request: Request) -> Response {
    let rendered = async {
        let incoming = Incoming::new(&call, Method::Render, request)?;
        let (format, limit) = (incoming.query.format.clone(), MAX_RENDER_BYTES);
        let too_large = || {
            let cause = format_args!("the reports pass the limit of {limit} bytes; take fewer");
            Error::limit(cause).within("max_render_bytes")
        };
        let json = incoming.whole(limit, too_large, |more| call.lease.hold(more)).await?;
        let _in_line = call.tenant.readers.acquire().await.expect("it is never closed");
        let (content_type, bytes) =
            block_in_place(|| rendered(parse(&json)?, &format, |more| call.lease.hold(more)))?;
        call.lease.hold(bytes.len())?;
        Ok(reply::file(content_type, bytes))
    };
    rendered.await.map_err(status).unwrap_or_else(Status::into_http)
}

fn rendered(
    reports: Reports,
    format: &str,
    hold: impl FnOnce(usize) -> Result<()>,
) -> Result<(&'static str, Vec<u8>)> {
    let shortened = |reports: Reports| reports.shortened(RankOptions::USUAL_TOP);
    match format {
        "html" => Ok((HTML, render::page(&reports).into())),
        "xlsx" => {
            let reports = shortened(reports);
            check_sides(&reports.documents)?;
            hold(render::workbook_bytes(&reports))?;
            Ok((WORKBOOK, render::workbook(&reports).map_err(Error::input)?))
        }
        "json" => {
            Ok((reply::JSON, serde_json::to_vec_pretty(&shortened(reports)).map_err(Error::input)?))
        }
        _ => Err(Error::usage("format is html, xlsx or json")),
    }
}

fn check_sides(reports: &[RankedReport]) -> Result<()> {
    let limit = MAX_WORKBOOK_SIDE;
    if reports.len() > limit || reports.iter().any(|it| it.summaries.len() > limit) {
        let cause = format_args!("a workbook takes at most {limit} reports of {limit} summaries");
        return Err(Error::limit(cause).within("max_workbook_side"));
    }
    Ok(())
}
