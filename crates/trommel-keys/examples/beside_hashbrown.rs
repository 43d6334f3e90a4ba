//! Measures the set beside hashbrown with its default hasher, at equal capacity. It prints nanoseconds a key, and how
//! many times faster the set is. The arguments are the powers of two of the slots; 18 and 26 by default.

use std::hint::black_box;
use std::time::Instant;

use hashbrown::HashSet;
use trommel_keys::KeySet;

const ROUNDS: usize = 7;
const PROBES: usize = 1 << 21;

fn timed(work: impl FnOnce() -> u64) -> (f64, u64) {
    let began = Instant::now();
    let answer = black_box(work());
    (began.elapsed().as_secs_f64(), answer)
}

/// Runs the two in turn, checks that they agree, and compares their median times.
fn race(name: &str, keys: usize, mut ours: impl FnMut() -> (f64, u64), mut theirs: impl FnMut() -> (f64, u64)) {
    let rounds = [(); ROUNDS].map(|()| [ours(), theirs()]);
    assert!(rounds.iter().all(|[ours, theirs]| ours.1 == theirs.1), "the answers to {name} differ");
    let [ours, theirs] = [0, 1].map(|side| {
        let mut times = rounds.map(|round| round[side].0);
        *times.select_nth_unstable_by(ROUNDS / 2, f64::total_cmp).1
    });
    print!(" | {name} {:.2} {:.2}x", ours * 1e9 / keys as f64, theirs / ours);
}

fn sum_by_loop(keys: impl Iterator<Item = u64>) -> u64 {
    let mut sum = 0_u64;
    for key in keys {
        sum = sum.wrapping_add(key);
    }
    sum
}

fn compare(slots: usize, load: usize) {
    let mut random = fastrand::Rng::with_seed(1);
    let keys: Vec<_> = (0..slots * load / 100).map(|_| random.u64(..)).collect();
    let mut ours = KeySet::with_capacity(slots / 8 * 7);
    let mut theirs = HashSet::with_capacity(slots / 8 * 7);
    assert_eq!((ours.slots(), ours.capacity()), (slots, theirs.capacity()));
    print!("2^{} slots, {load:2}%", slots.ilog2());
    race(
        "insert",
        keys.len(),
        || {
            ours.clear();
            timed(|| keys.iter().filter(|&&key| ours.insert(key)).count() as u64)
        },
        || {
            theirs.clear();
            timed(|| keys.iter().filter(|&&key| theirs.insert(key)).count() as u64)
        },
    );
    let passes = ((1 << 24) / slots).max(1);
    let walk = |sum: &dyn Fn() -> u64| timed(|| (0..passes).map(|_| black_box(sum())).fold(0, u64::wrapping_add));
    race(
        "fold",
        passes * keys.len(),
        || walk(&|| black_box(&ours).iter().fold(0, u64::wrapping_add)),
        || walk(&|| black_box(&theirs).iter().copied().fold(0, u64::wrapping_add)),
    );
    race(
        "for",
        passes * keys.len(),
        || walk(&|| sum_by_loop(black_box(&ours).iter())),
        || walk(&|| sum_by_loop(black_box(&theirs).iter().copied())),
    );
    for (name, percent) in [("hits", 100), ("misses", 0), ("half", 50)] {
        let probe = |_| if random.u8(..100) < percent { keys[random.usize(..keys.len())] } else { random.u64(..) };
        let probes = (0..PROBES).map(probe).collect::<Vec<_>>();
        let mut found = vec![false; PROBES];
        let peer = || timed(|| probes.iter().filter(|key| theirs.contains(*key)).count() as u64);
        race(name, PROBES, || timed(|| probes.iter().filter(|&&key| ours.contains(key)).count() as u64), peer);
        let mut batch = || {
            ours.contains_each(&probes, &mut found);
            found.iter().map(|&found| u64::from(found)).sum()
        };
        race("batched", PROBES, || timed(&mut batch), peer);
    }
    println!();
}

fn main() -> Result<(), std::num::ParseIntError> {
    let powers = std::env::args().skip(1).map(|power| power.parse()).collect::<Result<Vec<u32>, _>>()?;
    for power in if powers.is_empty() { vec![18, 26] } else { powers } {
        for load in [1, 25, 50, 75] {
            compare(1 << power, load);
        }
    }
    Ok(())
}
