//! Teams equal a plain enumeration, and are the same however they are searched.

use std::collections::BTreeSet;
use std::num::NonZero;
use std::time::Duration;

use fastrand::Rng;
use trommel::table::{Contents, Data};
use trommel::{By, Datum, Found, Goal, Members, Overrides, Script, Search, Settings, Team, Tuning};

use crate::agreement::seeds;
use crate::pruning::{cpu, random_gear};
use crate::questions::{PICKS, SCORES, stats};
use crate::{fast_backends, reference};

fn csv(name: &str, text: &str) -> Data {
    Contents { name: name.to_owned(), part: None, bytes: text.into() }.into()
}

fn members(rule: &str, gear: &str, roster: &str) -> Result<Members, trommel::Diagnostic> {
    Members::new(
        &Script::from_text(rule),
        &csv("members.csv", roster),
        &Overrides::default().data("gear", csv("gear.csv", gear)),
    )
}

/// A result's score, and its rows as bits.
fn build(found: &Found<'_>) -> (f64, u64) {
    let items = found.model().picks().iter().flat_map(|pick| found.items(pick));
    let rows = items
        .map(|item| if let Datum::Row { number, .. } = item { 1 << number } else { 0 })
        .fold(0, |all, row| all | row);
    match found.score() {
        Some(Datum::Int(score)) => (score as f64, rows),
        Some(Datum::Real(score)) => (score, rows),
        other => panic!("{other:?} is no score"),
    }
}

/// The highest sum of a value from each list, if some have no rows in common. It goes by the rows that are taken.
fn best_sum(lists: &[&Vec<(f64, u64)>]) -> Option<f64> {
    let mut sums = std::collections::BTreeMap::from([(0, 0.0)]);
    for list in lists {
        let mut next = std::collections::BTreeMap::<u64, f64>::new();
        for (taken, sum) in sums {
            for (value, rows) in list.iter().filter(|(_, rows)| rows & taken == 0) {
                let best = next.entry(taken | rows).or_insert(f64::MIN);
                *best = best.max(sum + value);
            }
        }
        sums = next;
    }
    sums.into_values().reduce(f64::max)
}

fn random_members(random: &mut Rng) -> (Members, By, String) {
    let (by, keyword) =
        (random.choice([By::Total, By::Share]).unwrap(), random.choice(["maximize", "minimize"]).unwrap());
    let scores = [(); 2].map(|()| random.choice(SCORES).unwrap());
    let base = if by == By::Share { 3000 } else { 0 };
    let rule = format!(
        "param taste = 0\nparam least = 0\ntable gear\n{}\n{}require speed >= least\n{keyword} {base} + ({}) + taste * ({})",
        random.choice(PICKS).unwrap(),
        stats(),
        scores[0],
        scores[1]
    );
    let mut roster = "name,weight,taste,least\n".to_owned();
    for member in 0..random.usize(2..=4) {
        let [weight, taste, least] =
            [["", "2", "0.5"], ["", "1", "0.25"], ["-9", "", "2"]].map(|it| random.choice(it).unwrap());
        roster += &format!("m{member},{weight},{taste},{least}\n");
    }
    let rows = random.usize(7..14);
    let gear = random_gear(random, rows);
    (members(&rule, &gear, &roster).unwrap(), by, format!("{rule}\n{roster}{gear}"))
}

fn numbers(team: &mut Team<'_>) -> Vec<u128> {
    team.finish().unwrap().iter().map(Found::number).collect()
}

#[test]
fn random_teams_equal_an_enumeration() {
    let (backends, mut without_team) = (fast_backends(), 0);
    for seed in seeds(0..160) {
        let mut random = Rng::with_seed(seed);
        let (members, by, text) = random_members(&mut random);
        let sign = if text.contains("maximize") { 1.0 } else { -1.0 };
        let mut lists = Vec::new();
        for (model, weight) in members.models().iter().zip(members.weights()) {
            let all: Vec<_> =
                Search::new(model, &cpu().goal(Goal::All)).unwrap().map(|it| build(&it.unwrap())).collect();
            let alone = sign * all.iter().map(|(score, _)| sign * score).fold(f64::MIN, f64::max);
            let factor = sign * weight / if by == By::Share { alone } else { 1.0 };
            lists.push(all.into_iter().map(|(score, rows)| (factor * score, rows)).collect::<Vec<_>>());
        }
        // Without room for lists, each branch takes searches.
        let mut tuning = Tuning::default();
        tuning.most_candidates = random.choice([u128::MAX, 40, 1]).unwrap();
        let mut team = Team::new(&members, by, &reference().tuning(tuning)).unwrap();
        let results = team.finish().unwrap();
        let Some(expected) = best_sum(&lists.iter().collect::<Vec<_>>()) else {
            let unserved: Vec<_> =
                team.unserved().iter().map(|name| &lists[name[1..].parse::<usize>().unwrap()]).collect();
            let without = |left_out: usize| [&unserved[..left_out], &unserved[left_out + 1..]].concat();
            assert!(results.is_empty() && best_sum(&unserved).is_none(), "seed {seed}\n{text}");
            assert!((0..unserved.len()).all(|place| best_sum(&without(place)).is_some()), "seed {seed}\n{text}");
            without_team += 1;
            continue;
        };
        let rows: Vec<_> = results.iter().map(|found| build(found).1).collect();
        assert_eq!(rows.iter().sum::<u64>(), rows.iter().fold(0, |all, own| all | own), "seed {seed}\n{text}");
        assert!(
            (sign * team.total().unwrap() - expected).abs() <= 1e-9 * expected.abs().max(1.0),
            "seed {seed}\n{text}"
        );
        assert_eq!(team.bound(), team.total());
        if seed % 8 == 0 && tuning.most_candidates > 1 {
            let other = if seed % 80 == 0 { backends[0].clone() } else { cpu().threads(NonZero::new(3).unwrap()) };
            let again = numbers(&mut Team::new(&members, by, &other.tuning(tuning)).unwrap());
            assert_eq!(again, results.iter().map(Found::number).collect::<Vec<_>>(), "seed {seed}\n{text}");
        }
    }
    assert!(without_team > 0);
}

