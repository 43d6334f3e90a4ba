//! Runs of prefixes and regions hold the candidates that they claim to.

use fastrand::Rng;
use trommel_space::Arrangement::{Combination, Permutation, Repeating};
use trommel_space::{Arrangement, Domain, Pick, PrefixRun, Region, Space};

fn random_space(arrangements: &[Arrangement], random: &mut Rng) -> Space {
    let mut space = Space::default();
    while space.size() < 40 {
        let take = random.usize(1..=3);
        let items = take as u128 + random.u128(0..=3);
        space.push(Pick::new(items, take, *random.choice(arrangements).unwrap()).unwrap()).unwrap();
    }
    space
}

/// The numbers of the candidates whose positions pass a test.
fn numbers_where(space: &Space, test: impl Fn(&[u64]) -> bool) -> Vec<u128> {
    (0..space.size()).filter(|&number| test(&space.positions(number))).collect()
}

fn numbers_of_run(space: &Space, run: &PrefixRun) -> Vec<u128> {
    let numbers = numbers_where(space, |positions| {
        positions[..run.slot] == run.positions[..run.slot] && run.varying().contains(&positions[run.slot].into())
    });
    assert_eq!(numbers.len() as u128, run.length, "{run:?} of {space:?}");
    numbers
}

fn numbers_of_region(space: &Space, region: &Region) -> Vec<u128> {
    numbers_where(space, |positions| {
        region.domains.iter().zip(positions).all(|(domain, position)| match domain {
            Domain::Run(first, last) => (first..=last).contains(&position),
            Domain::List(listed) => listed.contains(&(*position as u32)),
        })
    })
}

#[test]
fn runs_of_prefixes_cover_a_range_once() {
    let mut random = Rng::with_seed(1);
    for _ in 0..60 {
        let space = random_space(&[Combination, Permutation, Repeating], &mut random);
        let start = random.u128(..space.size());
        let range = start..random.u128(start + 1..=space.size());
        let mut covered = Vec::new();
        for run in PrefixRun::covering(&space, range.clone()) {
            let numbers = numbers_of_run(&space, &run);
            if run.length > 1 {
                let parts = run.parts(&space);
                assert_eq!(parts.iter().flat_map(|part| numbers_of_run(&space, part)).collect::<Vec<_>>(), numbers);
            }
            covered.extend(numbers);
        }
        assert_eq!(covered, range.collect::<Vec<_>>(), "{space:?}");
    }
}

#[test]
fn a_listed_region_holds_just_its_run() {
    let mut random = Rng::with_seed(2);
    for _ in 0..100 {
        let space = random_space(&[Combination, Permutation, Repeating], &mut random);
        let run = PrefixRun::longest(&space, random.u128(..space.size()), random.u128(1..=space.size()));
        let region = Region::around(&space, &vec![true; space.slots().len()], &run);
        assert_eq!(numbers_of_region(&space, &region), numbers_of_run(&space, &run), "{run:?} of {space:?}");
    }
}

#[test]
fn a_region_counts_its_candidates() {
    let mut random = Rng::with_seed(3);
    let mut inhabited = 0;
    for _ in 0..100 {
        let space = random_space(&[Combination, Repeating], &mut random);
        let mut domains = Vec::new();
        for slot in space.slots() {
            let is_run = space.picks()[slot.pick].0.arrangement() == Repeating && random.bool();
            domains.push(if is_run {
                Domain::Run(random.u64(..=slot.greatest), slot.greatest)
            } else {
                Domain::List((slot.least as u32..=slot.greatest as u32).filter(|_| random.u8(..5) > 0).collect())
            });
        }
        let region = Region { domains };
        let count = numbers_of_region(&space, &region).len();
        assert_eq!(region.candidates(&space), count as u128, "{region:?} of {space:?}");
        inhabited += usize::from(count > 1);
    }
    assert!(inhabited > 50, "only {inhabited} regions have several candidates");
}
