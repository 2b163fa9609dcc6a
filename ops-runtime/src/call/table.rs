//! A table that a call is given.

use super::memory::{Address, Place};
use crate::element::to_number;
use crate::error::{Cause, Outcome};
use opsmith_lang::back::Table;
use opsmith_lang::ir::{Signature, TableLeaf};
use opsmith_lang::{MAX_OPERANDS, Number};

pub(crate) const MAX_TABLES: usize = MAX_OPERANDS / TableLeaf::ALL.len();

/// One run of elements, which are valid for reads on the device, and which the call doesn't write.
#[derive(Clone, Copy)]
pub struct PlannedTable {
    pub table: Table,
    pub address: Address,
    /// Of the first item, in elements.
    pub offset: isize,
    pub length: usize,
}

impl PlannedTable {
    /// The one whose first leaf is at `arg`.
    pub(super) fn new<D>(
        signature: &Signature<'static>,
        arg: usize,
        place: Place<'_, D>,
    ) -> Outcome<Self> {
        let Place {
            address,
            dtype,
            layout,
            ..
        } = place;
        if !layout.is_contiguous() {
            let name = signature.args[arg].name;
            return Err(Cause::TableLayout(
                name,
                layout.shape().to_vec(),
                layout.strides().to_vec(),
            ));
        }
        Ok(Self {
            table: Table { arg, dtype },
            address,
            offset: layout.offset(),
            length: layout.count(),
        })
    }

    /// The parameters that stand for it, in the order of [`TableLeaf::ALL`].
    pub(super) fn leaves(&self, handle: usize) -> [Number; 3] {
        [
            TableLeaf::missing(self.table.dtype),
            to_number(handle as u32),
            to_number(self.length as u64),
        ]
    }
}
