//! A vector program as a function of WebAssembly. Each value has a local, and the browser gives out the registers.

use std::mem::offset_of;

use wasm_encoder::Instruction::{self as Wasm, *};
use wasm_encoder::{BlockType, ValType};

use super::locals::last_reads;
use super::{Body, Signature, at, word};
use crate::host::Extent;
use crate::program::{Binary, Instruction, Memory, Program, Shift, Site, Statement, Unary, Val};
use crate::routine::{Aligned, Arguments, Code};
use crate::{Error, Mark, host};

/// The bytes of a vector.
const BYTES: usize = 16;
/// The local of the function's only parameter.
const ARGUMENTS: u32 = 0;

pub(crate) fn generate(program: &Program) -> Result<Code, Error> {
    let pool = Aligned::new(&program.tables);
    let installed = Writer::start(program, pool.get().as_ptr().expose_provenance()).write().install()?;
    Ok(Code { entry: installed.entry(), _owner: Box::new(installed), pool, frame_vectors: program.frame_vectors })
}

struct Writer<'a> {
    out: Body,
    program: &'a Program,
    /// The address of the tables.
    pool: usize,
    /// The locals of the arguments, of the step's tag, and of a word and a vector that any instruction may overwrite.
    frame: u32,
    input: u32,
    output: u32,
    marks: u32,
    end: u32,
    tag: u32,
    spare_word: u32,
    spare_vector: u32,
    /// The local of each value, and those that no value needs any more.
    locals: Vec<u32>,
    free: Vec<u32>,
    /// For each open loop, the branches that are open within it.
    branches: Vec<u32>,
}

/// What picks these words of two vectors, where those of the second count from 4.
fn shuffle(words: [u8; 4]) -> Wasm<'static> {
    I8x16Shuffle(std::array::from_fn(|byte| 4 * words[byte / 4] + byte as u8 % 4))
}

impl<'a> Writer<'a> {
    fn start(program: &'a Program, pool: usize) -> Self {
        let mut out = Body::new(Signature::OneWord);
        let mut load = |field: usize| {
            let local = out.local(ValType::I32);
            out.emit(&[LocalGet(ARGUMENTS), I32Load(at(field)), LocalSet(local)]);
            local
        };
        Writer {
            program,
            pool,
            frame: load(offset_of!(Arguments, frame)),
            input: load(offset_of!(Arguments, input)),
            output: load(offset_of!(Arguments, output)),
            marks: load(offset_of!(Arguments, marks)),
            end: load(offset_of!(Arguments, end)),
            tag: out.local(ValType::I32),
            spare_word: out.local(ValType::I32),
            spare_vector: out.local(ValType::V128),
            locals: vec![0; program.definitions.len()],
            free: Vec::new(),
            branches: vec![0],
            out,
        }
    }

    fn write(mut self) -> Body {
        let program = self.program;
        for &statement in &program.prologue {
            self.statement(statement);
        }
        self.out.emit(&[Loop(BlockType::Empty)]);
        for (&statement, done) in program.step.iter().zip(last_reads(program)) {
            self.statement(statement);
            self.free.extend(done.iter().map(|value| self.locals[value.0]));
        }
        self.advance(self.input, 4 * program.input_stride);
        self.advance(self.output, 4 * program.output_stride);
        self.advance(self.tag, program.tags);
        self.out.emit(&[LocalGet(self.tag), LocalGet(self.end), I32Ne, BrIf(0), End]);
        self.out.emit(&[LocalGet(ARGUMENTS), LocalGet(self.marks), I32Store(at(offset_of!(Arguments, marks)))]);
        self.out
    }

    fn advance(&mut self, local: u32, amount: usize) {
        self.out.emit(&[LocalGet(local), word(amount), I32Add, LocalSet(local)]);
    }

