//! The shapes that an encoder and its head ask of a device.

use goalsum_backend::{self as backend, DeviceOptions, Opened, Purpose, Workload};
use goalsum_base::Result;

use super::network::{Head, LayerSize, Parameters};
use super::{Model, Weights, names};

impl Model {
    /// A device that is fit to train this model, with the adapters that it has.
    pub fn open_for_training(&self, options: DeviceOptions) -> Result<Opened> {
        let (head, _) = self.manifest.method.head(self.manifest.labels.count());
        let workload = of_encoder(self.weights(), head, [self.weights()]);
        backend::open_for(Purpose::Training, options, &workload)
    }
}

/// `adapted` are the weights whose adapters run beside their base, and are not merged into it.
pub fn of_encoder<'a>(
    Weights { config, .. }: &Weights,
    head: Head,
    adapted: impl IntoIterator<Item = &'a Weights>,
) -> Workload {
    let (mut workload, size) = (Workload::new(config.hidden_size), LayerSize::of(config));
    size.add_to(&mut workload, names::relative_bias(config).is_some());
    head.layer_size(config).into_iter().for_each(|size| size.add_to(&mut workload, false));
    for weights in adapted {
        for (name, shape) in names::all_linears(config) {
            workload.add_linear(shape, weights.rank(&name));
        }
    }
    workload
}
