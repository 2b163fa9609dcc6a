//! From the body's syntax to the IR, checking it on the way.

mod call;
mod closure;
mod compound;
mod constants;
mod control;
mod coverage;
mod entry;
mod exit;
mod expression;
mod halves;
mod infer;
mod iteration;
mod literal;
mod lookup;
mod matching;
mod method;
mod operator;
mod option;
mod pattern;
mod place;
mod repeats;
mod repetition;
mod row;
mod sequence;
mod shape;
mod size;
mod table;
mod unifier;
mod variable;

use super::declaration::Declaration;
use super::hygiene::Reading;
use crate::ir::builder::Builder;
use crate::ir::storage::Storage;
use crate::ir::uses::Uses;
use crate::ir::{Function, Op, Signature, Type, Value};
use bumpalo::Bump;
use proc_macro2::{Span, TokenStream};
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

pub(super) use compound::key;
pub(super) use entry::{lower, stub};
pub(super) use halves::CallStorage;
pub(super) use literal::{signed_literal, whole_number};
pub(super) use size::Size;

/// An op's IR, and what only rustc can make sense of.
pub(super) struct Lowered<'a> {
    /// Its `callees` and `constants` are empty: [`Tables`] has them as tokens.
    pub op: Op<'a>,
    pub tables: Tables<'a>,
    /// How many of the callees, from the first, the body itself calls.
    pub body_callees: usize,
    /// What the body itself does, of the things that few ops do.
    pub body_uses: Uses,
}

/// What the IR refers to by number.
#[derive(Default)]
pub(super) struct Tables<'a> {
    pub callees: Vec<Callee>,
    pub constants: Vec<Constant<'a>>,
    pub sites: Vec<Site>,
    /// Names of half types in the body, which must go on counting as used.
    pub written_types: Vec<(Scope, syn::Path)>,
    /// The uses of variables that rustc must confirm.
    pub readings: RefCell<Vec<Reading>>,
    /// For each function in the order of lowering, the indices that rustc checks.
    pub indices: Vec<Vec<Index>>,
    /// By [`Call::number`](crate::ir::Call::number).
    pub calls: Vec<CallStorage>,
    /// How many [open](crate::ir::storage::Slot::Open) types the calls have.
    pub open_types: usize,
    /// The first number that no [`Type::Variable`] has.
    pub type_variables: usize,
    /// What the functions so far do themselves.
    pub uses: Uses,
    /// The site of each [`RowLoop`](crate::ir::RowLoop), and its bounds as a constant expression.
    pub row_loops: Vec<(usize, TokenStream)>,
}

/// The `const` and `use` items in force at some place in the body, one stream for each block.
#[derive(Clone, Default)]
pub(super) struct Scope(Vec<TokenStream>);

impl Scope {
    /// An expression that evaluates `inner` with the items in force.
    pub fn around(&self, inner: TokenStream) -> TokenStream {
        self.0
            .iter()
            .rev()
            .fold(inner, |inner, items| quote::quote!({ #items #inner }))
    }
}

pub(super) struct Callee {
    pub path: syn::Path,
    pub scope: Scope,
    /// Its name, if it is what a method of numbers calls.
    pub method: Option<String>,
    /// How many arguments its calls have, if they were written as calls.
    pub arity: Option<usize>,
    /// How many types one of its calls gives it.
    pub type_arguments: usize,
}

impl Callee {
    /// The place of the op's own name.
    pub fn span(&self) -> Span {
        last_span(&self.path)
    }
}

fn last_span(path: &syn::Path) -> Span {
    path.segments
        .last()
        .map_or_else(Span::call_site, |segment| segment.ident.span())
}

#[derive(Clone)]
pub(super) struct Constant<'a> {
    pub definition: Definition<'a>,
    pub span: Span,
    pub is_table: bool,
    /// Whether every element reads the same item.
    pub is_uniform: bool,
    pub adapts: bool,
}

#[derive(Clone)]
pub(super) enum Definition<'a> {
    /// A constant expression of Rust's, and the items in force where it is written.
    Written(TokenStream, Scope),
    /// Arithmetic on constants, as an f32.
    Combined {
        in_f32: Function<'a>,
        in_f64: Function<'a>,
        /// The constants of which one must be an f64 for it to be worked out in f64, or `None` if it always is.
        deciding: Option<Vec<usize>>,
    },
}

/// An index that was written, and what it must stay below.
pub(super) struct Index {
    /// A value that is defined where the index is used.
    pub marker: Value,
    pub value: Value,
    /// A constant expression.
    pub length: TokenStream,
    pub error: syn::Error,
}

/// Where a statement came from, for rustc's errors.
pub(super) struct Site {
    pub span: Span,
    /// The place of each operand, and whether it was passed as `&mut`.
    pub operands: Vec<(Span, bool)>,
    /// For a call of a row op, the operands that a table starts at.
    pub tables: Vec<usize>,
    /// For a call, the length of the tuple that it is taken to return.
    pub arity: Option<usize>,
    /// For a `for`, its count of steps as a constant expression.
    pub steps: Option<Size>,
}

/// Where an expression stands, which decides what `return` does in it.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    /// Its value is the function's.
    Tail,
    /// It is a statement, or the value of a `let` whose pattern may be a tuple of this length.
    Statement(Option<usize>),
    /// It is part of a larger expression, so control can't leave it.
    Operand,
}

