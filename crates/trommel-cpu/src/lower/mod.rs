//! From a graph to a vector program.
//!
//! A 64-bit value takes two vectors. It is either *split* into low and high words, which suits comparing, selecting and
//! converting, or *whole*, as the values of the even and of the odd lanes, which suits arithmetic.

mod arrays;
mod doubles;
mod loops;
mod ops;
mod statements;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Graph, Node, NodeId, Op, Storage, Table, Type};

use crate::builder::{Builder, Truth};
use crate::elementary::{Detour, elementary};
use crate::expand::expand;
use crate::program::{Binary, Instruction, Program, Statement, Val};
use crate::{Blueprint, Error, Width};
pub(crate) use statements::{LANE_NUMBERS, Preload, THREAD, WORKGROUP, lower_kernel};

/// How closely singles follow the op table.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// Exponentials and logarithms are rough, and only for ordinary operands.
    Routine,
    /// The elementary functions are close for all operands.
    Shader,
    /// To the bit.
    Exact,
}

/// What a step does with a node of its blueprint.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Output {
    Stored,
    Counted,
    Marked,
}

/// How the lanes hold a node.
#[derive(Clone, Copy)]
enum Lanes {
    Truth(Truth),
    Word(Val),
    Split([Val; 2]),
    Whole([Val; 2]),
    /// An array or a loop, which lies in cells.
    InCells,
}

struct Lowering {
    graph: Graph,
    out: Builder,
    dialect: Dialect,
    preloads: Vec<Preload>,
    /// The nodes that have been computed, in order.
    defined: Vec<NodeId>,
    fixed: usize,
    stepped: usize,
    is_shared: bool,
    reads_in_order: bool,
    unmasked: Vec<NodeId>,
    values: FxHashMap<NodeId, Lanes>,
    /// The nodes that are the same in every lane.
    uniform: FxHashSet<NodeId>,
    /// The variables whose last value is used.
    used_after: FxHashSet<NodeId>,
    /// The cells of the variables of loops.
    cells: FxHashMap<NodeId, Vec<usize>>,
    /// For a variable of a branch, the variable of the loop around it whose cells it shares.
    lenders: FxHashMap<NodeId, NodeId>,
    /// The lanes that are in the loop being lowered, unless all are.
    active: Option<Truth>,
    storage: Storage,
    /// The first cell of each of its buffers.
    buffers: Vec<usize>,
    /// For a mask that compares 64-bit values, the same as a mask of each half.
    wide_masks: FxHashMap<Val, [Val; 2]>,
    table_starts: FxHashMap<Arc<Table>, usize>,
}

/// The program, and for each counter whether it counts the steps in which its condition fails.
pub(crate) fn lower(blueprint: Blueprint, width: Width) -> Result<(Program, Vec<bool>), Error> {
    let Blueprint {
        graph,
        fixed,
        stepped,
        is_shared,
        stored,
        counted,
        marked,
        unmasked,
        uniform,
        is_interleaved,
        marks_often,
        reads_in_order,
    } = blueprint;
    let program = Program {
        frame_vectors: fixed + counted.len(),
        input_stride: stepped * if is_shared { 1 } else { width.lanes() },
        output_stride: stored.len() * width.lanes(),
        tags: marked.len().max(1),
        marks_often,
        ..Program::default()
    };
    let mut lowering = Lowering {
        fixed,
        stepped,
        is_shared,
        reads_in_order,
        unmasked,
        ..Lowering::new(graph, program, width, Dialect::Routine)
    };
    let roots = [&stored[..], &counted, &marked].concat();
    lowering.uniform.extend(uniform);
    lowering.survey(&roots);
    if is_interleaved {
        lowering.compute(&roots)?;
    }
    let mut counts_failures = vec![false; counted.len()];
    let mut outputs = Vec::new();
    for (kind, nodes) in [(Output::Stored, stored), (Output::Counted, counted), (Output::Marked, marked)] {
        outputs.extend(nodes.into_iter().enumerate().map(|(place, node)| (node, kind, place)));
    }
    // Each output is dealt with as soon as it is known, which frees its register.
    outputs.sort_unstable();
    for (node, kind, place) in outputs {
        lowering.compute(&[node])?;
        let value = lowering.values[&node];
        let out = &mut lowering.out;
        let statement = match (kind, value) {
            (Output::Stored, Lanes::Word(word)) => Statement::Store(place, word),
            (Output::Counted, Lanes::Truth(truth)) => {
                let before = out.vector(Instruction::Read(fixed + place));
                let one = out.word(1);
                let after = out.binary(Binary::Add, before, one);
                counts_failures[place] = truth.is_negated;
                Statement::Write(fixed + place, out.select(Truth { is_negated: false, ..truth }, after, before))
            }
            (Output::Marked, Lanes::Truth(truth)) => Statement::Mark(place, out.mask(truth)),
            _ => return Err(Error::Blueprint("only a word can be stored, and only a bool counted or marked")),
        };
        out.push(statement);
    }
    Ok((lowering.out.finish(), counts_failures))
}

