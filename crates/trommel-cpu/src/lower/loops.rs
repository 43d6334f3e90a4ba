//! Loops and branches. A loop turns while any lane runs, and a branch is jumped over if none enters it.
//!
//! A variable lies in cells, in the form that suits arithmetic. Only one whose last value is used must be *masked*, so that
//! a lane which has stopped keeps that value; and not even that, if all lanes stop together.

use trommel_ir::{Lockstep, Loop, Node, NodeId, Turns, Type};

use super::{Lanes, Lowering};
use crate::Error;
use crate::builder::Truth;
use crate::program::Statement;

impl Lowering {
    pub(super) fn repeat(&mut self, repeat: &Loop) -> Result<Lanes, Error> {
        let around = self.active;
        let entering = self.among_active(self.truth(repeat.init[0]));
        let is_branch = repeat.turns == Turns::BRANCH;
        // The places of the variables that lie in cells.
        let mut changing = Vec::new();
        for (place, (&variable, &init)) in repeat.variables.iter().zip(&repeat.init).enumerate() {
            if self.graph.length(variable).is_some() {
                self.fill(variable, init);
            } else if is_branch && !self.used_after.contains(&variable) {
                continue;
            } else if place == 0 || !repeat.is_steady(place) {
                changing.push(place);
                if self.lenders.get(&variable) == Some(&init) {
                    self.cells.insert(variable, self.cells[&init].clone());
                    continue;
                }
                let cells = (0..self.graph.ty(variable).words()).map(|_| self.out.new_cell()).collect();
                self.cells.insert(variable, cells);
                self.write_variable(variable, if place == 0 { Lanes::Truth(entering) } else { self.values[&init] });
            }
        }
        let scope = self.defined.len();
        for (place, (&variable, init)) in repeat.variables.iter().zip(&repeat.init).enumerate() {
            self.define(variable, self.values[init]);
            if (is_branch || repeat.is_steady(place)) && self.uniform.contains(init) {
                self.uniform.insert(variable);
            }
        }
        let mut is_even = false;
        if is_branch {
            self.branch(repeat, entering, &changing)?;
        } else {
            is_even = self.turns(repeat, entering, &changing)?;
        }
        self.forget_since(scope);
        self.active = around;
        if is_even && !self.graph.is(repeat.init[0], true) {
            self.restore_idle_lanes(repeat, &changing);
        }
        Ok(Lanes::InCells)
    }

    /// A condition, in the lanes that are in the loops around.
    pub(super) fn among_active(&mut self, condition: Truth) -> Truth {
        self.active.map_or(condition, |active| self.out.and(active, condition))
    }

    /// Writes one turn or none. Its variables are masked inside it, which costs nothing when it is jumped over.
    fn branch(&mut self, repeat: &Loop, entering: Truth, changing: &[usize]) -> Result<(), Error> {
        let mask = self.out.mask(entering);
        self.out.open_branch(mask);
        self.active = Some(entering);
        for (&variable, init) in repeat.variables.iter().zip(&repeat.init) {
            // Read here, such a value takes no register while the branch is jumped over.
            if repeat.variables.iter().any(|own| self.lenders.get(own) == Some(init)) {
                let value = self.read_variable(*init);
                self.values.insert(variable, value);
            }
        }
        self.turn(repeat, changing, |_| true)?;
        self.out.close_branch();
        Ok(())
    }

    /// Writes the loop, and returns whether it has let all lanes turn together, even those that did not enter.
    fn turns(&mut self, repeat: &Loop, entering: Truth, changing: &[usize]) -> Result<bool, Error> {
        let is_uniform = |id| self.uniform.contains(&id);
        let is_kept = |place: usize| {
            let variable = &repeat.variables[place];
            self.used_after.contains(variable) && !self.unmasked.contains(variable)
        };
        let Lockstep { uniform, is_even, .. } = Lockstep::new(&self.graph, repeat, is_uniform, |place| !is_kept(place));
        let is_masked: Vec<_> = (0..repeat.variables.len()).map(|it| !is_even && (it == 0 || is_kept(it))).collect();
        self.uniform.extend(uniform);
        self.out.open_loop();
        for &place in changing {
            let value = self.read_variable(repeat.variables[place]);
            self.values.insert(repeat.variables[place], value);
        }
        let running = self.truth(repeat.variables[0]);
        self.out.push(Statement::ExitUnless(running.mask));
        if !is_even {
            self.active = Some(running);
        } else if !self.graph.is(repeat.init[0], true) {
            self.active = Some(entering);
        }
        self.turn(repeat, changing, |place| is_masked[place])?;
        self.out.close_loop();
        Ok(is_even)
    }

    /// Computes the next values, and writes them to the variables.
    fn turn(&mut self, repeat: &Loop, changing: &[usize], is_masked: impl Fn(usize) -> bool) -> Result<(), Error> {
        let mut next = repeat.next.clone();
        for &place in changing.iter().filter(|&&place| is_masked(place)) {
            let stopped = if place == 0 { self.graph.bool(false) } else { repeat.variables[place] };
            next[place] = self.graph.select(repeat.variables[0], next[place], stopped);
        }
        let mut written = changing.to_vec();
        written
            .retain(|&place| repeat.turns == Turns::BRANCH || !self.lend_cells(repeat.variables[place], next[place]));
        self.compute(&next)?;
        for place in written {
            self.write_variable(repeat.variables[place], self.values[&next[place]]);
        }
        for (&variable, &next) in repeat.variables.iter().zip(&next) {
            self.fill(variable, next);
        }
        Ok(())
    }

    /// If a variable of a loop goes through a branch to the next turn, the branch works in the variable's own cells.
    fn lend_cells(&mut self, variable: NodeId, next: NodeId) -> bool {
        let Node::Exit(branch, place @ 1..) = self.graph[next] else { return false };
        let Node::Loop(branch) = &self.graph[branch] else { return false };
        let is_passed = branch.turns == Turns::BRANCH && branch.init[place as usize] == variable;
        if is_passed {
            self.lenders.insert(branch.variables[place as usize], variable);
        }
        is_passed
    }

    /// Gives the lanes that did not enter a loop their first values back.
    fn restore_idle_lanes(&mut self, repeat: &Loop, changing: &[usize]) {
        for &place in changing {
            let variable = repeat.variables[place];
            if self.used_after.contains(&variable) {
                let last = self.read_variable(variable);
                self.values.insert(variable, last);
                let restored = self.select(repeat.init[0], variable, repeat.init[place]);
                self.values.remove(&variable);
                self.write_variable(variable, restored);
            }
        }
    }

    pub(super) fn exit(&mut self, repeat: NodeId, place: usize) -> Lanes {
        let Node::Loop(repeat) = &self.graph[repeat] else { unreachable!("only a loop has exits") };
        let variable = repeat.variables[place];
        if self.graph.length(variable).is_some() { Lanes::InCells } else { self.read_variable(variable) }
    }

    fn read_variable(&mut self, variable: NodeId) -> Lanes {
        match self.read(self.graph.ty(variable), &self.cells[&variable].clone()) {
            Lanes::Split(halves) => Lanes::Whole(halves),
            value => value,
        }
    }

    fn write_variable(&mut self, variable: NodeId, value: Lanes) {
        let is_wide = matches!(self.graph.ty(variable), Type::I64 | Type::U64 | Type::F64);
        let value = if is_wide { Lanes::Split(self.halves(value)) } else { value };
        self.write(&self.cells[&variable].clone(), value);
    }
}
