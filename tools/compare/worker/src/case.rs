//! A piece of work, described so that every library can do it on the same values.

use serde::{Deserialize, Serialize};

/// Inputs repeat after this many values: a prime, so that no two rows are alike.
const PERIOD: u64 = 65_537;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dtype {
    F16,
    Bf16,
    F32,
    F64,
    U8,
}

impl Dtype {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Where the result goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    New,
    Into,
    Assign,
}

/// How an op sees a row-major tensor.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Slicing {
    Whole,
    Transposed,
    /// Every second element of its one axis.
    Step2,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub shape: Vec<usize>,
    pub range: (f64, f64),
    pub slicing: Slicing,
    /// Unless it is empty, the order that the op sees the axes in.
    pub axes: Vec<usize>,
    /// Whether the op sees the last axis backwards.
    pub is_reversed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    pub section: String,
    pub name: String,
    /// The row's heading, in Markdown.
    pub title: String,
    pub op: String,
    pub dtype: Dtype,
    pub form: Form,
    pub inputs: Vec<Input>,
    pub params: Vec<f64>,
    /// What the inputs broadcast to.
    pub shape: Vec<usize>,
    pub one_thread: bool,
    /// Which of opsmith's workers runs it.
    pub binary: String,
}

impl Case {
    pub fn count(&self) -> usize {
        self.shape.iter().product()
    }

    /// An input's elements, uniform over its range. `python/protocol.py` computes the same ones.
    pub fn values(&self, input: usize) -> Vec<f32> {
        let Input { shape, range, .. } = &self.inputs[input];
        let count: usize = shape.iter().product();
        let draw = |index: u64| {
            let mut bits = (index + 1 + PERIOD * input as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            bits = (bits ^ (bits >> 32)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let fraction = (bits >> 40) as f64 / f64::from(1 << 24);
            (range.0 + (range.1 - range.0) * fraction) as f32
        };
        let period: Vec<f32> = (0..PERIOD).take(count).map(draw).collect();
        let mut values = period.repeat(count.div_ceil(period.len()));
        values.truncate(count);
        values
    }
}
