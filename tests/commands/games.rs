//! The models of Honkai: Star Rail and Genshin Impact.

use std::path::Path;

use serde_json::{Value, json};
use trommel::{Datum, Explanation, Model, Overrides};

use crate::run;

fn example() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/star_rail"))
}

/// A model with its params, given as `name=value;...`, and an export that has just one build.
fn model(name: &str, params: &str, export: &Value) -> Model {
    let contents = trommel::table::Contents { name: "in.json".into(), part: None, bytes: export.to_string().into() };
    let table = if name.starts_with("genshin") { "artifacts" } else { "relics" };
    let mut overrides = Overrides::default().data(table, contents.into());
    for (name, value) in params.split(';').filter_map(|param| param.split_once('=')) {
        overrides = overrides.set(name, value);
    }
    Model::from_file(name, &overrides).unwrap_or_else(|error| panic!("{error}"))
}

/// Checks some `let`s of that build, or its `score`.
#[track_caller]
fn check(model: &Model, figures: &[(&str, f64)]) {
    let explanation = Explanation::new(model, 0).unwrap();
    for &(name, expected) in figures {
        let step = explanation.steps().find(|(step, _)| step.name() == format!("let {name}"));
        let found = match step.map_or(explanation.candidate().score().unwrap(), |(_, items)| items[0]) {
            Datum::Real(value) => value,
            Datum::Int(value) => value as f64,
            other => panic!("{name} is {other:?}"),
        };
        assert!((found - expected).abs() <= 0.001 + 1e-6 * expected, "{name} is {found}, and not {expected}");
    }
}

/// Four relics of one set and two of another, with these main stats from the body on, and all substats on the head.
fn relics(sets: [&str; 2], mains: [&str; 4], substats: &[(&str, f64)]) -> Value {
    let slots = ["Head", "Hands", "Body", "Feet", "Planar Sphere", "Link Rope"];
    let relic = |(place, main): (usize, &str)| {
        let own = substats.iter().filter(|_| place == 0).map(|(key, value)| json!({"key": key, "value": value}));
        json!({"name": sets[place / 4], "slot": slots[place], "rarity": 5, "level": 15, "mainstat": main,
            "substats": own.collect::<Value>()})
    };
    let relics: Value = ["HP", "ATK"].into_iter().chain(mains).enumerate().map(relic).collect();
    json!({"relics": relics})
}

/// The figures are those of a test of github.com/fribbels/hsr-optimizer (MIT), at fefafad.
#[test]
fn anaxa_has_the_figures_of_another_optimizer() {
    let rolls = [
        ("HP_", 43.2),
        ("ATK_", 43.2),
        ("DEF_", 54.0),
        ("SPD", 26.0),
        ("CRIT Rate_", 32.4),
        ("CRIT DMG_", 64.8),
        ("Effect Hit Rate_", 43.2),
        ("Effect RES_", 43.2),
        ("Break Effect_", 64.8),
    ];
    let mains = ["CRIT DMG", "SPD", "Wind DMG Boost", "ATK"];
    let export = relics(["Scholar Lost in Erudition", "Rutilant Arena"], mains, &rolls);
    let own = "character=Anaxa;light_cone=Life Should Be Cast to Flames";
    let sheet = model("star_rail/effective_hp", &format!("{own};limits_on=sheet"), &export);
    check(&sheet, &[("atk", 2848.465), ("hp", 3651.268), ("def", 1674.080), ("spd", 148.032), ("score", 8966.499)]);
    check(&sheet, &[("crit_rate", 65.4), ("crit_dmg", 179.6), ("break_effect", 64.8)]);
    let team =
        "team_atk=2973.895;team_crit_rate=66;team_crit_dmg=321.8;team_dmg=462.4;team_def_shred=84;penetration=44";
    let hit = model("star_rail/damage", &format!("{own};{team};ability=basic;multiplier=1.1;final_dmg=30"), &export);
    check(&hit, &[("atk", 5822.360), ("crit_rate", 131.4), ("crit_dmg", 501.4), ("score", 352_794.56)]);
    check(&model("star_rail/break", &format!("{own};{team}"), &export), &[("score", 35_680.36)]);
}

