//! Runs a small call on plain runs of elements, for which planning would cost more than the work.

use super::isa::Isa;
use super::runner::Runner;
use crate::Device;
use crate::call::{Argument, Destination, Given, Target};
use crate::element::{from_number, with_element};
use crate::kernel::Description;
use crate::lanes::{MAX_LANES, Stream};
use crate::layout::Layout;
use crate::operand::{Erased, Place};
use arrayvec::ArrayVec;
use opsmith_lang::form::Form;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// The most elements. Even a costly op isn't worth threads at this size.
const MOST_ELEMENTS: usize = 4096;
/// The most arguments and results together.
const MOST_OPERANDS: usize = 16;
const MOST_SCALARS: usize = 2;

/// Runs the call and returns true, if all its tensors are row-major, of one shape and of the kernel's
/// own types. Otherwise it writes nothing, and leaves the planner to run the call or to say what is wrong.
///
/// Inlined, all but the comparison of layouts is decided when the caller is compiled.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn run<D: Device>(
    description: &'static Description,
    args: &[Argument<'_, D>],
    targets: &mut [Target<'_, D>],
) -> bool {
    if args.len() + targets.len() > MOST_OPERANDS {
        return false;
    }
    let first = match (&args[0].0, &targets.last().map(|target| &target.0)) {
        (Given::Operand(Erased::Tensor(place)), _) | (_, Some(Destination::Existing(place))) => {
            *place
        }
        _ => return false,
    };
    let (Some(count @ 1..=MOST_ELEMENTS), Ok(isa)) = (run_length(first.layout), Isa::current())
    else {
        return false;
    };

    let (mut streams, mut params) = (
        ArrayVec::<Stream, MOST_OPERANDS>::new(),
        ArrayVec::<Number, MOST_OPERANDS>::new(),
    );
    let mut vectors = [MaybeUninit::<[u64; MAX_LANES]>::uninit(); MOST_SCALARS];
    let mut vectors = vectors.iter_mut();
    for arg in args {
        let input = match arg.0 {
            Given::Param(value) => {
                params.push(value);
                continue;
            }
            Given::Operand(Erased::Tensor(place)) => {
                stream(place, first.layout, description.inputs[streams.len()])
            }
            Given::Target(position) => match targets[position].0 {
                Destination::Existing(place) => {
                    stream(place, first.layout, description.inputs[streams.len()])
                }
                _ => None,
            },
            // A scalar's gradient is a sum.
            Given::Operand(Erased::Scalar(value)) if description.form != Form::Backward => vectors
                .next()
                .map(|vector| splat(vector, description.inputs[streams.len()], value)),
            _ => None,
        };
        let Some(input) = input else { return false };
        streams.push(input);
    }
    if (description.unmet)(&params).is_some()
        || (streams.len(), targets.len()) != (description.inputs.len(), description.outputs.len())
    {
        return false;
    }
    for (target, &dtype) in targets.iter_mut().zip(description.outputs) {
        let output = match &mut target.0 {
            Destination::Existing(place) => stream(*place, first.layout, dtype),
            Destination::New(slot) => slot
                .allocate_like(first.device, first.layout, dtype)
                .map(|address| Stream::new(address.0, true)),
            Destination::Skipped => None,
        };
        let Some(output) = output else { return false };
        streams.push(output);
    }
    // SAFETY: each stream is a vector of a scalar, or a borrowed run of `count` elements of its type.
    unsafe { Runner::new(isa, description, &params).run(&streams, count) };
    true
}

/// A tensor's elements, if they are of `dtype` and laid out as `run` is.
#[inline(always)]
fn stream<D>(place: Place<'_, D>, run: &Layout, dtype: DType) -> Option<Stream> {
    let first = place
        .address
        .0
        .wrapping_offset(place.layout.offset() * dtype.size() as isize);
    (place.dtype == dtype && is_alike(place.layout, run)).then_some(Stream::new(first, true))
}

/// The number of elements, if they are one row-major run.
#[inline(always)]
fn run_length(layout: &Layout) -> Option<usize> {
    let mut axes = layout.shape().iter().zip(layout.strides()).rev();
    axes.try_fold(1, |length, (&size, &stride)| {
        (size == 1 || stride == length as isize).then_some(length * size)
    })
}

/// Whether two layouts differ only in their offsets. Comparing slices would call `memcmp`.
#[inline(always)]
fn is_alike(layout: &Layout, other: &Layout) -> bool {
    let axes = |layout| Layout::shape(layout).iter().zip(Layout::strides(layout));
    std::ptr::eq(layout, other)
        || (layout.shape().len() == other.shape().len()
            && axes(layout)
                .zip(axes(other))
                .all(|(own, other)| own == other))
}

#[inline(always)]
fn splat(vector: &mut MaybeUninit<[u64; MAX_LANES]>, dtype: DType, value: Number) -> Stream {
    // SAFETY: the vector has the room and the alignment for any dtype.
    with_element!(dtype, T => unsafe { vector.as_mut_ptr().cast::<[T; MAX_LANES]>().write([from_number(value); MAX_LANES]) });
    Stream::new(vector.as_mut_ptr().cast(), false)
}
