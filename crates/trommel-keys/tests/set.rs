//! The set against the standard library's.

use std::collections::HashSet;

use fastrand::Rng;
use rayon::prelude::*;
use trommel_keys::{KeySet, Vectors};

fn sorted(keys: impl IntoIterator<Item = u64>) -> Vec<u64> {
    let mut keys: Vec<_> = keys.into_iter().collect();
    keys.sort_unstable();
    keys
}

/// Keys from a pool small enough to repeat, which holds 0 and the greatest.
fn random_keys(random: &mut Rng, pool: u64, most: usize) -> Vec<u64> {
    (0..random.usize(..most)).map(|_| random.u64(..pool).wrapping_sub(1).rotate_left(pool as u32)).collect()
}

fn same(set: &KeySet, model: &HashSet<u64>) {
    let expected = sorted(model.iter().copied());
    assert_eq!((set.len(), set.is_empty()), (model.len(), model.is_empty()));
    for vectors in Vectors::available() {
        let mut keys = set.iter_with(vectors);
        let head: Vec<_> = keys.by_ref().take(model.len() / 3).collect();
        assert_eq!(keys.len(), model.len() - head.len());
        assert_eq!(sorted(keys.clone().chain(head.clone())), expected, "{}", vectors.name());
        let mut folded = head;
        // This goes through `fold`, which a `for` loop would not.
        keys.for_each(|key| folded.push(key));
        assert_eq!(sorted(folded), expected);
    }
    assert_eq!(sorted(set.par_iter().collect::<Vec<_>>()), expected);
    assert_eq!(sorted(set.clone()), expected);
}

#[test]
fn random_changes_match_a_hash_set() {
    for seed in 0..24 {
        let mut random = Rng::with_seed(seed);
        let mut set = KeySet::new();
        let mut model = HashSet::new();
        let pool = random.u64(50..100 << (seed % 10));
        for _ in 0..30 {
            let keys = random_keys(&mut random, pool, pool as usize / 2);
            let mut answers = vec![false; keys.len()];
            match random.u8(..16) {
                0..4 => {
                    for &key in &keys {
                        assert_eq!(set.insert(key), model.insert(key));
                    }
                }
                4..7 => {
                    for &key in &keys {
                        assert_eq!(set.remove(key), model.remove(&key));
                    }
                }
                7..10 => {
                    set.insert_each(&keys, &mut answers);
                    assert!(keys.iter().map(|&key| model.insert(key)).eq(answers.iter().copied()));
                }
                10 => {
                    set.extend(&keys);
                    model.extend(&keys);
                }
                11 => {
                    set.retain(|key| key % 3 > 0);
                    model.retain(|key| key % 3 > 0);
                }
                12 => set.shrink_to_fit(),
                13 => set.reserve(random.usize(..200_000)),
                14 => set = set.clone(),
                _ => {
                    set.clear();
                    model.clear();
                }
            }
            let probes = random_keys(&mut random, pool, 300);
            answers.resize(probes.len(), false);
            set.contains_each(&probes, &mut answers);
            assert!(probes.iter().map(|key| model.contains(key)).eq(answers));
            assert!(probes.iter().all(|&key| set.contains(key) == model.contains(&key)));
            same(&set, &model);
        }
    }
}

#[test]
fn a_full_table_survives_churn_without_growing() {
    let mut set = KeySet::new();
    let mut random = Rng::with_seed(0);
    let (slots, mut keys): (_, Vec<_>) = (set.slots(), (0..set.capacity() as u64).collect());
    set.extend(&keys);
    for _ in 0..50_000 {
        let place = random.usize(..keys.len());
        let fresh = random.u64(..);
        assert!(!set.insert(keys[place]) && set.remove(keys[place]) && set.insert(fresh));
        keys[place] = fresh;
    }
    assert_eq!(set.slots(), slots);
    assert!(keys.iter().all(|&key| set.contains(key)));
    same(&set, &keys.into_iter().collect());
}

#[test]
fn two_sets_combine_like_hash_sets() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let keys = [(); 2].map(|()| random_keys(&mut random, 4 << (seed % 12), 6 << (seed % 11)));
        let [a, b] = keys.clone().map(KeySet::from_iter);
        let [x, y] = keys.map(HashSet::<u64>::from_iter);
        assert_eq!([&a | &b, &a & &b, &a - &b, &a ^ &b].map(sorted), [&x | &y, &x & &y, &x - &y, &x ^ &y].map(sorted));
        assert_eq!(a.union(&b).count(), x.union(&y).count());
        assert_eq!(
            [a == b, a.is_subset(&b), a.is_superset(&b), a.is_disjoint(&b)],
            [x == y, x.is_subset(&y), x.is_superset(&y), x.is_disjoint(&y)]
        );
    }
    assert_eq!(format!("{:?}", KeySet::from([7, 7])), "{7}");
}

#[test]
fn a_frozen_set_holds_the_same_keys_whatever_their_history() {
    assert_eq!(KeySet::new().freeze(), None);
    for size in (1..40).chain([1000, 100_000]) {
        let keys = || (0..size).map(|n: u64| (2 * n + 1) << (size % 40));
        let frozen = KeySet::from_iter(keys()).freeze().unwrap();
        assert!(keys().all(|key| frozen.contains(key) && !frozen.contains(key ^ 1 << (size % 40))));
        assert_eq!(KeySet::from_iter(keys().rev()).freeze(), Some(frozen));
    }
}
