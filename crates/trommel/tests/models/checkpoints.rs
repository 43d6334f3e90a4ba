//! Checkpoints and merging, through the library.

use std::time::Duration;

use fastrand::Rng;
use trommel::checkpoint::{Checkpoint, Merge};
use trommel::{Backend, Error, Goal, Model, Search, Settings, Step, Tuning};

use crate::{answer, compile, reference};

const RULE: &str = "pick a from 0..90\npick b from 0..70\nrequire (a * 79 + b * b) % 11 < 4\n";
const ENDINGS: [&str; 3] = ["", "maximize a * b % 97", "distinct a * b % 501"];

pub fn read(mut search: Search<'_>) -> (Vec<u128>, u128) {
    let numbers = search.by_ref().map(|found| found.unwrap().number()).collect();
    (numbers, search.progress().results)
}

pub fn open<'a>(path: &std::path::Path, model: &'a Model, settings: &Settings) -> Search<'a> {
    Search::with_checkpoint(model, settings, Checkpoint::open(path, model, settings).unwrap().every(Duration::ZERO))
        .unwrap()
}

#[test]
fn a_search_that_is_dropped_again_and_again_gives_every_result() {
    let mut random = Rng::with_seed(16);
    let mut tuning = Tuning::default();
    tuning.most_candidates = 900;
    for model in ENDINGS.map(|ending| compile(&format!("{RULE}{ending}"))) {
        for goal in [Goal::Top(300), Goal::All, Goal::Count] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("state");
            let settings = reference().goal(goal).tuning(tuning);
            for _ in 0..4 {
                let mut search = open(&path, &model, &settings);
                let mut steps = random.usize(1..4);
                while steps > 0 && !matches!(search.step().unwrap(), Step::Finished) {
                    steps -= usize::from(!search.has_unread() || random.u8(..) == 0);
                }
                if random.bool() {
                    search.save().unwrap();
                }
            }
            let expected = answer(&model, &reference().goal(goal)).unwrap();
            assert!(read(open(&path, &model, &settings)) == expected, "{goal:?}");
            let finished = open(&path, &model, &settings);
            assert!(goal == Goal::Top(300) || finished.progress().covered == 6300);
            assert!(read(finished) == expected, "{goal:?}, once more");
        }
    }
}

#[test]
fn shards_of_a_range_merge_to_its_answer() {
    for model in ENDINGS.map(|ending| compile(&format!("{RULE}{ending}"))) {
        for goal in [Goal::Top(30), Goal::All, Goal::Count] {
            let folder = tempfile::tempdir().unwrap();
            let settings = Settings::default().backend(Backend::Cpu).goal(goal).range(17..6001);
            let paths = [3, 1, 2].map(|shard| {
                let path = folder.path().join(shard.to_string());
                open(&path, &model, &settings.clone().shard(shard, 3)).finish().unwrap();
                path
            });
            let merged = Merge::open(&paths).unwrap().search(&model).unwrap();
            assert!(read(merged) == answer(&model, &settings).unwrap(), "{goal:?}");
            let other = compile("pick a from 0..6300");
            assert!(matches!(Merge::open(&paths).unwrap().search(&other), Err(Error::BadCheckpoint(_))));
        }
    }
}

#[test]
fn there_is_no_shard_zero() {
    let refusal = Search::new(&compile(RULE), &reference().shard(0, 3)).err().unwrap();
    assert!(refusal.is_bad_input() && refusal.to_string().contains("no shard 0 of 3"));
}

#[test]
fn open_regions_that_do_not_fit_the_model_are_searched_anew() {
    let model = compile("pick x[4] from 0..150 repeating\nrequire x[0] * x[1] + x[2] * x[3] < 9000");
    let mut tuning = Tuning::default();
    tuning.always_branches = true;
    let settings = Settings::default().backend(Backend::Cpu).goal(Goal::Count).tuning(tuning);
    let mut snapshot = serde_json::to_value(Search::new(&model, &settings).unwrap().snapshot()).unwrap();
    snapshot["branching"][1][0][0][2] = serde_json::json!({"List": [7, 3, 900]});
    let mut resumed = Search::resume(&model, &settings, serde_json::from_value(snapshot.clone()).unwrap()).unwrap();
    assert_eq!(resumed.finish().unwrap().results, answer(&model, &settings.clone().prune(false)).unwrap().1);

    snapshot["branching"][1][0][1] = 5.into();
    let short = Search::resume(&model, &settings, serde_json::from_value(snapshot).unwrap());
    assert_eq!(short.err(), Some(Error::ForeignSnapshot));
}
