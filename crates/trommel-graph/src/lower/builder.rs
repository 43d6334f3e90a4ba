//! Writing a kernel with Rust's operators. The builder remembers what variables and read-only memories hold
//! (store-to-load forwarding), so that constants fold through them and nothing is read twice.

use std::cell::{Cell, RefCell};
use std::ops;

use rustc_hash::FxHashMap;
use trommel_ir::{
    Access, Builtin, Kernel, KernelBuilder, MemoryId, NodeId, Op, Statement, Type, Update, Value, VariableId,
};

/// The depth and the number of a block.
type Scope = (usize, usize);
/// A memory, and an index or two coordinates.
type Reading = (MemoryId, [NodeId; 2]);

pub(super) struct Builder {
    kernel: RefCell<KernelBuilder>,
    memories: RefCell<Vec<Access>>,
    open: RefCell<Vec<usize>>,
    /// The depth of the innermost loop's body. Variables may have changed since anything outside it.
    loop_depth: Cell<usize>,
    /// The operations and statements asked for, which also numbers the blocks.
    work: Cell<usize>,
    deepest: Cell<usize>,
    variables: RefCell<FxHashMap<VariableId, (Scope, NodeId)>>,
    readings: RefCell<FxHashMap<Reading, (Scope, Vec<NodeId>)>>,
}

/// A node.
#[derive(Clone, Copy)]
pub(super) struct Expr<'p> {
    pub id: NodeId,
    pub builder: &'p Builder,
}

/// A variable.
#[derive(Clone, Copy)]
pub(super) struct Var<'p>(VariableId, &'p Builder);

impl Builder {
    pub fn new(threads: u32) -> Builder {
        Builder {
            kernel: KernelBuilder::new(threads).into(),
            open: vec![0].into(),
            memories: RefCell::default(),
            variables: RefCell::default(),
            readings: RefCell::default(),
            loop_depth: Cell::new(0),
            work: Cell::new(0),
            deepest: Cell::new(0),
        }
    }

    pub fn take(&self) -> Kernel {
        let mut kernel = self.kernel.replace(KernelBuilder::new(1)).finish();
        kernel.prune();
        kernel.hoist();
        kernel
    }

    /// The work since this was last asked.
    pub fn work_since(&self, mark: &Cell<usize>) -> usize {
        self.work.get() - mark.replace(self.work.get())
    }

    pub fn deepest(&self) -> usize {
        self.deepest.get()
    }

    fn with<T>(&self, write: impl FnOnce(&mut KernelBuilder) -> T) -> T {
        self.work.set(self.work.get() + 1);
        write(&mut self.kernel.borrow_mut())
    }

