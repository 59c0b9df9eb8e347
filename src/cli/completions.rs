//! `goalsum completions`: a script that teaches a shell the commands and their flags.

use clap::CommandFactory;
use clap_complete::Shell;
use goalsum_base::Result;

use super::{Cli, Output};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<()> {
    // Into memory, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "goalsum", &mut script);
    Output::open(None)?.write(|out| out.write_all(&script))
}
