//! Cuts a row op's functions at their reductions and their calls of row ops, into elementwise segments.
//!
//! The macro and the linker both do this, from the same IR, and so agree on every number.

use super::segment::{Segment, wanting_adjoints};
use super::varying::{Varying, classify, separate};
use crate::ir::{Block, Class, Expr, Function, Loop, Op, Primitive, Stmt, Subject, Type, Value};
use crate::middle::{dead_code, share_subexpressions};
use bumpalo::Bump;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// The most cheap operations that are done again in each segment that reads them. That is quicker than storing
/// their result and loading it.
const MOST_REPEATED: usize = 4;

/// A row op, with its elementwise work set apart.
pub struct Outline<'a> {
    /// The body, and then each rule.
    pub functions: Vec<Outlined<'a>>,
    /// Those of all the functions.
    pub segments: Vec<Segment<'a>>,
    /// Each call of a row op, with the position of the function that it is in.
    pub calls: Vec<(usize, Stmt<'a>)>,
}

/// One function.
pub struct Outlined<'a> {
    /// What was cut, which gives the values their numbers and types.
    pub function: Function<'a>,
    pub(super) region: Region<'a>,
}

/// A block.
pub(super) struct Region<'a> {
    pub nodes: Vec<Node<'a>>,
    pub results: &'a [Value],
}

pub(super) enum Node<'a> {
    Segment(usize),
    Call(usize),
    /// A reduction, or a literal or a `detach!` that isn't worth a segment.
    Simple(Stmt<'a>),
    If {
        condition: Value,
        sides: Vec<Region<'a>>,
        outs: &'a [Value],
    },
    Match {
        subject: Subject,
        arms: Vec<(Class, Region<'a>)>,
        outs: &'a [Value],
    },
    For {
        stmt: Stmt<'a>,
        counter: Value,
        is_reversed: bool,
        carried: Loop<'a>,
        body: Region<'a>,
    },
}

impl<'a> Outline<'a> {
    /// That of a row op.
    pub fn of(arena: &'a Bump, op: &Op<'a>) -> Self {
        let mut outline = Self {
            functions: Vec::new(),
            segments: Vec::new(),
            calls: Vec::new(),
        };
        let rules = op.rules.iter().map(|rule| rule.function);
        for written in [op.body].into_iter().chain(rules) {
            let shared = dead_code::eliminate(arena, &share_subexpressions(arena, &written));
            let function = separate(arena, &op.signature, &shared);
            let mut cutter = Cutter {
                arena,
                op,
                function,
                compounds: function.compound_types(),
                varying: classify(&op.signature, &function),
                wants_adjoint: match outline.functions.is_empty() {
                    true => wanting_adjoints(op, &function),
                    false => vec![false; function.types.len()],
                },
                outline: &mut outline,
            };
            let region = cutter.region(function.block);
            outline.functions.push(Outlined { function, region });
        }
        outline
    }
}

/// Which segment of a region a statement is in: how many reductions come before it, and what it varies with.
type Place = (usize, Varying);

struct Cutter<'c, 'a> {
    arena: &'a Bump,
    op: &'c Op<'a>,
    function: Function<'a>,
    compounds: HashSet<Type>,
    varying: Vec<Varying>,
    wants_adjoint: Vec<bool>,
    outline: &'c mut Outline<'a>,
}

/// A statement of the region that is being cut.
struct Item<'a> {
    stmt: &'a Stmt<'a>,
    reads: Vec<Value>,
    place: Place,
    is_elementwise: bool,
    /// How many operations it takes to do it again in each segment that reads it, if that is how they get it.
    repeats: Option<usize>,
    /// The segments that read it.
    readers: BTreeSet<Place>,
    /// Whether anything else does.
    is_exposed: bool,
}

impl Item<'_> {
    fn is_simple(&self) -> bool {
        matches!(
            self.stmt.expr,
            Expr::Literal(_) | Expr::Primitive(Primitive::Detach, _)
        )
    }
}

