//! Reduces pieces, and then their results, in scratch memory whose dtype is known only at run time.
//!
//! Every pointer here must be valid for the elements that it is said to have, and none may overlap another.

use super::fold::{self, Older, Term, Vectors, Wide, Widen};
use super::tiling::Piece;
use crate::cpu::copy::Rectangle;
use crate::cpu::isa::LINE_BYTES;
use crate::kernel::vector_loop::GRANULE;
use crate::lanes::pairwise::RADIX;
use fearless_simd::{Level, dispatch};
use half::bf16;
use opsmith_lang::DType;
use opsmith_lang::ir::Reduction;
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// One reduction, of one dtype.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    pub level: Level,
    pub reduction: Reduction,
    pub dtype: DType,
}

/// Evaluates `$body` with `$T` as the folder's type. Only floats are compiled for each instruction set.
macro_rules! typed {
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $integer:ty),*) => {
        match $dtype {
            $(DType::$variant => {
                type $T = $integer;
                $body
            })*
            other => unreachable!("nothing is reduced in {other}"),
        }
    };
    ($folder:expr, $vectors:pat, $T:ident => $body:expr) => {
        match $folder.dtype {
            DType::F32 => {
                type $T = f32;
                dispatch!($folder.level, simd => { let $vectors = Wide(simd); $body })
            }
            DType::F64 => {
                type $T = f64;
                dispatch!($folder.level, simd => { let $vectors = Wide(simd); $body })
            }
            dtype => {
                let $vectors = ();
                typed!(dtype, $T => $body; I8 i8, I16 i16, I32 i32, I64 i64, U8 u8, U16 u16, U32 u32, U64 u64)
            }
        }
    };
}

/// Lines of terms, which are reduced position by position.
#[derive(Clone, Copy)]
pub(super) struct Lines {
    first: *const u8,
    dtype: DType,
    /// The terms from the start of one to that of the next.
    pitch: isize,
    width: usize,
    count: usize,
}

impl Lines {
    pub fn one(first: *const u8, dtype: DType, width: usize) -> Self {
        Self {
            first,
            dtype,
            pitch: width as isize,
            width,
            count: 1,
        }
    }

    /// Those of a piece in a buffer.
    pub fn dense(first: *const u8, dtype: DType, piece: &Piece) -> Self {
        let [width, count] = piece.width_and_lines();
        Self {
            count,
            ..Self::one(first, dtype, width)
        }
    }

    /// Those of a piece that has no gaps within them.
    pub fn of(lying: Rectangle, piece: &Piece) -> Self {
        Self {
            pitch: lying.steps[1],
            ..Self::dense(lying.pointer, lying.dtype, piece)
        }
    }

    /// So `many` of them, from the `nth`.
    fn part(self, nth: usize, many: usize) -> Self {
        let first = self
            .first
            .wrapping_offset(nth as isize * self.pitch * self.dtype.size() as isize);
        Self {
            first,
            count: many.min(self.count - nth),
            ..self
        }
    }

    #[inline(always)]
    unsafe fn get<'l, T>(self, nth: usize) -> &'l [T] {
        // SAFETY: the caller's promise.
        unsafe {
            from_raw_parts(
                self.first.cast::<T>().offset(nth as isize * self.pitch),
                self.width,
            )
        }
    }
}

impl Folder {
    /// Whether it takes lines of this dtype.
    pub fn reads(self, dtype: DType) -> bool {
        dtype == self.dtype
            || self.sums_floats() && (dtype, self.dtype) == (DType::BF16, DType::F32)
    }

    fn sums_floats(self) -> bool {
        self.reduction == Reduction::Sum && self.dtype.is_float()
    }

    /// Reduces each of `count` runs of `length` terms to one result. `spare` has room for as many as the terms.
    #[inline]
    unsafe fn runs(
        self,
        terms: *const u8,
        length: usize,
        count: usize,
        results: *mut u8,
        spare: *mut u8,
    ) {
        // SAFETY: the caller's promise. What is spare was zeroed, and any bits are a number.
        typed!(self, vectors, T => unsafe {
            let terms = from_raw_parts(terms.cast::<T>(), count * length);
            let spare = from_raw_parts_mut(spare.cast(), terms.len());
            fold::runs(vectors, self.reduction, terms, length, from_raw_parts_mut(results.cast(), count), spare)
        });
    }

