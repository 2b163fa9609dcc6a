//! The standard ops. Each is a function on numbers, and a trait of methods on tensors.

mod activation;
mod arithmetic;
mod bessel;
mod bits;
mod cardinal_sine;
mod comparison;
mod division;
mod error_function;
pub(crate) mod exponential;
mod extrema;
mod gamma;
pub(crate) mod gelus;
pub(crate) mod hyperbolic;
mod inverse_error_function;
mod inverse_trigonometric;
pub(crate) mod list;
pub(crate) mod logarithm;
mod logistic;
mod norms;
mod power;
mod probability;
mod reduction;
mod rounding;
mod softmaxes;
mod trigonometric;

mod families {
    pub use super::activation::*;
    pub use super::arithmetic::*;
    pub use super::bessel::*;
    pub use super::bits::*;
    pub use super::cardinal_sine::*;
    pub use super::comparison::*;
    pub use super::division::*;
    pub use super::error_function::*;
    pub use super::exponential::*;
    pub use super::extrema::*;
    pub use super::gamma::*;
    pub use super::gelus::*;
    pub use super::hyperbolic::*;
    pub use super::inverse_error_function::*;
    pub use super::inverse_trigonometric::*;
    pub use super::logarithm::*;
    pub use super::logistic::*;
    pub use super::norms::*;
    pub use super::power::*;
    pub use super::probability::*;
    pub use super::reduction::*;
    pub use super::rounding::*;
    pub use super::softmaxes::*;
    pub use super::trigonometric::*;
}

// By name, so that an op of the user's can shadow one: a glob would bring its methods unnamed too.
macro_rules! export {
    ($($($class:ident),*: $($op:ident)*;)*) => {
        pub use families::{$($($op),*),*};
    };
}

list::standard_ops!(export);
