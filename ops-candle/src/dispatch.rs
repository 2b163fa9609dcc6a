//! From the device and the dtype that a call has at run time to code that is compiled for them.

use opsmith::{bf16, f16};

/// Evaluates `$body` with `$memory` as the call's device, and `T` as its float type or the one given.
#[doc(hidden)]
#[macro_export]
macro_rules! __dispatch {
    ($context:ident, [$only:ty], |$memory:ident| $body:block) => {{
        #[allow(dead_code)]
        type T = $only;
        $crate::__on_device!($context.device, |$memory| $body)
    }};
    ($context:ident, [], |$memory:ident| $body:block) => {{
        use $crate::__private::DType as __DType;
        match $context.float {
            __DType::F16 => {
                $crate::__dispatch!($context, [$crate::__private::f16], |$memory| $body)
            }
            __DType::BF16 => {
                $crate::__dispatch!($context, [$crate::__private::bf16], |$memory| $body)
            }
            __DType::F64 => $crate::__dispatch!($context, [f64], |$memory| $body),
            _ => $crate::__dispatch!($context, [f32], |$memory| $body),
        }
    }};
}

#[cfg(not(feature = "cuda"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __on_device {
    ($device:expr, |$memory:ident| $body:block) => {{
        let $memory = &$crate::__private::Host;
        $body
    }};
}

#[cfg(feature = "cuda")]
#[doc(hidden)]
#[macro_export]
macro_rules! __on_device {
    ($device:expr, |$memory:ident| $body:block) => {
        if let $crate::__private::Device::Cuda(device) = $device {
            let $memory = &$crate::__private::Gpu::new(device)?;
            $body
        } else {
            let $memory = &$crate::__private::Host;
            $body
        }
    };
}

/// A float type of tensors.
pub trait Precision {
    /// The type of a parameter that is declared as this one.
    type Param;

    /// Rounds a parameter to that type.
    fn narrow(value: f64) -> Self::Param;
}

macro_rules! precisions {
    ($($ty:ty => $param:ty),*) => {$(
        impl Precision for $ty {
            type Param = $param;

            #[inline]
            fn narrow(value: f64) -> $param {
                value as $param
            }
        }
    )*};
}

precisions!(f16 => f32, bf16 => f32, f32 => f32, f64 => f64);

/// An argument that is no tensor. An `f64` finds the inherent method first, and any other the trait's.
pub struct Value<V>(pub V);

impl Value<f64> {
    /// The value as a parameter of tensors of `T`.
    #[inline]
    pub fn __pass<T: Precision>(self) -> T::Param {
        T::narrow(self.0)
    }
}

/// Passes a [`Value`] on unchanged.
pub trait AsItIs<V> {
    /// The value.
    fn __pass<T>(self) -> V;
}

impl<V> AsItIs<V> for Value<V> {
    #[inline]
    fn __pass<T>(self) -> V {
        self.0
    }
}
