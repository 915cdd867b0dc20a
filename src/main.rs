//! The `prever` command.

fn main() -> std::process::ExitCode {
    prever::cli::main()
}
