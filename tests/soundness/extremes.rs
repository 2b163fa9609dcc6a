//! Extreme shapes, strides, offsets and indices at every constructor and view method, against the model.
//!
//! Each element of the buffer is its own place, so a view that is accepted shows where it reads.

use crate::model::{Model, Step, count};
use fastrand::Rng;
use opsmith::Result;
use opsmith::prelude::*;
use std::collections::HashSet;
use std::ops::Bound;

const LENGTH: usize = 60;
const SEEDS: u64 = 6000;
/// A view with more elements is only sampled.
const ENUMERABLE: usize = 256;
/// No allocation has this many elements.
const UNALLOCATABLE: usize = 1 << 58;

const TOP: usize = isize::MAX as usize;
const HUGE: [usize; 10] = [
    1 << 31,
    1 << 32,
    (1 << 32) + 1,
    1 << 61,
    1 << 62,
    TOP - 1,
    TOP,
    TOP + 1,
    usize::MAX - 1,
    usize::MAX,
];

/// Mostly up to `usual`, and sometimes extreme.
fn unsigned(random: &mut Rng, usual: usize) -> usize {
    match random.u8(..16) {
        0 => HUGE[random.usize(..HUGE.len())],
        1 => 0,
        2 => usual,
        _ => random.usize(usual.min(1)..=usual),
    }
}

fn signed(random: &mut Rng, usual: usize) -> isize {
    (unsigned(random, usual) as isize).wrapping_mul(if random.u8(..3) == 0 { -1 } else { 1 })
}

fn shape(random: &mut Rng) -> Vec<usize> {
    let mut shape: Vec<_> = (0..random.usize(..5))
        .map(|_| unsigned(random, 4))
        .collect();
    if random.u8(..12) == 0 {
        shape.resize(random.usize(15..=17), 1);
        random.shuffle(&mut shape);
    }
    shape
}

/// A step that usually suits `old`.
fn step(random: &mut Rng, old: &[usize]) -> Step {
    let axis = unsigned(random, old.len().max(1)).wrapping_sub(1);
    let size = old.get(axis).copied().unwrap_or(1);
    let mut bound = || match random.u8(..4) {
        0 => Bound::Included(unsigned(random, size)),
        1 => Bound::Excluded(unsigned(random, size)),
        _ => Bound::Unbounded,
    };
    let range = (bound(), bound());
    let spoil = |random: &mut Rng, mut items: Vec<usize>| {
        if random.u8(..6) == 0 {
            let at = random.usize(..=items.len());
            let end = items.len().min(at + random.usize(..2));
            items.splice(at..end, [unsigned(random, 3)]);
        }
        items
    };
    match random.u8(..10) {
        0 | 1 => Step::Slice(axis, range, signed(random, 3)),
        2 => Step::Index(axis, unsigned(random, size).wrapping_sub(random.usize(..2))),
        3 => Step::Split(axis, unsigned(random, size), random.bool()),
        4 => Step::Flip(axis),
        5 => Step::Transpose,
        6 => {
            let mut axes: Vec<_> = (0..old.len()).collect();
            random.shuffle(&mut axes);
            Step::Permute(spoil(random, axes))
        }
        7 => {
            let mut new: Vec<_> = (0..random.usize(..3)).map(|_| 1).collect();
            new.extend(old);
            for size in new.iter_mut().filter(|size| **size == 1) {
                *size = unsigned(random, 2);
            }
            Step::Broadcast(spoil(random, new))
        }
        _ => {
            let (mut rest, mut new) = (old.iter().product::<usize>(), Vec::new());
            for factor in (0..random.usize(..5)).map(|_| random.usize(1..5)) {
                if rest.is_multiple_of(factor) {
                    rest /= factor;
                    new.push(factor);
                }
            }
            new.insert(random.usize(..=new.len()), rest);
            Step::Reshape(spoil(random, new))
        }
    }
}

/// Takes a step with a `View` or a `ViewMut`, which can't broadcast.
macro_rules! take {
    ($view:expr, $step:expr, $shape:ident => $broadcast:expr) => {
        match $step.clone() {
            Step::Slice(axis, range, step) => $view.slice_axis(axis, range, step),
            Step::Index(axis, index) => $view.index_axis(axis, index),
            Step::Split(axis, at, false) => $view.split_at(axis, at).map(|parts| parts.0),
            Step::Split(axis, at, true) => $view.split_at(axis, at).map(|parts| parts.1),
            Step::Flip(axis) => $view.flip(axis),
            Step::Permute(axes) => $view.permute(axes),
            Step::Transpose => Ok($view.t()),
            Step::Reshape(shape) => $view.reshape(shape),
            Step::Broadcast($shape) => $broadcast,
        }
    };
}

