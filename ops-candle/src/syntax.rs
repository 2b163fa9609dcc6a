//! The macro that users write.

/// Runs a declared op on candle's tensors, and records its backward pass. It gives a
/// [`candle_core::Result`].
///
/// ```
/// use candle_core::*;
/// use opsmith_candle::prelude::*;
///
/// #[op]
/// fn masked_softmax<T: Float>(score: T, keep: bool, row: Row, #[param] scale: T) -> T {
///     softmax(if keep { score * scale } else { T::NEG_INFINITY }, row)
/// }
///
/// fn main() -> Result<()> {
///     let scores = Var::new(&[3.0_f32, 9.0, 3.0], &Device::Cpu)?;
///     let keep = Tensor::new(&[1_u8, 0, 1], &Device::Cpu)?;
///     let weights = call!(masked_softmax::<f32>(&scores, &keep as bool, -1, 0.5))?;
///     assert_eq!(weights.to_vec1::<f32>()?, [0.5, 0.0, 0.5]);
///
///     let gradients = weights.get(0)?.backward()?;
///     assert_eq!(gradients.get(&scores).unwrap().to_vec1::<f32>()?, [0.125, 0.0, -0.125]);
///     Ok(())
/// }
/// ```
///
/// | the op has | write |
/// | --- | --- |
/// | `x: T`, `x: PerRow<T>` | `&x`, a tensor of f16, bf16, f32 or f64, the same for every `T`. The `&` marks a tensor, so write it before a reference too |
/// | `class: u32` | `&class as u32`. The tensor must have that dtype: nothing is converted. An integer gets no gradient |
/// | `code: F8E4M3` | `&code as F8E4M3`, likewise, but it gets a gradient of its own dtype. candle has no `F8E5M2` |
/// | `keep: bool` | `&keep as bool`, a u8 tensor in which all but 0 is true |
/// | `w: &mut T` | `&mut w`. candle's tensors are shared, so `w` needn't be `mut`, and every view of it sees the update |
/// | `row: Row` | Its axes, such as `-1` or `[0, 2]` |
/// | `#[param] p: T` | An `f64`. It is rounded to f32 unless the tensors are f64 |
/// | `#[param] n: u32` | A value of that type. Put one of the type `f64` in braces, so that it isn't rounded |
/// | `#[param] table: &[T]` | `&table as [T]`, or `as [u32]` and so on: a contiguous tensor of any shape. It gets no gradient, even if it is a `Var` |
/// | `#[index] i: u64`, `#[index(-1)] i: u64` | Nothing |
/// | `-> T`, `-> PerRow<T>` | Nothing, unless it updates a tensor too |
/// | Other results | Their dtypes after the call, as in `call!(sincos(&x) -> (T, T))` or `-> i64`. A `bool` becomes u8 |
///
/// `name_assign(&mut x, ..)` writes the result over `x`. `name::<f32>(..)` takes only that `T`, and
/// so builds in less time. If no input is a `T` and none is named, it is f32.
///
/// Inputs may have any layout, and they broadcast. Results are new and contiguous.
///
/// # Gradients
///
/// A backward pass is one call for each float result that the loss depends on, and it computes
/// only the gradients that candle tracks. These are errors:
///
/// - `backward` through a float result of an op that is `#[no_grad]`, or that updates a tensor.
/// - `backward` through a gradient, unless it is detached.
/// - An update of a tensor that candle's graph has computed, which a backward pass may need. A
///   [`Var`](candle_core::Var) may be updated.
/// - An update of a tensor that shares its storage with another argument.
#[macro_export]
macro_rules! call {
    ($($call:tt)*) => {
        $crate::__private::expand!($crate $($call)*)
    };
}
