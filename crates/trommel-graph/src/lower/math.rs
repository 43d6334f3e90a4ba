//! The `math_` ops, which work component by component.

use std::f64::consts::{E, PI};

use trommel_ir::{Op, Type};

use super::body::Body;
use super::builder::Expr;
use super::value::Val;
use super::{Outcome, mismatch};
use crate::types::Scalar;

const SIZE_BITS: u32 = 0x7FFF_FFFF;
const INFINITY_BITS: u32 = 0x7F80_0000;
/// The highest constant power that is multiplied out. Each factor adds a rounding and an instruction.
const HIGHEST_PRODUCT: f64 = 4.0;
/// Below this, the exponentials in `sinh` and `tanh` cancel, while two terms of the series are as good as a single
/// gets.
const SERIES_REACH: f64 = 0.03;
/// This many doublings take any single but zero out of range, either way, and a third of them is a normal power of two.
const MOST_DOUBLINGS: i32 = 300;

pub(super) fn mix<'p>(a: Expr<'p>, b: Expr<'p>, share: Expr<'p>) -> Expr<'p> {
    a * (share.like(1) - share) + b * share
}

pub(super) fn acos(x: Expr<'_>) -> Expr<'_> {
    other_side(x).atan2(x)
}

/// The other leg of a right triangle with a hypotenuse of 1. As a product, `1 - x²` does not cancel near the ends.
fn other_side(x: Expr<'_>) -> Expr<'_> {
    ((x.like(1) - x) * (x + 1)).sqrt()
}

fn sign(x: Expr<'_>) -> Expr<'_> {
    x.like(1).if_else(x.gt(0), x.like(-1).if_else(x.lt(0), x))
}

/// A small constant power is a product, which is quick and the same everywhere.
fn power<'p>(base: Expr<'p>, exponent: Expr<'p>) -> Expr<'p> {
    match exponent.constant() {
        Some(whole @ 0.0..=HIGHEST_PRODUCT) if whole.fract() == 0.0 => {
            (0..whole as u32).fold(base.like(1), |product, _| product * base)
        }
        _ => base.binary(Op::Pow, exponent),
    }
}

/// The mantissa and the exponent.
fn split(x: Expr<'_>) -> [Expr<'_>; 2] {
    // A subnormal is first scaled into the normal range, and its bias raised to match.
    let is_tiny = (x.word() & SIZE_BITS).lt(1 << 23);
    let bits = (x * (1 << 24)).if_else(is_tiny, x).word();
    let size = bits & SIZE_BITS;
    let bias = x.like(150).if_else(is_tiny, 126);
    let is_ordinary = size.gt(0) & size.lt(INFINITY_BITS);
    [
        ((bits & !INFINITY_BITS) | (126 << 23)).reinterpret(Type::F32).if_else(is_ordinary, x),
        ((size >> 23).float() - bias).if_else(is_ordinary, 0),
    ]
}

/// In three steps, since one power of two may not reach.
fn scaled<'p>(x: Expr<'p>, exponent: Expr<'p>) -> Expr<'p> {
    let whole = exponent.clamp(-MOST_DOUBLINGS, MOST_DOUBLINGS).int();
    [whole / 3, whole / 3, whole - whole / 3 * 2]
        .into_iter()
        .fold(x, |x, part| x * ((part + 127) << 23).word().reinterpret(Type::F32))
}

fn unary<'p>(op: &str, x: Expr<'p>) -> Expr<'p> {
    let size_bits = || x.word() & SIZE_BITS;
    match op {
        "abs" => x.abs(),
        "sign" => sign(x),
        "floor" => x.floor(),
        "ceil" => x.unary(Op::Ceil),
        "trunc" => x.unary(Op::Trunc),
        "round" => x.round(),
        "fract" => x - x.floor(),
        "sqrt" => x.sqrt(),
        "exp" => x.exp(),
        "log" => x.unary(Op::Log),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.unary(Op::Tan),
        "asin" => x.atan2(other_side(x)),
        "acos" => acos(x),
        "atan" => x.atan2(1),
        "sinh" => ((x.exp() - (-x).exp()) * 0.5).if_else(x.abs().gt(SERIES_REACH), x + x * x * x / 6),
        "cosh" => (x.exp() + (-x).exp()) * 0.5,
        "tanh" => {
            let decay = (x.abs() * -2).exp();
            (sign(x) * (x.like(1) - decay) / (decay + 1)).if_else(x.abs().gt(SERIES_REACH), x - x * x * x / 3)
        }
        "mantissa" | "frexp_mantissa" => split(x)[0],
        "exponent" | "frexp_exponent" => split(x)[1],
        "flush_subnormal" => x.if_else(size_bits().ge(1 << 23), 0),
        // By their bits, since a driver may assume that all floats are finite.
        "is_nan" => size_bits().gt(INFINITY_BITS),
        "is_inf" => size_bits().eq(INFINITY_BITS),
        "is_finite" => size_bits().lt(INFINITY_BITS),
        other => unreachable!("`math_{other}` has no lowering"),
    }
}

fn component<'p>(op: &str, operands: &[Expr<'p>]) -> Expr<'p> {
    match (op, operands) {
        ("add", &[a, b]) => a + b,
        ("sub", &[a, b]) => a - b,
        ("mul", &[a, b]) => a * b,
        ("div" | "div_scalar", &[a, b]) => a / b,
        ("mod", &[a, b]) if a.ty().is_float() => a - b * (a / b).unary(Op::Trunc),
        ("mod", &[a, b]) => a % b,
        ("pow", &[a, b]) => power(a, b),
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        ("atan2", &[a, b]) => a.atan2(b),
        ("ldexp", &[a, b]) => scaled(a, b),
        ("step", &[edge, x]) => x.like(0).if_else(x.lt(edge), 1),
        ("gt", &[a, b]) => a.gt(b),
        ("lt", &[a, b]) => a.lt(b),
        ("ge", &[a, b]) => a.ge(b),
        ("le", &[a, b]) => a.le(b),
        ("eq", &[a, b]) => a.eq(b),
        ("neq", &[a, b]) => !a.eq(b),
        ("mad", &[a, b, c]) => a * b + c,
        ("clamp", &[x, least, greatest]) => x.clamp(least, greatest),
        ("mix", &[a, b, share]) => mix(a, b, share),
        ("smoothstep", &[start, end, x]) => {
            let share = ((x - start) / (end - start)).clamp(0, 1);
            share * share * (share.like(3) - share * 2)
        }
        _ => unary(op, operands[0]),
    }
}

