//! The encoders beside BART. Each has a worker of its own and is loaded when first needed, so
//! that only the meetings which need one ever wait for it.

use std::sync::Arc;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, Result};

use crate::model::{BERT_BASE, Encoder, MINILM};
use crate::scheduler::{Chores, TenantId};

/// As folders or hub names.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Encoders {
    pub for_turns: String,
    pub for_queries: String,
}

impl Default for Encoders {
    fn default() -> Self {
        Self { for_turns: Self::FOR_TURNS.into(), for_queries: Self::FOR_QUERIES.into() }
    }
}

impl Encoders {
    pub const FOR_TURNS: &str = MINILM;
    pub const FOR_QUERIES: &str = BERT_BASE;
}

/// An encoder that becomes an `M` on its device at the first chore.
pub struct LazyEncoder<M> {
    chores: Chores<Option<M>>,
    load: Arc<dyn Fn() -> Result<M> + Send + Sync>,
}

impl<M: 'static> LazyEncoder<M> {
    pub fn start(
        role: &'static str,
        name: String,
        device: DeviceOptions,
        start: fn(Encoder, DeviceOptions) -> Result<M>,
    ) -> Result<Self> {
        Self::of(role, move || start(Encoder::named(&name)?, device))
    }

    pub fn of(
        role: &'static str,
        load: impl Fn() -> Result<M> + Send + Sync + 'static,
    ) -> Result<Self> {
        // No fault of the meeting's, whatever its kind.
        let load =
            move || load().map_err(|cause| Error::model(cause).within(format_args!("the {role}")));
        Ok(Self { chores: Chores::start(role)?, load: Arc::new(load) })
    }

    pub async fn run<T: Send + 'static>(
        &self,
        tenant: TenantId,
        cost: usize,
        chore: impl FnOnce(&mut M) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let load = self.load.clone();
        self.chores.run(tenant, cost, move |model| chore(lazily(model, &*load)?)).await
    }
}

/// The value in `slot`, which `make` fills the first time.
pub fn lazily<T>(slot: &mut Option<T>, make: impl FnOnce() -> Result<T>) -> Result<&mut T> {
    match slot {
        Some(made) => Ok(made),
        None => Ok(slot.insert(make()?)),
    }
}
