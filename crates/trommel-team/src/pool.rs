//! The builds that have been found, of all members.

use std::ops::Range;

use rustc_hash::FxHashMap;

/// The place of a build in the pool.
pub(crate) type BuildId = u32;

struct Entry {
    member: u32,
    value: f64,
    rows: Range<u32>,
}

/// A result of one member.
#[derive(Clone, Copy)]
pub(crate) struct Build<'a> {
    pub member: usize,
    /// What it adds to the team's sum, less what the member's best result would.
    pub value: f64,
    pub rows: &'a [u32],
}

impl Build<'_> {
    /// Its value less the prices of its rows.
    #[inline]
    pub fn net(self, prices: &[f64]) -> f64 {
        self.value - self.rows.iter().map(|&row| prices[row as usize]).sum::<f64>()
    }
}

#[derive(Default)]
pub(crate) struct Pool {
    entries: Vec<Entry>,
    rows: Vec<u32>,
    numbers: Vec<u128>,
    ids: FxHashMap<(usize, u128), BuildId>,
}

impl Pool {
    pub fn ids(&self) -> Range<BuildId> {
        0..self.entries.len() as BuildId
    }

    #[inline]
    pub fn get(&self, id: BuildId) -> Build<'_> {
        let Entry { member, value, ref rows } = self.entries[id as usize];
        Build { member: member as usize, value, rows: &self.rows[rows.start as usize..rows.end as usize] }
    }

    pub fn number(&self, id: BuildId) -> u128 {
        self.numbers[id as usize]
    }

    /// Adds the build with a number, unless it is there.
    pub fn add(&mut self, number: u128, build: Build<'_>) -> BuildId {
        *self.ids.entry((build.member, number)).or_insert_with(|| {
            let start = self.rows.len() as u32;
            self.rows.extend(build.rows);
            self.numbers.push(number);
            self.entries.push(Entry {
                member: build.member as u32,
                value: build.value,
                rows: start..self.rows.len() as u32,
            });
            self.entries.len() as BuildId - 1
        })
    }
}
