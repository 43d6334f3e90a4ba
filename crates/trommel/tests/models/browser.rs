//! Generated code in a headless Chromium. These tests are skipped without one on the path, or fail if `CI` is set.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use serde_json::json;
use trommel::Settings;
use trommel::graph::{Backend, Document, Json, Options, Program};

use crate::compile;

const FLAGS: &str = "--headless --no-first-run --disable-quic --disable-background-networking --disable-component-update --disable-sync \
    --enable-unsafe-webgpu --use-webgpu-adapter=swiftshader --enable-unsafe-swiftshader --enable-logging=stderr";

/// What the body of an async function returns, after a module's code.
fn evaluate(module: &str, body: &str) -> Option<Json> {
    let folder = tempfile::tempdir().unwrap();
    let page = format!(
        "<script>const say = (it) => console.log(`<<${{JSON.stringify(it)}}>>`); onerror = (error) => say({{error}}); setTimeout(onerror, 2e5, 'too slow')</script>
         <script type=module>{module}\n(async () => {{ {body} }})().then((value) => say({{value}}), (error) => say({{error: error.stack}}))</script>"
    );
    std::fs::write(folder.path().join("page.html"), page).unwrap();
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let mut command = Command::new("chromium");
    command
        .args(FLAGS.split_whitespace())
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().display()));
    let mut browser = match command.arg(folder.path().join("page.html")).stderr(Stdio::piped()).spawn() {
        Err(_) if std::env::var_os("CI").is_none() => {
            writeln!(std::io::stderr(), "SKIPPED, as there is no chromium: {:?}", std::thread::current().name()).ok();
            return None;
        }
        spawned => spawned.unwrap(),
    };
    let mut lines = BufReader::new(browser.stderr.take().unwrap()).lines().map(Result::unwrap);
    let said = lines.find_map(|line| serde_json::from_str::<Json>(line.split_once("<<")?.1.rsplit_once(">>")?.0).ok());
    browser.kill().and_then(|()| browser.wait()).unwrap();
    let said = said.expect("the page says something");
    assert!(said["error"].is_null(), "{}", said["error"]);
    Some(said["value"].clone())
}

fn assert_same_picture(document: &Document, setup: &str, prepare: impl FnOnce(&mut Program)) {
    let body = format!(
        "const graph = await load({{ width: 320, height: 180 }}); graph.device.pushErrorScope('validation'); {setup}
         for (const time of [0, 0.5]) await graph.frame({{ time }});
         const picture = await graph.read(), result = await graph.result(), error = await graph.device.popErrorScope();
         if (error) throw new Error(error.message);
         return [picture.data.flat(), result];"
    );
    let Some(found) = evaluate(&document.standalone().unwrap(), &body) else { return };
    let mut options = Options::new(Backend::Cpu);
    options.viewport = [320, 180];
    let mut program = Program::new(document, &options).unwrap();
    prepare(&mut program);
    [0.0, 0.5]
        .into_iter()
        .for_each(|time| program.set_builtin("time", time).and_then(|()| program.run_frame()).unwrap());
    let (wanted, channels) =
        (program.read_image(document.output().unwrap()).unwrap().texels.concat(), found[0].as_array().unwrap());
    let unlike = wanted
        .iter()
        .zip(channels)
        .filter(|&(&wanted, found)| (f64::from(wanted) - found.as_f64().unwrap()).abs() > 0.03)
        .count();
    assert!(
        channels.len() == wanted.len() && unlike <= wanted.len() / 100,
        "{unlike} of {} channels differ",
        wanted.len()
    );
    assert_eq!(found[1].as_f64(), program.result().unwrap().as_f64());
}

#[test]
fn the_standalone_examples_give_the_same_pictures() {
    for name in ["blur", "particles", "histogram", "raymarch"] {
        let document =
            Document::from_file(format!("{}/../../examples/graphs/{name}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
        match name {
            "blur" => {
                let setup = "graph.setInput('radius', 3); graph.write('source', new ImageData(new Uint8ClampedArray([255, 0, 51, 255, 0, 255, 0, 255]), 2));";
                assert_same_picture(&document, setup, |program| {
                    let image = trommel::graph::Image {
                        width: 2,
                        height: 1,
                        texels: vec![[1.0, 0.0, 0.2, 1.0], [0.0, 1.0, 0.0, 1.0]],
                    };
                    program
                        .set_input("radius", &json!(3))
                        .and_then(|()| program.write_image("source", &image))
                        .unwrap();
                });
            }
            "particles" => assert_same_picture(&document, "graph.setInput('count', 1500);", |program| {
                program.set_input("count", &json!(1500)).unwrap()
            }),
            _ => assert_same_picture(&document, "", |_| {}),
        }
    }
}

#[test]
fn standalone_host_code_reads_back_and_blends_singles() {
    let text = std::fs::read_to_string(format!("{}/../../examples/graphs/particles.json", env!("CARGO_MANIFEST_DIR")))
        .unwrap();
    let mut json: Json = serde_json::from_str(&text.replace("rgba8", "rgba32f").replace("12000", "500")).unwrap();
    let ending = json!([
        {"id": "dot", "op": "texture_store", "tex": "picture", "coords": [3, 2], "value": [-2.5, 0, 0, 1]},
        {"id": "seen", "op": "texture_load", "tex": "picture", "coords": [3, 2]},
        {"id": "even", "op": "math_round", "val": "seen.x"},
        {"id": "hashed", "op": "prng_make", "seed": "even"},
        {"id": "third", "op": "math_div", "a": "hashed", "b": 3},
        {"id": "done", "op": "func_return", "val": "third"}
    ]);
    json["functions"][0]["nodes"].as_array_mut().unwrap().extend_from_slice(ending.as_array().unwrap());
    assert_same_picture(&Document::from_json(&json).unwrap(), "", |_| {});
}

#[test]
fn the_baseline_shaders_of_models_compile() {
    let models = [
        "pick x[3] from 0..300\npick y: u64 from 0..2 ** 40\nrequire y * 0x9E3779B97F4A7C15 % 1000 < u64(sum(x))\nmaximize sqrt(x[0]) * x[1]",
        "pick a from 0..2000\npick b from 0..2000\npick c from 0..2000\nrequire a + b < 500\nmaximize a * b - c",
        "pick n from 1..100\nstate x = n / 100\nstep { x = x * x + 0.3 }\nuntil x > 2",
    ];
    let shaders: Vec<_> = models
        .iter()
        .flat_map(|text| trommel::shaders(&compile(text), &Settings::default().baseline(true)).unwrap())
        .collect();
    let body = format!(
        "const device = await (await navigator.gpu.requestAdapter()).requestDevice();
         const compile = (code) => device.createComputePipelineAsync({{ layout: 'auto', compute: {{ module: device.createShaderModule({{ code }}) }} }});
         const faults = async (code) => (await device.createShaderModule({{ code }}).getCompilationInfo()).messages.filter((it) => it.type === 'error');
         const shaders = {}, messages = (await Promise.all(shaders.map(faults))).flat().map((it) => it.message);
         return messages.length ? messages : (await Promise.all(shaders.map(compile))).length;",
        json!(shaders)
    );
    evaluate("", &body).into_iter().for_each(|compiled| assert_eq!(compiled, shaders.len()));
}
