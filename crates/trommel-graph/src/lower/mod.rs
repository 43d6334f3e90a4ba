//! From a document to the IR. Calls are inlined, and vectors, matrices and structs become scalars.
//!
//! Validation is the same code: it lowers each node once, on its own, and throws the kernel away.

mod algebra;
mod arguments;
mod body;
mod builder;
mod builtins;
mod commands;
mod constructors;
mod control;
mod copies;
mod dispatch;
mod draw;
mod math;
mod memory;
mod primitives;
mod raster;
mod resources;
mod texels;
mod unit;
mod validate;
mod value;

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use rustc_hash::FxHashMap;

use crate::document::{Document, Holds, Resource, Size};
use crate::plan::{Command, Fact, Layout, Pass, Plan, Target};
use crate::types::Ty;
use crate::{Error, Fault, FaultKind, limits};
use body::Body;
use builder::Builder;
use unit::{Unit, Usage};
pub(crate) use validate::{Signature, check};
use value::Val;

/// The latest commands among which an equal one is looked for. A repeat costs little, and a full search would take
/// quadratic time.
const RECENT_COMMANDS: usize = 256;

/// The error is a fault, or none if that has been reported.
type Outcome<T> = Result<T, Option<Fault>>;

fn fault(kind: FaultKind, message: impl Into<String>) -> Option<Fault> {
    Some(Fault::new(kind, message))
}

fn mismatch(expected: impl Display, found: impl Display) -> Option<Fault> {
    fault(FaultKind::TypeMismatch, format!("expected {expected}, found {found}"))
}

/// What the kernels of a plan share while they are written.
struct Planner<'d> {
    document: &'d Document,
    target: Target,
    layout: Layout,
    input_places: FxHashMap<String, usize>,
    resources: RefCell<Vec<Resource>>,
    passes: RefCell<Vec<Pass>>,
    commands: RefCell<Vec<Command>>,
    /// The passes and the hidden resources that have been made, by a description of each.
    made: RefCell<FxHashMap<String, usize>>,
    work: Cell<usize>,
    /// While validating, the faults so far.
    faults: Option<RefCell<Vec<Fault>>>,
}

impl<'d> Planner<'d> {
    /// The inputs of the entry that the document does not declare are inputs too.
    fn new(document: &'d Document, target: Target, entry: Option<usize>) -> Self {
        let declared = document.inputs.iter().map(|input| input.port.clone());
        let own = entry.iter().flat_map(|&entry| &document.functions[entry].inputs);
        let ports = own.map(|port| crate::types::Port { ty: port.ty.sized(0), ..port.clone() });
        let mut input_places = FxHashMap::default();
        let layout = Layout::new(declared.chain(ports).filter(|port| {
            let next = input_places.len();
            *input_places.entry(port.id.clone()).or_insert(next) == next
        }));

        Planner {
            document,
            target,
            layout,
            input_places,
            resources: document.resources.clone().into(),
            passes: RefCell::default(),
            commands: RefCell::default(),
            made: RefCell::default(),
            work: Cell::new(0),
            faults: None,
        }
    }

    fn spend(&self, work: usize) -> Outcome<()> {
        let before = self.work.get();
        self.work.set(before.saturating_add(work));
        if self.work.get() <= limits::WORK {
            return Ok(());
        }
        // Validation goes on past faults, and reports this one only once.
        if before > limits::WORK && self.faults.is_some() {
            return Err(None);
        }
        let message = format!("with its calls inlined, the document has more than {} operations", limits::WORK);
        Err(fault(FaultKind::TooLarge, message))
    }

    fn resource(&self, place: usize) -> Resource {
        self.resources.borrow()[place].clone()
    }

    /// What has been made for a description, which `make` does the first time.
    fn once(&self, description: String, make: impl FnOnce() -> Outcome<usize>) -> Outcome<usize> {
        if let Some(&place) = self.made.borrow().get(&description) {
            return Ok(place);
        }
        let place = make()?;
        self.made.borrow_mut().insert(description, place);
        Ok(place)
    }

