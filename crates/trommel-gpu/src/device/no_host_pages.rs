//! Without Vulkan, no device can read the host's own pages.

use std::ops::Range;
use std::sync::Arc;

use memmap2::MmapRaw;

pub(crate) fn open(_: &wgpu::Adapter, _: &wgpu::DeviceDescriptor<'_>) -> Option<(wgpu::Device, wgpu::Queue)> {
    None
}

pub(crate) fn share(_: &wgpu::Device, _: &Arc<MmapRaw>, _: Range<usize>) -> Option<wgpu::Buffer> {
    None
}
