//! Moves rectangles of elements, converting them: all the strided access that the CPU does.

use super::access::SHORT_ROW;
use super::isa::LINE_BYTES;
use crate::Element;
use crate::call::plan::{Planned, Source};
use crate::element::codes::{decode, encode};
use crate::element::{convert, from_number, with_element};
use crate::lanes::{MAX_LANES, prefetch};
use half::bf16;
use opsmith_lang::{DType, Number};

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

/// Whether an operand steps evenly through these axes, from the innermost, as if they were one.
pub(super) fn is_one_axis(sizes: &[usize], strides: &[isize]) -> bool {
    let follows = |axis: usize| {
        strides[axis - 1].checked_mul(sizes[axis - 1] as isize) == Some(strides[axis])
    };
    (1..sizes.len()).all(follows)
}

/// An operand's first element, and the dtype that its strides count. One that isn't in memory counts bytes from null.
#[inline]
pub(super) fn first_element(planned: &Planned) -> (*mut u8, DType) {
    let (origin, dtype) = match planned.source {
        Source::Memory(address, dtype) => (address.0, dtype),
        _ => (std::ptr::null_mut(), DType::U8),
    };
    (
        origin.wrapping_offset(planned.offset * dtype.size() as isize),
        dtype,
    )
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
    /// The processor's own prefetcher doesn't follow short rows that lie apart.
    const ROWS_AHEAD: usize = 4;
    let is_scattered = STEP == 1 && rows > ROWS_AHEAD && from.steps[1].unsigned_abs() > columns;
    let prefetched = if is_scattered && columns < SHORT_ROW {
        columns * size_of::<A>()
    } else {
        0
    };
    for row in 0..rows {
        let (source, target) = (from.row::<A>(row), to.row::<B>(row));
        for byte in (0..prefetched).step_by(LINE_BYTES) {
            prefetch(
                from.row::<A>(row + ROWS_AHEAD)
                    .cast::<u8>()
                    .wrapping_add(byte),
            );
        }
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

#[inline(always)]
pub(super) unsafe fn widen_float8<T: Element>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { runs::<u8, f32, 1>(from, to, rows, columns, decode::<T>) }
}

#[inline(always)]
pub(super) unsafe fn narrow_float8<T: Element>(
    from: &Rectangle,
    to: &Rectangle,
    rows: usize,
    columns: usize,
) {
    // SAFETY: the caller's promise.
    unsafe { runs::<f32, u8, 1>(from, to, rows, columns, encode::<T>) }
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

/// Writes a piece's row-major positions, as a [`Mover`] from a rectangle that counts bytes from null.
#[inline(always)]
pub(super) unsafe fn indices(from: &Rectangle, to: &Rectangle, rows: usize, columns: usize) {
    assert_eq!((from.dtype, to.dtype), (DType::U8, DType::U64));
    let step = from.steps[0] as i64;
    for row in 0..rows {
        let (mut index, target) = (from.row::<u8>(row).addr() as u64, to.row::<u64>(row));
        for column in 0..columns {
            // SAFETY: the caller's promise.
            unsafe { target.offset(column as isize * to.steps[0]).write(index) };
            index = index.wrapping_add_signed(step);
        }
    }
}

/// Writes a number in each of a vector's lanes.
///
/// # Safety
/// The vector has the room and the alignment for so many of the `dtype`.
#[inline(never)]
pub(super) unsafe fn splat(vector: *mut u8, dtype: DType, value: Number) {
    // SAFETY: the caller's promise.
    with_element!(dtype, T => unsafe { vector.cast::<[T; MAX_LANES]>().write([from_number(value); MAX_LANES]) });
}
