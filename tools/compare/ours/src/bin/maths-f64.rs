//! opsmith's maths functions and activations, in f64.

#[path = "../maths.rs"]
mod maths;

fn main() -> std::process::ExitCode {
    compare_ours::main(maths::prepare::<f64>)
}
