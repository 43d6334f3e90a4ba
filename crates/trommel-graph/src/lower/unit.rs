//! A kernel that is being written: its memories, and its way to the state.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use trommel_ir::{Access, Divergence, MemoryId, Stage, Statement};

use super::builder::{Builder, Expr, Var, ids};
use super::value::{SMALL, Storage, Val};
use super::{Outcome, Planner, Signature, fault};
use crate::plan::{Command, Fact, PARAMETERS, Pass, STATE};
use crate::{FaultKind, limits};

/// The resources that some code reads and writes.
#[derive(Clone, Debug, Default)]
pub(super) struct Usage {
    pub read: BTreeSet<usize>,
    pub written: BTreeSet<usize>,
    /// If it uses workgroup memory or barriers, or must have whole workgroups for another reason, their size.
    pub workgroup: Option<[u32; 3]>,
}

impl Usage {
    pub fn new(read: &[usize], written: &[usize]) -> Usage {
        Usage { read: read.iter().copied().collect(), written: written.iter().copied().collect(), workgroup: None }
    }

    pub fn of(planner: &Planner<'_>, function: usize) -> Usage {
        let signature = planner.document.signatures.get(function).and_then(Option::as_ref);
        signature.map(|signature| signature.usage.clone()).unwrap_or_default()
    }

    pub fn add(&mut self, other: &Usage) {
        self.read.extend(&other.read);
        self.written.extend(&other.written);
        self.workgroup = self.workgroup.or(other.workgroup);
    }
}

type Signatures = RefCell<Vec<Option<Signature>>>;

pub(super) struct Unit<'p> {
    pub planner: &'p Planner<'p>,
    pub builder: &'p Builder,
    /// None for the host.
    pub stage: Option<Stage>,
    /// While validating, it is noted as it is found.
    pub usage: RefCell<Usage>,
    /// The builtins of its stage.
    pub builtins: RefCell<FxHashMap<&'static str, Val<'p>>>,
    /// Whether the thread is one of those asked for. The others of a workgroup run too if they might meet a barrier.
    pub is_live: Cell<Expr<'p>>,
    /// Inside a loop that polls, the turns of the outermost one and of all inside it.
    pub turns: Cell<Option<Var<'p>>>,
    /// The memory of each resource that is used.
    pub memories: RefCell<FxHashMap<usize, MemoryId>>,
    /// The state for the host, and its parameters for a shader.
    pub first_memory: MemoryId,
    pub bindings: RefCell<Vec<usize>>,
    arguments: usize,
    captured: RefCell<Vec<usize>>,
    /// The place among the parameters of each run of the state, by its first word.
    captured_at: RefCell<FxHashMap<usize, usize>>,
    private_words: Cell<usize>,
    work_mark: Cell<usize>,
    signatures_so_far: Option<&'p Signatures>,
}

impl<'p> Unit<'p> {
    pub fn new(
        planner: &'p Planner<'p>,
        builder: &'p Builder,
        stage: Option<Stage>,
        usage: Usage,
        arguments: usize,
    ) -> Self {
        let (first_memory, binding) = match stage {
            Some(_) => (builder.memory("parameters", Access::Uniform { words: 0 }), PARAMETERS),
            None => (builder.memory("state", Access::Buffer { width: 1, is_written: true }), STATE),
        };
        Unit {
            planner,
            builder,
            stage,
            usage: usage.into(),
            builtins: RefCell::default(),
            is_live: builder.truth(true).into(),
            turns: Cell::new(None),
            memories: RefCell::default(),
            first_memory,
            bindings: vec![binding].into(),
            arguments,
            captured: RefCell::default(),
            captured_at: RefCell::default(),
            private_words: Cell::new(0),
            work_mark: Cell::new(0),
            signatures_so_far: None,
        }
    }

    pub fn host(planner: &'p Planner<'p>, builder: &'p Builder) -> Self {
        Unit::new(planner, builder, None, Usage::default(), 0)
    }

    pub fn checking(planner: &'p Planner<'p>, builder: &'p Builder, signatures: &'p Signatures) -> Self {
        Unit { signatures_so_far: Some(signatures), ..Unit::host(planner, builder) }
    }

    pub fn is_checking(&self) -> bool {
        self.signatures_so_far.is_some()
    }

    /// A function has none if it has a fault that hides its type.
    pub fn signature(&self, function: usize) -> Outcome<Signature> {
        let signature = match self.signatures_so_far {
            Some(known) => known.borrow()[function].clone(),
            None => self.planner.document.signatures[function].clone(),
        };
        signature.ok_or(None)
    }

