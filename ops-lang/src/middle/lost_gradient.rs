//! Finds where a gradient would be lost.
//!
//! Whether an input reaches an output through something underivable depends on callees, which a
//! macro can't see. So the macro writes the body's data flow as a [`Graph`], and rustc evaluates
//! the `const fn`s here against the callees' own [`Summary`].

use crate::MAX_OPERANDS;
use crate::ir::{Expr, Field, Loop, Primitive, Signature, Stmt, Value};

/// What an edge does to a derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// Passes it on.
    Open,
    /// Leads to an integer, whose derivative is truly zero unless it holds a float's bits.
    Integer,
    /// Loses it, at this site.
    Blocked(usize),
    /// Does what a callee does between an argument and an output.
    #[allow(missing_docs)]
    Call {
        site: usize,
        callee: usize,
        arg: usize,
        field: Field,
    },
}

/// The arguments that a value depends on, as sets of bits.
#[derive(Clone, Copy, Debug)]
struct Reach {
    /// Those whose derivative arrives.
    live: u32,
    /// Those whose derivative is lost on the way.
    lost: u32,
    /// Those that bring a loss with them, if a caller has suffered one.
    carried: u32,
    /// One site of a loss, if there is any.
    site: usize,
}

impl Reach {
    const NOTHING: Self = Self {
        live: 0,
        lost: 0,
        carried: 0,
        site: 0,
    };
}

/// What a caller needs to know of an op.
#[derive(Clone, Copy, Debug)]
pub struct Summary<'a> {
    signature: &'a Signature<'a>,
    outputs: [Reach; MAX_OPERANDS],
}

/// The data flow of a body, in which argument `n` is node `n`.
#[derive(Clone, Copy, Debug)]
pub struct Graph<'a> {
    /// The op's signature.
    pub signature: &'a Signature<'a>,
    /// From a node, to a node.
    pub edges: &'a [(usize, usize, Passage)],
    /// The node of each output, and whether it may be a float.
    pub outputs: &'a [(usize, bool)],
    /// The summaries of the op's callees.
    pub callees: &'a [&'a Summary<'a>],
}

impl<'a> Graph<'a> {
    /// Summarises an op. The arguments in `ruled` have a `#[grad]`; those in `opaque` have no
    /// gradient by declaration.
    pub const fn summary<const NODES: usize>(&self, ruled: u32, opaque: u32) -> Summary<'a> {
        let nodes = &mut [Reach::NOTHING; NODES];
        self.flow(nodes, u32::MAX);
        let mut outputs = [Reach::NOTHING; MAX_OPERANDS];
        let mut position = 0;
        while position < self.outputs.len() {
            let (node, float) = self.outputs[position];
            let mut reach = nodes[node];
            if float {
                reach.live = (reach.live | ruled) & !opaque;
                reach.lost = reach.lost & !ruled | opaque;
                reach.carried |= ruled | opaque;
            } else {
                reach.live = 0;
            }
            outputs[position] = reach;
            position += 1;
        }
        Summary {
            signature: self.signature,
            outputs,
        }
    }

    /// The site at which the derivative by argument `arg` is lost before a float output.
    pub const fn loss<const NODES: usize>(&self, arg: usize) -> Option<usize> {
        let nodes = &mut [Reach::NOTHING; NODES];
        self.flow(nodes, 1 << arg);
        let mut position = 0;
        while position < self.outputs.len() {
            let (node, float) = self.outputs[position];
            if float && nodes[node].lost != 0 {
                return Some(nodes[node].site);
            }
            position += 1;
        }
        None
    }

    const fn flow(&self, nodes: &mut [Reach], sources: u32) {
        let mut arg = 0;
        while arg < self.signature.args.len() {
            nodes[arg].live = sources & (1 << arg);
            nodes[arg].carried = nodes[arg].live;
            arg += 1;
        }
        let mut again = true;
        while again {
            again = false;
            let mut edge = 0;
            while edge < self.edges.len() {
                let (from, to, passage) = self.edges[edge];
                let (new, old) = (self.cross(nodes[from], passage), nodes[to]);
                if (new.live & !old.live) | (new.lost & !old.lost) | (new.carried & !old.carried)
                    != 0
                {
                    nodes[to] = Reach {
                        live: old.live | new.live,
                        lost: old.lost | new.lost,
                        carried: old.carried | new.carried,
                        site: if old.lost != 0 { old.site } else { new.site },
                    };
                    again = true;
                }
                edge += 1;
            }
        }
    }

    const fn cross(&self, from: Reach, passage: Passage) -> Reach {
        let (keeps, loses, carries, site) = match passage {
            Passage::Open => return from,
            Passage::Integer => (false, false, true, 0),
            Passage::Blocked(site) => (false, true, true, site),
            Passage::Call {
                site,
                callee,
                arg,
                field,
            } => {
                let callee = self.callees[callee];
                // A call that doesn't fit its callee is reported as a type error.
                let inner = callee.outputs[field.position(callee.signature) % MAX_OPERANDS];
                let bit = 1 << (arg % MAX_OPERANDS);
                (
                    inner.live & bit != 0,
                    inner.lost & bit != 0,
                    inner.carried & bit != 0,
                    site,
                )
            }
        };
        let lost_before = if carries { from.lost } else { 0 };
        Reach {
            live: if keeps { from.live } else { 0 },
            lost: lost_before | if loses { from.live } else { 0 },
            carried: if carries { from.carried } else { 0 },
            site: if lost_before != 0 { from.site } else { site },
        }
    }
}

