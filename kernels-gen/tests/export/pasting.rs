//! Device functions, pasted into kernels that are written by hand.

use crate::launch::{Data, Launch, runner, shaders_have_f64};
use opsmith::prelude::*;
use opsmith::{Activation, Target};
use serde_json::json;

const COUNT: usize = 256;
/// The results for each input.
const ROWS: usize = 14;
const LOWER: f64 = -1.0 / 3.0;

/// The kernels take a product, and end by passing it through each function. They have names of
/// their own that the pasted text also uses.
const CUDA: &str = r#"
#define DEVICE 3.0f
typedef int f32;
namespace primitive { __device__ float mul(float a, float b) { return __fmul_rn(a, b); } }
PASTED
struct Arguments { const float* in; float* out; };
extern "C" __global__ void layer(Arguments a) {
    const f32 i = threadIdx.x;
    const float x = primitive::mul(DEVICE, a.in[i]);
    float sine, cosine, low = x, high = 0.5f;
    both(x, sine, cosine);
    const bool swapped = sort(low, high, (unsigned long long)i, 100);
    const float rows[] = {f0(x), f1(x), f2(x), f3(x), f4(x), f5(x), f6(x), leaky(x, 0.25f), sine, cosine, low, high, (float)swapped, whole(x)};
    for (int row = 0; row < 14; ++row) a.out[256 * row + i] = rows[row];
}
"#;

const MSL: &str = r#"
#include <metal_stdlib>
using namespace metal;
typedef int f32;
namespace primitive { float mul(float a, float b) { return a * b; } }
PASTED
struct Arguments { float weight; };
kernel void layer(constant Arguments& a [[buffer(0)]], device const float* in [[buffer(1)]], device float* out [[buffer(2)]],
                  unsigned i [[thread_position_in_grid]], unsigned threads [[threads_per_grid]]) {
    const float x = primitive::mul(a.weight, in[i]);
    float sine, cosine, low = x, high = 0.5f;
    both(x, sine, cosine);
    const bool swapped = sort(low, high, (unsigned long)i, 100);
    const float rows[] = {f0(x), f1(x), f2(x), f3(x), f4(x), f5(x), f6(x), leaky(x, 0.25f), sine, cosine, low, high, (float)swapped, whole(x)};
    for (int row = 0; row < 14; ++row) out[threads * row + i] = rows[row];
}
"#;

const WGSL: &str = "
struct Arguments { weight: f32 }
@group(0) @binding(0) var<uniform> args: Arguments;
@group(0) @binding(1) var<storage, read> input: array<f32>;
@group(0) @binding(2) var<storage, read_write> output: array<f32>;
const zero = 1;
fn mul_f32(a: f32, b: f32) -> f32 { return a * b; }
@compute @workgroup_size(256)
fn layer(@builtin(local_invocation_index) i: u32) {
    let x = mul_f32(args.weight, input[i]);
    var sine: f32;
    var cosine: f32;
    var low = x;
    var high = 0.5;
    both(x, &sine, &cosine);
    let swapped = sort(&low, &high, vec2(i, 0u), 100);
    var rows = array(f0(x), f1(x), f2(x), f3(x), f4(x), f5(x), f6(x), leaky(x, 0.25), sine, cosine, low, high, f32(swapped), whole(x));
    for (var row = 0u; row < 14u; row++) { output[256u * row + i] = rows[row]; }
}
PASTED
";

// Within a function, an op's generated tests aren't run, and so its loops aren't compiled.
#[allow(unnameable_test_items)]
fn own_functions(target: Target) -> opsmith::Result<String> {
    /// Its arguments have names that the targets reserve.
    #[op]
    fn sort<T: Float>(float: &mut T, half: &mut T, #[index] var: u64, #[param] int: i8) -> bool {
        let swaps = *float > *half && var >= int as u64;
        if swaps {
            (*float, *half) = (*half, *float);
        }
        swaps
    }

    /// A compiler that rewrites float arithmetic would make this `x`.
    #[op]
    fn whole(x: f32) -> f32 {
        (x + 12_582_912.0) - 12_582_912.0
    }
    Ok(sort::device_function::<f32>(target, "sort")? + &whole::device_function(target, "whole")?)
}

fn expected(x: f32, i: usize) -> [f32; ROWS] {
    let swaps = x > 0.5 && i >= 100;
    let (low, high) = if swaps { (0.5, x) } else { (x, 0.5) };
    let leaky = if x > 0.0 { x } else { 0.25 * x };
    [
        x,
        x.max(0.0),
        x.clamp(LOWER as f32, 0.7),
        x.min(6.0),
        sigmoid(x),
        hard_sigmoid(x),
        tanh(x),
        leaky,
        sin(x),
        cos(x),
        low,
        high,
        swaps.into(),
        x.round_ties_even(),
    ]
}

/// Runs the kernel `layer` with a weight of 3, and gives the bytes of its results.
fn launch(run: fn(Launch), target: Target, source: &str, inputs: &[f32]) -> Vec<u8> {
    let tensor = |bytes| Data {
        bytes,
        element_bytes: 4,
        ..Data::default()
    };
    let weight = Data {
        value: Some(opsmith::__private::to_number(3.0_f32)),
        ..Data::default()
    };
    let mut operands = [
        tensor(inputs.iter().flat_map(|x| x.to_le_bytes()).collect()),
        tensor(vec![0; 4 * ROWS * COUNT]),
        weight,
    ];
    let field = |holds, operand, offset, dtype| json!({"holds": holds, "operand": operand, "offset": offset, "dtype": dtype, "length": 1});
    let fields = match target {
        Target::Cuda => vec![field("address", 0, 0, "u64"), field("address", 1, 8, "u64")],
        _ => vec![field("value", 2, 0, "f32")],
    };
    let entry = json!({
        "name": "layer",
        "group_size": COUNT,
        "arguments": {"binding": 0, "bytes": 16, "fields": fields},
        "buffers": [{"operand": 0, "binding": 1}, {"operand": 1, "binding": 2, "writable": true}],
    });
    run(Launch {
        source,
        entry: &entry,
        sizes: &[COUNT as i64],
        row_rank: 0,
        operands: &mut operands,
    });

    std::mem::take(&mut operands[1].bytes)
}

