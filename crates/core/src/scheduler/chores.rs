//! Short pieces of work, given as closures. Tenants share them as they do a device, or a flood
//! would hold others up before they reached the device's queue.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};

use goalsum_base::{ErrorKind, Result};
use tokio::sync::oneshot;

use super::fair_queue::{FairQueue, LaneId};
use super::{Claims, Scheduler, TenantId, Worker, guard, lock};

type Chore<S> = Box<dyn FnOnce(&mut S) -> Result<()> + Send>;

/// A thread that does chores one by one on its own state `S`, such as a model that the first
/// chore loads. The state starts anew after a panic or a device's failure.
pub struct Chores<S>(Scheduler<Option<Chore<S>>, ()>);

struct OneByOne<S> {
    name: &'static str,
    state: S,
}

impl<S: Default + 'static> Chores<S> {
    pub fn start(name: &'static str) -> Result<Self> {
        let open = move || Ok((OneByOne { name, state: S::default() }, ()));
        Ok(Self(Scheduler::start(name, vec![open])?.0))
    }

    /// For chores that may take minutes, as a download does: dropping it will not wait.
    pub fn detached(mut self) -> Self {
        self.0.threads.clear();
        self
    }

    /// Dropping the future frees a chore that has not begun.
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: TenantId,
        cost: usize,
        chore: impl FnOnce(&mut S) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (mut lane, (reply, value)) = (self.0.lane(tenant.into(), 1), oneshot::channel());
        let chore = move |state: &mut S| chore(state).map(|value| drop(reply.send(value)));
        lane.submit(Some(Box::new(chore)), cost);
        poll_fn(|context| lane.poll_next(context)).await.expect("it was submitted")?;
        Ok(value.await.expect("the chore has succeeded"))
    }
}

impl<S: Default> Worker<Option<Chore<S>>, ()> for OneByOne<S> {
    fn step(&mut self, claims: &mut Claims<Option<Chore<S>>, ()>) -> Result<()> {
        if let Some(chore) = claims.take_if(|_| true).and_then(Option::take) {
            let result = guard(self.name, || chore(&mut self.state));
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Device) {
                self.state = S::default();
            }
            claims.finish(0, result);
        }
        Ok(())
    }
}

type Task = Box<dyn FnOnce() + Send>;

/// A fair queue in front of rayon's threads, for work that needs every core and no state.
#[derive(Default)]
pub struct Pool(Arc<Mutex<FairQueue<Task>>>);

impl Pool {
    pub fn spawn(&self, tenant: TenantId, cost: usize, task: impl FnOnce() + Send + 'static) {
        lock(&self.0).lane(tenant, LaneId::default()).push_back((cost, Box::new(task)));
        let tasks = self.0.clone();
        rayon::spawn_fifo(move || {
            let next = lock(&tasks).pop_if(|_| true);
            next.expect("each spawn comes with a task")();
        });
    }
}
