//! Registers for values, in one pass. When they run out, the value whose next use is farthest goes to the frame, which
//! is Belady's rule.
//!
//! Nothing stays in a register across the edge of a loop or a call, except the values and cells that are *pinned* for the
//! whole run: the busiest ones, as many as the step leaves registers for. A branch puts the registers back as it found
//! them, so that jumping over it costs nothing.

use iced_x86::{Code, Register};
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Operand};
use super::{FRAME, INPUT, POOL};
use crate::Width;
use crate::program::{Instruction, Program, Statement, Val};

/// The mask registers for values. The last one holds the odd lanes, and the first cannot mask.
const MASKS: [Register; 6] = [Register::K1, Register::K2, Register::K3, Register::K4, Register::K5, Register::K6];
/// The most registers that one instruction needs for operands and its result.
const WORKING_REGISTERS: usize = 4;
/// As many, for an instruction that reaches a kernel's memory.
const MEMORY_REGISTERS: usize = 6;
/// The turns that a loop is guessed to take, so that a use inside it outweighs a few outside.
const LOOP_WEIGHT: usize = 8;
/// The reads that a write to a cell counts as, since the next read has to wait for a store to memory.
const WRITE_WEIGHT: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pinned {
    Value(Val),
    Cell(usize),
}

#[derive(Clone, Default)]
struct State {
    register: Option<Register>,
    /// Where it is in memory.
    home: Option<Operand>,
    /// The places of the statements that still read it, last first.
    uses: Vec<usize>,
}

/// A value that was in a register before a branch.
pub(super) struct Aside {
    register: Register,
    value: Val,
    home: Option<Operand>,
}

pub(super) struct Allocator<'a> {
    pub out: Assembler,
    pub program: &'a Program,
    states: Vec<State>,
    /// Each register that is not pinned, with its value.
    registers: Vec<(Register, Option<Val>)>,
    pins: FxHashMap<Pinned, Register>,
    /// The registers of the current statement, which must not be taken from it.
    locked: Vec<Register>,
    /// The place of the current statement, and its level.
    place: usize,
    pub level: usize,
    free_slots: Vec<Operand>,
    pub frame_vectors: usize,
    pub pool: Vec<u32>,
}

impl<'a> Allocator<'a> {
    pub fn new(program: &'a Program, width: Width) -> Self {
        let mut states = vec![State::default(); program.definitions.len()];
        let statements: Vec<_> = program.prologue.iter().chain(&program.step).collect();
        for (place, statement) in statements.into_iter().enumerate().rev() {
            for operand in program.operands(statement) {
                states[operand.0].uses.push(place);
            }
        }
        let first = if width == Width::Bits512 { Register::ZMM0 } else { Register::YMM0 };
        let vectors = (0..width.registers() as u32).map(|number| first + number);
        let mut pool = program.tables.clone();
        pool.resize(pool.len().next_multiple_of(width.lanes()), 0);
        Allocator {
            out: Assembler::new(width),
            program,
            states,
            registers: vectors.chain(MASKS).map(|register| (register, None)).collect(),
            pins: FxHashMap::default(),
            locked: Vec::new(),
            place: 0,
            level: 0,
            free_slots: Vec::new(),
            frame_vectors: program.frame_vectors,
            pool,
        }
    }

    /// The vector at this place from a base.
    pub fn at(&self, base: Register, place: usize) -> Operand {
        Operand::Memory(base, place * self.out.width.bits() / 8)
    }

    /// Notes where an input or a constant lies. It is loaded only if a use needs that.
    pub fn place_leaf(&mut self, value: Val) {
        let lanes = self.out.width.lanes();
        self.states[value.0].home = Some(match self.program.definitions[value.0].instruction {
            Instruction::Constant(bits) => {
                self.pool.extend([bits as u32, (bits >> 32) as u32].repeat(lanes / 2));
                self.at(POOL, self.pool.len() / lanes - 1)
            }
            Instruction::LaneNumbers => {
                self.pool.extend(0..lanes as u32);
                self.at(POOL, self.pool.len() / lanes - 1)
            }
            Instruction::Fixed(place) => self.at(FRAME, place),
            Instruction::PerLane(place) => self.at(INPUT, place),
            Instruction::Shared(place) => Operand::Memory(INPUT, 4 * place),
            other => unreachable!("{other:?} is computed"),
        });
    }

    fn is_shared(&self, value: Val) -> bool {
        matches!(self.program.definitions[value.0].instruction, Instruction::Shared(_))
    }

    /// Copies a vector or a mask, from or to a register.
    pub fn copy(&mut self, to: Operand, from: Operand) {
        let is_mask =
            [to, from].iter().any(|operand| matches!(operand, Operand::Register(register) if register.is_k()));
        let codes = match (to, is_mask) {
            _ if to == from => return,
            (Operand::Register(_), true) => (Code::INVALID, Code::VEX_Kmovw_kr_km16),
            (Operand::Register(_), false) => (Code::VEX_Vmovups_ymm_ymmm256, Code::EVEX_Vmovups_zmm_k1z_zmmm512),
            (_, true) => (Code::INVALID, Code::VEX_Kmovw_m16_kr),
            (_, false) => (Code::VEX_Vmovups_ymmm256_ymm, Code::EVEX_Vmovups_zmmm512_k1z_zmm),
        };
        self.out.vector(codes, &[to, from]);
    }

