//! The memory of a table: whole pages that start as zeros.
#![expect(unsafe_code, reason = "a device may share the mapping, so it cannot be held by a safe, unique owner")]

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use bytemuck::Pod;

#[cfg(not(target_family = "wasm"))]
type Mapping = memmap2::MmapRaw;

#[cfg(not(target_family = "wasm"))]
fn map_zeros(layout: Layout) -> Mapping {
    let mapping = memmap2::MmapMut::map_anon(layout.size()).unwrap_or_else(|_| std::alloc::handle_alloc_error(layout));
    // Random probes of a large table otherwise miss the TLB. The advice may be refused.
    #[cfg(target_os = "linux")]
    mapping.advise(memmap2::Advice::HugePage).ok();
    mapping.into()
}

/// WebAssembly maps nothing, so its pages come from the heap.
#[cfg(target_family = "wasm")]
type Mapping = Vec<Page>;

#[cfg(target_family = "wasm")]
#[derive(Clone)]
#[repr(C, align(4096))]
pub(crate) struct Page([u8; 4096]);

#[cfg(target_family = "wasm")]
fn map_zeros(layout: Layout) -> Mapping {
    vec![Page([0; _]); layout.size().div_ceil(size_of::<Page>())]
}

/// A page-aligned slice.
pub(crate) struct Pages<T> {
    /// Only this value writes to the mapping. Other owners keep it alive for a device that reads it.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "it is only held"))]
    pub mapping: Arc<Mapping>,
    /// The mapping's address, kept here to save a load in every probe.
    start: usize,
    length: usize,
    items: PhantomData<T>,
}

impl<T: Pod> Pages<T> {
    pub fn zeroed(length: usize) -> Self {
        let layout = Layout::array::<T>(length).expect("the capacity overflows");
        #[cfg_attr(
            not(target_family = "wasm"),
            expect(unused_mut, reason = "a raw mapping is changed through any reference")
        )]
        let mut mapping = map_zeros(layout);
        Pages {
            start: mapping.as_mut_ptr().expose_provenance(),
            mapping: Arc::new(mapping),
            length,
            items: PhantomData,
        }
    }
}

impl<T: Pod> Clone for Pages<T> {
    fn clone(&self) -> Self {
        let mut copy = Pages::zeroed(self.length);
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: Pod> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is aligned to a page and holds `length` items, for which any bits are valid.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.start), self.length) }
    }
}

impl<T: Pod> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and no other owner of the mapping makes a reference into it.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.start), self.length) }
    }
}
