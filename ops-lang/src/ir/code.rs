//! Functions: single-assignment statements in nested blocks.

use super::{Access, Class, Literal, Primitive, Role, Signature, Structure, Type};
use crate::DType;
use bumpalo::Bump;
use std::collections::{BTreeSet, HashSet};

/// A value of a function: an index into [`Function::types`].
pub type Value = usize;

/// A block with parameters.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The values that the caller provides.
    pub params: &'a [Value],
    /// What it computes.
    pub block: Block<'a>,
    /// The type of each value.
    pub types: &'a [Type],
}

impl Function<'_> {
    /// The types that it shows to be compounds.
    pub fn compound_types(&self) -> HashSet<Type> {
        let mut types = HashSet::new();
        self.block.walk(&mut |stmt| match stmt.expr {
            Expr::Compound(Access::Adapt, _) => {}
            Expr::Compound(_, operands) => drop(types.insert(self.types[operands[0]])),
            _ => {}
        });
        types
    }
}

/// Statements, and the values that they hand on.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Block<'a> {
    pub stmts: &'a [Stmt<'a>],
    pub results: &'a [Value],
}

impl<'a> Block<'a> {
    /// Visits every statement, a parent before those nested in it.
    pub fn walk(&self, visit: &mut impl FnMut(&'a Stmt<'a>)) {
        for stmt in self.stmts {
            visit(stmt);
            for block in stmt.expr.blocks() {
                block.walk(visit);
            }
        }
    }
}

impl<'a> Block<'a> {
    /// The same, with every statement replaced, those nested in a parent before it.
    pub(crate) fn map_stmts(
        self,
        arena: &'a Bump,
        map: &mut impl FnMut(Stmt<'a>) -> Stmt<'a>,
    ) -> Self {
        let stmts = arena.alloc_slice_fill_iter(self.stmts.iter().map(|stmt| {
            let expr = stmt
                .expr
                .map_blocks(arena, |block| block.map_stmts(arena, map));
            map(Stmt { expr, ..*stmt })
        }));
        Self { stmts, ..self }
    }

    /// Its first statement, at any depth, that [spans a row](Expr::spans_row).
    pub fn first_across_row(&self) -> Option<&'a Stmt<'a>> {
        let mut first = None;
        self.walk(&mut |stmt| first = first.or(stmt.expr.spans_row().then_some(stmt)));
        first
    }

    /// The values that it reads and doesn't define, in order.
    pub fn free_values(&self) -> Vec<Value> {
        let mut read = BTreeSet::from_iter(self.results.iter().copied());
        let mut defined = BTreeSet::new();
        self.walk(&mut |stmt| {
            read.extend(stmt.expr.reads());
            defined.extend(stmt.outs);
            defined.extend(stmt.expr.bound());
        });
        read.difference(&defined).copied().collect()
    }
}

/// Defines values.
#[derive(Clone, Copy, Debug)]
pub struct Stmt<'a> {
    /// The values defined.
    pub outs: &'a [Value],
    /// How they are computed.
    pub expr: Expr<'a>,
    /// The front half's key to the place in the source.
    pub site: usize,
}

impl<'a> Stmt<'a> {
    /// A block of just this, with no results.
    pub fn alone(&'a self) -> Block<'a> {
        Block {
            stmts: std::slice::from_ref(self),
            results: &[],
        }
    }
}

/// A computation.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Expr<'a> {
    Literal(Literal),
    /// One of [`Op::constants`](super::Op::constants), or its item at a clamped index.
    Constant {
        constant: usize,
        index: Option<Value>,
        /// Once linked, which number of a compound.
        leaf: usize,
    },
    Primitive(Primitive, &'a [Value]),
    /// Linking leaves none.
    Compound(Access, &'a [Value]),
    Call(Call<'a>),
    If {
        condition: Value,
        rare: bool,
        then: Block<'a>,
        otherwise: Block<'a>,
    },
    /// The first arm whose class has the subject's dtype.
    Match {
        subject: Subject,
        arms: &'a [(Class, Block<'a>)],
    },
    /// A loop whose bounds are the same for every element.
    For {
        range: Range,
        counter: Value,
        carried: Loop<'a>,
    },
    While {
        condition: Block<'a>,
        carried: Loop<'a>,
    },
}

impl<'a> Expr<'a> {
    /// The blocks nested directly in it.
    pub fn blocks(&self) -> Vec<Block<'a>> {
        match *self {
            Self::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            Self::Match { arms, .. } => arms.iter().map(|arm| arm.1).collect(),
            Self::For { carried, .. } => vec![carried.body],
            Self::While { condition, carried } => vec![condition, carried.body],
            _ => Vec::new(),
        }
    }

