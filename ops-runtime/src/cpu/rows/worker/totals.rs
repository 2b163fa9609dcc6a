//! Runs the instructions that add a piece to a stack of partial results.

use super::Worker;
use crate::cpu::rows::bytecode::Total;
use crate::cpu::rows::partials::{Folder, Lines, Stack};
use crate::cpu::rows::scratch::Place;
use crate::cpu::rows::tiling::Piece;

impl Worker<'_> {
    #[inline(always)]
    pub fn stack(&self, total: Total) -> Stack {
        Stack {
            folder: Folder {
                level: self.level,
                reduction: total.reduction,
                dtype: total.dtype,
            },
            bottom: self.at(total.bottom),
            pitch: total.pitch,
            spare: self.at(self.work.code.scratch.spare),
        }
    }

    #[inline(never)]
    pub(super) unsafe fn reduce(
        &self,
        terms: Place,
        neighbours: usize,
        total: &Total,
        piece: &Piece,
        earlier: usize,
    ) {
        let (stack, terms) = (self.stack(*total), self.at(terms));
        // SAFETY: the caller's promise.
        unsafe {
            match piece.is_across {
                true => stack.push(earlier, Lines::dense(terms, total.dtype, piece)),
                false => stack.push_runs(
                    earlier,
                    terms,
                    piece.positions.div_ceil(neighbours),
                    piece.rows,
                ),
            }
        }
    }

    #[inline(never)]
    pub(super) unsafe fn reduce_input(
        &self,
        operand: usize,
        buffer: Place,
        total: &Total,
        piece: &Piece,
        earlier: usize,
    ) {
        let (source, stack) = (&self.work.operands[operand], self.stack(*total));
        let lying = source
            .whole(piece)
            .filter(|lying| lying.steps[0] == 1 && stack.folder.reads(lying.dtype));
        // SAFETY: the caller's promise.
        unsafe {
            let lines = lying
                .map(|lying| Lines::of(lying, piece))
                .unwrap_or_else(|| {
                    source.read(self.work.isa, piece, self.at(buffer), total.dtype);
                    Lines::dense(self.at(buffer), total.dtype, piece)
                });
            stack.push(earlier, lines);
        }
    }

    #[inline(never)]
    pub(super) unsafe fn sum_columns(&self, terms: Place, total: &Total, piece: &Piece) {
        let mut stack = self.stack(*total);
        // SAFETY: the caller's promise.
        unsafe {
            stack.bottom = stack.bottom.add(piece.position * total.dtype.size());
            stack.push(
                self.column_pieces,
                Lines::dense(self.at(terms), total.dtype, piece),
            );
        }
    }
}