impl Lowering {
    fn new(graph: Graph, program: Program, width: Width, dialect: Dialect) -> Lowering {
        Lowering {
            graph,
            out: Builder::new(program, width, dialect != Dialect::Exact),
            dialect,
            preloads: Vec::new(),
            defined: Vec::new(),
            fixed: 0,
            stepped: 0,
            is_shared: false,
            reads_in_order: false,
            unmasked: Vec::new(),
            values: FxHashMap::default(),
            uniform: FxHashSet::default(),
            used_after: FxHashSet::default(),
            cells: FxHashMap::default(),
            lenders: FxHashMap::default(),
            active: None,
            storage: Storage::default(),
            buffers: Vec::new(),
            wide_masks: FxHashMap::default(),
            table_starts: FxHashMap::default(),
        }
    }

    /// Finds what the loops and the arrays behind all the outputs need.
    fn survey(&mut self, outputs: &[NodeId]) {
        for id in self.graph.needed_with_bodies(outputs) {
            if let Node::Exit(repeat, place) = self.graph[id]
                && let Node::Loop(repeat) = &self.graph[repeat]
            {
                self.used_after.insert(repeat.variables[place as usize]);
            }
        }
        self.storage = Storage::new(&self.graph, outputs);
        for buffer in &self.storage.buffers {
            self.buffers.push(self.out.program.frame_vectors);
            self.out.program.frame_vectors += buffer.length as usize * buffer.ty.words();
        }
    }

    fn expand(&mut self, op: Op, operands @ [a, b, _]: [NodeId; 3], to: Type) -> Result<Option<NodeId>, Error> {
        Ok(match self.dialect {
            _ if self.graph.ty(a) != Type::F32 => expand(&mut self.graph, op, operands, to),
            Dialect::Routine => expand(&mut self.graph, op, operands, to),
            Dialect::Shader => {
                let Some((node, detour)) = elementary(&mut self.graph, op, a, b) else { return Ok(None) };
                // What is fixed is computed only once, where a branch would bring it and all its users into the step.
                let is_fixed = |id| matches!(self.values[&id], Lanes::Word(word) if self.out.is_fixed(word));
                if let Some(detour) = detour.filter(|_| !is_fixed(a) || !is_fixed(b)) {
                    self.detour(&detour)?;
                }
                Some(node)
            }
            Dialect::Exact => matches!(op, Op::Min | Op::Max).then(|| self.graph.float_extreme(op, a, [b; 2])),
        })
    }

