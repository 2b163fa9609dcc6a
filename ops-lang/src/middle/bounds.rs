//! Finds an index that is known to be out of range.
//!
//! Lengths and bounds may be constants that only rustc can read, so rustc runs these `const fn`s. They
//! follow a function's whole numbers through its loops, and take both sides of any other branch.

use crate::ir::{Block, Expr, Function, Literal, Loop, Primitive, Range, Stmt, Type, Value};
use crate::{DType, Number};

/// The statements after which the search gives up. A body within the limit on operations has fewer.
const FUEL: usize = 50_000;

/// An index, and the length that it must be below.
#[derive(Clone, Copy)]
pub struct Index {
    /// A value that is defined where the index is used.
    pub marker: Value,
    /// The index.
    pub value: Value,
    /// The length.
    pub length: usize,
}

/// The position of the first of the `indices`, which are in the order of their markers, to go outside.
/// The `constants` are those of the op that are whole numbers.
pub const fn find_outside<const VALUES: usize>(
    function: &Function,
    constants: &[Option<Number>],
    indices: &[Index],
) -> Option<usize> {
    let mut search = Search {
        types: function.types,
        constants,
        indices,
        facts: [Fact::DATA; VALUES],
        fuel: FUEL,
        found: None,
    };
    search.block(&function.block, Fact::UNKNOWN);
    search.found
}

/// What is known of a value. That of a block's conditions says which of its indices to believe.
#[derive(Clone, Copy)]
struct Fact {
    whole: Option<i128>,
    dtype: Option<DType>,
    depends_on_data: bool,
    depends_on_step: bool,
    /// Whether it depends on a condition that is constant, but that this can't work out.
    is_obscure: bool,
}

impl Fact {
    const UNKNOWN: Self = Self {
        whole: None,
        dtype: None,
        depends_on_data: false,
        depends_on_step: false,
        is_obscure: false,
    };
    const DATA: Self = Self {
        depends_on_data: true,
        ..Self::UNKNOWN
    };

    /// An unknown value that depends on both.
    const fn and(self, other: Self) -> Self {
        Self {
            whole: None,
            dtype: None,
            depends_on_data: self.depends_on_data || other.depends_on_data,
            depends_on_step: self.depends_on_step || other.depends_on_step,
            is_obscure: self.is_obscure || other.is_obscure,
        }
    }

    /// One of the two, by a condition that isn't known.
    const fn or(self, other: Self, condition: Self) -> Self {
        match (self.whole, other.whole) {
            (Some(a), Some(b)) if a == b => self,
            _ => self.and(other).and(condition),
        }
    }

    const fn with_step(self) -> Self {
        Self {
            depends_on_step: true,
            ..self
        }
    }
}

struct Search<'s, const VALUES: usize> {
    types: &'s [Type],
    constants: &'s [Option<Number>],
    indices: &'s [Index],
    facts: [Fact; VALUES],
    fuel: usize,
    found: Option<usize>,
}

