//! Tables that are given at run time.

use crate::common::{assert_same, tensor, vector};
use opsmith::prelude::*;
use opsmith::{ErrorKind, F8E4M3};

const NAN: f32 = f32::NAN;

#[op]
#[example(1, 2.0, &[3.0, 4.0] => 8.0)]
#[reference(|code, scale, book| scale * book.get(code as usize).unwrap_or(&f64::NAN), ulp = 1)]
fn decode(code: i32, scale: f32, #[param] book: &[f32]) -> f32 {
    scale * book[code]
}

#[op]
fn remap(x: u64, #[param] map: &[u8], #[param] is_kept: &[bool]) -> (u8, bool, i16) {
    let or_default = match map.get(x as usize) {
        Some(&item) => item as i16,
        None if map.is_empty() => -2,
        None => -1,
    };
    (map[x], is_kept[x], or_default)
}

#[op(helper)]
fn horner<T: Float>(x: T, #[param] coefficients: &[T]) -> T {
    let mut sum: T = 0.0;
    for &coefficient in coefficients {
        sum = sum * x + coefficient;
    }
    sum
}

/// Its callee is given two dtypes for one type.
#[op]
#[domain(x = -0.5..=0.5, narrow = 0.0..=1.0, wide = 0.0..=1.0)]
fn two_polynomials(x: f32, #[param] narrow: &[f16], #[param] wide: &[f32]) -> (f32, f32) {
    (horner(x, narrow), horner(x, wide))
}

#[op]
fn bucket(x: f32, #[param] edges: &[F8E4M3]) -> u32 {
    edges.iter().map(|&edge| (edge as f32 <= x) as u32).sum()
}

/// Neighbouring lanes read different tables.
#[op]
fn either(at: i8, #[param] even: &[i64], #[param] odd: &[i64]) -> (i64, u64) {
    let chosen = if at % 2 == 0 { even } else { odd };
    (chosen[at], chosen.len() as u64)
}

#[op]
#[require(!items.is_empty())]
fn cycle(at: u32, #[param] items: &[usize]) -> u32 {
    items[at as usize % items.len()] as u32
}

#[op]
#[require(items.len() > 0)]
fn cycle_twice(at: u32, #[param] items: &[usize]) -> u32 {
    cycle(cycle(at, items), items)
}

#[op(helper)]
fn weighted_sum(x: f32, row: Row, #[param] weights: &[f32]) -> PerRow<f32> {
    row.sum(x * weights.get(row.position() as usize).copied().unwrap_or(1.0))
}

#[op]
#[domain(x = 0.5..=2.0, weights = 0.5..=2.0)]
fn scale_by_weighted_sum(x: f32, row: Row, #[param] weights: &[f32]) -> f32 {
    x * weighted_sum(x, row, weights) + weights.len() as f32
}

