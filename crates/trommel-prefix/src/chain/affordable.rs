//! The limit as a bit set: the positions of the next slot that a prefix can still afford.

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, Interpreter, NodeId, Op, Table, Type, Value};

use super::Chain;
use super::ends::{Ends, add};

/// The most entries of a table. A wider range of costs is rounded to so many steps.
const MOST_STEPS: i128 = 256;

/// For each position of a slot, the least cost that it and the later slots add, whatever the earlier ones hold.
fn prices(chain: &Chain, slot: usize) -> Option<Vec<i128>> {
    let (normal, source) = (&chain.normal, &chain.normal.nodes.graph);
    let mut graph = Graph::default();
    let position = graph.input(0, Type::U32, source.bounds(normal.positions[slot]));
    let known = FxHashMap::from_iter([(normal.positions[slot], position)]);
    let mut ends = Ends::new((normal, &chain.space, slot + 1), &mut graph, &known);
    let terms = (slot + 2..=chain.slots()).flat_map(|later| normal.terms(later));
    let lows: Vec<_> = terms.map(|&term| ends.end(term, false)).collect();
    let rest = lows.into_iter().fold(graph.int(Type::I64, 0), |rest, low| add(&mut graph, rest, low));
    let mut interpreter = Interpreter::new(&graph, &[rest]);
    let own = chain.space.slots()[slot];
    let price = |(position, &floor): (u64, &f64)| {
        interpreter.run(&[Value::int(position.clamp(own.least, own.greatest).into())]);
        floor as i128 + interpreter.output(0).as_int()
    };
    Some((0..).zip(chain.floors.of_slot(slot)?).map(price).collect())
}

/// Takes from the words of a slot's mask the positions that cost more than is left of the limit, which is an `I64`.
pub(super) fn restrict(chain: &Chain, slot: usize, graph: &mut Graph, left: NodeId, mask: &mut [NodeId]) -> Option<()> {
    let prices = prices(chain, slot)?;
    let (least, greatest) = (*prices.iter().min()?, *prices.iter().max()?);
    let shift = (0..).find(|shift| (greatest - least) >> shift < MOST_STEPS)?;
    let surplus = graph.with_int(Op::Sub, left, least);
    let surplus = graph.with_int(Op::Max, surplus, 0);
    let surplus = graph.with_int(Op::Min, surplus, greatest - least);
    let step = graph.with_int(Op::Shr, surplus, shift);
    let step = graph.cast(step, Type::U32);
    for (word, prices) in mask.iter_mut().zip(prices.chunks(32)) {
        let bits = |step: i128| {
            prices.iter().rev().fold(0, |bits, price| bits << 1 | i128::from((price - least) >> shift <= step))
        };
        let table = Table::new(Type::U32, (0..=(greatest - least) >> shift).map(bits).map(Value::int).collect());
        let affordable = graph.lookup(&table, step);
        *word = graph.and(*word, affordable);
    }
    Some(())
}
