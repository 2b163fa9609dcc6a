//! Runs a small call on plain runs of elements, for which planning would cost more than the work.

use super::isa::Isa;
use super::runner::Runner;
use super::{Cpu, threads};
use crate::call::argument::{Argument, Destination, Erased, Given, Slot, Target};
use crate::call::memory::{Address, Place};
use crate::host::float_mode;
use crate::kernel::description::Description;
use crate::lanes::{MAX_LANES, Stream};
use crate::layout::{Layout, SmallRun};
use opsmith_lang::ir::form::Form;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// The checks are unrolled into every method, so these stop where most ops do.
const MOST_ARGUMENTS: usize = 6;
const MOST_TARGETS: usize = 3;
pub(super) const MOST_STREAMS: usize = MOST_ARGUMENTS + MOST_TARGETS;

type Vector = MaybeUninit<[u64; MAX_LANES]>;

/// How a call's tensors must lie, and how a loop then goes over them.
pub(super) trait Arrangement {
    fn count(&self) -> usize;

    /// Whether the tensor of this stream lies so, which it may note.
    fn accepts(&mut self, stream: usize, layout: &Layout, dtype: DType, is_written: bool) -> bool;

    fn allocate(&mut self, stream: usize, slot: &mut dyn Slot<Cpu>) -> Option<Address>;

    /// # Safety
    /// Each stream is the first element of what was accepted or allocated for it, or else a vector that doesn't step.
    unsafe fn run(&self, runner: Runner, streams: &mut [Stream]);
}

/// Small, row-major tensors of one shape.
struct OneRun<'p> {
    first: Place<'p, Cpu>,
    run: SmallRun,
}

impl Arrangement for OneRun<'_> {
    #[inline(always)]
    fn count(&self) -> usize {
        self.run.count()
    }

    #[inline(always)]
    fn accepts(&mut self, _: usize, layout: &Layout, _: DType, _: bool) -> bool {
        layout.small_run() == Some(self.run)
    }

    #[inline(always)]
    fn allocate(&mut self, _: usize, slot: &mut dyn Slot<Cpu>) -> Option<Address> {
        slot.allocate_like(self.first)
    }

    #[inline(always)]
    unsafe fn run(&self, runner: Runner, streams: &mut [Stream]) {
        // SAFETY: the caller's promise.
        unsafe { runner.run(streams, self.count()) }
    }
}

/// Runs the call and returns true, if all its tensors are small, row-major, of one shape and of the
/// kernel's own types. Otherwise it writes nothing, and the planner runs the call or says what is wrong.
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
    let Some(run) = first.layout.small_run() else {
        return false;
    };
    run_as(OneRun { first, run }, description, args, targets)
}

/// The same, for tensors that have any one arrangement.
///
/// It has no loops, so that once it is inlined little is left but a comparison for each tensor.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn run_as(
    mut arrangement: impl Arrangement,
    description: &'static Description,
    args: &[Argument<'_, Cpu>],
    targets: &mut [Target<'_, Cpu>],
) -> bool {
    let Some(isa) = Isa::chosen() else {
        return false;
    };
    if args.len() > MOST_ARGUMENTS || targets.len() > MOST_TARGETS || !float_mode::is_standard() {
        return false;
    }
    if threads::may_be_shared(threads::work(description, arrangement.count())) {
        return false;
    }
    let mut streams = [MaybeUninit::uninit(); MOST_STREAMS];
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
                (_, Some(place)) => stream_of(place, dtype).filter(|_| arrangement.accepts(inputs, place.layout, dtype, false)),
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
            Destination::Existing(place) => stream_of(*place, dtype).filter(|_| arrangement.accepts(inputs + position, place.layout, dtype, true)),
            Destination::New(slot) if slot.dtype() == dtype => {
                arrangement.allocate(inputs + position, *slot).map(|address| Stream::new(address.0, true))
            }
            Destination::New(_) | Destination::Skipped => None,
        };
        let Some(stream) = stream else { return false };
        streams[inputs + position].write(stream);
    });
    // SAFETY: each stream was written, with a vector of a scalar or a borrowed tensor of its type.
    unsafe {
        let streams =
            std::slice::from_raw_parts_mut(streams.as_mut_ptr().cast(), inputs + targets.len());
        arrangement.run(Runner::new(isa, description, params), streams);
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

/// A tensor's elements, if they are of this dtype.
#[inline(always)]
fn stream_of(place: Place<'_, Cpu>, dtype: DType) -> Option<Stream> {
    let first = place
        .address
        .0
        .wrapping_offset(place.layout.offset() * place.dtype.size() as isize);
    (place.dtype == dtype).then_some(Stream::new(first, true))
}

#[inline(always)]
fn splat(vector: &mut Vector, dtype: DType, value: Number) -> Stream {
    // SAFETY: the vector has the room and the alignment for any dtype.
    unsafe { super::copy::splat(vector.as_mut_ptr().cast(), dtype, value) };
    Stream::new(vector.as_mut_ptr().cast(), false)
}
