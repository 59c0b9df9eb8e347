//! The flags that steer BART's search.

use goalsum_core::model::bart::Overrides;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct GenerationArgs {
    /// The beams of the search; 1 is greedy [default: the model's]
    #[arg(long, value_name = "N", help_heading = "Generation")]
    beams: Option<usize>,
    /// The fewest tokens in an answer [default: the model's]
    #[arg(long, value_name = "TOKENS", help_heading = "Generation")]
    min_length: Option<usize>,
    /// The most tokens in an answer [default: the model's]
    #[arg(long, value_name = "TOKENS", help_heading = "Generation")]
    max_length: Option<usize>,
    /// Higher values favour longer answers [default: the model's]
    #[arg(long, value_name = "POWER", allow_negative_numbers = true, help_heading = "Generation")]
    length_penalty: Option<f32>,
}

impl GenerationArgs {
    pub fn overrides(self) -> Overrides {
        let Self { beams, min_length, max_length, length_penalty } = self;
        Overrides { beams, min_length, max_length, length_penalty }
    }
}
