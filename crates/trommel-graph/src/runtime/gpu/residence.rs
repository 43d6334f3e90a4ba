//! Resources on the device, and keeping them and the host's copies in step.
//!
//! The host reports what it writes to a resource that the device has, so that only those words are sent. It need not
//! read the rest back first.

use std::cell::OnceCell;
use std::ops::Range;

use trommel_gpu::Gpu;
use trommel_gpu::wgpu::{self, BufferUsages, TextureUsages};
use trommel_ir::Access;

use super::pipelines::{DEPTH, texture_format};
use super::{Device, bound};
use crate::Error;

use crate::plan::{Copies, Plan};
use crate::runtime::engine::{DeviceMemory, Engine};
use crate::runtime::store::Store;

/// The writes to a resource that the host has whole, past which it is simply sent whole. Each report costs a call, and
/// perhaps a transfer of its own.
const MOST_REPORTS: usize = 256;

pub(super) enum Handle {
    Texture(wgpu::Texture),
    Buffer(wgpu::Buffer),
}

pub(super) struct Resident {
    texture: Option<(wgpu::Texture, wgpu::TextureView)>,
    /// A buffer itself, or the room in which a texture is lent as one.
    buffer: OnceCell<wgpu::Buffer>,
    depth: OnceCell<wgpu::TextureView>,
    words: usize,
    /// The words of a row, and of a texel.
    pitch: usize,
    stride: usize,
    unsent: Vec<Range<usize>>,
    reports: usize,
}

fn texture(
    gpu: &Gpu,
    [width, height]: [u32; 2],
    format: wgpu::TextureFormat,
    usage: TextureUsages,
) -> (wgpu::Texture, wgpu::TextureView) {
    let texture = gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    (texture.clone(), texture.create_view(&Default::default()))
}

fn storage(gpu: &Gpu, words: usize) -> wgpu::Buffer {
    gpu.buffer("resource", words, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
}

impl Resident {
    fn buffer(&self, gpu: &Gpu) -> &wgpu::Buffer {
        self.buffer.get_or_init(|| storage(gpu, self.words))
    }

    pub fn binding(&self, gpu: &Gpu, access: Access) -> wgpu::BindingResource<'_> {
        if let (Some((_, view)), Access::Sampled { .. } | Access::Stored { .. }) = (&self.texture, access) {
            return wgpu::BindingResource::TextureView(view);
        }
        self.buffer(gpu).as_entire_binding()
    }

    pub fn attachments(&self, gpu: &Gpu, has_depth: bool) -> (wgpu::TextureView, Option<wgpu::TextureView>) {
        let (colour, view) = self.texture.as_ref().expect("a target is a texture");
        let make = || texture(gpu, [colour.width(), colour.height()], DEPTH, TextureUsages::RENDER_ATTACHMENT).1;
        (view.clone(), has_depth.then(|| self.depth.get_or_init(make).clone()))
    }

    fn layout(&self) -> wgpu::TexelCopyBufferLayout {
        wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * self.pitch as u32), ..Default::default() }
    }

    fn copy_to(&self, gpu: &Gpu, encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer) {
        match &self.texture {
            Some((texture, _)) => encoder.copy_texture_to_buffer(
                texture.as_image_copy(),
                wgpu::TexelCopyBufferInfo { buffer, layout: self.layout() },
                texture.size(),
            ),
            None => encoder.copy_buffer_to_buffer(self.buffer(gpu), 0, buffer, 0, None),
        }
    }

    /// Sends all the words, or a run within one row.
    fn send(&self, gpu: &Gpu, words: &[u32], run: Range<usize>) {
        let bytes = bytemuck::cast_slice(&words[run.clone()]);
        let Some((texture, _)) = &self.texture else {
            return gpu.queue().write_buffer(self.buffer(gpu), 4 * run.start as u64, bytes);
        };
        let origin = wgpu::Origin3d {
            x: (run.start % self.pitch / self.stride) as u32,
            y: (run.start / self.pitch) as u32,
            z: 0,
        };
        let row = wgpu::Extent3d { width: (run.len() / self.stride) as u32, ..Default::default() };
        let size = if run.len() == self.words { texture.size() } else { row };
        gpu.queue().write_texture(
            wgpu::TexelCopyTextureInfo { origin, ..texture.as_image_copy() },
            bytes,
            self.layout(),
            size,
        );
    }
}

