//! Reading and writing by an index. One into a kernel's memory is clamped to its extent as it is then.
//!
//! Neighbouring threads mostly touch neighbouring words, and a plain move is far cheaper than a gather or a scatter. So
//! each access tests for that at run time.

use std::mem::offset_of;

use iced_x86::Code::*;
use iced_x86::Register::{self, EAX, EDX, RAX, RCX};

use super::allocator::Allocator;
use super::assembler::Operand;
use super::instructions::{EQUAL, binary};
use super::{FRAME, INPUT, POOL};
use crate::host::Extent;
use crate::program::{Binary, Memory, Site, Val};

const BROADCAST: super::assembler::Codes = (VEX_Vbroadcastss_ymm_m32, EVEX_Vbroadcastss_zmm_k1z_xmmm32);
/// The word whose index is in EAX, of the memory whose start is in RCX.
const WORD: Operand = Operand::Scattered(RCX, 0, RAX);

fn low_part(vector: Register) -> Operand {
    let first = if vector >= Register::ZMM0 { Register::ZMM0 } else { Register::YMM0 };
    (Register::XMM0 + (vector as u32 - first as u32)).into()
}

impl Allocator<'_> {
    fn first_lane(&mut self, to: Operand, vector: Register) {
        self.out.vector((VEX_Vmovd_rm32_xmm, EVEX_Vmovd_rm32_xmm), &[to, low_part(vector)]);
    }

    /// Makes [`WORD`] that of the first lane. It returns the clamped indices if they vary.
    fn aim_at(&mut self, site: Site, indices: Register) -> Register {
        let extent = match site.memory {
            Memory::Kernel(memory) => memory * size_of::<Extent>(),
            Memory::Frame(cell) => {
                self.out.emit(Lea_r64_m, &[RCX.into(), self.at(FRAME, cell)]);
                self.first_lane(EAX.into(), indices);
                return indices;
            }
        };
        let start = Operand::Memory(INPUT, extent + offset_of!(Extent, start));
        let last = Operand::Memory(INPUT, extent + offset_of!(Extent, last));
        self.out.emit(Mov_r64_rm64, &[RCX.into(), start]);
        if !site.varies {
            self.first_lane(EAX.into(), indices);
            self.out.emit(Cmp_r32_rm32, &[EAX.into(), last]);
            self.out.emit(Cmova_r32_rm32, &[EAX.into(), last]);
            return indices;
        }
        let clamped = self.temporary(false);
        self.out.vector(BROADCAST, &[clamped.into(), last]);
        self.out.vector(binary(Binary::MinUnsigned).0, &[clamped.into(), clamped.into(), indices.into()]);
        self.first_lane(EAX.into(), clamped);
        clamped
    }

    /// Emits a jump that is taken unless the indices are the first plus `steps`, or without those all the same. It
    /// overwrites two registers, which may be one.
    fn jump_if_scattered(&mut self, indices: Register, steps: Option<Operand>, [spare, mask]: [Register; 2]) -> usize {
        self.out.vector(
            (VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32),
            &[spare.into(), low_part(indices)],
        );
        if let Some(steps) = steps {
            self.out.vector(binary(Binary::Add).0, &[spare.into(), spare.into(), steps]);
        }
        self.out.vector(EQUAL, &[mask.into(), spare.into(), indices.into()]);
        self.out.vector((VEX_Vmovmskps_r32_ymm, VEX_Kmovw_r32_kr), &[EDX.into(), mask.into()]);
        self.out.emit(Cmp_rm64_imm32, &[Register::RDX.into(), Operand::Offset((1 << self.out.width.lanes()) - 1)]);
        self.out.jump(Jne_rel32_64)
    }

    /// Ends the code for orderly indices, and writes that for others.
    fn otherwise(&mut self, jump: usize, write: impl FnOnce(&mut Self)) {
        let done = self.out.jump(Jmp_rel32_64);
        self.out.aim(jump, self.out.here());
        write(self);
        self.out.aim(done, self.out.here());
    }

    /// The place that lies as many words past a base and some bytes as the first lane of a value says.
    fn indexed(&mut self, base: Register, bytes: usize, words: Val) -> Operand {
        let words = self.register(words);
        self.first_lane(EAX.into(), words);
        Operand::Scattered(base, bytes, RAX)
    }

    pub(super) fn entry(&mut self, result: Val, start: usize, index: Val) {
        let entry = self.indexed(POOL, 4 * start, index);
        let register = self.result(result);
        self.out.vector(BROADCAST, &[register.into(), entry]);
    }

    pub(super) fn gather(&mut self, result: Val, start: usize, indices: Val) {
        let indices = self.register(indices);
        let register = self.temporary(false);
        let mask = self.temporary(self.out.has_masks());
        self.gather_into(register, Operand::Scattered(POOL, 4 * start, indices), mask);
        self.assign(register, result);
    }

    pub(super) fn orderly_gather(&mut self, result: Val, start: usize, [indices, lane_numbers]: [Val; 2]) {
        let indices = self.register(indices);
        let register = self.temporary(false);
        let mask = self.temporary(self.out.has_masks());
        let lane_numbers = self.operand(lane_numbers);
        let first = Operand::Scattered(POOL, 4 * start, RAX);
        self.first_lane(EAX.into(), indices);
        let unless_alike = self.jump_if_scattered(indices, None, [register, mask]);
        self.out.vector(BROADCAST, &[register.into(), first]);
        self.otherwise(unless_alike, |this| {
            let unless_consecutive = this.jump_if_scattered(indices, Some(lane_numbers), [register, mask]);
            this.copy(register.into(), first);
            let entries = Operand::Scattered(POOL, 4 * start, indices);
            this.otherwise(unless_consecutive, |this| this.gather_into(register, entries, mask));
        });
        self.assign(register, result);
    }

    pub(super) fn read_at(&mut self, result: Val, cell: usize, offset: Val) {
        let cell = self.indexed(FRAME, cell * self.out.width.bits() / 8, offset);
        let register = self.result(result);
        self.copy(register.into(), cell);
    }

    pub(super) fn write_at(&mut self, cell: usize, [offset, value]: [Val; 2]) {
        let value = self.register(value);
        let cell = self.indexed(FRAME, cell * self.out.width.bits() / 8, offset);
        self.copy(cell, value.into());
    }

    pub(super) fn fetch(&mut self, result: Val, site: Site, [indices, lane_numbers]: [Val; 2]) {
        let indices = self.register(indices);
        let indices = self.aim_at(site, indices);
        let register = self.temporary(false);
        if site.varies {
            let mask = self.temporary(self.out.has_masks());
            let lane_numbers = self.operand(lane_numbers);
            let jump = self.jump_if_scattered(indices, Some(lane_numbers), [register, mask]);
            self.copy(register.into(), WORD);
            self.otherwise(jump, |this| this.gather_into(register, Operand::Scattered(RCX, 0, indices), mask));
        } else {
            self.out.vector(BROADCAST, &[register.into(), WORD]);
        }
        self.assign(register, result);
    }

    pub(super) fn put(&mut self, site: Site, [indices, lane_numbers, values, mask]: [Val; 4]) {
        let indices = self.register(indices);
        let values = self.register(values);
        let indices = self.aim_at(site, indices);
        if !site.varies {
            return self.first_lane(WORD, values);
        }
        let mask = self.register(mask);
        let lane_numbers = self.operand(lane_numbers);
        let spare = self.temporary(false);
        if !self.out.has_masks() {
            let jump = self.jump_if_scattered(indices, Some(lane_numbers), [spare; 2]);
            self.out.emit(VEX_Vpmaskmovd_m256_ymm_ymm, &[WORD, mask.into(), values.into()]);
            return self.otherwise(jump, |this| this.put_each(site, indices, values, mask));
        }
        let spare_mask = self.temporary(true);
        let jump = self.jump_if_scattered(indices, Some(lane_numbers), [spare, spare_mask]);
        self.out.emit(EVEX_Vmovups_zmmm512_k1z_zmm, &[WORD, values.into()]).set_op_mask(mask);
        self.otherwise(jump, |this| {
            this.copy(spare_mask.into(), mask.into());
            let scattered = [Operand::Scattered(RCX, 0, indices), values.into()];
            this.out.emit(EVEX_Vpscatterdd_vm32z_k1_zmm, &scattered).set_op_mask(spare_mask);
        });
    }

    /// AVX2 has no scatter.
    fn put_each(&mut self, site: Site, indices: Register, values: Register, mask: Register) {
        let lanes = self.out.width.lanes();
        let lanes_on = Register::R8;
        self.copy(self.at(FRAME, site.scratch), indices.into());
        self.copy(self.at(FRAME, site.scratch + 1), values.into());
        self.out.emit(VEX_Vmovmskps_r32_ymm, &[Register::R8D.into(), mask.into()]);
        for lane in 0..lanes {
            let [index, value] = [0, 1].map(|cell| Operand::Memory(FRAME, 4 * ((site.scratch + cell) * lanes + lane)));
            self.out.emit(Test_rm64_imm32, &[lanes_on.into(), Operand::Offset(1 << lane)]);
            let skip = self.out.jump(Je_rel32_64);
            self.out.emit(Mov_r32_rm32, &[EAX.into(), index]);
            self.out.emit(Mov_r32_rm32, &[EDX.into(), value]);
            self.out.emit(Mov_rm32_r32, &[WORD, EDX.into()]);
            self.out.aim(skip, self.out.here());
        }
    }
}
