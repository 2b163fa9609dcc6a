//! Work that didn't run, buffers that are used again, and memory over many calls.

use crate::common::vector;
use crate::devices::edited;
use opsmith::__private::testing::{lose_submission, report_skip, wgpu};
use opsmith::prelude::*;
use opsmith::{Result, Wgpu};

#[test]
fn work_that_did_not_run_is_an_error_whatever_runs_after_it() -> Result<()> {
    let device = or_skip!(edited(|source| source));
    let mut x = vector(&device, &[1.0_f32])?;
    device.synchronize()?;
    lose_submission(&device);
    x.neg_assign()?;
    for result in [x.to_vec().map(drop), device.synchronize(), x.neg_assign()] {
        let error = result.unwrap_err().to_string();
        assert!(
            error.contains("work that was queued on it didn't run"),
            "{error}"
        );
    }
    Ok(())
}

#[test]
fn a_dropped_tensors_buffer_is_used_again_and_is_cleared_only_for_zeros() -> Result<()> {
    let device = or_skip!(edited(|source| source));
    let x = vector(&device, &[5_i32; 8])?;
    drop(x.neg()?);
    // It has room for two more, where the earlier result shows through.
    let shorter = x.slice_axis(0, ..6, 1)?.add(1)?;
    let whole = device.scope(|scope| scope.view::<i32>(&(&shorter).into(), [8])?.to_vec())?;
    assert_eq!(whole, [6, 6, 6, 6, 6, 6, -5, -5]);
    drop(x.neg()?);
    assert_eq!(
        Tensor::<i32, _>::zeros_on(&device, [8])?.into_vec()?,
        [0; 8]
    );
    Ok(())
}

/// The most memory that the process has had, in MiB.
fn peak() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<usize>().ok()? >> 10)
}

/// Runs the `test` again in a process of its own, where so many `calls`, which never wait for a result, may add only
/// so many MiB to its peak. Each gives a new tensor, of the `length` for its number.
fn assert_bounded(test: &str, calls: usize, length: fn(usize) -> usize, most: usize) -> Result<()> {
    or_skip!(wgpu());
    if peak().is_none() {
        report_skip("the check of peak memory, which needs Linux");
        return Ok(());
    }
    if std::env::var_os("IS_ALONE").is_none() {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let child = child.args(["--exact", test, "--include-ignored", "--nocapture"]);
        let output = child.env("IS_ALONE", "1").output().unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(printed.contains("1 passed"), "{printed}");
        println!("{printed}");
        return Ok(());
    }
    let device = Wgpu::new()?;
    let longest = (0..calls).map(length).max().unwrap();
    let x = Tensor::<i32, _>::zeros_on(&device, [longest])?;
    let mut count = Tensor::<i32, _>::zeros_on(&device, [1])?;
    let mut call = |number| {
        let sum = x.slice_axis(0, ..length(number), 1)?.add(&count)?;
        sum.slice_axis(0, ..1, 1)?.add_into(1, &mut count)
    };
    // These compile the shaders.
    (0..4).try_for_each(&mut call)?;
    device.synchronize()?;
    let before = peak().unwrap();
    (4..calls).try_for_each(call)?;
    assert_eq!(count.to_vec()?, [calls as i32]);
    let growth = peak().unwrap() - before;
    println!("{} calls added {growth} MiB", 2 * calls);
    assert!(growth <= most);
    Ok(())
}

/// The results add up to 1.6 GB.
#[test]
fn memory_is_bounded_when_calls_come_faster_than_they_run() -> Result<()> {
    let test = "queue::memory_is_bounded_when_calls_come_faster_than_they_run";
    assert_bounded(test, 400, |_| 1 << 20, 32)
}

#[test]
#[ignore = "it takes a minute"]
fn memory_is_bounded_over_100_000_calls() -> Result<()> {
    let test = "queue::memory_is_bounded_over_100_000_calls";
    assert_bounded(test, 50_000, |number| 1 + number * 7919 % 30_000, 32)
}
