//! From an op's arguments and each `dy`, to the gradient by each float input.
//!
//! Tangents go forward from 1, and `dy` multiplies last. A tangent can leave the range of its type though the
//! gradient is within it, as that of `1 / b` does at 1e-20 before a small `dy`. So where a gradient isn't finite,
//! or `dy` is large enough to bring back one that underflowed, tangents start again from other powers of two.

use super::dependence::Flow;
use super::differentiate::{convert, derivative, sum};
use super::forms::{Style, evaluate};
use crate::DType;
use crate::ir::builder::Builder;
use crate::ir::storage::Storage;
use crate::ir::{Expr, Literal, Loop, Op, Primitive, Range, Type, Value};
use Primitive::*;
use bumpalo::Bump;

/// How many other seeds are tried. The last is near the end of the type's range.
const RETRIES: i128 = 4;
/// The exponents of the ratio between one seed and the next, in f32 and in f64.
const SEED_STEP: (i32, i32) = (31, 255);
/// The exponents of what a `dy` overflows when multiplied by, if it can make a normal number of a tangent
/// that was rounded to zero.
const LARGE_ADJOINT: (i32, i32) = (104, 971);

/// With no `dys`, the partial derivatives themselves.
pub(super) fn gradients<'a>(
    builder: &mut Builder<'a>,
    op: &Op<'a>,
    args: &[Value],
    dys: &[Value],
    style: Style,
) -> Vec<Value> {
    let is_checked = may_leave_range(builder.arena, op);
    let mut pullback = Pullback {
        builder,
        op,
        args,
        dys,
        inputs: op.signature.float_inputs(),
        outputs: op.signature.float_returns(),
    };
    let is_plain = style.is_plain && is_checked;
    pullback.gradients(Style { is_plain, ..style }, is_checked)
}

/// Whether an op's gradients have the rare branch that starts again. A tangent that is multiplied just once
/// is its slope, and so needs none.
pub fn may_leave_range<'a>(arena: &'a Bump, op: &Op<'a>) -> bool {
    let inputs = op.signature.float_inputs().into_iter();
    let function = derivative(arena, op, &[inputs.map(|arg| 1 << arg).sum()]);
    let mut products = Vec::new();
    let mut scaled_again = Vec::new();
    let mut is_unbounded = false;
    function.block.walk(&mut |stmt| match stmt.expr {
        Expr::Primitive(ChainMul, operands) => {
            products.push((stmt.outs[0], 1));
            scaled_again.push(operands[0]);
        }
        Expr::Primitive(CastTangent, &[from]) => {
            let [from_type, to_type] =
                [from, stmt.outs[0]].map(|value| Storage::of(function.types[value]));
            if from_type != to_type || from_type == Storage::Computed {
                scaled_again.push(from);
            }
        }
        Expr::Primitive(ChainDiv, _) => is_unbounded = true,
        Expr::Call(call) => is_unbounded |= !call.directions.is_empty(),
        _ => {}
    });
    let is_scaled = Flow::of(&function).forward(products, |_| true);
    is_unbounded || scaled_again.iter().any(|&tangent| is_scaled[tangent] != 0)
}

/// Lists of partial derivatives, and of their products with `dy`, go by input and then by output.
struct Pullback<'p, 'a> {
    builder: &'p mut Builder<'a>,
    op: &'p Op<'a>,
    args: &'p [Value],
    dys: &'p [Value],
    inputs: Vec<usize>,
    outputs: Vec<usize>,
}

impl Pullback<'_, '_> {
    fn gradients(&mut self, style: Style, is_checked: bool) -> Vec<Value> {
        let inputs: Vec<_> = self.inputs.iter().map(|&arg| self.args[arg]).collect();
        let ones: Vec<_> = inputs
            .iter()
            .map(|&input| self.like(input, Literal::Int(1)))
            .collect();
        let partials = self.partials(&ones, style);
        let mut terms = partials.clone();
        for (term, &dy) in terms.iter_mut().zip(self.dys.iter().cycle()) {
            *term = self
                .builder
                .uniform(if style.is_plain { Mul } else { ChainMul }, &[*term, dy]);
        }
        let gradients = self.sums(&terms);
        if !is_checked {
            return gradients;
        }
        let is_trusted = self.are_finite(&gradients, self.dys);
        let is_doubtful = self.builder.uniform(Not, &[is_trusted]);
        self.rarely(is_doubtful, &gradients, |this| {
            if style.is_plain {
                return this.gradients(Style::default(), true);
            }
            // No seed mends what an infinite or NaN argument has caused.
            let given = inputs
                .iter()
                .chain(this.dys)
                .map(|&value| this.are_finite(&[value], &[]));
            let given: Vec<_> = given.collect();
            let has_hope = this.reduce(And, given);
            this.rarely(has_hope, &gradients, |this| {
                let terms = this.retry(&inputs, &partials, &terms);
                this.sums(&terms)
            })
        })
    }