    /// The same, with each of its blocks replaced in the order of [`blocks`](Self::blocks).
    pub(crate) fn map_blocks(
        mut self,
        arena: &'a Bump,
        mut map: impl FnMut(Block<'a>) -> Block<'a>,
    ) -> Self {
        match &mut self {
            Self::If {
                then, otherwise, ..
            } => {
                *then = map(*then);
                *otherwise = map(*otherwise);
            }
            Self::Match { arms, .. } => {
                let mapped: Vec<_> = arms.iter().map(|arm| (arm.0, map(arm.1))).collect();
                *arms = arena.alloc_slice_copy(&mapped);
            }
            Self::For { carried, .. } => carried.body = map(carried.body),
            Self::While { condition, carried } => {
                *condition = map(*condition);
                carried.body = map(carried.body);
            }
            _ => {}
        }
        self
    }

    /// The same, with each value that it [reads](Self::reads) or [binds](Self::bound) replaced.
    pub(crate) fn map_values(mut self, arena: &'a Bump, map: &impl Fn(Value) -> Value) -> Self {
        let all = |values: &[Value]| &*arena.alloc_slice_fill_iter(values.iter().copied().map(map));
        match &mut self {
            Self::Match {
                subject: Subject::TypeOf(value),
                ..
            }
            | Self::If {
                condition: value, ..
            } => *value = map(*value),
            Self::Constant { index, .. } => *index = index.map(map),
            Self::Primitive(_, operands) | Self::Compound(_, operands) => *operands = all(operands),
            Self::Call(call) => {
                let direction = |seeds: &&[Option<Value>]| {
                    &*arena.alloc_slice_fill_iter(seeds.iter().map(|seed| seed.map(map)))
                };
                call.args = all(call.args);
                call.directions =
                    arena.alloc_slice_fill_iter(call.directions.iter().map(direction));
            }
            Self::For { range, counter, .. } => {
                (range.start, range.end, *counter) =
                    (map(range.start), map(range.end), map(*counter))
            }
            Self::Literal(_) | Self::Match { .. } | Self::While { .. } => {}
        }
        if let Self::For { carried, .. } | Self::While { carried, .. } = &mut self {
            (carried.init, carried.state) = (all(carried.init), all(carried.state));
        }
        self.map_blocks(arena, |block| Block {
            results: all(block.results),
            ..block
        })
    }

    /// Whether it is a reduction or a row op's call.
    pub fn spans_row(&self) -> bool {
        match self {
            Self::Primitive(primitive, _) => primitive.reduction().is_some(),
            Self::Call(call) => call.row.is_some(),
            _ => false,
        }
    }

    /// Whether it is a literal or a plain constant, which cost nothing.
    pub fn is_free(&self) -> bool {
        matches!(self, Self::Literal(_) | Self::Constant { index: None, .. })
    }

    /// What a loop carries.
    pub fn carried(&self) -> Option<Loop<'a>> {
        match *self {
            Self::For { carried, .. } | Self::While { carried, .. } => Some(carried),
            _ => None,
        }
    }

    /// The values that a loop defines for its blocks: its state, and any counter.
    pub fn bound(&self) -> Vec<Value> {
        match *self {
            Self::For {
                counter, carried, ..
            } => [carried.state, &[counter]].concat(),
            Self::While { carried, .. } => carried.state.to_vec(),
            _ => Vec::new(),
        }
    }

    /// Its [operands](Self::operands), and the values that its blocks hand on.
    pub fn reads(&self) -> Vec<Value> {
        let mut reads = self.operands();
        reads.extend(self.blocks().iter().flat_map(|block| block.results));
        reads
    }

    /// The values that it reads, apart from those that its blocks read.
    pub fn operands(&self) -> Vec<Value> {
        match *self {
            Self::Match {
                subject: Subject::TypeOf(value),
                ..
            } => vec![value],
            Self::Literal(_) | Self::Match { .. } => Vec::new(),
            Self::Constant { index, .. } => index.into_iter().collect(),
            Self::Primitive(_, operands) | Self::Compound(_, operands) => operands.to_vec(),
            Self::Call(call) => {
                let seeds = call
                    .directions
                    .iter()
                    .flat_map(|seeds| seeds.iter().flatten());
                call.args.iter().chain(seeds).copied().collect()
            }
            Self::If { condition, .. } => vec![condition],
            Self::For { range, carried, .. } => [&[range.start, range.end], carried.init].concat(),
            Self::While { carried, .. } => carried.init.to_vec(),
        }
    }
}

