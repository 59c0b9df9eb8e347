//! The model for other languages, which costs nothing until it is needed.

use std::sync::{Arc, OnceLock};

use goalsum_base::Result;
use goalsum_document::Languages;
use tokio::sync::oneshot;

use crate::engine::BatchReport;
use crate::pipeline::Pipeline;

type Observer = Box<dyn Fn(BatchReport) + Send + Sync>;

pub struct Fallback {
    languages: Languages,
    start: Box<dyn Fn() -> Result<Pipeline> + Send + Sync>,
    /// `None` once it has failed to start.
    loaded: OnceLock<Option<Pipeline>>,
    observer: Arc<OnceLock<Observer>>,
}

impl Fallback {
    pub fn new(
        languages: Languages,
        start: impl Fn() -> Result<Pipeline> + Send + Sync + 'static,
    ) -> Self {
        Self {
            languages,
            start: Box::new(start),
            loaded: OnceLock::new(),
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
        self.loaded.get().and_then(Option::as_ref).map_or(0, |it| it.engine.queued_windows())
    }

    /// Loading blocks no runtime, and goes on for the next caller if this one gives up.
    pub async fn load(self: Arc<Self>) -> Option<Pipeline> {
        if self.loaded.get().is_none() {
            let (this, (done, loaded)) = (self.clone(), oneshot::channel());
            std::thread::spawn(move || {
                this.loaded.get_or_init(|| this.start());
                let _ = done.send(());
            });
            let _ = loaded.await;
        }
        self.loaded.get()?.clone()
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
