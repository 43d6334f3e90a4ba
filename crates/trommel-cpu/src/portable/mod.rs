//! The 128-bit code generator, for any processor that Cranelift knows.

mod memory;

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32, I32X4, I64X2};
use cranelift_codegen::ir::{AbiParam, Block, Endianness, InstBuilder, MemFlagsData, SigRef, Signature, Type, Value};
use cranelift_frontend::{FunctionBuilder, Variable};

use crate::program::{Binary, Instruction, Program, Shift, Statement, Unary, Val};
use crate::routine::{Aligned, Arguments, Code};
use crate::{Error, Mark, Width, host, jit};

/// The bytes of a vector.
const BYTES: usize = 16;
/// The most statements of a step whose fixed values are kept in registers. A longer one has none to spare.
const SHORT_STEP: usize = 128;
/// The registers for what a step computes, besides those for the words of its input.
const WORKING_REGISTERS: usize = 6;
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

pub(crate) fn generate(program: &Program) -> Result<Code, Error> {
    let (entry, owner) = jit::function(&[], 1, |out, pointer| {
        let mut host_signature = Signature::new(out.func.signature.call_conv);
        host_signature.params.extend([AbiParam::new(pointer); 2]);
        let host_signature = out.import_signature(host_signature);
        Writer::start(out, program, pointer, host_signature).write();
    })?;
    Ok(Code {
        entry,
        _owner: Box::new(owner),
        pool: Aligned::new(&program.tables),
        frame_vectors: program.frame_vectors,
    })
}

/// The registers that the work of a step leaves for fixed values.
fn spare_registers(program: &Program) -> usize {
    let shared = program.definitions.iter().filter(|it| matches!(it.instruction, Instruction::Shared(_))).count();
    if program.step.len() > SHORT_STEP {
        0
    } else {
        Width::Bits128.registers().saturating_sub(WORKING_REGISTERS + shared)
    }
}

struct Writer<'a, 'f> {
    out: &'a mut FunctionBuilder<'f>,
    program: &'a Program,
    pointer: Type,
    host_signature: SigRef,
    arguments: Value,
    frame: Value,
    pool: Value,
    input: Variable,
    output: Variable,
    marks: Variable,
    tag: Variable,
    values: Vec<Option<Value>>,
    /// How many more fixed values may be kept in registers.
    spare_registers: usize,
    /// The first block of each open loop, and the block after it.
    loops: Vec<(Block, Block)>,
    /// The block after each open branch.
    branches: Vec<Block>,
}

impl<'a, 'f> Writer<'a, 'f> {
    fn start(out: &'a mut FunctionBuilder<'f>, program: &'a Program, pointer: Type, host_signature: SigRef) -> Self {
        let entry = out.create_block();
        out.append_block_params_for_function_params(entry);
        out.switch_to_block(entry);
        let arguments = out.block_params(entry)[0];
        let fields = [offset_of!(Arguments, frame), offset_of!(Arguments, pool), offset_of!(Arguments, input)];
        let [frame, pool, input] = fields.map(|field| out.ins().load(pointer, MEMORY, arguments, field as i32));
        let fields = [offset_of!(Arguments, output), offset_of!(Arguments, marks)];
        let [output, marks] = fields.map(|field| out.ins().load(pointer, MEMORY, arguments, field as i32));
        let [input, output, marks, tag] = [input, output, marks, out.ins().iconst(I32, 0)].map(|value| {
            let variable = out.declare_var(out.func.dfg.value_type(value));
            out.def_var(variable, value);
            variable
        });
        let values = vec![None; program.definitions.len()];
        Writer {
            out,
            program,
            pointer,
            host_signature,
            arguments,
            frame,
            pool,
            input,
            output,
            marks,
            tag,
            values,
            spare_registers: spare_registers(program),
            loops: Vec::new(),
            branches: Vec::new(),
        }
    }

    fn write(mut self) {
        let program = self.program;
        for &statement in &program.prologue {
            self.statement(statement);
        }
        let end = self.out.ins().load(I32, MEMORY, self.arguments, offset_of!(Arguments, end) as i32);
        let step = self.enter_new_block();
        let done = self.out.create_block();
        for &statement in &program.step {
            self.statement(statement);
        }
        self.advance(self.input, 4 * program.input_stride);
        self.advance(self.output, 4 * program.output_stride);
        let tag = self.advance(self.tag, program.tags);
        let goes_on = self.out.ins().icmp(IntCC::NotEqual, tag, end);
        self.out.ins().brif(goes_on, step, &[], done, &[]);
        self.out.switch_to_block(done);
        let marks = self.out.use_var(self.marks);
        self.out.ins().store(MEMORY, marks, self.arguments, offset_of!(Arguments, marks) as i32);
        self.out.ins().return_(&[]);
    }

