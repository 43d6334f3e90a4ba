//! Workgroup memory, barriers and atomics.

use serde_json::json;

use crate::*;

fn shared(element: &str, length: usize) -> Json {
    with(buffer("tile", element, length), "type", json!("workgroup"))
}

#[test]
fn a_reduction_meets_barriers_in_a_loop_with_threads_to_spare() {
    let reduce = shader("reduce", "var stride:int; id builtin_get name=global_invocation_id; own builtin_get name=local_invocation_index; group builtin_get name=workgroup_id
        pair float2 x=id.x y=1; put buffer_store buffer=tile index=own value=pair; start var_set var=stride val=32; first workgroup_barrier
        rounds flow_loop count=6 exec_body=test; is_low math_lt a=own b=stride; test flow_branch cond=is_low exec_true=add exec_false=wait
        far math_add a=own b=stride; a buffer_load buffer=tile index=own; b buffer_load buffer=tile index=far; sum math_add a=a b=b
        add buffer_store buffer=tile index=own value=sum exec_out=wait; wait workgroup_barrier exec_out=halve
        half math_div a=stride b=2; halve var_set var=stride val=half
        is_first math_eq a=own b=0; last flow_branch cond=is_first exec_true=keep; keep buffer_store buffer=out index=group.x value=a");
    let json = document(
        "go cmd_dispatch func=reduce threads=130",
        &[with(reduce, "workgroupSize", json!([50, 1, 1]))],
        &[shared("float2", 50), buffer("out", "float2", 3)],
    );
    expect_contents(&json, "out", &[1225.0, 50.0, 3725.0, 50.0, 3435.0, 30.0], 0.0);
}

#[test]
fn atomics_are_signed_and_give_what_was_there() {
    let each = shader("each", "id builtin_get name=global_invocation_id; x math_sub a=id.x b=400; ticket atomic_add counter=c index=0 value=1
        low atomic_min counter=c index=1 value=x; high atomic_max counter=c index=2 value=x; less atomic_sub counter=c index=3 value=2
        slot math_add a=ticket b=4; mark atomic_exchange counter=c index=slot value=7");
    let json = document(
        "go cmd_dispatch func=each threads=1000",
        &[each],
        &[with(buffer("c", "int", 1004), "type", json!("atomic_counter"))],
    );
    expect_contents(&json, "c", &[&[1000.0, -400.0, 599.0, -2000.0][..], &[7.0; 1000]].concat(), 0.0);
}

#[test]
fn a_barrier_that_threads_may_miss_is_refused() {
    let start = "own builtin_get name=local_invocation_index; is_low math_lt a=own b=3\n";
    for body in [
        "test flow_branch cond=is_low exec_true=wait; wait workgroup_barrier",
        "test flow_branch cond=is_low exec_true=leave; leave func_return; wait workgroup_barrier",
        "turns flow_loop count=own exec_body=wait; wait workgroup_barrier",
        "n buffer_load buffer=tile index=0; turns flow_loop count=n exec_body=wait; wait workgroup_barrier",
    ] {
        let json = document(
            "go cmd_dispatch func=each threads=9",
            &[shader("each", &format!("{start}{body}"))],
            &[shared("int", 1)],
        );
        assert!(
            Document::from_json(&json).unwrap().check_entry().unwrap_err().to_string().contains("bad barrier"),
            "{body}"
        );
    }
}
