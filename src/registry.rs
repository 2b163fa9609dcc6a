//! The standard ops by name, for a graph executor. Needs the feature `registry`.
//!
//! ```
//! use opsmith::Tensor;
//!
//! let x = Tensor::from_vec(vec![-1.0_f32, 0.5, 9.0], [3])?;
//! let clip = opsmith::find("clip").expect("a standard op");
//! let results = clip.call(&[(&x).into(), 0.into(), 6.into()])?;
//! assert_eq!(results[0].downcast_ref::<f32>()?.to_vec()?, [0.0, 0.5, 6.0]);
//!
//! let amax = opsmith::find("amax").expect("a standard op");
//! let results = amax.call(&[(&x).into(), opsmith::registry::AnyOperand::axes(..)])?;
//! assert_eq!(results[0].downcast_ref::<f32>()?.to_vec()?, [9.0]);
//! # Ok::<(), opsmith::Error>(())
//! ```
//!
//! The feature compiles every op and gradient for every type ahead of time, which is slow to build.

use crate::__private::{Anchor, table};
pub use opsmith_runtime::registry::{AnyOperand, AnyOutput, AnyTensor, StandardOp};

/// The standard op with this name.
pub fn find(name: &str) -> Option<&'static StandardOp> {
    all().iter().find(|op| op.name() == name)
}

/// Every standard op.
pub fn all() -> &'static [StandardOp] {
    ALL
}

macro_rules! registry {
    ($($value:ident, $grad:ident, $backward:ident: $($op:ident)*;)*) => {
        static ALL: &[StandardOp] = &[$($(
            table::entry::<<Anchor as crate::ops::$op>::__Op, table::$value, table::$grad, table::$backward>(),
        )*)*];
    };
}

crate::ops::list::standard_ops!(registry);
