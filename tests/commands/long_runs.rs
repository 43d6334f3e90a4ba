//! Checkpoints, interruptions and shards.

use std::path::Path;
use std::process::{Child, Stdio};
#[cfg(unix)]
use std::time::Duration;
use std::time::Instant;

use fastrand::Rng;
use tempfile::TempDir;

use crate::{command, run};

const MODEL: &str = "param keys = 1000003
pick a from 0..700
pick b from 0..500
require (a * 7919 + b * b) % 11 < 2
maximize a * b % 9973
distinct (a * b + b) % keys
show a - b
";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.trm"), MODEL).unwrap();
    std::fs::write(folder.path().join("plain.trm"), MODEL.replace("distinct", "#")).unwrap();
    folder
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap()
}

fn succeed(folder: &Path, words: &str) -> String {
    let (status, output, messages) = run(folder, words);
    assert_eq!(status, 0, "{words}: {messages}");
    output
}

/// Kills a run, and says whether that came before its end. It must not have failed.
fn is_killed(mut child: Child) -> bool {
    child.kill().ok();
    let output = child.wait_with_output().unwrap();
    // On Windows, a process that is killed has the status of one that fails.
    assert!(
        output.status.code().unwrap_or(0) < 2 && !String::from_utf8_lossy(&output.stderr).contains("error"),
        "{output:?}"
    );
    !output.status.success()
}

#[test]
fn an_iteration_that_is_killed_again_and_again_gives_the_same_rows_and_picture() {
    let (folder, mut random) = (stored(), Rng::with_seed(9));
    let folder = folder.path();
    let began = Instant::now();
    succeed(
        folder,
        "iterate orbits.trm --set rows=300 --max-steps 3000 --image whole.png -o whole.txt --backend reference",
    );
    let (whole_time, mut kills) = (began.elapsed(), 0);
    let words = "iterate orbits.trm --set rows=300 --max-steps 3000 --image out.png -o out.txt --checkpoint state --checkpoint-every 0";
    while kills < 10 {
        std::fs::remove_file(folder.join("state")).ok();
        for attempt in 0.. {
            let child =
                command(folder, &format!("{words} --backend reference")).stderr(Stdio::piped()).spawn().unwrap();
            std::thread::sleep(whole_time.mul_f64(random.f64() * (0.4 + 0.1 * f64::from(attempt))));
            if !is_killed(child) {
                break;
            }
            kills += 1;
        }
        let bytes = |name| std::fs::read(folder.join(name)).unwrap();
        assert!(bytes("out.txt") == bytes("whole.txt") && bytes("out.png") == bytes("whole.png"));
    }
    for (words, cause) in [
        ("iterate orbits.trm --set rows=300 --max-steps 9", "an iteration with another limit of steps"),
        ("iterate orbits.trm --set rows=300 --max-steps 3000 --precision single", "another precision"),
        ("iterate orbits.trm --set rows=300 --max-steps 3000 --image state", "also an output"),
        ("search m.trm", "it is the checkpoint of an iteration"),
    ] {
        let (status, _, message) = run(folder, &format!("{words} --checkpoint state"));
        assert!(status == 2 && message.contains(cause), "{words}: {message}");
    }
}

#[test]
fn a_search_that_is_killed_again_and_again_gives_the_same_bytes() {
    let (folder, mut random) = (folder(), Rng::with_seed(8));
    let (folder, backends) = (folder.path(), ["reference", "reference", "cpu --no-prune", "cpu"]);
    for search in
        ["m.trm --top 40", "m.trm --count", "plain.trm --count", "m.trm --all", "plain.trm --all --format csv"]
    {
        let began = Instant::now();
        succeed(folder, &format!("search {search} -o whole.txt --backend reference"));
        let (whole_time, mut kills) = (began.elapsed(), 0);
        while kills < 50 {
            std::fs::remove_file(folder.join("state")).ok();
            for attempt in 0.. {
                let words = format!(
                    "search {search} -o out.txt --checkpoint state --checkpoint-every 0 --backend {}",
                    random.choice(backends).unwrap()
                );
                let child = command(folder, &words).stderr(Stdio::piped()).spawn().unwrap();
                // The moments grow later, so that even a slow machine comes to the end.
                std::thread::sleep(whole_time.mul_f64(random.f64() * (0.25 + 0.03 * f64::from(attempt))));
                if !is_killed(child) {
                    break;
                }
                kills += 1;
            }
            assert!(read(folder, "out.txt") == read(folder, "whole.txt"), "{search}");
        }
    }
}

