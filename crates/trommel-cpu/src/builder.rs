//! Writing a vector program. Each instruction is shared, folded, and placed in the outermost block that can hold it.

use rustc_hash::FxHashMap;

use crate::Width;
use crate::host::HostOp;
use crate::program::{Binary, Definition, Instruction, Program, Shift, Statement, Unary, Val};

/// The bits of the even lane in a pair of lanes.
const EVEN: u64 = u32::MAX as u64;

/// A mask, or its opposite. Leaving the negation open lets most users absorb it.
#[derive(Clone, Copy)]
pub(crate) struct Truth {
    pub mask: Val,
    pub is_negated: bool,
}

impl std::ops::Not for Truth {
    type Output = Truth;

    fn not(self) -> Truth {
        Truth { is_negated: !self.is_negated, ..self }
    }
}

pub(crate) struct Builder {
    pub program: Program,
    pub width: Width,
    /// The open blocks, by level.
    blocks: Vec<Vec<Statement>>,
    /// The levels of the open branches. What changes from step to step is not moved out of one.
    branches: Vec<usize>,
    /// Value numbering: the value of each instruction in the open blocks, as a mask or not.
    known: FxHashMap<(Instruction, bool), Val>,
    /// Whether a product may be fused into a sum.
    may_fuse: bool,
}

impl Builder {
    pub fn new(program: Program, width: Width, may_fuse: bool) -> Builder {
        Builder {
            program,
            width,
            blocks: vec![Vec::new(); 2],
            branches: Vec::new(),
            known: FxHashMap::default(),
            may_fuse,
        }
    }

    pub fn finish(mut self) -> Program {
        self.program.step = self.blocks.pop().unwrap_or_default();
        self.program.prologue = self.blocks.pop().unwrap_or_default();
        self.program.prune();
        self.program
    }

    /// Appends a statement to the innermost block.
    pub fn push(&mut self, statement: Statement) {
        self.blocks.last_mut().expect("the step is always open").push(statement);
    }

    pub fn open_loop(&mut self) {
        self.blocks.push(vec![Statement::Open]);
    }

    pub fn close_loop(&mut self) {
        self.close(Statement::Close);
    }

    pub fn open_branch(&mut self, mask: Val) {
        self.branches.push(self.blocks.len());
        self.blocks.push(vec![Statement::SkipUnless(mask)]);
    }

    pub fn close_branch(&mut self) {
        self.branches.pop();
        self.close(Statement::Rejoin);
    }

    fn close(&mut self, end: Statement) {
        for statement in self.blocks.pop().unwrap_or_default().into_iter().chain([end]) {
            if let Statement::Define(value) = statement {
                let Definition { instruction, is_mask, .. } = self.definition(value);
                self.known.remove(&(instruction, is_mask));
            }
            self.push(statement);
        }
    }

    pub fn call(&mut self, op: HostOp) {
        self.push(Statement::Call(self.program.host_ops.len()));
        self.program.host_ops.push(op);
    }

    pub fn new_cell(&mut self) -> usize {
        self.program.frame_vectors += 1;
        self.program.frame_vectors - 1
    }

    pub fn definition(&self, value: Val) -> Definition {
        self.program.definitions[value.0]
    }

    fn define(&mut self, instruction: Instruction, is_mask: bool) -> Val {
        let fresh = Val(self.program.definitions.len());
        let is_mask = is_mask && self.width == Width::Bits512;
        // Cells and memories change, so a read of one is neither shared nor moved.
        let reads_state =
            matches!(instruction, Instruction::Read(_) | Instruction::ReadAt(..) | Instruction::Fetch(..));
        if !reads_state {
            let known = *self.known.entry((instruction, is_mask)).or_insert(fresh);
            if known != fresh {
                return known;
            }
        }
        let level = if reads_state {
            self.blocks.len() - 1
        } else if matches!(instruction, Instruction::Shared(_) | Instruction::PerLane(_)) {
            1
        } else {
            instruction.operands().iter().map(|&operand| self.definition(operand).level).max().unwrap_or(0)
        };
        let level = if level == 0 { 0 } else { level.max(self.branches.last().copied().unwrap_or(0)) };
        self.program.definitions.push(Definition { instruction, is_mask, level });
        self.blocks[level].push(Statement::Define(fresh));
        fresh
    }

    /// A vector.
    pub fn vector(&mut self, instruction: Instruction) -> Val {
        self.define(instruction, false)
    }

    pub fn long(&mut self, bits: u64) -> Val {
        self.vector(Instruction::Constant(bits))
    }

