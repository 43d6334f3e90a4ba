//! Whether the CPU or a GPU brings a set's keys into one slice sooner. The constants are fitted to the figures of
//! `docs/performance.md`.

use super::Place;

/// The seconds that a gathering on a device takes, however small the table.
const GPU_START: f64 = 550e-6;
// In bytes a second. Threads scan faster together until they reach the rate of the memory, `CPU_SCAN`.
const GPU_SCAN: f64 = 1e12;
const UPLOAD: f64 = 3e9;
const DOWNLOAD: f64 = 34e9;
const THREAD_SCAN: f64 = 7e9;
const CPU_SCAN: f64 = 65e9;

/// `stale` is the number of bytes that the device would have to be sent first.
pub(super) fn sooner(slots: usize, keys: usize, stale: usize, threads: usize) -> Place {
    let slots = slots as f64;
    let keys = keys as f64;
    // A key in a sparse table costs a cache line.
    let touched = slots + (64.0 * keys).min(8.0 * slots) + 8.0 * keys;
    let gpu = GPU_START + stale as f64 / UPLOAD + touched / GPU_SCAN + 8.0 * keys / DOWNLOAD;
    let cpu = touched / CPU_SCAN.min(threads as f64 * THREAD_SCAN);
    if gpu < cpu { Place::Gpu } else { Place::Cpu }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gpu_gets_large_sparse_tables_that_it_already_has() {
        assert_eq!(sooner(1 << 28, 1 << 21, 0, 16), Place::Gpu);
        assert_eq!(sooner(1 << 28, 1 << 21, 9 << 28, 16), Place::Cpu);
        assert_eq!(sooner(1 << 18, 1 << 11, 0, 16), Place::Cpu);
    }
}
