//! The CPU's code for the steps that linking adds to a row op.

use super::part_loop::Part;
use super::segments::{CompiledRoutine, Segmented, Visitor};
use crate::element::Scalar;
use crate::element::class::Float;
use crate::lanes::control::{select, skipped};
use crate::lanes::primitives::{add, bit_or, div, equal, not_equal};
use crate::lanes::{Context, Lanewise, OneType, Streamed};
use opsmith_lang::DType;
use opsmith_lang::middle::rows::Builtin;

/// They are each a few instructions.
const COST: u64 = 2;

macro_rules! builtins {
    ($($name:ident<T: $bound:path>($context:pat, $inputs:pat = $types:ty) $body:block)*) => {$(
        enum $name {}

        impl<T: Scalar + $bound> Segmented<T> for $name {
            #[inline(always)]
            fn visit<V: Visitor>(visitor: &V) {
                visitor.segment::<0, 0, COST, 0, 0, _, _>(#[inline(always)] |$context: Context<V::Lanes>, $inputs: $types| $body);
            }
        }
    )*};
}

type Of<T, V> = Lanewise<T, <V as Visitor>::Lanes>;
type Pair<T, V> = (Of<T, V>, Of<T, V>);

builtins! {
    Select<T: Copy>(_, (condition, (a, b)) = (Of<bool, V>, Pair<T, V>)) { select(condition, a, b) }
    Add<T: Float>(_, (a, b) = Pair<T, V>) { add(a, b) }
    Divide<T: Float>(_, (a, b) = Pair<T, V>) { div(a, b) }
    IfTied<T: Float>(context, (term, (extreme, share)) = (Of<T, V>, Pair<T, V>)) {
        select(bit_or(equal(term, extreme), not_equal(term, term)), share, skipped(context))
    }
}

type Two<T> = (OneType<T>, OneType<T>);

const fn compiled<K: Segmented<T>, T: Scalar, const UNIFORM: u64, Inputs: Streamed>()
-> CompiledRoutine {
    CompiledRoutine::of::<Part<K, T, 0, COST, UNIFORM, 0, Inputs, OneType<T>>>()
}

/// A selection moves bits, so one serves every dtype of its size. Each program builds these, so the rare ones count
/// all their inputs as uniform, and have no fast loop.
pub(super) fn builtin(builtin: Builtin, dtype: DType) -> CompiledRoutine {
    match (builtin, dtype.size()) {
        (Builtin::Select, 1) => const { compiled::<Select, u8, 0b111, (OneType<bool>, Two<u8>)>() },
        (Builtin::Select, 2) => {
            const { compiled::<Select, u16, 0b111, (OneType<bool>, Two<u16>)>() }
        }
        (Builtin::Select, 4) => {
            const { compiled::<Select, u32, 0b001, (OneType<bool>, Two<u32>)>() }
        }
        (Builtin::Select, _) => {
            const { compiled::<Select, u64, 0b111, (OneType<bool>, Two<u64>)>() }
        }
        (Builtin::Add, 4) => const { compiled::<Add, f32, 0b00, Two<f32>>() },
        (Builtin::Add, _) => const { compiled::<Add, f64, 0b11, Two<f64>>() },
        (Builtin::Divide, 4) => const { compiled::<Divide, f32, 0b11, Two<f32>>() },
        (Builtin::Divide, _) => const { compiled::<Divide, f64, 0b11, Two<f64>>() },
        (Builtin::IfTied, 4) => {
            const { compiled::<IfTied, f32, 0b110, (OneType<f32>, Two<f32>)>() }
        }
        (Builtin::IfTied, _) => {
            const { compiled::<IfTied, f64, 0b111, (OneType<f64>, Two<f64>)>() }
        }
    }
}
