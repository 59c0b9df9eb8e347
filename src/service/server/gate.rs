//! What every call but a health check passes, by either door, before its first message is read.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::MethodRouter;
use tonic::Status;

use super::call::{Call, Deadline};
use super::connections::Peer;
use super::lease::{Lease, keep_until_sent};
use super::method::Method;
use super::permits::{Permit, Permits};
use super::shared::Shared;
use super::tenants::Tenant;

/// Some clients keep a timer of their own on their deadline, and say CANCELLED.
const HEAD_START: Duration = Duration::from_millis(2);

/// Comes before every route of the service's port.
pub async fn keep_sites_out(
    State(shared): State<Arc<Shared>>,
    request: Request,
    next: Next,
) -> Response {
    // Under another's name a site has no key, and the certificate does not fit.
    let is_open = {
        let credentials = shared.credentials.borrow();
        credentials.tenants.is_open() && credentials.tls.is_none()
    };
    match shared.sites.check(&request, is_open) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_http(),
    }
}

/// `handler` finds its admitted [`Call`] among the request's extensions.
pub fn gated(shared: &Arc<Shared>, method: Method, handler: MethodRouter) -> MethodRouter {
    handler.route_layer(from_fn_with_state((shared.clone(), method), pass))
}

async fn pass(
    State((shared, method)): State<(Arc<Shared>, Method)>,
    Extension(peer): Extension<Arc<Peer>>,
    mut request: Request,
    next: Next,
) -> Response {
    let call = match admit(shared, peer, method, request.headers()) {
        Ok(call) => Arc::new(call),
        Err(refusal) => return refusal.into_http(),
    };
    request.extensions_mut().insert(call.clone());
    let response = call.watch(async { Ok(next.run(request).await) }).await;
    let response = response.unwrap_or_else(Status::into_http);
    call.responded(response.extensions().get::<Status>());
    keep_until_sent(response, call.lease.clone())
}

fn admit(
    shared: Arc<Shared>,
    peer: Arc<Peer>,
    method: Method,
    headers: &HeaderMap,
) -> Result<Call, Status> {
    let header = |name: &str| headers.get(name).map(|value| value.as_bytes());
    let tenant =
        shared.credentials.borrow().tenants.identify(header(AUTHORIZATION.as_str())).cloned();
    let tenant_name = tenant.as_ref().map_or("", |tenant| &tenant.name);
    let record = shared.telemetry.begin(method.into(), tenant_name, peer.address, headers);

    let admitted = tenant.and_then(|tenant| {
        if shared.stopping.initialized() {
            return Err(Status::unavailable("the server is stopping"));
        }
        let mut permits = Vec::new();
        if method.takes_stream() {
            permits.extend(stream_permits(&shared, &tenant)?);
        }
        if method == Method::Answer {
            permits.extend(answer_permits(&shared, &tenant)?);
        }
        let open_calls = [&tenant.open_calls, &shared.open_calls];
        Ok((permits, Lease::take(peer, open_calls, shared.held_blocks.clone())?, tenant))
    });
    let (permits, lease, tenant) = admitted.inspect_err(|refusal| record.end(Some(refusal)))?;
    let asked = header("grpc-timeout").and_then(timeout).map(|time| {
        Deadline::after(time.saturating_sub(HEAD_START), "the caller's deadline has passed".into())
    });
    let allowed = shared.limits.call_timeout.map(|time| {
        Deadline::after(time, format!("call_timeout: the call has taken longer than {time:?}"))
    });
    let deadline = asked.into_iter().chain(allowed).min();
    Ok(Call::new(shared, tenant, record, deadline, lease, permits))
}

fn stream_permits(shared: &Shared, tenant: &Tenant) -> Result<[Permit; 2], Status> {
    let full = |limit: &str, who: &str, streams: u32| {
        let cause = format!("{limit}: {who} is at its limit of {streams} streams; try again later");
        Status::resource_exhausted(cause)
    };
    let server_is_full = || full("max_streams", "the server", shared.streams.limit());
    // The tenant's first, so that its refused calls never hold a permit that another could have.
    let own = tenant.streams.take().ok_or_else(|| match tenant.streams.limit() {
        limit if limit == shared.streams.limit() => server_is_full(),
        limit => full("max_tenant_streams", &format!("tenant {}", tenant.name), limit),
    })?;
    Ok([own, shared.streams.take().ok_or_else(server_is_full)?])
}

fn answer_permits(shared: &Shared, tenant: &Tenant) -> Result<[Permit; 2], Status> {
    let take = |permits: &Permits, who: &str| {
        let cause =
            format!("max_answers: {who} is at its limit of {} Answer calls", permits.limit());
        permits.take().ok_or_else(|| Status::resource_exhausted(cause))
    };
    Ok([take(&tenant.answers, "the tenant")?, take(&shared.answers, "the server")?])
}

/// A `grpc-timeout` header: at most eight digits, and a unit.
fn timeout(header: &[u8]) -> Option<Duration> {
    let (unit, digits) = header.split_last().filter(|(_, digits)| digits.len() <= 8)?;
    let unit = match unit {
        b'H' => Duration::from_hours(1),
        b'M' => Duration::from_mins(1),
        b'S' => Duration::from_secs(1),
        b'm' => Duration::from_millis(1),
        b'u' => Duration::from_micros(1),
        b'n' => Duration::from_nanos(1),
        _ => return None,
    };
    Some(unit * str::from_utf8(digits).ok()?.parse::<u32>().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timeouts_are_read_in_every_unit() {
        let millis = |header: &str| timeout(header.as_bytes()).map(|time| time.as_millis());
        let read = ["2H", "2M", "2S", "2m", "2000u", "2000000n"].map(millis);
        assert_eq!(read, [7_200_000, 120_000, 2000, 2, 2, 2].map(Some));
        assert_eq!(["", "S", "5", "-5S", "123456789S"].map(millis), [None; 5]);
    }
}