impl<'p> Body<'p> {
    pub fn math(&mut self, name: &str) -> Outcome<Val<'p>> {
        let op = name.split_once('_').unwrap_or_default().1;
        let mut truth = |key| self.scalar(key, Scalar::Bool);
        Ok(Val::of([match op {
            "and" => truth("a")? & truth("b")?,
            "or" => truth("a")? | truth("b")?,
            "xor" => truth("a")? ^ truth("b")?,
            "not" => !truth("val")?,
            "pi" => self.builder.float(PI),
            "e" => self.builder.float(E),
            _ => return self.componentwise(op),
        }]))
    }

    fn componentwise(&mut self, op: &str) -> Outcome<Val<'p>> {
        let node = self.node();
        let compares = matches!(op, "gt" | "lt" | "ge" | "le" | "eq" | "neq");
        let operand = |(key, _)| match self.any(key)? {
            share if key == "t" && share.ty == crate::types::BOOL && node.op == "math_mix" => {
                Ok(vec![share.scalars()[0].float()])
            }
            _ => self.numbers(key),
        };
        let operands = node.arguments().map(operand).collect::<Outcome<Vec<_>>>()?;
        let length = operands.iter().map(Vec::len).max().unwrap_or(1);
        let mut vectors = operands.iter().filter(|operand| operand.len() > 1).map(|vector| vector[0].ty());
        let is_arithmetic = matches!(op, "add" | "sub" | "mul" | "div" | "mod");
        let is_mixed =
            vectors.next().is_some_and(|first| vectors.any(|other| other != first)) && (is_arithmetic || compares);
        let fits = |operand: &Vec<Expr<'p>>| operand.len() == length || operand.len() == 1 && !compares;
        let lacks_vectors = node.op == "vec_mix" && operands[..2].iter().any(|operand| operand.len() == 1);
        if is_mixed || lacks_vectors || !operands.iter().all(fits) {
            let types: Vec<_> = operands.into_iter().map(|operand| Val::of(operand).ty.to_string()).collect();
            return Err(mismatch(format!("operands that fit `{}`", node.op), types.join(" and ")));
        }
        let keeps_ints =
            is_arithmetic || compares || length > 1 && matches!(op, "abs" | "sign" | "min" | "max" | "clamp" | "mad");
        // The format wants an inline 1 / 0 to be infinite, though both are whole.
        let is_inline_by_zero =
            matches!(op, "div" | "mod") && node.json["a"].is_number() && node.json["b"].as_f64() == Some(0.0);
        let are_ints = keeps_ints && !is_inline_by_zero && operands.iter().all(|operand| operand[0].ty() == Type::I32);
        let ty = if are_ints { Type::I32 } else { Type::F32 };
        Ok(Val::of((0..length).map(|place| {
            let scalars: Vec<_> = operands.iter().map(|operand| operand[place % operand.len()].cast(ty)).collect();
            let result = component(op, &scalars);
            // There are no vectors of bools, so a test gives ones and zeros.
            if length > 1 { result.cast(ty) } else { result }
        })))
    }
}
