//! Memory on any device, with its element type left to run time.

use crate::layout::Layout;
use opsmith_lang::DType;

/// The start of a buffer, in a device's own terms. It grants no access by itself.
#[derive(Clone, Copy, Debug)]
pub struct Address(pub *mut u8);

impl Address {
    pub const NULL: Self = Self(std::ptr::null_mut());
}

// SAFETY: only the views and jobs that hold an address use it, under the borrows that they carry.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

/// A borrowed tensor of any element type.
pub(crate) struct Place<'a, D> {
    pub(crate) device: &'a D,
    pub(crate) address: Address,
    pub(crate) dtype: DType,
    pub(crate) layout: &'a Layout,
}

impl<D> Clone for Place<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D> Copy for Place<'_, D> {}

/// A buffer whose elements may not have been written.
pub(crate) struct Uninit<M>(M);

impl<M> Uninit<M> {
    #[inline(always)]
    pub fn new(memory: M) -> Self {
        Self(memory)
    }

    /// # Safety
    /// Each element must be written before it is read.
    #[inline(always)]
    pub unsafe fn into_inner(self) -> M {
        self.0
    }
}
