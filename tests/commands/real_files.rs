//! Inventories, the relic model, and what is said about doubtful cells.

use std::path::Path;

use crate::run;

fn example() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/star_rail"))
}

#[test]
fn a_scan_becomes_the_example_table() {
    let (status, table, note) = run(example(), "import export.json --max-level");
    assert!(
        status == 0
            && table == std::fs::read_to_string(example().join("relics.csv")).unwrap()
            && note.contains("hidden decimals")
    );
    assert!(table.lines().nth(1).is_some_and(|head| head.contains(",hp,705.6,") && head.ends_with(",Seele")));
}

#[test]
fn a_save_file_is_read_and_other_versions_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let import = |text: &str, options: &str| {
        std::fs::write(folder.path().join("in.json"), text).unwrap();
        run(folder.path(), &format!("import in.json{options}"))
    };
    let save = r#"{"relics": [{"part": "Feet", "set": "=Set", "grade": 4, "enhance": 3, "main": {"stat": "SPD", "value": 6.5256},
        "substats": [{"stat": "ATK%", "value": 3.4560001}], "equippedBy": "1102"}]}"#;
    for (options, speed) in [("", "6.526"), (" --max-level", "16.426")] {
        assert!(import(save, options).1.contains(&format!("r1,Feet,'=Set,4,3,spd,0,0,0,{speed},0,3.456,0,")));
    }
    for (text, cause) in [
        (r#"{"source": "HSR-Scanner", "version": 3, "relics": []}"#, "version 3 of \"HSR-Scanner\""),
        (&save.replace("ATK%", "Luck"), "relic 1: there is no stat \"Luck\""),
    ] {
        let (status, _, message) = import(text, "");
        assert!(status == 2 && message.contains(cause), "{message}");
    }
}

#[test]
fn the_relic_model_obeys_its_filters() {
    let best = |options: &str| {
        let (status, line, messages) =
            run(example(), &format!("search builds.trm --top 1 --format jsonl --backend cpu{options}"));
        assert!(status == 0 && messages.is_empty(), "{messages}");
        serde_json::from_str::<serde_json::Value>(&line).unwrap()
    };
    let (free, slow) = (
        best(""),
        best(" --set min_spd=0 --set max_spd=125 --set body_mains=[\"crit_dmg\"] --set leave_on=[\"Seele\"]"),
    );
    assert!(free["show"]["spd"].as_f64() >= Some(134.0) && slow["show"]["spd"].as_f64() <= Some(125.0));
    assert!(best(" --set team_atk_pct=50 --set stacks=4")["score"].as_f64() > free["score"].as_f64());
    let overrides =
        trommel::Overrides::default().set("min_spd", 0).set("four_piece", "[\"Genius of Brilliant Stars\"]");
    let model = trommel::Model::from_file(example().join("builds.trm"), &overrides).unwrap();
    let found = trommel::Search::new(&model, &Default::default()).unwrap().next().unwrap().unwrap();
    assert_eq!(found.items(&model.shows()[0])[..4], [trommel::Datum::Text("Genius of Brilliant Stars"); 4]);
}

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
