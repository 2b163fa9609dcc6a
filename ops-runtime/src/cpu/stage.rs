//! Runs a kernel over a rectangle of each operand, a piece at a time: fills the inputs' buffers, runs
//! the loop, and empties the outputs'. An operand that is a run of the kernel's type needs no buffer.

use super::access::{Access, packs_rows};
use super::copy::{Mover, Rectangle, indices, splat};
use super::isa::{LINE_BYTES, Line, Supported};
use super::runner::Runner;
use crate::call::plan::{Job, MAX_STREAMS, Source};
use crate::kernel::vector_loop::VectorLoop;
use crate::lanes::{MAX_LANES, Stream};
use arrayvec::ArrayVec;
use opsmith_lang::DType;
use std::mem::MaybeUninit;

/// Room for the buffers: a vector of every stream, and little enough to stay in the first cache.
pub(super) type Arena = MaybeUninit<[Line; MAX_STREAMS * MAX_LANES * 8 / LINE_BYTES]>;

type Streams = ArrayVec<Stream, MAX_STREAMS>;

/// The caller has these, since they would be slow to move.
pub(super) type Operands = ArrayVec<Staged, MAX_STREAMS>;

pub(super) struct Stage<'s> {
    runner: Runner<'s>,
    operands: &'s mut [Staged],
    piece_rows: usize,
    piece_columns: usize,
    /// Whether the loop takes each row whole, where it lies.
    is_direct: bool,
    /// A loop that needs no buffers, where the tensors are all runs of one kind of half.
    half_loop: Option<VectorLoop>,
}

/// One operand.
pub(super) struct Staged {
    access: Access,
    /// In the kernel's type.
    buffer: Rectangle,
    /// The first element, rows and columns of the input that the buffer holds.
    holds: Option<(*mut u8, usize, usize)>,
}

impl<'s> Stage<'s> {
    /// A stage for rectangles with the dtypes and steps of these.
    pub fn new(
        isa: Supported,
        job: &'s Job,
        rectangles: &[Rectangle],
        bypasses: bool,
        operands: &'s mut Operands,
        arena: &'s mut Arena,
    ) -> Self {
        let columns = job.sizes[0];
        let packs_rows = packs_rows(job, rectangles);
        let mut longest = usize::MAX;
        for (operand, rectangle) in rectangles.iter().enumerate() {
            let access = Access::choose(isa, job, operand, rectangle, packs_rows, bypasses);
            let repeats_row = packs_rows && rectangle.steps[1] == 0;
            longest = longest.min(access.longest_piece(repeats_row, bypasses));
            let buffer = Rectangle {
                pointer: std::ptr::null_mut(),
                dtype: job.compute_dtype(operand),
                steps: [1, columns as isize],
            };
            operands.push(Staged {
                access,
                buffer,
                holds: None,
            });
        }
        let piece = place_buffers(operands, longest, arena);
        for (Staged { buffer, .. }, planned) in operands.iter().zip(&job.operands) {
            if let Source::Scalar(value) = planned.source {
                // SAFETY: a constant's buffer holds a vector of its dtype.
                unsafe { splat(buffer.pointer, buffer.dtype, value) };
            }
        }
        let (piece_rows, piece_columns) = match piece / columns {
            // Whole vectors of rows leave no tail.
            rows @ MAX_LANES.. if packs_rows => (rows / MAX_LANES * MAX_LANES, columns),
            rows @ 1.. if packs_rows => (rows, columns),
            _ => (1, piece),
        };
        let runner = Runner::new(isa, job.description, &job.params);
        let dtype = common_dtype(operands, rectangles).filter(|_| !packs_rows);
        Self {
            is_direct: !packs_rows
                && operands
                    .iter()
                    .all(|staged| matches!(staged.access, Access::Direct | Access::Constant)),
            half_loop: dtype.and_then(|dtype| runner.half_loop(dtype)),
            runner,
            operands,
            piece_rows,
            piece_columns,
        }
    }

    /// Has buffers filled again, since the memory that they came from has changed.
    pub fn invalidate(&mut self) {
        for operand in &mut *self.operands {
            operand.holds = None;
        }
    }