/// The type that a [`Expr::Match`] chooses by.
#[derive(Clone, Copy, Debug)]
pub enum Subject {
    /// What a type parameter is computed in. Each arm is well typed only at its own dtypes.
    Computed(usize),
    /// What a type parameter is stored as.
    Stored(usize),
    /// f16 if a type parameter is either half and the call [is short](super::storage::is_short), and otherwise what
    /// it is computed in. The first arm is the short body.
    Short(usize),
    /// That of a value.
    TypeOf(Value),
}

impl Subject {
    /// Given the dtypes of the type parameters, whether the call is short, and the dtype of any value.
    pub fn dtype(
        self,
        params: &[DType],
        is_short: bool,
        of_value: impl FnOnce(Value) -> DType,
    ) -> DType {
        match self {
            Self::Short(param) if is_short && params[param].is_half() => DType::F16,
            Self::Computed(param) | Self::Short(param) => params[param].compute(),
            Self::Stored(param) => params[param],
            Self::TypeOf(value) => of_value(value),
        }
    }
}

/// The steps of a `for`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Range {
    pub start: Value,
    pub end: Value,
    pub inclusive: bool,
    pub reversed: bool,
}

/// What a loop carries from one step to the next. Its statement defines the final state.
#[derive(Clone, Copy, Debug)]
pub struct Loop<'a> {
    /// The state before the first step.
    pub init: &'a [Value],
    /// The state as a step sees it.
    pub state: &'a [Value],
    /// One step, which results in the next state.
    pub body: Block<'a>,
}

impl Loop<'_> {
    /// How values move into it, around it, and out to its statement's `outs`: from a value, to a value.
    pub fn moves(&self, outs: &[Value]) -> Vec<(Value, Value)> {
        let steps = [
            (self.init, self.state),
            (self.body.results, self.state),
            (self.state, outs),
        ];
        let pairs = steps
            .iter()
            .flat_map(|(from, to)| from.iter().copied().zip(to.iter().copied()));
        pairs.collect()
    }
}

/// A call of an op. Its statement defines a value for each field, and then for each direction a tangent of each.
///
/// Its arguments and fields are [grouped](Signature::grouping), until it is linked, unless the op calls itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call<'a> {
    /// One of [`Op::callees`](super::Op::callees), or else the op itself. Once linked, one of the instances.
    pub callee: Option<usize>,
    /// Its place among the calls that were written as calls. The others never depend on a half.
    pub number: Option<usize>,
    /// The explicit type arguments, with `None` for `_`.
    pub types: &'a [Option<Type>],
    /// The arguments.
    pub args: &'a [Value],
    /// Where the [row](Signature::row) starts among them, if it is given one.
    pub row: Option<usize>,
    /// For each direction, the tangent of each argument that has one.
    pub directions: &'a [&'a [Option<Value>]],
    /// Whether the callee's [`ChainMul`](Primitive::ChainMul) and `ChainDiv` are plain arithmetic.
    pub is_plain: bool,
    /// The outputs that are wanted.
    pub fields: &'a [Field],
}

impl Call<'_> {
    /// The instance that a linked call names.
    pub fn instance(&self) -> usize {
        self.callee.expect("linking names every callee")
    }
}

/// An output of a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    /// All that it returns.
    Whole,
    /// An item of its returned tuple.
    Item(usize),
    /// The new value of the `&mut` argument at this position.
    Updated(usize),
}

impl Field {
    /// The first and the end of its leaves among the callee's [outputs](Signature::outputs), in a call that is grouped.
    pub const fn span(self, callee: &Signature) -> (usize, usize) {
        match (self, callee.grouping) {
            (Self::Whole, _) => (0, callee.returns.len()),
            (Self::Item(item), Some(grouping)) => Structure::span(grouping.returns, item),
            (Self::Item(item), None) => (item, item + 1),
            (Self::Updated(arg), _) => {
                let (first, end) = callee.span(arg);
                let position = Self::Updated(first).position(callee);
                (position, position + end - first)
            }
        }
    }

    /// Its position among those, in a call that isn't.
    pub const fn position(self, callee: &Signature) -> usize {
        match self {
            Self::Whole => 0,
            Self::Item(index) => index,
            Self::Updated(arg) => {
                let mut position = callee.returns.len();
                let mut earlier = 0;
                while earlier < arg && earlier < callee.args.len() {
                    position += matches!(callee.args[earlier].role, Role::Updated) as usize;
                    earlier += 1;
                }
                position
            }
        }
    }
}
