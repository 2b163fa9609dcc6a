//! Patterns: whether one matches a value, and what it names.

use super::coverage::{Constraint, Region};
use super::infer::BOOL;
use super::literal::signed_literal;
use super::shape::Shape;
use super::variable::Binding;
use super::{Lowerer, anchor};
use crate::front::declaration::words;
use crate::front::mistake;
use crate::ir::{Key, Kind, Literal, Primitive, Type, Value};
use proc_macro2::{Ident, Span};
use syn::spanned::Spanned;
use syn::{Expr, Pat, Result};

/// The most ways of matching that are kept apart, since they multiply.
const MAX_ALTERNATIVES: usize = 1024;

/// A condition, and the variables that there are where it holds.
#[derive(Clone, Default)]
pub(super) struct Test {
    /// `None` if it always does.
    pub holds: Option<Value>,
    pub names: Vec<(Ident, Binding, Shape)>,
}

/// One way for a pattern to match. Those that name nothing count as one.
#[derive(Clone)]
pub(super) struct Alternative {
    pub test: Test,
    /// The values that it is sure to match.
    pub regions: Vec<Region>,
}

impl Alternative {
    fn anything() -> Self {
        Self {
            test: Test::default(),
            regions: vec![Region::new()],
        }
    }

    /// Given the least and the greatest whole number that match, if those are known.
    fn of_number(holds: Value, number: Value, at: &Subject, bounds: Option<(i128, i128)>) -> Self {
        let constraint = |(low, high)| Constraint {
            path: at.path.clone(),
            number,
            low,
            high,
        };
        Self {
            test: Test {
                holds: Some(holds),
                names: Vec::new(),
            },
            regions: Vec::from_iter(bounds.map(|bounds| vec![constraint(bounds)])),
        }
    }
}

/// The part of a value that a pattern is for.
#[derive(Clone)]
struct Subject {
    /// The way down to it.
    path: Vec<usize>,
    /// Whether a name in capitals is a constant, and not a new variable.
    may_fail: bool,
}

impl Subject {
    fn item(&self, position: usize) -> Self {
        let path = [&self.path[..], &[position]].concat();
        Self { path, ..*self }
    }
}

impl Lowerer<'_, '_> {
    /// Declares the variables of a pattern that always matches.
    pub fn bind(&mut self, pattern: &Pat, shape: Shape) -> Result<()> {
        let whole = Subject {
            path: Vec::new(),
            may_fail: false,
        };
        match &self.alternatives(pattern, shape, &whole)?[..] {
            [only] if only.test.holds.is_none() => {
                self.declare_names(&only.test);
                Ok(())
            }
            _ => Err(mistake::refutable_pattern(pattern)),
        }
    }

    /// In the order that Rust tries them.
    pub fn ways_to_match(&mut self, pattern: &Pat, shape: Shape) -> Result<Vec<Alternative>> {
        let whole = Subject {
            path: Vec::new(),
            may_fail: true,
        };
        self.alternatives(pattern, shape, &whole)
    }

    pub fn declare_names(&mut self, test: &Test) {
        for (name, binding, shape) in test.names.iter().cloned() {
            let shape = match binding {
                Binding::Mutable => self.settle(shape),
                _ => shape,
            };
            self.declare(Some(&name), binding, shape);
        }
    }