    /// Computes the selects of a detour, with a jump over their rare side. Their values leave the branch in cells.
    fn detour(&mut self, Detour { condition, selects }: &Detour) -> Result<(), Error> {
        let is_known = selects.iter().all(|(select, _)| self.values.contains_key(select));
        if is_known || self.graph.value(*condition).is_some() {
            return Ok(());
        }
        let mut cells = Vec::new();
        for &(_, usual) in selects {
            self.compute(&[usual])?;
            let cell = self.out.new_cell();
            self.write(&[cell], self.values[&usual]);
            cells.push(cell);
        }
        self.compute(&[*condition])?;
        let is_rare = self.out.mask(self.truth(*condition));
        let scope = self.defined.len();
        self.out.open_branch(is_rare);
        for (&(select, _), &cell) in selects.iter().zip(&cells) {
            self.compute(&[select])?;
            self.write(&[cell], self.values[&select]);
        }
        self.forget_since(scope);
        self.out.close_branch();
        for (&(select, _), cell) in selects.iter().zip(cells) {
            let value = self.read(self.graph.ty(select), &[cell]);
            self.values.insert(select, value);
            self.defined.push(select);
        }
        Ok(())
    }

    fn forget_since(&mut self, scope: usize) {
        for id in self.defined.drain(scope..) {
            self.values.remove(&id);
        }
    }

    fn truth(&self, id: NodeId) -> Truth {
        let Lanes::Truth(truth) = self.values[&id] else { unreachable!("the verifier wants a bool") };
        truth
    }

    fn compute(&mut self, roots: &[NodeId]) -> Result<(), Error> {
        for id in self.graph.needed_past(roots, |id| self.values.contains_key(&id)) {
            let earlier_users = self.storage.earlier_users(id).to_vec();
            self.compute(&earlier_users)?;
            let ty = self.graph.ty(id);
            let value = match self.graph[id].clone() {
                _ if ty == Type::I128 => return Err(Error::Blueprint("a lane cannot hold an i128")),
                // Expanding an op may have needed a later node.
                _ if self.values.contains_key(&id) => continue,
                Node::Const(value) if ty == Type::Bool => Lanes::Truth(self.out.truth(value.as_bool())),
                Node::Const(value) => {
                    let words: Vec<_> = value.to_words(ty).map(|word| self.out.word(word)).collect();
                    self.joined(ty, &words)
                }
                Node::Input(number) => self.input(number as usize, ty)?,
                Node::Lookup(table, index) => self.lookup(&table, index),
                Node::Apply(op, operands) => match self.expand(op, operands, ty)? {
                    Some(expanded) => {
                        self.compute(&[expanded])?;
                        self.values[&expanded]
                    }
                    None => self.apply(op, operands, ty),
                },
                Node::Loop(repeat) => self.repeat(&repeat)?,
                Node::Exit(repeat, place) => self.exit(repeat, place as usize),
                Node::Array(items) => self.array(id, &items),
                Node::Item([array, index]) => self.item(array, index),
                Node::Store(operands) => self.store(id, operands),
                Node::Load(memory, index) if self.dialect != Dialect::Routine => Lanes::Word(self.load(memory, index)),
                Node::Load(..) | Node::Provided(_) => {
                    return Err(Error::Blueprint("a routine has no memories or statements"));
                }
            };
            self.define(id, value);
        }
        Ok(())
    }

    fn define(&mut self, id: NodeId, value: Lanes) {
        let is_uniform = match self.graph[id] {
            Node::Const(_) => true,
            Node::Input(number) => self.is_shared && number as usize >= self.fixed,
            Node::Apply(..) | Node::Lookup(..) => self.graph.operands(id).all(|it| self.uniform.contains(&it)),
            Node::Load(..) | Node::Provided(_) | Node::Loop(_) | Node::Exit(..) => false,
            Node::Array(_) | Node::Item(_) | Node::Store(_) => false,
        };
        if is_uniform {
            self.uniform.insert(id);
        }
        self.values.insert(id, value);
        self.defined.push(id);
    }

    fn input(&mut self, number: usize, ty: Type) -> Result<Lanes, Error> {
        let instruction = match number.checked_sub(self.fixed) {
            _ if number >= self.fixed + self.stepped || ty.bits() != 32 => {
                return Err(Error::Blueprint("an input is not a declared word"));
            }
            None => Instruction::Fixed(number),
            Some(place) if self.is_shared => Instruction::Shared(place),
            Some(place) => Instruction::PerLane(place),
        };
        Ok(Lanes::Word(self.out.vector(instruction)))
    }

