//! The examples of the manual print what it says.

use crate::run;

/// Writes the files of a page and runs its commands, and says how many there were.
fn follow(page: &str) -> usize {
    let book = std::fs::read_to_string(format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"))).unwrap();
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
        // A slow machine, such as an emulated one, may warn of how long it will take.
        let is_warning = |line: &str| line.contains("warning") && !line.contains("at its present rate");
        assert!(!errors.lines().any(is_warning), "{words}: {errors}");
        commands += 1;
    }
    commands
}

#[test]
fn each_recipe_prints_what_the_cookbook_says() {
    assert!(follow("cookbook.md") >= 12);
}

#[test]
fn each_question_prints_what_its_page_says() {
    assert!(follow("questions.md") >= 7);
}