    fn node(&self, make: impl FnOnce(&mut KernelBuilder) -> NodeId) -> Expr<'_> {
        Expr { id: self.with(make), builder: self }
    }

    pub fn push(&self, statement: Statement) {
        self.with(|kernel| kernel.push(statement));
    }

    pub fn number(&self, ty: Type, value: f64) -> Expr<'_> {
        self.node(|kernel| if ty.is_float() { kernel.float(ty, value) } else { kernel.int(ty, value as i128) })
    }

    pub fn float(&self, value: f64) -> Expr<'_> {
        self.number(Type::F32, value)
    }

    pub fn int(&self, value: i32) -> Expr<'_> {
        self.number(Type::I32, value.into())
    }

    pub fn word(&self, value: usize) -> Expr<'_> {
        self.number(Type::U32, value as f64)
    }

    pub fn truth(&self, value: bool) -> Expr<'_> {
        self.node(|kernel| kernel.bool(value))
    }

    pub fn builtin(&self, builtin: Builtin) -> Expr<'_> {
        self.node(|kernel| kernel.builtin(builtin))
    }

    pub fn memory(&self, stem: &str, access: Access) -> MemoryId {
        self.memories.borrow_mut().push(access);
        self.with(|kernel| kernel.memory(format!("{stem}{}", self.memories.borrow().len() - 1), access))
    }

    pub fn access(&self, memory: MemoryId) -> Access {
        self.memories.borrow()[memory.0]
    }

    fn scope(&self) -> Scope {
        let open = self.open.borrow();
        (open.len() - 1, open[open.len() - 1])
    }

    fn is_open(&self, (depth, number): Scope) -> bool {
        self.open.borrow().get(depth) == Some(&number)
    }

    fn remembered(&self, reading: Reading, read: impl FnOnce(&mut KernelBuilder) -> Vec<NodeId>) -> Vec<Expr<'_>> {
        let known =
            self.readings.borrow().get(&reading).filter(|(scope, _)| self.is_open(*scope)).map(|(_, ids)| ids.clone());
        let ids = known.unwrap_or_else(|| {
            let ids = self.with(read);
            if !self.access(reading.0).is_written() {
                self.readings.borrow_mut().insert(reading, (self.scope(), ids.clone()));
            }
            ids
        });
        ids.into_iter().map(|id| Expr { id, builder: self }).collect()
    }

    pub fn read(&self, memory: MemoryId, index: Expr<'_>) -> Vec<Expr<'_>> {
        let is_uniform = matches!(self.access(memory), Access::Uniform { .. });
        self.remembered((memory, [index.id; 2]), |kernel| {
            if is_uniform { vec![kernel.load(memory, index.id)] } else { kernel.read(memory, index.id) }
        })
    }

    pub fn write(&self, memory: MemoryId, index: Expr<'_>, words: &[Expr<'_>]) {
        self.push(Statement::Write { memory, index: index.id, values: ids(words) });
    }

    pub fn atomic(&self, update: Update, memory: MemoryId, index: Expr<'_>, value: Expr<'_>) -> Expr<'_> {
        self.node(|kernel| kernel.atomic(update, memory, index.id, value.id))
    }

    pub fn read_texel(&self, memory: MemoryId, at: [Expr<'_>; 2]) -> [Expr<'_>; 4] {
        let at = at.map(|side| side.id);
        let channels = self.remembered((memory, at), |kernel| kernel.read_texel(memory, at).to_vec());
        std::array::from_fn(|channel| channels[channel])
    }

    /// Declares a variable, which lasts to the end of the current block.
    pub fn variable(&self, value: Expr<'_>) -> Var<'_> {
        let variable = self.with(|kernel| kernel.variable(value.id));
        self.variables.borrow_mut().insert(variable, (self.scope(), value.id));
        Var(variable, self)
    }

    fn block<T>(&self, write: impl FnOnce() -> T, close: impl FnOnce(Vec<Statement>) -> Statement) -> T {
        let outer = self.with(|kernel| kernel.swap_block(Vec::new()));
        self.open.borrow_mut().push(self.work.get());
        self.deepest.set(self.deepest.get().max(self.scope().0));
        let outcome = write();
        self.open.borrow_mut().pop();
        let body = self.with(|kernel| kernel.swap_block(outer));
        self.push(close(body));
        outcome
    }

    /// Writes code that runs if a condition holds. If it never does, `write` is not called.
    pub fn when<T>(&self, condition: Expr<'_>, write: impl FnOnce() -> T) -> Option<T> {
        match condition.constant() {
            Some(value) => (value != 0.0).then(write),
            None => Some(self.block(write, |body| Statement::If { condition: condition.id, body })),
        }
    }

    pub fn repeat<T>(&self, write: impl FnOnce() -> T) -> T {
        let outer = self.loop_depth.replace(self.scope().0 + 1);
        let outcome = self.block(write, Statement::Loop);
        self.loop_depth.set(outer);
        outcome
    }

    /// Leaves the loop whose body is the current block.
    pub fn break_if(&self, condition: Expr<'_>) {
        self.push(Statement::If { condition: condition.id, body: vec![Statement::Break] });
    }

    /// A loop from zero up to, but not including, `count`.
    pub fn count_to<'p>(&'p self, count: Expr<'p>, write: impl FnOnce(Expr<'p>)) {
        if count.constant() == Some(1.0) {
            return write(count.like(0));
        }
        let counter = self.variable(count.like(0));

        self.repeat(|| {
            let turn = counter.get();
            self.break_if(count.le(turn));
            write(turn);
            counter.set(turn + 1);
        });
    }
}

pub(super) fn ids(nodes: &[Expr<'_>]) -> Vec<NodeId> {
    nodes.iter().map(|node| node.id).collect()
}

impl<'p> Var<'p> {
    pub fn get(self) -> Expr<'p> {
        let Var(variable, builder) = self;
        let (scope, id) = builder.variables.borrow()[&variable];
        // The last value still holds if its block is open, and no loop since could have changed it.
        if builder.is_open(scope) && scope.0 >= builder.loop_depth.get() {
            return Expr { id, builder };
        }
        let value = builder.node(|kernel| kernel.get(variable));
        builder.variables.borrow_mut().insert(variable, (builder.scope(), value.id));
        value
    }

    pub fn set(self, value: Expr<'_>) {
        self.1.push(Statement::Set { variable: self.0, value: value.id });
        self.1.variables.borrow_mut().insert(self.0, (self.1.scope(), value.id));
    }
}

/// A node, or a number that takes the type of the other operand.
pub(super) trait Operand<'p>: Copy {
    fn of_type(self, builder: &'p Builder, ty: Type) -> Expr<'p>;
}

