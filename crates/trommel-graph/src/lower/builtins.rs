//! Builtins, and the random numbers that start from them.

use trommel_ir::Type;

use super::body::Body;
use super::builder::Expr;
use super::unit::Unit;
use super::value::Val;
use super::{Outcome, fault};
use crate::FaultKind;
use crate::plan::{BUILTINS, SEED_WORD};
use crate::types::{BOOL, COLOUR, INT, Scalar, Ty};

/// The type of a builtin that only shaders have.
fn shader_builtin(name: &str) -> Option<Ty> {
    Some(match name {
        "global_invocation_id" | "local_invocation_id" | "workgroup_id" | "num_workgroups" | "output_size" => {
            Scalar::Int.times(3)
        }
        "normalized_global_invocation_id" => Scalar::Float.times(3),
        "local_invocation_index" | "vertex_index" | "instance_index" | "sample_index" | "sample_mask" => INT,
        "subgroup_invocation_id" | "subgroup_size" => INT,
        "position" | "frag_coord" => COLOUR,
        "front_facing" => BOOL,
        _ => return None,
    })
}

/// The format's hash, which fixes every random number.
fn hash(state: Expr<'_>) -> Expr<'_> {
    let mixed = (0..2).fold(state, |mixed, _| (mixed ^ (mixed >> 16)) * 0x045D_9F3B);
    mixed ^ (mixed >> 16)
}

impl<'p> Unit<'p> {
    /// One that the stage lacks is zero. A thread is a subgroup of one, and has one sample.
    pub fn builtin(&self, name: &str) -> Outcome<Val<'p>> {
        if let Some(word) = BUILTINS.iter().position(|&known| known == name) {
            return Ok(Val::of([self.state(word).reinterpret(Type::F32)]));
        }
        let ty = shader_builtin(name)
            .ok_or_else(|| fault(FaultKind::UnknownConstant, format!("there is no builtin {name:?}")))?;
        let known = self.builtins.borrow().get(if name == "frag_coord" { "position" } else { name }).cloned();
        Ok(known.unwrap_or_else(|| {
            Val::constant(self.builder, &ty, &[matches!(name, "subgroup_size" | "sample_mask").into(); 4])
        }))
    }

    /// The arguments of a function, with its builtin inputs filled.
    pub fn with_builtins(&self, function: usize, arguments: Vec<Val<'p>>) -> Outcome<Vec<Val<'p>>> {
        let ports = &self.planner.document.functions[function].inputs;
        let fill = |(port, given): (&crate::types::Port, Val<'p>)| {
            port.builtin.as_ref().map_or(Ok(given), |name| self.builtin(name)?.to(&port.ty, true))
        };
        ports.iter().zip(arguments).map(fill).collect()
    }
}

impl<'p> Body<'p> {
    pub fn builtin(&mut self) -> Outcome<Val<'p>> {
        let name = self.name("name")?;
        if !self.function.is_shader && shader_builtin(name).is_some() {
            return Err(fault(FaultKind::ShaderBuiltinOnHost, format!("only a shader function has {name:?}")));
        }
        self.unit.builtin(name)
    }

    pub fn random_state(&mut self) -> Outcome<Val<'p>> {
        let seed = match self.optional("seed", |body, key| body.scalar(key, Scalar::Int))? {
            Some(seed) => seed.word(),
            None => {
                // The format starts each function, and each thread, at a state of its own.
                let units = self.function.id.encode_utf16();
                let salt = units.fold(0_u32, |salt, unit| salt.wrapping_mul(31).wrapping_add(unit.into()));
                let thread = self.unit.builtin("global_invocation_id")?.words();
                self.unit.state(SEED_WORD) + salt + thread[0] + (thread[1] << 16)
            }
        };
        Ok(Val::of([hash(seed).int()]))
    }

    pub fn random_type(&self) -> Outcome<Ty> {
        let name = self.node().get("type").map_or(Ok("float"), |_| self.name("type"))?;
        let ty = Ty::plain(name).filter(|ty| !matches!(ty, Ty::Matrix(_) | &BOOL));
        ty.ok_or_else(|| fault(FaultKind::InvalidType, format!("`prng_next` cannot give {name:?}")))
    }

    pub fn random(&mut self) -> Outcome<Val<'p>> {
        let ty = self.random_type()?;
        let storage = self.target()?;
        let ends = self.optional("min", Body::whole)?.zip(self.optional("max", Body::whole)?).filter(|_| ty == INT);
        let state = storage.get().to(&INT, false)?.words()[0];
        let component = |(count, scalar): (usize, Scalar)| match (hash(state + count), scalar, ends) {
            (bits, Scalar::Float, _) => bits.float() * 2_f64.powi(-32),
            (bits, _, Some((least, greatest))) => (bits % (greatest - least + 1).word()).int() + least,
            (bits, ..) => bits.int(),
        };
        let value = Val::of((1..).zip(ty.scalars()).map(component));
        storage.set(&Val::of([(state + ty.words()).int()]).to(storage.ty(), false)?);
        Ok(value)
    }
}
