//! `for` and `while`. A short constant `for` is unrolled; any other stays a loop. One whose turns have no
//! small limit is *open*, and counts them against the budget.
//!
//! A loop is built in SSA form: each value that changes is a loop-carried variable, with a first and a next value.
//! The condition is tested once before the loop and again after each turn (loop inversion), so that a turn is one body
//! whose first variable says whether another follows.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Bounds, Graph, Interpreter, NodeId, Op, Turns, Value};
use trommel_space::{LOOP_BUDGET, TURNS_VARIABLE, budget_input};

use super::functions::Frame;
use super::memory::Memory;
use super::ranges::ENDLESS;
use super::values::{Array, DynamicRange, Kind, Matrix, Scalar, Val};
use super::{Compiler, Flow};
use crate::diagnostic::{Complaint, Result, Span};
use crate::limits;
use crate::syntax::ast::{Block, Expr, Form, Prefix, Statement};

/// The most copies that are made here of a statement, over all the loops around it. In a copy the loop's name is a
/// constant, which some expressions need. Longer loops are unrolled later, by their cost.
const MOST_COPIES: u128 = 64;
/// The most turns, with those of the loops inside it, of a counted loop that may end early. Every device can afford
/// them. With a higher limit it is open, so that a device can leave only the rare long ones to the host.
const MOST_UNEVEN_TURNS: u64 = 1 << 13;

/// What the compiler knows of loops.
#[derive(Default)]
pub(super) struct Loops {
    /// The loops around the code being compiled that are not unrolled, outermost first.
    open: Vec<Span>,
    /// The lengths of the unrolled ones.
    unrolled: Vec<u128>,
    /// The most turns of the loops so far in the body of the innermost one. An open loop has `u64::MAX`.
    inner_turns: u64,
    /// The loops in which a variable can become a fault.
    faulty: FxHashSet<Span>,
    /// The number of each loop, by its place and those of the loops around it.
    numbers: FxHashMap<Vec<Span>, u32>,
    /// As [`trommel_space::Problem::overruns`].
    pub overruns: Vec<String>,
}

impl Loops {
    /// How many loops that are not unrolled lie around the code being compiled.
    pub fn depth(&self) -> u32 {
        self.open.len() as u32
    }
}

enum Header<'h, 'a> {
    While(&'h Expr<'a>),
    For { name: &'a str, length: Scalar, items: Iterable },
}

enum Iterable {
    Array(Array),
    DynamicRange(DynamicRange),
    Rows(Rc<Matrix>),
}

/// A `var` that a loop assigns to, as the loop's variables.
enum Changed {
    Scalars(Vec<Scalar>),
    Memory(Memory),
}

/// The variables of a loop being built.
#[derive(Default)]
struct Carried {
    depth: u32,
    variables: Vec<NodeId>,
    init: Vec<NodeId>,
    next: Vec<NodeId>,
}

impl<'a> Compiler<'a> {
    pub(super) fn while_loop(&mut self, span: Span, condition: &Expr<'a>, body: &Block<'a>) -> Result<()> {
        self.rolled_loop(span, &Header::While(condition), body)
    }

    pub(super) fn for_loop(&mut self, span: Span, name: &'a str, source: &Expr<'a>, body: &Block<'a>) -> Result<()> {
        let source = self.evaluate(source)?;
        let (length, items) = match &source {
            &Val::DynamicRange(range) => {
                let length = self.range_length(range)?;
                return self.rolled_loop(
                    span,
                    &Header::For { name, length, items: Iterable::DynamicRange(range) },
                    body,
                );
            }
            Val::Subset(_) => return self.unrolled_loop(name, &source, body),
            Val::Matrix(matrix) => (matrix.rows as u128, Iterable::Rows(matrix.clone())),
            other => self.array(other.clone()).map(|array| (array.length(), Iterable::Array(array)))?,
        };
        if length.saturating_mul(self.loops.unrolled.iter().product()) <= MOST_COPIES {
            return self.unrolled_loop(name, &source, body);
        }
        let length = self.constant(Kind::U32, Value::int(length.min(ENDLESS as u128) as i128));
        self.rolled_loop(span, &Header::For { name, length, items }, body)
    }

