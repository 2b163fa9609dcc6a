//! Trains a small candle model whose activation is declared with opsmith. `cargo run --example train`

use candle_core::{Device, Result, Tensor, Var};
use opsmith::{Float, op};

/// Snake, the periodic activation of neural vocoders. Each channel learns its own `alpha`.
#[op]
fn snake<T: Float>(x: T, alpha: T) -> T {
    x + (alpha * x).sin().powi(2) / alpha
}

opsmith_candle::custom_op!(fn candle_snake = snake(x: T, alpha: T) -> T);

const POINTS: usize = 32;
const CHANNELS: usize = 8;

type Activation = fn(&Tensor, &Tensor) -> Result<Tensor>;

/// One hidden layer, and the curve that it should fit.
struct Model {
    /// The weights, biases and `alpha`s of the hidden layer, and the weights of the output.
    variables: [Var; 4],
    x: Tensor,
    target: Tensor,
}

impl Model {
    fn new(device: &Device) -> Result<Self> {
        let spread = |count: usize, low: f32, high: f32| {
            let points = (0..count).map(|n| low + (high - low) * n as f32 / (count - 1) as f32);
            Tensor::from_iter(points, device)
        };
        let variable = |low, high| Var::from_tensor(&spread(CHANNELS, low, high)?);
        let x = spread(POINTS, -2.0, 2.0)?.unsqueeze(1)?;
        Ok(Self {
            variables: [
                variable(-1.0, 1.2)?,
                variable(0.5, -0.5)?,
                variable(0.8, 1.6)?,
                variable(0.1, -0.1)?,
            ],
            target: (&x * 2.0)?.sin()?,
            x,
        })
    }

    fn loss(&self, activation: Activation) -> Result<Tensor> {
        let [weight, bias, alpha, output] = &self.variables;
        let hidden = self.x.broadcast_mul(weight)?.broadcast_add(bias)?;
        let y = activation(&hidden, alpha)?.matmul(&output.unsqueeze(1)?)?;
        (y - &self.target)?.sqr()?.mean_all()
    }

    fn gradients(&self, activation: Activation) -> Result<[Tensor; 4]> {
        let mut store = self.loss(activation)?.backward()?;
        let take = |variable| store.remove(variable).expect("the loss depends on it");
        Ok(self.variables.each_ref().map(Var::as_tensor).map(take))
    }

    /// Takes steps of gradient descent, and gives the loss that they reach.
    fn train(&self, steps: usize) -> Result<f32> {
        for _ in 0..steps {
            for (variable, gradient) in self.variables.iter().zip(self.gradients(candle_snake)?) {
                variable.set(&variable.sub(&(gradient * 0.05)?)?)?;
            }
        }
        self.loss(candle_snake)?.to_scalar()
    }
}

fn main() -> Result<()> {
    let model = Model::new(&Device::cuda_if_available(0)?)?;
    println!("step   0: loss {:.5}", model.train(0)?);
    for round in 1..=5 {
        println!("step {}: loss {:.5}", round * 100, model.train(100)?);
    }
    Ok(())
}

#[test]
fn it_learns_by_the_gradients_of_candles_own_ops() -> Result<()> {
    let composed: Activation =
        |x, alpha| x + x.broadcast_mul(alpha)?.sin()?.sqr()?.broadcast_div(alpha)?;
    let model = Model::new(&Device::Cpu)?;
    let untrained = model.train(0)?;
    for _ in 0..5 {
        let (found, expected) = (model.gradients(candle_snake)?, model.gradients(composed)?);
        for (found, expected) in found.iter().zip(expected) {
            let error: f32 = (found - &expected)?.abs()?.max_all()?.to_scalar()?;
            assert!(error < 2e-6, "found {found}, expected {expected}");
        }
        model.train(100)?;
    }
    assert!(model.train(0)? < untrained / 20.0);
    Ok(())
}
