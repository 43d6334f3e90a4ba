use trommel_gpu::Gpu;
use trommel_ir::conformance::{Case, cases};
use trommel_ir::{Type, Value};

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

    stream.submit(0, &rows.iter().flat_map(|&row| case.words(row)).collect::<Vec<_>>(), &[ROWS as u32 / 64]).unwrap();
    let records = stream.receive().unwrap().unwrap().records;
    records.chunks(record.len()).map(|record| Value::from_words(case.result, &record[1..])).collect()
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
                case.allows(row, got),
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
