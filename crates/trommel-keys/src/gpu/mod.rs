//! Gathering a set's keys on a device.

mod choice;
mod download;
mod mirror;
mod predicate;

use std::time::Duration;

use rayon::prelude::*;
use trommel_gpu::wgpu::Buffer;
use trommel_gpu::{Error, Gpu};

use crate::KeySet;
use crate::bucket::{BUCKET, filled};
use crate::scan::{GROUP, Scan};
use crate::table::PAGE_BUCKETS;
use download::Download;
use mirror::Mirror;
pub use predicate::Predicate;

/// Where keys are gathered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// On all cores.
    Cpu,
    /// On the attached device.
    Gpu,
}

/// What the last gathering on a device took.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// The bytes of the table that were sent to it.
    pub uploaded: usize,
    /// Whether it read the host's own pages.
    pub is_shared: bool,
    /// The time of the kernel, if the device has timestamps.
    pub kernel_time: Option<Duration>,
}

/// Keys that have been gathered and are still on the device. The next gathering overwrites them.
#[derive(Debug)]
pub struct DeviceKeys<'a>(&'a [(Buffer, usize)]);

impl<'a> DeviceKeys<'a> {
    /// Storage buffers, each with the number of keys at its start. A key is a `vec2<u32>`, low word first.
    pub fn parts(&self) -> &'a [(Buffer, usize)] {
        self.0
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.0.iter().map(|(_, count)| count).sum()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// All that a set keeps from one gathering to the next.
#[derive(Default)]
pub(crate) struct Gatherer {
    device: Option<(Gpu, Predicate)>,
    /// These are made when the table is first gathered, and again if it has moved.
    buffers: Option<(Mirror, Download)>,
    parts: Vec<(Buffer, usize)>,
    keys: Vec<u64>,
    traffic: Traffic,
}

impl Gatherer {
    pub fn for_a_clone(&self) -> Gatherer {
        Gatherer { device: self.device.clone(), ..Gatherer::default() }
    }
}

/// The start of a buffer, which only ever grows.
fn front(buffer: &mut Vec<u64>, length: usize) -> &mut [u64] {
    if buffer.len() < length {
        *buffer = vec![0; length.max(2 * buffer.len())];
    }
    &mut buffer[..length]
}

impl KeySet {
    /// Compiles the kernel for a device, which the set then uses to gather its keys.
    ///
    /// A device that shares the host's memory reads the table in place, if its driver allows. Any other holds a copy,
    /// and is sent only the pages that have changed.
    ///
    /// ```no_run
    /// use trommel_keys::trommel_gpu::{Gpu, Request};
    /// use trommel_keys::{KeySet, Predicate};
    ///
    /// let gpu = Gpu::open(Request::default())?;
    /// let mut set: KeySet = (0..10_000_000).collect();
    /// set.attach(&gpu)?;
    /// assert_eq!(set.gather()?.len(), 10_000_000);
    ///
    /// let round = Predicate::new(&gpu, "fn keep(key: vec2<u32>) -> bool { return key.x % 1000u == 0u; }")?;
    /// assert_eq!(set.gather_where(&round)?.len(), 10_000);
    /// # Ok::<(), trommel_keys::trommel_gpu::Error>(())
    /// ```
    pub fn attach(&mut self, gpu: &Gpu) -> Result<(), Error> {
        self.gatherer = Gatherer { device: Some((gpu.clone(), Predicate::any_key(gpu)?)), ..Gatherer::default() };
        Ok(())
    }

    /// Frees all that the set holds for gathering, on the device and the host.
    pub fn detach(&mut self) {
        self.gatherer = Gatherer::default();
    }

    /// Where [`KeySet::gather`] would run now. A device that is far behind the table is not chosen; any gathering on it
    /// brings it up to date.
    pub fn faster_place(&self) -> Place {
        let Gatherer { device, buffers, .. } = &self.gatherer;
        if device.as_ref().is_none_or(|(gpu, _)| gpu.adapter().is_software) {
            return Place::Cpu;
        }
        let pages = match buffers.as_ref().filter(|(mirror, _)| mirror.mirrors(&self.table)) {
            Some((mirror, _)) if mirror.is_shared() => 0,
            Some(_) => self.table.changed.iter().map(|&page| usize::from(page)).sum(),
            None => self.table.changed.len(),
        };
        // A slot has a key and a byte of fingerprint.
        let stale_bytes = pages * PAGE_BUCKETS * BUCKET * (size_of::<u64>() + 1);
        choice::sooner(self.slots(), self.length, stale_bytes, rayon::current_num_threads())
    }

