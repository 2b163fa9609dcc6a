//! Calls that reduce, in each way of sharing out their rows.
// Within a function, an op's generated tests aren't run.
#![allow(unnameable_test_items, dead_code)]

use crate::common::{assert_same, is_within_tolerance, tensor, vector};
use crate::devices::{edited, minimal, near_one, poor, with_f64};
use opsmith::prelude::*;
use opsmith::{Cpu, Result, Wgpu};

/// Shapes, each with the axis of its rows, on both sides of each change of team, of run and of number of dispatches.
fn edges() -> impl Iterator<Item = ([usize; 2], isize)> {
    let along = [
        0, 1, 2, 3, 4, 5, 8, 9, 512, 513, 1024, 1025, 8191, 8192, 8193, 16_385,
    ];
    let across = [0, 2, 4, 5, 32, 33, 255, 256, 257, 513];
    let others = [([257, 3], 1), ([0, 5], 1), ([2048, 3], 0), ([2049, 3], 0)];
    let along = along.map(|length| ([3, length], 1));
    let across = across.map(|length| ([length, 33], 0));
    along.into_iter().chain(across).chain(others)
}

/// A shape for one dispatch and one for several, along memory and across it.
const REGIMES: [([usize; 2], isize); 4] =
    [([70, 5], 1), ([2, 8200], 1), ([9, 33], 0), ([300, 17], 0)];

/// The same tensor on the CPU and on the device.
fn pair<T: Element>(
    device: &Wgpu,
    shape: &[usize],
    mut draw: impl FnMut(&mut fastrand::Rng) -> T,
) -> Result<(Tensor<T>, Tensor<T, Wgpu>)> {
    let count = shape.iter().product();
    let mut random = fastrand::Rng::with_seed(count as u64);
    let elements: Vec<_> = (0..count).map(|_| draw(&mut random)).collect();
    Ok((
        tensor(&Cpu, &elements, shape)?,
        tensor(device, &elements, shape)?,
    ))
}

fn float(random: &mut fastrand::Rng) -> f32 {
    near_one(random, 2)
}

#[track_caller]
fn assert_near<T: Element + Into<f64>>(
    found: &Tensor<T, Wgpu>,
    expected: &Tensor<T>,
) -> Result<()> {
    assert_eq!(found.shape(), expected.shape());
    for (position, (&a, &b)) in found.to_vec()?.iter().zip(&expected.to_vec()?).enumerate() {
        let is_near = is_within_tolerance(a.into(), b.into());
        assert!(
            is_near,
            "{a:?} for {b:?}, at {position} of {:?}",
            found.shape()
        );
    }
    Ok(())
}

/// Whether sums whose terms cancel have the CPU's bits, which only its order gives.
fn sums_agree(device: &Wgpu, shape: [usize; 2], axis: isize) -> Result<bool> {
    let (host, x) = pair(device, &shape, |random| near_one(random, 12))?;
    let bits = |sums: Vec<f32>| Vec::from_iter(sums.into_iter().map(f32::to_bits));
    Ok(bits(x.sum(axis)?.to_vec()?) == bits(host.sum(axis)?.to_vec()?))
}

#[test]
fn a_sum_has_the_order_of_the_cpus() -> Result<()> {
    let device = or_skip!(minimal());
    // The last has so many parts that their results are cut into parts again.
    for (shape, axis) in edges().chain([([65_537, 17], 0)]) {
        assert!(sums_agree(&device, shape, axis)?, "{shape:?} along {axis}");
    }
    assert_same(&vector(&device, &[-0.0_f32; 5])?.sum(0)?.to_vec()?, &[-0.0]);
    Ok(())
}

#[test]
fn planted_faults_are_caught() -> Result<()> {
    type Edit = fn(String) -> String;
    let faults: [(Edit, usize); 3] = [
        // Every term is added, but a run is no longer of neighbours.
        (
            |source| {
                source.replace(
                    "start + turn",
                    "start - team.lane * (run - 1u) + turn * lanes",
                )
            },
            1024,
        ),
        (
            |source| source.replace("width < lanes", "width < min(lanes, 128u)"),
            513,
        ),
        (
            |source| source.replace("(position * args.count + row)", "(position + row)"),
            8193,
        ),
    ];
    for (edit, length) in faults {
        let device = or_skip!(edited(edit));
        assert!(sums_agree(&device, [8, 4], 1)?);
        assert!(!sums_agree(&device, [8, length], 1)?);
    }
    Ok(())
}

