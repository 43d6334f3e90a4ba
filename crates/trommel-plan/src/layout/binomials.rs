//! Finding the greatest element whose binomial fits a rank, in a few look-ups.
//!
//! A *guide table* (Chen and Asau) gives the element for the start of the rank's bucket, and a binary search settles what
//! is left. The buckets are those of a short float, since binomials grow by a like share from one element to the next.

use std::sync::Arc;

use trommel_ir::{Graph, NodeId, Op, Table, Type, Value};
use trommel_space::binomial;

/// No element of a subset of two or more is past this, if its rank is below 2^31.
const LARGEST_ELEMENT: u128 = 65_536;
/// The greatest rank whose successor is a signed word.
const GREATEST_RANK: u64 = i32::MAX as u64 - 1;
/// The most entries of a guide. It then stays in a core's own caches, and is filled in a tenth of a millisecond.
const MOST_GUIDED: usize = 1 << 14;
const FRACTION_BITS: u32 = f32::MANTISSA_DIGITS - 1;

/// The tables for the subsets of one axis. Each has a row for every degree from 2 up.
#[derive(Debug)]
pub(crate) struct Binomials {
    ways: Arc<Table>,
    ways_in_row: usize,
    guide: Arc<Table>,
    buckets: usize,
    /// The bits of a single's fraction that make no difference to the bucket.
    dropped_bits: u32,
    greatest_rank: u64,
    /// The steps of the binary search.
    steps: u32,
}

fn table(entries: impl Iterator<Item = u64>) -> Arc<Table> {
    Table::new(Type::U32, entries.map(|entry| Value::int(entry.into())).collect())
}

impl Binomials {
    /// For subsets of up to `size` of so many items, where `size` is at least 2.
    pub fn new(items: u128, size: usize) -> Binomials {
        let elements = items.min(LARGEST_ELEMENT + 1);
        let ways = |degree, element| binomial(element, degree).unwrap_or(u128::MAX).min(u32::MAX.into()) as u64;
        let greatest_rank = (2..=size).map(|degree| ways(degree, elements)).max().unwrap_or(0).min(GREATEST_RANK);
        // One more than the ranks fill, for a conversion that rounds up.
        let octaves = (greatest_rank + 1).ilog2() as usize + 2;
        // The closest binomials differ by two parts in `elements`.
        let kept_bits = elements.ilog2().min((MOST_GUIDED / octaves / (size - 1)).max(1).ilog2());
        let dropped_bits = FRACTION_BITS - kept_bits;
        let buckets = octaves << kept_bits;
        let start = |bucket: usize| f32::from_bits(1_f32.to_bits() + ((bucket as u32) << dropped_bits)).ceil() as u64;
        let mut guide = Vec::new();
        let mut widest = 0;
        for degree in 2..=size {
            let row: Vec<_> = (0..elements).map(|element| ways(degree, element)).collect();
            let element_of = |rank: u64| row.partition_point(|&ways| ways <= rank.min(greatest_rank)) as u64 - 1;
            for bucket in 0..buckets {
                // A bucket holds the successors of its ranks, and a device may round a long one either way.
                let rounding = start(bucket + 1) >> FRACTION_BITS;
                let first = element_of((start(bucket) - 1).saturating_sub(rounding));
                let last = element_of((start(bucket + 1) + rounding).saturating_sub(2));
                widest = widest.max(last.saturating_sub(first));
                guide.push(first);
            }
        }
        let steps = u64::BITS - widest.leading_zeros();
        let ways_in_row = elements + (1 << steps);
        Binomials {
            ways: table((2..=size).flat_map(|degree| (0..ways_in_row).map(move |element| ways(degree, element)))),
            ways_in_row: ways_in_row as usize,
            guide: table(guide.into_iter()),
            buckets,
            dropped_bits,
            greatest_rank,
            steps,
        }
    }

    /// The greatest element whose binomial of a degree is at most the rank, and that binomial.
    pub fn find(&self, graph: &mut Graph, degree: NodeId, rank: NodeId) -> (NodeId, NodeId) {
        let row = graph.with_int(Op::Sub, degree, 2);
        let ways_of = |graph: &mut Graph, element| {
            let index = graph.scale_and_add(row, self.ways_in_row as i128, element);
            graph.lookup(&self.ways, index)
        };
        let bucket = self.bucket(graph, rank);
        let index = graph.scale_and_add(row, self.buckets as i128, bucket);
        let mut found = graph.lookup(&self.guide, index);
        let mut ways = ways_of(graph, found);
        for bit in (0..self.steps).rev() {
            let guess = graph.with_int(Op::Add, found, 1 << bit);
            let guess_ways = ways_of(graph, guess);
            let fits = graph.binary(Op::Le, guess_ways, rank);
            found = graph.select(fits, guess, found);
            ways = graph.select(fits, guess_ways, ways);
        }
        (found, ways)
    }

    fn bucket(&self, graph: &mut Graph, rank: NodeId) -> NodeId {
        let rank = graph.with_int(Op::Min, rank, self.greatest_rank.into());
        let successor = graph.with_int(Op::Add, rank, 1);
        let signed = graph.cast(successor, Type::I32);
        let single = graph.cast(signed, Type::F32);
        let bits = graph.bits_of(single);
        let above_one = graph.with_int(Op::Sub, bits, 1_f32.to_bits().into());
        graph.with_int(Op::Shr, above_one, self.dropped_bits.into())
    }
}

#[cfg(test)]
mod tests {
    use trommel_ir::Interpreter;

    use super::*;

    #[test]
    fn the_first_and_the_last_rank_of_each_element_find_it() {
        for (items, size) in [(2, 2), (5, 5), (9, 3), (140, 5), (300, 256), (2400, 3), (100_000, 2)] {
            let mut graph = Graph::default();
            let [degree, rank] = [0, 1].map(|number| graph.word_input(number));
            let (found, ways) = Binomials::new(items, size).find(&mut graph, degree, rank);
            let mut interpreter = Interpreter::new(&graph, &[found, ways]);
            for degree in 2..=size {
                for element in degree as u128 - 1..items {
                    let [first, end] = [element, element + 1].map(|it| binomial(it, degree).unwrap_or(u128::MAX));
                    for rank in [first, (end - 1).min((1 << 31) - 1)].into_iter().filter(|_| first < 1 << 31) {
                        interpreter.run(&[Value::int(degree as i128), Value::int(rank as i128)]);
                        let got = [0, 1].map(|place| interpreter.output(place).as_int() as u128);
                        assert_eq!(got, [element, first], "rank {rank} of degree {degree} among {items}");
                    }
                }
            }
        }
    }
}
