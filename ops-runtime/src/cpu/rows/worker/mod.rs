//! Runs a stage's bytecode on one group of rows at a time.
//!
//! A worker's methods are safe to call in the order of the schedule, on rows and positions that no other thread has.

mod calls;

use super::bytecode::{Bytecode, Fetch, Instruction, Pass, Total};
use super::partials::{Folder, Lines, Stack};
use super::scratch::Place;
use super::tiling::{Piece, Tiling};
use super::transfer::{Strided, dense, mover_between};
use crate::call::plan::{MAX_STREAMS, Source};
use crate::call::row_plan::RowJob;
use crate::cpu::buffer::try_vec;
use crate::cpu::copy::{Rectangle, splat, with_word};
use crate::cpu::isa::{LINE_BYTES, Supported};
use crate::error::Outcome;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::{MAX_LANES, Stream};
use fearless_simd::Level;
use opsmith_lang::DType;
use std::cell::Cell;
use std::ops::Range;

thread_local! {
    static KEPT_MEMORY: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// What all the tasks of a stage share.
pub(super) struct Work<'w> {
    pub isa: Supported,
    pub job: &'w RowJob<'w>,
    /// The job's.
    pub operands: Vec<Strided<'w>>,
    pub code: &'w Bytecode,
}

impl Work<'_> {
    pub fn tiling(&self) -> &Tiling {
        &self.code.setting.tiling
    }
}

pub(super) struct Worker<'w> {
    work: &'w Work<'w>,
    level: Level,
    memory: Vec<u8>,
    /// By [`Place`].
    places: Vec<Stream>,
    /// Those of the routine that runs next.
    streams: [Stream; MAX_STREAMS],
    /// The first piece of the group at hand.
    group: Piece,
    /// How many pieces each column's stack has had.
    pub column_pieces: usize,
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        let _ = KEPT_MEMORY.try_with(|kept| kept.set(std::mem::take(&mut self.memory)));
    }
}

impl<'w> Worker<'w> {
    /// # Safety
    /// The job is a plan's, and the bytecode is for it.
    pub unsafe fn new(work: &'w Work<'w>) -> Outcome<Self> {
        let scratch = &work.code.scratch;
        let mut memory = KEPT_MEMORY.try_with(Cell::take).unwrap_or_default();
        let bytes = scratch.bytes + LINE_BYTES;
        if memory.len() < bytes {
            memory = try_vec(bytes)?;
            memory.resize(bytes, 0);
        }
        let start = memory.as_mut_ptr();
        let start = start.wrapping_add(start.align_offset(LINE_BYTES));
        let places = scratch.places.iter();
        let mut worker = Self {
            work,
            level: work.isa.level(),
            memory,
            places: places
                .map(|&(offset, steps)| Stream::new(start.wrapping_add(offset), steps))
                .collect(),
            streams: [Stream::new(std::ptr::null_mut(), false); _],
            group: work.tiling().first_piece(),
            column_pieces: 0,
        };
        // SAFETY: each buffer has so many bools, and the setup is first.
        unsafe {
            for &(place, count) in &scratch.truths {
                worker.at(place).write_bytes(0, count);
            }
            worker.run_on_group(&work.code.setup);
        }
        Ok(worker)
    }

    pub fn begin(&mut self, rows: Range<usize>) {
        (self.group.row, self.group.rows) = (rows.start, rows.len());
    }

    #[inline(always)]
    fn at(&self, place: Place) -> *mut u8 {
        self.places[place].pointer
    }

    #[inline(always)]
    pub fn stack(&self, total: Total) -> Stack {
        let Total {
            reduction,
            dtype,
            bottom,
            pitch,
        } = total;
        Stack {
            folder: Folder {
                level: self.level,
                reduction,
                dtype,
            },
            bottom: self.at(bottom),
            pitch,
            spare: self.at(self.work.code.scratch.spare),
        }
    }

    /// Runs what comes before a pass, and tells whether the pass is needed.
    #[inline]
    pub unsafe fn prepare(&mut self, pass: &Pass) -> bool {
        // SAFETY: the caller has done the passes before it.
        unsafe {
            self.run_on_group(&pass.before);
            self.is_reached(pass.guard)
        }
    }