    /// All the keys, gathered in the faster place into a buffer that the next gathering reuses. So the slice cannot
    /// outlive that:
    ///
    /// ```compile_fail,E0499
    /// let mut set = trommel_keys::KeySet::from([1, 2]);
    /// let (first, second) = (set.gather(), set.gather());
    /// ```
    pub fn gather(&mut self) -> Result<&[u64], Error> {
        self.gather_on(self.faster_place())
    }

    /// [`KeySet::gather`] in a chosen place.
    pub fn gather_on(&mut self, place: Place) -> Result<&[u64], Error> {
        match place {
            Place::Cpu => Ok(self.gather_on_cpu()),
            Place::Gpu => self.download(None),
        }
    }

    /// The keys that pass a test on the device. Only those cross the bus.
    pub fn gather_where(&mut self, predicate: &Predicate) -> Result<&[u64], Error> {
        self.download(Some(predicate))
    }

    /// Gathers all the keys, or those that pass a test, and leaves them on the device.
    pub fn gather_on_device(&mut self, predicate: Option<&Predicate>) -> Result<DeviceKeys<'_>, Error> {
        let Gatherer { device, buffers, parts, traffic, .. } = &mut self.gatherer;
        let (gpu, any_key) = device.as_ref().ok_or(Error::Shape("the key set is not attached to a device"))?;
        buffers.take_if(|(mirror, _)| !mirror.mirrors(&self.table));
        let (mirror, _) = match buffers {
            Some(made) => made,
            None => {
                buffers.insert((Mirror::new(gpu, any_key, &mut self.table)?, Download::new(gpu, self.table.slots())))
            }
        };
        let uploaded = mirror.update(gpu, &mut self.table);
        let predicate = predicate.unwrap_or(any_key);
        *traffic =
            Traffic { uploaded, is_shared: mirror.is_shared(), kernel_time: mirror.gather(gpu, predicate, parts)? };
        // A failing driver can return zeros without an error, so the count is checked.
        match DeviceKeys(parts) {
            keys if keys.len() == self.length || predicate.filters && keys.len() < self.length => Ok(keys),
            keys => Err(Error::Device(format!("it gathered {} keys of {}", keys.len(), self.length))),
        }
    }

    /// What the last gathering on the device took.
    pub fn traffic(&self) -> Traffic {
        self.gatherer.traffic
    }

    fn download(&mut self, predicate: Option<&Predicate>) -> Result<&[u64], Error> {
        let count = self.gather_on_device(predicate)?.len();
        let Gatherer { device, buffers, parts, keys, .. } = &mut self.gatherer;
        let keys = front(keys, count);
        if let (Some((gpu, _)), Some((_, download))) = (device, buffers) {
            download.run(gpu, parts, keys)?;
        }
        Ok(keys)
    }

    fn gather_on_cpu(&mut self) -> &[u64] {
        // The parts are counted first, so that each thread can write straight to its own stretch of the result.
        let counted = |part: Scan| {
            let buckets =
                &self.table.fingerprints[part.groups.start * GROUP / BUCKET..part.groups.end * GROUP / BUCKET];
            (part, buckets.iter().map(filled).sum::<usize>())
        };
        let parts: Vec<_> = self.parts().map(counted).collect();
        let mut rest = front(&mut self.gatherer.keys, self.length);
        let jobs: Vec<_> =
            parts.into_iter().map(|(part, count)| (part, rest.split_off_mut(..count).unwrap_or_default())).collect();
        jobs.into_par_iter().for_each(|(part, keys)| {
            part.fold(&self.table, keys, |keys, buffer| {
                let (own, rest) = keys.split_at_mut(buffer.len());
                own.copy_from_slice(buffer);
                rest
            });
        });
        &self.gatherer.keys[..self.length]
    }
}
