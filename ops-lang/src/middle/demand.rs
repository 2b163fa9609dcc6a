//! What each value of a function is worked out for, so that the CPU's code can skip what a caller doesn't want.
//!
//! A macro can't know what an op's callers will ask. So it writes one derivative, with a tangent for every argument,
//! and says of each statement which of those tangents it serves.

use super::dependence::Flow;
use crate::ir::{Function, Value};

/// A set of bits: one for the tangent of each argument, and [`OUTPUTS`].
pub type Purposes = u64;

/// The op's own outputs.
pub const OUTPUTS: Purposes = 1 << crate::MAX_OPERANDS;

/// The purposes of every value of one function.
pub struct Demand {
    /// For a tangent, the arguments that it comes from. Other values have none.
    pub sources: Vec<Purposes>,
    purposes: Vec<Purposes>,
}

impl Demand {
    /// Given each parameter that is a tangent, with its argument, and the results that aren't tangents.
    pub fn of(function: &Function, seeds: &[(Value, usize)], outputs: &[Value]) -> Self {
        let flow = Flow::of(function);
        let sources = flow.forward(seeds.iter().map(|&(seed, arg)| (seed, 1 << arg)), |_| true);
        let slopes = flow.edges.iter().filter(|edge| sources[edge.from] == 0);
        let slopes = slopes.map(|edge| (edge.from, sources[edge.to]));
        let sinks = outputs
            .iter()
            .map(|&output| (output, OUTPUTS))
            .chain(slopes);
        let purposes = flow.backward(sinks, |edge| sources[edge.to] == 0);
        Self { sources, purposes }
    }

    /// What any of the values is for.
    pub fn of_any(&self, values: &[Value]) -> Purposes {
        values.iter().fold(0, |all, &value| {
            all | self.sources[value] | self.purposes[value]
        })
    }
}
