use trommel_gpu::Gpu;
use trommel_ir::conformance::{Case, cases};
use trommel_ir::{Op, Type, Value};

use crate::{Appender, open, shape};

const ROWS: usize = 2048;

fn run(gpu: &Gpu, case: &Case, rows: &[[Value; 3]]) -> Vec<Value> {
    let mut appender = Appender::new(64, true);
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
    let mut stream =
        appender.into_stream(gpu, always, &record, shape(record.len(), ROWS, 1 << 16, ROWS * width)).unwrap();
    let words = |row: &[Value; 3]| (*row).into_iter().zip(&case.operands).flat_map(|(value, &ty)| value.to_words(ty));
    stream.submit(0, &rows.iter().flat_map(words).collect::<Vec<_>>(), &[ROWS as u32 / 64]).unwrap();
    let records = stream.receive().unwrap().unwrap().records;
    records.chunks(record.len()).map(|record| Value::from_words(case.result, &record[1..])).collect()
}

/// Whether a result is as close as WGSL promises. It promises nothing for infinities, NaNs and tiny values.
fn agrees(case: &Case, row: [Value; 3], got: Value) -> bool {
    let expected = case.expected(row);
    let ordinary = |value: Value, ty: Type| {
        !ty.is_float() || value.as_float() == 0.0 || (1e-20..1e20).contains(&value.as_float().abs())
    };
    let a = row[0].to_f64(case.operands[0]);
    let undefined = match case.op {
        Op::Cast if case.result.is_int() && case.operands[0].is_float() => !case.result.holds((a as i128, a as i128)),
        Op::Sin | Op::Cos | Op::Tan => a.abs() > 1.5,
        Op::Atan2 => a == 0.0 || row[1].as_float() == 0.0,
        Op::Exp => a < -40.0,
        _ => false,
    };
    if undefined
        || !ordinary(expected, case.result)
        || row.iter().zip(&case.operands).any(|(&value, &ty)| !ordinary(value, ty))
    {
        return true;
    }
    let (relative, absolute) = match case.op {
        _ if !case.result.is_float() => return got == expected,
        Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => (1e-2, 5e-4),
        Op::Exp => ((16.0 + 4.0 * a.abs()) / f64::from(1 << 23), 0.0),
        Op::Log => (2e-6, 1e-6),
        Op::Div | Op::Sqrt | Op::Cast => (6e-7, 0.0),
        _ => (0.0, 0.0),
    };
    (got.as_float() - expected.as_float()).abs() <= absolute + relative * expected.as_float().abs()
}

fn conforms(baseline: bool) {
    let Some(gpu) = open(baseline) else { return };
    let all = cases(&[Type::Bool, Type::I32, Type::U32, Type::I64, Type::U64, Type::F32]);
    for (seed, case) in (0..).zip(all.iter().filter(|case| case.op.wgsl().is_some())) {
        let rows = case.rows(ROWS, seed);
        let results = run(&gpu, case, &rows);
        assert_eq!(results.len(), ROWS);
        for (&row, got) in rows.iter().zip(results) {
            let operands: Vec<_> = row.iter().zip(&case.operands).map(|(value, &ty)| value.to_f64(ty)).collect();
            assert!(
                agrees(case, row, got),
                "{case:?} of {row:?} ({operands:?}) is {got:?}, not {:?}",
                case.expected(row)
            );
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
