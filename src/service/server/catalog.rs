//! The models that the operator lists. They are loaded on first use, within a limit, and unloaded
//! when their room is needed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

use goalsum_backend::DeviceOptions;
use goalsum_base::{Error, ErrorKind, Result};
use goalsum_core::model::{Model, names};
use goalsum_core::pipeline::{Pipeline, Router};
use goalsum_core::window::Stride;

use crate::built_in;

/// What a server may load beside its default model.
#[derive(Clone, Default)]
pub struct Catalog {
    /// Each name, with its folder or built-in name.
    pub listed: Vec<(String, PathBuf)>,
    /// For the weights of all of those that are loaded.
    pub max_bytes: usize,
    /// Where the default model and its encoder come from. Queries use that encoder.
    pub default_model: Option<PathBuf>,
    pub default_encoder: Option<PathBuf>,
    pub stride: Option<Stride>,
    pub device: DeviceOptions,
}

/// A model on its device. It takes its room for as long as anyone holds it.
pub struct Loaded {
    pub router: Router,
    bytes: usize,
}

impl Loaded {
    /// The default model, which the limit does not count.
    pub fn unmetered(router: Router) -> Arc<Self> {
        Arc::new(Self { router, bytes: 0 })
    }

    pub fn has_failed(&self) -> bool {
        self.router.primary().engine().has_failed()
    }
}

/// Those of the catalog that are loaded.
pub struct Cache {
    pub catalog: Catalog,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What a new call gets, and when the last one did.
    current: HashMap<String, (Arc<Loaded>, Instant)>,
    /// Those too that only their calls still hold, with their sizes.
    resident: Vec<(Weak<Loaded>, usize)>,
    /// Each model's size when it was last read.
    sizes: HashMap<String, usize>,
}

impl Cache {
    /// Reads each model once, so that a mistake shows now and no call waits for a download.
    pub fn new(catalog: Catalog) -> Result<Self> {
        let cache = Self { catalog, state: Mutex::default() };
        for (name, place) in &cache.catalog.listed {
            cache.open(name, place)?;
        }
        Ok(cache)
    }

    /// The model, if it is loaded.
    pub fn take(&self, name: &str) -> Option<Arc<Loaded>> {
        let current = &mut self.state().current;
        let (loaded, last_used) = current.get_mut(name)?;
        *last_used = Instant::now();
        if loaded.has_failed() {
            current.remove(name);
            return None;
        }
        Some(loaded.clone())
    }

    pub fn loaded(&self) -> Vec<(String, Arc<Loaded>)> {
        let current = &self.state().current;
        current.iter().map(|(name, (loaded, _))| (name.clone(), loaded.clone())).collect()
    }

    pub fn used_bytes(&self) -> usize {
        self.state().used_bytes()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, name: &str, place: &Path) -> Result<(Model, usize)> {
        let model = built_in::goal_model(Some(place), None).map_err(|it| unfit(it, name))?;
        let (bytes, limit) = (weight_bytes(&model), self.catalog.max_bytes);
        if bytes > limit {
            let cause = format_args!("it takes {bytes} bytes, and --model-memory is {limit}");
            return Err(unfit(Error::limit(cause), name));
        }
        self.state().sizes.insert(name.into(), bytes);
        Ok((model, bytes))
    }

    pub fn load(&self, name: &str, place: &Path) -> Result<Arc<Loaded>> {
        // An earlier call may have loaded it while this one waited.
        if let Some(loaded) = self.take(name) {
            return Ok(loaded);
        }
        // A call that finds no room is refused before any file is read.
        let last_size = self.state().sizes[name];
        self.state().to_unload(last_size, self.catalog.max_bytes)?;
        if !built_in::location(Some(place)).is_cached().map_err(|it| unfit(it, name))? {
            return Err(unfit(Error::model("its encoder has gone from the cache"), name));
        }
        let (model, bytes) = self.open(name, place)?;
        let unloaded: Vec<_> = {
            let mut state = self.state();
            let names = state.to_unload(bytes, self.catalog.max_bytes)?;
            names.iter().filter_map(|name| state.current.remove_entry(name)).collect()
        };
        // Freed here, where no call waits for the lock.
        unloaded.into_iter().for_each(|(name, _)| tracing::info!("unloaded the model {name}"));

        let pipeline = Pipeline::start(model, self.catalog.stride, self.catalog.device);
        let router = Router::new(pipeline.map_err(|it| unfit(it, name))?);
        tracing::info!("loaded the model {name}, {}", router.settings().fingerprint);
        let (loaded, mut state) = (Arc::new(Loaded { router, bytes }), self.state());
        state.resident.retain(|(model, _)| model.strong_count() > 0);
        state.resident.push((Arc::downgrade(&loaded), bytes));
        state.current.insert(name.into(), (loaded.clone(), Instant::now()));
        Ok(loaded)
    }

    /// Forgets a model whose files have changed, so that the next call loads them.
    pub fn refresh(&self, name: &str, place: &Path) -> Result<()> {
        let (model, _) = self.open(name, place)?;
        let mut state = self.state();
        let fingerprint = state.current.get(name).map(|(it, _)| &it.router.settings().fingerprint);
        if fingerprint.is_some_and(|fingerprint| fingerprint != model.fingerprint()) {
            let _freed_after_the_lock = state.current.remove(name);
            drop(state);
            tracing::info!("the model {name} is now {}", model.fingerprint());
        }
        Ok(())
    }
}

impl State {
    fn used_bytes(&self) -> usize {
        let alive = self.resident.iter().filter(|(model, _)| model.strong_count() > 0);
        alive.map(|(_, bytes)| bytes).sum()
    }

    /// The models without calls that must go for `bytes` more to fit, the longest unused first.
    fn to_unload(&self, bytes: usize, limit: usize) -> Result<Vec<String>> {
        let idle = self.current.iter().filter(|(_, (loaded, _))| Arc::strong_count(loaded) == 1);
        let mut idle: Vec<_> = idle.collect();
        idle.sort_by_key(|(_, (_, last_used))| *last_used);
        let (mut idle, mut needed, mut names) =
            (idle.into_iter(), self.used_bytes() + bytes, Vec::new());
        while needed > limit {
            let Some((name, (loaded, _))) = idle.next() else {
                let cause = format_args!("the models in use leave no room in {limit} bytes");
                return Err(Error::new(ErrorKind::Busy, cause).within("max_model_bytes"));
            };
            needed -= loaded.bytes;
            names.push(name.clone());
        }
        Ok(names)
    }
}

/// In f32, which no device exceeds.
fn weight_bytes(model: &Model) -> usize {
    let shapes = names::encoder(&model.weights().config);
    let encoder: usize = shapes.map(|(_, shape)| shape.iter().product::<usize>()).sum();
    model.tuned().count() * encoder * size_of::<f32>()
}

/// No fault of the caller's, whatever its kind.
pub fn unfit(error: Error, name: &str) -> Error {
    Error::model(error).within(format_args!("cannot load the model {name}"))
}