    fn unrolled_loop(&mut self, name: &'a str, source: &Val, body: &Block<'a>) -> Result<()> {
        let Frame { left, may_resume, broke, in_loop, .. } = self.frame;
        // To have left before the loop is to have broken out of it before its first turn.
        self.frame.broke = left;
        self.frame.in_loop = true;
        let turns = self.turns_of(source)?;
        self.loops.unrolled.push(turns.len() as u128);
        for (item, guard) in turns {
            // The turn of an item that is not chosen starts with a `continue`.
            if let Some(guard) = guard {
                let is_skipped = self.prefixed(Prefix::Not, guard)?;
                self.frame.left = self.connect(true, self.frame.left, is_skipped)?;
                self.frame.may_resume = true;
            }
            self.scoped(|this| {
                this.frame.bind(name, item, false);
                this.execute_block(body, false)
            })?;
            // A `continue` holds only to the end of its turn.
            self.frame.left = self.apply(Op::Or, self.frame.returned, self.frame.broke);
        }
        self.loops.unrolled.pop();
        self.frame.broke = broke;
        self.frame.in_loop = in_loop;
        self.frame.may_resume = may_resume;
        self.frame.left = if in_loop { self.apply(Op::Or, left, self.frame.returned) } else { self.frame.returned };
        Ok(())
    }

    fn rolled_loop(&mut self, span: Span, header: &Header<'_, 'a>, body: &Block<'a>) -> Result<()> {
        if self.loops.open.len() == limits::LOOP_DEPTH {
            let message = format!("loops are nested more deeply than the limit of {}", limits::LOOP_DEPTH);
            return Err(Complaint::at(span, message));
        }
        let frame = self.frame.clone();
        let flow = self.flow;
        let inner_turns = self.loops.inner_turns;
        // Most loops make no fault, so each is first built without variables to carry one.
        while !self.build_loop(span, header, body)? {
            self.loops.faulty.insert(span);
            self.frame = frame.clone();
            self.flow = flow;
            self.loops.inner_turns = inner_turns;
        }
        Ok(())
    }

    /// Whether to take another turn, after `taken` of them.
    fn goes_on(&mut self, header: &Header<'_, 'a>, taken: NodeId) -> Result<Scalar> {
        match header {
            Header::While(condition) => self.evaluate_condition(condition),
            Header::For { length, .. } => Ok(length.with(Kind::Bool, self.graph.binary(Op::Lt, taken, length.node))),
        }
    }

    /// Adds a variable, and returns it. Its next value is itself until [`Carried::set`] says otherwise.
    fn carry(&mut self, carried: &mut Carried, init: NodeId, bounds: Option<Bounds>) -> NodeId {
        let ty = self.graph.ty(init);
        let variable = self.graph.variable_like(carried.depth, init, bounds.unwrap_or(Bounds::of_type(ty)));
        carried.variables.push(variable);
        carried.init.push(init);
        carried.next.push(variable);
        variable
    }

    /// A variable for what the last turn computes, and `init` if there is none. A constant needs no variable.
    fn carry_out(&mut self, carried: &mut Carried, init: NodeId, last: NodeId) -> NodeId {
        if init == last {
            return init;
        }
        let variable = self.carry(carried, init, Some(self.graph.bounds(init).union(self.graph.bounds(last))));
        carried.set(variable, last);
        variable
    }

    /// A variable for the greatest value that a `U32` takes in any turn. One that is always zero needs no variable.
    fn carry_greatest(&mut self, carried: &mut Carried, value: NodeId) -> NodeId {
        let zero = self.graph.word(0);
        if value == zero {
            return zero;
        }
        let variable = self.carry(carried, zero, Some(Bounds::int(0, self.ends(value).1)));
        carried.set(variable, self.graph.binary(Op::Max, variable, value));
        variable
    }

