//! An activation that is chosen at run time, to apply or to fuse into another kernel.

use crate::__private::{
    Anchor, Compute, Declared, Writable, device_function, dtype_of, from_number, refusal, to_number,
};
use crate::prelude::*;
use crate::{Result, Target};

/// The activation of a layer, for an inference engine that folds it into the layer before.
///
/// ```
/// use opsmith::{Activation, Target, Tensor};
///
/// let activation = Activation::from_bounds(None, Some(6.0))?;
/// let mut x = Tensor::from_vec(vec![-1.0_f32, 7.0], [2])?;
/// activation.apply(&mut x)?;
/// assert_eq!(x.to_vec()?, [-1.0, 6.0]);
///
/// let source = activation.device_function::<f32>(Target::Wgsl, "activate")?;
/// assert!(source.contains("fn activate(x_: f32) -> f32"));
/// # Ok::<(), opsmith::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// Leaves each element as it is.
    #[default]
    None,
    /// [`relu`](fn@relu).
    Relu,
    /// [`clip`](fn@clip), which gives `max` if the bounds cross.
    ///
    /// An `f64` holds a bound of any float type exactly. For other tensors than those of f64 it is
    /// rounded to the nearest f32. Using a bound that is a NaN is an error.
    Clamp {
        /// The lower bound, or minus infinity.
        min: f64,
        /// The upper bound, or infinity.
        max: f64,
    },
    /// [`sigmoid`](fn@sigmoid).
    Sigmoid,
    /// [`hard_sigmoid`](fn@hard_sigmoid).
    HardSigmoid,
    /// [`tanh`](fn@tanh).
    Tanh,
}

#[op(helper)]
#[no_grad]
fn identity<T: Float>(x: T) -> T {
    x
}

impl Activation {
    /// The simplest activation that holds elements between two bounds.
    ///
    /// `None`, a `min` of minus infinity and a `max` of infinity are no bound. With neither bound it
    /// is [`None`](Self::None), with only a `min` of 0 it is [`Relu`](Self::Relu), and otherwise it is a
    /// [`Clamp`](Self::Clamp). A NaN is an error.
    pub fn from_bounds(min: Option<f64>, max: Option<f64>) -> Result<Self> {
        let (min, max) = (
            min.unwrap_or(f64::NEG_INFINITY),
            max.unwrap_or(f64::INFINITY),
        );
        check_bounds("Activation::from_bounds", min, max)?;
        Ok(match (min, max) {
            (f64::NEG_INFINITY, f64::INFINITY) => Self::None,
            (0.0, f64::INFINITY) => Self::Relu,
            _ => Self::Clamp { min, max },
        })
    }

    /// Applies it in place, to a [`Tensor`] or a [`ViewMut`] of floats on any device.
    pub fn apply<X: Writable<Elem: Float>>(self, x: &mut X) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Relu => x.relu_assign(),
            Self::Clamp { min, max } => {
                let [min, max] = bounds::<X::Elem>("Activation::apply", min, max)?;
                x.clip_assign(min, max)
            }
            Self::Sigmoid => x.sigmoid_assign(),
            Self::HardSigmoid => x.hard_sigmoid_assign(),
            Self::Tanh => x.tanh_assign(),
        }
    }

    /// The source of a function called `name`, from one number to one, to paste into your own kernel.
    ///
    /// The numbers are f64 if `T` is, and otherwise f32. Any bounds are written into it.
    pub fn device_function<T: Float>(self, target: Target, name: &str) -> Result<String> {
        let mut params = Vec::new();
        let op = match self {
            Self::None => <Anchor as identity>::__Op::OP,
            Self::Relu => <Anchor as relu>::__Op::OP,
            Self::Clamp { min, max } => {
                params.extend(bounds::<T>("Activation::device_function", min, max)?.map(to_number));
                <Anchor as clip>::__Op::OP
            }
            Self::Sigmoid => <Anchor as sigmoid>::__Op::OP,
            Self::HardSigmoid => <Anchor as hard_sigmoid>::__Op::OP,
            Self::Tanh => <Anchor as tanh>::__Op::OP,
        };
        device_function(op, &[dtype_of::<T>()], &params, target, name)
    }
}

fn check_bounds(call: &'static str, min: f64, max: f64) -> Result<()> {
    if min.is_nan() || max.is_nan() {
        return Err(refusal(
            call,
            format!("a bound can't be a NaN, but they are {min} and {max}"),
        ));
    }
    Ok(())
}

/// The bounds, in the type that tensors of `T` are computed in.
fn bounds<T: Float>(call: &'static str, min: f64, max: f64) -> Result<[Compute<T>; 2]> {
    check_bounds(call, min, max)?;
    Ok([min, max].map(|bound| from_number(to_number(bound))))
}
