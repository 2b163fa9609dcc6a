//! AdamW, in one pass over each variable.

use crate::call;
use candle_core::backprop::GradStore;
use candle_core::{Result, Tensor, Var};
use candle_nn::{Optimizer, ParamsAdamW};
use opsmith::{Float, op};

/// Each `rate` is one less a beta, which is worked out in f64 since f32 would lose its digits.
#[op]
#[allow(clippy::too_many_arguments)]
fn adamw<T: Float>(
    weight: &mut T,
    mean: &mut T,
    square: &mut T,
    gradient: T,
    #[param] mean_rate: T,
    #[param] square_rate: T,
    #[param] square_scale: T,
    #[param] eps: T,
    #[param] step_size: T,
    #[param] kept: T,
) {
    *mean += (gradient - *mean) * mean_rate;
    *square += (gradient * gradient - *square) * square_rate;
    *weight = *weight * kept - step_size * *mean / ((*square * square_scale).sqrt() + eps);
}

/// Adam with decoupled weight decay, as [`candle_nn::AdamW`]. A step updates each variable and its
/// two moments, which have its dtype, in place.
#[derive(Debug)]
pub struct AdamW {
    /// Each variable, with the running means of its gradient and of that gradient's square.
    states: Vec<(Var, Tensor, Tensor)>,
    params: ParamsAdamW,
    steps: u64,
}

impl AdamW {
    /// With the default parameters, but for the learning rate.
    pub fn new_lr(vars: Vec<Var>, learning_rate: f64) -> Result<Self> {
        let mut optimiser = Self::new(vars, ParamsAdamW::default())?;
        optimiser.set_learning_rate(learning_rate);
        Ok(optimiser)
    }

    /// The parameters of the next step.
    pub fn params(&self) -> &ParamsAdamW {
        &self.params
    }

    /// Replaces the parameters, and keeps the moments.
    pub fn set_params(&mut self, params: ParamsAdamW) {
        self.params = params;
    }
}

impl Optimizer for AdamW {
    type Config = ParamsAdamW;

    fn new(vars: Vec<Var>, params: ParamsAdamW) -> Result<Self> {
        let mut states = Vec::new();
        for var in vars.into_iter().filter(|var| var.dtype().is_float()) {
            let (mean, square) = (var.zeros_like()?, var.zeros_like()?);
            states.push((var, mean, square));
        }
        Ok(Self {
            states,
            params,
            steps: 0,
        })
    }

    #[inline]
    fn step(&mut self, grads: &GradStore) -> Result<()> {
        self.steps += 1;
        let params = &self.params;
        // The moments start at zero, and so fall short by this factor.
        let bias = |beta: f64| 1.0 - beta.powf(self.steps as f64);
        let (step_size, square_scale) =
            (params.lr / bias(params.beta1), bias(params.beta2).recip());
        for (weight, mean, square) in &self.states {
            let Some(gradient) = grads.get(weight) else {
                continue;
            };
            call!(adamw(
                &mut weight,
                &mut mean,
                &mut square,
                &gradient,
                1.0 - params.beta1,
                1.0 - params.beta2,
                square_scale,
                params.eps,
                step_size,
                1.0 - params.lr * params.weight_decay,
            ))?;
        }
        Ok(())
    }

    fn learning_rate(&self) -> f64 {
        self.params.lr
    }

    fn set_learning_rate(&mut self, lr: f64) {
        self.params.lr = lr;
    }
}