    /// A value from the words that hold it in memory.
    fn joined(&mut self, ty: Type, words: &[Val]) -> Lanes {
        match *words {
            [word] if ty == Type::Bool => {
                let zero = self.out.word(0);
                Lanes::Truth(self.out.compare(Binary::GreaterSigned, word, zero))
            }
            [low, high] => Lanes::Split([low, high]),
            _ => Lanes::Word(words[0]),
        }
    }

    fn words(&mut self, value: Lanes) -> Vec<Val> {
        match value {
            Lanes::Truth(truth) => {
                let [zero, one] = [0, 1].map(|bits| self.out.word(bits));
                vec![self.out.select(truth, one, zero)]
            }
            Lanes::Word(word) => vec![word],
            Lanes::Split(words) => words.to_vec(),
            Lanes::Whole(halves) => self.out.transposed(halves).to_vec(),
            Lanes::InCells => unreachable!("only a scalar has words"),
        }
    }

    fn word(&mut self, id: NodeId) -> Val {
        self.words(self.values[&id])[0]
    }

    /// A node as 64-bit lanes. A word is extended with zeros.
    fn whole(&mut self, id: NodeId) -> [Val; 2] {
        self.halves(self.values[&id])
    }

    fn halves(&mut self, value: Lanes) -> [Val; 2] {
        if let Lanes::Whole(halves) = value {
            return halves;
        }
        let words = self.words(value);
        let zero = self.out.word(0);
        self.out.transposed([words[0], words.get(1).copied().unwrap_or(zero)])
    }

    /// Whether an index is not scrambled by its last operations, as that of a cipher's table is.
    fn is_plain_sum(&self, index: NodeId) -> bool {
        match self.graph[index] {
            Node::Apply(Op::Min | Op::Max | Op::Cast | Op::Mul, [inner, ..]) => self.is_plain_sum(inner),
            Node::Apply(op, _) => matches!(op, Op::Add | Op::Sub | Op::Select),
            _ => matches!(self.graph[index], Node::Input(_)),
        }
    }

    fn lookup(&mut self, table: &Arc<Table>, index: NodeId) -> Lanes {
        let ty = table.ty();
        let length = table.values().len();
        let tables = &mut self.out.program.tables;
        let start = *self.table_starts.entry(table.clone()).or_insert_with(|| {
            let column = |word| table.values().iter().filter_map(move |value| value.to_words(ty).nth(word));
            tables.extend((0..ty.words()).flat_map(column));
            tables.len() - ty.words() * length
        });
        // The graph trusts the declared bounds of its inputs, but memory safety cannot.
        let is_uniform = self.uniform.contains(&index);
        let is_orderly = self.reads_in_order && self.is_plain_sum(index);
        let index = self.word(index);
        let last = self.out.word(length as u32 - 1);
        let index = self.out.binary(Binary::MinUnsigned, index, last);
        let read = |word: usize| {
            let start = start + word * length;
            let instruction = match (is_uniform, is_orderly) {
                (true, _) => Instruction::Entry(start, [index]),
                (false, true) => Instruction::OrderlyGather(start, [index, self.out.vector(Instruction::LaneNumbers)]),
                (false, false) => Instruction::Gather(start, [index]),
            };
            self.out.vector(instruction)
        };
        let words: Vec<_> = (0..ty.words()).map(read).collect();
        match words[..] {
            [low, high] if is_uniform => Lanes::Whole([self.out.binary(Binary::Interleave, low, high); 2]),
            _ => self.joined(ty, &words),
        }
    }

    fn read(&mut self, ty: Type, cells: &[usize]) -> Lanes {
        let words: Vec<_> = cells.iter().map(|&cell| self.out.vector(Instruction::Read(cell))).collect();
        self.joined(ty, &words)
    }

    fn write(&mut self, cells: &[usize], value: Lanes) {
        let words = self.words(value);
        for (&cell, word) in cells.iter().zip(words) {
            self.out.push(Statement::Write(cell, word));
        }
    }
}
