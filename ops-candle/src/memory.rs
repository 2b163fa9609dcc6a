//! What an op needs of one of candle's devices: views of its memory, and a home for a result.

#[cfg(feature = "cuda")]
use crate::cuda::OnCuda;
use candle_core::{CpuStorage, Error, Layout, Result, Storage, WithDType};
use opsmith::{Device, Element, F8E4M3, Tensor, View, ViewMut, bf16, f16};

/// Asks nothing of an element type, since there is no CUDA.
#[cfg(not(feature = "cuda"))]
pub trait OnCuda {}
#[cfg(not(feature = "cuda"))]
impl<T> OnCuda for T {}

/// An element type that both libraries have.
pub trait Stored: Element + WithDType + OnCuda {
    /// The elements, if they are of this type.
    fn as_mut_slice(storage: &mut CpuStorage) -> Option<&mut [Self]>;
}

macro_rules! stored {
    ($($ty:ty => $variant:ident),*) => {$(
        impl Stored for $ty {
            fn as_mut_slice(storage: &mut CpuStorage) -> Option<&mut [Self]> {
                match storage {
                    CpuStorage::$variant(elements) => Some(elements),
                    _ => None,
                }
            }
        }
    )*};
}

stored!(F8E4M3 => F8E4M3, f16 => F16, bf16 => BF16, f32 => F32, f64 => F64, u8 => U8, u32 => U32, i16 => I16, i32 => I32, i64 => I64);

/// The strides of a layout, as opsmith takes them.
#[inline]
pub(crate) fn strides(layout: &Layout) -> &[isize] {
    bytemuck::cast_slice(layout.stride())
}

/// A tensor's elements, which are to be held until the work on them has been queued.
///
/// They are viewed in a step of their own, as moving a new view into another `Result` costs more than making it.
pub trait Lent<T: Element, D: Device> {
    /// Views them where they lie.
    fn view(&self) -> opsmith::Result<View<'_, T, D>>;
}

/// As [`Lent`], to update them.
pub trait LentMut<T: Element, D: Device> {
    /// Views them where they lie.
    fn view_mut(&mut self) -> opsmith::Result<ViewMut<'_, T, D>>;
}

/// Borrows a result where it lies, with candle's type of error.
#[inline(always)]
pub fn borrowed<V>(result: &mut opsmith::Result<V>) -> Result<&mut V> {
    result.as_mut().map_err(|error| wrapped(error))
}

#[cold]
fn wrapped(error: &opsmith::Error) -> Error {
    Error::wrap(error.clone())
}

/// A device of candle's.
pub trait Memory {
    /// The same device, as opsmith knows it.
    type Device: Device;

    /// opsmith's handle.
    fn device(&self) -> &Self::Device;

    /// The elements that a storage has in this layout.
    fn lend<'a, T: Stored>(
        &'a self,
        storage: &'a Storage,
        layout: &'a Layout,
    ) -> Result<impl Lent<T, Self::Device>>;

    /// The same, to update them.
    fn lend_mut<'a, T: Stored>(
        &'a self,
        storage: &'a mut Storage,
        layout: &'a Layout,
    ) -> Result<impl LentMut<T, Self::Device>>;

    /// Hands candle a result, with no copy.
    fn store<T: Stored>(&self, result: Tensor<T, Self::Device>) -> Result<Storage>;
}
