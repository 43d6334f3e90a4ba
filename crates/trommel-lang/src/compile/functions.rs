//! Inlining calls, and the statements of a function other than loops.
//!
//! `return`, `break` and `continue` only raise flags. Whatever follows them is compiled too, and selected away.

use trommel_ir::{NodeId, Op};

use super::builtins::check_arity;
use super::values::{Kind, Scalar, Val};
use super::{Compiler, Meaning};
use crate::diagnostic::{Complaint, Result, Span};
use crate::limits;
use crate::syntax::ast::{Arm, Block, Expr, Form, Function, Name, Operator, Statement};

#[derive(Clone)]
pub(super) struct Local<'a> {
    pub name: &'a str,
    pub value: Val,
    pub mutable: bool,
    /// How many of [`Frame::branches`] were around its declaration.
    pub branches: usize,
}

/// The state of one call, or of the top of the model.
#[derive(Clone)]
pub(super) struct Frame<'a> {
    pub locals: Vec<Local<'a>>,
    /// Only what is declared before this place in the text is visible.
    pub visible_before: usize,
    /// The row whose columns are bare names, inside a `where`.
    pub row: Option<Scalar>,
    pub in_loop: bool,
    /// The conditions of the branches around the code being compiled, as far as they lie in the same turn of a loop.
    pub branches: Vec<Scalar>,
    /// Whether any of `return`, `break` and `continue` has taken effect.
    pub left: Scalar,
    /// Whether that may have been a `break` or a `continue`. After a `return`, no `var` is read again.
    pub may_resume: bool,
    pub broke: Scalar,
    pub returned: Scalar,
    /// What was returned, where `returned` holds.
    pub result: Option<Val>,
    pub returns: Option<Name<'a>>,
    /// The calls around the code being compiled. A `step` has none.
    pub depth: usize,
}

impl<'a> Frame<'a> {
    pub fn new(never: NodeId) -> Self {
        let no = Scalar::new(Kind::Bool, never, never);
        Frame {
            locals: Vec::new(),
            visible_before: usize::MAX,
            row: None,
            in_loop: false,
            branches: Vec::new(),
            left: no,
            may_resume: false,
            broke: no,
            returned: no,
            result: None,
            returns: None,
            depth: 0,
        }
    }

    pub fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|local| local.name == name)
    }

    pub fn bind(&mut self, name: &'a str, value: Val, mutable: bool) {
        self.locals.push(Local { name, value, mutable, branches: self.branches.len() });
    }
}

impl<'a> Compiler<'a> {
    /// Compiles code whose names end with it.
    pub(super) fn scoped<T>(&mut self, code: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.locals.len();
        let compiled = code(self);
        self.frame.locals.truncate(outer);
        compiled
    }

    pub(super) fn function_names(&self) -> impl Iterator<Item = &str> {
        self.globals.iter().filter(|(_, global)| matches!(global.meaning, Meaning::Function(_))).map(|(&name, _)| name)
    }

