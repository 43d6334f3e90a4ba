//! The ways in which a document may declare things, and what each means.

use serde_json::json;
use trommel_graph::Contents;

use crate::*;

fn on_the_interpreter(json: &Json) -> Program {
    run(json, &Options::new(Backend::Reference))
}

#[test]
fn one_number_makes_a_texture_square_and_a_buffer_a_row() {
    for size in [json!({"mode": "fixed", "value": 5}), json!({"mode": "fixed", "value": [5.0]}), json!(5)] {
        let resources = [
            with(texture("t", "r8", [1, 1]), "size", size.clone()),
            with(texture("twin", "r8", [1, 1]), "size", json!({"mode": "reference", "ref": "t"})),
            with(buffer("b", "float", 1), "size", size),
        ];
        let program = on_the_interpreter(&document("", &[], &resources));
        assert_eq!(["t", "twin", "b"].map(|id| program.size(id).unwrap()), [[5, 5], [5, 5], [5, 1]]);
    }
}

#[test]
fn the_picture_is_the_marked_texture_or_output_tex_or_the_last() {
    let plain = |id| texture(id, "rgba8", [1, 1]);
    let marked = |resource| with(resource, "isOutput", json!(true));
    for (resources, shown) in [
        (vec![plain("output_tex"), marked(plain("a")), marked(plain("b"))], Some("a")),
        (vec![plain("a"), plain("output_tex"), plain("b")], Some("output_tex")),
        (vec![plain("a"), plain("b"), marked(buffer("output_tex", "int", 1))], Some("b")),
        (vec![buffer("a", "int", 1)], None),
    ] {
        let json = with(document("", &[], &resources), "inputs", json!([{"id": "given", "type": "texture2d"}]));
        let document = Document::from_json(&json).unwrap();
        assert_eq!(document.output(), shown);
        assert!(document.standalone().unwrap().contains(&format!("\"output\":{}", json!(shown))));
    }
}

#[test]
fn the_format_of_an_input_picks_only_its_precision() {
    let main = "seen texture_load tex=given coords=[0,0]; done func_return val=seen";
    let colour = [2.5, 0.2, 0.4, 0.6];
    for (hint, red) in [
        (json!("bgra8unorm"), 1.0),
        (json!("whatever the camera gives"), 1.0),
        (json!(null), 1.0),
        (json!("r8"), 1.0),
        (json!("rgba16float"), 2.5),
        (json!("r32f"), 2.5),
    ] {
        let inputs = json!([{"id": "given", "type": "texture2d", "format": hint}]);
        let mut program = on_the_interpreter(&with(document(main, &[], &[]), "inputs", inputs));
        assert_eq!(numbers(&program.result().unwrap()), [0.0; 4], "unbound, as {hint}");
        program.write("given", &Contents { width: 1, height: 1, data: vec![json!(colour)] }).unwrap();
        program.run_frame().unwrap();
        assert_close(&numbers(&program.result().unwrap()), &[red, 0.2, 0.4, 0.6], 1e-3, hint);
    }
}

#[test]
fn an_input_that_hints_at_one_channel_takes_bare_numbers() {
    let inputs = json!([{"id": "given", "type": "texture2d", "format": "r32f"}]);
    let mut program = on_the_interpreter(&with(document("", &[], &[]), "inputs", inputs));
    program.write("given", &Contents { width: 1, height: 1, data: vec![json!(7)] }).unwrap();
    assert_eq!(contents(&mut program, "given"), [7.0, 0.0, 0.0, 1.0]);
}

#[test]
fn a_texture_may_describe_the_input_with_its_id() {
    let main = "seen texture_sample tex=given coords=[0.5,0.5]; is resource_is_bound resource=given
        both float2 x=seen.x y=is; done func_return val=both";
    let described = with(texture("given", "r32f", [1, 1]), "sampler", json!({"filter": "linear"}));
    let json = with(document(main, &[], &[described]), "inputs", json!([{"id": "given", "type": "texture2d"}]));
    let mut program = on_the_interpreter(&json);
    assert_eq!(numbers(&program.result().unwrap()), [0.0, 0.0]);
    program.write("given", &Contents { width: 2, height: 1, data: vec![json!(2), json!(4)] }).unwrap();
    program.run_frame().unwrap();
    assert_eq!(numbers(&program.result().unwrap()), [3.0, 1.0]);
}

#[test]
fn the_format_unknown_keeps_what_is_stored_and_has_the_id_zero() {
    let main = "id resource_get_format resource=t; colour float4 x=id y=-3 z=0.123 w=9
        put texture_store tex=t coords=[0,0] value=colour";
    expect_contents(&document(main, &[], &[texture("t", "unknown", [1, 1])]), "t", &[0.0, -3.0, 0.123, 9.0], 1e-7);
}

#[test]
fn three_numbers_clear_a_texture_to_an_opaque_colour() {
    let cleared = with(texture("t", "rgba16f", [1, 1]), "persistence", json!({"clearValue": [0.5, 2, 3]}));
    expect_contents(&document("", &[], &[cleared]), "t", &[0.5, 2.0, 3.0, 1.0], 0.0);
    let main = "grow cmd_resize_resource resource=t size=[2,1] clear=[1,0,1]";
    expect_contents(&document(main, &[], &[texture("t", "rgba8", [1, 1])]), "t", &[1.0, 0.0, 1.0, 1.0].repeat(2), 0.0);
}

#[test]
fn a_workgroup_size_may_be_null_or_written_with_points() {
    let code = "n builtin_get name=num_workgroups; put buffer_store buffer=b index=0 value=n";
    for (size, groups) in [(json!([4.0, 2.0, 1.0]), [5.0, 2.0, 1.0]), (json!(null), [2.0, 1.0, 1.0])] {
        let count = with(shader("count", code), "workgroupSize", size);
        let json = document("go cmd_dispatch func=count threads=[20,3] edges=[]", &[count], &[buffer("b", "int3", 1)]);
        assert_eq!(contents(&mut on_the_interpreter(&json), "b"), groups);
    }
}

#[test]
fn arrays_are_made_of_arrays_and_matrices_of_columns() {
    let main = "rows array_construct type=array<int,2> values=[[1,2.5],[3,4]]; done func_return val=rows";
    assert_eq!(on_the_interpreter(&document(main, &[], &[])).result().unwrap(), json!([[1, 2], [3, 4]]));
    let main = r#"v float3 x=1 y=2 z=3; m float3x3 cols=["v",[0,0,7],"v.zyx"]; done func_return val=m"#;
    let entries = numbers(&on_the_interpreter(&document(main, &[], &[])).result().unwrap());
    assert_eq!(entries, [1.0, 2.0, 3.0, 0.0, 0.0, 7.0, 3.0, 2.0, 1.0]);
}