const GEAR: &str = "name,power\naxe,5\nknife,2\nstick,1\n";
const RULE: &str = "param skill = 1\nparam least = 0\ntable gear\npick tool from gear\nrequire tool.power >= least\nmaximize skill * tool.power";

#[test]
fn by_priority_each_takes_its_best_in_turn() {
    let crew = members(RULE, GEAR, "name,skill\nnovice,1\nmaster,3\n").unwrap();
    let mut team = Team::new(&crew, By::Priority, &cpu()).unwrap();
    assert_eq!((numbers(&mut team), team.total()), (vec![0, 1], Some(11.0)));
    assert_eq!(team.results().unwrap()[1].alone(), Some(Datum::Int(15)));
    let crew = members(RULE, GEAR, "name,least\nfirst,\nchoosy,4\n").unwrap();
    let mut team = Team::new(&crew, By::Priority, &cpu()).unwrap();
    assert_eq!((numbers(&mut team), team.unserved()), (vec![], vec!["choosy"]));
    assert_eq!(numbers(&mut Team::new(&crew, By::Share, &cpu()).unwrap()), [1, 0]);
    assert_eq!(numbers(&mut Team::new(&crew.clone().sharing("gear").unwrap(), By::Priority, &cpu()).unwrap()), [0, 0]);
}

#[test]
fn cells_are_read_as_their_file_writes_them() {
    let rule = "param rate = 0.5\nparam turns = 1\nparam keen = false\nparam code = \"x\"\ntable gear\npick x[turns] from gear\nshow rate, keen, code";
    let crew =
        members(rule, GEAR, "\u{feff}Name;Rate;turns;keen;code;notes\nAda;1,25;2,0;TRUE;007;\n;;1,00;;;\n").unwrap();
    let shown = |place: usize| {
        let found = Search::new(&crew.models()[place], &reference()).unwrap().next().unwrap().unwrap();
        (
            found.member().unwrap(),
            found.pick("x").unwrap().len(),
            ["rate", "keen", "code"].map(|it| found.shown(it).unwrap()[0]),
        )
    };
    assert_eq!(shown(0), ("Ada", 2, [Datum::Real(1.25), Datum::Bool(true), Datum::Text("007")]));
    assert_eq!(shown(1), ("2", 1, [Datum::Real(0.5), Datum::Bool(false), Datum::Text("x")]));
}

#[test]
fn what_cannot_be_a_team_is_refused() {
    let rosters = [
        ("name,skil\nAda,2\n", "`skill`"),
        ("name,weight\nAda,0\n", "positive"),
        ("name\n", "0 members"),
        ("name,skill\nAda,2\nTotal,2\n", "looks like a total"),
        ("skill\nmuch\n", "member \"1\""),
    ];
    for (roster, cause) in rosters {
        let error = members(RULE, GEAR, roster).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let rules = [
        ("", "one objective"),
        ("maximize 1\nmaximize 2", "one objective"),
        ("maximize -tool.power", "positive score"),
    ];
    for (ending, cause) in rules {
        let crew = members(&format!("table gear\npick tool from gear\n{ending}"), GEAR, "name\nAda\n").unwrap();
        let error = Team::new(&crew, By::Share, &cpu()).and_then(|mut team| team.finish()).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_team_that_is_stopped_has_a_bound_and_resumes() {
    let mut random = Rng::with_seed(5);
    let row = |row: usize| format!("{},{},{},{}\n", row % 3, random.u8(..), random.u8(..), random.u8(..));
    let gear = format!("slot,power,crit,speed\n{}", (0..45).map(row).collect::<String>());
    let rule = format!(
        "param taste = 0\ntable gear\n{}\nmaximize (sum(worn.power) + taste) * sum(worn.crit + worn.speed * taste / 40)",
        PICKS[0]
    );
    let crew = members(&rule, &gear, "taste\n0\n20\n40\n60\n80\n100\n").unwrap();
    let (folder, settings): (_, Settings) = (tempfile::tempdir().unwrap(), cpu());
    let open = |by| Team::with_checkpoint(&crew, by, &settings, folder.path().join("state"), Duration::ZERO);
    let mut team = open(By::Share).unwrap();
    while team.total().is_none() {
        team.step().unwrap();
    }
    let (first, bound) = (team.total().unwrap(), team.bound().unwrap());
    drop(team);
    let mut team = open(By::Share).unwrap();
    assert_eq!(team.total(), Some(first));
    let (best, total) = (numbers(&mut team), team.total().unwrap());
    assert!(first <= total && total <= bound + 1e-9 && best.iter().collect::<BTreeSet<_>>().len() == 6);
    let mut whole = Team::new(&crew, By::Share, &settings).unwrap();
    assert_eq!((numbers(&mut whole), numbers(&mut open(By::Share).unwrap())), (best.clone(), best));
    assert!(open(By::Total).err().unwrap().to_string().contains("another"));
}
