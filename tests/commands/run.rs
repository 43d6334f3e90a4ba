//! `run`, and `check` and `emit` for documents.

use std::path::Path;

use trommel::graph::Json;

/// The exit status, the output and the messages.
fn trommel(folder: &Path, line: &str) -> (i32, String, String) {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/graphs");
    let words = line.split(' ').map(|word| word.replace('@', examples));
    let done = crate::program().args(words).current_dir(folder).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

#[test]
fn pictures_go_out_and_come_back_frame_by_frame() {
    let folder = tempfile::tempdir().unwrap();
    let (run, read) =
        (|line| trommel(folder.path(), line), |name: &str| std::fs::read(folder.path().join(name)).unwrap());
    assert_eq!(run("run @/raymarch.json --size 40x30 --frames 3 --fps 2 -o in{}.png").0, 0);
    assert_eq!(run("run @/raymarch.json --size 40x30 --time 1 -o later.png").0, 0);
    assert!(read("in0002.png") == read("later.png") && read("in0001.png") != read("later.png"));
    assert_eq!(
        run("run @/blur.json --input source=in{}.png --input radius=0 --frames 2 -o out.png --dump dump.json").0,
        0
    );
    assert!(read("out.png") == read("in0001.png"));
    let dump: Json = serde_json::from_slice(&read("dump.json")).unwrap();
    assert_eq!(
        (&dump["resources"]["picture"]["width"], &dump["resources"]["weights"]["data"][0]),
        (&40.into(), &1.0.into())
    );
}

#[test]
fn bad_documents_and_options_name_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.json"), "\u{feff}{\"entryPoint\": \"main\", \"functions\": [{\"id\": \"main\", \"type\": \"cpu\", \"nodes\": [{\"id\": \"n\", \"op\": \"no\"}]}]}").unwrap();
    for (line, cause) in [
        ("check bad.json", "bad.json: function \"main\", node \"n\": unknown op"),
        ("run missing.json", "cannot read"),
        ("run @/blur.json --input radios=3", "no input \"radios\""),
        ("run @/blur.json --input radius=wide", "expected int"),
        ("run @/blur.json --input source=bad.json", "cannot read bad.json"),
        ("run @/blur.json --size 9000x9", "8192"),
        ("run @/blur.json --size 2x2 --setup bad.json --dump bad.json", "it is an input"),
        ("emit @/../relics.trm --standalone", "is for a shader-graph document"),
    ] {
        let (status, _, messages) = trommel(folder.path(), line);
        assert!(status == 2 && messages.contains(cause), "{line}: {messages}");
    }
    assert!(trommel(folder.path(), "emit @/histogram.json").1.contains("workgroupBarrier"));
}
