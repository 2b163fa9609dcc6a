//! The device `Wgpu`: its arithmetic, its tolerance and its limits.
#![cfg(feature = "wgpu")]

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

#[macro_use]
mod devices;

mod arithmetic;
mod borrowing;
mod harness;
mod limits;
mod memory;
mod pieces;
mod queue;
mod rows;
mod tolerance;
