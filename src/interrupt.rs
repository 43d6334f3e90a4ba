//! Ctrl-C, and a scheduler's request to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::failure::{INTERRUPTED, note};

/// How long the engine gets to heed a signal. It needs longer only inside a driver, which cannot be interrupted.
const GRACE: Duration = Duration::from_millis(800);
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// The first signal sets a flag, and a second ends the process at once.
pub struct Signals {
    flag: Arc<AtomicBool>,
    /// Counts the calls of the engine that have begun and those that have ended, so it is odd during one.
    calls: Arc<AtomicU64>,
}

impl Signals {
    pub fn watch() -> std::io::Result<Signals> {
        let signals = Signals { flag: Arc::default(), calls: Arc::default() };
        listen(signals.flag())?;
        let flag = signals.flag();
        let calls = signals.calls.clone();
        std::thread::Builder::new().spawn(move || end_if_unheeded(&flag, &calls))?;
        Ok(signals)
    }

    /// For [`trommel::Settings::interrupt`].
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.flag.clone()
    }

    pub fn have_come(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
    }

    /// Calls the engine, and ends the process if it does not come back soon after a signal. Files are written only
    /// between such calls, so that leaves none half done.
    pub fn guard<T>(&self, call: impl FnOnce() -> T) -> T {
        // Only this thread writes the count, so it need not pay for an atomic addition with each result.
        let before = self.calls.load(Ordering::Relaxed);
        self.calls.store(before + 1, Ordering::Relaxed);
        let outcome = call();
        self.calls.store(before + 2, Ordering::Relaxed);
        outcome
    }
}

#[cfg(not(windows))]
fn listen(flag: Arc<AtomicBool>) -> std::io::Result<()> {
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(())
}

/// Ctrl-C, Ctrl-Break and the closing of the console all come as events, each on a thread of its own.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the C library's signals leave no time to save when the console closes")]
fn listen(flag: Arc<AtomicBool>) -> std::io::Result<()> {
    use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};

    static FLAG: std::sync::OnceLock<Arc<AtomicBool>> = std::sync::OnceLock::new();

    extern "system" fn heed(event: u32) -> i32 {
        if FLAG.wait().swap(true, Ordering::Relaxed) {
            signal_hook::low_level::exit(INTERRUPTED.into());
        }
        if !matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
            // To return would end the process. Windows does that itself after five seconds.
            std::thread::sleep(Duration::MAX);
        }
        true.into()
    }

    FLAG.get_or_init(|| flag);
    // SAFETY: the handler may run on any thread at any time.
    let is_set = unsafe { SetConsoleCtrlHandler(Some(heed), true.into()) } != 0;
    if is_set { Ok(()) } else { Err(std::io::Error::last_os_error()) }
}

fn end_if_unheeded(flag: &AtomicBool, calls: &AtomicU64) {
    let mut last_call = 0;
    let mut since = Instant::now();
    loop {
        std::thread::sleep(BETWEEN_LOOKS);
        let call = calls.load(Ordering::Relaxed);
        if !flag.load(Ordering::Relaxed) || call != last_call || call.is_multiple_of(2) {
            last_call = call;
            since = Instant::now();
        } else if since.elapsed() > GRACE {
            note("partial: interrupted, without waiting for the work under way");
            signal_hook::low_level::exit(INTERRUPTED.into());
        }
    }
}
