//! Completions and man pages.

use crate::run;

#[test]
fn completions_and_man_pages_name_the_options() {
    let folder = tempfile::tempdir().unwrap();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let (status, script, _) = run(folder.path(), &format!("completions {shell}"));
        assert!(status == 0 && script.contains("checkpoint-every"), "{shell}");
    }
    assert!(run(folder.path(), "manual").1.contains(".TH trommel 1"));
    assert_eq!(run(folder.path(), "manual man").0, 0);
    let page = std::fs::read_to_string(folder.path().join("man/trommel-search.1")).unwrap();
    assert!(page.contains("pareto") && !page.contains("mishap"), "{page}");
}
