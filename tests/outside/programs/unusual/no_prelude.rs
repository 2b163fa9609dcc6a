//! Generated code needs no name to be in scope, and isn't confused by the user's own.
#![no_implicit_prelude]
#![allow(dead_code, non_camel_case_types)]

struct Option;
struct Result;
struct Tensor;
struct String;
struct str;
struct usize;
mod core {}
mod std {}

#[::opsmith::op]
#[require(limit > 0.0)]
fn bounded<T: ::opsmith::Float>(x: T, #[param] limit: T) -> T {
    let mut y = x;
    for _ in 0..2 {
        y = y.sin();
    }
    y.min(limit)
}

fn main() {
    ::std::assert_eq!(bounded(1.0_f32, 0.5), 0.5);
}
