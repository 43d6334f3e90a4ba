//! The test of a device's native doubles.

use trommel_ir::{Access, Builtin, Kernel, KernelBuilder, Op, Type};
use wgpu::BufferUsages;

use crate::{Error, Gpu, Program, Shader};

/// A result that is off by one in the last place for a hundredth of all operands is found almost surely.
const SAMPLES: u32 = 2048;
const THREADS: u32 = 128;
/// The words of two operands, and of their two results.
const WORDS: u32 = 4;

/// Each thread divides two doubles, and takes the root of the first.
fn kernel() -> Kernel {
    let mut kernel = KernelBuilder::new(THREADS);
    let operands = kernel.memory("operands", Access::ReadOnly);
    let results = kernel.memory("results", Access::Atomic);
    let group = kernel.builtin(Builtin::Workgroup);
    let thread = kernel.builtin(Builtin::Thread);
    let sample = kernel.scale_and_add(group, THREADS.into(), thread);
    let first = kernel.with_int(Op::Mul, sample, WORDS.into());
    let places: Vec<_> = (0..WORDS).map(|word| kernel.with_int(Op::Add, first, word.into())).collect();
    let words: Vec<_> = places.iter().map(|&place| kernel.load(operands, place)).collect();
    let dividend = kernel.join_words(Type::F64, &words[..2]);
    let divisor = kernel.join_words(Type::F64, &words[2..]);
    let quotient = kernel.binary(Op::Div, dividend, divisor);
    let root = kernel.unary(Op::Sqrt, dividend);
    let words = [kernel.to_words(quotient), kernel.to_words(root)].concat();
    for (place, word) in places.into_iter().zip(words) {
        kernel.write(results, place, &[word]);
    }
    kernel.finish()
}

/// Positive doubles with scrambled digits, whose quotients neither overflow nor underflow.
fn operands() -> Vec<f64> {
    let operand = |number: u64| {
        // The multiples of the golden ratio fill the range of a word evenly.
        let digits = (number * number).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 12;
        let exponent = 1023 - 400 + number * 37 % 801;
        f64::from_bits(exponent << 52 | digits)
    };
    (1..=2 * u64::from(SAMPLES)).map(operand).collect()
}

/// Whether the device's own quotients and square roots are those of IEEE 754.
pub(crate) fn are_exact(gpu: &Gpu) -> Result<bool, Error> {
    let kernel = kernel().verify().expect("the kernel is fixed, and a test runs it");
    let program = Program::compile(gpu, &Shader::generate(&kernel, gpu.adapter().capabilities)?)?;
    let operands = operands();
    let words = (SAMPLES * WORDS) as usize;
    let input = gpu.buffer("operands", words, BufferUsages::STORAGE | BufferUsages::COPY_DST);
    let output = gpu.buffer("results", words, BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let staging = gpu.buffer("staging", words, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    gpu.queue.write_buffer(&input, 0, bytemuck::cast_slice(&operands));
    let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
    program.dispatch(&mut encoder, &program.bind(gpu, &[&input, &output]), SAMPLES / THREADS);
    encoder.copy_buffer_to_buffer(&output, 0, &staging, 0, None);
    let expected: Vec<f64> = operands.chunks(2).flat_map(|pair| [pair[0] / pair[1], pair[0].sqrt()]).collect();
    gpu.fetch(encoder, &staging, staging.size()).read(|found: &[u32]| found == bytemuck::cast_slice(&expected))
}
