//! One call's operands, in buffers that the harness lays out and reads back by index arithmetic.

use super::Destination;
use crate::call::argument::Erased;
use crate::call::memory::Place;
use crate::element::{Compute, OptionalParam, Storage, with_element};
use crate::error::During;
use crate::layout::Layout;
use crate::tensor::operand::{Erase, Operand, Promotable};
use crate::{Device, Element, Result, Tensor, View, ViewMut};
use opsmith_lang::{DType, Number};
use std::any::Any;
use std::cell::{Cell, RefCell};

/// A tensor in a buffer that may have gaps.
#[derive(Clone)]
pub(super) struct HostTensor {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub strides: Vec<isize>,
    pub offset: usize,
    pub buffer: Vec<Number>,
}

impl HostTensor {
    /// The place in the buffer of each element, in row-major order.
    pub fn places(&self) -> Vec<usize> {
        self.places_in(&self.shape, &[])
    }

    /// The place for each position in `shape`, which this broadcasts to, with the `inner` axes moved last.
    pub fn places_in(&self, shape: &[usize], inner: &[usize]) -> Vec<usize> {
        let mut strides = vec![0; shape.len()];
        let own = self.shape.iter().zip(&self.strides).rev();
        for (stride, (&size, &own)) in strides.iter_mut().rev().zip(own) {
            *stride = if size == 1 { 0 } else { own };
        }
        walk(shape, &strides, self.offset, inner)
    }
}

/// Where `strides` put each position in `shape`, in row-major order but with the `inner` axes moved last.
pub(super) fn walk(
    shape: &[usize],
    strides: &[isize],
    offset: usize,
    inner: &[usize],
) -> Vec<usize> {
    let outer = (0..shape.len()).filter(|axis| !inner.contains(axis));
    outer
        .chain(inner.iter().copied())
        .fold(vec![offset], |starts, axis| {
            let (size, stride) = (shape[axis], strides[axis]);
            let place =
                |at: usize| (starts[at / size] as isize + (at % size) as isize * stride) as usize;
            (0..starts.len() * size).map(place).collect()
        })
}

/// An argument or a result.
#[derive(Clone)]
pub(super) enum Item {
    Tensor(HostTensor),
    /// The first leaf of a table. The others are scalars.
    Table(HostTensor),
    Scalar(Number),
    /// The axes of the row.
    Axes(Vec<usize>),
    /// The index, or a result that is allocated or skipped.
    Absent,
}

struct Uploaded {
    /// A `Tensor` of the item's dtype.
    tensor: Box<dyn Any>,
    layout: Layout,
    is_lent: Cell<bool>,
}

/// What generated code makes a call from. Each item is taken once.
pub struct Case<'c, D: Device> {
    destination: Destination,
    /// The arguments, and then the results.
    items: &'c [Item],
    first_result: usize,
    device: std::marker::PhantomData<D>,
    uploaded: Vec<Option<Uploaded>>,
    /// The shapes and elements of new results.
    pub(super) kept: RefCell<Vec<(Vec<usize>, Vec<Number>)>>,
}

impl<'c, D: Device> Case<'c, D> {
    pub(super) fn new(
        device: &D,
        destination: Destination,
        items: &'c [Item],
        first_result: usize,
    ) -> Result<Self> {
        let upload = |item: &Item| {
            let (Item::Tensor(host) | Item::Table(host)) = item else {
                return Ok(None);
            };
            let length = host.buffer.len();
            let tensor: Box<dyn Any> = with_element!(host.dtype, T => {
                let elements = host.buffer.iter().map(|&number| T::from_number(number)).collect();
                Box::new(Tensor::<T, D>::upload(device, elements, &[length]).during("to_device")?)
            });
            let layout = Layout::within(&host.shape, &host.strides, host.offset, length)
                .expect("the layout fits its buffer");
            Ok(Some(Uploaded {
                tensor,
                layout,
                is_lent: Cell::new(false),
            }))
        };
        Ok(Self {
            destination,
            items,
            first_result,
            device: std::marker::PhantomData,
            uploaded: items.iter().map(upload).collect::<Result<_>>()?,
            kept: RefCell::default(),
        })
    }