    /// Each times the seed of its input.
    fn partials(&mut self, seeds: &[Value], style: Style) -> Vec<Value> {
        let seeds: Vec<_> = self
            .inputs
            .iter()
            .copied()
            .zip(seeds.iter().copied())
            .collect();
        let results = evaluate(self.builder, self.op, self.args, &seeds, style);
        self.builder.site = 0;
        let by_input = results.chunks(self.op.signature.returns.len()).skip(1);
        by_input
            .flat_map(|tangents| self.outputs.iter().map(|&out| tangents[out]))
            .collect()
    }

    fn sums(&mut self, terms: &[Value]) -> Vec<Value> {
        let gradient = |(terms, &arg): (&[Value], &usize)| {
            let ty = self.op.signature.args[arg].ty;
            let terms: Vec<_> = terms
                .iter()
                .map(|&term| convert(self.builder, term, ty))
                .collect();
            sum(self.builder, terms).expect("an op with a gradient has a float output")
        };
        terms
            .chunks(self.outputs.len())
            .zip(&self.inputs)
            .map(gradient)
            .collect()
    }

    /// The `terms`, with each whose partial derivative was out of range replaced, if another seed brings it in.
    ///
    /// The arithmetic is plain, or a tangent that a small seed had rounded to zero would hide a pole.
    fn retry(&mut self, inputs: &[Value], partials: &[Value], terms: &[Value]) -> Vec<Value> {
        let count = self.outputs.len();
        let first_type = self.builder.types[inputs[0]];
        let is_uniform = inputs
            .iter()
            .chain(partials)
            .all(|&value| self.builder.types[value] == first_type);
        let single = SEED_STEP.0;
        let double = if is_uniform { SEED_STEP.1 } else { SEED_STEP.0 };
        let (mut steps, mut pending) = (Vec::new(), Vec::new());
        for (&input, partials) in inputs.iter().zip(partials.chunks(count)) {
            let finite: Vec<_> = partials
                .iter()
                .map(|&partial| self.are_finite(&[partial], &[]))
                .collect();
            let grows = self.reduce(And, finite.clone());
            let up = self.like(input, power_of_two((single, double)));
            let down = self.like(input, power_of_two((-single, -double)));
            steps.push(self.builder.select(grows, up, down));
            for (&partial, is_finite) in partials.iter().zip(finite) {
                let is_normal = self.is_normal(partial);
                let is_settled = self.builder.select(grows, is_normal, is_finite);
                pending.push(self.builder.uniform(Not, &[is_settled]));
            }
        }
        let last = self.repeat(&[terms, &pending, &steps].concat(), |this, state| {
            let mut next = state.to_vec();
            let seeds = &state[2 * terms.len()..];
            let plain = Style {
                is_spliced: false,
                is_plain: true,
            };
            for (position, tangent) in this.partials(seeds, plain).into_iter().enumerate() {
                let term = position;
                let is_pending = terms.len() + position;
                let candidate = this.unscale(tangent, seeds[position / count], position % count);
                let is_normal = this.is_normal(tangent);
                let is_found = this.builder.uniform(And, &[state[is_pending], is_normal]);
                next[term] = this.builder.select(is_found, candidate, state[term]);
                next[is_pending] = this.builder.uniform(Xor, &[state[is_pending], is_found]);
            }
            for (seed, &step) in next[2 * terms.len()..].iter_mut().zip(&steps) {
                *seed = this.builder.uniform(Mul, &[*seed, step]);
            }
            next
        });
        last[..terms.len()].to_vec()
    }

