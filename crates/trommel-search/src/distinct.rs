//! Dropping the results of an unranked search whose key has come before.

use trommel_keys::KeySet;

use crate::Error;
use crate::judge::Verdicts;

/// The most keys that are remembered. Their table then takes 4.5 GiB.
pub(crate) const MOST_KEYS: usize = 400_000_000;

/// Keeps the results whose keys are new to `seen`, and adds those.
pub(crate) fn keep_first(seen: &mut KeySet, verdicts: &mut Verdicts) -> Result<(), Error> {
    let keys: Vec<_> = verdicts.hits.iter().map(|hit| hit.key).collect();
    let mut is_new = vec![false; keys.len()];
    seen.insert_each(&keys, &mut is_new);
    if seen.len() > MOST_KEYS {
        return Err(Error::TooManyKeys { most: MOST_KEYS });
    }
    let slots = verdicts.positions.len() / keys.len().max(1);
    let mut for_positions = is_new.iter().flat_map(|is_new| std::iter::repeat_n(is_new, slots));
    verdicts.positions.retain(|_| for_positions.next() == Some(&true));
    let mut for_hits = is_new.iter();
    verdicts.hits.retain(|_| for_hits.next() == Some(&true));
    Ok(())
}
