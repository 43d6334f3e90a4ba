//! Any bytes are a checkpoint that resumes, or get an error.
#![no_main]

use std::sync::LazyLock;

use trommel::{Goal, Model, Overrides, Search, Settings, Tuning};

/// It has the 350,000 candidates of the checkpoints that the tests keep, which are the seeds.
static MODEL: LazyLock<Model> = LazyLock::new(|| {
    let text = "pick a from 0..700\npick b from 0..500\nrequire a > b\nmaximize a + b\ndistinct a * b";
    Model::from_text(text, &Overrides::default()).expect("it is valid")
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    trommel::checkpoint::parse(bytes).ok();
    // A fuzzer cannot guess the hash, and would get no further.
    let body = &bytes[..bytes.len().saturating_sub(16)];
    let sealed = [body, &xxhash_rust::xxh3::xxh3_128(body).to_le_bytes()].concat();
    let Ok(snapshot) = trommel::checkpoint::parse(&sealed) else { return };
    let mut tuning = Tuning::default();
    tuning.most_candidates = 16;
    for goal in [Goal::Top(40), Goal::All, Goal::Count] {
        let settings = Settings::default().goal(goal).range(snapshot.range.clone()).tuning(tuning);
        if let Ok(mut search) = Search::resume(&MODEL, &settings, Some(snapshot.clone())) {
            for _ in 0..3 {
                search.next_numbers().ok();
            }
        }
    }
});
