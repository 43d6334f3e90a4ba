//! What games export, as a table.

use serde_json::{Value, json};

use crate::run;

/// Runs a command beside `in.json`, and beside `m.trm`, which has it as the table `t`.
fn with(export: &Value, rule: &str, words: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.json"), export.to_string()).unwrap();
    std::fs::write(folder.path().join("m.trm"), format!("table t = \"in.json\"\n{rule}")).unwrap();
    run(folder.path(), words)
}

/// The cells of each row that are not zero, and the messages.
fn imported(export: &Value, options: &str) -> (Vec<String>, String) {
    let (status, table, messages) = with(export, "", &format!("import in.json{options}"));
    assert_eq!(status, 0, "{messages}");
    let table = trommel::table::Table::parse(&table, trommel::table::Format::Csv).unwrap();
    ((0..table.rows()).map(|row| table.describe(row)).collect(), messages)
}

fn scanned(slot: &str, level: u32, main: &str, substats: Value) -> Value {
    json!({"name": "Broken Keel", "slot": slot, "rarity": 5, "level": level, "mainstat": main, "substats": substats})
}

#[test]
fn every_format_of_star_rail_gives_the_same_row() {
    let substats = json!([{"key": "HP_", "value": 3.4559999}, {"key": "DEF", "value": 19}]);
    let first = json!({"setKey": "Pan-Galactic Commercial Enterprise", "slotKey": "Link Rope", "rarity": 5, "level": 3,
        "mainStatKey": "ATK", "subStats": substats, "location": "Seele"});
    let set = "Pan-Cosmic Commercial Enterprise";
    let second = json!({"set": set, "slot": "Link Rope", "rarity": 5, "level": 3, "mainstat": "ATK",
        "substats": substats, "location": "Seele"});
    let fourth = json!({"name": set, "slot": "Link Rope", "rarity": 5, "level": 3, "mainstat": "ATK", "substats": substats,
        "preview_substats": [{"key": "SPD", "value": 2}], "location": "1102"});
    let saved = json!({"set": set, "part": "LinkRope", "grade": 5, "enhance": 3, "main": {"stat": "ATK%", "value": 14.1696},
        "substats": [{"stat": "HP%", "value": 3.456}, {"stat": "DEF", "value": 19}], "equippedBy": "1102b1"});
    for (export, is_scan) in [
        (json!({"relics": [first]}), true),
        (json!({"source": "HSR_Scanner", "version": 2, "relics": [second]}), true),
        (json!({"source": "HSR-Scanner", "version": 4, "relics": [fourth]}), true),
        (json!({"source": "reliquary_archiver", "version": 3, "relics": [second]}), false),
        (json!({"source": "reliquary_archiver", "version": 4, "relics": [fourth]}), false),
        (json!({"relics": [saved], "characters": [{"id": "1102b1"}]}), false),
    ] {
        for (options, main) in [("", 14.17), (" --max-level", 43.2)] {
            let (rows, messages) = imported(&export, options);
            let stats = format!("main atk_pct, def 19, hp_pct 3.456, atk_pct {main}");
            assert_eq!(rows, [format!("id r1, part LinkRope, set {set}, grade 5, level 3, {stats}, worn_by Seele")]);
            assert_eq!((messages.contains("hidden decimals"), messages.contains("warning")), (is_scan, false));
        }
    }
}

#[test]
fn artifacts_get_the_main_stat_of_their_level() {
    let artifact = |slot, main, rarity, level| {
        json!({"setKey": "=Gambler", "slotKey": slot, "rarity": rarity, "level": level, "mainStatKey": main, "location": null,
            "substats": [{"key": "", "value": 0}], "unactivatedSubstats": [{"key": "def", "value": 16}]})
    };
    let artifacts =
        [("flower", "hp", 1, 2), ("plume", "atk", 4, 7), ("sands", "eleMas", 5, 13), ("goblet", "geo_dmg_", 3, 5)];
    let export =
        json!({"format": "GOOD", "version": 2, "artifacts": artifacts.map(|it| artifact(it.0, it.1, it.2, it.3))});
    for (options, mains) in [
        ("", ["hp 227", "atk 125", "elemental_mastery 131", "geo_dmg 12.7"]),
        (" --max-level", ["hp 324", "atk 232", "elemental_mastery 186.5", "geo_dmg 23.1"]),
    ] {
        let (rows, messages) = imported(&export, options);
        assert_eq!(messages, "");
        for (row, main) in rows.iter().zip(mains) {
            assert!(row.contains("set '=Gambler") && row.ends_with(&format!("worn_by nobody, {main}")), "{row}");
        }
    }
}

#[test]
fn misread_items_are_kept_and_named() {
    let relics = [
        scanned("Head", 15, "HP", json!([{"key": "SPD", "value": 72}])),
        scanned("Feet", 45, "SPD", json!([])),
        scanned("Hand", 0, "DEF", json!([{"key": "Luck", "value": 1}, {"key": "SPD", "value": null}])),
        scanned("Link Rope", 0, "Ice DMG Boost", json!([])),
        json!(null),
        scanned("Head", 15, "HP", json!([{"key": "SPD", "value": 15.6}])),
    ];
    let export = json!({"source": "HSR-Scanner", "version": 4, "relics": relics});
    let (rows, messages) = imported(&export, "");
    assert!(rows.len() == 6 && rows[0].contains("spd 72") && rows[1].contains("level 45, main spd, spd 25.032"));
    let (status, count, warning) = with(&export, "pick x from t", "search m.trm --count");
    assert_eq!((status, count.as_str()), (0, "6\n"));
    for misread in [
        "r1 has spd 72, which no substat can be",
        "r2 has level 45, which must be from 0 to 15",
        "r3 has the main stat def, which no Hands has, and the unknown stat \"Luck\", and no number for spd",
        "r4 has the main stat ice_dmg, which no LinkRope has",
        "r5 has no slot, and no set",
    ] {
        assert!(messages.contains(misread) && warning.contains(misread), "{misread}: {messages}");
    }
    assert!(!messages.contains("r6"));
}

#[test]
fn another_file_is_told_what_is_supported() {
    for (export, cause) in [
        (json!({"source": "HSR-Scanner", "version": 5, "relics": []}), "version 5 of \"HSR-Scanner\""),
        (json!({"format": "GOOD", "version": 4, "artifacts": []}), "version 4 of \"GOOD\""),
        (json!({"format": "GOOD", "version": 1}), "without a list of `artifacts`"),
        (json!({"relics": [{"age": 900}]}), "none of its `relics`"),
        (json!([1, 2]), "no list of `relics`"),
    ] {
        let (status, _, message) = with(&export, "", "import in.json");
        assert!(status == 2 && message.contains(cause) && message.contains("reliquary_archiver"), "{message}");
    }
}

#[test]
fn a_model_reads_an_export_as_its_table_or_by_its_own_fields() {
    let export = json!({"relics": [scanned("Feet", 0, "SPD", json!([{"key": "HP", "value": 38}]))]});
    let shown = |rule: &str, table: &str| {
        let words = format!("search m.trm --format csv --table t=in.json{table}");
        with(&export, &format!("pick x from t\nshow y = {rule}"), &words).1.replace("number,x,y\n", "")
    };
    assert_eq!(shown("x.spd", ""), "0,r1,4.032\n");
    assert_eq!(shown("x.spd", "#max-level"), "0,r1,25.032\n");
    for table in ["", "#relics"] {
        assert_eq!(shown("x.mainstat", table), "0,Broken Keel,SPD\n");
    }
}
