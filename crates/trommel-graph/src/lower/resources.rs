//! The ops that read and change resources.

use trommel_ir::{Stage, Statement, Type, Update};

use super::body::Body;
use super::builder::Expr;
use super::value::Val;
use super::{Outcome, fault, mismatch};
use crate::FaultKind;
use crate::document::{Holds, Resource, Size};
use crate::plan::Fact;
use crate::types::{FLOAT, INT, Scalar, Ty};

/// What an op wants of a resource.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Any,
    /// A buffer of any kind, or counters.
    Elements,
    Counters,
    Texture,
}

impl<'p> Body<'p> {
    pub fn resource(&self, key: &str, wanted: Wanted) -> Outcome<(usize, &'p Resource)> {
        let name = self.name(key)?;
        let resources = &self.unit.planner.document.resources;
        let found = resources.iter().enumerate().find(|(_, resource)| resource.id == name);
        let (place, resource) =
            found.ok_or_else(|| fault(FaultKind::UnknownResource, format!("there is no resource {name:?}")))?;
        let is_texture = resource.format().is_some();
        let is_workgroup = resource.holds == Holds::Workgroup;
        let is_atomic = resource.holds == Holds::Counters || is_workgroup && resource.element == INT;
        let objection = match wanted {
            _ if is_workgroup && self.node().op.starts_with("cmd_") => Some("is workgroup memory"),
            Wanted::Any => None,
            Wanted::Elements => is_texture.then_some("is a texture"),
            Wanted::Counters => (!is_atomic).then_some("is not an atomic counter"),
            Wanted::Texture => (!is_texture).then_some("is not a texture"),
        };
        match objection {
            Some(objection) => Err(fault(FaultKind::WrongResourceKind, format!("{name:?} {objection}"))),
            None => Ok((place, resource)),
        }
    }

    /// A resource that may be changed.
    pub fn changeable(&self, key: &str, wanted: Wanted) -> Outcome<(usize, &'p Resource)> {
        let (place, resource) = self.resource(key, wanted)?;
        if resource.is_input {
            Err(fault(FaultKind::WrongResourceKind, format!("the input {:?} can only be read", resource.id)))
        } else {
            Ok((place, resource))
        }
    }

    /// Notes that the function needs whole workgroups.
    fn cooperate(&self) -> Outcome<()> {
        let mut usage = self.unit.usage.borrow_mut();
        if self.unit.is_checking() {
            usage.workgroup = Some(self.function.workgroup);
        } else if self.unit.stage != Some(Stage::Compute) || usage.workgroup.is_none() {
            let message = "only a dispatched shader has workgroup memory and barriers";
            return Err(fault(FaultKind::WrongResourceKind, message));
        }
        Ok(())
    }

    /// The resource whose contents the current node reads or writes.
    fn accessed(&self, writes: bool) -> Outcome<(usize, &'p Resource)> {
        let (key, wanted) = match self.node().op.split('_').next() {
            Some("buffer") => ("buffer", Wanted::Elements),
            Some("atomic") => ("counter", Wanted::Counters),
            _ => ("tex", Wanted::Texture),
        };
        let (place, resource) = if writes { self.changeable(key, wanted) } else { self.resource(key, wanted) }?;
        if resource.holds == Holds::Workgroup {
            self.cooperate()?;
        }
        if self.unit.is_checking() {
            let mut usage = self.unit.usage.borrow_mut();
            let used = if writes { &mut usage.written } else { &mut usage.read };
            used.insert(place);
        }
        Ok((place, resource))
    }

