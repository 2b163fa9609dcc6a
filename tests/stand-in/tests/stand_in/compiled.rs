//! CUDA C++ through the real NVRTC, as a cubin, to results.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::io::Write;
use std::{env, ptr};

use cuda_stand_in::api::nvrtc::*;
use cuda_stand_in::{Code, memory};

use crate::driver::{bind, load, start};
use crate::support::{download, random_words, upload};

const COUNT: usize = 256;
const BLOCK: usize = 64;
const SIZES: [u32; 3] = [3, 10, 4_000_000_000];
const SM_90: &CStr = c"--gpu-architecture=sm_90";

/// As in `kernels/arguments.h`.
#[repr(C)]
struct Arguments {
    output: u64,
    input: u64,
    count: u32,
    sizes: [u32; 3],
}

macro_rules! require_nvrtc {
    () => {
        if env::var_os(PATH_VARIABLE).is_none() {
            let reason = "NVRTC is absent: run this under tests/with-devices";
            assert!(env::var_os("OPSMITH_REQUIRE_DEVICES").is_none(), "{reason}");
            // The test harness would swallow `eprintln!`.
            writeln!(std::io::stderr(), "skipped: {reason}").unwrap();
            return;
        }
    };
}

/// Returns the cubin, or the compiler's log.
fn compile(kernel: &str, architecture: &CStr) -> Result<Vec<u8>, String> {
    let source = CString::new([include_str!("kernels/arguments.h"), kernel].concat()).unwrap();
    let options = [c"--fmad=false".as_ptr(), architecture.as_ptr()];
    let (mut program, mut size) = (ptr::null_mut(), 0);
    // SAFETY: the strings outlive the calls, and each buffer has the size that NVRTC asked for.
    unsafe {
        assert_eq!(
            nvrtcCreateProgram(
                &mut program,
                source.as_ptr(),
                ptr::null(),
                0,
                ptr::null(),
                ptr::null()
            ),
            0
        );
        let outcome = if nvrtcCompileProgram(program, 2, options.as_ptr()) == 0 {
            assert_eq!(nvrtcGetCUBINSize(program, &mut size), 0);
            let mut cubin = vec![0; size];
            assert_eq!(nvrtcGetCUBIN(program, cubin.as_mut_ptr()), 0);
            Ok(cubin)
        } else {
            assert_eq!(nvrtcGetProgramLogSize(program, &mut size), 0);
            let mut log = vec![0; size];
            assert_eq!(nvrtcGetProgramLog(program, log.as_mut_ptr()), 0);
            Err(String::from_utf8(log).unwrap())
        };
        assert_eq!(nvrtcDestroyProgram(&mut program), 0);
        outcome
    }
}

/// Runs a kernel on `random_words(COUNT)`.
fn run(kernel: &str, blocks: usize) -> Result<Vec<u64>, Code> {
    bind(0);
    let (_, function) = load(&compile(kernel, SM_90).unwrap())?;
    let arguments = Arguments {
        output: memory::allocate(0, 8 * COUNT).unwrap(),
        input: upload(&random_words(COUNT)),
        count: COUNT as u32,
        sizes: SIZES,
    };
    match start(function, blocks as u32, BLOCK as u32, &arguments) {
        Code::Success => Ok(download(arguments.output, COUNT)),
        code => Err(code),
    }
}

/// Runs a kernel that sets `output[i]` to an expression in `i` and `x`, which is `input[i]`.
fn map(expression: &str) -> Result<Vec<u64>, Code> {
    let kernel = format!(
        r#"extern "C" __global__ void test(Arguments arguments) {{
            unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
            u64 x = arguments.input[i];
            arguments.output[i] = {expression};
        }}"#
    );
    run(&kernel, COUNT / BLOCK)
}

#[test]
fn vectors_tables_and_inline_assembly() {
    require_nvrtc!();
    let input = random_words(COUNT);
    let expected = input
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .flat_map(|(i, &[x, y])| {
            let scaled = x.min(y).wrapping_mul([3, 5, 7, 0][i % 4]);
            [
                scaled.wrapping_add_signed([-1, 2][i % 2]),
                y.min(1 << 63) / u64::from(SIZES[i % 3]),
            ]
        });
    assert_eq!(
        run(include_str!("kernels/vectors.cu"), 1),
        Ok(expected.collect())
    );
}

#[test]
fn calls_with_structs_and_references() {
    require_nvrtc!();
    let expected = random_words(COUNT).into_iter().enumerate().map(|(i, x)| {
        let mut values = [1, 2];
        values[i % 2] = x.wrapping_add(values[i % 2] + 100);
        values[0] ^ values[1]
    });
    assert_eq!(
        run(include_str!("kernels/calls.cu"), COUNT / BLOCK),
        Ok(expected.collect())
    );
}