impl<const VALUES: usize> Search<'_, VALUES> {
    /// `guard` depends on all that decides whether the block runs.
    const fn block(&mut self, block: &Block, guard: Fact) {
        self.fuel = self.fuel.saturating_sub(1 + block.stmts.len());
        let mut position = 0;
        while position < block.stmts.len() && self.fuel > 0 {
            self.stmt(&block.stmts[position], guard);
            position += 1;
        }
    }

    const fn stmt(&mut self, stmt: &Stmt, guard: Fact) {
        let outs = stmt.outs;
        match stmt.expr {
            Expr::Literal(literal) => {
                let whole = match literal {
                    Literal::Zero => Some(0),
                    Literal::Int(whole) => Some(whole),
                    _ => None,
                };
                self.define(
                    outs[0],
                    Fact {
                        whole,
                        ..Fact::UNKNOWN
                    },
                );
                self.check(outs[0], guard);
            }
            Expr::Constant {
                constant, index, ..
            } => {
                let fact = match (index, self.constants[constant]) {
                    (Some(index), _) => self.facts[index].and(Fact::UNKNOWN),
                    (None, Some(number)) => Fact {
                        whole: Some(number.to_int()),
                        dtype: Some(number.dtype),
                        ..Fact::UNKNOWN
                    },
                    (None, None) => Fact::UNKNOWN,
                };
                self.define(outs[0], fact);
                self.check(outs[0], guard);
            }
            Expr::Primitive(primitive, operands) => {
                let a = self.facts[operands[0]];
                let b = self.facts[operands[operands.len() - 1]];
                let mut fact = self.all(operands);
                (fact.whole, fact.dtype) = apply(primitive, a, b);
                self.define(outs[0], fact);
            }
            Expr::Compound(_, operands) => self.define_all(outs, self.all(operands)),
            Expr::Call(call) => self.define_all(outs, self.all(call.args)),
            Expr::If {
                condition,
                then,
                otherwise,
                ..
            } => match self.condition(condition) {
                condition @ Fact {
                    whole: Some(truth), ..
                } => {
                    let taken = if truth != 0 { &then } else { &otherwise };
                    self.block(taken, guard);
                    self.hand_on(taken.results, outs, condition);
                }
                condition => {
                    self.block(&then, guard.and(condition));
                    self.hand_on(then.results, outs, Fact::UNKNOWN);
                    self.block(&otherwise, guard.and(condition));
                    self.merge(otherwise.results, outs, condition);
                }
            },
            Expr::Match { arms, .. } => {
                let mut arm = 0;
                while arm < arms.len() {
                    self.block(&arms[arm].1, guard);
                    match arm {
                        0 => self.hand_on(arms[arm].1.results, outs, Fact::UNKNOWN),
                        _ => self.merge(arms[arm].1.results, outs, Fact::UNKNOWN),
                    }
                    arm += 1;
                }
            }
            Expr::For {
                range,
                counter,
                carried,
            } => self.count(range, counter, &carried, outs, guard),
            Expr::While { condition, carried } => self.repeat(&condition, &carried, outs, guard),
        }
    }

    const fn count(
        &mut self,
        range: Range,
        counter: Value,
        carried: &Loop,
        outs: &[Value],
        guard: Fact,
    ) {
        let start = self.facts[range.start];
        let end = self.facts[range.end];
        self.hand_on(carried.init, outs, Fact::UNKNOWN);
        let (Some(first), Some(end_at)) = (start.whole, end.whole) else {
            self.facts[counter] = Fact::UNKNOWN.with_step();
            return self.any_step(carried, outs, Fact::UNKNOWN.with_step(), guard);
        };
        let last = end_at - !range.inclusive as i128;
        let mut step = 0;
        while first + step <= last && self.fuel > 0 {
            let whole = Some(if range.reversed {
                last - step
            } else {
                first + step
            });
            let dtype = either(start.dtype, end.dtype);
            self.define(
                counter,
                Fact {
                    whole,
                    dtype,
                    ..Fact::UNKNOWN.with_step()
                },
            );
            self.hand_on(outs, carried.state, Fact::UNKNOWN);
            self.step(carried, outs, guard);
            step += 1;
        }
    }

    const fn repeat(&mut self, condition: &Block, carried: &Loop, outs: &[Value], guard: Fact) {
        self.hand_on(carried.init, outs, Fact::UNKNOWN);
        while self.fuel > 0 {
            self.hand_on(outs, carried.state, Fact::UNKNOWN);
            self.block(condition, guard);
            match self.condition(condition.results[0]) {
                Fact { whole: Some(0), .. } => return,
                Fact { whole: Some(_), .. } => self.step(carried, outs, guard),
                goes_on => {
                    return self.any_step(carried, outs, goes_on.with_step(), guard.and(goes_on));
                }
            }
        }
    }

    /// Runs one step of a loop, whose `outs` hold its state meanwhile.
    const fn step(&mut self, carried: &Loop, outs: &[Value], guard: Fact) {
        self.block(&carried.body, guard);
        let mut slot = 0;
        while slot < outs.len() {
            let next = carried.body.results[slot];
            if next != carried.state[slot] {
                self.facts[outs[slot]] = self.facts[next].with_step();
            }
            slot += 1;
        }
    }

    /// Stands for any number of steps, with all that they change forgotten.
    const fn any_step(&mut self, carried: &Loop, outs: &[Value], count: Fact, guard: Fact) {
        let mut slot = 0;
        while slot < outs.len() {
            if carried.body.results[slot] != carried.state[slot] {
                self.facts[outs[slot]] = self.facts[outs[slot]].and(count);
            }
            slot += 1;
        }
        self.hand_on(outs, carried.state, Fact::UNKNOWN);
        self.block(&carried.body, guard);
    }

    const fn condition(&self, value: Value) -> Fact {
        let mut fact = self.facts[value];
        fact.is_obscure |= fact.whole.is_none() && !fact.depends_on_data;
        fact
    }

    const fn all(&self, values: &[Value]) -> Fact {
        let mut fact = Fact::UNKNOWN;
        let mut position = 0;
        while position < values.len() {
            let value = values[position];
            fact = fact.and(match self.types[value] {
                Type::Concrete(DType::Bool) => self.condition(value),
                _ => self.facts[value],
            });
            position += 1;
        }
        fact
    }

    /// Wraps a whole number to its type. If that isn't known, it keeps only what any type holds.
    const fn define(&mut self, value: Value, mut fact: Fact) {
        if let Type::Concrete(dtype) = self.types[value] {
            fact.dtype = Some(dtype);
        }
        fact.whole = match (fact.whole, fact.dtype) {
            (Some(whole), Some(dtype)) if !dtype.is_float() => {
                Some(Number::from_int(dtype, whole).to_int())
            }
            (Some(whole @ 0..=127), None) if self.types[value].known().is_none() => Some(whole),
            _ => None,
        };
        self.facts[value] = fact;
    }

    const fn define_all(&mut self, values: &[Value], fact: Fact) {
        let mut position = 0;
        while position < values.len() {
            self.facts[values[position]] = fact;
            position += 1;
        }
    }

    /// Gives each of `to` the value of one of `from`, which depends on `choice` too.
    const fn hand_on(&mut self, from: &[Value], to: &[Value], choice: Fact) {
        let mut slot = 0;
        while slot < to.len() {
            let Fact { whole, dtype, .. } = self.facts[from[slot]];
            self.facts[to[slot]] = Fact {
                whole,
                dtype,
                ..self.facts[from[slot]].and(choice)
            };
            slot += 1;
        }
    }

    const fn merge(&mut self, from: &[Value], to: &[Value], condition: Fact) {
        let mut slot = 0;
        while slot < to.len() {
            self.facts[to[slot]] = self.facts[to[slot]].or(self.facts[from[slot]], condition);
            slot += 1;
        }
    }

    /// A guard that depends on a loop's step may keep just the bad steps out, as `if i < count` does.
    const fn check(&mut self, marker: Value, guard: Fact) {
        let mut low = 0;
        let mut high = self.indices.len();
        while low < high {
            let middle = (low + high) / 2;
            if self.indices[middle].marker < marker {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        if low == self.indices.len() || self.indices[low].marker != marker {
            return;
        }
        let index = self.facts[self.indices[low].value];
        let length = self.indices[low].length;
        if let Some(whole) = index.whole
            && (whole < 0 || whole >= length as i128)
            && !(guard.is_obscure || guard.depends_on_step && index.depends_on_step)
        {
            (self.found, self.fuel) = (Some(low), 0);
        }
    }
}

const fn either(first: Option<DType>, second: Option<DType>) -> Option<DType> {
    if first.is_some() { first } else { second }
}

/// A primitive's result before it wraps, and its type.
const fn apply(primitive: Primitive, a: Fact, b: Fact) -> (Option<i128>, Option<DType>) {
    use Primitive::*;
    let dtype = match primitive {
        Shl | Shr => a.dtype,
        Cast => None,
        _ => either(a.dtype, b.dtype),
    };
    let whole = match (primitive, a.whole, b.whole) {
        (And, Some(0), _) | (And, _, Some(0)) => Some(0),
        (Or, Some(1), _) | (Or, _, Some(1)) if matches!(dtype, Some(DType::Bool)) => Some(1),
        (_, None, _) | (_, _, None) => None,
        (_, Some(a), Some(b)) => match primitive {
            Add => Some(a + b),
            Sub => Some(a - b),
            Mul => Some(a.wrapping_mul(b)),
            // With no type they may be floats.
            Div if dtype.is_some() => a.checked_div(b),
            Neg => Some(-a),
            Not if matches!(dtype, Some(DType::Bool)) => Some(1 - a),
            Not => Some(!a),
            And => Some(a & b),
            Or => Some(a | b),
            Xor => Some(a ^ b),
            Shl if 0 <= b && b < 64 => Some(a << b),
            Shr if 0 <= b && b < 64 => Some(a >> b),
            Eq => Some((a == b) as i128),
            Ne => Some((a != b) as i128),
            Lt => Some((a < b) as i128),
            Le => Some((a <= b) as i128),
            Cast => Some(a),
            _ => None,
        },
    };
    (whole, dtype)
}