    pub(super) fn call(&mut self, name: Name<'_>, arguments: &[Expr<'a>], span: Span) -> Result<Val> {
        let Some(&Meaning::Function(function)) = self.globals.get(name.text).map(|global| &global.meaning) else {
            return self.call_builtin(name, arguments, span);
        };
        if function.name.span.start >= self.frame.visible_before {
            let complaint = Complaint::at(name.span, format!("`{}` is not declared before this function", name.text));
            return Err(complaint.help("recursion is not allowed; use a loop"));
        }
        check_arity(name, (function.parameters.len(), function.parameters.len()), arguments.len())?;
        if self.frame.depth == limits::CALL_DEPTH {
            let message = format!("calls are nested more deeply than the limit of {}", limits::CALL_DEPTH);
            return Err(self.complaint(message));
        }
        let visible_before = function.name.span.start;
        let depth = self.frame.depth + 1;
        let mut frame = Frame { visible_before, depth, returns: function.returns, ..Frame::new(self.never) };
        for (parameter, argument) in function.parameters.iter().zip(arguments) {
            let value = self.evaluate(argument)?;
            frame.bind(parameter.name.text, self.annotated(value, parameter.ty)?, false);
        }
        self.publish_state();
        let caller = std::mem::replace(&mut self.frame, frame);
        let result = self.function_body(function);
        self.frame = caller;
        // Only the outermost call is pointed at, since the others lie in functions.
        result.map_err(|complaint| if depth == 1 { complaint.label(span, "in this call") } else { complaint })
    }

    fn function_body(&mut self, function: &Function<'a>) -> Result<Val> {
        self.execute_block(&function.body, true)?;
        let returned = self.frame.returned;
        match self.frame.result.take().filter(|_| self.graph.is(returned.node, true)) {
            Some(result) => self.tainted(&result, returned.fault),
            None => {
                Err(Complaint::at(function.name.span, format!("`{}` can end without a result", function.name.text))
                    .help("end it with `return`"))
            }
        }
    }

    /// The same value, a fault where `fault` holds.
    pub(super) fn tainted(&mut self, value: &Val, fault: NodeId) -> Result<Val> {
        if fault == self.never {
            Ok(value.clone())
        } else if let Some(memory) = value.memory() {
            Ok(self.spoilt(memory.clone(), fault).into())
        } else {
            self.map(value, |this, item| Ok(this.failing(item, fault)))
        }
    }

    /// If the block `ends_function`, a value on its last line is returned.
    pub(super) fn execute_block(&mut self, block: &Block<'a>, ends_function: bool) -> Result<()> {
        self.scoped(|this| {
            for (place, statement) in block.iter().enumerate() {
                if this.graph.is(this.frame.left.node, true) {
                    break;
                }
                let last = ends_function && place + 1 == block.len();
                this.assuming(this.frame.left, false, |this| limits::with_stack(|| this.execute(statement, last)))?;
            }
            Ok(())
        })
    }

    pub(super) fn execute(&mut self, statement: &Statement<'a>, ends_function: bool) -> Result<()> {
        match statement {
            Statement::Let { declared, mutable, value } => {
                let value = self.evaluate(value)?;
                let mut value = self.annotated(value, declared.ty)?;
                if *mutable {
                    value = value.refilled(self.settled(&value)?);
                }
                self.frame.bind(declared.name.text, value, *mutable);
                Ok(())
            }
            Statement::Assign { name, index, operator, value } => self.assign(*name, index.as_ref(), *operator, value),
            Statement::While { span, condition, body } => self.while_loop(*span, condition, body),
            Statement::For { span, name, source, body } => self.for_loop(*span, name.text, source, body),
            Statement::Break(span) | Statement::Continue(span) => {
                if !self.frame.in_loop {
                    return Err(Complaint::at(*span, "this is not inside a loop"));
                }
                if let Statement::Break(_) = statement {
                    self.frame.broke = self.raised(self.frame.broke)?;
                }
                self.frame.left.node = self.graph.bool(true);
                self.frame.may_resume = true;
                Ok(())
            }
            Statement::Return(value) if self.frame.depth == 0 => {
                Err(Complaint::at(value.span, "a `step` returns nothing").help("assign the value to a `state`"))
            }
            Statement::Return(value) => self.return_value(value),
            Statement::Expr(expr) => {
                if let Form::If { arms, otherwise } = &*expr.form {
                    return self.branch(arms, otherwise.as_ref(), ends_function);
                }
                if ends_function {
                    return self.return_value(expr);
                }
                let is_in_step = self.frame.depth == 0;
                let help =
                    if is_in_step { "assign it to a `state`" } else { "to give it back, write `return` before it" };
                Err(Complaint::at(expr.span, "this value is not used").help(help))
            }
        }
    }

    /// A flag after a statement that raises it.
    fn raised(&mut self, flag: Scalar) -> Result<Scalar> {
        let yes = self.truth(true);
        self.choose(self.frame.left, flag, yes)
    }

    fn return_value(&mut self, value: &Expr<'a>) -> Result<()> {
        let value = self.evaluate(value)?;
        let value = self.annotated(value, self.frame.returns)?;
        self.offer_result(value)?;
        self.frame.returned = self.raised(self.frame.returned)?;
        self.frame.left.node = self.graph.bool(true);
        // Outside a loop only a `return` can have left, so either an earlier one has or this one does.
        if !self.frame.in_loop {
            self.frame.returned.node = self.frame.left.node;
        }
        Ok(())
    }

    /// Makes a value the result, unless the function has left already.
    pub(super) fn offer_result(&mut self, value: Val) -> Result<()> {
        self.frame.result = Some(match self.frame.result.take() {
            Some(earlier) => self.choose_values(self.frame.left, &earlier, &value)?,
            None => value,
        });
        Ok(())
    }

    fn assign(
        &mut self,
        name: Name<'_>,
        index: Option<&Expr<'a>>,
        operator: Option<Operator>,
        value: &Expr<'a>,
    ) -> Result<()> {
        let Some(local) = self.frame.local(name.text).filter(|&local| self.frame.locals[local].mutable) else {
            let (word, place) = if self.frame.depth == 0 { ("state", "model") } else { ("var", "function") };
            let complaint = Complaint::at(name.span, format!("`{}` is not a `{word}` of this {place}", name.text));
            return Err(complaint.help(format!("declare it with `{word} {} = ...`", name.text)));
        };
        let before = self.frame.locals[local].value.clone();
        let index = index.map(|index| self.evaluate(index)).transpose()?;
        let old = index.as_ref().map_or(Ok(before.clone()), |index| self.index(before.clone(), index))?;
        let mut new = self.evaluate(value)?;
        if let Some(operator) = operator {
            new = self.zip(&old, &new, |this, old, new| this.operate(operator, old, new))?;
        }
        if matches!(old, Val::Scalar(_)) {
            self.scalar(&new)?;
        }
        let keep_type = |complaint: Complaint| complaint.label(name.span, "this keeps its first type");
        let mut after = self.zip(&old, &new, |this, old, new| this.coerce(new, old.kind).map_err(keep_type))?;
        if let Some(index) = index {
            let item = self.scalar(&after)?;
            let length = self.array(before.clone())?.length();
            let place = self.place(self.scalar(&index)?, length)?;
            let needs_memory = before.memory().is_some() || self.graph.value(place.node).is_none();
            if let Some(memory) = needs_memory.then(|| self.in_memory(&before)).flatten() {
                return self.store(local, memory, place, item);
            }
            after = self.replaced(&before, place, item)?;
        } else if before.memory().is_some() {
            return self.overwrite(local, &after);
        }
        // Without a select, a counter stays the same in all lanes, and does not wait for the test that may return.
        if self.frame.may_resume {
            after = self.merged(self.frame.left, &before, &after)?;
        }
        self.frame.locals[local].value = after;
        Ok(())
    }

    /// An array with one item replaced. An index out of range makes every item a fault.
    fn replaced(&mut self, array: &Val, place: Scalar, item: Scalar) -> Result<Val> {
        let mut items = self.scalars(array)?;
        for (at, old) in (0..).zip(&mut items) {
            let here = self.graph.with_int(Op::Eq, place.node, at);
            *old = self.choose(place.with(Kind::Bool, here), item, *old)?;
        }
        Ok(Val::items(items))
    }

    /// Chooses between two states of a variable. What has not changed does not depend on the condition.
    pub(super) fn merged(&mut self, condition: Scalar, yes: &Val, no: &Val) -> Result<Val> {
        if yes == no {
            return Ok(yes.clone());
        }
        self.zip(yes, no, |this, yes, no| if yes == no { Ok(yes) } else { this.choose(condition, yes, no) })
    }

    /// Executes a chain from the first of `arms` on.
    fn branch(&mut self, arms: &[Arm<'a>], otherwise: Option<&Block<'a>>, ends_function: bool) -> Result<()> {
        let Some((arm, later)) = arms.split_first() else {
            return otherwise.map_or(Ok(()), |block| self.execute_block(block, ends_function));
        };
        let first = |this: &mut Self| this.execute_block(&arm.body, ends_function);
        let rest = |this: &mut Self| limits::with_stack(|| this.branch(later, otherwise, ends_function));
        let condition = self.evaluate_condition(&arm.condition)?;
        if let Some(taken) = self.known(condition) {
            return if taken.as_bool() { first(self) } else { rest(self) };
        }
        let before = self.frame.clone();
        self.frame.branches.push(condition);
        self.assuming(condition, true, first)?;
        let taken = std::mem::replace(&mut self.frame, before);
        // An array in memory is not merged, but handed from one branch to the other.
        let mut is_handed_on = Vec::new();
        for (local, changed) in self.frame.locals.iter_mut().zip(&taken.locals) {
            is_handed_on.push(changed.value.follows(&local.value));
            if changed.value.follows(&local.value) {
                local.value = changed.value.clone();
            }
        }
        let opposite = condition.with(Kind::Bool, self.graph.not(condition.node));
        self.frame.branches.push(opposite);
        self.assuming(condition, false, rest)?;
        self.frame.branches.pop();
        // Where the branches join, a select stands for the phi node of SSA form.
        self.at = arm.condition.span;
        for (place, local) in taken.locals.iter().enumerate() {
            let not_taken = self.frame.locals[place].value.clone();
            let has_moved_since = local.value.memory().is_none() && not_taken.follows(&local.value);
            if !is_handed_on[place] && !has_moved_since {
                self.frame.locals[place].value = self.merged(condition, &local.value, &not_taken)?;
            }
        }
        let Frame { left, broke, returned, .. } = self.frame;
        let mut flag = |yes: Scalar, no: Scalar| if yes == no { Ok(yes) } else { self.choose(condition, yes, no) };
        let left = flag(taken.left, left)?;
        let broke = flag(taken.broke, broke)?;
        let returned = flag(taken.returned, returned)?;
        self.frame.left = left;
        self.frame.may_resume |= taken.may_resume;
        self.frame.broke = broke;
        self.frame.returned = returned;
        self.frame.result = match (taken.result, self.frame.result.take()) {
            (Some(yes), Some(no)) if yes != no => Some(self.choose_values(condition, &yes, &no)?),
            (yes, no) => yes.or(no),
        };
        Ok(())
    }
}