    /// A resource that the document does not see.
    fn hidden(&self, purpose: &str, holds: Holds, element: Ty) -> Outcome<usize> {
        self.once(format!("{purpose} {holds:?} {element}"), || {
            self.resources.borrow_mut().push(Resource::new(purpose, holds, element, Size::CpuDriven));
            Ok(self.resources.borrow().len() - 1)
        })
    }

    fn command(&self, command: Command) -> u32 {
        let mut commands = self.commands.borrow_mut();
        if let Some(back) = commands.iter().rev().take(RECENT_COMMANDS).position(|known| *known == command) {
            return (commands.len() - 1 - back) as u32;
        }
        commands.push(command);
        (commands.len() - 1) as u32
    }

    fn add_pass(&self, pass: Pass) -> Outcome<usize> {
        let mut passes = self.passes.borrow_mut();
        if passes.len() == limits::PASSES {
            return Err(fault(FaultKind::TooLarge, format!("an entry may use {} shaders", limits::PASSES)));
        }
        passes.push(pass);
        Ok(passes.len() - 1)
    }

    /// Runs the entry, and keeps what it returns.
    fn run_entry<'p>(unit: &'p Unit<'p>, entry: usize, result: usize) -> Outcome<()> {
        let inputs = unit.planner.document.functions[entry].inputs.iter();
        let arguments =
            inputs.map(|port| unit.input(&port.id).ok_or(None)?.to(&port.ty, true)).collect::<Outcome<_>>()?;
        let returned = Body::call(unit, entry, unit.with_builtins(entry, arguments)?)?;
        unit.store(result, unit.builder.word(0), &returned.words());
        Ok(())
    }

    fn host(&self, entry: usize, as_shader: bool) -> Outcome<(Pass, usize)> {
        let returns = self.document.signatures[entry].as_ref().ok_or(None)?.returns.clone();
        let result = self.hidden("the result", Holds::Buffer, returns)?;
        let builder = Builder::new(1);
        let host = Unit::host(self, &builder);
        for (place, resource) in self.document.resources.iter().enumerate() {
            if resource.clears_every_frame {
                let clear = || host.fill(place, &Val::constant(&builder, &resource.element, &resource.clear));
                builder.when(host.fact(place, Fact::IsFresh).eq(0), clear).transpose()?;
                host.set_fact(place, Fact::IsFresh, builder.word(0));
            }
            if resource.format().is_some() {
                host.set_fact(place, Fact::HasDepth, builder.word(0));
            }
        }
        if as_shader {
            let mut usage = Usage::of(self, entry);
            usage.written.insert(result);
            host.dispatch("the entry".to_owned(), usage, [builder.word(1); 3], &[], |shader, _| {
                shader.enter_workgroup(self.document.functions[entry].workgroup);
                Planner::run_entry(shader, entry, result)
            })?;
        } else {
            Planner::run_entry(&host, entry, result)?;
        }
        Ok((host.finish("the host".to_owned())?, result))
    }
}

/// Lowers the functions that an entry reaches. `as_shader` makes it a shader of one thread.
pub(crate) fn lower(document: &Document, entry: Option<&str>, as_shader: bool, target: Target) -> Result<Plan, Error> {
    let id = entry.unwrap_or(&document.entry);
    let unknown = || Fault::new(FaultKind::UnknownFunction, format!("there is no function {id:?} to run"));
    let entry = *document.function_places.get(id).ok_or_else(unknown)?;
    if document.functions[entry].is_shader && !as_shader {
        return Err(Fault::new(FaultKind::EntryNotCpu, "only a host function can be run").at(id, None).into());
    }
    let planner = Planner::new(document, target, Some(entry));
    let (host, result) = planner.host(entry, as_shader).map_err(|fault| Error::Faults(fault.into_iter().collect()))?;
    Ok(Plan {
        layout: planner.layout,
        resources: planner.resources.into_inner(),
        declared_resources: document.resources.len(),
        result,
        host,
        passes: planner.passes.into_inner(),
        commands: planner.commands.into_inner(),
    })
}
