//! Runs a program's steps on one group of rows at a time.

use super::partials::{Folder, Stack};
use super::scratch::{Scratch, padded};
use super::tiling::{Piece, Tiling};
use super::transfer::{Strided, dense, has_step, mover_between};
use crate::call::plan::{MAX_STREAMS, Source};
use crate::call::row_plan::RowJob;
use crate::cpu::buffer::try_vec;
use crate::cpu::copy::{Rectangle, indices, splat, with_word};
use crate::cpu::isa::{LINE_BYTES, Supported};
use crate::cpu::runner::Runner;
use crate::error::Outcome;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::{MAX_LANES, Stream};
use arrayvec::ArrayVec;
use fearless_simd::Level;
use opsmith_lang::DType;
use opsmith_lang::ir::{Reduction, Value};
use opsmith_lang::middle::dependence::Variation;
use opsmith_lang::middle::rows::{Operation, Pass, Program, Schedule, Step, Store};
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
    pub tiling: Tiling,
    pub schedule: &'w Schedule,
    pub scratch: Scratch,
    /// Whether an output is an input too.
    pub is_in_place: bool,
}

#[derive(Clone, Copy)]
struct State {
    /// Where the value is: for the group's rows, or for the piece at hand.
    stream: Stream,
    /// What its own buffer holds, and how many elements of that so far.
    holds: Option<(Piece, usize)>,
    /// What its buffer for spreading holds.
    spreads: Option<Piece>,
}