    fn get(&self, value: Val) -> Wasm<'static> {
        LocalGet(self.locals[value.0])
    }

    /// Leaves the bytes of as many words as the first lane of a value says.
    fn first_offset(&mut self, words: Val) {
        self.out.emit(&[self.get(words), I32x4ExtractLane(0), word(2), I32Shl]);
    }

    fn open_branches(&mut self) -> &mut u32 {
        self.branches.last_mut().expect("the steps are a loop")
    }

    fn statement(&mut self, statement: Statement) {
        let frame = LocalGet(self.frame);
        match statement {
            Statement::Define(value) => {
                self.instruction(self.program.definitions[value.0].instruction);
                self.locals[value.0] = self.free.pop().unwrap_or_else(|| self.out.local(ValType::V128));
                self.out.emit(&[LocalSet(self.locals[value.0])]);
            }
            Statement::Write(cell, value) => self.out.emit(&[frame, self.get(value), V128Store(at(cell * BYTES))]),
            Statement::WriteAt(cell, [offset, value]) => {
                self.first_offset(offset);
                self.out.emit(&[frame, I32Add, self.get(value), V128Store(at(cell * BYTES))]);
            }
            Statement::Store(place, value) => {
                self.out.emit(&[LocalGet(self.output), self.get(value), V128Store(at(place * BYTES))]);
            }
            Statement::Mark(place, mask) => self.mark(place, mask),
            Statement::Call(number) => {
                self.out.emit(&[word((&raw const self.program.host_ops[number]).expose_provenance()), frame]);
                self.out.call(host::call as *const () as usize, Signature::TwoWords);
            }
            Statement::Open => {
                self.out.emit(&[Block(BlockType::Empty), Loop(BlockType::Empty)]);
                self.branches.push(0);
            }
            Statement::ExitUnless(mask) => {
                let past_loop = *self.open_branches() + 1;
                self.out.emit(&[self.get(mask), V128AnyTrue, I32Eqz, BrIf(past_loop)]);
            }
            Statement::Close => {
                self.out.emit(&[Br(0), End, End]);
                self.branches.pop();
            }
            Statement::SkipUnless(mask) => {
                self.out.emit(&[self.get(mask), V128AnyTrue, If(BlockType::Empty)]);
                *self.open_branches() += 1;
            }
            Statement::Rejoin => {
                self.out.emit(&[End]);
                *self.open_branches() -= 1;
            }
            Statement::Put(site, [indices, _, values, mask]) if site.varies => {
                for lane in 0..4 {
                    // A lane that is off writes to the frame instead.
                    self.address(site, indices, lane);
                    self.out.emit(&[frame.clone(), word(site.scratch * BYTES), I32Add]);
                    self.out.emit(&[self.get(mask), I32x4ExtractLane(lane), Select]);
                    self.out.emit(&[self.get(values), V128Store32Lane { memarg: at(0), lane }]);
                }
            }
            Statement::Put(site, [indices, _, values, _]) => {
                self.address(site, indices, 0);
                self.out.emit(&[self.get(values), V128Store32Lane { memarg: at(0), lane: 0 }]);
            }
        }
    }

    fn mark(&mut self, place: usize, mask: Val) {
        let (mark, lanes) = (LocalGet(self.marks), self.spare_word);
        self.out.emit(&[self.get(mask), I32x4Bitmask, LocalTee(lanes), If(BlockType::Empty)]);
        self.out.emit(&[mark.clone(), LocalGet(lanes), I32Store(at(offset_of!(Mark, lanes)))]);
        self.out.emit(&[mark, LocalGet(self.tag), word(place), I32Add, I32Store(at(offset_of!(Mark, tag)))]);
        self.advance(self.marks, size_of::<Mark>());
        self.out.emit(&[End]);
    }

    /// Leaves the address of the word at one lane's index. One into a kernel's memory is clamped to its extent.
    fn address(&mut self, site: Site, indices: Val, lane: u8) {
        self.out.emit(&[self.get(indices)]);
        match site.memory {
            Memory::Frame(cell) => {
                self.out.emit(&[I32x4ExtractLane(lane), word(2), I32Shl]);
                self.out.emit(&[LocalGet(self.frame), I32Add, word(cell * BYTES), I32Add]);
            }
            Memory::Kernel(memory) => {
                let field = |offset: usize| at(memory * size_of::<Extent>() + offset);
                self.out.emit(&[LocalGet(self.input), V128Load32Splat(field(offset_of!(Extent, last))), I32x4MinU]);
                self.out.emit(&[I32x4ExtractLane(lane), word(2), I32Shl]);
                self.out.emit(&[LocalGet(self.input), I32Load(field(offset_of!(Extent, start))), I32Add]);
            }
        }
    }

    /// Leaves the words that lie so many bytes past an address for each lane.
    fn gather(&mut self, offset: usize, address: impl Fn(&mut Self, u8)) {
        // Each load takes its address from below the vector so far.
        for lane in (0..4).rev() {
            address(self, lane);
        }
        self.out.emit(&[V128Load32Zero(at(offset))]);
        for lane in 1..4 {
            self.out.emit(&[V128Load32Lane { memarg: at(offset), lane }]);
        }
    }

    /// Leaves its value on the stack.
    fn instruction(&mut self, instruction: Instruction) {
        let frame = LocalGet(self.frame);
        match instruction {
            Instruction::Constant(bits) => self.out.emit(&[V128Const(i128::from(bits) << 64 | i128::from(bits))]),
            Instruction::LaneNumbers => self.out.emit(&[V128Const(3 << 96 | 2 << 64 | 1 << 32)]),
            Instruction::Fixed(place) | Instruction::Read(place) => {
                self.out.emit(&[frame, V128Load(at(place * BYTES))])
            }
            Instruction::ReadAt(cell, [offset]) => {
                self.first_offset(offset);
                self.out.emit(&[frame, I32Add, V128Load(at(cell * BYTES))]);
            }
            Instruction::Entry(start, [index]) => {
                self.first_offset(index);
                self.out.emit(&[V128Load32Splat(at(self.pool + 4 * start))]);
            }
            Instruction::Shared(place) => self.out.emit(&[LocalGet(self.input), V128Load32Splat(at(4 * place))]),
            Instruction::PerLane(place) => self.out.emit(&[LocalGet(self.input), V128Load(at(place * BYTES))]),
            Instruction::Unary(op, [a]) => {
                self.out.emit(&[self.get(a)]);
                self.out.emit(unary(op));
            }
            Instruction::Binary(op, operands) => self.binary(op, operands),
            Instruction::ShiftBy(shift, [a], amount) => {
                self.out.emit(&[self.get(a), word(amount.into()), shifts(shift).0]);
            }
            Instruction::Select([mask, yes, no]) => {
                self.out.emit(&[self.get(yes), self.get(no), self.get(mask), V128Bitselect]);
            }
            Instruction::Gather(start, [indices]) | Instruction::OrderlyGather(start, [indices, _]) => {
                let offsets = self.spare_vector;
                self.out.emit(&[self.get(indices), word(2), I32x4Shl, LocalSet(offsets)]);
                self.gather(self.pool + 4 * start, |this, lane| {
                    this.out.emit(&[LocalGet(offsets), I32x4ExtractLane(lane)]);
                });
            }
            Instruction::Fetch(site, [indices, _]) if site.varies => {
                self.gather(0, |this, lane| this.address(site, indices, lane));
            }
            Instruction::Fetch(site, [indices, _]) => {
                self.address(site, indices, 0);
                self.out.emit(&[V128Load32Splat(at(0))]);
            }
            Instruction::MulAdd(_) | Instruction::AddWhere(..) | Instruction::Ternary(..) => {
                unreachable!("{instruction:?} is for wider vectors")
            }
        }
    }

    fn binary(&mut self, op: Binary, operands: [Val; 2]) {
        let [a, b] = operands.map(|operand| self.get(operand));
        let plain = match op {
            Binary::Shift(shift) => return self.shift_each_lane(shift, a, b),
            Binary::MulEven => {
                let even = || shuffle([0, 2, 0, 2]);
                return self.out.emit(&[a.clone(), a, even(), b.clone(), b, even(), I64x2ExtMulLowI32x4U]);
            }
            // These three take their operands in the other order.
            Binary::AndNot => return self.out.emit(&[b, a, V128AndNot]),
            Binary::FloatMin => return self.out.emit(&[b, a, F32x4PMin]),
            Binary::FloatMax => return self.out.emit(&[b, a, F32x4PMax]),
            Binary::Interleave => shuffle([0, 5, 2, 7]),
            Binary::Add => I32x4Add,
            Binary::Sub => I32x4Sub,
            Binary::Mul => I32x4Mul,
            Binary::Add64 => I64x2Add,
            Binary::Sub64 => I64x2Sub,
            Binary::Mul64 => I64x2Mul,
            Binary::And => V128And,
            Binary::Or => V128Or,
            Binary::Xor => V128Xor,
            Binary::MinSigned => I32x4MinS,
            Binary::MaxSigned => I32x4MaxS,
            Binary::MinUnsigned => I32x4MinU,
            Binary::MaxUnsigned => I32x4MaxU,
            Binary::Equal => I32x4Eq,
            Binary::GreaterSigned => I32x4GtS,
            Binary::Equal64 => I64x2Eq,
            Binary::GreaterSigned64 => I64x2GtS,
            Binary::FloatAdd => F32x4Add,
            Binary::FloatSub => F32x4Sub,
            Binary::FloatMul => F32x4Mul,
            Binary::FloatDiv => F32x4Div,
            Binary::FloatEqual => F32x4Eq,
            Binary::FloatLess => F32x4Lt,
            Binary::FloatAtMost => F32x4Le,
            Binary::DoubleAdd => F64x2Add,
            Binary::DoubleSub => F64x2Sub,
            Binary::DoubleMul => F64x2Mul,
            Binary::DoubleDiv => F64x2Div,
            Binary::DoubleEqual => F64x2Eq,
            Binary::DoubleLess => F64x2Lt,
            Binary::DoubleAtMost => F64x2Le,
        };
        self.out.emit(&[a, b, plain]);
    }

    fn shift_each_lane(&mut self, shift: Shift, values: Wasm<'_>, amounts: Wasm<'_>) {
        let is_long = matches!(shift, Shift::Left64 | Shift::Right64);
        self.out.emit(std::slice::from_ref(&values));
        for lane in 0..if is_long { 2 } else { 4 } {
            let (extract, replace) = match is_long {
                true => (I64x2ExtractLane(lane), I64x2ReplaceLane(lane)),
                false => (I32x4ExtractLane(lane), I32x4ReplaceLane(lane)),
            };
            self.out.emit(&[values.clone(), extract.clone(), amounts.clone(), extract, shifts(shift).1, replace]);
        }
    }
}

