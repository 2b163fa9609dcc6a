//! Runs one stage of a call that reduces.
//!
//! A task takes a group of rows at a time, few enough to stay in the cache from one pass to the next. All that the
//! groups have in common is settled beforehand, as bytecode.

mod bytecode;
mod compile;
mod fold;
#[allow(unsafe_code)]
mod partials;
mod prepared;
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
