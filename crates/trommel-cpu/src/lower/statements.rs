//! From the statements of a kernel to a vector program, with a lane for each thread.
//!
//! A value that does not vary is the same in every lane, also in those that are switched off. No block is entered, and
//! no memory touched, with all lanes off.

use trommel_ir::{
    Access, Builtin, Divergence, Kernel, MemoryId, NodeId, Statement as KernelStatement, Type, VariableId,
};

use super::{Dialect, Lanes, Lowering};
use crate::builder::Truth;
use crate::host::HostOp;
use crate::program::{Binary, Instruction, Memory, Program, Shift, Site, Statement, Val};
use crate::{Error, Width};

/// The first vectors of a kernel's frame. The first of all holds the address of a `Context`.
pub(crate) const LANE_NUMBERS: usize = 1;
pub(crate) const THREAD: usize = 2;
/// The workgroup's place along three axes, and then its number.
pub(crate) const WORKGROUP: usize = 3;
const SCRATCH: usize = 7;
const RESERVED: usize = SCRATCH + 2;

/// The most operations that are done in all lanes sooner than jumped over. A jump may be mispredicted, and empties the
/// registers.
const SHORT_BRANCH: usize = 16;

/// A vector of the frame that must hold a word of a uniform memory in every lane.
pub(crate) struct Preload {
    pub place: usize,
    pub memory: MemoryId,
    pub index: usize,
}

struct Statements<'a> {
    kernel: &'a Kernel,
    divergence: Divergence,
    values: Lowering,
    /// The lanes that are on, unless that is all of them.
    mask: Option<Truth>,
    /// The cells of each variable, once it has been set.
    cells: Vec<Vec<usize>>,
}

pub(crate) fn lower_kernel(kernel: &Kernel, width: Width, is_alone: bool) -> Result<(Program, Vec<Preload>), Error> {
    let program = Program { frame_vectors: RESERVED, tags: 1, ..Program::default() };
    let dialect = if is_alone { Dialect::Exact } else { Dialect::Shader };
    let mut lowering = Statements {
        kernel,
        divergence: if is_alone { Divergence::none(kernel) } else { Divergence::of(kernel, true) },
        values: Lowering::new(kernel.graph.clone(), program, width, dialect),
        mask: None,
        cells: vec![Vec::new(); kernel.variables.len()],
    };
    let out = &mut lowering.values.out;
    let thread = out.vector(Instruction::Read(THREAD));
    let threads = out.word(kernel.threads);
    let lanes = width.lanes() as u32;
    if !is_alone && !kernel.threads.is_multiple_of(lanes) {
        lowering.mask = Some(out.compare(Binary::GreaterSigned, threads, thread));
    }
    lowering.block(&kernel.body, None)?;
    // The next step runs the next vector of threads.
    let out = &mut lowering.values.out;
    let thread = out.vector(Instruction::Read(THREAD));
    let statement = out.word(lanes);
    let next = out.binary(Binary::Add, thread, statement);
    out.push(Statement::Write(THREAD, next));
    Ok((lowering.values.out.finish(), lowering.values.preloads))
}

