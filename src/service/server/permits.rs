//! A count with a limit. Nothing waits for it: whoever finds no permit is refused.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

/// Clones count together.
#[derive(Clone)]
pub struct Permits {
    limit: u32,
    taken: Arc<AtomicU32>,
}

/// Given back when it is dropped.
pub struct Permit(Arc<AtomicU32>);

impl Permits {
    pub fn new(limit: u32) -> Self {
        Self { limit, taken: Arc::default() }
    }

    /// The same count under another limit, which it may be over for now.
    pub fn with_limit(&self, limit: u32) -> Self {
        Self { limit, taken: self.taken.clone() }
    }

    pub fn limit(&self) -> u32 {
        self.limit
    }

    pub fn taken(&self) -> u32 {
        self.taken.load(Ordering::Acquire)
    }

    pub fn take(&self) -> Option<Permit> {
        let one_more = |taken| (taken < self.limit).then(|| taken + 1);
        self.taken.try_update(Ordering::AcqRel, Ordering::Acquire, one_more).ok()?;
        Some(Permit(self.taken.clone()))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}
