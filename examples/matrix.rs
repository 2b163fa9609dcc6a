//! For library authors: a matrix type that keeps its own memory, and gets its arithmetic, activations
//! and gradients from opsmith with no copy. `cargo run --example matrix`, with `--features cuda` for a GPU.

use opsmith::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The library's own memory. All that opsmith needs of it is a view.
trait Storage: Sized {
    type Elem: Element;
    type Device: Device;
    /// More memory, in the same place.
    fn allocate(&self, count: usize) -> Result<Self>;
    fn view(&self, shape: [usize; 2]) -> Result<View<'_, Self::Elem, Self::Device>>;
    fn view_mut(&mut self, shape: [usize; 2]) -> Result<ViewMut<'_, Self::Elem, Self::Device>>;
}

impl<T: Element> Storage for Vec<T> {
    type Elem = T;
    type Device = Cpu;

    fn allocate(&self, count: usize) -> Result<Self> {
        Ok(vec![T::default(); count])
    }

    fn view(&self, shape: [usize; 2]) -> Result<View<'_, T>> {
        Ok(View::from_slice(self, shape)?)
    }

    fn view_mut(&mut self, shape: [usize; 2]) -> Result<ViewMut<'_, T>> {
        Ok(ViewMut::from_slice(self, shape)?)
    }
}

/// A row-major matrix. One with a single row or column broadcasts as a right-hand operand.
struct Matrix<S> {
    storage: S,
    shape: [usize; 2],
}

impl<T: Num, D: Device, S: Storage<Elem = T, Device = D>> Matrix<S> {
    fn view(&self) -> Result<View<'_, T, D>> {
        self.storage.view(self.shape)
    }

    fn view_mut(&mut self) -> Result<ViewMut<'_, T, D>> {
        self.storage.view_mut(self.shape)
    }

    fn blank(&self) -> Result<Self> {
        let storage = self.storage.allocate(self.shape[0] * self.shape[1])?;
        Ok(Self { storage, ..*self })
    }
}

/// Gives `Matrix` an op and its backward pass, from the op's other inputs and then its parameters.
macro_rules! adopt {
    ($($op:ident $into:ident $backward:ident $backward_into:ident ($($other:ident)?; $($param:ident)*);)*) => {
        #[allow(dead_code)]
        impl<T: Num, D: Device, S: Storage<Elem = T, Device = D>> Matrix<S> {$(
            fn $op(&self, $($other: &Self,)? $($param: T),*) -> Result<Self> {
                let mut out = self.blank()?;
                self.view()?.$into($($other.view()?,)? $($param,)* out.view_mut()?)?;
                Ok(out)
            }

            /// The gradient of each input.
            fn $backward(&self, $($other: &Self,)? $($param: T,)* dy: &Self) -> Result<Vec<Self>> where T: Float {
                let x = self.view()?;
                let mut dx = self.blank()?;
                $(let mut $other = ($other.view()?, $other.blank()?);)?
                x.$backward_into($($other.0,)? $($param,)* dy.view()?, Some(dx.view_mut()?), $(Some($other.1.view_mut()?))?)?;
                Ok(vec![dx, $($other.1)?])
            }
        )*}
    };
}

adopt! {
    add add_into add_backward add_backward_into (other;);
    sub sub_into sub_backward sub_backward_into (other;);
    mul mul_into mul_backward mul_backward_into (other;);
    div div_into div_backward div_backward_into (other;);
    relu relu_into relu_backward relu_backward_into (;);
    clip clip_into clip_backward clip_backward_into (; min max);
}

