use trommel_lang::{Model, Overrides};

use crate::{check, compile, shown};

#[test]
fn operators_follow_python() {
    let cases = [
        ("x // 2", "-4 0 3"),
        ("x // -3", "2 0 -3"),
        ("x % 3", "2 0 1"),
        ("x % -3", "-1 0 -2"),
        ("20 // x", "-3 null 2"),
        ("20 % x", "-1 null 6"),
        ("1 / x", "-0.14285714285714285 inf 0.14285714285714285"),
        ("x // 2.0", "-4.0 0.0 3.0"),
        ("x % 2.5", "0.5 0.0 2.0"),
        ("-x ** 2", "-49 0 -49"),
        ("2 ** x", "null 1 128"),
        ("2.0 ** x", "0.0078125 1.0 128.0"),
        ("2 ** 3 ** 2 + x", "505 512 519"),
        ("1 + 2 << 3 & x | 64", "88 64 64"),
        ("~x ^ 1", "7 -2 -7"),
        ("-1 < x < 7", "false true false"),
        ("not x == 0 and x > 0 or x < -5", "true false true"),
        ("(x > 0) + (x >= 0)", "0 1 2"),
        ("x != 0 and 7 // x == 1", "false false true"),
        ("if x == 0 { 0 } else { 7 // x }", "-1 0 1"),
        ("if x < 0 { 1 } else if x == 0 { let y = 2.5; y } else { 3 }", "1.0 2.5 3.0"),
        ("if x > 0 { x + 5 } else { x }", "-7 0 12"),
        ("if x > 0 { x - 1 } else { x - 2 * x }", "7 0 6"),
        ("if x > 0 { x * 1.5 } else { x }", "-7.0 0.0 10.5"),
        ("1 / if x > 0 { -real(x) + 9 } else { -real(x) }", "0.14285714285714285 -inf 0.5"),
        ("x in [7, -7]", "true false true"),
        ("x not in 0..7", "true false true"),
        ("x in range(-1, 20, 4)", "false false true"),
        ("3 in x..=x + 3", "false true false"),
    ];
    check("", "[-7, 0, 7]", &cases);
}

#[test]
fn integers_wrap_and_shift_everything_out() {
    let cases = [
        ("1 << x", "null 2 -9223372036854775808 0"),
        ("-8 >> x", "null -4 -1 -1"),
        ("u32(-1) >> x", "null 2147483647 0 0"),
        ("u64(x) - 2", "18446744073709551613u 18446744073709551615u 61u 62u"),
        ("u32(x) & ~7", "4294967288 0 56 64"),
        ("u32(x) < -1", "false false false false"),
        ("x * 0x8000_0000_0000_0000", "-9223372036854775808 -9223372036854775808 -9223372036854775808 0"),
        ("3 ** x", "null 3 -3237885987332494933 8733086111712066817"),
        ("rotate_left(u32(0x8000_0001), x)", "3221225472 3 3221225472 2147483649"),
        ("rotate_right(u64(1), x)", "2u 9223372036854775808u 2u 1u"),
        ("[popcount(x), leading_zeros(u32(x)), trailing_zeros(x - 1)]", "64,0,1 1,31,64 6,26,1 1,25,0"),
        ("2 ** 64 - 1 + 0 * u64(x)", &["18446744073709551615u"; 4].join(" ")),
    ];
    check("", "[-1, 1, 63, 64]", &cases);
}

#[test]
fn decimals_are_exact_and_reals_are_tolerant() {
    let cases = [
        ("x + 0.1 >= 0.8", "true false"),
        ("x + 0.1", "0.8 -2.4"),
        ("[floor(133.3 + x), ceil(x), round(x), round(x + 6), int(x)]", "134,1,1,7,0 130,-2,-2,4,-2"),
        ("x * 1e-20 + 1 > 1", "true false"),
        ("real(x) + real(0.1) == 0.8", "true false"),
        ("real(x) + 0.1 < 0.8", "false true"),
        ("clamp(abs(x), 1, 2.25)", "1.0 2.25"),
        ("round(x * 1e30 * 1e30 / 1e59)", "7 -25"),
        ("int(sqrt(x))", "0 null"),
        ("round(x / 1 * 3)", "2 -8"),
    ];
    check("", "[0.7, -2.5]", &cases);
}