fn numbered(length: usize) -> Vec<i32> {
    (0..length as i32).collect()
}

fn assert_reads(view: &View<i32>, model: &Model, random: &mut Rng) -> Result<()> {
    assert_eq!(view.shape(), model.shape);
    if model.count() <= ENUMERABLE {
        let found: Vec<_> = view.to_vec()?.into_iter().map(i128::from).collect();
        assert_eq!(found, model.places());
        return Ok(());
    }
    assert!(model.count() < UNALLOCATABLE || (view.to_vec().is_err() && view.neg().is_err()));
    for _ in 0..4 {
        let pick = |&size| [0, size - 1, random.usize(..size)][random.usize(..3)] as i128;
        let position: Vec<_> = model.shape.iter().map(pick).collect();
        let mut element = view.view();
        for &index in &position {
            element = element.index_axis(0, index as usize)?;
        }
        assert_eq!(i128::from(element.to_vec()?[0]), model.place(&position));
    }
    Ok(())
}

/// Takes random steps, checking each. Gives those that were accepted, and what they lead to.
fn wander(mut view: View<i32>, mut model: Model, random: &mut Rng) -> Result<Vec<(Step, Model)>> {
    assert_reads(&view, &model, random)?;
    let mut taken = Vec::new();
    for _ in 0..6 {
        let step = step(random, &model.shape);
        println!("  {step:?}");
        let found = take!(view, step, shape => view.broadcast_to(shape));
        match (found, model.after(&step)) {
            (Ok(found), Some(expected)) => {
                assert_reads(&found, &expected, random)?;
                (view, model) = (found, expected.clone());
                taken.push((step, expected));
            }
            (Ok(_), None) => panic!("it should have been refused"),
            (Err(error), Some(expected)) => {
                let is_reshape = matches!(step, Step::Reshape(_));
                let may_need_a_copy = expected.count() > ENUMERABLE || !expected.has_strides();
                assert!(is_reshape && may_need_a_copy, "{error}");
            }
            (Err(_), None) => {}
        }
    }
    Ok(taken)
}

/// Takes the same steps with a `ViewMut`, and adds to each element. Gives the places that should change.
fn write(mut view: ViewMut<i32>, mut model: Model, steps: Vec<(Step, Model)>) -> Result<Vec<i128>> {
    assert!(model.count() <= LENGTH);
    let distinct: HashSet<_> = model.places().into_iter().collect();
    assert_eq!(distinct.len(), model.count());
    for (step, after) in steps {
        (view, model) = (take!(view, step, _shape => break)?, after);
    }
    assert_eq!(view.shape(), model.shape);
    view.add_assign(100).map(|()| model.places())
}

fn assert_written(buffer: &[i32], places: &[i128]) {
    for (place, &found) in (0..).zip(buffer) {
        assert_eq!(
            i128::from(found),
            place + 100 * i128::from(places.contains(&place))
        );
    }
}

/// Runs a check for each seed. It says whether its arguments were accepted, and both must be common.
fn for_each_seed(check: impl Fn(&mut Rng) -> Result<bool>) -> Result<()> {
    let mut accepted = 0;
    for seed in 0..SEEDS {
        print!("seed {seed}: ");
        accepted += u64::from(check(&mut Rng::with_seed(seed))?);
    }
    assert!(
        (SEEDS / 4..SEEDS * 9 / 10).contains(&accepted),
        "{accepted}"
    );
    Ok(())
}

fn strided(random: &mut Rng) -> (Vec<usize>, Vec<isize>, usize) {
    let shape = shape(random);
    let axes = shape.len() + usize::from(random.u8(..40) == 0);
    let mut stride = |_| [signed(random, 2), signed(random, 14)][random.usize(..2)];
    let strides: Vec<_> = (0..axes).map(&mut stride).collect();
    let offset = unsigned(random, LENGTH);
    println!("{shape:?} {strides:?} {offset}");
    (shape, strides, offset)
}

fn is_inside(model: &Model) -> bool {
    model
        .ends()
        .is_none_or(|(low, high)| low >= 0 && high < LENGTH as i128)
}

