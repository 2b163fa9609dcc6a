//! Tells rustc that two types are one.

use super::{LaneType, Lanes, Lanewise};
use std::any::TypeId;

/// # Panics
/// If they aren't.
#[inline(always)]
pub(super) fn same_type<From: LaneType, To: LaneType, L: Lanes>(
    value: Lanewise<From, L>,
) -> Lanewise<To, L> {
    assert!(TypeId::of::<From>() == TypeId::of::<To>());
    // SAFETY: the two types are the same, as has just been checked.
    unsafe { std::mem::transmute_copy(&value) }
}
