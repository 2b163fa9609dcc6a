//! Moves rectangles of elements, converting them: all the strided access that the CPU does.

use crate::Element;
use crate::element::convert;
use half::bf16;
use opsmith_lang::DType;

/// Evaluates `$body` with `$T` as the unsigned integer of `$size` bytes.
macro_rules! with_word {
    ($size:expr, $T:ident => $body:expr) => {
        match $size {
            1 => {
                type $T = u8;
                $body
            }
            2 => {
                type $T = u16;
                $body
            }
            4 => {
                type $T = u32;
                $body
            }
            _ => {
                type $T = u64;
                $body
            }
        }
    };
}
pub(super) use with_word;

/// Elements of one type, with a step from column to column and from row to row.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    pub pointer: *mut u8,
    pub dtype: DType,
    pub steps: [isize; 2],
}

impl Rectangle {
    /// The part that starts at this row and column.
    #[inline(always)]
    pub fn from(self, row: usize, column: usize) -> Self {
        let offset = column as isize * self.steps[0] + row as isize * self.steps[1];
        Self {
            pointer: self
                .pointer
                .wrapping_offset(offset * self.dtype.size() as isize),
            ..self
        }
    }

    /// The first element of a row, where `T` has the size of the dtype.
    #[inline(always)]
    pub fn row<T>(&self, row: usize) -> *mut T {
        self.pointer
            .cast::<T>()
            .wrapping_offset(row as isize * self.steps[1])
    }

    pub fn transposed(self) -> Self {
        Self {
            steps: [self.steps[1], self.steps[0]],
            ..self
        }
    }
}

/// Copies so many rows and columns, which must be readable in the first rectangle and writable in
/// the second. The two mustn't overlap, and have the dtypes and column steps that it was chosen for.
pub(super) type Mover = unsafe fn(&Rectangle, &Rectangle, usize, usize);

/// Copies rows that have no gaps, with the steps known to the vectoriser.
#[inline(always)]
unsafe fn runs<A, B, const STEP: isize>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
    convert: impl Fn(A) -> B,
) {
    for row in 0..rows {
        let (source, target) = (from.row::<A>(row), to.row::<B>(row));
        for column in 0..columns {
            // SAFETY: both elements are in the caller's rectangles.
            unsafe {
                target
                    .add(column)
                    .write(convert(source.offset(column as isize * STEP).read()))
            }
        }
    }
}

pub(super) unsafe fn widen_bf16(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe { runs::<bf16, f32, 1>(from, to, rows, columns, bf16::to_f32) }
}

pub(super) unsafe fn narrow_bf16(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe { runs::<f32, bf16, 1>(from, to, rows, columns, bf16::from_f32) }
}

/// Copies bits as they are.
#[inline(always)]
pub(super) unsafe fn words<T: Element>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        match (from.steps[0], to.steps[0]) {
            _ if columns < SHORT => strided::<T, T>(from, to, rows, columns, |word| word),
            (1, 1) => runs::<T, T, 1>(from, to, rows, columns, |word| word),
            (0, 1) => runs::<T, T, 0>(from, to, rows, columns, |word| word),
            (-1, 1) => runs::<T, T, -1>(from, to, rows, columns, |word| word),
            _ => strided::<T, T>(from, to, rows, columns, |word| word),
        }
    }
}

pub(super) unsafe fn elements<A: Element, B: Element>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { strided::<A, B>(from, to, rows, columns, convert) }
}

/// A loop over fewer elements than this costs more to enter than to run.
const SHORT: usize = 8;

#[inline(always)]
unsafe fn strided<A, B>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
    convert: impl Fn(A) -> B,
) {
    let (from, to, rows, columns) = if columns < SHORT && columns < rows {
        (from.transposed(), to.transposed(), columns, rows)
    } else {
        (*from, *to, rows, columns)
    };
    for row in 0..rows {
        let (source, target) = (from.row::<A>(row), to.row::<B>(row));
        for column in 0..columns as isize {
            // SAFETY: both elements are in the caller's rectangles.
            unsafe {
                target
                    .offset(column * to.steps[0])
                    .write(convert(source.offset(column * from.steps[0]).read()))
            }
        }
    }
}

#[inline(always)]
pub(super) unsafe fn accumulate<T: Copy + Into<f64>>(
    terms: &Rectangle,
    sums: &Rectangle,
    rows: usize,
    columns: usize,
) {
    /// Independent partial sums, so that the additions can overlap: four of AVX2's vectors.
    const PARTIALS: usize = 16;
    for row in 0..rows {
        // SAFETY: the row has no gaps, and the kernel has written it.
        let terms = unsafe { std::slice::from_raw_parts(terms.row::<T>(row), columns) };
        let first = sums.row::<f64>(row);
        if sums.steps[0] != 0 {
            // SAFETY: the sums are in the caller's rectangle, where this axis is the densest.
            let sums = unsafe { std::slice::from_raw_parts_mut(first, columns) };
            sums.iter_mut()
                .zip(terms)
                .for_each(|(sum, &term)| *sum += term.into());
            continue;
        }
        let (chunks, rest) = terms.as_chunks::<PARTIALS>();
        let mut total = 0.0;
        if !chunks.is_empty() {
            let mut partials = [0.0; PARTIALS];
            for chunk in chunks {
                partials
                    .iter_mut()
                    .zip(chunk)
                    .for_each(|(partial, &term)| *partial += term.into());
            }
            total = partials.into_iter().sum();
        }
        // SAFETY: the sum is in the caller's rectangle.
        unsafe { *first += rest.iter().fold(total, |total, &term| total + term.into()) };
    }
}
