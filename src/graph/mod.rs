//! The commands for shader-graph documents.

mod arguments;
mod images;
mod setup;

use std::fs::File;
use std::io::{self, BufWriter, Write, stdout};
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::json;
use trommel::graph::{Contents, Document, Error, Image, Json, Program};

use crate::failure::{Failure, note};
pub use arguments::GraphArguments;
use setup::Setup;

/// The frames that a GPU may be behind. More keep it busier, but the commands of each wait in memory.
const QUEUED_FRAMES: u32 = 64;
const DEFAULT_FPS: f64 = 60.0;

pub fn is_document(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// Reports an error, with the document's path on each line.
pub fn failure(path: &Path, error: Error) -> Failure {
    Failure::new(error.rendered(path.display()), error.is_bad_input())
}

fn numbered(pattern: &str, frame: u32) -> PathBuf {
    pattern.replace("{}", &format!("{frame:04}")).into()
}

fn image(pattern: &str, frame: u32) -> Result<Image, Failure> {
    let path = numbered(pattern, frame);
    images::read(&path).map_err(|cause| Failure::unreadable(&path, cause))
}

struct Run<'a> {
    arguments: &'a GraphArguments,
    document: Document,
    /// The inputs that are bound to files.
    pictures: Vec<&'a (String, String)>,
}

impl<'a> Run<'a> {
    fn failed(&self) -> impl Fn(Error) -> Failure + use<'a> {
        let path = &self.arguments.document;
        move |error| failure(path, error)
    }

    fn program(&mut self, setup: &mut Setup) -> Result<(Program, String), Failure> {
        let failed = self.failed();
        let given = &self.arguments.input;
        let is_texture = |id: &str| self.document.inputs().iter().any(|it| it.id() == id && it.is_texture());
        let (pictures, values): (Vec<_>, Vec<_>) =
            given.iter().partition(|(id, text)| is_texture(id) || text.to_lowercase().ends_with(".png"));
        for (id, text) in values {
            // A vector needs no brackets.
            let value = serde_json::from_str(text).or_else(|_| serde_json::from_str(&format!("[{text}]")));
            setup.inputs.insert(id.clone(), value.unwrap_or_else(|_| text.as_str().into()));
        }
        let declared: Vec<_> = self.document.inputs().iter().map(|input| input.id().to_owned()).collect();
        let (declared, others): (Vec<_>, Vec<_>) = setup.inputs.iter().partition(|(id, _)| declared.contains(id));
        // These go in before compiling, since a default sets the length of a `T[]`. The others are the entry's own.
        for (id, value) in declared {
            self.document.set_default(id, value).map_err(&failed)?;
        }

        let first_images = pictures.iter().map(|(_, pattern)| image(pattern, 0)).collect::<Result<Vec<_>, _>>()?;
        let mut options = self.arguments.options()?;
        let viewport =
            self.arguments.size.or(setup.viewport).or(first_images.first().map(|image| [image.width, image.height]));
        options.entry = setup.entry.take();
        options.viewport = viewport.unwrap_or(options.viewport);
        let mut program = Program::new(&self.document, &options).map_err(&failed)?;
        for (id, value) in others {
            match program.set_input(id, value) {
                Err(error) if given.iter().all(|(named, _)| named != id) => {
                    note(format!("warning: in the setup, {error}"))
                }
                outcome => outcome.map_err(&failed)?,
            }
        }
        for (id, loaded) in std::mem::take(&mut setup.resources) {
            program.size(&id).and_then(|size| program.write(&id, &loaded.into_contents(size))).map_err(&failed)?;
        }
        for ((id, _), image) in pictures.iter().zip(first_images) {
            program.write_image(id, &image).map_err(&failed)?;
        }
        self.pictures = pictures;
        Ok((program, options.device()))
    }

    /// Time stands still under a setup, unless it is asked for.
    fn set_clock(&self, program: &mut Program, frame: u32) {
        let GraphArguments { time, fps, setup, .. } = self.arguments;
        let step = fps.unwrap_or(DEFAULT_FPS).recip();
        if setup.is_none() || time.or(*fps).is_some() {
            program.set_clock(frame, time.unwrap_or(0.0) + f64::from(frame) * step, step);
        }
    }

    fn save(&self, path: &Path, write: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) -> Result<(), Failure> {
        let pictures = self.pictures.iter().map(|(_, pattern)| numbered(pattern, 0));
        let inputs: Vec<_> =
            pictures.chain(self.arguments.setup.clone()).chain([self.arguments.document.clone()]).collect();
        let mut out = BufWriter::new(crate::output::create(path, &inputs)?);
        Ok(write(&mut out).and_then(|()| out.flush())?)
    }

    fn frames(&self, program: &mut Program, setup: &Setup, frames: u32) -> Result<(), Failure> {
        let GraphArguments { output, texture, .. } = self.arguments;
        let failed = self.failed();
        let texture = texture.as_deref().or(self.document.output());
        if output.is_some() {
            let none = || Error::Usage("the document has no texture to write".to_owned());
            texture.ok_or_else(none).and_then(|id| program.size(id)).map_err(&failed)?;
        }
        for frame in 0..frames {
            for (name, &value) in &setup.builtins {
                program.set_builtin(name, value).map_err(&failed)?;
            }
            self.set_clock(program, frame);
            for (id, pattern) in self.pictures.iter().filter(|(_, pattern)| frame > 0 && pattern.contains("{}")) {
                program.write_image(id, &image(pattern, frame)?).map_err(&failed)?;
            }
            program.run_frame().map_err(&failed)?;
            if frame % QUEUED_FRAMES == QUEUED_FRAMES - 1 {
                program.wait().map_err(&failed)?;
            }
            if let (Some(pattern), Some(id)) = (output, texture)
                && (pattern.contains("{}") || frame + 1 == frames)
            {
                let picture = program.read_image(id).map_err(&failed)?;
                self.save(&numbered(pattern, frame), |out| images::write(&picture, out))?;
            }
        }
        program.wait().map_err(failed)
    }

    fn dump(&self, program: &mut Program) -> Result<Json, Error> {
        let mut resources = serde_json::Map::new();
        for id in self.document.resources() {
            let Contents { width, height, data } = program.read(id)?;
            resources.insert(id.to_owned(), json!({"width": width, "height": height, "data": data}));
        }
        Ok(json!({"result": program.result()?, "resources": resources}))
    }
}

pub fn run(arguments: &GraphArguments) -> Result<(), Failure> {
    if let Some(threads) = arguments.machine.threads {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads.get())
            .build_global()
            .map_err(|cause| trommel::Error::Threads(cause.to_string()))?;
    }
    let document = Document::from_file(&arguments.document).map_err(|error| failure(&arguments.document, error))?;
    let mut run = Run { arguments, document, pictures: Vec::new() };
    let mut setup = arguments.setup.as_deref().map(Setup::read).transpose()?.unwrap_or_default();
    let (mut program, device) = run.program(&mut setup)?;
    let frames = arguments.frames.or(setup.frames).unwrap_or(1);
    let began = Instant::now();
    run.frames(&mut program, &setup, frames)?;
    let plural = if frames == 1 { "" } else { "s" };
    note(format!("{frames} frame{plural} in {:.3} s on {device}", began.elapsed().as_secs_f64()));
    if let Some(path) = &arguments.dump {
        let dump = run.dump(&mut program).map_err(run.failed())?;
        run.save(path, |out| writeln!(out, "{dump}"))?;
    } else if arguments.output.is_none() {
        writeln!(stdout(), "{}", program.result().map_err(run.failed())?)?;
    }
    Ok(())
}