    /// Makes a pass over some `pieces` of each row of the group: all of them, or a power of two that start at a multiple of it.
    #[inline]
    pub unsafe fn visit(&mut self, pass: &Pass, pieces: Range<usize>) {
        let tiling = self.work.tiling();
        // SAFETY: each piece is in the job. A stack has had all of a row's, and holds a line of the group's rows.
        unsafe {
            self.run_on_group(&pass.prologue);
            for (earlier, piece) in pieces.clone().enumerate() {
                let position = piece * tiling.piece_positions;
                let positions = tiling.piece_positions.min(tiling.length - position);
                self.run(
                    &pass.body,
                    &Piece {
                        position,
                        positions,
                        ..self.group
                    },
                    earlier,
                );
            }
            for &total in &pass.totals {
                self.stack(total).finish(pieces.len(), self.group.rows);
                self.pad(total.bottom, total.dtype);
            }
        }
    }

    /// Runs the last steps of the group, and stores what each row has one of.
    #[inline]
    pub unsafe fn finish(&mut self) {
        // SAFETY: the passes are done.
        unsafe { self.run_on_group(&self.work.code.finish) };
        self.column_pieces += 1;
    }

    /// Fills a vector with the value of the group's last row, so that spare lanes only do what a real one does.
    #[inline]
    pub unsafe fn pad(&mut self, place: Place, dtype: DType) {
        let (first, rows) = (self.at(place), self.group.rows);
        // SAFETY: the buffer has a vector beyond the rows.
        with_word!(dtype.size(), T => unsafe {
            let last = first.cast::<T>().add(rows - 1);
            last.cast::<[T; GRANULE]>().write([last.read(); GRANULE]);
        });
    }

    /// Whether a guard holds in any row of the group.
    #[inline(always)]
    unsafe fn is_reached(&self, guard: Option<Place>) -> bool {
        // SAFETY: the caller's promise that it has been worked out.
        guard.is_none_or(|guard| unsafe { !self.is_throughout(guard, false) })
    }

    /// Whether a bool has this `truth` in every row of the group.
    #[inline(always)]
    unsafe fn is_throughout(&self, place: Place, truth: bool) -> bool {
        let stream = self.places[place];
        let vectors = (stream.step() * self.group.rows).div_ceil(GRANULE).max(1);
        // SAFETY: it has whole vectors.
        let truths =
            unsafe { std::slice::from_raw_parts(stream.pointer.cast::<[u8; GRANULE]>(), vectors) };
        truths
            .iter()
            .all(|truths| *truths == [truth.into(); GRANULE])
    }

