//! Letting a device read the host's own pages, through Vulkan's external host memory.
#![expect(unsafe_code, reason = "wgpu reaches the extension only through its hardware layer")]

use std::ops::Range;
use std::sync::Arc;

use ash::ext::external_memory_host;
use ash::vk;
use memmap2::MmapRaw;
use wgpu::hal::api::Vulkan;
use wgpu::hal::vulkan;

const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Opens a device with the extension, if it has that and uses the host's memory. Behind a bus, a copy is read faster.
pub(crate) fn open(
    adapter: &wgpu::Adapter,
    wanted: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    if !matches!(adapter.get_info().device_type, wgpu::DeviceType::IntegratedGpu | wgpu::DeviceType::Cpu) {
        return None;
    }
    // SAFETY: the adapter is only read, and not destroyed.
    let raw = unsafe { adapter.as_hal::<Vulkan>() }?;
    let has_extension = raw.physical_device_capabilities().supports_extension(external_memory_host::NAME);
    if !has_extension || !wanted.required_limits.check_limits(&adapter.limits()) {
        return None;
    }
    let extend = Box::new(|device: vulkan::CreateDeviceCallbackArgs<'_, '_, '_>| {
        device.extensions.push(external_memory_host::NAME);
    });
    // SAFETY: the adapter has the features, the limits and the extension, and the device is made from that adapter.
    unsafe {
        let open = raw.open_with_callback(
            wanted.required_features,
            &wanted.required_limits,
            &wanted.memory_hints,
            Some(extend),
        );
        adapter.create_device_from_hal(open.ok()?, wanted).ok()
    }
}

/// See [`Gpu::share_pages`](crate::Gpu::share_pages).
pub(crate) fn share(device: &wgpu::Device, mapping: &Arc<MmapRaw>, bytes: Range<usize>) -> Option<wgpu::Buffer> {
    // SAFETY: the device is not destroyed.
    let hal = unsafe { device.as_hal::<Vulkan>() }?;
    if !hal.enabled_device_extensions().contains(&external_memory_host::NAME) {
        return None;
    }
    let start = mapping.as_mut_ptr().wrapping_add(bytes.start);
    let size = bytes.len() as u64;
    let is_whole = |alignment: u64| (start.addr() as u64).is_multiple_of(alignment) && size.is_multiple_of(alignment);
    if size == 0 || bytes.end > mapping.len() || !is_whole(import_alignment(&hal)) {
        return None;
    }
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE);
    let info = vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    let raw = hal.raw_device().clone();
    let mapping = mapping.clone();
    // SAFETY: the pages are aligned and lie in the mapping, which is kept until the memory has been freed. wgpu runs
    // the callback once the device has finished with the buffer, and before it destroys the device. The descriptor has
    // the buffer's own size and usage.
    unsafe {
        let buffer = raw.create_buffer(&info.push_next(&mut external), None).ok()?;
        let memory = import(&hal, buffer, start, size);
        let is_bound = memory.is_some_and(|memory| raw.bind_buffer_memory(buffer, memory, 0).is_ok());
        let release = Box::new(move || {
            raw.destroy_buffer(buffer, None);
            if let Some(memory) = memory {
                raw.free_memory(memory, None);
            }
            drop(mapping);
        });
        let buffer = vulkan::Buffer::from_raw_externally_owned(buffer, release);
        let usage = wgpu::BufferUsages::STORAGE;
        let descriptor = wgpu::BufferDescriptor { label: Some("host pages"), size, usage, mapped_at_creation: false };
        is_bound.then(|| device.create_buffer_from_hal::<Vulkan>(buffer, &descriptor))
    }
}

fn import_alignment(hal: &vulkan::Device) -> u64 {
    let mut host = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut host);
    // SAFETY: the device has the extension, and wgpu's instance is of Vulkan 1.1 or later wherever a driver offers
    // that.
    unsafe {
        hal.shared_instance().raw_instance().get_physical_device_properties2(hal.raw_physical_device(), &mut properties)
    };
    host.min_imported_host_pointer_alignment
}

/// Makes coherent memory for a buffer out of pages, so that the host's writes need no flush.
///
/// # Safety
/// The device must have the extension, and the pages must be aligned for it and outlive the memory.
unsafe fn import(hal: &vulkan::Device, buffer: vk::Buffer, start: *mut u8, size: u64) -> Option<vk::DeviceMemory> {
    let instance = hal.shared_instance().raw_instance();
    let raw = hal.raw_device();
    let ask = external_memory_host::Device::new(instance, raw).fp().get_memory_host_pointer_properties_ext;
    let mut pages = vk::MemoryHostPointerPropertiesEXT::default();
    // SAFETY: the caller vouches for the extension and the pages, and every handle is of this device.
    unsafe {
        ask(raw.handle(), HANDLE, start.cast(), &mut pages).result().ok()?;
        let needs = raw.get_buffer_memory_requirements(buffer);
        let kinds = instance.get_physical_device_memory_properties(hal.raw_physical_device());
        let (kind, _) = (0..).zip(kinds.memory_types_as_slice()).find(|(number, kind)| {
            (pages.memory_type_bits & needs.memory_type_bits) >> number & 1 == 1
                && kind.property_flags.contains(vk::MemoryPropertyFlags::HOST_COHERENT)
                && needs.size <= size
        })?;
        let mut source = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HANDLE).host_pointer(start.cast());
        let info = vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(kind);
        raw.allocate_memory(&info.push_next(&mut source), None).ok()
    }
}
