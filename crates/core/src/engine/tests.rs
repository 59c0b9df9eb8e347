use std::future::poll_fn;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use goalsum_backend::Batch;
use goalsum_base::ErrorKind;

use super::testing::{engine, engine_over, score};
use super::*;

/// A window of ten tokens, known by their id.
fn window(id: u32) -> Vec<Tokens> {
    vec![[id; 10].into()]
}

async fn read(lane: &mut Lane) -> Result<Vec<f32>> {
    poll_fn(|context| lane.poll_scores(context)).await.unwrap()
}

/// An engine of 40 tokens a batch, held up in a first batch until the sender is dropped.
/// The receiver gets the windows of each later batch.
fn busy_engine() -> (Engine, SyncSender<()>, Receiver<Vec<u32>>) {
    let ((hold, held), (record, batches)) = (sync_channel(0), channel());
    let engine = engine(1, 40, move |batch| {
        let _ = record.send(batch.ids.iter().copied().step_by(10).collect());
        let _ = held.recv();
        Ok(())
    });
    let mut lane = engine.lane();
    lane.submit(window(0));
    batches.recv().unwrap();
    (engine, hold, batches)
}

#[tokio::test]
async fn lanes_go_round_robin_and_get_their_own_scores() {
    let (engine, hold, batches) = busy_engine();
    let (mut long, mut short) = (engine.lane(), engine.lane());
    (10..16).for_each(|id| long.submit(window(id)));
    (20..22).for_each(|id| short.submit(window(id)));
    drop(hold);
    for (lane, ids) in [(&mut short, 20..22), (&mut long, 10..16)] {
        for id in ids {
            assert_eq!(read(lane).await.unwrap(), [score(&[id; 10], &[id; 10], 0)]);
        }
    }
    assert_eq!(batches.try_iter().collect::<Vec<_>>(), [[10, 20, 11, 21], [12, 13, 14, 15]]);
}

#[tokio::test]
async fn a_tenant_has_half_of_each_batch_beside_another_with_200_lanes() {
    let (engine, hold, batches) = busy_engine();
    let mut flood: Vec<_> = (0..200).map(|_| engine.lane()).collect();
    flood.iter_mut().for_each(|lane| lane.submit(window(1)));
    let mut quiet = engine.for_caller(Caller { tenant: TenantId(1), observer: None }).lane();
    (20..24).for_each(|id| quiet.submit(window(id)));
    assert_eq!(engine.queued_windows(), 204);
    drop(hold);
    assert_eq!(
        batches.iter().take(3).collect::<Vec<_>>(),
        [[1, 20, 1, 21], [1, 22, 1, 23], [1; 4]]
    );
}

#[tokio::test]
async fn a_dropped_lane_withdraws_its_windows() {
    let (engine, hold, batches) = busy_engine();
    let (mut cancelled, mut kept) = (engine.lane(), engine.lane());
    (10..16).for_each(|id| cancelled.submit(window(id)));
    kept.submit(window(20));
    drop((cancelled, hold));
    read(&mut kept).await.unwrap();
    assert_eq!(batches.try_iter().collect::<Vec<_>>(), [[20]]);
}

#[tokio::test]
async fn unread_scores_fill_only_their_own_lane() {
    let engine = engine(1, 40, |_| Ok(()));
    let (mut stalled, mut other) = (engine.lane(), engine.lane());
    (0..12).for_each(|id| stalled.submit(window(id)));
    for id in 0..50 {
        other.submit(window(id));
        read(&mut other).await.unwrap();
    }
    assert!(!stalled.has_room());
    read(&mut stalled).await.unwrap();
    assert!(stalled.has_room());
}

#[tokio::test]
async fn a_failure_or_a_panic_reaches_every_lane() {
    let failing = engine(1, 40, |_| Err(Error::device("out of memory")));
    let panicking = engine(1, 40, |_| panic!("a bug in a backend"));
    for (engine, cause) in [(failing, "out of memory"), (panicking, "crashed")] {
        for _ in 0..2 {
            let mut lane = engine.lane();
            lane.submit(window(1));
            let error = read(&mut lane).await.unwrap_err();
            assert!(error.kind() == ErrorKind::Device && error.to_string().contains(cause));
        }
        assert!(engine.failure().await.to_string().contains(cause));
    }
}

/// Scores windows `ids` through one lane, and checks that each has its own scores, in order.
async fn score_in_order(engine: &Engine, ids: std::ops::Range<u32>) {
    let (mut lane, mut unsent) = (engine.lane(), ids.clone());
    for id in ids {
        lane.fill(|| unsent.next().map(window));
        assert_eq!(read(&mut lane).await.unwrap(), [score(&[id; 10], &[id; 10], 0)]);
    }
}

#[tokio::test]
async fn one_lane_keeps_two_devices_busy_and_its_scores_in_order() {
    // Neither device ends its first batch until the other has one.
    let both = Arc::new(std::sync::Barrier::new(2));
    let device = |both| {
        let mut both: Option<Arc<std::sync::Barrier>> = Some(both);
        move |_: &Batch| {
            both.take().map(|both| both.wait());
            Ok(())
        }
    };
    score_in_order(&engine_over(1, 40, vec![device(both.clone()), device(both)]), 0..500).await;
}

/// `fails` is given each batch with its number, which counts over all devices.
fn failing_at(devices: usize, fails: fn(usize, &Batch) -> bool, panics: bool) -> Engine {
    let batches = Arc::new(AtomicUsize::new(0));
    let device = move |batch: &Batch| match fails(batches.fetch_add(1, Ordering::Relaxed), batch) {
        true if panics => panic!("a bug in a backend"),
        true => Err(Error::device("it fell off the bus")),
        false => Ok(()),
    };
    engine_over(1, 40, vec![device; devices])
}

#[tokio::test]
async fn a_failed_devices_batches_are_scored_on_another() {
    for panics in [false, true] {
        let engine = failing_at(2, |nth, _| nth == 7, panics);
        tokio::join!(score_in_order(&engine, 0..200), score_in_order(&engine, 200..400));
        assert!(!engine.has_failed());
    }
}

#[tokio::test]
async fn a_batch_is_tried_twice_and_the_engine_fails_with_its_last_device() {
    let engine = failing_at(3, |_, batch| batch.ids[0] == 666, false);
    for is_last in [false, true] {
        score_in_order(&engine, 0..20).await;
        let mut lane = engine.lane();
        lane.submit(window(666));
        assert!(read(&mut lane).await.unwrap_err().to_string().contains("off the bus"));
        assert_eq!(engine.has_failed(), is_last);
    }
}