#[test]
fn uneven_shards_merge_to_the_whole_output() {
    let folder = folder();
    let folder = folder.path();
    std::fs::write(folder.join("first.trm"), MODEL.replace("maximize", "#")).unwrap();
    let searches = [
        "m.trm --top 25",
        "first.trm --top 300",
        "m.trm --count",
        "plain.trm --count",
        "m.trm --all",
        "m.trm --all --format csv",
        "plain.trm --all --format jsonl",
    ];
    for (place, search) in searches.into_iter().enumerate() {
        let (search, parts) = (
            format!("search {search} --set keys=5003 --backend cpu"),
            ["--range 0..5 ", "--range 5..100001 ", "--range 100001.. "],
        );
        for (shard, range) in (1..).zip(parts) {
            let part = if place % 2 == 0 { format!("--shard {shard}/3 ") } else { range.to_owned() };
            succeed(folder, &format!("{search} {part}--checkpoint {place}-{shard} -o {place}-{shard}.txt"));
        }
        assert!(
            succeed(folder, &format!("merge {place}-3 {place}-1 {place}-2")) == succeed(folder, &search),
            "{search}"
        );
    }
    // Either the log of a shard's numbers or its output is enough.
    let whole = succeed(folder, "merge 4-1 4-2 4-3");
    std::fs::remove_file(folder.join("4-1.txt")).unwrap();
    std::fs::remove_file(folder.join("4-2.numbers")).unwrap();
    assert!(succeed(folder, "merge 4-1 4-2 4-3") == whole);
    std::fs::write(folder.join("4-2.txt"), "changed").unwrap();
    for (shards, cause) in [
        ("0-1 0-3", "missing"),
        ("0-1 0-2", "missing"),
        ("0-1 0-2 0-2 0-3", "repeats"),
        ("0-1 2-2 0-3", "foreign"),
        ("4-1 4-2 4-3", "does not hold"),
    ] {
        let (status, _, message) = run(folder, &format!("merge {shards}"));
        assert!(status == 2 && message.contains(cause), "{shards}: {message}");
    }
}

#[test]
fn a_checkpoint_that_does_not_fit_is_refused_and_left_alone() {
    let folder = folder();
    let folder = folder.path();
    succeed(folder, "search m.trm --checkpoint state --backend cpu");
    let good = std::fs::read(folder.join("state")).unwrap();
    let changed = |place: usize, byte| [&good[..place], &[byte], &good[place + 1..]].concat();
    for (bytes, options, cause) in [
        (good.clone(), "m.trm --set keys=7", "another model, data or params"),
        (good.clone(), "plain.trm", "another model"),
        (good.clone(), "m.trm --top 3", "another goal"),
        (good.clone(), "m.trm --range 0..9", "another range"),
        (changed(good.len() - 30, b'7'), "m.trm", "damaged"),
        (good[..good.len() / 2].to_vec(), "m.trm", "damaged"),
        (changed(19, b'9'), "m.trm", "version \"9\""),
        (b"notes".to_vec(), "m.trm", "not a checkpoint"),
    ] {
        std::fs::write(folder.join("state"), &bytes).unwrap();
        let (status, _, message) = run(folder, &format!("search {options} --checkpoint state"));
        assert!(status == 2 && message.contains(cause), "{options}: {message}");
        assert_eq!(std::fs::read(folder.join("state")).unwrap(), bytes);
    }
}

/// A copy of the checkpoints that earlier builds wrote, with their models and outputs.
fn stored() -> TempDir {
    let folder = folder();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checkpoints")).unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    folder
}

#[test]
fn checkpoints_of_version_1_resume() {
    let folder = stored();
    let folder = folder.path();
    for (name, search) in [
        ("top", "m.trm --top 40"),
        ("count", "m.trm --count --set keys=50"),
        ("all-table", "plain.trm --all"),
        ("all-csv", "plain.trm --all --format csv"),
        ("distinct", "sparse.trm --all --set keys=40 --format jsonl"),
        ("top-2-unfinished", "sparse.trm --top 9 --shard 2/2"),
        ("tree-count", "tree.trm --count"),
        ("tree-top", "tree.trm --top 5"),
    ] {
        let search = format!("search {search} --backend cpu");
        succeed(folder, &format!("{search} --checkpoint {name}.v1 -o {name}.out"));
        assert_eq!(read(folder, &format!("{name}.out")), succeed(folder, &search), "{name}");
    }
}

#[test]
fn unfinished_checkpoints_of_questions_teams_and_iterations_resume() {
    let folder = stored();
    for (file, words) in [
        ("front.v2", "search two.trm --pareto"),
        ("varied.v2", "search two.trm --top 12 --differ 3"),
        ("team.v1", "team front.trm --members members.csv"),
        ("iteration.v1", "iterate orbits.trm --max-steps 3000"),
    ] {
        let resumed = succeed(folder.path(), &format!("{words} --backend cpu --checkpoint {file}"));
        assert_eq!(resumed, succeed(folder.path(), &format!("{words} --backend cpu")), "{file}");
    }
}

