//! Reduces pieces, and then their results, in scratch memory whose dtype is known only at run time.
//!
//! Every pointer here must be valid for the elements that it is said to have, and none may overlap another.

use super::fold::{self, RADIX, Wide};
use crate::element::Storage;
use fearless_simd::{Level, dispatch};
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

impl Folder {
    /// Reduces each of `count` runs of `length` terms to one result. `spare` has room for as many as the terms.
    pub unsafe fn runs(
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

    /// Reduces `lines` of `width` terms, which start `pitch` terms apart, position by position, and tells where the
    /// result is. `spare` has room for twice as many as the terms.
    pub unsafe fn lines(
        self,
        mut terms: *const u8,
        mut pitch: isize,
        width: usize,
        mut lines: usize,
        mut spare: *mut u8,
    ) -> *const u8 {
        while lines > 1 {
            let is_whole = |radix| {
                self.reduction == Reduction::Sum
                    && self.dtype.is_float()
                    && lines.is_multiple_of(radix)
            };
            let radix = [RADIX, 4]
                .into_iter()
                .find(|&radix| is_whole(radix))
                .unwrap_or(2);
            // SAFETY: the caller's promise.
            typed!(self, vectors, T => unsafe {
                for (result, first) in (0..lines).step_by(radix).enumerate() {
                    let line = |nth: usize| from_raw_parts(terms.cast::<T>().offset((first + nth) as isize * pitch), width);
                    let results = from_raw_parts_mut(spare.cast::<T>().add(result * width), width);
                    match radix {
                        RADIX if const { T::DTYPE.is_float() } => fold::sum_lines::<T, RADIX>(vectors, std::array::from_fn(line), results),
                        4 if const { T::DTYPE.is_float() } => fold::sum_lines::<T, 4>(vectors, std::array::from_fn(line), results),
                        _ if first + 1 == lines => results.copy_from_slice(line(0)),
                        _ => fold::pair(self.reduction, line(0), line(1), results),
                    }
                }
            });
            (terms, pitch, lines) = (spare, width as isize, lines.div_ceil(radix));
            spare = spare.wrapping_add(lines * width * self.dtype.size());
        }
        terms
    }

    unsafe fn onto(self, terms: *const u8, results: *mut u8, width: usize) {
        // SAFETY: the caller's promise.
        typed!(self, _, T => unsafe {
            fold::onto(self.reduction, from_raw_parts(terms.cast::<T>(), width), from_raw_parts_mut(results.cast(), width))
        });
    }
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
}

impl Stack {
    /// The lines that it needs for so many pieces.
    pub fn depth(pieces: usize) -> usize {
        pieces.max(1).ilog2() as usize + 1
    }

    fn line(self, level: u32) -> *mut u8 {
        self.bottom.wrapping_add(level as usize * self.pitch)
    }

    /// Adds a line of `width` results, after so many `earlier` ones.
    pub unsafe fn push(self, earlier: usize, results: *const u8, width: usize) {
        let height = earlier.count_ones();
        // SAFETY: the caller's promise. Each line below the height has been written.
        unsafe {
            if earlier.is_multiple_of(2) {
                return self
                    .line(height)
                    .copy_from_nonoverlapping(results, width * self.folder.dtype.size());
            }
            self.folder.onto(results, self.line(height - 1), width);
            self.merge(height, height + 1 - earlier.trailing_ones(), width);
        }
    }

    /// Leaves the result of all `count` pieces in the bottom line.
    pub unsafe fn finish(self, count: usize, width: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.merge(count.count_ones(), 1, width) }
    }

    unsafe fn merge(self, height: u32, lower: u32, width: usize) {
        for top in (lower..height).rev() {
            // SAFETY: the caller's promise.
            unsafe { self.folder.onto(self.line(top), self.line(top - 1), width) };
        }
    }
}
