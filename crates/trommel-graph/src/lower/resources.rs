//! The ops that read and change resources.

use trommel_ir::{Stage, Statement, Type, Update};

use super::body::Body;
use super::pen::N;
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
        let (name, resources) = (self.name(key)?, &self.unit.planner.document.resources);
        let found = resources.iter().enumerate().find(|(_, resource)| resource.id == name);
        let (place, resource) =
            found.ok_or_else(|| fault(FaultKind::UnknownResource, format!("there is no resource {name:?}")))?;
        let lack = match (wanted, resource.holds) {
            (_, Holds::Workgroup) if self.node().op.starts_with("cmd_") => "is workgroup memory",
            (Wanted::Any, _) | (Wanted::Texture, Holds::Texture(..)) | (Wanted::Counters, Holds::Counters) => "",
            (Wanted::Counters, Holds::Workgroup) if resource.element == INT => "",
            (Wanted::Counters, _) => "is not an atomic counter",
            (Wanted::Texture, _) => "is not a texture",
            (Wanted::Elements, holds) => {
                if let Holds::Texture(..) = holds {
                    "is a texture"
                } else {
                    ""
                }
            }
        };
        if lack.is_empty() {
            Ok((place, resource))
        } else {
            Err(fault(FaultKind::WrongResourceKind, format!("{name:?} {lack}")))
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
        match self.unit.stage {
            _ if self.unit.is_checking() => self.unit.usage.borrow_mut().workgroup = Some(self.function.workgroup),
            Some(Stage::Compute) if self.unit.usage.borrow().workgroup.is_some() => {}
            _ => {
                return Err(fault(
                    FaultKind::WrongResourceKind,
                    "only a dispatched shader has workgroup memory and barriers",
                ));
            }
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
            if writes { &mut usage.written } else { &mut usage.read }.insert(place);
        }
        Ok((place, resource))
    }

    fn element_index(&mut self, place: usize, resource: &Resource) -> Outcome<N<'p>> {
        let length = if let Size::Fixed([length, _]) = resource.size { length.into() } else { f64::INFINITY };
        if let Some(index) = self.json("index")?.as_f64().filter(|index| !(0.0..length).contains(index)) {
            return Err(fault(FaultKind::IndexOutOfRange, format!("{:?} has no element {index}", resource.id)));
        }
        let index = self.index("index")?;
        self.report_unless(index.lt(self.unit.size(place)[0]), &[index]);
        Ok(index)
    }

    fn texel_place(&mut self, place: usize) -> Outcome<[N<'p>; 2]> {
        let [x, y] = self.numbers("coords")?[..] else {
            return Err(mismatch("two numbers as `coords`", self.any("coords")?.ty));
        };
        let at = [x, y].map(|side| side.int().cast(Type::U32));
        self.report_unless(self.unit.has_texel(place, at), &at);
        Ok(at)
    }

    pub fn read_resource(&mut self, op: &str) -> Outcome<Val<'p>> {
        let (unit, pen) = (self.unit, self.pen);
        let (place, resource) =
            if op.starts_with("resource") { self.resource("resource", Wanted::Any) } else { self.accessed(false) }?;
        Ok(match op {
            "resource_get_size" => {
                let [width, height] = unit.size(place).map(|side| side.int().float());
                Val::of([width, if resource.format().is_some() { height } else { pen.float(0.0) }])
            }
            "resource_get_format" => Val::of([pen.int(resource.format_id as i32)]),
            "resource_is_bound" => Val::of([if resource.is_input {
                unit.fact(place, Fact::IsBound).held(Type::Bool)
            } else {
                pen.truth(true)
            }]),
            "texture_sample" => Val::of(unit.sample(place, self.floats("coords")?)),
            "texture_load" => {
                let at = self.texel_place(place)?;
                Val::of(unit.texel(place, at).map(|channel| channel.or_else(unit.has_texel(place, at), 0)))
            }
            _ => Val::from_words(&resource.element.sized(0), unit.load(place, self.element_index(place, resource)?)),
        })
    }

    /// The type that the rule for `buffer_store` sees in its value, if it looks.
    fn apparent_type(&mut self) -> Outcome<Option<Ty>> {
        let (json, ty) = (self.json("value")?, self.any("value").map(|value| value.ty));
        let op = json.as_str().map(|text| self.function.places.get(text).map(|&place| self.function.nodes[place].op));
        Ok(match op {
            Some(None | Some("call_func")) => None,
            _ if json.is_object() => None,
            Some(Some(op)) if !op.starts_with("math_") => Some(ty?),
            _ => Some(ty.map(|ty| if ty == INT { FLOAT } else { ty })?),
        })
    }

    /// It gives the result of an atomic update.
    pub fn change_resource(&mut self) -> Outcome<Option<Val<'p>>> {
        let (unit, op) = (self.unit, self.node().op);
        if op == "workgroup_barrier" {
            return self.cooperate().map(|()| (self.pen.push(Statement::Barrier), None).1);
        }
        let (place, resource) = self.accessed(true)?;
        if op == "texture_store" {
            unit.store_texel(place, self.texel_place(place)?, self.floats("value")?);
            return Ok(None);
        }
        let (index, element) = (self.element_index(place, resource)?, &resource.element);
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
            "atomic_store" => return Ok((unit.store(place, index, &[value.word()]), None).1),
            "atomic_add" => (Update::Add, value),
            "atomic_sub" => (Update::Add, -value),
            "atomic_min" => (Update::Min, value),
            "atomic_max" => (Update::Max, value),
            _ => (Update::Exchange, value),
        };
        Ok(Some(Val::of([unit.update(update, place, index, value.word()).int()])))
    }
}
