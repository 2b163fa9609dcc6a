//! Each kind of kernel against index arithmetic.

use crate::common::{assert_same, tensor, vector};
use crate::stand_in::{Result, stand_in, watch};
use fastrand::Rng;
use opsmith::__private::testing::with_wide_indices;
use opsmith::Cuda;
use opsmith::cudarc::driver::{DevicePtr, DevicePtrMut};
use opsmith::prelude::*;
use std::collections::BTreeSet;

/// A tensor in a buffer that may have gaps.
#[derive(Debug)]
struct Laid {
    strides: Vec<isize>,
    offset: usize,
    length: usize,
}

impl Laid {
    /// Row-major, unless `style` is 1 for padded rows, 2 for broadcast axes too, and 3 for anything.
    fn random(rng: &mut Rng, shape: &[usize], style: u8, is_output: bool) -> Self {
        let mut order: Vec<_> = (0..shape.len()).rev().collect();
        if style == 3 {
            rng.shuffle(&mut order);
        }
        let (mut strides, mut offset, mut length) = (vec![0; shape.len()], rng.usize(..2), 1);
        for axis in order {
            if style >= 2 && !is_output && rng.u8(..4) == 0 {
                continue;
            }
            strides[axis] = length as isize;
            if style == 3 && rng.u8(..4) == 0 {
                (strides[axis], offset) = (-strides[axis], offset + (shape[axis] - 1) * length);
            }
            length = length * shape[axis]
                + if style > 0 {
                    [0, 1, 16][rng.usize(..3)]
                } else {
                    0
                };
        }
        Self {
            strides,
            offset,
            length: length + 1,
        }
    }

    fn place(&self, shape: &[usize], mut position: usize) -> usize {
        let mut place = self.offset as isize;
        for (size, stride) in shape.iter().zip(&self.strides).rev() {
            place += (position % size) as isize * stride;
            position /= size;
        }
        place as usize
    }

    fn view<'a, T: Element>(
        &self,
        buffer: &'a Tensor<T, Cuda>,
        shape: &[usize],
    ) -> Result<View<'a, T, Cuda>> {
        let start = buffer.device_ptr(buffer.device().stream()).0 as *const T;
        // SAFETY: the layout is within the borrowed buffer.
        Ok(unsafe {
            View::from_raw_parts(
                buffer.device(),
                start.wrapping_add(self.offset),
                shape,
                &self.strides,
            )
        }?)
    }
}

/// Subtracts in random layouts, into a third tensor and in place, and gives the kernels that did it.
fn subtract<T: Num + From<u8>>(device: &Cuda, seed: u64) -> Result<BTreeSet<String>> {
    const SHAPES: [&[usize]; 6] = [
        &[1100],
        &[33, 48],
        &[70, 67],
        &[3, 19, 32],
        &[17, 3, 21],
        &[130, 8],
    ];
    let (mut rng, mut kernels) = (Rng::with_seed(seed), BTreeSet::new());
    for round in 0..30 {
        let (shape, style) = (SHAPES[round % 6], (round as u8 / 6).min(3));
        let [x, y, out] =
            [false, false, true].map(|output| Laid::random(&mut rng, shape, style, output));
        // Every difference is positive, and exact in each type.
        let mut draw = |laid: &Laid, least: u8| -> Vec<u8> {
            (0..laid.length)
                .map(|_| rng.u8(least..least + 50))
                .collect()
        };
        let (xs, ys, mut expected) = (draw(&x, 200), draw(&y, 0), draw(&out, 100));
        let convert =
            |values: &[u8]| -> Vec<T> { values.iter().map(|&value| value.into()).collect() };
        let upload = |values: &[u8]| vector(device, &convert(values));
        let (x_buffer, y_buffer, mut buffer) = (upload(&xs)?, upload(&ys)?, upload(&expected)?);
        let (x_view, y_view) = (x.view(&x_buffer, shape)?, y.view(&y_buffer, shape)?);
        let start = buffer.device_ptr_mut(device.stream()).0 as *mut T;
        // SAFETY: the layout is within the buffer, which is next used after the view's last use.
        let mut view = unsafe {
            ViewMut::from_raw_parts(device, start.wrapping_add(out.offset), shape, &out.strides)
        }?;
        let (result, calls) = watch(|| {
            x_view
                .sub_into(&y_view, &mut view)
                .and_then(|()| view.sub_assign(&y_view))
        });
        result?;
        let launches: Vec<_> = calls
            .iter()
            .filter_map(|call| call.strip_prefix("cuLaunchKernel op_sub_"))
            .collect();
        assert_eq!(launches.len(), 2, "{calls:?}");
        kernels.extend(launches.into_iter().map(String::from));
        for position in 0..shape.iter().product() {
            expected[out.place(shape, position)] =
                xs[x.place(shape, position)] - 2 * ys[y.place(shape, position)];
        }
        assert!(
            buffer.to_vec()? == convert(&expected),
            "wrong result in {shape:?} for {x:?}, {y:?} and {out:?}"
        );
    }
    Ok(kernels)
}