impl Position {
    const STATEMENT: Self = Self::Statement(None);
}

/// The state of lowering one function.
struct Lowerer<'a, 'd> {
    declaration: &'d Declaration,
    signature: Signature<'a>,
    tables: &'d mut Tables<'a>,
    builder: Builder<'a>,
    inference: infer::Inference,
    variables: Vec<variable::Variable>,
    scope: Scope,
    /// What each type parameter is known to be here.
    refined: Vec<Type>,
    /// The values that are the same for every element and every call.
    constant: HashSet<Value>,
    /// The results of `wrapping_` methods, which wrap even if they are constants.
    wrapping: HashSet<Value>,
    /// What values are stored as, where their types in the body don't say.
    storage: HashMap<Value, Storage>,
    indices: Vec<Index>,
    /// A rule's variables `out` and `dy`, which nobody declared.
    implicit: Vec<usize>,
    /// The values that are positions in a loop that is written out.
    positions: HashMap<Value, u64>,
    /// The constants, and the items of those that are compounds.
    of_constants: HashSet<Value>,
    /// Those that are open here, outermost first.
    exits: Vec<exit::Exit>,
    /// How many of those are outside the operand that is being lowered.
    sealed_exits: usize,
    frame: closure::Frame,
    depth: usize,
}

impl<'a, 'd> Lowerer<'a, 'd> {
    fn new(arena: &'a Bump, declaration: &'d Declaration, tables: &'d mut Tables<'a>) -> Self {
        let mut lowerer = Self {
            declaration,
            signature: declaration.signature(arena),
            tables,
            builder: Builder::new(arena, &[]),
            inference: infer::Inference::new(),
            variables: Vec::new(),
            scope: Scope::default(),
            refined: (0..declaration.generics.len()).map(Type::Param).collect(),
            constant: HashSet::new(),
            wrapping: HashSet::new(),
            storage: HashMap::new(),
            indices: Vec::new(),
            implicit: Vec::new(),
            positions: HashMap::new(),
            of_constants: HashSet::new(),
            exits: Vec::new(),
            sealed_exits: 0,
            frame: closure::Frame::default(),
            depth: 0,
        };
        lowerer.at(declaration.name.span());
        lowerer
    }

    /// Starts a new site for the statements that follow.
    fn at(&mut self, span: Span) -> &mut Site {
        self.builder.site = self.tables.sites.len();
        self.tables.sites.push(Site {
            span,
            operands: Vec::new(),
            tables: Vec::new(),
            arity: None,
            steps: None,
        });
        &mut self.tables.sites[self.builder.site]
    }

    /// Marks a value as a constant if all that it is made from are.
    fn constant_if_all(&mut self, value: Value, sources: &[Value]) -> Value {
        if sources.iter().all(|source| self.constant.contains(source)) {
            self.constant.insert(value);
        }
        value
    }

    /// A declared type, as it is known here.
    fn refine(&self, ty: Type) -> Type {
        match ty {
            Type::Param(index) => self.refined[index],
            Type::Bits(index) => infer::bits_of(self.refined[index]).unwrap_or(ty),
            other => other,
        }
    }
}

/// One token that stands for an expression in messages.
pub(super) fn anchor(expr: &syn::Expr) -> Span {
    use syn::Expr;
    use syn::spanned::Spanned;
    match expr {
        Expr::Binary(binary) => binary.op.span(),
        Expr::MethodCall(call) => call.method.span(),
        Expr::Cast(cast) => cast.ty.span(),
        Expr::Path(path) => last_span(&path.path),
        Expr::Call(call) => anchor(&call.func),
        Expr::Group(group) => anchor(&group.expr),
        Expr::Paren(paren) => paren.paren_token.span.join(),
        Expr::If(branch) => branch.if_token.span,
        Expr::Match(choice) => choice.match_token.span,
        Expr::Loop(repeat) => repeat.loop_token.span,
        Expr::Closure(closure) => closure.inputs_begin.span,
        Expr::Block(block) => block.block.brace_token.span.open(),
        other => other.span(),
    }
}

/// The expression within any parentheses.
pub(super) fn peel(expr: &syn::Expr) -> &syn::Expr {
    match expr {
        syn::Expr::Paren(paren) => peel(&paren.expr),
        syn::Expr::Group(group) => peel(&group.expr),
        other => other,
    }
}
