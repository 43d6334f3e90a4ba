//! Calls of built-in functions.

use trommel_ir::{Graph, NodeId, Op};

use super::expressions::Guarded;
use super::values::{Kind, Scalar, Val};
use super::{Compiler, formulas};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Expr, Form, Name, Operator};
use crate::{Writing, hints};

#[derive(Clone, Copy)]
enum Builtin {
    Reduce(Reduction),
    Length,
    Extreme(Op),
    Range,
    Absolute,
    Round(Op),
    Clamp,
    RealFunction(Op),
    Angle,
    BitCount(Op),
    Rotate(Op),
    Truncate(Kind),
    Real,
    Single,
    Formula(fn(&mut Graph, NodeId) -> NodeId),
    Sign,
    Gcd,
    MulHigh,
    ToBits,
    FromBits,
    Identical,
    AllDifferent,
    CountDifferent,
    Sorted,
    RunningSums,
    ExtremeIndex(Op),
    Split,
    Bytes,
    Write(Writing),
    Describe,
    Lookup,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Sum,
    Product,
    Count,
    All,
    Any,
}

const BUILTINS: [(&str, Builtin); 56] = [
    ("sum", Builtin::Reduce(Reduction::Sum)),
    ("product", Builtin::Reduce(Reduction::Product)),
    ("count", Builtin::Reduce(Reduction::Count)),
    ("all", Builtin::Reduce(Reduction::All)),
    ("any", Builtin::Reduce(Reduction::Any)),
    ("len", Builtin::Length),
    ("min", Builtin::Extreme(Op::Min)),
    ("max", Builtin::Extreme(Op::Max)),
    ("range", Builtin::Range),
    ("abs", Builtin::Absolute),
    ("floor", Builtin::Round(Op::Floor)),
    ("ceil", Builtin::Round(Op::Ceil)),
    ("round", Builtin::Round(Op::Round)),
    ("clamp", Builtin::Clamp),
    ("sqrt", Builtin::RealFunction(Op::Sqrt)),
    ("exp", Builtin::RealFunction(Op::Exp)),
    ("log", Builtin::RealFunction(Op::Log)),
    ("sin", Builtin::RealFunction(Op::Sin)),
    ("cos", Builtin::RealFunction(Op::Cos)),
    ("tan", Builtin::RealFunction(Op::Tan)),
    ("atan2", Builtin::Angle),
    ("popcount", Builtin::BitCount(Op::Popcount)),
    ("leading_zeros", Builtin::BitCount(Op::LeadingZeros)),
    ("trailing_zeros", Builtin::BitCount(Op::TrailingZeros)),
    ("rotate_left", Builtin::Rotate(Op::Shl)),
    ("rotate_right", Builtin::Rotate(Op::Shr)),
    ("int", Builtin::Truncate(Kind::Int)),
    ("u32", Builtin::Truncate(Kind::U32)),
    ("u64", Builtin::Truncate(Kind::U64)),
    ("real", Builtin::Real),
    ("i32", Builtin::Truncate(Kind::I32)),
    ("f32", Builtin::Single),
    ("log2", Builtin::Formula(formulas::log2)),
    ("log10", Builtin::Formula(formulas::log10)),
    ("asin", Builtin::Formula(formulas::asin)),
    ("acos", Builtin::Formula(formulas::acos)),
    ("atan", Builtin::Formula(formulas::atan)),
    ("tanh", Builtin::Formula(formulas::tanh)),
    ("sign", Builtin::Sign),
    ("gcd", Builtin::Gcd),
    ("mul_high", Builtin::MulHigh),
    ("to_bits", Builtin::ToBits),
    ("from_bits", Builtin::FromBits),
    ("identical", Builtin::Identical),
    ("all_different", Builtin::AllDifferent),
    ("count_different", Builtin::CountDifferent),
    ("sorted", Builtin::Sorted),
    ("cumsum", Builtin::RunningSums),
    ("argmin", Builtin::ExtremeIndex(Op::Min)),
    ("argmax", Builtin::ExtremeIndex(Op::Max)),
    ("split", Builtin::Split),
    ("bytes", Builtin::Bytes),
    ("hex", Builtin::Write(Writing::Hex)),
    ("chars", Builtin::Write(Writing::Chars)),
    ("describe", Builtin::Describe),
    ("lookup", Builtin::Lookup),
];

