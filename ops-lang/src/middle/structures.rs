//! Works out which of an op's type variables are compounds, and of what, once its callees and constants can be seen.

use crate::DType;
use crate::ir::{
    Access, Call, Columns, Expr, Field, Function, Key, Kind, Op, Signature, Stmt, Structure, Type,
    Value,
};
use std::collections::{BTreeMap, HashMap};

/// A type, or part of one.
pub(super) type Node = usize;

/// What is known of one.
#[derive(Clone)]
enum Fact {
    /// Nothing, so in the end it is a number.
    Open,
    Same(Node),
    Number(Type),
    /// The fields of a tuple or an `Option` that have been seen.
    Fields(BTreeMap<usize, Node>),
    Array {
        item: Node,
        length: Node,
    },
    Length(usize),
}

pub(super) struct Structures {
    facts: Vec<Fact>,
    variables: HashMap<usize, Node>,
}

impl Structures {
    /// Those of an op that has no type variables.
    pub fn none() -> Self {
        Self {
            facts: Vec::new(),
            variables: HashMap::new(),
        }
    }

    pub fn of(op: &Op) -> Self {
        let mut structures = Self::none();
        for function in op.functions() {
            function
                .block
                .walk(&mut |stmt| structures.learn(op, function, stmt));
        }
        structures
    }

    /// That of a type, if it is a compound.
    pub fn compound(&self, ty: Type) -> Option<Node> {
        let node = self.node_of(ty)?;
        matches!(self.facts[node], Fact::Fields(_) | Fact::Array { .. }).then_some(node)
    }

    /// Those of a compound, in order.
    pub fn items(&self, node: Node) -> Vec<Node> {
        match &self.facts[self.root(node)] {
            Fact::Fields(fields) => fields.values().copied().collect(),
            &Fact::Array { item, length } => match self.facts[self.root(length)] {
                Fact::Length(length) => vec![item; length],
                _ => unreachable!("every array comes from one whose length is written"),
            },
            _ => Vec::new(),
        }
    }

    /// The type of each number in it. Those that must be the same are.
    pub fn leaves(&self, node: Node) -> Vec<Type> {
        match self.facts[self.root(node)] {
            Fact::Number(ty) => vec![ty],
            // Counted down, to keep clear of the front's own.
            Fact::Open => vec![Type::Variable(usize::MAX - self.root(node))],
            _ => (self.items(node).into_iter())
                .flat_map(|item| self.leaves(item))
                .collect(),
        }
    }

    /// The type of a number, as [`leaves`](Self::leaves) would give it.
    pub fn canonical(&self, ty: Type) -> Type {
        match self.node_of(ty) {
            Some(node) if self.compound(ty).is_none() => self.leaves(node)[0],
            _ => ty,
        }
    }

    fn node_of(&self, ty: Type) -> Option<Node> {
        match ty {
            Type::Variable(variable) => Some(self.root(*self.variables.get(&variable)?)),
            _ => None,
        }
    }

    fn root(&self, mut node: Node) -> Node {
        while let Fact::Same(other) = self.facts[node] {
            node = other;
        }
        node
    }

    fn add(&mut self, fact: Fact) -> Node {
        self.facts.push(fact);
        self.facts.len() - 1
    }

    fn of_type(&mut self, ty: Type) -> Node {
        let Type::Variable(variable) = ty else {
            return self.add(Fact::Number(ty));
        };
        self.node_of(ty).unwrap_or_else(|| {
            let node = self.add(Fact::Open);
            self.variables.insert(variable, node);
            node
        })
    }

    /// rustc has checked that the two agree.
    fn unify(&mut self, first: Node, second: Node) {
        let (mut kept, mut dropped) = (self.root(first), self.root(second));
        if matches!(self.facts[kept], Fact::Open) {
            (kept, dropped) = (dropped, kept);
        }
        if kept == dropped {
            return;
        }
        let fact = std::mem::replace(&mut self.facts[dropped], Fact::Same(kept));
        let mut pairs = Vec::new();
        match (&mut self.facts[kept], fact) {
            (Fact::Fields(fields), Fact::Fields(others)) => {
                for (field, other) in others {
                    pairs.push((*fields.entry(field).or_insert(other), other));
                }
            }
            (
                &mut Fact::Array { item, length },
                Fact::Array {
                    item: other_item,
                    length: other_length,
                },
            ) => pairs.extend([(item, other_item), (length, other_length)]),
            _ => {}
        }
        pairs.into_iter().for_each(|(a, b)| self.unify(a, b));
    }

    fn array(&mut self, item: Option<Node>, length: Option<Node>) -> Node {
        let [item, length] =
            [item, length].map(|node| node.unwrap_or_else(|| self.add(Fact::Open)));
        self.add(Fact::Array { item, length })
    }

