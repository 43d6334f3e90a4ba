//! All that needs wgpu. This file opens adapters, and notices when one fails.

#[cfg(not(target_family = "wasm"))]
mod choice;
mod dispatcher;
mod doubles;
#[cfg_attr(target_family = "wasm", path = "polled_feed.rs")]
mod feed;
#[cfg_attr(not(any(target_os = "linux", windows)), path = "no_host_pages.rs")]
mod host_pages;
mod program;
mod pump;
mod readback;
mod staged;
mod stopwatch;
mod stream;
#[cfg_attr(target_family = "wasm", path = "browser.rs")]
#[cfg_attr(not(target_family = "wasm"), path = "native.rs")]
pub mod system;

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use memmap2::MmapRaw;
use pollster::block_on;
use wgpu::{DeviceType, Features};

use crate::{Adapter, Capabilities, Error, Mishap, Request};
pub use dispatcher::{DispatchShape, Dispatcher};
pub use feed::Feed;
pub use program::Program;
pub use readback::Readback;
use staged::{Countdown, Staged};
pub use stopwatch::Stopwatch;
pub use stream::{Stream, StreamShape, Target};

/// The optional features that are asked for where an adapter has them.
const FEATURES: Features = Features::SHADER_INT64
    .union(Features::SHADER_F64)
    .union(Features::SUBGROUP)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::FLOAT32_BLENDABLE);

/// The adapters of this machine, best first. `WGPU_BACKEND`, `WGPU_ADAPTER_NAME` and `CUDA_VISIBLE_DEVICES` narrow the
/// list.
pub fn adapters() -> Vec<Adapter> {
    system::adapters()
}

fn with_more_bindings(offered: wgpu::Limits) -> wgpu::Limits {
    wgpu::Limits {
        max_storage_buffers_per_shader_stage: offered.max_storage_buffers_per_shader_stage,
        max_storage_textures_per_shader_stage: offered.max_storage_textures_per_shader_stage,
        max_sampled_textures_per_shader_stage: offered.max_sampled_textures_per_shader_stage,
        ..wgpu::Limits::default()
    }
}

fn describe(info: wgpu::AdapterInfo, features: Features) -> Adapter {
    Adapter {
        // Browsers mostly keep it to themselves.
        name: if info.name.is_empty() { "WebGPU".to_owned() } else { info.name },
        api: info.backend.to_string(),
        is_software: info.device_type == DeviceType::Cpu,
        capabilities: Capabilities {
            int64: features.contains(Features::SHADER_INT64),
            float64: features.contains(Features::SHADER_F64 | Features::SHADER_INT64),
            subgroups: features.contains(Features::SUBGROUP),
        },
    }
}

/// An open device. A clone is the same device.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub(crate) device: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    adapter: Adapter,
    failure: Arc<OnceLock<Error>>,
    /// The other adapters of the same model, and how this one was asked for.
    twins: Vec<(wgpu::Adapter, Request)>,
    pub(crate) patience: Option<Duration>,
    staged: Staged,
    /// Whether native doubles have passed their test, once they have had it.
    has_exact_doubles: Arc<OnceLock<bool>>,
}

impl Gpu {
    /// Opens the best adapter. Its limits are WebGPU's defaults, but for the number of bindings.
    pub fn open(request: Request) -> Result<Gpu, Error> {
        system::open(request)
    }

    /// Opens the adapter at this place among those of the best model. The places wrap around.
    pub fn open_nth(request: Request, place: usize) -> Result<Gpu, Error> {
        let best = Gpu::open(request)?;
        match (place % (best.twins.len() + 1)).checked_sub(1) {
            Some(twin) => block_on(Gpu::open_adapter(&best.twins[twin].0, request)),
            None => Ok(best),
        }
    }

    /// Opens, one by one, the machine's other GPUs of the same model. One that refuses is passed over.
    pub fn open_twins(&self) -> impl Iterator<Item = Gpu> {
        self.twins.iter().filter_map(|(twin, request)| block_on(Gpu::open_adapter(twin, *request)).ok())
    }

    /// The same device, on which waiting for a readback fails after this long.
    pub fn with_patience(self, patience: Duration) -> Gpu {
        Gpu { patience: Some(patience), ..self }
    }

    /// The same device, which seems to fail after so many readbacks. It serves tests.
    pub fn failing_after(self, mishap: Mishap, readbacks: usize) -> Gpu {
        Gpu { staged: Staged { mishap: Some((mishap, Countdown::new(readbacks))), ..self.staged }, ..self }
    }

    /// The same device, which after so many dispatches of programs runs only half of each, and reports nothing.
    #[doc(hidden)]
    pub fn aborting_after(self, dispatches: usize) -> Gpu {
        Gpu { staged: Staged { abort: Some(Countdown::new(dispatches)), ..self.staged }, ..self }
    }

