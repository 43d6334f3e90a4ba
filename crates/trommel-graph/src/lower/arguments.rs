//! The arguments of the current node: names, references and inline values.

use std::sync::Arc;

use trommel_ir::Type;

use super::body::Body;
use super::builder::Expr;
use super::value::Val;
use super::{Outcome, fault, mismatch};
use crate::data::{encode, excerpt};
use crate::plan::Command;
use crate::types::{FLOAT, Port, Scalar, Ty};
use crate::{Fault, FaultKind, Json, limits};

/// The keys whose strings are not references.
const NAMES: &str =
    "var func buffer tex resource counter prng loop name type field channels src dst target vertex fragment sample";

pub(super) fn swizzled<'p>(value: &Val<'p>, mask: &str) -> Outcome<Val<'p>> {
    let bad = || fault(FaultKind::BadSwizzle, format!("{} has no components {mask:?}", value.ty));
    if !matches!(value.ty, Ty::Vector(..)) || !(1..=4).contains(&mask.len()) {
        return Err(bad());
    }
    let scalars = value.scalars();
    let component = |letter| scalars.get("xyzw".find(letter).or("rgba".find(letter))?).copied();
    mask.chars().map(component).collect::<Option<Vec<_>>>().map(Val::of).ok_or_else(bad)
}

/// An array of values, which have a type or take that of the first.
pub(super) fn array<'p>(items: &[Val<'p>], element: Option<Ty>) -> Outcome<Val<'p>> {
    let element = element.or(items.first().map(|item| item.ty.clone())).unwrap_or(FLOAT);
    let ty = sized_array(&element, items.len())?;
    let items = items.iter().map(|item| item.to(&element, true)).collect::<Outcome<Vec<_>>>()?;
    Ok(Val::new(ty, items.iter().flat_map(Val::scalars)))
}

pub(super) fn sized_array(element: &Ty, length: usize) -> Outcome<Ty> {
    let ty = Ty::Array(Arc::new(element.clone()), length);
    let depth = std::iter::successors(Some(element.clone()), |ty| Some(ty.elements()?.0)).count();
    if element.words() == 0 || ty.words() > limits::VALUE_WORDS || depth > limits::TYPE_DEPTH {
        let words = limits::VALUE_WORDS;
        let depth = limits::TYPE_DEPTH;
        let message = format!("an array may have {words} numbers, be nested {depth} deep, and hold no empty array");
        return Err(fault(FaultKind::TooLarge, message));
    }
    Ok(ty)
}