    /// Reduces each `radix` lines, and any that are left, to a line of results. The radix is 2, or for a sum of floats
    /// may be 4 or [`RADIX`] if it divides their number.
    ///
    /// The results go one after another from the `bottom`. A single one is first reduced with the `older` lines of a
    /// stack there, from the top down, which are `pitch` bytes apart.
    unsafe fn step(self, lines: Lines, radix: usize, bottom: *mut u8, pitch: usize, older: usize) {
        #[inline(always)]
        unsafe fn sum<T: Term, Stored: Widen<T>, const LINES: usize>(
            vectors: impl Vectors<T>,
            lines: Lines,
            bottom: *mut T,
            older: Older,
        ) {
            let Lines { width, count, .. } = lines;
            if (1..GRANULE).contains(&width) && lines.pitch == width as isize && older.count == 0 {
                // SAFETY: the caller's promise.
                return unsafe {
                    fold::sum_narrow_lines::<T, Stored, LINES>(
                        from_raw_parts(lines.first.cast(), count * width),
                        width,
                        from_raw_parts_mut(bottom, count / LINES * width),
                    )
                };
            }
            let length = older.count.saturating_sub(1) * older.pitch + lines.width;
            for result in 0..lines.count / LINES {
                // SAFETY: the caller's promise.
                unsafe {
                    let mut few = [lines.get::<Stored>(0); LINES];
                    for (nth, line) in few.iter_mut().enumerate() {
                        *line = lines.get(result * LINES + nth);
                    }
                    fold::sum_lines(
                        vectors,
                        few,
                        from_raw_parts_mut(bottom.add(result * lines.width), length),
                        older,
                    );
                }
            }
        }
        #[inline(always)]
        unsafe fn sums<T: Term, Stored: Widen<T>>(
            vectors: impl Vectors<T>,
            lines: Lines,
            radix: usize,
            bottom: *mut u8,
            pitch: usize,
            count: usize,
        ) {
            let (bottom, older) = (
                bottom.cast::<T>(),
                Older {
                    count,
                    pitch: pitch / size_of::<T>(),
                },
            );
            // SAFETY: the caller's promise.
            unsafe {
                match radix {
                    2 => sum::<T, Stored, 2>(vectors, lines, bottom, older),
                    4 => sum::<T, Stored, 4>(vectors, lines, bottom, older),
                    _ => sum::<T, Stored, RADIX>(vectors, lines, bottom, older),
                }
                if lines.count % 2 == 1 {
                    sum::<T, Stored, 1>(
                        vectors,
                        lines.part(lines.count - 1, 1),
                        bottom.add(lines.count / 2 * lines.width),
                        older,
                    );
                }
            }
        }
        // SAFETY: the caller's promise.
        unsafe {
            match lines.dtype {
                DType::BF16 => {
                    dispatch!(self.level, simd => sums::<f32, bf16>(Wide(simd), lines, radix, bottom, pitch, older))
                }
                DType::F32 if self.sums_floats() => {
                    dispatch!(self.level, simd => sums::<f32, f32>(Wide(simd), lines, radix, bottom, pitch, older))
                }
                DType::F64 if self.sums_floats() => {
                    dispatch!(self.level, simd => sums::<f64, f64>(Wide(simd), lines, radix, bottom, pitch, older))
                }
                _ => {
                    for result in 0..lines.count.div_ceil(2) {
                        let bottom = bottom.add(result * lines.width * self.dtype.size());
                        self.step_in_any_order(lines.part(2 * result, 2), bottom, pitch, older);
                    }
                }
            }
        }
    }

