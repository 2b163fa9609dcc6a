//! What an op takes and gives, and the types of those.

use super::{Field, Grouping, Structure, TableLeaf};
use crate::DType;

/// A set of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Class {
    /// Every dtype.
    Element,
    /// The floats of 16 bits or more, and the integers.
    Num,
    /// The floats of 16 bits or more.
    Float,
    /// Integers.
    Int,
    /// Integers and bool.
    Bitwise,
    /// One dtype.
    Only(DType),
    /// The dtypes whose positions in [`DType::ALL`] are these bits.
    Among(u16),
}

impl Class {
    /// The dtypes that are `wanted`.
    pub fn among(wanted: impl Fn(DType) -> bool) -> Self {
        let members = DType::ALL.into_iter().filter(|&dtype| wanted(dtype));
        Self::Among(members.map(|dtype| 1 << dtype as u16).sum())
    }

    /// Whether `dtype` is in the set.
    #[inline(always)]
    pub const fn contains(self, dtype: DType) -> bool {
        match self {
            Self::Element => true,
            Self::Num => dtype.is_float() && !dtype.is_float8() || dtype.is_int(),
            Self::Float => dtype.is_float() && !dtype.is_float8(),
            Self::Int => dtype.is_int(),
            Self::Bitwise => !dtype.is_float(),
            Self::Only(only) => only.is(dtype),
            Self::Among(bits) => (bits >> dtype as u16) & 1 == 1,
        }
    }

    /// The dtypes in the set.
    pub fn members(self) -> impl Iterator<Item = DType> {
        DType::ALL
            .into_iter()
            .filter(move |&dtype| self.contains(dtype))
    }
}

/// A type, in terms of the op's type parameters, which are numbered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A dtype. Only a signature has floats narrower than f32.
    Concrete(DType),
    /// A type parameter.
    Param(usize),
    /// The type of a parameter's `to_bits`.
    Bits(usize),
    /// A parameter, in code that runs only when it is a float.
    AsFloat(usize),
    /// A parameter, in code that runs only when it is an integer.
    AsInt(usize),
    /// One of the op's type variables. It depends on a callee or a constant, which a macro can't see, so
    /// rustc and [linking](crate::middle::link) settle it.
    Variable(usize),
}

impl Type {
    /// That of a condition.
    pub const BOOL: Self = Self::Concrete(DType::Bool);

    /// Itself, unless it is a variable.
    pub const fn known(self) -> Option<Self> {
        match self {
            Self::Variable(_) => None,
            known => Some(known),
        }
    }

    /// The type that a body computes in.
    pub const fn compute(self) -> Self {
        match self {
            Self::Concrete(dtype) => Self::Concrete(dtype.compute()),
            other => other,
        }
    }

    /// The dtypes that it can stand for, given the bounds of the type parameters.
    pub fn class(self, generics: &[Class]) -> Class {
        match self {
            Self::Concrete(dtype) => Class::Only(dtype),
            Self::Param(index) => generics[index],
            Self::AsFloat(_) => Class::Float,
            Self::Bits(_) | Self::AsInt(_) => Class::Int,
            Self::Variable(_) => Class::Element,
        }
    }

    /// The dtype that a known type stands for, given those of the type parameters.
    pub fn at(self, types: &[DType]) -> DType {
        match self {
            Self::Concrete(dtype) => dtype,
            Self::Param(index) => types[index],
            Self::Bits(index) => types[index].float_bits(),
            // The stand-ins keep code well typed where it never runs.
            Self::AsFloat(index) if !types[index].is_float() => DType::F32,
            Self::AsInt(index) if !types[index].is_int() => DType::I32,
            Self::AsFloat(index) | Self::AsInt(index) => types[index],
            Self::Variable(_) => panic!("a type variable has a dtype only once it is linked"),
        }
    }
}

/// What an argument is to a tensor call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Role {
    /// A tensor or a scalar, broadcast.
    Input,
    /// One scalar for the whole call.
    Param,
    /// A tensor that is read and written.
    Updated,
    /// The element's row-major position: in the tensor, in the [row](Signature::row), or along one [axis](Arg::axis).
    Index,
}

/// An argument of an op.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Arg<'a> {
    pub name: &'a str,
    pub role: Role,
    pub ty: Type,
    /// Whether it is a `PerRow`.
    pub is_per_row: bool,
    /// The one axis that an index counts along, if it has one. A negative one is from the end.
    pub axis: Option<i32>,
    /// What it is to a table, if it is part of one.
    pub of_table: Option<TableLeaf>,
}

