//! Every standard op and its backward pass, against the CPU's bits.

use crate::samples::{self, DTYPES, Input, Layout, Twins, Values};
use crate::{Options, Result};
use opsmith::ops::mul;
use opsmith::registry::{AnyOperand, StandardOp};
use opsmith::{Cuda, Device, Tensor};
use rayon::prelude::*;

/// One call of an op.
#[derive(Clone, Copy, Debug)]
struct Trial {
    /// Of the first input.
    layout: Layout,
    is_backward: bool,
    /// Of a row op's row.
    axes: &'static [usize],
}

pub fn run(device: &Cuda, options: &Options) -> Result {
    // Nearly all of the time goes on compiling, which threads share.
    let compare = |op: &&StandardOp| {
        compare(device, op, options).map_err(|error| format!("{}: {error}", op.name()))
    };
    let outcomes: Vec<_> = options.ops.par_iter().map(compare).collect();
    let failures: Vec<_> = outcomes
        .iter()
        .filter_map(|outcome| outcome.clone().err())
        .collect();
    if !failures.is_empty() {
        return Err(format!("{} ops\n  {}", failures.len(), failures.join("\n  ")).into());
    }
    sums(device, if options.is_quick { 130 } else { 20_000 })?;
    let calls: usize = outcomes.iter().flatten().sum();
    println!(
        "compare: {calls} calls of {} ops gave the CPU's bits, and sums are right",
        outcomes.len()
    );
    Ok(())
}

/// The number of calls that were compared.
fn compare(device: &Cuda, op: &StandardOp, options: &Options) -> Result<usize> {
    let mut calls = 0;
    for &dtype in DTYPES {
        calls += compare_at(device, op, options, dtype, Values::Mixed)?;
        if op.is_row_op() {
            calls += compare_at(device, op, options, dtype, Values::Ordinary)?;
        }
        if calls > 0 && !options.is_thorough {
            break;
        }
    }
    Some(calls)
        .filter(|&calls| calls > 0)
        .ok_or("it took no dtype".into())
}

fn compare_at(
    device: &Cuda,
    op: &StandardOp,
    options: &Options,
    dtype: &'static str,
    values: Values,
) -> Result<usize> {
    let (side, mut calls) = (if options.is_quick { 35 } else { 203 }, 0);
    let dys = std::iter::repeat_n(dtype, op.output_count());
    let dtypes = op
        .inputs()
        .into_iter()
        .map(|name| dtype_of(op, name, dtype))
        .chain(dys);
    let inputs = dtypes
        .enumerate()
        .map(|(which, dtype)| samples::input(device, dtype, which, side, values));
    let inputs = inputs.collect::<Result<Vec<Twins>>>()?;
    let (on_cpu, on_gpu): (Vec<_>, Vec<_>) = inputs.into_iter().unzip();
    for trial in trials(op, options, dtype) {
        let expected = match call(op, trial, &on_cpu) {
            Err(error) if error.to_string().contains("can't take") => break,
            expected => expected?,
        };
        let found = call(op, trial, &on_gpu)?;
        assert_eq!(found.len(), expected.len());
        if let Some(at) = (0..found.len()).find(|&at| found[at] != expected[at]) {
            let (found, expected) = (found[at], expected[at]);
            return Err(format!(
                "{dtype} {values:?} {trial:?} gave {found:#x} at {at}, and the CPU {expected:#x}"
            )
            .into());
        }
        calls += 1;
    }
    Ok(calls)
}

fn trials(op: &StandardOp, options: &Options, dtype: &str) -> Vec<Trial> {
    use Layout::*;
    let plain = Trial {
        layout: Contiguous,
        is_backward: false,
        axes: if op.is_row_op() { &[1] } else { &[] },
    };
    let mut trials = vec![plain];
    if !options.is_thorough {
        return trials;
    }
    let is_common = ["f32", "bf16", "u8"].contains(&dtype);
    if is_common && op.is_row_op() {
        trials.extend([&[0][..], &[0, 1]].map(|axes| Trial { axes, ..plain }));
    }
    if op.is_differentiable() && dtype.contains('f') {
        let is_backward = true;
        trials.extend(trials.clone().into_iter().map(|trial| Trial {
            is_backward,
            ..trial
        }));
    }
    if is_common {
        trials.extend([BroadcastRow, Transposed, Reversed].map(|layout| Trial { layout, ..plain }));
    }
    trials
}

/// The dtype of an input, from the signature that the op prints as.
fn dtype_of(op: &StandardOp, input: &str, generic: &'static str) -> &'static str {
    let signature = op.to_string().replace("PerRow<I>", "i64");
    let declares = |dtype: &&str| {
        signature
            .split(['(', ',', ')'])
            .any(|arg| arg.trim() == format!("{input}: {dtype}"))
    };
    DTYPES.iter().copied().find(declares).unwrap_or(generic)
}

/// The bits of all the results. `inputs` ends with a `dy` for each output.
fn call<D: Device>(
    op: &StandardOp,
    trial: Trial,
    inputs: &[Box<dyn Input<D>>],
) -> Result<Vec<u64>> {
    let names = op.inputs();
    let layout = |position: usize| match position.checked_sub(names.len()) {
        _ if position == 0 => trial.layout,
        None if op.is_per_row_input(position) => Layout::Collapsed(trial.axes),
        None if ["weight", "bias"].contains(&names[position]) => Layout::Collapsed(&[0]),
        Some(output) if op.is_per_row_output(output) => Layout::Collapsed(trial.axes),
        _ => Layout::Contiguous,
    };
    let operands = inputs.iter().enumerate();
    let operands = operands.map(|(position, input)| input.operand(layout(position)));
    let mut args = operands.collect::<Result<Vec<_>>>()?;
    let dys = args.split_off(names.len());
    args.extend(op.is_row_op().then(|| AnyOperand::axes(trial.axes)));
    args.extend((0..op.params().len()).map(|param| AnyOperand::from(2 + 3 * param as u8)));
    let results = if trial.is_backward {
        op.backward(&args, &dys)
    } else {
        op.call(&args)
    };
    Ok(results?
        .iter()
        .map(samples::bits)
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Sums of small integers, which are exact in any order.
fn sums(device: &Cuda, rows: usize) -> Result {
    let values: Vec<f32> = (0..rows * 3)
        .map(|position| (position % 7) as f32)
        .collect();
    let expected = [0, 1, 2].map(|column| values.iter().skip(column).step_by(3).sum::<f32>());
    let x = Tensor::from_vec(values, [rows, 3])?.to_device(device)?;
    let (_, sums) = x.mul_backward(Tensor::<f32, _>::zeros_on(device, [3])?, 1.0)?;
    let sums = sums.to_vec()?;
    if sums != expected {
        return Err(format!("the sums were {sums:?}, not {expected:?}").into());
    }
    Ok(())
}