    pub fn word(&mut self, bits: u32) -> Val {
        self.long(u64::from(bits) << 32 | u64::from(bits))
    }

    pub fn bits(&self, value: Val) -> Option<u64> {
        if let Instruction::Constant(bits) = self.definition(value).instruction { Some(bits) } else { None }
    }

    /// The operands of a value that is made by this op.
    fn operands_of(&self, op: Binary, value: Val) -> Option<[Val; 2]> {
        match self.definition(value).instruction {
            Instruction::Binary(own, operands) if own == op => Some(operands),
            _ => None,
        }
    }

    /// The constant that a value has its odd lanes from.
    fn odd_bits(&self, value: Val) -> Option<u64> {
        self.bits(self.operands_of(Binary::Interleave, value)?[1])
    }

    /// The other operand and the constant, if a value is made by this op with one.
    fn with_constant(&self, op: Binary, value: Val) -> Option<(Val, u64)> {
        let [other, constant] = self.operands_of(op, value)?;
        Some((other, self.bits(constant)?))
    }

    /// Whether a value is computed once, before the steps.
    pub fn is_fixed(&self, value: Val) -> bool {
        self.definition(value).level == 0
    }

    pub fn unary(&mut self, op: Unary, a: Val) -> Val {
        self.vector(Instruction::Unary(op, [a]))
    }

