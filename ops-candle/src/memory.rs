//! What an op needs of one of candle's devices: views of its memory, and a home for a result.

#[cfg(feature = "cuda")]
use crate::cuda::OnCuda;
use candle_core::{CpuStorage, Layout, Result, Storage, WithDType};
use opsmith::{Element, F8E4M3, Tensor, View, ViewMut, bf16, f16};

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

/// A view, and its lease.
pub type Lent<'a, T, M> = (View<'a, T, <M as Memory>::Device>, <M as Memory>::Lease<'a>);
/// A view to update, and its lease.
pub type LentMut<'a, T, M> = (
    ViewMut<'a, T, <M as Memory>::Device>,
    <M as Memory>::Lease<'a>,
);

/// A device of candle's.
pub trait Memory {
    /// The same device, as opsmith knows it.
    type Device: opsmith::Device;
    /// To be held until the work on a view has been queued.
    type Lease<'a>
    where
        Self: 'a;

    /// opsmith's handle.
    fn device(&self) -> &Self::Device;

    /// Views elements where they lie.
    fn view<'a, T: Stored>(
        &'a self,
        storage: &'a Storage,
        layout: &Layout,
    ) -> Result<Lent<'a, T, Self>>;

    /// As `view`, to update them.
    fn view_mut<'a, T: Stored>(
        &'a self,
        storage: &'a mut Storage,
        layout: &Layout,
    ) -> Result<LentMut<'a, T, Self>>;

    /// Hands candle a result, with no copy.
    fn store<T: Stored>(&self, result: Tensor<T, Self::Device>) -> Result<Storage>;
}