#[test]
fn arrays_work_item_by_item() {
    let cases = [
        ("a[x]", "null 10 30 null"),
        ("[x, x * x, 5][x]", "null 0 5 null"),
        ("[a, x] * 2 - 1", "19,39,59,-3 19,39,59,-1 19,39,59,3 19,39,59,5"),
        ("sum(a * x) + len(a)", "-57 3 123 183"),
        ("[i * j for i in 1..3, j in i..3 if j != 1]", "2,4 2,4 2,4 2,4"),
        ("sum(v for v in a if v > 10 * x)", "60 60 30 0"),
        ("product(12 // i for i in [x, 2] if i != 0)", "-72 6 36 24"),
        ("count(a > 10 * x)", "3 3 1 0"),
        ("any(i == 0 or 6 // i == 3 for i in [x])", "false true true false"),
        ("all(a >= 10 * x)", "true true false false"),
        ("[min(a), max(x, 1, 0), max(a - 25 * x)]", "10,1,55 10,1,30 10,2,-20 10,3,-45"),
        ("range(1, 0, -0.25)[x]", "null 1.0 0.5 0.25"),
    ];
    check("let a = [10, 20,\n 30,]", "[-1, 0, 2, 3]", &cases);
}

#[test]
fn picks_list_their_choices_in_order() {
    let choices = |pick| shown(&compile(&format!("pick {pick}\nshow x")));
    assert_eq!(choices("x[2] from [\"a\", \"b\", \"c\"]"), "a,b a,c b,c");
    assert_eq!(choices("x[2] from 1..=3 ordered"), "1,2 1,3 2,1 2,3 3,1 3,2");
    assert_eq!(choices("x[2] from [true, false] repeating"), "true,true true,false false,true false,false");
    assert_eq!(choices("x: u64 from 0xFFFF_FFFF_FFFF_FFFE..2 ** 64"), "18446744073709551614u 18446744073709551615u");
    assert_eq!(choices("x from range(0.5, 1.5, 0.4)"), "0.5 0.9 1.3");
    assert_eq!(choices("x from 5..2"), "");
}

#[test]
fn a_candidate_is_found_from_its_picks() {
    let model = compile(
        "pick x[2] from range(1, 0, -0.25) ordered\npick y from [\"a\", \"b, c\"]\npick z: u64 from 5..2 ** 60",
    );
    let number = |x: &str, z: &str| {
        model.number_of(&[("x", x), ("y", "b, c"), ("z", z)].map(|(name, items)| (name.into(), items.into())))
    };
    assert_eq!(number("0.25, 1", "7").unwrap(), model.problem().space.number(&[3, 0, 1, 2]));
    for (x, z) in [("0.3, 1", "7"), ("1, 1", "7"), ("0, 1", "7"), ("0.5, 1", "4")] {
        assert!(number(x, z).unwrap_err().message().contains("cannot pick"), "{x} {z}");
    }
}

#[test]
fn params_are_replaced() {
    let text =
        "param n = 2\nparam scale = 1\nparam word = \"a\"\npick x from 0..n\nshow it = x * scale + (word == \"b c\")";
    let run = |overrides: Overrides| {
        Model::from_text(text, &overrides).map(|model| shown(&model)).map_err(|it| it.to_string())
    };
    assert_eq!(run(Overrides::default().set("n", 3).set("scale", -0.5).set("word", "b c")).unwrap(), "1.0 0.5 0.0");
    assert!(run(Overrides::default().set("scael", 1)).unwrap_err().contains("did you mean `scale`?"));
    for bad in ["big", "1 +", "\"x\"", "[1]", "1 // 0", "true"] {
        assert!(run(Overrides::default().set("n", bad)).unwrap_err().contains("cannot set `n`"), "{bad}");
    }
}

#[test]
fn only_an_int_that_can_wrap_is_warned_of() {
    let warnings = |rule| compile(&format!("pick x from 0..2 ** 40\nrequire {rule}")).warnings().len();
    assert_eq!(warnings("x * x * x > 5"), 1);
    assert_eq!(warnings("x * 1000 > 5"), 0);
    assert_eq!(warnings("u64(x) * u64(x) > 5"), 0);
}

#[test]
fn a_comprehension_is_joined_to_the_array_around_it() {
    let cases = [("[0, [x * i for i in 1..3], 9]", "0,2,4,9"), ("[[i for i in 0..2], [x for i in 0..2]]", "0,1,2,2")];
    check("", "[2]", &cases);
}
