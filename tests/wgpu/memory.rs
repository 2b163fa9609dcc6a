//! Elements that share a word, operands that share a buffer, and threads that share the device.

use crate::common::{tensor, vector};
use crate::devices::minimal;
use opsmith::Result;
use opsmith::prelude::*;

#[op]
fn positions(x: u8, #[index] i: u64) -> u64 {
    i << 32 | x as u64
}

#[test]
fn any_run_of_bytes_leaves_its_neighbours() -> Result<()> {
    let device = or_skip!(minimal());
    for (start, length) in (0..5).flat_map(|start| (0..10).map(move |length| (start, length))) {
        let mut expected: Vec<_> = (0..start + length + length % 3)
            .map(|at| at as u8)
            .collect();
        let mut x = vector(&device, &expected)?;
        x.view_mut()
            .slice_axis(0, start..start + length, 1)?
            .bitwise_not_assign()?;
        expected[start..start + length]
            .iter_mut()
            .for_each(|byte| *byte = !*byte);
        assert_eq!(x.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn one_half_of_a_buffer_is_written_from_the_other() -> Result<()> {
    let device = or_skip!(minimal());
    let halves = |values: [f32; 6]| values.map(f16::from_f32);
    let mut x = tensor(&device, &halves([1.0, 2.0, 3.0, 4.0, 5.0, 6.0]), &[3, 2])?;
    let (mut even, mut odd) = x.view_mut().split_at(1, 1)?;
    even.add_assign(&odd)?;
    even.neg_into(&mut odd)?;
    assert_eq!(x.to_vec()?, halves([3.0, -3.0, 7.0, -7.0, 11.0, -11.0]));
    Ok(())
}

#[test]
fn the_index_needs_no_feature() -> Result<()> {
    let device = or_skip!(minimal());
    let mut out = Tensor::zeros_on(&device, [2, 2])?;
    let x = tensor(&device, &[5_u8, 6, 7, 8], &[2, 2])?;
    x.positions_into(out.view_mut().flip(0)?.t())?;
    assert_eq!(out.to_vec()?, [1 << 32 | 6, 3 << 32 | 8, 5, 2 << 32 | 7]);
    Ok(())
}

#[test]
fn threads_write_interleaved_bytes() -> Result<()> {
    let device = or_skip!(minimal());
    let mut x = Tensor::<u8, _>::zeros_on(&device, [1000, 3])?;
    let (first, rest) = x.view_mut().split_at(1, 1)?;
    let (second, third) = rest.split_at(1, 1)?;
    let work = |mut column: ViewMut<u8, _>, step: u8| -> Result<()> {
        for turn in 1..=30 {
            column.add_assign(step)?;
            assert_eq!(column.to_vec()?, [turn * step; 1000]);
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let columns = [(first, 1), (second, 2), (third, 3)];
        let threads = columns.map(|(column, step)| scope.spawn(move || work(column, step)));
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(x.to_vec()?, [30, 60, 90].repeat(1000));
    Ok(())
}
