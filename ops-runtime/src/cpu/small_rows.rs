//! Runs a [small call](super::small_call) whose tensors are evenly spaced rows, such as a bias or the halves of a matrix.

use super::Cpu;
use super::access::SHORT_ROW;
use super::runner::Runner;
use super::small_call::{Arrangement, MOST_STREAMS, run_as};
use crate::call::argument::{Argument, Destination, Erased, Given, Slot, Target};
use crate::call::memory::{Address, Place};
use crate::kernel::description::Description;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::{MAX_LANES, Stream};
use crate::layout::{Layout, SmallRun};
use opsmith_lang::DType;
use opsmith_lang::ir::form::Form;

/// With more than this, rows that are too short for a fast loop are worth packing into one run.
const FEW_ROWS: usize = 16;

/// The first argument has the call's shape. The others broadcast to it, and have no gaps along its last axis.
struct Rows<'p> {
    first: Place<'p, Cpu>,
    /// The shape, without its last axis.
    outer: &'p [usize],
    rows: usize,
    columns: usize,
    /// For each stream, the bytes from one row to the next.
    pitches: [isize; MOST_STREAMS],
}

/// As [`small_call::run`](super::small_call::run).
#[inline(never)]
pub(super) fn run(
    description: &'static Description,
    args: &[Argument<'_, Cpu>],
    targets: &mut [Target<'_, Cpu>],
) -> bool {
    let first = match args[0].0 {
        Given::Operand(Erased::Tensor(place)) => place,
        Given::Target(position) => match targets[position].0 {
            Destination::Existing(place) => place,
            _ => return false,
        },
        _ => return false,
    };
    let Some((&columns, outer)) = first.layout.shape().split_last() else {
        return false;
    };
    let rows = outer.iter().product();
    let is_worth_a_loop = rows == 1
        || columns >= SHORT_ROW
        || columns.is_multiple_of(GRANULE) && (rows <= FEW_ROWS || columns >= MAX_LANES);
    let arrangement = Rows {
        first,
        outer,
        rows,
        columns,
        pitches: [0; _],
    };
    // The gradient of what is broadcast is a sum.
    description.form != Form::Backward
        && is_worth_a_loop
        && (1..=SmallRun::MOST_ELEMENTS).contains(&arrangement.count())
        && run_as(arrangement, description, args, targets)
}

impl Rows<'_> {
    /// The elements from one row to the next, if that is the same throughout.
    fn pitch(&self, layout: &Layout, may_broadcast: bool) -> Option<isize> {
        let ((&columns, shape), (&step, strides)) =
            (layout.shape().split_last()?, layout.strides().split_last()?);
        let added = self.outer.len().checked_sub(shape.len())?;
        if (columns, step) != (self.columns, 1) || added > 0 && !may_broadcast {
            return None;
        }
        let (mut own, mut pitch, mut rows) = (shape.iter().zip(strides).rev(), 0, 1);
        for &size in self.outer.iter().rev() {
            let (&own_size, &stride) = own.next().unwrap_or((&1, &0));
            if own_size != size && (own_size != 1 || !may_broadcast) {
                return None;
            }
            if rows == 1 {
                pitch = stride;
            } else if size > 1 && pitch.checked_mul(rows) != Some(stride) {
                return None;
            }
            rows *= size as isize;
        }
        Some(pitch)
    }
}

impl Arrangement for Rows<'_> {
    fn count(&self) -> usize {
        self.rows * self.columns
    }

    fn accepts(&mut self, stream: usize, layout: &Layout, dtype: DType, is_written: bool) -> bool {
        let pitch = self.pitch(layout, !is_written);
        pitch
            .map(|pitch| self.pitches[stream] = pitch * dtype.size() as isize)
            .is_some()
    }

    fn allocate(&mut self, stream: usize, slot: &mut dyn Slot<Cpu>) -> Option<Address> {
        self.pitches[stream] = (self.columns * slot.dtype().size()) as isize;
        slot.allocate_like(self.first).or_else(|| {
            let layout = Layout::row_major(self.first.layout.shape()).ok()?;
            slot.allocate(&Cpu, &layout).ok()
        })
    }

    unsafe fn run(&self, runner: Runner, streams: &mut [Stream]) {
        // SAFETY: the caller's promise, and each tensor has these rows.
        unsafe { runner.run_rows(streams, &self.pitches, self.rows, self.columns) }
    }
}
