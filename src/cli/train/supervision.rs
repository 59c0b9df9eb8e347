//! The flags of `goalsum train` for what is learned beside the labels, and from whom.

use std::path::PathBuf;

use goalsum_backend::DeviceOptions;
use goalsum_base::Result;
use goalsum_core::details::Details;
use goalsum_train::training::{Supervision, Teachers};

use super::recipe::within;

#[derive(clap::Args)]
#[command(next_help_heading = "Supervision")]
pub struct SupervisionArgs {
    /// Also learn each sentence's kind, from the tables' column "statement"
    #[arg(long)]
    statements: bool,
    /// Also learn the goals' 169 targets, from the tables' column "targets"
    #[arg(long)]
    targets: bool,
    /// The weight of those two in the loss, beside a label's [default: 0.3]
    #[arg(long, value_name = "WEIGHT", value_parser = within(0.001..=100_f32))]
    detail_weight: Option<f32>,
    /// Learn from this model's scores too; if repeated, from the mean of theirs
    #[arg(long, value_name = "MODEL")]
    teacher: Vec<PathBuf>,
    /// The teacher's share in a target that has a label too [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32), requires = "teacher")]
    teacher_share: Option<f32>,
    /// The weight, as absent, of the labels that a passage was not judged for [default: 0.15]
    #[arg(long, value_name = "WEIGHT", value_parser = within(0.0..=1_f32))]
    unjudged_weight: Option<f32>,
    /// The share of the reports' windows that is cut into pieces of one to three sentences
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32), default_value_t = 0.0)]
    short_windows: f32,
    /// The share of the passages that is read alone, and not among others
    #[arg(long, value_name = "SHARE", value_parser = within(0.0..=1_f32), default_value_t = 0.0)]
    lone_passages: f32,
}

impl SupervisionArgs {
    pub fn supervision(&self) -> Supervision {
        Supervision {
            details: Details { statements: self.statements, targets: self.targets },
            detail_weight: self.detail_weight,
            unjudged_weight: self.unjudged_weight,
            teacher_share: self.teacher_share,
            short_windows: self.short_windows,
            lone_passages: self.lone_passages,
        }
    }

    pub fn teachers(&self, device: DeviceOptions) -> Result<Option<Teachers>> {
        let load = |name: &PathBuf| crate::built_in::goal_model(Some(name), None);
        let models: Vec<_> = self.teacher.iter().map(load).collect::<Result<_>>()?;
        Ok((!models.is_empty()).then_some(Teachers { models, device }))
    }
}
