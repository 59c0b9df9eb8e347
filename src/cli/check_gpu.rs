//! The hidden command with which goalsum runs itself to check a GPU's kernels.

use goalsum_backend::cuda::check;
use goalsum_base::Result;

/// Checks and tunes one kernel set, for another goalsum process
#[derive(clap::Args)]
pub struct Args {
    request: String,
}

pub fn run(args: Args) -> Result<()> {
    check::serve_parent(&args.request)
}
