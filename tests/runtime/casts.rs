//! Conversions: `cast` on tensors, `as` in bodies, and promotion.

use crate::common::{assert_same, vector};
use opsmith::Result;
use opsmith::prelude::*;

#[op]
fn convert<T: Num, U: Num>(x: T) -> U {
    x as U
}

#[op]
fn through_halves<T: Num>(x: T) -> (f32, f32) {
    (x as f16 as f32, x as bf16 as f32)
}

const FLOATS: [f64; 20] = [
    0.0,
    -0.0,
    0.7,
    -0.7,
    -1.5,
    127.9,
    128.0,
    -129.0,
    255.5,
    256.0,
    40_000.0,
    2_147_483_647.5,
    -2_147_483_649.0,
    4_294_967_296.0,
    9.3e18,
    -9.3e18,
    1e300,
    1e-310,
    f64::NEG_INFINITY,
    f64::NAN,
];
const INTEGERS: [i64; 12] = [
    0,
    1,
    -1,
    127,
    128,
    -129,
    65_535,
    16_777_217,
    -(1 << 31),
    (1 << 60) + (1 << 36) + 1,
    i64::MAX,
    i64::MIN,
];

macro_rules! each_pair {
    ($device:ident; $($from:ident)*; $to:tt) => { $(each_pair!(@from $device $from $to);)* };
    (@from $device:ident $from:ident [$($to:ident)*]) => {
        let values: Vec<$from> = FLOATS.iter().map(|&x| x as $from).chain(INTEGERS.iter().map(|&x| x as $from)).collect();
        let x = vector($device, &values)?;
        $(
            println!("{} as {}", stringify!($from), stringify!($to));
            let expected: Vec<_> = values.iter().map(|&x| x as $to).collect();
            assert_same(&x.cast::<$to>()?.to_vec()?, &expected);
            assert_same(&x.convert::<$to>()?.to_vec()?, &expected);
        )*
        let truths: Vec<_> = values.iter().map(|&x| x != 0 as $from).collect();
        assert_eq!(x.cast::<bool>()?.to_vec()?, truths);
        assert_eq!(vector($device, &[false, true])?.cast::<$from>()?.to_vec()?, [0 as $from, 1 as $from]);
    };
}

/// Both `cast` and `as` must round each value to the halves beside it.
fn check_halves<T: Num, D: Device>(device: &D, cases: &[(T, f32, f32)]) -> Result<()> {
    let x = vector(device, &cases.iter().map(|case| case.0).collect::<Vec<_>>())?;
    let (halves, brains): (Vec<_>, Vec<_>) = cases.iter().map(|case| (case.1, case.2)).unzip();
    assert_same(&x.cast::<f16>()?.cast::<f32>()?.to_vec()?, &halves);
    assert_same(&x.cast::<bf16>()?.cast::<f32>()?.to_vec()?, &brains);
    let rounded = x.through_halves()?;
    assert_same(&rounded.0.to_vec()?, &halves);
    assert_same(&rounded.1.to_vec()?, &brains);
    Ok(())
}