    fn enter_new_block(&mut self) -> Block {
        let block = self.out.create_block();
        self.out.ins().jump(block, &[]);
        self.out.switch_to_block(block);
        block
    }

    fn plus(&mut self, value: Value, amount: usize) -> Value {
        let ty = self.out.func.dfg.value_type(value);
        let amount = self.out.ins().iconst(ty, amount as i64);
        self.out.ins().iadd(value, amount)
    }

    fn advance(&mut self, variable: Variable, amount: usize) -> Value {
        let before = self.out.use_var(variable);
        let after = if amount == 0 { before } else { self.plus(before, amount) };
        self.out.def_var(variable, after);
        after
    }

    fn retyped(&mut self, value: Value, ty: Type) -> Value {
        if self.out.func.dfg.value_type(value) == ty {
            return value;
        }
        self.out.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    fn get(&mut self, value: Val, ty: Type) -> Value {
        let defined =
            self.values[value.0].unwrap_or_else(|| self.instruction(self.program.definitions[value.0].instruction));
        self.retyped(defined, ty)
    }

    fn statement(&mut self, statement: Statement) {
        let operand = self.program.operands(&statement).first().filter(|_| !matches!(statement, Statement::Define(_)));
        let operand = operand.map_or(self.frame, |&value| self.get(value, I32X4));
        match statement {
            Statement::Define(value) => match self.program.definitions[value.0].instruction {
                // Those that get no register are loaded again at each use, which costs less than spilling them.
                Instruction::PerLane(_) if self.program.step.len() > SHORT_STEP => {}
                Instruction::Constant(_) | Instruction::Fixed(_) if !self.take_register() => {}
                instruction => self.values[value.0] = Some(self.instruction(instruction)),
            },
            Statement::Write(cell, _) => {
                self.out.ins().store(MEMORY, operand, self.frame, (cell * BYTES) as i32);
            }
            Statement::WriteAt(cell, [offset, value]) => {
                let address = self.indexed(self.frame, cell * BYTES, offset);
                let value = self.get(value, I32X4);
                self.out.ins().store(MEMORY, value, address, 0);
            }
            Statement::Store(place, _) => {
                let output = self.out.use_var(self.output);
                self.out.ins().store(MEMORY, operand, output, (place * BYTES) as i32);
            }
            Statement::Mark(place, _) => self.mark(place, operand),
            Statement::Call(number) => {
                let addresses = [host::call as *const () as i64, &raw const self.program.host_ops[number] as i64];
                let [function, op] = addresses.map(|address| self.out.ins().iconst(self.pointer, address));
                self.out.ins().call_indirect(self.host_signature, function, &[op, self.frame]);
            }
            Statement::Open => {
                let blocks = (self.enter_new_block(), self.out.create_block());
                self.loops.push(blocks);
            }
            Statement::ExitUnless(_) => {
                let any = self.out.ins().vany_true(operand);
                let turn = self.out.create_block();
                self.out.ins().brif(any, turn, &[], self.loops[self.loops.len() - 1].1, &[]);
                self.out.switch_to_block(turn);
            }
            Statement::SkipUnless(_) => {
                let any = self.out.ins().vany_true(operand);
                let inside = self.out.create_block();
                let after = self.out.create_block();
                self.out.ins().brif(any, inside, &[], after, &[]);
                self.out.switch_to_block(inside);
                self.branches.push(after);
            }
            Statement::Rejoin => {
                let after = self.branches.pop().expect("a branch is open");
                self.out.ins().jump(after, &[]);
                self.out.switch_to_block(after);
            }
            Statement::Put(site, operands) => self.put(site, operands),
            Statement::Close => {
                let (first, after) = self.loops.pop().expect("a loop is open");
                self.out.ins().jump(first, &[]);
                self.out.switch_to_block(after);
            }
        }
    }

    fn take_register(&mut self) -> bool {
        let is_free = self.spare_registers > 0;
        self.spare_registers -= usize::from(is_free);
        is_free
    }

    fn mark(&mut self, place: usize, mask: Value) {
        let any = self.out.ins().vany_true(mask);
        let note = self.out.create_block();
        let after = self.out.create_block();
        self.out.ins().brif(any, note, &[], after, &[]);
        self.out.set_cold_block(note);
        self.out.switch_to_block(note);
        let lanes = self.out.ins().vhigh_bits(I32, mask);
        let tag = self.out.use_var(self.tag);
        let mark = self.out.use_var(self.marks);
        let tag = self.plus(tag, place);
        self.out.ins().store(MEMORY, lanes, mark, offset_of!(Mark, lanes) as i32);
        self.out.ins().store(MEMORY, tag, mark, offset_of!(Mark, tag) as i32);
        self.advance(self.marks, size_of::<Mark>());
        self.out.ins().jump(after, &[]);
        self.out.switch_to_block(after);
    }

    /// A vector made lane by lane from the lanes of others.
    fn by_lane<const N: usize>(
        &mut self,
        vectors: [Value; N],
        mut each: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let lanes = self.out.func.dfg.value_type(vectors[0]).lane_count() as u8;
        (0..lanes).fold(vectors[0], |vector, lane| {
            let scalars = vectors.map(|vector| self.out.ins().extractlane(vector, lane));
            let scalar = each(self, scalars);
            self.out.ins().insertlane(vector, scalar, lane)
        })
    }

    fn shift(&mut self, shift: Shift, value: Value, amount: Value) -> Value {
        match shift {
            Shift::Left32 | Shift::Left64 => self.out.ins().ishl(value, amount),
            Shift::Right32 | Shift::Right64 => self.out.ins().ushr(value, amount),
            Shift::Signed32 => self.out.ins().sshr(value, amount),
            Shift::Rotate32 | Shift::Rotate64 => unreachable!("{shift:?} is for wider vectors"),
        }
    }

    /// The words of two vectors at these places, where those of the second count from 4.
    fn shuffled(&mut self, vectors: [Value; 2], words: [u8; 4]) -> Value {
        let bytes: Vec<_> = words.into_iter().flat_map(|word| 4 * word..4 * word + 4).collect();
        let pattern = self.out.func.dfg.immediates.push(bytes.into());
        let [a, b] = vectors.map(|vector| self.retyped(vector, I8X16));
        let shuffled = self.out.ins().shuffle(a, b, pattern);
        self.retyped(shuffled, I32X4)
    }

    fn instruction(&mut self, instruction: Instruction) -> Value {
        match instruction {
            Instruction::Constant(bits) => {
                let constant = self.out.func.dfg.constants.insert([bits.to_le_bytes(); 2].concat().into());
                self.out.ins().vconst(I32X4, constant)
            }
            Instruction::Fixed(place) | Instruction::Read(place) => {
                self.out.ins().load(I32X4, MEMORY, self.frame, (place * BYTES) as i32)
            }
            Instruction::LaneNumbers => {
                let constant =
                    self.out.func.dfg.constants.insert([0_u32, 1, 2, 3].map(u32::to_le_bytes).concat().into());
                self.out.ins().vconst(I32X4, constant)
            }
            Instruction::ReadAt(cell, [offset]) => {
                let address = self.indexed(self.frame, cell * BYTES, offset);
                self.out.ins().load(I32X4, MEMORY, address, 0)
            }
            Instruction::Entry(start, [index]) => {
                let address = self.indexed(self.pool, 4 * start, index);
                self.broadcast(address, 0)
            }
            Instruction::Shared(place) => {
                let input = self.out.use_var(self.input);
                self.broadcast(input, 4 * place)
            }
            Instruction::PerLane(place) => {
                let input = self.out.use_var(self.input);
                self.out.ins().load(I32X4, MEMORY, input, (place * BYTES) as i32)
            }
            Instruction::Unary(op, [a]) => self.unary(op, a),
            Instruction::Binary(op, operands) => self.binary(op, operands),
            Instruction::ShiftBy(shift, [a], amount) => {
                let a = self.get(a, lane_type(Binary::Shift(shift)));
                let amount = self.out.ins().iconst(I32, i64::from(amount));
                self.shift(shift, a, amount)
            }
            Instruction::Select(operands) => {
                let [mask, yes, no] = operands.map(|operand| self.get(operand, I32X4));
                self.out.ins().bitselect(mask, yes, no)
            }
            Instruction::Gather(start, [indices]) | Instruction::OrderlyGather(start, [indices, _]) => {
                let indices = self.get(indices, I32X4);
                let table = self.plus(self.pool, 4 * start);
                self.by_lane([indices], |this, [index]| {
                    let address = this.word_address(table, index);
                    this.out.ins().load(I32, MEMORY, address, 0)
                })
            }
            Instruction::Fetch(site, [indices, _]) => self.fetch(site, indices),
            Instruction::MulAdd(_) | Instruction::AddWhere(..) | Instruction::Ternary(..) => {
                unreachable!("{instruction:?} is for wider vectors")
            }
        }
    }

    fn unary(&mut self, op: Unary, a: Val) -> Value {
        let ty = match op {
            Unary::SignedToFloat => I32X4,
            Unary::DoubleSingle => F64X2,
            Unary::DoubleSqrt | Unary::DoubleFloor | Unary::DoubleCeil | Unary::DoubleRound | Unary::DoubleTrunc => {
                F64X2
            }
            Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Round | Unary::Trunc | Unary::FloatToSigned => F32X4,
        };
        let a = self.get(a, ty);
        match op {
            Unary::Sqrt | Unary::DoubleSqrt => self.out.ins().sqrt(a),
            Unary::Floor | Unary::DoubleFloor => self.out.ins().floor(a),
            Unary::Ceil | Unary::DoubleCeil => self.out.ins().ceil(a),
            Unary::Round | Unary::DoubleRound => self.out.ins().nearest(a),
            Unary::Trunc | Unary::DoubleTrunc => self.out.ins().trunc(a),
            Unary::DoubleSingle => {
                let singles = self.out.ins().fvdemote(a);
                self.out.ins().fvpromote_low(singles)
            }
            Unary::SignedToFloat => self.out.ins().fcvt_from_sint(F32X4, a),
            Unary::FloatToSigned => self.out.ins().fcvt_to_sint_sat(I32X4, a),
        }
    }

    fn binary(&mut self, op: Binary, operands: [Val; 2]) -> Value {
        let [a, b] = operands.map(|operand| self.get(operand, lane_type(op)));
        match op {
            Binary::Add | Binary::Add64 => self.out.ins().iadd(a, b),
            Binary::Sub | Binary::Sub64 => self.out.ins().isub(a, b),
            Binary::Mul | Binary::Mul64 => self.out.ins().imul(a, b),
            Binary::MulEven => {
                let [a, b] = [a, b].map(|vector| {
                    let even = self.shuffled([vector; 2], [0, 2, 0, 2]);
                    self.out.ins().uwiden_low(even)
                });
                self.out.ins().imul(a, b)
            }
            Binary::And => self.out.ins().band(a, b),
            Binary::Or => self.out.ins().bor(a, b),
            Binary::Xor => self.out.ins().bxor(a, b),
            Binary::AndNot => {
                let inverted = self.out.ins().bnot(a);
                self.out.ins().band(b, inverted)
            }
            Binary::Interleave => self.shuffled([a, b], [0, 5, 2, 7]),
            Binary::MinSigned => self.out.ins().smin(a, b),
            Binary::MaxSigned => self.out.ins().smax(a, b),
            Binary::MinUnsigned => self.out.ins().umin(a, b),
            Binary::MaxUnsigned => self.out.ins().umax(a, b),
            Binary::Shift(shift) => self.by_lane([a, b], |this, [value, amount]| this.shift(shift, value, amount)),
            Binary::Equal | Binary::Equal64 => self.out.ins().icmp(IntCC::Equal, a, b),
            Binary::GreaterSigned | Binary::GreaterSigned64 => self.out.ins().icmp(IntCC::SignedGreaterThan, a, b),
            Binary::FloatAdd | Binary::DoubleAdd => self.out.ins().fadd(a, b),
            Binary::FloatSub | Binary::DoubleSub => self.out.ins().fsub(a, b),
            Binary::FloatMul | Binary::DoubleMul => self.out.ins().fmul(a, b),
            Binary::FloatDiv | Binary::DoubleDiv => self.out.ins().fdiv(a, b),
            // Cranelift's own minimum spends many instructions on NaNs. This form becomes one.
            Binary::FloatMin | Binary::FloatMax => {
                let (lower, upper) = if op == Binary::FloatMin { (a, b) } else { (b, a) };
                let is_first = self.out.ins().fcmp(FloatCC::LessThan, lower, upper);
                let is_first = self.retyped(is_first, F32X4);
                self.out.ins().bitselect(is_first, a, b)
            }
            Binary::FloatEqual | Binary::DoubleEqual => self.out.ins().fcmp(FloatCC::Equal, a, b),
            Binary::FloatLess | Binary::DoubleLess => self.out.ins().fcmp(FloatCC::LessThan, a, b),
            Binary::FloatAtMost | Binary::DoubleAtMost => self.out.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
        }
    }
}

fn lane_type(op: Binary) -> Type {
    use Binary::*;
    match op {
        Equal64 | GreaterSigned64 | Shift(self::Shift::Rotate64) => I64X2,
        Add64 | Sub64 | Mul64 | Shift(self::Shift::Left64 | self::Shift::Right64) => I64X2,
        FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMin | FloatMax | FloatEqual | FloatLess | FloatAtMost => F32X4,
        DoubleAdd | DoubleSub | DoubleMul | DoubleDiv | DoubleEqual | DoubleLess | DoubleAtMost => F64X2,
        Add | Sub | Mul | MulEven | And | Or | Xor | AndNot | Interleave | Equal | GreaterSigned => I32X4,
        MinSigned | MaxSigned | MinUnsigned | MaxUnsigned => I32X4,
        Shift(self::Shift::Left32 | self::Shift::Right32 | self::Shift::Signed32 | self::Shift::Rotate32) => I32X4,
    }
}