    fn load(&mut self, register: Register, value: Val) {
        let state = &self.states[value.0];
        let source = state.register.map(Operand::Register).or(state.home).expect("a value is defined before its use");
        if state.register.is_none() && self.is_shared(value) {
            self.out.vector(
                (Code::VEX_Vbroadcastss_ymm_m32, Code::EVEX_Vbroadcastss_zmm_k1z_xmmm32),
                &[register.into(), source],
            );
        } else {
            self.copy(register.into(), source);
        }
    }

    /// Empties a register, and saves its value if that is nowhere else.
    fn evict(&mut self, place: usize) {
        let register = self.registers[place].0;
        let Some(value) = self.registers[place].1.take() else { return };
        self.states[value.0].register = None;
        if self.states[value.0].home.is_none() {
            let slot = self.free_slots.pop().unwrap_or_else(|| {
                self.frame_vectors += 1;
                self.at(FRAME, self.frame_vectors - 1)
            });
            self.copy(slot, register.into());
            self.states[value.0].home = Some(slot);
        }
    }

    pub fn evict_all(&mut self) {
        for place in 0..self.registers.len() {
            self.evict(place);
        }
    }

    /// Empties the registers at the start of a branch, and returns what they held.
    pub fn set_aside(&mut self) -> Vec<Aside> {
        let held = self.registers.iter().filter_map(|&(register, value)| Some((register, value?)));
        let aside = held.map(|(register, value)| Aside { register, value, home: self.states[value.0].home }).collect();
        self.evict_all();
        aside
    }

    /// Loads those values again at its end, if they are still needed. What only the branch has saved is forgotten.
    pub fn restore(&mut self, aside: Vec<Aside>) {
        self.evict_all();
        for Aside { register, value, home } in aside {
            if !self.states[value.0].uses.is_empty() {
                self.load(register, value);
                self.assign(register, value);
            }
            let saved = std::mem::replace(&mut self.states[value.0].home, home);
            self.free_slots.extend(saved.filter(|_| home.is_none()));
        }
    }

    /// An empty register for the current statement.
    pub fn temporary(&mut self, is_mask: bool) -> Register {
        let usable = |&place: &usize| {
            self.registers[place].0.is_k() == is_mask && !self.locked.contains(&self.registers[place].0)
        };
        let next_use = |&place: &usize| {
            let value = self.registers[place].1;
            value.and_then(|value| self.states[value.0].uses.last().copied()).unwrap_or(usize::MAX)
        };
        let place =
            (0..self.registers.len()).filter(usable).max_by_key(next_use).expect("an instruction needs few registers");
        self.evict(place);
        *self.locked.push_mut(self.registers[place].0)
    }

    /// Makes a register the one that holds a value.
    pub fn assign(&mut self, register: Register, value: Val) -> Register {
        let holder = &mut self.registers.iter_mut().find(|entry| entry.0 == register).expect("it is not pinned").1;
        if let Some(earlier) = holder.replace(value) {
            self.states[earlier.0].register = None;
        }
        *self.states[value.0].register.insert(register)
    }

    pub fn is_loaded(&self, value: Val) -> bool {
        self.states[value.0].register.is_some() || self.is_shared(value)
    }

    /// A value in a register.
    pub fn register(&mut self, value: Val) -> Register {
        if let Some(register) = self.states[value.0].register {
            return *self.locked.push_mut(register);
        }
        let register = self.temporary(self.program.definitions[value.0].is_mask);
        self.load(register, value);
        self.assign(register, value)
    }

    /// A value in a register or in memory.
    pub fn operand(&mut self, value: Val) -> Operand {
        let in_memory =
            self.states[value.0].home.filter(|_| !self.is_loaded(value) && !self.program.definitions[value.0].is_mask);
        in_memory.unwrap_or_else(|| self.register(value).into())
    }

    /// The register of a value that nothing reads after the current statement.
    pub fn dying(&self, value: Val) -> Option<Register> {
        let state = &self.states[value.0];
        let is_last_use = state.uses.first() == Some(&self.place);
        state.register.filter(|_| is_last_use && !self.pins.contains_key(&Pinned::Value(value)))
    }

    /// The register for a result. Ask for it after the operands.
    pub fn result(&mut self, result: Val) -> Register {
        let definition = self.program.definitions[result.0];
        let mut dying = definition.instruction.operands().iter().filter_map(|&operand| self.dying(operand));
        let reused = dying.find(|register| register.is_k() == definition.is_mask);
        let register = reused.unwrap_or_else(|| self.temporary(definition.is_mask));
        self.assign(register, result)
    }

