//! Integers and decimals, exactly. Wrapping arithmetic gives the right low bits in any order and any width,
//! so a sum is computed in the narrowest type that holds its result, whatever its terms pass through.

use trommel_ir::{Bounds, Node, NodeId, Op, Table, Type, Value};
use trommel_space::BUDGET_INPUT;

use super::{Lowering, with_stack};

/// A longer sum is computed before it grows further, since each use of a sum copies and sorts its terms.
const MOST_TERMS: usize = 512;

pub(super) type Ends = (i128, i128);

#[derive(Clone, Copy, Debug)]
pub(super) struct Term {
    pub node: NodeId,
    pub coefficient: i128,
    /// The values of the node, where there is no doubt.
    pub ends: Ends,
}

/// `constant + Σ coefficient * node`
#[derive(Clone, Debug)]
pub(super) struct Linear {
    pub constant: i128,
    /// In the order of their nodes, each node once.
    pub terms: Vec<Term>,
    /// How many low bits of the sum are those of the value.
    pub valid_bits: u32,
    /// Where this holds, the sum means nothing.
    pub doubt: NodeId,
}

/// The cheapest type of a device that holds these values.
pub(super) fn narrowest(ends: Ends) -> Option<Type> {
    [Type::U32, Type::I32, Type::U64, Type::I64].into_iter().find(|ty| ty.holds(ends))
}

/// The values of a sum, unless they pass 128 bits.
pub(super) fn reach(terms: &[Term], constant: i128) -> Option<Ends> {
    terms.iter().try_fold((constant, constant), |(lo, hi), term| {
        let (a, b) = (term.ends.0.checked_mul(term.coefficient)?, term.ends.1.checked_mul(term.coefficient)?);
        Some((lo.checked_add(a.min(b))?, hi.checked_add(a.max(b))?))
    })
}

fn no_integer(op: Op) -> ! {
    unreachable!("{op:?} gives no integer")
}

impl Linear {
    pub fn scaled(mut self, factor: i128) -> Linear {
        self.constant = self.constant.wrapping_mul(factor);
        for term in &mut self.terms {
            term.coefficient = term.coefficient.wrapping_mul(factor);
        }
        self
    }

    fn is_compound(&self) -> bool {
        self.constant != 0 || self.terms.len() > 1
    }

    pub fn is_whole(&self) -> bool {
        self.valid_bits == i128::BITS
    }
}

