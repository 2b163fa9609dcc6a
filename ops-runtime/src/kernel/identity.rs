//! The op that changes nothing. With a device's own loads and stores converting, it copies and casts.

use super::{Code, Described, Elementwise, Kernel, form};
use crate::element::Scalar;
use crate::lanes::{Context, Lanes, Lanewise, OneType};
use opsmith_lang::ir::{Arg, Block, Class, Function, Op, Signature, Type};

pub(crate) struct Identity;

static IDENTITY: Op = Op {
    name: "copy",
    signature: Signature {
        generics: &[Class::Element],
        args: &[Arg::input("x", Type::Param(0))],
        returns: &[Type::Param(0)],
        per_row_returns: 0,
        row: None,
        grouping: None,
    },
    body: Function {
        params: &[0],
        block: Block {
            stmts: &[],
            results: &[0],
        },
        types: &[Type::Param(0)],
    },
    rules: &[],
    requirements: &[],
    requirements_hold: Function {
        params: &[],
        block: Block {
            stmts: &[],
            results: &[],
        },
        types: &[],
    },
    no_grad: true,
    rounds_scalars: false,
    callees: &[],
    type_arguments: &[],
    constants: &[],
    row_loops: &[],
};

impl Described for Identity {
    const OP: &'static Op<'static> = &IDENTITY;
    const COST: u64 = 0;
}

impl<T: Scalar> Kernel<form::Value, OneType<T>> for Identity {
    type Params = ();
    type Inputs = OneType<T>;
    type Outputs = OneType<T>;
    const CODE: Code = Code::elementwise::<Self, form::Value, OneType<T>, false>();
}

impl<T: Scalar> Elementwise<form::Value, OneType<T>> for Identity {
    #[inline(always)]
    fn step<L: Lanes>(_: Context<L>, (): (), x: Lanewise<T, L>) -> Lanewise<T, L> {
        x
    }
}
