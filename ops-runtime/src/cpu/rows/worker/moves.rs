//! Runs the instructions that bring values to where a loop reads them, and take its results to the outputs.

use super::Worker;
use crate::cpu::copy::{Rectangle, with_word};
use crate::cpu::rows::bytecode::Fetch;
use crate::cpu::rows::scratch::Place;
use crate::cpu::rows::tiling::Piece;
use crate::cpu::rows::transfer::{dense, mover_between};
use crate::lanes::{MAX_LANES, Stream};
use opsmith_lang::DType;

/// The same rows, with one value for each.
fn rows(piece: &Piece) -> Piece {
    Piece {
        positions: 1,
        is_across: true,
        ..*piece
    }
}

impl Worker<'_> {
    #[inline(never)]
    pub(super) unsafe fn read_rows(
        &mut self,
        operand: usize,
        to: Place,
        dtype: DType,
        piece: &Piece,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.work.operands[operand].read(self.work.isa, &rows(piece), self.at(to), dtype);
            self.pad(to, dtype);
        }
    }

    #[inline(never)]
    pub(super) unsafe fn read_positions(
        &self,
        operand: usize,
        to: Place,
        dtype: DType,
        piece: &Piece,
    ) {
        let positions = Piece {
            rows: 1,
            is_across: false,
            ..*piece
        };
        // SAFETY: the caller's promise.
        unsafe { self.work.operands[operand].read(self.work.isa, &positions, self.at(to), dtype) }
    }

    #[inline(never)]
    pub(super) unsafe fn fetch(&mut self, fetch: &Fetch, piece: &Piece) {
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

    #[inline(never)]
    pub(super) fn locate(
        &mut self,
        operand: usize,
        [place, buffer]: [Place; 2],
        dtype: DType,
        piece: &Piece,
    ) {
        let lying = self.work.operands[operand].run_of(dtype, piece);
        self.places[place].pointer = lying.unwrap_or(self.at(buffer));
    }

    #[inline(never)]
    pub(super) unsafe fn broadcast(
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

    #[inline(never)]
    pub(super) unsafe fn splat_first(&self, [from, to]: [Place; 2], dtype: DType) {
        // SAFETY: the caller's promise that one has an element, and the other room for a vector.
        with_word!(dtype.size(), T => unsafe {
            self.at(to).cast::<[T; MAX_LANES]>().write([self.at(from).cast::<T>().read(); MAX_LANES])
        });
    }

    #[inline(never)]
    pub(super) unsafe fn store(&self, operand: usize, from: Place, dtype: DType, piece: &Piece) {
        let target = &self.work.operands[operand];
        if target.run_of(dtype, piece) != Some(self.at(from)) {
            // SAFETY: the caller's promise.
            unsafe { target.write(self.work.isa, piece, self.places[from], dtype) }
        }
    }

    #[inline(never)]
    pub(super) unsafe fn store_rows(
        &self,
        operand: usize,
        from: Place,
        dtype: DType,
        piece: &Piece,
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.work.operands[operand].write(self.work.isa, &rows(piece), self.places[from], dtype)
        }
    }
}
