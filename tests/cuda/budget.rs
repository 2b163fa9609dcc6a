//! That memory, and not arithmetic, bounds the bf16 kernels of a transformer on an H100. `tools/instruction-counts`
//! prints the table.

use crate::listing::Listing;
use crate::machine_code::{definition, kept_row};
use crate::stand_in::{Result, stand_in};
use opsmith::__private::{DType, ir::Op};
use opsmith::prelude::*;
use opsmith_lang::back::Spec;
use opsmith_lang::back::cuda::{self, Traversal};
use opsmith_lang::back::export::{self, Target};
use opsmith_lang::ir::form::Form;

/// What an H100 can issue in the time that it moves a byte: 132 multiprocessors of 128 lanes at 1.98 GHz, over 3 TB/s.
const INSTRUCTIONS_FOR_A_BYTE: f64 = 11.2;

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

/// Prints a line of the table, and tells whether the kernel is within the budget for so many whole tensors.
fn check(name: &str, code: &Listing, [inputs, outputs]: [usize; 2]) -> bool {
    let round = code.main_loop();
    let count = |opcode| round.iter().filter(|own| own.starts_with(opcode)).count();
    let vectors = count("STG.E.128") / outputs;
    let each = round.len() as f64 / (8 * vectors) as f64;
    let budget = INSTRUCTIONS_FOR_A_BYTE * (2 * (inputs + outputs)) as f64;
    let is_wide = count("LDG.E.128") >= inputs * vectors && count("STG") == outputs * vectors;
    let faults = [
        (each > budget, "over the budget"),
        (!is_wide, "narrow accesses"),
        (count("STL") + count("LDL") > 0, "spills"),
    ];
    let faults: Vec<_> = faults
        .iter()
        .filter(|fault| fault.0)
        .map(|fault| fault.1)
        .collect();
    println!("| {name} | {each:.1} | {budget:.0} | {}", faults.join(", "));
    faults.is_empty()
}

/// The same for both the kernel that a call launches and the one that is exported.
fn check_both(op: &'static Op, form: Form) -> Result<bool> {
    let (types, name) = ([DType::BF16], format!("`{}{}`", op.name, form.suffix()));
    let spec = Spec::new(op, form, &types);
    let exported = export::kernel(op, form, &types, Target::Cuda, op.name)?;
    let exported = Listing::of(&exported.source, &exported.entry_points[0].name, 90)?;
    let (launched, tensors) = match op.signature.row {
        // A weight stays in the cache.
        Some(_) => (kept_row(op, 90)?, [1, 1]),
        None => {
            let source = cuda::source(op, &spec, &[Traversal::Contiguous]);
            (
                Listing::of(&source, "", 90)?,
                [spec.inputs.len(), spec.outputs.len()],
            )
        }
    };
    Ok(check(&name, &launched, tensors) & check(&format!("{name}, exported"), &exported, tensors))
}

#[test]
fn bf16_kernels_are_within_it() -> Result {
    stand_in!();
    println!(
        "\n| kernel, in bf16 on sm_90 | instructions an element | budget |\n| --- | --- | --- |"
    );
    let mut passed = true;
    for (op, form) in [
        (definition!(add), Form::Value),
        (definition!(gelu), Form::Value),
        (definition!(gelu), Form::Backward),
        (definition!(sin), Form::Value),
        (definition!(tanh), Form::Value),
        (definition!(silu), Form::Value),
        (definition!(swiglu), Form::Value),
        (definition!(swiglu), Form::Backward),
        (definition!(softmax), Form::Value),
        (definition!(rms_norm), Form::Value),
    ] {
        passed &= check_both(op, form)?;
    }
    assert!(passed);
    Ok(())
}

/// A chain of so many fused multiply-adds for each element, in a function of their own, after a rare call.
fn chain(length: usize) -> Result<Listing> {
    let steps = "x = fmaf(x, x, 0.5f);".repeat(length);
    let source = format!(
        "__device__ __noinline__ float work(float x) {{ {steps} return x; }}
        __device__ __noinline__ float work_rare(float x) {{ {steps} {steps} return x; }}
        extern \"C\" __global__ void kernel(float4* data, int count) {{
            #pragma unroll 1
            for (int i = threadIdx.x; i < count; i += blockDim.x) {{
                float4 v = data[i];
                if (v.y < 0) v.x = work_rare(v.x);
                data[i] = {{work(v.x), work(v.z), v.w, v.y}};
            }}
        }}"
    );
    Listing::of(&source, "", 90)
}

#[test]
fn the_count_has_each_call_but_the_rare_ones() -> Result {
    stand_in!();
    let code = chain(200)?;
    let round = code.main_loop();
    assert_eq!(
        round
            .iter()
            .filter(|opcode| opcode.starts_with("FFMA"))
            .count(),
        400
    );
    assert!(!check("a long chain", &code, [1, 1]));
    Ok(())
}
