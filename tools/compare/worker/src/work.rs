//! A call with its operands, ready to be checked and timed.

use crate::heap::{self, Heap};
use serde::Serialize;
use std::hint::black_box;
use std::time::Instant;

/// The most elements of an output that are compared.
const SAMPLES: usize = 4093;

/// An output's size, and its elements at even steps from the first to the last.
#[derive(Serialize)]
pub struct Sample {
    count: usize,
    values: Vec<f64>,
}

impl Sample {
    /// `element` takes a row-major position.
    pub fn new(count: usize, element: impl Fn(usize) -> f64) -> Self {
        let samples = SAMPLES.min(count);
        let positions = (0..samples).map(|sample| sample * (count - 1) / (samples - 1).max(1));
        Self {
            count,
            values: positions.map(element).collect(),
        }
    }
}

pub trait Work {
    /// Makes one call, and samples its outputs.
    fn outputs(&mut self) -> Vec<Sample>;
    /// The mean time of so many calls. A result is dropped within its call's time.
    fn seconds(&mut self, calls: usize) -> f64;
    fn heap(&mut self) -> Heap;
}

/// The ways in which a library can do a case, by name. The fastest counts.
pub type Forms = Vec<(&'static str, Box<dyn Work>)>;

struct Closures<S, C, O> {
    state: S,
    call: C,
    outputs: O,
}

impl<S, R, C: Fn(&mut S) -> R, O: Fn(&S, R) -> Vec<Sample>> Work for Closures<S, C, O> {
    fn outputs(&mut self) -> Vec<Sample> {
        let result = (self.call)(&mut self.state);
        (self.outputs)(&self.state, result)
    }

    fn seconds(&mut self, calls: usize) -> f64 {
        let start = Instant::now();
        for _ in 0..calls {
            let this = black_box(&mut *self);
            black_box(&(this.call)(&mut this.state));
        }
        start.elapsed().as_secs_f64() / calls as f64
    }

    fn heap(&mut self) -> Heap {
        heap::measure(|| (self.call)(&mut self.state))
    }
}

/// `call` writes to `state` or returns its result, and `outputs` finds it in one or the other.
pub fn work<S: 'static, R>(
    state: S,
    call: impl Fn(&mut S) -> R + 'static,
    outputs: impl Fn(&S, R) -> Vec<Sample> + 'static,
) -> Box<dyn Work> {
    Box::new(Closures {
        state,
        call,
        outputs,
    })
}
