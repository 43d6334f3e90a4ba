use trommel_gpu::{Dispatcher, Error, Gpu};
use trommel_ir::{Op, Type};

use crate::{Appender, open, shape};

/// Each thread below the first word of work appends its number, scrambled and plain.
fn counting(
    gpu: &Gpu,
    threads: u32,
    stamps: bool,
    capacity: usize,
    staging_words: usize,
) -> Result<Dispatcher<usize>, Error> {
    let mut appender = Appender::new(threads, stamps);
    let (count, thread) = (appender.load(0, 0), appender.thread);
    let (wanted, scrambled) =
        (appender.kernel.binary(Op::Lt, thread, count), appender.kernel.with_int(Op::Mul, thread, 0x9E37_79B9));
    appender.into_stream(gpu, wanted, &[scrambled, thread], shape(2, capacity, staging_words, 1))
}

fn expected(count: u32) -> Vec<u32> {
    let mut records: Vec<_> = (0..count).map(|thread| [thread.wrapping_mul(0x9E37_79B9), thread]).collect();
    records.sort_unstable();
    records.concat()
}

#[test]
fn batches_come_back_whole_sorted_and_in_order() {
    let Some(gpu) = open(false) else { return };
    let counts = [1000, 0, 1, 999, 0, 0, 32, 1000, 33];
    for staging_words in [7, 64, 5000] {
        let mut stream = counting(&gpu, 64, true, 1000, staging_words).unwrap();
        let mut submitted = 0;
        for (turn, count) in counts.into_iter().enumerate() {
            while stream.has_room() && submitted < counts.len() {
                stream.submit(submitted, &[counts[submitted]], &[16]).unwrap();
                submitted += 1;
            }
            assert!(submitted <= turn + 3, "a slow reader holds the producer back");
            let batch = stream.receive().unwrap().unwrap();
            assert_eq!((batch.tag, batch.overflowed, batch.records), (turn, false, expected(count)));
        }
        assert!(stream.receive().unwrap().is_none());
    }
}

#[test]
fn an_overflow_is_flagged_and_later_batches_can_be_dropped() {
    let Some(gpu) = open(true) else { return };
    let mut stream = counting(&gpu, 64, true, 10, 4).unwrap();
    stream.submit(0, &[11], &[1]).unwrap();
    stream.submit(1, &[5], &[1]).unwrap();
    assert!(stream.receive().unwrap().unwrap().overflowed);
    stream.discard().unwrap();
    stream.submit(2, &[10], &[1]).unwrap();
    let batch = stream.receive().unwrap().unwrap();
    assert_eq!((batch.tag, batch.overflowed, batch.records), (2, false, expected(10)));
}

#[test]
fn a_dispatch_can_be_longer_than_one_row() {
    let Some(gpu) = open(true) else { return };
    let mut stream = counting(&gpu, 1, true, 70_001, 1 << 14).unwrap();
    stream.submit(0, &[70_001], &[70_001]).unwrap();
    assert_eq!(stream.receive().unwrap().unwrap().records, expected(70_001));
}

#[test]
fn a_batch_without_its_stamp_is_an_error() {
    let Some(gpu) = open(false) else { return };
    let mut stream = counting(&gpu, 64, false, 10, 20).unwrap();
    stream.submit(0, &[0], &[1]).unwrap();
    assert_eq!(stream.receive().unwrap_err(), Error::WrongStamp { expected: 1, found: 0 });
}

#[test]
fn a_shader_that_does_not_compile_is_an_error() {
    let Some(gpu) = open(true) else { return };
    assert!(matches!(counting(&gpu, 100_000, true, 10, 20), Err(Error::Shader(_))));
    let mut appender = Appender::new(1, true);
    let double = appender.kernel.cast(appender.thread, Type::F64);
    let sine = appender.kernel.unary(Op::Sin, double);
    let small = appender.kernel.with_float(Op::Lt, sine, 0.5);
    assert_eq!(
        appender.into_stream(&gpu, small, &[], shape(1, 1, 1, 1)).unwrap_err(),
        Error::HostOnlyOp(Op::Sin, Type::F64)
    );
}

#[test]
fn a_lost_device_is_an_error() {
    let Some(gpu) = open(false) else { return };
    let mut stream = counting(&gpu, 64, true, 10, 20).unwrap();
    stream.submit(0, &[5], &[1]).unwrap();
    gpu.destroy();
    assert!(matches!(stream.receive(), Err(Error::Lost(_))));
    assert!(matches!(stream.submit(1, &[5], &[1]), Err(Error::Lost(_))));
}
