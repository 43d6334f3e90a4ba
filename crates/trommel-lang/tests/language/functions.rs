use trommel_ir::Interpreter;
use trommel_space::load_inputs;

use crate::{check, compile};

const FUNCTIONS: &str = "
fn steps(start: int) -> int {
    var n = start
    var count = 0
    while n > 1 {
        if n % 2 == 0 { n //= 2 } else { n = 3 * n + 1 }
        count += 1
    }
    return count
}
fn least_factor(n) {
    for d in 2..n {
        if n % d == 0 { return d }
    }
    n
}
fn odd_sum(n, end) {
    var total = 0
    for i in 0..end {
        if i > n { break }
        if i % 2 == 0 { continue }
        total = total + i
    }
    return total
}
fn pair(n) {
    for a in 1..100 {
        var b = a
        while true {
            if a * b == n and a > 1 { return [a, b] }
            b += 1
            if b > n { break }
        }
    }
    return [0, 0]
}
fn first_square_past(n) {
    var i = 0
    while true {
        if i * i > n { return i * i }
        i += 1
    }
}
fn digits(n) {
    var seen = [0, 0, 0]
    var rest = n
    while rest > 0 {
        seen[rest % 4] += 1
        rest //= 4
    }
    return seen
}
fn shares(n) {
    var total = 0
    var untouched = 1
    for d in range(n, 5, -3) { total += 60 // (d - 9) }
    return [total, untouched]
}
fn halves(n) -> real {
    var size = 1.0
    for i in 0..n { size = size / 2 }
    if n > 5 { size } else { 0 }
}
fn fibonacci(n) {
    var a = 0
    var b = 1
    for i in 0..n {
        let sum = a + b
        a = b
        b = sum
    }
    return a
}
";

#[test]
fn loops_and_early_exits_run_as_written() {
    let cases = [
        ("steps(x)", "0 8 16 19"),
        ("least_factor(x)", "1 2 7 3"),
        ("odd_sum(x, 8)", "1 9 16 16"),
        ("odd_sum(x, 1000)", "1 9 16 25"),
        ("pair(x)", "0,0 2,3 0,0 3,3"),
        ("first_square_past(x)", "4 9 9 16"),
        ("digits(x)", "0,1,0 0,1,1 null,null,null 0,1,1"),
        ("shares(x)", "0,1 -20,1 -30,1 null,1"),
        ("halves(x)", "0.0 0.015625 0.0078125 0.001953125"),
        ("fibonacci(x)", "1 8 13 34"),
    ];
    check(FUNCTIONS, "[1, 6, 7, 9]", &cases);
}

#[test]
fn a_call_with_constants_is_a_constant() {
    assert_eq!(compile(&format!("{FUNCTIONS}pick x from 0..steps(27)")).problem().space.size(), 111);
}

#[test]
fn a_loop_is_stuck_only_where_it_is_reached() {
    let model = compile(
        "fn spin(n) {\n var i = 0\n while n != 1 { i += 1 }\n return i\n}\npick x from 0..3\nlet y = spin(x)\nrequire x == 2 or y < 0",
    );
    let problem = model.problem();
    let mut interpreter = Interpreter::new(&problem.graph, &[problem.stuck, problem.requirements[0].holds]);
    let outcomes = [0, 1, 2].map(|position| {
        let mut inputs = Vec::new();
        load_inputs(&mut inputs, 1000, &[position]);
        interpreter.run(&inputs);
        (interpreter.output(0).as_int(), interpreter.output(1).as_bool())
    });
    assert_eq!(outcomes, [(1, true), (0, false), (0, true)]);
    assert!(problem.overruns[0].contains("model:3:2") && problem.overruns[0].contains("while n != 1"));
}

#[test]
fn a_long_chain_of_else_if_is_not_nested() {
    let chain = |arm: &str| {
        let arms: String = (0..5000).map(|n| format!("if a == {n} {{ {arm} {} }} else ", 2 * n)).collect();
        format!("{arms}{{ {arm} -1 }}")
    };
    let bodies =
        [format!("return {}", chain("")), chain(""), chain("return"), format!("var b = 0\n{}\nb", chain("b ="))];
    for body in bodies {
        check(
            &format!("fn f(a) {{ {body} }}"),
            "[0, 199, 4999, 5000]",
            &[("f(x)", "0 398 9998 -1"), ("f(4000)", "8000 8000 8000 8000")],
        );
    }
}
