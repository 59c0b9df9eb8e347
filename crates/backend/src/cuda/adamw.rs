//! Launches the optimiser's step. The parameters' addresses travel in the launches themselves, so
//! nothing is copied or allocated for them.

use bytemuck::Zeroable;
use goalsum_base::Result;

use super::Cuda;
use super::arguments::{AdamWArguments, GradientNormArguments, PARAMETERS_A_LAUNCH, Parameter};
use super::memory::{Buffer, Tensor};
use super::module::Kernel;
use crate::{AdamW, Optimized};

impl Cuda {
    pub(super) fn optimize(
        &self,
        step: AdamW,
        parameters: &[Optimized<Self>],
        norm: &Buffer<f32>,
    ) -> Result<()> {
        let backward = self.backward();
        let blocks =
            |parameter: &Optimized<Self>| backward.adamw.blocks_across(parameter.values.len());
        let count = parameters.iter().map(blocks).sum();
        let (squares, norm) = (backward.scratch_for(count)?, norm.first(1));
        let correction = |beta: f32| (1.0 - f64::from(beta).powf(step.step.into())).recip() as f32;
        let arguments = AdamWArguments {
            squares,
            norm,
            beta1: step.beta1,
            beta2: step.beta2,
            epsilon: step.epsilon,
            max_norm: step.max_norm,
            mean_correction: correction(step.beta1),
            variance_correction: correction(step.beta2),
            ..Zeroable::zeroed()
        };
        launch_over(parameters, &backward.gradient_squares, arguments)?;
        let total = GradientNormArguments { squares, norm, count: count as u32 };
        backward.gradient_norm.launch([1, 1, 1], &total)?;
        launch_over(parameters, &backward.adamw, arguments)
    }
}

/// Gives each piece of each parameter a block, in as few launches as can carry their addresses.
fn launch_over(
    parameters: &[Optimized<Cuda>],
    kernel: &Kernel<AdamWArguments>,
    mut arguments: AdamWArguments,
) -> Result<()> {
    for some in parameters.chunks(PARAMETERS_A_LAUNCH) {
        let mut blocks = 0;
        for (parameter, entry) in some.iter().zip(&mut arguments.parameters) {
            let length = parameter.values.len();
            *entry = Parameter {
                values: parameter.values.pointer(),
                gradient: parameter.gradient.first(length),
                mean: parameter.mean.first(length),
                variance: parameter.variance.first(length),
                matrix: parameter.matrix.as_deref().map(Tensor::pointer).unwrap_or_default(),
                length: length as u32,
                first_block: blocks as u32,
                rate: parameter.rate,
                decay: parameter.decay,
            };
            blocks += kernel.blocks_across(length);
        }
        arguments.count = some.len() as u32;
        kernel.launch([blocks, 1, 1], &arguments)?;
        arguments.squares = arguments.squares.offset(blocks);
    }
    Ok(())
}
