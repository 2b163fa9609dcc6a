//! Tuples, arrays and `Option`s as single values.
//!
//! A body's own are taken apart as it is lowered. But a macro can't see what a callee takes or gives, or what a constant
//! is, so those stay whole until [linking](crate::middle::link) takes them apart too.

use crate::{DType, Number};

/// What sort of value has others in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    Tuple,
    Array,
    /// Two fields: whether it is `Some`, and then what it holds if so.
    Option,
    /// A table that is given at run time, whose fields are its [`TableLeaf`]s. A body can't name those.
    Table,
}

/// The three parameters that stand for a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TableLeaf {
    /// What is read beyond its end. This has the table's name, and the type of its items.
    Missing,
    /// Its place among the call's tables, as a u32. The dtype that it is stored as goes with that.
    Handle,
    /// The number of its items, as a u64.
    Length,
}

impl TableLeaf {
    /// In the order of a signature.
    pub const ALL: [Self; 3] = [Self::Missing, Self::Handle, Self::Length];

    /// The value of [`Missing`](Self::Missing), which can't pass for an item of floats.
    #[inline]
    pub const fn missing(dtype: DType) -> Number {
        match dtype.is_float() {
            true => Number::from_float(dtype, f32::NAN, f64::NAN),
            false => Number::from_int(dtype, 0),
        }
    }
}

/// How the numbers of a type are grouped. Those are its leaves.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Structure<'a> {
    Leaf,
    Compound(Kind, &'a [Structure<'a>]),
}

impl Structure<'_> {
    /// How many all of these have.
    pub const fn leaves(structures: &[Self]) -> usize {
        let (mut count, mut position) = (0, 0);
        while position < structures.len() {
            count += match structures[position] {
                Self::Leaf => 1,
                Self::Compound(_, items) => Self::leaves(items),
            };
            position += 1;
        }
        count
    }

    /// The positions of the leaves of one of these, among the leaves of all. It has none if it isn't there.
    pub const fn span(structures: &[Self], position: usize) -> (usize, usize) {
        match structures.split_at_checked(position + 1) {
            Some((through, _)) => (
                Self::leaves(through.split_at(position).0),
                Self::leaves(through),
            ),
            None => (0, 0),
        }
    }
}

/// How a [signature](super::Signature), which lists only leaves, looks to a caller.
#[derive(Clone, Copy, Debug)]
pub struct Grouping<'a> {
    /// Each argument.
    pub args: &'a [Structure<'a>],
    /// The items of the returned tuple, or else the one returned value.
    pub returns: &'a [Structure<'a>],
}

/// An operation on a compound, which is its first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Gives it back, and says that it has this kind and so many items.
    Expect(Kind, usize),
    /// Gives one item.
    Get(Key),
    /// Gives it with one item replaced by the second operand.
    Set(Key),
    /// Gives an array's length, as a u64.
    Length,
    /// Gives an array of its length, whose items are zeros of any type.
    Zeros,
    /// Gives a zero of its own type, which rustc might not infer for a literal.
    Zeroed,
    /// Gives part of a constant, which may be a number, with each f64 as the float type that is needed.
    Adapt,
}

impl Access {
    /// How many operands, from the first, have their numbers moved to the result unchanged.
    pub const fn moved(self) -> usize {
        match self {
            Self::Length | Self::Zeros | Self::Zeroed | Self::Adapt => 0,
            Self::Expect(..) | Self::Get(_) => 1,
            Self::Set(_) => 2,
        }
    }
}

/// Which item of a compound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    /// Of a tuple or an `Option`.
    Field(usize),
    /// Of an array.
    Item(usize),
    /// Of an array, at the last operand, which is clamped.
    Computed {
        /// Whether that is the same for every element.
        is_uniform: bool,
    },
}
