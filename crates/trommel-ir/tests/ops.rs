//! The op table's bounds, the folding rules, loops and the verifier.

use trommel_ir::conformance::cases;
use trommel_ir::*;

fn same(ty: Type, a: Value, b: Value) -> bool {
    a == b || ty.is_float() && a.as_float().is_nan() && b.as_float().is_nan()
}

fn hull(ty: Type, a: Value, b: Value) -> Bounds {
    Bounds::of_value(ty, a).union(Bounds::of_value(ty, b))
}

#[test]
fn bounds_hold_every_sampled_result() {
    for case in cases(&Type::ALL) {
        let rows = case.rows(600, 1);
        for (at, pair) in rows.windows(2).enumerate() {
            let ty = |place: usize| *case.operands.get(place).unwrap_or(&Type::U32);
            let operands = [0, 1, 2].map(|place| hull(ty(place), pair[0][place], pair[1][place]));
            let bounds = case.op.bounds(case.operands[0], case.result, operands);
            let inside = |row: &&[Value; 3]| (0..3).all(|place| operands[place].contains(row[place]));
            for row in rows[at..].iter().take(60).filter(inside) {
                assert!(
                    bounds.contains(case.expected(*row)),
                    "{case:?} on {row:?} within {operands:?} left {bounds:?}"
                );
            }
        }
    }
}

#[test]
fn folding_keeps_every_value() {
    for case in cases(&Type::ALL) {
        let rows = case.rows(400, 2);
        for (at, pair) in rows.windows(2).enumerate() {
            let mut graph = Graph::default();
            let mut row = pair[0];
            let mut ids = Vec::new();
            for (place, &ty) in case.operands.iter().enumerate() {
                ids.push(match at >> (2 * place) & 3 {
                    0 => graph.constant(ty, row[place]),
                    1 if place > 0 && ty == case.operands[place - 1] => {
                        row[place] = row[place - 1];
                        ids[place - 1]
                    }
                    2 => {
                        let item = graph.input(3, Type::U32, Bounds::int(0, 1));
                        graph.lookup(&Table::new(ty, vec![row[place], pair[1][place]]), item)
                    }
                    _ => graph.input(place as u32, ty, hull(ty, row[place], pair[1][place])),
                });
            }
            let result = graph.apply(case.op, case.result, &ids);
            let mut interpreter = Interpreter::new(&graph, &[result]);
            interpreter.run(&[row[0], row[1], row[2], Value::int(0)]);
            assert!(same(case.result, interpreter.output(0), case.expected(row)), "{case:?} on {row:?}, turn {at}");
            assert!(graph.bounds(result).contains(interpreter.output(0)), "{case:?} on {row:?}, turn {at}");
        }
    }
}

#[test]
fn ops_mean_what_their_docs_say() {
    let int = |op: Op, ty, a, b| op.eval(ty, ty, [Value::int(a), Value::int(b), Value::default()]).as_int();
    assert_eq!(int(Op::Div, Type::I64, -7, 2), -3);
    assert_eq!(int(Op::Rem, Type::I64, -7, 2), -1);
    assert_eq!(int(Op::Div, Type::I32, i32::MIN.into(), -1), i32::MIN.into());
    assert_eq!(int(Op::Add, Type::U32, u32::MAX.into(), 2), 1);
    assert_eq!(int(Op::Shl, Type::U32, 1, 33), 2);
    assert_eq!(int(Op::LeadingZeros, Type::I64, 0, 0), 64);
    assert_eq!(int(Op::Popcount, Type::I32, -1, 0), 32);
    let unscale = |a, b| Op::Unscale.eval(Type::I128, Type::F64, [Value::int(a), Value::int(b), Value::default()]);
    assert_eq!(unscale(134_030, 3).as_float(), 134.03);
    assert_eq!(unscale(11_016_000_000_000_002, 15).as_float(), 11.016000000000002);
}

/// Fibonacci numbers, with variables that feed one another.
fn fibonacci(graph: &mut Graph) -> (NodeId, NodeId) {
    let turns = graph.input(0, Type::U32, Bounds::int(1, 40));
    let variables =
        [Type::Bool, Type::U32, Type::U32, Type::U32].map(|ty| graph.loop_variable(0, ty, Bounds::of_type(ty)));
    let [_, turn, a, b] = variables;
    let turn = graph.with_int(Op::Add, turn, 1);
    let sum = graph.binary(Op::Add, a, b);
    let more = graph.binary(Op::Lt, turn, turns);
    let init = [graph.bool(true), graph.word(0), graph.word(1), graph.word(0)];
    (graph.close_loop(&variables, &init, &[more, turn, sum, a])[3], sum)
}

#[test]
fn a_loop_updates_its_variables_at_once_and_survives_a_transplant() {
    let mut graph = Graph::default();
    let mut copy = Graph::default();
    let (result, _) = fibonacci(&mut graph);
    let copied = transplant(&graph, &[result], &mut copy, [])[0];
    for (graph, result) in [(graph, result), (copy, copied)] {
        assert_eq!(verify_graph(&graph, &[result]), Ok(()));
        let mut interpreter = Interpreter::new(&graph, &[result]);
        interpreter.run(&[Value::int(20)]);
        assert_eq!(interpreter.output(0).as_int(), 6765);
    }
}

#[test]
fn the_verifier_refuses_values_out_of_scope_and_misplaced_statements() {
    let mut graph = Graph::default();
    let (_, inside) = fibonacci(&mut graph);
    assert!(verify_graph(&graph, &[inside]).unwrap_err().to_string().contains("out of its scope"));

    let faults: [fn(&mut KernelBuilder); 4] = [
        |kernel| kernel.push(Statement::Break),
        |kernel| {
            let memory = kernel.memory("fixed", Access::ReadOnly);
            let zero = kernel.word(0);
            kernel.write(memory, zero, &[zero]);
        },
        |kernel| {
            let zero = kernel.word(0);
            let yes = kernel.bool(true);
            let variable = kernel.variable(zero);
            kernel.set(variable, yes);
        },
        |kernel| {
            let yes = kernel.bool(true);
            let mut thread = None;
            kernel.when(yes, |kernel| thread = Some(kernel.builtin(Builtin::Thread)));
            kernel.variable(thread.unwrap());
        },
    ];
    for write in faults {
        let mut kernel = KernelBuilder::new(1);
        write(&mut kernel);
        assert!(kernel.finish().verify().is_err());
    }
}
