//! Runs a kernel's loops over a run of any length.

use super::isa::Supported;
use crate::call::plan::MAX_STREAMS;
use crate::kernel::Code;
use crate::kernel::description::Description;
use crate::kernel::loops::Loops;
use crate::kernel::segments::CompiledRoutine;
use crate::kernel::vector_loop::{Ahead, GRANULE, Span, VectorLoop};
use crate::lanes::{MAX_LANES, Stream};
use arrayvec::ArrayVec;
use opsmith_lang::ir::storage::Halves;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// Where rare values are dense, the full loop takes ever more elements at a time, up to this.
/// That wastes fewer tries of the fast loop, and still returns to it soon after they end.
const LONGEST_STRETCH: usize = 16 * MAX_LANES;

#[derive(Clone, Copy)]
pub(super) struct Runner<'r> {
    routine: CompiledRoutine,
    loops: &'static Loops,
    halves: Halves,
    params: &'r [Number],
    /// Those of its [`Span`].
    pub line: usize,
    pub ahead: Option<&'r Ahead>,
}

impl<'r> Runner<'r> {
    /// For an elementwise kernel.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(isa: Supported, description: &'static Description, params: &'r [Number]) -> Self {
        let Some(Code::Loops(loops)) = description.code else {
            unreachable!("the kernel is elementwise, and was described for the CPU")
        };
        Self::of_routine(
            isa,
            CompiledRoutine::whole(loops, description),
            description.halves,
            params,
        )
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn of_routine(
        isa: Supported,
        routine: CompiledRoutine,
        halves: Halves,
        params: &'r [Number],
    ) -> Self {
        Self {
            routine,
            loops: &routine.loops[isa.get() as usize],
            halves,
            params,
            line: 0,
            ahead: None,
        }
    }

    #[inline]
    pub fn span<'s>(&'s self, streams: &'s [Stream]) -> Span<'s> {
        Span {
            params: self.params,
            halves: self.halves,
            streams,
            line: self.line,
            ahead: self.ahead,
        }
    }

    /// A fast loop that converts this dtype itself, if there is one.
    pub fn half_loop(&self, dtype: DType) -> Option<VectorLoop> {
        let half = [DType::F16, DType::BF16]
            .into_iter()
            .position(|half| half == dtype)?;
        Some(self.loops.halves?[half])
    }

    /// # Safety
    /// Each stream holds the kernel's type: `count` of them, or one for each line, or [`MAX_LANES`] if it doesn't step.
    /// It steps if the routine's fast loop takes it to.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run(&self, streams: &[Stream], count: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.run_from(streams, 0, count) }
    }

    /// The same for each of so many `rows`, which each stream has its pitch in bytes between.
    #[inline]
    pub unsafe fn run_rows(
        &self,
        streams: &mut [Stream],
        pitches: &[isize],
        rows: usize,
        columns: usize,
    ) {
        for _ in 0..rows {
            // SAFETY: the caller's promise.
            unsafe { self.run(streams, columns) };
            for (stream, &pitch) in streams.iter_mut().zip(pitches) {
                stream.pointer = stream.pointer.wrapping_offset(pitch);
            }
        }
    }

    /// As [`run`](Self::run) from a `start`, which is where a fast loop stopped.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn run_from(&self, streams: &[Stream], start: usize, count: usize) {
        let span = self.span(streams);
        // SAFETY: the caller's promise, and the machine has the loops' instruction set.
        unsafe {
            let reached = if count - start < MAX_LANES {
                (self.loops.full)(&span, start, count)
            } else {
                run_vectors(self.loops, &span, start, count)
            };
            self.finish(&span, reached, count);
        }
    }

    /// Runs the summing loop, which the routine has, and gives the position that it reached.
    #[inline]
    pub unsafe fn run_summing(&self, streams: &[Stream], count: usize) -> usize {
        let summing = self.loops.summing.expect("the routine has one");
        // SAFETY: the caller's promise, and the machine has the loop's instruction set.
        unsafe { summing(&self.span(streams), 0, count) }
    }

    /// As [`run`](Self::run) with no fast loop, so that any stream may stand still.
    #[inline]
    pub unsafe fn run_in_full(&self, streams: &[Stream], count: usize) {
        // SAFETY: the caller's promise, and the machine has the loop's instruction set.
        unsafe {
            let span = self.span(streams);
            let reached = (self.loops.full)(&span, 0, count);
            self.finish(&span, reached, count);
        }
    }

    /// Runs only each stretch of elements at which a `guard` holds, which has a bool for each or one for all.
    #[cold]
    pub unsafe fn run_where(
        self,
        guard: Stream,
        streams: &mut [Stream],
        count: usize,
        may_be_fast: bool,
    ) {
        // SAFETY: the caller's promise.
        let holds =
            |element: usize| unsafe { guard.pointer.add(element * guard.step()).read() != 0 };
        let mut start = 0;
        while start < count {
            let length = (start..count)
                .take_while(|&element| holds(element) == holds(start))
                .count();
            // SAFETY: the stretch is within each stream.
            unsafe {
                match holds(start) {
                    true if may_be_fast => self.run(streams, length),
                    true => self.run_in_full(streams, length),
                    false => {}
                }
            }
            let dtypes = self.routine.inputs.iter().chain(self.routine.outputs);
            for (stream, dtype) in streams.iter_mut().zip(dtypes) {
                stream.pointer = stream
                    .pointer
                    .wrapping_add(length * stream.step() * dtype.size());
            }
            start += length;
        }
    }

    /// It hands on only what is needed, so that a small call never has to put the runner in memory.
    #[inline(always)]
    unsafe fn finish(&self, span: &Span, reached: usize, count: usize) {
        let CompiledRoutine {
            inputs,
            outputs,
            held,
            ..
        } = self.routine;
        if reached < count {
            // SAFETY: the caller's promise.
            unsafe {
                run_tail(
                    self.loops.full,
                    span,
                    [inputs, outputs],
                    held,
                    reached,
                    count - reached,
                )
            };
        }
    }
}

