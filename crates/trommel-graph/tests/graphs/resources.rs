//! Buffers and textures: formats, sampling, bounds, sizes, and what crosses the bus.

use serde_json::json;
use trommel_graph::{Contents, Image};

use crate::*;

pub const FORMATS: [&str; 6] = ["rgba8", "rgba16f", "rgba32f", "r8", "r16f", "r32f"];

/// A colour as a format gives it back, apart from rounding.
pub fn held(format: &str, colour: [f64; 4]) -> [f64; 4] {
    let colour = colour.map(|channel| if format.ends_with('8') { channel.clamp(0.0, 1.0) } else { channel });
    if format.starts_with("rgba") { colour } else { [colour[0], 0.0, 0.0, 1.0] }
}

pub fn tolerance(format: &str) -> f64 {
    if format.ends_with("32f") { 1e-5 } else { 0.006 }
}

#[test]
fn every_format_is_stored_and_changed_in_place() {
    let start = "id builtin_get name=global_invocation_id; x math_mad a=id.x b=0.02 c=-0.1; colour float4 x=x y=id.y z=0.25 w=0.5\n";
    let paint = shader("paint", &format!("{start} put texture_store tex=t coords=id.xy value=colour"));
    let halve = shader(
        "halve",
        &format!(
            "{start} old texture_load tex=t coords=id.xy; new math_mul a=old b=0.5
        once texture_store tex=t coords=id.xy value=new; twice texture_store tex=t coords=id.xy value=new"
        ),
    );
    for format in FORMATS {
        let json = document(
            "a cmd_dispatch func=paint threads=[70,3]; b cmd_dispatch func=halve threads=[70,3]",
            &[paint.clone(), halve.clone()],
            &[texture("t", format, [70, 3])],
        );
        let texel = |at: u32| {
            held(
                format,
                held(format, [f64::from(at % 70) * 0.02 - 0.1, f64::from(at / 70), 0.25, 0.5])
                    .map(|channel| channel / 4.0),
            )
        };
        expect_contents(&json, "t", &(0..210).flat_map(texel).collect::<Vec<_>>(), tolerance(format));
    }
}

#[test]
fn halves_round_like_the_half_crate() {
    let values =
        [0.0, -1.0, 1e-8, 3e-8, 6.1e-5, 0.333, 2049.0, 2051.0, 65504.0, 65519.0, 65520.0, 1e9, f32::INFINITY, f32::NAN];
    let main = "each flow_loop count=14 exec_body=put; i loop_index loop=each; x buffer_load buffer=b index=i; at int2 x=i y=0; all float4 xyzw=x
        put texture_store tex=t coords=at value=all exec_out=keep; back texture_load tex=t coords=at; keep buffer_store buffer=b index=i value=back.w";
    let mut program = load(
        &document(main, &[], &[buffer("b", "float", 14), texture("t", "rgba16f", [14, 1])]),
        &Options::new(Backend::Cpu),
    );
    let data =
        values.iter().map(|&value| if value.is_finite() { json!(value) } else { json!(value.to_string()) }).collect();
    program.write("b", &Contents { width: 14, height: 1, data }).unwrap();
    program.run_frame().unwrap();
    let found: Vec<_> = contents(&mut program, "b").into_iter().map(|value| f64::from(value as f32)).collect();
    assert_close(&found, &values.map(|value| half::f16::from_f32(value).to_f64()), 0.0, "");
}

fn sampled(row: [f64; 4], along: f64, filter: &str, wrap: &str) -> f64 {
    let point = 4.0
        * match wrap {
            "clamp" => along.clamp(0.0, 1.0),
            "repeat" => along.rem_euclid(1.0),
            _ => 1.0 - (along.rem_euclid(2.0) - 1.0).abs(),
        };
    let texel = |at: f64| row[if wrap == "repeat" { at.rem_euclid(4.0) } else { at.clamp(0.0, 3.0) } as usize];
    let share = (point - 0.5).rem_euclid(1.0);
    if filter == "nearest" {
        texel(point.floor())
    } else {
        texel((point - 0.5).floor()) * (1.0 - share) + texel((point + 0.5).floor()) * share
    }
}

