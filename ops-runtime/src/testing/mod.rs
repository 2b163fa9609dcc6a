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

/// The GPU to test on. Without one it says that those tests are skipped, or fails if the variable
/// `OPSMITH_REQUIRE_DEVICES` is set.
#[cfg(feature = "cuda")]
pub fn cuda() -> Option<crate::Cuda> {
    use std::io::Write;
    static SAID: std::sync::Once = std::sync::Once::new();
    let error = match crate::Cuda::new(0) {
        Ok(device) => return Some(device),
        Err(error) => error,
    };
    assert!(
        std::env::var_os("OPSMITH_REQUIRE_DEVICES").is_none(),
        "OPSMITH_REQUIRE_DEVICES is set, but: {error}"
    );
    // The test runner hides what `eprintln!` prints when a test passes.
    SAID.call_once(|| {
        drop(writeln!(
            std::io::stderr(),
            "skipped: the checks on CUDA, because {error}"
        ))
    });
    None
}
