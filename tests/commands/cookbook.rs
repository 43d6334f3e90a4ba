//! The recipes of the cookbook print what it says.

use crate::run;

#[test]
fn each_recipe_prints_what_the_cookbook_says() {
    let book = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/cookbook.md")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut commands = 0;
    for (kind, text) in book.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        if let Some((_, name)) = kind.split_once(' ') {
            std::fs::write(folder.path().join(name), text).unwrap();
            continue;
        }
        let (words, expected) = text.strip_prefix("$ trommel ").unwrap().split_once('\n').unwrap();
        let (status, output, errors) = run(folder.path(), words);
        assert_eq!((status, output.as_str()), (0, expected), "{words}: {errors}");
        assert!(!errors.contains("warning"), "{words}: {errors}");
        commands += 1;
    }
    assert!(commands >= 12);
}
