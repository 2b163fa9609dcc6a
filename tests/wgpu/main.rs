//! The device `Wgpu`: its arithmetic, its tolerance and its limits.
#![cfg(feature = "wgpu")]

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

#[macro_use]
mod devices;

mod arithmetic;
mod harness;
mod limits;
mod memory;
mod rows;
mod tolerance;