/// Runs the whole vectors, on the fast path where it can, and gives the position after them.
unsafe fn run_vectors(loops: &Loops, span: &Span, mut position: usize, count: usize) -> usize {
    let Loops { fast, full, .. } = *loops;
    // SAFETY: the caller's promise. Each stretch but the last is a multiple of any lanes.
    unsafe {
        let Some(fast) = fast else {
            return full(span, position, count);
        };
        let mut stretch = MAX_LANES;
        loop {
            let reached = fast(span, position, count);
            stretch = if reached > position {
                MAX_LANES
            } else {
                LONGEST_STRETCH.min(2 * stretch)
            };
            if count - reached <= stretch {
                return if count - reached < GRANULE {
                    reached
                } else {
                    full(span, reached, count)
                };
            }
            position = full(span, reached, reached + stretch);
        }
    }
}

/// Runs the last few elements in a vector of their own. Spare lanes repeat the last element, so
/// they only do what a real one does.
#[inline(never)]
unsafe fn run_tail(
    full: VectorLoop,
    span: &Span,
    [inputs, outputs]: [&[DType]; 2],
    held: Option<u64>,
    position: usize,
    count: usize,
) {
    assert!(count < GRANULE);
    let streams = span.streams;
    // Only a single line can end in part of a vector.
    let by_line = held.filter(|_| span.line != 0).unwrap_or(0);
    let mut vectors = [MaybeUninit::<[u64; GRANULE]>::uninit(); MAX_STREAMS];
    let mut padded = ArrayVec::<_, MAX_STREAMS>::new();
    let tail = |operand: usize, size: usize| streams[operand].pointer.wrapping_add(position * size);
    // SAFETY: `count` elements remain in each stream that steps, and a vector holds a granule.
    unsafe {
        for (operand, (&stream, vector)) in streams.iter().zip(&mut vectors).enumerate() {
            if by_line >> operand & 1 == 1 {
                padded.push(stream);
                continue;
            }
            let vector = vector.as_mut_ptr().cast();
            if let (Some(dtype), 1) = (inputs.get(operand), stream.step()) {
                let size = dtype.size();
                copy_lanes(size, tail(operand, size), vector, GRANULE, count - 1);
            }
            padded.push(match stream.step() {
                1 => Stream::new(vector, true),
                _ => stream,
            });
        }
        full(
            &Span {
                streams: &padded,
                ..*span
            },
            0,
            GRANULE,
        );
        for (operand, dtype) in (inputs.len()..).zip(outputs) {
            let pointer = padded[operand].pointer;
            if padded[operand].step() == 1 {
                let size = dtype.size();
                copy_lanes(size, pointer, tail(operand, size), count, count - 1);
            }
        }
    }
}

/// Writes `count` elements of `size` bytes, and reads none beyond the `last`.
#[inline(always)]
unsafe fn copy_lanes(size: usize, from: *const u8, to: *mut u8, count: usize, last: usize) {
    #[inline(always)]
    unsafe fn typed<T>(from: *const u8, to: *mut u8, count: usize, last: usize) {
        for lane in 0..count {
            // SAFETY: the caller's promise.
            unsafe {
                to.cast::<T>()
                    .add(lane)
                    .write_unaligned(from.cast::<T>().add(lane.min(last)).read_unaligned())
            }
        }
    }
    // SAFETY: the caller's promise.
    unsafe { super::copy::with_word!(size, T => typed::<T>(from, to, count, last)) }
}
