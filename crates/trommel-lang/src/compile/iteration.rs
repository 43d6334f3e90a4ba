//! `state`, `step` and `until`. Each item of a state is two variables: its value, and whether that is a fault.

use trommel_ir::{Bounds, Node, NodeId, Op};
use trommel_space::{Dynamics, FIRST_VARIABLE_INPUT, MOST_VARIABLES, Variable};

use super::Compiler;
use super::declarations::twice;
use super::values::{Scalar, Val};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Block, Declaration, Declared, Expr, Name};

struct State<'a> {
    name: Name<'a>,
    start: Val,
    now: Val,
    /// What its name gives in the code being compiled.
    seen: Val,
}

/// What a model has said so far of how its candidates move.
#[derive(Default)]
pub(super) struct Iteration<'a> {
    states: Vec<State<'a>>,
    variables: Vec<Variable>,
    /// The place of each, and the loop that is stuck in it.
    step: Option<(Span, NodeId)>,
    until: Option<(Span, NodeId, Scalar)>,
    /// Whether the code being compiled runs in every step, where reals compare without tolerance.
    pub compares_exactly: bool,
}

impl Iteration<'_> {
    pub fn seen(&self, state: usize) -> Val {
        self.states[state].seen.clone()
    }

    /// Sets what the name of a state gives in a declaration: its value at the start, or its current one.
    pub fn enter(&mut self, declaration: &Declaration<'_>) {
        self.compares_exactly = matches!(declaration, Declaration::Step(..) | Declaration::Until(_));
        let is_current = match declaration {
            Declaration::Let(..) => self.step.is_some(),
            Declaration::Step(..) | Declaration::Until(_) | Declaration::Show(_) => true,
            Declaration::Use(..)
            | Declaration::Param(..)
            | Declaration::Table(..)
            | Declaration::Matrix(..)
            | Declaration::Keys(..)
            | Declaration::Pick(_)
            | Declaration::Function(_)
            | Declaration::Require(_)
            | Declaration::Check { .. }
            | Declaration::Objective { .. }
            | Declaration::Distinct(_)
            | Declaration::State(..) => false,
        };
        for state in &mut self.states {
            state.seen = if is_current { state.now.clone() } else { state.start.clone() };
        }
    }
}

impl<'a> Compiler<'a> {
    /// Returns the number of the state.
    pub(super) fn state(&mut self, declared: Declared<'a>, value: &Expr<'a>) -> Result<usize> {
        let name = declared.name;
        if let Some((step, _)) = self.iteration.step {
            return Err(Complaint::at(name.span, "a `state` must come before the `step`").label(step, "the step"));
        }
        let value = self.evaluate(value)?;
        let value = self.annotated(value, declared.ty)?;
        let start = self.settled(&value)?;
        let mut now = Vec::new();
        if self.iteration.variables.len() + 2 * start.len() > MOST_VARIABLES {
            return Err(self.complaint(format!("the state has more than the limit of {} values", MOST_VARIABLES / 2)));
        }
        for item in &start {
            let node = self.state_variable(item.node);
            let fault = self.state_variable(item.fault);
            now.push(Scalar::new(item.kind, node, fault));
        }
        self.stuck = self.graph.binary(Op::Max, self.stuck, self.flow.stuck);
        let start = value.refilled(start);
        let now = value.refilled(now);
        self.explain(format!("state {}", name.text), &start);
        self.iteration.states.push(State { name, seen: start.clone(), start, now });
        Ok(self.iteration.states.len() - 1)
    }

    /// Adds a variable that starts as a node and that no step changes yet. Returns its current value.
    fn state_variable(&mut self, start: NodeId) -> NodeId {
        let number = FIRST_VARIABLE_INPUT + self.iteration.variables.len() as u32;
        let ty = self.graph.ty(start);
        let now = self.graph.input(number, ty, Bounds::of_type(ty));
        self.iteration.variables.push(Variable { now, start, next: now, is_reported: false });
        now
    }

