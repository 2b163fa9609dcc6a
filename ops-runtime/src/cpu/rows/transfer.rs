//! Moves a piece between an operand, in any layout, and a buffer.

use super::bytecode::Varies;
use super::tiling::Piece;
use crate::call::memory::Address;
use crate::call::plan::{Planned, Source};
use crate::call::row_plan::RowJob;
use crate::cpu::copy::{Mover, Rectangle, first_element, is_one_axis};
use crate::cpu::isa::Supported;
use crate::cpu::mover::{index_mover, mover};
use crate::lanes::Stream;
use opsmith_lang::DType;

/// An operand of a job.
pub(super) struct Strided {
    /// Its first element.
    first: Address,
    pub dtype: DType,
    /// The row's axes, and the others.
    axes: [Flattened; 2],
    pub varies: Varies,
    is_index: bool,
}

/// Some of a job's axes, as one.
struct Flattened {
    /// The innermost's stride.
    step: isize,
    /// Each one's size and stride, unless each element is one step from the last.
    uneven: Vec<(usize, isize)>,
}

impl Flattened {
    /// A job keeps axes apart if any operand needs that, and this one may not.
    fn new(sizes: &[usize], strides: &[isize]) -> Self {
        Self {
            step: strides.first().copied().unwrap_or(0),
            uneven: match is_one_axis(sizes, strides) {
                true => Vec::new(),
                false => sizes.iter().copied().zip(strides.iter().copied()).collect(),
            },
        }
    }

    /// The offset of an element, and how many from there on are a step apart.
    #[inline]
    fn run(&self, mut index: usize) -> (isize, usize) {
        let Some(&(innermost, _)) = self.uneven.first() else {
            return (index as isize * self.step, usize::MAX);
        };
        let length = innermost - index % innermost;
        let mut offset = 0;
        for (size, stride) in &self.uneven {
            offset += (index % size) as isize * stride;
            index /= size;
        }
        (offset, length)
    }

    /// Covers `count` elements from the `start` with runs, along whichever axis has the longest.
    fn each_run(&self, start: usize, count: usize, mut visit: impl FnMut(Run)) {
        let (mut best, mut inner) = ((1, usize::MAX, self.step), 1);
        for (axis, &(size, stride)) in self.uneven.iter().enumerate() {
            // The innermost is kindest to the cache, so it is left only where it is short.
            if axis == 0
                || best.1 < SHORT_RUN && size.min(count / inner) > best.1.min(count / best.0)
            {
                best = (inner, size, stride);
            }
            inner *= size;
        }
        let (gap, size, stride) = best;
        for mut first in 0..gap.min(count) {
            while first < count {
                let length =
                    (size - (start + first) / gap % size).min((count - first).div_ceil(gap));
                visit(Run {
                    first,
                    gap,
                    count: length,
                    offset: self.run(start + first).0,
                    stride,
                });
                first += length * gap;
            }
        }
    }
}

/// A shorter run costs more to find than to copy.
const SHORT_RUN: usize = 16;

/// So many of a piece's rows or positions, from the `first` and a `gap` apart, and where an operand has them.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    gap: usize,
    count: usize,
    offset: isize,
    stride: isize,
}

impl Strided {
    pub fn new(job: &RowJob, planned: &Planned) -> Self {
        let axes = [0..job.row_rank, job.row_rank..job.sizes.len()]
            .map(|axes| (&job.sizes[axes.clone()], &planned.strides[axes]));
        let repeats = axes
            .map(|(_, strides)| !strides.is_empty() && strides.iter().all(|&stride| stride == 0));
        let (first, dtype) = first_element(planned);
        Self {
            first: Address(first),
            dtype,
            axes: axes.map(|(sizes, strides)| Flattened::new(sizes, strides)),
            varies: match (planned.source, repeats) {
                (Source::Scalar(_), _) => Varies::Never,
                (_, [true, _]) => Varies::ByRow,
                (_, [_, true]) => Varies::ByPosition,
                _ => Varies::ByElement,
            },
            is_index: matches!(planned.source, Source::Index),
        }
    }

    /// Follows the operand to its place in another call.
    #[inline]
    pub fn move_to(&mut self, planned: &Planned) {
        self.first = Address(first_element(planned).0);
    }

    /// The loop that reads it.
    #[inline]
    fn mover(&self, isa: Supported, from: &Rectangle, to: &Rectangle) -> Mover {
        if self.is_index {
            index_mover(isa)
        } else {
            mover_between(isa, from, to)
        }
    }