pub(crate) fn builtin_names<'a>() -> impl Iterator<Item = &'a str> {
    BUILTINS.iter().map(|entry| entry.0)
}

impl Builtin {
    /// The fewest and the most arguments.
    fn arity(self) -> (usize, usize) {
        match self {
            Builtin::Extreme(_) => (1, usize::MAX),
            Builtin::Range => (1, 3),
            Builtin::Clamp => (3, 3),
            Builtin::Angle | Builtin::Rotate(_) | Builtin::Gcd | Builtin::MulHigh | Builtin::Identical => (2, 2),
            Builtin::Split | Builtin::Lookup => (2, 2),
            _ => (1, 1),
        }
    }
}

/// Complains unless a call has from `fewest` to `most` arguments.
pub(super) fn check_arity(name: Name<'_>, (fewest, most): (usize, usize), given: usize) -> Result<()> {
    if (fewest..=most).contains(&given) {
        return Ok(());
    }
    let wanted = match most {
        usize::MAX => "at least one argument".to_owned(),
        1 => "one argument".to_owned(),
        _ if fewest == most => format!("{most} arguments"),
        _ => format!("{fewest} to {most} arguments"),
    };
    Err(Complaint::at(name.span, format!("`{}` takes {wanted}, not {given}", name.text)))
}

