//! BART and the workers around it, which no `Score` stream uses.

use std::path::PathBuf;
use std::sync::Arc;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};
use goalsum_core::meeting::{Answerer, Encoders, Keep};
use goalsum_core::scheduler::{Chores, TenantId};

/// What the first call loads.
#[derive(Default)]
pub struct AnswerModel {
    pub model: Option<String>,
    pub bart: Option<PathBuf>,
    pub encoders: Encoders,
    pub device: DeviceOptions,
}

pub struct Answering {
    model: Arc<AnswerModel>,
    /// One request at a time, since parsing can take many times its size.
    pub(super) parser: Chores<()>,
    loader: Chores<Option<Arc<Answerer>>>,
}

impl Answering {
    pub fn start(model: AnswerModel) -> Result<Self> {
        Ok(Self {
            model: Arc::new(model),
            parser: Chores::start("parser")?,
            loader: Chores::start("loader")?.detached(),
        })
    }

    /// BART is loaded by the first call, and again by the first after it has failed.
    pub(super) async fn answerer(&self, tenant: TenantId) -> Result<Arc<Answerer>> {
        let model = self.model.clone();
        let load = move |loaded: &mut Option<Arc<Answerer>>| {
            loaded.take_if(|answerer| answerer.has_failed());
            match loaded {
                Some(answerer) => Ok(answerer.clone()),
                None => Ok(loaded.insert(model.load()?).clone()),
            }
        };
        self.loader.run(tenant, 1, load).await
    }
}

impl AnswerModel {
    fn load(&self) -> Result<Arc<Answerer>> {
        let bart = crate::built_in::answer_model(self.model.as_deref(), self.bart.as_deref());
        let start =
            |bart| Answerer::start(bart, self.encoders.clone(), self.device, Keep::default());
        // No fault of the caller's, whatever its kind.
        let started =
            bart.and_then(start).map_err(|it| Error::model(it).within("cannot load BART"));
        started.inspect(|answerer| tracing::info!("answering on {}", answerer.info()))
    }
}