#[test]
fn every_format_is_sampled_in_every_mode() {
    let row = [0.2, 1.0, 0.0, 0.6];
    let look = shader(
        "look",
        "id builtin_get name=global_invocation_id; u math_mad a=id.x b=0.11 c=-2.03; at float2 x=u y=7.3
        seen texture_sample tex=t coords=at; put buffer_store buffer=out index=id.x value=seen",
    );
    for (format, filter, wrap) in FORMATS.into_iter().flat_map(|a| {
        ["nearest", "linear"].into_iter().flat_map(move |b| ["clamp", "repeat", "mirror"].map(|c| (a, b, c)))
    }) {
        let resources = [
            with(texture("t", format, [4, 1]), "sampler", json!({"filter": filter, "wrap": wrap})),
            buffer("out", "float4", 40),
        ];
        let wanted: Vec<_> = (0..40)
            .flat_map(|step| held(format, [sampled(row, f64::from(step) * 0.11 - 2.03, filter, wrap); 4]))
            .collect();
        for options in backends() {
            let mut program = load(
                &document("go cmd_dispatch func=look threads=40", std::slice::from_ref(&look), &resources),
                &options,
            );
            program
                .write_image("t", &Image { width: 4, height: 1, texels: row.map(|value| [value as f32; 4]).to_vec() })
                .unwrap();
            program.run_frame().unwrap();
            assert_close(&contents(&mut program, "out"), &wanted, tolerance(format), (format, filter, wrap, options));
        }
    }
}

