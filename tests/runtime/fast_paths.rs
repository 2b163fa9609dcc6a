//! The CPU's paths for particular sizes, layouts and values, against index arithmetic and plain Rust.

use crate::common::{assert_same, on_each_isa};
use opsmith::Result;
use opsmith::prelude::*;

/// Whole numbers below 101, which every dtype holds exactly, and so do their sums.
fn numbers<T: Element>(count: usize, seed: u64) -> Result<(Vec<u8>, Vec<T>)> {
    let mut random = fastrand::Rng::with_seed(seed);
    let plain: Vec<_> = (0..count).map(|_| random.u8(..101)).collect();
    let typed = View::from_slice(&plain, [count])?.cast()?.into_vec()?;
    Ok((plain, typed))
}

fn plain<T: Element>(elements: &[T]) -> Result<Vec<u8>> {
    View::from_slice(elements, [elements.len()])?
        .cast()?
        .into_vec()
}

/// `a.t() + b`, into a row-major and a transposed output that start `shift` elements into a buffer.
fn check_transposed<T: Num>(rows: usize, columns: usize, shift: usize) -> Result<()> {
    let count = rows * columns;
    let ((plain_a, a), (plain_b, b)) = (numbers::<T>(count, 1)?, numbers::<T>(count, 2)?);
    let (a, b) = (
        View::from_slice(&a, [columns, rows])?,
        View::from_slice(&b, [rows, columns])?,
    );
    let sum =
        |row: usize, column: usize| plain_a[column * rows + row] + plain_b[row * columns + column];
    let mut buffer = vec![T::default(); shift + count + 1];
    let mut expected = vec![0; buffer.len()];

    a.t().add_into(
        &b,
        ViewMut::from_slice(&mut buffer[shift..][..count], [rows, columns])?,
    )?;
    (0..count).for_each(|place| expected[shift + place] = sum(place / columns, place % columns));
    assert!(plain(&buffer)? == expected, "{rows} x {columns}");

    a.t().add_into(
        &b,
        ViewMut::from_slice(&mut buffer[shift..][..count], [columns, rows])?.t(),
    )?;
    (0..count).for_each(|place| expected[shift + place] = sum(place % rows, place / rows));
    assert!(
        plain(&buffer)? == expected,
        "{rows} x {columns}, transposed"
    );
    Ok(())
}

#[test]
fn transposes_have_whole_and_partial_blocks() -> Result<()> {
    on_each_isa(|| {
        for (rows, columns) in [(301, 275), (150, 17), (3, 700), (4, 531), (33, 129)] {
            check_transposed::<f32>(rows, columns, 3)?;
        }
        check_transposed::<f64>(131, 259, 1)?;
        check_transposed::<bf16>(41, 259, 1)?;
        check_transposed::<bf16>(4, 701, 1)?;
        check_transposed::<i8>(3, 1103, 1)?;
        check_transposed::<i8>(41, 259, 1)
    })
}

#[op]
fn swap(a: &mut u32, b: &mut u32) {
    (*a, *b) = (*b, *a);
}

