//! Finds a whole number that its type can't hold, where wrapping it would change an answer.
//!
//! Where such a constant is an operand itself, the front half gives the right answer. This follows one that is
//! first handed on, through a call, a branch or a loop, as only a linked op shows.

use crate::ir::{Block, Expr, Literal, Primitive, Stmt, Type, Value};
use crate::middle::link::Instance;
use crate::{DType, MAX_OPERANDS};
use Primitive::*;

/// Why the linked op can't run at its types, if it can't.
pub fn check(instances: &[Instance]) -> Result<(), String> {
    let mut summaries = Vec::new();
    for instance in instances {
        let mut flow = Flow {
            instance,
            summaries: &summaries,
            known: vec![None; instance.function.types.len()],
            origins: vec![Origins::default(); instance.function.types.len()],
            edges: Vec::new(),
            weighed: Vec::new(),
        };
        flow.block(&instance.function.block);
        summaries.push(flow.summary()?);
    }
    Ok(())
}

/// What a value may be, unchanged.
#[derive(Clone, Copy, Default, PartialEq)]
struct Origins<'a> {
    /// The function's parameters, as a set of bits.
    params: u64,
    /// A constant that has wrapped, and the op that it is in.
    constant: Option<(i128, &'a str)>,
}

struct Summary<'a> {
    /// The parameters whose value matters, and not only their low bits.
    weighed: u64,
    results: Vec<Origins<'a>>,
}

struct Flow<'f, 'a> {
    instance: &'a Instance<'a>,
    summaries: &'f [Summary<'a>],
    /// The integers and bools that are the same whatever the arguments.
    known: Vec<Option<i128>>,
    origins: Vec<Origins<'a>>,
    /// From a value to one that may be it.
    edges: Vec<(Value, Value)>,
    weighed: Vec<Value>,
}

impl<'a> Flow<'_, 'a> {
    fn block(&mut self, block: &Block<'a>) {
        block.stmts.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &Stmt<'a>) {
        let instance = self.instance;
        let outs = stmt.outs;
        let dtype = instance.dtype(outs[0]);
        let mut blocks = stmt.expr.blocks();
        match stmt.expr {
            Expr::Literal(Literal::Int(whole)) if !dtype.holds(whole) => {
                self.origins[outs[0]].constant = Some((whole, instance.op.name));
            }
            Expr::Literal(literal) => {
                self.known[outs[0]] = (!dtype.is_float()).then(|| literal.at(dtype).to_int());
            }
            Expr::Constant {
                index: Some(index), ..
            } => self.weighed.push(index),
            Expr::Constant { constant, leaf, .. } if dtype.is_int() => {
                self.known[outs[0]] =
                    Some(instance.op.constants[constant].read(leaf).1[0].to_int());
            }
            Expr::Constant { .. } => {}
            Expr::Primitive(primitive, operands) => self.primitive(primitive, operands, outs[0]),
            Expr::Call(call) => {
                let summary = &self.summaries[call.instance()];
                let args = |params: u64| {
                    let args = call.args.iter().take(MAX_OPERANDS).enumerate();
                    args.filter(move |arg| (params >> arg.0) & 1 == 1)
                        .map(|arg| *arg.1)
                };
                self.weighed.extend(args(summary.weighed));
                for (&out, result) in outs.iter().zip(&summary.results) {
                    self.origins[out].constant = result.constant;
                    self.edges.extend(args(result.params).map(|arg| (arg, out)));
                }
            }
            Expr::If { condition, .. } => {
                if let Some(truth) = self.known[condition] {
                    blocks.remove(usize::from(truth != 0));
                }
            }
            Expr::For { range, .. } => self.weighed.extend([range.start, range.end]),
            Expr::Compound(..) | Expr::Match { .. } | Expr::While { .. } => {}
        }
        if let Some(carried) = stmt.expr.carried() {
            self.edges.extend(carried.moves(outs));
        }
        blocks.iter().for_each(|block| self.block(block));
        if let Expr::If { .. } = stmt.expr {
            for (slot, &out) in outs.iter().enumerate() {
                let results = blocks.iter().map(|block| block.results[slot]);
                self.edges
                    .extend(results.clone().map(|result| (result, out)));
                let known = results.map(|result| self.known[result]);
                self.known[out] = known.reduce(|a, b| a.filter(|_| a == b)).flatten();
            }
        }
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[Value], out: Value) {
        let from = self.instance.dtype(operands[0]);
        let to = self.instance.dtype(out);
        match primitive {
            Cast if to.is_int() && to.size() < from.size() => {}
            Add | Sub | Mul | Neg | And | Or | Xor | Not => {}
            Shl => self.shift_left(operands[0], operands[1], out),
            _ => self.weighed.extend(operands),
        }
        // A branch such as that of `x < 0` may be one that the type never takes.
        let range =
            |value: Value| self.known[value].map_or(from.int_range(), |known| (known, known));
        let a = range(operands[0]);
        let b = range(operands[operands.len() - 1]);
        let (always, never) = match primitive {
            _ if from.is_float() || to != DType::Bool => return,
            Lt => (a.1 < b.0, a.0 >= b.1),
            Le => (a.1 <= b.0, a.0 > b.1),
            Not => (a.1 == 0, a.0 != 0),
            And => (a.0 != 0 && b.0 != 0, a.1 == 0 || b.1 == 0),
            Or => (a.0 != 0 || b.0 != 0, a.1 == 0 && b.1 == 0),
            _ => return,
        };
        self.known[out] = (always || never).then_some(always.into());
    }

    /// A constant such as `1 << BITS`. In a type that is written out, it wraps as it does in Rust.
    fn shift_left(&mut self, base: Value, count: Value, out: Value) {
        self.weighed.push(count);
        let Instance {
            op, declared_types, ..
        } = self.instance;
        let dtype = self.instance.dtype(out);
        if let (Some(base), Some(count @ 0..64)) = (self.known[base], self.known[count])
            && !dtype.holds(base << count)
            && !matches!(declared_types[out], Type::Concrete(_))
            && op
                .signature
                .generics
                .iter()
                .any(|class| class.contains(dtype))
        {
            self.origins[out].constant = Some((base << count, op.name));
        }
    }

    fn summary(mut self) -> Result<Summary<'a>, String> {
        let function = self.instance.function;
        // Any others are tangents.
        for (position, &param) in function.params.iter().take(MAX_OPERANDS).enumerate() {
            self.origins[param].params = 1 << position;
        }
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &(from, to) in &self.edges {
                let from = self.origins[from];
                let old = self.origins[to];
                self.origins[to] = Origins {
                    params: old.params | from.params,
                    constant: old.constant.or(from.constant),
                };
                has_changed |= self.origins[to] != old;
            }
        }
        let mut weighed = 0;
        for &value in &self.weighed {
            if let Some((whole, op)) = self.origins[value].constant {
                let dtype = self.instance.dtype(value);
                return Err(format!(
                    "the constant {whole} in `{op}` doesn't fit in {dtype}, and is handed on to where wrapping \
                     would change the answer: give it straight to an operator, `min`, `max` or `clamp`, \
                     or write `{whole} as T` to wrap it"
                ));
            }
            weighed |= self.origins[value].params;
        }
        let results = function.block.results.iter();
        let results = results.map(|&result| self.origins[result]).collect();
        Ok(Summary { weighed, results })
    }
}
