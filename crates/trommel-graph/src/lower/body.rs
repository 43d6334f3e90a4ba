//! One call of a function: its variables, and the way from a node to the code for its op.

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Expr, Var};
use super::unit::Unit;
use super::value::{Storage, Val};
use super::{Outcome, Signature, fault, mismatch};
use crate::document::{Function, Node};
use crate::types::{FLOAT, INT, Scalar, Ty};
use crate::{Fault, FaultKind, limits};

#[derive(Clone)]
enum Variable<'p> {
    Fixed(Val<'p>),
    Stored(Storage<'p>),
}

pub(super) struct Body<'p> {
    pub unit: &'p Unit<'p>,
    pub builder: &'p Builder,
    pub function: &'p Function,
    /// The node being lowered.
    pub place: usize,
    variables: FxHashMap<&'p str, Variable<'p>>,
    /// The pure nodes of the current statement. None is one that is being lowered.
    values: FxHashMap<usize, Option<Outcome<Val<'p>>>>,
    /// What each statement with a result gave when it last ran.
    results: FxHashMap<usize, Storage<'p>>,
    /// The `array_construct` nodes that are changed, each with whether it has been evaluated.
    arrays: FxHashMap<usize, (Storage<'p>, Var<'p>)>,
    pub counters: FxHashMap<usize, Expr<'p>>,
    pub has_returned: Var<'p>,
    result: Storage<'p>,
    /// The types of the returns so far.
    pub returns: Vec<Ty>,
    /// While validating, the arrays that are assigned to locals of type `T[]`.
    lists: Vec<(String, Ty)>,
}

/// What a statement changes.
#[derive(Clone, Copy)]
enum Changed<'p> {
    Variable(&'p str),
    /// The node at this place, which had better be an `array_construct`.
    Node(usize),
}

fn changed<'p>(function: &'p Function, node: &'p Node) -> Option<Changed<'p>> {
    let name = match node.op {
        "var_set" => return node.json["var"].as_str().map(Changed::Variable),
        "prng_next" => return node.json["prng"].as_str().map(Changed::Variable),
        "array_set" => node.json["array"].as_str()?,
        "vec_set_element" => node.json["vec"].as_str()?,
        _ => return None,
    };
    let Some(&place) = function.places.get(name) else { return Some(Changed::Variable(name)) };
    let named = &function.nodes[place];
    let variable = named.json["var"].as_str().filter(|_| named.op == "var_get");
    Some(variable.map_or(Changed::Node(place), Changed::Variable))
}

/// The variables that a function changes, and the nodes.
fn all_changed(function: &Function) -> (FxHashSet<&str>, FxHashSet<usize>) {
    let mut variables = FxHashSet::default();
    let mut nodes = FxHashSet::default();
    for changed in function.nodes.iter().filter_map(|node| changed(function, node)) {
        match changed {
            Changed::Variable(name) => variables.insert(name),
            Changed::Node(place) => nodes.insert(place),
        };
    }
    (variables, nodes)
}

impl<'p> Body<'p> {
    fn new(
        unit: &'p Unit<'p>,
        function: &'p Function,
        arguments: Vec<Val<'p>>,
        signature: &Signature,
    ) -> Outcome<Self> {
        let builder = unit.builder;
        let mut variables = FxHashMap::default();
        let zeroed = |ty: &Ty| unit.spend(0).map(|()| unit.storage(&Val::zero(builder, ty)));
        let (assigned, _) = all_changed(function);
        let locals = function.locals.iter().map(|local| {
            match (&local.initial, signature.lists.iter().find(|list| list.0 == local.id)) {
                (Some(words), _) => Val::constant(builder, &local.ty, words),
                (_, list) => Val::zero(builder, list.map_or(&local.ty, |list| &list.1)),
            }
        });
        for (port, value) in function.inputs.iter().zip(arguments).chain(function.locals.iter().zip(locals)) {
            let is_stored = assigned.contains(port.id.as_str());
            let variable = if is_stored { Variable::Stored(unit.storage(&value)) } else { Variable::Fixed(value) };
            variables.insert(port.id.as_str(), variable);
            unit.spend(0)?;
        }
        let array = |(place, ty): &(usize, Ty)| Ok((*place, (zeroed(ty)?, builder.variable(builder.truth(false)))));

        unit.spend(1 + function.nodes.len())?;
        Ok(Body {
            unit,
            builder,
            function,
            place: 0,
            variables,
            values: FxHashMap::default(),
            results: FxHashMap::default(),
            counters: FxHashMap::default(),
            returns: Vec::new(),
            lists: Vec::new(),
            arrays: signature.arrays.iter().map(array).collect::<Outcome<_>>()?,
            has_returned: builder.variable(builder.truth(false)),
            result: zeroed(&signature.returns)?,
        })
    }