#[test]
fn an_update_may_be_transposed() -> Result<()> {
    let (rows, columns) = (70, 300);
    let count = (rows * columns) as u32;
    on_each_isa(|| {
        let mut a = Tensor::from_vec((0..count).collect(), [rows, columns])?;
        let mut b = Tensor::from_vec((count..2 * count).collect(), [columns, rows])?;
        a.swap(b.view_mut().t())?;
        let turned = |start: u32, rows: usize, columns: usize| {
            (0..rows * columns)
                .map(move |place| start + (place % columns * rows + place / columns) as u32)
        };
        assert!(a.into_vec()?.into_iter().eq(turned(count, rows, columns)));
        assert!(b.into_vec()?.into_iter().eq(turned(0, columns, rows)));
        Ok(())
    })
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without --release")]
fn stores_that_bypass_the_caches_may_start_anywhere() -> Result<()> {
    on_each_isa(|| {
        for (rows, columns, shift) in [
            (1, 3_600_017, 0),
            (1, 3_600_017, 5),
            (1750, 2064, 7),
            (1750, 2065, 0),
        ] {
            check_transposed::<f32>(rows, columns, shift)?;
        }
        check_transposed::<f64>(1, 1_800_001, 3)?;
        check_transposed::<i8>(1, 14_400_001, 9)
    })
}

/// Counts down from a number that only the rare branch gets right: the other would never reach 0.
#[op]
#[no_grad]
#[domain(x = -4.0..=40.0)]
fn countdown(x: f32) -> f32 {
    let mut left = x.floor();
    if rare!(x < 0.0) {
        left = 0.0;
        // A loop makes the branch long, so that a fast loop skips it.
        for _ in 0..3 {
            left += 1.0;
        }
    }
    let mut steps = 0.0_f32;
    while left != 0.0 {
        (left, steps) = (left - 1.0, steps + 2.0);
    }
    steps
}

#[test]
fn rare_values_may_be_anywhere() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(3);
    for one_in in [1, 2, 50, 700] {
        let mut draw = || {
            if random.usize(..one_in) == 0 {
                -1.0
            } else {
                f32::from(random.u8(..9))
            }
        };
        let inputs: Vec<_> = (0..5003).map(|_| draw()).collect();
        let expected: Vec<_> = inputs
            .iter()
            .map(|&x| if x < 0.0 { 6.0 } else { 2.0 * x })
            .collect();
        on_each_isa(|| {
            // In place, a vector that was stored too soon would be run twice.
            let mut x = Tensor::from_vec(inputs.clone(), [inputs.len()])?;
            x.countdown_assign()?;
            assert_same(&x.into_vec()?, &expected);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_signalling_nan_hides_no_rare_value() -> Result<()> {
    let angles = Tensor::from_fn([16, 16, 64], |at| match at[2] {
        place if place == at[0] => 1e25,
        place if place == at[1] => f32::from_bits(0x7f80_0001),
        _ => 1.0,
    })?;
    let expected: Vec<_> = angles.iter().map(|&angle| sin(angle)).collect();
    on_each_isa(|| {
        assert_same(angles.sin()?.as_slice(), &expected);
        Ok(())
    })
}

const PRIMES: [i32; 5] = [2, 3, 5, 7, 11];

/// A short branch around a long one, whose loop, division and index would go wrong for the lanes that didn't take it.
#[op]
#[domain(n = -40..=40)]
fn nested(n: i32) -> i32 {
    if rare!(n < 0) {
        if rare!(n < -4) {
            let (mut left, mut sum) = (n, 0);
            while left != -4 {
                (left, sum) = (left + 1, sum + 100 / left);
            }
            return sum;
        }
        return PRIMES[-n];
    }
    3 * n
}

#[test]
fn lanes_outside_a_rare_branch_keep_their_own_results() -> Result<()> {
    let plain = |n: i32| match n {
        ..-4 => (n..-4).map(|left| 100 / left).sum(),
        -4..0 => PRIMES[-n as usize],
        _ => 3 * n,
    };
    let mut random = fastrand::Rng::with_seed(4);
    for (one_in, least) in [(1, -30), (3, -4), (3, -30), (90, -4), (90, -30)] {
        let mut draw = |_| match random.usize(..one_in) {
            0 => random.i32(least..0),
            _ => random.i32(0..1000),
        };
        let inputs = Vec::from_iter((0..2051).map(&mut draw));
        on_each_isa(|| {
            let mut x = Tensor::from_vec(inputs.clone(), [inputs.len()])?;
            x.nested_assign()?;
            assert_eq!(
                x.into_vec()?,
                Vec::from_iter(inputs.iter().copied().map(plain))
            );
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn a_large_tensor_of_zeros_never_shows_an_earlier_one() -> Result<()> {
    const COUNT: usize = 5 << 20;
    drop(Tensor::from_vec(vec![1.0_f32; COUNT], [COUNT])?);
    assert!(Tensor::<f32>::zeros([COUNT])?.into_vec()? == vec![0.0; COUNT]);
    Ok(())
}

macro_rules! squares {
    ($($name:ident: [$ty:ty; $length:literal], $scale:expr;)*) => {$(
        const $name: [$ty; $length] = {
            let (mut table, mut index) = ([0 as $ty; $length], 0);
            while index < $length {
                (table[index], index) = (((index + 1) * (index + 1)) as $ty * $scale, index + 1);
            }
            table
        };
    )*};
}

// On either side of the lengths that one, two and four vectors hold.
squares! {
    BYTES: [i8; 5], -5;
    SINGLES: [f32; 17], 0.5;
    DOUBLES: [f64; 33], 0.1;
    WORDS: [u64; 64], 0x1_0000_0001;
    LONG: [u16; 65], 1;
}

#[op]
fn read_tables(i: i64) -> (i8, f32, f64, u64, u16) {
    (
        BYTES[i],
        SINGLES[i as i8],
        DOUBLES[i],
        WORDS[i as u32],
        LONG[i],
    )
}

#[test]
fn tables_of_any_length_clamp_their_index() -> Result<()> {
    fn read<T: Copy>(table: &[T], indices: &[i64], cast: fn(i64) -> i64) -> Vec<T> {
        indices
            .iter()
            .map(|&i| table[cast(i).clamp(0, table.len() as i64 - 1) as usize])
            .collect()
    }
    let indices: Vec<_> = (-9..140).chain([i64::MIN, i64::MAX, 1 << 32]).collect();
    on_each_isa(|| {
        let found = View::from_slice(&indices, [indices.len()])?.read_tables()?;
        assert_same(&found.0.into_vec()?, &read(&BYTES, &indices, |i| i));
        assert_same(
            &found.1.into_vec()?,
            &read(&SINGLES, &indices, |i| (i as i8).into()),
        );
        assert_same(&found.2.into_vec()?, &read(&DOUBLES, &indices, |i| i));
        assert_same(
            &found.3.into_vec()?,
            &read(&WORDS, &indices, |i| (i as u32).into()),
        );
        assert_same(&found.4.into_vec()?, &read(&LONG, &indices, |i| i));
        Ok(())
    })
}

#[op]
fn plus_place(x: u32, #[index] place: u64) -> u64 {
    x as u64 + (place << 32)
}

#[test]
fn short_inner_axes_may_be_in_any_order() -> Result<()> {
    let cases: [(&[usize], &[usize]); 5] = [
        (&[1301, 2, 2], &[0, 2, 1]),
        (&[3, 470, 3, 3], &[0, 1, 3, 2]),
        (&[2, 3, 3, 16, 5, 16], &[0, 2, 4, 3, 5, 1]),
        (&[7, 5, 3, 2, 11], &[4, 3, 2, 1, 0]),
        (&[2, 2, 700], &[2, 1, 0]),
    ];
    for (shape, order) in cases {
        let count: usize = shape.iter().product();
        let permuted: Vec<_> = order.iter().map(|&axis| shape[axis]).collect();
        let stride = |shape: &[usize], axis: usize| shape[axis + 1..].iter().product::<usize>();
        // Where each element of the permuted view lies.
        let source = |place: usize| {
            let index = |axis: usize| place / stride(&permuted, axis) % permuted[axis];
            (0..order.len())
                .map(|axis| index(axis) * stride(shape, order[axis]))
                .sum::<usize>() as u32
        };
        let sources: Vec<_> = (0..count).map(source).collect();
        let mut x = Tensor::from_vec((0..count as u32).collect(), shape)?;
        let view = x.view().permute(order)?;
        assert_eq!(view.to_vec()?, sources);
        let bytes = x.cast::<u8>()?.view().permute(order)?.cast::<f64>()?;
        assert!(
            bytes
                .into_vec()?
                .into_iter()
                .eq(sources.iter().map(|&source| f64::from(source as u8)))
        );
        let placed = (0..)
            .zip(&sources)
            .map(|(place, &source)| u64::from(source) + (place << 32));
        assert!(view.plus_place()?.into_vec()?.into_iter().eq(placed));

        let mut other = Tensor::from_vec((0..count as u32).collect(), &permuted[..])?;
        other.swap(x.view_mut().permute(order)?)?;
        assert_eq!(other.to_vec()?, sources);
        let x = x.into_vec()?;
        assert!(
            (0..)
                .zip(&sources)
                .all(|(place, &source)| x[source as usize] == place)
        );
    }
    Ok(())
}

#[test]
fn each_lane_of_a_mask_is_its_own_byte() -> Result<()> {
    let truths: Vec<_> = (0..2051)
        .map(|place: usize| (place / 8) >> (place % 8) & 1 == 1)
        .collect();
    let x = Tensor::from_vec(
        truths.iter().map(|&truth| f32::from(truth)).collect(),
        [truths.len()],
    )?;
    on_each_isa(|| {
        assert_eq!(x.greater(0.5)?.to_vec()?, truths);
        Ok(())
    })
}

#[test]
fn a_small_call_by_rows_refuses_what_the_planner_does() -> Result<()> {
    let ones = |shape: &[usize]| Tensor::full(shape, 1.0_f32);
    let (x, bias) = (ones(&[2, 8])?, ones(&[8])?);
    for shape in [&[8][..], &[1, 8], &[1, 2, 8], &[3, 8], &[2, 16]] {
        let mut out = ones(shape)?;
        assert_eq!(
            x.add_into(&bias, &mut out).unwrap_err().kind(),
            opsmith::ErrorKind::Shape
        );
        assert!(out.iter().all(|&element| element == 1.0));
    }
    assert_eq!(
        x.add(ones(&[3, 8])?).unwrap_err().kind(),
        opsmith::ErrorKind::Shape
    );
    // The first operand needn't have the call's shape.
    assert_eq!(bias.add(&x)?.shape(), [2, 8]);
    assert_eq!(x.add(ones(&[1, 1, 8])?)?.shape(), [1, 2, 8]);
    assert_eq!(x.add_backward(&bias, &x)?.1.into_vec()?, [2.0; 8]);
    Ok(())
}
