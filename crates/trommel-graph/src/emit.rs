//! The code of a document, for people to read.

use trommel_gpu::{Capabilities, Shader};

use crate::lower::lower;
use crate::plan::{Pass, Target};
use crate::{Document, Error};

/// WebGPU's baseline.
pub(crate) const BASELINE: Target = Target { is_gpu: true, blends_singles: false, reports_bounds: false, polls: false };

impl Pass {
    pub fn wgsl(&self, capabilities: Capabilities) -> Result<String, Error> {
        Ok(Shader::generate(&self.kernel, capabilities)?.source().to_owned())
    }
}

impl Document {
    /// Finds the faults that show only when the entry is compiled, such as a barrier that threads may miss. A document
    /// whose entry is a shader has none.
    pub fn check_entry(&self) -> Result<(), Error> {
        let is_shader = self.functions[self.function_places[&self.entry]].is_shader;
        if is_shader { Ok(()) } else { lower(self, None, false, BASELINE).map(drop) }
    }

    /// The WGSL modules that the entry uses on WebGPU's baseline. Each starts with a comment that says what it is for.
    pub fn shaders(&self) -> Result<Vec<String>, Error> {
        let module = |pass: &Pass| {
            // Escaping keeps the document's ids from ending the comment. Quotes cannot, and read better bare.
            let label = pass.label.escape_default().to_string().replace("\\\"", "\"");
            Ok(format!("// {label}\n{}", pass.wgsl(Capabilities::default())?))
        };
        lower(self, None, false, BASELINE)?.passes.iter().map(module).collect()
    }
}