#[test]
fn shards_of_version_1_merge() {
    let folder = stored();
    let folder = folder.path();
    for (name, options) in [("top", "--top 9"), ("count", "--count --set keys=70"), ("all", "--all --set keys=70")] {
        assert_eq!(
            succeed(folder, &format!("merge {name}-2.v1 {name}-1.v1 --model sparse.trm")),
            succeed(folder, &format!("search sparse.trm {options} --backend cpu")),
            "{name}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_and_the_search_then_resumes() {
    let folder = folder();
    let folder = folder.path();
    // A limit on the size of files makes a write fail part of the way through, as a full disk does.
    for (search, cause) in [
        ("plain.trm --all --format jsonl", "cannot write the output"),
        ("m.trm --count", "cannot write the checkpoint"),
    ] {
        std::fs::remove_file(folder.join("state")).ok();
        let words = format!("search {search} --backend reference -o out.txt --checkpoint state --checkpoint-every 0");
        let script = format!("trap '' XFSZ; ulimit -f 300; exec $TROMMEL_RUNNER '{}' {words}", crate::TROMMEL);
        let failed = std::process::Command::new("sh").args(["-c", &script]).current_dir(folder).output().unwrap();
        assert!(
            failed.status.code() == Some(1) && String::from_utf8_lossy(&failed.stderr).contains(cause),
            "{failed:?}"
        );
        succeed(folder, &words);
        assert!(read(folder, "out.txt") == succeed(folder, &format!("search {search} --backend cpu")));
    }
}

#[test]
fn a_time_limit_prints_the_best_so_far_and_a_bound_and_the_search_resumes() {
    let folder = folder();
    std::fs::write(folder.path().join("long.trm"), "pick x: u64 from 0..2 ** 60\nmaximize x * 0x9E3779B97F4A7C15 >> 8")
        .unwrap();
    let covered = [1, 2].map(|_| {
        let words = "search long.trm --top 2 --backend cpu --checkpoint state --summary summary.json --time-limit 1";
        let (status, output, _) = run(folder.path(), words);
        let last = output.lines().last().unwrap();
        assert!(
            status == 3 && last.starts_with("partial: out of time") && last.ends_with("bound 72057594037927935"),
            "{output}"
        );
        let summary: serde_json::Value = serde_json::from_str(&read(folder.path(), "summary.json")).unwrap();
        assert!(summary["complete"] == false && summary["bound"] == "72057594037927935", "{summary}");
        summary["covered"].as_str().unwrap().parse::<u128>().unwrap()
    });
    assert!(covered[0] < covered[1]);
    assert_eq!(run(folder.path(), "search long.trm --time-limit soon").0, 2);
    assert_eq!(run(folder.path(), "search plain.trm --all --time-limit 0").0, 3);
    succeed(folder.path(), "search plain.trm --time-limit 1000 --summary summary.json");
    assert!(read(folder.path(), "summary.json").contains("\"bound\":9972"));
}

#[test]
fn shards_start_from_the_checkpoint_of_another_search() {
    let folder = folder();
    succeed(folder.path(), "search m.trm --top 9 --range 0..99999 --checkpoint pilot");
    for shard in 1..=2 {
        succeed(
            folder.path(),
            &format!("search m.trm --top 20 --shard {shard}/2 --start-from pilot --checkpoint {shard}"),
        );
    }
    assert_eq!(succeed(folder.path(), "merge 1 2"), succeed(folder.path(), "search m.trm --top 20"));
    let (status, _, messages) = run(folder.path(), "search plain.trm --start-from pilot");
    assert!(status == 2 && messages.contains("another model"), "{messages}");
    assert_eq!(run(folder.path(), "search m.trm --start-from pilot -o pilot").0, 2);
}

#[test]
fn many_results_are_printed_in_order() {
    let folder = folder();
    for format in ["jsonl", "csv"] {
        let output = succeed(folder.path(), &format!("search plain.trm --all --format {format} --threads 3"));
        let number = |line: &str| line.split(|it: char| !it.is_ascii_digit()).find_map(|word| word.parse::<u32>().ok());
        let expected = (0..350_000).filter(|number| (number / 500 * 7919 + (number % 500_u32).pow(2)) % 11 < 2);
        assert!(output.lines().filter_map(number).eq(expected), "{format}");
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_prints_the_best_so_far_as_partial() {
    let folder = folder();
    std::fs::write(folder.path().join("long.trm"), "pick x: u64 from 0..2 ** 60\nmaximize x * 0x9E3779B97F4A7C15 >> 8")
        .unwrap();
    let words = "search long.trm --top 2 --backend cpu --checkpoint state --summary summary.json";
    let child = command(folder.path(), words).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path().join("state").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let lines: Vec<_> = std::str::from_utf8(&output.stdout).unwrap().lines().collect();
    assert!(output.status.code() == Some(130) && lines.len() == 4 && lines[3].starts_with("partial"), "{lines:?}");
    assert!(read(folder.path(), "summary.json").contains("\"complete\":false"));
    assert!(run(folder.path(), "merge state").2.contains("has not finished"));
}

#[cfg(unix)]
#[test]
fn a_checkpoint_serves_one_run_at_a_time_and_a_signal_ends_even_an_endless_loop() {
    let folder = folder();
    let folder = folder.path();
    let endless = "fn f(n) { var x = n; while x >= 0 { x = (x + 1) % 99 }; x }\npick n from 0..999\nmaximize f(n)";
    std::fs::write(folder.join("endless.trm"), endless).unwrap();
    let words = "search endless.trm --backend cpu --checkpoint state";
    let child = command(folder, words).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.join("state").exists() {
        std::thread::sleep(Duration::from_millis(10));
    }
    std::fs::write(folder.join("kept.txt"), "kept").unwrap();
    let (status, _, message) = run(folder, &format!("{words} -o kept.txt"));
    assert!(status == 2 && message.contains("another run is using it"), "{message}");
    assert_eq!(read(folder, "kept.txt"), "kept");

    std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    // Had it waited for the loop, that would have overrun, with status 1.
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(130));
    assert!(run(folder, words.replace("endless", "m").as_str()).2.contains("another model"), "the lock is gone");
}

#[test]
fn a_limit_on_memory_changes_no_answer() {
    let folder = folder();
    std::fs::write(folder.path().join("dice.trm"), "pick die[11] from 1..=6 repeating\nrequire sum(die) == 13")
        .unwrap();
    for size in ["0", "2k", "1.5GiB"] {
        assert_eq!(succeed(folder.path(), &format!("search dice.trm --count --memory {size}")), "66\n");
    }
    let (status, _, errors) = run(folder.path(), "search dice.trm --memory lots");
    assert!(status == 2 && errors.contains("such as 500M"), "{errors}");
}

#[cfg(unix)]
#[test]
fn the_slurm_script_of_the_manual_saves_and_requeues_its_task_at_the_time_limit() {
    use std::os::unix::fs::PermissionsExt;

    let folder = folder();
    let folder = folder.path();
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/long-runs.md")).unwrap();
    let script =
        manual.split("```").find_map(|block| block.strip_prefix("sh\n").filter(|it| it.contains("#SBATCH"))).unwrap();
    // What stands in for Slurm sends the signal that the script asks for, to its shell alone, and notes what is requeued.
    let signal = script.split_once("--signal=B:").unwrap().1.split_once('@').unwrap().0;
    let trommel = format!("exec $TROMMEL_RUNNER '{}' \"$@\"", crate::TROMMEL);
    for (name, line) in [("scontrol", "echo \"$@\" >>requeued"), ("trommel", &trommel)] {
        std::fs::write(folder.join(name), format!("#!/bin/sh\n{line}")).unwrap();
        std::fs::set_permissions(folder.join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let submit = |task: &str| {
        let mut job = std::process::Command::new("bash");
        job.args(["-c", script]).current_dir(folder).stdout(Stdio::null()).stderr(Stdio::piped());
        job.envs([("PATH", &*path), ("SLURM_ARRAY_JOB_ID", "70"), ("SLURM_ARRAY_TASK_ID", task)]).spawn().unwrap()
    };
    let covered = || {
        let checkpoint = std::fs::read(folder.join("part2.state")).ok()?;
        Some(trommel::checkpoint::parse(&checkpoint).unwrap().settled.covered)
    };

    std::fs::write(folder.join("model.trm"), "pick x: u64 from 0..2 ** 60\nmaximize x * 0x9E3779B97F4A7C15 >> 8")
        .unwrap();
    let mut before = 0;
    for _ in 0..2 {
        let job = submit("2");
        while covered().is_none_or(|covered| covered <= before) {
            std::thread::sleep(Duration::from_millis(20));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", job.id())]).status().unwrap();
        let output = job.wait_with_output().unwrap();
        assert!(output.status.success() && String::from_utf8_lossy(&output.stderr).contains("resumes"), "{output:?}");
        before = covered().unwrap();
    }
    // A task that ends or fails by itself is not queued again.
    for (model, status) in [(MODEL, 0), ("pick", 2)] {
        std::fs::write(folder.join("model.trm"), model).unwrap();
        assert_eq!(submit("3").wait_with_output().unwrap().status.code(), Some(status));
    }
    assert_eq!(read(folder, "requeued"), "requeue 70_2\nrequeue 70_2\n");
}
