//! The work that is timed. `pytorch.py` has the same under each name.

use crate::Result;
use opsmith::prelude::*;

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

/// At PyTorch's default settings. As there, the host works out the corrections for the step.
#[op]
#[domain(v = 0.0..=4.0)]
fn adamw<T: Float>(
    w: &mut T,
    m: &mut T,
    v: &mut T,
    g: T,
    #[param] step_size: T,
    #[param] root_correction: T,
) {
    *m = 0.9 * *m + 0.1 * g;
    *v = 0.999 * *v + 0.001 * g * g;
    *w = *w * 0.99999 - step_size * *m / ((*v).sqrt() / root_correction + 1e-8);
}

pub struct Work {
    pub name: &'static str,
    pub shape: [usize; 2],
    /// The whole tensors that it must read and write.
    pub tensors: usize,
}

const fn work(name: &'static str, shape: [usize; 2], tensors: usize) -> Work {
    Work {
        name,
        shape,
        tensors,
    }
}

/// These have about 2^26 elements, which no GPU's cache holds.
const SQUARE: [usize; 2] = [8192, 8192];
const HIDDEN: [usize; 2] = [16_384, 4096];
const VOCABULARY: [usize; 2] = [1336, 50_257];

pub const WORKS: &[Work] = &[
    work("add", SQUARE, 3),
    work("gelu", SQUARE, 2),
    work("sin", SQUARE, 2),
    work("tanh", SQUARE, 2),
    work("silu", SQUARE, 2),
    work("swiglu", SQUARE, 3),
    work("snake", SQUARE, 2),
    work("adamw", SQUARE, 7),
    work("broadcast", SQUARE, 2),
    work("transpose", SQUARE, 2),
    work("gelu_backward", SQUARE, 3),
    work("swiglu_backward", SQUARE, 5),
    work("snake_backward", SQUARE, 3),
    work("softmax", [1 << 20, 64], 2),
    work("softmax", [65_536, 1024], 2),
    work("softmax", HIDDEN, 2),
    work("softmax", VOCABULARY, 2),
    work("rms_norm", [87_381, 768], 2),
    work("rms_norm", HIDDEN, 2),
    work("layer_norm", [87_381, 768], 2),
    work("layer_norm", HIDDEN, 2),
    work("cross_entropy", VOCABULARY, 1),
    work("sum_columns", HIDDEN, 1),
    work("sum_all", HIDDEN, 1),
    work("softmax_backward", HIDDEN, 3),
    work("rms_norm_backward", HIDDEN, 3),
    work("layer_norm_backward", HIDDEN, 3),
    work("cross_entropy_backward", VOCABULARY, 2),
    // These take only the host's time.
    work("add", [1, 64], 3),
    work("rms_norm", [1, 64], 2),
];

/// The tensors for work of one shape.
pub struct Operands<T: Float, D: Device> {
    pub x: Tensor<T, D>,
    pub y: Tensor<T, D>,
    dy: Tensor<T, D>,
    moments: [Tensor<T, D>; 2],
    weight: Tensor<T, D>,
    bias: Tensor<T, D>,
    alpha: Tensor<T, D>,
    target: Tensor<i64, D>,
    number: fn(f32) -> T,
}

/// From `low` to `high`, by a hash of the position. The host would take far longer to draw them.
#[op]
#[no_grad]
fn uniform<T: Float>(_x: T, #[param] low: f32, #[param] high: f32, #[index] i: u64) -> T {
    let mut bits = (i as u32 ^ low.to_bits()) * 0x9e37_79b9;
    bits = (bits ^ (bits >> 15)) * 0x85eb_ca6b;
    bits = (bits ^ (bits >> 13)) * 0xc2b2_ae35;
    (low + (high - low) * ((bits >> 8) as f32 / 16_777_216.0)) as T
}

impl<T: Float, D: Device> Operands<T, D> {
    pub fn new(device: &D, shape: [usize; 2], number: fn(f32) -> T) -> Result<Self> {
        let [rows, columns] = shape;
        let zeros = |shape: &[usize]| Tensor::<T, D>::zeros_on(device, shape);
        let draw = |shape: &[usize], low: f32, high: f32| zeros(shape)?.uniform(low, high);
        let classes = (0..rows).map(|row| (row * 7919 % columns) as i64);
        Ok(Self {
            x: draw(&shape, -4.0, 4.0)?,
            y: draw(&shape, -4.01, 4.0)?,
            dy: draw(&shape, -4.02, 4.0)?,
            moments: [zeros(&shape)?, zeros(&shape)?],
            weight: draw(&[columns], -4.0, 4.0)?,
            bias: draw(&[columns], -4.01, 4.0)?,
            alpha: draw(&[rows, 1], 0.5, 2.0)?,
            target: Tensor::from_vec(classes.collect(), [rows, 1])?.to_device(device)?,
            number,
        })
    }

    /// Queues the work. As in PyTorch, its results are new tensors.
    pub fn run(&mut self, work: &str) -> Result {
        let Self {
            x,
            y,
            dy,
            moments: [m, v],
            weight,
            bias,
            alpha,
            target,
            number,
        } = self;
        let (x, dy, weight, bias, alpha, target) = (&*x, &*dy, &*weight, &*bias, &*alpha, &*target);
        let eps = number(1e-5);
        match work {
            "add" => drop(x.add(&*y)?),
            "gelu" => drop(x.gelu()?),
            "sin" => drop(x.sin()?),
            "tanh" => drop(x.tanh()?),
            "silu" => drop(x.silu()?),
            "swiglu" => drop(x.swiglu(&*y)?),
            "snake" => drop(x.snake(alpha)?),
            "adamw" => y.adamw(m, v, x, number(1e-3), number(1.0))?,
            "broadcast" => drop(x.add(bias)?),
            "transpose" => drop(x.t().cast::<T>()?),
            "gelu_backward" => drop(x.gelu_backward(dy)?),
            "swiglu_backward" => drop(x.swiglu_backward(&*y, dy)?),
            "snake_backward" => drop(x.snake_backward(alpha, dy)?),
            "softmax" => drop(x.softmax(-1)?),
            "rms_norm" => drop(x.rms_norm(weight, -1, eps)?),
            "layer_norm" => drop(x.layer_norm(weight, bias, -1, eps)?),
            "cross_entropy" => drop(x.cross_entropy::<i64>(target, -1)?),
            "sum_columns" => drop(x.sum(0)?),
            "sum_all" => drop(x.sum(..)?),
            // PyTorch's too starts from the output.
            "softmax_backward" => drop(x.softmax_pullback(dy, -1)?),
            "rms_norm_backward" => drop(x.rms_norm_backward(weight, -1, eps, dy)?),
            "layer_norm_backward" => drop(x.layer_norm_backward(weight, bias, -1, eps, dy)?),
            "cross_entropy_backward" => drop(x.cross_entropy_backward::<i64>(target, -1, alpha)?),
            _ => unreachable!("{work} isn't in the list"),
        }
        Ok(())
    }
}
