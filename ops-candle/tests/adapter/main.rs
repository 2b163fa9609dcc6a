//! The adapter and its examples, against candle's own ops. It is one program, so that it is linked once.
//!
//! Ops are declared inside functions, where they get no generated tests, which are slow to build.
#![forbid(unsafe_code)]
#![allow(unnameable_test_items)]

mod calls;
#[cfg(not(no_download))]
mod download;
mod examples;
mod oracle;
mod ready_ops;
mod tiny_models;
mod updates;

/// It uses items that are new in 0.11.1, so cargo must not be satisfied with 0.11.0.
#[test]
fn the_manifest_asks_for_the_candle_that_is_tested() {
    let locked = include_str!("../../Cargo.lock")
        .split("name = \"candle-core\"\nversion = ")
        .nth(1);
    let version = locked.unwrap().lines().next().unwrap();
    assert!(include_str!("../../Cargo.toml").contains(&format!("candle-core = {version}")));
}
