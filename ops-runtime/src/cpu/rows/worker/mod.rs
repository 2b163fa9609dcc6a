//! Runs a stage's bytecode on one group of rows at a time.
//!
//! A worker's methods are safe to call in the order of the schedule, on rows and positions that no other thread has.

mod calls;
mod moves;
mod totals;

use super::bytecode::{Bytecode, Instruction, Pass};
use super::scratch::Place;
use super::tiling::{Piece, Tiling};
use super::transfer::Strided;
use crate::call::plan::{MAX_STREAMS, Source};
use crate::call::row_plan::RowJob;
use crate::cpu::buffer::try_vec;
use crate::cpu::copy::{splat, with_word};
use crate::cpu::isa::{LINE_BYTES, Supported};
use crate::error::Outcome;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::Stream;
use fearless_simd::Level;
use opsmith_lang::DType;
use std::cell::Cell;
use std::ops::Range;

thread_local! {
    static KEPT_MEMORY: Cell<Option<Box<Memory>>> = const { Cell::new(None) };
}

/// What a worker borrows. A thread keeps it for its next one.
struct Memory {
    scratch: Vec<u8>,
    places: Vec<Stream>,
    streams: [Stream; MAX_STREAMS],
}

/// What all the tasks of a stage share.
pub(super) struct Work<'w> {
    pub isa: Supported,
    pub job: &'w RowJob,
    /// The job's.
    pub operands: &'w [Strided],
    pub code: &'w Bytecode,
    pub threads: usize,
}

impl Work<'_> {
    pub fn tiling(&self) -> &Tiling {
        &self.code.setting.tiling
    }
}

pub(super) struct Worker<'w> {
    work: &'w Work<'w>,
    level: Level,
    /// By [`Place`].
    places: &'w mut [Stream],
    /// Those of the routine that runs next.
    streams: &'w mut [Stream; MAX_STREAMS],
    /// The first piece of the group at hand.
    group: Piece,
    /// How many pieces each column's stack has had.
    pub column_pieces: usize,
}

impl Worker<'_> {
    /// Lends `body` a worker that is set up.
    ///
    /// # Safety
    /// The job is a plan's, and the bytecode is for it.
    #[inline]
    pub unsafe fn with(work: &Work, body: impl FnOnce(&mut Worker)) -> Outcome<()> {
        let scratch = &work.code.scratch;
        let kept = KEPT_MEMORY.try_with(Cell::take).ok().flatten();
        let mut memory = kept.unwrap_or_else(|| {
            Box::new(Memory {
                scratch: Vec::new(),
                places: Vec::new(),
                streams: [Stream::new(std::ptr::null_mut(), false); _],
            })
        });
        let bytes = scratch.bytes + LINE_BYTES;
        if memory.scratch.len() < bytes {
            memory.scratch = try_vec(bytes)?;
            memory.scratch.resize(bytes, 0);
        }
        let start = memory.scratch.as_mut_ptr();
        let start = start.wrapping_add(start.align_offset(LINE_BYTES));
        let place = |&(offset, steps)| Stream::new(start.wrapping_add(offset), steps);
        memory.places.clear();
        memory.places.extend(scratch.places.iter().map(place));
        let mut worker = Worker {
            work,
            level: work.isa.level(),
            places: &mut memory.places,
            streams: &mut memory.streams,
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
        body(&mut worker);
        let _ = KEPT_MEMORY.try_with(|kept| kept.set(Some(memory)));
        Ok(())
    }

    pub fn begin(&mut self, rows: Range<usize>) {
        (self.group.row, self.group.rows) = (rows.start, rows.len());
    }

    #[inline(always)]
    fn at(&self, place: Place) -> *mut u8 {
        self.places[place].pointer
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
        let truths = stream.pointer.cast::<[u8; GRANULE]>();
        // SAFETY: it has whole vectors, and at least one.
        let holds = |vector: usize| unsafe { truths.add(vector).read() } == [truth.into(); GRANULE];
        holds(0) && (1..(stream.step() * self.group.rows).div_ceil(GRANULE)).all(holds)
    }

    #[inline(always)]
    unsafe fn run_on_group(&mut self, instructions: &[Instruction]) {
        if !instructions.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.run(instructions, &{ self.group }, 0) }
        }
    }

    /// The piece comes after so many `earlier` ones of its rows.
    ///
    /// What is long is in functions of its own. Inlined, its work on the piece would be hoisted, and done for every list.
    unsafe fn run(&mut self, instructions: &[Instruction], piece: &Piece, earlier: usize) {
        for instruction in instructions {
            // SAFETY: each place has room for what its instructions put there, and is written before it is read. The
            // piece is in the job.
            unsafe {
                match *instruction {
                    Instruction::Literal { number, to, dtype } => splat(self.at(to), dtype, number),
                    Instruction::Scalar { operand, to, dtype } => {
                        let Source::Scalar(number) = self.work.job.operands[operand].source else {
                            unreachable!("only a scalar never varies")
                        };
                        splat(self.at(to), dtype, number);
                    }
                    Instruction::ReadRows { operand, to, dtype } => {
                        self.read_rows(operand, to, dtype, piece)
                    }
                    Instruction::ReadPositions { operand, to, dtype } => {
                        self.read_positions(operand, to, dtype, piece)
                    }
                    Instruction::Fetch(ref fetch) => self.fetch(fetch, piece),
                    Instruction::Locate {
                        operand,
                        place,
                        buffer,
                        dtype,
                    } => self.locate(operand, [place, buffer], dtype, piece),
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
                    Instruction::Splat { from, to, dtype } => self.splat_first([from, to], dtype),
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
                    Instruction::Reduce {
                        terms,
                        neighbours,
                        ref total,
                    } => self.reduce(terms, neighbours, total, piece, earlier),
                    Instruction::ReduceInput {
                        operand,
                        buffer,
                        ref total,
                    } => self.reduce_input(operand, buffer, total, piece, earlier),
                    Instruction::SumColumns { terms, ref total } => {
                        self.sum_columns(terms, total, piece)
                    }
                    Instruction::Store {
                        operand,
                        from,
                        dtype,
                    } => self.store(operand, from, dtype, piece),
                    Instruction::StoreRows {
                        operand,
                        from,
                        dtype,
                    } => self.store_rows(operand, from, dtype, piece),
                }
            }
        }
    }
}
