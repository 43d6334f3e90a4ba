//! Routines against the interpreter, at every width that this processor has.

use trommel_cpu::{Blueprint, Error, Mark, Routine, Width};
use trommel_ir::conformance::cases;
use trommel_ir::{Bounds, Graph, Interpreter, NodeId, Op, Table, Type, Value};

const ROWS: usize = 512;

fn word(graph: &mut Graph, number: usize) -> NodeId {
    graph.input(number as u32, Type::U32, Bounds::of_type(Type::U32))
}

/// Values of these types, from one input word after another.
fn operands(graph: &mut Graph, types: &[Type]) -> Vec<NodeId> {
    let mut numbers = 0..;
    let operand = |&ty: &Type| {
        let words: Vec<_> = numbers.by_ref().take(ty.words()).map(|number| word(graph, number)).collect();
        graph.join_words(ty, &words)
    };
    types.iter().map(operand).collect()
}

/// The value of `result` for each row of input words.
fn run(graph: &Graph, result: NodeId, rows: &[Vec<u32>], width: Width) -> Vec<Value> {
    let mut blueprint = Blueprint { graph: graph.clone(), stepped: rows[0].len(), ..Blueprint::default() };
    blueprint.stored = blueprint.graph.to_words(result);
    let lanes = width.lanes();
    let ty = graph.ty(result);
    let columns = |rows: &[Vec<u32>]| {
        (0..rows[0].len()).flat_map(|word| rows.iter().map(move |row| row[word])).collect::<Vec<_>>()
    };
    let input = rows.chunks(lanes).flat_map(columns).collect::<Vec<_>>();
    let mut output = vec![0; rows.len() * ty.words()];
    Routine::compile(blueprint, width).unwrap().runner().run(rows.len() / lanes, &input, &mut output);
    let value =
        |step: &[u32], lane| Value::from_words(ty, &step.iter().copied().skip(lane).step_by(lanes).collect::<Vec<_>>());
    output.chunks(lanes * ty.words()).flat_map(|step| (0..lanes).map(move |lane| value(step, lane))).collect()
}

#[test]
fn every_op_matches_the_interpreter() {
    for (seed, case) in (0..).zip(cases(&[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32])) {
        let mut rows = case.rows(ROWS, seed);
        // Constant operands take other paths.
        let constants =
            rows.iter().map(|row| Some(row[1])).take(if case.op.arity() == 2 && case.result.is_int() { 12 } else { 0 });
        for constant in [None].into_iter().chain(constants).collect::<Vec<_>>() {
            let mut graph = Graph::default();
            let mut operands = operands(&mut graph, &case.operands);
            if let Some(constant) = constant {
                operands[1] = graph.constant(case.operands[1], constant);
                for row in &mut rows {
                    row[1] = constant;
                }
            }
            let result = graph.apply(case.op, case.result, &operands);
            let words: Vec<_> = rows.iter().map(|&row| case.words(row).collect()).collect();
            for width in Width::available() {
                for (&row, got) in rows.iter().zip(run(&graph, result, &words, width)) {
                    assert!(
                        case.allows(row, got),
                        "{width}: {case:?} of {row:?} is {got:?}, not {:?}",
                        case.expected(row)
                    );
                }
            }
        }
    }
}

#[test]
fn doubles_match_the_interpreter_to_the_last_bit() {
    let all = cases(&[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64]);
    for (seed, case) in (0..).zip(all).filter(|(_, case)| case.involves(Type::F64)) {
        let rows = case.hard_rows(8 * ROWS, seed);
        let mut graph = Graph::default();
        let operands = operands(&mut graph, &case.operands);
        let result = graph.apply(case.op, case.result, &operands);
        let words: Vec<_> = rows.iter().map(|&row| case.words(row).collect()).collect();
        for width in Width::available() {
            for (&row, got) in rows.iter().zip(run(&graph, result, &words, width)) {
                assert!(case.is_exact(row, got), "{width}: {case:?} of {row:x?} is {got:x?}");
            }
        }
    }
}

fn matches_the_interpreter(graph: &Graph, result: NodeId, inputs: usize) {
    let row = |row: usize| {
        (0..inputs).map(|input| (((row * inputs + input) as u32).wrapping_mul(0x9E37_79B9)) >> 20).collect()
    };
    let rows = (0..ROWS).map(row).collect::<Vec<Vec<_>>>();
    let mut interpreter = Interpreter::new(graph, &[result]);
    let mut interpret = |row: &Vec<u32>| {
        interpreter.run(&row.iter().map(|&word| Value::int(word.into())).collect::<Vec<_>>());
        interpreter.output(0)
    };
    let expected: Vec<_> = rows.iter().map(&mut interpret).collect();
    for width in Width::available() {
        assert_eq!(run(graph, result, &rows, width), expected, "{width}");
    }
}

