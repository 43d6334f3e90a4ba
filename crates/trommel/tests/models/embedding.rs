//! What a program around the library uses: data in memory, results as columns, and a bar from elsewhere.

use std::path::Path;

use trommel::table::{CellType, Contents, Data};
use trommel::{Columns, Datum, Goal, Model, Overrides, Search};

use crate::{answer, compile, fast_backends, reference};

const SHOP: &str = "table shop = \"shop.csv\"\npick item from shop where code == \"007\"\nmaximize item.price";

fn best_price(overrides: &Overrides) -> Option<f64> {
    let model = Model::from_text(SHOP, overrides).unwrap();
    let best = Search::new(&model, &reference()).unwrap().next()?.unwrap().score();
    best.and_then(|score| if let Datum::Real(price) = score { Some(price) } else { None })
}

#[test]
fn columns_in_memory_keep_their_types() {
    let columns = [("code", CellType::Text, ["007", "7", "007"]), ("price", CellType::Number, ["1.5", "9", "2.25"])];
    assert_eq!(best_price(&Overrides::default().data("shop", Data::from_columns(columns).unwrap())), Some(2.25));
}

#[test]
fn a_reader_stands_in_for_the_file_system() {
    let overrides = Overrides::default().reader(|path| {
        assert_eq!(path, Path::new("shop.csv"));
        Ok(Contents { name: "a.tsv".into(), part: None, bytes: b"code\tprice\n007\t0.5\nx\t3\n".to_vec() }.into())
    });
    assert_eq!(best_price(&overrides), Some(0.5));
}

#[test]
fn columns_hold_every_result_and_mark_its_faults() {
    let model = compile("pick x from 0..200_000\nrequire x % 2 == 0\nshow share = 1000 // (x % 70_000)");
    let (mut search, mut all) = (Search::new(&model, &fast_backends().pop().unwrap()).unwrap(), Columns::new(&model));
    while let Some(columns) = search.next_columns().unwrap() {
        all.append(&columns);
    }
    assert!(all.numbers.iter().copied().eq((0..200_000).step_by(2)));
    let shares = &all.items[model.shows()[0].places().start];
    assert_eq!((&shares.faults[..], shares.words[35_002]), (&[0, 35_000, 70_000][..], 250));
}

#[test]
fn a_bar_from_outside_the_range_keeps_exactly_what_beats_it() {
    let model = compile("pick a from 0..300\npick b from 0..300\nmaximize a * b % 101");
    let (ranking, range) = (answer(&model, &reference().goal(Goal::Top(2000))).unwrap().0, 30_000..60_000);
    // One bar lies before the range and one after it, so ties go both ways.
    for is_bar in [|number: &u128| *number < 30_000, |number: &u128| *number >= 60_000] {
        let place = 900 + ranking[900..].iter().position(is_bar).unwrap();
        let expected: Vec<_> = ranking[..place].iter().copied().filter(|number| range.contains(number)).collect();
        for settings in fast_backends().into_iter().chain([reference()]) {
            let settings = settings.goal(Goal::Top(2000)).range(range.clone()).bar(ranking[place]);
            assert_eq!(answer(&model, &settings).unwrap().0, expected, "{settings:?}");
        }
    }
}
