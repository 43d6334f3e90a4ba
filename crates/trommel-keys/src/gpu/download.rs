//! Bringing gathered keys to the host.

use std::collections::VecDeque;

use rayon::prelude::*;
use trommel_gpu::wgpu::{Buffer, BufferUsages};
use trommel_gpu::{Error, Gpu, Readback};

/// The most keys in one transfer. Larger ones wait for the device less often, but take more staging memory, and the
/// host is idle until the first arrives.
const TRANSFER: usize = 1 << 21;
/// The transfers under way at once: the host empties one, the device fills one, and one is queued behind that.
const RING: usize = 3;
/// The keys that one thread copies at a time, which are enough to hide the cost of a task.
const SHARE: usize = 1 << 15;

/// Staging buffers, of which the device fills some while the host empties another.
pub(super) struct Download([Buffer; RING]);

impl Download {
    pub fn new(gpu: &Gpu, slots: usize) -> Download {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        Download([(); RING].map(|()| gpu.buffer("staging", 2 * slots.min(TRANSFER), usage)))
    }

    /// Fills `keys`, which is as long as all the parts together.
    pub fn run(&self, gpu: &Gpu, parts: &[(Buffer, usize)], mut keys: &mut [u64]) -> Result<(), Error> {
        let transfers = parts.iter().flat_map(|(buffer, count)| {
            (0..*count).step_by(TRANSFER).map(move |first| (buffer, first, TRANSFER.min(count - first)))
        });
        let mut under_way = VecDeque::<(Readback, &mut [u64])>::with_capacity(RING);
        let land = |(readback, keys): (Readback, &mut [u64])| {
            readback.read(|arrived: &[u64]| {
                keys.par_chunks_mut(SHARE)
                    .zip(arrived.par_chunks(SHARE))
                    .for_each(|(to, from)| to.copy_from_slice(from));
            })
        };
        for ((buffer, first, count), staging) in transfers.zip(self.0.iter().cycle()) {
            if under_way.len() == RING
                && let Some(oldest) = under_way.pop_front()
            {
                land(oldest)?;
            }
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            let bytes = 8 * count as u64;
            encoder.copy_buffer_to_buffer(buffer, 8 * first as u64, staging, 0, bytes);
            under_way.push_back((gpu.fetch(encoder, staging, bytes), keys.split_off_mut(..count).unwrap_or_default()));
        }
        under_way.into_iter().try_for_each(land)
    }
}
