//! No safe call reads or writes out of bounds, whatever it is given. `tests/valgrind` sees more of it.

#[path = "../common/mod.rs"]
mod common;
mod extremes;
#[cfg(unix)]
mod fenced;
#[cfg(unix)]
mod guard_pages;
// Stacks are deepest without optimisation, and optimising these ops takes minutes.
#[cfg(debug_assertions)]
mod limits;
mod model;
#[cfg(unix)]
mod tables;

use common::on_each_isa;