impl<'a> Cutter<'_, 'a> {
    fn region(&mut self, block: Block<'a>) -> Region<'a> {
        let (mut items, definitions) = self.items(block);
        let mut exposed = BTreeSet::from_iter(block.results.iter().copied());
        let mut members = BTreeMap::<Place, Vec<usize>>::new();
        let mut alone = Vec::new();
        for position in (0..items.len()).rev() {
            let item = &mut items[position];
            item.is_exposed = item.stmt.outs.iter().any(|out| exposed.contains(out));
            if !item.is_elementwise || item.is_exposed && item.is_simple() {
                alone.push(position);
                exposed.extend(&item.reads);
            }
            let reads = item.reads.clone();
            for place in self.places(item) {
                for &read in reads.iter().filter_map(|read| definitions.get(read)) {
                    items[read].readers.insert(place.clone());
                }
                members.entry(place).or_default().push(position);
            }
        }

        let arena = self.arena;
        let stmts = |members: &[usize]| Block {
            stmts: arena.alloc_slice_fill_iter(members.iter().rev().map(|&each| *items[each].stmt)),
            results: &[],
        };
        let is_sum = |item: &&Item| matches!(item.stmt.expr, Expr::Primitive(Primitive::RowSum, _));
        let others = alone
            .iter()
            .map(|&each| &items[each])
            .filter(|item| !is_sum(item));
        let read_singly: BTreeSet<_> = (members.values())
            .flat_map(|members| stmts(members).free_values())
            .chain(others.flat_map(|item| item.reads.iter().copied()))
            .chain(block.results.iter().copied())
            .collect();
        exposed.extend(&read_singly);
        // A segment has its own copy of each simple statement, so at each depth the segments can come first.
        let mut ordered = Vec::new();
        for (place, members) in &members {
            let owned = members.iter().rev().map(|&each| &items[each]);
            let owned = owned.filter(|item| item.place == *place && !item.is_simple());
            let outs = owned
                .flat_map(|item| item.stmt.outs)
                .filter(|out| exposed.contains(out));
            let results = arena.alloc_slice_copy(&outs.copied().collect::<Vec<_>>());
            let node = self.segment(
                Block {
                    results,
                    ..stmts(members)
                },
                &read_singly,
            );
            ordered.push((place.0, node));
        }
        for item in alone.into_iter().rev().map(|position| &items[position]) {
            ordered.push((item.place.0, self.node(item.stmt)));
        }
        ordered.sort_by_key(|node| node.0);
        Region {
            nodes: ordered.into_iter().map(|node| node.1).collect(),
            results: block.results,
        }
    }

    /// The block's statements, and the position of the one that defines each value.
    fn items(&self, block: Block<'a>) -> (Vec<Item<'a>>, HashMap<Value, usize>) {
        use Primitive::{Add, Detach, Eq, HornerStep, Le, Lt, Mul, MulAdd, Ne, Neg, Sub};
        let (mut items, mut definitions) = (Vec::<Item>::new(), HashMap::new());
        for stmt in block.stmts {
            let reads = stmt.alone().free_values();
            let earlier = || {
                reads
                    .iter()
                    .filter_map(|read| Some(&items[*definitions.get(read)?]))
            };
            let after = |item: &Item| item.place.0 + usize::from(!item.is_elementwise);
            let depth = earlier().map(after).max().unwrap_or(0);
            let varying = stmt.outs.iter().map(|&out| &self.varying[out]).max();
            let varying = varying.expect("dead code is gone").clone();
            let repeated: usize = earlier().filter_map(|item| item.repeats).sum();
            let is_compound = |out: &Value| self.compounds.contains(&self.function.types[*out]);
            let repeats = match stmt.expr {
                // Only numbers can pass between segments.
                _ if stmt.outs.iter().any(is_compound) => Some(0),
                Expr::Primitive(Detach, _) => Some(repeated),
                Expr::Primitive(
                    Add | Sub | Mul | Neg | MulAdd | HornerStep | Eq | Ne | Lt | Le,
                    _,
                ) if varying == Varying::Always => {
                    Some(repeated + 1).filter(|&count| count <= MOST_REPEATED)
                }
                expr => expr.is_free().then_some(0),
            };
            definitions.extend(stmt.outs.iter().map(|&out| (out, items.len())));
            items.push(Item {
                stmt,
                reads,
                place: (depth, varying),
                is_elementwise: stmt.alone().first_across_row().is_none(),
                repeats,
                readers: BTreeSet::new(),
                is_exposed: false,
            });
        }
        (items, definitions)
    }

    /// The segments that a statement goes in, once those of all that read it are known.
    fn places(&self, item: &Item) -> BTreeSet<Place> {
        let own = || BTreeSet::from([item.place.clone()]);
        match (item.readers.first(), item.readers.len()) {
            _ if !item.is_elementwise => BTreeSet::new(),
            _ if item.repeats.is_some() && item.is_exposed && !item.is_simple() => {
                &item.readers | &own()
            }
            _ if item.repeats.is_some() => item.readers.clone(),
            _ if item.is_exposed => own(),
            (None, _) => BTreeSet::new(),
            (Some(reader), 1) if self.runs_as_often(&item.place.1, &reader.1) => {
                item.readers.clone()
            }
            _ => own(),
        }
    }

    /// Whether work would be done no more often as part of its one reader. A parameter seldom varies.
    fn runs_as_often(&self, own: &Varying, reader: &Varying) -> bool {
        match (own, reader) {
            (Varying::Always, _) => true,
            (_, Varying::Always) => false,
            (Varying::With { sources: own, .. }, Varying::With { sources, .. }) => (sources.iter())
                .all(|source| own.contains(source) || self.function.params.contains(source)),
        }
    }

    fn segment(&mut self, block: Block<'a>, read_singly: &BTreeSet<Value>) -> Node<'a> {
        let function = Function {
            params: self.arena.alloc_slice_copy(&block.free_values()),
            block,
            ..self.function
        };
        let is_result = |source: &&Value| !self.function.params.contains(source);
        let uniform_with = function
            .params
            .iter()
            .map(|&param| match &self.varying[param] {
                Varying::With { sources, .. } => {
                    Some(sources.iter().filter(is_result).copied().collect())
                }
                Varying::Always => None,
            });
        let segment = Segment {
            function,
            origin: self.outline.functions.len(),
            uniform_with: uniform_with.collect(),
            is_only_summed: block
                .results
                .iter()
                .map(|result| !read_singly.contains(result))
                .collect(),
            paths: Segment::paths(&self.op.signature, function, &self.wants_adjoint),
        };
        self.outline.segments.push(segment);
        Node::Segment(self.outline.segments.len() - 1)
    }

    fn node(&mut self, stmt: &Stmt<'a>) -> Node<'a> {
        let outs = stmt.outs;
        match stmt.expr {
            Expr::Call(_) => {
                self.outline
                    .calls
                    .push((self.outline.functions.len(), *stmt));
                Node::Call(self.outline.calls.len() - 1)
            }
            Expr::If {
                condition,
                then,
                otherwise,
                ..
            } => Node::If {
                condition,
                sides: vec![self.region(then), self.region(otherwise)],
                outs,
            },
            Expr::Match { subject, arms } => Node::Match {
                subject,
                arms: arms.iter().map(|arm| (arm.0, self.region(arm.1))).collect(),
                outs,
            },
            Expr::For {
                range,
                counter,
                carried,
            } => Node::For {
                stmt: *stmt,
                counter,
                is_reversed: range.reversed,
                carried,
                body: self.region(carried.body),
            },
            Expr::While { .. } => unreachable!("lowering refuses a reduction in a `while`"),
            _ => Node::Simple(*stmt),
        }
    }
}