    /// Inlines a function, and gives what it returns.
    pub fn call(unit: &'p Unit<'p>, place: usize, arguments: Vec<Val<'p>>) -> Outcome<Val<'p>> {
        let function = &unit.planner.document.functions[place];
        let signature = unit.signature(place)?;
        let run = || {
            let mut body = Body::new(unit, function, arguments, &signature)?;
            for place in 0..function.nodes.len() {
                if let Some(ty) = body.result_type(place)? {
                    body.results.insert(place, unit.storage(&Val::zero(unit.builder, &ty)));
                    unit.spend(0)?;
                }
            }
            body.run_roots()?;
            Outcome::Ok(body.result.get())
        };
        limits::with_stack(run).map_err(|fault| fault.map(|fault| fault.at(&function.id, None)))
    }

    /// Reports the faults of a function, and finds its signature.
    pub fn check(unit: &'p Unit<'p>, place: usize) -> Option<Signature> {
        let function = &unit.planner.document.functions[place];
        let report = |fault: Option<Fault>| {
            if let (Some(faults), Some(fault)) = (&unit.planner.faults, fault) {
                faults.borrow_mut().push(fault.at(&function.id, None));
            }
        };
        let arguments = function.inputs.iter().map(|port| unit.spend(0).map(|()| Val::zero(unit.builder, &port.ty)));
        let mut signature =
            Signature { returns: FLOAT, arrays: Vec::new(), lists: Vec::new(), usage: Default::default() };
        let arguments = arguments.collect::<Outcome<_>>().map_err(report).ok()?;
        let mut body = Body::new(unit, function, arguments, &signature).map_err(report).ok()?;
        let mut lacks_a_return = false;
        for (place, node) in function.nodes.iter().enumerate() {
            body.place = place;
            for fault in body.check_references() {
                report(fault.map(|fault| fault.at(&function.id, Some(&node.id))));
            }
            let outcome = match node.op {
                "comment" => Ok(()),
                _ if node.is_statement => body.within(place, Body::statement),
                _ => body.value_of(place).map(drop),
            };
            if let Err(fault) = outcome {
                report(fault);
                lacks_a_return |= node.op == "func_return";
            }
        }
        let (_, arrays) = all_changed(function);
        signature.arrays =
            arrays.into_iter().filter_map(|place| Some((place, body.values.get(&place)?.clone()?.ok()?.ty))).collect();
        signature.returns = body.return_type().map_err(report).ok().filter(|_| !lacks_a_return)?;
        signature.lists = body.lists;
        signature.usage = unit.usage.take();
        // A callee may need whole workgroups, but their size is that of the function that is dispatched.
        signature.usage.workgroup = signature.usage.workgroup.map(|_| function.workgroup);
        Some(signature)
    }

    /// The declared type if every return fits it, and otherwise the first that they all fit, with floats before ints.
    fn return_type(&self) -> Outcome<Ty> {
        let mut found: Vec<_> = self.returns.iter().collect::<FxHashSet<_>>().into_iter().collect();
        found.sort_by_key(|ty| (ty.scalars().first().map(|&scalar| scalar as u8), ty.to_string()));
        let fits = |ty: &&Ty| {
            !matches!(ty, Ty::List(_)) && found.iter().all(|own| Val::zero(self.builder, own).to(ty, true).is_ok())
        };
        let chosen = self.function.output.iter().chain(found.first().copied()).chain([&FLOAT]).find(fits);
        chosen.cloned().ok_or_else(|| {
            mismatch("returns of one type", found.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and "))
        })
    }

    pub fn node(&self) -> &'p Node {
        &self.function.nodes[self.place]
    }

    /// Lowers a node, and gives any fault its place.
    pub fn within<T>(&mut self, place: usize, lower: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outer = std::mem::replace(&mut self.place, place);
        let outcome = self.unit.spend(1).and_then(|()| limits::with_stack(|| lower(self)));
        self.place = outer;
        outcome.map_err(|fault| fault.map(|fault| fault.at(&self.function.id, Some(&self.function.nodes[place].id))))
    }

    /// Lets pure nodes be evaluated afresh.
    pub fn forget(&mut self) {
        // Validation needs only the type of a node, which does not change from one statement to the next.
        if !self.unit.is_checking() {
            self.values = FxHashMap::default();
        }
    }

    fn result_type(&mut self, place: usize) -> Outcome<Option<Ty>> {
        match self.function.nodes[place].op {
            "call_func" => {
                self.within(place, |body| Ok(Some(body.unit.signature(body.function_named("func")?)?.returns)))
            }
            "prng_next" => self.within(place, |body| body.random_type().map(Some)),
            "atomic_add" | "atomic_sub" | "atomic_min" | "atomic_max" | "atomic_exchange" => Ok(Some(INT)),
            _ => Ok(None),
        }
    }

    /// What a reference to a node gives.
    pub fn value_of(&mut self, place: usize) -> Outcome<Val<'p>> {
        let node = &self.function.nodes[place];
        if let Some(result) = self.results.get(&place) {
            return Ok(result.get());
        }
        if node.is_statement && !node.op.is_empty() || node.op == "comment" {
            // Only validation gets here with a result, and any value of its type will do for that.
            let no_value = || mismatch("a value", format!("{:?}, a `{}`", node.id, node.op));
            let ty = self.result_type(place)?.ok_or_else(no_value)?;
            return Ok(Val::zero(self.builder, &ty));
        }
        if let Some(storage) = self.started_array(place)? {
            return Ok(storage.get());
        }
        if let Some(known) = self.values.get(&place) {
            return known.clone().unwrap_or_else(|| {
                Err(fault(FaultKind::Recursion, format!("the value of {:?} depends on itself", node.id)))
            });
        }
        self.values.insert(place, None);
        let outcome = self.within(place, Body::pure);
        self.values.insert(place, Some(outcome.clone()));
        outcome
    }

