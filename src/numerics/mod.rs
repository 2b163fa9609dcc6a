//! What the standard ops are built from.

pub(crate) mod angle;
pub(crate) mod exp_series;
pub(crate) mod log_series;
pub(crate) mod log_table;
pub(crate) mod moments;
pub(crate) mod scaling;
pub(crate) mod short;
pub(crate) mod two_word;
