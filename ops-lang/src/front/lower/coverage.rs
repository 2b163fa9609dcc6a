//! Checks that the arms of a `match` cover every value.

use super::Lowerer;
use crate::DType;
use crate::front::mistake;
use crate::ir::{Class, Type, Value};
use proc_macro2::Span;
use std::collections::BTreeSet;
use syn::Result;

/// The regions that are looked at before a `match` is asked for a `_` after all.
const FUEL: usize = 1_000_000;

/// One number of a value is between two whole numbers, both included.
#[derive(Clone)]
pub(super) struct Constraint {
    /// Which, as the way down to it.
    pub path: Vec<usize>,
    /// It, for its type.
    pub number: Value,
    pub low: i128,
    pub high: i128,
}

/// The values that meet all of some constraints.
pub(super) type Region = Vec<Constraint>;

impl Lowerer<'_, '_> {
    /// Once the types are settled.
    pub fn check_coverage(&mut self, regions: Vec<Region>, span: Span) -> Result<()> {
        match self.covers(regions, &mut { FUEL }) {
            true => Ok(()),
            false => Err(mistake::uncovered_values(span)),
        }
    }

    /// Cuts the range of one number wherever a region starts or ends, and goes on with each piece.
    fn covers(&mut self, regions: Vec<Region>, fuel: &mut usize) -> bool {
        *fuel = fuel.saturating_sub(regions.len());
        if regions.iter().any(Vec::is_empty) {
            return true;
        }
        let Some(Constraint { path, number, .. }) = regions.first().map(|region| &region[0]) else {
            return false;
        };
        let constraints = regions.iter().flatten().filter(|each| each.path == *path);
        let points: BTreeSet<_> = match self.whole_range(*number) {
            Some((least, most)) => (constraints
                .flat_map(|each| [each.low, each.high.saturating_add(1)]))
            .chain([least])
            .filter(|point| (least..=most).contains(point))
            .map(Some)
            .collect(),
            // A float may be a NaN, which is in no range.
            None => [None].into(),
        };
        points.into_iter().all(|point| {
            let without_it = |region: &Region| {
                let (own, rest): (Region, Region) =
                    region.iter().cloned().partition(|each| each.path == *path);
                let has_point = |each: &Constraint| {
                    point.is_some_and(|point| (each.low..=each.high).contains(&point))
                };
                own.iter().all(has_point).then_some(rest)
            };
            *fuel = fuel.saturating_sub(regions.len());
            *fuel > 0 && self.covers(regions.iter().filter_map(without_it).collect(), fuel)
        })
    }

    /// The least and the greatest that a number may be, if it is sure to be whole.
    fn whole_range(&mut self, number: Value) -> Option<(i128, i128)> {
        match self.type_of(number)? {
            Type::Concrete(DType::Bool) => Some((0, 1)),
            ty if !self.is_always(ty, Class::Int) => None,
            Type::Concrete(dtype) => Some(dtype.int_range()),
            _ => Some((i64::MIN.into(), u64::MAX.into())),
        }
    }
}
