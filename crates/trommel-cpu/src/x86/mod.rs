//! The code generator for AVX2 and AVX-512, which Cranelift does not reach: the frame of a routine and its control
//! flow.

mod allocator;
mod assembler;
mod instructions;
mod memory;

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register;

use crate::program::{Program, Statement, Val};
use crate::routine::{Aligned, Arguments, Code};
use crate::{Error, Mark, Width, host};
use allocator::{Allocator, Aside};
use assembler::{Assembler, Operand};

// Every calling convention preserves these across a call to the host.
const FRAME: Register = Register::RBX;
const POOL: Register = Register::RBP;
const INPUT: Register = Register::R12;
const OUTPUT: Register = Register::R13;
const MARKS: Register = Register::R14;
const TAG: Register = Register::R15;
const ODD_LANES: Register = Register::K7;

/// The registers of a C function's first two arguments.
const ARGUMENTS: [Register; 2] =
    if cfg!(windows) { [Register::RCX, Register::RDX] } else { [Register::RDI, Register::RSI] };
/// Windows also has a function preserve the low halves of these vector registers.
const PRESERVED_VECTORS: std::ops::Range<u32> = if cfg!(windows) { 6..16 } else { 0..0 };

// The stack: 32 bytes that Windows gives to a callee, the last tag, the arguments, and those vectors. Its size keeps
// calls aligned to 16 bytes.
const END: Operand = Operand::Memory(Register::RSP, 32);
const SAVED_ARGUMENTS: Operand = Operand::Memory(Register::RSP, 40);
const SAVED_VECTORS: usize = 48;
const STACK: usize = SAVED_VECTORS + 10 * 16 + 8;

const FIELDS: [(Register, usize); 5] = [
    (FRAME, offset_of!(Arguments, frame)),
    (POOL, offset_of!(Arguments, pool)),
    (INPUT, offset_of!(Arguments, input)),
    (OUTPUT, offset_of!(Arguments, output)),
    (MARKS, offset_of!(Arguments, marks)),
];
const PRESERVED: [Register; 6] = [FRAME, POOL, INPUT, OUTPUT, MARKS, TAG];

struct Writer<'a> {
    program: &'a Program,
    code: Allocator<'a>,
    /// The first instruction of each open loop, and its jumps out.
    loops: Vec<(usize, Vec<usize>)>,
    /// The jump over each open branch, and what the registers held there.
    branches: Vec<(usize, Vec<Aside>)>,
    /// Each jump to code that leaves a mark, with the mark's place. That code comes last, out of the loop's way.
    marks: Vec<(usize, usize)>,
}

pub(crate) fn generate(program: &Program, width: Width) -> Result<Code, Error> {
    let mut writer = Writer {
        program,
        code: Allocator::new(program, width),
        loops: Vec::new(),
        branches: Vec::new(),
        marks: Vec::new(),
    };
    writer.enter();
    for statement in &program.prologue {
        writer.statement(statement);
    }
    writer.steps();
    writer.leave();
    writer.note_marks();
    let Allocator { out, pool, frame_vectors, .. } = writer.code;
    let memory = out.finish()?;
    Ok(Code {
        entry: memory.as_ptr().expose_provenance(),
        _owner: Box::new(memory),
        pool: Aligned::new(&pool),
        frame_vectors,
    })
}

fn saved_vectors() -> impl Iterator<Item = (Operand, Operand)> {
    let slot = |place: usize| Operand::Memory(Register::RSP, SAVED_VECTORS + 16 * place);
    PRESERVED_VECTORS.enumerate().map(move |(place, number)| ((Register::XMM0 + number).into(), slot(place)))
}

/// Fills the next free mark, with the lanes in EAX.
fn write_mark(out: &mut Assembler, place: usize) {
    let eax = Register::EAX.into();
    out.emit(Mov_rm32_r32, &[Operand::Memory(MARKS, offset_of!(Mark, lanes)), eax]);
    out.emit(Lea_r32_m, &[eax, Operand::Memory(TAG, place)]);
    out.emit(Mov_rm32_r32, &[Operand::Memory(MARKS, offset_of!(Mark, tag)), eax]);
}