#[test]
fn conditions_on_stats_are_computed_in_their_order() {
    // The ornaments lift break effect past both thresholds of the four pieces, if the speed is there.
    let sets = ["Iron Cavalry Against the Scourge", "Talia: Kingdom of Banditry"];
    let export = relics(sets, ["HP", "SPD", "HP", "Break Effect"], &[("Break Effect_", 135.0)]);
    for (params, effect, ignored) in [("team_spd=5", 251.8, 0.25), ("team_spd=4", 231.8, 0.1)] {
        let damage = 376.75533 * 20.0 * (1.0 + effect / 100.0) * 100.0 / (115.0 * (1.0 - ignored) + 100.0);
        check(&model("star_rail/super_break", params, &export), &[("break_effect", effect), ("score", damage)]);
    }
    // This set tests the sheet's speed, after its own loss of 8%.
    let export = relics(["Poet of Mourning Collapse", "Broken Keel"], ["HP"; 4], &[]);
    for (params, crit_rate) in [("team_spd=50", 25.0), ("character=Gepard", 37.0)] {
        check(&model("star_rail/damage", params, &export), &[("crit_rate", crit_rate)]);
    }
}

#[test]
fn the_other_goals_follow_their_formulas() {
    let sets = ["Knight of Purity Palace", "Pan-Cosmic Commercial Enterprise"];
    let export = relics(sets, ["Outgoing Healing Boost", "DEF", "DEF", "DEF"], &[]);
    let figures = |goal: &str, params: &str| model(&format!("star_rail/{goal}"), params, &export);
    // The cone is of his path, and gives 32% at its third superimposition. His traces give 12.5%.
    let def = (654.885 + 595.35) * (1.0 + 0.125 + 0.32 + 0.15 + 3.0 * 0.54);
    let gepard = "character=Gepard;light_cone=Moment of Victory;superimposition=3";
    check(&figures("shield", gepard), &[("def", def), ("score", (0.24 * def + 320.0) * 1.2)]);
    check(
        &figures("healing", "multiplier=0;flat=100;light_cone=Moment of Victory"),
        &[("effect_hit", 10.0), ("score", 134.561)],
    );
    let atk = 679.14 * (1.0 + 0.28 + 0.25 * 0.28) + 352.8;
    check(&figures("dot", "character=Kafka"), &[("score", atk * (1.28 * 0.7) * 100.0 / 215.0 * 0.9)]);
}

#[test]
fn reactions_and_sets_of_genshin_follow_their_formulas() {
    let artifacts = |sets: [&str; 5]| {
        let mains = [
            ("flower", "hp"),
            ("plume", "atk"),
            ("sands", "enerRech_"),
            ("goblet", "pyro_dmg_"),
            ("circlet", "eleMas"),
        ];
        let artifact = |(set, (slot, main))| json!({"setKey": set, "slotKey": slot, "rarity": 5, "level": 20, "mainStatKey": main, "substats": []});
        json!({"format": "GOOD", "artifacts": sets.into_iter().zip(mains).map(artifact).collect::<Value>()})
    };
    let (emblem, fury) = ("EmblemOfSeveredFate", "ThunderingFury");
    let (mastery, atk, rest) = (96.0 + 186.5, 735.0 + 311.0, 1.025 * 190.0 / 390.0 * 0.9);
    let four = artifacts([emblem, emblem, fury, emblem, emblem]);
    let hit = 2.0 * atk * (1.0 + 0.466 + 0.25 * 2.178) * rest;
    check(&model("genshin/damage", "", &four), &[("recharge", 217.8), ("score", hit)]);
    let amplified = hit * 1.5 * (1.0 + 2.78 * mastery / (mastery + 1400.0));
    check(&model("genshin/damage", "reaction=vaporize", &four), &[("score", amplified)]);
    let pairs = artifacts([emblem, emblem, fury, fury, "Gambler"]);
    let added = 1.15 * 1446.8535 * (1.0 + 5.0 * mastery / (mastery + 1200.0));
    let aggravated = model("genshin/damage", "reaction=aggravate;element=electro", &pairs);
    check(&aggravated, &[("recharge", 217.8), ("score", (2.0 * atk + added) * 1.15 * rest)]);
    let bloom = 3.0 * 1446.8535 * (1.4 + 16.0 * mastery / (mastery + 2000.0)) * 1.1;
    check(&model("genshin/reaction", "team_res_shred=30", &artifacts([fury; 5])), &[("score", bloom)]);
}

