//! Opens a device for BART.

use goalsum_backend::{self as backend, Backend, DeviceInfo, DeviceOptions, Opened, on_backend};
use goalsum_base::Result;

use super::Bart;

impl Bart {
    pub fn open_for_training(&self, options: DeviceOptions) -> Result<Opened> {
        backend::open_for_training(options)
    }

    /// The device that these options choose for inference.
    pub fn device_info(&self, options: DeviceOptions) -> Result<DeviceInfo> {
        Ok(on_backend!(backend::open(options)?, |backend| backend.info()))
    }
}
