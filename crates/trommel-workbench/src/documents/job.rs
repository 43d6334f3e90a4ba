//! A shader graph. The page asks for each frame, so none waits in a queue and a hidden page costs nothing.

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use trommel::graph::{Error, Image, Options, Program};

use crate::Bench;
use crate::jobs::{Halt, Link, Message};
use crate::source::Source;

#[derive(Deserialize)]
pub struct Order {
    source: Source,
    inputs: IndexMap<String, Value>,
    viewport: [u32; 2],
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Wish {
    Frame {
        time: f64,
        inputs: IndexMap<String, Value>,
    },
    /// The next message has its texels, with a byte for each channel.
    Texture {
        id: String,
        width: u32,
        height: u32,
    },
}

pub fn run(bench: &Bench, link: &Link<'_>, order: &Order) -> Result<(), Halt> {
    let mut document = super::read(&order.source)?;
    let failed = |error: Error| super::notice(&error, &order.source);
    for (id, value) in &order.inputs {
        document.set_default(id, value).map_err(failed)?;
    }
    let backend = bench.graph_backend.get_or_init(|| trommel::graph_backend(&bench.setup.backend, false));
    let mut options = Options::new(backend.clone()?);
    options.viewport = order.viewport;
    options.interrupt = Some(link.stop_flag());
    let mut program = Program::new(&document, &options).map_err(failed)?;
    link.say(json!({"device": options.device()}))?;
    let mut frame = 0;
    let mut last_time = 0.0;
    loop {
        match link.hear()? {
            Wish::Texture { id, width, height } => {
                let bytes = link.receive()?;
                let texels =
                    bytes.as_chunks().0.iter().map(|texel: &[u8; 4]| texel.map(|byte| f32::from(byte) / 255.0));
                program.write_image(&id, &Image { width, height, texels: texels.collect() }).map_err(failed)?;
                link.say(json!({"loaded": id}))?;
            }
            Wish::Frame { time, inputs } => {
                for (id, value) in &inputs {
                    program.set_input(id, value).map_err(failed)?;
                }
                program.set_clock(frame, time, time - last_time);
                frame = frame.wrapping_add(1);
                last_time = time;
                program.run_frame().map_err(failed)?;
                let image = document.output().map(|id| program.read_image(id)).transpose().map_err(failed)?;
                if let Some(image) = &image {
                    link.send(Message::Bytes(image.to_bytes()))?;
                }
                let size = image.map(|it| [it.width, it.height]);
                let result = program.result().map_err(failed)?;
                link.say(json!({"frame": {"size": size, "result": result}}))?;
            }
        }
    }
}
