//! The harness behind the tests that `#[op]` generates.

mod calls;
mod case;
mod draw;
mod evaluator;
mod gradient;
mod values;

pub use calls::{Destination, Subject, check_calls};
pub use case::Case;
pub use draw::Domain;
pub use evaluator::Evaluator;
pub use gradient::check_gradient;
pub use values::{check_example, check_reference};

/// Says that a check was skipped. The test runner hides what `eprintln!` prints when a test passes.
pub fn report_skip(what: impl std::fmt::Display) {
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("skipped: {what}\n").as_bytes(),
    );
}

/// The GPU to test on. Without one it says that those tests are skipped, or fails if the variable
/// `OPSMITH_REQUIRE_DEVICES` is set.
#[cfg(feature = "cuda")]
pub fn cuda() -> Option<crate::Cuda> {
    static SAID: std::sync::Once = std::sync::Once::new();
    let error = match crate::Cuda::new(0) {
        Ok(device) => return Some(device),
        Err(error) => error,
    };
    assert!(
        std::env::var_os("OPSMITH_REQUIRE_DEVICES").is_none(),
        "OPSMITH_REQUIRE_DEVICES is set, but: {error}"
    );
    SAID.call_once(|| report_skip(format_args!("the checks on CUDA, because {error}")));
    None
}
