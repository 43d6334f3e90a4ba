//! How a state lies in memory: a *row* of words.
//!
//! First comes its *key*, the values that must be equal for two states to be compared. Then come its *resources*, the
//! values of which less or more is never worse; then its cost; and last the positions that its next slot may take.

use std::ops::Range;

use trommel_ir::{Bounds, Graph, NodeId, Op, Type};
use trommel_space::{Space, binomial};

use super::state::{State, bits};
use super::uses_all;
use crate::normal::{MOST_MASKED, Normal};

/// A resource with fewer bits than this is left in the key, where it costs less and has few values anyway.
const LEAST_RESOURCE_BITS: u32 = 3;

/// Where a value lies.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    ty: Type,
    pub bounds: Bounds,
    word: usize,
    /// For an integer of up to 32 bits, which is held as its distance from its least value: its shift and its bits.
    packing: Option<(u32, u32)>,
}

impl Field {
    /// One at the end of a row of so many words, to which it adds its own.
    pub fn new(ty: Type, bounds: Bounds, words: &mut usize) -> Field {
        let is_packed = !ty.is_float() && bounds.ends().1 - bounds.ends().0 <= u32::MAX.into();
        let field = Field { ty, bounds, word: *words, packing: is_packed.then_some((0, u32::BITS)) };
        *words += if is_packed { 1 } else { ty.words() };
        field
    }

    /// Its value, from the words of a row. A large integer that a prefix computed may be taken to be within its bounds.
    pub fn read(self, graph: &mut Graph, words: &[NodeId]) -> NodeId {
        let Some((shift, bits)) = self.packing else {
            let value = graph.join_words(self.ty, &words[self.word..][..self.ty.words()]);
            let Bounds::Int { lo, hi } = self.bounds else { return value };
            let value = graph.with_int(Op::Min, value, hi);
            return graph.with_int(Op::Max, value, lo);
        };
        let (lo, hi) = self.bounds.ends();
        let shifted = graph.with_int(Op::Shr, words[self.word], shift.into());
        let masked = graph.with_int(Op::And, shifted, (1 << bits) - 1);
        let distance = graph.with_int(Op::Min, masked, hi - lo);
        if self.ty == Type::Bool {
            return graph.with_int(Op::Eq, distance, 1);
        }
        let distance = graph.cast(distance, if self.ty == Type::I32 { Type::I64 } else { self.ty });
        let value = graph.with_int(Op::Add, distance, lo);
        graph.cast(value, self.ty)
    }

    /// Adds a value to the words of a row, which start as zeros.
    pub fn write(self, graph: &mut Graph, value: NodeId, words: &mut [NodeId]) {
        let Some((shift, _)) = self.packing else {
            return words[self.word..][..self.ty.words()].copy_from_slice(&graph.to_words(value));
        };
        let value = graph.cast(value, if self.ty == Type::U64 { Type::U64 } else { Type::I64 });
        let distance = graph.with_int(Op::Sub, value, self.bounds.ends().0);
        let distance = graph.cast(distance, Type::U32);
        let shifted = graph.with_int(Op::Shl, distance, shift.into());
        words[self.word] = graph.or(words[self.word], shifted);
    }

    /// The words of a field that stands alone, for the nearest value within its bounds.
    pub fn words_of(self, value: f64) -> [u32; 2] {
        let bits = match self.bounds {
            Bounds::Int { lo, hi } => ((value as i128).clamp(lo, hi) - self.packing.map_or(0, |_| lo)) as u64,
            Bounds::Float { .. } => value.to_bits(),
        };
        [bits as u32, (bits >> 32) as u32]
    }

    /// What reads a field that has its words to itself.
    pub fn gauge(self, is_less_better: bool) -> Gauge {
        let encoding = match self.packing {
            Some(_) => Type::U32,
            None => self.ty,
        };
        Gauge { word: self.word, encoding, sign: if is_less_better { 1.0 } else { -1.0 } }
    }
}

/// Reads a cost or a resource on the host.
#[derive(Clone, Copy)]
pub(crate) struct Gauge {
    word: usize,
    /// `U32`, `I64` or `F64`.
    encoding: Type,
    sign: f64,
}

impl Gauge {
    pub fn is_word(self) -> bool {
        self.encoding == Type::U32
    }

    /// The value, but for a constant, and with the sign by which less is better.
    #[inline(always)]
    pub fn of(self, word: impl Fn(usize) -> u32) -> f64 {
        let long = || u64::from(word(self.word)) | u64::from(word(self.word + 1)) << 32;
        self.sign
            * match self.encoding {
                Type::U32 => f64::from(word(self.word)),
                Type::I64 => long() as i64 as f64,
                _ => f64::from_bits(long()),
            }
    }
}

