//! Compute shaders, and the host code that starts them.
//!
//! Unless threads cooperate, the workgroups that run need not be those that a document declares. They are shaped for
//! the back end, and the builtins are computed from a thread's place in the grid.

use std::array::from_fn;

use trommel_ir::{Builtin, Stage};

use super::body::Body;
use super::builder::{Builder, Expr};
use super::unit::{Unit, Usage};
use super::value::Val;
use super::{Outcome, Planner, fault};
use crate::plan::Command;
use crate::types::Ty;
use crate::{FaultKind, limits};

/// The parameters before the arguments: the threads, and the first workgroup, along each axis.
const GRID_WORDS: usize = 6;

/// The workgroups of threads that do not cooperate. Each is as large as WebGPU's baseline allows, which spreads the
/// cost of starting one. A square suits a GPU's texture cache, and longer rows let a CPU's vectors move consecutive
/// words.
const LINE: [u32; 3] = [256, 1, 1];
const GPU_TILE: [u32; 3] = [16, 16, 1];
const CPU_TILE: [u32; 3] = [32, 8, 1];

impl Planner<'_> {
    fn workgroup(&self, usage: &Usage, threads: [Expr<'_>; 3]) -> Outcome<[u32; 3]> {
        let is_line = threads[1..].iter().all(|count| count.constant() == Some(1.0));
        let tile = if self.target.is_gpu { GPU_TILE } else { CPU_TILE };
        let shape = usage.workgroup.unwrap_or(if is_line { LINE } else { tile });
        if shape.iter().product::<u32>() > limits::WORKGROUP_THREADS {
            let message = format!("threads that cooperate come in workgroups of at most {}", limits::WORKGROUP_THREADS);
            return Err(fault(FaultKind::TooLarge, message));
        }
        Ok(shape)
    }
}

