//! The hidden command with which goalsum runs itself to read a PDF.

use goalsum_base::Result;
use goalsum_document::{Pages, pdf};

/// Reads a PDF from standard input, for another goalsum process
#[derive(clap::Args)]
pub struct Args {
    pages: Pages,
}

pub fn run(args: Args) -> Result<()> {
    pdf::serve_parent(&args.pages)
}
