//! What generic code and threads rely on in the public types.

use opsmith::prelude::*;
use std::fmt::Debug;

/// This is checked by compiling.
#[allow(dead_code)]
fn tensors_devices_and_errors_can_be_sent_shared_and_printed<T: Element, D: Device>() {
    fn check<X: Send + Sync + Debug>() {}
    check::<(Tensor<T, D>, View<T, D>, ViewMut<T, D>)>();
    check::<(T, D, opsmith::Error, opsmith::Activation)>();
}

/// So is this: generic code can pass axes on, and the names of a signature are at the root.
#[allow(dead_code)]
fn axes_can_be_passed_on<T: Num, D: Device>(x: &Tensor<T, D>, axes: impl opsmith::Axes) {
    let _: opsmith::Result<Tensor<opsmith::PerRow<T>, D>> = x.sum(&axes);
    let _: fn(f32, opsmith::Row) -> f32 = opsmith::ops::sum;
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
