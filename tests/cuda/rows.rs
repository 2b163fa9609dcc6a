//! Each kind of kernel over rows against the CPU, bit for bit.

use crate::common::{assert_same, tensor};
use crate::stand_in::{Result, stand_in, watch};
use fastrand::Rng;
use opsmith::__private::testing::{with_fast_row_kernels, with_wide_indices};
use opsmith::Cuda;
use opsmith::cudarc::driver::DevicePtrMut;
use opsmith::prelude::*;

/// Of many magnitudes, so that a sum in another order has other bits.
fn noise(shape: &[usize]) -> Result<Tensor<f32>> {
    let count = shape.iter().product();
    let mut rng = Rng::with_seed(count as u64);
    let values = (0..count).map(|_| (rng.f32() - 0.5) * (1 << rng.u8(..4)) as f32);
    Ok(Tensor::from_vec(values.collect(), shape)?)
}

/// The kind of each launch's kernel, such as `kept_vectors`.
fn kinds(calls: &[String]) -> Vec<String> {
    let names = calls
        .iter()
        .filter_map(|call| call.strip_prefix("cuLaunchKernel "));
    let kind = |name: &str| {
        let words: Vec<_> = name.split('_').collect();
        words[words.len() - 2..].join("_")
    };
    names.map(kind).collect()
}

