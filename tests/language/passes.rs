//! What the middle stage makes of an op: its types, and the work that it shares or drops.

use crate::common::vector;
use opsmith::__private::{Anchor, Declared};
use opsmith::prelude::*;
use opsmith_lang::ir::form::Form;
use opsmith_lang::ir::{Block, Expr};
use opsmith_lang::middle::link::{Instance, link};
use opsmith_lang::{Bump, DType};

macro_rules! linked {
    ($arena:ident, $op:ident, $form:ident, $types:expr) => {
        link(
            &$arena,
            <<Anchor as $op>::__Op as Declared>::OP,
            Form::$form,
            &$types,
        )
    };
}

/// How often an ordinary element runs an op of this name, with both sides of each branch counted.
fn runs(instances: &[Instance], name: &str) -> usize {
    fn within(instances: &[Instance], block: Block, name: &str) -> usize {
        let runs = block.stmts.iter().map(|stmt| match stmt.expr {
            Expr::Call(call) if instances[call.instance()].op.name == name => 1,
            Expr::Call(call) => within(instances, instances[call.instance()].function.block, name),
            Expr::If {
                rare: true,
                otherwise,
                ..
            } => within(instances, otherwise, name),
            expr => expr
                .blocks()
                .into_iter()
                .map(|inner| within(instances, inner, name))
                .sum(),
        });
        runs.sum()
    }
    within(instances, instances.last().unwrap().function.block, name)
}

#[op]
fn swiglu<T: Float>(gate: T, up: T) -> T {
    silu(gate) * up
}

#[op]
fn bell<T: Float>(a: T, b: T, c: T) -> T {
    (-(a * b * c).powi(2)).exp()
}

const RATE: f64 = 0.25;

#[op]
fn repeats<T: Float>(x: T) -> T {
    let _unused = x.sin();
    exp(RATE * x) / (1.0 + exp(RATE * x))
}

#[test]
fn a_backward_pass_works_out_its_value_once() {
    let arena = Bump::new();
    assert_eq!(
        runs(&linked!(arena, swiglu, Backward, [DType::F32]), "exp_parts"),
        1
    );
    assert_eq!(
        runs(&linked!(arena, bell, Backward, [DType::F64]), "exp_parts"),
        1
    );
}

#[test]
fn repeated_and_unused_work_goes() {
    let arena = Bump::new();
    for instances in [
        linked!(arena, repeats, Value, [DType::F32]),
        linked!(arena, repeats, Grad, [DType::F32]),
    ] {
        assert_eq!((runs(&instances, "exp"), runs(&instances, "sin")), (1, 0));
    }
}

#[op(helper)]
fn largest<T: Float>(_x: T) -> f32 {
    T::MAX as f32
}

/// The two calls differ only in what their argument is stored as.
#[op]
#[no_grad]
fn both_limits<T: Float>(x: T) -> (f32, f32) {
    (largest(x as T), largest(x as T::Compute))
}

/// It ends only where `x` is positive.
#[op(helper)]
fn halvings<T: Float>(x: T) -> i32 {
    let (mut rest, mut count) = (x, 0_i32);
    while rest > 1.0 || rest <= 0.0 {
        (rest, count) = (rest * 0.5, count + 1);
    }
    count
}

#[op]
#[domain(x = 1.0..=9.0)]
#[grad(surrogate, x = 1.0)]
fn straight_through(x: f32) -> f32 {
    halvings(x) as f32
}

#[op]
#[no_grad]
#[domain(start = 1.0..=9.0)]
fn only_if_asked(x: f32, #[param] start: f32) -> f32 {
    if x > 0.0 { halvings(start) as f32 } else { 0.0 }
}

#[op]
#[domain(beta = 0.9..=0.999, step = 0..=100)]
fn debiased(x: f32, #[param] beta: f32, #[param] step: i32) -> f32 {
    if x < 0.0 {
        return 0.0;
    }
    x * beta.powi(step)
}

device_tests! {
    fn calls_are_shared_only_if_their_types_are_stored_alike(device) {
        let (stored, computed) = vector(device, &[f16::ONE])?.both_limits()?;
        assert_eq!((stored.to_vec()?, computed.to_vec()?), (vec![65504.0], vec![f32::MAX]));
    }

    fn a_gradient_skips_a_value_that_it_does_not_need(device) {
        assert_eq!(vector(device, &[-1.0_f32; 100])?.straight_through_backward(2.0)?.to_vec()?, [2.0; 100]);
    }

    fn a_loop_that_no_element_reaches_is_not_hoisted(device) {
        assert_eq!(vector(device, &[-1.0_f32; 100])?.only_if_asked(-1.0)?.to_vec()?, [0.0; 100]);
    }

    fn hoisted_work_may_take_a_rare_branch(device) {
        let (x, power) = (vector(device, &[4.0_f32; 100])?, 0.5_f32.powi(40));
        assert_eq!(x.debiased(0.5, 40)?.to_vec()?, [4.0 * power; 100]);
        assert_eq!(x.debiased_backward(0.5, 40, 2.0)?.to_vec()?, [2.0 * power; 100]);
    }
}

/// Tells its argument's type: the bits, and 100 more if it has a sign, and 100 more again for a float.
#[op(helper)]
fn probe<T: Num>(_x: T) -> u32 {
    match T {
        f32 => 232,
        f64 => 264,
        Int => T::BITS + if T::MIN < 0 { 100 } else { 0 },
    }
}

#[op(helper)]
fn short() -> i16 {
    3
}

#[op(helper)]
fn any<T: Num>() -> T {
    3
}

#[op(helper)]
fn takes_byte(byte: u8) -> u32 {
    byte as u32
}

const BYTES: [i8; 2] = [1, 2];
const SINGLE: f32 = 0.5;
const DOUBLE: f64 = 0.5;

/// No argument of `probe` has a type that the macro can see.
#[op]
#[no_grad]
fn inferred<T: Float>(x: T) -> (u32, u32, u32, u32, u32, u32, u32, u32) {
    let later = any();
    (
        probe(short() + 1),
        probe(BYTES[1] * 2),
        probe(SINGLE * 2.0),
        probe(any::<f64>() * DOUBLE),
        probe(relu(x) * DOUBLE),
        probe(relu(relu(x)).to_bits()),
        probe(later),
        takes_byte(later) + probe(any::<u64>() >> short()),
    )
}

#[test]
fn linking_infers_the_types_that_rustc_does() {
    fn check(dtype: DType, (a, b, c, d, e, f, g, h): (u32, u32, u32, u32, u32, u32, u32, u32)) {
        let arena = Bump::new();
        let instances = linked!(arena, inferred, Value, [dtype]);
        let (form, mut linked) = (instances.last().unwrap(), Vec::new());
        form.walk(&mut |stmt| match stmt.expr {
            Expr::Call(call) if instances[call.instance()].op.name == "probe" => {
                let dtype = form.dtype(call.args[0]);
                let kind = if dtype.is_float() {
                    200
                } else {
                    100 * u32::from(dtype.is_signed())
                };
                linked.push(dtype.bits() + kind);
            }
            _ => {}
        });
        assert_eq!(linked, [a, b, c, d, e, f, g, h - 3]);
    }
    assert_eq!(inferred(1.0_f32), (116, 108, 232, 264, 232, 32, 8, 67));
    check(DType::F32, inferred(1.0_f32));
    check(DType::F64, inferred(1.0_f64));
}
