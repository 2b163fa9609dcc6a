//! Arithmetic on float constants, which is narrowed to f32 only where it meets anything else.
//!
//! With an `f64` constant in it, it is worked out in f64, as in Rust. So is any that would leave the range of
//! f32 on the way. rustc does the working, so that a device needs no f64 for it.

use super::Rewrite;
use crate::DType;
use crate::front::lower::{Constant, Definition, Lowerer};
use crate::front::names::{self, Gives};
use crate::front::{MAX_OPERATIONS, mistake};
use crate::ir::builder::Builder;
use crate::ir::{Call, Class, Expr, Function, Literal, Primitive, Stmt, Type, Value};
use Primitive::*;
use std::collections::{BTreeSet, HashMap, HashSet};
use syn::Result;

/// A value that is made of nothing but literals and constants that adapt.
#[derive(Clone, Copy)]
struct Term<'a> {
    stmt: Stmt<'a>,
    /// An integer that it reads: a table's index, or an exponent.
    integer: Option<Stmt<'a>>,
    /// Its value, if it is simple arithmetic on literals.
    value: Option<f64>,
    has_constant: bool,
    leaves_range: bool,
    rounds: bool,
}

impl Term<'_> {
    fn parts(&self) -> Vec<Value> {
        let mut operands = self.stmt.expr.operands();
        operands.truncate(operands.len() - usize::from(self.integer.is_some()));
        operands
    }
}

pub(super) fn combine(lowerer: &mut Lowerer, results: &[Value]) -> Result<HashSet<Value>> {
    let mut pass = Pass {
        lowerer,
        terms: HashMap::new(),
        leaves: HashMap::new(),
        met: results.iter().copied().collect(),
        combined: HashSet::new(),
        size: 0,
    };
    let body = pass
        .lowerer
        .builder
        .block(&pass.lowerer.builder.open[0], &[]);
    body.walk(&mut |stmt| pass.read(stmt));
    pass.function();
    if pass.size > MAX_OPERATIONS {
        return Err(mistake::too_long(
            &pass.lowerer.declaration.name,
            MAX_OPERATIONS,
        ));
    }
    Ok(&pass.combined - &pass.met)
}

struct Pass<'p, 'a, 'd> {
    lowerer: &'p mut Lowerer<'a, 'd>,
    terms: HashMap<Value, Term<'a>>,
    /// The whole literals and the named constants, of any type.
    leaves: HashMap<Value, Stmt<'a>>,
    /// The values that something other than a term reads.
    met: HashSet<Value>,
    /// The parts of the terms that have been rewritten, and how many there were.
    combined: HashSet<Value>,
    size: u64,
}

impl<'a, 'd> Rewrite<'a, 'd> for Pass<'_, 'a, 'd> {
    fn lowerer(&mut self) -> &mut Lowerer<'a, 'd> {
        self.lowerer
    }

    fn stmt(&mut self, stmt: Stmt<'a>) {
        let Some(&out) = stmt.outs.first().filter(|&&out| self.needs_f64(out)) else {
            return self.lowerer.builder.push(stmt.outs, stmt.expr);
        };
        let (constant, ty) = (self.constant(out), self.lowerer.builder.types[out]);
        let plain = self.lowerer.again(&stmt);
        let combined = |this: &mut Lowerer<'a, 'd>| {
            let read = Expr::Constant {
                constant,
                index: None,
                leaf: 0,
            };
            let single = this.builder.define(Some(Type::Concrete(DType::F32)), read);
            this.builder.primitive(ty, Cast, &[single])
        };
        let arms: [super::Arm; 2] = [
            (Class::Only(DType::F32), &combined),
            (Class::Element, &|_| plain),
        ];
        self.lowerer.by_type_of(plain, out, &arms);
    }
}

impl<'a> Pass<'_, 'a, '_> {
    fn read(&mut self, stmt: &Stmt<'a>) {
        if let Expr::Literal(Literal::Int(_)) | Expr::Constant { index: None, .. } = stmt.expr {
            self.leaves.insert(stmt.outs[0], *stmt);
        }
        match self.term(stmt) {
            Some(term) => drop(self.terms.insert(stmt.outs[0], term)),
            None => self.met.extend(stmt.expr.reads()),
        }
    }

