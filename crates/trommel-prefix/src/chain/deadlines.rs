//! Looking ahead item by item. If a permutation uses all its items, each that is left needs a later slot. Once a resource
//! such as a clock has passed the last value at which an item could have one, a prefix without that item has failed.

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, Interpreter, NodeId, Op, Table, Type, Value, transplant};

use super::ends::Ends;
use super::{Chain, uses_all};

/// The most entries of a table. A wider range of a resource is rounded to so many steps.
const MOST_STEPS: i128 = 512;
/// Each resource costs a bound for every later slot, so no more than these are tried.
const MOST_RESOURCES: usize = 3;

/// Whether an item may be in a slot, as a function of its position and of a resource at an earlier cut.
fn admission(chain: &Chain, cut: usize, resource: NodeId, slot: usize) -> Option<Interpreter> {
    let (normal, nodes) = (&chain.normal, &chain.normal.nodes);
    let conditions = &normal.conditions[slot + 1];
    let mut graph = Graph::default();
    let [position, amount] = [(0, normal.positions[slot]), (1, resource)]
        .map(|(number, id)| graph.input(number, nodes.graph.ty(id), nodes.graph.bounds(id)));
    let mut own = nodes.graph.needed_past(conditions, |id| nodes.cut_of(id) <= slot);
    own.retain(|&id| nodes.support(id) == 1 << slot);
    let copies = transplant(&nodes.graph, &own, &mut graph, [(normal.positions[slot], position)]);
    let known: FxHashMap<_, _> = own.into_iter().zip(copies).chain([(resource, amount)]).collect();
    let mut ends = Ends::new((normal, &chain.space, cut), &mut graph, &known);
    let hopes: Vec<_> = conditions.iter().map(|&condition| ends.end(condition, true)).collect();
    let admits = graph.all(&hopes);
    (!graph.is(admits, true)).then(|| Interpreter::new(&graph, &[admits]))
}

/// For each item, the least use of a resource at which no later slot can hold it. `amount` gives the value of a use.
fn deadlines(chain: &Chain, cut: usize, resource: NodeId, amount: impl Fn(i128) -> i128) -> Option<Vec<i128>> {
    let (lo, hi) = chain.normal.nodes.graph.bounds(resource).ends();
    let mut deadlines = vec![0; chain.items(cut) as usize];
    for slot in cut..chain.space.pick_of(cut).1.end {
        let mut admission = admission(chain, cut, resource, slot)?;
        for (item, deadline) in (0..).zip(&mut deadlines) {
            // More use is never better, so what is refused once is refused from there on.
            let mut refused = hi - lo + 1;
            let mut tried = *deadline;
            while *deadline < refused {
                admission.run(&[Value::int(item), Value::int(amount(tried))]);
                if admission.output(0).as_bool() {
                    *deadline = tried + 1
                } else {
                    refused = tried
                }
                tried = deadline.midpoint(refused);
            }
        }
    }
    Some(deadlines)
}

/// The conditions that no item which is left has missed its deadline, in a graph with a copy of what is live at a cut.
pub(super) fn conditions(
    chain: &Chain,
    cut: usize,
    graph: &mut Graph,
    known: &FxHashMap<NodeId, NodeId>,
) -> Vec<NodeId> {
    let (source, mut conditions) = (&chain.normal.nodes.graph, Vec::new());
    let Some(used) = chain.normal.used.get(cut).filter(|used| !used.is_empty()) else { return conditions };
    let pick = &chain.space.pick_of(cut).0;
    let resources = chain.states[cut].carried.iter().filter(|&&(id, safe)| {
        safe.to_lower != safe.to_raise && source.ty(id) == Type::I64 && Type::I32.holds(source.bounds(id).ends())
    });
    for &(resource, safe) in resources.filter(|_| uses_all(pick)).take(MOST_RESOURCES) {
        let (lo, hi) = source.bounds(resource).ends();
        let (best, sign) = if safe.to_lower { (lo, 1) } else { (hi, -1) };
        let Some(deadlines) = deadlines(chain, cut, resource, |spent| best + sign * spent) else { continue };
        let last = deadlines.iter().copied().filter(|&deadline| deadline <= hi - lo).max().unwrap_or(0);
        let shift = (last / MOST_STEPS + 1).cast_unsigned().next_power_of_two().ilog2();
        let distance = graph.with_int(Op::Sub, known[&resource], best);
        let spent = graph.with_int(Op::Mul, distance, sign);
        let step = graph.with_int(Op::Shr, spent, shift.into());
        let step = graph.cast(step, Type::U32);
        for (used, deadlines) in used.iter().zip(deadlines.chunks(32)) {
            let bits = |step: i128| {
                deadlines.iter().rev().fold(0, |bits, &it| bits << 1 | i128::from(it <= step << shift && it <= last))
            };
            let table = Table::new(Type::U32, (0..=(last >> shift) + 1).map(bits).map(Value::int).collect());
            let overdue = graph.lookup(&table, step);
            let missed = graph.and_not(overdue, known[used]);
            conditions.push(graph.with_int(Op::Eq, missed, 0));
        }
    }
    conditions
}
