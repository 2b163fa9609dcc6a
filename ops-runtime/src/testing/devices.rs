//! The GPUs to test on. Without one, its getter says that those tests are skipped, or fails if the
//! variable `OPSMITH_REQUIRE_DEVICES` is set.

use crate::Result;
use std::sync::Once;

fn are_required() -> bool {
    std::env::var_os("OPSMITH_REQUIRE_DEVICES").is_some()
}

fn available<D>(opened: Result<D>, name: &str, said: &Once) -> Option<D> {
    let error = match opened {
        Ok(device) => return Some(device),
        Err(error) => error,
    };
    assert!(
        !are_required(),
        "OPSMITH_REQUIRE_DEVICES is set, but: {error}"
    );
    said.call_once(|| super::report_skip(format_args!("the checks on {name}, because {error}")));
    None
}

#[cfg(feature = "cuda")]
pub fn cuda() -> Option<crate::Cuda> {
    static SAID: Once = Once::new();
    crate::cuda::testing::keep_out_of_the_users_cache();
    available(crate::Cuda::new(0), "CUDA", &SAID)
}

#[cfg(feature = "wgpu")]
thread_local! {
    static CHOSEN: std::cell::RefCell<Option<crate::Wgpu>> = const { std::cell::RefCell::new(None) };
}

#[cfg(feature = "wgpu")]
pub fn wgpu() -> Option<crate::Wgpu> {
    static SAID: Once = Once::new();
    // Looking for an adapter is too slow to repeat.
    static OPENED: std::sync::LazyLock<Result<crate::Wgpu>> =
        std::sync::LazyLock::new(crate::Wgpu::new);
    let chosen = CHOSEN.with_borrow(Clone::clone);
    chosen.or_else(|| available(OPENED.clone(), "wgpu", &SAID))
}

/// Makes `device` the one that the tests in `body` get.
#[cfg(feature = "wgpu")]
pub fn with_wgpu<R>(device: &crate::Wgpu, body: impl FnOnce() -> R) -> R {
    let outer = CHOSEN.replace(Some(device.clone()));
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
    CHOSEN.set(outer);
    result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Says, once for each reason, that calls which the adapter can't make are skipped.
#[cfg(feature = "wgpu")]
pub(super) fn report_refusal(failure: &str) {
    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let reason = failure.rsplit(": ").next().unwrap_or(failure);
    let mut said = SAID.lock().unwrap_or_else(|error| error.into_inner());
    if !said.iter().any(|known| known == reason) {
        said.push(reason.into());
        super::report_skip(format_args!("some checks on wgpu, because {reason}"));
    }
}

/// Skips a check that the adapter refused for want of a feature or room, unless devices are required.
#[cfg(feature = "wgpu")]
pub fn unless_refused(checked: Result<()>) -> Result<()> {
    match checked.as_ref().map_err(ToString::to_string) {
        Err(failure) if failure.contains(crate::wgpu::BEYOND) && !are_required() => {
            report_refusal(&failure);
            Ok(())
        }
        _ => checked,
    }
}

/// Whether to check a gradient at these types. With `fma` emulated, one in f64 can take a driver
/// half a minute to compile.
#[cfg(feature = "wgpu")]
pub(super) fn affords_gradient(device: &crate::Wgpu, types: &[opsmith_lang::DType]) -> bool {
    let is_slow = types.contains(&opsmith_lang::DType::F64) && !device.fuses();
    if is_slow {
        report_refusal("gradients in f64 are slow to compile without a fused `fma`");
    }
    !is_slow
}
