//! Bodies that could give a wrong result in silence, on every device.

#[macro_use]
#[path = "../common/mod.rs"]
mod common;

mod constants;
mod f8;
mod halves;
mod macros;
mod places;
mod short_bodies;
