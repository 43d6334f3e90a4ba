//! Draws: what passes from a vertex to its fragments, and the two stages on a GPU's own rasteriser.

use std::array::from_fn;

use trommel_ir::{Builtin, Stage, Statement, Type, Varyings};

use super::body::Body;
use super::builder::{Builder, Expr, ids};
use super::texels::Colour;
use super::unit::{Unit, Usage};
use super::value::Val;
use super::{Outcome, fault, mismatch};
use crate::format::Channel;
use crate::pipeline::Pipeline;
use crate::plan::{Command, Fact};
use crate::types::{COLOUR, Port, Scalar, Ty};
use crate::{FaultKind, limits};

/// A vertex or a fragment.
#[derive(Clone)]
pub(super) struct Corner<'p> {
    pub position: [Expr<'p>; 4],
    pub smooth: Vec<Expr<'p>>,
    pub flat: Vec<Expr<'p>>,
}

/// The two functions of a draw.
pub(super) struct Stages {
    pub target: usize,
    pub functions: [usize; 2],
    /// The first word of the position in what a vertex returns.
    position: usize,
    /// Its other members, each with its first word.
    members: Vec<(usize, Port)>,
    pub varyings: Varyings,
}

impl Stages {
    fn new(unit: &Unit<'_>, target: usize, functions: [usize; 2]) -> Outcome<Stages> {
        let vertex = unit.signature(functions[0])?;
        let fragment = unit.signature(functions[1])?;
        for usage in [vertex.usage, fragment.usage] {
            if !usage.written.is_empty() || usage.read.contains(&target) || usage.workgroup.is_some() {
                let message = "the functions of a draw can only read resources, and not its target";
                return Err(fault(FaultKind::WrongResourceKind, message));
            }
        }
        Val::zero(unit.builder, &fragment.returns)
            .to(&COLOUR, false)
            .map_err(|_| mismatch("a fragment function that returns float4", &fragment.returns))?;
        let all: Vec<_> = if let Ty::Struct(declared) = &vertex.returns {
            declared.placed().map(|(first, it)| (first, it.clone())).collect()
        } else {
            Vec::new()
        };
        let is_position = |member: &Port| member.builtin.as_deref() == Some("position") && member.ty == COLOUR;
        let position = all.iter().find(|(_, member)| is_position(member)).map(|(first, _)| *first);
        let position = position.or((vertex.returns == COLOUR).then_some(0));
        let position = position.ok_or_else(|| {
            mismatch("a vertex function that returns a struct with a float4 position", &vertex.returns)
        })?;
        let members: Vec<_> = all.into_iter().filter(|(_, member)| member.builtin.is_none()).collect();
        let scalars = members.iter().flat_map(|(_, member)| member.ty.scalars());
        let smooth = scalars.clone().filter(|&scalar| scalar == Scalar::Float).count();
        let varyings = Varyings { smooth, flat: scalars.count() - smooth };
        if smooth.div_ceil(4) + varyings.flat.div_ceil(4) > limits::VARYINGS {
            let message = format!("a vertex may hand on {} vectors of four", limits::VARYINGS);
            return Err(fault(FaultKind::TooLarge, message));
        }
        Ok(Stages { target, functions, position, members, varyings })
    }

    fn enter(&self, unit: &Unit<'_>) {
        let [width, height] = unit.size(self.target).map(Expr::int);
        unit.builtins.borrow_mut().insert("output_size", Val::of([width, height, unit.builder.int(1)]));
    }

