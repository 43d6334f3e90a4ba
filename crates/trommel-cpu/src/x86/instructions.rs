//! Each instruction of a vector program in AVX2 and in AVX-512.

use iced_x86::Code::*;
use iced_x86::Register;

use super::ODD_LANES;
use super::allocator::Allocator;
use super::assembler::{Codes, Operand};
use crate::program::{Binary, Definition, Instruction, Shift, Unary, Val};

const XOR: Codes = (VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32);
pub(super) const EQUAL: Codes = (VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32);
const BLEND_512: iced_x86::Code = EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32;
/// In a rounding mode, the bit that keeps the processor from noting an inexact result.
const QUIETLY: u8 = 8;

/// The instruction, and the byte that follows its operands.
pub(super) fn binary(op: Binary) -> (Codes, Option<u8>) {
    let float_comparison = (VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae);
    let double_comparison = (VEX_Vcmppd_ymm_ymm_ymmm256_imm8, EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae);
    let codes = match op {
        Binary::Add => (VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32),
        Binary::Sub => (VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32),
        Binary::Mul => (VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32),
        Binary::Add64 => (VEX_Vpaddq_ymm_ymm_ymmm256, EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64),
        Binary::Sub64 => (VEX_Vpsubq_ymm_ymm_ymmm256, EVEX_Vpsubq_zmm_k1z_zmm_zmmm512b64),
        Binary::Mul64 => (INVALID, EVEX_Vpmullq_zmm_k1z_zmm_zmmm512b64),
        Binary::MulEven => (VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64),
        Binary::And => (VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32),
        Binary::Or => (VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32),
        Binary::Xor => XOR,
        Binary::AndNot => (VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32),
        Binary::Interleave => return ((VEX_Vpblendd_ymm_ymm_ymmm256_imm8, INVALID), Some(0xAA)),
        Binary::MinSigned => (VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32),
        Binary::MaxSigned => (VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32),
        Binary::MinUnsigned => (VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32),
        Binary::MaxUnsigned => (VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32),
        Binary::Shift(Shift::Left32) => (VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32),
        Binary::Shift(Shift::Right32) => (VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32),
        Binary::Shift(Shift::Signed32) => (VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32),
        Binary::Shift(Shift::Left64) => (VEX_Vpsllvq_ymm_ymm_ymmm256, EVEX_Vpsllvq_zmm_k1z_zmm_zmmm512b64),
        Binary::Shift(Shift::Right64) => (VEX_Vpsrlvq_ymm_ymm_ymmm256, EVEX_Vpsrlvq_zmm_k1z_zmm_zmmm512b64),
        Binary::Shift(Shift::Rotate32 | Shift::Rotate64) => unreachable!("a rotation is by a constant"),
        Binary::Equal64 => (VEX_Vpcmpeqq_ymm_ymm_ymmm256, EVEX_Vpcmpeqq_kr_k1_zmm_zmmm512b64),
        Binary::GreaterSigned64 => (VEX_Vpcmpgtq_ymm_ymm_ymmm256, EVEX_Vpcmpgtq_kr_k1_zmm_zmmm512b64),
        Binary::Equal => EQUAL,
        Binary::GreaterSigned => (VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32),
        Binary::FloatAdd => (VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::FloatSub => (VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::FloatMul => (VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::FloatDiv => (VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er),
        Binary::FloatMin => (VEX_Vminps_ymm_ymm_ymmm256, EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae),
        Binary::FloatMax => (VEX_Vmaxps_ymm_ymm_ymmm256, EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae),
        Binary::FloatEqual => return (float_comparison, Some(0)),
        Binary::FloatLess => return (float_comparison, Some(1)),
        Binary::FloatAtMost => return (float_comparison, Some(2)),
        Binary::DoubleAdd => (VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er),
        Binary::DoubleSub => (VEX_Vsubpd_ymm_ymm_ymmm256, EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er),
        Binary::DoubleEqual => return (double_comparison, Some(0)),
        Binary::DoubleLess => return (double_comparison, Some(1)),
        Binary::DoubleAtMost => return (double_comparison, Some(2)),
        Binary::DoubleMul => (VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er),
        Binary::DoubleDiv => (VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er),
    };
    (codes, None)
}

fn on_masks(op: Binary) -> (Codes, Option<u8>) {
    let code = match op {
        Binary::And => VEX_Kandw_kr_kr_kr,
        Binary::Or => VEX_Korw_kr_kr_kr,
        Binary::AndNot => VEX_Kandnw_kr_kr_kr,
        Binary::Xor => VEX_Kxorw_kr_kr_kr,
        other => unreachable!("{other:?} takes no masks"),
    };
    ((INVALID, code), None)
}

fn unary(op: Unary) -> (Codes, Option<u8>) {
    let round = |mode: u8| {
        ((VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae), Some(QUIETLY | mode))
    };
    let round_double = |mode: u8| {
        ((VEX_Vroundpd_ymm_ymmm256_imm8, EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae), Some(QUIETLY | mode))
    };
    match op {
        Unary::Round => round(0),
        Unary::Floor => round(1),
        Unary::Ceil => round(2),
        Unary::Trunc => round(3),
        Unary::DoubleRound => round_double(0),
        Unary::DoubleFloor => round_double(1),
        Unary::DoubleCeil => round_double(2),
        Unary::DoubleTrunc => round_double(3),
        Unary::DoubleSqrt => ((VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er), None),
        Unary::DoubleSingle => unreachable!("it takes two instructions"),
        Unary::Sqrt => ((VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er), None),
        Unary::SignedToFloat => ((VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er), None),
        Unary::FloatToSigned => ((VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae), None),
    }
}

fn shift_by(shift: Shift) -> Codes {
    match shift {
        Shift::Left32 => (VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8),
        Shift::Right32 => (VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8),
        Shift::Signed32 => (VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8),
        Shift::Left64 => (VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8),
        Shift::Right64 => (VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8),
        Shift::Rotate32 => (INVALID, EVEX_Vprold_zmm_k1z_zmmm512b32_imm8),
        Shift::Rotate64 => (INVALID, EVEX_Vprolq_zmm_k1z_zmmm512b64_imm8),
    }
}

impl Allocator<'_> {
    pub fn define(&mut self, result: Val, definition: Definition) {
        match definition.instruction {
            Instruction::Constant(_)
            | Instruction::Fixed(_)
            | Instruction::Shared(_)
            | Instruction::PerLane(_)
            | Instruction::LaneNumbers => self.place_leaf(result),
            Instruction::Read(cell) => {
                let register = self.result(result);
                self.copy(register.into(), self.cell(cell));
            }
            Instruction::ReadAt(cell, [offset]) => self.read_at(result, cell, offset),
            Instruction::Entry(start, [index]) => self.entry(result, start, index),
            Instruction::Ternary(table, operands) => self.ternary(result, table, operands),
            Instruction::Unary(Unary::DoubleSingle, [a]) => {
                let a = self.operand(a);
                let result = self.result(result);
                let first = if self.out.has_masks() {
                    [Register::ZMM0, Register::YMM0]
                } else {
                    [Register::YMM0, Register::XMM0]
                };
                let half = first[1] + (result as u32 - first[0] as u32);
                self.out.vector((VEX_Vcvtpd2ps_xmm_ymmm256, EVEX_Vcvtpd2ps_ymm_k1z_zmmm512b64_er), &[half.into(), a]);
                let widen = (VEX_Vcvtps2pd_ymm_xmmm128, EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae);
                self.out.vector(widen, &[result.into(), half.into()]);
            }
            Instruction::Unary(op, [a]) => {
                let a = self.operand(a);
                self.plain(unary(op), result, &[a]);
            }
            Instruction::ShiftBy(shift, [a], amount) => {
                let a = self.register(a);
                self.plain((shift_by(shift), Some(amount)), result, &[a.into()]);
            }
            Instruction::Binary(Binary::Interleave, [even, odd]) if self.out.has_masks() => {
                self.blend(result, ODD_LANES, odd, even)
            }
            Instruction::Binary(op, [a, b]) if op.compares_64_bits() && self.out.has_masks() => {
                let a = self.register(a).into();
                let b = self.operand(b);
                let mask = self.temporary(true).into();
                let (codes, predicate) = binary(op);
                self.out
                    .vector(codes, &[mask, a, b].into_iter().chain(predicate.map(Operand::Byte)).collect::<Vec<_>>());
                self.plain(((INVALID, EVEX_Vpmovm2q_zmm_kr), None), result, &[mask]);
            }
            Instruction::Binary(op, [a, b]) => {
                // Only the last operand can be in memory.
                let (a, b) = if op.commutes() && !self.is_loaded(a) { (b, a) } else { (a, b) };
                let operands = [self.register(a).into(), self.operand(b)];
                let encoding = if definition.is_mask && !op.is_comparison() { on_masks(op) } else { binary(op) };
                self.plain(encoding, result, &operands);
            }
            Instruction::Select([mask, yes, no]) => {
                let mask = self.register(mask);
                self.blend(result, mask, yes, no);
            }
            Instruction::MulAdd([a, b, c]) => {
                // The instruction overwrites an operand. If a factor is not needed again, that saves copying the
                // addend.
                let (a, b) = if self.dying(b).is_some() { (b, a) } else { (a, b) };
                let (codes, overwritten, factor, last) = if self.dying(a).is_some() {
                    ((VEX_Vfmadd213ps_ymm_ymm_ymmm256, EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er), a, b, c)
                } else {
                    ((VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er), c, a, b)
                };
                let factor = self.register(factor);
                let last = self.operand(last);
                let register = self.result_from(result, overwritten);
                self.out.vector(codes, &[register.into(), factor.into(), last]);
            }
            Instruction::AddWhere(op, [mask, base, addend]) => {
                let mask = self.register(mask);
                let addend = self.operand(addend);
                let register = self.result_from(result, base);
                self.out.vector(binary(op).0, &[register.into(), register.into(), addend]).set_op_mask(mask);
            }
            Instruction::Gather(start, [indices]) => self.gather(result, start, indices),
            Instruction::OrderlyGather(start, operands) => self.orderly_gather(result, start, operands),
            Instruction::Fetch(site, operands) => self.fetch(result, site, operands),
        }
    }

    fn plain(&mut self, (codes, byte): (Codes, Option<u8>), result: Val, operands: &[Operand]) {
        let register = self.result(result);
        let operands: Vec<_> =
            [register.into()].into_iter().chain(operands.iter().copied()).chain(byte.map(Operand::Byte)).collect();
        self.out.vector(codes, &operands);
    }

    /// The instruction overwrites its first operand. So one that is not needed again is moved there, with its part of
    /// the truth table.
    fn ternary(&mut self, result: Val, table: u8, mut operands: [Val; 3]) {
        let first = operands.iter().position(|&operand| self.dying(operand).is_some()).unwrap_or(0);
        operands.swap(0, first);
        let other_bit = 2 - first;
        let swapped = |row: u8| if row >> 2 == row >> other_bit & 1 { row } else { row ^ 4 ^ 1 << other_bit };
        let table = (0..8).map(|row| (table >> swapped(row) & 1) << row).sum();
        let second = self.register(operands[1]).into();
        let third = self.operand(operands[2]);
        let register = self.result_from(result, operands[0]).into();
        self.out.emit(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8, &[register, second, third, Operand::Byte(table)]);
    }

    fn blend(&mut self, result: Val, mask: Register, yes: Val, no: Val) {
        let no = self.register(no).into();
        let yes = self.operand(yes);
        let register = self.result(result).into();
        if self.out.has_masks() {
            self.out.emit(BLEND_512, &[register, no, yes]).set_op_mask(mask);
        } else {
            self.out.emit(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &[register, no, yes, mask.into()]);
        }
    }

    /// A gather uses up a mask of the lanes to fetch, and its registers must all differ.
    pub(super) fn gather_into(&mut self, register: Register, source: Operand, mask: Register) {
        // Clearing the register also frees the gather from waiting for what it held.
        self.out.vector(XOR, &[register.into(); 3]);
        self.out.vector(EQUAL, &[mask.into(), register.into(), register.into()]);
        if self.out.has_masks() {
            self.out.emit(EVEX_Vpgatherdd_zmm_k1_vm32z, &[register.into(), source]).set_op_mask(mask);
        } else {
            self.out.emit(VEX_Vpgatherdd_ymm_vm32y_ymm, &[register.into(), source, mask.into()]);
        }
    }
}
