//! Declarations that the tests both compile and export.

pub mod constants;
pub mod names;
pub mod primitives;

pub const AT_THE_TOP: f32 = 0.375;
