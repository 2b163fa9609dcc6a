//! Faults that other tensor libraries have had. Those that are plain values are in `data/cases.tsv`.

use crate::common::{assert_same, tensor, vector};
use opsmith::__private::testing::keeps_bits;
use opsmith::prelude::*;

#[op]
fn square_less<T: Float>(a: T, b: T) -> T {
    a * a - b
}

#[op]
fn literals<T: Float>(which: u8, _model: T) -> T {
    const TABLE: [f64; 3] = [1e-40, f64::INFINITY, -0.0];
    pick(which, TABLE[which as i32 - 4])
}

#[op(helper)]
fn pick<T: Float>(which: u8, item: T) -> T {
    [1.0 / 3.0, -0.0, T::NEG_INFINITY, 1e-42, item][which]
}

#[op]
fn negative_part<T: Float>(x: T) -> T {
    if x < 0.0 { x } else { 0.0 }
}

#[op]
fn at_most_zero<T: Float>(x: T) -> T {
    if x > 0.0 { 0.0 } else { x }
}

device_tests! {
    fn an_output_is_not_written_with_the_inputs_strides(device) {
        let x = tensor(device, &[1.0_f32, 9.0, 2.0, 3.0], &[2, 2])?;
        assert_eq!(x.t().clip_grad(0.0, 5.0)?.to_vec()?, [1.0, 1.0, 0.0, 1.0]);
    }

    fn a_slice_touches_nothing_past_its_last_item(device) {
        let mut x = vector(device, &[1_i32, 2, 3, 4])?;
        x.view_mut().slice_axis(0, 1.., 2)?.neg_assign()?;
        assert_eq!(x.to_vec()?, [1, -2, 3, -4]);
    }

    fn a_tensor_of_no_axes_has_one_element(device) {
        let clipped = tensor(device, &[7.0_f32], &[])?.clip(0.0, 6.0)?;
        assert_eq!((clipped.shape(), clipped.to_vec()?), (&[][..], vec![6.0]));
    }

    fn a_view_of_no_axes_keeps_its_offset(device) {
        let pair = vector(device, &[1_i32, 2])?;
        assert_eq!(vector(device, &[10])?.add(pair.index_axis(0, 1)?)?.to_vec()?, [12]);
    }

    fn an_output_of_the_wrong_shape_is_untouched(device) {
        let mut out = vector(device, &[9_i32; 4])?;
        let error = vector(device, &[1, 2])?.add_into(1, &mut out).unwrap_err();
        assert_eq!(error.to_string(), "add_into: an output has shape [4], but its result has shape [2]");
        assert_eq!(out.to_vec()?, [9; 4]);
    }

    fn an_empty_tensor_broadcasts(device) {
        let product = vector::<f32, _>(device, &[])?.mul(&vector(device, &[2.0])?)?;
        assert_eq!((product.shape(), product.to_vec()?), (&[0][..], vec![]));
    }

    fn strides_may_be_negative(device) {
        assert_eq!(vector(device, &[0_i32, 1, 2])?.flip(0)?.mul(2)?.to_vec()?, [4, 2, 0]);
    }

    fn dense_layouts_in_different_orders_pair_by_position(device) {
        let x = tensor(device, &[0_i32, 1, 2, 3, 4, 5, 6, 7], &[2, 2, 2])?;
        // Element (i, j, k) is 4k + 2j + i in the first, and 4j + 2i + k in the second.
        assert_eq!(x.t().add(x.permute([1, 0, 2])?)?.to_vec()?, [0, 5, 6, 11, 3, 8, 9, 14]);
    }

    fn a_tail_is_done_once(device) {
        for length in [5, 9, 17, 33, 65] {
            let mut x = vector(device, &vec![1.0_f32; length])?;
            x.neg_assign()?;
            assert_eq!(x.to_vec()?, vec![-1.0; length]);
        }
    }

    fn a_tail_agrees_with_the_whole_vectors(device) {
        for length in [7, 8, 33] {
            let (zeros, negative) = (vec![0.0_f32; length], vec![-0.0; length]);
            assert_same(&vector(device, &zeros)?.minimum(-0.0)?.to_vec()?, &negative);
            assert_same(&vector(device, &negative)?.min(0.0)?.to_vec()?, &negative);
            assert_same(&vector(device, &zeros)?.maximum(-0.0)?.to_vec()?, &zeros);
            assert_same(&vector(device, &negative)?.max(0.0)?.to_vec()?, &zeros);
        }
    }

    fn a_select_is_not_a_minimum(device) {
        let zeros = vector(device, &[0.0_f32, -0.0])?;
        assert_same(&zeros.negative_part()?.to_vec()?, &[0.0, 0.0]);
        assert_same(&zeros.at_most_zero()?.to_vec()?, &[0.0, -0.0]);
    }

    fn a_run_need_not_be_aligned(device) {
        let values: Vec<_> = (0..1025).map(|i| bf16::from_f32((i % 200) as f32)).collect();
        let doubled: Vec<_> = values[1..].iter().map(|&value| value + value).collect();
        assert_eq!(vector(device, &values)?.slice_axis(0, 1.., 1)?.mul(2.0)?.to_vec()?, doubled);
    }

    fn a_scalar_is_not_narrowed_to_a_half(device) {
        let quotient = vector(device, &[f16::from_f32(3388.0)])?.div(524_288.0)?;
        assert_eq!(quotient.to_vec()?, [f16::from_f32(0.006462)]);
    }

    fn a_product_and_a_sum_are_not_fused(device) {
        let a = vector(device, &[1.0 + 2.0_f32.powi(-12); 131])?;
        assert_eq!(a.square_less(1.0 + 2.0_f32.powi(-11))?.to_vec()?, [0.0; 131]);
    }

    fn subnormals_are_kept(device) {
        let found = vector(device, &[1e-45_f32])?.ln()?.to_vec()?;
        // A shader may read one as zero.
        assert!(found == [-103.27893] || !keeps_bits::<D>() && found == [f32::NEG_INFINITY], "{found:?}");
    }

    fn literals_keep_their_bits(device) {
        let which = vector(device, &[0_u8, 1, 2, 3, 4, 5, 6])?;
        let singles = [1.0 / 3.0, -0.0, f32::NEG_INFINITY, 1e-42, 1e-40, f32::INFINITY, -0.0];
        assert_same(&which.literals::<f32>(0.0)?.to_vec()?, &singles);
        let doubles = [1.0 / 3.0, -0.0, f64::NEG_INFINITY, 1e-42, 1e-40, f64::INFINITY, -0.0];
        assert_same(&which.literals::<f64>(0.0)?.to_vec()?, &doubles);
    }

    fn a_clip_may_have_one_bound(device) {
        assert_eq!(vector(device, &[7.0_f32])?.clip(f32::NEG_INFINITY, 6.0)?.to_vec()?, [6.0]);
    }

    fn two_outputs_come_from_the_original_input(device) {
        let mut both = vector(device, &[0.0_f32; 2])?;
        let (sine, cosine) = both.view_mut().split_at(0, 1)?;
        vector(device, &[1.0_f32])?.sincos_into(sine, cosine)?;
        assert_eq!(both.to_vec()?, [0.841_470_96, 0.540_302_3]);
    }

    fn the_slope_of_leaky_relu_is_alpha(device) {
        assert_eq!(vector(device, &[-1.0_f32, 0.0, 1.0])?.leaky_relu_grad(0.25)?.to_vec()?, [0.25, 0.25, 1.0]);
    }
}