#[test]
fn values_survive_when_registers_run_out() {
    let mut graph = Graph::default();
    let table = Table::new(Type::U64, (0..100).map(|place| Value::int(place * 0x0123_4567_89AB)).collect());
    let words: Vec<_> = (0..50).map(|number| word(&mut graph, number)).collect();
    let tests: Vec<_> = words.windows(2).map(|pair| graph.binary(Op::Lt, pair[0], pair[1])).collect();
    let entry = |&word: &NodeId| {
        let index = graph.with_int(Op::Shr, word, 5);
        graph.lookup(&table, index)
    };
    let entries: Vec<_> = words.iter().map(entry).collect();
    let total = tests.iter().zip(&entries).rev().fold(entries[49], |total, (&test, &entry)| {
        let changed = [graph.binary(Op::Rem, entry, total), graph.scale_and_add(total, 3, entry)];
        graph.select(test, changed[0], changed[1])
    });
    matches_the_interpreter(&graph, total, 50);
}

/// Adds `count` to a total, one at a time, for each count from `limit` down to 1.
fn nested_sum(graph: &mut Graph, depth: u32, limit: NodeId, start: NodeId) -> NodeId {
    let variables = [Type::Bool, Type::U32, Type::U64].map(|ty| graph.loop_variable(depth, ty, Bounds::of_type(ty)));
    let total = if depth == 0 {
        nested_sum(graph, 1, variables[1], variables[2])
    } else {
        graph.with_int(Op::Add, variables[2], 1 << 31)
    };
    let left = graph.with_int(Op::Sub, variables[1], 1);
    let [runs, runs_on] = [limit, left].map(|count| graph.join_words(Type::Bool, &[count]));
    graph.close_loop(&variables, &[runs, limit, start], &[runs_on, left, total])[2]
}

#[test]
fn lanes_loop_for_as_long_as_each_needs() {
    let mut graph = Graph::default();
    let [limit, start] = [0, 1].map(|number| word(&mut graph, number));
    let limit = graph.with_int(Op::And, limit, 15);
    let start = graph.cast(start, Type::U64);
    let total = nested_sum(&mut graph, 0, limit, start);
    let result = graph.binary(Op::Xor, total, start);
    matches_the_interpreter(&graph, result, 2);
}

#[test]
fn marks_and_counts_name_their_lanes() {
    for width in Width::available() {
        let mut blueprint = Blueprint { fixed: 1, stepped: 1, is_shared: true, ..Blueprint::default() };
        let [own, shared] = [0, 1].map(|number| word(&mut blueprint.graph, number));
        let conditions = [Op::Eq, Op::Le].map(|op| blueprint.graph.binary(op, own, shared));
        blueprint.marked = conditions.to_vec();
        blueprint.counted = conditions.to_vec();
        let routine = Routine::compile(blueprint, width).unwrap();
        let mut runner = routine.runner();
        runner.fix(&[100]);
        runner.fixed_mut()[1..3].copy_from_slice(&[7, 5]);
        for _ in 0..2 {
            runner.run(3, &[7, 0, 6], &mut []);
            assert_eq!(runner.marks(), [(0b010, 0), (0b110, 1), (0b100, 5)].map(|(lanes, tag)| Mark { lanes, tag }));
            assert_eq!([&runner.counts()[..4], &runner.counts()[width.lanes()..][..4]], [[0, 1, 0, 0], [0, 1, 2, 0]]);
        }
    }
}

#[test]
fn an_input_past_its_bounds_stays_inside_the_table() {
    let mut graph = Graph::default();
    let index = graph.input(0, Type::U32, Bounds::int(0, 2));
    let entry = graph.lookup(&Table::new(Type::U32, [4, 5, 6].map(Value::int).to_vec()), index);
    for width in Width::available() {
        assert_eq!(run(&graph, entry, &vec![vec![u32::MAX]; 16], width), [Value::int(6); 16]);
    }
}

#[test]
fn a_blueprint_that_reads_an_undeclared_input_is_refused() {
    let mut blueprint = Blueprint { stepped: 1, ..Blueprint::default() };
    blueprint.stored.push(word(&mut blueprint.graph, 1));
    assert!(matches!(Routine::compile(blueprint, Width::Bits128), Err(Error::Blueprint(_))));
}