    /// # Safety
    /// The rectangles are like those that the stage was made for, with the job's columns if its rows are
    /// short. The inputs' elements are readable and the outputs' writable, and no other thread has those.
    pub unsafe fn run(&mut self, rectangles: &[Rectangle], rows: usize, columns: usize) {
        let mut streams = Streams::new();
        streams.extend(self.operands.iter().map(Staged::stream));
        if self.is_direct {
            let mut pitches = ArrayVec::<_, MAX_STREAMS>::new();
            for (stream, rectangle) in streams.iter_mut().zip(rectangles) {
                pitches.push(rectangle.steps[1] * rectangle.dtype.size() as isize);
                if stream.step() == 1 {
                    stream.pointer = rectangle.pointer;
                }
            }
            // SAFETY: each stream is a constant's vector, whose rectangle has no steps, or the first row of a rectangle.
            return unsafe { self.runner.run_rows(&mut streams, &pitches, rows, columns) };
        }
        let mut row = 0;
        while row < rows {
            let height = self.piece_rows.min(rows - row);
            // SAFETY: the row is in the caller's rectangles.
            let mut column = unsafe { self.run_halves(rectangles, row, columns) };
            while column < columns {
                let width = self.piece_columns.min(columns - column);
                let piece = |operand: usize| rectangles[operand].from(row, column);
                // SAFETY: the piece is in the caller's rectangles, and fits the buffers.
                unsafe {
                    for (operand, staged) in self.operands.iter_mut().enumerate() {
                        staged.prepare(piece(operand), height, width, &mut streams[operand]);
                    }
                    self.runner.run(&streams, height * width);
                    for (operand, staged) in self.operands.iter().enumerate() {
                        if let Access::CopyOut(copy) = staged.access {
                            copy(&staged.buffer, &piece(operand), height, width);
                        }
                    }
                }
                column += width;
            }
            row += height;
        }
    }

    /// Runs as much of a row as the half loop can, if there is one, and gives the column that it reached.
    #[inline(always)]
    unsafe fn run_halves(&self, rectangles: &[Rectangle], row: usize, columns: usize) -> usize {
        let Some(half_loop) = self.half_loop else {
            return 0;
        };
        let stream = |(staged, rectangle): (&Staged, &Rectangle)| match staged.access {
            Access::Constant => staged.stream(),
            _ => Stream::new(rectangle.from(row, 0).pointer, true),
        };
        let mut streams = Streams::new();
        streams.extend(self.operands.iter().zip(rectangles).map(stream));
        // SAFETY: each stream is a vector of f32 or a row of the loop's halves, and the machine has the loop.
        unsafe { half_loop(&self.runner.span(&streams), 0, columns) }
    }
}

/// The dtype of the operands that aren't constants, if they have one, and no gaps in their rows.
fn common_dtype(operands: &[Staged], rectangles: &[Rectangle]) -> Option<DType> {
    let mut rows = (operands.iter().zip(rectangles))
        .filter(|(staged, _)| !matches!(staged.access, Access::Constant))
        .map(|(_, rectangle)| (rectangle.dtype, rectangle.steps[0]));
    let (dtype, step) = rows.next()?;
    (step == 1 && rows.all(|row| row == (dtype, 1))).then_some(dtype)
}

/// Shares out the arena, and gives the most elements in a piece: `longest`, or the whole vectors that fit.
fn place_buffers(operands: &mut [Staged], longest: usize, arena: &mut Arena) -> usize {
    let total = |piece| -> usize { operands.iter().map(|staged| staged.bytes(piece)).sum() };
    let fixed = total(0);
    let per_vector = total(MAX_LANES) - fixed;
    let vectors = (size_of::<Arena>() - fixed).checked_div(per_vector);
    let piece = vectors.map_or(longest, |vectors| longest.min(vectors * MAX_LANES));
    let start = arena.as_mut_ptr().cast::<u8>();
    let mut used = 0;
    for staged in operands {
        staged.buffer.pointer = start.wrapping_add(used);
        used += staged.bytes(piece);
    }
    assert!(piece >= MAX_LANES && used <= size_of::<Arena>());
    piece
}

impl Staged {
    /// The size of its buffer, for pieces of this length.
    fn bytes(&self, piece: usize) -> usize {
        self.access.buffer_length(piece) * self.buffer.dtype.size()
    }

    fn stream(&self) -> Stream {
        Stream::new(self.buffer.pointer, self.access.steps())
    }

    /// Points the stream at a piece, or fills the buffer that it already points at.
    #[inline(always)]
    unsafe fn prepare(
        &mut self,
        piece: Rectangle,
        rows: usize,
        columns: usize,
        stream: &mut Stream,
    ) {
        // SAFETY: the buffer holds what is written to it, and what is read is in the piece.
        unsafe {
            match self.access {
                Access::Constant | Access::CopyOut(_) => {}
                Access::Direct => stream.pointer = piece.pointer,
                Access::Bypassing => {
                    *stream =
                        Stream::written(piece.pointer, piece.pointer.cast::<Line>().is_aligned())
                }
                Access::Broadcast(copy) => self.fill(copy, piece, 1, MAX_LANES),
                Access::CopyIn(copy) => self.fill(copy, piece, rows, columns),
                Access::Index => indices(&piece, &self.buffer, rows, columns),
            }
        }
    }

    /// Copies a piece into the buffer, unless it is there already, as one that repeats often is.
    #[inline(always)]
    unsafe fn fill(&mut self, copy: Mover, piece: Rectangle, rows: usize, columns: usize) {
        let wanted = (piece.pointer, rows, columns);
        if self.holds.replace(wanted) != Some(wanted) {
            // SAFETY: the caller's promise.
            unsafe { copy(&piece, &self.buffer, rows, columns) }
        }
    }
}
