//! The signals that stop a server, and that have it read its files again.

pub use system::{hangups, shutdown};

#[cfg(unix)]
mod system {
    use tokio::signal::unix::{SignalKind, signal};
    use tokio_stream::Stream;

    pub fn shutdown() -> std::io::Result<impl Future<Output = ()>> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        Ok(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        })
    }

    pub fn hangups() -> std::io::Result<impl Stream<Item = ()>> {
        let mut hangup = signal(SignalKind::hangup())?;
        Ok(futures_util::stream::poll_fn(move |context| hangup.poll_recv(context)))
    }
}

#[cfg(not(unix))]
mod system {
    pub fn shutdown() -> std::io::Result<impl Future<Output = ()>> {
        Ok(async { drop(tokio::signal::ctrl_c().await) })
    }

    pub fn hangups() -> std::io::Result<tokio_stream::Empty<()>> {
        Ok(tokio_stream::empty())
    }
}
