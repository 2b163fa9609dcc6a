//! How a hasty loop learns that it skipped a rare branch, and so must drop its results.
//!
//! With no branch in it, a body is straight-line code. LLVM then keeps it in registers, and merges
//! the values that a gradient's terms have in common.

use std::cell::Cell;

pub trait Alarm: Copy {
    /// Whether rare branches raise the alarm instead of running.
    const IS_HASTY: bool;
    fn raise_if(self, condition: bool);
    fn is_raised(self) -> bool;
}

impl Alarm for () {
    const IS_HASTY: bool = false;

    #[inline(always)]
    fn raise_if(self, _: bool) {}

    #[inline(always)]
    fn is_raised(self) -> bool {
        false
    }
}

impl Alarm for &Cell<bool> {
    const IS_HASTY: bool = true;

    #[inline(always)]
    fn raise_if(self, condition: bool) {
        self.set(self.get() | condition);
    }

    #[inline(always)]
    fn is_raised(self) -> bool {
        self.get()
    }
}