fn assert_every_kind(kernels: BTreeSet<String>) {
    assert_eq!(
        Vec::from_iter(kernels),
        ["contiguous", "rows", "strided", "tiles"]
    );
}

#[test]
fn random_layouts_of_f32() -> Result {
    assert_every_kind(subtract::<f32>(&stand_in!(), 1)?);
    Ok(())
}

#[test]
fn random_layouts_of_other_widths() -> Result {
    let device = stand_in!();
    assert_every_kind(subtract::<u8>(&device, 2)?);
    assert_every_kind(subtract::<bf16>(&device, 3)?);
    assert_every_kind(subtract::<f64>(&device, 4)?);
    Ok(())
}

#[test]
fn random_layouts_with_wide_indices() -> Result {
    let device = stand_in!();
    assert_every_kind(with_wide_indices(|| subtract::<f32>(&device, 5))?);
    Ok(())
}

/// The one kernel that `call` launches, and its result.
fn launched<T: Element>(
    call: impl FnOnce() -> opsmith::Result<Tensor<T, Cuda>>,
) -> Result<(String, Vec<T>)> {
    let (result, mut calls) = watch(call);
    calls.retain(|call| call.starts_with("cuLaunchKernel"));
    assert_eq!(calls.len(), 1);
    Ok((
        calls[0].rsplit('_').next().unwrap().into(),
        result?.into_vec()?,
    ))
}

/// It never ends for 0, which is what a lane of padding might hold.
#[op]
#[domain(x = 1..=100)]
fn zeros_and_place(x: u16, #[index] i: u64) -> u32 {
    let (mut rest, mut zeros) = (x, 0_u32);
    while rest & 1 == 0 {
        rest >>= 1;
        zeros += 1;
    }
    zeros + 16 * i as u32
}