impl<'p> Unit<'p> {
    fn parameter(&self, word: usize) -> Expr<'p> {
        self.builder.read(self.first_memory, self.builder.word(word))[0]
    }

    /// The place of the running workgroup along an axis.
    pub fn workgroup_place(&self, axis: usize) -> Expr<'p> {
        self.parameter(3 + axis) + self.builder.builtin(Builtin::WorkgroupAlong(axis))
    }

    /// The place of the thread in its grid.
    pub fn thread(&self) -> [Expr<'p>; 3] {
        let words = self.builtins.borrow()["global_invocation_id"].words();
        from_fn(|axis| words[axis])
    }

    /// Sets the builtins of the grid, and says whether the thread lies in it.
    fn enter_grid(&self, shape: [u32; 3]) -> Expr<'p> {
        let thread = self.builder.builtin(Builtin::Thread);
        let counts = from_fn::<_, 3, _>(|axis| self.parameter(axis));
        let local = [thread % shape[0], thread / shape[0] % shape[1], thread / (shape[0] * shape[1])];
        let place: [_; 3] = from_fn(|axis| self.workgroup_place(axis) * shape[axis] + local[axis]);
        let mut builtins = self.builtins.borrow_mut();
        builtins.insert("global_invocation_id", Val::of(place.map(Expr::int)));
        builtins.insert("output_size", Val::of(counts.map(Expr::int)));
        let normalized = (0..3).map(|axis| (place[axis].int().float() + 0.5) / counts[axis].int().float());
        builtins.insert("normalized_global_invocation_id", Val::of(normalized));
        place[0].lt(counts[0]) & place[1].lt(counts[1]) & place[2].lt(counts[2])
    }

    /// Sets the builtins of workgroups of a declared size.
    pub fn enter_workgroup(&self, size: [u32; 3]) {
        let place = self.thread();
        let is_real = self.usage.borrow().workgroup.is_some();
        let local: [_; 3] = from_fn(|axis| place[axis] % size[axis]);
        // That of a real workgroup is known to be the same for all its threads.
        let group =
            (0..3).map(|axis| if is_real { self.workgroup_place(axis) } else { place[axis] / size[axis] }.int());
        let groups = (0..3).map(|axis| ((self.parameter(axis) + (size[axis] - 1)) / size[axis]).int());
        let builtins = [
            ("local_invocation_id", Val::of(local.map(Expr::int))),
            ("local_invocation_index", Val::of([((local[2] * size[1] + local[1]) * size[0] + local[0]).int()])),
            ("workgroup_id", Val::of(group)),
            ("num_workgroups", Val::of(groups)),
        ];
        self.builtins.borrow_mut().extend(builtins);
    }

    /// Runs a shader for every point of a grid, whose sides are words below 2^31. Shaders with one label, for arguments
    /// of the same types, must be the same.
    pub fn dispatch(
        &self,
        label: String,
        usage: Usage,
        threads: [Expr<'p>; 3],
        arguments: &[Val<'p>],
        write: impl for<'s> FnOnce(&'s Unit<'s>, Vec<Val<'s>>) -> Outcome<()>,
    ) -> Outcome<()> {
        if self.is_checking() {
            return Ok(());
        }
        let planner = self.planner;
        let shape = self.planner.workgroup(&usage, threads)?;
        let types: Vec<Ty> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let description = format!("{label} {shape:?} {:?}", types.iter().map(Ty::to_string).collect::<Vec<_>>());
        let pass = planner.once(description, || {
            let builder = Builder::new(shape.iter().product());
            let cooperates = usage.workgroup.is_some();
            let words = GRID_WORDS + types.iter().map(Ty::words).sum::<usize>();
            let shader = Unit::new(planner, &builder, Some(Stage::Compute), usage, words);
            let mut arguments = Vec::new();
            let mut first = GRID_WORDS;
            for ty in &types {
                arguments.push(Val::placed(ty, shader.first_memory, builder.word(first)));
                first += ty.words();
            }
            let is_inside = shader.enter_grid(shape);
            if cooperates {
                // Threads past the edge must still meet the barriers, so they run but write nothing.
                shader.is_live.set(is_inside);
                write(&shader, arguments)?;
            } else {
                builder.when(is_inside, || write(&shader, arguments)).transpose()?;
            }
            planner.add_pass(shader.finish(label)?)
        })?;
        let groups = from_fn(|axis| (threads[axis] + (shape[axis] - 1)) / shape[axis]);
        let words: Vec<_> = arguments.iter().flat_map(Val::words).collect();
        self.in_blocks(groups, &mut Vec::new(), &|firsts| {
            let counts = (0..3).map(|axis| (groups[axis] - firsts[axis]).min(limits::GROUPS_ALONG_AXIS));
            let parameters = threads.iter().chain(firsts).chain(&words).copied();
            self.command(Command::Dispatch { pass }, &counts.chain(parameters).collect::<Vec<_>>());
        });
        Ok(())
    }

    /// Cuts a grid of workgroups into blocks that a GPU accepts, and runs some code with the corner of each.
    fn in_blocks(&self, groups: [Expr<'p>; 3], firsts: &mut Vec<Expr<'p>>, run: &dyn Fn(&[Expr<'p>])) {
        let Some(&count) = groups.get(firsts.len()) else { return run(firsts) };
        self.builder.count_to((count + (limits::GROUPS_ALONG_AXIS - 1)) / limits::GROUPS_ALONG_AXIS, |block| {
            firsts.push(block * limits::GROUPS_ALONG_AXIS);
            self.in_blocks(groups, firsts, run);
            firsts.pop();
        });
    }

    pub fn dispatch_function(&self, function: usize, threads: [Expr<'p>; 3], arguments: &[Val<'p>]) -> Outcome<()> {
        let declared = &self.planner.document.functions[function];
        let label = format!("the shader {:?}", declared.id);
        self.dispatch(label, Usage::of(self.planner, function), threads, arguments, |shader, arguments| {
            shader.enter_workgroup(declared.workgroup);
            Body::call(shader, function, shader.with_builtins(function, arguments)?).map(drop)
        })
    }
}
