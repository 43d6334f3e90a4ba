//! The vector program that all code generators take. Its instructions are about those of a processor.
//!
//! A routine's *frame* is an array of vectors: the fixed inputs, then the cells, then whatever a generator spills.

use crate::host::HostOp;

/// A vector or a mask: the place of its instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Val(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Shift {
    Left32,
    Right32,
    Signed32,
    Left64,
    Right64,
    /// Rotations to the left, by a constant. Only at 512 bits.
    Rotate32,
    Rotate64,
}

/// An op on 32-bit lanes, unless its name says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Binary {
    Add,
    Sub,
    Mul,
    Add64,
    Sub64,
    /// Not at 256 bits.
    Mul64,
    /// The 64-bit products of the even lanes.
    MulEven,
    And,
    Or,
    Xor,
    /// The second operand, without the bits of the first.
    AndNot,
    /// The even lanes of the first operand and the odd lanes of the second.
    Interleave,
    MinSigned,
    MaxSigned,
    MinUnsigned,
    MaxUnsigned,
    /// By an amount for each lane, which is below its width.
    Shift(Shift),
    Equal,
    GreaterSigned,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    FloatMin,
    FloatMax,
    FloatEqual,
    FloatLess,
    FloatAtMost,
    DoubleAdd,
    DoubleSub,
    DoubleMul,
    DoubleDiv,
    /// These give a vector whose 64-bit lanes are all ones or all zeros, at every width.
    DoubleEqual,
    DoubleLess,
    DoubleAtMost,
    Equal64,
    GreaterSigned64,
}

impl Binary {
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Binary::Equal | Binary::GreaterSigned | Binary::FloatEqual | Binary::FloatLess | Binary::FloatAtMost
        )
    }

    pub fn compares_64_bits(self) -> bool {
        use Binary::*;
        matches!(self, DoubleEqual | DoubleLess | DoubleAtMost | Equal64 | GreaterSigned64)
    }

    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | Add64 | Mul64 | MulEven | And | Or | Xor | Equal | FloatAdd | FloatMul | FloatEqual)
            || matches!(self, MinSigned | MaxSigned | MinUnsigned | MaxUnsigned | FloatMin | FloatMax)
            || matches!(self, DoubleAdd | DoubleMul)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unary {
    Sqrt,
    Floor,
    Ceil,
    Round,
    Trunc,
    SignedToFloat,
    FloatToSigned,
    DoubleSqrt,
    DoubleFloor,
    DoubleCeil,
    DoubleRound,
    DoubleTrunc,
    /// To the nearest single and back.
    DoubleSingle,
}

/// Words that are reached by an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Memory {
    /// A kernel's memory, whose extent the routine's input holds. Indices are clamped to it.
    Kernel(usize),
    /// The frame from this cell on. Indices are in range, and no other instruction names those cells one by one.
    Frame(usize),
}

/// A use of a memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    pub memory: Memory,
    /// If not, the first lane speaks for all.
    pub varies: bool,
    /// The first of two vectors of the frame that may be overwritten.
    pub scratch: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    /// These 64 bits, repeated.
    Constant(u64),
    /// A vector of the frame that does not change.
    Fixed(usize),
    /// A word of the step's input, in every lane.
    Shared(usize),
    /// A vector of the step's input.
    PerLane(usize),
    /// The number of each lane.
    LaneNumbers,
    /// A cell of the frame.
    Read(usize),
    /// The cell that lies as many words past this one as the first lane says. It is in range.
    ReadAt(usize, [Val; 1]),
    Unary(Unary, [Val; 1]),
    Binary(Binary, [Val; 2]),
    ShiftBy(Shift, [Val; 1], u8),
    /// A mask, then the values where it is set and where it is not.
    Select([Val; 3]),
    /// Any function of three bits, as its truth table. Only at 512 bits.
    Ternary(u8, [Val; 3]),
    /// The float `a * b + c`. Not at 128 bits.
    MulAdd([Val; 3]),
    /// A mask, a value, and what an [`Binary::Add`] or a [`Binary::FloatAdd`] adds to it there. Only at 512 bits.
    AddWhere(Binary, [Val; 3]),
    /// Words of the tables from this one on, at indices that are in range.
    Gather(usize, [Val; 1]),
    /// The same where the indices are often all one, or consecutive. The second operand holds the numbers of the lanes.
    OrderlyGather(usize, [Val; 2]),
    /// The same where the first lane speaks for all.
    Entry(usize, [Val; 1]),
    /// Words of a memory, at any indices. The second operand holds the numbers of the lanes.
    Fetch(Site, [Val; 2]),
}

