//! One test body for every backend: each operation against f64, element by element.
//!
//! Outputs start as NaN, and so do the inputs' rows past the batch. A backend joins with one
//! `suite!` line at the end of this file.

mod attention;
mod attention_reference;
mod backward;
mod case;
mod cuda;
mod emulator;
mod forward;
mod generation;
mod heads;
mod invariance;
mod optimizer;
mod reference;
mod tail;

use std::num::NonZeroUsize;

use case::{Case, Size};

use super::cpu::Cpu;
use super::cuda::KernelSet;

/// `suite!(name, inference | training, size, backend)`. The `backend` is an `Option`, opened anew
/// for each test; `None` stands for a device that this machine lacks.
macro_rules! suite {
    ($name:ident, inference, $size:expr, $open:expr) => {
        suite!(@tests $name, $size, $open,
            forward: embed gemm norm score;
            attention: attention general_attention;
            heads: sentence_rows tanh_gelu score_spans;
            generation: decode_attention_reads_the_listed_entries logits_and_their_loss;
            invariance: neighbours_do_not_matter;
        );
    };
    ($name:ident, training, $size:expr, $open:expr) => {
        suite!(@tests $name, $size, $open,
            forward: embed gemm norm score;
            attention: attention attention_backward general_attention_backward the_longest_sequences;
            heads: sentence_rows sentence_rows_backward tanh_gelu tanh_gelu_backward heads_loss
                span_loss cosine_loss;
            backward: kept_sums training_gemm dropout input_gradient weight_gradient
                bias_gradient norm_backward table_gradient pool;
            generation: decode_attention_reads_the_listed_entries logits_and_their_loss;
            optimizer: adamw adamw_skips_a_step_that_is_not_finite;
        );
    };
    (@tests $name:ident, $size:expr, $open:expr, $($file:ident: $($test:ident)*;)*) => {
        mod $name {
            use super::*;
            $($(
                #[test]
                fn $test() {
                    match $open {
                        Some(backend) => $file::$test(&Case::new(backend, $size)),
                        None => eprintln!("skipped: this machine lacks the device"),
                    }
                }
            )*)*
        }
    };
}

const THREADS: Option<NonZeroUsize> = NonZeroUsize::new(3);

suite!(cpu, inference, Size::Full, Some(Cpu::new(THREADS).unwrap()));
suite!(@tests cpu_int8, Size::Full, Some(Cpu::int8(THREADS).unwrap()),
    forward: gemm;
    attention: attention general_attention the_largest_sums;
    invariance: neighbours_do_not_matter;
);
suite!(cpu_training, training, Size::Full, Some(Cpu::for_training(THREADS).unwrap()));
suite!(cuda_portable, inference, Size::Full, cuda::for_inference(KernelSet::Portable, None));
suite!(cuda_portable_training, training, Size::Full, cuda::for_training(KernelSet::Portable, None));
suite!(cuda_hopper, inference, Size::Full, cuda::for_inference(KernelSet::Hopper, None));
suite!(cuda_hopper_training, training, Size::Full, cuda::for_training(KernelSet::Hopper, None));