    pub fn vertex<'p>(&self, unit: &'p Unit<'p>, number: Expr<'p>) -> Outcome<Corner<'p>> {
        self.enter(unit);
        unit.builtins.borrow_mut().insert("vertex_index", Val::of([number.int()]));
        let ports = &unit.planner.document.functions[self.functions[0]].inputs;
        let arguments = unit
            .with_builtins(self.functions[0], ports.iter().map(|port| Val::zero(unit.builder, &port.ty)).collect())?;
        let scalars = Body::call(unit, self.functions[0], arguments)?.scalars();
        let handed =
            self.members.iter().flat_map(|(first, member)| scalars[*first..][..member.ty.words()].iter().copied());
        let (smooth, flat): (Vec<_>, Vec<_>) = handed.partition(|scalar| scalar.ty() == Type::F32);
        Ok(Corner {
            position: from_fn(|axis| scalars[self.position + axis]),
            smooth,
            flat: flat.into_iter().map(Expr::word).collect(),
        })
    }

    pub fn fragment<'p>(&self, unit: &'p Unit<'p>, corner: Corner<'p>, is_front: Expr<'p>) -> Outcome<Colour<'p>> {
        self.enter(unit);
        unit.builtins
            .borrow_mut()
            .extend([("position", Val::of(corner.position)), ("front_facing", Val::of([is_front]))]);
        let mut smooth = corner.smooth.into_iter();
        let mut flat = corner.flat.into_iter();
        let mut next = |scalar: Scalar| {
            if scalar == Scalar::Float { smooth.next() } else { flat.next().map(|word| word.reinterpret(scalar.ir())) }
        };
        let mut handed = Vec::new();
        for (_, member) in &self.members {
            handed.push((member, Val::new(member.ty.clone(), member.ty.scalars().into_iter().filter_map(&mut next))));
        }
        // What the fragment takes is matched with what the vertex gave by location, or else by name.
        let receive = |port: &Port| {
            let by_location =
                handed.iter().find(|(member, _)| member.location.is_some() && member.location == port.location);
            match (&port.builtin, by_location.or(handed.iter().find(|(member, _)| member.id == port.id))) {
                (Some(name), _) => unit.builtin(name)?.to(&port.ty, true),
                (_, Some((_, value))) => value.to(&port.ty, true),
                _ => Ok(Val::zero(unit.builder, &port.ty)),
            }
        };
        let argument = |port: &Port| match &port.ty {
            Ty::Struct(declared) if !declared.members.is_empty() => {
                let members = declared.members.iter().map(receive).collect::<Outcome<Vec<_>>>()?;
                let words = declared.members.iter().zip(members).flat_map(|(member, value)| {
                    value.words().into_iter().chain([unit.builder.word(0)]).take(member.ty.words())
                });
                Ok(Val::from_words(&port.ty, words))
            }
            _ => receive(port),
        };
        let arguments =
            unit.planner.document.functions[self.functions[1]].inputs.iter().map(argument).collect::<Outcome<_>>()?;
        let channels = Body::call(unit, self.functions[1], arguments)?.to(&COLOUR, false)?.scalars();
        Ok(from_fn(|channel| channels[channel]))
    }

    fn write<'p>(&self, unit: &'p Unit<'p>) -> Outcome<()> {
        let builder = unit.builder;
        let Varyings { smooth, flat } = self.varyings;
        let values = if let Some(Stage::Vertex(_)) = unit.stage {
            let Corner { position, smooth, flat } = self.vertex(unit, builder.builtin(Builtin::Vertex))?;
            [position.to_vec(), smooth, flat].concat()
        } else {
            let all = |count, builtin: fn(usize) -> Builtin| {
                (0..count).map(|number| builder.builtin(builtin(number))).collect()
            };
            let corner = Corner {
                position: from_fn(|axis| builder.builtin(Builtin::Position(axis))),
                smooth: all(smooth, Builtin::Smooth),
                flat: all(flat, Builtin::Flat),
            };
            self.fragment(unit, corner, builder.builtin(Builtin::FrontFacing).reinterpret(Type::Bool))?.to_vec()
        };
        builder.push(Statement::Emit(ids(&values)));
        Ok(())
    }
}

impl<'p> Unit<'p> {
    /// Whether a GPU can do every draw to a target, which must all share one depth buffer.
    fn has_rasteriser(&self, target: usize) -> bool {
        let planner = self.planner;
        let id = &self.planner.document.resources[target].id;
        let nodes = planner.document.functions.iter().flat_map(|function| &function.nodes);
        let mut draws = nodes.filter(|node| node.op == "cmd_draw" && node.json["target"] == **id);
        let can_blend = planner.target.blends_singles || self.texture(target).0.channel != Channel::Single;
        planner.target.is_gpu && (can_blend || draws.all(|draw| draw.json["pipeline"]["blend"].is_null()))
    }

    pub fn draw(&self, target: usize, functions: [usize; 2], vertices: Expr<'p>, pipeline: &Pipeline) -> Outcome<()> {
        if self.is_checking() {
            return Ok(());
        }
        let planner = self.planner;
        let stages = Stages::new(self, target, functions)?;
        let clears_depth = self.builder.truth(pipeline.clears) | self.fact(target, Fact::HasDepth).eq(0);
        if pipeline.clears || pipeline.depth.is_some() {
            self.set_fact(target, Fact::HasDepth, self.builder.word(pipeline.depth.is_some().into()));
        }
        if !self.has_rasteriser(target) {
            return self.rasterise(&stages, vertices, pipeline, clears_depth);
        }
        let pass = |stage, function: usize, name| {
            planner.once(format!("{name} {functions:?} {target}"), || {
                let builder = Builder::new(1);
                let shader = Unit::new(planner, &builder, Some(stage), Usage::of(planner, function), 0);
                stages.write(&shader)?;
                let label = format!("the {name} shader {:?}", planner.document.functions[function].id);
                planner.add_pass(shader.finish(label)?)
            })
        };
        let passes = [
            pass(Stage::Vertex(stages.varyings), functions[0], "vertex")?,
            pass(Stage::Fragment(stages.varyings), functions[1], "fragment")?,
        ];
        let pipeline =
            if self.texture(target).0.is_red_only { pipeline.clone().onto_opaque() } else { pipeline.clone() };
        self.command(Command::Draw { passes, target, pipeline }, &[vertices, clears_depth.word()]);
        Ok(())
    }
}
