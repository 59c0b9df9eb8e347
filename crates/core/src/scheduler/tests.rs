use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::mpsc::channel;
use std::task::{Context, Waker};

use goalsum_base::ErrorKind;

use super::*;

/// Polls a future once, which queues its chore.
fn begin(future: Pin<&mut impl Future>) {
    assert!(future.poll(&mut Context::from_waker(Waker::noop())).is_pending());
}

/// Keeps the worker in a chore until the result is dropped.
fn hold(chores: &Chores<String>) -> impl Drop {
    let ((hold, held), (say, has_begun)) = (channel::<()>(), channel());
    let mut chore = pin!(chores.run(TenantId(0), 1, move |_| {
        say.send(()).unwrap();
        Ok(held.recv())
    }));
    begin(chore.as_mut());
    has_begun.recv().unwrap();
    Box::new(hold)
}

async fn append(chores: &Chores<String>, tenant: usize, letter: char) -> Result<String> {
    let append = move |state: &mut String| {
        state.push(letter);
        Ok(state.clone())
    };
    chores.run(TenantId(tenant), 1, append).await
}

#[tokio::test]
async fn cancelled_chores_are_freed_at_once_and_never_run() {
    let chores = Chores::<String>::start("test").unwrap();
    let (hold, meeting) = (hold(&chores), Arc::new("a meeting"));
    for _ in 0..120 {
        let held = meeting.clone();
        let chore = move |state: &mut String| {
            state.push_str(&held);
            Ok(())
        };
        let mut expiring = pin!(chores.run(TenantId(0), 1, chore));
        begin(expiring.as_mut());
        assert_eq!(Arc::strong_count(&meeting), 2);
    }
    assert_eq!(Arc::strong_count(&meeting), 1);
    drop(hold);
    assert_eq!(append(&chores, 0, 'a').await.unwrap(), "a");
}

#[tokio::test]
async fn a_tenants_chore_passes_anothers_flood() {
    let chores = Chores::<String>::start("test").unwrap();
    let hold = hold(&chores);
    let mut flood: Vec<_> = (0..30).map(|_| Box::pin(append(&chores, 0, 'F'))).collect();
    flood.iter_mut().for_each(|chore| begin(chore.as_mut()));
    let mut quiet = pin!(append(&chores, 1, 'q'));
    begin(quiet.as_mut());
    drop(hold);
    assert_eq!(quiet.await.unwrap(), "Fq");
}

#[tokio::test]
async fn a_panic_ends_one_chore_and_its_state() {
    let chores = Chores::<String>::start("test").unwrap();
    append(&chores, 0, 'a').await.unwrap();
    let refused = chores.run::<()>(TenantId(0), 1, |_| Err(Error::input("bad"))).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Input);
    assert_eq!(append(&chores, 0, 'b').await.unwrap(), "ab");
    let crashed = chores.run::<()>(TenantId(0), 1, |_| panic!("a bug")).await;
    assert_eq!(crashed.unwrap_err().to_string(), "the test has crashed");
    assert_eq!(append(&chores, 0, 'c').await.unwrap(), "c");
}

/// Works on all jobs together, and never ends an odd one.
struct Evens(std::sync::mpsc::Sender<u32>);

impl Worker<u32, u32> for Evens {
    fn step(&mut self, claims: &mut Claims<u32, u32>) -> Result<()> {
        claims.take_while(|_| true);
        claims.pop_cancelled().into_iter().for_each(|job| self.0.send(job).unwrap());
        if let Some(at) = claims.jobs().iter().position(|job| job.work % 2 == 0) {
            claims.finish(at, Ok(claims.jobs()[at].work));
        }
        std::thread::yield_now();
        Ok(())
    }
}

#[tokio::test]
async fn a_long_job_delays_no_other_and_its_worker_learns_of_its_cancelling() {
    let (tell, abandoned) = channel();
    let (scheduler, _) = Scheduler::start("test", vec![|| Ok((Evens(tell), ()))]).unwrap();
    let mut lane = scheduler.lane(Caller::default(), 2);
    let mut jobs = 1..;
    lane.fill(|| jobs.next().map(|job| (job, 1)));
    assert_eq!(jobs.next(), Some(3));
    assert_eq!(poll_fn(|context| lane.poll_any(context)).await.unwrap().unwrap(), 2);
    drop(lane);
    assert_eq!(abandoned.recv().unwrap(), 1);
}
