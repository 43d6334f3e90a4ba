//! Calls of built-in functions.

use trommel_ir::Op;

use super::Compiler;
use super::expressions::Guarded;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Expr, Form, Name, Operator};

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
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reduction {
    Sum,
    Product,
    Count,
    All,
    Any,
}

const BUILTINS: [(&str, Builtin); 30] = [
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
];

impl Builtin {
    /// The fewest and the most arguments.
    fn arity(self) -> (usize, usize) {
        match self {
            Builtin::Extreme(_) => (1, usize::MAX),
            Builtin::Range => (1, 3),
            Builtin::Clamp => (3, 3),
            Builtin::Angle | Builtin::Rotate(_) => (2, 2),
            Builtin::Reduce(_)
            | Builtin::Length
            | Builtin::Absolute
            | Builtin::Round(_)
            | Builtin::RealFunction(_)
            | Builtin::BitCount(_)
            | Builtin::Truncate(_)
            | Builtin::Real => (1, 1),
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
            let names = BUILTINS.iter().map(|entry| entry.0).chain(self.function_names());
            let complaint = Complaint::at(name.span, format!("there is no function `{}`", name.text));
            return Err(complaint.suggest(name.text, names));
        };
        check_arity(name, builtin.arity(), arguments.len())?;
        if let Builtin::Reduce(reduction) = builtin {
            return self.reduce(reduction, &arguments[0]).map(Val::Scalar);
        }
        let values = arguments.iter().map(|argument| self.evaluate(argument)).collect::<Result<Vec<_>>>()?;
        self.at = span;
        let first = &values[0];
        match builtin {
            Builtin::Reduce(_) => unreachable!("handled above"),
            Builtin::Length => {
                let length = match first {
                    Val::Matrix(matrix) => matrix.rows as u128,
                    Val::Keys(keys) => keys.length as u128,
                    Val::Scalar(_) | Val::Array(_) | Val::DynamicRange(_) => self.array(first.clone())?.length(),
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
        }
    }

    /// `min` or `max`, over one array or item by item over several arguments.
    fn extreme_of(&mut self, op: Op, values: &[Val]) -> Result<Val> {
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
            let array = self.evaluate_array(argument)?;
            self.items(&array)?.into_iter().map(|item| Guarded { item, guard: None }).collect()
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
