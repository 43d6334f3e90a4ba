//! `search`, `explain`, `check` and `emit`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tempfile::TempDir;

use crate::{command, run};

const MODEL: &str = "param least = 0
table tools = \"tools.csv\"
pick pair[2] from tools
require sum(pair.cost) >= least
let dearest = max(pair.cost)
minimize sum(pair.cost)
show first = pair[0].name, share = 1 // (pair[0].id - 1), key = u64(pair[1].id)
";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.trm"), MODEL).unwrap();
    std::fs::write(
        folder.path().join("tools.csv"),
        "id,name,cost\n1,\"Saw, \"\"old\"\"\",0.1\n2,=1+1,0.2\n3,鎚\u{1b},4\n",
    )
    .unwrap();
    folder
}

fn printed(words: &str) -> String {
    let (status, out, err) = run(folder().path(), words);
    assert!(status == 0 && (err.is_empty() || err.starts_with("searched in")), "{words}: {err}");
    out
}

#[test]
fn each_format_keeps_text_as_text() {
    let table = "\
number  score  pair              first       share  key
     0    0.3  Saw, \"old\", =1+1  Saw, \"old\"   null    2
     1    4.1  Saw, \"old\", 鎚\u{fffd}   Saw, \"old\"   null    3
     2    4.2  =1+1, 鎚\u{fffd}         =1+1            1    3
";
    assert_eq!(printed("search m.trm"), table);
    let csv =
        "number,score,pair[0],pair[1],first,share,key\n0,0.3,\"Saw, \"\"old\"\"\",'=1+1,\"Saw, \"\"old\"\"\",,2\n";
    assert_eq!(printed("search m.trm --format csv --top 1"), csv);
    let jsonl = r#"{"number": "2", "score": 4.2, "picks": {"pair": [2, 3]}, "show": {"first": "=1+1", "share": 1, "key": "3"}}"#;
    assert_eq!(printed("search m.trm --format jsonl --all --no-prune --range 2..").trim_end(), jsonl);
    assert_eq!(printed("search m.trm --count --set least=4.1"), "2\n");
}

#[test]
fn check_emit_and_devices_only_look() {
    let outline = "\
m.trm: 3 candidates
  cpu: vector code
  gpu: a shader
  pruned by: `minimize sum(pair.cost)` (m.trm:6:10)
  costs most: `minimize sum(pair.cost)` (m.trm:6:10)
";
    assert_eq!(printed("check m.trm"), outline);
    assert!(printed("emit m.trm ir").contains("minimize: v"));
    let shader = printed("emit m.trm --baseline");
    assert!(shader.contains("@compute") && !shader.contains("Saw") && !shader.contains("u64"));
    assert!(run(Path::new("."), "devices").1.contains("-bit vectors"));
}

#[test]
fn results_and_the_summary_go_to_files() {
    let folder = folder();
    std::fs::write(
        folder.path().join("other.json"),
        r#"[{"id": 7, "name": "a", "cost": 1}, {"id": 8, "name": "b", "cost": 2}]"#,
    )
    .unwrap();
    let outcome = run(
        folder.path(),
        "search m.trm --table tools=other.json --format csv -o out.csv --summary s.json --backend reference",
    );
    assert_eq!(outcome, (0, String::new(), String::new()));
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("out.csv").ends_with("\n0,3,a,b,a,0,8\n"));
    let summary: serde_json::Value = serde_json::from_str(&read("s.json")).unwrap();
    let fields = ["complete", "candidates", "evaluated", "results", "backend"].map(|key| summary[key].to_string());
    assert_eq!(fields.join(" "), r#"true "1" "1" "1" "reference""#);
    assert!(summary["seconds"]["startup"].is_f64());
}

#[test]
fn bad_input_is_exit_two_with_its_cause_and_loses_nothing() {
    let folder = folder();
    std::fs::write(folder.path().join("old.csv"), "kept").unwrap();
    let cases = [
        ("search lost.trm -o old.csv", "lost.trm"),
        ("search m.trm --table tools=lost.csv -o old.csv", "m.trm:2:15"),
        ("search m.trm --set lest=1", "did you mean `least`?"),
        ("search m.trm --range 9..10 -o old.csv", "past the 3 candidates"),
        ("search m.trm --range 2..1", "backwards"),
        ("search m.trm --all --count", "cannot be used with"),
        ("search m.trm -o tools.csv", "an input of this run"),
        ("search m.trm -o nowhere/out.csv", "nowhere/out.csv"),
        ("search m.trm --threads 0", "from 1 to 1024"),
        ("search m.trm --vector-width 64", "128, 256 or 512"),
        ("explain m.trm --number 3", "no candidate 3"),
        ("explain m.trm --pick pear=1,2", "did you mean `pair`?"),
        ("explain m.trm --pick pair=#1", "needs 2"),
        ("explain m.trm --pick pair=#1,#1", "cannot pick"),
        ("check tools.csv", "tools.csv:"),
    ];
    for (words, expected) in cases {
        let (status, out, err) = run(folder.path(), words);
        assert!(status == 2 && out.is_empty() && err.contains(expected), "{words}: {status} {err}");
    }
    assert_eq!(std::fs::read_to_string(folder.path().join("old.csv")).unwrap(), "kept");
}

