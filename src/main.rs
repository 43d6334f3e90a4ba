//! The `trommel` command.

fn main() -> std::process::ExitCode {
    trommel_cli::run(std::env::args_os()).into()
}
