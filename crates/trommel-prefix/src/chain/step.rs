//! The routine of one slot. A lane takes the row of a prefix and a position, and gives the row of the longer prefix.

use rustc_hash::FxHashMap;
use trommel_cpu::{Blueprint, Error, Routine};
use trommel_ir::{Bounds, Graph, Interpreter, Node, NodeId, Op, Type, Value, transplant};

use super::ends::{Ends, add};
use super::lanes::narrowed;
use super::masks::Masks;
use super::row::{Field, Gauge};
use super::{Chain, Limit, affordable, deadlines};
use crate::normal::{MOST_MASKED, is_worth_masking, only_bit};

/// The fixed inputs are the words of the limit. The stepped ones are those of a row before its mask, and the position.
const LIMIT_WORDS: usize = 2;

pub(crate) struct Step {
    pub routine: Routine,
    /// The words that it gives: those of a row, and then what the next two fields read.
    pub outputs: usize,
    /// For a permutation, the word with the place of the position among those that were left.
    pub digit: Option<usize>,
    /// The least cost that a completion can have.
    pub promise: Option<Gauge>,
    /// The mask of the next slot, if that is the same for all prefixes that have not failed.
    pub fixed_mask: Option<Vec<u32>>,
    limit: Option<Field>,
}

/// What a prefix has computed, in the graph of a step.
struct Prefix {
    /// The copy of each node that is live or newly decided.
    known: FxHashMap<NodeId, NodeId>,
    cost: Option<NodeId>,
    /// The conditions that it must meet, besides those that its parent's mask has seen to.
    conditions: Vec<NodeId>,
    /// Those of the next slot.
    next: Option<Masks>,
}

impl Prefix {
    /// That at a cut, given what stands for the nodes that the cut before carries, and for the last position.
    fn new(chain: &Chain, cut: usize, graph: &mut Graph, given: Vec<(NodeId, NodeId)>, cost: Option<NodeId>) -> Prefix {
        let (normal, state) = (&chain.normal, &chain.states[cut]);
        let conditions = match cut.checked_sub(1) {
            Some(slot) => Masks::new(normal, &chain.space, slot).unmasked,
            None => normal.conditions[0].clone(),
        };
        let next = (cut < chain.slots()).then(|| Masks::new(normal, &chain.space, cut));
        let mut roots = [&conditions, normal.terms(cut), &state.live].concat();
        roots.extend(state.carried.iter().map(|&(id, _)| id));
        roots.extend(next.iter().flat_map(Masks::needs));
        roots.extend(normal.used[cut.saturating_sub(1)..].iter().take(if cut > 0 { 2 } else { 1 }).flatten());
        roots.extend(normal.barred.get(cut).into_iter().flatten());
        let source = &normal.nodes.graph;
        let needed = || source.needed_past(&roots, |id| given.iter().any(|&(own, _)| own == id));
        debug_assert!(!needed().iter().any(|&id| matches!(source[id], Node::Input(_))), "a state lacks a value");
        let known: FxHashMap<_, _> = roots.iter().copied().zip(transplant(source, &roots, graph, given)).collect();
        let add_terms = |cost| normal.terms(cut).iter().fold(cost, |cost, term| add(graph, cost, known[term]));
        Prefix { cost: cost.map(add_terms), conditions: conditions.iter().map(|id| known[id]).collect(), known, next }
    }

    /// Adds the condition that each later one may yet hold, and gives the least cost of a completion.
    fn look_ahead(&mut self, chain: &Chain, cut: usize, graph: &mut Graph) -> Option<NodeId> {
        let (normal, space) = (&chain.normal, &chain.space);
        self.conditions.extend(deadlines::conditions(chain, cut, graph, &self.known));
        let mut ends = Ends::new((normal, space, cut), graph, &self.known);
        self.conditions.extend(normal.conditions[cut + 1..].iter().flatten().map(|&later| ends.end(later, true)));
        let cost = self.cost?;
        let ty = ends.graph.ty(cost);
        let terms = (cut + 1..=chain.slots()).flat_map(|later| normal.terms(later));
        let mut lows: Vec<_> = terms.map(|&term| ends.end(term, false)).collect();
        // Constants are added up first, so that they fold.
        lows.sort_by_key(|&low| graph.value(low).is_none());
        let zero = graph.constant(ty, Value::default());
        let mut rest = lows.into_iter().fold(zero, |rest, low| add(graph, rest, low));
        let used: Vec<_> = normal.used.get(cut).into_iter().flatten().map(|word| self.known[word]).collect();
        if let Some(floor) = chain.floors.rest(graph, ty, space, cut, &used) {
            rest = graph.binary(Op::Max, rest, floor);
        }
        Some(add(graph, cost, rest))
    }

    fn mask(&self, chain: &Chain, cut: usize, graph: &mut Graph) -> Vec<NodeId> {
        match self.next.as_ref().filter(|_| u128::from(chain.items(cut)) <= MOST_MASKED) {
            Some(masks) => masks.words((&chain.normal, &chain.space, cut), graph, &self.known),
            None => vec![graph.word(1)],
        }
    }

