//! No safe call reads or writes out of bounds, whatever it is given. `tests/valgrind` sees more of it.

mod extremes;
#[cfg(unix)]
mod fenced;
#[cfg(unix)]
mod guard_pages;
// Stacks are deepest without optimisation, and optimising these ops takes minutes.
#[cfg(debug_assertions)]
mod limits;
mod model;

use opsmith::__private::testing::{Isa, with_isa};

fn on_each_isa(mut check: impl FnMut() -> opsmith::Result<()>) -> opsmith::Result<()> {
    Isa::supported().try_for_each(|isa| {
        // This shows only if the test fails.
        println!("on {}", isa.name());
        with_isa(isa, &mut check)
    })
}
