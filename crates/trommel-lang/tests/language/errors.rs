use trommel_lang::{Model, Overrides};

use crate::{compile, error};

#[test]
fn an_error_shows_the_line_the_place_and_the_fix() {
    let expected = "\
error: `sped` is not declared before this point
 --> model:3:9
  |
3 | require sped > 3
  |         ^^^^
  |
  = help: did you mean `speed`?";
    assert_eq!(error("pick x from 0..9\nlet speed = x\nrequire sped > 3"), expected);
}

#[test]
fn each_mistake_names_its_cause() {
    let cases = [
        ("require x = 3", "to compare, write `==`"),
        ("require x > 1 && x < 3", "write `and`"),
        ("maximise x", "did you mean `maximize`?"),
        ("y = 3", "let y ="),
        ("let y = x\n + 1", "end it with the operator"),
        ("show (x", "never closed"),
        ("show \"x", "not closed"),
        ("require x", "expected a condition"),
        ("show x + u32(x)", "cannot mix an int and a u32"),
        ("show u32(x) + 2 ** 40", "does not fit a u32"),
        ("show x & 1.5", "expected an integer"),
        ("show \"a\" < \"b\"", "text can only be compared"),
        ("show [[1, 2], [3, 4]]", "matrix"),
        ("show [1, 2] + [1, 2, 3]", "2 and 3 items"),
        ("show [i for i in 0..3 if i > x]", "must be constant"),
        ("show sqr(x)", "did you mean `sqrt`?"),
        ("show atan2(x)", "takes 2 arguments, not 1"),
        ("show if x > 1 { 2 }", "needs an `else`"),
        ("pick y from 0..x", "constant"),
        ("pick y: u32 from -1..4", "does not fit a u32"),
        ("pick y[50] from 0..1000 repeating", "2^128"),
        ("let x = 2", "declared twice"),
        (&"maximize x\n".repeat(17), "at most 16 objectives"),
        ("fn f(a) { return f(a) }\nshow f(x)", "recursion"),
        ("fn f(a) { if a > 1 { return 1 } }\nshow f(x)", "can end without a result"),
        ("fn f(a) { var t = 0; t = t + 0.5; t }\nshow f(x)", "keeps its first type"),
        ("fn f(a) { a = 1; a }\nshow f(x)", "not a `var`"),
        ("fn f(a: integer) { a }\nshow f(x)", "no type `integer`"),
        ("fn f(a) { break }\nshow f(x)", "not inside a loop"),
        ("state s = x", "needs a `step"),
        ("state s = x\nstep { s += 1 }", "needs an `until`"),
        ("until x > 1", "needs a `state` and a `step`"),
        ("step { }", "needs a `state` before it"),
        ("state s = x\nstep { s += 1 }\nstate t = 0", "must come before the `step`"),
        ("state s = x\nstep { }\nstep { }", "the `step` is given twice"),
        ("state s = x\nuntil s > 1\nuntil s > 2", "`until` is given twice"),
        ("state s = x\nstep { x += 1 }", "`x` is not a `state`"),
        ("state s = x\nstep { s /= 2 }", "expected an int, found a real"),
        ("state s = x\nstep { return s }", "a `step` returns nothing"),
        ("state s = x\nstep { s + 1 }", "this value is not used"),
        ("state s = x\nstep { s += 1 }\nuntil s > 9\nmaximize s", "has no objective"),
        ("state s = x\nstep { s += 1 }\nlet t = s\nrequire t > 0", "tested at the start"),
        ("state s = [x + i for i in 0..257]", "limit of 256 values"),
        ("distinct x / 2", "expected an integer"),
        ("distinct x\ndistinct x", "twice"),
    ];
    for (text, expected) in cases {
        let message = error(&format!("pick x from 0..9\n{text}"));
        assert!(message.contains(expected) && message.contains("--> model:"), "{text}\n{message}");
    }
    assert!(error("# nothing\n").contains("picks nothing"));
}

#[test]
fn limits_are_refused_by_name() {
    let doubling: String = (1..40).map(|n| format!("fn f{n}(a) {{ f{0}(a) + f{0}(a + 1) }}\n", n - 1)).collect();
    let cases = [
        (format!("show {}x{}", "(".repeat(5000), ")".repeat(5000)), "limit of 200 levels"),
        (format!("show {}x", "-".repeat(5000)), "limit of 200 levels"),
        (format!("show x{}", " + x".repeat(5000)), "limit of 4096"),
        ("show sum(i * x for i in 0..2 ** 40)".to_owned(), "limit of 2000000"),
        (format!("fn f0(a) {{ a }}\n{doubling}show f39(x)"), "limit of 2000000"),
    ];
    for (text, expected) in cases {
        assert!(error(&format!("pick x from 0..9\n{text}")).contains(expected), "{expected}");
    }
    compile(&format!("pick x from 0..9\nshow x{}", " + x".repeat(4000)));
}

#[test]
fn a_rule_far_past_the_limit_is_refused_before_it_is_built() {
    // Building any of these would meet the name that is not declared first.
    let rules = [
        "sum(lost * i for i in 0..n * n)",
        "sum(lost + j for i in range(2 * n), j in 0..i if i != j)",
        "sum(row(lost + i) for i in 0..len(all))",
    ];
    for rule in rules {
        let prelude = "param n = 1000\nlet all = 0..n\nfn row(a) { let b = all * a; sum(b * b) }\npick x from 0..9";
        assert!(error(&format!("{prelude}\nmaximize {rule}")).contains("limit of 2000000"), "{rule}");
    }
    let in_parts = "pick x from 0..9\nlet a = (0..500000) * lost\nlet b = a * a\nmaximize sum(b + a)";
    assert!(error(in_parts).contains("limit of 2000000"));
    // What a constant condition leaves out is not counted.
    compile("pick x from 0..9\nshow if 1 > 2 { sum(0..2 ** 40) } else { sum(sum(0..2 ** 40) for i in 0..3 if i > 5) }");
}

#[test]
fn damaged_models_never_panic() {
    let text = "param n = 3\nfn f(a: u32) -> real {\n var t = [0.5, 2]\n for i in 0..a { if i > n { break }; t[i % 2] *= 2 }\n \
                return t[0] // t[1]\n}\npick x[2] from range(9, 0, -2) ordered\nrequire all(v in 1..=n ** 2 for v in x)\nminimize f(u32(x[0] << 1)), \"é\"";
    let words: Vec<_> = text.split_inclusive([' ', '(', '[', '\n']).collect();
    for (lost, copied) in (0..words.len()).flat_map(|lost| (0..words.len()).map(move |copied| (lost, copied))) {
        let mut damaged = words[..words.len() - usize::from(lost + 1 < words.len())].to_vec();
        damaged[lost] = words[copied];
        let damaged = damaged.concat();
        if let Err(error) = Model::from_text(damaged.trim_end_matches([',', ' ']), &Overrides::default()) {
            assert!(error.to_string().starts_with("error: "));
        }
    }
}
