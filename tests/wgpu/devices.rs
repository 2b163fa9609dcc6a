//! The one adapter, opened in several ways, and numbers to give it.

use opsmith::__private::testing::{WgpuOptions, wgpu};
use opsmith::Wgpu;
use std::sync::LazyLock;

/// The device, or else a return from the test, which has said that it is skipped.
macro_rules! or_skip {
    ($device:expr) => {
        match $device {
            Some(device) => device,
            None => return Ok(()),
        }
    };
}

/// With only what WebGPU promises, and each op's shader changed by `edit`.
pub fn edited(edit: fn(String) -> String) -> Option<Wgpu> {
    let options = WgpuOptions {
        is_minimal: true,
        edit: Some(edit),
        ..Default::default()
    };
    wgpu().map(|_| options.open().expect("the adapter opens again"))
}

/// With only what WebGPU promises.
pub fn minimal() -> Option<Wgpu> {
    static DEVICE: LazyLock<Option<Wgpu>> = LazyLock::new(|| edited(|source| source));
    DEVICE.clone()
}

/// With the shaders of large calls for small ones too, and each changed by `edit`.
pub fn specialising(edit: fn(String) -> String) -> Option<Wgpu> {
    let options = WgpuOptions {
        specialises_all: true,
        edit: Some(edit),
        ..Default::default()
    };
    wgpu().map(|_| options.open().expect("the adapter opens again"))
}

/// As bad as WGSL allows: `fma` isn't fused, subnormals are flushed, `/` multiplies by a reciprocal
/// that is an ULP off, and `sqrt` is a product with a reciprocal root.
pub fn poor() -> Option<Wgpu> {
    static DEVICE: LazyLock<Option<Wgpu>> = LazyLock::new(|| edited(impair));
    DEVICE.clone()
}

fn impair(mut source: String) -> String {
    const HELPERS: &str = "
fn flushed(a: f32) -> f32 {
    let bits = bitcast<u32>(a);
    return bitcast<f32>(select(bits, bits & 0x80000000u, (bits & 0x7f800000u) == 0u));
}
fn rough(a: f32) -> f32 {
    let bits = bitcast<u32>(flushed(a)) | zero;
    return bitcast<f32>(bits ^ u32((bits & 0x7fffffu) != 0u && (bits & 0x7f800000u) != 0x7f800000u));
}
";
    source = source.replace("fma_is_fused = true", "fma_is_fused = false");
    // In each function that the shader has, the text to replace and its replacement.
    for (function, right, wrong) in [
        (
            "fn hidden_f32(",
            "return bitcast<f32>(bitcast<word_f32>(a) |",
            "return bitcast<f32>(bitcast<word_f32>(flushed(a)) |",
        ),
        (
            "fn apart_f32(",
            "return bitcast<f32>(bitcast<word_f32>(a) ^",
            "return bitcast<f32>(bitcast<word_f32>(flushed(a)) ^",
        ),
        (
            "fn div_f32(",
            "apart_f32(n) / d",
            "apart_f32(n) * rough(1.0 / d)",
        ),
        ("fn div_f32(", "d, n)) / d", "d, n)) * rough(1.0 / d)"),
        (
            "fn sqrt_f32(",
            "= sqrt(hidden_f32(a))",
            "= hidden_f32(a) * rough(inverseSqrt(hidden_f32(a)))",
        ),
    ] {
        assert!(
            !source.contains(function) || source.contains(right),
            "`{right}` has changed"
        );
        source = source.replace(right, wrong);
    }
    source + HELPERS
}

/// A normal f32 of any size. Half have few digits, which makes for ties and exact results.
pub fn any_normal(random: &mut fastrand::Rng) -> f32 {
    let digits = if random.bool() {
        u32::MAX
    } else {
        u32::MAX << random.u32(..24)
    };
    f32::from_bits((random.u32(..) & 0x807f_ffff & digits) | random.u32(1..255) << 23)
}

/// A normal f32 within a factor of `2^octaves` of 1 or -1.
pub fn near_one(random: &mut fastrand::Rng, octaves: u32) -> f32 {
    let exponent = random.u32(127 - octaves..127 + octaves);
    f32::from_bits((any_normal(random).to_bits() & 0x807f_ffff) | exponent << 23)
}

/// The usual device, if its adapter has f64.
pub fn with_f64() -> Option<Wgpu> {
    let device = wgpu()?;
    match opsmith::Tensor::<f64, _>::zeros_on(&device, [1]) {
        Ok(_) => Some(device),
        Err(error) => {
            opsmith::__private::testing::report_skip(error);
            None
        }
    }
}
