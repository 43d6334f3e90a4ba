//! Documents, run on every back end. GPU tests are skipped without an adapter, or fail if `CI` is set.

mod control;
mod declarations;
mod draws;
mod elementary;
mod faults;
mod ops;
mod random;
mod resources;
mod snapshots;
mod workgroups;

use std::io::Write;
use std::sync::OnceLock;

use serde_json::json;
use trommel_cpu::Width;
use trommel_gpu::Request;
use trommel_graph::{Backend, Document, Gpu, Json, Options, Program};

/// The GPU with all its features and with the baseline's, or none.
fn gpus() -> &'static [Gpu] {
    static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();
    let open = |baseline| match Gpu::open(Request { baseline, hardware_only: false }) {
        Err(trommel_gpu::Error::NoAdapter) if std::env::var_os("CI").is_none() => None,
        opened => Some(opened.unwrap()),
    };
    let gpus = GPUS.get_or_init(|| [false, true].into_iter().filter_map(open).collect());
    if gpus.is_empty() {
        writeln!(std::io::stderr(), "SKIPPED on the GPU, as there is none: {:?}", std::thread::current().name()).ok();
    }
    gpus
}

/// The interpreter, the CPU at each width, and then the GPUs.
fn backends() -> Vec<Options> {
    let on_cpu = |width| {
        let mut options = Options::new(Backend::Cpu);
        options.width = width;
        options
    };
    let on_gpus = gpus().iter().map(|gpu| Options::new(Backend::Gpu(gpu.clone())));
    [Options::new(Backend::Reference)].into_iter().chain(Width::available().map(on_cpu)).chain(on_gpus).collect()
}

/// A function from a line for each node: its id, its op, and `key=value` pairs. A line that starts with `in` or `var`
/// declares inputs or locals, as `id:type` or `id:type:builtin`.
fn function(id: &str, kind: &str, text: &str) -> Json {
    let mut nodes = Vec::new();
    let mut inputs = Vec::new();
    let mut locals = Vec::new();
    let port = |word: &&str| ["id", "type", "builtin"].into_iter().zip(word.split(':')).collect::<Json>();
    let pair = |word: &&str| {
        let (key, value) = word.split_once('=').unwrap();
        (key.to_owned(), serde_json::from_str(value).unwrap_or(json!(value)))
    };
    for line in text.split(['\n', ';']) {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["in", ref ports @ ..] => inputs.extend(ports.iter().map(port)),
            ["var", ref ports @ ..] => locals.extend(ports.iter().map(port)),
            [id, op, ref pairs @ ..] => nodes.push(
                [("id".into(), json!(id)), ("op".into(), json!(op))]
                    .into_iter()
                    .chain(pairs.iter().map(pair))
                    .collect::<Json>(),
            ),
            _ => {}
        }
    }
    json!({"id": id, "type": kind, "inputs": inputs, "localVars": locals, "nodes": nodes})
}

fn shader(id: &str, text: &str) -> Json {
    function(id, "shader", text)
}

fn document(main: &str, others: &[Json], resources: &[Json]) -> Json {
    json!({"entryPoint": "main", "functions": ([&[function("main", "cpu", main)], others].concat()), "resources": resources})
}

fn buffer(id: &str, element: &str, length: usize) -> Json {
    json!({"id": id, "type": "buffer", "dataType": element, "size": {"mode": "fixed", "value": length}})
}

fn texture(id: &str, format: &str, size: [u32; 2]) -> Json {
    json!({"id": id, "type": "texture2d", "format": format, "size": {"mode": "fixed", "value": size}})
}

fn with(mut json: Json, key: &str, value: Json) -> Json {
    json[key] = value;
    json
}

fn load(json: &Json, options: &Options) -> Program {
    Document::from_json(json)
        .and_then(|document| Program::new(&document, options))
        .unwrap_or_else(|error| panic!("{error}\n{json}"))
}

fn run(json: &Json, options: &Options) -> Program {
    let mut program = load(json, options);
    program.run_frame().unwrap();
    program
}

fn numbers(json: &Json) -> Vec<f64> {
    match json {
        Json::Array(items) => items.iter().flat_map(numbers).collect(),
        Json::Object(members) => members.values().flat_map(numbers).collect(),
        Json::String(name) => vec![name.parse().unwrap()],
        Json::Bool(truth) => vec![f64::from(*truth)],
        _ => vec![json.as_f64().unwrap()],
    }
}

fn contents(program: &mut Program, id: &str) -> Vec<f64> {
    numbers(&program.read(id).unwrap().data.into())
}

fn is_close(found: f64, wanted: f64, tolerance: f64) -> bool {
    found == wanted
        || found.is_nan() && wanted.is_nan()
        || (found - wanted).abs() <= tolerance * wanted.abs().clamp(1.0, f64::MAX)
}

#[track_caller]
fn assert_close(found: &[f64], wanted: &[f64], tolerance: f64, context: impl std::fmt::Debug) {
    assert_eq!(found.len(), wanted.len(), "{context:?}");
    if let Some(place) = (0..found.len()).find(|&place| !is_close(found[place], wanted[place], tolerance)) {
        panic!("number {place} is {}, not {}: {context:?}", found[place], wanted[place]);
    }
}

/// Checks what the entry returns, as host code and as a shader.
#[track_caller]
fn expect_result(json: &Json, wanted: &[f64], tolerance: f64) {
    for mut options in backends() {
        for as_shader in [false, true] {
            options.entry_as_shader = as_shader;
            assert_close(&numbers(&run(json, &options).result().unwrap()), wanted, tolerance, &options);
        }
    }
}

#[track_caller]
fn expect_contents(json: &Json, id: &str, wanted: &[f64], tolerance: f64) {
    for options in &backends() {
        assert_close(&contents(&mut run(json, options), id), wanted, tolerance, options);
    }
}