    /// The whole buffer of an item, as it is now.
    pub(super) fn buffer(&mut self, item: usize) -> Result<Vec<Number>> {
        let Item::Tensor(host) = &self.items[item] else {
            return Ok(Vec::new());
        };
        with_element!(host.dtype, T => Ok(self.tensor::<T>(item).0.to_vec()?.into_iter().map(T::into_number).collect()))
    }

    fn tensor<T: Element>(&self, item: usize) -> (&Tensor<T, D>, &Uploaded) {
        let uploaded = self.uploaded[item].as_ref().expect("the item is a tensor");
        (
            uploaded
                .tensor
                .downcast_ref()
                .expect("the item has this dtype"),
            uploaded,
        )
    }

    fn view<T: Element>(&self, item: usize) -> View<'_, T, D> {
        let (tensor, uploaded) = self.tensor::<T>(item);
        assert!(!uploaded.is_lent.replace(true), "each item is taken once");
        let Place {
            device, address, ..
        } = tensor.raw();
        // SAFETY: the layout is within the tensor, which is lent only this once.
        unsafe { View::new(device, address, uploaded.layout.clone()) }
    }

    pub fn destination(&self) -> Destination {
        self.destination
    }

    pub fn receiver<T: Element>(&self) -> View<'_, T, D> {
        self.view(0)
    }

    pub fn updated<T: Element>(&self, item: usize) -> ViewMut<'_, T, D> {
        self.tensor::<T>(item)
            .1
            .layout
            .clone()
            .exclusive()
            .expect("the layout repeats no element");
        // SAFETY: the tensor is lent only this once, and `buffer` can't read it until the loan ends.
        unsafe { ViewMut::new(self.view(item)) }
    }

    pub fn operand<T: Element>(&self, arg: usize) -> impl Operand<T, D> {
        match self.items[arg] {
            Item::Scalar(number) => Either::Scalar(number),
            _ => Either::View(self.view::<T>(arg)),
        }
    }

    pub fn param<T: Element>(&self, arg: usize) -> Compute<T> {
        let Item::Scalar(number) = self.items[arg] else {
            unreachable!("a parameter is a scalar")
        };
        Storage::from_number(number)
    }

    pub fn table<T: Element>(&self, arg: usize) -> View<'_, T, D> {
        self.view(arg)
    }

    pub fn axes(&self, arg: usize) -> &[usize] {
        let Item::Axes(axes) = &self.items[arg] else {
            unreachable!("a row has axes")
        };
        axes
    }

    pub fn output<T: Element>(&self, result: usize) -> ViewMut<'_, T, D> {
        self.updated(self.first_result + result)
    }

    pub fn optional_output<T: Element>(&self, result: usize) -> Option<ViewMut<'_, T, D>> {
        self.uploaded[self.first_result + result]
            .as_ref()
            .map(|_| self.output(result))
    }

    pub fn keep<T: Element>(&self, result: Tensor<T, D>) -> Result<()> {
        let elements = result.to_vec()?.into_iter().map(T::into_number).collect();
        self.kept
            .borrow_mut()
            .push((result.shape().to_vec(), elements));
        Ok(())
    }
}

#[allow(clippy::large_enum_variant)]
enum Either<'a, T: Element, D: Device> {
    View(View<'a, T, D>),
    Scalar(Number),
}

impl<T: Element, D: Device> Erase<D> for Either<'_, T, D> {
    fn erase(&self) -> Erased<'_, D> {
        match self {
            Self::View(view) => view.erase(),
            Self::Scalar(number) => Erased::Scalar(*number),
        }
    }
}

impl<T: Element, D: Device> Promotable<T, D> for Either<'_, T, D> {}
impl<T: Element, D: Device> Operand<T, D> for Either<'_, T, D> {}

/// An optional parameter that isn't narrowed to a `T`, which generic code has no other way to give.
#[derive(Clone, Copy)]
pub struct Unnarrowed<T: Element>(pub Option<Compute<T>>);

#[diagnostic::do_not_recommend]
impl<T: Element> OptionalParam<T> for Unnarrowed<T> {
    fn computed(self) -> Option<Compute<T>> {
        self.0
    }
}
