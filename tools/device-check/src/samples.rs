//! Inputs of any dtype, on both devices, and results.

use crate::Result;
use fastrand::Rng;
use opsmith::registry::{AnyOperand, AnyTensor};
use opsmith::{Cpu, Device, Element, Tensor, bf16, f16};

const EDGES: [f64; 20] = {
    let (infinity, large) = (f64::INFINITY, f32::MAX as f64);
    [
        0.0,
        -0.0,
        1.0,
        -1.0,
        0.5,
        -2.5,
        2.0,
        31.0,
        64.0,
        88.7,
        -104.0,
        65504.0,
        1e-7,
        1e-40,
        1e-310,
        1e22,
        large,
        infinity,
        -infinity,
        f64::NAN,
    ]
};

trait Sample: Element {
    fn near(value: f64) -> Self;
    /// Any value but a negative NaN, whose sign a device needn't keep.
    fn any(bits: u64) -> Self;
    /// All NaNs have the same.
    fn bits(self) -> u64;
    /// A float's value, and the gap from 1 to the next.
    fn float(self) -> Option<(f64, f64)> {
        None
    }
}

macro_rules! samples {
    (floats: $($float:ident $near:expr),*; integers: $($integer:ident)*) => {
        $(impl Sample for $float {
            fn near(value: f64) -> Self { $near(value) }
            fn any(bits: u64) -> Self { Some(Self::from_bits(bits as _)).filter(|x| !x.is_nan()).unwrap_or(Self::NAN) }
            fn bits(self) -> u64 { if self.is_nan() { u64::MAX } else { self.to_bits().into() } }
            fn float(self) -> Option<(f64, f64)> { Some((self.into(), Self::EPSILON.into())) }
        })*
        $(impl Sample for $integer {
            fn near(value: f64) -> Self { value as _ }
            fn any(bits: u64) -> Self { bits as _ }
            fn bits(self) -> u64 { self as _ }
        })*

        pub const DTYPES: &[&str] = &[$(stringify!($float),)* $(stringify!($integer),)* "bool"];

        macro_rules! with_dtype {
            ($name:expr, $function:ident $args:tt) => {
                match $name {
                    $(stringify!($float) => $function::<$float, _> $args,)*
                    $(stringify!($integer) => $function::<$integer, _> $args,)*
                    _ => $function::<bool, _> $args,
                }
            };
        }
    };
}

samples! {
    floats: f32 |value| value as f32, bf16 bf16::from_f64, f16 f16::from_f64, f64 |value| value;
    integers: i32 i8 i16 i64 u8 u16 u32 u64
}

impl Sample for bool {
    fn near(value: f64) -> Self {
        value > 0.0
    }
    fn any(bits: u64) -> Self {
        bits & 1 == 1
    }
    fn bits(self) -> u64 {
        self.into()
    }
}

/// How an input is viewed. Each takes another kind of kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Contiguous,
    BroadcastRow,
    Transposed,
    Reversed,
    /// One element along each of these axes: a `PerRow`, or a weight.
    Collapsed(&'static [usize]),
}

/// A tensor of any dtype.
pub trait Input<D: Device> {
    fn operand(&self, layout: Layout) -> Result<AnyOperand<'_, D>>;
}

impl<T: Element, D: Device> Input<D> for Tensor<T, D> {
    fn operand(&self, layout: Layout) -> Result<AnyOperand<'_, D>> {
        let view = match layout {
            Layout::Contiguous => self.view(),
            Layout::BroadcastRow => self.index_axis(0, 0)?.broadcast_to(self.shape())?,
            Layout::Transposed => self.t(),
            Layout::Reversed => self.flip(1)?,
            Layout::Collapsed(axes) => {
                (axes.iter()).try_fold(self.view(), |view, &axis| view.slice_axis(axis, 0..1, 1))?
            }
        };
        Ok(view.into())
    }
}

/// The same elements on the CPU and on the GPU.
pub type Twins<D> = (Box<dyn Input<Cpu>>, Box<dyn Input<D>>);

/// What an input holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values {
    /// Every pair of edge cases, and then random bits and ordinary values.
    Mixed,
    /// The same, with no subnormal.
    Normal,
    /// Only values of one size, whose sum shows the order of its terms.
    Ordinary,
}

/// An op's input number `which`.
pub fn input<D: Device>(
    device: &D,
    dtype: &str,
    which: usize,
    shape: [usize; 2],
    values: Values,
) -> Result<Twins<D>> {
    fn make<T: Sample, D: Device>(
        device: &D,
        which: usize,
        shape: [usize; 2],
        values: Values,
    ) -> Result<Twins<D>> {
        let (mut rng, edges) = (Rng::with_seed(which as u64), EDGES.len());
        let is_mixed = values != Values::Ordinary;
        let element = |position: usize| match position {
            _ if is_mixed && position < edges * edges => {
                T::near(EDGES[(position / edges * which + position) % edges])
            }
            _ if is_mixed && rng.bool() => T::any(rng.u64(..)),
            _ => T::near(rng.f64() * 20.0 - 10.0),
        };
        let allowed = |element: T| match element.float() {
            Some((value, _))
                if values == Values::Normal && value.abs() < f32::MIN_POSITIVE.into() =>
            {
                T::near(0.0_f64.copysign(value))
            }
            _ => element,
        };
        let elements = (0..shape[0] * shape[1]).map(element).map(allowed);
        let tensor = Tensor::from_vec(elements.collect(), shape)?;
        let copy = tensor.to_device(device)?;
        Ok((Box::new(tensor), Box::new(copy)))
    }
    with_dtype!(dtype, make(device, which, shape, values))
}

/// An element of a result.
#[derive(Clone, Copy)]
pub struct Found {
    pub bits: u64,
    /// If it is a float, its value and its type's gap from 1 to the next.
    pub float: Option<(f64, f64)>,
}

pub fn read<D: Device>(tensor: &AnyTensor<D>) -> Result<Vec<Found>> {
    fn read<T: Sample, D: Device>(tensor: &AnyTensor<D>) -> Result<Vec<Found>> {
        let found = |element: T| Found {
            bits: element.bits(),
            float: element.float(),
        };
        let elements = tensor.downcast_ref::<T>()?.to_vec()?;
        Ok(elements.into_iter().map(found).collect())
    }
    with_dtype!(tensor.dtype(), read(tensor))
}

/// A tensor of zeros, with the dtype and the shape of this one.
pub fn zeros_like<D: Device>(device: &D, tensor: &AnyTensor<D>) -> Result<AnyTensor<D>> {
    fn zeros<T: Sample, D: Device>(device: &D, shape: &[usize]) -> Result<AnyTensor<D>> {
        Ok(Tensor::<T, D>::zeros_on(device, shape)?.into())
    }
    with_dtype!(tensor.dtype(), zeros(device, tensor.shape()))
}