    /// Its row, given its mask, with room for so many words.
    fn row(&self, chain: &Chain, cut: usize, graph: &mut Graph, mask: &[NodeId], length: usize) -> Vec<NodeId> {
        let row = &chain.rows[cut];
        let none = graph.word(0);
        let mut words = vec![none; length];
        row.fields.iter().for_each(|(id, field)| field.write(graph, self.known[id], &mut words));
        if let Some((field, cost)) = row.cost_field.zip(self.cost) {
            field.write(graph, cost, &mut words);
        }
        let is_alive = graph.all(&self.conditions);
        for (word, &allowed) in words[row.mask.clone()].iter_mut().zip(mask) {
            *word = graph.select(is_alive, allowed, none);
        }
        words
    }
}

/// The row of the empty prefix.
pub(super) fn start(chain: &Chain) -> Vec<u32> {
    let mut graph = Graph::default();
    let zero = chain.normal.cost.as_ref().map(|cost| graph.constant(cost.ty, Value::default()));
    let prefix = Prefix::new(chain, 0, &mut graph, Vec::new(), zero);
    let mask = prefix.mask(chain, 0, &mut graph);
    let words = prefix.row(chain, 0, &mut graph, &mask, chain.rows[0].length());
    let mut interpreter = Interpreter::new(&graph, &words);
    interpreter.run(&[]);
    (0..words.len()).map(|place| interpreter.output(place).as_int() as u32).collect()
}

impl Step {
    pub(super) fn compile(chain: &Chain, slot: usize) -> Result<Step, Error> {
        let (normal, before, cut) = (&chain.normal, &chain.rows[slot], slot + 1);
        let mut graph = Graph::default();
        let stepped = before.mask.start + 1;
        let inputs: Vec<_> = (0..LIMIT_WORDS + stepped - 1).map(|number| graph.word_input(number as u32)).collect();
        let (limit_words, words) = inputs.split_at(LIMIT_WORDS);
        let position = graph.input(inputs.len() as u32, Type::U32, normal.nodes.graph.bounds(normal.positions[slot]));
        let mut given: Vec<_> = before.fields.iter().map(|&(id, field)| (id, field.read(&mut graph, words))).collect();
        given.push((normal.positions[slot], position));
        let cost = before.cost_field.map(|field| field.read(&mut graph, words));
        let mut prefix = Prefix::new(chain, cut, &mut graph, given, cost);

        let mut outputs = chain.rows[cut].length();
        let promise = prefix.look_ahead(chain, cut, &mut graph);
        let promise =
            promise.map(|promise| (promise, Field::new(graph.ty(promise), graph.bounds(promise), &mut outputs)));
        let limit = promise.map(|(promise, _)| {
            // No limit is held as the highest whole cost, and one that nothing meets as less than any promise.
            let whole = chain.rows[chain.slots()].cost_field.map_or(graph.bounds(promise), |field| field.bounds);
            let bounds = match whole.union(graph.bounds(promise)) {
                Bounds::Int { lo, hi } => Bounds::int(lo - 1, hi),
                reals @ Bounds::Float { .. } => reals,
            };
            let field = Field::new(graph.ty(promise), bounds, &mut 0);
            let limit = field.read(&mut graph, limit_words);
            let is_past = graph.binary(Op::Lt, limit, promise);
            prefix.conditions.push(graph.not(is_past));
            (limit, field)
        });
        let mut mask = prefix.mask(chain, cut, &mut graph);
        if let Some(((limit, _), cost)) = limit.zip(prefix.cost)
            && graph.ty(cost) == Type::I64
            && cut < chain.slots()
            && is_worth_masking(chain.items(cut).into())
        {
            let left = graph.binary(Op::Sub, limit, cost);
            affordable::restrict(chain, cut, &mut graph, left, &mut mask);
        }
        let fixed_mask = mask.iter().map(|&word| graph.value(word).map(|bits| bits.as_int() as u32)).collect();
        let mut words = prefix.row(chain, cut, &mut graph, &mask, outputs);
        if let Some((promise, field)) = promise {
            field.write(&mut graph, promise, &mut words);
        }
        let used: Vec<_> = normal.used[slot].iter().map(|word| prefix.known[word]).collect();
        let digit = (!used.is_empty()).then_some(words.len());
        words.extend(digit.map(|_| place_among_unused(&mut graph, position, &used)));

        let (graph, stored) = narrowed(&graph, &words);
        let blueprint = Blueprint { graph, fixed: LIMIT_WORDS, stepped, stored, ..Blueprint::default() };
        let routine = Routine::compile(blueprint, chain.width)?;
        let promise = promise.map(|(_, field)| field.gauge(true));
        Ok(Step { routine, outputs: words.len(), digit, promise, fixed_mask, limit: limit.map(|(_, field)| field) })
    }

    /// Its fixed inputs.
    pub fn words_of(&self, limit: Limit) -> [u32; LIMIT_WORDS] {
        self.limit.map_or([0; LIMIT_WORDS], |field| field.words_of(limit.0))
    }
}

fn place_among_unused(graph: &mut Graph, position: NodeId, used: &[NodeId]) -> NodeId {
    used.iter().enumerate().fold(position, |place, (word, &used)| {
        // In an earlier word the position has no bit, and one less than that is all ones.
        let bit = only_bit(graph, position, word);
        let below = graph.with_int(Op::Sub, bit, 1);
        let is_earlier = graph.with_int(Op::Lt, position, 32 * word as i128);
        let (none, used_below) = (graph.word(0), graph.and(used, below));
        let used_below = graph.select(is_earlier, none, used_below);
        let count = graph.unary(Op::Popcount, used_below);
        graph.binary(Op::Sub, place, count)
    })
}
