//! Tables as people have them, and what is said about doubtful cells.

use crate::run;

#[test]
fn doubtful_cells_and_texts_are_reported() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(
        folder.path().join("t.csv"),
        "Gear\n\n Slot ;Max Weight;Share\nhead;1,5;10%\nfeet;n/a;5%\nfeet;2;5%\nHead.;2;5%\n",
    )
    .unwrap();
    for (rule, cause) in [
        ("pick x from t where slot == \"haed\"", "did you mean `head`?"),
        ("pick x from t\nrequire x.slot != \"Feet\"", "no row of `t` has \"Feet\" as its `Slot`"),
        ("pick x from t where slot == \"head\"", "row 4 of `t` has \"Head.\""),
        ("pick x from t where share > 50", "no row meets"),
        ("pick x from t\nshow x.share", "12.5% is read as 12.5"),
        ("pick x from t\nshow x.max_weight", "its row 2 holds \"n/a\""),
    ] {
        std::fs::write(folder.path().join("m.trm"), format!("table t = \"t.csv\"\n{rule}")).unwrap();
        let (status, _, warnings) = run(folder.path(), "check m.trm");
        assert!(status == 0 && warnings.contains(cause), "{rule}: {warnings}");
    }
}

#[test]
fn rows_that_share_a_name_are_told_apart_by_their_ids() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), "id,name,power\nk1,Ring,3\nk2,Ring,2\nk3,Cap,1\n").unwrap();
    std::fs::write(folder.path().join("m.trm"), "table t = \"t.csv\"\npick x from t\nmaximize x.power").unwrap();
    let output = |words| run(folder.path(), words).1;
    assert_eq!(output("search m.trm"), "number  score  x\n     0      3  k1\n     1      2  k2\n     2      1  Cap\n");
    assert_eq!(output("search m.trm --format csv"), "number,score,x,x.id\n0,3,Ring,k1\n1,2,Ring,k2\n2,1,Cap,k3\n");
    assert!(output("explain m.trm --pick x=k2").starts_with("number  1\npick x  k2\n"));
}

#[test]
fn a_list_of_keys_and_values_gives_columns() {
    let folder = tempfile::tempdir().unwrap();
    let rows = r#"[{"own": {"hp": 7}, "stats": [{"key": "ATK", "value": 1}, {"key": "ATK_", "value": 2.5}, {"key": "hp", "value": 9}]},
        {"own": {"hp": 8}, "stats": [{"key": "Crit Rate", "value": 4}, {"key": "", "value": 0}, {"key": "x", "value": 1}, {"key": "x", "value": 2}]}]"#;
    std::fs::write(folder.path().join("t.json"), rows).unwrap();
    let show = |shown: &str| {
        std::fs::write(folder.path().join("m.trm"), format!("table t = \"t.json\"\npick r from t\nshow {shown}"))
            .unwrap();
        run(folder.path(), "search m.trm --format csv --backend cpu")
    };
    let expected = "number,r,a,b,c,d,e\n0,1,1,2.5,0,7,ATK\n1,2,0,0.0,4,8,Crit Rate\n";
    assert_eq!(
        show("a = r.atk, b = r.ATK_, c = r.crit_rate, d = r.hp, e = r.stats_0_key"),
        (0, expected.into(), "".into())
    );
    assert!(show("r.x").2.contains("row 2 has the key \"x\" twice"));
}
