//! Handing resources on the device to the application.

use std::any::Any;

use trommel_gpu::wgpu;

use super::Device;
use super::residence::Handle;
use crate::{Error, Program};

impl Program {
    /// The texture that holds a resource on the GPU, until its size changes. `r8` and `r16f` have four channels there,
    /// of which only red counts. It is for reading only.
    pub fn texture(&mut self, id: &str) -> Result<wgpu::Texture, Error> {
        match self.handle(id)? {
            Handle::Texture(texture) => Ok(texture),
            Handle::Buffer(_) => Err(Error::Usage(format!("{id:?} is not a texture"))),
        }
    }

    /// Likewise the storage buffer of a resource. Its elements are their scalars in order, with no padding.
    pub fn buffer(&mut self, id: &str) -> Result<wgpu::Buffer, Error> {
        match self.handle(id)? {
            Handle::Buffer(buffer) => Ok(buffer),
            Handle::Texture(_) => Err(Error::Usage(format!("{id:?} is a texture"))),
        }
    }

    fn handle(&mut self, id: &str) -> Result<Handle, Error> {
        let place = self.resource(id)?.0;
        let engine: &mut dyn Any = &mut *self.machine.engine;
        let no_gpu = || Error::Usage("the program does not run on a GPU".to_owned());
        engine.downcast_mut::<Device>().ok_or_else(no_gpu)?.handle(&mut self.machine.store, place)
    }
}
