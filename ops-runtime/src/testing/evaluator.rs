//! One form of an op on plain numbers, as its scalar function runs it, but with the limits of a half if it has one.

use crate::kernel::description::Description;
use crate::kernel::{Elementwise, form};
use crate::lanes::{Context, TypeList, Watched};
use opsmith_lang::ir::form::{Form, FormSignature, Port};
use opsmith_lang::ir::{Role, Signature, Stmt};
use opsmith_lang::middle::link::{Instance, has_surrogate, link};
use opsmith_lang::{Bump, DType, Number};

#[derive(Clone, Copy)]
pub struct Evaluator {
    pub(super) description: Description,
    step: fn(&[Number], &[Number]) -> Evaluated,
}

pub(super) struct Evaluated {
    pub outputs: Vec<Number>,
    /// Whether the outputs may depend on a NaN's sign or payload.
    pub read_nan: bool,
}

impl Evaluator {
    pub fn of<K: Elementwise<F, Types::Computed>, F: form::Marker, Types: TypeList>() -> Self {
        let step = |params: &[Number], inputs: &[Number]| {
            let mut outputs = Vec::new();
            let ((), read_nan) = Watched::watch(|lane| {
                let results = K::step(
                    Context::all(lane)
                        .with_halves(const { Description::of::<K, F, Types>().halves }),
                    K::Params::splat(lane, params),
                    K::Inputs::splat(lane, inputs),
                );
                K::Outputs::first_lane(results, &mut outputs);
            });
            Evaluated { outputs, read_nan }
        };
        Self {
            description: Description::of::<K, F, Types>(),
            step,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        self.description.op.name
    }

    pub(super) fn signature(&self) -> &'static Signature<'static> {
        &self.description.op.signature
    }

    pub(super) fn ports(&self) -> FormSignature<'static> {
        self.description.form.of(self.signature())
    }

    /// The role and the type of each of the op's arguments and then of any `dy`, at these types.
    pub(super) fn args(&self, types: &[DType]) -> Vec<(Role, DType)> {
        let input = |port: Port| Some((port.role()?, port.ty.at(types)));
        self.ports().inputs().filter_map(input).collect()
    }

    /// The parameters among `args`, and the rest.
    fn split(&self, args: &[Number]) -> (Vec<Number>, Vec<Number>) {
        let with = |is_param: bool| {
            let given = self.ports().inputs().zip(args);
            let chosen = given.filter(|(port, _)| (port.role() == Some(Role::Param)) == is_param);
            chosen.map(|(_, &value)| value).collect()
        };
        (with(true), with(false))
    }

    /// Whether the parameters among `args` meet the op's requirements.
    pub(super) fn allows(&self, args: &[Number]) -> bool {
        self.description
            .check_requirements(&self.split(args).0)
            .is_ok()
    }

    pub(super) fn evaluate(&self, args: &[Number]) -> Evaluated {
        let (params, inputs) = self.split(args);
        (self.step)(&params, &inputs)
    }

    /// As in `x = 1.0, alpha = 0.5`.
    pub(super) fn describe(&self, args: &[Number]) -> String {
        let ports = self.ports();
        (ports.inputs().zip(args))
            .map(|(port, value)| format!("{} = {value}", ports.name(port)))
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// The form's function, after all that it calls.
    pub(super) fn link<'a>(&self, arena: &'a Bump) -> Vec<Instance<'a>> {
        let Description {
            op, form, types, ..
        } = self.description;
        link(arena, op, form, types)
    }

    /// Visits each statement that the op or a callee can run, with its function.
    pub(super) fn inspect(&self, mut visit: impl FnMut(&Stmt, &Instance)) {
        let arena = Bump::new();
        for instance in link(
            &arena,
            self.description.op,
            Form::Value,
            self.description.types,
        ) {
            instance.walk(&mut |stmt| visit(stmt, &instance));
        }
    }

    /// Whether the gradient by an argument goes through a surrogate, the op's own or a callee's.
    pub(super) fn has_surrogate(&self, arg: usize) -> bool {
        has_surrogate(self.description.op, arg, self.description.types)
    }
}
