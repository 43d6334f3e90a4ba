//! Snapshots of what each example compiles to. Review a change as a diff; `INSTA_UPDATE=always` accepts it.

use std::path::{Path, PathBuf};

use trommel::{Goal, Model, Overrides, Settings};

fn examples() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let files =
        folder.read_dir().unwrap().map(|file| file.unwrap().path()).chain([folder.join("star_rail/builds.trm")]);
    files.filter(|path| path.extension().is_some_and(|it| it == "trm")).collect()
}

#[test]
fn the_examples_keep_their_plans_and_shaders() {
    assert!(examples().len() >= 8);
    for path in examples() {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let model = Model::from_file(&path, &Overrides::default()).unwrap();
        let settings = Settings::default();
        if !model.iterates() {
            let plans = |settings: &Settings| trommel::plans(&model, settings).unwrap();
            let both = format!("{}\n\nTo count:\n{}", plans(&settings), plans(&settings.clone().goal(Goal::Count)));
            insta::assert_snapshot!(format!("{name}.plans"), both);
        }
        insta::assert_snapshot!(format!("{name}.wgsl"), trommel::shaders(&model, &settings).unwrap().join("\n"));
    }
}
