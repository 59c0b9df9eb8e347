//! The models that calls can name. The default one is always loaded.
//!
//! A call keeps the model that it began with, so one that was replaced stays until its last call.

use std::sync::Arc;

use goalsum_base::{Error, Result};
use goalsum_core::pipeline::Router;
use goalsum_core::query::Searcher;
use goalsum_core::scheduler::{Chores, TenantId};
use tokio::sync::watch;
use tonic::Status;

use super::catalog::{Cache, Catalog, Loaded, unfit};
use super::wire;
use crate::built_in;

pub const DEFAULT_MODEL: &str = "default";

pub struct Models {
    default: watch::Sender<Arc<Loaded>>,
    cache: Arc<Cache>,
    /// One load at a time, so that the room which it finds stays free.
    loader: Chores<()>,
    searcher: Chores<Option<Searcher>>,
}

impl Models {
    pub fn new(default: Router, catalog: Catalog) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            default: watch::Sender::new(Loaded::unmetered(default)),
            cache: Arc::new(Cache::new(catalog)?),
            loader: Chores::start("model loader")?.detached(),
            searcher: Chores::start("query loader")?.detached(),
        }))
    }

    /// The default one first.
    pub fn names(&self) -> Vec<String> {
        let listed = self.cache.catalog.listed.iter().map(|(name, _)| name.clone());
        [DEFAULT_MODEL.into()].into_iter().chain(listed).collect()
    }

    pub fn max_bytes(&self) -> usize {
        self.cache.catalog.max_bytes
    }

    pub(super) fn default_model(&self) -> Arc<Loaded> {
        self.default.borrow().clone()
    }

    /// An empty name is the default one's.
    pub(super) async fn get(&self, name: &str, tenant: TenantId) -> Result<Arc<Loaded>, Status> {
        if ["", DEFAULT_MODEL].contains(&name) {
            return Ok(self.default_model());
        }
        if let Some(loaded) = self.cache.take(name) {
            return Ok(loaded);
        }
        let listed = self.cache.catalog.listed.iter().find(|(known, _)| known == name);
        let Some((name, place)) = listed.cloned() else {
            let names = self.names().join(", ");
            return Err(Status::not_found(format!("there is no such model; there are {names}")));
        };
        let cache = self.cache.clone();
        let loaded = self.loader.run(tenant, 1, move |()| cache.load(&name, &place)).await;
        loaded.map_err(wire::load_status)
    }

    /// The first query loads it, and downloads it first if it must.
    pub(super) async fn searcher(&self, tenant: TenantId) -> Result<Searcher, Status> {
        let cache = self.cache.clone();
        let load = move |loaded: &mut Option<Searcher>| {
            if let Some(searcher) = loaded {
                return Ok(searcher.clone());
            }
            let Catalog { default_model, default_encoder, device, .. } = &cache.catalog;
            let model = built_in::goal_model(default_model.as_deref(), default_encoder.as_deref());
            let searcher = model.and_then(|model| Searcher::for_model(&model, *device, true));
            Ok(loaded.insert(searcher.map_err(|it| unfit(it, "for queries"))?).clone())
        };
        self.searcher.run(tenant, 1, load).await.map_err(wire::load_status)
    }

    /// Reads every model again, the default one through `reread`, which is shown the old one. New
    /// calls get those that have changed. One that is unusable now stays as it is.
    pub async fn refresh(&self, reread: impl FnOnce(&Router) -> Result<Router> + Send + 'static) {
        let (operator, old) = (TenantId::default(), self.default_model());
        let keep = |error| tracing::error!("keeping the old model: {error}");
        let fingerprint = old.router.settings().fingerprint.clone();
        match self.loader.run(operator, 1, move |()| reread(&old.router)).await {
            Ok(router) => {
                let new = router.settings().fingerprint.clone();
                self.default.send_replace(Loaded::unmetered(router));
                if new != fingerprint {
                    let forget = |searcher: &mut Option<_>| Ok(searcher.take());
                    let _ = self.searcher.run(operator, 1, forget).await;
                    tracing::info!("the model {DEFAULT_MODEL} is now {new}");
                }
            }
            Err(error) => keep(error),
        }
        for (name, place) in self.cache.catalog.listed.clone() {
            let cache = self.cache.clone();
            let refreshed = self.loader.run(operator, 1, move |()| cache.refresh(&name, &place));
            refreshed.await.unwrap_or_else(keep);
        }
    }

    /// Each model that new calls can have at once, by name.
    pub(super) fn loaded(&self) -> Vec<(String, Arc<Loaded>)> {
        [(DEFAULT_MODEL.into(), self.default_model())]
            .into_iter()
            .chain(self.cache.loaded())
            .collect()
    }

    pub(super) fn used_bytes(&self) -> usize {
        self.cache.used_bytes()
    }

    /// Whether the default model's device has failed. A listed model is loaded again instead.
    pub fn has_failed(&self) -> bool {
        self.default.borrow().has_failed()
    }

    /// Waits until [`Self::has_failed`].
    pub(super) async fn failure(&self) -> Error {
        let mut default = self.default.subscribe();
        loop {
            let current = default.borrow_and_update().clone();
            tokio::select! {
                error = current.router.primary().engine().failure() => return error,
                _ = default.changed() => {}
            }
        }
    }
}