/// Checks that the tensors in `$results` are the same on both devices, given copies of the `$input`s, and gives the kinds of the kernels.
macro_rules! agree {
    ($device:expr, |$($input:ident),+| $results:expr $(, $item:tt)*) => {{
        let expected = {
            $(#[allow(unused_mut)] let mut $input = $input.to_device(&Cpu)?;)+
            $results
        };
        $(#[allow(unused_mut)] let mut $input = $input.to_device($device)?;)+
        let (found, calls) = watch(|| -> Result<_> { Ok($results) });
        let found = found?;
        agree!(@compare found, expected $(, $item)*);
        kinds(&calls)
    }};
    (@compare $found:ident, $expected:ident) => {
        assert_same(&$found.to_vec()?, &$expected.to_vec()?)
    };
    (@compare $found:ident, $expected:ident $(, $item:tt)+) => {
        $(assert_same(&$found.$item.to_vec()?, &$expected.$item.to_vec()?);)+
    };
}

/// Runs softmax along an axis, and checks which kernel it took, how many times.
fn softmax_takes(
    device: &Cuda,
    shape: [usize; 2],
    axis: isize,
    kind: &str,
    launches: usize,
) -> Result {
    println!("{shape:?} along {axis}");
    let x = noise(&shape)?;
    assert_eq!(agree!(device, |x| x.softmax(axis)?), vec![kind; launches]);
    Ok(())
}

/// On either side of where a team gains lanes or warps, starts to loop, and is given several blocks.
#[test]
fn rows_along_memory_of_each_length() -> Result {
    let device = stand_in!();
    for (kind, launches, lengths) in [
        (
            "kept_vectors",
            1,
            &[4, 8, 64, 68, 128, 132, 256, 260, 512, 516, 1540, 8192][..],
        ),
        ("looped_vectors", 1, &[8196, 19900, 32768]),
        ("looped_vectors", 3, &[32772]),
        ("kept_scalars", 1, &[2, 3, 5, 63, 65, 129, 255, 257, 4095]),
        ("looped_scalars", 1, &[4097, 16383]),
        ("looped_scalars", 3, &[16385]),
    ] {
        for &length in lengths {
            softmax_takes(&device, [1024 / length + 2, length], 1, kind, launches)?;
        }
    }
    for length in [1, 2, 5, 31, 32, 33, 511] {
        softmax_takes(&device, [2, length], 1, "nested_single", 1)?;
    }
    softmax_takes(&device, [1, 1023], 1, "nested_single", 1)
}

#[test]
fn rows_across_memory_of_each_length() -> Result {
    let device = stand_in!();
    for (shape, kind, launches) in [
        ([2, 700], "kept_scalars", 1),
        ([9, 130], "kept_scalars", 1),
        ([128, 33], "kept_scalars", 1),
        ([129, 33], "looped_scalars", 1),
        ([512, 17], "looped_scalars", 1),
        ([513, 40], "looped_scalars", 3),
        ([1000, 3], "kept_scalars", 1),
        ([4100, 7], "looped_scalars", 3),
    ] {
        softmax_takes(&device, shape, 0, kind, launches)?;
    }
    Ok(())
}

/// Replaces each row by its distance from a running total, which it moves on. Only rows that reach 3.9 take the branch.
#[op]
#[no_grad]
#[domain(x = -8.0..=8.0, total = -8.0..=8.0)]
fn drift(x: &mut f32, total: &mut PerRow<f32>, row: Row) {
    let sum = row.sum(*x);
    let sum = if row.max(*x) > 3.9 {
        row.sum(*x * 0.3 + sum)
    } else {
        sum
    };
    *x = *x - *total * sum + row.position() as f32;
    *total += sum;
}

fn drifts(device: &Cuda, shape: [usize; 2], axis: usize) -> Result<Vec<String>> {
    println!("{shape:?} along {axis}");
    let mut per_row = shape;
    per_row[axis] = 1;
    let (mut x, total) = (noise(&shape)?, noise(&per_row)?);
    // Neighbouring rows part ways, however long they are.
    x.view_mut().slice_axis(1 - axis, .., 2)?.mul_assign(0.5)?;
    Ok(agree!(
        device,
        |x, total| {
            x.drift(&mut total, axis as isize)?;
            (x, total)
        },
        0,
        1
    ))
}

/// Bugs are planted in these two.
#[test]
fn kept_rows_are_guarded_and_updated_in_place() -> Result {
    let device = stand_in!();
    for shape in [[70, 20], [9, 300], [3, 1100]] {
        assert_eq!(drifts(&device, shape, 1)?, ["kept_vectors"]);
    }
    Ok(())
}

#[test]
fn looped_rows_are_guarded_and_updated_in_place() -> Result {
    let device = stand_in!();
    with_fast_row_kernels(|| {
        // The unguarded reductions, the guarded one, the elements, and then the totals.
        for (shape, axis, launches) in [
            ([9, 201], 1, 1),
            ([3, 2501], 1, 4),
            ([30, 37], 0, 1),
            ([1110, 33], 0, 4),
        ] {
            assert_eq!(
                drifts(&device, shape, axis)?,
                vec!["looped_scalars"; launches]
            );
        }
        Ok(())
    })
}

#[test]
fn a_block_takes_more_rows_when_the_grid_is_full() -> Result {
    let device = stand_in!();
    // A row of two warps has a block to itself, and the stand-in's grid is full at 1,024.
    with_fast_row_kernels(|| softmax_takes(&device, [1030, 68], 1, "kept_vectors", 1))
}

#[test]
fn rows_may_have_any_axes_and_strides() -> Result {
    let device = stand_in!();
    let (x, weight) = (noise(&[20, 3, 5, 16])?, noise(&[3, 1, 1])?);
    with_fast_row_kernels(|| -> Result {
        let kinds = agree!(&device, |x, weight| x.rms_norm(&weight, [0, 2, 3], 1e-3)?);
        assert_eq!(kinds, ["nested_vectors"; 3]);
        let kinds = agree!(&device, |x, weight| x.flip(3)?.rms_norm(
            &weight,
            [1, 3],
            1e-3
        )?);
        assert_eq!(kinds, ["nested_scalars"]);
        // Only the first element's address is out of line.
        let x = noise(&[5, 40])?;
        let kinds = agree!(&device, |x| x.slice_axis(1, 1..33, 1)?.softmax(1)?);
        assert_eq!(kinds, ["kept_scalars"]);
        agree!(&device, |x| x
            .slice_axis(1, ..1, 1)?
            .broadcast_to([5, 24])?
            .softmax(1)?);
        agree!(&device, |x| x.flip(0)?.slice_axis(1, .., -3)?.softmax(1)?);
        let x = noise(&[3, 1000])?;
        assert_eq!(
            with_wide_indices(|| -> Result<_> { Ok(agree!(&device, |x| x.softmax(1)?)) })?,
            ["looped_vectors"; 3]
        );
        Ok(())
    })?;
    let x = noise(&[2, 3, 2, 3, 2, 3])?;
    agree!(&device, |x| x.softmax([0, 2, 4])?);
    Ok(())
}

#[test]
fn gradients_are_summed_in_the_cpus_order() -> Result {
    let device = stand_in!();
    let (x, dy) = (
        noise(&[600, 40])?.cast::<bf16>()?,
        noise(&[601, 40])?.cast::<bf16>()?,
    );
    let (dy, weight) = (dy.slice_axis(0, 1.., 1)?, noise(&[40])?.cast::<bf16>()?);
    let kinds = agree!(
        &device,
        |x, weight, dy| x.layer_norm_backward(&weight, &weight, 1, 1e-5, &dy)?,
        0,
        1,
        2
    );
    assert_eq!(kinds, ["kept_vectors", "looped_scalars", "looped_scalars"]);
    let (x, scale) = (noise(&[6, 5, 64])?, noise(&[5, 1])?);
    let kinds = agree!(&device, |x, scale| x.mul_backward(&scale, &x)?, 0, 1);
    assert_eq!(kinds, ["nested_vectors"]);
    Ok(())
}

#[test]
fn every_width_of_number_is_reduced() -> Result {
    let device = stand_in!();
    let x = noise(&[3, 2064])?.mul(30.0)?;
    macro_rules! check {
        ($($dtype:ty: $op:ident),*) => {$({
            let x = x.cast::<$dtype>()?;
            agree!(&device, |x| x.$op(1)?);
        })*};
    }
    with_fast_row_kernels(|| {
        check!(i8: amin, i8: sum, u16: amax, i64: sum, f16: argmax, f64: sum);
        Ok(())
    })
}

#[test]
fn zeros_nans_and_empty_rows() -> Result {
    let device = stand_in!();
    let nan = f32::NAN;
    let rows = [
        [0.0, -0.0, 0.0],
        [-0.0, 0.0, -0.0],
        [-0.0; 3],
        [nan, 1.0, 2.0],
        [1.0, 2.0, nan],
    ];
    let x = tensor(&device, rows.as_flattened(), &[5, 3])?;
    assert_same(&x.amax(1)?.to_vec()?, &[0.0, 0.0, -0.0, nan, nan]);
    assert_same(
        &x.cast::<f64>()?.amin(1)?.to_vec()?,
        &[-0.0, -0.0, -0.0, nan.into(), nan.into()],
    );
    assert_same(&x.sum(1)?.to_vec()?, &[0.0, 0.0, -0.0, nan, nan]);
    let empty = x.slice_axis(1, ..0, 1)?;
    assert_same(&empty.sum(1)?.to_vec()?, &[0.0; 5]);
    assert_same(&empty.amax(1)?.to_vec()?, &[f32::NEG_INFINITY; 5]);
    Ok(())
}

#[test]
fn a_result_is_rounded_to_the_nearest_even_bf16() -> Result {
    let device = stand_in!();
    // From 256, bf16 has only the even numbers.
    let rows = [[256.0, 1.0], [256.0, 3.0], [-256.0, -1.25], [f32::NAN, 1.0]];
    let x = tensor(
        &device,
        &rows
            .as_flattened()
            .iter()
            .map(|&x| bf16::from_f32(x))
            .collect::<Vec<_>>(),
        &[4, 2],
    )?;
    assert_same(
        &x.sum(1)?.to_vec()?,
        &[256.0, 260.0, -258.0, f32::NAN].map(bf16::from_f32),
    );
    Ok(())
}

#[test]
fn offsets_may_pass_32_bits() -> Result {
    let device = stand_in!();
    let far = (1 << 32) + 16;
    // SAFETY: only what has been written is read.
    let mut buffer = unsafe { device.stream().alloc::<u8>(far + 3) }?;
    let start = buffer.device_ptr_mut(device.stream()).0 as *mut u8;
    // SAFETY: the layout is within the buffer, which nothing else uses.
    let mut apart = unsafe { ViewMut::from_raw_parts(&device, start, [2, 3], [far as isize, 1]) }?;
    tensor(&device, &[1_u8, 2, 3, 10, 20, 30], &[2, 3])?.add_into(0, &mut apart)?;
    assert_eq!(apart.view().sum(0)?.to_vec()?, [11, 22, 33]);
    assert_eq!(apart.view().sum(1)?.to_vec()?, [6, 60]);
    Ok(())
}