impl Statements<'_> {
    /// If the block is that of a loop, `running` may be a cell for the lanes that have not left it.
    fn block(&mut self, statements: &[KernelStatement], running: Option<usize>) -> Result<(), Error> {
        for statement in statements {
            self.values.compute(&statement.operands())?;
            match statement {
                KernelStatement::If { condition, body } if matches!(body[..], [KernelStatement::Break]) => {
                    self.leave_if(*condition, running)
                }
                _ => self.statement(statement)?,
            }
        }
        Ok(())
    }

    fn narrowed(&mut self, truth: Truth) -> Truth {
        self.mask.map_or(truth, |mask| self.values.out.and(mask, truth))
    }

    fn leave_if(&mut self, condition: NodeId, running: Option<usize>) {
        let mut stays = !self.values.truth(condition);
        if let Some(cell) = running.filter(|_| self.divergence.varies(condition)) {
            stays = self.narrowed(stays);
            self.mask = Some(stays);
            self.values.write(&[cell], Lanes::Truth(stays));
        }
        let stays = self.values.out.mask(stays);
        self.values.out.push(Statement::ExitUnless(stays));
    }

    fn repeat(&mut self, body: &[KernelStatement]) -> Result<(), Error> {
        let diverges = |statement: &KernelStatement| {
            let KernelStatement::If { condition, body } = statement else { return false };
            matches!(body[..], [KernelStatement::Break]) && self.divergence.varies(*condition)
        };
        let outer = self.mask;
        let running = body.iter().any(diverges).then(|| self.values.out.new_cell());
        if let Some(cell) = running {
            let all = outer.unwrap_or_else(|| self.values.out.truth(true));
            self.values.write(&[cell], Lanes::Truth(all));
        }
        self.values.out.open_loop();
        if let Some(Lanes::Truth(mask)) = running.map(|cell| self.values.read(Type::Bool, &[cell])) {
            self.mask = Some(mask);
        }
        let scope = self.values.defined.len();
        self.block(body, running)?;
        self.values.forget_since(scope);
        self.values.out.close_loop();
        self.mask = outer;
        Ok(())
    }

    /// The operations of a block that only computes and changes variables.
    fn plain_cost(&self, body: &[KernelStatement]) -> Option<usize> {
        let is_plain =
            body.iter().all(|statement| matches!(statement, KernelStatement::Get { .. } | KernelStatement::Set { .. }));
        let roots: Vec<_> = is_plain.then(|| body.iter().flat_map(KernelStatement::operands).collect())?;
        Some(self.values.graph.needed_past(&roots, |id| self.values.values.contains_key(&id)).len())
    }

    fn branch(&mut self, condition: NodeId, body: &[KernelStatement]) -> Result<(), Error> {
        let outer = self.mask;
        let mut taken = self.values.truth(condition);
        let varies = self.divergence.varies(condition);
        if varies {
            taken = self.narrowed(taken);
            self.mask = Some(taken);
        }
        if varies && self.plain_cost(body).is_some_and(|cost| cost <= SHORT_BRANCH) {
            self.block(body, None)?;
        } else {
            let taken = self.values.out.mask(taken);
            let scope = self.values.defined.len();
            self.values.out.open_branch(taken);
            self.block(body, None)?;
            self.values.forget_since(scope);
            self.values.out.close_branch();
        }
        self.mask = outer;
        Ok(())
    }

    fn set(&mut self, variable: VariableId, value: NodeId) {
        let mut words = self.values.words(self.values.values[&value]);
        let cells = &mut self.cells[variable.0];
        let out = &mut self.values.out;
        if cells.is_empty() {
            cells.extend(words.iter().map(|_| out.new_cell()));
        } else if let Some(mask) = self.mask.filter(|_| self.divergence.is_masked(variable)) {
            for (word, &cell) in words.iter_mut().zip(&*cells) {
                let before = out.vector(Instruction::Read(cell));
                *word = out.select(mask, *word, before);
            }
        }
        for (&cell, word) in cells.iter().zip(words) {
            out.push(Statement::Write(cell, word));
        }
    }

    /// Where a word of an element lies. The private words of a vector's threads are interleaved.
    fn locate(&mut self, memory: MemoryId, index: NodeId, word: usize) -> (Site, Val) {
        let declared = &self.kernel.memories[memory.0];
        let at = self.values.word(index);
        let is_interleaved =
            matches!(declared.access, Access::Private { .. }) && self.values.dialect == Dialect::Shader;
        let out = &mut self.values.out;
        let (stride, offset) = if is_interleaved {
            (out.width.lanes(), out.vector(Instruction::Fixed(LANE_NUMBERS)))
        } else {
            (declared.width(), out.word(word as u32))
        };
        let first = out.shift(Shift::Left32, at, stride.ilog2());
        let site = Site {
            memory: Memory::Kernel(memory.0),
            varies: is_interleaved || self.divergence.varies(index),
            scratch: SCRATCH,
        };
        (site, out.binary(Binary::Add, first, offset))
    }

    fn lanes_on(&mut self) -> Truth {
        self.mask.unwrap_or_else(|| self.values.out.truth(true))
    }

    /// Calls the host with these vectors in cells, and returns the first cell.
    fn call(&mut self, vectors: &[Val], op: impl FnOnce(usize) -> HostOp) -> usize {
        let out = &mut self.values.out;
        let first = out.program.frame_vectors;
        for &vector in vectors {
            let cell = out.new_cell();
            out.push(Statement::Write(cell, vector));
        }
        out.call(op(first));
        first
    }

    fn statement(&mut self, statement: &KernelStatement) -> Result<(), Error> {
        let lanes = self.values.out.width.lanes();
        let results = match *statement {
            KernelStatement::Builtin { builtin, .. } => vec![self.values.out.vector(match builtin {
                Builtin::Thread => Instruction::Read(THREAD),
                Builtin::WorkgroupAlong(axis @ ..3) => Instruction::Fixed(WORKGROUP + axis),
                Builtin::Workgroup => Instruction::Fixed(WORKGROUP + 3),
                Builtin::WorkgroupAlong(_)
                | Builtin::SubgroupLane
                | Builtin::Vertex
                | Builtin::Position(_)
                | Builtin::FrontFacing
                | Builtin::Smooth(_)
                | Builtin::Flat(_) => return Err(Error::Blueprint("a builtin needs a GPU")),
            })],
            KernelStatement::Get { variable, result } => {
                if self.cells[variable.0].is_empty() {
                    return Err(Error::Blueprint("a variable is read before it is set"));
                }
                let value = self.values.read(self.kernel.variables[variable.0], &self.cells[variable.0]);
                self.values.values.insert(result, value);
                return Ok(());
            }
            KernelStatement::Read { memory, index, ref results } => {
                let fetch = |word| {
                    let (site, at) = self.locate(memory, index, word);
                    self.values.fetch(site, at)
                };
                (0..results.len()).map(fetch).collect()
            }
            KernelStatement::Atomic { update, memory, index, value, .. } => {
                let is_on = self.lanes_on();
                let vectors =
                    [self.values.word(value), self.values.word(index), self.values.words(Lanes::Truth(is_on))[0]];
                let cell = self.call(&vectors, |first_cell| HostOp::Atomic { update, memory, first_cell, lanes });
                vec![self.values.out.vector(Instruction::Read(cell))]
            }
            KernelStatement::Compute(_) => Vec::new(),
            KernelStatement::Set { variable, value } => {
                self.set(variable, value);
                Vec::new()
            }
            KernelStatement::Write { memory, index, ref values } => {
                self.write(memory, index, values);
                Vec::new()
            }
            KernelStatement::Call { number, ref arguments } => {
                let vectors: Vec<_> = arguments.iter().map(|&id| self.values.word(id)).collect();
                self.call(&vectors, |first| HostOp::Pause(Some((number, first..first + vectors.len()))));
                Vec::new()
            }
            KernelStatement::Barrier => {
                self.call(&[], |_| HostOp::Pause(None));
                Vec::new()
            }
            KernelStatement::If { condition, ref body } => return self.branch(condition, body),
            KernelStatement::Loop(ref body) => return self.repeat(body),
            KernelStatement::Break => return Err(Error::Blueprint("a break is not alone in a branch of its loop")),
            KernelStatement::ReadTexel { .. }
            | KernelStatement::WriteTexel { .. }
            | KernelStatement::Emit(_)
            | KernelStatement::SubgroupAdd { .. } => {
                return Err(Error::Blueprint("a statement needs a GPU"));
            }
        };
        self.values.values.extend(statement.results().iter().copied().zip(results.into_iter().map(Lanes::Word)));
        Ok(())
    }

    fn write(&mut self, memory: MemoryId, index: NodeId, values: &[NodeId]) {
        for (word, &value) in values.iter().enumerate() {
            let (mut site, at) = self.locate(memory, index, word);
            let is_on = self.lanes_on();
            site.varies |= self.divergence.varies(value);
            let value = self.values.word(value);
            let out = &mut self.values.out;
            let operands = [at, out.vector(Instruction::Fixed(LANE_NUMBERS)), value, out.mask(is_on)];
            out.push(Statement::Put(site, operands));
        }
    }
}

impl Lowering {
    fn fetch(&mut self, site: Site, index: Val) -> Val {
        let lanes = self.out.vector(Instruction::Fixed(LANE_NUMBERS));
        self.out.vector(Instruction::Fetch(site, [index, lanes]))
    }

    /// A word of a memory that does not change.
    pub(super) fn load(&mut self, memory: MemoryId, index: NodeId) -> Val {
        let Some(index) = self.graph.value(index) else {
            let index = self.word(index);
            return self.fetch(Site { memory: Memory::Kernel(memory.0), varies: true, scratch: SCRATCH }, index);
        };
        let index = index.as_int() as usize;
        let earlier = self.preloads.iter().find(|it| (it.memory, it.index) == (memory, index)).map(|it| it.place);
        let place = earlier
            .unwrap_or_else(|| self.preloads.push_mut(Preload { place: self.out.new_cell(), memory, index }).place);
        self.out.vector(Instruction::Fixed(place))
    }
}
