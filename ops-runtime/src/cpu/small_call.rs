//! Runs a small call on plain runs of elements, for which planning would cost more than the work.

use super::isa::Isa;
use super::runner::Runner;
use super::{Cpu, threads};
use crate::call::argument::{Argument, Destination, Erased, Given, Target};
use crate::call::memory::Place;
use crate::host::float_mode;
use crate::kernel::description::Description;
use crate::lanes::{MAX_LANES, Stream};
use crate::layout::SmallRun;
use opsmith_lang::ir::form::Form;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// The checks are unrolled into every method, so these stop where most ops do.
const MOST_ARGUMENTS: usize = 6;
const MOST_TARGETS: usize = 3;

type Vector = MaybeUninit<[u64; MAX_LANES]>;

/// Runs the call and returns true, if all its tensors are small, row-major, of one shape and of the
/// kernel's own types. Otherwise it writes nothing, and the planner runs the call or says what is wrong.
///
/// It has no loops, so that once it is inlined little is left but a comparison for each tensor.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn run(
    description: &'static Description,
    args: &[Argument<'_, Cpu>],
    targets: &mut [Target<'_, Cpu>],
) -> bool {
    let first = match (&args[0].0, targets.last().map(|target| &target.0)) {
        (Given::Operand(Erased::Tensor(place)), _) | (_, Some(Destination::Existing(place))) => {
            *place
        }
        _ => return false,
    };
    let (Some(run), Some(isa)) = (first.layout.small_run(), Isa::chosen()) else {
        return false;
    };
    if args.len() > MOST_ARGUMENTS || targets.len() > MOST_TARGETS || !float_mode::is_standard() {
        return false;
    }
    if threads::is_worth_sharing(threads::work(description, run.count())) {
        return false;
    }
    let mut streams = [MaybeUninit::uninit(); MOST_ARGUMENTS + MOST_TARGETS];
    let mut params = [MaybeUninit::uninit(); MOST_ARGUMENTS];
    let mut vector = Vector::uninit();
    // The one vector can hold a scalar, unless that has a gradient, which is a sum.
    let mut has_room = description.form != Form::Backward;
    let mut inputs = 0;
    let mut param_count = 0;

    macro_rules! each {
        ($position:ident in [$($number:literal)*] of $most:ident, below $count:expr => $body:block) => {
            const { assert!([$($number),*].len() == $most) };
            $(let $position = $number; if $position < $count $body)*
        };
    }
    each!(position in [0 1 2 3 4 5] of MOST_ARGUMENTS, below args.len() => {
        if let Given::Param(value) = args[position].0 {
            params[param_count].write(value);
            param_count += 1;
        } else if let Given::Table(_) = args[position].0 {
            return false;
        } else {
            let dtype = description.inputs[inputs];
            let stream = match (&args[position].0, args[position].place(targets)) {
                (_, Some(place)) => stream_of(place, run, dtype),
                (Given::Operand(Erased::Scalar(_)), _) if may_round(description, position) => None,
                (Given::Operand(Erased::Scalar(value)), _) if std::mem::take(&mut has_room) => Some(splat(&mut vector, dtype, *value)),
                _ => None,
            };
            let Some(stream) = stream else { return false };
            streams[inputs].write(stream);
            inputs += 1;
        }
    });
    // SAFETY: so many were written.
    let params = unsafe { std::slice::from_raw_parts(params.as_ptr().cast(), param_count) };
    if (inputs, targets.len()) != (description.inputs.len(), description.outputs.len())
        || description.check_requirements(params).is_err()
        || description.check_constants().is_err()
    {
        return false;
    }
    each!(position in [0 1 2] of MOST_TARGETS, below targets.len() => {
        let dtype = description.outputs[position];
        let stream = match &mut targets[position].0 {
            Destination::Existing(place) => stream_of(*place, run, dtype),
            Destination::New(slot) => slot.allocate_like(first, dtype).map(|address| Stream::new(address.0, true)),
            Destination::Skipped => None,
        };
        let Some(stream) = stream else { return false };
        streams[inputs + position].write(stream);
    });
    // SAFETY: each stream was written, with a vector of a scalar or a borrowed run of its type and of this count.
    unsafe {
        let streams = std::slice::from_raw_parts(streams.as_ptr().cast(), inputs + targets.len());
        Runner::new(isa, description, params).run(streams, run.count());
    }
    true
}

/// Whether a scalar at this position is one that the planner would round.
#[inline(always)]
fn may_round(description: &Description, position: usize) -> bool {
    let Description { op, stored, .. } = description;
    let arg = op.signature.args.get(position);
    op.rounds_scalars && arg.is_some_and(|arg| arg.ty.at(stored).is_narrow_float())
}

/// A tensor's elements, if they are such a run, of this dtype.
#[inline(always)]
fn stream_of(place: Place<'_, Cpu>, run: SmallRun, dtype: DType) -> Option<Stream> {
    let first = place
        .address
        .0
        .wrapping_offset(place.layout.offset() * place.dtype.size() as isize);
    (place.dtype == dtype && place.layout.small_run() == Some(run))
        .then_some(Stream::new(first, true))
}

#[inline(always)]
fn splat(vector: &mut Vector, dtype: DType, value: Number) -> Stream {
    // SAFETY: the vector has the room and the alignment for any dtype.
    unsafe { super::copy::splat(vector.as_mut_ptr().cast(), dtype, value) };
    Stream::new(vector.as_mut_ptr().cast(), false)
}