fn paste_and_run(target: Target, kernel: &str) -> opsmith::Result<()> {
    let Some(run) = runner(target) else {
        return Ok(());
    };
    let activations = [
        Activation::None,
        Activation::Relu,
        Activation::Clamp {
            min: LOWER,
            max: 0.7,
        },
        Activation::from_bounds(None, Some(6.0))?,
        Activation::Sigmoid,
        Activation::HardSigmoid,
        Activation::Tanh,
    ];
    let mut pasted = leaky_relu::device_function::<f16>(target, "leaky")?
        + &sincos::device_function::<f32>(target, "both")?
        + &own_functions(target)?;
    for (number, activation) in activations.into_iter().enumerate() {
        pasted += &activation.device_function::<f32>(target, &format!("f{number}"))?;
    }

    let inputs: Vec<_> = (0..COUNT)
        .map(|i| ((i * 37 % COUNT) as f32 / 40.0 - 3.21).powi(3))
        .collect();
    let results = launch(run, target, &kernel.replace("PASTED", &pasted), &inputs);
    for (position, bytes) in results.as_chunks().0.iter().enumerate() {
        let (row, i) = (position / COUNT, position % COUNT);
        let (found, expected) = (
            f32::from_le_bytes(*bytes),
            expected(3.0 * inputs[i], i)[row],
        );
        // The first four only choose among their input and their bounds, which must be exact.
        let tolerance = if target == Target::Wgsl && row >= 4 {
            1e-6 + 1e-5 * expected.abs()
        } else {
            0.0
        };
        assert!(
            (found - expected).abs() <= tolerance,
            "row {row} at {}: found {found}, expected {expected}",
            3.0 * inputs[i]
        );
    }
    Ok(())
}

#[test]
fn functions_run_at_the_end_of_a_cuda_kernel() -> opsmith::Result<()> {
    paste_and_run(Target::Cuda, CUDA)
}

#[test]
fn functions_run_at_the_end_of_a_shader() -> opsmith::Result<()> {
    paste_and_run(Target::Wgsl, WGSL)
}

#[test]
fn a_shader_in_f64_has_every_digit_of_a_bound() -> opsmith::Result<()> {
    let Some(run) = runner(Target::Wgsl).filter(|_| shaders_have_f64()) else {
        return Ok(());
    };
    let kernel = "enable wgpu_f64;
@group(0) @binding(1) var<storage, read> input: array<f32>;
@group(0) @binding(2) var<storage, read_write> output: array<f64>;
@compute @workgroup_size(2)
fn layer(@builtin(local_invocation_index) i: u32) { output[i] = f(f64(input[i])); }
";
    let pasted =
        Activation::from_bounds(Some(LOWER), None)?.device_function::<f64>(Target::Wgsl, "f")?;
    let results = launch(
        run,
        Target::Wgsl,
        &format!("{kernel}{pasted}"),
        &[-1.0, 2.0],
    );
    assert_eq!(results[..16], [LOWER, 2.0].map(f64::to_le_bytes).concat());
    Ok(())
}

#[test]
fn functions_run_at_the_end_of_a_metal_kernel() -> opsmith::Result<()> {
    paste_and_run(Target::Msl, MSL)
}

#[test]
fn metal_turns_fast_maths_off_in_each_pasted_function_and_nowhere_else() -> opsmith::Result<()> {
    let source =
        Activation::Clamp { min: 0.0, max: 6.0 }.device_function::<f32>(Target::Msl, "f")?;
    let functions = source.matches("static inline ").count();
    let pragmas = " {\n#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n";
    assert!(functions > 40);
    assert_eq!(
        (
            source.matches(pragmas).count(),
            source.matches("#pragma METAL").count()
        ),
        (functions, 2 * functions)
    );
    Ok(())
}

/// Clang stands for a Metal compiler from before those pragmas.
#[test]
fn a_metal_compiler_that_would_keep_fast_maths_refuses() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("fast_maths.metal");
    std::fs::write(&file, gelu::device_function::<f32>(Target::Msl, "f")?)?;
    let library = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/export/launch");
    for (option, is_refused) in [("-ffast-math", true), ("-fno-fast-math", false)] {
        let mut clang = std::process::Command::new("clang++");
        let Ok(output) = clang
            .args(["-fsyntax-only", "-xc++", "-I", library, option])
            .arg(&file)
            .output()
        else {
            opsmith::__private::testing::report_skip(
                "the check of Metal's pragmas, which needs clang++",
            );
            return Ok(());
        };
        let errors = String::from_utf8(output.stderr)?;
        assert_eq!(
            errors.contains("error: unknown pragma"),
            is_refused,
            "{errors}"
        );
    }
    Ok(())
}

#[test]
fn what_cannot_be_a_function_is_refused() {
    let error = gelu::device_function::<f64>(Target::Msl, "f").unwrap_err();
    assert_eq!(
        error.to_string(),
        "device_function: can't export `gelu`: msl has no f64"
    );
    for name in ["", "2x", "_x", "a b", "größe"] {
        let error = gelu::device_function::<f32>(Target::Cuda, name).unwrap_err();
        assert!(
            error.to_string().contains("can't name a function"),
            "{error}"
        );
    }
}
