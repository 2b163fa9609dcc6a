//! The shaders of large calls, which move whole vectors where the layout allows, against the CPU.

use crate::common::{assert_same, tensor, vector};
use crate::devices::{edited, specialising};
use opsmith::prelude::*;
use opsmith::{Result, Wgpu};
use std::cell::RefCell;

thread_local! {
    static SOURCES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

fn record(source: String) -> String {
    SOURCES.with_borrow_mut(|sources| sources.push(source.clone()));
    source
}

fn recording() -> Option<Wgpu> {
    specialising(record)
}

/// The one shader that `call` compiles.
fn shader<T>(call: impl FnOnce() -> Result<T>) -> Result<String> {
    SOURCES.take();
    call()?;
    let [source] = <[String; 1]>::try_from(SOURCES.take()).expect("one new shader");
    Ok(source)
}

#[test]
fn a_large_call_has_vectors_where_it_can_and_no_atomics_on_whole_words() -> Result<()> {
    let device = or_skip!(edited(record));
    let x = Tensor::<f32, _>::zeros_on(&device, [128, 128])?;
    let halves = Tensor::<bf16, _>::zeros_on(&device, [128 * 128 + 3])?;
    for source in [
        shader(|| x.add(&x))?,
        shader(|| x.add(x.index_axis(0, 1)?))?,
        shader(|| x.add(x.slice_axis(1, 1..2, 1)?))?,
        shader(|| halves.add(1.0))?,
    ] {
        assert!(
            source.contains("read_write> out0: array<vec4<u32>>"),
            "{source}"
        );
        assert!(!source.contains("atomic"), "{source}");
    }
    let source = shader(|| x.add(x.t()))?;
    assert!(
        source.contains("read_write> out0: array<f32>") && !source.contains("atomic"),
        "{source}"
    );
    Ok(())
}

/// Every length around a piece, from every start within two, written in place in the middle of a tensor.
fn runs<T: Num>(device: &Wgpu, number: fn(usize) -> T) -> Result<()> {
    let values: Vec<_> = (0..80).map(number).collect();
    for start in [0, 1, 4, 8, 16, 32] {
        for length in (1..=18).chain([31, 33, 48]) {
            fn doubled<T: Num, D: Device>(
                device: &D,
                values: &[T],
                run: [usize; 2],
            ) -> Result<Vec<T>> {
                let (mut x, y) = (vector(device, values)?, vector(device, &values[..run[1]])?);
                x.view_mut()
                    .slice_axis(0, run[0]..run[0] + run[1], 1)?
                    .add_assign(&y)?;
                x.into_vec()
            }
            let run = [start, length];
            assert_same(
                &doubled(device, &values, run)?,
                &doubled(&Cpu, &values, run)?,
            );
        }
    }
    Ok(())
}

#[test]
fn a_run_of_any_width_leaves_its_neighbours() -> Result<()> {
    let device = or_skip!(recording());
    runs(&device, |at| at as i8 - 40)?;
    runs(&device, |at| bf16::from_f32(at as f32))?;
    runs(&device, |at| at as f32 / 4.0)?;
    runs(&device, |at| (at as i64 - 40) << 31)
}

#[op]
#[no_grad]
fn mixed(x: f16, is_kept: bool, y: u64, #[param] step: u8, #[index] i: u64) -> (u8, f32) {
    ((y + i) as u8 + step, if is_kept { x } else { 0.5 })
}

/// Whole rows, a broadcast row and a broadcast column, in rows that are padded or reversed.
fn rows<D: Device>(device: &D, columns: usize) -> Result<(Vec<u8>, Vec<f32>)> {
    let x: Vec<_> = (0..5 * 32).map(|at| f16::from_f32(at as f32)).collect();
    let is_kept: Vec<_> = (0..columns).map(|at| at % 3 != 1).collect();
    let (x, is_kept) = (tensor(device, &x, &[5, 32])?, vector(device, &is_kept)?);
    let y = tensor(device, &[9_u64, 70, 1 << 40, 3, 200], &[5, 1])?;
    let mut bytes = tensor(device, &[7_u8; 5 * 32], &[5, 32])?;
    let mut floats = Tensor::zeros_on(device, [5, columns])?;
    let written = bytes.view_mut().slice_axis(1, 8..8 + columns, 1)?.flip(0)?;
    x.slice_axis(1, 4..4 + columns, 1)?
        .mixed_into(&is_kept, &y, 3, written, &mut floats)?;
    Ok((bytes.into_vec()?, floats.into_vec()?))
}

#[test]
fn rows_of_mixed_widths_with_broadcasts_and_an_index() -> Result<()> {
    let device = or_skip!(recording());
    for columns in [12, 13] {
        assert_eq!(rows(&device, columns)?, rows(&Cpu, columns)?);
    }
    let has_pieces = |source: &&String| source.contains("op `mixed`") && source.contains("_words");
    assert_eq!(SOURCES.take().iter().filter(has_pieces).count(), 1);
    Ok(())
}

#[test]
fn a_long_body_takes_its_lanes_in_turn() -> Result<()> {
    let device = or_skip!(recording());
    let values: Vec<_> = (1..38).map(|at| bf16::from_f32(at as f32)).collect();
    let x = vector(&device, &values)?;
    let mut found = Vec::new();
    let source = shader(|| x.powf(2.0)?.into_vec().map(|squares| found = squares))?;
    assert!(source.contains("for (var lane"));
    assert_same(&found, &Vec::from_iter(values.iter().map(|x| x * x)));
    Ok(())
}

#[op]
#[domain(x = 1..=100)]
fn trailing(x: u32) -> u32 {
    let (mut rest, mut zeros) = (x, 0);
    while rest & 1 == 0 {
        (rest, zeros) = (rest >> 1, zeros + 1);
    }
    zeros
}

#[test]
fn a_while_never_sees_what_is_beyond_the_end() -> Result<()> {
    let device = or_skip!(recording());
    let x = vector(&device, &[8_u32, 5, 0, 0])?;
    assert_eq!(x.slice_axis(0, ..2, 1)?.trailing()?.to_vec()?, [3, 0]);
    assert!(
        SOURCES
            .take()
            .iter()
            .all(|source| !source.contains("_words"))
    );
    Ok(())
}