impl DeviceMemory for Device {
    fn replace(&mut self, plan: &Plan, store: &mut Store, place: usize, kept: usize) {
        let gpu = self.gpu.clone();
        let resource = &plan.resources[place];
        let size = store.size(place);
        let usage = TextureUsages::TEXTURE_BINDING
            | TextureUsages::STORAGE_BINDING
            | TextureUsages::RENDER_ATTACHMENT
            | TextureUsages::COPY_SRC
            | TextureUsages::COPY_DST;
        let fresh = Resident {
            texture: resource.format().map(|format| texture(&gpu, size, texture_format(format), usage)),
            words: store.words(place).len(),
            pitch: resource.pitch(size[0]),
            stride: resource.stride(),
            buffer: OnceCell::new(),
            depth: OnceCell::new(),
            unsent: Vec::new(),
            reports: 0,
        };
        match self.residents.remove(&place).filter(|_| kept > 0) {
            Some(old) => {
                self.encoder().copy_buffer_to_buffer(old.buffer(&gpu), 0, fresh.buffer(&gpu), 0, 4 * kept as u64)
            }
            None => store.set_copies(place, Copies::Both),
        }
        self.residents.insert(place, fresh);
        for (pass, group) in self.groups.iter_mut().enumerate() {
            if bound(plan, pass).any(|(used, _)| used == place) {
                *group = None;
            }
        }
    }

    fn note_write(&mut self, store: &mut Store, place: usize, run: Range<usize>) {
        let resident = self.resident(place);
        resident.reports += 1;
        match resident.unsent.last_mut() {
            _ if resident.reports > MOST_REPORTS && store.is_on(place, Copies::Both) => {
                store.set_copies(place, Copies::Host)
            }
            Some(last) if last.contains(&run.start) => {}
            // Runs are joined only within a row, since a texture is sent as rectangles.
            Some(last) if last.end == run.start && !run.start.is_multiple_of(resident.pitch) => last.end = run.end,
            _ => resident.unsent.push(run),
        }
    }

    fn upload(&mut self, store: &mut Store, place: usize) {
        let resident = self.resident(place);
        let mut runs = std::mem::take(&mut resident.unsent);
        resident.reports = 0;
        if store.is_on(place, Copies::Host) {
            runs.splice(.., std::iter::once(0..resident.words));
            store.set_copies(place, Copies::Both);
        }
        if !runs.is_empty() {
            // A write to the queue comes before the commands that have not been submitted.
            self.submit();
            for run in runs {
                self.residents[&place].send(&self.gpu, store.words(place), run);
            }
        }
    }

    fn fetch(&mut self, store: &mut Store, place: usize) -> Result<(), Error> {
        if store.is_on(place, Copies::Device) {
            self.upload(store, place);
            self.submit();
            let gpu = &self.gpu;
            let resident = &self.residents[&place];
            let staging = gpu.buffer("readback", resident.words, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
            let mut encoder = gpu.device().create_command_encoder(&Default::default());
            resident.copy_to(gpu, &mut encoder, &staging);
            gpu.fetch(encoder, &staging, staging.size()).read(|words| store.own(place).copy_from_slice(words))?;
            store.set_copies(place, Copies::Both);
            self.readbacks += 1;
        }
        Ok(())
    }

    fn copy(&mut self, store: &mut Store, places: [usize; 2], words: [usize; 3]) {
        for place in places {
            self.upload(store, place);
        }
        let [mut source, destination] = places.map(|place| self.residents[&place].buffer(&self.gpu).clone());
        let [mut from, to, bytes] = words.map(|words| 4 * words as u64);
        // WebGPU cannot copy within one buffer.
        if places[0] == places[1] {
            let spare = storage(&self.gpu, words[2]);
            self.encoder().copy_buffer_to_buffer(&source, from, &spare, 0, bytes);
            source = spare;
            from = 0;
        }
        self.encoder().copy_buffer_to_buffer(&source, from, &destination, to, bytes);
        store.set_copies(places[1], Copies::Device);
    }

    fn readbacks(&self) -> usize {
        self.readbacks
    }
}

impl Device {
    fn resident(&mut self, place: usize) -> &mut Resident {
        self.residents.get_mut(&place).expect("every resource has been made")
    }

    /// Copies a texture to its buffer, or back.
    pub(super) fn stage(&mut self, place: usize, is_back: bool) {
        self.encoder();
        let Some(encoder) = &mut self.encoder else { return };
        let resident = &self.residents[&place];
        let buffer = resident.buffer(&self.gpu);
        match resident.texture.as_ref().filter(|_| is_back) {
            Some((texture, _)) => {
                let source = wgpu::TexelCopyBufferInfo { buffer, layout: resident.layout() };
                encoder.copy_buffer_to_texture(source, texture.as_image_copy(), texture.size());
            }
            None => resident.copy_to(&self.gpu, encoder, buffer),
        }
    }

    /// The texture or the buffer of a resource, up to date.
    pub(super) fn handle(&mut self, store: &mut Store, place: usize) -> Result<Handle, Error> {
        self.upload(store, place);
        self.end_frame()?;
        let resident = &self.residents[&place];
        Ok(match &resident.texture {
            Some((texture, _)) => Handle::Texture(texture.clone()),
            None => Handle::Buffer(resident.buffer(&self.gpu).clone()),
        })
    }
}