impl<'a> Compiler<'a> {
    pub(super) fn call_builtin(&mut self, name: Name<'_>, arguments: &[Expr<'a>], span: Span) -> Result<Val> {
        let Some(&(_, builtin)) = BUILTINS.iter().find(|entry| entry.0 == name.text) else {
            let complaint = Complaint::at(name.span, format!("there is no function `{}`", name.text));
            return Err(match hints::function_spelling(name.text) {
                Some(spelling) => complaint.help(spelling),
                None => complaint.suggest(name.text, builtin_names().chain(self.function_names())),
            });
        };
        check_arity(name, builtin.arity(), arguments.len())?;
        let values = match (builtin, arguments) {
            (Builtin::Reduce(reduction), _) => return self.reduce(reduction, &arguments[0]).map(Val::Scalar),
            (Builtin::Lookup, _) => return self.look_up_row(arguments, span),
            (Builtin::Length | Builtin::Extreme(_) | Builtin::AllDifferent | Builtin::CountDifferent, [only]) => {
                vec![self.evaluate_collection(only)?]
            }
            _ => arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>>>()?,
        };
        self.at = span;
        let first = &values[0];
        match builtin {
            Builtin::Reduce(_) | Builtin::Lookup => unreachable!("handled above"),
            Builtin::Length => {
                let length = match first {
                    Val::Matrix(matrix) => matrix.rows as u128,
                    Val::Keys(keys) => keys.length as u128,
                    Val::Subset(subset) => return self.size_of(&subset.guards).map(Val::Scalar),
                    Val::Scalar(_) | Val::Array(_) | Val::DynamicRange(_) | Val::Written(..) => {
                        self.array(first.clone())?.length()
                    }
                };
                Ok(Val::Scalar(self.whole(length as i128)))
            }
            Builtin::Extreme(op) => self.extreme_of(op, &values),
            Builtin::Range => {
                let zero = self.whole(0);
                let one = self.whole(1);
                match values.iter().map(|value| self.scalar(value)).collect::<Result<Vec<_>>>()?[..] {
                    [start, end, step] => self.range(start, end, step, false),
                    [start, end] => self.range(start, end, one, false),
                    ref end => self.range(zero, end[0], one, false),
                }
            }
            Builtin::Absolute => self.map(first, Self::absolute),
            Builtin::Round(op) => self.map(first, |this, item| {
                let number = this.number(item)?;
                let whole = this.rounded(op, number);
                Ok(this.recast(whole, Kind::Int))
            }),
            Builtin::Clamp => {
                let raised = self.extreme_of(Op::Max, &values[..2])?;
                self.extreme_of(Op::Min, &[raised, values[2].clone()])
            }
            Builtin::RealFunction(op) => self.map(first, |this, item| this.real_function(op, item)),
            Builtin::Angle => self.zip(first, &values[1], |this, y, x| this.on_reals(Op::Atan2, y, x)),
            Builtin::BitCount(op) => self.map(first, |this, item| this.bit_count(op, item)),
            Builtin::Rotate(op) => self.zip(first, &values[1], |this, item, amount| this.rotated(op, item, amount)),
            Builtin::Truncate(kind) => self.map(first, |this, item| this.truncated(item, kind)),
            Builtin::Real => self.map(first, Self::real),
            Builtin::Single => self.map(first, Self::single),
            Builtin::Formula(formula) => self.map(first, |this, item| this.through_real(item, formula)),
            Builtin::Sign => self.map(first, Self::sign),
            Builtin::Gcd => self.zip(first, &values[1], Self::gcd),
            Builtin::MulHigh => self.zip(first, &values[1], Self::mul_high),
            Builtin::ToBits => self.map(first, Self::bits_of_float),
            Builtin::FromBits => self.map(first, Self::float_of_bits),
            Builtin::Identical => self.zip(first, &values[1], Self::identical),
            Builtin::AllDifferent => self.all_different(first),
            Builtin::CountDifferent => self.count_different(first),
            Builtin::Sorted => self.sorted(first),
            Builtin::RunningSums => self.running_sums(first),
            Builtin::ExtremeIndex(op) => self.extreme_index(op, first),
            Builtin::Split => self.split(self.scalar(first)?, self.scalar(&values[1])?),
            Builtin::Bytes => self.bytes(self.scalar(first)?),
            Builtin::Describe => self.described(first),
            Builtin::Write(writing) => self.written(writing, first),
        }
    }

    /// `min` or `max`, over one array or item by item over several arguments.
    fn extreme_of(&mut self, op: Op, values: &[Val]) -> Result<Val> {
        if let [Val::Subset(subset)] = values {
            return self.extreme_member(op, subset).map(Val::Scalar);
        }
        let spread;
        let values = if let [only] = values {
            spread = self.items(&self.array(only.clone())?)?.into_iter().map(Val::Scalar).collect::<Vec<_>>();
            &spread
        } else {
            values
        };
        let first = values.first().ok_or_else(|| self.complaint("an empty array has no least or greatest item"))?;
        // The first meets itself too, which checks that a lone item is a number.
        let mut best = first.clone();
        for value in values {
            best = self.zip(&best, value, |this, a, b| this.extreme(op, a, b))?;
        }
        Ok(best)
    }

    fn reduce(&mut self, reduction: Reduction, argument: &Expr<'a>) -> Result<Scalar> {
        let neutral = match reduction {
            Reduction::Sum | Reduction::Count => self.whole(0),
            Reduction::Product => self.whole(1),
            Reduction::All | Reduction::Any => self.truth(reduction == Reduction::All),
        };
        let is_lazy = matches!(*argument.form, Form::Comprehension(..));
        let items = if let Form::Comprehension(item, clauses) = &*argument.form {
            self.comprehend(item, clauses, true)?
        } else {
            let value = self.evaluate(argument)?;
            self.members(&value)?
        };
        self.at = argument.span;
        let mut total = None;
        for Guarded { item, guard } in items {
            let mut item = match reduction {
                Reduction::Sum | Reduction::Product => self.number(item)?,
                Reduction::Count | Reduction::All | Reduction::Any => self.condition(item)?,
            };
            if let Some(guard) = guard {
                item = self.choose(guard, item, neutral)?;
            }
            total = Some(match total {
                Some(total) => self.accumulate(reduction, is_lazy, total, item)?,
                None if reduction == Reduction::Count => self.number(item)?,
                None => item,
            });
        }
        Ok(total.unwrap_or(neutral))
    }

    fn accumulate(&mut self, reduction: Reduction, is_lazy: bool, total: Scalar, item: Scalar) -> Result<Scalar> {
        match reduction {
            Reduction::Sum | Reduction::Count => self.operate(Operator::Add, total, item),
            Reduction::Product => self.operate(Operator::Multiply, total, item),
            // Like Python's, these stop at the item of a comprehension that decides them.
            Reduction::All | Reduction::Any if is_lazy => self.connect(reduction == Reduction::Any, total, item),
            Reduction::All => Ok(self.apply(Op::And, total, item)),
            Reduction::Any => Ok(self.apply(Op::Or, total, item)),
        }
    }
}
