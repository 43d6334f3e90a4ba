//! Each question equals a plain enumeration, however it is searched, stopped or cut into shards.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use trommel::checkpoint::Merge;
use trommel::{Backend, Datum, Error, Found, Goal, Model, Search, Settings, Step, Tuning};
use trommel_space::rounded;

use crate::agreement::{affordable_range, seeds};
use crate::checkpoints::open;
use crate::pruning::{cpu, deeply, random_gear, with_gear};
use crate::random_model::random_model;
use crate::{compile, fast_backends, reference};

/// A number, and the row that it is the best of.
type Answer = Vec<(u128, Option<usize>)>;

#[derive(Clone, Debug, Default)]
struct Question {
    top: Option<usize>,
    pareto: bool,
    per_row: bool,
    within: Option<f64>,
    differ: Option<usize>,
    most_uses: Option<usize>,
}

impl Question {
    fn random(random: &mut Rng, has_rows: bool, has_objective: bool) -> Question {
        let top = Some(random.choice([1, 3, 12, 300]).unwrap());
        let within = random.choice([None, None, Some(0.0), Some(12.5), Some(50.0), Some(250.0)]).unwrap();
        let within = within.filter(|_| has_objective);
        let cut = top.filter(|_| random.u8(..4) == 0);
        let (differ, most_uses) = (Some(random.usize(1..4)), Some(random.usize(1..6)).filter(|_| has_rows));
        match random.u8(..7) {
            0 | 1 if has_objective => Question { top: cut, pareto: true, ..Question::default() },
            2 | 3 if has_rows => Question { top: cut, per_row: true, within, ..Question::default() },
            4 => {
                Question { top, within, differ, most_uses: most_uses.filter(|_| random.bool()), ..Question::default() }
            }
            5 => Question { top, most_uses, ..Question::default() },
            _ => Question { top, within, ..Question::default() },
        }
    }

    fn put(&self, mut settings: Settings) -> Settings {
        settings = self.top.iter().fold(settings, |settings, &top| settings.goal(Goal::Top(top)));
        settings = self.within.into_iter().fold(settings, Settings::within);
        settings = self.differ.into_iter().fold(settings, Settings::differ);
        settings = self.most_uses.into_iter().fold(settings, Settings::most_uses);
        settings = if self.pareto { settings.pareto() } else { settings };
        if self.per_row { settings.per_row("gear") } else { settings }
    }
}

/// A result, as the definitions of the questions see it.
struct Entry {
    number: u128,
    /// More is better. An integer comes with its exact value.
    merits: Vec<(f64, i128)>,
    /// The first of them before it is rounded.
    merit: Option<f64>,
    rows: BTreeSet<usize>,
    items: BTreeSet<String>,
    key: Option<String>,
}

impl Entry {
    fn of(found: &Found<'_>, text: &str) -> Entry {
        let model = found.model();
        let merit = |(score, objective): (Datum<'_>, trommel_space::Objective)| {
            let sign = if objective.maximize { 1 } else { -1 };
            let (real, exact) = match score {
                Datum::Int(score) => (score as f64, score.into()),
                Datum::U64(score) => (score as f64, score.into()),
                Datum::Real(score) => (score, 0),
                other => panic!("{other:?} is no score"),
            };
            (f64::from(sign) * real + 0.0, i128::from(sign) * exact)
        };
        let (mut rows, mut items) = (BTreeSet::new(), BTreeSet::new());
        for pick in model.picks() {
            let line = text.lines().find(|line| line.starts_with(&format!("pick {}", pick.name()))).unwrap();
            let is_unordered = pick.is_array() && !line.ends_with(" ordered") && !line.ends_with(" repeating");
            for (place, item) in found.items(pick).iter().enumerate() {
                items.insert(match item {
                    Datum::Row { number, .. } => (rows.insert(*number), format!("row {number}")).1,
                    _ if is_unordered => format!("{} {item:?}", pick.name()),
                    _ => format!("{}[{place}] {item:?}", pick.name()),
                });
            }
        }
        let exact: Vec<_> = found.scores().zip(model.problem().objectives()).map(merit).collect();
        let (merits, merit) =
            (exact.iter().map(|&(real, whole)| (rounded(real), whole)).collect(), exact.first().map(|it| it.0));
        Entry {
            number: found.number(),
            merits,
            merit,
            rows,
            items,
            key: found.shown("key").map(|key| format!("{key:?}")),
        }
    }

