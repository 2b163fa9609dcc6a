//! Prints tensors as nested lists, leaving out the middle of large ones.

use crate::{Device, Element, Tensor, View, ViewMut};
use std::fmt::{self, Debug, Display, Formatter};

/// A tensor with more elements than this is abridged.
const MOST_ELEMENTS: usize = 500;
/// The items shown at each end of an abridged axis.
const EDGE: usize = 3;
/// With many axes even their edges are too many, so the rest are left out.
const MOST_ROWS: usize = 500;

struct Printer<'p, 'f, T> {
    formatter: &'p mut Formatter<'f>,
    element: fn(&T, &mut Formatter) -> fmt::Result,
    abridged: bool,
    rows: usize,
}

impl<T: Element> Printer<'_, '_, T> {
    fn print<D: Device>(&mut self, view: &View<T, D>, depth: usize) -> fmt::Result {
        let Some(&size) = view.shape().first() else {
            return self.elements(view);
        };
        let skips = self.abridged && size > 2 * EDGE;
        let parts = if skips {
            [0..EDGE, size - EDGE..size]
        } else {
            [0..size, 0..0]
        };
        let is_row = view.shape().len() == 1;
        self.rows += usize::from(is_row);
        let separator = if is_row {
            ", ".into()
        } else {
            format!(",\n{}", " ".repeat(depth + 1))
        };
        self.formatter.write_str("[")?;
        for part in parts.into_iter().filter(|part| !part.is_empty()) {
            if part.start > 0 {
                write!(self.formatter, "{separator}...{separator}")?;
            }
            if is_row {
                self.elements(&view.slice_axis(0, part, 1).map_err(|_| fmt::Error)?)?;
                continue;
            }
            for index in part.clone() {
                self.formatter
                    .write_str(if index > part.start { &separator } else { "" })?;
                if self.rows >= MOST_ROWS {
                    return self.formatter.write_str("...]");
                }
                self.print(
                    &view.index_axis(0, index).map_err(|_| fmt::Error)?,
                    depth + 1,
                )?;
            }
        }
        self.formatter.write_str("]")
    }

    fn elements<D: Device>(&mut self, view: &View<T, D>) -> fmt::Result {
        // Returning an error would make `to_string` panic.
        let elements = match view.to_vec() {
            Ok(elements) => elements,
            Err(error) => return write!(self.formatter, "<{error}>"),
        };
        for (index, element) in elements.iter().enumerate() {
            self.formatter
                .write_str(if index > 0 { ", " } else { "" })?;
            (self.element)(element, self.formatter)?;
        }
        Ok(())
    }
}

fn print<T: Element, D: Device>(
    view: &View<T, D>,
    formatter: &mut Formatter,
    element: fn(&T, &mut Formatter) -> fmt::Result,
) -> fmt::Result {
    match view.shape().iter().product() {
        0 => formatter.write_str("[]"),
        count => Printer {
            formatter,
            element,
            abridged: count > MOST_ELEMENTS,
            rows: 0,
        }
        .print(view, 0),
    }
}

macro_rules! printable {
    ($($ty:ty),*) => {$(
        /// Nested lists, abridged if large. A precision or width applies to each element.
        impl<T: Element, D: Device> Display for $ty {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                print(&self.view(), f, Display::fmt)
            }
        }

        impl<T: Element, D: Device> Debug for $ty {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                print(&self.view(), f, Debug::fmt)?;
                write!(f, " ({} {:?} on {:?})", T::DTYPE, self.shape(), self.device())
            }
        }
    )*};
}

printable!(Tensor<T, D>, View<'_, T, D>, ViewMut<'_, T, D>);
