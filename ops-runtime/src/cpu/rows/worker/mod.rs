//! Runs a program's steps on one group of rows at a time.
//!
//! A worker's methods are safe to call in the order of the schedule, on rows and positions that no other thread has.

mod elements;
mod piece;
mod routine;

use super::partials::{Folder, Stack};
use super::prefetch::Prefetcher;
use super::scratch::Scratch;
use super::tiling::{Piece, Tiling};
use super::transfer::Strided;
use crate::call::plan::Source;
use crate::call::row_plan::RowJob;
use crate::cpu::buffer::try_vec;
use crate::cpu::copy::{splat, with_word};
use crate::cpu::isa::{LINE_BYTES, Supported};
use crate::error::Outcome;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::{MAX_LANES, Stream};
use fearless_simd::Level;
use opsmith_lang::DType;
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::{Operation, Pass, Program, Schedule, Store};
use std::cell::Cell;
use std::ops::Range;

/// What a step that is skipped gives. Nothing writes it.
static ZEROS: [u64; MAX_LANES] = [0; MAX_LANES];

thread_local! {
    static KEPT_MEMORY: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// What all the tasks of a stage share.
pub(super) struct Work<'w> {
    pub isa: Supported,
    pub job: &'w RowJob<'w>,
    /// The job's.
    pub operands: Vec<Strided<'w>>,
    pub tiling: Tiling,
    pub schedule: &'w Schedule,
    pub scratch: Scratch,
    /// Whether an output is an input too.
    pub is_in_place: bool,
}

impl<'w> Work<'w> {
    pub fn output(&self, position: usize) -> &Strided<'w> {
        &self.operands[self.job.stage.program.inputs.len() + position]
    }
}

/// One value of the program.
struct State {
    /// Where it is: for the group's rows, or for the piece at hand.
    stream: Stream,
    /// The elements from one line of the piece to the next, if it has gaps.
    pitch: Option<isize>,
    dtype: DType,
    size: usize,
    variation: Variation,
    /// Whether it is an input that is the same in every row.
    repeats_row: bool,
    /// Its [own](super::scratch::Place::own) buffer, what that holds of an input, and how many elements of it so far.
    own: *mut u8,
    holds: Option<(Piece, usize)>,
    /// Its buffer for [spreading](super::scratch::Place::spread), and what that holds.
    spread: *mut u8,
    spreads: Option<Piece>,
}

pub(super) struct Worker<'w> {
    work: &'w Work<'w>,
    program: &'w Program<'static>,
    level: Level,
    memory: Vec<u8>,
    start: *mut u8,
    states: Vec<State>,
    /// Those of the routine that runs next.
    streams: Vec<Stream>,
    /// For each, the bytes from one row to the next.
    pitches: Vec<usize>,
    prefetcher: Prefetcher,
    /// The group at hand, as a piece with one position.
    group: Piece,
    /// How many pieces each column's stack has had.
    pub column_pieces: usize,
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let _ = KEPT_MEMORY.try_with(|kept| kept.set(std::mem::take(&mut self.memory)));
    }
}

fn zeros() -> Stream {
    Stream::new(ZEROS.as_ptr().cast_mut().cast(), false)
}

impl<'w> Worker<'w> {
    /// # Safety
    /// The job is a plan's.
    pub unsafe fn new(work: &'w Work<'w>) -> Outcome<Self> {
        let mut memory = KEPT_MEMORY.try_with(Cell::take).unwrap_or_default();
        let bytes = work.scratch.bytes + LINE_BYTES;
        if memory.len() < bytes {
            memory = try_vec(bytes)?;
            memory.resize(bytes, 0);
        }
        let start = memory.as_mut_ptr();
        let start = start.wrapping_add(start.align_offset(LINE_BYTES));
        let program = &work.job.stage.program;
        let states = program
            .values
            .iter()
            .zip(&work.scratch.places)
            .map(|(slot, place)| State {
                stream: zeros(),
                pitch: None,
                dtype: slot.dtype,
                size: slot.dtype.size(),
                variation: slot.variation,
                repeats_row: false,
                own: start.wrapping_add(place.own),
                holds: None,
                spread: start.wrapping_add(place.spread),
                spreads: None,
            });
        let mut worker = Self {
            work,
            program,
            level: work.isa.level(),
            start,
            memory,
            states: states.collect(),
            streams: Vec::with_capacity(16),
            pitches: Vec::new(),
            prefetcher: Prefetcher::new(&work.tiling, work.schedule, &work.operands),
            // So each value of the setup fills a vector.
            group: Piece {
                row: 0,
                rows: MAX_LANES,
                position: 0,
                positions: 1,
                is_across: true,
            },
            column_pieces: 0,
        };
        // SAFETY: the setup is first, and reads no tensor.
        unsafe { worker.row_steps(&work.schedule.setup) };
        Ok(worker)
    }