impl Instruction {
    pub fn operands(&self) -> &[Val] {
        match self {
            Instruction::Unary(_, operands)
            | Instruction::ShiftBy(_, operands, _)
            | Instruction::ReadAt(_, operands)
            | Instruction::Entry(_, operands)
            | Instruction::Gather(_, operands) => operands,
            Instruction::Ternary(_, operands) => operands,
            Instruction::Binary(_, operands)
            | Instruction::OrderlyGather(_, operands)
            | Instruction::Fetch(_, operands) => operands,
            Instruction::Select(operands) | Instruction::MulAdd(operands) | Instruction::AddWhere(_, operands) => {
                operands
            }
            Instruction::Constant(_) | Instruction::Fixed(_) | Instruction::Read(_) => &[],
            Instruction::Shared(_) | Instruction::PerLane(_) | Instruction::LaneNumbers => &[],
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Definition {
    pub instruction: Instruction,
    /// Whether it lives in a mask register. Below 512 bits, a mask is a vector whose lanes are all ones or all zeros.
    pub is_mask: bool,
    /// 0 before the steps, 1 in a step, and one more for each loop or branch around it.
    pub level: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Statement {
    Define(Val),
    /// Changes a cell.
    Write(usize, Val),
    /// Changes the cell that [`Instruction::ReadAt`] would read to the second operand.
    WriteAt(usize, [Val; 2]),
    /// Writes a vector of the step's output.
    Store(usize, Val),
    /// Notes the lanes of a mask, if there are any, under this number.
    Mark(usize, Val),
    /// Runs the host op with this number.
    Call(usize),
    /// The start of a loop.
    Open,
    /// Leaves the loop if no lane of the mask is set.
    ExitUnless(Val),
    Close,
    /// Jumps to the matching [`Statement::Rejoin`] if no lane of the mask is set.
    SkipUnless(Val),
    Rejoin,
    /// Changes words of a memory. The operands are indices, the numbers of the lanes, values and a mask.
    Put(Site, [Val; 4]),
}

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub definitions: Vec<Definition>,
    /// What is done once, and what is done in every step.
    pub prologue: Vec<Statement>,
    pub step: Vec<Statement>,
    /// The fixed inputs and the cells.
    pub frame_vectors: usize,
    pub tables: Vec<u32>,
    pub host_ops: Vec<HostOp>,
    /// How far each step moves through the input and the output, in words.
    pub input_stride: usize,
    pub output_stride: usize,
    /// The numbers that each step has for its marks. There is at least one.
    pub tags: usize,
    /// As in a [`Blueprint`](crate::Blueprint). A generator may ignore it.
    pub marks_often: bool,
}

impl Program {
    /// The values that a statement reads.
    pub fn operands<'a>(&'a self, statement: &'a Statement) -> &'a [Val] {
        match statement {
            Statement::Define(value) => self.definitions[value.0].instruction.operands(),
            Statement::Write(_, value)
            | Statement::Store(_, value)
            | Statement::Mark(_, value)
            | Statement::SkipUnless(value)
            | Statement::ExitUnless(value) => std::slice::from_ref(value),
            Statement::WriteAt(_, operands) => operands,
            Statement::Put(_, operands) => operands,
            Statement::Call(_) | Statement::Open | Statement::Close | Statement::Rejoin => &[],
        }
    }

    /// Whether it reads or writes a memory.
    pub fn reaches_memory(&self) -> bool {
        let fetches = self.definitions.iter().any(|it| matches!(it.instruction, Instruction::Fetch(..)));
        fetches || self.step.iter().any(|statement| matches!(statement, Statement::Put(..)))
    }

    /// Removes the definitions that nothing reads.
    pub fn prune(&mut self) {
        let mut is_read = vec![false; self.definitions.len()];
        let is_needed = |statement: &Statement, is_read: &[bool]| {
            if let Statement::Define(value) = statement { is_read[value.0] } else { true }
        };
        // Going backward, all the readers of a value come before it.
        for statement in self.prologue.iter().chain(&self.step).rev() {
            if is_needed(statement, &is_read) {
                for operand in self.operands(statement) {
                    is_read[operand.0] = true;
                }
            }
        }
        for block in [&mut self.prologue, &mut self.step] {
            block.retain(|statement| is_needed(statement, &is_read));
        }
    }
}