    #[inline(always)]
    unsafe fn run_on_group(&mut self, instructions: &[Instruction]) {
        if !instructions.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.run(instructions, &{ self.group }, 0) }
        }
    }

    /// The piece comes after so many `earlier` ones of its rows.
    unsafe fn run(&mut self, instructions: &[Instruction], piece: &Piece, earlier: usize) {
        let Work {
            isa,
            job,
            ref operands,
            ..
        } = *self.work;
        let rows = || Piece {
            positions: 1,
            is_across: true,
            ..*piece
        };
        for instruction in instructions {
            // SAFETY: each place has room for what its instructions put there, and is written before it is read. The
            // piece is in the job.
            unsafe {
                match *instruction {
                    Instruction::Literal { number, to, dtype } => splat(self.at(to), dtype, number),
                    Instruction::Scalar { operand, to, dtype } => {
                        let Source::Scalar(number) = job.operands[operand].source else {
                            unreachable!("only a scalar never varies")
                        };
                        splat(self.at(to), dtype, number);
                    }
                    Instruction::ReadRows { operand, to, dtype } => {
                        operands[operand].read(isa, &rows(), self.at(to), dtype);
                        self.pad(to, dtype);
                    }
                    Instruction::ReadPositions { operand, to, dtype } => {
                        let positions = Piece {
                            rows: 1,
                            is_across: false,
                            ..*piece
                        };
                        operands[operand].read(isa, &positions, self.at(to), dtype);
                    }
                    Instruction::Fetch(ref fetch) => self.fetch(fetch, piece),
                    Instruction::Locate {
                        operand,
                        place,
                        buffer,
                        dtype,
                    } => {
                        self.places[place].pointer = operands[operand]
                            .run_of(dtype, piece)
                            .unwrap_or(self.at(buffer));
                    }
                    Instruction::Seek {
                        place,
                        buffer,
                        dtype,
                    } => {
                        self.places[place].pointer =
                            self.at(buffer).add(piece.offset() * dtype.size());
                    }
                    Instruction::Broadcast {
                        from,
                        to,
                        dtype,
                        is_per_line,
                    } => {
                        let step = self.places[from].step() as isize;
                        let steps = if is_per_line { [0, step] } else { [step, 0] };
                        self.broadcast([from, to], dtype, steps, piece);
                    }
                    Instruction::Splat { from, to, dtype } => {
                        self.broadcast(
                            [from, to],
                            dtype,
                            [0; 2],
                            &Piece {
                                rows: MAX_LANES,
                                ..rows()
                            },
                        );
                    }
                    Instruction::Apply(ref call) if self.is_reached(call.guard) => {
                        self.apply(call, piece)
                    }
                    Instruction::Select { ref call, out } if self.is_reached(call.guard) => {
                        let side = if self.is_throughout(call.places[0], false) {
                            2
                        } else if self.is_throughout(call.places[0], true) {
                            1
                        } else {
                            self.apply(call, piece);
                            3
                        };
                        self.places[out] = self.places[call.places[side]];
                    }
                    Instruction::ApplySumming {
                        ref call,
                        ref buffers,
                    } if self.is_reached(call.guard) => self.apply_summing(call, buffers, piece),
                    Instruction::Apply(_)
                    | Instruction::ApplySumming { .. }
                    | Instruction::Select { .. } => {}
                    Instruction::Reduce { terms, total, .. } if piece.is_across => {
                        self.stack(total)
                            .push(earlier, Lines::dense(self.at(terms), total.dtype, piece));
                    }
                    Instruction::Reduce {
                        terms,
                        neighbours,
                        total,
                    } => {
                        let length = piece.positions.div_ceil(neighbours);
                        self.stack(total)
                            .push_runs(earlier, self.at(terms), length, piece.rows);
                    }
                    Instruction::ReduceInput {
                        operand,
                        buffer,
                        total,
                    } => {
                        let (source, stack) = (&operands[operand], self.stack(total));
                        let lying = source
                            .whole(piece)
                            .filter(|lying| lying.steps[0] == 1 && stack.folder.reads(lying.dtype));
                        let lines =
                            lying
                                .map(|lying| Lines::of(lying, piece))
                                .unwrap_or_else(|| {
                                    source.read(isa, piece, self.at(buffer), total.dtype);
                                    Lines::dense(self.at(buffer), total.dtype, piece)
                                });
                        stack.push(earlier, lines);
                    }
                    Instruction::SumColumns { terms, total } => {
                        let mut stack = self.stack(total);
                        stack.bottom = stack.bottom.add(piece.position * total.dtype.size());
                        stack.push(
                            self.column_pieces,
                            Lines::dense(self.at(terms), total.dtype, piece),
                        );
                    }
                    Instruction::Store {
                        operand,
                        from,
                        dtype,
                    } => {
                        if operands[operand].run_of(dtype, piece) != Some(self.at(from)) {
                            operands[operand].write(isa, piece, self.places[from], dtype);
                        }
                    }
                    Instruction::StoreRows {
                        operand,
                        from,
                        dtype,
                    } => {
                        operands[operand].write(isa, &rows(), self.places[from], dtype);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn fetch(&mut self, fetch: &Fetch, piece: &Piece) {
        let source = &self.work.operands[fetch.operand];
        let lying = source
            .run_of(fetch.dtype, piece)
            .filter(|_| !fetch.must_copy);
        self.places[fetch.place].pointer = lying.unwrap_or_else(|| {
            let offset = if fetch.holds_group { piece.offset() } else { 0 };
            let copy = self
                .at(fetch.buffer)
                .wrapping_add(offset * fetch.dtype.size());
            if !fetch.is_copied {
                // SAFETY: the caller's promise.
                unsafe { source.read(self.work.isa, piece, copy, fetch.dtype) };
            }
            copy
        });
    }

    unsafe fn broadcast(
        &self,
        [from, to]: [Place; 2],
        dtype: DType,
        steps: [isize; 2],
        piece: &Piece,
    ) {
        let from = Rectangle {
            pointer: self.at(from),
            dtype,
            steps,
        };
        let to = dense(Stream::new(self.at(to), true), dtype, piece);
        let [width, lines] = piece.width_and_lines();
        // SAFETY: the caller's promise.
        unsafe { mover_between(self.work.isa, &from, &to)(&from, &to, lines, width) }
    }
}
