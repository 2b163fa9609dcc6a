//! Copies and casts: the op that changes nothing, with the devices' own loads and stores converting.

use crate::call::argument::{Argument, Fresh};
use crate::call::kernel::{Described, Description, Kernel, form};
use crate::call::run::run;
use crate::lanes::{Context, Lanes, Lanewise, OneType};
use crate::tensor::element::{Compute, Scalar};
use crate::{Cpu, Device, Element, Result, Tensor, View};
use opsmith_lang::ir::{Arg, Block, Class, Function, Op, Role, Signature, Type};

pub(crate) struct Identity;

static IDENTITY: Op = Op {
    name: "copy",
    signature: Signature {
        generics: &[Class::Element],
        args: &[Arg {
            name: "x",
            role: Role::Input,
            ty: Type::Param(0),
        }],
        returns: &[Type::Param(0)],
    },
    body: Function {
        params: &[0],
        block: Block {
            stmts: &[],
            results: &[0],
        },
        types: &[Some(Type::Param(0))],
    },
    rules: &[],
    no_grad: true,
    rounds_scalars: false,
    callees: &[],
    type_arguments: &[],
    constants: &[],
};

impl Described for Identity {
    const OP: &'static Op<'static> = &IDENTITY;
    const COST: u64 = 0;
}

impl<T: Scalar> Kernel<form::Value, OneType<T>> for Identity {
    type Params = ();
    type Inputs = OneType<T>;
    type Outputs = OneType<T>;

    #[inline(always)]
    fn step<L: Lanes>(_: Context<L>, (): (), x: Lanewise<T, L>) -> Lanewise<T, L> {
        x
    }
}

/// Compiled once, here, for the runtime's own use.
pub(crate) static F32_COPY: Description =
    Description::on::<Identity, form::Value, OneType<f32>, Cpu>();

/// A row-major copy of `view`, converted to `U`.
pub(crate) fn copy<T: Element, U: Element, D: Device>(
    call: &'static str,
    view: &View<T, D>,
) -> Result<Tensor<U, D>> {
    let mut copy = Fresh::EMPTY;
    run::<Identity, form::Value, OneType<Compute<T>>, D>(
        call,
        &[Argument::receiver(view)],
        &mut [copy.target()],
    )?;
    Ok(copy.finish())
}