/// The instruction for a whole vector, and that for one lane.
fn shifts(shift: Shift) -> (Wasm<'static>, Wasm<'static>) {
    match shift {
        Shift::Left32 => (I32x4Shl, I32Shl),
        Shift::Right32 => (I32x4ShrU, I32ShrU),
        Shift::Signed32 => (I32x4ShrS, I32ShrS),
        Shift::Left64 => (I64x2Shl, I64Shl),
        Shift::Right64 => (I64x2ShrU, I64ShrU),
        Shift::Rotate32 | Shift::Rotate64 => unreachable!("{shift:?} is for wider vectors"),
    }
}

fn unary(op: Unary) -> &'static [Wasm<'static>] {
    match op {
        Unary::Sqrt => &[F32x4Sqrt],
        Unary::Floor => &[F32x4Floor],
        Unary::Ceil => &[F32x4Ceil],
        Unary::Round => &[F32x4Nearest],
        Unary::Trunc => &[F32x4Trunc],
        Unary::SignedToFloat => &[F32x4ConvertI32x4S],
        Unary::FloatToSigned => &[I32x4TruncSatF32x4S],
        Unary::DoubleSqrt => &[F64x2Sqrt],
        Unary::DoubleFloor => &[F64x2Floor],
        Unary::DoubleCeil => &[F64x2Ceil],
        Unary::DoubleRound => &[F64x2Nearest],
        Unary::DoubleTrunc => &[F64x2Trunc],
        Unary::DoubleSingle => &[F32x4DemoteF64x2Zero, F64x2PromoteLowF32x4],
    }
}
