//! Tensors that own their memory.

use crate::error::{During, Outcome};
use crate::tensor::device::Backend;
use crate::tensor::layout::Layout;
use crate::tensor::memory::{Place, Uninit};
use crate::{Cpu, Device, Element, Result};

/// A row-major array of up to 16 axes that owns its memory on a device.
///
/// Ops are its methods, wherever their traits are in scope. For any other layout, take a [`View`](crate::View).
pub struct Tensor<T: Element, D: Device = Cpu> {
    memory: D::__Memory<T>,
    layout: Layout,
    device: D,
}

impl<T: Element> Tensor<T> {
    /// Takes `elements`, in row-major order, without a copy.
    pub fn from_vec(elements: Vec<T>, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::upload(&Cpu, elements, shape.as_ref()).during("from_vec")
    }

    /// A tensor of zeros, or of `false`.
    pub fn zeros(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::row_major(&Cpu, shape.as_ref(), |count| Cpu.zeros(count)).during("zeros")
    }

    /// A tensor of no axes and one element.
    pub fn scalar(value: T) -> Self {
        Self {
            memory: vec![value].into(),
            layout: Layout::default(),
            device: Cpu,
        }
    }
}

impl<T: Element, D: Device> Tensor<T, D> {
    /// A tensor of zeros, or of `false`, on `device`.
    pub fn zeros_on(device: &D, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::row_major(device, shape.as_ref(), |count| device.zeros::<T>(count)).during("zeros_on")
    }

    /// `allocate` gives a buffer of so many elements.
    fn row_major(
        device: &D,
        shape: &[usize],
        allocate: impl FnOnce(usize) -> Outcome<D::__Memory<T>>,
    ) -> Outcome<Self> {
        let layout = Layout::row_major(shape)?;
        Ok(Self {
            memory: allocate(layout.count())?,
            layout,
            device: device.clone(),
        })
    }

    pub(crate) fn uninit(device: &D, shape: &[usize]) -> Outcome<Uninit<Self>> {
        Self::row_major(device, shape, |count| Ok(device.uninit::<T>(count)?.0)).map(Uninit)
    }

    /// A tensor laid out as `other` is, if that is a small run and there is room.
    #[inline(always)]
    pub(crate) fn uninit_like(other: Place<'_, D>) -> Option<Uninit<Self>> {
        let count = other.layout.small_run()?.count();
        Some(Uninit(Self {
            memory: other.device.uninit::<T>(count).ok()?.0,
            layout: other.layout.rewound(),
            device: other.device.clone(),
        }))
    }

    pub(crate) fn upload(device: &D, elements: Vec<T>, shape: &[usize]) -> Outcome<Self> {
        let layout = Layout::filling(shape, elements.len())?;
        Ok(Self {
            memory: device.upload(elements)?,
            layout,
            device: device.clone(),
        })
    }

    pub(crate) fn raw(&self) -> Place<'_, D> {
        Place {
            device: &self.device,
            address: D::address(&self.memory),
            dtype: T::DTYPE,
            layout: &self.layout,
        }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    /// The device that holds it.
    pub fn device(&self) -> &D {
        &self.device
    }

    /// Copies out the elements, in row-major order.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.device.read(&self.memory).during("to_vec")
    }

    /// The elements, in row-major order. On the CPU there is no copy.
    pub fn into_vec(self) -> Result<Vec<T>> {
        self.device.download(self.memory).during("into_vec")
    }

    /// A copy on `device`.
    pub fn to_device<E: Device>(&self, device: &E) -> Result<Tensor<T, E>> {
        self.device
            .read(&self.memory)
            .and_then(|elements| Tensor::upload(device, elements, self.shape()))
            .during("to_device")
    }

    /// The same elements in another shape, without a copy.
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self {
            layout: self.layout.reshape(shape.as_ref()).during("reshape")?,
            ..self
        })
    }
}

/// Only on the CPU, where a copy can fail only as a `Vec`'s can. Elsewhere, use `cast`.
impl<T: Element> Clone for Tensor<T> {
    fn clone(&self) -> Self {
        Self {
            memory: self.memory.as_slice().to_vec().into(),
            layout: self.layout.clone(),
            device: Cpu,
        }
    }
}
