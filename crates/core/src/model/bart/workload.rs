//! The shapes that BART asks of a device.

use goalsum_backend::{
    self as backend, Backend, DecoderShape, DeviceInfo, DeviceOptions, Opened, Purpose, Workload,
    on_backend,
};
use goalsum_base::Result;

use super::config::Sizes;
use super::{Bart, Side};
use crate::model::network::Parameters;

impl Bart {
    /// A device that is fit to train this model, with the adapters that it has.
    pub fn open_for_training(&self, options: DeviceOptions) -> Result<Opened> {
        backend::open_for(Purpose::Training, options, &self.workload(Purpose::Training))
    }

    /// The device that these options choose for inference.
    pub fn device_info(&self, options: DeviceOptions) -> Result<DeviceInfo> {
        let workload = self.workload(Purpose::Inference);
        let opened = backend::open_for(Purpose::Inference, options, &workload)?;
        Ok(on_backend!(opened, |backend| backend.info()))
    }

    /// One for both sides, so that they share a check.
    pub(super) fn workload(&self, purpose: Purpose) -> Workload {
        let (config, trains) = (self.config(), purpose == Purpose::Training);
        let mut workload = Workload::new(config.d_model);
        Side::Encoder.layer_size(config).add_to(&mut workload, false);
        if trains {
            // Cross-attention has the decoder's heads, without their mask.
            let mut size = Side::Decoder.layer_size(config);
            size.add_to(&mut workload, false);
            size.heads.causal = false;
            size.add_to(&mut workload, false);
        }
        for side in [Side::Encoder, Side::Decoder] {
            for (name, shape) in side.all_linears(config) {
                workload.add_linear(shape, self.weights.rank(&name).filter(|_| trains));
            }
        }
        let Sizes { heads, head_size, .. } = config.sizes(Side::Decoder);
        let vocabulary = config.padded_vocabulary();
        workload.add_decoder(DecoderShape { heads, head_size, vocabulary });
        workload
    }
}