#[test]
fn every_model_runs_without_a_checkout_and_prunes_rightly() {
    let folder = tempfile::tempdir().unwrap();
    for name in trommel::table::examples::models().filter(|name| name.contains('/')) {
        let question = if name.contains("_by_") { "--pareto" } else { "--top 20" };
        let words = format!("search {name} {question} --backend cpu");
        let (status, table, messages) = run(folder.path(), &words);
        assert!(status == 0 && messages.is_empty() && table.contains("worn_by"), "{name}: {messages}");
        assert_eq!(run(folder.path(), &format!("{words} --no-prune")).1, table, "{name}");
    }
}

#[test]
fn each_game_has_a_team_and_items_to_spare() {
    let folder = tempfile::tempdir().unwrap();
    for (game, table, slots) in [("star_rail", "relics", 6), ("genshin", "artifacts", 5)] {
        let common = format!("{game}/damage --members examples:/{game}/team.csv --backend cpu");
        let (status, team, messages) = run(folder.path(), &format!("team {common}"));
        let equipped: std::collections::HashSet<_> = team.lines().filter(|line| line.starts_with("  id ")).collect();
        assert!(status == 0 && messages.is_empty() && equipped.len() == 4 * slots, "{team}{messages}");
        let rows = |question: &str| -> Vec<u64> {
            let lines = run(folder.path(), &format!("search {common} {question} {table} --within 3 --format jsonl")).1;
            lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["row"].as_u64().unwrap()).collect()
        };
        let (used, unused) = (rows("--per-row"), rows("--unused"));
        let all = 1..=if slots == 6 { 60 } else { 80 };
        assert!(!unused.is_empty() && unused == all.filter(|row| !used.contains(row)).collect::<Vec<_>>());
    }
}

#[test]
fn the_gain_is_over_what_is_worn() {
    let gain = |options: &str| {
        let line = run(example(), &format!("search damage.trm --top 1 --format jsonl{options}")).1;
        let result: Value = serde_json::from_str(&line).unwrap();
        (result["score"].as_f64().unwrap(), result["show"]["gain_pct"].as_f64())
    };
    let ((best, percent), (worn, none)) = (gain(""), gain(" --set leave_on=nobody"));
    assert_eq!((percent, none), (Some((1000.0 * (best / worn - 1.0)).round() / 10.0), Some(0.0)));
    assert_eq!(gain(" --set character=Kafka").1, None);
}

#[test]
fn unknown_sets_and_names_are_reported() {
    let strange = model("star_rail/damage", "", &relics(["Newly Minted", "Broken Keel"], ["HP"; 4], &[]));
    let warnings: Vec<_> = strange.warnings().iter().map(|warning| warning.message()).collect();
    assert_eq!(warnings, ["`sets.name` lacks 4 of the 6 items of `relics.set`: \"Newly Minted\" (4)"]);
    for (words, cause) in [
        ("star_rail/damage --set character=Sele", "did you mean `Seele`?"),
        ("star_rail/damage --set superimposition=6", "`1 <= superimposition <= 5` does not hold"),
        ("genshin/damage --set reaction=spread", "`element_has_reaction` does not hold"),
        ("star_rail/damge", "did you mean `star_rail/damage`?"),
    ] {
        let (status, _, message) = run(example(), &format!("search {words}"));
        assert!(status == 2 && message.contains(cause), "{message}");
    }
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
