//! The model for other languages, which costs nothing until it is needed.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use goalsum_base::Result;
use goalsum_document::Languages;
use tokio::sync::oneshot;

use crate::engine::BatchReport;
use crate::pipeline::Pipeline;

/// How long a failed start is not repeated, so that not every text waits for one.
const PAUSE: Duration = Duration::from_secs(60);

type Observer = Box<dyn Fn(BatchReport) + Send + Sync>;

pub struct Fallback {
    languages: Languages,
    start: Box<dyn Fn() -> Result<Pipeline> + Send + Sync>,
    state: Mutex<State>,
    /// Held by the thread that loads it.
    loading: Mutex<()>,
    observer: Arc<OnceLock<Observer>>,
}

#[derive(Default)]
struct State {
    loaded: Option<Pipeline>,
    failed_at: Option<Instant>,
}

impl Fallback {
    pub fn new(
        languages: Languages,
        start: impl Fn() -> Result<Pipeline> + Send + Sync + 'static,
    ) -> Self {
        Self {
            languages,
            start: Box::new(start),
            state: Mutex::default(),
            loading: Mutex::default(),
            observer: Arc::default(),
        }
    }

    pub fn languages(&self) -> &Languages {
        &self.languages
    }

    pub fn on_batch(&self, observe: impl Fn(BatchReport) + Send + Sync + 'static) {
        let _ = self.observer.set(Box::new(observe));
    }

    pub fn queued_windows(&self) -> usize {
        self.state().loaded.as_ref().map_or(0, |it| it.engine.queued_windows())
    }

    /// Loading blocks no runtime, and goes on for the next caller if this one gives up.
    pub async fn load(self: Arc<Self>) -> Option<Pipeline> {
        if self.is_due() {
            let (this, (done, loaded)) = (self.clone(), oneshot::channel());
            std::thread::spawn(move || {
                this.load_if_due();
                let _ = done.send(());
            });
            let _ = loaded.await;
        }
        self.state().loaded.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_due(&self) -> bool {
        let state = self.state();
        state.loaded.as_ref().is_none_or(|it| it.engine.has_failed())
            && state.failed_at.is_none_or(|at| at.elapsed() >= PAUSE)
    }

    fn load_if_due(&self) {
        let _alone = self.loading.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_due() {
            // A failed engine gives up its room first, where no call waits for the lock.
            let failed = self.state().loaded.take();
            drop(failed);
            let loaded = self.start();
            let failed_at = loaded.is_none().then(Instant::now);
            *self.state() = State { loaded, failed_at };
        }
    }

    fn start(&self) -> Option<Pipeline> {
        tracing::info!("loading the model for other languages");
        let warn = |error: &_| tracing::warn!("text in other languages is left out: {error}");
        let (pipeline, observer) = ((self.start)().inspect_err(warn).ok()?, self.observer.clone());
        pipeline.engine.on_batch(move |report| {
            if let Some(observe) = observer.get() {
                observe(report);
            }
        });
        Some(pipeline)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use goalsum_base::Error;

    use super::*;
    use crate::pipeline::block_on;
    use crate::pipeline::testing::pipeline;
    use crate::window::Stride;

    #[test]
    fn a_failed_start_is_repeated_after_a_pause() {
        let has_room = AtomicBool::new(false);
        let start = move || match has_room.swap(true, Ordering::Relaxed) {
            true => Ok(pipeline(Stride::Percent(50), |_| Ok(()))),
            false => Err(Error::device("there is no room")),
        };
        let fallback = Arc::new(Fallback::new(Languages::default(), start));
        let loads = || block_on(fallback.clone().load()).is_some();
        assert_eq!([loads(), loads()], [false; 2]);
        fallback.state().failed_at = Instant::now().checked_sub(PAUSE);
        assert!(loads());
    }
}
