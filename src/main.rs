//! The `goalsum` command.

fn main() {}