    /// Builds a loop, or returns false if it turns out to need variables for faults.
    fn build_loop(&mut self, span: Span, header: &Header<'_, 'a>, body: &Block<'a>) -> Result<bool> {
        let never = self.never;
        let zero = self.graph.word(0);
        let no = self.truth(false);
        let first = self.goes_on(header, zero)?;
        let outer = self.frame.clone();
        let outer_flow = self.flow;
        let mut carried = Carried { depth: self.loops.open.len() as u32, ..Carried::default() };
        let starts = self.assuming(first, true, |this| this.flow.path);
        let running = self.carry(&mut carried, starts, None);
        let turns = self.carry(&mut carried, outer_flow.turns, None);
        debug_assert_eq!(carried.variables[TURNS_VARIABLE], turns);
        let changed = self.carry_variables(&mut carried, span, body)?;

        // One turn, as if nothing were around it.
        self.loops.open.push(span);
        self.flow = Flow { path: self.graph.bool(true), turns, stuck: zero, bad_index: zero, ..outer_flow };
        self.frame = Frame { in_loop: true, left: no, broke: no, returned: no, result: None, ..self.frame.clone() };
        self.frame.may_resume = false;
        self.frame.branches.clear();
        for local in &mut self.frame.locals {
            local.branches = 0;
        }
        let earlier_turns = std::mem::take(&mut self.loops.inner_turns);
        let taken = self.turn(&mut carried, header, body)?;
        let ended = self.apply(Op::Or, self.frame.returned, self.frame.broke);
        let more = self.assuming(ended, false, |this| this.goes_on(header, taken))?;
        let endless = self.graph.is(more.node, true) && self.frame.broke == no;
        let more = self.choose(ended, no, more)?;
        let (limit, all_turns) = self.turn_limit(header, ended);
        self.loops.inner_turns = earlier_turns.saturating_add(all_turns);
        let (number, stuck) = self.count_turn(&mut carried, limit, [running, turns], more);
        self.loops.open.pop();

        // What the turn hands to the next, and what the last turn hands out.
        let inner = std::mem::replace(&mut self.frame, outer);
        for (local, start) in &changed {
            if !self.hand_on(&mut carried, start, &inner.locals[*local].value)? {
                return Ok(false);
            }
        }
        let stuck = self.carry_out(&mut carried, zero, stuck);
        let bad_index = self.carry_greatest(&mut carried, self.flow.bad_index);
        let taint = self.carry_out(&mut carried, never, more.fault);
        let returned = self.carry_out(&mut carried, never, inner.returned.node);
        let result = inner.result.as_ref().map(|result| self.carry_result(&mut carried, result)).transpose()?;

        // After the loop, each variable is its last value.
        let exits = self.close(&carried, limit);
        let exit = |node: NodeId| exits.get(&node).copied().unwrap_or(node);
        let leave = |item: &Scalar| Scalar::new(item.kind, exit(item.node), exit(item.fault));
        // A device may end a loop early, and then it is still running.
        let cut_short = self.graph.select(exit(running), number, zero);
        let stuck = self.graph.binary(Op::Max, outer_flow.stuck, exit(stuck));
        let stuck = self.graph.binary(Op::Max, stuck, cut_short);
        let bad_index = self.graph.binary(Op::Max, outer_flow.bad_index, exit(bad_index));
        self.flow = Flow { path: outer_flow.path, turns: exit(turns), stuck, bad_index, ..self.flow };
        // If whether to go on was ever a fault, so is all that the loop changed.
        let first_fault = self.graph.and_not(first.fault, self.frame.left.node);
        let taint = self.graph.any(&[exit(taint), first_fault, self.frame.left.fault]);
        for (local, start) in changed {
            let value = match start {
                Changed::Scalars(items) => self.frame.locals[local].value.refilled(items.iter().map(leave).collect()),
                Changed::Memory(it) => {
                    let last = Memory { items: exit(it.items), stamps: exit(it.stamps), epoch: exit(it.epoch), ..it };
                    let reached = self.predicate(local)?;
                    self.spoilt(last, reached.fault).into()
                }
            };
            self.frame.locals[local].value = self.tainted(&value, taint)?;
        }
        if let (Some(shape), Some(items)) = (inner.result, result) {
            self.offer_result(shape.refilled(items.iter().map(leave).collect()))?;
            // A `while true` without a `break` ends only by returning, so its function needs no `return` after it.
            let certain = endless && !self.frame.in_loop && self.graph.is(first.node, true);
            let node = if certain { self.graph.bool(true) } else { exit(returned) };
            let returned = Scalar::new(Kind::Bool, node, taint);
            self.frame.returned = self.apply(Op::Or, self.frame.returned, returned);
            self.frame.left = self.apply(Op::Or, self.frame.left, returned);
        }
        Ok(true)
    }

