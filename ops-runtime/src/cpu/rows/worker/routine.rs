//! Runs a routine's loops.

use super::Worker;
use crate::cpu::rows::tiling::Piece;
use crate::cpu::runner::Runner;
use crate::lanes::{MAX_LANES, Stream};
use opsmith_lang::ir::Value;
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::Step;

/// From this length on, entering a loop costs less than filling a row of a buffer.
const LONG_ROW: usize = 4 * MAX_LANES;

impl Worker<'_> {
    /// A step's guard, if the step mustn't run where that is false. Others run on the whole group or piece.
    #[inline]
    pub(super) fn strict_guard(&self, routine: usize, step: &Step) -> Option<Value> {
        step.guard
            .filter(|_| self.work.job.stage.routines[routine].may_not_end)
    }

    /// Runs a step on `count` elements of the worker's streams, which are one for each of its arguments and results.
    #[inline]
    pub(super) unsafe fn apply(
        &mut self,
        routine: usize,
        step: &Step,
        strict_guard: Option<Stream>,
        count: usize,
    ) {
        let routine = &self.work.job.stage.routines[routine];
        if routine.params != 0 {
            let mut positions = 0..;
            self.streams.retain(|_| {
                positions
                    .next()
                    .is_some_and(|position: u32| routine.params >> position & 1 == 0)
            });
        }
        let runner = Runner::of_routine(
            self.work.isa,
            routine.compiled,
            routine.halves,
            self.work.job.params,
        );
        // SAFETY: linking has checked the streams' types.
        unsafe {
            match strict_guard {
                None => runner.run(&self.streams, count),
                Some(guard) => self.run_where(guard, &runner, step, count),
            }
        }
    }

    /// Whether a loop for each row of a piece costs a step less than writing out its values of each row.
    #[inline]
    pub(super) fn is_quicker_by_rows(&self, step: &Step, piece: &Piece) -> bool {
        let is_long = piece.positions >= LONG_ROW && piece.positions.is_multiple_of(MAX_LANES);
        let would_spread = |&arg: &Value| {
            self.states[arg].variation == Variation::Row && self.states[arg].stream.step() == 1
        };
        !piece.is_across && piece.rows > 1 && is_long && step.args.iter().any(would_spread)
    }

    /// As [`apply`](Self::apply), where each value of a row has a vector for each. Only a row op has those, and its
    /// routines take no parameters.
    #[inline]
    pub(super) unsafe fn apply_by_rows(&mut self, routine: usize, step: &Step, piece: &Piece) {
        let routine = &self.work.job.stage.routines[routine];
        let runner = Runner::of_routine(self.work.isa, routine.compiled, routine.halves, &[]);
        self.pitches.clear();
        for (stream, &value) in self
            .streams
            .iter_mut()
            .zip(step.args.iter().chain(&step.outs))
        {
            let state = &self.states[value];
            let is_vector = state.variation == Variation::Row;
            let elements = match is_vector {
                true => MAX_LANES,
                false if state.repeats_row => 0,
                false => piece.positions,
            };
            self.pitches.push(elements * stream.step() * state.size);
            *stream = Stream::new(stream.pointer, stream.step() == 1 && !is_vector);
        }
        for _ in 0..piece.rows {
            // SAFETY: linking has checked the streams' types, and each has this row.
            unsafe { runner.run(&self.streams, piece.positions) };
            for (stream, &pitch) in self.streams.iter_mut().zip(&self.pitches) {
                stream.pointer = stream.pointer.wrapping_add(pitch);
            }
        }
    }

    /// Runs each stretch of elements at which the guard holds, and gives the others zeros.
    #[cold]
    unsafe fn run_where(&mut self, guard: Stream, runner: &Runner, step: &Step, count: usize) {
        // SAFETY: the guard has a bool for each element, or one for all.
        let holds =
            |element: usize| unsafe { guard.pointer.add(element * guard.step()).read() != 0 };
        let mut start = 0;
        while start < count {
            let length = (start..count)
                .take_while(|&element| holds(element) == holds(start))
                .count();
            // SAFETY: the stretch is within each stream.
            unsafe {
                if holds(start) {
                    runner.run(&self.streams, length);
                }
                for (position, (stream, &value)) in self
                    .streams
                    .iter_mut()
                    .zip(step.args.iter().chain(&step.outs))
                    .enumerate()
                {
                    let bytes = length * stream.step() * self.states[value].size;
                    if position >= step.args.len() && !holds(start) {
                        stream.pointer.write_bytes(0, bytes);
                    }
                    stream.pointer = stream.pointer.add(bytes);
                }
            }
            start += length;
        }
    }
}