#[test]
fn every_pass_sees_the_earlier_ones() -> Result<()> {
    let device = or_skip!(minimal());
    for (shape, axis) in edges() {
        let (host, mut x) = pair(&device, &shape, float)?;
        assert_near(&x.logsumexp(axis)?, &host.logsumexp(axis)?)?;
        x.softmax_assign(axis)?;
        assert_near(&x.mul(1e4)?, &host.softmax(axis)?.mul(1e4)?)?;
    }
    Ok(())
}

#[test]
fn any_layout_and_format_will_do() -> Result<()> {
    let device = or_skip!(minimal());
    for shape in [[3, 4, 5], [130, 2, 67]] {
        let (host, x) = pair(&device, &shape, |random| bf16::from_f32(float(random)))?;
        let mut out = Tensor::<bf16, _>::zeros_on(&device, [3, shape[1], 1])?;
        x.flip(2)?
            .sum_into([0, 2], out.view_mut().slice_axis(0, 1..2, 1)?.flip(1)?)?;
        let sums = host.flip(2)?.sum([0, 2])?.flip(1)?.to_vec()?;
        let zeros = vec![bf16::ZERO; shape[1]];
        assert_eq!(out.to_vec()?, [&zeros[..], &sums, &zeros].concat());
    }
    let one = vector(&device, &[0.5_f32])?;
    assert_eq!(one.broadcast_to([2, 9001])?.sum(1)?.to_vec()?, [4500.5; 2]);
    Ok(())
}

#[test]
fn integers_wrap_and_have_extremes() -> Result<()> {
    #[op]
    fn summary<T: Int>(x: T, row: Row) -> (PerRow<T>, PerRow<T>, PerRow<T>) {
        (row.sum(x), row.max(x), row.min(x))
    }
    let device = or_skip!(minimal());
    macro_rules! check {
        ($($ty:ident)*) => {$(
            for (shape, axis) in REGIMES.into_iter().chain([([2, 0], 1)]) {
                let (host, x) = pair(&device, &shape, |random| random.$ty(..))?;
                let (found, expected) = (x.summary(axis)?, host.summary(axis)?);
                assert_eq!(found.0.to_vec()?, expected.0.to_vec()?);
                assert_eq!(found.1.to_vec()?, expected.1.to_vec()?);
                assert_eq!(found.2.to_vec()?, expected.2.to_vec()?);
            }
        )*};
    }
    check!(i8 u32 i64);
    Ok(())
}

#[test]
fn a_value_for_each_row_is_updated_once() -> Result<()> {
    #[op]
    fn shifted(x: &mut i32, shift: &mut PerRow<i32>, row: Row) {
        *x += *shift + row.position() as i32;
        *shift += row.max(*x);
    }
    let device = or_skip!(minimal());
    for (shape, axis) in REGIMES {
        let mut kept = shape;
        kept[axis as usize] = 1;
        let (mut host, mut x) = pair(&device, &shape, |random| random.i32(..))?;
        let (mut host_shift, mut shift) = pair(&device, &kept, |random| random.i32(..))?;
        x.shifted(&mut shift, axis)?;
        host.shifted(&mut host_shift, axis)?;
        assert_eq!(
            (x.to_vec()?, shift.to_vec()?),
            (host.to_vec()?, host_shift.to_vec()?)
        );
    }
    Ok(())
}

