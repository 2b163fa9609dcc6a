//! The elementwise functions that a program's steps apply.

use super::outline::Outline;
use super::program::Program;
use super::segment::Part;
use crate::DType;
use crate::ir::builder::Builder;
use crate::ir::form::Form;
use crate::ir::{Function, Op, Primitive, Type};
use crate::middle::link::{Instance, kernel_function, link_functions};
use bumpalo::Bump;
use std::collections::HashMap;

/// An elementwise function, at known dtypes.
#[derive(Clone, Debug)]
pub struct Routine<'a> {
    /// The op that it is part of.
    pub op: &'a Op<'a>,
    /// The dtypes of that op's type parameters.
    pub types: Vec<DType>,
    /// Which part.
    pub kind: RoutineKind,
}

/// Where a routine comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RoutineKind {
    /// A segment of a row op, which these [calls](Outline::calls) lead to from the program's op.
    #[allow(missing_docs)]
    Segment { part: Part, calls: Vec<usize> },
    /// The whole of one form of an elementwise op.
    Form(Form),
    /// What linking adds between those, on values of this dtype.
    Builtin(Builtin, DType),
}

/// What merges branches and carries adjoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Builtin {
    /// `if a { b } else { c }`.
    Select,
    /// `a + b`, of floats.
    Add,
    /// `a / b`, of floats.
    Divide,
    /// `c` if the float `a` is the maximum or the minimum `b`, as a NaN always is, and otherwise 0.
    IfTied,
}

impl Builtin {
    fn function(self, arena: &Bump, dtype: DType) -> Function<'_> {
        let ty = Type::Concrete(dtype);
        let mut builder = Builder::new(arena, &[]);
        let params = builder.values(match self {
            Self::Select => vec![Type::BOOL, ty, ty],
            Self::Add | Self::Divide => vec![ty; 2],
            Self::IfTied => vec![ty; 3],
        });
        let result = match self {
            Self::Select => builder.select(params[0], params[1], params[2]),
            Self::Add => builder.uniform(Primitive::Add, &params),
            Self::Divide => builder.uniform(Primitive::Div, &params),
            Self::IfTied => {
                let is_equal = builder.compare(Primitive::Eq, params[0], params[1]);
                let is_nan = builder.compare(Primitive::Ne, params[0], params[0]);
                let is_tied = builder.uniform(Primitive::Or, &[is_equal, is_nan]);
                let zero = builder.zero(ty);
                builder.select(is_tied, params[2], zero)
            }
        };
        builder.finish(&params, &[result])
    }
}

impl<'a> Program<'a> {
    /// The functions of its routines and all that they call, and the position of each routine's.
    pub fn instances<'b>(&self, arena: &'b Bump) -> (Vec<Instance<'b>>, Vec<usize>)
    where
        'a: 'b,
    {
        let mut outlines = HashMap::new();
        let functions = self.routines.iter().map(|Routine { op, types, kind }| {
            let op: &'b Op<'b> = op;
            let function = match *kind {
                RoutineKind::Segment { part, .. } => {
                    let outline = outlines.entry(std::ptr::from_ref(op));
                    let segment =
                        &outline.or_insert_with(|| Outline::of(arena, op)).segments[part.segment];
                    match part.is_pullback {
                        true => segment.pullback(arena, op),
                        false => segment.function,
                    }
                }
                RoutineKind::Form(form) => kernel_function(arena, op, form),
                RoutineKind::Builtin(builtin, dtype) => builtin.function(arena, dtype),
            };
            (op, &types[..], function)
        });
        link_functions(arena, self.is_short, functions)
    }
}
