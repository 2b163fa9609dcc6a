//! Interprets an op as a worse device might run it: each result that isn't exact may be an ULP off,
//! and subnormals may be flushed.

use crate::element::{from_number, round_to, to_number};
use fastrand::Rng;
use opsmith_lang::ir::{Block, Expr, Loop, Primitive, Stmt, Value};
use opsmith_lang::middle::link::Instance;
use opsmith_lang::{DType, Number};

/// The statements after which a run is given up, since a perturbed `while` might never end.
const FUEL: usize = 1_000_000;

pub(super) struct Perturbed<'i> {
    instances: &'i [Instance<'i>],
    /// With none, results are rounded as they should be.
    random: Option<Rng>,
    flushes: bool,
    fuel: usize,
}

/// A function's values.
struct Frame<'i> {
    instance: &'i Instance<'i>,
    values: Vec<Number>,
}

impl Frame<'_> {
    fn get(&self, values: &[Value]) -> Vec<Number> {
        values.iter().map(|&value| self.values[value]).collect()
    }

    fn set(&mut self, values: &[Value], numbers: &[Number]) {
        for (&value, &number) in values.iter().zip(numbers) {
            self.values[value] = number;
        }
    }
}

impl<'i> Perturbed<'i> {
    /// The results of the last instance. Odd trials flush, and the first two round as they should.
    pub fn run(instances: &'i [Instance<'i>], args: &[Number], trial: u64) -> Option<Vec<Number>> {
        let mut perturbed = Self {
            instances,
            random: (trial > 1).then(|| Rng::with_seed(trial)),
            flushes: trial % 2 == 1,
            fuel: FUEL,
        };
        perturbed.call(instances.last()?, args)
    }

    fn call(&mut self, instance: &'i Instance<'i>, args: &[Number]) -> Option<Vec<Number>> {
        let values = vec![to_number(false); instance.dtypes.len()];
        let mut frame = Frame { instance, values };
        frame.set(instance.function.params, args);
        self.block(&mut frame, &instance.function.block)
    }

    fn block(&mut self, frame: &mut Frame<'i>, block: &Block<'i>) -> Option<Vec<Number>> {
        self.fuel = self.fuel.checked_sub(1 + block.stmts.len())?;
        for stmt in block.stmts.iter().filter(|stmt| !stmt.outs.is_empty()) {
            let results = self.stmt(frame, stmt)?;
            frame.set(stmt.outs, &results);
        }
        Some(frame.get(block.results))
    }

    fn stmt(&mut self, frame: &mut Frame<'i>, stmt: &Stmt<'i>) -> Option<Vec<Number>> {
        let (instance, operands) = (frame.instance, frame.get(&stmt.expr.operands()));
        let dtype = instance.dtypes[stmt.outs[0]];
        Some(match stmt.expr {
            Expr::Literal(literal) => vec![literal.at(dtype)],
            Expr::Constant { constant, .. } => {
                let (_, items) = instance.op.constants[constant].read();
                let index = operands.first().map_or(0, |index| index.to_int());
                let item = items.get(index.min(items.len() as i128 - 1).max(0) as usize);
                vec![item.map_or(Number::from_int(dtype, 0), |&item| round_to(dtype, item))]
            }
            Expr::Primitive(primitive, _) => vec![self.primitive(primitive, &operands, dtype)],
            Expr::Call(call) => {
                let callee = &self.instances[instance.callees[&stmt.outs[0]]];
                let results = self.call(callee, &operands)?;
                let positions = call.fields.iter().map(|f| f.position(&callee.op.signature));
                positions.map(|position| results[position]).collect()
            }
            Expr::If {
                then, otherwise, ..
            } => self.block(
                frame,
                if operands[0].bits != 0 {
                    &then
                } else {
                    &otherwise
                },
            )?,
            Expr::Match { .. } => self.block(frame, instance.live_blocks(stmt).first()?)?,
            Expr::For {
                range,
                counter,
                carried,
            } => {
                let (start, end) = (operands[0].to_int(), operands[1].to_int());
                let last = end - i128::from(!range.inclusive);
                let mut state = frame.get(carried.init);
                for step in start..=last {
                    let count = if range.reversed {
                        last + start - step
                    } else {
                        step
                    };
                    frame.values[counter] = Number::from_int(operands[0].dtype, count);
                    state = self.step(frame, &carried, &state)?;
                }
                state
            }
            Expr::While { condition, carried } => {
                let mut state = operands;
                loop {
                    frame.set(carried.state, &state);
                    if self.block(frame, &condition)?[0].bits == 0 {
                        break state;
                    }
                    state = self.step(frame, &carried, &state)?;
                }
            }
        })
    }

    fn step(
        &mut self,
        frame: &mut Frame<'i>,
        of: &Loop<'i>,
        state: &[Number],
    ) -> Option<Vec<Number>> {
        frame.set(of.state, state);
        self.block(frame, &of.body)
    }

    fn primitive(&mut self, primitive: Primitive, operands: &[Number], dtype: DType) -> Number {
        use Primitive::*;
        let (a, is_float) = (operands[0], operands[0].dtype.is_float());
        let flushed = |&number: &Number| if self.flushes { flush(number) } else { number };
        let operands: Vec<_> = operands.iter().map(flushed).collect();
        let b = operands[1.min(operands.len() - 1)];
        let order = match is_float {
            true => operands[0].to_f64().partial_cmp(&b.to_f64()),
            false => Some(a.to_int().cmp(&b.to_int())),
        };
        match primitive {
            Eq => to_number(order.is_some_and(|order| order.is_eq())),
            Ne => to_number(!order.is_some_and(|order| order.is_eq())),
            Lt => to_number(order.is_some_and(|order| order.is_lt())),
            Le => to_number(order.is_some_and(|order| order.is_le())),
            ToBits | FromBits => Number { dtype, ..a },
            RoundF16 => round_to(DType::F16, a),
            RoundBF16 => round_to(DType::BF16, a),
            CastTangent if !(is_float && dtype.is_float()) => Number::from_int(dtype, 0),
            Cast | CastTangent => round_to(dtype, a),
            AddTangents if !is_float => a,
            Not if dtype == DType::Bool => to_number(a.bits == 0),
            _ if !is_float => Number::from_int(dtype, integer(primitive, a.to_int(), b.to_int())),
            _ => {
                let (mut result, is_exact) = match dtype {
                    DType::F32 => single(primitive, &operands),
                    _ => double(primitive, &operands),
                };
                let is_movable = !is_exact && result.to_f64().is_normal();
                if let Some(random) = self.random.as_mut().filter(|_| is_movable) {
                    result.bits = result.bits.wrapping_add_signed(random.i64(-1..=1));
                }
                if self.flushes { flush(result) } else { result }
            }
        }
    }
}