impl Writer<'_> {
    fn enter(&mut self) {
        let out = &mut self.code.out;
        let eax = Register::EAX.into();
        for register in PRESERVED {
            out.emit(Push_r64, &[register.into()]);
        }
        out.emit(Sub_rm64_imm32, &[Register::RSP.into(), Operand::Offset(STACK)]);
        for (register, slot) in saved_vectors() {
            out.emit(VEX_Vmovups_xmmm128_xmm, &[slot, register]);
        }
        out.emit(Mov_rm64_r64, &[SAVED_ARGUMENTS, ARGUMENTS[0].into()]);
        for (register, field) in FIELDS {
            out.emit(Mov_r64_rm64, &[register.into(), Operand::Memory(ARGUMENTS[0], field)]);
        }
        out.emit(Mov_r32_rm32, &[eax, Operand::Memory(ARGUMENTS[0], offset_of!(Arguments, end))]);
        out.emit(Mov_rm64_r64, &[END, Register::RAX.into()]);
        out.emit(Xor_r64_rm64, &[TAG.into(); 2]);
        self.set_odd_lanes();
    }

    fn set_odd_lanes(&mut self) {
        if self.code.out.has_masks() {
            self.code.out.emit(Mov_rm64_imm32, &[Register::RAX.into(), Operand::Offset(0xAAAA)]);
            self.code.out.emit(VEX_Kmovw_kr_r32, &[ODD_LANES.into(), Register::EAX.into()]);
        }
    }

    fn steps(&mut self) {
        let program = self.program;
        self.code.evict_all();
        self.code.pin();
        self.code.level = 1;
        let first = self.code.out.here();
        for statement in &program.step {
            self.statement(statement);
        }
        let strides = [(INPUT, 4 * program.input_stride), (OUTPUT, 4 * program.output_stride), (TAG, program.tags)];
        for (register, stride) in strides.into_iter().filter(|&(_, stride)| stride > 0) {
            self.code.out.emit(Add_rm64_imm32, &[register.into(), Operand::Offset(stride)]);
        }
        self.code.out.emit(Cmp_r64_rm64, &[TAG.into(), END]);
        self.code.out.jump_to(Jne_rel32_64, first);
        self.code.unpin();
    }

    fn leave(&mut self) {
        let out = &mut self.code.out;
        out.emit(Mov_r64_rm64, &[Register::RAX.into(), SAVED_ARGUMENTS]);
        out.emit(Mov_rm64_r64, &[Operand::Memory(Register::RAX, offset_of!(Arguments, marks)), MARKS.into()]);
        out.emit(VEX_Vzeroupper, &[]);
        for (register, slot) in saved_vectors() {
            out.emit(VEX_Vmovups_xmm_xmmm128, &[register, slot]);
        }
        out.emit(Add_rm64_imm32, &[Register::RSP.into(), Operand::Offset(STACK)]);
        for register in PRESERVED.into_iter().rev() {
            out.emit(Pop_r64, &[register.into()]);
        }
        out.emit(Retnq, &[]);
    }

    /// Puts the lanes of a mask in EAX, and sets the zero flag if there are none.
    fn test(&mut self, mask: Val) {
        let mask = self.code.register(mask);
        let eax = Register::EAX.into();
        self.code.out.vector((VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr), &[eax, mask.into()]);
        self.code.out.emit(Test_rm32_r32, &[eax, eax]);
    }

    fn statement(&mut self, statement: &Statement) {
        match *statement {
            Statement::Define(value) => self.code.define(value, self.program.definitions[value.0]),
            Statement::Write(cell, value) => self.put(self.code.cell(cell), value),
            Statement::WriteAt(cell, operands) => self.code.write_at(cell, operands),
            Statement::Store(place, value) => self.put(self.code.at(OUTPUT, place), value),
            Statement::Mark(place, mask) if self.program.marks_often => {
                // The mark is always written, and kept only if it has a lane. None of this changes the flags.
                self.test(mask);
                let out = &mut self.code.out;
                write_mark(out, place);
                out.emit(Lea_r64_m, &[Register::RAX.into(), Operand::Memory(MARKS, size_of::<Mark>())]);
                out.emit(Cmovne_r64_rm64, &[MARKS.into(), Register::RAX.into()]);
            }
            Statement::Mark(place, mask) => {
                self.test(mask);
                self.marks.push((self.code.out.jump(Jne_rel32_64), place));
            }
            Statement::Call(number) => self.call(number),
            Statement::Open => {
                self.code.evict_all();
                self.code.level += 1;
                self.loops.push((self.code.out.here(), Vec::new()));
            }
            Statement::ExitUnless(mask) => {
                self.test(mask);
                self.loops.last_mut().expect("a loop is open").1.push(self.code.out.jump(Je_rel32_64));
            }
            Statement::SkipUnless(mask) => {
                self.test(mask);
                self.code.finish(statement);
                self.code.level += 1;
                self.branches.push((self.code.out.jump(Je_rel32_64), self.code.set_aside()));
                return;
            }
            Statement::Rejoin => {
                let (jump, aside) = self.branches.pop().expect("a branch is open");
                self.code.restore(aside);
                self.code.level -= 1;
                self.code.out.aim(jump, self.code.out.here());
            }
            Statement::Put(site, operands) => self.code.put(site, operands),
            Statement::Close => {
                let (first, exits) = self.loops.pop().expect("a loop is open");
                self.code.evict_all();
                self.code.level -= 1;
                self.code.out.jump_to(Jmp_rel32_64, first);
                for exit in exits {
                    self.code.out.aim(exit, self.code.out.here());
                }
            }
        }
        self.code.finish(statement);
    }

    fn put(&mut self, place: Operand, value: Val) {
        let register = self.code.register(value);
        self.code.copy(place, register.into());
    }

    fn call(&mut self, number: usize) {
        self.code.evict_all();
        let out = &mut self.code.out;
        let op = &raw const self.program.host_ops[number];
        // The host may use SSE, which is slow while the upper halves of the registers hold anything.
        out.emit(VEX_Vzeroupper, &[]);
        out.emit(Mov_r64_imm64, &[ARGUMENTS[0].into(), Operand::Address(op.expose_provenance())]);
        out.emit(Mov_r64_rm64, &[ARGUMENTS[1].into(), FRAME.into()]);
        out.emit(Mov_r64_imm64, &[Register::RAX.into(), Operand::Address(host::call as *const () as usize)]);
        out.emit(Call_rm64, &[Register::RAX.into()]);
        self.set_odd_lanes();
    }

    fn note_marks(&mut self) {
        let out = &mut self.code.out;
        for &(jump, place) in &self.marks {
            out.aim(jump, out.here());
            write_mark(out, place);
            out.emit(Add_rm64_imm32, &[MARKS.into(), Operand::Offset(size_of::<Mark>())]);
            out.jump_to(Jmp_rel32_64, jump + 1);
        }
    }
}
