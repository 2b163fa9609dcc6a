//! Which binding holds each of a job's tensors.
//!
//! A buffer that is written can have only one binding, so an input that shares one with an output
//! is read through the output's.

use crate::call::memory::Address;
use crate::call::plan::{Job, Planned, Source};
use crate::call::row_plan::RowJob;
use crate::call::table::PlannedTable;
use opsmith_lang::DType;
use opsmith_lang::back::wgsl::{Wiring, format_of};
use opsmith_lang::back::{ArgumentField, Meaning};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Form;
use opsmith_lang::middle::rows::Operand;

/// A job's operands, and their bindings.
pub(super) struct Wired {
    /// The inputs, and then all of the outputs.
    pub operands: Vec<Planned>,
    /// The number of inputs.
    pub inputs: usize,
    pub wiring: Wiring,
    /// What is in each of the wiring's buffers, if anything is.
    pub held: Vec<Option<Address>>,
}

impl Wired {
    /// The wiring that most calls of an op share, so that they share a shader, or if that doesn't
    /// suit or has more than `limit` buffers, the one with the fewest.
    pub fn new(job: &Job, limit: usize) -> Self {
        let inputs = job.params.len() + job.description.inputs.len();
        Self::unwired(job.ports().collect(), inputs)
            .wired(limit, &job.tables, |wired| wired.wire_usual(job))
    }

    /// A binding for each buffer, of the dtype that it is stored as.
    pub fn exact(job: &Job) -> Self {
        let inputs = job.params.len() + job.description.inputs.len();
        let mut wired = Self::unwired(job.ports().collect(), inputs);
        wired.wire_fewest();
        for (operand, bindings) in wired.operands.iter().zip(&wired.wiring.operands) {
            if let (Source::Memory(_, dtype), &[binding]) = (operand.source, &bindings[..]) {
                wired.wiring.buffers[binding - 1].dtype = dtype;
            }
        }
        wired.wire_tables(&job.tables);
        wired
    }

    /// The same as [`new`](Self::new), for a stage.
    pub fn of_rows(job: &RowJob, limit: usize) -> Self {
        let unwired = Self::unwired(job.operands.clone(), job.stage.program.inputs.len());
        let mut wired = unwired.wired(limit, &job.tables, |wired| wired.wire_usual_rows(job));
        // The statistics share a buffer, whatever their dtypes.
        for (operand, name) in job.names().enumerate() {
            if let (Operand::Statistic(_), &[binding]) = (name, &wired.wiring.operands[operand][..])
            {
                wired.wiring.buffers[binding - 1].dtype = DType::U8;
            }
        }
        wired
    }

    fn wired(
        mut self,
        limit: usize,
        tables: &[PlannedTable],
        usual: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Self {
        if usual(&mut self).is_none() || self.held.len() + tables.len() > limit {
            self = Self::unwired(self.operands, self.inputs);
            self.wire_fewest();
        }
        self.wire_tables(tables);
        self
    }

    /// A binding for each, unless its buffer is written. A shader declares it unlike an input's, so they share none.
    fn wire_tables(&mut self, tables: &[PlannedTable]) {
        for &PlannedTable { table, address, .. } in tables {
            let mut buffers = self.held.iter().zip(&self.wiring.buffers);
            let written = buffers.position(|(held, buffer)| {
                buffer.is_written && held.is_some_and(|held| held.0 == address.0)
            });
            let binding = written.map(|position| position + 1).unwrap_or_else(|| {
                self.held.push(Some(address));
                self.wiring.bind(table.dtype, false)
            });
            self.wiring.tables.push((table, binding));
        }
    }

    fn unwired(operands: Vec<Planned>, inputs: usize) -> Self {
        Self {
            wiring: Wiring {
                buffers: Vec::new(),
                operands: vec![Vec::new(); operands.len()],
                tables: Vec::new(),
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
    fn binding(&self, operand: usize) -> usize {
        let mut bindings = self.wiring.operands[operand].iter().copied();
        let found = bindings.find(|&binding| self.holds(binding, operand));
        found.unwrap_or(0)
    }

    /// A field of the arguments, if it is one that the wiring decides.
    pub fn argument(&self, field: &ArgumentField) -> Option<u64> {
        let operand = field.operand?;
        match (field.meaning, self.operands[operand].source) {
            (Meaning::Binding, _) => Some(self.binding(operand) as u64),
            (Meaning::Format, Source::Memory(_, dtype)) => Some(format_of(dtype).into()),
            (Meaning::Format, _) => Some(0),
            _ => None,
        }
    }

    /// Gives an operand a new binding, which holds `held`.
    fn bind(&mut self, operand: usize, dtype: DType, held: Option<Address>) {
        let binding = self.wiring.bind(bound_as(dtype), operand >= self.inputs);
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
                && self.wiring.buffers[0].dtype == bound_as(dtype)
            {
                self.wiring.operands[0].push(1);
            }
            if shared.is_some() && self.binding(operand) == 0 {
                return None;
            }
        }
        Some(())
    }

    /// A binding for each buffer that is written, for the statistics, and for any other input that could be a tensor.
    /// The receiver may be the first output instead.
    fn wire_usual_rows(&mut self, job: &RowJob) -> Option<()> {
        let description = job.description;
        let ports = description.form.of(&description.op.signature);
        (self.inputs..self.operands.len()).for_each(|operand| self.bind_once(operand));
        let outputs = self.held.len();
        for (operand, &name) in job.stage.program.inputs.iter().enumerate() {
            let Operand::Port(port) = name else {
                self.bind_once(operand);
                continue;
            };
            let role = ports.inputs().nth(port)?.role();
            let dtype = match (role, self.operands[operand].source) {
                (Some(Role::Param), _) | (_, Source::Index | Source::Discard) => continue,
                (_, Source::Memory(_, dtype)) => dtype,
                (_, Source::Scalar(value)) => value.dtype,
            };
            let may_be_assigned = port == 0
                && role != Some(Role::Updated)
                && description.form != Form::Backward
                && self.wiring.buffers[0].dtype == bound_as(dtype);
            match (1..=outputs).find(|&binding| self.holds(binding, operand)) {
                None => self.bind(operand, dtype, self.address(operand)),
                Some(1) if may_be_assigned => self.bind(operand, dtype, None),
                Some(binding) => {
                    self.wiring.operands[operand].push(binding);
                    continue;
                }
            }
            self.wiring.operands[operand].extend(may_be_assigned.then_some(1));
        }
        Some(())
    }

    /// A binding for each buffer.
    fn wire_fewest(&mut self) {
        // The outputs come first, which makes the bindings that they share writable.
        for operand in (self.inputs..self.operands.len()).chain(0..self.inputs) {
            self.bind_once(operand);
        }
    }

    /// Gives a tensor the binding that holds its buffer, which may be a new one.
    fn bind_once(&mut self, operand: usize) {
        let Source::Memory(address, dtype) = self.operands[operand].source else {
            return;
        };
        match (1..=self.held.len()).find(|&binding| self.holds(binding, operand)) {
            Some(binding) => self.wiring.operands[operand].push(binding),
            None => self.bind(operand, dtype, Some(address)),
        }
    }
}

/// The dtype that a flexible shader declares a buffer with. The halves share the shaders of f32.
fn bound_as(dtype: DType) -> DType {
    if dtype.is_half() { DType::F32 } else { dtype }
}