impl<'a> Arg<'a> {
    /// One that is no more than that.
    pub const fn input(name: &'a str, ty: Type) -> Self {
        Self {
            name,
            role: Role::Input,
            ty,
            is_per_row: false,
            axis: None,
            of_table: None,
        }
    }

    /// Whether it is a parameter that a `#[require]` can read: not one that only leads to a table's items.
    pub const fn is_known_param(&self) -> bool {
        matches!(self.role, Role::Param) && matches!(self.of_table, None | Some(TableLeaf::Length))
    }
}

/// What an op takes and gives.
#[derive(Clone, Copy, Debug)]
pub struct Signature<'a> {
    /// The bound of each type parameter.
    pub generics: &'a [Class],
    /// The arguments, as declared.
    pub args: &'a [Arg<'a>],
    /// The type of each returned value.
    pub returns: &'a [Type],
    /// Those that are a `PerRow`, as a set of bits.
    pub per_row_returns: u32,
    /// Where a row op has its `Row`, which is two arguments: the length, as a parameter, and then the position, as an index.
    pub row: Option<usize>,
    /// The tuples, arrays and `Option`s that it was written with, if any. A row op's callers take those apart themselves.
    pub grouping: Option<Grouping<'a>>,
}

impl Signature<'_> {
    /// The first and the end of the [`args`](Self::args) that one argument of a grouped call stands for.
    pub const fn span(&self, argument: usize) -> (usize, usize) {
        match self.grouping {
            Some(grouping) => Structure::span(grouping.args, argument),
            None => (argument, argument + 1),
        }
    }

    /// Whether an argument is one of the two that stand for the [`row`](Self::row).
    pub const fn is_row(&self, arg: usize) -> bool {
        matches!(self.row, Some(row) if arg == row || arg == row + 1)
    }

    /// Whether one of the [outputs](Self::outputs) is a `PerRow`.
    pub fn is_per_row_output(&self, output: usize) -> bool {
        match output.checked_sub(self.returns.len()) {
            None => self.per_row_returns >> output & 1 == 1,
            Some(nth) => (self.with_role(Role::Updated).nth(nth))
                .is_some_and(|arg| self.args[arg].is_per_row),
        }
    }

    /// Whether an argument is declared to differ along a row.
    pub const fn varies_along_row(&self, arg: usize) -> bool {
        !self.args[arg].is_per_row && !matches!(self.args[arg].role, Role::Param)
    }

    /// The positions of the arguments that have `role`.
    pub fn with_role(&self, role: Role) -> impl Iterator<Item = usize> {
        (0..self.args.len()).filter(move |&arg| self.args[arg].role == role)
    }

    /// The position of each table's first leaf.
    pub fn tables(&self) -> impl Iterator<Item = usize> {
        (0..self.args.len()).filter(|&arg| self.args[arg].of_table == Some(TableLeaf::Missing))
    }

    /// Whether an index counts along one axis, and so doesn't step by 1 through a run of elements.
    pub fn has_axis_index(&self) -> bool {
        self.args.iter().any(|arg| arg.axis.is_some())
    }

    /// The types of the body's results: the returned values, then the updated arguments.
    pub fn outputs(&self) -> Vec<Type> {
        let updated = self.with_role(Role::Updated).map(|arg| self.args[arg].ty);
        self.returns.iter().copied().chain(updated).collect()
    }

    /// Whether `ty` is a float for some choice of the type parameters.
    pub fn may_be_float(&self, ty: Type) -> bool {
        ty.class(self.generics).members().any(DType::is_float)
    }

    /// The field of each of the [outputs](Self::outputs).
    pub fn fields(&self) -> Vec<Field> {
        let returned = |item| match self.returns.len() {
            1 => Field::Whole,
            _ => Field::Item(item),
        };
        let updated = self.with_role(Role::Updated).map(Field::Updated);
        (0..self.returns.len())
            .map(returned)
            .chain(updated)
            .collect()
    }

    /// Whether an argument is an input that gets a gradient.
    pub fn is_float_input(&self, arg: usize) -> bool {
        self.args[arg].role == Role::Input && self.may_be_float(self.args[arg].ty)
    }

    /// The positions of the inputs that get a gradient.
    pub fn float_inputs(&self) -> Vec<usize> {
        (0..self.args.len())
            .filter(|&arg| self.is_float_input(arg))
            .collect()
    }

    /// The positions of the returned values that take a `dy`.
    pub fn float_returns(&self) -> Vec<usize> {
        (0..self.returns.len())
            .filter(|&out| self.may_be_float(self.returns[out]))
            .collect()
    }
}
