//! Each thread keeps its recent reductions, since planning one takes longer than running it on a short row.

use super::argument::{Argument, Destination, Erased, Given, Target};
use super::memory::Place;
use super::reduce::Reduction;
use super::shapes::{Shapes, resolve};
use crate::Device;
use crate::kernel::description::Description;
use crate::layout::{AxisSet, Layout};
use opsmith_lang::DType;
use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// For each kernel: enough for the shapes that a model's layer calls it with.
const MOST_KEPT: usize = 8;

thread_local! {
    /// Each kernel's, oldest first.
    static RECENT: RefCell<BTreeMap<*const Description, Vec<(Key, Reduction)>>> = const { RefCell::new(BTreeMap::new()) };
    /// The system allocates at the first use of the other, which a call that doesn't reduce must not.
    static HAS_ANY: Cell<bool> = const { Cell::new(false) };
}

/// All that a kernel's [`Reduction`] and the checks of its shapes depend on.
pub(super) struct Key {
    device: TypeId,
    shape: Vec<usize>,
    row: AxisSet,
    args: Vec<Kind>,
    targets: Vec<Kind>,
}

/// An argument or a target, without its address, its offset or its value.
enum Kind {
    Tensor(DType, Layout),
    Scalar,
    /// The argument that is also this target.
    Target(usize),
    /// One that the signature decides.
    Declared,
    New(DType),
    Skipped,
}

impl Key {
    pub fn new<D: Device>(shapes: &Shapes, args: &[Argument<D>], targets: &[Target<D>]) -> Self {
        let tensor = |place: Place<D>| Kind::Tensor(place.dtype, place.layout.clone());
        let of_arg = |arg: &Argument<D>| match arg.0 {
            Given::Operand(Erased::Tensor(place)) => tensor(place),
            Given::Operand(Erased::Scalar(_)) => Kind::Scalar,
            Given::Target(position) => Kind::Target(position),
            Given::Param(_) | Given::Table(_) | Given::Index | Given::Row(_) => Kind::Declared,
        };
        let of_target = |target: &Target<D>| match &target.0 {
            Destination::Existing(place) => tensor(*place),
            Destination::New(slot) => Kind::New(slot.dtype()),
            Destination::Skipped => Kind::Skipped,
        };
        Self {
            device: TypeId::of::<D>(),
            shape: shapes.whole.to_vec(),
            row: shapes.row,
            args: args.iter().map(of_arg).collect(),
            targets: targets.iter().map(of_target).collect(),
        }
    }

    #[inline]
    fn matches<D: Device>(&self, args: &[Argument<D>], targets: &[Target<D>]) -> bool {
        let is_like = |place: &Place<D>, dtype, layout: &Layout| {
            place.dtype == dtype && layout.is_like(place.layout)
        };
        let fits_arg = |(kind, arg): (&Kind, &Argument<D>)| match (kind, &arg.0) {
            (Kind::Tensor(dtype, layout), Given::Operand(Erased::Tensor(place))) => {
                is_like(place, *dtype, layout)
            }
            (Kind::Target(kept), Given::Target(given)) => kept == given,
            (Kind::Declared, Given::Row(axes)) => {
                resolve(*axes, &self.shape).is_ok_and(|row| row == self.row)
            }
            (Kind::Scalar, Given::Operand(Erased::Scalar(_)))
            | (Kind::Declared, Given::Param(_) | Given::Table(_) | Given::Index) => true,
            _ => false,
        };
        let fits_target = |(kind, target): (&Kind, &Target<D>)| match (kind, &target.0) {
            (Kind::Tensor(dtype, layout), Destination::Existing(place)) => {
                is_like(place, *dtype, layout)
            }
            (Kind::New(dtype), Destination::New(slot)) => *dtype == slot.dtype(),
            (Kind::Skipped, Destination::Skipped) => true,
            _ => false,
        };
        (self.device, self.args.len(), self.targets.len())
            == (TypeId::of::<D>(), args.len(), targets.len())
            && self.args.iter().zip(args).all(fits_arg)
            && self.targets.iter().zip(targets).all(fits_target)
    }
}

/// Lends `run` the reduction that was kept from a call like this one, if there is one.
#[inline]
pub(super) fn with_kept<D: Device, R>(
    description: &'static Description,
    args: &[Argument<D>],
    targets: &mut [Target<D>],
    run: impl FnOnce(&mut Reduction, &mut [Target<D>]) -> R,
) -> Option<R> {
    if !HAS_ANY.get() {
        return None;
    }
    // A thread that is ending has none, and a driver's callback may find them in use.
    let outcome = RECENT.try_with(|recent| {
        let mut recent = recent.try_borrow_mut().ok()?;
        let mut kept = recent.get_mut(&std::ptr::from_ref(description))?.iter_mut();
        let (_, reduction) = kept.rfind(|(key, _)| key.matches(args, targets))?;
        Some(run(reduction, targets))
    });
    outcome.ok().flatten()
}

pub(super) fn keep(description: &'static Description, key: Key, reduction: Reduction) {
    HAS_ANY.set(true);
    let _ = RECENT.try_with(|recent| {
        if let Ok(mut recent) = recent.try_borrow_mut() {
            let kept = recent.entry(description).or_default();
            if kept.len() == MOST_KEPT {
                kept.remove(0);
            }
            kept.push((key, reduction));
        }
    });
}
