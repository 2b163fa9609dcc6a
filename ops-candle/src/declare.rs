//! The macro, which writes the calls of an op's methods. All the rest is ordinary code.

/// Defines a function on candle's tensors that runs a declared op, and its backward pass.
///
/// Give the function a name, and repeat the op's signature. The op must be in scope.
///
/// ```
/// use candle_core::{Device, Var};
/// use opsmith::{Float, op};
///
/// #[op]
/// fn softcap<T: Float>(x: T, #[param] cap: T) -> T {
///     cap * (x / cap).tanh()
/// }
///
/// opsmith_candle::custom_op!(fn candle_softcap = softcap(x: T, #[param] cap: T) -> T);
///
/// fn main() -> candle_core::Result<()> {
///     let x = Var::new(&[0.0_f32, 1e9], &Device::Cpu)?;
///     let y = candle_softcap(&x, 30.0)?;
///     assert_eq!(y.to_vec1::<f32>()?, [0.0, 30.0]);
///     assert_eq!(y.backward()?.get(&x).unwrap().to_vec1::<f32>()?, [1.0, 0.0]);
///     Ok(())
/// }
/// ```
///
/// | in the signature | in the function |
/// | --- | --- |
/// | `x: T` | A `&Tensor` of f16, bf16, f32 or f64, the same for every `T`. If no input is a `T`, it is f32 |
/// | `mask: u8` | A `&Tensor` of that dtype, which candle must have. An integer gets no gradient |
/// | `#[param] p: T` | An `f64`. It is rounded to f32 unless the tensors are f64 |
/// | `#[param] n: u32` | That type |
/// | `#[index] i: u64` | Leave it out |
/// | `-> T`, `-> u8` | A new, contiguous tensor |
///
/// There may be one to three inputs, in any layout, and they broadcast. A backward pass is one call,
/// which computes only the gradients that candle tracks. `backward` through one of those is an error,
/// unless it is detached.
///
/// For an op that has no backward pass, write `= #[no_grad] name(..)`. Then `backward` through a
/// float result is an error.
#[macro_export]
macro_rules! custom_op {
    (
        $(#[$attribute:meta])* $visibility:vis fn $name:ident =
        $(#[$no_grad:ident])? $op:ident($($(#[$param:ident])? $arg:ident: $ty:ident),+ $(,)?) -> $out:ident $(;)?
    ) => {
        $crate::__sort! {
            { [$(#[$attribute])* $visibility fn $name] [$($no_grad)?] $op $out }
            [] [] [] []
            $($(#[$param])? $arg: $ty,)+
        }
    };
}

/// Sorts the arguments into lists: the function's, the inputs, the float inputs, and the parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! __sort {
    ($head:tt $args:tt $inputs:tt $floats:tt $params:tt #[param] $arg:ident: T, $($rest:tt)*) => {
        $crate::__sort! { @param $head $args $inputs $floats $params $arg f64 __Scalar $($rest)* }
    };
    ($head:tt $args:tt $inputs:tt $floats:tt $params:tt #[param] $arg:ident: $ty:ident, $($rest:tt)*) => {
        $crate::__sort! { @param $head $args $inputs $floats $params $arg $ty $ty $($rest)* }
    };
    (@param $head:tt [$($args:tt)*] $inputs:tt $floats:tt [$($params:tt)*] $arg:ident $given:ident $ty:ident $($rest:tt)*) => {
        $crate::__sort! { $head [$($args)* ($arg: $given, $arg)] $inputs $floats [$($params)* ($arg $given $ty)] $($rest)* }
    };
    ($head:tt [$($args:tt)*] [$($inputs:tt)*] $floats:tt $params:tt $arg:ident: $ty:ident, $($rest:tt)*) => {
        $crate::__sort! {
            @float $ty ($arg $ty gradient)
            $head [$($args)* ($arg: &$crate::__private::Tensor, &$arg)] [$($inputs)* ($arg $ty)] $floats $params $($rest)*
        }
    };
    (@float T $($rest:tt)*) => { $crate::__sort! { @push $($rest)* } };
    (@float f16 $($rest:tt)*) => { $crate::__sort! { @push $($rest)* } };
    (@float bf16 $($rest:tt)*) => { $crate::__sort! { @push $($rest)* } };
    (@float f32 $($rest:tt)*) => { $crate::__sort! { @push $($rest)* } };
    (@float f64 $($rest:tt)*) => { $crate::__sort! { @push $($rest)* } };
    (@float $integer:ident $float:tt $($rest:tt)*) => { $crate::__sort! { $($rest)* } };
    (@push $float:tt $head:tt $args:tt $inputs:tt [$($floats:tt)*] $($rest:tt)*) => {
        $crate::__sort! { $head $args $inputs [$($floats)* $float] $($rest)* }
    };
    ($head:tt $args:tt $inputs:tt $floats:tt $params:tt) => {
        $crate::__define! { $head $args $inputs $floats $params }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __define {
    (
        { [$($function:tt)*] $no_grad:tt $op:ident $out:ident }
        [$(($arg:ident: $arg_ty:ty, $passed:expr))*]
        [$(($input:ident $input_ty:ident))*]
        [$(($float:ident $float_ty:ident $gradient:ident))*]
        [$(($param:ident $given:ident $param_ty:ident))*]
    ) => {
        $($function)*($($arg: $arg_ty),*) -> $crate::__private::Result<$crate::__private::Tensor> {
            use $crate::__private as __rt;

            struct __Call { $($param: $given),* }

            impl __rt::Declared for __Call {
                const NAME: &'static str = stringify!($op);
                const INPUTS: &'static [(&'static str, &'static str)] = &[$((stringify!($input), stringify!($input_ty))),*];

                fn forward<M: __rt::Memory>(
                    &self,
                    memory: &M,
                    precision: __rt::Precision,
                    inputs: &[__rt::Input<'_, M>],
                    shape: &[usize],
                ) -> __rt::Result<M::Storage> {
                    let [$($input),*] = inputs else { unreachable!() };
                    $crate::__with_precision!(precision, {
                        $(let $param = self.$param as $param_ty;)*
                        $(let ($input, _lease) = memory.read::<$input_ty>($input)?;)*
                        let mut out = memory.allocate::<$out>(shape)?;
                        let call = __rt::paste!($op::[<$op _into>]);
                        call($($passed,)* memory.write(&mut out)?).map_err(__rt::Error::wrap)?;
                        memory.finish(out)
                    })
                }

                $crate::__unless! {
                    $no_grad
                    fn backward<M: __rt::Memory>(
                        &self,
                        memory: &M,
                        precision: __rt::Precision,
                        inputs: &[__rt::Input<'_, M>],
                        dy: &__rt::Input<'_, M>,
                    ) -> __rt::Result<::std::vec::Vec<::std::option::Option<M::Storage>>> {
                        let [$($input),*] = inputs else { unreachable!() };
                        $crate::__with_precision!(precision, {
                            $(let $param = self.$param as $param_ty;)*
                            $(let mut $gradient = $float.gradient::<$float_ty>(memory)?;)*
                            $(let ($input, _lease) = memory.read::<$input_ty>($input)?;)*
                            let (dy, _lease) = memory.read::<$out>(dy)?;
                            let call = __rt::paste!($op::[<$op _backward_into>]);
                            call($($passed,)* &dy, $($gradient.as_mut().map(|out| memory.write(out)).transpose()?),*)
                                .map_err(__rt::Error::wrap)?;
                            ::std::result::Result::Ok(::std::vec![$($gradient.map(|out| memory.finish(out)).transpose()?),*])
                        })
                    }
                }
            }

            __rt::Apply::apply([$($input),*], __Call { $($param),* })
        }
    };
}

/// Evaluates `$body` with `T` as the tensors' type, and `__Scalar` as that of their parameters.
#[doc(hidden)]
#[macro_export]
macro_rules! __with_precision {
    ($precision:ident, $body:block) => {
        $crate::__with_precision!($precision, $body, F16 $crate::__private::f16 => f32, BF16 $crate::__private::bf16 => f32, F32 f32 => f32, F64 f64 => f64)
    };
    ($precision:ident, $body:block, $($variant:ident $ty:ty => $scalar:ty),*) => {
        match $precision {$(
            $crate::__private::Precision::$variant => {
                #[allow(dead_code)]
                type T = $ty;
                type __Scalar = $scalar;
                $body
            }
        )*}
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __unless {
    ([] $($item:tt)*) => { $($item)* };
    ([no_grad] $($item:tt)*) => {};
}