    pub(super) fn step(&mut self, span: Span, body: &Block<'a>) -> Result<()> {
        if let Some((earlier, _)) = self.iteration.step {
            return Err(twice(span, "the `step` is given", earlier));
        }
        if self.iteration.states.is_empty() {
            return Err(
                Complaint::at(span, "a `step` needs a `state` before it").help("add a line such as `state x = 0`")
            );
        }
        // A step is a function body whose first `var`s are the states.
        for state in &self.iteration.states {
            self.frame.bind(state.name.text, state.now.clone(), true);
        }
        self.execute_block(body, false)?;
        let mut next = Vec::new();
        for local in std::mem::take(&mut self.frame.locals) {
            next.extend(self.scalars(&local.value)?.into_iter().flat_map(|item| [item.node, item.fault]));
        }
        for (variable, next) in self.iteration.variables.iter_mut().zip(next) {
            variable.next = next;
        }
        self.iteration.step = Some((span, self.flow.stuck));
        Ok(())
    }

    /// Lets a function that a step is about to call see the assignments made so far.
    pub(super) fn publish_state(&mut self) {
        if self.frame.depth == 0 {
            let assigned = self.frame.locals.iter().take_while(|local| local.mutable);
            for (state, local) in self.iteration.states.iter_mut().zip(assigned) {
                state.seen = local.value.clone();
            }
        }
    }

    pub(super) fn until(&mut self, expr: &Expr<'a>) -> Result<()> {
        if let Some((earlier, ..)) = self.iteration.until {
            return Err(twice(expr.span, "`until` is given", earlier).help("join the two with `or`"));
        }
        let condition = self.evaluate_condition(expr)?;
        if self.known(condition).is_none() && self.variables_behind(&[condition.node]).is_empty() {
            let complaint = self.complaint("this does not depend on the state, so no step changes it");
            self.warn(complaint.help("a `let` before the `step` holds a value from the start; move it after"));
        }
        self.iteration.until = Some((expr.span, self.flow.stuck, condition));
        Ok(())
    }

    /// The places of the variables that `roots` depend on.
    pub(super) fn variables_behind(&self, roots: &[NodeId]) -> Vec<usize> {
        if self.iteration.variables.is_empty() {
            return Vec::new();
        }
        let place = |id| {
            let Node::Input(number) = self.graph[id] else { return None };
            Some(number.checked_sub(FIRST_VARIABLE_INPUT)? as usize)
        };
        self.graph.needed(roots).into_iter().filter_map(place).collect()
    }

    /// How the candidates move, if they do, once the whole model has been compiled.
    pub(super) fn dynamics(&mut self) -> Result<Option<Dynamics>> {
        let lacking = |span, what: &str| Err(Complaint::at(span, format!("a model that iterates needs {what}")));
        let (step_stuck, test_stuck, test) =
            match (self.iteration.states.first(), self.iteration.step, self.iteration.until) {
                (None, _, None) => return Ok(None),
                (_, Some((_, step_stuck)), Some((_, test_stuck, test))) => (step_stuck, test_stuck, test),
                (None, _, Some((span, ..))) => return lacking(span, "a `state` and a `step`"),
                (Some(state), None, _) => return lacking(state.name.span, "a `step { ... }`"),
                (_, Some((span, _)), None) => return lacking(span, "an `until`"),
            };
        if let Some(&(_, span)) = self.objectives.first() {
            let complaint = Complaint::at(span, "a model that iterates has no objective");
            return Err(complaint.help("its results come in the order of their steps; report this with `show`"));
        }
        if let Some((_, span)) = self.distinct {
            return Err(Complaint::at(span, "a model that iterates has no `distinct`"));
        }
        let items = self.layout.items.iter().flat_map(|item| [item.node, item.fault]);
        let reported: Vec<_> = items.chain(self.layout.stuck.iter().copied()).collect();
        for place in self.variables_behind(&reported) {
            self.iteration.variables[place].is_reported = true;
        }
        let variables = self.iteration.variables.clone();
        let is_done = self.graph.and_not(test.node, test.fault);
        Ok(Some(Dynamics { variables, is_done, is_faulty: test.fault, test_stuck, step_stuck }))
    }
}