#[test]
fn each_layout_gets_its_kernel_and_its_indices() -> Result {
    let device = stand_in!();
    let values: Vec<u16> = (1..=2 * 37 * 41).collect();
    let x = tensor(&device, &values, &[2 * 37, 41])?;
    let six_axes = x.view().slice_axis(0, ..64, 1)?.reshape([16, 2, 2, 41])?;
    let six_axes = six_axes
        .slice_axis(3, ..32, 1)?
        .reshape([16, 2, 2, 2, 16])?;
    for (view, kind) in [
        (x.view(), "contiguous"),
        (x.slice_axis(0, 1.., 1)?, "contiguous"),
        (x.slice_axis(1, 2.., 1)?, "rows"),
        (x.index_axis(0, 3)?.broadcast_to([30, 41])?, "rows"),
        (x.slice_axis(1, 3..4, 1)?.broadcast_to([74, 18])?, "rows"),
        (
            x.index_axis(0, 3)?.index_axis(0, 3)?.broadcast_to([1027])?,
            "rows",
        ),
        (six_axes.permute([2, 1, 0, 3, 4])?.flip(3)?, "rows"),
        (x.t(), "tiles"),
        (six_axes.t(), "tiles"),
        (
            x.view().reshape([2, 37, 41])?.permute([2, 0, 1])?.flip(1)?,
            "tiles",
        ),
        (x.slice_axis(1, .., 2)?, "strided"),
    ] {
        let (name, found) = launched(|| view.zeros_and_place())?;
        // Each of these copies is too small for the kernels with rows or tiles.
        let rows = (0..view.shape()[0]).map(|row| view.index_axis(0, row)?.to_vec());
        let elements = rows.collect::<opsmith::Result<Vec<_>>>()?.concat();
        let expected = (0..)
            .zip(elements)
            .map(|(i, x)| x.trailing_zeros() + 16 * i);
        assert_eq!(name, kind, "{:?}", view.shape());
        assert!(
            found.into_iter().eq(expected),
            "{kind} for {:?}",
            view.shape()
        );
    }
    Ok(())
}

#[op]
#[no_grad]
#[domain(x = 0.5..=2.0, y = 0.5..=1.0)]
fn three_powers<T: Float>(x: T, y: T) -> T {
    powf(powf(powf(x, y), y), y)
}

/// Its body is too long to unroll, and there is enough of it for each thread to load ahead.
#[test]
fn a_long_body_takes_its_lanes_in_turn() -> Result {
    let device = stand_in!();
    let values: Vec<_> = (0..70_001)
        .map(|i| bf16::from_f32((i % 251) as f32 / 32.0 - 4.0))
        .collect();
    let results: Vec<_> = values[..251]
        .iter()
        .map(|x| bf16::from_f32(three_powers(x.to_f32(), 3.0)))
        .collect();
    let expected: Vec<_> = results.iter().copied().cycle().take(values.len()).collect();
    let mut x = vector(&device, &values)?;
    let rows = x
        .slice_axis(0, ..251, 1)?
        .broadcast_to([5, 251])?
        .three_powers(3.0)?;
    assert_same(&rows.to_vec()?, &expected[..5 * 251]);
    x.view_mut()
        .slice_axis(0, 3.., 1)?
        .three_powers_assign(3.0)?;
    assert!(
        x.to_vec()? == [&values[..3], &expected[3..]].concat(),
        "wrong result"
    );
    Ok(())
}

/// The stand-in keeps only the pages that are touched, so the tensors can be far apart.
#[test]
fn offsets_may_pass_32_bits() -> Result {
    let device = stand_in!();
    let (shape, far) = ([2, 32, 32], (1 << 32) + 16);
    // SAFETY: only what has been written is read.
    let mut buffer = unsafe { device.stream().alloc::<u8>(far + 1024) }?;
    let values: Vec<_> = (0..2048).map(|i| (i % 251) as u8).collect();
    let x = tensor(&device, &values, &shape)?;
    let start = buffer.device_ptr_mut(device.stream()).0 as *mut u8;
    // SAFETY: the layout is within the buffer, which nothing else uses.
    let mut apart =
        unsafe { ViewMut::from_raw_parts(&device, start, shape, [far as isize, 32, 1]) }?;
    x.add_into(0, &mut apart)?;
    assert_eq!(
        device.stream().clone_dtoh(&buffer.slice(far..))?,
        values[1024..]
    );
    for (order, step, kind) in [
        ([0, 1, 2], 1, "rows"),
        ([0, 2, 1], 1, "tiles"),
        ([0, 1, 2], -1, "strided"),
    ] {
        let (name, found) = launched(|| {
            apart
                .view()
                .permute(order)?
                .slice_axis(2, .., step)?
                .cast::<u8>()
        })?;
        assert_eq!(name, kind);
        assert_eq!(found, x.permute(order)?.slice_axis(2, .., step)?.to_vec()?);
    }
    Ok(())
}
