//! Which results are varied enough beside those that are kept, and the same as requirements.

use rustc_hash::FxHashMap;
use trommel_ir::{Op, Type};
use trommel_space::{Problem, Stock};

use crate::Question;
use crate::items::{Item, holds_among};

/// The most kept results that a search must keep its distance from. Each costs every bound a sum over all slots, and the
/// near copies of any others are weeded out of the pool.
const MOST_AVOIDED: usize = 200;

pub(super) struct Variety<'a> {
    problem: &'a Problem,
    differ: usize,
    most_uses: usize,
    /// The items of each kept result, in order, if results must differ.
    kept: Vec<Vec<Item>>,
    /// The kept results that each row is in.
    uses: FxHashMap<Item, usize>,
}

impl<'a> Variety<'a> {
    pub fn new(problem: &'a Problem, question: &Question, kept: &[u128]) -> Self {
        let (differ, most_uses) = (question.differ.unwrap_or(0), question.most_uses.unwrap_or(usize::MAX));
        let mut variety = Variety { problem, differ, most_uses, kept: Vec::new(), uses: FxHashMap::default() };
        for &number in kept {
            variety.keep(problem.items(&problem.space.positions(number)));
        }
        variety
    }

    fn keep(&mut self, items: Vec<Item>) {
        for &row in items.iter().filter(|(stock, _)| matches!(stock, Stock::Rows(_))) {
            *self.uses.entry(row).or_default() += 1;
        }
        if self.differ > 0 {
            self.kept.push(items);
        }
    }

    fn is_used_up(&self, item: &Item) -> bool {
        self.uses.get(item).is_some_and(|&uses| uses >= self.most_uses)
    }

    /// Keeps a result if it can, and says whether it has.
    pub fn admit(&mut self, number: u128) -> bool {
        let items = self.problem.items(&self.problem.space.positions(number));
        let differs =
            |other: &Vec<Item>| items.iter().filter(|it| other.binary_search(it).is_err()).count() >= self.differ;
        let is_admitted = !items.iter().any(|item| self.is_used_up(item)) && self.kept.iter().rev().all(differs);
        if is_admitted {
            self.keep(items);
        }
        is_admitted
    }

    /// Adds requirements that every result meets which could still be kept. An item in two slots counts twice here.
    pub fn narrow(&self, problem: &mut Problem) {
        let slots = 0..problem.holdings.len();
        let mut used_up: Vec<_> = self.uses.keys().copied().filter(|item| self.is_used_up(item)).collect();
        used_up.sort_unstable();
        for slot in slots.clone() {
            let is_used_up = holds_among(problem, slot, &used_up, true);
            let holds = problem.graph.not(is_used_up);
            problem.require(holds);
        }
        // With enough of its rows used up, a result that fills every slot can have no near copy.
        let is_fixed = problem.holdings.iter().zip(problem.space.slots()).all(|(it, slot)| it.at(slot.least).is_some());
        let is_gone = |items: &[Item]| {
            is_fixed
                && items.len() == slots.len()
                && items.iter().filter(|it| self.is_used_up(it)).count() >= self.differ
        };
        for items in self.kept.iter().filter(|items| !is_gone(items)).take(MOST_AVOIDED) {
            let mut others = problem.graph.int(Type::I32, 0);
            for slot in slots.clone() {
                let is_other = holds_among(problem, slot, items, false);
                let count = problem.graph.cast(is_other, Type::I32);
                others = problem.graph.binary(Op::Add, others, count);
            }
            let least = problem.graph.int(Type::I32, self.differ.min(slots.len() + 1) as i128);
            let holds = problem.graph.binary(Op::Le, least, others);
            problem.require(holds);
        }
    }
}