    /// Replaces each `var` that the body assigns to by loop variables, and lists them by their place in the frame.
    fn carry_variables(
        &mut self,
        carried: &mut Carried,
        span: Span,
        body: &Block<'a>,
    ) -> Result<Vec<(usize, Changed)>> {
        let mut changed = Vec::new();
        for place in 0..self.frame.locals.len() {
            let local = self.frame.locals[place].clone();
            if !local.mutable || self.frame.local(local.name) != Some(place) || !assigns(body, local.name) {
                continue;
            }
            if let Some(mut memory) = self.in_memory(&local.value) {
                memory.items = self.carry(carried, memory.items, None);
                if self.loops.faulty.contains(&span) {
                    memory.stamps = self.carry(carried, memory.stamps, None);
                    memory.epoch = self.carry(carried, memory.epoch, None);
                }
                self.frame.locals[place].value = memory.clone().into();
                changed.push((place, Changed::Memory(memory)));
                continue;
            }
            let mut items = self.scalars(&local.value)?;
            for item in &mut items {
                *item = item.with(item.kind, self.carry(carried, item.node, None));
                if self.loops.faulty.contains(&span) {
                    item.fault = self.carry(carried, item.fault, None);
                }
            }
            self.frame.locals[place].value = local.value.refilled(items.clone());
            changed.push((place, Changed::Scalars(items)));
        }
        Ok(changed)
    }

    /// Makes `end` the next value of a `var`, or returns false if it needs variables for faults that it lacks.
    fn hand_on(&mut self, carried: &mut Carried, start: &Changed, end: &Val) -> Result<bool> {
        let mut pairs = Vec::new();
        match start {
            Changed::Scalars(items) => {
                for (start, end) in items.iter().zip(self.scalars(end)?) {
                    pairs.extend([(start.node, end.node), (start.fault, end.fault)]);
                }
            }
            Changed::Memory(start) => {
                let end = end.memory().expect("an array stays in memory");
                pairs.extend([(start.items, end.items), (start.stamps, end.stamps), (start.epoch, end.epoch)]);
            }
        }
        Ok(pairs.into_iter().all(|(start, end)| carried.set(start, end) || start == end))
    }

    fn carry_result(&mut self, carried: &mut Carried, result: &Val) -> Result<Vec<Scalar>> {
        let mut items = self.scalars(result)?;
        for item in &mut items {
            // The first value is never used. If the result is a constant, taking that saves the variable.
            let unset = self.graph.value(item.node).unwrap_or_default();
            let unset = self.graph.constant(item.kind.ty(), unset);
            item.node = self.carry_out(carried, unset, item.node);
            item.fault = self.carry_out(carried, self.never, item.fault);
        }
        Ok(items)
    }

    /// Compiles the body, and returns the turns that a `for` has taken after it.
    fn turn(&mut self, carried: &mut Carried, header: &Header<'_, 'a>, body: &Block<'a>) -> Result<NodeId> {
        let zero = self.graph.word(0);
        let Header::For { name, length, items } = header else { return self.execute_block(body, false).map(|()| zero) };
        let most = self.ends(length.node).1;
        let counter = self.carry(carried, zero, Some(Bounds::int(0, most)));
        // This changes no value within a turn. It shows the bounds that the place is a safe index.
        let place = self.graph.with_int(Op::Min, counter, (most - 1).max(0));
        let item = match items {
            Iterable::Array(array) => Val::Scalar(self.item_at(array, place)),
            Iterable::DynamicRange(range) => Val::Scalar(self.range_item(*range, place)),
            Iterable::Rows(matrix) => Val::Array(Array::MatrixRow(matrix.clone(), self.faultless(Kind::U32, place))),
        };
        self.scoped(|this| {
            this.frame.bind(name, item, false);
            this.execute_block(body, false)
        })?;
        let taken = self.graph.with_int(Op::Add, place, 1);
        carried.set(counter, taken);
        Ok(taken)
    }

    /// Whether the loop whose body has just been compiled is counted, and its most turns with those of the loops in it.
    fn turn_limit(&self, header: &Header<'_, 'a>, ended: Scalar) -> (Turns, u64) {
        let Header::For { length, .. } = header else { return (Turns::Open, u64::MAX) };
        let own = self.ends(length.node).1 as u64;
        let all = own.saturating_mul(self.loops.inner_turns.saturating_add(1));
        let is_even = self.graph.is(ended.node, false) && self.graph.value(length.node).is_some();
        let most = if is_even { LOOP_BUDGET.into() } else { MOST_UNEVEN_TURNS };
        // A value from an earlier statement may be stuck too.
        let is_counted = all <= most && self.graph.is(self.flow.stuck, false);
        if is_counted { (Turns::AtMost(own as u32), all) } else { (Turns::Open, u64::MAX) }
    }

