//! Finds where a gradient would be lost.
//!
//! Whether an input reaches an output through something underivable depends on callees, which a
//! macro can't see. So the macro writes the body's data flow as a [`Graph`], and rustc evaluates
//! the `const fn`s here against the callees' own [`Summary`].

use super::dependence::{Edge, EdgeKind};
use crate::MAX_OPERANDS;
use crate::ir::{Field, Signature};

/// The arguments that a value depends on, as sets of bits.
#[derive(Clone, Copy, Debug)]
struct Activity {
    /// Those whose derivative arrives.
    live: u32,
    /// Those whose derivative is lost on the way.
    lost: u32,
    /// Those that bring a loss with them, if a caller has suffered one.
    carried: u32,
    /// One site of a loss, if there is any.
    site: usize,
}

impl Activity {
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
    outputs: [Activity; MAX_OPERANDS],
}

impl Summary<'_> {
    /// That of all the leaves of an output. A call that doesn't fit its callee is reported as a type error.
    const fn field(&self, field: Field) -> Activity {
        let mut all = Activity::NOTHING;
        let (mut position, end) = field.span(self.signature);
        while position < end {
            let leaf = self.outputs[position % MAX_OPERANDS];
            all.live |= leaf.live;
            all.lost |= leaf.lost;
            all.carried |= leaf.carried;
            position += 1;
        }
        all
    }
}

/// The data flow of a body, in which argument `n` is node `n`.
#[derive(Clone, Copy, Debug)]
pub struct Graph<'a> {
    /// The op's signature.
    pub signature: &'a Signature<'a>,
    /// Those of its [`Flow`](super::dependence::Flow), but for the flat ones.
    pub edges: &'a [Edge],
    /// The node of each output, and whether it may be a float.
    pub outputs: &'a [(usize, bool)],
    /// The summaries of the op's callees.
    pub callees: &'a [&'a Summary<'a>],
}

impl<'a> Graph<'a> {
    /// Summarises an op. The arguments in `ruled` have a `#[grad]`; those in `opaque` have no
    /// gradient by declaration.
    pub const fn summary<const NODES: usize>(&self, ruled: u32, opaque: u32) -> Summary<'a> {
        let nodes = &mut [Activity::NOTHING; NODES];
        self.flow(nodes, u32::MAX);
        let mut outputs = [Activity::NOTHING; MAX_OPERANDS];
        let mut position = 0;
        while position < self.outputs.len() {
            let (node, float) = self.outputs[position];
            let mut activity = nodes[node];
            if float {
                activity.live = (activity.live | ruled) & !opaque;
                activity.lost = activity.lost & !ruled | opaque;
                activity.carried |= ruled | opaque;
            } else {
                activity.live = 0;
            }
            outputs[position] = activity;
            position += 1;
        }
        Summary {
            signature: self.signature,
            outputs,
        }
    }

    /// The site at which the derivative by argument `arg` is lost before a float output.
    pub const fn loss<const NODES: usize>(&self, arg: usize) -> Option<usize> {
        let nodes = &mut [Activity::NOTHING; NODES];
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

    const fn flow(&self, nodes: &mut [Activity], sources: u32) {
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
                let Edge { from, to, kind } = self.edges[edge];
                let new = self.cross(nodes[from], kind);
                let old = nodes[to];
                if (new.live & !old.live) | (new.lost & !old.lost) | (new.carried & !old.carried)
                    != 0
                {
                    nodes[to] = Activity {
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

    const fn cross(&self, from: Activity, kind: EdgeKind) -> Activity {
        let (keeps, loses, carries, site) = match kind {
            EdgeKind::Smooth => return from,
            EdgeKind::Flat => return Activity::NOTHING,
            EdgeKind::Integer => (false, false, true, 0),
            EdgeKind::Lost(site) => (false, true, true, site),
            EdgeKind::Call {
                site,
                callee,
                arg,
                field,
            } => {
                let callee = self.callees[callee];
                let inner = callee.field(field);
                let (first, end) = callee.signature.span(arg);
                let bits = ((1_u64 << (end - first)) - 1).unbounded_shl(first as u32) as u32;
                (
                    inner.live & bits != 0,
                    inner.lost & bits != 0,
                    inner.carried & bits != 0,
                    site,
                )
            }
        };
        let lost_before = if carries { from.lost } else { 0 };
        Activity {
            live: if keeps { from.live } else { 0 },
            lost: lost_before | if loses { from.live } else { 0 },
            carried: if carries { from.carried } else { 0 },
            site: if lost_before != 0 { from.site } else { site },
        }
    }
}
