//! Iteration on all cores, through rayon.

use rayon::iter::plumbing::UnindexedConsumer;
use rayon::prelude::*;

use crate::scan::{BUFFER, Scan};
use crate::{KeySet, Vectors};

/// The groups that one thread takes at a time: enough to hide the cost of a task, and few enough to share work evenly.
const PART: usize = 1024;

/// What `par_iter` gives for a [`KeySet`].
#[derive(Clone, Copy, Debug)]
pub struct ParIter<'a>(&'a KeySet);

impl KeySet {
    /// Scans that together cover the table.
    pub(crate) fn parts(&self) -> impl IndexedParallelIterator<Item = Scan> + use<> {
        let whole = Scan::new(&self.table, self.length, Vectors::best());
        whole.groups.clone().into_par_iter().step_by(PART).map(move |first| {
            let mut part = whole.clone();
            part.groups = first..whole.groups.end.min(first + PART);
            part
        })
    }
}

impl ParallelIterator for ParIter<'_> {
    type Item = u64;

    fn drive_unindexed<C: UnindexedConsumer<u64>>(self, consumer: C) -> C::Result {
        let keys_of = |mut part: Scan| {
            let buffers = std::iter::from_fn(move || {
                let mut buffer = [0; BUFFER];
                let count = part.fill(&self.0.table, &mut buffer);
                (count > 0).then(|| (0..count).map(move |place| buffer[place % BUFFER]))
            });
            buffers.flatten()
        };
        self.0.parts().flat_map_iter(keys_of).drive_unindexed(consumer)
    }
}

impl<'a> IntoParallelIterator for &'a KeySet {
    type Item = u64;
    type Iter = ParIter<'a>;

    fn into_par_iter(self) -> ParIter<'a> {
        ParIter(self)
    }
}
