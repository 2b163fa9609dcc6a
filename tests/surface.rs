//! The public items, with the types and traits that programs may rely on. It may only grow.
//!
//! Most of it is checked by compiling. `interface/` has the macro's syntax and the ops' methods.

use opsmith::prelude::*;
use opsmith::{Activation, Error, Result, Target};
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::ops::Range;
use std::panic::{RefUnwindSafe, UnwindSafe};

type Shape = &'static [usize];
type Strides = &'static [isize];

/// Each function has the type beside it.
macro_rules! signatures {
    ($($function:expr => $ty:ty;)*) => {$(let _: $ty = $function;)*};
}

/// The type has the traits, and can be sent, shared and printed.
macro_rules! implements {
    ($($ty:ty: $($bound:path),*;)*) => {$({
        fn check<X: Send + Sync + Unpin + Debug $(+ $bound)*>() {}
        check::<$ty>();
    })*};
}

#[allow(dead_code, clippy::type_complexity)]
fn tensors<'a, T: Element, U: Element, D: Device, E: Device>(_: &'a ()) {
    signatures! {
        Tensor::from_vec => fn(Vec<T>, Shape) -> Result<Tensor<T>>;
        Tensor::zeros => fn(Shape) -> Result<Tensor<T>>;
        Tensor::scalar => fn(T) -> Tensor<T, Cpu>;
        Tensor::zeros_on => fn(&D, Shape) -> Result<Tensor<T, D>>;
        Tensor::shape => fn(&Tensor<T, D>) -> &[usize];
        Tensor::device => fn(&Tensor<T, D>) -> &D;
        Tensor::to_vec => fn(&Tensor<T, D>) -> Result<Vec<T>>;
        Tensor::into_vec => fn(Tensor<T, D>) -> Result<Vec<T>>;
        Tensor::to_device::<E> => fn(&Tensor<T, D>, &E) -> Result<Tensor<T, E>>;
        Tensor::cast::<U> => fn(&Tensor<T, D>) -> Result<Tensor<U, D>>;
        Tensor::reshape => fn(Tensor<T, D>, Shape) -> Result<Tensor<T, D>>;
        Tensor::view => fn(&Tensor<T, D>) -> View<T, D>;
        Tensor::view_mut => fn(&mut Tensor<T, D>) -> ViewMut<T, D>;
        Tensor::slice_axis => fn(&Tensor<T, D>, usize, Range<usize>, isize) -> Result<View<T, D>>;
        Tensor::index_axis => fn(&Tensor<T, D>, usize, usize) -> Result<View<T, D>>;
        Tensor::split_at => fn(&Tensor<T, D>, usize, usize) -> Result<(View<T, D>, View<T, D>)>;
        Tensor::flip => fn(&Tensor<T, D>, usize) -> Result<View<T, D>>;
        Tensor::permute => fn(&'a Tensor<T, D>, Shape) -> Result<View<'a, T, D>>;
        Tensor::t => fn(&Tensor<T, D>) -> View<T, D>;
        Tensor::broadcast_to => fn(&'a Tensor<T, D>, Shape) -> Result<View<'a, T, D>>;

        View::from_slice => fn(&'a [T], Shape) -> Result<View<'a, T>>;
        View::from_strided => fn(&'a [T], Shape, Strides, usize) -> Result<View<'a, T, Cpu>>;
        View::from_raw_parts => unsafe fn(&'a D, *const T, Shape, Strides) -> Result<View<'a, T, D>>;
        View::shape => for<'v> fn(&'v View<'a, T, D>) -> &'v [usize];
        View::device => fn(&View<'a, T, D>) -> &'a D;
        View::view => fn(&View<'a, T, D>) -> View<'a, T, D>;
        View::to_vec => fn(&View<'a, T, D>) -> Result<Vec<T>>;
        View::to_device::<E> => fn(&View<'a, T, D>, &E) -> Result<Tensor<T, E>>;
        View::cast::<U> => fn(&View<'a, T, D>) -> Result<Tensor<U, D>>;
        View::slice_axis => fn(&View<'a, T, D>, usize, Range<usize>, isize) -> Result<View<'a, T, D>>;
        View::index_axis => fn(&View<'a, T, D>, usize, usize) -> Result<View<'a, T, D>>;
        View::split_at => fn(&View<'a, T, D>, usize, usize) -> Result<(View<'a, T, D>, View<'a, T, D>)>;
        View::flip => fn(&View<'a, T, D>, usize) -> Result<View<'a, T, D>>;
        View::permute => fn(&View<'a, T, D>, Shape) -> Result<View<'a, T, D>>;
        View::t => fn(&View<'a, T, D>) -> View<'a, T, D>;
        View::reshape => fn(&View<'a, T, D>, Shape) -> Result<View<'a, T, D>>;
        View::broadcast_to => fn(&View<'a, T, D>, Shape) -> Result<View<'a, T, D>>;

        ViewMut::from_slice => fn(&'a mut [T], Shape) -> Result<ViewMut<'a, T>>;
        ViewMut::from_strided => fn(&'a mut [T], Shape, Strides, usize) -> Result<ViewMut<'a, T, Cpu>>;
        ViewMut::from_raw_parts => unsafe fn(&'a D, *mut T, Shape, Strides) -> Result<ViewMut<'a, T, D>>;
        ViewMut::shape => for<'v> fn(&'v ViewMut<'a, T, D>) -> &'v [usize];
        ViewMut::device => fn(&ViewMut<'a, T, D>) -> &'a D;
        ViewMut::view => for<'v> fn(&'v ViewMut<'a, T, D>) -> View<'v, T, D>;
        ViewMut::view_mut => for<'v> fn(&'v mut ViewMut<'a, T, D>) -> ViewMut<'v, T, D>;
        ViewMut::to_vec => fn(&ViewMut<'a, T, D>) -> Result<Vec<T>>;
        ViewMut::to_device::<E> => fn(&ViewMut<'a, T, D>, &E) -> Result<Tensor<T, E>>;
        ViewMut::cast::<U> => fn(&ViewMut<'a, T, D>) -> Result<Tensor<U, D>>;
        ViewMut::slice_axis => fn(ViewMut<'a, T, D>, usize, Range<usize>, isize) -> Result<ViewMut<'a, T, D>>;
        ViewMut::index_axis => fn(ViewMut<'a, T, D>, usize, usize) -> Result<ViewMut<'a, T, D>>;
        ViewMut::split_at => fn(ViewMut<'a, T, D>, usize, usize) -> Result<(ViewMut<'a, T, D>, ViewMut<'a, T, D>)>;
        ViewMut::flip => fn(ViewMut<'a, T, D>, usize) -> Result<ViewMut<'a, T, D>>;
        ViewMut::permute => fn(ViewMut<'a, T, D>, Shape) -> Result<ViewMut<'a, T, D>>;
        ViewMut::t => fn(ViewMut<'a, T, D>) -> ViewMut<'a, T, D>;
        ViewMut::reshape => fn(ViewMut<'a, T, D>, Shape) -> Result<ViewMut<'a, T, D>>;
    }
    implements! {
        Tensor<f32>: Clone, Display, UnwindSafe, RefUnwindSafe;
        View<f32>: Clone, Display, UnwindSafe, RefUnwindSafe;
        ViewMut<f32>: Display, RefUnwindSafe;
        Cpu: Device, Copy, Default, Eq;
        Error: std::error::Error, Clone, UnwindSafe, RefUnwindSafe;
    }
    fn is_shared<X: Send + Sync>() {}
    is_shared::<(Tensor<T, D>, View<T, D>, ViewMut<T, D>)>();
}

#[allow(dead_code)]
fn bounds<T: Element, F: Float, I: Int, D: Device>() {
    fn element<X: Copy + Default + Debug + Display + PartialOrd + Send + Sync + 'static>() {}
    fn device<X: Clone + Debug + PartialEq + Send + Sync + 'static>() {}
    fn number<X: Num + Element>() {}
    fn float<X: Float>() {}
    element::<T>();
    device::<D>();
    number::<F>();
    number::<I>();
    float::<T::Promoted>();
    signatures! {
        Cpu::instruction_set => fn() -> Result<&'static str>;
    }
}

#[allow(dead_code)]
fn fusion<T: Float, D: Device>() {
    signatures! {
        Activation::from_bounds => fn(Option<f64>, Option<f64>) -> Result<Activation>;
        Activation::apply => fn(Activation, &mut Tensor<T, D>) -> Result<()>;
        Activation::apply => fn(Activation, &mut ViewMut<'static, T, D>) -> Result<()>;
        Activation::device_function::<T> => fn(Activation, Target, &str) -> Result<String>;
        [Target::Cuda, Target::Wgsl, Target::Msl] => [Target; 3];
        [Activation::None, Activation::Relu, Activation::Clamp { min: 0.0_f64, max: 1.0_f64 }] => [Activation; 3];
        [Activation::Sigmoid, Activation::HardSigmoid, Activation::Tanh] => [Activation; 3];
    }
    implements! {
        Activation: Copy, Default, PartialEq;
        Target: Copy, Eq, Hash, Display;
    }
}

#[cfg(feature = "cuda")]
#[allow(dead_code, clippy::type_complexity)]
fn cuda<'a, T: Element>(device: &'a opsmith::Cuda) {
    use opsmith::cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut};
    use opsmith::{Cuda, CudaScope};
    use std::sync::Arc;
    signatures! {
        Cuda::new => fn(usize) -> Result<Cuda>;
        Cuda::from_stream => fn(Arc<CudaStream>) -> Result<Cuda>;
        Cuda::stream => fn(&Cuda) -> &Arc<CudaStream>;
        device.scope(|scope: &CudaScope<'a>| Ok(format!("{scope:?}"))) => Result<String>;
        CudaScope::view => for<'s> fn(&'s CudaScope<'a>, &'a CudaSlice<T>, Shape) -> Result<View<'s, T, Cuda>>;
        CudaScope::view_mut => for<'s> fn(&'s CudaScope<'a>, &'a mut CudaSlice<T>, Shape) -> Result<ViewMut<'s, T, Cuda>>;
    }
    implements! {
        Cuda: Device, Eq;
        Tensor<f32, Cuda>: DevicePtr<f32>, DevicePtrMut<f32>;
    }
}

#[cfg(feature = "wgpu")]
#[allow(dead_code)]
fn wgpu() {
    signatures! {
        opsmith::Wgpu::new => fn() -> Result<opsmith::Wgpu>;
    }
    implements! {
        opsmith::Wgpu: Device, Eq;
    }
}

#[cfg(feature = "registry")]
#[allow(dead_code, clippy::type_complexity)]
fn registry<T: Element, D: Device>() {
    use opsmith::registry::{self, AnyOperand, AnyOutput, AnyTensor, StandardOp};
    signatures! {
        opsmith::find => fn(&str) -> Option<&'static StandardOp>;
        registry::find => fn(&str) -> Option<&'static StandardOp>;
        registry::all => fn() -> &'static [StandardOp];
        StandardOp::name => fn(&StandardOp) -> &'static str;
        StandardOp::inputs => fn(&StandardOp) -> Vec<&'static str>;
        StandardOp::params => fn(&StandardOp) -> Vec<&'static str>;
        StandardOp::output_count => fn(&StandardOp) -> usize;
        StandardOp::is_differentiable => fn(&StandardOp) -> bool;
        StandardOp::call::<D> => fn(&StandardOp, &[AnyOperand<D>]) -> Result<Vec<AnyTensor<D>>>;
        StandardOp::call_into::<D> => fn(&StandardOp, &[AnyOperand<D>], &mut [AnyOutput<D>]) -> Result<()>;
        StandardOp::grad::<D> => fn(&StandardOp, &[AnyOperand<D>]) -> Result<Vec<AnyTensor<D>>>;
        StandardOp::backward::<D> => fn(&StandardOp, &[AnyOperand<D>], &[AnyOperand<D>]) -> Result<Vec<AnyTensor<D>>>;
        AnyTensor::dtype => fn(&AnyTensor<D>) -> &'static str;
        AnyTensor::shape => fn(&AnyTensor<D>) -> &[usize];
        AnyTensor::downcast_ref::<T> => fn(&AnyTensor<D>) -> Result<&Tensor<T, D>>;
        AnyTensor::downcast::<T> => fn(AnyTensor<D>) -> Result<Tensor<T, D>, AnyTensor<D>>;
    }
    implements! {
        StandardOp: Display;
        AnyTensor: From<Tensor<f32>>;
        AnyOperand: From<f32>, From<View<'static, f32>>, From<&'static Tensor<f32>>, From<&'static AnyTensor>;
        AnyOutput: From<ViewMut<'static, f32>>, From<&'static mut Tensor<f32>>, From<&'static mut AnyTensor>;
    }
}

/// A tensor library has traits of its own for dtypes and devices, with the names that ours would want.
#[test]
fn hidden_items_leave_names_to_the_user() {
    trait OwnElement: Sized {
        type Compute: Default;
        const DTYPE: &'static str = "own";
        fn convert(&self) -> u8 {
            1
        }
        fn erase(&self) -> u8 {
            2
        }
    }
    trait OwnDevice {
        type Memory: Default;
        fn upload(&self) -> u8 {
            3
        }
        fn allocate(&self) -> u8 {
            4
        }
    }
    impl OwnElement for f32 {
        type Compute = char;
    }
    impl OwnDevice for Cpu {
        type Memory = bool;
    }
    fn own<T, D>(x: T, device: D) -> (&'static str, [u8; 4], T::Compute, D::Memory)
    where
        T: Float + Operand<T, D> + OwnElement,
        D: Device + OwnDevice,
    {
        let called = [x.convert(), x.erase(), device.upload(), device.allocate()];
        (T::DTYPE, called, Default::default(), Default::default())
    }
    assert_eq!(own(0.0, Cpu), ("own", [1, 2, 3, 4], '\0', false));
}