/// Its methods are safe to call in the order of the schedule, on rows and positions of the job that no other thread has.
pub(super) struct Worker<'w> {
    work: &'w Work<'w>,
    program: &'w Program<'static>,
    level: Level,
    memory: Vec<u8>,
    start: *mut u8,
    states: Vec<State>,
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
        let program = &work.job.stage.program;
        let mut worker = Self {
            work,
            program,
            level: work.isa.level(),
            start: start.wrapping_add(start.align_offset(LINE_BYTES)),
            memory,
            states: vec![
                State {
                    stream: zeros(),
                    holds: None,
                    spreads: None
                };
                program.values.len()
            ],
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

    fn at(&self, offset: usize) -> *mut u8 {
        self.start.wrapping_add(offset)
    }

    /// A value's own buffer.
    pub fn own(&self, value: Value) -> *mut u8 {
        self.at(self.work.scratch.places[value].own)
    }

    /// Whether a guard holds in any row of the group, or may at any element.
    pub unsafe fn is_reached(&self, guard: Option<Value>) -> bool {
        guard
            .filter(|&guard| self.program.variation(guard) < Variation::Element)
            .is_none_or(|guard| {
                let Stream { pointer, step, .. } = self.states[guard].stream;
                // SAFETY: the guard has been worked out.
                let truths =
                    unsafe { std::slice::from_raw_parts(pointer, (step * self.group.rows).max(1)) };
                truths.iter().fold(0, |any, truth| any | truth) != 0
            })
    }

    /// Runs steps that are the same along the row.
    pub unsafe fn row_steps(&mut self, steps: &[usize]) {
        for step in steps.iter().map(|&step| &self.program.steps[step]) {
            let (first, dtype) = (step.outs[0], self.program.dtype(step.outs[0]));
            let is_per_row = self.program.variation(first) == Variation::Row;
            // SAFETY: each of these values has a buffer for a group, and at least for a vector.
            unsafe {
                let is_reached = self.is_reached(step.guard);
                for &out in &step.outs {
                    self.states[out].stream = if is_reached {
                        Stream::new(self.own(out), is_per_row)
                    } else {
                        zeros()
                    };
                }
                match step.operation {
                    Operation::Literal(number) => splat(self.own(first), dtype, number),
                    Operation::Input(input) => match self.work.job.operands[input].source {
                        Source::Scalar(number) => {
                            splat(self.own(first), dtype, number);
                            self.states[first].stream.step = 0;
                        }
                        _ => {
                            Strided::new(self.work.job, input).read(
                                self.work.isa,
                                &self.group,
                                self.own(first),
                                dtype,
                            );
                            self.complete(first);
                        }
                    },
                    Operation::Apply(routine) if is_reached => {
                        let read = step.args.iter().map(|&arg| self.states[arg].stream);
                        let written = step
                            .outs
                            .iter()
                            .map(|&out| Stream::new(self.own(out), true));
                        let guard = step.guard.map(|guard| self.states[guard].stream);
                        self.apply(
                            routine,
                            step,
                            read.chain(written),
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
        let (own, rows) = (self.own(value), self.group.rows);
        with_word!(self.program.dtype(value).size(), T => for lane in rows..rows.next_multiple_of(GRANULE) {
            // SAFETY: the buffer has whole vectors.
            unsafe { own.cast::<T>().add(lane).write(own.cast::<T>().add(rows - 1).read()) }
        });
        self.states[value].stream = Stream::new(own, true);
    }

    /// Gives a pass's reductions no results, since its guard doesn't hold.
    pub fn skip(&mut self, pass: &Pass) {
        for (out, _) in reductions(self.program, pass) {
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
        let end = self.group.row + self.group.rows;
        let mut offset = 0;
        for row in (self.group.row..end).step_by(piece_rows) {
            let rows = piece_rows.min(end - row);
            // SAFETY: each piece is in the job. Each stack has had them all, and holds a line of `rows`.
            unsafe {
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
                for (out, reduction) in reductions(self.program, pass) {
                    let (stack, dtype) = (self.stack(out, reduction), self.program.dtype(out));
                    let results = self
                        .own(out)
                        .wrapping_add((row - self.group.row) * dtype.size());
                    let mut from = dense(Stream::new(stack.bottom, true), dtype, &self.group);
                    stack.finish(pieces.len(), rows);
                    if pieces.is_empty() {
                        splat(stack.bottom, dtype, reduction.of_nothing(dtype));
                        from.steps[0] = 0;
                    }
                    let to = dense(Stream::new(results, true), dtype, &self.group);
                    mover_between(self.work.isa, &from, &to)(&from, &to, 1, rows);
                }
            }
            self.column_pieces += usize::from(!pass.stores.is_empty());
        }
        // SAFETY: each row has its result.
        reductions(self.program, pass).for_each(|(out, _)| unsafe { self.complete(out) });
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
                let (stream, dtype) = (
                    self.states[output.value].stream,
                    self.program.dtype(output.value),
                );
                self.output(position)
                    .write(self.work.isa, &self.group, stream, dtype);
            }
        }
    }

    pub fn output(&self, position: usize) -> Strided<'w> {
        Strided::new(self.work.job, self.program.inputs.len() + position)
    }

    /// That of a reduction, with a line for the rows of a piece.
    pub fn stack(&self, out: Value, reduction: Reduction) -> Stack {
        let dtype = self.program.dtype(out);
        Stack {
            folder: Folder {
                level: self.level,
                reduction,
                dtype,
            },
            bottom: self.at(self.work.scratch.places[out].stack),
            pitch: self.work.tiling.piece_rows * dtype.size(),
        }
    }

    /// That of an output which is summed over the rows, with a line for the positions from this one on.
    pub fn column_stack(&self, output: usize, position: usize) -> Stack {
        let dtype = self.program.dtype(self.program.outputs[output].value);
        Stack {
            folder: Folder {
                level: self.level,
                reduction: Reduction::Sum,
                dtype,
            },
            bottom: self.at(self.work.scratch.columns[output] + position * dtype.size()),
            pitch: self.work.tiling.length * dtype.size(),
        }
    }

    /// Runs a pass on a piece, which comes `offset` elements into its group, and after so many `earlier` ones of its rows.
    unsafe fn piece(&mut self, pass: &Pass, piece: &Piece, offset: usize, earlier: usize) {
        let (program, work) = (self.program, self.work);
        let kept = |this: &Self, value| {
            Stream::new(
                this.own(value)
                    .wrapping_add(offset * program.dtype(value).size()),
                true,
            )
        };
        let spare = self.at(work.scratch.spare);
        let mut temporary = self.at(work.scratch.temporaries);
        // SAFETY: each value has room for the piece, and is worked out before it is read.
        unsafe {
            for &(value, guard) in &pass.recalled {
                self.states[value].stream = if self.is_reached(guard) {
                    kept(self, value)
                } else {
                    zeros()
                };
            }
            for (position, step) in pass
                .steps
                .iter()
                .map(|&step| &program.steps[step])
                .enumerate()
            {
                match step.operation {
                    Operation::Input(input) => {
                        self.states[step.outs[0]].stream =
                            self.load(input, step.outs[0], piece, offset)
                    }
                    Operation::Apply(routine) if self.is_reached(step.guard) => {
                        // An input that is updated must stay as it is until nothing more reads it.
                        let may_store = !work.is_in_place || position + 1 == pass.steps.len();
                        let mut streams: ArrayVec<_, MAX_STREAMS> = step
                            .args
                            .iter()
                            .map(|&arg| self.elements(arg, piece))
                            .collect();
                        for &out in &step.outs {
                            let stored = may_store
                                .then(|| self.destination(pass, out, piece))
                                .flatten();
                            let stream =
                                stored.unwrap_or_else(|| match work.schedule.is_kept[out] {
                                    true => kept(self, out),
                                    false => {
                                        let next = temporary.wrapping_add(padded(
                                            work.tiling.piece(),
                                            program.dtype(out).size(),
                                        ));
                                        Stream::new(std::mem::replace(&mut temporary, next), true)
                                    }
                                });
                            self.states[out].stream = stream;
                            streams.push(stream);
                        }
                        let guard = step
                            .guard
                            .filter(|_| work.job.stage.routines[routine].may_not_end);
                        let guard = guard.map(|guard| self.elements(guard, piece));
                        self.apply(routine, step, streams.into_iter(), guard, piece.count());
                    }
                    Operation::Apply(_) => step
                        .outs
                        .iter()
                        .for_each(|&out| self.states[out].stream = zeros()),
                    Operation::Reduce(reduction) => {
                        let (stack, terms) = (
                            self.stack(step.outs[0], reduction),
                            self.terms(step.args[0], piece),
                        );
                        let results = match piece.is_across {
                            true => stack
                                .folder
                                .lines(terms, piece.rows, piece.positions, spare),
                            false => {
                                let more = spare.wrapping_add(piece.rows * size_of::<u64>());
                                stack
                                    .folder
                                    .runs(terms, piece.positions, piece.rows, spare, more);
                                spare
                            }
                        };
                        stack.push(earlier, results, piece.rows);
                    }
                    Operation::Literal(_) => unreachable!("a literal is part of the setup"),
                }
            }
            for &position in &pass.stores {
                let output = &program.outputs[position];
                if output.store == Store::ColumnSum {
                    let (stack, terms) = (
                        self.column_stack(position, piece.position),
                        self.terms(output.value, piece),
                    );
                    let sums = stack
                        .folder
                        .lines(terms, piece.positions, piece.rows, spare);
                    stack.push(self.column_pieces, sums, piece.positions);
                    continue;
                }
                let (stream, target) = (self.elements(output.value, piece), self.output(position));
                if target
                    .whole(piece)
                    .is_none_or(|target| target.pointer != stream.pointer)
                {
                    target.write(work.isa, piece, stream, program.dtype(output.value));
                }
            }
        }
    }

    /// The piece of an output, if the pass stores this value there and a loop can write it.
    fn destination(&self, pass: &Pass, value: Value, piece: &Piece) -> Option<Stream> {
        let mut stores = pass
            .stores
            .iter()
            .map(|&position| (position, &self.program.outputs[position]));
        let (position, _) =
            stores.find(|(_, output)| output.value == value && output.store == Store::Element)?;
        let target = self.output(position).whole(piece)?;
        (target.dtype == self.program.dtype(value) && has_step(&target, piece, 1))
            .then_some(Stream::new(target.pointer, true))
    }

    /// A piece of an input: where it lies if a loop can read it there, and otherwise in a buffer.
    unsafe fn load(&mut self, input: usize, value: Value, piece: &Piece, offset: usize) -> Stream {
        let (work, dtype) = (self.work, self.program.dtype(value));
        let source = Strided::new(work.job, input);
        let vector = self.at(work.scratch.places[value].spread);
        if let Source::Scalar(number) = work.job.operands[input].source {
            if self.states[value].spreads.replace(*piece).is_none() {
                // SAFETY: it has a vector.
                unsafe { splat(vector, dtype, number) };
            }
            return Stream::new(vector, false);
        }
        // What is stored as it comes must be copied first, in case another output goes where it is.
        let is_stored = || {
            work.is_in_place
                && self
                    .program
                    .outputs
                    .iter()
                    .any(|output| output.value == value)
        };
        match source.whole(piece) {
            Some(lying) if lying.dtype == dtype && has_step(&lying, piece, 1) && !is_stored() => {
                return Stream::new(lying.pointer, true);
            }
            Some(lying) if has_step(&lying, piece, 0) => {
                let [from, to] = [
                    Rectangle {
                        steps: [0; 2],
                        ..lying
                    },
                    dense(Stream::new(vector, true), dtype, piece),
                ];
                let copy = if source.is_index() {
                    indices
                } else {
                    mover_between(work.isa, &from, &to)
                };
                // SAFETY: it reads one element of the piece, into a vector.
                unsafe { copy(&from, &to, 1, MAX_LANES) };
                return Stream::new(vector, false);
            }
            _ => {}
        }
        // Where a group is kept, its pieces come in the same order in every pass. A row that repeats needs one copy.
        let (offset, mut held) = match source.repeats() {
            [_, true] if work.tiling.keeps && !piece.is_across => (
                piece.position,
                Piece {
                    row: 0,
                    rows: 0,
                    ..self.group
                },
            ),
            _ if work.tiling.keeps => (offset, self.group),
            [along, across] => (
                0,
                Piece {
                    position: if along { 0 } else { piece.position },
                    row: if across { 0 } else { piece.row },
                    ..*piece
                },
            ),
        };
        held.is_across = piece.is_across;
        let (buffer, end) = (
            self.own(value).wrapping_add(offset * dtype.size()),
            offset + piece.count(),
        );
        if self.states[value]
            .holds
            .is_none_or(|(holds, filled)| holds != held || filled < end)
        {
            // SAFETY: the buffer has a group if groups are kept, and otherwise a piece.
            unsafe { source.read(work.isa, piece, buffer, dtype) };
            self.states[value].holds = Some((held, end));
        }
        Stream::new(buffer, true)
    }

    /// A value at each element of a piece.
    #[inline]
    unsafe fn elements(&mut self, value: Value, piece: &Piece) -> Stream {
        let stream = self.states[value].stream;
        if stream.step == 0 || self.program.variation(value) != Variation::Row {
            return stream;
        }
        let dtype = self.program.dtype(value);
        let first = stream
            .pointer
            .wrapping_add((piece.row - self.group.row) * dtype.size());
        if piece.positions == 1 {
            return Stream::new(first, true);
        }
        let (spread, is_one_row) = (
            self.at(self.work.scratch.places[value].spread),
            piece.rows == 1,
        );
        let wanted = Piece {
            position: 0,
            positions: if is_one_row { 0 } else { piece.positions },
            ..*piece
        };
        if self.states[value].spreads.replace(wanted) != Some(wanted) {
            let (steps, [width, lines]) = match is_one_row {
                true => ([0, 0], [MAX_LANES, 1]),
                false => (piece.by_width_and_lines(0, 1), piece.width_and_lines()),
            };
            let (from, to) = (
                Rectangle {
                    pointer: first,
                    dtype,
                    steps,
                },
                dense(Stream::new(spread, true), dtype, piece),
            );
            // SAFETY: the value has the piece's rows, and room for a vector, or for a piece if that has several rows.
            unsafe { mover_between(self.work.isa, &from, &to)(&from, &to, lines, width) };
        }
        Stream::new(spread, !is_one_row)
    }

    /// The same, with every element written out, if need be in the last third of what is spare.
    unsafe fn terms(&mut self, value: Value, piece: &Piece) -> *const u8 {
        // SAFETY: the caller's promise.
        let stream = unsafe { self.elements(value, piece) };
        if stream.step == 1 {
            return stream.pointer;
        }
        let dtype = self.program.dtype(value);
        let buffer =
            self.at(self.work.scratch.spare + 2 * self.work.tiling.piece() * size_of::<u64>());
        let (from, to) = (
            dense(stream, dtype, piece),
            dense(Stream::new(buffer, true), dtype, piece),
        );
        // SAFETY: it reads one element, and has room for a piece.
        unsafe { mover_between(self.work.isa, &from, &to)(&from, &to, 1, piece.count()) };
        buffer
    }

    /// Runs a routine on `count` elements of a stream for each of its step's arguments and results.
    #[inline]
    unsafe fn apply(
        &self,
        routine: usize,
        step: &Step,
        streams: impl Iterator<Item = Stream>,
        guard: Option<Stream>,
        count: usize,
    ) {
        let routine = &self.work.job.stage.routines[routine];
        let streamed = streams
            .enumerate()
            .filter(|stream| routine.params >> stream.0 & 1 == 0);
        let streams: ArrayVec<_, MAX_STREAMS> = streamed.map(|stream| stream.1).collect();
        let runner = Runner::of_routine(
            self.work.isa,
            routine.compiled,
            routine.halves,
            self.work.job.params,
        );
        let Some(guard) = guard.filter(|_| routine.may_not_end) else {
            // SAFETY: linking has checked the streams' types.
            return unsafe { runner.run(&streams, count) };
        };
        let dtypes = || {
            step.args
                .iter()
                .chain(&step.outs)
                .map(|&value| self.program.dtype(value))
        };
        // SAFETY: the guard has a bool for each element, or one for all. Each run is within the streams.
        unsafe {
            let holds = |element: usize| guard.pointer.add(element * guard.step).read() != 0;
            let mut start = 0;
            while start < count {
                let end = (start..count)
                    .find(|&element| holds(element) != holds(start))
                    .unwrap_or(count);
                let from_start = |(stream, dtype): (&Stream, DType)| Stream {
                    pointer: stream.pointer.add(start * stream.step * dtype.size()),
                    ..*stream
                };
                let run: ArrayVec<_, MAX_STREAMS> =
                    streams.iter().zip(dtypes()).map(from_start).collect();
                if holds(start) {
                    runner.run(&run, end - start);
                } else {
                    for (stream, dtype) in run.iter().zip(dtypes()).skip(step.args.len()) {
                        stream.pointer.write_bytes(0, (end - start) * dtype.size());
                    }
                }
                start = end;
            }
        }
    }
}

/// The result of each of a pass's reductions.
pub(super) fn reductions<'p>(
    program: &'p Program,
    pass: &'p Pass,
) -> impl Iterator<Item = (Value, Reduction)> + 'p {
    pass.steps
        .iter()
        .map(|&step| &program.steps[step])
        .filter_map(|step| match step.operation {
            Operation::Reduce(reduction) => Some((step.outs[0], reduction)),
            _ => None,
        })
}
