//! Draws. The rasteriser of the CPU is held to known pictures, and to a GPU's.

use serde_json::json;
use trommel_graph::Contents;

use crate::resources::{FORMATS, held, tolerance};
use crate::*;

/// A vertex is a position and a colour. A fragment from behind has red and green swapped.
fn draw(vertices: &[[f64; 8]], pipeline: &Json, target: Json, options: &Options) -> Vec<f64> {
    let vertex = shader("vertex", "in n:int:vertex_index; first math_mul a=n b=2; second math_add a=first b=1; at buffer_load buffer=b index=first
        colour buffer_load buffer=b index=second; corner struct_construct type=Corner values={\"at\":\"at\",\"colour\":\"colour\",\"n\":\"n\"}; done func_return val=corner");
    let fragment = shader("fragment", "in corner:Corner; colour struct_extract struct=corner field=colour; n struct_extract struct=corner field=n
        front builtin_get name=front_facing; turned math_mix a=colour.grba b=colour t=front; blue math_mad a=n b=0.002 c=turned.b
        shown float4 xy=turned.xy z=blue w=turned.w; done func_return val=shown");
    let main =
        format!("go cmd_draw target=t vertex=vertex fragment=fragment count={} pipeline={pipeline}", vertices.len());
    let members = json!([{"name": "colour", "type": "float4", "location": 0}, {"name": "at", "type": "float4", "builtin": "position"}, {"name": "n", "type": "int", "location": 1}]);
    let json = with(
        document(&main, &[vertex, fragment], &[buffer("b", "float4", 1), target]),
        "structs",
        json!([{"id": "Corner", "members": members}]),
    );
    let mut program = load(&json, options);
    let data = vertices.as_flattened().chunks(4).map(|four| json!(four)).collect::<Vec<_>>();
    program.write("b", &Contents { width: data.len() as u32, height: 1, data }).unwrap();
    program.run_frame().unwrap();
    contents(&mut program, "t")
}

fn flat([x, y]: [f64; 2], depth: f64, [red, green, blue, alpha]: [f64; 4]) -> [f64; 8] {
    [x, y, depth, 1.0, red, green, blue, alpha]
}

fn cover(depth: f64, colour: [f64; 4]) -> [[f64; 8]; 3] {
    [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|corner| flat(corner, depth, colour))
}

#[test]
fn every_format_blends_in_the_order_of_its_triangles() {
    let rule =
        |operation, source, destination| json!({"operation": operation, "srcFactor": source, "dstFactor": destination});
    let over = rule("add", "src-alpha", "one-minus-src-alpha");
    let rules = [
        (over.clone(), over, [0.4, 0.325, 0.203, 0.45]),
        (rule("reverse-subtract", "zero", "dst-alpha"), rule("max", "zero", "zero"), [0.0, 0.4, 0.8, 1.0]),
        (rule("min", "one", "one"), rule("subtract", "one", "zero"), [0.0, 0.2, 0.0, 0.5]),
    ];
    let triangles = [cover(0.0, [0.8, 0.5, 0.0, 0.5]), cover(0.0, [0.4, 0.2, 0.0, 0.5])].concat();
    for (format, (colour, alpha, wanted)) in
        FORMATS.into_iter().flat_map(|format| rules.iter().map(move |rule| (format, rule)))
    {
        let target = with(texture("t", format, [3, 2]), "persistence", json!({"clearValue": [0.0, 0.4, 0.8, 1.0]}));
        let wanted = if colour["operation"] == "add" { [wanted[0], wanted[1], wanted[2], 0.625] } else { *wanted };
        for options in backends() {
            let found = draw(
                &triangles,
                &json!({"loadOp": "load", "blend": {"color": colour, "alpha": alpha}}),
                target.clone(),
                &options,
            );
            assert_close(&found, &held(format, wanted).repeat(6), tolerance(format), (format, colour, options));
        }
    }
}

#[test]
fn triangles_that_share_edges_cover_each_pixel_once() {
    // A fan about the centre of a pixel, whose spokes pass through the centres of others.
    let rim =
        [[-1.0, -1.0], [0.125, -1.0], [1.0, -1.0], [1.0, 0.125], [1.0, 1.0], [0.125, 1.0], [-1.0, 1.0], [-1.0, 0.125]];
    let fan: Vec<_> = (0..8)
        .flat_map(|spoke| [[0.125; 2], rim[spoke], rim[(spoke + 1) % 8]])
        .map(|corner| flat(corner, 0.5, [0.25; 4]))
        .collect();
    let add = json!({"dstFactor": "one"});
    for options in backends() {
        let found = draw(&fan, &json!({"blend": {"color": add, "alpha": add}}), texture("t", "r32f", [8, 8]), &options);
        assert_close(&found, &[0.25, 0.0, 0.0, 1.0].repeat(64), 1e-6, options);
    }
}

#[test]
fn depth_keeps_the_nearest_of_many_batches() {
    let specks = (0..5000).flat_map(|_| [[0.9, 0.9], [1.0, 0.9], [0.9, 1.0]].map(|corner| flat(corner, 0.9, [0.0; 4])));
    let triangles: Vec<_> = cover(0.5, [0.2; 4])
        .into_iter()
        .chain(specks)
        .chain([(0.25, 0.6), (0.4, 0.9), (-0.1, 1.0)].into_iter().flat_map(|(depth, red)| cover(depth, [red; 4])))
        .collect();
    for options in backends() {
        let found = draw(
            &triangles,
            &json!({"depthStencil": {"depthCompare": "less", "depthWriteEnabled": true}}),
            texture("t", "r16f", [2, 1]),
            &options,
        );
        assert_close(&found, &[0.6, 0.0, 0.0, 1.0].repeat(2), 1e-3, options);
    }
}

#[test]
fn random_scenes_look_the_same_everywhere() {
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let topology = ["triangle-list", "triangle-strip", "line-list", "line-strip", "point-list"][seed as usize % 5];
        let mut vertex = |_| {
            let mut vertex: [f64; 8] = std::array::from_fn(|_| random.f64());
            let w = if random.u8(..12) == 0 { -0.3 } else { 0.5 + 2.0 * vertex[3] };
            [vertex[0], vertex[1], vertex[2], vertex[3]] =
                [(vertex[0] * 2.6 - 1.3) * w, (vertex[1] * 2.6 - 1.3) * w, 1.1 * w - 0.7, w];
            vertex
        };
        let vertices: Vec<_> = (0..14).map(&mut vertex).collect();
        let mut pipeline = json!({"topology": topology, "cullMode": random.choice(["none", "front", "back"]), "frontFace": random.choice(["cw", "ccw"])});
        if random.bool() {
            pipeline["depthStencil"] = json!({"depthWriteEnabled": random.u8(..4) > 0, "depthCompare": random.choice(["less", "less-equal", "always", "not-equal"])});
        }
        let pictures: Vec<_> = backends()
            .into_iter()
            .map(|options| (draw(&vertices, &pipeline, texture("t", "rgba16f", [50, 37]), &options), options))
            .collect();
        let lit = pictures[0].0.chunks(4).filter(|texel| texel[3] != 0.0).count();
        for (picture, options) in &pictures {
            let unlike = picture
                .chunks(4)
                .zip(pictures[0].0.chunks(4))
                .filter(|(a, b)| a.iter().zip(*b).any(|(&a, &b)| !is_close(a, b, 0.03)))
                .count();
            // WebGPU leaves the ends of lines, and the last bits of an edge, to the device.
            let allowed = if topology.starts_with("line") { 3 + lit / 20 } else { 1 + lit / 100 };
            assert!(unlike <= allowed, "seed {seed}: {unlike} of {lit} pixels differ: {pipeline} {options:?}");
        }
    }
}
