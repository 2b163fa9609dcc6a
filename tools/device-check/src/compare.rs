//! Every standard op in each form, against the CPU.

use crate::agreement::Agreement;
use crate::gpu::Gpu;
use crate::report::Report;
use crate::samples::{self, DTYPES, Found, Input, Layout, Values};
use crate::trials::{Form, Trial, trials};
use crate::{Options, Result, updates};
use opsmith::registry::{AnyOperand, StandardOp};
use opsmith::{Cpu, Device};
use rayon::prelude::*;

/// The calls that were made.
#[derive(Default)]
struct Tally {
    agreeing: usize,
    /// Those of them that had the CPU's bits.
    identical: usize,
    /// Those that are beyond a limit of wgpu's adapter.
    refused: usize,
    failures: Vec<String>,
}

pub fn run<D: Gpu>(device: &D, options: &Options, report: &mut Report) -> Result {
    // Nearly all of the time goes on compiling, which threads share.
    let compare = |op: &&StandardOp| compare(device, op, options);
    let tallies: Vec<_> = options
        .ops
        .par_iter()
        .with_max_len(1)
        .map(compare)
        .collect();
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    report.line(format_args!(
        "\n**compare:** {} calls of {} ops agree with the CPU, {} of them to the bit. {} were beyond the device's limits.",
        total(|tally| tally.agreeing),
        tallies.len(),
        total(|tally| tally.identical),
        total(|tally| tally.refused)
    ))?;
    let mut failures: Vec<_> = tallies
        .into_iter()
        .flat_map(|tally| tally.failures)
        .collect();
    failures.extend(updates::check(device).err().map(|error| error.to_string()));
    match failures.len() {
        0 => Ok(()),
        count => Err(format!("{count} calls\n- {}", failures.join("\n- ")).into()),
    }
}

fn compare<D: Gpu>(device: &D, op: &StandardOp, options: &Options) -> Tally {
    let mut tally = Tally::default();
    for &dtype in DTYPES {
        for trial in trials(op, options, dtype, D::HAS_THE_CPUS_BITS) {
            match compare_call(device, op, dtype, trial) {
                Ok(is_identical) => {
                    tally.agreeing += 1;
                    tally.identical += usize::from(is_identical);
                }
                Err(error) if error.to_string().contains("can't take") => break,
                Err(error) if error.to_string().contains("which is beyond Wgpu") => {
                    tally.refused += 1
                }
                Err(error) => {
                    (tally.failures).push(format!("`{}` of {dtype}, {trial:?}: {error}", op.name()))
                }
            }
        }
        if tally.agreeing > 0 && !options.is_thorough {
            break;
        }
    }
    if tally.agreeing + tally.failures.len() == 0 {
        (tally.failures).push(format!("`{}` took no dtype", op.name()));
    }
    tally
}

/// Whether the results have the CPU's bits. It fails if they don't agree as the device promises.
fn compare_call<D: Gpu>(
    device: &D,
    op: &StandardOp,
    dtype: &'static str,
    trial: Trial,
) -> Result<bool> {
    let dys = std::iter::repeat_n(dtype, op.output_count());
    let dtypes = op
        .inputs()
        .into_iter()
        .map(|name| dtype_of(op, name, dtype));
    let inputs = dtypes.chain(dys).enumerate();
    let inputs = inputs
        .map(|(which, dtype)| samples::input(device, dtype, which, trial.shape, trial.values));
    let (on_cpu, on_gpu): (Vec<_>, Vec<_>) = inputs.collect::<Result<_>>()?;
    let expected = call(&Cpu, op, trial, &on_cpu)?;
    let found = call(device, op, trial, &on_gpu)?;
    let agreement = match trial.values {
        _ if D::HAS_THE_CPUS_BITS => Agreement::Bits,
        Values::Ordinary => Agreement::ToleranceOfLargest,
        _ => Agreement::Tolerance,
    };
    assert_eq!(found.len(), expected.len());
    let mut results = found.iter().zip(&expected);
    results.try_fold(true, |all, (found, expected)| {
        Ok(all & agreement.check(found, expected)?)
    })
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

/// Each of the results. `inputs` ends with a `dy` for each output.
fn call<D: Device>(
    device: &D,
    op: &StandardOp,
    trial: Trial,
    inputs: &[Box<dyn Input<D>>],
) -> Result<Vec<Vec<Found>>> {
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
    let results = match trial.form {
        Form::Value => op.call(&args)?,
        Form::Grad => op.grad(&args)?,
        Form::Backward => op.backward(&args, &dys)?,
        Form::Into => {
            let shaped = op.call(&args)?;
            let zeros = shaped.iter().map(|like| samples::zeros_like(device, like));
            let mut outputs = zeros.collect::<Result<Vec<_>>>()?;
            op.call_into(
                &args,
                &mut Vec::from_iter(outputs.iter_mut().map(Into::into)),
            )?;
            outputs
        }
    };
    results.iter().map(samples::read).collect()
}