    /// The same for one or two lines, in a reduction whose order changes nothing.
    unsafe fn step_in_any_order(self, lines: Lines, bottom: *mut u8, pitch: usize, older: usize) {
        // SAFETY: the caller's promise.
        typed!(self, _, T => unsafe {
            let results = from_raw_parts_mut(bottom.cast::<T>(), lines.width);
            let written = if older == 0 { lines.count } else { 0 };
            match written {
                0 => {}
                1 => results.copy_from_slice(lines.get(0)),
                _ => fold::pair(self.reduction, lines.get(0), lines.get(1), results),
            }
            let above = (1..older).map(|level| from_raw_parts(bottom.add(level * pitch).cast(), lines.width));
            for terms in (written..lines.count).map(|nth| lines.get(nth)).chain(above) {
                fold::onto(self.reduction, terms, results);
            }
        });
    }
}

/// Sums each [`RADIX`] of so many terms, and any that are left, as a summing loop does.
pub(super) unsafe fn sum_neighbours(level: Level, terms: *const f32, count: usize, sums: *mut f32) {
    // SAFETY: the caller's promise.
    let (terms, sums) = unsafe {
        (
            from_raw_parts(terms, count),
            from_raw_parts_mut(sums, count.div_ceil(RADIX)),
        )
    };
    dispatch!(level, simd => fold::neighbours::<f32, RADIX>(Wide(simd), terms, sums));
}

/// The results of equal pieces in a row, each of a power of two of terms, but for a last that may have fewer.
///
/// As in a binary counter, it holds a line for each bit of their number: the result for that many pieces.
#[derive(Clone, Copy)]
pub(super) struct Stack {
    pub folder: Folder,
    pub bottom: *mut u8,
    /// The bytes from one line to the next.
    pub pitch: usize,
    /// Room for twice as many terms as a piece has.
    pub spare: *mut u8,
}

impl Stack {
    /// The lines that it needs for so many pieces.
    pub fn depth(pieces: usize) -> usize {
        pieces.max(1).ilog2() as usize + 1
    }

    fn line(self, level: u32) -> *mut u8 {
        self.bottom.wrapping_add(level as usize * self.pitch)
    }

    /// Adds the result of a piece's lines, after so many `earlier` ones.
    pub unsafe fn push(self, earlier: usize, mut lines: Lines) {
        let (folder, mut spare) = (self.folder, self.spare);
        let most = if folder.sums_floats() { RADIX } else { 2 };
        let radix = |lines: Lines| (1 << lines.count.trailing_zeros()).clamp(2, most);
        // SAFETY: the caller's promise. The stack has a line for each bit that is set in `earlier`.
        unsafe {
            while lines.count > radix(lines) {
                folder.step(lines, radix(lines), spare, 0, 0);
                lines = Lines {
                    count: lines.count.div_ceil(radix(lines)),
                    ..Lines::one(spare, folder.dtype, lines.width)
                };
                spare = spare.add(lines.count * lines.width * folder.dtype.size());
            }
            let older = earlier.trailing_ones();
            folder.step(
                lines,
                radix(lines),
                self.line(earlier.count_ones() - older),
                self.pitch,
                older as usize,
            );
        }
    }

    /// The same for a piece that is `count` runs of `length` terms, with a result for each. Only a first piece has several.
    #[inline]
    pub unsafe fn push_runs(self, earlier: usize, terms: *const u8, length: usize, count: usize) {
        let Self { folder, spare, .. } = self;
        // SAFETY: the caller's promise.
        unsafe {
            if earlier.is_multiple_of(2) {
                return folder.runs(terms, length, count, self.line(earlier.count_ones()), spare);
            }
            folder.runs(terms, length, 1, spare, spare.add(LINE_BYTES));
            self.push(earlier, Lines::one(spare, folder.dtype, 1));
        }
    }

    /// Leaves the result of all `count` pieces in the bottom line, which has `width` of them.
    #[inline]
    pub unsafe fn finish(self, count: usize, width: usize) {
        if let Some(top @ 1..) = count.count_ones().checked_sub(1) {
            let lines = Lines::one(self.line(top), self.folder.dtype, width);
            // SAFETY: the caller's promise.
            unsafe {
                self.folder
                    .step(lines, 2, self.bottom, self.pitch, top as usize)
            }
        }
    }
}
