//! Gives a model's devices to its callers. Imports nothing else of this crate.
//!
//! ```text
//! lane -> fair queue -> worker (one thread a device) -> lane
//! ```
//!
//! - **Bounded.** A caller submits jobs through a [`Lane`], which holds a limited cost, unread
//!   results included. A caller that stops reading stalls only itself.
//! - **Fair.** Tenants get equal shares of the cost, and a tenant's lanes go round robin.
//! - **Cancellable.** Dropping a lane frees its queued jobs at once, and marks those under way.
//! - **Guarded.** When a [`Worker`] fails or panics, its jobs are tried once on another. The
//!   scheduler has failed when no worker is left.

mod caller;
mod chores;
mod claims;
mod fair_queue;
mod lane;
mod queue;
#[cfg(test)]
mod tests;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

pub use caller::{Caller, Observer, Step};
pub use chores::{Chores, Pool};
pub use claims::Claims;
pub use fair_queue::TenantId;
use goalsum_base::{Error, Result};
pub use lane::{Job, Lane};
use queue::Queue;

/// Turns jobs `J` into results `R`. It is made on its own thread, and stays there.
pub trait Worker<J, R> {
    /// Takes the jobs that there is room for, and does one short piece of work on those claimed.
    /// After an error it is not called again.
    fn step(&mut self, claims: &mut Claims<J, R>) -> Result<()>;
}

/// Dropping it stops the workers after their present step, and waits for that.
pub struct Scheduler<J, R> {
    queue: Arc<Queue<J, R>>,
    threads: Vec<JoinHandle<()>>,
}

impl<J: Send + 'static, R: Send + 'static> Scheduler<J, R> {
    /// Starts a thread for each of `openers`, and waits for all to make their worker there. Also
    /// returns what each says of its worker.
    pub fn start<W: Worker<J, R>, I: Send + 'static>(
        name: &'static str,
        openers: Vec<impl FnOnce() -> Result<(W, I)> + Send + 'static>,
    ) -> Result<(Self, Vec<I>)> {
        let queue = Arc::new(Queue::new(openers.len()));
        let (mut scheduler, mut reports) = (Self { queue, threads: Vec::new() }, Vec::new());
        for open in openers {
            let (queue, (report, opened)) = (scheduler.queue.clone(), sync_channel(1));
            let thread = std::thread::Builder::new().name(name.into()).spawn(move || {
                match guard(name, open) {
                    Ok((worker, info)) => {
                        let _ = report.send(Ok(info));
                        serve(name, worker, Claims::new(queue));
                    }
                    Err(error) => drop(report.send(Err(error))),
                }
            });
            let thread =
                thread.map_err(|cause| Error::device(cause).within("cannot start threads"));
            scheduler.threads.push(thread?);
            reports.push(opened);
        }
        let infos = reports.iter().map(|opened| opened.recv().expect("each thread reports"));
        Ok((scheduler, infos.collect::<Result<_>>()?))
    }
}

impl<J, R> Scheduler<J, R> {
    /// A lane that has room while its jobs and unread results cost less than `budget`.
    pub fn lane(&self, caller: Caller, budget: usize) -> Lane<J, R> {
        Lane::new(self.queue.clone(), caller, budget)
    }

    /// The jobs of all lanes that no worker has claimed.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }

    pub fn has_failed(&self) -> bool {
        self.queue.closed.initialized()
    }

    /// Waits until the last worker has failed. None recovers.
    pub async fn failure(&self) -> Error {
        self.queue.closed.wait().await.clone()
    }
}

impl<J, R> Drop for Scheduler<J, R> {
    fn drop(&mut self) {
        self.queue.close(Error::device("the engine has stopped"));
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

fn serve<J, R>(name: &str, mut worker: impl Worker<J, R>, mut claims: Claims<J, R>) {
    let served = guard(name, || {
        while claims.wait() {
            worker.step(&mut claims)?;
        }
        Ok(())
    });
    claims.retire(served.err());
}

/// Makes a panic an error.
fn guard<T>(name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let crashed = |_| Err(Error::device(format_args!("the {name} has crashed")));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(crashed)
}

/// Nothing that holds one of these locks leaves its data half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