    fn is_as_good_as(&self, other: &Entry) -> bool {
        self.merits.iter().zip(&other.merits).all(|(own, other)| own >= other)
    }
}

/// The answer by the definitions, from every result of a model that only shows its key.
fn enumerated(model: &Model, text: &str, settings: Settings, question: &Question) -> Answer {
    let all = Search::new(model, &settings.goal(Goal::All)).unwrap();
    let mut ranked: Vec<_> = all.map(|found| Entry::of(&found.unwrap(), text)).collect();
    ranked.sort_by(|a, b| b.merits.partial_cmp(&a.merits).unwrap_or(Ordering::Equal));
    if let Some((percent, best)) = question.within.zip(ranked.first().and_then(|best| best.merit)) {
        let least = if best.is_finite() { rounded(best - percent / 100.0 * best.abs()) } else { best };
        ranked.retain(|entry| entry.merits[0].0 >= least);
    }
    let (mut kept, mut answer) = (Vec::<&Entry>::new(), Answer::new());
    let (mut keys, mut uses) = (BTreeSet::new(), BTreeMap::<usize, usize>::new());
    for entry in &ranked {
        if answer.len() >= question.top.unwrap_or(usize::MAX) {
            break;
        } else if question.pareto && kept.iter().any(|other| other.is_as_good_as(entry)) {
            continue;
        }
        kept.extend(question.pareto.then_some(entry));
        let is_far = |other: &&Entry| question.differ.is_none_or(|n| entry.items.difference(&other.items).count() >= n);
        let is_free = |row: &usize| question.most_uses.is_none_or(|most| uses.get(row).is_none_or(|&uses| uses < most));
        if question.per_row {
            let fresh = entry.rows.iter().filter(|&&row| uses.insert(row, 1).is_none());
            answer.extend(fresh.map(|&row| (entry.number, Some(row))));
        } else if entry.key.as_ref().is_none_or(|key| keys.insert(key))
            && kept.iter().all(is_far)
            && entry.rows.iter().all(is_free)
        {
            entry.rows.iter().for_each(|&row| *uses.entry(row).or_default() += 1);
            kept.extend((!question.pareto).then_some(entry));
            answer.push((entry.number, None));
        }
    }
    answer.truncate(question.top.unwrap_or(usize::MAX));
    answer
}

fn read(search: Search<'_>) -> Answer {
    search.map(|found| found.map(|found| (found.number(), found.row())).unwrap()).collect()
}

/// The ways to pick rows of `gear`, each of which names them `worn`.
pub const PICKS: [&str; 8] = [
    "pick a from gear where slot == 0\npick b from gear where slot == 1\npick c from gear where slot == 2\nlet worn = [a, b, c]",
    "pick a from gear where slot == 0\npick b from gear\npick c from gear\nlet worn = [a, b, c]",
    "pick a from gear where slot < 2\npick b from gear where slot > 0\nrequire a != b\nlet worn = [a, b]",
    "pick a from gear where slot == 0\npick rest[2] from gear\nlet worn = [a, rest]",
    "pick worn[3] from gear where slot < 2 ordered",
    "pick worn[3] from gear repeating unordered",
    "pick worn[1..=3] from gear where slot < 2",
    "pick worn[2] from gear",
];

pub const SCORES: [&str; 8] = [
    "power + 2 * crit",
    "speed",
    "gems",
    "min(power, 3)",
    "(20 + power) * (1 + min(crit, 6) / 10 * (3 + gems) / 7)",
    "(20 + power) * (11 + crit) / 3 - 9 * speed",
    "(9 + power) / (9 + speed)",
    "count(worn.set == \"x\") * 1.5 - gems / 3",
];

pub fn stats() -> String {
    ["power", "crit", "speed", "gems"].map(|stat| format!("let {stat} = sum(worn.{stat})\n")).concat()
}