/// Reports the edges of one statement, leaving out those within its blocks.
pub(crate) fn edges(stmt: &Stmt, edge: &mut impl FnMut(Value, Value, Passage)) {
    use Primitive::*;
    let outs = stmt.outs;
    match stmt.expr {
        // These are constant between their steps, whatever their operands hold.
        Expr::Literal(_)
        | Expr::Primitive(Eq | Ne | Lt | Le | Floor | Ceil | Trunc | RoundTiesEven, _) => {}
        Expr::Constant { index, .. } => index
            .into_iter()
            .for_each(|index| edge(index, outs[0], Passage::Integer)),
        Expr::Primitive(ToBits, operands) => {
            edge(operands[0], outs[0], Passage::Blocked(stmt.site))
        }
        Expr::Primitive(_, operands) => operands
            .iter()
            .for_each(|&from| edge(from, outs[0], Passage::Open)),
        Expr::Call(call) => {
            let Some(callee) = call.callee else { return };
            for (&out, &field) in outs.iter().zip(call.fields) {
                for (arg, &from) in call.args.iter().enumerate() {
                    edge(
                        from,
                        out,
                        Passage::Call {
                            site: stmt.site,
                            callee,
                            arg,
                            field,
                        },
                    );
                }
            }
        }
        Expr::If { .. } | Expr::Match { .. } => {
            for block in stmt.expr.blocks() {
                block
                    .results
                    .iter()
                    .zip(outs)
                    .for_each(|(&from, &to)| edge(from, to, Passage::Open));
            }
        }
        Expr::For { carried, .. } => {
            carry(carried, outs, &mut |from, to| edge(from, to, Passage::Open))
        }
        Expr::While { carried, .. } => carry(carried, outs, &mut |from, to| {
            edge(from, to, Passage::Blocked(stmt.site))
        }),
    }
}

/// Reports how values move into, around and out of a loop.
pub(crate) fn carry(carried: Loop, outs: &[Value], edge: &mut impl FnMut(Value, Value)) {
    let moves = [
        (carried.init, carried.state),
        (carried.body.results, carried.state),
        (carried.state, outs),
    ];
    for (sources, targets) in moves {
        sources
            .iter()
            .zip(targets)
            .for_each(|(&from, &to)| edge(from, to));
    }
}