device_tests! {
    #[allow(clippy::unnecessary_cast)]
    fn every_conversion_is_rusts(device) {
        each_pair!(device; f32 f64 i8 i16 i32 i64 u8 u16 u32 u64; [f32 f64 i8 i16 i32 i64 u8 u16 u32 u64]);
    }

    fn halves_are_rounded_once(device) {
        // Each is just past a tie, by less than an f32 can hold.
        let (tiny, infinity) = (2.0_f64.powi(-40), f32::INFINITY);
        check_halves(device, &[
            (1.0 + 2.0_f64.powi(-11) + tiny, 1.000_976_6, 1.0),
            (-1.0 - 2.0_f64.powi(-8) - tiny, -1.003_906_3, -1.007_812_5),
            (65_520.0 - 1e-9, 65_504.0, 65_536.0),
            (1e300, infinity, infinity),
            (-1e-300, -0.0, -0.0),
            (f64::NAN, f32::NAN, f32::NAN),
        ])?;
        // Likewise, among the subnormals of bf16, where an f32 has fewer digits.
        let (least, unit) = (f32::from_bits(1 << 16), 2.0_f64.powi(-133));
        check_halves(device, &[((0.5 + tiny) * unit, 0.0, least), (0.5 * unit, 0.0, 0.0), ((1.5 - tiny) * unit, 0.0, least)])?;
        check_halves(device, &[((1_u32 << 31) + (1 << 23) + 1, infinity, 129.0 * 2.0_f32.powi(24)), (u32::MAX, infinity, 2.0_f32.powi(32))])?;
        check_halves(device, &[((1_i32 << 30) + (1 << 22) + 1, infinity, 1_082_130_432.0), (-2049, -2048.0, -2048.0)])?;
        check_halves(device, &[((1_u64 << 63) + (1 << 55) + 1, infinity, 129.0 * 2.0_f32.powi(56)), (u64::MAX, infinity, 2.0_f32.powi(64))])?;
    }

    fn an_integer_beside_a_tie_of_bf16_goes_to_the_nearer(device) {
        let mut cases = Vec::new();
        for (shift, kept) in (13..=55).flat_map(|shift| [(shift, 128_i64), (shift, 129)]) {
            let (low, high, tie) = (kept << shift, (kept + 1) << shift, (2 * kept + 1) << (shift - 1));
            for (value, nearest) in [(tie - 1, low), (tie, if kept % 2 == 0 { low } else { high }), (tie + 1, high)] {
                cases.extend([1, -1].map(|sign| (sign * value, sign as f32 * f32::INFINITY, (sign * nearest) as f32)));
            }
        }
        check_halves(device, &cases)?;
        let narrower = cases.iter().filter_map(|case| Some((i32::try_from(case.0).ok()?, case.1, case.2)));
        check_halves(device, &narrower.collect::<Vec<_>>())?;
    }

    fn singles_round_to_halves_as_the_half_crate_has_it(device) {
        // Ties, their neighbours and ordinary values, at every exponent.
        let patterns = [0, 0x0fff, 0x1000, 0x1001, 0x3000, 0x8000, 0x1_8000, 0x40_0000, 0x7f_e000, 0x7f_f000, 0x7f_ffff];
        let singles = (0..512_u32).flat_map(|top| patterns.map(|fraction| f32::from_bits(top << 23 | fraction)));
        let cases: Vec<_> = singles.map(|x| (x, f16::from_f32(x).to_f32(), bf16::from_f32(x).to_f32())).collect();
        check_halves(device, &cases)?;
    }

    fn a_float_op_promotes_integers_and_bools(device) {
        let singles: Tensor<f32, _> = vector(device, &[4_u8, 9])?.sqrt()?;
        assert_eq!(singles.to_vec()?, [2.0, 3.0]);
        let doubles: Tensor<f64, _> = vector(device, &[(1_i64 << 40) + 1])?.copysign(-1.0)?;
        assert_eq!(doubles.to_vec()?, [-1_099_511_627_777.0]);
        assert_eq!(vector(device, &[true, false])?.exp2()?.to_vec()?, [2.0, 1.0]);
        assert_eq!(vector(device, &[3.0_f32])?.hypot(&vector(device, &[4_i16])?)?.to_vec()?, [5.0]);
        assert_eq!(vector(device, &[4_i32])?.sqrt_grad()?.to_vec()?, [0.25]);
    }
}

#[test]
fn generic_code_can_promote() -> Result<()> {
    fn plus_length<I: Int, D: Device>(
        x: &Tensor<I, D>,
        y: impl Operand<I::Promoted, D>,
    ) -> Result<Tensor<I::Promoted, D>> {
        x.copysign(x)?.add(x.hypot(y)?)
    }
    assert_eq!(plus_length(&Tensor::scalar(3_i64), 4.0)?.to_vec()?, [8.0]);
    Ok(())
}