/// Zero in place of a subnormal.
pub(super) fn flush(number: Number) -> Number {
    let sign = match number.dtype {
        DType::F32 if from_number::<f32>(number).is_subnormal() => 1 << 31,
        DType::F64 if number.to_f64().is_subnormal() => 1 << 63,
        _ => return number,
    };
    Number {
        bits: number.bits & sign,
        ..number
    }
}

/// The result, before it wraps.
fn integer(primitive: Primitive, a: i128, b: i128) -> i128 {
    let count = if (0..64).contains(&b) { b } else { 64 };
    match primitive {
        Primitive::Add => a + b,
        Primitive::Sub => a - b,
        Primitive::Mul => a.wrapping_mul(b),
        Primitive::Div => a.checked_div(b).unwrap_or(0),
        Primitive::Neg => -a,
        Primitive::And => a & b,
        Primitive::Or => a | b,
        Primitive::Xor => a ^ b,
        Primitive::Not => !a,
        Primitive::Shl => a << count,
        Primitive::Shr => a >> count,
        _ => unreachable!("{primitive:?} isn't for integers"),
    }
}

macro_rules! floats {
    ($($name:ident: $float:ty),*) => {$(
        /// The result, and whether it is exact.
        fn $name(primitive: Primitive, operands: &[Number]) -> (Number, bool) {
            let [a, b, c]: [$float; 3] =
                std::array::from_fn(|at| operands.get(at).map_or(0.0, |&number| from_number(number)));
            // Whether `x * y + z` is exactly `result`: both sides of the difference are two words.
            let is = |result: $float, x: $float, y: $float, z: $float| {
                let (product, difference) = (x * y, result - z);
                let z_kept = result - difference;
                let lost = (result - (difference + z_kept)) + (z_kept - z);
                product == difference && x.mul_add(y, -product) == lost
            };
            let (result, is_exact) = match primitive {
                Primitive::Add | Primitive::AddTangents => (a + b, is(a + b, a, 1.0, b)),
                Primitive::Sub => (a - b, is(a - b, a, 1.0, -b)),
                Primitive::Mul => (a * b, is(a * b, a, b, 0.0)),
                Primitive::MulAdd => (a.mul_add(b, c), is(a.mul_add(b, c), a, b, c)),
                Primitive::Div => (a / b, is(a, a / b, b, 0.0)),
                Primitive::Sqrt => (a.sqrt(), is(a, a.sqrt(), a.sqrt(), 0.0)),
                Primitive::Neg => (-a, true),
                Primitive::Floor => (a.floor(), true),
                Primitive::Ceil => (a.ceil(), true),
                Primitive::Trunc => (a.trunc(), true),
                Primitive::RoundTiesEven => (a.round_ties_even(), true),
                _ => unreachable!("{primitive:?} isn't for floats"),
            };
            (to_number(result), is_exact || result.is_infinite())
        }
    )*};
}

floats!(single: f32, double: f64);
