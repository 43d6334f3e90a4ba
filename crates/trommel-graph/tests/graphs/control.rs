//! The order of statements, variables and calls.

use serde_json::json;

use crate::*;

/// Statements that append a digit to `log`, each with its links.
fn digits(links: &[&str]) -> String {
    let digit = |(place, link): (usize, &&str)| {
        format!("m{place} math_mad a=log b=10 c={place}; s{place} var_set var=log val=m{place} {link}\n")
    };
    format!(
        "var log:float; in zero:int; yes math_eq a=zero b=0; no math_not val=yes\n{}",
        links.iter().enumerate().skip(1).map(digit).collect::<String>()
    )
}

#[test]
fn arms_join_loops_end_and_chains_stop_where_they_have_been() {
    let statements = digits(&[
        "",
        "exec_out=s3",
        "exec_out=s3",
        "exec_out=b2",
        "exec_out=s6",
        "",
        "exec_out=loop",
        "exec_out=loop",
        "exec_out=s1",
        "",
    ]);
    let main = format!(
        "start float val=0 exec_out=b1; b1 flow_branch cond=no exec_true=s1 exec_false=s2; b2 flow_branch cond=yes exec_true=b3 exec_false=s6
         b3 flow_branch cond=yes exec_true=s4 exec_false=s5; loop flow_loop start=3 end=5 exec_body=s7 exec_completed=s8
         {statements} done func_return val=log"
    );
    expect_result(&document(&main, &[], &[]), &[23_467_789.0], 1e-6);
}

#[test]
fn a_long_run_of_joined_branches_stays_small() {
    let step = |n| {
        format!(
            "c{n} math_lt a=zero b={}; b{n} flow_branch cond=c{n} exec_true=s{n} exec_false=b{}; s{n} var_set var=sum val=more exec_out=b{1}\n",
            n % 2,
            n + 1
        )
    };
    let main = format!(
        "in zero:int; var sum:int; more math_add a=sum b=1\n{} b200 func_return val=sum",
        (0..200).map(step).collect::<String>()
    );
    expect_result(&document(&main, &[], &[]), &[100.0], 0.0);
}

#[test]
fn threads_return_from_nested_loops_at_their_own_times() {
    let factor = shader(
        "factor",
        "in n:int; outer flow_loop start=2 end=n exec_body=inner; a loop_index loop=outer; b loop_index loop=inner
        inner flow_loop start=a end=n exec_body=test; product math_mul a=a b=b; is_it math_eq a=product b=n
        test flow_branch cond=is_it exec_true=found; found func_return val=b; prime func_return val=-1",
    );
    let each = shader(
        "each",
        "id builtin_get name=global_invocation_id; call call_func func=factor args={\"n\":\"id.x\"}; put buffer_store buffer=out index=id.x value=call",
    );
    let wanted: Vec<_> = (0..70).map(|n| (2..n).find(|a| n % a == 0).map_or(-1, |a| n / a).into()).collect();
    expect_contents(
        &document("go cmd_dispatch func=each threads=70", &[factor, each], &[buffer("out", "int", 70)]),
        "out",
        &wanted,
        0.0,
    );
}

#[test]
fn arrays_small_and_large_are_copied_and_guarded() {
    for length in [5, 40] {
        let main = format!(
            "in zero:int; var own:array<float2,{length}> copy:array<float2,{length}> v:float3
             fill flow_loop start=-2 end=50 exec_body=put exec_completed=keep; i loop_index loop=fill; pair float2 x=i y=1
             put array_set array=own index=i value=pair; keep var_set var=copy val=own
             last math_add a=zero b={}; change array_set array=own index=last value=[9,9]; part vec_set_element vec=v index=zero value=8
             past math_add a=last b=1; before math_sub a=zero b=1
             a array_extract array=own index=last; b array_extract array=copy index=last; c array_extract array=own index=past
             d array_extract array=copy index=before; all array_construct values=[\"a\",\"b\",\"c\",\"d\",\"v.xy\"]; done func_return val=all",
            length - 1
        );
        expect_result(
            &document(&main, &[], &[]),
            &[9.0, 9.0, f64::from(length - 1), 1.0, 0.0, 0.0, 0.0, 0.0, 8.0, 0.0],
            0.0,
        );
    }
}

#[test]
fn a_list_takes_its_length_from_its_default() {
    let json = with(
        document(
            "n array_length array=list; last math_sub a=n b=1; it array_extract array=list index=last; done func_return val=it",
            &[],
            &[],
        ),
        "inputs",
        json!([{"id": "list", "type": "float[]"}]),
    );
    let mut document = Document::from_json(&json).unwrap();
    document.set_default("list", &json!([1, 2, 3, 4, 5])).unwrap();
    let mut program = Program::new(&document, &Options::new(Backend::Cpu)).unwrap();
    program.set_input("list", &json!([1, 2, 3, 4, 7.5])).unwrap();
    program.run_frame().unwrap();
    assert_eq!(program.result().unwrap(), 7.5);
    assert!(program.set_input("list", &json!([1])).unwrap_err().to_string().contains("array<float, 5>"));
}

#[test]
fn ids_of_any_spelling_stay_out_of_the_code() {
    let id = "*/</script>`${x}\"\\fn";
    let each = shader(id, &format!("{id} buffer_store buffer={id} index=0 value=3"));
    let unreached = shader("unreached", "wait workgroup_barrier");
    let json = document(&format!("loop cmd_dispatch func={id}"), &[each, unreached], &[buffer(id, "float", 1)]);
    expect_contents(&json, id, &[3.0], 0.0);
    let document = Document::from_json(&json).unwrap();
    assert_eq!(document.shaders().unwrap().len(), 1);
    assert!(!document.standalone().unwrap().contains("</script"));
}