#[test]
fn a_reduction_needs_its_barriers() {
    require_nvrtc!();
    let kernel = include_str!("kernels/reduction.cu");
    let input = random_words(COUNT);
    let sums = input
        .chunks(BLOCK)
        .map(|block| block.iter().copied().fold(0, u64::wrapping_add));
    let expected = sums.flat_map(|sum| [sum; BLOCK]).collect();
    assert_eq!(run(kernel, COUNT / BLOCK), Ok(expected));
    assert_eq!(
        run(&kernel.replace("__syncthreads();", ""), 1),
        Err(Code::IllegalAddress)
    );
}

#[test]
fn a_reduction_by_shuffles_needs_its_barriers_and_masks() {
    require_nvrtc!();
    let kernel = include_str!("kernels/shuffles.cu");
    let input = random_words(COUNT);
    let sums = input
        .chunks(BLOCK)
        .map(|row| row.iter().copied().fold(0, u64::wrapping_add));
    let expected = sums.flat_map(|sum| [sum; BLOCK]).collect();
    assert_eq!(run(kernel, 1), Ok(expected));
    for (old, new) in [
        ("__syncthreads();  // before the next row", ""),
        ("if (lane == 0) partial", "partial"),
        ("0xffffffff", "0xffff"),
        ("blockIdx.x", "0"),
    ] {
        let outcome = run(&kernel.replace(old, new), 2);
        assert_eq!(outcome, Err(Code::LaunchFailed), "{old}");
    }
}

#[test]
fn warp_and_block_intrinsics() {
    require_nvrtc!();
    let input = random_words(COUNT);
    let check = |expression: &str, expected: &dyn Fn(usize) -> u64| {
        let expected = (0..COUNT).map(expected).collect();
        assert_eq!(map(expression), Ok(expected), "{expression}");
    };
    check(
        "__shfl_up_sync(~0u, x, 3, 8) + 3 * __shfl_sync(~0u, x, 5, 4) ^ __shfl_down_sync(~0u, x, 2, 16)",
        &|i| {
            let up = input[if i % 8 < 3 { i } else { i - 3 }];
            let down = input[if i % 16 < 14 { i + 2 } else { i }];
            up.wrapping_add(input[i / 4 * 4 + 1].wrapping_mul(3)) ^ down
        },
    );
    check(
        "(__syncwarp(), __ballot_sync(~0u, x & 1) + __any_sync(~0u, i == 40)
            + 2 * __all_sync(~0u, i != 70) + 4 * __uni_sync(~0u, i < 100))",
        &|i| {
            let ballot: u64 = (0..32)
                .map(|lane| (input[i / 32 * 32 + lane] & 1) << lane)
                .sum();
            ballot + [6, 7, 4, 2, 6, 6, 6, 6][i / 32]
        },
    );
    check(
        "__syncthreads_count(i < 70) + 100 * !!__syncthreads_or(i == 130)
            + 1000 * !!__syncthreads_and(i != 200)",
        &|i| [1064, 1006, 1100, 0][i / BLOCK],
    );
    check(
        "__double_as_longlong(fmaxf(int(x), __shfl_xor_sync(~0u, float(int(x)), 1)))",
        &|i| f64::from((input[i] as i32).max(input[i ^ 1] as i32) as f32).to_bits(),
    );
}

#[test]
fn float_arithmetic_matches_the_host() {
    require_nvrtc!();
    let expected = random_words(COUNT).into_iter().map(|x| {
        let (a, b) = (x as i16 as f32 / 8.0, (x as f32).sqrt());
        (f64::from(a.round().mul_add(b, 0.1) / b.floor()) * 0.3 - f64::from(a)).to_bits()
    });
    let expression = "__double_as_longlong(
        fmaf(roundf(short(x) / 8.0f), sqrtf(x), 0.1f) / floorf(sqrtf(x)) * 0.3 - short(x) / 8.0f)";
    assert_eq!(map(expression), Ok(expected.collect()));
}

#[test]
fn planted_bugs_survive_compilation_and_are_caught() {
    require_nvrtc!();
    assert_eq!(map("arguments.input[i + 1]"), Err(Code::IllegalAddress));
    assert_eq!(map("arguments.output[i] + x"), Err(Code::IllegalAddress));
    assert_eq!(map("arguments.sizes[i]"), Err(Code::IllegalAddress));
    assert_eq!(
        map("*(u64*)((char*)arguments.input + i)"),
        Err(Code::MisalignedAddress)
    );
    assert_eq!(map("__expf(x)"), Err(Code::InvalidPtx));
}

#[test]
fn a_cubin_suits_only_its_own_architecture() {
    require_nvrtc!();
    bind(0);
    let cubin = compile(
        include_str!("kernels/reduction.cu"),
        c"--gpu-architecture=sm_75",
    )
    .unwrap();
    assert_eq!(load(&cubin), Err(Code::NoBinaryForGpu));
}

#[test]
fn the_log_of_a_failed_compilation_comes_through() {
    require_nvrtc!();
    let log = compile(r#"static_assert(false, "planted");"#, SM_90).unwrap_err();
    assert!(log.contains("planted"), "{log}");
}