    /// Counts the work so far against the limits, with some more that is about to be done.
    pub fn spend(&self, more: usize) -> Outcome<()> {
        if self.builder.deepest() > limits::NESTING {
            let message = format!("branches and loops may be nested {} deep", limits::NESTING);
            return Err(fault(FaultKind::TooLarge, message));
        }
        self.planner.spend(self.builder.work_since(&self.work_mark).saturating_add(more))
    }

    pub fn declare(&self, stem: &str, access: Access, binding: usize) -> MemoryId {
        self.bindings.borrow_mut().push(binding);
        self.builder.memory(stem, access)
    }

    /// A variable that starts with a value.
    pub fn storage(&self, value: &Val<'p>) -> Storage<'p> {
        let words = value.ty.words();
        if words <= SMALL {
            let variables = value.scalars().into_iter().map(|scalar| self.builder.variable(scalar)).collect();
            return Storage::Variables(value.ty.clone(), variables);
        }
        self.private_words.set(self.private_words.get() + words);
        let memory = self.declare("local", Access::Private { words: words as u32 }, 0);
        let storage = Storage::Memory(value.ty.clone(), memory, self.builder);
        storage.set(value);
        storage
    }

    /// Where some words of the state lie in the first memory.
    fn reach(&self, first: usize, words: usize) -> Expr<'p> {
        if self.stage.is_none() || words == 0 {
            return self.builder.word(first);
        }
        // A shader cannot see the state, so what it uses is copied into its parameters.
        let capture = || {
            let mut captured = self.captured.borrow_mut();
            captured.extend(first..first + words);
            self.arguments + captured.len() - words
        };
        self.builder.word(*self.captured_at.borrow_mut().entry(first).or_insert_with(capture))
    }

    pub fn state(&self, word: usize) -> Expr<'p> {
        self.builder.read(self.first_memory, self.reach(word, 1))[0]
    }

    pub fn fact(&self, resource: usize, fact: Fact) -> Expr<'p> {
        self.state(self.planner.layout.fact(resource, fact))
    }

    pub fn set_fact(&self, resource: usize, fact: Fact, value: Expr<'p>) {
        self.builder.write(self.first_memory, self.builder.word(self.planner.layout.fact(resource, fact)), &[value]);
    }

    pub fn input(&self, id: &str) -> Option<Val<'p>> {
        let (port, first) = &self.planner.layout.inputs[*self.planner.input_places.get(id)?];
        Some(Val::placed(&port.ty, self.first_memory, self.reach(*first, port.ty.words())))
    }

    pub fn command(&self, command: Command, words: &[Expr<'p>]) {
        self.builder.push(Statement::Call { number: self.planner.command(command), arguments: ids(words) });
    }

    pub fn finish(&self, label: String) -> Outcome<Pass> {
        self.spend(0)?;
        let mut kernel = self.builder.take();
        let captured = self.captured.take();
        let shared_words = |access| if let Access::Shared { words } = access { words as usize } else { 0 };
        let shared = kernel.memories.iter().map(|memory| shared_words(memory.access)).sum();
        let parameters = self.arguments + captured.len();
        let private_limit = if self.stage.is_some() { limits::THREAD_WORDS } else { limits::HOST_WORDS };
        for (what, words, limit) in [
            ("arguments and inputs", parameters, limits::UNIFORM_WORDS),
            ("workgroup memory", shared, limits::WORKGROUP_WORDS),
            ("large locals", self.private_words.get(), private_limit),
        ] {
            if words > limit {
                let message = format!("{label} has {words} numbers in its {what}, and the limit is {limit}");
                return Err(fault(FaultKind::TooLarge, message));
            }
        }
        if let Some(stage) = self.stage {
            kernel.stage = stage;
            kernel.memories[0].access = Access::Uniform { words: parameters.max(1) as u32 };
        }
        if self.usage.borrow().workgroup.is_some() && Divergence::of(&kernel, false).has_divergent_barrier() {
            let message =
                format!("in {label}, whether a barrier is reached may differ between the threads of a workgroup");
            return Err(fault(FaultKind::BadBarrier, message));
        }
        let kernel = kernel.verify().map_err(|bug| fault(FaultKind::Malformed, bug.to_string()))?;
        Ok(Pass { label, kernel, bindings: self.bindings.take(), captured })
    }
}
