//! The stand-in's own tests, in one binary so that they link once.

mod collectives;
mod compiled;
mod driver;
mod faults;
mod instructions;
mod races;
mod rounding;
mod streams;
mod support;