impl<'p> Body<'p> {
    pub fn json(&self, key: &str) -> Outcome<&'p Json> {
        self.node()
            .get(key)
            .ok_or_else(|| fault(FaultKind::MissingArgument, format!("`{}` needs `{key}`", self.node().op)))
    }

    pub fn name(&self, key: &str) -> Outcome<&'p str> {
        let json = self.json(key)?;
        json.as_str().ok_or_else(|| mismatch(format!("a name as `{key}`"), excerpt(json)))
    }

    pub fn function_named(&self, key: &str) -> Outcome<usize> {
        let name = self.name(key)?;
        let place = self.unit.planner.document.function_places.get(name).copied();
        place.ok_or_else(|| fault(FaultKind::UnknownFunction, format!("there is no function {name:?}")))
    }

    fn named(&mut self, name: &str) -> Option<Outcome<Val<'p>>> {
        match self.function.places.get(name) {
            Some(&place) => Some(self.value_of(place)),
            None => self.variable(name).map(Ok),
        }
    }

    fn reference(&mut self, text: &str) -> Outcome<Val<'p>> {
        let found = self.named(text).or_else(|| {
            let (name, mask) = text.rsplit_once('.')?;
            Some(self.named(name)?.and_then(|value| swizzled(&value, mask)))
        });
        found.unwrap_or_else(|| {
            Err(fault(FaultKind::UnknownReference, format!("{text:?} names no node, variable or input")))
        })
    }

    /// The faults in the references of the current node, which its op might not get as far as.
    pub fn check_references(&mut self) -> Vec<Option<Fault>> {
        let node = self.node();
        if matches!(node.op, "literal" | "comment") {
            return Vec::new();
        }
        let mut texts = Vec::new();
        for (key, json) in node.arguments().filter(|(key, _)| !NAMES.split(' ').any(|name| name == *key)) {
            let may_nest = matches!(key, "threads" | "args" | "values");
            match json {
                Json::String(text) => texts.push(text.as_str()),
                Json::Array(items) if may_nest => texts.extend(items.iter().filter_map(Json::as_str)),
                Json::Object(members) if may_nest => texts.extend(members.values().filter_map(Json::as_str)),
                _ => {}
            }
        }
        texts.into_iter().filter_map(|text| self.reference(text).err()).collect()
    }

    /// A reference or an inline value. Inline numbers in an array, or with a fraction, are floats.
    pub fn value(&mut self, json: &Json) -> Outcome<Val<'p>> {
        match (json, json.as_f64()) {
            (Json::String(text), _) => self.reference(text),
            (Json::Bool(truth), _) => Ok(Val::of([self.builder.truth(*truth)])),
            (_, Some(number)) if f64::from(number as i32) == number => Ok(Val::of([self.builder.int(number as i32)])),
            (_, Some(number)) => Ok(Val::of([self.builder.float(number)])),
            (Json::Array(items), _) if !items.iter().any(Json::is_string) => {
                let array = array(&self.items(items)?, None)?;
                let are_numbers = items.iter().all(Json::is_number);
                match items.len() {
                    2..=4 if are_numbers => Ok(Val::of(array.scalars())),
                    9 | 16 if are_numbers => array.to(&Ty::Matrix(items.len().isqrt()), false),
                    _ => Ok(array),
                }
            }
            _ => Err(mismatch("a reference, a number or an array of numbers", excerpt(json))),
        }
    }

    pub fn item(&mut self, json: &Json) -> Outcome<Val<'p>> {
        if let Some(number) = json.as_f64() { Ok(Val::of([self.builder.float(number)])) } else { self.value(json) }
    }

    pub fn items(&mut self, items: &[Json]) -> Outcome<Vec<Val<'p>>> {
        items.iter().map(|item| self.unit.spend(1).and_then(|()| self.item(item))).collect()
    }

    /// A value for a declared type, which may be written out in the notation of that type.
    pub fn value_for(&mut self, json: &Json, ty: &Ty) -> Outcome<Val<'p>> {
        let sized = ty.sized(json.as_array().map_or(0, Vec::len));
        match (json, sized.elements()) {
            (Json::Array(items), Some((element, _))) => {
                let mut values = Vec::new();
                for item in items {
                    self.unit.spend(1)?;
                    values.push(self.value_for(item, &element)?);
                }
                array(&values, Some(element))?.to(ty, true)
            }
            (Json::Object(_), _) => encode(ty, json)
                .map(|words| Val::constant(self.builder, ty, &words))
                .map_err(|cause| fault(FaultKind::TypeMismatch, cause)),
            _ => self.value(json)?.to(ty, true),
        }
    }

    /// The values that an object of the current node gives to some ports, if any.
    pub fn values_for(&mut self, key: &str, ports: &[Port]) -> Outcome<Vec<Option<Val<'p>>>> {
        let none = serde_json::Map::new();
        let given = match self.node().get(key) {
            Some(json) => json.as_object().ok_or_else(|| mismatch(format!("an object as `{key}`"), excerpt(json)))?,
            None => &none,
        };
        if let Some(name) = given.keys().find(|name| !ports.iter().any(|port| port.id == **name)) {
            return Err(fault(FaultKind::UnknownArgument, format!("`{key}` names {name:?}, which is not declared")));
        }
        let value = |port: &Port| {
            self.unit.spend(port.ty.words())?;
            given.get(&port.id).map(|json| self.value_for(json, &port.ty)).transpose()
        };
        ports.iter().map(value).collect()
    }

    /// A value for each input of a function.
    pub fn arguments_for(&mut self, callee: usize) -> Outcome<Vec<Val<'p>>> {
        let ports = &self.unit.planner.document.functions[callee].inputs;
        let given = self.values_for("args", ports)?;
        let or_zero = |(value, port): (Option<_>, &Port)| value.unwrap_or_else(|| Val::zero(self.builder, &port.ty));
        Ok(given.into_iter().zip(ports).map(or_zero).collect())
    }

    pub fn optional<T>(&mut self, key: &str, read: impl FnOnce(&mut Self, &str) -> Outcome<T>) -> Outcome<Option<T>> {
        self.node().get(key).map(|_| read(self, key)).transpose()
    }

    pub fn any(&mut self, key: &str) -> Outcome<Val<'p>> {
        self.value(self.json(key)?)
    }

    /// An argument as an assignment converts it.
    pub fn converted(&mut self, key: &str, ty: &Ty) -> Outcome<Val<'p>> {
        self.value_for(self.json(key)?, ty)
    }

    pub fn typed(&mut self, key: &str, ty: &Ty) -> Outcome<Vec<Expr<'p>>> {
        let value = self.any(key)?;
        value.to(ty, false).map(|value| value.scalars()).map_err(|_| mismatch(format!("{ty} as `{key}`"), &value.ty))
    }

    pub fn scalar(&mut self, key: &str, scalar: Scalar) -> Outcome<Expr<'p>> {
        Ok(self.typed(key, &Ty::Scalar(scalar))?[0])
    }

    pub fn floats<const LENGTH: usize>(&mut self, key: &str) -> Outcome<[Expr<'p>; LENGTH]> {
        let scalars = self.typed(key, &Scalar::Float.times(LENGTH))?;
        Ok(std::array::from_fn(|place| scalars[place]))
    }

    /// The ints or the floats of a scalar or a vector.
    pub fn numbers(&mut self, key: &str) -> Outcome<Vec<Expr<'p>>> {
        match self.any(key)? {
            value @ Val { ty: Ty::Scalar(Scalar::Float | Scalar::Int) | Ty::Vector(..), .. } => Ok(value.scalars()),
            value => Err(mismatch(format!("a number or a vector as `{key}`"), &value.ty)),
        }
    }

    /// An int that counts or indexes. A float that is too large for one gives any that is large.
    pub fn whole(&mut self, key: &str) -> Outcome<Expr<'p>> {
        let has_fraction =
            matches!(key, "index" | "count") && self.json(key)?.as_f64().is_some_and(|number| number.fract() != 0.0);
        match self.numbers(key)?[..] {
            [number] if !has_fraction => Ok(number.int()),
            _ => Err(mismatch(format!("a whole number as `{key}`"), excerpt(self.json(key)?))),
        }
    }

    /// As a word, so that a negative one is too large.
    pub fn index(&mut self, key: &str) -> Outcome<Expr<'p>> {
        Ok(self.whole(key)?.cast(Type::U32))
    }

    /// Tells the interpreter of an access that is out of bounds, if it wants to know.
    pub fn report_unless(&self, is_inside: Expr<'p>, place: &[Expr<'p>]) {
        if self.unit.planner.target.reports_bounds {
            let message = format!("function {:?}, node {:?}: out of bounds", self.function.id, self.node().id);
            self.builder
                .when(!is_inside & self.unit.is_live.get(), || self.unit.command(Command::Log { message }, place));
        }
    }
}