impl<'p> Operand<'p> for Expr<'p> {
    fn of_type(self, _: &'p Builder, _: Type) -> Expr<'p> {
        self
    }
}

macro_rules! numbers {
    ($($number:ty)+) => {$(
        impl<'p> Operand<'p> for $number {
            fn of_type(self, builder: &'p Builder, ty: Type) -> Expr<'p> {
                builder.number(ty, self as f64)
            }
        }
    )+};
}
numbers!(f64 i32 u32 usize);

macro_rules! operators {
    ($($name:ident $method:ident $op:ident)+) => {$(
        impl<'p, T: Operand<'p>> ops::$name<T> for Expr<'p> {
            type Output = Expr<'p>;

            fn $method(self, other: T) -> Expr<'p> {
                self.binary(Op::$op, other)
            }
        }
    )+};
}
operators! {
    Add add Add  Sub sub Sub  Mul mul Mul  Div div Div  Rem rem Rem
    BitAnd bitand And  BitOr bitor Or  BitXor bitxor Xor  Shl shl Shl  Shr shr Shr
}

macro_rules! methods {
    ($($unary:ident $first:ident)+; $($binary:ident $second:ident)+) => {
        impl<'p> Expr<'p> {
            $(pub fn $unary(self) -> Expr<'p> { self.unary(Op::$first) })+
            $(pub fn $binary(self, other: impl Operand<'p>) -> Expr<'p> { self.binary(Op::$second, other) })+
        }
    };
}
methods! {
    abs Abs  floor Floor  round Round  sqrt Sqrt  exp Exp  sin Sin  cos Cos;
    min Min  max Max  eq Eq  lt Lt  le Le  atan2 Atan2
}

impl<'p> ops::Not for Expr<'p> {
    type Output = Expr<'p>;

    fn not(self) -> Expr<'p> {
        self.unary(Op::Not)
    }
}

impl<'p> ops::Neg for Expr<'p> {
    type Output = Expr<'p>;

    fn neg(self) -> Expr<'p> {
        if self.ty().is_float() { self.unary(Op::Neg) } else { self.like(0) - self }
    }
}

impl<'p> Expr<'p> {
    pub fn ty(self) -> Type {
        self.builder.kernel.borrow().ty(self.id)
    }

    pub fn constant(self) -> Option<f64> {
        self.builder.kernel.borrow().value(self.id).map(|value: Value| value.to_f64(self.ty()))
    }

    /// Whether it is surely a number of less than this size.
    pub fn is_below(self, size: f64) -> bool {
        let bounds = self.builder.kernel.borrow().bounds(self.id);
        !bounds.may_be_nan() && bounds.magnitude() < size
    }

    /// An operand of the same type.
    pub fn like(self, other: impl Operand<'p>) -> Expr<'p> {
        other.of_type(self.builder, self.ty())
    }

    pub fn unary(self, op: Op) -> Expr<'p> {
        self.builder.node(|kernel| kernel.unary(op, self.id))
    }

    pub fn binary(self, op: Op, other: impl Operand<'p>) -> Expr<'p> {
        let other = other.of_type(self.builder, if matches!(op, Op::Shl | Op::Shr) { Type::U32 } else { self.ty() });
        self.builder.node(|kernel| kernel.binary(op, self.id, other.id))
    }

    pub fn gt(self, other: impl Operand<'p>) -> Expr<'p> {
        self.like(other).lt(self)
    }

    pub fn ge(self, other: impl Operand<'p>) -> Expr<'p> {
        self.like(other).le(self)
    }

    pub fn clamp(self, least: impl Operand<'p>, greatest: impl Operand<'p>) -> Expr<'p> {
        self.max(least).min(greatest)
    }

    /// This value where a condition holds, and elsewhere the other.
    pub fn if_else(self, condition: Expr<'p>, other: impl Operand<'p>) -> Expr<'p> {
        let other = self.like(other);
        self.builder.node(|kernel| kernel.select(condition.id, self.id, other.id))
    }

    pub fn cast(self, ty: Type) -> Expr<'p> {
        self.builder.node(|kernel| kernel.cast(self.id, ty))
    }

    pub fn float(self) -> Expr<'p> {
        self.cast(Type::F32)
    }

    /// For a float, one that an int holds.
    pub fn int(self) -> Expr<'p> {
        self.cast(Type::I32)
    }

    /// The word that holds it in memory.
    pub fn word(self) -> Expr<'p> {
        self.builder.node(|kernel| kernel.to_words(self.id)[0])
    }

    /// The inverse of [`Expr::word`].
    pub fn reinterpret(self, ty: Type) -> Expr<'p> {
        self.builder.node(|kernel| kernel.join_words(ty, &[self.id]))
    }
}