    pub fn shift(&mut self, shift: Shift, a: Val, amount: u32) -> Val {
        match (shift, self.bits(a)) {
            (_, Some(0)) => a,
            _ if amount == 0 => a,
            (Shift::Left64, Some(bits)) => self.long(bits << amount),
            (Shift::Right64, Some(bits)) => self.long(bits >> amount),
            (Shift::Right64, _) if let Some(bits) = self.odd_bits(a).filter(|_| amount >= 32) => {
                self.long(bits >> amount)
            }
            _ => self.vector(Instruction::ShiftBy(shift, [a], amount as u8)),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Val, b: Val) -> Val {
        use Binary::*;
        match (op, self.bits(a), self.bits(b)) {
            (_, Some(_), None) if op.commutes() => self.binary(op, b, a),
            (Add | Sub | Add64 | Sub64 | Or | Xor, _, Some(0)) | (And, _, Some(u64::MAX)) => a,
            (And | Mul | MulEven, _, Some(0)) => b,
            (Mul, _, Some(u64::MAX)) => {
                let zero = self.word(0);
                self.binary(Sub, zero, a)
            }
            (Xor, Some(x), Some(y)) => self.define(Instruction::Constant(x ^ y), self.definition(a).is_mask),
            (MulEven, Some(x), Some(y)) => self.long((x & EVEN) * (y & EVEN)),
            (MulEven, ..) if let Some([even, _]) = self.operands_of(Interleave, a) => self.binary(op, even, b),
            (Xor | Add64, _, Some(y))
                if let Some((inner, x)) = self.with_constant(op, a).filter(|_| !self.definition(a).is_mask) =>
            {
                let both = self.long(if op == Xor { x ^ y } else { x.wrapping_add(y) });
                self.binary(op, inner, both)
            }
            (Interleave, Some(a), Some(b)) => self.long(a & EVEN | b & !EVEN),
            (Mul64, ..) if self.width == Width::Bits256 => self.long_product(a, b),
            (And | Or | Xor | AndNot, ..) if let Some(fused) = self.fused_logic(op, a, b) => fused,
            (FloatAdd, ..) if let Some(fused) = self.fused(a, b).or_else(|| self.fused(b, a)) => fused,
            _ => self.define(Instruction::Binary(op, [a, b]), op.is_comparison() || self.definition(a).is_mask),
        }
    }

    /// AVX2 has no 64-bit product, so it is done as on paper. The product of the high words lies past 64 bits.
    fn long_product(&mut self, a: Val, b: Val) -> Val {
        let [a_high, b_high] = [a, b].map(|factor| self.shift(Shift::Right64, factor, 32));
        let [first, second, low] = [(a_high, b), (a, b_high), (a, b)].map(|(a, b)| self.binary(Binary::MulEven, a, b));
        // A constant is added last, where it can join the next one.
        let crosses = if self.bits(first).is_some() {
            vec![second, first]
        } else {
            vec![self.binary(Binary::Add64, first, second)]
        };
        crosses.into_iter().fold(low, |sum, cross| {
            let high = self.shift(Shift::Left64, cross, 32);
            self.binary(Binary::Add64, sum, high)
        })
    }

    fn fused(&mut self, product: Val, addend: Val) -> Option<Val> {
        let Definition { instruction: Instruction::Binary(Binary::FloatMul, [a, b]), level, .. } =
            self.definition(product)
        else {
            return None;
        };
        // A product from an outer block is already paid for, and fusing would repeat it here.
        let pays = self.may_fuse && self.width > Width::Bits128 && level >= self.definition(addend).level;
        pays.then(|| self.vector(Instruction::MulAdd([a, b, addend])))
    }

    pub fn truth(&mut self, value: bool) -> Truth {
        Truth { mask: self.define(Instruction::Constant(u64::MAX), true), is_negated: !value }
    }

    pub fn compare(&mut self, op: Binary, a: Val, b: Val) -> Truth {
        Truth { mask: self.binary(op, a, b), is_negated: false }
    }

    pub fn mask(&mut self, truth: Truth) -> Val {
        let all = self.truth(true).mask;
        if truth.is_negated { self.binary(Binary::Xor, truth.mask, all) } else { truth.mask }
    }

    pub fn and(&mut self, a: Truth, b: Truth) -> Truth {
        match (a.is_negated, b.is_negated) {
            (false, false) => self.compare(Binary::And, a.mask, b.mask),
            (true, false) => self.compare(Binary::AndNot, a.mask, b.mask),
            (false, true) => self.and(b, a),
            (true, true) => !self.compare(Binary::Or, a.mask, b.mask),
        }
    }

    pub fn or(&mut self, a: Truth, b: Truth) -> Truth {
        !self.and(!a, !b)
    }

    pub fn select(&mut self, condition: Truth, yes: Val, no: Val) -> Val {
        let mask = condition.mask;
        let has_masks = self.width == Width::Bits512;
        let (set, clear) = if condition.is_negated { (no, yes) } else { (yes, no) };
        let addend = |sum: Val, base: Val| match self.definition(sum).instruction {
            Instruction::Binary(op @ (Binary::Add | Binary::FloatAdd), [a, b]) if a == base || b == base => {
                Some((op, if a == base { b } else { a }))
            }
            _ => None,
        };
        // A choice between a sum and one of its terms is a masked add, which is cheaper than an add and a blend.
        match (addend(set, clear), addend(clear, set)) {
            _ if set == clear => set,
            (Some((op, addend)), _) if has_masks => self.vector(Instruction::AddWhere(op, [mask, clear, addend])),
            _ if has_masks => self.vector(Instruction::Select([mask, set, clear])),
            // A lane of a mask that is set holds -1.
            (Some((Binary::Add, one)), _) if self.bits(one) == Some(1 << 32 | 1) => {
                self.binary(Binary::Sub, clear, mask)
            }
            (Some((op, addend)), _) => {
                let kept = self.binary(Binary::And, mask, addend);
                self.binary(op, clear, kept)
            }
            (_, Some((op, addend))) => {
                let kept = self.binary(Binary::AndNot, mask, addend);
                self.binary(op, set, kept)
            }
            _ if self.bits(clear) == Some(0) => self.binary(Binary::And, mask, set),
            _ if self.bits(set) == Some(0) => self.binary(Binary::AndNot, mask, clear),
            _ => self.vector(Instruction::Select([mask, set, clear])),
        }
    }

    /// A select by a vector whose lanes are all ones or all zeros, at any width.
    pub fn blend(&mut self, mask: Val, set: Val, clear: Val) -> Val {
        if self.width != Width::Bits512 {
            return self.select(Truth { mask, is_negated: false }, set, clear);
        }
        let taken = self.binary(Binary::And, mask, set);
        let kept = self.binary(Binary::AndNot, mask, clear);
        self.binary(Binary::Or, taken, kept)
    }

    /// Turns the low and the high words of 64-bit values into the values of the even and the odd lanes, or back.
    pub fn transposed(&mut self, [first, second]: [Val; 2]) -> [Val; 2] {
        // Only the odd lanes of this are used, so one shift does for two.
        let raised = match self.definition(second).instruction {
            Instruction::ShiftBy(Shift::Right64, [whole], by @ ..=32) => {
                self.shift(Shift::Left64, whole, 32 - u32::from(by))
            }
            _ => self.shift(Shift::Left64, second, 32),
        };
        let lowered = self.shift(Shift::Right64, first, 32);
        let odd = if self.bits(second) == Some(0) { lowered } else { self.binary(Binary::Interleave, lowered, second) };
        [self.binary(Binary::Interleave, first, raised), odd]
    }
}
