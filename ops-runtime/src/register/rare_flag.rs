//! How a fast loop learns that it skipped a long rare branch, and so must drop its results.
//!
//! With no call in it, a body is nearly straight-line code. LLVM then keeps it in registers, and merges
//! the values that a gradient's terms have in common.

use std::cell::Cell;

pub trait RareFlag: Copy {
    /// Whether long rare branches raise the flag instead of running.
    const IS_FAST_PATH: bool;
    fn raise_if(self, condition: bool);
    fn is_raised(self) -> bool;
}

impl RareFlag for () {
    const IS_FAST_PATH: bool = false;

    #[inline(always)]
    fn raise_if(self, _: bool) {}

    #[inline(always)]
    fn is_raised(self) -> bool {
        false
    }
}

impl RareFlag for &Cell<bool> {
    const IS_FAST_PATH: bool = true;

    #[inline(always)]
    fn raise_if(self, condition: bool) {
        self.set(self.get() | condition);
    }

    #[inline(always)]
    fn is_raised(self) -> bool {
        self.get()
    }
}