    fn group(&mut self, kind: Kind, items: Vec<Node>) -> Node {
        match kind {
            Kind::Array => {
                let length = self.add(Fact::Length(items.len()));
                self.array(items.first().copied(), Some(length))
            }
            _ => self.add(Fact::Fields(items.into_iter().enumerate().collect())),
        }
    }

    fn written(&mut self, structure: Structure) -> Node {
        let Structure::Compound(kind, items) = structure else {
            return self.add(Fact::Open);
        };
        let items = items.iter().map(|&item| self.written(item)).collect();
        self.group(kind, items)
    }

    fn constant(&mut self, columns: Columns) -> Node {
        match columns {
            Columns::Leaf(dtype, _) => self.add(Fact::Number(Type::Concrete(dtype))),
            Columns::Compound(kind, items) => {
                let items = items.into_iter().map(|item| self.constant(item)).collect();
                self.group(kind, items)
            }
        }
    }

    /// The same, with any type for each f64.
    fn adapted(&mut self, node: Node) -> Node {
        let fact = match self.facts[self.root(node)].clone() {
            Fact::Number(Type::Concrete(DType::F64)) => Fact::Open,
            Fact::Fields(mut fields) => {
                (fields.values_mut()).for_each(|field| *field = self.adapted(*field));
                Fact::Fields(fields)
            }
            Fact::Array { item, length } => Fact::Array {
                item: self.adapted(item),
                length,
            },
            _ => return node,
        };
        self.add(fact)
    }

    fn learn(&mut self, op: &Op, function: &Function, stmt: &Stmt) {
        let is_open = |value: &Value| function.types[*value].known().is_none();
        match stmt.expr {
            Expr::Constant { constant, .. } if is_open(&stmt.outs[0]) => {
                let constant = op.constants[constant];
                let mut node = self.constant((constant.columns)());
                if constant.adapts {
                    node = self.adapted(node);
                }
                let out = self.of_type(function.types[stmt.outs[0]]);
                self.unify(out, node);
            }
            Expr::Compound(access, operands) => {
                let mut node = |&value: &Value| self.of_type(function.types[value]);
                let (out, operands) = (node(&stmt.outs[0]), operands.iter().map(node));
                let operands: Vec<_> = operands.collect();
                self.access(access, &operands, out);
            }
            Expr::Call(
                call @ Call {
                    callee: Some(callee),
                    ..
                },
            ) => {
                for (value, structure) in grouped(&call, stmt.outs, &op.callee(callee).signature) {
                    let node = self.of_type(function.types[value]);
                    let written = match structure[..] {
                        [only] => self.written(only),
                        _ => self.written(Structure::Compound(Kind::Tuple, &structure)),
                    };
                    self.unify(node, written);
                }
            }
            _ => {}
        }
    }

    fn access(&mut self, access: Access, operands: &[Node], out: Node) {
        let (known, fact) = match access {
            Access::Expect(kind, count) => {
                let items = (0..count).map(|_| self.add(Fact::Open)).collect();
                (operands[0], self.group(kind, items))
            }
            Access::Get(key) => (operands[0], self.holder(key, out)),
            Access::Set(key) => (operands[0], self.holder(key, operands[1])),
            Access::Length | Access::Zeroed => return,
            Access::Zeros => {
                let length = Some(self.add(Fact::Open));
                let model = self.array(None, length);
                self.unify(operands[0], model);
                (out, self.array(None, length))
            }
            Access::Adapt => (out, self.adapted(operands[0])),
        };
        self.unify(known, fact);
    }

    /// A compound that has this item.
    fn holder(&mut self, key: Key, item: Node) -> Node {
        match key {
            Key::Field(field) => self.add(Fact::Fields([(field, item)].into())),
            Key::Item(_) | Key::Computed { .. } => self.array(Some(item), None),
        }
    }
}

/// A call's values that may be compounds, each with its structure, or with those of its items if it is a returned tuple.
fn grouped<'s>(
    call: &Call,
    outs: &[Value],
    callee: &Signature<'s>,
) -> Vec<(Value, Vec<Structure<'s>>)> {
    let fields = outs.iter().copied().zip(call.fields);
    let Some(grouping) = callee.grouping else {
        let tuples = fields.filter(|out| *out.1 == Field::Whole && callee.returns.len() != 1);
        return (tuples.map(|out| (out.0, vec![Structure::Leaf; callee.returns.len()]))).collect();
    };
    let args = call.args.iter().zip(grouping.args);
    let outs = fields.map(|(out, field)| match *field {
        Field::Whole => (out, grouping.returns.to_vec()),
        Field::Item(item) => (out, vec![grouping.returns[item]]),
        Field::Updated(arg) => (out, vec![grouping.args[arg]]),
    });
    args.map(|(&arg, &structure)| (arg, vec![structure]))
        .chain(outs)
        .collect()
}
