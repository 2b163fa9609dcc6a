//! Tensors, views, the planner and the devices.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod casts;
mod contents;
mod cuda;
mod fast_paths;
mod faults;
mod layouts;
#[cfg(target_os = "linux")]
mod process;
mod repeats;
mod rows;
mod sums;
mod threads;
mod views;