    /// The piece, if it is one rectangle.
    #[inline(always)]
    pub fn whole(&self, piece: &Piece) -> Option<Rectangle> {
        let (dtype, [along, across]) = (self.dtype, &self.axes);
        let ((in_row, positions), (of_row, rows)) =
            (along.run(piece.position), across.run(piece.row));
        (positions >= piece.positions && rows >= piece.rows).then(|| Rectangle {
            pointer: self
                .first
                .0
                .wrapping_offset((in_row + of_row) * dtype.size() as isize),
            dtype,
            steps: piece.by_width_and_lines(along.step, across.step),
        })
    }

    /// The piece, if it is one run in the order of a buffer, as a single line.
    #[inline(always)]
    fn run(&self, piece: &Piece) -> Option<Rectangle> {
        let [width, lines] = piece.width_and_lines();
        let lying = self.whole(piece)?;
        let is_run =
            (width == 1 || lying.steps[0] == 1) && (lines == 1 || lying.steps[1] == width as isize);
        is_run.then_some(Rectangle {
            steps: [1, 0],
            ..lying
        })
    }

    /// Its first element, if a loop on this dtype can read or write the piece where it lies.
    #[inline(always)]
    pub fn run_of(&self, dtype: DType, piece: &Piece) -> Option<*mut u8> {
        if self.dtype != dtype {
            return None;
        }
        Some(self.run(piece)?.pointer)
    }

    /// Copies a piece into a buffer of this dtype.
    ///
    /// # Safety
    /// The piece is in the job, the operand is readable, and the buffer has room.
    #[inline(never)]
    pub unsafe fn read(&self, isa: Supported, piece: &Piece, buffer: *mut u8, dtype: DType) {
        self.each_rectangle(
            piece,
            dense(Stream::new(buffer, true), dtype, piece),
            |from, to, lines, width| {
                let copy = self.mover(isa, from, to);
                // SAFETY: the caller's promise.
                unsafe { copy(from, to, lines, width) }
            },
        );
    }

    /// Copies a piece from a stream of this dtype.
    ///
    /// # Safety
    /// The piece is in the job, the operand is writable, and the stream has the piece and overlaps none of it.
    #[inline(never)]
    pub unsafe fn write(&self, isa: Supported, piece: &Piece, stream: Stream, dtype: DType) {
        // SAFETY: the caller's promise.
        self.each_rectangle(
            piece,
            dense(stream, dtype, piece),
            |to, from, lines, width| unsafe {
                mover_between(isa, from, to)(from, to, lines, width)
            },
        );
    }

    /// Visits each rectangle of a piece, in the operand and in a buffer, with its lines and its width.
    #[inline]
    fn each_rectangle(
        &self,
        piece: &Piece,
        buffer: Rectangle,
        visit: impl Fn(&Rectangle, &Rectangle, usize, usize),
    ) {
        if let Some(run) = self.run(piece) {
            return visit(&run, &buffer, 1, piece.count());
        }
        let [along, across] = &self.axes;
        across.each_run(piece.row, piece.rows, |rows| {
            along.each_run(piece.position, piece.positions, |positions| {
                let [columns, lines] = piece.by_width_and_lines(positions, rows);
                let lying = Rectangle {
                    pointer: self.first.0.wrapping_offset(
                        (columns.offset + lines.offset) * self.dtype.size() as isize,
                    ),
                    dtype: self.dtype,
                    steps: [columns.stride, lines.stride],
                };
                let steps = [
                    buffer.steps[0] * columns.gap as isize,
                    buffer.steps[1] * lines.gap as isize,
                ];
                visit(
                    &lying,
                    &Rectangle {
                        steps,
                        ..buffer.from(lines.first, columns.first)
                    },
                    lines.count,
                    columns.count,
                );
            });
        });
    }
}

/// Where a stream has a piece.
#[inline]
pub(super) fn dense(stream: Stream, dtype: DType, piece: &Piece) -> Rectangle {
    let step = stream.step() as isize;
    Rectangle {
        pointer: stream.pointer,
        dtype,
        steps: [step, step * piece.width_and_lines()[0] as isize],
    }
}

#[inline]
pub(super) fn mover_between(isa: Supported, from: &Rectangle, to: &Rectangle) -> Mover {
    mover(isa, (from.dtype, from.steps[0]), (to.dtype, to.steps[0]))
}