/// The layout of the rows of one cut.
pub(crate) struct Row {
    pub(super) fields: Vec<(NodeId, Field)>,
    pub(super) cost_field: Option<Field>,
    /// The words of the key, and those of the key and the resources.
    pub key: usize,
    pub identity: usize,
    pub resources: Vec<Gauge>,
    pub cost: Option<Gauge>,
    /// A bit for each position that the next slot may take. If it has many, or there is none, one word that is not zero.
    /// All is zero if the prefix has failed.
    pub mask: Range<usize>,
    /// A key of one word is below this.
    pub keys: u64,
    /// If the key has the positions that a permutation of all its items has used, the word of the first and their shift in it.
    pub used: Option<(usize, u32)>,
    /// The most different keys and resources that there can be.
    pub most: f64,
}

impl Row {
    pub(super) fn all(normal: &Normal, space: &Space, states: &[State]) -> Vec<Row> {
        let graph = &normal.nodes.graph;
        let mut cost = normal.cost.as_ref().map(|cost| (cost.ty, Bounds::of_value(cost.ty, Default::default())));
        let row = |(cut, state): (usize, &State)| {
            if let Some((ty, bounds)) = &mut cost {
                let add = |sum, &term: &NodeId| Op::Add.bounds(*ty, *ty, [sum, graph.bounds(term), sum]);
                *bounds = normal.terms(cut).iter().fold(*bounds, add);
            }
            let items = (cut < space.slots().len()).then(|| space.pick_of(cut).0.items());
            let mask = items.filter(|&items| items <= MOST_MASKED).map_or(1, |items| items.div_ceil(32) as usize);
            let row = Row::new(graph, state, cost, mask);
            let used = row.fields.iter().find(|(id, _)| normal.used.get(cut).and_then(|used| used.first()) == Some(id));
            let used = used
                .filter(|_| uses_all(&space.pick_of(cut).0))
                .and_then(|(_, field)| Some((field.word, field.packing?.0)));
            Row { used, most: most_states(normal, space, cut, state), ..row }
        };
        states.iter().enumerate().map(row).collect()
    }

    fn new(graph: &Graph, state: &State, cost: Option<(Type, Bounds)>, mask: usize) -> Row {
        let is_resource = |&&(id, safe): &&(NodeId, super::state::Safe)| {
            let is_gauged = match graph.ty(id) {
                Type::F64 => graph.bounds(id).is_finite(),
                ty => {
                    matches!(ty, Type::I64 | Type::U32)
                        && graph.bounds(id).magnitude() < 2_f64.powi(f64::MANTISSA_DIGITS as i32)
                }
            };
            safe.to_lower != safe.to_raise && is_gauged && bits(graph, id) >= LEAST_RESOURCE_BITS
        };
        let mut fields = Vec::new();
        // The bits that are taken in each word of the key.
        let mut taken: Vec<u32> = Vec::new();
        for &(id, _) in state.carried.iter().filter(|value| !is_resource(value)) {
            let mut words = taken.len();
            let mut field = Field::new(graph.ty(id), graph.bounds(id), &mut words);
            if field.packing.is_some() {
                let bits = bits(graph, id);
                field.word = taken.iter().position(|taken| taken + bits <= u32::BITS).unwrap_or(taken.len());
                taken.resize(taken.len().max(field.word + 1), 0);
                field.packing = Some((taken[field.word], bits));
                taken[field.word] += bits;
            } else {
                taken.resize(words, u32::BITS);
            }
            fields.push((id, field));
        }
        let mut words = taken.len();
        let mut resources = Vec::new();
        for &(id, safe) in state.carried.iter().filter(is_resource) {
            let field = Field::new(graph.ty(id), graph.bounds(id), &mut words);
            resources.push(field.gauge(safe.to_lower));
            fields.push((id, field));
        }
        let identity = words;
        let cost_field = cost.map(|(ty, bounds)| Field::new(ty, bounds, &mut words));
        Row {
            fields,
            cost_field,
            key: taken.len(),
            identity,
            resources,
            cost: cost_field.map(|field| field.gauge(true)),
            mask: words..words + mask,
            keys: 1 << taken.first().copied().unwrap_or(0),
            used: None,
            most: f64::INFINITY,
        }
    }

    /// The words of a row.
    pub fn length(&self) -> usize {
        self.mask.end
    }
}

fn most_states(normal: &Normal, space: &Space, cut: usize, state: &State) -> f64 {
    let graph = &normal.nodes.graph;
    let used = normal.used.get(cut).map_or(&[][..], Vec::as_slice);
    let values = |&(id, _): &(NodeId, _)| match graph.bounds(id) {
        _ if used.contains(&id) => 1.0,
        Bounds::Int { lo, hi } => (hi - lo + 1) as f64,
        Bounds::Float { .. } => f64::INFINITY,
    };
    let sets = used.first().map_or(Some(1), |_| {
        let (pick, slots) = space.pick_of(cut);
        binomial(pick.items(), cut - slots.start)
    });
    state.carried.iter().map(values).product::<f64>() * sets.map_or(f64::INFINITY, |sets| sets as f64)
}
