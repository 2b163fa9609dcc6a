//! A declaration for kernels-gen, which has no rustc and so resolves its names itself.

use super::declaration::Declaration;
use super::flow::Flow;
use super::lower::{Known, Lowered, Size, lower};
use super::{MAX_OPERATIONS, mistake};
use crate::DType;
use crate::ir::{Op, Signature};
use crate::reach::{Graph, Reach, Summary};
use bumpalo::Bump;
use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::Result;

/// An op whose callees and constants are still tokens, within blocks that hold the `const` and
/// `use` items of the body that are in force there.
pub struct Unlinked {
    declaration: Declaration,
    lowered: Lowered<'static>,
}

/// One of [`Op::constants`].
pub struct UnlinkedConstant {
    /// A constant expression.
    pub expression: TokenStream,
    /// Where the body names it.
    pub span: Span,
    /// Whether the body indexes it.
    pub is_table: bool,
    /// As [`crate::ir::Constant::adapts`].
    pub adapts: bool,
}

impl Unlinked {
    /// Lowers `#[op(options)] function`, or gives the error that the macro would.
    pub fn new(arena: &'static Bump, options: TokenStream, function: TokenStream) -> Result<Self> {
        let mut mistakes = mistake::First::default();
        let declaration = Declaration::parse(options, function, &mut mistakes);
        mistakes.into_result()?;
        let declaration = declaration.expect("parsing gives up only on a mistake");
        Ok(Self {
            lowered: lower(arena, &declaration, None)?,
            declaration,
        })
    }

    /// The IR, with no callees or constants.
    pub fn op(&self) -> Op<'static> {
        self.lowered.op
    }

    /// The op's name, as it is written.
    pub fn name(&self) -> &Ident {
        &self.declaration.name
    }

    /// The path by which it names the `opsmith` crate.
    pub fn krate(&self) -> &syn::Path {
        &self.declaration.krate
    }

    /// Whether it is marked `helper`.
    pub fn is_helper(&self) -> bool {
        self.declaration.helper
    }

    /// The path of each of [`Op::callees`], and where it is written.
    pub fn callees(&self) -> impl Iterator<Item = (TokenStream, Span)> {
        let callees = self.lowered.tables.callees.iter();
        callees.map(|callee| {
            (
                callee.scope.around(callee.path.to_token_stream()),
                callee.span(),
            )
        })
    }

    /// How many of the callees, from the first, the body calls. Only `#[grad]` and `#[require]`
    /// call the rest.
    pub fn body_callees(&self) -> usize {
        self.lowered.body_callees
    }

    /// Each of [`Op::constants`].
    pub fn constants(&self) -> impl Iterator<Item = UnlinkedConstant> {
        let constants = self.lowered.tables.constants.iter();
        constants.map(|constant| UnlinkedConstant {
            expression: constant.scope.around(constant.expression.clone()),
            span: constant.span,
            is_table: constant.is_table,
            adapts: constant.adapts,
        })
    }

    /// A constant expression for the count of the body's operations, with its loops unrolled.
    pub fn size(&self) -> TokenStream {
        Size::operations(&self.lowered.op.body.block, &self.lowered.tables).into_token_stream()
    }

    /// Checks the value of [`size`](Self::size).
    pub fn check_size(&self, operations: u64) -> Result<()> {
        if operations > MAX_OPERATIONS {
            return Err(mistake::too_long(self.name(), MAX_OPERATIONS));
        }
        Ok(())
    }

    /// Checks the types that rustc would, given each callee and each constant's dtype.
    pub fn check_types(
        &self,
        callees: Vec<&'static Op<'static>>,
        constants: Vec<DType>,
    ) -> Result<()> {
        let known = Known { callees, constants };
        lower(&Bump::new(), &self.declaration, Some(known)).map(drop)
    }

    /// Checks that a well-typed op loses no gradient, given the summaries of the body's callees.
    pub fn summary<'a>(&self, arena: &'a Bump, callees: &[&'a Summary<'a>]) -> Result<Summary<'a>> {
        let flow = Flow::of(&self.declaration, &self.lowered);
        let graph = Graph {
            signature: arena.alloc::<Signature>(self.lowered.op.signature),
            edges: arena.alloc_slice_copy(&flow.edges),
            outputs: arena.alloc_slice_copy(&flow.outputs),
            callees: arena.alloc_slice_copy(callees),
        };
        let blank = || vec![Reach::NOTHING; flow.nodes];
        for (arg, errors) in &flow.hazards {
            if let Some(error) = graph
                .loss_in(&mut blank(), *arg)
                .and_then(|site| errors.get(&site))
            {
                return Err(error.clone());
            }
        }
        Ok(graph.summary_in(&mut blank(), flow.ruled, flow.opaque))
    }
}