impl Lowering<'_> {
    /// Lowers an integer node.
    pub(super) fn linear(&mut self, id: NodeId) -> Linear {
        if let Some(known) = self.linears.get(&id) {
            return known.clone();
        }
        let mut linear = with_stack(|| self.lower_linear(id)).unwrap_or_else(|| {
            let always = self.out.bool(true);
            Linear { doubt: always, ..self.fixed(0) }
        });
        if linear.terms.len() > MOST_TERMS {
            linear = self.computed(id, &linear);
        }
        self.linears.insert(id, linear.clone());
        linear
    }

    /// The low bits of an integer node, and the doubt about them.
    pub(super) fn low_bits(&mut self, id: NodeId, ty: Type) -> (NodeId, NodeId) {
        let linear = self.linear(id);
        (self.add_up(&linear.terms, linear.constant, ty), linear.doubt)
    }

    pub(super) fn word(&mut self, id: NodeId) -> (NodeId, NodeId) {
        self.low_bits(id, Type::U32)
    }

    pub(super) fn add_up(&mut self, terms: &[Term], constant: i128, ty: Type) -> NodeId {
        let mut typed = Vec::new();
        for term in terms {
            let node = match self.out.gate(term.node) {
                Some((gate, amount)) => {
                    let amount = self.out.cast(amount, ty);
                    let zero = self.out.int(ty, 0);
                    self.out.select(gate, amount, zero)
                }
                None => self.out.cast(term.node, ty),
            };
            typed.push((node, Value::int(ty.wrap(term.coefficient))));
        }
        self.out.sum(ty, typed, Value::int(ty.wrap(constant)))
    }

    pub(super) fn added(&mut self, mut a: Linear, b: Linear) -> Linear {
        a.terms.extend(b.terms);
        a.terms.sort_by_key(|term| term.node);
        a.terms.dedup_by(|later, first| {
            let same = later.node == first.node;
            first.coefficient = first.coefficient.wrapping_add(if same { later.coefficient } else { 0 });
            same
        });
        a.terms.retain(|term| term.coefficient != 0);
        let constant = a.constant.wrapping_add(b.constant);
        let valid_bits = a.valid_bits.min(b.valid_bits);
        Linear { constant, terms: a.terms, valid_bits, doubt: self.out.or(a.doubt, b.doubt) }
    }

    pub(super) fn fixed(&self, constant: i128) -> Linear {
        Linear { constant, terms: Vec::new(), valid_bits: i128::BITS, doubt: self.never }
    }

    /// A value within `ends`, whose low bits `node` holds.
    fn atom(&mut self, node: NodeId, ends: Ends, doubt: NodeId) -> Linear {
        let ty = self.out.ty(node);
        let own = self.out.bounds(node).ends();
        let (ends, valid_bits) =
            if ty.holds(ends) { ((ends.0.max(own.0), ends.1.min(own.1)), i128::BITS) } else { (own, ty.bits()) };
        match self.out.value(node) {
            Some(value) => Linear { valid_bits, doubt, ..self.fixed(value.as_int()) },
            None => Linear { constant: 0, terms: vec![Term { node, coefficient: 1, ends }], valid_bits, doubt },
        }
    }

    /// The type in which a node is computed: one that holds it, or else its low 64 bits.
    pub(super) fn carrier(&self, id: NodeId) -> Type {
        narrowest(self.ends(id)).unwrap_or(Type::U64)
    }

    /// The sum of a node as a single term.
    fn computed(&mut self, id: NodeId, linear: &Linear) -> Linear {
        let node = self.add_up(&linear.terms, linear.constant, self.carrier(id));
        self.atom(node, self.ends(id), linear.doubt)
    }

    /// A sum that is the node's whole value, if a device can hold that.
    pub(super) fn whole(&mut self, id: NodeId) -> Option<Linear> {
        let linear = self.linear(id);
        Some(if linear.is_whole() { linear } else { self.computed(id, &linear) }).filter(Linear::is_whole)
    }

    /// Whether an op on integers can give a result that its type does not hold.
    pub(super) fn may_wrap(&self, id: NodeId) -> bool {
        let Node::Apply(op, operands) = self.source[id] else { return false };
        let operands = operands.map(|operand| self.source.bounds(operand));
        let exact = if op == Op::Cast { operands[0] } else { op.bounds(Type::I128, Type::I128, operands) };
        exact == Bounds::of_type(Type::I128) || !self.source.ty(id).holds(exact.ends())
    }

    fn lower_linear(&mut self, id: NodeId) -> Option<Linear> {
        let ty = self.carrier(id);
        let ends = self.ends(id);
        let (node, doubt) = match &self.source[id] {
            Node::Const(value) => return Some(self.fixed(value.as_int())),
            Node::Input(BUDGET_INPUT) => return Some(self.fixed(self.subject.budget.into())),
            &Node::Input(number) if number as usize >= self.inputs.len() => {
                (self.out.join_words(narrowest(ends)?, &self.threshold_inputs), self.never)
            }
            &Node::Input(number) => return Some(self.position(number as usize - 1)),
            Node::Lookup(table, index) => {
                let (index, doubt) = self.word(*index);
                let values = || table.values().iter().map(|value| Value::int(ty.wrap(value.as_int()))).collect();
                let table = if table.ty() == ty { table.clone() } else { Table::new(ty, values()) };
                (self.out.lookup(&table, index), doubt)
            }
            &Node::Apply(op, operands) => match self.linear_op(id, op, operands) {
                Some(linear) => return Some(linear),
                None => self.nonlinear_op(id, op, operands)?,
            },
            Node::Provided(_) | Node::Exit(..) => {
                let carried = self.carried(id);
                (carried.node, carried.doubt)
            }
            Node::Item(_) => self.stored(id),
            Node::Load(..) | Node::Loop(_) | Node::Array(_) | Node::Store(_) => unreachable!("{id:?} is no scalar"),
        };
        Some(self.atom(node, ends, doubt))
    }

    pub(super) fn position(&mut self, slot: usize) -> Linear {
        let low_digit = self.inputs.last().copied().filter(|_| self.split == Some(slot));
        let mut sum = self.fixed(0);
        for input in [self.inputs[slot]].into_iter().chain(low_digit) {
            let digit = self.atom(input, self.out.bounds(input).ends(), self.never);
            sum = self.added(sum, digit);
        }
        sum
    }

    /// An op that keeps a sum a sum.
    fn linear_op(&mut self, id: NodeId, op: Op, [a, b, _]: [NodeId; 3]) -> Option<Linear> {
        let bits = self.source.ty(id).bits();
        let factor = self.source.value(b).map(Value::as_int);
        let mut linear = match op {
            Op::Add | Op::Sub => {
                let (a, b) = (self.linear(a), self.linear(b));
                self.added(a, b.scaled(if op == Op::Add { 1 } else { -1 }))
            }
            Op::Mul | Op::Shl => {
                let factor = if op == Op::Mul { factor? } else { 1 << factor? };
                let linear = self.linear(a);
                // Multiplying out gains nothing here, and would hide a rotation.
                let is_mixing = self.may_wrap(id) && self.late_terms(&linear) > 0 && linear.is_compound();
                if is_mixing { self.computed(a, &linear) } else { linear }.scaled(factor)
            }
            Op::Cast if self.source.ty(a).is_int() => {
                let linear = self.linear(a);
                if linear.valid_bits >= bits { linear } else { self.computed(a, &linear) }
            }
            // Any other op is left to `nonlinear_op`.
            _ => return None,
        };
        if self.may_wrap(id) {
            linear.valid_bits = linear.valid_bits.min(bits);
            // A hash adds to the same words again and again, and each use of a symbolic sum would add up all of it.
            if self.late_terms(&linear) > 1 {
                linear = self.computed(id, &linear);
            }
        }
        Some(linear)
    }

    /// How many terms of a sum cannot be computed any earlier than the sum.
    fn late_terms(&mut self, linear: &Linear) -> usize {
        linear.terms.iter().filter(|term| self.out.is_late(term.node)).count()
    }

    /// The node for any other op and the doubt about it, unless its operands are too wide for a device.
    fn nonlinear_op(&mut self, id: NodeId, op: Op, [a, b, c]: [NodeId; 3]) -> Option<(NodeId, NodeId)> {
        let own_width = |ty: Type| (ty != Type::I128).then_some(ty);
        let ty = match op {
            Op::Bitcast => return Some(self.bits_of_real(a)),
            Op::Cast if self.is_double(a) => return Some(self.integer_of_double(id, a)),
            Op::Cast if self.source.ty(a).is_float() => return Some(self.rounded_to_int(a, self.source.ty(id))),
            Op::Cast => {
                let truth = self.truth(a);
                return Some((self.out.indicator(truth.maybe, Type::U32), self.out.unsure(truth)));
            }
            Op::Select => {
                let truth = self.truth(a);
                let (yes, yes_doubt) = self.low_bits(b, self.carrier(id));
                let (no, no_doubt) = self.low_bits(c, self.carrier(id));
                let unsure = self.out.unsure(truth);
                let doubt = self.out.select(truth.maybe, yes_doubt, no_doubt);
                return Some((self.out.select(truth.maybe, yes, no), self.out.or(unsure, doubt)));
            }
            Op::Shl | Op::Shr => {
                let narrow = narrowest(self.ends(if op == Op::Shl { id } else { a }))?;
                let ty = if self.ends(b).1 < narrow.bits().into() { narrow } else { own_width(self.source.ty(a))? };
                let (value, doubt) = self.low_bits(a, ty);
                let (amount, amount_doubt) = self.word(b);
                return Some((self.out.binary(op, value, amount), self.out.or(doubt, amount_doubt)));
            }
            // The low bits of these need only the low bits of their operands.
            Op::Mul | Op::And | Op::Or | Op::Xor | Op::Not => self.carrier(id),
            Op::Popcount if self.ends(a).0 >= 0 => narrowest(self.ends(a))?,
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => own_width(self.source.ty(a))?,
            Op::Div | Op::Rem | Op::Min | Op::Max | Op::Abs => {
                narrowest([a, b, id].map(|id| self.source.bounds(id)).into_iter().reduce(Bounds::union)?.ends())?
            }
            Op::Add | Op::Sub => unreachable!("{op:?} is linear"),
            Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear | Op::Neg | Op::Modulo | Op::Unscale => no_integer(op),
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Sqrt | Op::Exp | Op::Log | Op::Pow => no_integer(op),
            Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Single => no_integer(op),
        };
        let [(a, a_doubt), (b, b_doubt)] = [a, b].map(|operand| self.low_bits(operand, ty));
        let node = if op == Op::Mul {
            self.out.product(a, b)
        } else if matches!(op, Op::And | Op::Or | Op::Xor | Op::Min | Op::Max) {
            self.out.combine(op, a, b)
        } else if op.arity() == 2 {
            self.out.binary(op, a, b)
        } else {
            self.out.unary(op, a)
        };
        Some((node, self.out.or(a_doubt, b_doubt)))
    }
}
