//! Runs a kernel's loops over a run of any length.

use super::isa::Supported;
use crate::call::plan::MAX_STREAMS;
use crate::kernel::Code;
use crate::kernel::description::Description;
use crate::kernel::loops::Loops;
use crate::kernel::segments::CompiledRoutine;
use crate::kernel::vector_loop::{GRANULE, Span, VectorLoop};
use crate::lanes::{MAX_LANES, Stream};
use arrayvec::ArrayVec;
use opsmith_lang::ir::storage::Halves;
use opsmith_lang::{DType, Number};
use std::mem::MaybeUninit;

/// Where rare values are dense, the full loop takes ever more elements at a time, up to this.
/// That wastes fewer tries of the fast loop, and still returns to it soon after they end.
const LONGEST_STRETCH: usize = 16 * MAX_LANES;

pub(super) struct Runner<'r> {
    routine: CompiledRoutine,
    loops: &'static Loops,
    halves: Halves,
    params: &'r [Number],
}

impl<'r> Runner<'r> {
    /// For an elementwise kernel.
    #[inline]
    pub fn new(isa: Supported, description: &'static Description, params: &'r [Number]) -> Self {
        let Description {
            code: Some(Code::Loops(loops)),
            inputs,
            outputs,
            halves,
            ..
        } = *description
        else {
            unreachable!("the kernel is elementwise, and was described for the CPU")
        };
        Self::of_routine(
            isa,
            CompiledRoutine {
                loops,
                inputs,
                outputs,
            },
            halves,
            params,
        )
    }

    #[inline]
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
        }
    }

    #[inline]
    pub fn span<'s>(&'s self, streams: &'s [Stream]) -> Span<'s> {
        Span {
            params: self.params,
            halves: self.halves,
            streams,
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
    /// Each stream holds the kernel's type: `count` of them, or [`MAX_LANES`] if it doesn't step.
    #[inline]
    pub unsafe fn run(&self, streams: &[Stream], count: usize) {
        let span = self.span(streams);
        // SAFETY: the caller's promise, and the machine has the loops' instruction set.
        unsafe {
            let reached = if count < MAX_LANES {
                (self.loops.full)(&span, 0, count)
            } else {
                self.run_vectors(&span, count)
            };
            if reached < count {
                self.run_tail(streams, reached, count - reached);
            }
        }
    }

    /// Runs the whole vectors, on the fast path where it can, and gives the position after them.
    unsafe fn run_vectors(&self, span: &Span, count: usize) -> usize {
        let Loops { fast, full, .. } = *self.loops;
        // SAFETY: the caller's promise. Each stretch but the last is a multiple of any lanes.
        unsafe {
            let Some(fast) = fast else {
                return full(span, 0, count);
            };
            let mut position = 0;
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
    unsafe fn run_tail(&self, streams: &[Stream], position: usize, count: usize) {
        assert!(count < GRANULE);
        let CompiledRoutine {
            inputs, outputs, ..
        } = self.routine;
        let mut vectors = [MaybeUninit::<[u64; GRANULE]>::uninit(); MAX_STREAMS];
        let mut padded = ArrayVec::<_, MAX_STREAMS>::new();
        let tail =
            |operand: usize, size: usize| streams[operand].pointer.wrapping_add(position * size);
        // SAFETY: `count` elements remain in each stream that steps, and a vector holds a granule.
        unsafe {
            for (operand, (&stream, vector)) in streams.iter().zip(&mut vectors).enumerate() {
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
            (self.loops.full)(&self.span(&padded), 0, GRANULE);
            for (operand, dtype) in (inputs.len()..).zip(outputs) {
                let pointer = padded[operand].pointer;
                if padded[operand].step() == 1 {
                    let size = dtype.size();
                    copy_lanes(size, pointer, tail(operand, size), count, count - 1);
                }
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