#[test]
fn later_stages_read_statistics_of_any_dtype() -> Result<()> {
    #[op]
    #[backward(x = 0.0, weight = {
        let (byte, short, wide) = (row.max(x as u8), row.min(x as i16), row.max(row.position() + x as u64));
        if row.sum(x) > 0.0 { (x + byte as f32) * short as f32 } else { (x + wide as f32) * row.max(x) }
    })]
    fn mixed(x: f32, weight: f32, row: Row) -> f32 {
        x * weight + row.sum(x)
    }
    let device = or_skip!(minimal());
    for ([rows, length], _) in REGIMES {
        let (host, x) = pair(&device, &[rows, length], |random| random.i8(..) as f32)?;
        let (host_weight, weight) = pair(&device, &[length], float)?;
        let expected = host.mixed_backward(&host_weight, 1, 1.0)?.1;
        assert_same(
            &x.mixed_backward(&weight, 1, 1.0)?.1.to_vec()?,
            &expected.to_vec()?,
        );
    }
    Ok(())
}

#[test]
fn only_the_rows_that_need_it_take_a_guarded_pass() -> Result<()> {
    let device = or_skip!(minimal());
    for (shape, axis) in REGIMES {
        let mut is_first = true;
        let overflows_once = |random: &mut _| {
            float(random)
                * if std::mem::take(&mut is_first) {
                    1e25
                } else {
                    1.0
                }
        };
        let (host, x) = pair(&device, &shape, overflows_once)?;
        let (host_weight, weight) = pair(&device, &shape[1..], float)?;
        let found = x.rms_norm_backward(&weight, axis, 1e-5, 0.25)?;
        let expected = host.rms_norm_backward(&host_weight, axis, 1e-5, 0.25)?;
        assert_near(&found.0, &expected.0)?;
        assert_near(&found.1, &expected.1)?;
    }
    Ok(())
}

#[test]
fn doubles_are_reduced_as_doubles() -> Result<()> {
    let device = or_skip!(with_f64());
    for (shape, axis) in REGIMES {
        let (host, x) = pair(&device, &shape, |random| random.f64() - 0.5)?;
        assert_same(&x.sum(axis)?.to_vec()?, &host.sum(axis)?.to_vec()?);
        assert_same(&x.amin(axis)?.to_vec()?, &host.amin(axis)?.to_vec()?);
    }
    Ok(())
}

#[test]
fn hard_rows_are_right_on_a_poor_adapter() -> Result<()> {
    const INF: f32 = f32::INFINITY;
    let device = or_skip!(poor());
    let row = |elements: &[f32]| vector(&device, elements);
    let check =
        |found: Tensor<f32, Wgpu>, expected: &[f32]| assert_near(&found, &vector(&Cpu, expected)?);

    let masked = |first, last: f32| [vec![first; 4096], vec![last; 2]].concat();
    check(row(&masked(-INF, 0.0))?.softmax(0)?, &masked(0.0, 0.5))?;
    check(row(&[-INF, f32::NAN])?.softmax(0)?, &[f32::NAN; 2])?;
    let zeros = Tensor::<bf16, _>::zeros_on(&device, [512])?;
    assert_eq!(
        zeros.softmax(0)?.to_vec()?,
        [bf16::from_f32(1.0 / 512.0); 512]
    );
    let mut long = vec![-17.0; 1 << 20];
    long[0] = 0.0;
    let first = 1.0 / (1.0 + f64::from((1 << 20) - 1) * (-17.0_f64).exp());
    assert!(is_within_tolerance(
        row(&long)?.softmax(0)?.to_vec()?[0].into(),
        first
    ));

    check(
        row(&[1e8, 1e8])?.log_softmax(0)?,
        &[-std::f32::consts::LN_2; 2],
    )?;
    check(row(&[0.0, -20.0])?.logsumexp(0)?.mul(1e9)?, &[2.061_153_7])?;
    check(row(&[-INF; 3])?.logsumexp(0)?, &[-INF])?;
    check(row(&[1e8, 1e8])?.logsumexp_backward(0, 1.0)?, &[0.5; 2])?;
    let class = |class: i64| vector(&device, &[class]);
    check(
        row(&[20.0, 0.0])?.cross_entropy(&class(0)?, 0)?.mul(1e9)?,
        &[2.061_153_7],
    )?;
    check(
        row(&[-INF; 2])?.cross_entropy_backward(&class(-1)?, 0, 1.0)?,
        &[0.0; 2],
    )?;

    let far = row(&[0.0, 1.0, 2.0, 3.0].map(|x| 1e7 + x))?;
    check(far.var(0, 0.0)?, &[1.25])?;
    check(
        far.layer_norm(1.0, 0.0, 0, 0.0)?,
        &[-1.5, -0.5, 0.5, 1.5].map(|x| x / 1.25_f32.sqrt()),
    )?;
    check(
        row(&[3e19, -4e19])?.rms_norm(1.0, 0, 0.0)?,
        &[0.848_528_1, -1.131_370_8],
    )?;
    let halves = vector(&device, &[f16::from_f32(300.0); 2])?;
    assert_eq!(halves.rms_norm(1.0, 0, 0.0)?.to_vec()?, [f16::ONE; 2]);
    check(row(&[3e38, 3e38])?.mean(0)?, &[3e38])?;
    assert_eq!(row(&[3.0, f32::NAN, 1.0, 5.0])?.argmax(0)?.to_vec()?, [1]);
    assert_eq!(row(&[-INF; 3])?.argmax(0)?.to_vec()?, [0]);
    assert_same(&row(&[-0.0, 0.0, -0.0])?.amax(0)?.to_vec()?, &[0.0]);
    Ok(())
}