    /// `tangent / seed * dy`, in an order that stays within the range.
    fn unscale(&mut self, tangent: Value, seed: Value, output: usize) -> Value {
        let seed = convert(self.builder, seed, self.builder.types[tangent]);
        let partial = self.builder.uniform(Div, &[tangent, seed]);
        let Some(&dy) = self.dys.get(output) else {
            return partial;
        };
        let is_normal = self.is_normal(partial);
        let in_order = self.builder.uniform(Mul, &[partial, dy]);
        let scaled_dy = self.builder.uniform(Div, &[dy, seed]);
        let reordered = self.builder.uniform(Mul, &[tangent, scaled_dy]);
        self.builder.select(is_normal, in_order, reordered)
    }

    /// Whether the `values` are finite, and no `dy` is large. A sum that overflows only raises a false alarm.
    fn are_finite(&mut self, values: &[Value], dys: &[Value]) -> Value {
        let mut totals: Vec<Value> = Vec::new();
        for (position, &value) in values.iter().chain(dys).enumerate() {
            let types = &self.builder.types;
            let same_type = totals
                .iter()
                .position(|&total| types[total] == types[value]);
            let total = same_type.map(|at| totals.swap_remove(at));
            let large =
                (position >= values.len()).then(|| self.like(value, power_of_two(LARGE_ADJOINT)));
            totals.push(match (large, total) {
                (None, None) => value,
                (None, Some(total)) => self.builder.uniform(Add, &[value, total]),
                (Some(large), None) => self.builder.uniform(Mul, &[value, large]),
                (Some(large), Some(total)) => self.builder.uniform(MulAdd, &[value, large, total]),
            });
        }
        let is_finite = |total| {
            let zero_or_nan = self.builder.uniform(Sub, &[total, total]);
            self.builder.compare(Eq, zero_or_nan, zero_or_nan)
        };
        let each = totals.into_iter().map(is_finite).collect();
        self.reduce(And, each)
    }

    fn is_normal(&mut self, value: Value) -> Value {
        let least = self.like(value, Literal::Float(f32::MIN_POSITIVE, f64::MIN_POSITIVE));
        let signed = [value, self.builder.uniform(Neg, &[value])];
        let beyond = signed.map(|value| self.builder.compare(Le, least, value));
        let both = [
            self.builder.uniform(Or, &beyond),
            self.are_finite(&[value], &[]),
        ];
        self.builder.uniform(And, &both)
    }

    fn like(&mut self, model: Value, literal: Literal) -> Value {
        self.builder.literal(self.builder.types[model], literal)
    }

    fn reduce(&mut self, primitive: Primitive, values: Vec<Value>) -> Value {
        let combine = |left, right| self.builder.uniform(primitive, &[left, right]);
        values
            .into_iter()
            .reduce(combine)
            .expect("there is a value")
    }

    fn rarely(
        &mut self,
        condition: Value,
        usual: &[Value],
        rare: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        self.builder.begin();
        let results = rare(self);
        let then = self.builder.end_block(&results);
        let otherwise = self.builder.block(&[], usual);
        let outs = self.builder.values_like(usual);
        self.builder.push(
            &outs,
            Expr::If {
                condition,
                rare: true,
                then,
                otherwise,
            },
        );
        outs
    }

    /// The state after [`RETRIES`] steps.
    fn repeat(
        &mut self,
        init: &[Value],
        step: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let ty = Type::Concrete(DType::I32);
        let [start, end] = [0, RETRIES].map(|bound| self.builder.literal(ty, Literal::Int(bound)));
        let counter = self.builder.value(ty);
        let state = self.builder.values_like(init);
        self.builder.begin();
        let next = step(self, &state);
        let carried = Loop {
            body: self.builder.end_block(&next),
            init: self.builder.list(init),
            state: self.builder.list(&state),
        };
        let range = Range {
            start,
            end,
            inclusive: false,
            reversed: false,
        };
        let outs = self.builder.values_like(init);
        self.builder.push(
            &outs,
            Expr::For {
                range,
                counter,
                carried,
            },
        );
        outs
    }
}

fn power_of_two((single, double): (i32, i32)) -> Literal {
    Literal::Float(
        f32::from_bits(((127 + single) as u32) << 23),
        f64::from_bits(((1023 + double) as u64) << 52),
    )
}
