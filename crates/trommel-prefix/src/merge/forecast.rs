//! How much work a merger has left, from the way in which its layers have grown.

use super::{Keeping, TAG_WORDS, dense};
use crate::Chain;

/// Growth is taken to slow down as it last did, but by no more than this factor from layer to layer.
const FASTEST_SLOWING: f64 = 0.5;
/// A forecast is believed once a layer has so many entries. It is given up if it is this many times the memory, since
/// growth may still slow down.
const TELLING_LAYER: f64 = 5e4;
const HOPELESS: f64 = 1000.0;

#[derive(Default)]
pub(super) struct History {
    /// The entries of each layer after the first.
    sizes: Vec<f64>,
    is_dense: bool,
    /// The prefixes that were made for those layers, and for the one under way.
    earlier: f64,
    latest: f64,
    /// The prefixes that were made for each parent of the last whole layer.
    children_each: Option<f64>,
}

impl History {
    pub fn add(&mut self, made: f64) {
        self.latest += made;
    }

    /// That of another pass, whose work adds to this one's.
    pub fn next_pass(&self) -> History {
        History { earlier: self.made(), ..History::default() }
    }

    pub fn made(&self) -> f64 {
        self.earlier + self.latest
    }

    /// Takes note of a whole layer.
    pub fn close(&mut self, entries: usize, is_dense: bool) {
        self.children_each = self.sizes.last().map(|parents| self.latest / parents);
        self.earlier += std::mem::take(&mut self.latest);
        self.sizes.push(entries.max(1) as f64);
        self.is_dense = is_dense;
    }

    /// The entries of the last whole layer and of each that is to come.
    fn layers(&self, chain: &Chain, keeping: Keeping) -> Vec<f64> {
        let cut = self.sizes.len();
        let size = |back: usize| cut.checked_sub(back + 1).map_or(1.0, |layer| self.sizes[layer]);
        let mut growth = if cut == 0 { f64::from(chain.items(0)) } else { size(0) / size(1) };
        let slowing = if cut < 2 { 1.0 } else { (growth * size(2) / size(1)).clamp(FASTEST_SLOWING, 1.0) };
        let each = if let Keeping::Best(wanted) = keeping { wanted as f64 } else { 1.0 };
        let mut layers = vec![size(0)];
        for row in chain.rows[..chain.slots()].iter().skip(cut + 1) {
            growth = (growth * slowing).max(1.0);
            layers.push((layers[layers.len() - 1] * growth).min(row.most * each));
        }
        layers
    }

    pub fn left(&self, chain: &Chain, keeping: Keeping) -> f64 {
        let slots = self.sizes.len()..chain.slots();
        let weight = if self.is_dense { dense::WEIGHT } else { 1.0 };
        let children = |(parents, slot): (f64, usize)| {
            parents
                * (weight * f64::from(chain.items(slot))).min(self.children_each.unwrap_or(f64::INFINITY).max(weight))
        };
        let all: f64 = self.layers(chain, keeping).into_iter().zip(slots).map(children).sum();
        (all - self.latest).max(0.1 * all)
    }

    /// Whether the states plainly do not repeat enough to fit so many bytes.
    pub fn is_hopeless(&self, chain: &Chain, keeping: Keeping, memory: usize) -> bool {
        let bytes = 4.0 * (chain.rows[self.sizes.len()].length() + TAG_WORDS) as f64;
        let layers = self.layers(chain, keeping);
        layers[0] >= TELLING_LAYER && layers.iter().any(|&entries| entries * bytes > HOPELESS * memory as f64)
    }
}
