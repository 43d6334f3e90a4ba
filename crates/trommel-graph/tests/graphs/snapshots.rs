//! The WGSL of each example, so that a change to generated code is reviewed as a diff.

use std::path::Path;

use crate::*;

#[test]
fn the_wgsl_of_the_examples() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/graphs");
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let wgsl = Document::from_file(&path).unwrap().shaders().unwrap().join("\n");
        insta::assert_snapshot!(name, wgsl);
    }
}
