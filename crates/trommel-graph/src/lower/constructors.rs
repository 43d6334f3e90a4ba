//! Constants, constructors and casts, and taking structs and arrays apart.

use super::arguments::{array, sized_array};
use super::body::Body;
use super::value::{Val, converted};
use super::{Outcome, fault, mismatch};
use crate::data::{encode, excerpt};
use crate::types::{BOOL, FLOAT, INT, Scalar, Ty, array_parts};
use crate::{FaultKind, Json, format, limits};

impl<'p> Body<'p> {
    pub fn construct(&mut self, op: &str) -> Outcome<Val<'p>> {
        match (op, Ty::plain(op.trim_start_matches("static_cast_"))) {
            ("literal", _) => self.literal(),
            ("const_get", _) => self.named_constant(),
            (_, Some(Ty::Matrix(side))) => self.matrix(side),
            (_, Some(Ty::Vector(scalar, length))) if !op.starts_with("static") => self.vector(scalar, length),
            (_, Some(ty)) => self.converted("val", &ty),
            ("struct_construct", _) => self.new_struct(),
            ("struct_extract", _) => self.member(),
            ("array_construct", _) => self.new_array(),
            ("array_extract", _) => self.element("array"),
            ("array_length", _) => {
                let ty = self.any("array")?.ty;
                let (_, length) = ty.elements().ok_or_else(|| mismatch("an array", &ty))?;
                Ok(Val::of([self.builder.int(length as i32)]))
            }
            (other, None) => unreachable!("`{other}` has no lowering"),
        }
    }

    fn named_constant(&self) -> Outcome<Val<'p>> {
        let name = self.name("name")?;
        let spelt = |known: &str| if known == "unknown" { "Unknown".to_owned() } else { known.to_uppercase() };
        let id = format::NAMES.iter().position(|known| name.strip_prefix("TextureFormat.") == Some(&spelt(known)));
        let id = id.ok_or_else(|| fault(FaultKind::UnknownConstant, format!("there is no constant {name:?}")))?;
        Ok(Val::of([self.builder.float(id as f64)]))
    }

    fn new_struct(&mut self) -> Outcome<Val<'p>> {
        let name = self.name("type")?;
        let Some(ty @ Ty::Struct(declared)) = self.unit.planner.document.structs.get(name) else {
            return Err(fault(FaultKind::InvalidType, format!("there is no struct {name:?}")));
        };
        let given = self.values_for("values", &declared.members)?;
        let mut scalars = Val::zero(self.builder, ty).scalars();
        for ((first, member), value) in declared.placed().zip(given) {
            let Some(value) = value else { continue };
            if value.ty != member.ty {
                return Err(mismatch("a member of a fixed length", &member.ty));
            }
            scalars[first..][..member.ty.words()].copy_from_slice(&value.scalars());
        }
        Ok(Val::new(ty.clone(), scalars))
    }

    fn member(&mut self) -> Outcome<Val<'p>> {
        let value = self.any("struct")?;
        let field = self.name("field")?;
        let Ty::Struct(declared) = &value.ty else { return Err(mismatch("a struct", &value.ty)) };
        let found = declared.placed().find(|(_, member)| member.id == field);
        let (first, member) =
            found.ok_or_else(|| mismatch(format!("a struct with the member {field:?}"), &value.ty))?;
        Ok(value.part(&member.ty.sized(0), first))
    }

    pub fn element(&mut self, key: &str) -> Outcome<Val<'p>> {
        let whole = self.any(key)?;
        let index = self.index("index")?;
        self.report_unless(index.lt(whole.ty.elements().map_or(0, |(_, length)| length)), &[index]);
        whole.element(index)
    }

    fn literal(&mut self) -> Outcome<Val<'p>> {
        let json = self.json("val")?;
        let name = self.optional("type", |body, key| body.name(key))?;
        let invalid =
            || fault(FaultKind::InvalidType, format!("a literal cannot have the type {:?}", name.unwrap_or_default()));
        let ty = match name {
            Some("boolean") => Some(BOOL),
            Some(name) => Some(Ty::plain(name).ok_or_else(invalid)?),
            None => None,
        };
        match (ty, json) {
            (Some(ty), _) if let Ok(words) = encode(&ty, json) => Ok(Val::constant(self.builder, &ty, &words)),
            (_, Json::String(_)) => Ok(Val::zero(self.builder, &Ty::Opaque)),
            (Some(ty), _) => Err(mismatch(ty, excerpt(json))),
            (None, _) => self.item(json),
        }
    }

    fn vector(&mut self, scalar: Scalar, length: usize) -> Outcome<Val<'p>> {
        let bad = |cause: String| fault(FaultKind::BadComponents, cause);
        let mut components = vec![None; length];
        for (key, first) in self.node().arguments().filter_map(|(key, _)| Some((key, "xyzw".find(key)?))) {
            let value = self.any(key)?;
            let scalars = match value.ty {
                Ty::Scalar(_) => value.scalars().repeat(key.len()),
                Ty::Vector(_, given) if given == key.len() => value.scalars(),
                Ty::Vector(..) => return Err(bad(format!("`{key}` cannot take {}", value.ty))),
                Ty::Matrix(_) | Ty::Struct(_) | Ty::Array(..) | Ty::List(_) | Ty::Opaque => {
                    return Err(mismatch(format!("a number or a vector as `{key}`"), &value.ty));
                }
            };
            let Some(places) = components.get_mut(first..first + key.len()) else {
                return Err(bad(format!("{} has no `{key}`", self.node().op)));
            };
            for (place, value) in places.iter_mut().zip(scalars) {
                if place.replace(converted(value, scalar)).is_some() {
                    return Err(bad(format!("`{key}` overlaps another key")));
                }
            }
        }
        let component =
            |(value, letter): (Option<_>, char)| value.ok_or_else(|| bad(format!("no key gives `{letter}`")));
        components.into_iter().zip("xyzw".chars()).map(component).collect::<Outcome<Vec<_>>>().map(Val::of)
    }

    fn matrix(&mut self, side: usize) -> Outcome<Val<'p>> {
        if let Some(key) = ["vals", "cols"].into_iter().find(|key| self.node().get(key).is_some()) {
            let lists_columns = key == "cols" && self.json(key)?.as_array().is_some_and(|items| items.len() == side);
            let value = if lists_columns {
                self.converted(key, &Ty::Array(Scalar::Float.times(side).into(), side))?
            } else {
                self.any(key)?
            };
            let scalars = value.scalars().into_iter().map(|scalar| converted(scalar, Scalar::Float));
            if value.ty.elements().is_none() || value.ty.words() != side * side {
                return Err(mismatch(format!("{} numbers", side * side), &value.ty));
            }
            return Ok(Val::new(Ty::Matrix(side), scalars));
        }
        let zero = self.builder.float(0.0);
        let entry = |place| {
            let key = format!("m{}{}", place % side, place / side);
            Ok(self.optional(&key, Body::floats)?.map_or(zero, |[entry]| entry))
        };
        Ok(Val::new(Ty::Matrix(side), (0..side * side).map(entry).collect::<Outcome<Vec<_>>>()?))
    }

    /// The type that an `array_construct` names for its elements, inside `depth` arrays.
    fn element_type(&self, name: &str, depth: usize) -> Outcome<Ty> {
        let declared = self.unit.planner.document.structs.get(name).cloned();
        if let Some(ty) = Ty::plain(name).or(declared).or((name == "prng").then_some(INT)) {
            return Ok(ty);
        }
        let parts = array_parts(name).filter(|_| depth < limits::TYPE_DEPTH);
        let (element, length) =
            parts.ok_or_else(|| fault(FaultKind::InvalidType, format!("an array cannot be made of {name:?}")))?;
        sized_array(&self.element_type(element, depth + 1)?, length)
    }

    fn new_array(&mut self) -> Outcome<Val<'p>> {
        let element = self.optional("type", |body, key| body.element_type(body.name(key)?, 0))?;
        match (self.node().get("values"), &element) {
            (Some(json), Some(element)) => return self.value_for(json, &Ty::List(element.clone().into())),
            (Some(Json::Array(items)), None) => return array(&self.items(items)?, None),
            (Some(json), None) => return Err(mismatch("a list as `values`", excerpt(json))),
            (None, _) => {}
        }
        let length = self.whole("length")?.constant().filter(|&length| length >= 0.0);
        let length = length.ok_or_else(|| mismatch("a constant `length`", "one that varies or is negative"))? as usize;
        let fill = match (self.node().get("fill"), element) {
            (Some(json), Some(element)) => self.value_for(json, &element)?,
            (Some(json), None) => self.item(json)?,
            (None, element) => Val::zero(self.builder, &element.unwrap_or(FLOAT)),
        };
        let ty = sized_array(&fill.ty, length)?;
        self.unit.spend(ty.words())?;
        Ok(Val::new(ty, fill.scalars().repeat(length)))
    }
}
