//! The harness behind the tests that `#[op]` generates.

mod allowance;
mod calls;
#[allow(unsafe_code)]
mod case;
mod column;
mod detached;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod devices;
mod differences;
mod evaluator;
mod expected;
mod gradient;
mod linked;
mod perturbed;
mod reduce;
mod row_calls;
#[cfg(any(feature = "cuda", feature = "wgpu"))]
mod row_gpus;
mod row_scene;
mod sample;
mod scene;
mod tables;
mod trial;
mod values;
mod whole_row;

pub use calls::{Subject, check_calls};
pub use case::{Case, Unnarrowed};
#[cfg(any(feature = "cuda", feature = "wgpu"))]
pub use devices::*;
pub use evaluator::Evaluator;
pub use gradient::check_gradient;
pub use opsmith_lang::ir::form::Destination;
pub use sample::Domain;
pub use tables::{table_items, table_leaves};
pub use values::{check_example, check_reference, check_row_example, check_short_body};

/// Whether a device's results have the scalar function's bits, and not only keep a tolerance.
pub const fn keeps_bits<D: crate::Device>() -> bool {
    D::KEEPS_BITS
}

/// Says that a check was skipped. The test runner hides what `eprintln!` prints when a test passes.
pub fn report_skip(what: impl std::fmt::Display) {
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {what}\n").as_bytes(),
    );
}