#[test]
fn a_refusal_in_a_later_stage_leaves_every_output() -> Result<()> {
    #[op]
    #[backward(x = dy, weight = {
        let (mut left, mut state) = (row.max(x) as u32, x as u32);
        while left > 0 {
            (left, state) = (left - 1, 5 * state + 1);
        }
        (state >> 16) as f32
    })]
    fn stirred(x: f32, weight: f32, row: Row) -> f32 {
        x * weight + row.max(x)
    }
    let device = or_skip!(minimal());
    for steps in [100.0, 200_000.0] {
        // So many that the invocation whose loop is cut has a team of several subgroups.
        let mut elements = [3.0; 600];
        elements[401] = steps;
        let x = tensor(&device, &elements, &[300, 2])?;
        let weight = vector(&device, &[1.0_f32; 2])?;
        let (mut dx, mut dweight) = (x.mul(0.0)?, weight.mul(0.0)?);
        match x.stirred_backward_into(
            &weight,
            1,
            1.0,
            Some(dx.view_mut()),
            Some(dweight.view_mut()),
        ) {
            Ok(()) => {
                let expected = tensor(&Cpu, &elements, &[300, 2])?.stirred_backward(
                    &vector(&Cpu, &[1.0; 2])?,
                    1,
                    1.0,
                )?;
                assert_near(&dx, &expected.0)?;
                assert_near(&dweight, &expected.1)?;
            }
            Err(error) => {
                assert!(
                    steps > 100.0 && error.to_string().contains("too many steps"),
                    "{error}"
                );
                assert_eq!(
                    (dx.to_vec()?, dweight.to_vec()?),
                    (vec![0.0; 600], vec![0.0; 2])
                );
            }
        }
    }
    Ok(())
}

/// An elementwise shader would have room for these loops, but here an invocation takes more elements.
#[test]
fn a_long_run_of_loops_is_right_or_refused() -> Result<()> {
    #[op]
    fn stirred_sum(x: u32, row: Row) -> PerRow<u32> {
        let mut state = x;
        for _ in 0..2500 {
            state = 5 * state + 1;
        }
        row.sum(state)
    }
    let device = or_skip!(minimal());
    for length in [100, 8192] {
        let stirred = (0..2500).fold(7_u32, |state, _| state.wrapping_mul(5).wrapping_add(1));
        match vector(&device, &vec![7_u32; length])?.stirred_sum(0) {
            Ok(sum) => assert_eq!(sum.to_vec()?, [stirred.wrapping_mul(length as u32)]),
            Err(error) => assert!(
                length > 100 && error.to_string().contains("too many steps"),
                "{error}"
            ),
        }
    }
    Ok(())
}

#[test]
#[ignore = "slow on a software adapter"]
fn more_workgroups_than_one_axis_takes_all_run() -> Result<()> {
    let device = or_skip!(minimal());
    let rows = 65_535 * 256 + 1;
    let sums = vector(&device, &[3_u32])?.broadcast_to([rows, 2])?.sum(1)?;
    assert!(sums.into_vec()? == vec![6; rows]);
    Ok(())
}
