//! The `cmd_` ops.

use trommel_ir::Type;

use super::body::Body;
use super::copies::TextureCopy;
use super::pen::N;
use super::resources::Wanted;
use super::value::Val;
use super::{Outcome, fault, mismatch};
use crate::data::excerpt;
use crate::document::Holds;
use crate::pipeline::Pipeline;
use crate::plan::Command;
use crate::types::Scalar;
use crate::{FaultKind, Json};

/// A number as a count of at least `least`. One that is too large for an int is held to about the largest.
fn count(number: N<'_>, least: i32) -> N<'_> {
    if number.ty().is_float() { number.min(2_147_483_520).or_else(number.gt(0), 0) } else { number }
        .int()
        .max(least)
        .word()
}

impl<'p> Body<'p> {
    pub fn command(&mut self) -> Outcome<()> {
        if self.function.is_shader || self.unit.stage.is_some() {
            return Err(fault(FaultKind::HostOpInShader, format!("a shader cannot run `{}`", self.node().op)));
        }
        match self.node().op {
            "cmd_dispatch" => {
                let function = self.function_named("func")?;
                let threads = self.optional("threads", Body::counts)?.unwrap_or_default();
                let threads =
                    [0, 1, 2].map(|axis| threads.get(axis).map_or(self.pen.word(1), |&number| count(number, 1)));
                self.unit.dispatch_function(function, threads, &self.arguments_for(function)?)
            }
            "cmd_draw" => {
                let (target, stages) = (
                    self.changeable("target", Wanted::Texture)?.0,
                    [self.function_named("vertex")?, self.function_named("fragment")?],
                );
                let pipeline = Pipeline::read(&self.node().json["pipeline"])
                    .map_err(|cause| fault(FaultKind::Malformed, cause))?;
                self.whole("count")?;
                self.unit.draw(target, stages, count(self.numbers("count")?[0], 0), &pipeline)
            }
            "cmd_resize_resource" => self.resize(),
            "cmd_copy_buffer" => self.copy_buffer(),
            "cmd_copy_texture" => self.copy_texture(),
            // The host fetches what it reads when it reads it.
            _ => self.resource("resource", Wanted::Any).map(drop),
        }
    }

    /// A number, a vector, or a list of numbers and references.
    fn counts(&mut self, key: &str) -> Outcome<Vec<N<'p>>> {
        let Json::Array(items) = self.json(key)? else { return self.numbers(key) };
        let number =
            |item| self.value(item).and_then(|value| value.to(&crate::types::FLOAT, false).map(|_| value.scalars()[0]));
        if (1..=3).contains(&items.len()) {
            items.iter().map(number).collect()
        } else {
            Err(mismatch("one to three counts", items.len()))
        }
    }

    fn resize(&mut self) -> Outcome<()> {
        let ((place, resource), sides) = (self.changeable("resource", Wanted::Any)?, self.counts("size")?);
        let size = match resource.holds {
            Holds::Texture(..) => [0, 1].map(|axis| sides.get(axis).map_or(self.pen.word(1), |&side| count(side, 1))),
            Holds::Counters => self.unit.size(place),
            _ => [count(sides[0], 0), self.pen.word(1)],
        };
        let fill = |body: &mut Self, key: &str| match resource.encode_clear(body.json(key)?) {
            Ok(words) => Ok(Val::constant(body.pen, &resource.element, &words)),
            Err(_) => body.converted(key, &resource.element),
        };
        let clear = self.optional("clear", fill)?;
        self.unit.resize(place, size, clear.is_none() && !resource.clears_on_resize && resource.holds == Holds::Buffer);
        clear.map_or(Ok(()), |value| self.unit.fill(place, &value))
    }

    fn copy_buffer(&mut self) -> Outcome<()> {
        let ((from, source), (to, destination)) =
            (self.resource("src", Wanted::Elements)?, self.changeable("dst", Wanted::Elements)?);
        if source.element != destination.element {
            return Err(mismatch("buffers of one type", format!("{} and {}", source.element, destination.element)));
        }
        let mut wanted = self.optional("count", Body::index)?.unwrap_or(self.pen.int(-1).cast(Type::U32));
        let mut firsts = Vec::new();
        for (key, place) in [("src_offset", from), ("dst_offset", to)] {
            let (first, length) =
                (self.optional(key, Body::index)?.unwrap_or(self.pen.word(0)), self.unit.size(place)[0]);
            wanted = wanted.min(length - first.min(length));
            firsts.push(first);
        }
        let words = [firsts[0], firsts[1], wanted].map(|elements| elements * source.stride());
        self.pen.when(wanted.gt(0), || self.unit.command(Command::Copy { from, to }, &words));
        Ok(())
    }

    fn copy_texture(&mut self) -> Outcome<()> {
        let places = [self.resource("src", Wanted::Texture)?.0, self.changeable("dst", Wanted::Texture)?.0];
        let is_normalized =
            self.optional("normalized", |body, key| body.scalar(key, Scalar::Bool))?.unwrap_or(self.pen.truth(false));
        let mut rectangle = |key, place| {
            let (size, given) = (self.unit.size(place).map(N::float), self.optional(key, Body::floats::<4>)?);
            let scaled = |given: [N<'p>; 4]| {
                std::array::from_fn(|at| (given[at] * size[at % 2]).or_else(is_normalized, given[at]))
            };
            let sides = given.map_or([size[0].like(0), size[0].like(0), size[0], size[1]], scaled);
            Outcome::Ok(Val::of(
                sides.map(|side| side.floor().clamp(-(1 << 24), 1 << 24).or_else(side.eq(side), 0).int()),
            ))
        };
        let rectangles = [rectangle("src_rect", places[0])?, rectangle("dst_rect", places[1])?];
        let is_bilinear = match self.optional("sample", |body, key| body.name(key))? {
            None | Some("nearest") => false,
            Some("bilinear") => true,
            _ => return Err(mismatch("\"nearest\" or \"bilinear\"", excerpt(self.json("sample")?))),
        };
        let [alpha] = self.optional("alpha", Body::floats)?.unwrap_or([self.pen.float(1.0)]);
        self.unit.copy_texture(TextureCopy { places, rectangles, is_bilinear, alpha })
    }
}
