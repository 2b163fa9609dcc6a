//! Runs a small call on plain runs of elements, for which planning would cost more than the work.

use super::isa::Isa;
use super::runner::Runner;
use crate::Device;
use crate::call::{Argument, Destination, Given, Target};
use crate::element::{from_number, with_element};
use crate::kernel::Description;
use crate::lanes::{MAX_LANES, Stream};
use crate::operand::{Erased, Place};
use crate::small_run::SmallRun;
use opsmith_lang::form::Form;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// The most arguments and results together.
const MOST_OPERANDS: usize = 16;

type Vector = MaybeUninit<[u64; MAX_LANES]>;

/// Runs the call and returns true, if all its tensors are small, row-major, of one shape and of the
/// kernel's own types. Otherwise it writes nothing, and the planner runs the call or says what is wrong.
///
/// Once its short loops are unrolled in the caller, little is left but a comparison for each tensor.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn run<D: Device>(
    description: &'static Description,
    args: &[Argument<'_, D>],
    targets: &mut [Target<'_, D>],
) -> bool {
    let first = match (&args[0].0, targets.last().map(|target| &target.0)) {
        (Given::Operand(Erased::Tensor(place)), _) | (_, Some(Destination::Existing(place))) => {
            *place
        }
        _ => return false,
    };
    let (Some(run), Some(isa), ..=MOST_OPERANDS) = (
        first.layout.small_run(),
        Isa::chosen(),
        args.len() + targets.len(),
    ) else {
        return false;
    };
    let mut streams = [MaybeUninit::uninit(); MOST_OPERANDS];
    let mut params = [MaybeUninit::uninit(); MOST_OPERANDS];
    let mut vector = Vector::uninit();
    let (mut inputs, mut param_count, mut scalars, mut fits) = (0, 0, 0, true);
    for arg in args {
        match (&arg.0, arg.place(targets)) {
            (Given::Param(value), _) => {
                params[param_count].write(*value);
                param_count += 1;
                continue;
            }
            (_, Some(place)) => {
                fits &= open(&mut streams[inputs], place, run, description.inputs[inputs])
            }
            (Given::Operand(Erased::Scalar(value)), _) => {
                streams[inputs].write(splat(&mut vector, description.inputs[inputs], *value));
                scalars += 1;
            }
            _ => fits = false,
        }
        inputs += 1;
    }
    // There is one vector for scalars, and a scalar's gradient is a sum.
    fits &= scalars <= usize::from(description.form != Form::Backward);
    fits &= (inputs, targets.len()) == (description.inputs.len(), description.outputs.len());
    // SAFETY: so many were written.
    let params = unsafe { std::slice::from_raw_parts(params.as_ptr().cast(), param_count) };
    if !fits || (description.unmet)(params).is_some() {
        return false;
    }
    for (output, target) in targets.iter_mut().enumerate() {
        let (stream, dtype) = (&mut streams[inputs + output], description.outputs[output]);
        fits &= match &mut target.0 {
            Destination::Existing(place) => open(stream, *place, run, dtype),
            Destination::New(slot) => slot
                .allocate_like(first, dtype)
                .map(|address| stream.write(Stream::new(address.0, true)))
                .is_some(),
            Destination::Skipped => false,
        };
    }
    if fits {
        // SAFETY: each stream was written, with a vector of a scalar or a borrowed run of its type and of this count.
        unsafe {
            let streams =
                std::slice::from_raw_parts(streams.as_ptr().cast(), inputs + targets.len());
            Runner::new(isa, description, params).run(streams, run.count());
        }
    }
    fits
}

/// Points a stream at a tensor, and tells whether that is such a run, of this dtype.
#[inline(always)]
fn open<D>(
    stream: &mut MaybeUninit<Stream>,
    place: Place<'_, D>,
    run: SmallRun,
    dtype: DType,
) -> bool {
    let bytes = place.layout.offset() * place.dtype.size() as isize;
    stream.write(Stream::new(place.address.0.wrapping_offset(bytes), true));
    place.dtype == dtype && place.layout.small_run() == Some(run)
}

#[inline(never)]
fn splat(vector: &mut Vector, dtype: DType, value: Number) -> Stream {
    // SAFETY: the vector has the room and the alignment for any dtype.
    with_element!(dtype, T => unsafe { vector.as_mut_ptr().cast::<[T; MAX_LANES]>().write([from_number(value); MAX_LANES]) });
    Stream::new(vector.as_mut_ptr().cast(), false)
}
