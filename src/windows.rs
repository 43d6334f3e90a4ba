//! How the program starts on Windows.

use std::ffi::OsString;
use std::path::Path;

use windows_sys::Win32::System::Console::GetConsoleProcessList;

/// What Linux and macOS give the main thread. Windows gives it an eighth of that.
const STACK: usize = 8 << 20;

/// Whether no shell shares the console, which then was made for this process and closes with it.
#[expect(unsafe_code, reason = "only Windows knows")]
fn has_own_console() -> bool {
    let mut processes = [0; 2];
    // SAFETY: the list has room for as many as it is said to.
    unsafe { GetConsoleProcessList(processes.as_mut_ptr(), processes.len() as u32) == 1 }
}

/// Runs the command line. A double click opens the workbench, and so does a file or a folder that is dropped on the program.
pub fn run(words: impl Iterator<Item = OsString>) -> u8 {
    let mut words: Vec<_> = words.collect();
    let is_from_explorer = match &words[..] {
        [_] => true,
        [_, dropped] => Path::new(dropped).is_absolute(),
        _ => false,
    };
    if is_from_explorer && has_own_console() {
        words.insert(1, "serve".into());
    }
    let thread = std::thread::Builder::new().stack_size(STACK).spawn(|| trommel_cli::run(words));
    thread.expect("a thread can be started").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
