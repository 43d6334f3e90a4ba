//! The functions with which scalar code copies and clears its arrays.
#![expect(unsafe_code, reason = "generated code hands over bare pointers")]

/// # Safety
/// Both must have so many bytes, and not overlap.
pub(super) unsafe extern "C" fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller has promised it.
    unsafe { to.copy_from_nonoverlapping(from, bytes) };
}

/// # Safety
/// It must have so many bytes.
pub(super) unsafe extern "C" fn clear(to: *mut u8, bytes: usize) {
    // SAFETY: the caller has promised it.
    unsafe { to.write_bytes(0, bytes) };
}

/// The stores that a trail can count. One that is full stands for any number.
pub(super) const TRAIL_LENGTH: usize = 128;

/// The items that have been stored to since a buffer was all zeros.
#[repr(C)]
pub(super) struct Trail {
    count: u32,
    indices: [u32; TRAIL_LENGTH],
}

/// Clears a buffer with items of some size, and its trail.
///
/// # Safety
/// It must have so many bytes, apart from the trail.
pub(super) unsafe extern "C" fn undo(to: *mut u8, bytes: usize, size: usize, trail: &mut Trail) {
    fn clear_each<const SIZE: usize>(buffer: &mut [u8], indices: &[u32]) {
        let items = buffer.as_chunks_mut::<SIZE>().0;
        let last = items.len() - 1;
        for &index in indices {
            items[last.min(index as usize)] = [0; SIZE];
        }
    }
    // SAFETY: the caller has promised it.
    let buffer = unsafe { std::slice::from_raw_parts_mut(to, bytes) };
    match (trail.indices[..TRAIL_LENGTH - 1].get(..std::mem::take(&mut trail.count) as usize), size) {
        (Some(indices), 1) => clear_each::<1>(buffer, indices),
        (Some(indices), 4) => clear_each::<4>(buffer, indices),
        (Some(indices), 8) => clear_each::<8>(buffer, indices),
        _ => buffer.fill(0),
    }
}
