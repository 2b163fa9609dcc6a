//! The GPUs to test on. Without one, its getter says that those tests are skipped, or fails if the
//! variable `OPSMITH_REQUIRE_DEVICES` is set.

use crate::Result;
#[cfg(feature = "wgpu")]
use crate::error::Limit;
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

/// Whether a refusal names one of the limits in docs/wgpu.md, and a call on these items can reach it.
#[cfg(feature = "wgpu")]
pub(super) fn is_stated(
    error: &crate::Error,
    evaluator: &super::Evaluator,
    items: &[super::case::Item],
) -> bool {
    use super::case::Item;
    use opsmith_lang::DType;
    use opsmith_lang::back::wgsl;
    use opsmith_lang::ir::form::Form;
    /// What every adapter has.
    const LEAST_BUFFERS: usize = 8;

    let crate::error::Cause::Beyond(limit, _) = error.cause() else {
        return false;
    };
    let description = evaluator.description;
    let mut has_f64 = [description.types, description.inputs, description.outputs]
        .concat()
        .contains(&DType::F64);
    let instances = &evaluator.linked().instances;
    for instance in instances {
        instance.walk(&mut |stmt| {
            has_f64 |= stmt
                .outs
                .iter()
                .any(|&out| instance.dtype(out) == DType::F64);
        });
    }
    let reduces = description.op.signature.row.is_some() || description.form == Form::Backward;
    // An invocation that reduces takes many elements, so far shorter loops add up.
    let has_loop = || evaluator.linked().has(|expr| expr.carried().is_some());
    let may_cut_loops = wgsl::may_cut_loops(instances, wgsl::LONGEST_RUN) || reduces && has_loop();
    // A loop may take a buffer, to report that it was cut short, and a reduction two for its temporaries.
    let buffers = items
        .iter()
        .filter(|item| !matches!(item, Item::Scalar(_) | Item::Axes(_)))
        .count()
        + usize::from(may_cut_loops)
        + 2 * usize::from(reduces);
    match limit {
        Limit::F64 => has_f64,
        Limit::Buffers => buffers > LEAST_BUFFERS,
        Limit::LoopSteps => may_cut_loops,
        Limit::Operations => wgsl::check_size(instances, false).is_err(),
        // The generated tests have a few thousand elements.
        Limit::Size => false,
    }
}

/// Says, once for each reason, that calls which the adapter can't make are skipped.
#[cfg(feature = "wgpu")]
pub(super) fn report_refusal(reason: impl std::fmt::Display) {
    static SAID: std::sync::Mutex<Vec<String>> = std::sync::Mutex::new(Vec::new());
    let reason = reason.to_string();
    let mut said = SAID.lock().unwrap_or_else(|error| error.into_inner());
    if !said.contains(&reason) {
        super::report_skip(format_args!("some checks on wgpu, because {reason}"));
        said.push(reason);
    }
}

/// Skips a check that the adapter refused for want of a feature or room, unless devices are required.
#[cfg(feature = "wgpu")]
pub fn unless_refused(checked: Result<()>) -> Result<()> {
    match checked.as_ref().map_err(crate::Error::cause) {
        Err(cause @ crate::error::Cause::Beyond(..)) if !are_required() => {
            report_refusal(cause);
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