    /// The register for a result that starts as a copy of `value`. Ask for it after the other operands.
    pub fn result_from(&mut self, result: Val, value: Val) -> Register {
        let register = self.dying(value).unwrap_or_else(|| {
            let register = self.temporary(false);
            self.load(register, value);
            register
        });
        self.assign(register, result)
    }

    /// Ends a statement, and frees what it was the last to read.
    pub fn finish(&mut self, statement: &Statement) {
        for &value in self.program.operands(statement) {
            let state = &mut self.states[value.0];
            let definition = self.program.definitions[value.0];
            state.uses.pop();
            if !state.uses.is_empty() || self.pins.contains_key(&Pinned::Value(value)) {
                continue;
            }
            for entry in self.registers.iter_mut().filter(|entry| entry.1 == Some(value)) {
                entry.1 = None;
            }
            // A value from outside a loop is read again in its next turn.
            let is_spill =
                matches!(definition.instruction, Instruction::Read(_)) || !definition.instruction.operands().is_empty();
            self.free_slots.extend(state.home.filter(|_| is_spill && definition.level == self.level));
        }
        self.locked.clear();
        self.place += 1;
    }

    /// Where a cell lives.
    pub fn cell(&self, cell: usize) -> Operand {
        self.pins.get(&Pinned::Cell(cell)).map_or(self.at(FRAME, cell), |&register| register.into())
    }

    /// The most vectors that the step holds at once, and how often it reads each thing that could be pinned.
    fn survey(&self) -> (usize, Vec<(Pinned, usize)>) {
        let program = self.program;
        let mut weights = FxHashMap::<Pinned, usize>::default();
        let mut order = Vec::new();
        let mut live = rustc_hash::FxHashSet::default();
        let mut most = 0;
        let mut weight = 1_usize;
        // The weight outside each open branch. One in a loop is seldom taken, and may spill.
        let mut outside = Vec::new();
        for (place, statement) in (self.place..).zip(&program.step) {
            let mut read: Vec<_> =
                program.operands(statement).iter().filter(|it| !program.definitions[it.0].is_mask).copied().collect();
            live.extend(read.iter().filter(|&&value| self.is_shared(value)).copied());
            if outside.iter().all(|&weight| weight == 1) {
                most = most.max(live.len());
            }
            for value in read.iter().filter(|value| self.states[value.0].uses[0] == place) {
                live.remove(value);
            }
            read.retain(|value| program.definitions[value.0].level == 0);
            let mut used: Vec<_> = read.into_iter().map(Pinned::Value).collect();
            match *statement {
                Statement::Define(value) => {
                    let definition = program.definitions[value.0];
                    if let Instruction::Read(cell) = definition.instruction {
                        used.push(Pinned::Cell(cell));
                    }
                    let is_computed = !used.is_empty() || !definition.instruction.operands().is_empty();
                    if is_computed && !definition.is_mask {
                        live.insert(value);
                    }
                }
                Statement::Write(cell, _) => used.extend([Pinned::Cell(cell); WRITE_WEIGHT]),
                Statement::Open => weight = weight.saturating_mul(LOOP_WEIGHT),
                Statement::Close => weight = (weight / LOOP_WEIGHT).max(1),
                Statement::WriteAt(..)
                | Statement::Store(..)
                | Statement::Mark(..)
                | Statement::Put(..)
                | Statement::Call(_) => {}
                Statement::SkipUnless(_) => outside.push(std::mem::replace(&mut weight, 1)),
                Statement::Rejoin => weight = outside.pop().unwrap_or(weight),
                Statement::ExitUnless(_) => {}
            }
            for thing in used {
                // The order of first use breaks ties, so the code does not depend on that of a hash map.
                if !weights.contains_key(&thing) {
                    order.push(thing);
                }
                let total = weights.entry(thing).or_default();
                *total = total.saturating_add(weight);
            }
        }
        (most, order.into_iter().map(|thing| (thing, weights[&thing])).collect())
    }

    /// Loads the busiest cells and fixed values into registers of their own. No register may be in use.
    pub fn pin(&mut self) {
        let (most_live, mut candidates) = self.survey();
        candidates.sort_by_key(|&(_, weight)| std::cmp::Reverse(weight));
        let working = if self.program.reaches_memory() { MEMORY_REGISTERS } else { WORKING_REGISTERS };
        // The host may change every vector register.
        let needed = if self.program.host_ops.is_empty() { working.max(most_live + 1) } else { usize::MAX };
        for (thing, _) in candidates.into_iter().take(self.out.width.registers().saturating_sub(needed)) {
            let register = self.registers.remove(0).0;
            match thing {
                Pinned::Cell(cell) => self.copy(register.into(), self.at(FRAME, cell)),
                Pinned::Value(value) => {
                    self.load(register, value);
                    self.states[value.0].register = Some(register);
                }
            }
            self.pins.insert(thing, register);
        }
    }

    /// Writes the pinned cells back to the frame.
    pub fn unpin(&mut self) {
        for (thing, register) in std::mem::take(&mut self.pins) {
            if let Pinned::Cell(cell) = thing {
                self.copy(self.at(FRAME, cell), register.into());
            }
        }
    }
}
