//! PyTorch's times for the same work, from `pytorch.py`, which is part of this program.

use crate::Result;
use std::path::Path;
use std::process::Command;

pub struct Times {
    pub version: String,
    /// For each work, the microseconds eager and compiled.
    pub microseconds: Vec<[f64; 2]>,
}

/// Each of the `works` is as the script takes it.
pub fn time(python: &Path, ordinal: usize, works: &[String]) -> Result<Times> {
    let output = Command::new(python)
        .args(["-c", include_str!("../pytorch.py"), &ordinal.to_string()])
        .args(works)
        .output()
        .map_err(|error| format!("can't run {}: {error}", python.display()))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(errors.lines().last().unwrap_or("Python failed").into());
    }
    let printed = String::from_utf8(output.stdout)?;
    let mut lines = printed.lines();
    let version = lines.next().unwrap_or_default().into();
    let pair = |line: &str| -> Result<_> {
        let (eager, compiled) = line.split_once(' ').ok_or(line)?;
        Ok([eager.parse()?, compiled.parse()?])
    };
    Ok(Times {
        version,
        microseconds: lines.map(pair).collect::<Result<_>>()?,
    })
}