/// A question, a model for it, and the same model with its key only shown.
fn random_case(random: &mut Rng) -> (Question, [Model; 2], String) {
    let mut text = format!("table gear\n{}\n{}", random.choice(PICKS).unwrap(), stats());
    let extras = [
        "",
        "",
        "require speed >= 2\n",
        "require gems % 2 == 1\n",
        "pick dial[2] from [1, 1, 4]\nrequire sum(dial) > gems\n",
    ];
    text += random.choice(extras).unwrap();
    let objectives = random.choice([0, 1, 1, 2, 2, 2, 3]).unwrap();
    for _ in 0..objectives {
        text += &format!("{} {}\n", random.choice(["maximize", "minimize"]).unwrap(), random.choice(SCORES).unwrap());
    }
    let (question, rows) = (Question::random(random, true, objectives > 0), random.usize(7..15));
    let gear = random_gear(random, rows);
    let key = random.choice(["gems", "int(speed) % 3"]).filter(|_| !question.per_row && random.u8(..4) == 0);
    let shown = key.map_or(text.clone(), |key| format!("{text}show key = {key}\n"));
    let text = key.map_or(text, |key| format!("{shown}distinct {key}\n"));
    (question, [with_gear(&text, &gear), with_gear(&shown, &gear)], text)
}

#[test]
fn random_questions_equal_an_enumeration() {
    let backends = fast_backends();
    for seed in seeds(0..700) {
        let mut random = Rng::with_seed(seed);
        let (question, [model, plain], text) = random_case(&mut random);
        let size = model.problem().space.size();
        let range = if random.u8(..5) == 0 { size / 3..size - size / 7 } else { 0..size };
        let backend = match seed % 40 {
            0 => backends[0].clone(),
            1..5 => reference(),
            _ => cpu(),
        };
        let settings = question.put(deeply(&mut random, backend.range(range.clone())));
        let expected = enumerated(&plain, &text, cpu().range(range), &question);
        assert_eq!(read(Search::new(&model, &settings).unwrap()), expected, "seed {seed}\n{text}{question:?}");
    }
}

#[test]
fn random_models_with_more_objectives_answer_as_the_interpreter_does() {
    for seed in seeds(0..200) {
        let mut random = Rng::with_seed(seed);
        let (_, mut text) = random_model(&mut random);
        let names: Vec<_> = text
            .lines()
            .filter_map(|line| line.strip_prefix("let v")?.split_once(' '))
            .map(|it| it.0.to_owned())
            .collect();
        text += &format!("{} v{}\n", random.choice(["maximize", "minimize"]).unwrap(), random.choice(&names).unwrap());
        let (model, question) = (compile(&text), Question::random(&mut random, false, true));
        let range = affordable_range(&mut random, &model);
        let settings = question
            .put(deeply(&mut random, cpu().range(range.start..range.start + (range.end - range.start).div_ceil(8))));
        let answer = |settings: &Settings| {
            Search::new(&model, settings)?.map(|it| Ok(it?.number())).collect::<Result<Vec<_>, Error>>()
        };
        assert_eq!(
            answer(&settings),
            answer(&settings.clone().backend(Backend::Reference)),
            "seed {seed}\n{text}{question:?}"
        );
    }
}

#[test]
fn random_questions_resume_and_merge() {
    for seed in seeds(1000..1120) {
        let mut random = Rng::with_seed(seed);
        let (question, [model, plain], text) = random_case(&mut random);
        let expected = enumerated(&plain, &text, cpu(), &question);
        let (folder, settings) = (tempfile::tempdir().unwrap(), question.put(deeply(&mut random, cpu())));
        let path = folder.path().join("state");
        for _ in 0..4 {
            let mut search = open(&path, &model, &settings);
            for _ in 0..random.u8(1..4) {
                search.step().unwrap();
            }
        }
        for _ in 0..2 {
            assert_eq!(read(open(&path, &model, &settings)), expected, "seed {seed}\n{text}{question:?}");
        }
        if question.differ.or(question.most_uses).is_some() || question.within > Some(100.0) {
            let refusal = Search::new(&model, &settings.shard(1, 3)).err().unwrap();
            assert!(refusal.to_string().contains("cannot be merged"), "{refusal}");
            continue;
        }
        let paths = [1, 2, 3].map(|shard| folder.path().join(shard.to_string()));
        for (shard, path) in (1..).zip(&paths) {
            open(path, &model, &settings.clone().shard(shard, 3)).finish().unwrap();
        }
        assert_eq!(
            read(Merge::open(&paths).unwrap().search(&model).unwrap()),
            expected,
            "seed {seed}\n{text}{question:?}"
        );
    }
}

