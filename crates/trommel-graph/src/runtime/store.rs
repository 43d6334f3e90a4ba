//! The host's memory: a shader's parameters, the state, and a copy of each resource.

use crate::plan::{Copies, FIRST_RESOURCE, Fact, Layout, PARAMETERS, Pass, Plan, STATE};
use crate::{Error, limits};

pub(super) struct Store {
    pub memories: Vec<Vec<u32>>,
    layout: Layout,
}

impl Store {
    pub fn new(plan: &Plan) -> Store {
        let mut memories = vec![vec![0]; FIRST_RESOURCE + plan.resources.len()];
        memories[STATE] = plan.layout.initial(plan.resources.len());
        Store { memories, layout: plan.layout.clone() }
    }

    pub fn fact(&self, place: usize, fact: Fact) -> u32 {
        self.memories[STATE][self.layout.fact(place, fact)]
    }

    pub fn set_fact(&mut self, place: usize, fact: Fact, word: u32) {
        self.memories[STATE][self.layout.fact(place, fact)] = word;
    }

    pub fn size(&self, place: usize) -> [u32; 2] {
        [Fact::Width, Fact::Height].map(|side| self.fact(place, side))
    }

    #[cfg(feature = "gpu")]
    pub fn is_on(&self, place: usize, copies: Copies) -> bool {
        self.fact(place, Fact::Copies) == copies as u32
    }

    pub fn set_copies(&mut self, place: usize, copies: Copies) {
        self.set_fact(place, Fact::Copies, copies as u32);
    }

    pub fn words(&self, place: usize) -> &[u32] {
        &self.memories[FIRST_RESOURCE + place]
    }

    /// The words of a resource, which from now on are the only ones that count.
    pub fn own(&mut self, place: usize) -> &mut [u32] {
        self.set_copies(place, Copies::Host);
        &mut self.memories[FIRST_RESOURCE + place]
    }

    pub fn set_parameters(&mut self, pass: &Pass, arguments: &[u32]) {
        let mut words = std::mem::take(&mut self.memories[PARAMETERS]);
        words.clear();
        words.extend(arguments.iter().chain(pass.captured.iter().map(|&word| &self.memories[STATE][word])));
        // A uniform buffer is an array of vectors of four, and is never empty.
        words.resize(words.len().next_multiple_of(4).max(4), 0);
        self.memories[PARAMETERS] = words;
    }

    pub fn resize(&mut self, place: usize, size: [u32; 2], words: usize, kept: usize) -> Result<(), Error> {
        let others = self.memories.iter().map(Vec::len).sum::<usize>() - self.words(place).len();
        if others + words > limits::STORE_WORDS {
            return Err(Error::TooLarge(format!("all resources together may take {} GiB", limits::STORE_WORDS >> 28)));
        }
        let mut fresh = vec![0; words];
        fresh[..kept].copy_from_slice(&self.words(place)[..kept]);
        self.memories[FIRST_RESOURCE + place] = fresh;
        self.set_fact(place, Fact::Width, size[0]);
        self.set_fact(place, Fact::Height, size[1]);
        self.set_fact(place, Fact::HasDepth, 0);
        Ok(())
    }

    pub fn copy(&mut self, places: [usize; 2], [from, to, words]: [usize; 3]) {
        match self.memories[FIRST_RESOURCE..].get_disjoint_mut(places) {
            Ok([source, destination]) => destination[to..][..words].copy_from_slice(&source[from..][..words]),
            Err(_) => self.memories[FIRST_RESOURCE + places[0]].copy_within(from..from + words, to),
        }
    }
}