    /// Decides whether the loop runs on. Returns its own number, and that of the loop that is stuck after this turn.
    /// A counted loop has no number, since it cannot be stuck.
    fn count_turn(
        &mut self,
        carried: &mut Carried,
        limit: Turns,
        [running, turns]: [NodeId; 2],
        more: Scalar,
    ) -> (NodeId, NodeId) {
        let zero = self.graph.word(0);
        let spent = self.graph.with_int(Op::Add, self.flow.turns, 1);
        let wanted = self.graph.and_not(more.node, more.fault);
        carried.set(turns, spent);
        if limit != Turns::Open {
            carried.set(running, wanted);
            return (zero, zero);
        }
        let number = self.loop_number();
        let budget = budget_input(&mut self.graph);
        let exhausted = self.graph.binary(Op::Le, budget, spent);
        let overrun = self.graph.and(wanted, exhausted);
        let own = self.graph.select(overrun, number, zero);
        let stuck = self.graph.binary(Op::Max, self.flow.stuck, own);
        let free = self.graph.binary(Op::Eq, stuck, zero);
        carried.set(running, self.graph.and(wanted, free));
        (number, stuck)
    }

    /// The number of the innermost open loop, from 1. It is higher than those of the loops around it.
    fn loop_number(&mut self) -> NodeId {
        let Loops { open, numbers, overruns, .. } = &mut self.loops;
        let mut number = 0;
        for (depth, &span) in open.iter().enumerate() {
            number = *numbers.entry(open[..=depth].to_vec()).or_insert_with(|| {
                let complaint = Complaint::at(span, format!("this loop ran past the budget of {LOOP_BUDGET} turns"));
                let complaint = open[..depth].iter().fold(complaint, |it, &outer| it.label(outer, "inside this loop"));
                overruns.push(self.source.error(complaint).to_string());
                overruns.len() as u32
            });
        }
        self.graph.word(number)
    }

    /// The last value of each variable. A loop over constants alone is run now, so that its results are constants.
    fn close(&mut self, carried: &Carried, limit: Turns) -> FxHashMap<NodeId, NodeId> {
        let mut exits = self.graph.close_loop_of(limit, &carried.variables, &carried.init, &carried.next);
        if !self.varies(&exits, None) {
            let scalars =
                |graph: &mut Graph, exit| if graph.length(exit).is_some() { graph.items(exit) } else { vec![exit] };
            let outputs: Vec<_> = exits.iter().map(|&exit| scalars(&mut self.graph, exit)).collect();
            let mut interpreter = Interpreter::new(&self.graph, &outputs.concat());
            interpreter.run(&[Value::int(LOOP_BUDGET.into())]);
            let mut values = (0..).map(|place| interpreter.output(place));
            for (exit, own) in exits.iter_mut().zip(outputs) {
                let ty = self.graph.ty(*exit);
                let items: Vec<_> = values.by_ref().take(own.len()).map(|it| self.graph.constant(ty, it)).collect();
                *exit = if self.graph.length(*exit).is_some() { self.graph.array(&items) } else { items[0] };
            }
        }
        carried.variables.iter().copied().zip(exits).collect()
    }
}

impl Carried {
    /// Sets the next value of a variable, or returns false if there is no such variable.
    fn set(&mut self, variable: NodeId, next: NodeId) -> bool {
        // The variables were made in order, so their ids rise.
        let Ok(place) = self.variables.binary_search(&variable) else { return false };
        self.next[place] = next;
        true
    }
}

/// Whether a block may assign to a name.
fn assigns(block: &Block<'_>, wanted: &str) -> bool {
    block.iter().any(|statement| match statement {
        Statement::Assign { name, .. } => name.text == wanted,
        Statement::While { body, .. } | Statement::For { body, .. } => assigns(body, wanted),
        Statement::Expr(expr) => {
            let Form::If { arms, otherwise } = &*expr.form else { return false };
            arms.iter().map(|arm| &arm.body).chain(otherwise).any(|body| assigns(body, wanted))
        }
        Statement::Let { .. } | Statement::Break(_) | Statement::Continue(_) | Statement::Return(_) => false,
    })
}
