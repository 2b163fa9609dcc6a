//! What the test programs share.
#![allow(dead_code, unused_macros)]

use opsmith::{Device, Element, Result, Tensor};

/// Runs `$check(&device)` on each instruction set and each GPU, and passes on any error.
macro_rules! on_every_device {
    ($check:expr) => {{
        use opsmith::__private::testing::{Isa, with_isa};
        for isa in Isa::supported() {
            // This shows only if the test fails.
            println!("on {}", isa.name());
            with_isa(isa, || $check(&opsmith::Cpu))?;
        }
        #[cfg(feature = "cuda")]
        if let Some(cuda) = opsmith::__private::testing::cuda() {
            println!("on CUDA");
            $check(&cuda)?;
        }
        #[cfg(feature = "wgpu")]
        if let Some(wgpu) = opsmith::__private::testing::wgpu() {
            println!("on wgpu");
            opsmith::__private::testing::unless_refused($check(&wgpu))?;
        }
    }};
}

/// Makes a test of each `fn name<D: Device>(device: &D)`, which runs on every device.
macro_rules! device_tests {
    ($($(#[$attribute:meta])* fn $name:ident($device:ident) $body:block)*) => {$(
        #[test]
        $(#[$attribute])*
        fn $name() -> opsmith::Result<()> {
            fn check<D: opsmith::Device>($device: &D) -> opsmith::Result<()> {
                $body
                Ok(())
            }
            on_every_device!(check);
            Ok(())
        }
    )*};
}

pub fn on_each_isa(mut check: impl FnMut() -> Result<()>) -> Result<()> {
    use opsmith::__private::testing::{Isa, with_isa};
    Isa::supported().try_for_each(|isa| {
        // This shows only if the test fails.
        println!("on {}", isa.name());
        with_isa(isa, &mut check)
    })
}

pub fn tensor<T: Element, D: Device>(
    device: &D,
    elements: &[T],
    shape: &[usize],
) -> Result<Tensor<T, D>> {
    Tensor::from_vec(elements.to_vec(), shape)?.to_device(device)
}

pub fn vector<T: Element, D: Device>(device: &D, elements: &[T]) -> Result<Tensor<T, D>> {
    tensor(device, elements, &[elements.len()])
}

/// Like `assert_eq!`, but -0 differs from 0, and a NaN equals a NaN.
#[track_caller]
pub fn assert_same<T: Element>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    for (position, (found, expected)) in found.iter().zip(expected).enumerate() {
        // `Debug` is exact, and shows the sign of a zero but not of a NaN.
        assert_eq!(
            format!("{found:?}"),
            format!("{expected:?}"),
            "at {position}"
        );
    }
}

#[track_caller]
pub fn assert_close<T: Copy + Into<f64>>(found: &[T], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (&found, &expected) in found.iter().zip(expected) {
        let found: f64 = found.into();
        assert!(
            (found - expected).abs() <= tolerance * expected.abs(),
            "found {found}, expected {expected}"
        );
    }
}

/// Whether a result of `Wgpu` is as near to the CPU's as is promised for an f32.
pub fn is_within_tolerance(found: f64, expected: f64) -> bool {
    found == expected
        || found.is_nan() && expected.is_nan()
        || expected.is_finite() && (found - expected).abs() <= 1e-6 + 1e-5 * expected.abs()
}

/// A sum in the promised order.
pub fn pairwise(terms: &[f32]) -> f32 {
    match terms.len() {
        0 => 0.0,
        1 => terms[0],
        length => {
            let (first, rest) = terms.split_at(length.next_power_of_two() / 2);
            pairwise(first) + pairwise(rest)
        }
    }
}

/// Elements of many magnitudes, so that any other order of a sum shows.
pub fn noise(random: &mut fastrand::Rng, shape: &[usize]) -> Vec<f32> {
    let element = |_| (random.f32() - 0.5) * 2_f32.powi(random.i32(-6..6));
    (0..shape.iter().product()).map(element).collect()
}