#[test]
fn a_strided_view_is_accepted_exactly_when_it_stays_in_its_buffer() -> Result<()> {
    for_each_seed(|random| {
        let ((shape, strides, offset), mut buffer) = (strided(random), numbered(LENGTH));
        let Some(model) = Model::strided(&shape, &strides, offset).filter(is_inside) else {
            assert!(View::from_strided(&buffer, &shape, &strides, offset).is_err());
            assert!(ViewMut::from_strided(&mut buffer, &shape, &strides, offset).is_err());
            return Ok(false);
        };
        let view = View::from_strided(&buffer, &shape, &strides, offset)?;
        let steps = wander(view, model.clone(), random)?;
        match ViewMut::from_strided(&mut buffer, &shape, &strides, offset) {
            Ok(view) => write(view, model, steps).map(|places| assert_written(&buffer, &places))?,
            Err(error) => assert!(model.count() > 1 && error.to_string().contains("twice")),
        }
        Ok(true)
    })
}

#[test]
fn a_raw_view_is_accepted_unless_no_memory_could_hold_it() -> Result<()> {
    for_each_seed(|random| {
        let ((shape, strides, offset), mut buffer) = (strided(random), numbered(LENGTH));
        let offset = offset % LENGTH;
        let first = buffer.as_mut_ptr().wrapping_add(offset);
        let model = Model::strided(&shape, &strides, offset);
        let bytes = |(low, high): (i128, i128)| (high - low + 1).saturating_mul(4);
        let is_possible = |model: &Model| model.ends().map_or(0, bytes) <= isize::MAX as i128;
        // SAFETY: each view is of the buffer's own elements, or is one that must be refused.
        unsafe {
            let Some(model) = model.filter(is_possible) else {
                assert!(View::from_raw_parts(&Cpu, first, &shape, &strides).is_err());
                assert!(ViewMut::from_raw_parts(&Cpu, first, &shape, &strides).is_err());
                return Ok(false);
            };
            if is_inside(&model) {
                let view = View::from_raw_parts(&Cpu, first, &shape, &strides)?;
                let steps = wander(view, model.clone(), random)?;
                if let Ok(view) = ViewMut::from_raw_parts(&Cpu, first, &shape, &strides) {
                    let places = write(view, model.clone(), steps)?;
                    assert_written(&buffer, &places);
                }
            }
            let misaligned = View::from_raw_parts(&Cpu, first.byte_add(1), &shape, &strides);
            assert_eq!(misaligned.is_ok(), model.count() == 0);
            Ok(is_inside(&model))
        }
    })
}

#[test]
fn a_row_major_shape_is_accepted_exactly_when_it_fills_its_buffer() -> Result<()> {
    for_each_seed(|random| {
        let shape = shape(random);
        // What a product that wrapped would be taken for.
        let wrapped = shape.iter().copied().fold(1, usize::wrapping_mul);
        let length = wrapped
            .wrapping_add(usize::from(random.u8(..8) == 0))
            .min(LENGTH);
        println!("{shape:?} {length}");
        let mut buffer = numbered(length);
        match count(&shape) {
            Some(count @ ..=ENUMERABLE) => {
                assert_eq!(Tensor::<i32>::zeros(&shape)?.into_vec()?, vec![0; count])
            }
            None | Some(UNALLOCATABLE..) => assert!(Tensor::<i32>::zeros_on(&Cpu, &shape).is_err()),
            Some(_) => {}
        }
        let owned = Tensor::from_vec(buffer.clone(), &shape);
        let reshaped = Tensor::from_vec(buffer.clone(), [length])?.reshape(&shape);
        let Some(model) = Model::row_major(&shape).filter(|model| model.count() == length) else {
            assert!(owned.is_err() && reshaped.is_err());
            assert!(View::from_slice(&buffer, &shape).is_err());
            assert!(ViewMut::from_slice(&mut buffer, &shape).is_err());
            return Ok(false);
        };
        assert_reads(&owned?.view(), &model, random)?;
        assert_reads(&reshaped?.view(), &model, random)?;
        let steps = wander(View::from_slice(&buffer, &shape)?, model.clone(), random)?;
        let places = write(ViewMut::from_slice(&mut buffer, &shape)?, model, steps)?;
        assert_written(&buffer, &places);
        Ok(true)
    })
}
