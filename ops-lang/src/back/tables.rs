//! The tables that a kernel is given at run time, as every target has them.
//!
//! A function holds only a table's handle. One `look_up` for each type of item leads from that to the memory.

use super::OperandKind;
use super::dialect::Dialect;
use crate::ir::{Expr, Op, Primitive, TableLeaf};
use crate::middle::link::Instance;
use crate::{DType, Number};

/// A table, whose handle is its place among the op's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    /// The position of its first leaf among the op's arguments.
    pub arg: usize,
    /// What it is stored as.
    pub dtype: DType,
}

impl Table {
    /// Those of an op, each of its own type.
    pub(super) fn all(op: &Op, types: &[DType]) -> Vec<Self> {
        let table = |arg: usize| Self {
            arg,
            dtype: op.signature.args[arg].ty.at(types),
        };
        op.signature.tables().map(table).collect()
    }
}

/// What the fields of a table, and its buffer, are named for.
pub(super) fn name(handle: usize) -> String {
    format!("lookup{handle}")
}

/// That of a port, if it is a leaf of one of the `tables`.
pub(super) fn kind_of(tables: &[Table], port: usize) -> Option<OperandKind> {
    tables.iter().enumerate().find_map(|(handle, table)| {
        let leaf = TableLeaf::ALL.get(port.checked_sub(table.arg)?)?;
        Some(OperandKind::OfTable(handle, *leaf))
    })
}

/// The value of a leaf that is computed in `dtype`, unless a launch gives it.
pub(super) fn fixed_leaf(handle: usize, leaf: TableLeaf, dtype: DType) -> Option<Number> {
    match leaf {
        TableLeaf::Missing => Some(TableLeaf::missing(dtype)),
        TableLeaf::Handle => Some(Number::from_int(dtype, handle as i128)),
        TableLeaf::Length => None,
    }
}

/// The tables of a kernel.
pub(super) struct Tables {
    pub list: Vec<Table>,
    /// The types that its functions read items as.
    pub item_types: Vec<DType>,
}

impl Tables {
    pub fn new(list: &[Table], instances: &[Instance]) -> Self {
        let mut item_types = Vec::new();
        for instance in instances {
            instance.walk(&mut |stmt| {
                if let Expr::Primitive(Primitive::LookUp, _) = stmt.expr
                    && !item_types.contains(&instance.dtype(stmt.outs[0]))
                {
                    item_types.push(instance.dtype(stmt.outs[0]));
                }
            });
        }
        Self {
            list: list.to_vec(),
            item_types,
        }
    }

    pub fn are_read(&self) -> bool {
        !self.item_types.is_empty()
    }

    /// Each whose items are computed in `dtype`, with its handle.
    pub fn holding(&self, dtype: DType) -> impl Iterator<Item = (usize, Table)> {
        let tables = self.list.iter().copied().enumerate();
        tables.filter(move |(_, table)| table.dtype.compute() == dtype)
    }

    /// What each function's parameters start with.
    pub fn parameter(&self, dialect: &dyn Dialect) -> &'static str {
        if dialect.passes_tables() && self.are_read() {
            "Tables tables, "
        } else {
            ""
        }
    }

    /// What each call's arguments start with.
    pub fn argument(&self, dialect: &dyn Dialect) -> &'static str {
        self.parameter(dialect).trim_start_matches("Tables ")
    }
}
