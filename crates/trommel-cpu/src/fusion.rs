//! The instructions of AVX-512 that do the work of several bit operations: rotations, and any function of three bits.

use crate::Width;
use crate::builder::Builder;
use crate::program::{Binary, Instruction, Shift, Val};

/// The truth tables of the three operands of [`Instruction::Ternary`] themselves.
const OPERANDS: [u8; 3] = [0xF0, 0xCC, 0xAA];

fn table_of(op: Binary, a: u8, b: u8) -> Option<u8> {
    match op {
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::AndNot => Some(!a & b),
        _ => None,
    }
}

impl Builder {
    /// One instruction for a bit operation and those that make its operands, if there is one.
    pub(crate) fn fused_logic(&mut self, op: Binary, a: Val, b: Val) -> Option<Val> {
        if self.width != Width::Bits512 || self.definition(a).is_mask {
            return None;
        }
        if let Some(rotation) = self.rotation(op, a, b).or_else(|| self.rotation(op, b, a)) {
            return Some(self.vector(rotation));
        }
        // An operand from an outer block is already paid for, and may stand for more than it would here.
        let level = self.definition(a).level.max(self.definition(b).level);
        let ternary = [[true, true], [true, false], [false, true]].into_iter().find_map(|opens| {
            let mut leaves = Vec::new();
            let mut table = |value: Val, opens: bool| match opens {
                true if self.definition(value).level < level => None,
                true => self.opened(value, &mut leaves),
                false => self.leaf(value, &mut leaves),
            };
            let table = table_of(op, table(a, opens[0])?, table(b, opens[1])?)?;
            let first = *leaves.first()?;
            Some(Instruction::Ternary(table, [0, 1, 2].map(|place| leaves.get(place).copied().unwrap_or(first))))
        });
        ternary.map(|ternary| self.vector(ternary))
    }

    fn rotation(&self, op: Binary, a: Val, b: Val) -> Option<Instruction> {
        let Instruction::ShiftBy(left, value, by) = self.definition(a).instruction else { return None };
        let (rotate, right, width) = match left {
            Shift::Left32 => (Shift::Rotate32, Shift::Right32, 32),
            Shift::Left64 => (Shift::Rotate64, Shift::Right64, 64),
            Shift::Right32 | Shift::Signed32 | Shift::Right64 | Shift::Rotate32 | Shift::Rotate64 => return None,
        };
        let wraps = self.definition(b).instruction == Instruction::ShiftBy(right, value, width - by);
        (wraps && matches!(op, Binary::Or | Binary::Xor)).then_some(Instruction::ShiftBy(rotate, value, by))
    }

    /// The truth table of a value as one of the operands, if there is room for it.
    fn leaf(&self, value: Val, leaves: &mut Vec<Val>) -> Option<u8> {
        if let Some(bits @ (0 | u64::MAX)) = self.bits(value) {
            return Some(bits as u8);
        }
        if !leaves.contains(&value) {
            leaves.push(value);
        }
        OPERANDS.get(leaves.iter().position(|&leaf| leaf == value)?).copied()
    }

    /// The truth table of a bit operation in terms of its own operands.
    fn opened(&self, value: Val, leaves: &mut Vec<Val>) -> Option<u8> {
        match self.definition(value).instruction {
            Instruction::Binary(op, [a, b]) => table_of(op, self.leaf(a, leaves)?, self.leaf(b, leaves)?),
            Instruction::Ternary(table, [a, b, c]) => {
                let [a, b, c] = [self.leaf(a, leaves)?, self.leaf(b, leaves)?, self.leaf(c, leaves)?];
                let row = |bit: u8| (a >> bit & 1) << 2 | (b >> bit & 1) << 1 | c >> bit & 1;
                Some((0..8).map(|bit| (table >> row(bit) & 1) << bit).sum())
            }
            _ => None,
        }
    }
}
