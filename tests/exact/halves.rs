//! Where f16 and bf16 differ from the f32 that they are computed in. The crate `half` is the judge.

use crate::common::{assert_same, vector};
use opsmith::prelude::*;
use opsmith::{Result, Target};

#[op]
#[no_grad]
fn limits<T: Float>(which: u8, _like: T) -> (T, f32) {
    let own = [
        T::MIN,
        T::MAX,
        T::EPSILON,
        T::MIN_POSITIVE,
        T::MANTISSA_DIGITS as T,
    ];
    (own[which], T::Compute::EPSILON as f32)
}

#[op(helper)]
fn lowest<T: Num>() -> T {
    T::MIN
}

#[op(helper)]
fn epsilon_of<T: Float>(_x: T) -> T {
    match T {
        f32 => relu(T::EPSILON),
        f64 => T::EPSILON,
    }
}

/// The type reaches its callees by their arguments, their results, and calls in between.
#[op]
#[no_grad]
fn inherited<T: Float, U: Float>(x: T, y: U) -> (f32, f32, f32, f32, f32) {
    let chained = lowest().max(relu(x) - T::INFINITY);
    let rare = if rare!(x > 0.0) { epsilon_of(x) } else { 0.0 };
    (
        chained as f32,
        rare as f32,
        epsilon_of(relu(y)) as f32,
        epsilon_of(x as f32),
        epsilon_of(x as T::Compute) as f32,
    )
}

#[op]
#[no_grad]
fn written_out(x: f16, y: f32) -> (f32, f32, f32, f32) {
    (
        epsilon_of(x) as f32,
        epsilon_of(y),
        epsilon_of(x * y),
        lowest::<bf16>(),
    )
}

#[op]
#[require(floor >= T::MIN_POSITIVE)]
#[grad(surrogate, x = T::EPSILON)]
fn floored<T: Float>(x: T, #[param] floor: T) -> T {
    x.max(floor)
}

#[op]
fn overflows<T: Float>(x: T, #[param] scale: T) -> (bool, T) {
    let rounded = T::nearest(x * scale);
    (rounded.is_infinite(), x * scale - rounded)
}

#[op]
#[no_grad]
fn through_bits(bits: u16) -> (f32, u16, f32, u16) {
    let (half, brain) = (f16::from_bits(bits), bf16::from_bits(bits));
    (half, f16::to_bits(half), brain, bf16::to_bits(brain))
}

device_tests! {
    fn the_limits_are_the_dtypes(device) {
        let which = vector(device, &[0_u8, 1, 2, 3, 4])?;
        macro_rules! check {
            ($($ty:ident $digits:expr;)*) => {$(
                let (own, computed) = which.limits::<$ty>($ty::MAX)?;
                assert_eq!(own.to_vec()?, [$ty::MIN, $ty::MAX, $ty::EPSILON, $ty::MIN_POSITIVE, $digits]);
                assert_eq!(computed.to_vec()?, [f32::EPSILON; 5]);
            )*};
        }
        check! {
            f16 f16::from_f32(f16::MANTISSA_DIGITS as f32);
            bf16 bf16::from_f32(bf16::MANTISSA_DIGITS as f32);
            f32 f32::MANTISSA_DIGITS as f32;
        }
    }

    fn callees_have_them_too(device) {
        let (half, brain) = (f16::EPSILON.to_f32(), bf16::EPSILON.to_f32());
        let x = vector(device, &[f16::ONE; 70])?;
        let found = <[_; 5]>::from(x.inherited::<bf16>(bf16::ONE)?);
        for (found, expected) in found.iter().zip([-65504.0, half, brain, f32::EPSILON, f32::EPSILON]) {
            assert_eq!(found.to_vec()?, [expected; 70]);
        }
        let found = <[_; 4]>::from(x.written_out(1.0)?);
        for (found, expected) in found.iter().zip([half, f32::EPSILON, half, bf16::MIN.to_f32()]) {
            assert_eq!(found.to_vec()?, [expected; 70]);
        }
    }

    fn so_do_gradients_and_requirements(device) {
        let x = vector(device, &[f16::ONE])?;
        assert_eq!(x.floored_grad(0.5)?.to_vec()?, [f16::EPSILON]);
        assert!(x.floored(1e-6).is_err() && x.cast::<bf16>()?.floored(1e-6).is_ok());
    }

    fn a_body_can_round_to_the_dtype(device) {
        let values = [f16::from_f32(0.1), f16::from_f32(30000.0)];
        let (is_infinite, lost) = vector(device, &values)?.overflows(3.0)?;
        let tripled = values[0].to_f32() * 3.0;
        assert_eq!(is_infinite.to_vec()?, [false, true]);
        assert_eq!(lost.to_vec()?[0].to_f32(), tripled - f16::from_f32(tripled).to_f32());
        let (is_infinite, lost) = vector(device, &[30000.0_f32])?.overflows(3.0)?;
        assert_eq!((is_infinite.to_vec()?, lost.to_vec()?), (vec![false], vec![0.0]));
    }

    fn a_half_has_bits_of_its_own(device) {
        let bits: Vec<u16> = (0..=u16::MAX).step_by(31).chain([0x7c00, 0x7f80, 0x8000, 0x3ff, 0x400]).collect();
        let (halves, half_bits, brains, brain_bits) = vector(device, &bits)?.through_bits()?;
        macro_rules! check {
            ($($ty:ident $values:ident $bits:ident;)*) => {$(
                let expected: Vec<_> = bits.iter().map(|&bits| $ty::from_bits(bits).to_f32()).collect();
                assert_same(&$values.to_vec()?, &expected);
                let again: Vec<_> = $bits.to_vec()?.iter().map(|&bits| $ty::from_bits(bits).to_f32()).collect();
                assert_same(&again, &expected);
            )*};
        }
        check! {
            f16 halves half_bits;
            bf16 brains brain_bits;
        }
    }

    fn the_six_comparisons_round_a_scalar_as_numpy_does(device) {
        fn check<T: Float, D: Device>(x: &Tensor<T, D>) -> Result<()>
        where
            f32: Operand<T, D>,
        {
            let found = [x.equal(0.1)?, x.less_equal(0.1)?, x.greater_equal(0.1)?, x.not_equal(0.1)?, x.less(0.1)?, x.greater(0.1)?];
            for (found, expected) in found.iter().zip([true, true, true, false, false, false]) {
                assert_eq!(found.to_vec()?, [expected]);
            }
            Ok(())
        }
        let tenth = vector(device, &[f16::from_f32(0.1)])?;
        check(&tenth)?;
        check(&vector(device, &[bf16::from_f32(0.1)])?)?;
        let left = f16::from_f32(f16::from_f32(0.1).to_f32() - 0.1);
        assert_eq!(tenth.sub(0.1)?.to_vec()?, [left]);
    }
}

#[test]
fn exported_source_has_the_dtypes_limits() -> Result<()> {
    for target in [Target::Cuda, Target::Wgsl, Target::Msl] {
        assert!(inherited::device_function::<f16, f32>(target, "f")?.contains("-65504.0f"));
        assert!(!inherited::device_function::<f32, f16>(target, "f")?.contains("65504"));
    }
    Ok(())
}