#[test]
fn out_of_bounds_a_load_is_zero_and_a_store_nothing_unless_it_is_reported() {
    let filled = |resource| with(resource, "persistence", json!({"clearValue": 1}));
    let resources = [
        filled(buffer("b", "float", 2)),
        filled(texture("t", "r8", [2, 1])),
        filled(with(buffer("c", "int", 2), "type", json!("atomic_counter"))),
    ];
    for index in [-1, 2, 1 << 30] {
        let main = format!("in zero:int; i math_add a=zero b={index}; at int2 x=i y=0
            s1 buffer_store buffer=b index=i value=5; s2 texture_store tex=t coords=at value=[0,0,0,0]; s3 atomic_add counter=c index=i value=5
            l1 buffer_load buffer=b index=i; l2 texture_load tex=t coords=at; k1 buffer_load buffer=b index=1; k2 texture_load tex=t coords=[1,0]
            k3 atomic_load counter=c index=1; all array_construct type=float values=[\"l1\",\"l2.w\",\"s3\",\"k1\",\"k2.x\",\"k3\"]; done func_return val=all");
        let json = document(&main, &[], &resources);
        expect_result(&json, &[0.0, 0.0, 0.0, 1.0, 1.0, 1.0], 0.0);
        for as_shader in [false, true] {
            let mut options = Options::new(Backend::Reference);
            options.reports_bounds = true;
            options.entry_as_shader = as_shader;
            assert_eq!(
                load(&json, &options).run_frame().unwrap_err().to_string(),
                format!("function \"main\", node \"s1\": out of bounds at {index}")
            );
        }
    }
}

#[test]
fn the_host_waits_only_to_read_what_a_shader_wrote() {
    let bump = shader(
        "bump",
        "id builtin_get name=global_invocation_id; old buffer_load buffer=b index=id.x; new math_add a=old b=1; put buffer_store buffer=b index=id.x value=new",
    );
    let main = "in peeks:bool; reset buffer_store buffer=b index=1 value=10; one cmd_dispatch func=bump threads=3; again buffer_store buffer=b index=2 value=20
        dot texture_store tex=t coords=[1,1] value=[1,1,1,1]; spread cmd_copy_texture src=t dst=t src_rect=[1,1,1,1] dst_rect=[0,0,2,1]
        two cmd_dispatch func=bump threads=3; shift cmd_copy_buffer src=b dst=b dst_offset=3; ask flow_branch cond=peeks exec_true=done
        first buffer_load buffer=b index=0; done func_return val=first";
    for options in backends() {
        let mut program = load(
            &document(main, std::slice::from_ref(&bump), &[buffer("b", "float", 5), texture("t", "r8", [2, 2])]),
            &options,
        );
        for _ in 0..3 {
            program.run_frame().unwrap();
        }
        assert_eq!(program.readbacks(), 0);
        program.set_input("peeks", &json!(true)).unwrap();
        program.run_frame().unwrap();
        assert_eq!(
            (program.readbacks(), program.result().unwrap()),
            (usize::from(matches!(options.backend, Backend::Gpu(_))), json!(8.0))
        );
        assert_eq!(contents(&mut program, "b"), [8.0, 12.0, 21.0, 8.0, 12.0]);
        assert_eq!(contents(&mut program, "t").into_iter().step_by(4).collect::<Vec<_>>(), [1.0, 1.0, 0.0, 1.0]);
    }
}

#[test]
fn sizes_follow_the_viewport_and_resources_clear_each_frame() {
    let sized = |id, size| with(texture(id, "rgba8", [1, 1]), "size", size);
    let counted = with(buffer("n", "float", 1), "persistence", json!({"clearEveryFrame": true, "clearValue": 4}));
    let resources = [
        sized("half", json!({"mode": "viewport", "scale": 0.5})),
        sized("twin", json!({"mode": "reference", "ref": "given"})),
        counted,
    ];
    let json = document(
        "old buffer_load buffer=n index=0; new math_add a=old b=1; put buffer_store buffer=n index=0 value=new",
        &[],
        &resources,
    );
    for options in backends() {
        let mut program = load(&with(json.clone(), "inputs", json!([{"id": "given", "type": "texture2d"}])), &options);
        program.set_viewport([9, 1]).unwrap();
        assert_eq!((program.size("half").unwrap(), program.size("twin").unwrap()), ([4, 1], [9, 1]));
        program.write_image("given", &Image { width: 3, height: 2, texels: Vec::new() }).unwrap();
        for _ in 0..3 {
            program.run_frame().unwrap();
        }
        assert_eq!((program.size("twin").unwrap(), contents(&mut program, "n")), ([3, 2], vec![5.0]));
    }
}

#[test]
fn a_grid_may_be_longer_than_a_gpu_takes_at_once() {
    let mark = with(
        shader(
            "mark",
            "id builtin_get name=global_invocation_id; wait workgroup_barrier; add atomic_max counter=c index=0 value=id.x",
        ),
        "workgroupSize",
        json!([1, 1, 1]),
    );
    let counter = with(buffer("c", "int", 1), "type", json!("atomic_counter"));
    expect_contents(&document("go cmd_dispatch func=mark threads=70000", &[mark], &[counter]), "c", &[69_999.0], 0.0);
}

#[test]
fn a_program_runs_on_a_device_of_the_callers() {
    for own in gpus() {
        let options = Options::new(Backend::Gpu(Gpu::adopt(own.device(), own.queue())));
        let mut program = run(
            &document(
                "put buffer_store buffer=b index=1 value=[1,2,3]",
                &[],
                &[buffer("b", "float3", 2), texture("t", "r8", [5, 4])],
            ),
            &options,
        );
        let usage = trommel_gpu::wgpu::BufferUsages::MAP_READ | trommel_gpu::wgpu::BufferUsages::COPY_DST;
        let staging = own.buffer("staging", 6, usage);
        let mut encoder = own.device().create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&program.buffer("b").unwrap(), 0, &staging, 0, None);
        assert_eq!(own.fetch(encoder, &staging, 24).read(<[f32]>::to_vec).unwrap(), [0.0, 0.0, 0.0, 1.0, 2.0, 3.0]);
        assert_eq!(program.texture("t").unwrap().width(), 5);
    }
}
