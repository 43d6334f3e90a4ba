//! The syntax tree. It borrows its names from the text.

use trommel_space::Arrangement;
use trommel_table::Number;

use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

/// A name that is being declared, with its type if one is given.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Declared<'a> {
    pub name: Name<'a>,
    pub ty: Option<Name<'a>>,
}

/// A statement at the top of a model.
#[derive(Debug)]
pub(crate) enum Declaration<'a> {
    Param(Declared<'a>, Expr<'a>),
    /// Without a path, its data must be given from outside. So too for the next two.
    Table(Name<'a>, Option<Expr<'a>>),
    Matrix(Name<'a>, Option<Expr<'a>>),
    Keys(Name<'a>, Option<Expr<'a>>),
    /// The whole statement, and its path.
    Use(Span, String),
    Pick(Pick<'a>),
    Let(Declared<'a>, Expr<'a>),
    Function(Function<'a>),
    Require(Expr<'a>),
    /// `assert`, which refuses the model, or `expect`, which warns.
    Check {
        refuses: bool,
        condition: Expr<'a>,
    },
    Objective {
        maximize: bool,
        score: Expr<'a>,
    },
    Distinct(Expr<'a>),
    Show(Vec<(Option<Name<'a>>, Expr<'a>)>),
    State(Declared<'a>, Expr<'a>),
    Step(Span, Block<'a>),
    Until(Expr<'a>),
}

#[derive(Debug)]
pub(crate) struct Pick<'a> {
    pub declared: Declared<'a>,
    pub take: Take<'a>,
    pub source: Expr<'a>,
    pub arrangement: Arrangement,
    /// Whether items repeat and their order is ignored. The arrangement is then a combination.
    pub is_multiset: bool,
}

/// How many items a pick takes.
#[derive(Debug)]
pub(crate) enum Take<'a> {
    One,
    Count(Expr<'a>),
    /// Any number, or one from the first of these up to the second, and whether with that.
    Subset {
        span: Span,
        sizes: [Option<Expr<'a>>; 2],
        inclusive: bool,
    },
}

#[derive(Debug)]
pub(crate) struct Function<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Declared<'a>>,
    pub returns: Option<Name<'a>>,
    pub body: Block<'a>,
}

pub(crate) type Block<'a> = Vec<Statement<'a>>;

/// A statement in a function or a step.
#[derive(Debug)]
pub(crate) enum Statement<'a> {
    Let { declared: Declared<'a>, mutable: bool, value: Expr<'a> },
    Assign { name: Name<'a>, index: Option<Expr<'a>>, operator: Option<Operator>, value: Expr<'a> },
    While { span: Span, condition: Expr<'a>, body: Block<'a> },
    For { span: Span, name: Name<'a>, source: Expr<'a>, body: Block<'a> },
    Break(Span),
    Continue(Span),
    Return(Expr<'a>),
    Expr(Expr<'a>),
}

#[derive(Debug)]
pub(crate) struct Expr<'a> {
    pub form: Box<Form<'a>>,
    pub span: Span,
}

#[derive(Debug)]
pub(crate) enum Form<'a> {
    Whole(i128),
    Decimal(Number),
    Bool(bool),
    Text(String),
    Name(&'a str),
    Array(Vec<Expr<'a>>),
    Comprehension(Expr<'a>, Vec<Clause<'a>>),
    Prefix(Prefix, Expr<'a>),
    Binary(Operator, Expr<'a>, Expr<'a>),
    /// `a < b <= c`
    Compare(Expr<'a>, Vec<(Comparison, Expr<'a>)>),
    And(Expr<'a>, Expr<'a>),
    Or(Expr<'a>, Expr<'a>),
    Range {
        start: Expr<'a>,
        end: Expr<'a>,
        inclusive: bool,
    },
    Where(Expr<'a>, Expr<'a>),
    /// An `if`, each `else if` after it, and any last `else`.
    If {
        arms: Vec<Arm<'a>>,
        otherwise: Option<Block<'a>>,
    },
    Call(Name<'a>, Vec<Expr<'a>>),
    Index(Expr<'a>, Expr<'a>),
    /// `array[start:end:step]`
    Slice(Expr<'a>, [Option<Expr<'a>>; 3]),
    Column(Expr<'a>, Name<'a>),
}

#[derive(Debug)]
pub(crate) struct Arm<'a> {
    /// The place of its `if`.
    pub keyword: Span,
    pub condition: Expr<'a>,
    pub body: Block<'a>,
}

#[derive(Debug)]
pub(crate) enum Clause<'a> {
    For(Name<'a>, Expr<'a>),
    If(Expr<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prefix {
    Plus,
    Minus,
    Invert,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Power,
    BitAnd,
    BitOr,
    BitXor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}