    pub fn begin(&mut self, rows: Range<usize>) {
        (self.group.row, self.group.rows) = (rows.start, rows.len());
    }

    /// Has memory fetch the rows after the group, as the worker goes through its passes.
    pub fn look_ahead(&mut self) {
        let Work {
            tiling, operands, ..
        } = self.work;
        self.prefetcher
            .aim(tiling, operands, self.group.row + self.group.rows);
    }

    fn at(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset)
    }

    /// A value's own buffer.
    pub fn own(&self, value: Value) -> *mut u8 {
        self.states[value].own
    }

    /// Whether a guard holds in any row of the group, or may at any element.
    #[inline]
    pub unsafe fn is_reached(&self, guard: Option<Value>) -> bool {
        let guard = guard.filter(|&guard| self.states[guard].variation < Variation::Element);
        // SAFETY: the caller's promise.
        guard.is_none_or(|guard| unsafe { !self.is_throughout(guard, false) })
    }

    /// Whether a bool that has been worked out has this `truth` in every row of the group.
    #[inline]
    unsafe fn is_throughout(&self, value: Value, truth: bool) -> bool {
        let stream = self.states[value].stream;
        let vectors = (stream.step() * self.group.rows).div_ceil(GRANULE).max(1);
        // SAFETY: it has whole vectors.
        let truths =
            unsafe { std::slice::from_raw_parts(stream.pointer.cast::<[u8; GRANULE]>(), vectors) };
        truths
            .iter()
            .all(|truths| *truths == [truth.into(); GRANULE])
    }

    /// Runs steps that are the same along the row.
    pub unsafe fn row_steps(&mut self, steps: &[usize]) {
        for step in steps.iter().map(|&step| &self.program.steps[step]) {
            let first = step.outs[0];
            let State {
                own,
                dtype,
                variation,
                ..
            } = self.states[first];
            // SAFETY: each of these values has a buffer for a group, and at least for a vector.
            unsafe {
                let is_reached = self.is_reached(step.guard);
                for &out in &step.outs {
                    let state = &mut self.states[out];
                    state.stream = if is_reached {
                        Stream::new(state.own, variation == Variation::Row)
                    } else {
                        zeros()
                    };
                }
                match step.operation {
                    Operation::Literal(number) => splat(own, dtype, number),
                    Operation::Input(input) => match self.work.job.operands[input].source {
                        Source::Scalar(number) => {
                            splat(own, dtype, number);
                            self.states[first].stream = Stream::new(own, false);
                        }
                        _ => {
                            self.work.operands[input].read(self.work.isa, &self.group, own, dtype);
                            self.complete(first);
                        }
                    },
                    Operation::Apply(routine) if is_reached => {
                        let is_select = self.work.job.stage.routines[routine].is_select;
                        let mut sides = [(false, 2), (true, 1)].into_iter().filter(|_| is_select);
                        if let Some((_, side)) =
                            sides.find(|side| self.is_throughout(step.args[0], side.0))
                        {
                            self.states[first].stream = self.states[step.args[side]].stream;
                            continue;
                        }
                        self.streams.clear();
                        self.streams
                            .extend(step.args.iter().map(|&arg| self.states[arg].stream));
                        self.streams.extend(
                            step.outs
                                .iter()
                                .map(|&out| Stream::new(self.states[out].own, true)),
                        );
                        let guard = self
                            .strict_guard(routine, step)
                            .map(|guard| self.states[guard].stream);
                        self.apply(
                            routine,
                            step,
                            guard,
                            self.group.rows.next_multiple_of(GRANULE),
                        );
                    }
                    Operation::Apply(_) => {}
                    Operation::Reduce(_) => unreachable!("a reduction is part of a pass"),
                }
            }
        }
    }

    /// Takes a value as being in its buffer for each row of the group. The last row then fills its vector, so that
    /// spare lanes only do what a real one does.
    pub unsafe fn complete(&mut self, value: Value) {
        let (state, rows) = (&mut self.states[value], self.group.rows);
        with_word!(state.size, T => for lane in rows..rows.next_multiple_of(GRANULE) {
            // SAFETY: the buffer has whole vectors.
            unsafe { state.own.cast::<T>().add(lane).write(state.own.cast::<T>().add(rows - 1).read()) }
        });
        state.stream = Stream::new(state.own, true);
    }

    /// Gives a pass's reductions no results, since its guard doesn't hold.
    pub fn skip(&mut self, pass: &Pass) {
        for &(out, _) in &pass.reductions {
            self.states[out].stream = zeros();
        }
    }

    /// Makes a pass over some `pieces` of each row of the group: all of them, or a power of two that start at a multiple of it.
    pub unsafe fn visit(&mut self, pass: &Pass, pieces: Range<usize>) {
        let Tiling {
            piece_rows,
            piece_positions,
            length,
            is_across,
            ..
        } = self.work.tiling;
        if length == 0 {
            for &(out, reduction) in &pass.reductions {
                let state = &mut self.states[out];
                // SAFETY: it has room for a vector.
                unsafe { splat(state.own, state.dtype, reduction.of_nothing(state.dtype)) };
                state.stream = Stream::new(state.own, false);
            }
            return;
        }
        let end = self.group.row + self.group.rows;
        let mut offset = 0;
        // SAFETY: each piece is in the job. A stack has had all of a row's, and holds a line of `rows`.
        unsafe {
            for row in (self.group.row..end).step_by(piece_rows) {
                let rows = piece_rows.min(end - row);
                for (earlier, position) in pieces
                    .clone()
                    .map(|piece| piece * piece_positions)
                    .enumerate()
                {
                    let piece = Piece {
                        row,
                        rows,
                        position,
                        positions: piece_positions.min(length - position),
                        is_across,
                    };
                    self.piece(pass, &piece, offset, earlier);
                    offset += piece.count();
                }
                for &(out, reduction) in pass
                    .reductions
                    .iter()
                    .filter(|_| !self.work.tiling.has_whole_rows())
                {
                    let (stack, state) = (self.stack(out, reduction), &self.states[out]);
                    stack.finish(pieces.len(), rows);
                    state
                        .own
                        .add((row - self.group.row) * state.size)
                        .copy_from_nonoverlapping(stack.bottom, rows * state.size);
                }
                self.column_pieces += usize::from(!pass.stores.is_empty());
            }
            pass.reductions
                .iter()
                .for_each(|&(out, _)| self.complete(out));
        }
    }

    /// Runs the last steps of the group, and stores what each row has one of.
    pub unsafe fn finish(&mut self) {
        // SAFETY: the passes are done, and each output has the group's rows.
        unsafe {
            self.row_steps(&self.work.schedule.finish);
            for (position, output) in self
                .program
                .outputs
                .iter()
                .enumerate()
                .filter(|output| output.1.store == Store::Row)
            {
                let State { stream, dtype, .. } = self.states[output.value];
                self.work
                    .output(position)
                    .write(self.work.isa, &self.group, stream, dtype);
            }
        }
    }

    /// That of a reduction, with a line for the rows of a piece.
    #[inline]
    pub fn stack(&self, out: Value, reduction: Reduction) -> Stack {
        let State { dtype, size, .. } = self.states[out];
        Stack {
            folder: Folder {
                level: self.level,
                reduction,
                dtype,
            },
            bottom: self.at(self.work.scratch.places[out].stack),
            pitch: self.work.tiling.piece_rows * size,
        }
    }

    /// That of an output which is summed over the rows, with a line for the positions from this one on.
    pub fn column_stack(&self, output: usize, position: usize) -> Stack {
        let State { dtype, size, .. } = self.states[self.program.outputs[output].value];
        Stack {
            folder: Folder {
                level: self.level,
                reduction: Reduction::Sum,
                dtype,
            },
            bottom: self.at(self.work.scratch.columns[output] + position * size),
            pitch: self.work.tiling.length * size,
        }
    }
}
