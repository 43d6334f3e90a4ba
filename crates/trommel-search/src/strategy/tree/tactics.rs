//! What a thread has learnt of which regions to sweep, which to list and which to split, and when to look for a better
//! bar instead. Any choice is sound.

use std::time::Duration;

use trommel_bound::Listing;

/// The instructions of sweeping that cost about as much as bounding a region does.
const BOUND_COST: f64 = 1e5;
/// The least share of a region that its bound is credited with. The largest leaf then takes some milliseconds.
const LEAST_YIELD: f64 = 1.0 / 256.0;
/// The yield is that of regions up to this many times the size of a leaf, and each moves it by this share.
const NEAR_LEAF: f64 = 4.0;
const YIELD_WEIGHT: f64 = 1.0 / 64.0;
/// Leaves grow while they leave at most this many candidates to judge, and else shrink, so that the bar rises first.
const MOST_JUDGED: usize = 256;
const LEAF_GROWTH: f64 = 1.5;
const LEAF_SHRINKAGE: f64 = 0.5;
/// Where nearly all survive, they shrink at once to what the judge can keep up with.
const AFTER_OVERFLOW: f64 = 1e-3;

/// The largest listing where splits would tighten the relaxation. It takes as long as about ten bounds.
const LARGEST_LOOSE: f64 = 6e4;
/// The largest where they would only repeat a half of it. Past this it leaves the caches, and is no faster.
const LARGEST_TIGHT: f64 = 3e5;
/// The looseness below which a relaxation counts as tight.
const TIGHT: f64 = 0.02;
/// A partial choice or a listed candidate costs about this many vector instructions.
const LISTED_COST: f64 = 100.0;
/// The most candidates that a listing may give, which take some tens of milliseconds, and what any listing may.
const MOST_LISTED: f64 = 1e6;
const LEAST_LISTED: f64 = 1000.0;
/// The sizes that are listed change by these factors after a listing that is wasted, after one that pays, and after a sweep.
const AFTER_FAILURE: f64 = 0.5;
const AFTER_SUCCESS: f64 = 1.05;
const AFTER_SWEEP: f64 = 1.005;

/// Probes may take this share of the time of other work, and so may neighbours. More finds the bar no sooner.
const GUESSING_SHARE: f64 = 0.05;
/// The size of the first probe, and of the listing of some neighbours.
const FIRST_PROBE: f64 = 500.0;
const NEIGHBOURS: f64 = 5000.0;

/// The most partial choices that a listing may make, and the most candidates that it may give.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub size: f64,
    pub candidates: usize,
}

impl Allowance {
    /// That for only the most promising candidates of a region.
    fn for_best(size: f64) -> Allowance {
        Allowance { size, candidates: size as usize }
    }
}

pub(super) struct Tactics {
    /// The instructions of the largest leaf that the judge has kept up with.
    leaf_cost: f64,
    /// The share that bounds rule out of a region that is nearly a leaf.
    bounds_yield: f64,
    /// The share of the largest sizes that is listed.
    daring: f64,
    probe_size: f64,
    /// The seconds that may yet be spent on probes and on neighbours.
    probing_credit: f64,
    neighbours_credit: f64,
}

impl Default for Tactics {
    fn default() -> Self {
        Tactics {
            leaf_cost: 0.0,
            bounds_yield: 0.5,
            daring: 1.0,
            probe_size: FIRST_PROBE,
            probing_credit: 0.0,
            neighbours_credit: 0.0,
        }
    }
}

impl Tactics {
    /// A split pays if what it rules out costs more than its bounds, so leaves grow where bounds rule out little.
    fn cost_worth_splitting(&self) -> f64 {
        BOUND_COST / self.bounds_yield.max(LEAST_YIELD)
    }

    /// The instructions up to which a region is swept.
    pub fn largest_leaf(&self) -> f64 {
        self.leaf_cost.min(self.cost_worth_splitting())
    }

    /// Takes note of a bound that has lowered the cost of sweeping a region.
    pub fn after_bounding(&mut self, before: f64, after: f64, took: Duration) {
        if before <= NEAR_LEAF * self.cost_worth_splitting() {
            self.bounds_yield += YIELD_WEIGHT * (1.0 - after / before - self.bounds_yield);
        }
        self.earn(took);
    }

    /// Takes note of the sweep of a leaf, which could have cost up to `largest`.
    pub fn after_sweeping(&mut self, largest: f64, judged: usize, took: Duration) {
        self.leaf_cost = largest * if judged > MOST_JUDGED { LEAF_SHRINKAGE } else { LEAF_GROWTH };
        self.daring = (self.daring * AFTER_SWEEP).min(1.0);
        self.earn(took);
    }

    /// Takes note of a leaf of this cost that had too many survivors to be swept.
    pub fn after_overflow(&mut self, cost: f64) {
        self.leaf_cost = cost * AFTER_OVERFLOW;
    }

    fn earn(&mut self, worked: Duration) {
        self.probing_credit += GUESSING_SHARE * worked.as_secs_f64();
        self.neighbours_credit += GUESSING_SHARE * worked.as_secs_f64();
    }

    /// What listing a region may take, if that seems better than splitting it, and than a sweep at this cost.
    pub fn listing(&self, listing: Listing, sweep_cost: f64, is_ranked: bool) -> Option<Allowance> {
        let affordable = sweep_cost / LISTED_COST;
        let largest = if listing.looseness < TIGHT { LARGEST_TIGHT } else { LARGEST_LOOSE };
        // Where many candidates reach the bar, it is better to split and so raise that.
        let candidates = if is_ranked { listing.size / 2.0 + LEAST_LISTED } else { MOST_LISTED };
        let allowance = Allowance { size: listing.size, candidates: candidates.min(affordable) as usize };
        (listing.size <= self.daring * largest.min(affordable)).then_some(allowance)
    }

    /// A listing has paid if it came to its end, or raised the bar.
    pub fn after_listing(&mut self, has_paid: bool, took: Duration) {
        self.daring = (self.daring * if has_paid { AFTER_SUCCESS } else { AFTER_FAILURE }).min(1.0);
        self.earn(took);
    }

    /// What a probe of a region may take, if one is due. It lists only the most promising candidates, to raise the bar.
    /// Without a bar, a whole listing would have to give every result, so a probe comes first until they grow as large.
    pub fn probe(&self, listing: Listing, is_best: bool, has_bar: bool) -> Option<Allowance> {
        let is_due = is_best && self.probing_credit >= 0.0 || !has_bar && self.probe_size < LARGEST_LOOSE;
        (is_due && listing.size > self.probe_size).then(|| Allowance::for_best(self.probe_size))
    }

    /// Probes that find nothing grow.
    pub fn after_probing(&mut self, has_found: bool, took: Duration) {
        self.probing_credit -= took.as_secs_f64();
        if !has_found {
            self.probe_size = (2.0 * self.probe_size).min(LARGEST_TIGHT);
        }
    }

    /// What listing the neighbours of a result may take, if that is due.
    pub fn neighbours(&self) -> Option<Allowance> {
        (self.neighbours_credit > 0.0).then(|| Allowance::for_best(NEIGHBOURS))
    }

    pub fn after_neighbours(&mut self, took: Duration) {
        self.neighbours_credit -= took.as_secs_f64();
    }
}
