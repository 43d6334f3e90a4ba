//! Numbers follow the lexicographic order of positions.

use trommel_space::Arrangement::{Combination, Permutation, Repeating};
use trommel_space::{Arrangement, Pick, Space, TooLarge, binomial};

fn space(picks: &[(u128, usize, Arrangement)]) -> Result<Space, TooLarge> {
    let mut space = Space::default();
    for &(items, take, arrangement) in picks {
        space.push(Pick::new(items, take, arrangement)?)?;
    }
    Ok(space)
}

#[test]
fn small_spaces_match_a_plain_enumeration() {
    let space = space(&[(5, 3, Combination), (4, 3, Permutation), (2, 2, Repeating)]).unwrap();
    let allowed = |p: &Vec<u64>| {
        let different = p[3] != p[4] && p[3] != p[5] && p[4] != p[5];
        p[0] < p[1] && p[1] < p[2] && different && p[3..6].iter().all(|&at| at < 4) && p[6] < 2 && p[7] < 2
    };
    let all = (0..5_u64.pow(8)).map(|n| (0..8).rev().map(|digit| n / 5_u64.pow(digit) % 5).collect());
    let expected: Vec<_> = all.filter(allowed).collect();
    assert_eq!(space.size(), expected.len() as u128);
    let mut walker = space.positions(0);
    for (number, positions) in (0..).zip(&expected) {
        assert_eq!((&space.positions(number), &walker), (positions, positions));
        assert_eq!(space.number(positions), number);
        assert_eq!(space.advance(&mut walker), number + 1 < space.size());
    }
}

#[test]
fn huge_spaces_round_trip() {
    let picks = [(1 << 64, 2, Combination), (1 << 64, 1, Repeating), (130, 65, Combination), (34, 34, Permutation)];
    for pick in picks {
        let space = space(&[pick]).unwrap();
        for number in [0, space.size() / 3, space.size() - 2] {
            let mut positions = space.positions(number);
            assert_eq!(space.number(&positions), number);
            assert!(space.advance(&mut positions));
            assert_eq!(space.number(&positions), number + 1);
        }
    }
}

#[test]
fn limits_are_refused() {
    assert_eq!(binomial(130, 65), Some(95_067_625_827_960_698_145_584_333_020_095_113_100));
    assert_eq!(space(&[(1 << 64, 2, Repeating)]).unwrap_err(), TooLarge::Candidates);
    assert_eq!(space(&[(1 << 64, 1, Repeating), (1 << 64, 1, Repeating)]).unwrap_err(), TooLarge::Candidates);
    assert_eq!(space(&[(35, 35, Permutation)]).unwrap_err(), TooLarge::Candidates);
    assert_eq!(space(&[(1, 1 << 40, Repeating)]).unwrap_err(), TooLarge::Slots);
    assert_eq!(space(&[(3, 4, Combination)]).unwrap().size(), 0);
    assert_eq!(space(&[(40, 41, Permutation)]).unwrap().size(), 0);
}
