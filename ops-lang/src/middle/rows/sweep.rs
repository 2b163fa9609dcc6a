//! The reverse sweep: from the adjoints of a row op's outputs to those of its inputs.
//!
//! A reduction's adjoint goes to every element, and a uniform value's is the sum of what the elements hand back.

use super::inline::{Frame, Inliner};
use super::routine::Builtin;
use super::segment::Part;
use crate::ir::{Literal, Reduction, Value};
use crate::middle::dependence::Variation;
use std::rc::Rc;

/// Something that was done on the way forward, with the guard that it was done under.
pub(super) type Taped<'a, 'b> = (Option<Value>, Record<'a, 'b>);

pub(super) enum Record<'a, 'b> {
    Segment {
        frame: Rc<Frame<'a, 'b>>,
        number: usize,
        args: Vec<Value>,
        outs: Vec<Value>,
    },
    Reduce {
        reduction: Reduction,
        term: Value,
        out: Value,
    },
    /// One result of a branch, from the guard and the value of each side.
    Merge {
        sides: [(Value, Value); 2],
        out: Value,
    },
    /// A call of an op that has a `#[backward]`. The `outs` are copies of its body's `results`.
    Rules {
        frame: Rc<Frame<'a, 'b>>,
        args: Vec<Value>,
        results: Vec<Value>,
        outs: Vec<Value>,
    },
}

impl Record<'_, '_> {
    fn outs(&self) -> &[Value] {
        match self {
            Self::Segment { outs, .. } | Self::Rules { outs, .. } => outs,
            Self::Reduce { out, .. } | Self::Merge { out, .. } => std::slice::from_ref(out),
        }
    }
}

impl<'a: 'b, 'b> Inliner<'a, 'b> {
    pub fn sweep(&mut self) -> Result<(), String> {
        for (guard, record) in std::mem::take(&mut self.tape).into_iter().rev() {
            if record
                .outs()
                .iter()
                .all(|&out| self.fact(out).adjoint.is_none())
            {
                continue;
            }
            self.guard = guard;
            match record {
                Record::Segment {
                    frame,
                    number,
                    args,
                    outs,
                } => self.through_segment(&frame, number, &args, &outs),
                Record::Reduce {
                    reduction,
                    term,
                    out,
                } => self.through_reduction(reduction, term, out),
                Record::Merge { sides, out } => {
                    let adjoint = self.adjoint_or_zero(out);
                    for (guard, side) in sides {
                        self.guard = Some(guard);
                        self.hand_back(side, adjoint, self.varies(out));
                    }
                }
                Record::Rules {
                    frame,
                    args,
                    results,
                    outs,
                } => self.through_rules(&frame, &args, &results, &outs)?,
            }
        }
        Ok(())
    }

    fn through_segment(
        &mut self,
        frame: &Frame<'a, 'b>,
        number: usize,
        args: &[Value],
        outs: &[Value],
    ) {
        let segment = &frame.outline.segments[number];
        let adjoints = segment
            .targets()
            .into_iter()
            .map(|result| self.adjoint_or_zero(outs[result]));
        let operands: Vec<_> = args.iter().copied().chain(adjoints).collect();
        let sources: Vec<_> = segment
            .sources()
            .into_iter()
            .map(|param| args[param])
            .collect();
        let dtypes: Vec<_> = sources
            .iter()
            .map(|&source| self.program.dtype(source))
            .collect();
        let gradients = self.apply_part(
            frame,
            Part {
                segment: number,
                is_pullback: true,
            },
            &operands,
            &dtypes,
        );
        for (source, gradient) in sources.into_iter().zip(gradients) {
            self.hand_back(source, gradient, self.varies(outs[0]));
        }
    }

    fn through_reduction(&mut self, reduction: Reduction, term: Value, out: Value) {
        let mut adjoint = self.adjoint_or_zero(out);
        if reduction != Reduction::Sum {
            let one = self
                .program
                .literal(Literal::Int(1).at(self.program.dtype(out)));
            let ties = self.builtin(Builtin::IfTied, &[term, out, one]);
            let count = self.program.reduce(Reduction::Sum, ties, self.guard);
            let share = self.builtin(Builtin::Divide, &[adjoint, count]);
            adjoint = self.builtin(Builtin::IfTied, &[term, out, share]);
        }
        self.hand_back(term, adjoint, true);
    }

    fn through_rules(
        &mut self,
        frame: &Rc<Frame<'a, 'b>>,
        args: &[Value],
        results: &[Value],
        outs: &[Value],
    ) -> Result<(), String> {
        let signature = &frame.op.signature;
        let mut operands: Vec<_> = args
            .iter()
            .chain(outs)
            .map(|&value| self.copy(value))
            .collect();
        for out in signature.float_returns() {
            let adjoint = self.adjoint_or_zero(outs[out]);
            self.hand_back(results[out], adjoint, !signature.is_per_row_output(out));
            operands.push(adjoint);
        }
        for (rule, function) in frame.op.rules.iter().zip(1..) {
            if self.fact(args[rule.arg]).is_active {
                let gradient = self.function(frame, function, &operands)?[0];
                let is_per_row = signature.args[rule.arg].is_per_row;
                if is_per_row {
                    self.insist_on_uniform(frame.op, gradient)?;
                }
                self.hand_back(args[rule.arg], gradient, !is_per_row);
            }
        }
        Ok(())
    }

    /// Adds to a value's adjoint: a term for each element, or else one for the whole row.
    pub fn hand_back(&mut self, value: Value, mut term: Value, is_per_element: bool) {
        if !self.fact(value).is_active {
            return;
        }
        if is_per_element && !self.varies(value) {
            term = self.program.reduce(Reduction::Sum, term, self.guard);
        }
        let (inner, own) = (self.guard, self.fact(value).guard);
        self.guard = own;
        if let Some(inner) = inner.filter(|_| inner != own) {
            let zero = self.zero_like(value);
            term = self.builtin(Builtin::Select, &[inner, term, zero]);
        }
        if let Some(earlier) = self.fact(value).adjoint {
            term = self.builtin(Builtin::Add, &[earlier, term]);
        }
        self.fact(value).adjoint = Some(term);
        self.guard = inner;
    }

    pub fn adjoint_or_zero(&mut self, value: Value) -> Value {
        self.fact(value)
            .adjoint
            .unwrap_or_else(|| self.zero_like(value))
    }

    fn zero_like(&mut self, value: Value) -> Value {
        self.program
            .literal(Literal::Zero.at(self.program.dtype(value)))
    }

    fn varies(&self, value: Value) -> bool {
        self.program.variation(value) == Variation::Element
    }
}