#[test]
fn a_writable_view_never_repeats_an_element() {
    let mut buffer = [0.0_f32; 4];
    assert!(ViewMut::from_strided(&mut buffer, [2], [0], 0).is_err());
    let error = ViewMut::from_strided(&mut buffer, [2, 2], [1, 1], 0).unwrap_err();
    assert!(
        error.to_string().contains("might write one element twice"),
        "{error}"
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without --release")]
fn an_index_may_pass_32_bits() -> opsmith::Result<()> {
    let mut x = Tensor::<i8>::zeros([(1 << 32) + 1])?;
    x.add_assign(1)?;
    assert!(
        x.into_vec()?
            .chunks(1 << 20)
            .all(|chunk| chunk.iter().fold(true, |all, &one| all & (one == 1)))
    );
    Ok(())
}

#[op]
fn low_bytes(a: i16, b: i64) -> (i8, i8) {
    ((a as i8 + b as i8) / 3, (!-(b as i8)).min(b as i8 - 126))
}

device_tests! {
    /// Left to itself, NVRTC compares and divides these without their signs.
    fn an_i8_that_is_cut_from_a_wider_word_keeps_its_sign(device) {
        let wide: Vec<_> = (0..256).map(|step| 0x1234_5678_i64.wrapping_mul(step * step + 1)).collect();
        let short: Vec<_> = wide.iter().map(|&b| (b >> 9) as i16).collect();
        let (thirds, least) = vector(device, &short)?.low_bytes(vector(device, &wide)?)?;
        let pairs = short.iter().zip(&wide).map(|(&a, &b)| (a as i8, b as i8));
        let plain = |(a, b): (i8, i8)| (a.wrapping_add(b) / 3, b.wrapping_sub(1).min(b.wrapping_sub(126)));
        assert_eq!((thirds.to_vec()?, least.to_vec()?), pairs.map(plain).unzip());
    }
}