    /// The hidden variable of a node, if it has one. The node is evaluated the first time.
    pub fn started_array(&mut self, place: usize) -> Outcome<Option<Storage<'p>>> {
        let Some((storage, is_started)) = self.arrays.get(&place).cloned() else { return Ok(None) };
        let builder = self.builder;
        let start = || {
            // What is computed inside this branch cannot be used after it.
            let outer = std::mem::take(&mut self.values);
            storage.set(&self.within(place, Body::pure)?.to(storage.ty(), true)?);

            self.values = outer;
            Outcome::Ok(())
        };
        builder.when(!is_started.get(), start).transpose()?;
        is_started.set(self.builder.truth(true));
        Ok(Some(storage))
    }

    /// A local, an input of the function, or one of the document.
    pub fn variable(&self, name: &str) -> Option<Val<'p>> {
        match self.variables.get(name) {
            Some(Variable::Fixed(value)) => Some(value.clone()),
            Some(Variable::Stored(storage)) => Some(storage.get()),
            None => self.unit.input(name),
        }
    }

    /// What the current node changes.
    pub fn target(&mut self) -> Outcome<Storage<'p>> {
        match changed(self.function, self.node()).ok_or_else(|| mismatch("the name of a variable", "something else"))? {
            Changed::Variable(name) => {
                if let Some(Variable::Stored(storage)) = self.variables.get(name) {
                    return Ok(storage.clone());
                }
                Err(fault(FaultKind::UnknownVariable, format!("the function has no local or input {name:?} to change")))
            }
            Changed::Node(place) if self.function.nodes[place].op == "array_construct" => {
                match self.started_array(place)? {
                    Some(storage) => Ok(storage),
                    // Validation is still finding out which nodes need a variable.
                    None => Ok(self.unit.storage(&self.value_of(place)?)),
                }
            }
            Changed::Node(place) => {
                self.value_of(place)?;
                Err(mismatch("a variable", format!("the node {:?}", self.function.nodes[place].id)))
            }
        }
    }

    fn assign(&mut self) -> Outcome<()> {
        let target = self.target()?;
        let name = self.name("var")?;
        match self.function.locals.iter().chain(&self.function.inputs).find(|port| port.id == name) {
            Some(port) if matches!(port.ty, Ty::List(_)) && self.unit.is_checking() => {
                let ty = self.converted("val", &port.ty)?.ty;
                self.lists.push((port.id.clone(), ty));
            }
            _ => target.set(&self.converted("val", target.ty())?),
        }
        Ok(())
    }

    fn set_element(&mut self) -> Outcome<()> {
        let target = self.target()?;
        let index = self.index("index")?;
        let (element, length) = target.ty().elements().ok_or_else(|| mismatch("an array or a vector", target.ty()))?;
        self.report_unless(index.lt(length), &[index]);
        target.set_element(index, &self.converted("value", &element)?);
        Ok(())
    }

    fn call_function(&mut self) -> Outcome<Option<Val<'p>>> {
        let callee = self.function_named("func")?;
        let arguments = self.arguments_for(callee)?;
        let signature = self.unit.signature(callee)?;
        if self.unit.is_checking() {
            self.unit.usage.borrow_mut().add(&signature.usage);
            return Ok(None);
        }
        if self.unit.stage.is_none() && self.unit.planner.document.functions[callee].is_shader {
            return self.unit.dispatch_function(callee, [self.builder.word(1); 3], &arguments).map(|()| None);
        }
        Body::call(self.unit, callee, self.unit.with_builtins(callee, arguments)?).map(Some)
    }

    fn leave(&mut self) -> Outcome<()> {
        let value = self.optional("val", Body::any)?;
        if self.unit.is_checking() {
            self.returns.extend(value.map(|value| value.ty));
        } else {
            if let Some(value) = &value {
                self.result.set(&value.to(self.result.ty(), true)?);
            }
            // Here only the number of returns matters, which tells what code may be skipped.
            self.returns.push(FLOAT);
        }
        self.has_returned.set(self.builder.truth(true));
        Ok(())
    }

    /// Lowers the current node, which is a statement. Of a branch or a loop, it only checks the arguments.
    pub fn statement(&mut self) -> Outcome<()> {
        let result = match self.node().op {
            "" => return Err(None),
            "var_set" => return self.assign(),
            "array_set" | "vec_set_element" => return self.set_element(),
            "func_return" => return self.leave(),
            "flow_branch" => return self.scalar("cond", Scalar::Bool).map(drop),
            "flow_loop" => return self.loop_start().and(self.loop_end()).map(drop),
            "call_func" => self.call_function()?,
            "prng_next" => Some(self.random()?),
            op if op.starts_with("cmd_") => return self.command(),
            _ => self.change_resource()?,
        };
        if let (Some(storage), Some(result)) = (self.results.get(&self.place), result) {
            storage.set(&result);
        }
        Ok(())
    }

    fn pure(&mut self) -> Outcome<Val<'p>> {
        let op = self.node().op;
        match op.split('_').next().unwrap_or_default() {
            "" => Err(None),
            "math" => self.math(op),
            "vec" | "color" | "mat" | "quat" => self.algebra(op),
            "buffer" | "texture" | "resource" | "atomic" => self.read_resource(op),
            "builtin" => self.builtin(),
            "prng" => self.random_state(),
            "var" => {
                let name = self.name("var")?;
                self.variable(name)
                    .ok_or_else(|| fault(FaultKind::UnknownVariable, format!("there is no variable or input {name:?}")))
            }
            "loop" => {
                let name = self.name("loop")?;
                let is_loop = |&&place: &&usize| self.function.nodes[place].json["op"] == "flow_loop";
                let place = self.function.places.get(name).filter(is_loop);
                let place =
                    place.ok_or_else(|| fault(FaultKind::UnknownReference, format!("there is no loop {name:?}")))?;
                Ok(Val::of([self.counters.get(place).copied().unwrap_or(self.builder.int(0))]))
            }
            // Constructors and casts share no prefix.
            _ => self.construct(op),
        }
    }
}
