//! Opens a device for a model.

use goalsum_backend::{self as backend, DeviceOptions, Opened};
use goalsum_base::Result;

use super::Model;

impl Model {
    pub fn open_for_training(&self, options: DeviceOptions) -> Result<Opened> {
        backend::open_for_training(options)
    }
}
