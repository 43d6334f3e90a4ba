//! The `trommel` program.

#[cfg(windows)]
mod windows;

#[cfg(not(windows))]
use trommel_cli::run;
#[cfg(windows)]
use windows::run;

#[expect(unsafe_code, reason = "a driver reads its settings from the environment")]
fn main() -> std::process::ExitCode {
    if let Some((name, value)) = trommel::quieting_variable() {
        // SAFETY: no other thread has been started, so none reads the environment.
        unsafe { std::env::set_var(name, value) };
    }
    run(std::env::args_os()).into()
}
