//! What both examples need.

pub mod checkpoint;
#[cfg(not(no_download))]
mod hub;
pub mod timing;

use candle_core::Tensor;
use std::process::ExitCode;

/// Prints an error with its causes, on one line.
pub fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

/// The largest magnitude of an element, or NaN if there is one.
pub fn largest(tensor: &Tensor) -> candle_core::Result<f32> {
    let magnitudes = tensor.abs()?.flatten_all()?.to_vec1::<f32>()?;
    Ok(magnitudes.into_iter().max_by(f32::total_cmp).unwrap_or(0.0))
}
