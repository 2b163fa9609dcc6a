//! Moves rectangles of elements, converting them: all the strided access that the CPU does.

use crate::Element;
use crate::element::{convert, with_element};
use half::f16;
use half::slice::HalfFloatSliceExt;
use opsmith_lang::DType;

/// Elements of one type, with a step from column to column and from row to row.
#[derive(Clone, Copy)]
pub(super) struct Rectangle {
    pub pointer: *mut u8,
    pub dtype: DType,
    pub steps: [isize; 2],
}

impl Rectangle {
    fn at<T>(self, row: usize, column: usize) -> *mut T {
        self.pointer
            .cast::<T>()
            .wrapping_offset(column as isize * self.steps[0] + row as isize * self.steps[1])
    }
}

/// # Safety
/// So many rows and columns are readable in `from` and writable in `to`, and the two don't overlap.
pub(super) unsafe fn copy(from: Rectangle, to: Rectangle, rows: usize, columns: usize) {
    let is_runs = from.steps[0] == 1 && to.steps[0] == 1;
    // SAFETY: the caller's promise, with the types that the rectangles name.
    unsafe {
        match (from.dtype, to.dtype) {
            (DType::F16, DType::F32) if is_runs => {
                runs(from, to, rows, columns, <[f16]>::convert_to_f32_slice)
            }
            (DType::F32, DType::F16) if is_runs => {
                runs(from, to, rows, columns, |from, to: &mut [f16]| {
                    to.convert_from_f32_slice(from)
                })
            }
            _ => {
                with_element!(from.dtype, A => with_element!(to.dtype, B => elements::<A, B>(from, to, rows, columns)))
            }
        }
    }
}

unsafe fn runs<A, B>(
    from: Rectangle,
    to: Rectangle,
    rows: usize,
    columns: usize,
    convert: impl Fn(&[A], &mut [B]),
) {
    for row in 0..rows {
        // SAFETY: a row with a step of 1 has no gaps, so these slices are the caller's own elements.
        unsafe {
            convert(
                std::slice::from_raw_parts(from.at(row, 0), columns),
                std::slice::from_raw_parts_mut(to.at(row, 0), columns),
            )
        }
    }
}

#[inline(never)]
unsafe fn elements<A: Element, B: Element>(
    from: Rectangle,
    to: Rectangle,
    rows: usize,
    columns: usize,
) {
    for row in 0..rows {
        let (source, target) = (from.at::<A>(row, 0), to.at::<B>(row, 0));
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

/// Adds each term to its sum, in an order that depends only on the sizes.
///
/// # Safety
/// `terms` is a readable rectangle of f32 or f64 with a column step of 1, and `sums` is one of f64
/// that nothing else is using.
pub(super) unsafe fn accumulate(terms: Rectangle, sums: Rectangle, rows: usize, columns: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        if terms.dtype == DType::F32 {
            add::<f32>(terms, sums, rows, columns)
        } else {
            add::<f64>(terms, sums, rows, columns)
        }
    }
}

unsafe fn add<T: Copy + Into<f64>>(terms: Rectangle, sums: Rectangle, rows: usize, columns: usize) {
    /// Independent partial sums, so that the additions can overlap.
    const PARTIALS: usize = 8;
    for row in 0..rows {
        // SAFETY: the row has no gaps.
        let terms = unsafe { std::slice::from_raw_parts(terms.at::<T>(row, 0), columns) };
        if sums.steps[0] != 0 {
            for (column, &term) in terms.iter().enumerate() {
                // SAFETY: the sum is in the caller's rectangle.
                unsafe { *sums.at::<f64>(row, column) += term.into() };
            }
            continue;
        }
        let (chunks, rest) = terms.as_chunks::<PARTIALS>();
        let mut partials = [0.0; PARTIALS];
        for chunk in chunks {
            partials
                .iter_mut()
                .zip(chunk)
                .for_each(|(partial, &term)| *partial += term.into());
        }
        let total: f64 = partials
            .into_iter()
            .chain(rest.iter().map(|&term| term.into()))
            .sum();
        // SAFETY: the sum is in the caller's rectangle.
        unsafe { *sums.at::<f64>(row, 0) += total };
    }
}