    fn term(&self, stmt: &Stmt<'a>) -> Option<Term<'a>> {
        let &[out] = stmt.outs else { return None };
        let ty = self.lowerer.builder.types[out];
        if !ty
            .class(self.lowerer.signature.generics)
            .contains(DType::F32)
        {
            return None;
        }
        let is_uniform = |name| {
            names::method_op(name).is_some_and(|method| {
                method.class != Class::Int && !method.takes_count && method.gives == [Gives::Same]
            })
        };
        let integer = match (stmt.expr, self.lowerer.method_called(stmt)) {
            (Expr::Literal(Literal::Int(_) | Literal::Float(..)), _) => None,
            (
                Expr::Constant {
                    constant, index, ..
                },
                _,
            ) if self.lowerer.tables.constants[constant].adapts => index,
            (Expr::Primitive(Add | Sub | Mul | Div | Neg | MulAdd | HornerStep | Sqrt, _), _) => {
                None
            }
            (Expr::Primitive(Floor | Ceil | Trunc | RoundTiesEven, _), _) => None,
            (Expr::Call(call), Some("powi" | "powi_by_logarithm")) => Some(call.args[1]),
            (_, Some(name)) if is_uniform(name) => None,
            _ => return None,
        };
        let mut term = Term {
            stmt: *stmt,
            integer: integer.map_or(Some(None), |value| {
                self.leaves.get(&value).copied().map(Some)
            })?,
            value: None,
            has_constant: matches!(stmt.expr, Expr::Constant { .. }),
            leaves_range: false,
            rounds: !matches!(
                stmt.expr,
                Expr::Literal(_) | Expr::Constant { .. } | Expr::Primitive(Neg, _)
            ),
        };
        let mut values = Vec::new();
        for part in term.parts() {
            let part = self.terms.get(&part)?;
            term.has_constant |= part.has_constant;
            term.leaves_range |= part.leaves_range;
            term.rounds |= part.rounds;
            values.push(part.value);
        }
        term.value = match (stmt.expr, &values[..]) {
            (Expr::Literal(Literal::Int(whole)), _) => Some(whole as f64),
            // A limit such as `T::EPSILON` has a value for each type.
            (Expr::Literal(Literal::Float(..)), _) if self.lowerer.storage.contains_key(&out) => {
                return None;
            }
            (Expr::Literal(Literal::Float(_, double)), _) => Some(double),
            (Expr::Primitive(Neg, _), &[Some(a)]) => Some(-a),
            (Expr::Primitive(Add, _), &[Some(a), Some(b)]) => Some(a + b),
            (Expr::Primitive(Sub, _), &[Some(a), Some(b)]) => Some(a - b),
            (Expr::Primitive(Mul, _), &[Some(a), Some(b)]) => Some(a * b),
            (Expr::Primitive(Div, _), &[Some(a), Some(b)]) => Some(a / b),
            _ => None,
        };
        term.leaves_range |= term
            .value
            .is_some_and(|value| value.is_normal() && !(value as f32).is_normal());
        Some(term)
    }

    /// Literals alone, in a type that is written out as f32, are Rust's own arithmetic.
    fn needs_f64(&self, value: Value) -> bool {
        let is_written_out = matches!(self.lowerer.builder.types[value], Type::Concrete(_));
        let is_wide = |term: &Term| {
            term.rounds && (term.has_constant || term.leaves_range && !is_written_out)
        };
        self.terms.get(&value).is_some_and(is_wide)
            && self.met.contains(&value)
            && self.size <= MAX_OPERATIONS
    }

    /// Adds a term to the op's constants.
    fn constant(&mut self, root: Value) -> usize {
        let (mut parts, mut pending) = (BTreeSet::new(), vec![root]);
        while let Some(part) = pending.pop() {
            if parts.insert(part) {
                pending.extend(self.terms[&part].parts());
            }
        }
        self.size += parts.len() as u64;
        self.combined.extend(&parts);
        let named = parts
            .iter()
            .filter_map(|part| match self.terms[part].stmt.expr {
                Expr::Constant { constant, .. } => Some(constant),
                _ => None,
            });
        let definition = Definition::Combined {
            deciding: (!self.terms[&root].leaves_range).then(|| named.collect()),
            in_f32: self.copy(&parts, DType::F32),
            in_f64: self.copy(&parts, DType::F64),
        };
        let tables = &mut self.lowerer.tables;
        tables.constants.push(Constant {
            definition,
            span: tables.sites[self.terms[&root].stmt.site].span,
            is_table: false,
            is_uniform: true,
            adapts: false,
        });
        tables.constants.len() - 1
    }

    /// A function that works out the parts in one type, and gives the last of them as an f32.
    fn copy(&mut self, parts: &BTreeSet<Value>, dtype: DType) -> Function<'a> {
        let (mut builder, ty) = (
            Builder::new(self.lowerer.builder.arena, &[]),
            Some(Type::Concrete(dtype)),
        );
        let (mut copies, mut last) = (HashMap::new(), 0);
        for part in parts {
            let term = self.terms[part];
            builder.site = term.stmt.site;
            let integer = term.integer.map(|integer| match integer.expr {
                Expr::Constant { constant, .. } => self.unadapted(&mut builder, constant, None),
                literal => builder.define(Some(Type::Concrete(DType::I64)), literal),
            });
            let operands: Vec<_> = term
                .parts()
                .iter()
                .map(|part| copies[part])
                .chain(integer)
                .collect();
            let args = builder.list(&operands);
            last = match term.stmt.expr {
                Expr::Constant { constant, .. } => {
                    let own = self.unadapted(&mut builder, constant, integer);
                    builder.primitive(ty, Cast, &[own])
                }
                Expr::Primitive(primitive, _) => builder.primitive(ty, primitive, args),
                Expr::Call(call) => builder.define(ty, Expr::Call(Call { args, ..call })),
                literal => builder.define(ty, literal),
            };
            copies.insert(*part, last);
        }
        let single = builder.primitive(Some(Type::Concrete(DType::F32)), Cast, &[last]);
        builder.finish(&[], &[single])
    }

    /// Reads a constant in its own type.
    fn unadapted(
        &mut self,
        builder: &mut Builder<'a>,
        constant: usize,
        index: Option<Value>,
    ) -> Value {
        let constants = &mut self.lowerer.tables.constants;
        constants.push(Constant {
            adapts: false,
            ..constants[constant].clone()
        });
        let constant = constants.len() - 1;
        builder.define(
            None,
            Expr::Constant {
                constant,
                index,
                leaf: 0,
            },
        )
    }
}