#[test]
fn auto_keeps_a_small_job_on_the_cpu_and_says_so() {
    let (_, _, err) = run(folder().path(), "search m.trm --threads 3 --vector-width 128");
    assert!(err.ends_with(" on the cpu (3 threads with 128-bit vectors)\n"), "{err}");
}

#[test]
fn explain_shows_each_step_of_a_candidate() {
    let expected = "\
number                           0
pick pair                        Saw, \"old\", =1+1
require sum(pair.cost) >= least  false
let dearest                      0.2
show first                       Saw, \"old\"
show share                       null
show key                         2
score                            0.3
result                           no
";
    assert_eq!(printed("explain m.trm --set least=1 --number 0"), expected);
    assert_eq!(printed("explain m.trm --set least=1 --pick pair==1+1,#1"), expected);
    assert!(printed("explain m.trm --number 2").ends_with("  yes\n"));
}

#[test]
fn no_results_are_explained() {
    let (status, out, err) = run(folder().path(), "search m.trm --set least=9 --backend cpu");
    assert_eq!((status, out.as_str()), (0, ""));
    assert_eq!(
        err,
        "no results: no candidate meets `require sum(pair.cost) >= least` (m.trm:4:9), where `least` is 9; the nearest that `sum(pair.cost)` comes is 4.2, in candidate 2, which misses by 4.8\n"
    );
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let folder = folder();
    std::fs::write(folder.path().join("endless.trm"), "pick x from 0..2 ** 60").unwrap();
    let mut child = command(folder.path(), "search endless.trm --backend reference");
    let mut child = child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(
        BufReader::new(child.stdout.take().unwrap()).lines().nth(3).unwrap().unwrap().split_whitespace().last(),
        Some("2")
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn every_example_has_results_without_a_gpu() {
    let examples = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("examples");
    let models: Vec<_> =
        examples.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    assert!(models.contains(&"relics.trm".to_owned()));
    for model in models.iter().filter(|name| name.ends_with(".trm")) {
        let iterates = std::fs::read_to_string(examples.join(model)).unwrap().contains("\nuntil ");
        let output = command(&examples, &format!("{} {model} --top 1", if iterates { "iterate" } else { "search" }))
            .env("WGPU_ADAPTER_NAME", "no such adapter")
            .output()
            .unwrap();
        let lines = output.stdout.iter().filter(|&&byte| byte == b'\n').count();
        assert!(output.status.success() && lines == 2, "{model}: {output:?}");
    }
}

#[test]
fn an_index_out_of_range_is_warned_of_and_counted() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.trm"), "pick n from 0..=3\nrequire [5, 6, 7][n] > 5").unwrap();
    let warning = "warning: an index out of range rejects candidates: for candidate 3, the index in `[5, 6, 7][n]` \
                   (m.trm:2:9) is 3, outside 0..3\n";
    let searched = run(folder.path(), "search m.trm --count --backend cpu --summary summary.json");
    assert_eq!(searched, (0, "2\n".to_owned(), warning.to_owned()));
    assert!(std::fs::read_to_string(folder.path().join("summary.json")).unwrap().contains(r#""faulted":"1""#));
    assert_eq!(run(folder.path(), "check m.trm").2, warning);
}

#[test]
fn a_driver_says_nothing_on_a_machine_without_a_desktop() {
    let output = crate::command(".".as_ref(), "devices").env_remove("XDG_RUNTIME_DIR").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}

#[test]
fn subsets_and_texts_are_printed_in_each_format() {
    let folder = tempfile::tempdir().unwrap();
    let model = "pick bag[..=2] from [61, 98, 99]\nrequire 98 not in bag\nlet word = chars(bag)\nshow word, code = hex(sum(bag))";
    std::fs::write(folder.path().join("m.trm"), model).unwrap();
    let output = |words: &str| run(folder.path(), words).1;
    assert_eq!(
        output("search m.trm --format csv"),
        "number,bag[0],bag[1],bag[2],word,code\n0,,,,,0x0\n1,99,,,c,0x63\n4,61,,,'=,0x3d\n5,61,99,,'=c,0xa0\n"
    );
    let last = r#"{"number": "5", "picks": {"bag": [61, 99]}, "show": {"word": "=c", "code": "0xa0"}}"#;
    assert_eq!(output("search m.trm --format jsonl").lines().last(), Some(last));
    let explanation = output("explain m.trm --pick bag=99,61").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        explanation.starts_with("number 5 pick bag 61, 99 require 98 not in bag true let word =c"),
        "{explanation}"
    );
}

#[test]
fn a_checkpoint_knows_when_a_used_file_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.trm"), "use \"rule.trm\"").unwrap();
    let statuses = [3, 3, 4].map(|modulus| {
        std::fs::write(folder.path().join("rule.trm"), format!("pick x from 0..9\nmaximize x % {modulus}")).unwrap();
        run(folder.path(), "search m.trm --checkpoint state").0
    });
    assert_eq!(statuses, [0, 0, 2]);
    assert_eq!(run(folder.path(), "search m.trm -o rule.trm").0, 2);
}
