//! Opening devices and waiting for them in a browser, where nothing may sleep.
//!
//! The caller [`prepare`]s the device that [`Gpu::open`] then gives. A poll that would have to wait comes back at once,
//! and the caller awaits what was [`missed`] before its next step.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use async_channel::Receiver;

use crate::{Adapter, Error, Gpu, Readback, Request};

thread_local! {
    static PREPARED: RefCell<Result<Gpu, Error>> = const { RefCell::new(Err(Error::NoAdapter)) };
    static IS_IN_USE: Cell<bool> = const { Cell::new(false) };
    static MISSED: Cell<Option<Receiver<()>>> = const { Cell::new(None) };
}

fn prepared() -> Result<Gpu, Error> {
    PREPARED.with_borrow(Clone::clone).and_then(|gpu| gpu.check().map(|()| gpu))
}

/// Opens the browser's GPU, unless it is open and well.
pub async fn prepare(request: Request) {
    if prepared().is_ok() {
        return;
    }
    let outcome = open_device(request).await;
    // Another run may have been quicker.
    if prepared().is_err() {
        PREPARED.set(outcome);
    }
}

async fn open_device(request: Request) -> Result<Gpu, Error> {
    let absent = || Error::Open("WebGPU offers no adapter".to_owned());
    // Outside a browser, making an instance panics.
    if !wgpu::util::is_browser_webgpu_supported().await {
        return Err(absent());
    }
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let options =
        wgpu::RequestAdapterOptions { power_preference: wgpu::PowerPreference::HighPerformance, ..Default::default() };
    Gpu::open_adapter(&instance.request_adapter(&options).await.map_err(|_| absent())?, request).await
}

/// Whether any work has opened the prepared device.
pub fn is_in_use() -> bool {
    IS_IN_USE.get()
}

/// Closes the device if it has been used. Its buffers would otherwise wait for the garbage collector.
pub fn release() {
    if IS_IN_USE.take() {
        PREPARED.replace(Err(Error::NoAdapter)).iter().for_each(Gpu::destroy);
        MISSED.take();
        trommel_clock::catch_up();
    }
}

/// The arrival of the readback that the last poll has not found, if there is one.
pub fn missed() -> Option<impl Future<Output = ()>> {
    MISSED.take().map(|arrival| async move { arrival.recv().await.unwrap_or_default() })
}

pub(super) fn adapters() -> Vec<Adapter> {
    prepared().iter().map(|gpu| gpu.adapter().clone()).collect()
}

pub(super) fn open(request: Request) -> Result<Gpu, Error> {
    let gpu = prepared()?;
    if request.hardware_only && gpu.adapter().is_software {
        return Err(Error::NoAdapter);
    }
    IS_IN_USE.set(true);
    Ok(gpu)
}

pub(super) fn arrives_within(readback: &Readback, _: Duration) -> bool {
    trommel_clock::catch_up();
    MISSED.set(Some(readback.arrival.clone()).filter(|arrival| !arrival.is_closed()));
    readback.arrival.is_closed()
}

/// A browser tells only later that it has refused a shader, and that is then a failure of the device.
pub(super) fn checked(
    _: &Gpu,
    make: impl FnOnce() -> (wgpu::ShaderModule, wgpu::ComputePipeline),
) -> Result<wgpu::ComputePipeline, Error> {
    Ok(make().1)
}
