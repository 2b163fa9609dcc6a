//! Lends a call's tables to one of its threads.

use crate::call::table::{MAX_TABLES, PlannedTable};
use crate::lanes::lookup::{self, HostTable};
use arrayvec::ArrayVec;

/// # Safety
/// The tables are those of a plan on the CPU, which is being run.
#[inline]
pub(super) unsafe fn with_tables<R>(tables: &[PlannedTable], body: impl FnOnce() -> R) -> R {
    let lend = |planned: &PlannedTable| {
        let dtype = planned.table.dtype;
        let first = planned
            .address
            .0
            .wrapping_offset(planned.offset * dtype.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { HostTable::from_raw_parts(first, planned.length, dtype) }
    };
    let lent: ArrayVec<_, MAX_TABLES> = tables.iter().map(lend).collect();
    lookup::with_tables(&lent, body)
}
