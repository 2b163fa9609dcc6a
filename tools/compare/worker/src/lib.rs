//! What the benchmark's Rust workers share: the cases, their inputs, and the protocol.

mod case;
mod catalogue;
mod heap;
mod serve;
mod work;

pub use case::{Case, Dtype, Form, Input, Slicing};
pub use catalogue::select;
pub use serve::{Library, main};
pub use work::{Forms, Sample, Work, work};
