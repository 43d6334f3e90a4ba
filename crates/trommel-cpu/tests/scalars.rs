//! Scalar code against the op table.

use trommel_cpu::SCALAR_COMPILER;
use trommel_ir::conformance::{Case, cases};
use trommel_ir::{Bounds, Graph, Type, Value};

/// Checks a case on those rows whose operands lie within the bounds of their types.
fn check(case: &Case, seed: u64, bounds: impl Fn(Type) -> Bounds) {
    let mut graph = Graph::default();
    let operands: Vec<_> = (0..).zip(&case.operands).map(|(number, &ty)| graph.input(number, ty, bounds(ty))).collect();
    let result = graph.apply(case.op, case.result, &operands);
    let code = SCALAR_COMPILER.unwrap()(&graph, &[result]).unwrap();
    let mut frame = vec![Value::default(); code.frame_length()];
    for row in case.hard_rows(512, seed) {
        if row.iter().zip(&case.operands).all(|(&value, &ty)| ty.is_float() || bounds(ty).contains(value)) {
            assert!(code.run_unless(&row, &mut frame, &|| false));
            assert!(case.is_exact(row, frame[0]), "{case:?} of {row:x?} is {:x?}", frame[0]);
        }
    }
}

#[test]
fn every_op_gives_the_bits_of_the_op_table() {
    for (seed, case) in (0..).zip(cases(&Type::ALL)) {
        check(&case, seed, Bounds::of_type);
    }
}

#[test]
fn so_does_each_on_decimals_that_fit_64_bits() {
    for (seed, case) in (0..).zip(cases(&Type::ALL)).filter(|(_, case)| case.involves(Type::I128)) {
        for most in [1 << 30, i64::MAX.into()] {
            check(&case, seed, |ty| if ty == Type::I128 { Bounds::int(-most - 1, most) } else { Bounds::of_type(ty) });
        }
    }
}