    fn alternatives(
        &mut self,
        pattern: &Pat,
        shape: Shape,
        at: &Subject,
    ) -> Result<Vec<Alternative>> {
        let span = pattern.span();
        let one = |alternative| vec![alternative];
        match pattern {
            Pat::Wild(_) => Ok(one(Alternative::anything())),
            Pat::Paren(paren) => self.alternatives(&paren.pat, shape, at),
            Pat::Reference(borrowed) if borrowed.mutability.is_none() => {
                self.alternatives(&borrowed.pat, shape, at)
            }
            Pat::Type(typed) => {
                let model = self.annotation(&typed.ty)?;
                let shape = self.conform(&model, shape, span)?;
                self.alternatives(&typed.pat, shape, at)
            }
            Pat::Ident(named) if is_path(named, at.may_fail) => {
                let name = &named.ident;
                self.alternatives(&Pat::Path(syn::parse_quote!(#name)), shape, at)
            }
            Pat::Ident(named) if named.by_ref.is_none() || named.mutability.is_none() => {
                let mut alternatives = match &named.subpat {
                    Some((_, inner)) => self.alternatives(inner, shape.clone(), at)?,
                    None => one(Alternative::anything()),
                };
                let binding = named
                    .mutability
                    .map_or(Binding::Fixed, |_| Binding::Mutable);
                for Alternative { test, .. } in &mut alternatives {
                    test.names
                        .push((named.ident.clone(), binding, shape.clone()));
                }
                Ok(alternatives)
            }
            Pat::Or(cases) => {
                let mut all = Vec::new();
                for case in &cases.cases {
                    all.extend(self.alternatives(case, shape.clone(), at)?);
                }
                Ok(self.merged(all, span))
            }
            Pat::Tuple(tuple) => {
                self.each_item(Kind::Tuple, tuple.elems.iter().collect(), shape, at, span)
            }
            Pat::Slice(array) => {
                self.each_item(Kind::Array, array.elems.iter().collect(), shape, at, span)
            }
            Pat::TupleStruct(some) if is_variant(&some.path, "Some") && some.elems.len() == 1 => {
                let (is_some, held) = self.option_parts(shape, span)?;
                let flag = Alternative::of_number(is_some, is_some, &at.item(0), Some((1, 1)));
                let inner = self.alternatives(&some.elems[0], held, &at.item(1))?;
                self.both(&[flag], &inner, span)
            }
            Pat::Path(none) if is_variant(&none.path, "None") => {
                let (is_some, _) = self.option_parts(shape, span)?;
                let holds = self.not(is_some, span)?;
                Ok(one(Alternative::of_number(
                    holds,
                    is_some,
                    &at.item(0),
                    Some((0, 0)),
                )))
            }
            Pat::Path(path) => self.equal_to(&Expr::Path(path.clone()), shape, at).map(one),
            Pat::Lit(literal) => self
                .equal_to(&Expr::Lit(literal.clone()), shape, at)
                .map(one),
            Pat::Range(range) => {
                let number = self.one_value(shape, span)?;
                let holds = self.is_within(range, (number, span))?;
                let bounds = self.known_bounds(range);
                Ok(one(Alternative::of_number(holds, number, at, bounds)))
            }
            _ => Err(mistake::unsupported_pattern(pattern)),
        }
    }

    fn equal_to(&mut self, expected: &Expr, shape: Shape, at: &Subject) -> Result<Alternative> {
        let span = anchor(expected);
        let other = self.expression(expected, super::Position::Operand)?;
        let shape = self.settle(shape);
        let holds = self.are_equal([(shape.clone(), span), (other, span)], span)?;
        Ok(match shape {
            Shape::Single(number) => {
                let bounds = self.known_whole(expected).map(|whole| (whole, whole));
                Alternative::of_number(holds, number, at, bounds)
            }
            _ => Alternative::of_number(holds, holds, at, None),
        })
    }

    /// Whether a number is in a range.
    pub fn is_within(&mut self, range: &syn::ExprRange, number: (Value, Span)) -> Result<Value> {
        let span = range.limits.span();
        let mut holds = None;
        if let Some(start) = &range.start {
            let start = self.operand(start)?;
            self.unify(number.0, start.0, start.1)?;
            holds = Some(self.apply(Primitive::Le, &[start, number], "a range", span)?);
        }
        if let Some(end) = &range.end {
            let comparison = match range.limits {
                syn::RangeLimits::HalfOpen(_) => Primitive::Lt,
                syn::RangeLimits::Closed(_) => Primitive::Le,
            };
            let end = self.operand(end)?;
            let is_below = self.apply(comparison, &[number, end], "a range", span)?;
            holds = self.both_hold(holds, Some(is_below), span);
        }
        Ok(holds.unwrap_or_else(|| self.fixed(Literal::Int(1), Some(BOOL), span)))
    }

    fn known_bounds(&self, range: &syn::ExprRange) -> Option<(i128, i128)> {
        let is_closed = matches!(range.limits, syn::RangeLimits::Closed(_));
        let is_limit =
            |bound: &Expr, name: &str| self.limit_named(bound).is_some_and(|limit| limit.1 == name);
        let low = match range.start.as_deref() {
            Some(start) if !is_limit(start, "MIN") => self.known_whole(start)?,
            Some(start) => self.known_whole(start).unwrap_or(i128::MIN),
            None => i128::MIN,
        };
        let high = match (range.end.as_deref(), is_closed) {
            (Some(end), true) if is_limit(end, "MAX") => self.known_whole(end).unwrap_or(i128::MAX),
            (Some(end), _) => self.known_whole(end)? - i128::from(!is_closed),
            (None, _) => i128::MAX,
        };
        Some((low, high))
    }

    /// The value of a whole literal, of a bool, or of a limit such as `u8::MAX`.
    fn known_whole(&self, expr: &Expr) -> Option<i128> {
        match (signed_literal(expr), self.limit_named(expr)) {
            (Some((syn::Lit::Int(whole), is_negative)), _) => {
                Some(whole.base10_parse::<i128>().ok()? * if is_negative { -1 } else { 1 })
            }
            (Some((syn::Lit::Bool(truth), _)), _) => Some(truth.value.into()),
            (Some((syn::Lit::Byte(byte), _)), _) => Some(byte.value().into()),
            (_, Some((Type::Concrete(dtype), name))) if name == "MIN" => Some(dtype.int_range().0),
            (_, Some((Type::Concrete(dtype), name))) if name == "MAX" => Some(dtype.int_range().1),
            _ => None,
        }
    }

    fn limit_named<'e>(&self, expr: &'e Expr) -> Option<(Type, &'e Ident)> {
        let Expr::Path(path) = expr else { return None };
        let words = words(&path.path)?;
        let (name, owner) = words.split_last()?;
        Some((self.type_named(owner)?, name))
    }

    /// The patterns of a tuple or an array, one of which may be `..`.
    fn each_item(
        &mut self,
        kind: Kind,
        mut patterns: Vec<&Pat>,
        shape: Shape,
        at: &Subject,
        span: Span,
    ) -> Result<Vec<Alternative>> {
        let rest = patterns
            .iter()
            .position(|pattern| matches!(pattern, Pat::Rest(_)));
        let skipped = rest.map(|rest| patterns.remove(rest));
        let (before, count) = (rest.unwrap_or(patterns.len()), patterns.len());
        let items = match (skipped, shape) {
            (None, shape) => self.items(shape, kind, count, span)?,
            (_, Shape::Compound(found, items)) if found == kind && items.len() >= count => items,
            (_, shape @ (Shape::Single(_) | Shape::Returned(_))) if before == count => {
                let whole = self.unseen(shape, "a tuple or an array", span)?;
                let keys = (0..count).map(|item| super::compound::key(kind, item));
                keys.map(|key: Key| Shape::Single(self.get(whole, (key, None), span)))
                    .collect()
            }
            (_, other) => {
                let expected = "a tuple or an array with enough items, whose type is written out";
                return Err(mistake::mismatched_shape(span, expected, other.describe()));
            }
        };
        let mut all = vec![Alternative::anything()];
        for (nth, pattern) in patterns.into_iter().enumerate() {
            let position = if nth < before {
                nth
            } else {
                nth + items.len() - count
            };
            let item = self.alternatives(pattern, items[position].clone(), &at.item(position))?;
            all = self.both(&all, &item, span)?;
        }
        Ok(all)
    }

    /// Each of the first with each of the second.
    fn both(
        &mut self,
        first: &[Alternative],
        second: &[Alternative],
        span: Span,
    ) -> Result<Vec<Alternative>> {
        if first.len() * second.len() > MAX_ALTERNATIVES {
            let what = "so many alternatives that name variables";
            return Err(mistake::unsupported_expression(
                span,
                what,
                "split the `match`",
            ));
        }
        let pairs = first
            .iter()
            .flat_map(|a| second.iter().map(move |b| (a, b)));
        let join = |(a, b): (&Alternative, &Alternative)| {
            let regions = (a.regions.iter())
                .flat_map(|a| b.regions.iter().map(move |b| [&a[..], b].concat()));
            Alternative {
                test: Test {
                    holds: self.both_hold(a.test.holds, b.test.holds, span),
                    names: [&a.test.names[..], &b.test.names].concat(),
                },
                regions: regions.take(MAX_ALTERNATIVES).collect(),
            }
        };
        Ok(pairs.map(join).collect())
    }

    pub fn both_hold(
        &mut self,
        first: Option<Value>,
        second: Option<Value>,
        span: Span,
    ) -> Option<Value> {
        first.into_iter().chain(second).reduce(|first, second| {
            self.at(span);
            self.builder
                .primitive(BOOL, Primitive::And, &[first, second])
        })
    }

    /// As one, if they name nothing.
    fn merged(&mut self, all: Vec<Alternative>, span: Span) -> Vec<Alternative> {
        if all.iter().any(|each| !each.test.names.is_empty()) {
            return all;
        }
        let conditions: Option<Vec<_>> = all.iter().map(|each| each.test.holds).collect();
        vec![Alternative {
            test: Test {
                holds: conditions.and_then(|conditions| self.any_flag(conditions, span)),
                names: Vec::new(),
            },
            regions: all.into_iter().flat_map(|each| each.regions).collect(),
        }]
    }
}

/// Whether a lone name is that of a constant or a variant, and not a new variable's.
fn is_path(named: &syn::PatIdent, may_fail: bool) -> bool {
    let is_bare = named.by_ref.is_none() && named.mutability.is_none() && named.subpat.is_none();
    let is_capital = named.ident.to_string().starts_with(char::is_uppercase);
    is_bare && (named.ident == "None" || may_fail && is_capital)
}

/// Whether a path is this variant of `Option`.
pub(super) fn is_variant(path: &syn::Path, variant: &str) -> bool {
    let mut words = path.segments.iter().rev().map(|segment| &segment.ident);
    words.next().is_some_and(|last| last == variant)
        && words.next().is_none_or(|owner| owner == "Option")
}
