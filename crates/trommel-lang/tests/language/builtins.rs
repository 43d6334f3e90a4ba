//! `i32` and `f32`, the bits of floats, and the functions of numbers, arrays and text.

use fastrand::Rng;
use trommel_lang::Datum;

use crate::{check, compile, error};

#[test]
fn an_i32_wraps_as_in_java() {
    let cases = [
        ("i32(x) + 1", "-2147483648 -6"),
        ("i32(x) * 65536", "-65536 -458752"),
        ("i32(x) >> 1", "1073741823 -4"),
        ("i32(x) % 10", "7 3"),
        ("u32(i32(x))", "2147483647 4294967289"),
        ("int(i32(x * 2))", "-2 -14"),
        ("popcount(i32(x))", "31 30"),
        ("rotate_left(i32(x), 1)", "-2 -13"),
    ];
    check("", "[2147483647, -7]", &cases);
    assert!(compile("pick x: i32 from 0..2 ** 31\nshow x * x * x").warnings().is_empty());
    assert!(error("pick x from 0..9\nshow i32(x) + x").contains("`i32(x)` or `int(x)`"));
}

#[test]
fn singles_are_those_of_rust_to_the_bit() {
    let mut random = Rng::with_seed(20);
    let edges = [0, 1, 0x007F_FFFF, 0x0080_0000, 0x3F80_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x8000_0000, 0xFF80_0000];
    let words: Vec<u32> = edges.into_iter().chain((0..40).map(|_| random.u32(..))).collect();
    let shown = "[to_bits(it) for it in [a, a + b, a - b, a * b, a / b, sqrt(a), a * 0.1 + b, -a, 3 / a]]";
    let model = compile(&format!(
        "pick n[2]: u32 from {words:?} repeating\nlet a = from_bits(n[0])\nlet b = from_bits(n[1])\nshow {shown}"
    ));
    let (space, mut reporter) = (&model.problem().space, model.reporter());
    for positions in (0..space.size()).map(|number| space.positions(number)) {
        let [a, b] = [0, 1].map(|slot| f32::from_bits(words[positions[slot] as usize]));
        let bits = |single: f32| Datum::Int(if single.is_nan() { 0x7FC0_0000 } else { single.to_bits().into() });
        let expected = [a, a + b, a - b, a * b, a / b, a.sqrt(), a * 0.1 + b, -a, 3.0 / a].map(bits);
        assert_eq!(model.shows()[0].of(&reporter.report(&positions).unwrap()), expected, "{a:e} {b:e}");
    }
}

#[test]
fn singles_meet_constants_and_compare_exactly() {
    let cases = [
        ("f32(x) == 0.1", "true"),
        ("real(f32(x)) == 0.1", "false"),
        ("f32(x) + 1e9 - 1e9", "0.0"),
        ("identical(x * 3 / 1, 0.1 / 1 * 3)", "false"),
    ];
    check("", "[0.1]", &cases);
    assert!(error("pick x from 0..9\nshow f32(x) + x / 2").contains("`f32(x)` or `real(x)`"));
}

#[test]
fn functions_of_numbers() {
    let cases = [
        ("gcd(x, 18)", "6 18 1"),
        ("gcd(x, 0)", "12 0 35"),
        ("gcd(-7540113804746346429, 4660046610375530309 + 0 * x)", "1 1 1"),
        ("sign(x / 2)", "-1 0 1"),
        ("mul_high(u32(x), 0x8000_0000)", "2147483642 0 17"),
        ("mul_high(u64(x), u64(x))", "18446744073709551592u 0u 0u"),
        ("round(4000 * atan(x) / pi)", "-1894 0 1964"),
        ("hex(x)", "-0xc 0x0 0x23"),
    ];
    check("", "[-12, 0, 35]", &cases);
    check("", "[0]", &[("log2(x)", "-inf"), ("all(identical(log2(2.0 ** k), k) for k in -1000..1000)", "true")]);
    check("", "[0]", &[("all(identical(log10(real(10 ** k)), k) for k in 0..19)", "true")]);
    for x in [-1.0_f64, -0.3, 1e-9, 0.0199, 0.021, 0.999_999] {
        let close = |name: &str, value: f64| format!("abs({name}(x) / {value:?} - 1) < 1e-14");
        let all = [close("asin", x.asin()), close("acos", x.acos()), close("tanh", x.tanh())].join(" and ");
        check("", &format!("[{x:?}]"), &[(&all, "true")]);
    }
}

#[test]
fn functions_of_arrays_and_slices() {
    let cases = [
        ("all_different(a)", "false true"),
        ("count_different(a)", "3 4"),
        ("sorted(a)", "1,3,3,4 1,3,4,9"),
        ("cumsum(a)", "3,4,7,11 3,4,13,17"),
        ("[argmin(a), argmax(a), argmax(a[:3])]", "1,3,0 1,2,2"),
        ("a[1:3]", "1,3 1,9"),
        ("a[-2:]", "3,4 9,4"),
        ("a[::-2]", "4,1 4,1"),
        ("len(a[3:1]) + len(a[2:99])", "2 2"),
    ];
    for (expression, expected) in cases {
        check(
            "fn of(x) { [3, 1, x, 4] }",
            "[3, 9]",
            &[(&expression.replace("(a", "(of(x)").replace("a[", "of(x)["), expected)],
        );
    }
    // A network that sorts all zeros and ones sorts anything.
    for length in 1..=11 {
        let model = compile(&format!(
            "pick b[{length}] from 0..2 repeating\nlet s = sorted(b)\nshow sum(s) == sum(b) and all(s[:-1] <= s[1:])"
        ));
        assert!(!crate::shown(&model).contains("false"), "{length}");
    }
}

#[test]
fn functions_of_text() {
    let cases = [
        ("\"G\" in x", "true false false"),
        ("x in \"C/PF\"", "false true true"),
        ("\"G\" in split(x, \"/\")", "false false false"),
        ("split(x, \"/\")", "PG,SG C "),
        ("split(x, \"/\")[1]", "SG null null"),
        ("len(bytes(x))", "5 1 0"),
        ("chars(bytes(x) | 32)", "pg/sg c "),
        ("chars([bytes(\"é\"), 255])", "é\u{fffd} é\u{fffd} é\u{fffd}"),
        ("chars([256])", "null null null"),
    ];
    check("", r#"["PG/SG", "C", ""]"#, &cases);
    assert!(error("pick x from 0..9\nrequire hex(x) == \"0x1\"").contains("only for `show`"));
}

#[test]
fn a_models_own_names_go_before_new_words() {
    check("let pi = 3\nlet use = 2\nfn gcd(a, b) { a + b }\nlet sorted = 1", "[1]", &[("gcd(pi, use) + sorted", "6")]);
}

#[test]
fn only_what_is_likely_meant_is_suggested() {
    let cases = [
        ("sinh(x)", "write `(exp(x) - exp(-x)) / 2`"),
        ("f64(x)", "write `real(x)`"),
        ("pow(x, 2)", "write `a ** b`"),
        ("M_PI", "write `pi`"),
        ("sqtr(x)", "did you mean `sqrt`"),
        ("u128(x)", "there are `sum`"),
        ("fin(x)", "there are `sum`"),
        ("y", "there are `x`"),
    ];
    for (expression, help) in cases {
        assert!(error(&format!("pick x from 0..9\nshow {expression}")).contains(help), "{expression}");
    }
    assert!(error("pick x: f64 from 0..9").contains("write `real`"));
}
