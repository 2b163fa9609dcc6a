//! What only CUDA has. Most of it needs the stand-in driver, to watch calls and to make them fail.
#![cfg(all(feature = "cuda", target_os = "linux"))]

#[path = "../common/mod.rs"]
mod common;

mod budget;
mod cache;
mod calls;
mod failures;
mod graphs;
mod layouts;
mod listing;
mod machine_code;
mod planted;
mod rows;
mod source;
mod stand_in;
mod start_up;
mod streams;
