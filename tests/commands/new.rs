//! `new`

use crate::run;

#[test]
fn every_example_works_where_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let names = run(folder.path(), "new").1;
    assert!(names.lines().count() > 20);
    for (place, name) in names.lines().enumerate() {
        let (status, path, messages) = run(folder.path(), &format!("new {name} own{place}"));
        assert!(status == 0 && folder.path().join(path.trim()).is_file(), "{name}: {messages}");
        let (status, _, messages) = run(folder.path(), &format!("check {}", path.trim()));
        assert_eq!((status, messages.as_str()), (0, ""), "{name}");
    }
}

#[test]
fn an_edited_copy_goes_before_the_example_and_is_never_replaced() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(folder.path(), "new genshin").0, 0);
    std::fs::write(folder.path().join("genshin/damage.trm"), "pick x from 0..7").unwrap();
    for (words, cause) in [("new genshin", "is there already"), ("new chess", "there are relics, ")] {
        let (status, _, message) = run(folder.path(), words);
        assert!(status == 2 && message.contains(cause), "{message}");
    }
    assert_eq!(run(folder.path(), "search genshin/damage --count").1, "7\n");
}
