//! Opening devices and waiting for them, where a thread can sleep.

use std::time::Duration;

use pollster::block_on;
use wgpu::DeviceType;

use super::choice::ranked_adapters;
use super::describe;
use crate::{Adapter, Error, Gpu, Readback, Request};

pub(super) fn adapters() -> Vec<Adapter> {
    ranked_adapters().iter().map(|adapter| describe(adapter.get_info(), adapter.features())).collect()
}

pub(super) fn open(request: Request) -> Result<Gpu, Error> {
    let mut adapters = ranked_adapters().into_iter();
    let best = adapters.next().ok_or(Error::NoAdapter)?;
    let model = |adapter: &wgpu::Adapter| (adapter.get_info().name, adapter.get_info().backend);
    let twins = adapters
        .filter(|other| model(other) == model(&best) && other.get_info().device_type != DeviceType::Cpu)
        .map(|twin| (twin, request))
        .collect();
    Ok(Gpu { twins, ..block_on(Gpu::open_adapter(&best, request))? })
}

pub(super) fn arrives_within(readback: &Readback, limit: Duration) -> bool {
    let wait = wgpu::PollType::Wait { submission_index: readback.submission.clone(), timeout: Some(limit) };
    !matches!(readback.gpu.device.poll(wait), Err(wgpu::PollError::Timeout))
}

/// Makes a pipeline from a module, and fails if either is refused.
pub(super) fn checked(
    gpu: &Gpu,
    make: impl FnOnce() -> (wgpu::ShaderModule, wgpu::ComputePipeline),
) -> Result<wgpu::ComputePipeline, Error> {
    let filters = [wgpu::ErrorFilter::Internal, wgpu::ErrorFilter::Validation];
    let scopes = filters.map(|filter| gpu.device.push_error_scope(filter));
    let (module, pipeline) = make();
    // Every scope must be popped, the innermost first, even after one has given an error.
    let causes: Vec<_> = scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
    let Some(cause) = causes.first() else { return Ok(pipeline) };
    let details = block_on(module.get_compilation_info()).messages.into_iter().map(|it| it.message);
    Err(Error::Shader([cause.to_string()].into_iter().chain(details).collect()))
}
