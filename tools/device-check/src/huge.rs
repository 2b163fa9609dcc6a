//! A tensor of more than 2^32 elements, through each kind of kernel.

use crate::report::Report;
use crate::{Options, Result};
use opsmith::Cuda;
use opsmith::prelude::*;

/// A prime, so that an index that has wrapped gives another value.
const PERIOD: u64 = 251;
const ROWS_AT_ONCE: usize = 4096;

#[op]
fn add_place(x: u8, #[index] i: u64) -> u8 {
    x + (i % PERIOD) as u8
}

pub fn run(device: &Cuda, options: &Options, report: &mut Report) -> Result {
    let side: usize = if options.is_quick { 131 } else { (1 << 16) + 1 };
    let (needed, (free, _)) = (
        side * (2 * side + ROWS_AT_ONCE),
        device.stream().context().mem_get_info()?,
    );
    if free < needed {
        return report.line(format_args!(
            "\n**huge:** skipped, as it needs {needed} bytes and {free} are free."
        ));
    }
    let values: Vec<u8> = (0..side).map(|column| (column % 241) as u8).collect();
    let row = Tensor::from_vec(values.clone(), [side])?.to_device(device)?;
    let mut x = Tensor::<u8, _>::zeros_on(device, [side, side])?;
    x.add_place_assign()?;
    x.add_assign(&row)?;
    x.add_assign(row.flip(0)?)?;
    let totals = x.sum(1)?.to_vec()?;
    let mut wanted_totals = vec![0_u8; side];
    let transposed = x.t().cast::<u8>()?;

    for first in (0..side).step_by(ROWS_AT_ONCE) {
        let found = transposed
            .slice_axis(0, first..side.min(first + ROWS_AT_ONCE), 1)?
            .to_vec()?;
        for (column, found) in (first..).zip(found.chunks(side)) {
            let added = values[column].wrapping_add(values[side - 1 - column]);
            let expected =
                |row: usize| added.wrapping_add(((row * side + column) as u64 % PERIOD) as u8);
            for (total, &element) in wanted_totals.iter_mut().zip(found) {
                *total = total.wrapping_add(element);
            }
            if let Some(row) = (0..side).find(|&row| found[row] != expected(row)) {
                return Err(
                    format!("[{row}, {column}] is {}, not {}", found[row], expected(row)).into(),
                );
            }
        }
    }
    if totals != wanted_totals {
        return Err("the sums of the rows are wrong".into());
    }
    let remark = if options.is_quick {
        ", but --quick stays below 2^32"
    } else {
        ""
    };
    report.line(format_args!(
        "\n**huge:** {} elements and the sums of their rows are right{remark}.",
        side * side
    ))
}
