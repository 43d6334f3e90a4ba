//! `trommel iterate`, as people run it.

use tempfile::TempDir;

use crate::run;

const MODEL: &str = "param rows = 2
pick row from 0..rows
pick column from 0..3
state x = row + column
step { x -= 2 }
until x == 0 or x == -1 and row == 1
show x, falling = -real(column), name = \"a\"
";

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.trm"), MODEL).unwrap();
    folder
}

/// The width, and the sum of each pixel's channels.
fn lightness(folder: &TempDir) -> (u32, Vec<u32>) {
    let bytes = std::io::Cursor::new(std::fs::read(folder.path().join("p.png")).unwrap());
    let mut reader = png::Decoder::new(bytes).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    (
        reader.next_frame(&mut pixels).unwrap().width,
        pixels.chunks(3).map(|it| it.iter().map(|&it| u32::from(it)).sum()).collect(),
    )
}

#[test]
fn each_format_leads_with_the_step_and_the_rest_are_accounted_for() {
    let folder = folder();
    let starts = [
        ("table", "step  number  row  column   x  falling  name\n   0       0    0       0   0"),
        ("csv", "step,number,row,column,x,falling,name\n0,0,0,0,0,-0.0,a\n1,2,0,2,0,-2.0,a\n"),
        ("jsonl", "{\"step\": 0, \"number\": \"0\", \"picks\": {\"row\": 0, \"column\": 0}, \"show\": {\"x\": 0,"),
    ];
    for (format, start) in starts {
        let (status, out, err) =
            run(folder.path(), &format!("iterate m.trm --max-steps 1_000 --format {format} --summary s.json"));
        assert!(status == 0 && out.starts_with(start), "{out}");
        assert!(err.starts_with("5 finished, 1 never finished within 1,000 steps, in "), "{err}");
    }
    let summary = std::fs::read_to_string(folder.path().join("s.json")).unwrap();
    assert!(summary.starts_with(r#"{"complete":true,"candidates":"6","evaluated":"6","results":"5","unfinished":"1""#));
    assert_eq!(run(folder.path(), "iterate m.trm --max-steps 1 --count").1, "4\n");
}

#[test]
fn an_image_has_rows_then_columns_and_is_coloured_by_step_or_a_shown_value() {
    let folder = folder();
    assert_eq!(run(folder.path(), "iterate m.trm --max-steps 9 --image p.png").1, "");
    let (width, by_step) = lightness(&folder);
    assert!(width == 3 && by_step[1] == 0 && 0 < by_step[0] && by_step[0] < by_step[2] && by_step[2] < by_step[5]);
    assert_eq!(by_step[2..5], [by_step[2]; 3]);
    let (_, out, _) = run(folder.path(), "iterate m.trm --max-steps 9 --image p.png --color falling --format csv");
    let (_, shown) = lightness(&folder);
    assert!(out.lines().count() == 6 && shown[3] > shown[4] && shown[4] > shown[5] && shown[0] == shown[3]);
}

#[test]
fn bad_requests_name_their_cause_and_write_nothing() {
    let folder = folder();
    std::fs::write(folder.path().join("line.trm"), "pick n from 0..9\nstate x = n\nstep { x -= 1 }\nuntil x < 0")
        .unwrap();
    std::fs::write(folder.path().join("still.trm"), "pick n from 0..9").unwrap();
    let cases = [
        ("iterate line.trm --image p.png", "two picks"),
        ("iterate m.trm --image p.png --color y", "can be `step`, `x`, `falling`"),
        ("iterate m.trm --image p.png --color name", "needs one number"),
        ("iterate m.trm --image p.png --set rows=100000000000", "at most 268435456 pixels"),
        ("iterate m.trm --set rows=100000000000", "at most 268435456 candidates"),
        ("iterate m.trm --image m.trm", "it is an input"),
        ("iterate m.trm --max-steps=-1", "whole number"),
        ("iterate still.trm", "one for `search`"),
        ("search m.trm", "one for `iterate`"),
    ];
    for (words, cause) in cases {
        let (status, _, err) = run(folder.path(), words);
        assert!(status == 2 && err.contains(cause) && !folder.path().join("p.png").exists(), "{words}: {err}");
    }
    std::fs::write(folder.path().join("none.trm"), format!("{MODEL}require x > 9")).unwrap();
    assert!(run(folder.path(), "iterate none.trm").2.starts_with("no results: no candidate meets `require x > 9`"));
}

#[test]
fn an_endless_loop_in_a_step_is_an_error_after_the_results_before_it() {
    let folder = folder();
    let text = "pick n from [0, 1, 5]\nstate x = n\nstep { x -= 1\nwhile x == 1 { } }\nuntil x == 0";
    std::fs::write(folder.path().join("stuck.trm"), text).unwrap();
    let (status, out, err) = run(folder.path(), "iterate stuck.trm --format csv");
    assert_eq!((status, out.as_str()), (1, "step,number,n\n0,0,0\n1,1,1\n"));
    assert!(err.contains("past the budget") && err.contains("stuck.trm:4:1"), "{err}");
}

#[test]
#[cfg(unix)]
fn an_interrupt_keeps_the_picture_and_says_how_many_never_finished() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let folder = folder();
    let mut iterate = crate::command(folder.path(), "iterate m.trm --image p.png --format jsonl --summary s.json");
    let mut child = iterate.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().take(5).count(), 5);
    assert!(
        std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    let output = child.wait_with_output().unwrap();
    let err = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(130) && err.starts_with("interrupted: 5 finished, 1 never finished within"),
        "{err}"
    );
    assert_eq!(lightness(&folder).1.iter().filter(|&&light| light == 0).count(), 1);
    assert!(std::fs::read_to_string(folder.path().join("s.json")).unwrap().starts_with("{\"complete\":false"));
}