    fn element_index(&mut self, place: usize, resource: &Resource) -> Outcome<Expr<'p>> {
        let length = if let Size::Fixed([length, _]) = resource.size { length.into() } else { f64::INFINITY };
        if let Some(index) = self.json("index")?.as_f64().filter(|index| !(0.0..length).contains(index)) {
            return Err(fault(FaultKind::IndexOutOfRange, format!("{:?} has no element {index}", resource.id)));
        }
        let index = self.index("index")?;
        self.report_unless(index.lt(self.unit.size(place)[0]), &[index]);
        Ok(index)
    }

    fn texel_place(&mut self, place: usize) -> Outcome<[Expr<'p>; 2]> {
        let [x, y] = self.numbers("coords")?[..] else {
            return Err(mismatch("two numbers as `coords`", self.any("coords")?.ty));
        };
        let at = [x, y].map(|side| side.int().cast(Type::U32));
        self.report_unless(self.unit.has_texel(place, at), &at);
        Ok(at)
    }

    pub fn read_resource(&mut self, op: &str) -> Outcome<Val<'p>> {
        let unit = self.unit;
        let builder = self.builder;
        let (place, resource) =
            if op.starts_with("resource") { self.resource("resource", Wanted::Any) } else { self.accessed(false) }?;
        Ok(match op {
            "resource_get_size" => {
                let [width, height] = unit.size(place).map(|side| side.int().float());
                Val::of([width, if resource.format().is_some() { height } else { builder.float(0.0) }])
            }
            "resource_get_format" => Val::of([builder.int(resource.format_id as i32)]),
            "resource_is_bound" if resource.is_input => {
                Val::of([unit.fact(place, Fact::IsBound).reinterpret(Type::Bool)])
            }
            "resource_is_bound" => Val::of([builder.truth(true)]),
            "texture_sample" => Val::of(unit.sample(place, self.floats("coords")?)),
            "texture_load" => {
                let at = self.texel_place(place)?;
                Val::of(unit.texel(place, at).map(|channel| channel.if_else(unit.has_texel(place, at), 0)))
            }
            "buffer_load" | "atomic_load" => {
                let index = self.element_index(place, resource)?;
                Val::from_words(&resource.element.sized(0), unit.load(place, index))
            }
            other => unreachable!("`{other}` has no lowering"),
        })
    }

    /// The type that the rule for `buffer_store` sees in its value, if it looks.
    fn apparent_type(&mut self) -> Outcome<Option<Ty>> {
        let json = self.json("value")?;
        let ty = self.any("value").map(|value| value.ty);
        let op = json.as_str().map(|text| self.function.places.get(text).map(|&place| self.function.nodes[place].op));
        // It does not look at variables and calls, and takes the ints of `math_` ops and inline numbers for floats.
        Ok(match op {
            Some(None | Some("call_func")) => None,
            _ if json.is_object() => None,
            Some(Some(op)) if !op.starts_with("math_") => Some(ty?),
            _ => Some(ty.map(|ty| if ty == INT { FLOAT } else { ty })?),
        })
    }

    /// It gives the result of an atomic update.
    pub fn change_resource(&mut self) -> Outcome<Option<Val<'p>>> {
        let unit = self.unit;
        let op = self.node().op;
        if op == "workgroup_barrier" {
            self.cooperate()?;
            self.builder.push(Statement::Barrier);
            return Ok(None);
        }
        let (place, resource) = self.accessed(true)?;
        if op == "texture_store" {
            unit.store_texel(place, self.texel_place(place)?, self.floats("value")?);
            return Ok(None);
        }
        let index = self.element_index(place, resource)?;
        let element = &resource.element;
        if op == "buffer_store" {
            let is_strict = matches!(element, Ty::Scalar(Scalar::Float | Scalar::Int) | Ty::Vector(..) | Ty::Matrix(_));
            if let Some(ty) = self.apparent_type()?.filter(|ty| is_strict && ty != element) {
                return Err(mismatch(format!("exactly {element} for {:?}", resource.id), ty));
            }
            unit.store(place, index, &self.converted("value", &element.sized(0))?.words());
            return Ok(None);
        }
        let value = self.scalar("value", Scalar::Int)?;
        let (update, value) = match op {
            "atomic_store" => {
                unit.store(place, index, &[value.word()]);
                return Ok(None);
            }
            "atomic_add" => (Update::Add, value),
            "atomic_sub" => (Update::Add, -value),
            "atomic_min" => (Update::Min, value),
            "atomic_max" => (Update::Max, value),
            "atomic_exchange" => (Update::Exchange, value),
            other => unreachable!("`{other}` has no lowering"),
        };
        Ok(Some(Val::of([unit.update(update, place, index, value.word()).int()])))
    }
}