device_tests! {
    fn a_missing_item_is_nan_or_zero(device) {
        let codes = vector(device, &[0, 2, 3, -1, i32::MIN, i32::MAX])?;
        let book = vector(device, &[1.0_f32, 2.0, 3.0])?;
        assert_same(&codes.decode(2.0, &book)?.to_vec()?, &[2.0, 6.0, NAN, NAN, NAN, NAN]);
        assert_same(&codes.decode(2.0, &vector(device, &[])?)?.to_vec()?, &[NAN; 6]);

        // The low half of the last index is that of an item.
        let x = vector(device, &[0, 1, 2, u64::MAX, 1 << 32])?;
        let (map, is_kept) = (vector(device, &[7_u8, 8, 9])?, vector(device, &[true; 2])?);
        let (mapped, kept, or_default) = x.remap(&map, &is_kept)?;
        assert_eq!(mapped.to_vec()?, [7, 8, 9, 0, 0]);
        assert_eq!(kept.to_vec()?, [true, true, false, false, false]);
        assert_eq!(or_default.to_vec()?, [7, 8, 9, -1, -1]);
        assert_eq!(x.remap(map.slice_axis(0, 1..1, 1)?, &is_kept)?.2.to_vec()?, [-2; 5]);
    }

    fn a_view_of_any_shape_ends_where_it_ends(device) {
        let whole = tensor(device, &[1_u8, 2, 3, 4, 5, 6, 7, 8, 9], &[3, 1, 3])?;
        let (x, is_kept) = (vector(device, &[0, 2, 3, u64::MAX])?, vector(device, &[true])?);
        assert_eq!(x.remap(whole.index_axis(0, 1)?, &is_kept)?.0.to_vec()?, [4, 6, 0, 0]);
    }

    fn every_form_has_them(device) {
        let (codes, book) = (vector(device, &[1, 0, 1])?, vector(device, &[3.0_f32, 5.0])?);
        let (scale, dy) = (vector(device, &[2.0_f32])?, vector(device, &[1.0_f32, 10.0, 100.0])?);
        assert_eq!(codes.decode_grad(&scale, &book)?.to_vec()?, [5.0, 3.0, 5.0]);
        assert_eq!(codes.decode_backward(&scale, &book, &dy)?.to_vec()?, [535.0]);
        let mut out = Tensor::zeros_on(device, [3])?;
        codes.decode_into(&scale, &book, &mut out)?;
        assert_eq!(out.to_vec()?, [10.0, 6.0, 10.0]);
        let mut at = vector(device, &[0_u32, 1, 5])?;
        at.cycle_twice_assign(&vector(device, &[1_u64, 2, 0])?)?;
        assert_eq!(at.to_vec()?, [2, 0, 1]);
    }

    fn a_table_may_be_an_input_too_or_share_a_buffer_with_an_output(device) {
        let (codes, book) = (vector(device, &[1, 0])?, vector(device, &[3.0_f32, 5.0])?);
        assert_eq!(codes.decode(&book, &book)?.to_vec()?, [15.0, 15.0]);
        let mut both = vector(device, &[3.0_f32, 5.0, 0.0, 0.0])?;
        let (book, out) = both.view_mut().split_at(0, 2)?;
        codes.decode_into(2.0, &book, out)?;
        assert_eq!(both.to_vec()?, [3.0, 5.0, 10.0, 6.0]);
    }

    fn a_large_call_reads_them_on_every_thread(device) {
        let book = vector(device, &(0..1000).map(|item| item as f32).collect::<Vec<_>>())?;
        let codes = Tensor::from_fn([256, 512], |at| (at[0] * 512 + at[1]) as i32 * 7 % 1000)?;
        let on_device = codes.to_device(device)?;
        for (given, on_cpu) in [(on_device.view(), codes.view()), (on_device.t(), codes.t())] {
            let expected: Vec<_> = on_cpu.iter().map(|&code| code as f32).collect();
            assert!(given.decode(1.0, &book)?.to_vec()? == expected);
        }
    }

    fn narrow_floats_are_read_as_they_are_stored(device) {
        let x = vector(device, &[2.0_f32, -1.0])?;
        let narrow = vector(device, &[1.0, 0.5, 3.0].map(f16::from_f32))?;
        let (first, second) = x.two_polynomials(&narrow, &vector(device, &[4.0_f32, 1.0])?)?;
        assert_eq!((first.to_vec()?, second.to_vec()?), (vec![8.0, 3.5], vec![9.0, -3.0]));
        let edges = vector(device, &[-2.0, 0.0, 1.5, 2.0, 448.0].map(F8E4M3::from_f32))?;
        assert_eq!(x.bucket(&edges)?.to_vec()?, [4, 1]);
    }

    fn each_element_may_choose_its_table(device) {
        let (even, odd) = (vector(device, &[10_i64, 11, 12])?, vector(device, &[-20_i64, -21])?);
        let (items, lengths) = vector(device, &[0_i8, 1, 2, 3, -2])?.either(&even, &odd)?;
        assert_eq!(items.to_vec()?, [10, -21, 12, 0, 0]);
        assert_eq!(lengths.to_vec()?, [3, 2, 3, 2, 3]);
    }

    fn a_row_op_passes_its_table_on(device) {
        let x = tensor(device, &[1.0_f32, 2.0, 3.0, 1.0, 0.0, 1.0], &[2, 3])?;
        let weights = vector(device, &[4.0_f32, 0.5])?;
        // The sums are 8 and 5.
        let y = x.scale_by_weighted_sum(-1, &weights)?;
        assert_eq!(y.to_vec()?, [10.0, 18.0, 26.0, 7.0, 2.0, 7.0]);
        let ones = tensor(device, &[1.0_f32; 6], &[2, 3])?;
        let dx = x.scale_by_weighted_sum_backward(-1, &weights, &ones)?;
        assert_eq!(dx.to_vec()?, [32.0, 11.0, 14.0, 13.0, 6.0, 7.0]);
    }

    fn a_table_with_gaps_or_that_breaks_a_requirement_is_refused(device) {
        let mut at = vector(device, &[5_u32])?;
        let items = tensor(device, &[0_u64, 1, 2, 3], &[2, 2])?;
        for table in [items.t(), items.flip(0)?, items.index_axis(1, 0)?, items.broadcast_to([2, 2, 2])?] {
            let error = at.cycle_assign(table).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Layout);
            assert!(error.to_string().contains("the table `items`"), "{error}");
        }
        let error = at.cycle_assign(items.slice_axis(0, 0..0, 1)?).unwrap_err();
        assert!(error.to_string().contains("items.is_empty()"), "{error}");
        assert_eq!(at.to_vec()?, [5]);
    }
}

#[test]
fn the_function_on_numbers_takes_a_slice() {
    assert_same(
        &[1, 2, -1].map(|code| decode(code, 2.0, &[3.0, 4.0])),
        &[8.0, NAN, NAN],
    );
    assert_eq!(remap(1, &[5, 6], &[]), (6, false, 6));
    assert_eq!(cycle_twice(0, &[1, 2, 0]), 2);
}
