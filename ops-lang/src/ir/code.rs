//! Functions: single-assignment statements in nested blocks.

use super::{Class, Literal, Primitive, Role, Signature, Type};

/// A value of a function: an index into [`Function::types`].
pub type Value = usize;

/// A block with parameters.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The values that the caller provides.
    pub params: &'a [Value],
    /// What it computes.
    pub block: Block<'a>,
    /// The type of each value, where it is known.
    pub types: &'a [Option<Type>],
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

/// A computation.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Expr<'a> {
    Literal(Literal),
    /// One of [`Op::constants`](super::Op::constants), or its item at a clamped index.
    Constant {
        constant: usize,
        index: Option<Value>,
    },
    Primitive(Primitive, &'a [Value]),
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

    /// The values that it reads, apart from those that its blocks read.
    pub fn operands(&self) -> Vec<Value> {
        match *self {
            Self::Match {
                subject: Subject::TypeOf(value),
                ..
            } => vec![value],
            Self::Literal(_) | Self::Match { .. } => Vec::new(),
            Self::Constant { index, .. } => index.into_iter().collect(),
            Self::Primitive(_, operands) => operands.to_vec(),
            Self::Call(call) => {
                let seed = call.along.map(|(_, seed)| seed);
                call.args.iter().copied().chain(seed).collect()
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
    /// That of a value.
    TypeOf(Value),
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

/// A call of an op, or of its derivative.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// One of [`Op::callees`](super::Op::callees), or else the op itself.
    pub callee: Option<usize>,
    /// Its place among the calls that were written as calls. The others never depend on a half.
    pub number: Option<usize>,
    /// The explicit type arguments, with `None` for `_`.
    pub types: &'a [Option<Type>],
    /// The arguments.
    pub args: &'a [Value],
    /// An argument's position and its tangent, when the call is for the tangents of the outputs.
    pub along: Option<(usize, Value)>,
    /// Which output each value of the statement is.
    pub fields: &'a [Field],
}

/// An output of a callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    /// Its one returned value.
    Whole,
    /// An item of its returned tuple.
    Item(usize),
    /// The new value of the `&mut` argument at this position.
    Updated(usize),
}

impl Field {
    /// Its position among the callee's [outputs](Signature::outputs).
    pub const fn position(self, callee: &Signature) -> usize {
        match self {
            Self::Whole => 0,
            Self::Item(index) => index,
            Self::Updated(arg) => {
                let (mut position, mut earlier) = (callee.returns.len(), 0);
                while earlier < arg && earlier < callee.args.len() {
                    position += matches!(callee.args[earlier].role, Role::Updated) as usize;
                    earlier += 1;
                }
                position
            }
        }
    }
}
