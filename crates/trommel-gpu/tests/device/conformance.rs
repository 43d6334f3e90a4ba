use trommel_gpu::{Capabilities, Gpu};
use trommel_ir::conformance::{Case, cases};
use trommel_ir::{Op, Type, Value};

use crate::{Appender, open, shape};

const ROWS: usize = 2048;

fn run(gpu: &Gpu, case: &Case, rows: &[[Value; 3]], capabilities: Capabilities) -> Vec<Value> {
    let mut appender = Appender { capabilities: Some(capabilities), ..Appender::new(64, true) };
    let width: usize = case.operands.iter().map(|ty| ty.words()).sum();
    let mut offsets = 0..;
    let mut operand = |&ty: &Type| {
        let words: Vec<_> = offsets.by_ref().take(ty.words()).map(|offset| appender.load(offset, width)).collect();
        appender.kernel.join_words(ty, &words)
    };
    let operands: Vec<_> = case.operands.iter().map(&mut operand).collect();
    let result = appender.kernel.apply(case.op, case.result, &operands);
    let (always, record) =
        (appender.kernel.bool(true), [vec![appender.thread], appender.kernel.to_words(result)].concat());
    let mut stream = appender
        .into_stream(gpu, always, &record, shape(record.len(), rows.len(), 1 << 16, rows.len() * width))
        .unwrap();

    stream
        .submit(0, &rows.iter().flat_map(|&row| case.words(row)).collect::<Vec<_>>(), &[rows.len() as u32 / 64])
        .unwrap();
    let records = stream.receive().unwrap().unwrap().records;
    records.chunks(record.len()).map(|record| Value::from_words(case.result, &record[1..])).collect()
}

fn conforms(baseline: bool) {
    let Some(gpu) = open(baseline) else { return };
    let all = cases(&[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32]);
    for (seed, case) in (0..).zip(all.iter().filter(|case| case.op.wgsl().is_some())) {
        let rows = case.rows(ROWS, seed);
        let results = run(&gpu, case, &rows, gpu.adapter().capabilities);
        assert_eq!(results.len(), ROWS);
        for (&row, got) in rows.iter().zip(results) {
            let operands: Vec<_> = row.iter().zip(&case.operands).map(|(value, &ty)| value.to_f64(ty)).collect();
            assert!(
                case.allows(row, got),
                "{case:?} of {row:?} ({operands:?}) is {got:?}, not {:?}",
                case.expected(row)
            );
        }
    }
}

/// The ops that shaders have for doubles.
fn double_cases() -> impl Iterator<Item = (u64, Case)> {
    let all = cases(&[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32, Type::F64]);
    let elementary = [Op::Exp, Op::Log, Op::Sin, Op::Cos, Op::Tan, Op::Atan2];
    (0..)
        .zip(all)
        .filter(move |(_, it)| it.involves(Type::F64) && it.op.wgsl().is_some() && !elementary.contains(&it.op))
}

#[test]
fn native_doubles_match_the_interpreter() {
    let Some(gpu) = open(false) else { return };
    for (seed, case) in double_cases() {
        let rows = case.rows(ROWS, seed);
        for (&row, got) in rows.iter().zip(run(&gpu, &case, &rows, gpu.adapter().capabilities)) {
            assert!(case.allows(row, got), "{case:?} of {row:x?} is {got:x?}, not {:x?}", case.expected(row));
        }
    }
}

#[test]
fn emulated_doubles_match_the_interpreter_to_the_last_bit() {
    let Some(gpu) = open(false) else { return };
    let with_int64 = Capabilities { float64: false, ..gpu.adapter().capabilities };
    for (seed, case) in double_cases() {
        let (rows, converts) = (case.hard_rows(16 * ROWS, seed), matches!(case.op, Op::Cast | Op::Bitcast));
        for capabilities in [Capabilities::default()].into_iter().chain(converts.then_some(with_int64)) {
            for (&row, got) in rows.iter().zip(run(&gpu, &case, &rows, capabilities)) {
                let is_flushed = case.result == Type::F32 && row[0].as_float().abs() < f32::MIN_POSITIVE.into();
                let expected = case.expected(row);
                assert!(is_flushed || case.is_exact(row, got), "{case:?} of {row:x?} is {got:x?}, not {expected:x?}");
            }
        }
    }
}

#[test]
fn every_op_matches_the_interpreter() {
    conforms(false);
}

#[test]
fn every_op_matches_the_interpreter_on_the_baseline() {
    conforms(true);
}
