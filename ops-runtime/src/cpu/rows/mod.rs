//! Runs one stage of a call that reduces.
//!
//! A task takes a group of rows at a time. It runs the steps for each row on the whole group, with a row in each lane,
//! and makes each pass piece by piece, so that what one step writes is still in the first cache when the next reads it.

mod fold;
#[allow(unsafe_code)]
mod partials;
mod prefetch;
mod scratch;
#[allow(unsafe_code)]
mod tasks;
mod tiling;
#[allow(unsafe_code)]
mod transfer;
#[allow(unsafe_code)]
mod worker;

pub(super) use tasks::execute;
pub(super) use tiling::LONGEST_KEPT_ROW;
