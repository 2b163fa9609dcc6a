//! Times each work beside the driver's copy of one of its tensors, and beside PyTorch.

use crate::gpu::Gpu;
use crate::report::Report;
use crate::works::{Operands, Work};
use crate::{Options, Result, pytorch};
use opsmith::{Float, bf16};
use std::time::Instant;

/// A figure is the median of so many batches, each of which is long enough that the wait at its end doesn't show.
const BATCHES: usize = 11;
const BATCH_SECONDS: f64 = 0.01;

struct Timed {
    work: &'static str,
    dtype: &'static str,
    shape: [usize; 2],
    microseconds: f64,
    bytes: usize,
    /// The bytes that the copy reads and writes in a microsecond.
    copy_rate: f64,
}

pub fn run(device: &impl Gpu, options: &Options, report: &mut Report) -> Result {
    let mut rows = Vec::new();
    for work in &options.works {
        rows.push(time(device, options, work, "f32", |value| value)?);
        rows.push(time(device, options, work, "bf16", bf16::from_f32)?);
    }
    let names = rows.iter().map(|row| {
        let [rows, columns] = row.shape;
        format!("{}:{}:{rows}:{columns}", row.work, row.dtype)
    });
    let names: Vec<_> = names.collect();
    let peer = match (&options.python, device.ordinal()) {
        (Some(python), Some(ordinal)) => pytorch::time(python, ordinal, &names),
        (None, _) => Err("--no-pytorch was given".into()),
        (_, None) => Err("it doesn't run through wgpu".into()),
    };
    match &peer {
        Ok(peer) => report.line(format_args!(
            "\n**time:** in microseconds, beside PyTorch {}. The last column is the faster of its times over ours.",
            peer.version
        )),
        Err(why) => report.line(format_args!(
            "\n**time:** in microseconds. PyTorch is skipped: {why}"
        )),
    }?;
    report.line(format_args!(
        "\n| work | shape | dtype | opsmith | GB/s | of the copy | eager | compiled | speed |\n|{}",
        " --- |".repeat(9)
    ))?;
    for (position, row) in rows.iter().enumerate() {
        let Timed {
            work,
            dtype,
            shape,
            microseconds,
            ..
        } = row;
        let rate = row.bytes as f64 / microseconds;
        let theirs = (peer.as_ref().ok()).and_then(|peer| peer.microseconds.get(position));
        let theirs = theirs.map_or("| |".into(), |[eager, compiled]| {
            let speed = eager.min(*compiled) / microseconds;
            format!("{eager:.1} | {compiled:.1} | {speed:.2}x")
        });
        report.line(format_args!(
            "| {work} | {shape:?} | {dtype} | {microseconds:.1} | {:.0} | {:.0}% | {theirs} |",
            rate / 1e3,
            100.0 * rate / row.copy_rate
        ))?;
    }
    Ok(())
}

fn time<T: Float>(
    device: &impl Gpu,
    options: &Options,
    work: &Work,
    dtype: &'static str,
    number: fn(f32) -> T,
) -> Result<Timed> {
    let shape = work.shape.map(|size| match options.is_quick {
        true => size.min(40),
        false => size,
    });
    let mut operands = Operands::new(device, shape, number)?;
    let ours = microseconds(device, options, || operands.run(work.name))?;
    let copy = microseconds(device, options, || {
        device.copy(&operands.x, &mut operands.y)
    })?;
    let bytes = shape[0] * shape[1] * size_of::<T>();
    Ok(Timed {
        work: work.name,
        dtype,
        shape,
        microseconds: ours,
        bytes: work.tensors * bytes,
        copy_rate: 2.0 * bytes as f64 / copy,
    })
}

/// What a warm call takes among many, by the host's clock. That is the longer of the host's share and the device's.
fn microseconds(
    device: &impl Gpu,
    options: &Options,
    mut call: impl FnMut() -> Result,
) -> Result<f64> {
    let mut seconds = |calls: usize| -> Result<f64> {
        device.wait()?;
        let began = Instant::now();
        (0..calls).try_for_each(|_| call())?;
        device.wait()?;
        Ok(began.elapsed().as_secs_f64() / calls as f64)
    };
    seconds(3)?;
    let calls = (BATCH_SECONDS / seconds(3)?) as usize + 1;
    let batches = if options.is_quick { 1 } else { BATCHES };
    let mut times = (0..batches)
        .map(|_| seconds(calls))
        .collect::<Result<Vec<_>>>()?;
    times.sort_by(f64::total_cmp);
    Ok(times[batches / 2] * 1e6)
}
