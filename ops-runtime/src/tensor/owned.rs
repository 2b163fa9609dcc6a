//! Tensors that own their memory.

use super::transfer::fill;
use crate::call::argument::{Destination, Slot, Target};
use crate::call::device::Backend;
use crate::call::memory::{Address, Place};
use crate::cpu::buffer::try_vec;
use crate::error::{During, Outcome};
use crate::layout::{Layout, advance};
use crate::{Cpu, Device, Element, Result};
use opsmith_lang::DType;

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

    /// A tensor with `value` in every element.
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        Self::filled("full", &Cpu, shape.as_ref(), value)
    }

    /// Asks `element` for the value at each position, in row-major order.
    pub fn from_fn(
        shape: impl AsRef<[usize]>,
        mut element: impl FnMut(&[usize]) -> T,
    ) -> Result<Self> {
        let shape = shape.as_ref();
        let compute = |count| {
            let (mut elements, mut position) = (try_vec(count)?, vec![0; shape.len()]);
            for _ in 0..count {
                elements.push(element(&position));
                advance(&mut position, shape);
            }
            Ok(elements.into())
        };
        Self::row_major(&Cpu, shape, compute).during("from_fn")
    }

    /// A tensor of no axes and one element.
    pub fn scalar(value: T) -> Self {
        Self {
            memory: vec![value].into(),
            layout: Layout::default(),
            device: Cpu,
        }
    }

    /// The elements, in row-major order.
    pub fn as_slice(&self) -> &[T] {
        self.memory.as_slice()
    }

    /// The elements, in row-major order, to write them.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.memory.as_mut_slice()
    }

    /// The elements, in row-major order.
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.as_slice().iter()
    }
}

impl<T: Element, D: Device> Tensor<T, D> {
    /// A tensor of zeros, or of `false`, on `device`.
    pub fn zeros_on(device: &D, shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::row_major(device, shape.as_ref(), |count| device.zeros::<T>(count)).during("zeros_on")
    }

    /// A tensor with `value` in every element, on `device`.
    pub fn full_on(device: &D, shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        Self::filled("full_on", device, shape.as_ref(), value)
    }

    fn filled(call: &'static str, device: &D, shape: &[usize], value: T) -> Result<Self> {
        // SAFETY: the tensor is given out only once it has been filled.
        let memory = |count| Ok(unsafe { device.uninit::<T>(count)?.into_inner() });
        let mut tensor = Self::row_major(device, shape, memory).during(call)?;
        fill(call, &mut tensor, value)?;
        Ok(tensor)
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

    pub(crate) fn upload(device: &D, elements: Vec<T>, shape: &[usize]) -> Outcome<Self> {
        let layout = Layout::filling(shape, elements.len())?;
        Ok(Self {
            memory: device.upload(elements)?,
            layout,
            device: device.clone(),
        })
    }

    #[cfg(feature = "wgpu")]
    pub(crate) fn memory(&self) -> &D::__Memory<T> {
        &self.memory
    }

    pub(crate) fn raw(&self) -> Place<'_, D> {
        Place {
            device: &self.device,
            address: D::address(&self.memory),
            dtype: T::DTYPE,
            layout: &self.layout,
        }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn into_memory(self) -> D::__Memory<T> {
        self.memory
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

/// A result that the call allocates.
#[doc(hidden)]
pub struct Fresh<T: Element, D: Device> {
    tensor: Option<Tensor<T, D>>,
    is_written: bool,
}

impl<T: Element, D: Device> Fresh<T, D> {
    pub const EMPTY: Self = Self {
        tensor: None,
        is_written: false,
    };

    #[inline(always)]
    pub fn target(&mut self) -> Target<'_, D> {
        Target(Destination::New(self))
    }

    #[inline(always)]
    pub fn finish(self) -> Tensor<T, D> {
        match self {
            Self {
                tensor: Some(tensor),
                is_written: true,
            } => tensor,
            _ => panic!("a result is taken only after a call that succeeded"),
        }
    }
}

impl<T: Element, D: Device> Slot<D> for Fresh<T, D> {
    #[inline]
    fn dtype(&self) -> DType {
        T::DTYPE
    }

    fn allocate(&mut self, device: &D, layout: &Layout) -> Outcome<Address> {
        self.is_written = false;
        let tensor = Tensor {
            // SAFETY: `finish` gives the tensor out only once a call has written it.
            memory: unsafe { device.uninit::<T>(layout.count())?.into_inner() },
            layout: layout.clone(),
            device: device.clone(),
        };
        Ok(self.tensor.insert(tensor).raw().address)
    }

    #[inline(always)]
    fn allocate_like(&mut self, other: Place<'_, D>) -> Option<Address> {
        self.is_written = false;
        let count = other.layout.small_run()?.count();
        let tensor = Tensor {
            // SAFETY: as above.
            memory: unsafe { other.device.uninit::<T>(count).ok()?.into_inner() },
            layout: other.layout.rewound(),
            device: other.device.clone(),
        };
        Some(self.tensor.insert(tensor).raw().address)
    }

    fn place(&self) -> Option<Place<'_, D>> {
        self.tensor.as_ref().map(Tensor::raw)
    }

    #[inline]
    fn mark_written(&mut self) {
        self.is_written = true;
    }
}
