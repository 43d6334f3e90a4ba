//! The `cmd_` ops.

use trommel_ir::Type;

use super::body::Body;
use super::builder::Expr;
use super::copies::TextureCopy;
use super::resources::Wanted;
use super::value::Val;
use super::{Outcome, fault, mismatch};
use crate::data::excerpt;
use crate::document::Holds;
use crate::pipeline::Pipeline;
use crate::plan::Command;
use crate::types::Scalar;
use crate::{FaultKind, Json};

/// The largest single that an int holds.
const LARGEST_COUNT: i32 = 2_147_483_520;
/// The corners and sides of a rectangle are held to this, so that they are exact as floats and their sums fit an int.
const FARTHEST_TEXEL: i32 = 1 << 24;

/// A number as a count of at least `least`. One that is too large for an int is held to about the largest.
fn count(number: Expr<'_>, least: i32) -> Expr<'_> {
    let held = if number.ty().is_float() { number.min(LARGEST_COUNT).if_else(number.gt(0), 0) } else { number };
    held.int().max(least).word()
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
                    [0, 1, 2].map(|axis| threads.get(axis).map_or(self.builder.word(1), |&number| count(number, 1)));
                self.unit.dispatch_function(function, threads, &self.arguments_for(function)?)
            }
            "cmd_draw" => {
                let target = self.changeable("target", Wanted::Texture)?.0;
                let stages = [self.function_named("vertex")?, self.function_named("fragment")?];
                let pipeline = Pipeline::read(&self.node().json["pipeline"])
                    .map_err(|cause| fault(FaultKind::Malformed, cause))?;
                self.whole("count")?;
                self.unit.draw(target, stages, count(self.numbers("count")?[0], 0), &pipeline)
            }
            "cmd_resize_resource" => self.resize(),
            "cmd_copy_buffer" => self.copy_buffer(),
            "cmd_copy_texture" => self.copy_texture(),
            // The host fetches what it reads when it reads it.
            "cmd_sync_to_cpu" | "cmd_wait_cpu_sync" => self.resource("resource", Wanted::Any).map(drop),
            other => unreachable!("`{other}` has no lowering"),
        }
    }

    /// A number, a vector, or a list of numbers and references.
    fn counts(&mut self, key: &str) -> Outcome<Vec<Expr<'p>>> {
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
        let (place, resource) = self.changeable("resource", Wanted::Any)?;
        let sides = self.counts("size")?;
        let size = match resource.holds {
            Holds::Texture(..) => {
                [0, 1].map(|axis| sides.get(axis).map_or(self.builder.word(1), |&side| count(side, 1)))
            }
            Holds::Counters => self.unit.size(place),
            Holds::Buffer | Holds::Workgroup => [count(sides[0], 0), self.builder.word(1)],
        };
        let fill = |body: &mut Self, key: &str| match resource.encode_clear(body.json(key)?) {
            Ok(words) => Ok(Val::constant(body.builder, &resource.element, &words)),
            Err(_) => body.converted(key, &resource.element),
        };
        let clear = self.optional("clear", fill)?;
        let keeps = clear.is_none() && !resource.clears_on_resize && resource.holds == Holds::Buffer;
        self.unit.resize(place, size, keeps);
        clear.map_or(Ok(()), |value| self.unit.fill(place, &value))
    }

    fn copy_buffer(&mut self) -> Outcome<()> {
        let (from, source) = self.resource("src", Wanted::Elements)?;
        let (to, destination) = self.changeable("dst", Wanted::Elements)?;
        if source.element != destination.element {
            return Err(mismatch("buffers of one type", format!("{} and {}", source.element, destination.element)));
        }
        // As a word, a negative count is so large that it is cut to all that fits.
        let mut wanted = self.optional("count", Body::index)?.unwrap_or(self.builder.int(-1).cast(Type::U32));
        let mut firsts = Vec::new();
        for (key, place) in [("src_offset", from), ("dst_offset", to)] {
            let first = self.optional(key, Body::index)?.unwrap_or(self.builder.word(0));
            let length = self.unit.size(place)[0];
            wanted = wanted.min(length - first.min(length));
            firsts.push(first);
        }
        let words = [firsts[0], firsts[1], wanted].map(|elements| elements * source.stride());
        self.builder.when(wanted.gt(0), || self.unit.command(Command::Copy { from, to }, &words));
        Ok(())
    }

    fn copy_texture(&mut self) -> Outcome<()> {
        let places = [self.resource("src", Wanted::Texture)?.0, self.changeable("dst", Wanted::Texture)?.0];
        let is_normalized = self
            .optional("normalized", |body, key| body.scalar(key, Scalar::Bool))?
            .unwrap_or(self.builder.truth(false));
        let mut rectangle = |key, place| {
            let size = self.unit.size(place).map(Expr::float);
            let given = self.optional(key, Body::floats::<4>)?;
            let scaled = |given: [Expr<'p>; 4]| {
                std::array::from_fn(|at| (given[at] * size[at % 2]).if_else(is_normalized, given[at]))
            };
            let sides = given.map_or([size[0].like(0), size[0].like(0), size[0], size[1]], scaled);
            let whole =
                |side: Expr<'p>| side.floor().clamp(-FARTHEST_TEXEL, FARTHEST_TEXEL).if_else(side.eq(side), 0).int();
            Outcome::Ok(Val::of(sides.map(whole)))
        };
        let rectangles = [rectangle("src_rect", places[0])?, rectangle("dst_rect", places[1])?];
        let is_bilinear = match self.optional("sample", |body, key| body.name(key))? {
            None | Some("nearest") => false,
            Some("bilinear") => true,
            _ => return Err(mismatch("\"nearest\" or \"bilinear\"", excerpt(self.json("sample")?))),
        };
        let [alpha] = self.optional("alpha", Body::floats)?.unwrap_or([self.builder.float(1.0)]);
        self.unit.copy_texture(TextureCopy { places, rectangles, is_bilinear, alpha })
    }
}