#[test]
fn ties_in_an_earlier_objective_are_not_enumerated() {
    let rule =
        "pick x[6] from 0..1000 repeating\nrequire sum(x) <= 3000\nmaximize min(sum(x), 100)\nmaximize x[5] - x[0]";
    for (ending, second) in [("\nminimize x[1]", [0, 0, 0, 0, 1, 999]), ("\ndistinct x[2] % 2", [0, 0, 1, 0, 0, 999])] {
        let model = compile(&format!("{rule}{ending}"));
        let best = read(Search::new(&model, &cpu().goal(Goal::Top(2))).unwrap());
        let positions: Vec<_> = best.iter().map(|&(number, _)| model.problem().space.positions(number)).collect();
        assert_eq!(positions, [[0, 0, 0, 0, 0, 999], second]);
    }
}

#[test]
fn a_front_of_a_huge_space_is_found_and_counted() {
    let model =
        compile("pick x[8] from 0..10_000 repeating\nrequire sum(x) <= 40\nmaximize x[0] + 2 * x[1]\nmaximize x[7]");
    let front: Vec<_> =
        Search::new(&model, &cpu().pareto()).unwrap().map(|it| it.unwrap().scores().collect::<Vec<_>>()).collect();
    assert_eq!(front, (0..=40).map(|last| vec![Datum::Int(80 - 2 * last), Datum::Int(last)]).collect::<Vec<_>>());
    assert_eq!(Search::new(&model, &cpu().pareto().goal(Goal::Count)).unwrap().finish().unwrap().results, 41);
}

#[test]
fn a_sweep_that_is_sieved_by_a_long_front_loses_none_of_it() {
    let picks = "pick a from 0..150\npick b from 0..150\n";
    let scores = [
        "minimize (a / 150 - 0.2) ** 2 + (b / 150 - 0.3) ** 2\nminimize (a / 150 - 0.8) ** 2 + (b / 150 - 0.9) ** 2",
        "maximize (a * 37 + b) % 211 - b // 9\nminimize (a * 37 + b) % 211 * 0.5 + a % 3",
    ];
    let question = Question { pareto: true, ..Question::default() };
    let mut tuning = Tuning::default();
    tuning.most_candidates = 2000;
    for text in scores.map(|scores| format!("{picks}{scores}")) {
        let (model, settings) = (compile(&text), cpu().pareto().prune(false).tuning(tuning));
        let expected = enumerated(&model, &text, cpu(), &question);
        assert!(expected.len() > 100);
        assert_eq!(read(Search::new(&model, &settings).unwrap()), expected);
    }
}

#[test]
fn a_stopped_question_gives_what_it_has() {
    let model =
        compile("pick s: u64 from 0..2 ** 60\nlet h = s * 0x9E3779B97F4A7C15\nmaximize h ^ h >> 29\nminimize h % 1000");
    for settings in [cpu().pareto(), cpu().goal(Goal::Top(5)), cpu().goal(Goal::Top(5)).differ(1)] {
        let mut search = Search::new(&model, &settings).unwrap();
        while search.leaders().unwrap().is_empty() {
            assert!(matches!(search.step().unwrap(), Step::Worked));
        }
        let leaders: Vec<_> = search.leaders().unwrap().iter().map(|found| (found.number(), None)).collect();
        search.stop();
        assert!(search.progress().covered < search.progress().candidates);
        assert_eq!(read(search), leaders);
    }
}

#[test]
fn senseless_questions_are_refused() {
    let ranked = with_gear("table gear\npick a from gear\nmaximize a.power", "power\n1\n");
    let plain = compile("pick x from 0..9");
    let cases = [
        (&plain, cpu().pareto(), "needs `maximize`"),
        (&plain, cpu().within(3.0), "needs `maximize`"),
        (&plain, cpu().differ(1), "say how many"),
        (&plain, cpu().goal(Goal::Top(3)).most_uses(1), "picks none"),
        (&ranked, cpu().per_row("gaer"), "it picks from `gear`"),
        (&ranked, cpu().per_row("gear").pareto(), "not both"),
        (&ranked, cpu().pareto().differ(2), "not from a front"),
        (&ranked, cpu().within(f64::NAN), "percentage"),
        (&ranked, cpu().differ(0), "at least 1"),
    ];
    for (model, settings, cause) in cases {
        let error = Search::new(model, &settings).err().unwrap();
        assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
    }
}
