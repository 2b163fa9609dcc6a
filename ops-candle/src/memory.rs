//! What an op needs of one of candle's devices: views of its memory, and more of it.

use candle_core::{Error, Layout, Result, Storage, WithDType};
use opsmith::{Element, View, ViewMut};

#[cfg(feature = "cuda")]
use crate::cuda::OnCuda;

/// Asks nothing of an element type, since there is no CUDA.
#[cfg(not(feature = "cuda"))]
pub trait OnCuda {}
#[cfg(not(feature = "cuda"))]
impl<T> OnCuda for T {}

/// An element type that both libraries have.
pub trait Shared: Element + WithDType + OnCuda {}
impl<T: Element + WithDType + OnCuda> Shared for T {}

/// One of candle's tensors, taken apart.
pub struct Input<'a, M: Memory> {
    pub(crate) storage: &'a M::Storage,
    pub(crate) layout: &'a Layout,
    /// Whether a backward pass should compute its gradient.
    pub(crate) is_tracked: bool,
}

impl<M: Memory> Input<'_, M> {
    /// Room for its gradient, if that is wanted.
    pub fn gradient<T: Shared>(&self, memory: &M) -> Result<Option<M::Buffer<T>>> {
        let allocate = || memory.allocate(self.layout.dims());
        self.is_tracked.then(allocate).transpose()
    }
}

/// The strides of a layout, as opsmith takes them.
pub(crate) fn strides(layout: &Layout) -> Result<Vec<isize>> {
    let signed = |&stride| isize::try_from(stride).map_err(Error::wrap);
    layout.stride().iter().map(signed).collect()
}

/// A view of an input, and its lease.
type Lent<'a, T, M> = (View<'a, T, <M as Memory>::Device>, <M as Memory>::Lease<'a>);

/// A device of candle's.
pub trait Memory: Sized {
    /// The same device, as opsmith knows it.
    type Device: opsmith::Device;
    /// candle's memory on it.
    type Storage: candle_core::backend::BackendStorage;
    /// A result that is being computed.
    type Buffer<T: Shared>;
    /// To be held until the work that reads a view has been queued.
    type Lease<'a>
    where
        Self: 'a;

    /// The device that holds `storage`.
    fn of(storage: &Self::Storage) -> Result<Self>;
    /// The storage, if it is on this kind of device.
    fn unwrap(storage: &Storage) -> Option<&Self::Storage>;
    /// The reverse of `unwrap`.
    fn wrap(storage: Self::Storage) -> Storage;

    /// Views an input where it lies.
    fn read<'a, T: Shared>(&'a self, input: &Input<'a, Self>) -> Result<Lent<'a, T, Self>>;
    /// Room for a row-major result.
    fn allocate<T: Shared>(&self, shape: &[usize]) -> Result<Self::Buffer<T>>;
    /// Views a result, for an op to write.
    fn write<'a, T: Shared>(
        &'a self,
        buffer: &'a mut Self::Buffer<T>,
    ) -> Result<ViewMut<'a, T, Self::Device>>;
    /// Hands candle a result, once the work that writes it has been queued.
    fn finish<T: Shared>(&self, buffer: Self::Buffer<T>) -> Result<Self::Storage>;
}
