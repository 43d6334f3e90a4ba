//! Key sets in a model. A probe is ordinary arithmetic and two lookups, so every back end runs it in its kernel.

use std::rc::Rc;
use std::sync::Arc;

use trommel_ir::{NodeId, Op, Table, Type, Value};
use trommel_keys::{Frozen, KeySet, MULTIPLIERS};

use super::Compiler;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::Result;
use crate::limits;
use crate::syntax::ast::{Expr, Name};

/// A declared set. Keys below zero are kept apart, since they share their bits with large unsigned ones.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Keys {
    pub length: usize,
    parts: Vec<Part>,
}

/// The keys of one sign, as the tables of a [`Frozen`] set.
#[derive(Debug, PartialEq, Eq)]
struct Part {
    ends: (i128, i128),
    seed: u64,
    pilots: Arc<Table>,
    places: Arc<Table>,
}

impl Part {
    fn new(set: &KeySet, signedness: Type) -> Option<Part> {
        let frozen = set.freeze()?;
        let values = set.iter().map(|key| signedness.wrap(key.into()));
        let ends = values.clone().min().zip(values.max())?;
        // Keys less than 2^32 apart differ in their low words.
        let stored = if ends.1 - ends.0 < 1 << 32 { Type::U32 } else { Type::U64 };
        let places = frozen.places().iter().map(|&key| Value::int(stored.wrap(key.into()))).collect();
        let pilots = frozen.pilots().iter().map(|&pilot| Value::int(pilot.into())).collect();
        Some(Part {
            ends,
            seed: frozen.seed(),
            pilots: Table::new(Type::U32, pilots),
            places: Table::new(stored, places),
        })
    }
}

impl<'a> Compiler<'a> {
    pub(super) fn keys(&mut self, name: Name<'a>, path: Option<&Expr<'a>>) -> Result<Val> {
        let trommel_table::Keys { natural, negative } = self.read(name, path, trommel_table::Keys::read)?;
        self.keys_read += natural.len() + negative.len();
        if self.keys_read > limits::KEYS {
            return Err(
                self.complaint(format!("the model's key files hold more than the limit of {} keys", limits::KEYS))
            );
        }
        let sets: [(KeySet, _); 2] = [
            (natural.into_iter().collect(), Type::U64),
            (negative.into_iter().map(i64::cast_unsigned).collect(), Type::I64),
        ];
        let length = sets.iter().map(|(set, _)| set.len()).sum();
        if length == 0 {
            self.warn(self.complaint(format!("`{}` holds no keys", name.text)));
        }
        let parts = sets.iter().filter_map(|(set, signedness)| Part::new(set, *signedness)).collect();
        Ok(Val::Keys(Rc::new(Keys { length, parts })))
    }

    /// `item in keys`
    pub(super) fn keys_contain(&mut self, keys: &Keys, item: Scalar) -> Result<Scalar> {
        let item = self.integer(item)?;
        let found: Vec<_> = keys.parts.iter().map(|part| self.probe(part, item.node)).collect();
        Ok(item.with(Kind::Bool, self.graph.any(&found)))
    }

    /// Whether a part holds an item, by perfect hashing with pilots, as in PTHash: half of the hash chooses a pilot,
    /// which steers the other half to the one place where the item could be. It must agree with how [`Frozen`] places
    /// keys.
    fn probe(&mut self, part: &Part, item: NodeId) -> NodeId {
        let (least, greatest) = part.ends;
        let own = self.ends(item);
        if own.1 < least || greatest < own.0 {
            return self.never;
        }
        // Only the low bits of a key may be stored, so an item outside the ends could pass for one.
        let graph = &mut self.graph;
        let least = graph.int(graph.ty(item), least.max(own.0));
        let greatest = greatest.min(own.1);
        let from_least = graph.binary(Op::Le, least, item);
        let to_greatest = graph.with_int(Op::Le, item, greatest);

        let key = graph.cast(item, Type::U64);
        let mut hash = graph.with_int(Op::Xor, key, part.seed.into());
        for factor in MULTIPLIERS {
            let high = graph.with_int(Op::Shr, hash, 32);
            let folded = graph.binary(Op::Xor, hash, high);
            hash = graph.with_int(Op::Mul, folded, factor.into());
        }
        let words = graph.to_words(hash);

        let pilot = self.scaled_lookup(&part.pilots, words[1]);
        let steered = self.graph.binary(Op::Xor, words[0], pilot);
        let spread = self.graph.with_int(Op::Mul, steered, Frozen::SPREAD.into());
        let held = self.scaled_lookup(&part.places, spread);
        let wanted = self.graph.cast(key, part.places.ty());
        let is_held = self.graph.binary(Op::Eq, held, wanted);
        self.graph.all(&[from_least, to_greatest, is_held])
    }

    /// The entry that lies as far through a table as `word` does through the 32-bit words: Lemire's range reduction.
    fn scaled_lookup(&mut self, table: &Arc<Table>, word: NodeId) -> NodeId {
        let wide = self.graph.cast(word, Type::U64);
        let product = self.graph.with_int(Op::Mul, wide, table.values().len() as i128);
        let index = self.graph.with_int(Op::Shr, product, 32);
        let index = self.graph.cast(index, Type::U32);
        self.graph.lookup(table, index)
    }
}
