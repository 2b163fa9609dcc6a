//! Which binding holds each of a job's tensors.
//!
//! A buffer that is written can have only one binding, so an input that shares one with an output
//! is read through the output's.

use crate::call::memory::Address;
use crate::call::plan::{Job, Planned, Source};
use opsmith_lang::back::wgsl::Wiring;
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Form;

/// A job's operands, and their bindings.
pub(super) struct Wired {
    /// The form's parameters, and then all of its results.
    pub operands: Vec<Planned>,
    /// The number of parameters.
    pub inputs: usize,
    pub wiring: Wiring,
    /// What is in each of the wiring's buffers, if anything is.
    pub held: Vec<Option<Address>>,
}

impl Wired {
    /// The wiring that most calls of an op share, so that they share a shader, or if that doesn't
    /// suit or has more than `limit` buffers, the one with the fewest.
    pub fn new(job: &Job, limit: usize) -> Self {
        let mut wired = Self::unwired(job);
        if wired.wire_usual(job).is_some() && wired.held.len() <= limit {
            return wired;
        }
        let mut wired = Self::unwired(job);
        wired.wire_fewest();
        wired
    }

    fn unwired(job: &Job) -> Self {
        let inputs = job.params.len() + job.description.inputs.len();
        let operands: Vec<_> = job.ports().collect();
        Self {
            wiring: Wiring {
                buffers: Vec::new(),
                operands: vec![Vec::new(); operands.len()],
            },
            operands,
            inputs,
            held: Vec::new(),
        }
    }

    fn address(&self, operand: usize) -> Option<Address> {
        match self.operands[operand].source {
            Source::Memory(address, _) => Some(address),
            _ => None,
        }
    }

    fn holds(&self, binding: usize, operand: usize) -> bool {
        let addresses = self.held[binding - 1].zip(self.address(operand));
        addresses.is_some_and(|(held, own)| held.0 == own.0)
    }

    /// The binding that holds an operand, or 0 if it isn't a tensor.
    pub fn binding(&self, operand: usize) -> usize {
        let mut bindings = self.wiring.operands[operand].iter().copied();
        let found = bindings.find(|&binding| self.holds(binding, operand));
        found.unwrap_or(0)
    }

    /// Gives an operand a new binding, which holds `held`.
    fn bind(&mut self, operand: usize, dtype: opsmith_lang::DType, held: Option<Address>) {
        let binding = self.wiring.bind(dtype.compute(), operand >= self.inputs);
        self.wiring.operands[operand].push(binding);
        self.held.push(held);
    }

    /// A binding for whatever could be a tensor. The receiver may be the first output instead.
    fn wire_usual(&mut self, job: &Job) -> Option<()> {
        let description = job.description;
        let ports = description.form.of(&description.op.signature);
        for (operand, &compute) in (self.inputs..).zip(description.outputs) {
            if (1..=self.held.len()).any(|binding| self.holds(binding, operand)) {
                return None;
            }
            let dtype = match self.operands[operand].source {
                Source::Memory(_, dtype) => dtype,
                _ => compute,
            };
            self.bind(operand, dtype, self.address(operand));
        }
        let outputs = self.held.len();
        let mut updates = ports.results().count() + 1..;
        for (operand, port) in ports.inputs().enumerate() {
            let dtype = match (port.role(), self.operands[operand].source) {
                (Some(Role::Updated), _) => {
                    self.wiring.operands[operand].extend(updates.next());
                    continue;
                }
                (Some(Role::Param), _) | (_, Source::Index | Source::Discard) => continue,
                (_, Source::Memory(_, dtype)) => dtype,
                (_, Source::Scalar(value)) => value.dtype,
            };
            let shared = (1..=outputs).find(|&binding| self.holds(binding, operand));
            let own = self.address(operand).filter(|_| shared.is_none());
            self.bind(operand, dtype, own);
            if operand == 0
                && description.form != Form::Backward
                && self.wiring.buffers[0].dtype == dtype.compute()
            {
                self.wiring.operands[0].push(1);
            }
            if shared.is_some() && self.binding(operand) == 0 {
                return None;
            }
        }
        Some(())
    }

    /// A binding for each buffer.
    fn wire_fewest(&mut self) {
        // The outputs come first, which makes the bindings that they share writable.
        for operand in (self.inputs..self.operands.len()).chain(0..self.inputs) {
            let Source::Memory(address, dtype) = self.operands[operand].source else {
                continue;
            };
            match (1..=self.held.len()).find(|&binding| self.holds(binding, operand)) {
                Some(binding) => self.wiring.operands[operand].push(binding),
                None => self.bind(operand, dtype, Some(address)),
            }
        }
    }
}
