//! Compute shaders, and the host code that starts them.
//!
//! Unless threads cooperate, the workgroups that run need not be those that a document declares. They are shaped for the
//! back end, and the builtins are computed from a thread's place in the grid.

use std::array::from_fn;

use trommel_ir::{Builtin, Stage};

use super::body::Body;
use super::pen::{N, Pen};
use super::unit::{Unit, Usage};
use super::value::Val;
use super::{Outcome, Planner, fault};
use crate::plan::Command;
use crate::types::Ty;
use crate::{FaultKind, limits};

/// The parameters before the arguments: the threads, and the first workgroup, along each axis.
const GRID_WORDS: usize = 6;

impl Planner<'_> {
    fn workgroup(&self, usage: &Usage, threads: [N<'_>; 3]) -> Outcome<[u32; 3]> {
        let is_line = threads[1..].iter().all(|count| count.constant() == Some(1.0));
        let own = if is_line {
            [256, 1, 1]
        } else if self.target.is_gpu {
            [16, 16, 1]
        } else {
            [32, 8, 1]
        };
        let shape = usage.workgroup.unwrap_or(own);
        let too_many = || {
            fault(
                FaultKind::TooLarge,
                format!("threads that cooperate come in workgroups of at most {}", limits::WORKGROUP_THREADS),
            )
        };
        (shape.iter().product::<u32>() <= limits::WORKGROUP_THREADS).then_some(shape).ok_or_else(too_many)
    }
}

impl<'p> Unit<'p> {
    fn parameter(&self, word: usize) -> N<'p> {
        self.pen.read(self.first_memory, self.pen.word(word))[0]
    }

    /// The place of the running workgroup along an axis.
    pub fn workgroup_place(&self, axis: usize) -> N<'p> {
        self.parameter(3 + axis) + self.pen.builtin(Builtin::WorkgroupAlong(axis))
    }

    /// The place of the thread in its grid.
    pub fn thread(&self) -> [N<'p>; 3] {
        let words = self.builtins.borrow()["global_invocation_id"].words();
        from_fn(|axis| words[axis])
    }

    /// Sets the builtins of the grid, and says whether the thread lies in it.
    fn enter_grid(&self, shape: [u32; 3]) -> N<'p> {
        let (thread, counts) = (self.pen.builtin(Builtin::Thread), from_fn::<_, 3, _>(|axis| self.parameter(axis)));
        let local = [thread % shape[0], thread / shape[0] % shape[1], thread / (shape[0] * shape[1])];
        let place: [_; 3] = from_fn(|axis| self.workgroup_place(axis) * shape[axis] + local[axis]);
        self.builtins.borrow_mut().extend([
            ("global_invocation_id", Val::of(place.map(N::int))),
            ("output_size", Val::of(counts.map(N::int))),
            (
                "normalized_global_invocation_id",
                Val::of((0..3).map(|axis| (place[axis].int().float() + 0.5) / counts[axis].int().float())),
            ),
        ]);
        place[0].lt(counts[0]) & place[1].lt(counts[1]) & place[2].lt(counts[2])
    }

    /// Sets the builtins of workgroups of a declared size.
    pub fn enter_workgroup(&self, size: [u32; 3]) {
        let (place, is_real) = (self.thread(), self.usage.borrow().workgroup.is_some());
        let local: [_; 3] = from_fn(|axis| place[axis] % size[axis]);
        // That of a real workgroup is known to be the same for all its threads.
        let group =
            (0..3).map(|axis| if is_real { self.workgroup_place(axis) } else { place[axis] / size[axis] }.int());
        let builtins = [
            ("local_invocation_id", Val::of(local.map(N::int))),
            ("local_invocation_index", Val::of([((local[2] * size[1] + local[1]) * size[0] + local[0]).int()])),
            ("workgroup_id", Val::of(group)),
            (
                "num_workgroups",
                Val::of((0..3).map(|axis| ((self.parameter(axis) + (size[axis] - 1)) / size[axis]).int())),
            ),
        ];
        self.builtins.borrow_mut().extend(builtins);
    }

    /// Runs a shader for every point of a grid, whose sides are words below 2^31. Shaders with one label, for arguments of
    /// the same types, must be the same.
    pub fn dispatch(
        &self,
        label: String,
        usage: Usage,
        threads: [N<'p>; 3],
        arguments: &[Val<'p>],
        write: impl for<'s> FnOnce(&'s Unit<'s>, Vec<Val<'s>>) -> Outcome<()>,
    ) -> Outcome<()> {
        if self.is_checking() {
            return Ok(());
        }
        let (planner, shape) = (self.planner, self.planner.workgroup(&usage, threads)?);
        let types: Vec<Ty> = arguments.iter().map(|argument| argument.ty.clone()).collect();
        let pass = planner.once(
            format!("{label} {shape:?} {:?}", types.iter().map(Ty::to_string).collect::<Vec<_>>()),
            || {
                let (pen, cooperates, words) = (
                    Pen::new(shape.iter().product()),
                    usage.workgroup.is_some(),
                    types.iter().map(Ty::words).sum::<usize>(),
                );
                let shader = Unit::new(planner, &pen, Some(Stage::Compute), usage, GRID_WORDS + words);
                let firsts =
                    types.iter().scan(GRID_WORDS, |next, ty| Some(std::mem::replace(next, *next + ty.words())));
                let arguments = types
                    .iter()
                    .zip(firsts)
                    .map(|(ty, first)| Val::placed(ty, shader.first_memory, pen.word(first)))
                    .collect();
                let is_inside = shader.enter_grid(shape);
                let runs = if cooperates { shader.is_live.replace(is_inside) } else { is_inside };
                pen.when(runs, || write(&shader, arguments)).transpose()?;
                planner.add_pass(shader.finish(label.clone())?)
            },
        )?;
        let groups = from_fn(|axis| (threads[axis] + (shape[axis] - 1)) / shape[axis]);
        let words: Vec<_> = arguments.iter().flat_map(Val::words).collect();
        self.in_blocks(groups, &mut Vec::new(), &|firsts| {
            let counts = (0..3).map(|axis| (groups[axis] - firsts[axis]).min(limits::GROUPS_ALONG_AXIS));
            self.command(
                Command::Dispatch { pass },
                &counts.chain(threads).chain(firsts.iter().copied()).chain(words.iter().copied()).collect::<Vec<_>>(),
            );
        });
        Ok(())
    }

    /// Cuts a grid of workgroups into blocks that a GPU accepts, and runs some code with the corner of each.
    fn in_blocks(&self, groups: [N<'p>; 3], firsts: &mut Vec<N<'p>>, run: &dyn Fn(&[N<'p>])) {
        let Some(&count) = groups.get(firsts.len()) else { return run(firsts) };
        self.pen.count_to((count + (limits::GROUPS_ALONG_AXIS - 1)) / limits::GROUPS_ALONG_AXIS, |block| {
            firsts.push(block * limits::GROUPS_ALONG_AXIS);
            self.in_blocks(groups, firsts, run);
            firsts.pop();
        });
    }

    pub fn dispatch_function(&self, function: usize, threads: [N<'p>; 3], arguments: &[Val<'p>]) -> Outcome<()> {
        let declared = &self.planner.document.functions[function];
        self.dispatch(
            format!("the shader {:?}", declared.id),
            Usage::of(self.planner, function),
            threads,
            arguments,
            |shader, arguments| {
                shader.enter_workgroup(declared.workgroup);
                Body::call(shader, function, shader.with_builtins(function, arguments)?).map(drop)
            },
        )
    }
}
