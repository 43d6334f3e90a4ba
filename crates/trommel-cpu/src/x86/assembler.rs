//! A list of x86 instructions, and its way into executable memory.

use iced_x86::{BlockEncoder, BlockEncoderOptions, Code, Instruction, InstructionBlock, OpKind, Register};
use memmap2::{Mmap, MmapMut};

use crate::{Error, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    /// A base and an offset in bytes.
    Memory(Register, usize),
    /// The same, plus four times each lane of a vector.
    Scattered(Register, usize, Register),
    Byte(u8),
    /// An immediate for a 64-bit instruction.
    Offset(usize),
    Address(usize),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Operand::Register(register)
    }
}

/// An instruction at 256 bits and at 512.
pub(super) type Codes = (Code, Code);

pub(super) struct Assembler {
    pub width: Width,
    instructions: Vec<Instruction>,
}

impl Assembler {
    pub fn new(width: Width) -> Self {
        Assembler { width, instructions: Vec::new() }
    }

    pub fn has_masks(&self) -> bool {
        self.width == Width::Bits512
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) -> &mut Instruction {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        // The encoder finds a jump's target by this address, so an instruction's place, from 1, serves as its label.
        instruction.set_ip(self.here() as u64 + 1);
        for (place, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(place, register);
                    OpKind::Register
                }
                Operand::Memory(base, offset) | Operand::Scattered(base, offset, _) => {
                    instruction.set_memory_base(base);
                    instruction.set_memory_displacement64(offset as u64);
                    instruction.set_memory_displ_size(1);
                    if let Operand::Scattered(.., lanes) = operand {
                        instruction.set_memory_index(lanes);
                        instruction.set_memory_index_scale(4);
                    }
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Offset(offset) => {
                    instruction.set_immediate32to64(offset as i64);
                    OpKind::Immediate32to64
                }
                Operand::Address(address) => {
                    instruction.set_immediate64(address as u64);
                    OpKind::Immediate64
                }
            };
            instruction.set_op_kind(place, kind);
        }
        self.instructions.push_mut(instruction)
    }

    /// Emits the one of two instructions that has this width.
    pub fn vector(&mut self, codes: Codes, operands: &[Operand]) -> &mut Instruction {
        self.emit(if self.has_masks() { codes.1 } else { codes.0 }, operands)
    }

    /// The place of the next instruction.
    pub fn here(&self) -> usize {
        self.instructions.len()
    }

    /// Emits a jump, and returns its place for [`Assembler::aim`].
    pub fn jump(&mut self, code: Code) -> usize {
        self.emit(code, &[]).set_op0_kind(OpKind::NearBranch64);
        self.here() - 1
    }

    pub fn aim(&mut self, jump: usize, target: usize) {
        self.instructions[jump].set_near_branch64(target as u64 + 1);
    }

    pub fn jump_to(&mut self, code: Code, target: usize) {
        let jump = self.jump(code);
        self.aim(jump, target);
    }

    pub fn finish(self) -> Result<Mmap, Error> {
        let block = InstructionBlock::new(&self.instructions, 0);
        let bytes = BlockEncoder::encode(64, block, BlockEncoderOptions::NONE).map_err(Error::code)?.code_buffer;
        let mut memory = MmapMut::map_anon(bytes.len()).map_err(Error::code)?;
        memory.copy_from_slice(&bytes);
        memory.make_exec().map_err(Error::code)
    }
}
