//! The hidden command with which goalsum runs itself to read a file.

use goalsum_base::Result;
use goalsum_document::{FileType, Pages};

/// Reads a file from standard input, for another goalsum process
#[derive(clap::Args)]
pub struct Args {
    pages: Pages,
    #[arg(default_value_t = FileType::Pdf)]
    file_type: FileType,
    #[arg(default_value_t = 1)]
    cores: usize,
}

pub fn run(args: Args) -> Result<()> {
    goalsum_document::serve_parent(args.file_type, &args.pages, args.cores)
}
