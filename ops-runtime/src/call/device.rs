//! What the runtime asks of a place where tensors live.

use super::argument::{Argument, Target};
use super::memory::{Address, Uninit};
use super::plan::Plan;
use super::row_plan::RowPlan;
use crate::element::Element;
use crate::error::Outcome;
use crate::kernel::description::Description;
use std::fmt::Debug;

/// Where a tensor's memory is, and where ops on it run: [`Cpu`](crate::Cpu), `Cuda` with the
/// feature `cuda`, or `Wgpu` with the feature `wgpu`. This trait is sealed.
pub trait Device: Backend + Clone + Debug + PartialEq + Send + Sync + 'static {}

/// The private part of [`Device`], which seals it.
pub(crate) trait Backend: Sized {
    /// An owned buffer. Under `D: Device`, a plain name would clash with one in a trait of the user's.
    type __Memory<T: Element>: Send + Sync;

    /// Whether it runs the loops that rustc compiles. They aren't compiled for a device that doesn't.
    const RUNS_LOOPS: bool = false;

    /// The longest rows that it can add up, position by position, in the stage that visits them.
    const LONGEST_SUMMED_ROW: usize = 0;

    /// Whether its results have the scalar function's bits, and not only keep a tolerance.
    const KEEPS_BITS: bool = true;

    /// Whether an address is a pointer, which a user may have too.
    #[cfg(feature = "wgpu")]
    const HAS_POINTERS: bool = true;

    fn zeros<T: Element>(&self, count: usize) -> Outcome<Self::__Memory<T>>;

    fn uninit<T: Element>(&self, count: usize) -> Outcome<Uninit<Self::__Memory<T>>> {
        self.zeros::<T>(count).map(Uninit::new)
    }

    fn address<T: Element>(memory: &Self::__Memory<T>) -> Address;

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Self::__Memory<T>>;

    fn download<T: Element>(&self, memory: Self::__Memory<T>) -> Outcome<Vec<T>> {
        self.read::<T>(&memory)
    }

    /// Copies out a whole buffer.
    fn read<T: Element>(&self, memory: &Self::__Memory<T>) -> Outcome<Vec<T>>;

    /// Runs a call that needs no plan and returns true, or else writes nothing.
    fn run_unplanned(
        _: &'static Description,
        _: &[Argument<Self>],
        _: &mut [Target<Self>],
    ) -> bool {
        false
    }

    fn execute(plan: Plan<'_, Self>) -> Outcome<()>;

    fn execute_rows(plan: RowPlan<'_, Self>) -> Outcome<()>;
}
