//! The `goalsum` command.

fn main() -> std::process::ExitCode {
    goalsum::cli::main()
}
