//! Gives one form of an op its program: the ports, and the steps between them.

use super::inline::{Inliner, Outcome};
use super::program::{Operand, Output, Program, Slot, Store};
use super::routine::RoutineKind;
use super::steps::Fact;
use crate::DType;
use crate::ir::form::{Form, PortKind};
use crate::ir::storage::is_short;
use crate::ir::{Op, Role, Value};
use crate::middle::dependence::Variation;
use bumpalo::Bump;
use std::collections::HashMap;

impl<'a> Program<'a> {
    /// One form of an op, with each of its outputs in order, and no gradient summed yet. An elementwise op is one step.
    pub fn link(op: &'a Op<'a>, form: Form, types: &[DType]) -> Outcome<Self> {
        let arena = Bump::new();
        let mut inliner = Inliner {
            arena: &arena,
            root: (op, types),
            program: Program {
                is_short: is_short(&op.signature, form, types),
                ..Program::default()
            },
            facts: Vec::new(),
            outlines: HashMap::new(),
            routines: HashMap::new(),
            tape: Vec::new(),
            guard: None,
        };
        let ports = form.of(&op.signature);
        let mut inputs = Vec::new();
        for (position, port) in ports.inputs().enumerate() {
            let variation = match port.role() {
                Some(Role::Param) => Variation::Call,
                _ if port.is_per_row => Variation::Row,
                _ => Variation::Element,
            };
            let dtype = port.ty.at(types).compute();
            inputs.push(
                inliner
                    .program
                    .input(Operand::Port(position), Slot { dtype, variation }),
            );
        }
        let results = match op.signature.row {
            Some(_) => inliner.row_form(op, form, types, &inputs)?,
            None => {
                let routine = inliner.routine(op, types, RoutineKind::Form(form));
                let dtypes: Vec<_> = ports
                    .outputs()
                    .map(|port| port.ty.at(types).compute())
                    .collect();
                inliner.program.apply(routine, &inputs, &dtypes, None)
            }
        };
        for ((port, value), position) in ports.outputs().zip(results).zip(inputs.len()..) {
            let store = if port.is_per_row {
                Store::Row
            } else {
                Store::Element
            };
            if port.is_per_row {
                inliner.insist_on_uniform(op, value)?;
            }
            inliner.program.outputs.push(Output {
                value,
                operand: Operand::Port(position),
                store,
            });
        }
        let original = |value| {
            inliner
                .facts
                .get(value)
                .and_then(|fact: &Fact| fact.copy_of)
        };
        Ok(inliner
            .program
            .tidied(|value| original(value).unwrap_or(value)))
    }
}

impl<'a: 'b, 'b> Inliner<'a, 'b> {
    fn row_form(
        &mut self,
        op: &'a Op<'a>,
        form: Form,
        types: &[DType],
        inputs: &[Value],
    ) -> Outcome<Vec<Value>> {
        let signature = &op.signature;
        let (args, dys) = inputs.split_at(signature.args.len());
        let frame = self.frame(op, types.to_vec(), Vec::new());
        if form == Form::Value {
            return self.call(&frame, args);
        }
        let differentiated = signature.float_inputs();
        differentiated
            .iter()
            .for_each(|&arg| self.fact(args[arg]).is_active = true);
        let results = self.call(&frame, args)?;
        let adjoints = form.of(signature).inputs().skip(args.len());
        for (port, &dy) in adjoints.zip(dys) {
            let PortKind::Adjoint(out) = port.kind else {
                unreachable!("only `dy` follows the arguments")
            };
            self.hand_back(results[out], dy, !port.is_per_row);
        }
        self.sweep()?;
        Ok(differentiated
            .into_iter()
            .map(|arg| self.adjoint_or_zero(args[arg]))
            .collect())
    }
}
