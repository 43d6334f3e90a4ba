//! Subsets, picks that repeat without order, and computed matrices.

use crate::{check, compile, error, shown};

fn of_subset(expression: &str) -> String {
    let total = "fn total(bag) { var sum = 0; for n in bag { if n == 0 { break }; sum = 10 * sum + n }; sum }";
    shown(&compile(&format!("{total}\npick bag[..] from [4, 0, 6]\nshow it = {expression}")))
}

#[test]
fn a_subset_is_numbered_by_its_bits_and_holds_only_what_is_chosen() {
    let cases = [
        ("bag", " 6 0 0,6 4 4,6 4,0 4,0,6"),
        ("len(bag)", "0 1 1 2 1 2 2 3"),
        ("sum(12 // bag)", "0 2 null null 3 5 null null"),
        ("12 // bag", " 2 null null,2 3 3,2 3,null 3,null,2"),
        ("max(-bag)", "null -6 0 0 -4 -4 0 0"),
        ("min(n / 2 for n in bag if n > 0)", "null 3.0 null 3.0 2.0 2.0 2.0 2.0"),
        ("sum(bag * bag)", "0 36 0 36 16 52 16 52"),
        ("count(a < b for a in bag, b in bag)", "0 0 0 1 0 1 1 3"),
        ("0 in bag", "false false true true false false true true"),
        ("count_different(bag % 4)", "0 1 1 2 1 2 1 2"),
        ("all_different(bag % 4)", "true true true true true true false false"),
        ("total(bag)", "0 6 0 0 4 46 4 4"),
    ];
    for (expression, expected) in cases {
        assert_eq!(of_subset(expression), expected, "{expression}");
    }
}

#[test]
fn what_a_subset_cannot_do_is_explained() {
    assert!(error("pick bag[..=3] from 0..128").contains("`pick bag[3]`"));
    assert!(error("pick bag[..] from 0..4 ordered").contains("no order"));
    assert!(error("pick bag[..] from 0..4\nshow bag[0]").contains("its length varies"));
    assert_eq!(compile("pick bag[..] from 0..127").problem().space.size(), 1 << 127);
}

#[test]
fn repeats_without_order_have_positions_that_never_fall() {
    for source in ["[7, 5, 3]", "range(7, 2, -2)"] {
        let model = compile(&format!("pick x[2] from {source} repeating unordered\nshow x"));
        assert_eq!(shown(&model), "7,7 7,5 7,3 5,5 5,3 3,3");
        assert_eq!(model.number_of(&[("x".into(), "3, 5".into())]).unwrap(), 4);
    }
}

#[test]
fn a_subset_is_found_by_its_items() {
    let model = compile("pick bag[..] from [4, 0, 6]");
    let number = |items: &str| model.number_of(&[("bag".into(), items.into())]).ok();
    assert_eq!(["", "6,4", "0", "4,4"].map(number), [Some(0), Some(5), Some(2), None]);
}

#[test]
fn a_matrix_can_be_computed_and_run_over() {
    let prelude = "matrix m = [[gcd(i, j) + i for j in 1..4] for i in 1..71]\nmatrix small = [[1, 2.5], [3, 4]]
fn column(j) { var sum = 0; for row in m { sum += row[j] }; sum }";
    check(
        prelude,
        "0..2",
        &[("m[3][x]", "5 6"), ("column(x)", "2555 2590"), ("[row[x] for row in small]", "1.0,3.0 2.5,4.0")],
    );
    assert!(error("pick x from 0..2\nmatrix m = [[x, 1]]").contains("must be constant"));
    assert!(error("matrix m = [[1, 2], [3]]").contains("this row has 1 items, and the first 2"));
    assert!(error("matrix m = [[1 // j for j in 0..2]]").contains("[0][0] is a fault"));
}
