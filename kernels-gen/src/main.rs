//! Writes kernels out ahead of time.

fn main() {}
