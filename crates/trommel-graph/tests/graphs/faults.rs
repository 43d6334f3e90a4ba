//! Documents that are refused.

use serde_json::json;
use trommel_graph::{Error, FaultKind};

use crate::*;

fn faults(json: &Json) -> Vec<(FaultKind, String)> {
    match Document::from_json(json).and_then(|document| document.check_entry()) {
        Err(Error::Faults(faults)) => faults
            .into_iter()
            .map(|it| (it.kind, [it.function, it.node].map(Option::unwrap_or_default).join("/")))
            .collect(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn all_faults_are_reported_once_with_their_places() {
    let main = "a math_add a=nothing b=v.q; v float2 x=1 y=2; spoilt math_mul a=a b=2; b frobnicate; c vec_dot a=v; d math_abs val=true extra=1
        e buffer_store buffer=ints index=0 value=1; f float3 xy=v y=1; g builtin_get name=position; h atomic_load counter=ints index=0";
    let mut found =
        faults(&document(main, &[shader("unused", "go cmd_dispatch func=main")], &[buffer("ints", "int", 1)]));
    found.sort_by_key(|(kind, place)| (place.clone(), kind.name()));
    let found: Vec<_> = found.iter().map(|(kind, place)| format!("{place} {}", kind.name())).collect();
    assert_eq!(
        found,
        [
            "main/a bad swizzle",
            "main/a unknown reference",
            "main/b unknown op",
            "main/c missing argument",
            "main/d type mismatch",
            "main/d unknown argument",
            "main/e type mismatch",
            "main/f bad components",
            "main/g shader builtin on host",
            "main/h wrong resource kind",
            "unused/go host op in shader",
        ]
    );
}

#[test]
fn cyclic_deep_and_oversized_documents_are_refused() {
    let doubling =
        |level| shader(&format!("f{level}"), &format!("a call_func func=f{0}; b call_func func=f{0}", level + 1));
    let doublings: Vec<_> = (0..60).map(doubling).chain([shader("f60", "")]).collect();
    let nested: String =
        (0..2000).map(|level| format!("l{level} flow_loop count=2 exec_body=l{}\n", level + 1)).collect();
    let struct_chain: Json = (0..5000)
        .map(|level| json!({"id": format!("S{level}"), "members": [{"name": "m", "type": format!("S{}", level + 1)}]}))
        .collect();
    let like = |id, other| with(texture(id, "r8", [1, 1]), "size", json!({"mode": "reference", "ref": other}));
    let large_locals: String = (0..3000).map(|n| format!("var a{n}:array<float,65536>\n")).collect();
    for (json, kind) in [
        (document("a math_abs val=b; b math_abs val=a", &[], &[]), FaultKind::Recursion),
        (document("", &[], &[like("a", "b"), like("b", "a")]), FaultKind::BadResource),
        (document("go cmd_dispatch func=f0", &doublings, &[]), FaultKind::TooLarge),
        (document(&nested, &[], &[]), FaultKind::TooLarge),
        (document(&large_locals, &[], &[]), FaultKind::TooLarge),
        (with(document("", &[], &[]), "structs", struct_chain), FaultKind::TooLarge),
        (document("a array_construct length=2000000000 fill=0", &[], &[]), FaultKind::TooLarge),
        (document("", &[], &[buffer("b", "array<array<float,9999>,9999>", 1)]), FaultKind::TooLarge),
        (document("", &[], &[buffer("b", "float4", 1 << 30), texture("t", "r8", [9000, 1])]), FaultKind::TooLarge),
        (json!([1, 2]), FaultKind::Malformed),
    ] {
        assert_eq!(faults(&json)[0].0, kind);
    }
    assert!(Document::from_text(&"[".repeat(100_000)).unwrap_err().to_string().contains("malformed"));
    let error = load(
        &document("grow cmd_resize_resource resource=b size=1e12", &[], &[buffer("b", "float", 1)]),
        &Options::new(Backend::Cpu),
    )
    .run_frame();
    assert!(matches!(error, Err(Error::TooLarge(_))));
}

#[test]
fn a_very_long_expression_needs_no_great_stack() {
    let chain: String = (0..20_000).map(|n| format!("n{n} math_add a=n{} b=1\n", n + 1)).collect();
    let json = document(&format!("in n20000:int\n{chain} done func_return val=n0"), &[], &[]);
    assert_eq!(run(&json, &Options::new(Backend::Cpu)).result().unwrap(), 20_000);
}

/// Replaces one value anywhere in some JSON, often by another from the same document.
fn mutate(json: &mut Json, spare: &[Json], random: &mut fastrand::Rng) {
    let inner: Vec<_> = match json {
        Json::Array(items) => items.iter_mut().collect(),
        Json::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    match random.choice(inner).filter(|_| random.u8(..30) > 0) {
        Some(part) => mutate(part, spare, random),
        None => *json = random.choice(spare).unwrap().clone(),
    }
}

#[test]
fn damaged_examples_are_refused_or_run_but_never_crash() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut outcomes = [0, 0];
    for name in ["blur", "particles", "histogram"] {
        let text = std::fs::read_to_string(format!("{}/../../examples/graphs/{name}.json", env!("CARGO_MANIFEST_DIR")))
            .unwrap();
        let original: Json = serde_json::from_str(&text.replace("12000", "20")).unwrap();
        let odd = json!([
            null,
            true,
            -1,
            0,
            0.5,
            3,
            [],
            [1],
            [1, 2],
            [[1, 2]],
            {},
            "",
            "float[]",
            "string",
            "bool",
            "array<int2, 3>",
            "float4x4"
        ]);
        let spare: Vec<_> = text
            .split('"')
            .skip(1)
            .step_by(2)
            .map(Json::from)
            .chain(odd.as_array().unwrap().iter().cycle().take(300).cloned())
            .collect();
        for _ in 0..1500 {
            let mut json = original.clone();
            let mut options = Options::new(Backend::Cpu);
            let part =
                *random.choice(&["functions", "functions", "functions", "resources", "inputs", "structs"]).unwrap();
            mutate(&mut json[part], &spare, &mut random);
            options.viewport = [5, 4];
            let outcome =
                Document::from_json(&json).and_then(|document| Program::new(&document, &options)?.run_frame());
            assert!(
                outcome
                    .as_ref()
                    .err()
                    .is_none_or(|error| !error.to_string().is_empty() && !error.to_string().contains("invalid IR")),
                "{outcome:?}"
            );
            outcomes[usize::from(outcome.is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 300), "{outcomes:?}");
}
