//! Who takes which row, as far as a branch has decided that.

use crate::pool::Build;

/// That a member takes a row, and so no other does, or that it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Decision {
    pub member: usize,
    pub row: u32,
    pub takes: bool,
}

impl Decision {
    pub fn opposite(self) -> Decision {
        Decision { takes: !self.takes, ..self }
    }

    #[inline]
    pub fn allows(self, build: Build<'_>) -> bool {
        match build.member == self.member {
            true => build.rows.contains(&self.row) == self.takes,
            false => !(self.takes && build.rows.contains(&self.row)),
        }
    }
}

/// Some decisions, laid out so that a build is tested in one pass over its rows.
pub(crate) struct Sieve {
    owners: Vec<Option<u16>>,
    /// For each member, how many rows it takes, and those that it does not.
    taken: Vec<usize>,
    refused: Vec<Vec<u32>>,
}

impl Sieve {
    pub fn new(decisions: &[Decision], members: usize, rows: usize) -> Sieve {
        let mut sieve = Sieve { owners: vec![None; rows], taken: vec![0; members], refused: vec![Vec::new(); members] };
        for &Decision { member, row, takes } in decisions {
            if takes {
                sieve.owners[row as usize] = Some(member as u16);
                sieve.taken[member] += 1;
            } else {
                sieve.refused[member].push(row);
            }
        }
        sieve
    }

    #[inline]
    pub fn allows(&self, build: Build<'_>) -> bool {
        let mut own = 0;
        for &row in build.rows {
            match self.owners[row as usize] {
                Some(owner) if usize::from(owner) == build.member => own += 1,
                Some(_) => return false,
                None => {}
            }
        }
        own == self.taken[build.member] && !self.refused[build.member].iter().any(|row| build.rows.contains(row))
    }
}