    /// The same device, on which the native doubles of programs divide and take roots only as well as singles do.
    #[doc(hidden)]
    pub fn with_rough_doubles(self) -> Gpu {
        Gpu { staged: Staged { has_rough_doubles: true, ..self.staged }, has_exact_doubles: Arc::default(), ..self }
    }

    async fn open_adapter(best: &wgpu::Adapter, request: Request) -> Result<Gpu, Error> {
        let required_features = if request.baseline { Features::empty() } else { best.features() & FEATURES };
        let adapter = describe(best.get_info(), required_features);
        if adapter.is_software && request.hardware_only {
            return Err(Error::NoAdapter);
        }
        let descriptor = wgpu::DeviceDescriptor {
            required_features,
            required_limits: if request.baseline { wgpu::Limits::default() } else { with_more_bindings(best.limits()) },
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let sharing_pages = if request.baseline { None } else { host_pages::open(best, &descriptor) };
        let (device, queue) = match sharing_pages {
            Some(opened) => opened,
            None => best.request_device(&descriptor).await.map_err(|cause| Error::Open(cause.to_string()))?,
        };
        // Only the first failure is kept, since later ones follow from it.
        let failure = Arc::new(OnceLock::new());
        let lost = failure.clone();
        let failed = failure.clone();
        device.set_device_lost_callback(move |reason, message| {
            lost.get_or_init(|| Error::Lost(format!("{reason:?} {message}").trim_end().to_lowercase()));
        });
        device.on_uncaptured_error(Arc::new(move |cause: wgpu::Error| {
            failed.get_or_init(|| Error::Device(cause.to_string()));
        }));
        Ok(Gpu { adapter, failure, ..Gpu::adopt(&device, &queue) })
    }

    /// Uses a device of the caller's, who stays in charge of its error and loss callbacks.
    pub fn adopt(device: &wgpu::Device, queue: &wgpu::Queue) -> Gpu {
        let adapter = describe(device.adapter_info(), device.features());
        Gpu {
            device: device.clone(),
            queue: queue.clone(),
            adapter,
            failure: Arc::default(),
            twins: Vec::new(),
            patience: None,
            staged: Staged::default(),
            has_exact_doubles: Arc::default(),
        }
    }

    /// The device.
    pub fn device(&self) -> &wgpu::Device {
        &self.device
    }

    /// Its queue.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue
    }

    /// The adapter, with the features in use.
    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// The features to generate shaders for. They lack native doubles if those do not divide and take roots to the
    /// last bit, which Vulkan does not demand. The first call tests that, and takes some milliseconds.
    pub fn exact_capabilities(&self) -> Capabilities {
        let offered = self.adapter.capabilities;
        let test = || doubles::are_exact(self).unwrap_or(false);
        Capabilities { float64: offered.float64 && *self.has_exact_doubles.get_or_init(test), ..offered }
    }

    /// Gives the device up, for every clone. Work that is under way ends with [`Error::Lost`].
    pub fn destroy(&self) {
        self.failure.get_or_init(|| Error::Lost("it was destroyed".to_owned()));
        self.device.destroy();
    }

    /// The first failure that the device has reported, if any.
    pub fn check(&self) -> Result<(), Error> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// The device's own account of a failure, or else `cause`.
    pub(crate) fn explain(&self, cause: impl ToString) -> Error {
        self.check().err().unwrap_or_else(|| Error::Device(cause.to_string()))
    }

    /// A storage buffer that is these bytes of a mapping, with no copy, if the device shares the host's memory and its
    /// driver can import them. It keeps the mapping alive.
    ///
    /// # Safety
    /// No shader may write to the buffer while the host has a reference into the mapping.
    #[expect(unsafe_code, reason = "a shader could otherwise change memory that Rust takes to be constant")]
    pub unsafe fn share_pages(&self, mapping: &Arc<MmapRaw>, bytes: Range<usize>) -> Option<wgpu::Buffer> {
        host_pages::share(&self.device, mapping, bytes)
    }

    /// Binds whole buffers, numbered from 0.
    pub fn bind<'a>(
        &self,
        layout: &wgpu::BindGroupLayout,
        buffers: impl IntoIterator<Item = &'a wgpu::Buffer>,
    ) -> wgpu::BindGroup {
        let entry =
            |(binding, buffer)| wgpu::BindGroupEntry { binding, resource: wgpu::Buffer::as_entire_binding(buffer) };
        let entries: Vec<_> = (0..).zip(buffers).map(entry).collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    /// A buffer of at least one word, which starts as zeros.
    pub fn buffer(&self, label: &str, words: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
        let size = 4 * words.max(1) as u64;
        self.device.create_buffer(&wgpu::BufferDescriptor {
            label: Some(label),
            size,
            usage,
            mapped_at_creation: false,
        })
    }
}
