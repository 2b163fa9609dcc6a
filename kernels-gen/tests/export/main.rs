//! kernels-gen as a user runs it, and exported source as a user compiles and launches it.

mod command;
mod compiled;
mod crates;
mod kernels;
mod launch;
mod loose;
mod output;
mod pasting;
mod project;
mod requirements;
mod rows;
mod tables;