/// The same matrices, in memory that cudarc owns.
#[cfg(feature = "cuda")]
mod gpu {
    use super::{Result, Storage};
    use opsmith::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DeviceRepr, ValidAsZeroBits};
    use opsmith::{Cuda, Element, View, ViewMut};
    use std::sync::Arc;

    /// It is only ever used on the stream that allocated it, which orders all work on it.
    pub struct GpuVec<T> {
        slice: CudaSlice<T>,
        device: Cuda,
    }

    impl<T: DeviceRepr> GpuVec<T> {
        pub fn upload(stream: &Arc<CudaStream>, elements: &[T]) -> Result<Self> {
            let device = Cuda::from_stream(stream.clone())?;
            let slice = stream.clone_htod(elements)?;
            Ok(Self { slice, device })
        }

        fn first(&self, [rows, columns]: [usize; 2]) -> *mut T {
            assert_eq!(rows.checked_mul(columns), Some(self.slice.len()));
            self.slice.device_ptr(self.slice.stream()).0 as *mut T
        }
    }

    impl<T: Element + DeviceRepr + ValidAsZeroBits> Storage for GpuVec<T> {
        type Elem = T;
        type Device = Cuda;

        fn allocate(&self, count: usize) -> Result<Self> {
            let (slice, device) = (self.slice.stream().alloc_zeros(count)?, self.device.clone());
            Ok(Self { slice, device })
        }

        fn view(&self, shape: [usize; 2]) -> Result<View<'_, T, Cuda>> {
            let (first, strides) = (self.first(shape), [shape[1] as isize, 1]);
            // SAFETY: these are the borrowed slice's elements, and it is freed in the stream's order.
            Ok(unsafe { View::from_raw_parts(&self.device, first, shape, strides) }?)
        }

        fn view_mut(&mut self, shape: [usize; 2]) -> Result<ViewMut<'_, T, Cuda>> {
            let (first, strides) = (self.first(shape), [shape[1] as isize, 1]);
            // SAFETY: as above, and the borrow is exclusive.
            Ok(unsafe { ViewMut::from_raw_parts(&self.device, first, shape, strides) }?)
        }
    }
}

/// `clip(relu(x * scale), 0, 6)`, and the gradients of its sum by `x` and by `scale`.
fn layer<S: Storage<Elem = f32>>(store: impl Fn(&[f32]) -> Result<S>) -> Result<[Vec<f32>; 3]> {
    let matrix = |elements: &[f32]| {
        let shape = [elements.len() / 2, 2];
        store(elements).map(|storage| Matrix { storage, shape })
    };
    let x = matrix(&[-1.0, 1.0, 2.0, 3.0, 1.5, 0.5])?;
    let scale = matrix(&[2.0, 4.0])?;
    let scaled = x.mul(&scale)?;
    let active = scaled.relu()?;
    let y = active.clip(0.0, 6.0)?;

    let d_active = active.clip_backward(0.0, 6.0, &matrix(&[1.0; 6])?)?;
    let d_scaled = scaled.relu_backward(&d_active[0])?;
    let gradients = x.mul_backward(&scale, &d_scaled[0])?;
    let read = |matrix: &Matrix<S>| -> Result<_> { Ok(matrix.view()?.to_vec()?) };
    Ok([read(&y)?, read(&gradients[0])?, read(&gradients[1])?])
}

fn main() -> Result<()> {
    let [y, dx, d_scale] = layer(|elements| Ok(elements.to_vec()))?;
    println!("y = {y:?}\ndx = {dx:?}\nd_scale = {d_scale:?}");

    // cudarc panics where there is no driver, so opsmith looks for one first.
    #[cfg(feature = "cuda")]
    match opsmith::Cuda::new(0) {
        Ok(_) => println!("on the GPU: {:?}", layer_on_gpu()?),
        Err(error) => println!("not run on a GPU: {error}"),
    }
    Ok(())
}

#[cfg(feature = "cuda")]
fn layer_on_gpu() -> Result<[Vec<f32>; 3]> {
    let stream = opsmith::cudarc::driver::CudaContext::new(0)?.default_stream();
    layer(|elements| gpu::GpuVec::upload(&stream, elements))
}

#[test]
fn the_layer_is_right_on_every_device() -> Result<()> {
    let y = vec![0.0, 4.0, 4.0, 6.0, 3.0, 2.0];
    let expected = [y, vec![0.0, 4.0, 2.0, 0.0, 2.0, 4.0], vec![3.5, 1.5]];
    assert_eq!(layer(|elements| Ok(elements.to_vec()))?, expected);
    #[cfg(feature = "cuda")]
    if opsmith::__private::testing::cuda().is_some() {
        assert_eq!(layer_on_gpu()?, expected);
    }
    Ok(())
}

#[test]
fn integers_have_arithmetic_too() -> Result<()> {
    let row = |storage: Vec<i16>| Matrix {
        storage,
        shape: [1, 2],
    };
    let (a, b) = (row(vec![7, -9]), row(vec![2, 4]));
    assert_eq!(a.add(&b)?.div(&b)?.sub(&a)?.storage, [-3, 8]);
    Ok(())
}
