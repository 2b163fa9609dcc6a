//! What an adapter can't do is refused, with the outputs untouched, and all else works.

use crate::common::{tensor, vector};
use crate::devices::{edited, minimal};
use opsmith::__private::testing::wgpu;
use opsmith::prelude::*;
use opsmith::{Result, Target, Wgpu};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[op]
#[no_grad]
fn eight(a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32, h: i32) -> i32 {
    a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h
}

#[op]
fn through_f64(x: f32) -> f32 {
    (x as f64 + 1e-10 - x as f64) as f32
}

#[op]
#[domain(steps = 0..100)]
fn scrambled(steps: u32) -> u32 {
    let (mut left, mut state) = (steps, 0_u32);
    while left > 0 {
        (left, state) = (left - 1, 5 * state + 1);
    }
    state
}

/// An error's message, without the adapter's name.
fn message<T: std::fmt::Debug>(device: &Wgpu, result: Result<T>) -> String {
    result
        .unwrap_err()
        .to_string()
        .replace(&format!("{device:?}"), "it")
}

#[test]
fn more_workgroups_than_one_axis_takes_all_run() -> Result<()> {
    let device = or_skip!(minimal());
    let count = 65_535 * 256 + 1;
    let mut x = Tensor::<i32, _>::zeros_on(&device, [count])?;
    x.add_assign(1)?;
    assert!(x.into_vec()? == vec![1; count]);
    Ok(())
}

#[test]
fn a_tensor_may_fill_a_binding_but_not_pass_it() -> Result<()> {
    let device = or_skip!(minimal());
    let mut full = Tensor::<u8, _>::zeros_on(&device, [1 << 27])?;
    full.view_mut()
        .slice_axis(0, (1 << 27) - 1.., 1)?
        .add_assign(7)?;
    assert_eq!(full.slice_axis(0, (1 << 27) - 2.., 1)?.to_vec()?, [0, 7]);
    assert_eq!(
        message(&device, Tensor::<u8, _>::zeros_on(&device, [(1 << 27) + 1])),
        "zeros_on: 134217729 elements of u8 need a buffer of more than 134217728 bytes, which is beyond it"
    );
    let one = vector(&device, &[1.0_f32])?;
    let many = one.broadcast_to([1 << 20, 1 << 20])?;
    assert!(message(&device, many.neg()).starts_with("neg: 1099511627776 elements of f32"));
    let mut sum = vector(&device, &[9.0_f32])?;
    let refused = many.mul_backward_into(&one, 1.0, None, Some(sum.view_mut()));
    assert_eq!(
        message(&device, refused),
        "mul_backward_into: the call reduces 1099511627776 elements, more than 2147483648, which is beyond it"
    );
    assert_eq!(sum.to_vec()?, [9.0]);
    Ok(())
}

#[test]
fn only_distinct_buffers_count_toward_the_limit() -> Result<()> {
    let device = or_skip!(minimal());
    let x = tensor(&device, &[1, 10, 100, 1000, 0, 0, 0, -1], &[8, 1])?;
    let row = |row| x.index_axis(0, row);
    let views = row(0)?.eight(
        row(1)?,
        row(2)?,
        row(3)?,
        row(4)?,
        row(5)?,
        row(6)?,
        row(7)?,
    )?;
    assert_eq!(views.to_vec()?, [4313]);

    let [a, b, c, d, e, f, g, h] = [(); 8].map(|()| vector(&device, &[1]).unwrap());
    assert_eq!(a.eight(&b, &c, &d, &e, &f, &g, 0)?.to_vec()?, [28]);
    let mut out = vector(&device, &[9])?;
    assert_eq!(
        message(&device, a.eight_into(&b, &c, &d, &e, &f, &g, &h, &mut out)),
        "eight_into: the call uses 9 tensors' buffers, more than 8, which is beyond it"
    );
    assert_eq!(out.to_vec()?, [9]);
    Ok(())
}

// Within a function, an op's generated tests aren't run.
#[allow(unnameable_test_items)]
#[test]
fn a_table_takes_a_buffer_of_the_calls_own_device() -> Result<()> {
    #[op]
    fn seventh(
        a: i32,
        b: i32,
        c: i32,
        d: i32,
        e: i32,
        f: i32,
        g: i32,
        #[param] table: &[i32],
    ) -> i32 {
        table[a + b + c + d + e + f + g]
    }
    let (device, other) = (or_skip!(minimal()), or_skip!(wgpu()));
    let [a, b, c, d, e, f, g] = [(); 7].map(|()| vector(&device, &[1]).unwrap());
    let items = [0, 10, 20, 30, 40, 50, 60, 70];
    let (table, mut out) = (vector(&device, &items)?, vector(&device, &[9])?);
    assert_eq!(a.seventh(&b, &c, &d, &e, &f, 1, &table)?.to_vec()?, [70]);
    assert_eq!(
        message(
            &device,
            a.seventh_into(&b, &c, &d, &e, &f, &g, &table, &mut out)
        ),
        "seventh_into: the call uses 9 tensors' buffers, more than 8, which is beyond it"
    );
    let mixed = a.seventh_into(0, 0, 0, 0, 0, 0, vector(&other, &items)?, &mut out);
    assert!(message(&device, mixed).contains("different devices"));
    assert_eq!(out.to_vec()?, [9]);
    Ok(())
}

#[test]
fn f64_is_refused_without_the_feature() -> Result<()> {
    let device = or_skip!(minimal());
    let refusal = |call| format!("{call}: this needs f64, which is beyond it");
    assert_eq!(
        message(&device, vector(&device, &[1.0_f64])),
        refusal("to_device")
    );
    assert_eq!(
        message(&device, vector(&device, &[1_i64])?.sqrt()),
        refusal("sqrt")
    );
    assert_eq!(
        message(&device, vector(&device, &[1.0_f32])?.through_f64()),
        refusal("through_f64")
    );
    Ok(())
}

#[test]
fn a_long_loop_is_right_or_refused() -> Result<()> {
    let device = or_skip!(wgpu());
    for steps in [60_000, 65_530, 65_533, 65_536, 200_000] {
        let mut x = vector(&device, &[3, steps])?;
        let plain = (0..steps).fold(0_u32, |state, _| state.wrapping_mul(5).wrapping_add(1));
        match x.scrambled_assign() {
            Ok(()) => assert_eq!(x.to_vec()?, [31, plain]),
            refused => {
                assert!(steps > 60_000);
                assert_eq!(
                    message(&device, refused),
                    "scrambled_assign: an element's loops take too many steps, which is beyond it"
                );
                assert_eq!(x.to_vec()?, [3, steps]);
            }
        }
    }
    Ok(())
}

// Within a function, the ops' generated tests aren't run.
#[test]
#[allow(unnameable_test_items, dead_code)]
fn only_loops_that_could_be_cut_are_checked() -> Result<()> {
    const STEPS: u32 = 100;
    #[op(helper)]
    fn stirred(x: u8) -> u8 {
        let mut state = x;
        for _ in 0..STEPS + 1 {
            state = 5 * state + 1;
        }
        state
    }
    #[op]
    fn short(x: u8) -> u8 {
        let mut state = x;
        for _ in 0..115 {
            state = stirred(state);
        }
        state
    }
    #[op]
    fn long(x: u8) -> u8 {
        let mut state = x;
        for _ in 0..200 {
            state = stirred(state);
        }
        state
    }
    #[op]
    fn quotient(x: u64, y: u64) -> u64 {
        x / y
    }
    #[op]
    fn retried(x: f32, y: f32) -> f32 {
        x * x / y
    }

    static CHECKED: AtomicUsize = AtomicUsize::new(0);
    let device = or_skip!(edited(|source| {
        CHECKED.fetch_add(source.contains("was_cut").into(), Relaxed);
        source
    }));
    let was_checked = || CHECKED.swap(0, Relaxed) > 0;
    vector(&device, &[3_u32])?.scrambled()?;
    let cuts_loops = was_checked();
    vector(&device, &[3_u64])?.quotient(2)?;
    assert_eq!(was_checked(), cuts_loops);
    vector(&device, &[3.0_f32])?.retried_grad(2.0)?;
    assert!(!was_checked());

    // One invocation takes all four elements.
    let x = vector(&device, &[0_u8, 1, 2, 3])?;
    let step = |state: u8, _| state.wrapping_mul(5).wrapping_add(1);
    let plain = |calls: u32| [0, 1, 2, 3].map(|x| (0..calls * (STEPS + 1)).fold(x, step));
    assert_eq!(x.short()?.to_vec()?, plain(115));
    assert!(!was_checked());
    match x.long() {
        Ok(found) => assert_eq!(found.to_vec()?, plain(200)),
        refused => assert!(message(&device, refused).contains("too many steps")),
    }
    assert_eq!(was_checked(), cuts_loops);
    Ok(())
}

#[test]
#[allow(unnameable_test_items, dead_code)]
fn a_shader_that_would_take_minutes_is_refused() -> Result<()> {
    macro_rules! twice {
        ($($outer:ident $inner:ident,)*) => {$(
            #[op]
            #[no_grad]
            fn $outer(x: f32) -> f32 {
                $inner($inner(x))
            }
        )*};
    }
    #[op]
    #[no_grad]
    fn g0(x: f32) -> f32 {
        x * x + 0.1
    }
    #[op]
    #[no_grad]
    fn divided(x: f32) -> f32 {
        g15(x) / x
    }
    twice! {
        g1 g0, g2 g1, g3 g2, g4 g3, g5 g4, g6 g5, g7 g6, g8 g7,
        g9 g8, g10 g9, g11 g10, g12 g11, g13 g12, g14 g13, g15 g14, g16 g15,
    }

    let too_large = |operations: u32| {
        format!(
            "the shader could take minutes to compile: \
             with its calls inlined it has {operations} operations, more than 65536"
        )
    };
    g15::device_function(Target::Wgsl, "pasted")?;
    g16::device_function(Target::Cuda, "pasted")?;
    let refused = divided::device_function(Target::Wgsl, "pasted").unwrap_err();
    assert!(
        refused.to_string().ends_with(&too_large((2 << 15) + 48)),
        "{refused}"
    );

    let device = or_skip!(wgpu());
    let mut x = vector(&device, &[0.5_f32])?;
    assert_eq!(
        message(&device, x.g16_assign()),
        format!("g16_assign: {}, which is beyond it", too_large(2 << 16))
    );
    assert_eq!(x.to_vec()?, [0.5]);
    Ok(())
}

#[test]
fn a_shader_that_does_not_compile_is_an_error() -> Result<()> {
    let device = or_skip!(edited(|source| source + "nonsense"));
    let mut x = vector(&device, &[1.0_f32])?;
    assert!(
        message(&device, x.neg_assign()).starts_with("neg_assign: wgpu couldn't compile a shader")
    );
    assert_eq!(x.to_vec()?, [1.0]);
    Ok(())
}

#[test]
fn a_lost_device_is_an_error() -> Result<()> {
    let device = or_skip!(edited(|source| source));
    let x = vector(&device, &[1.0_f32])?;
    device.device().destroy();
    assert!(x.to_vec().is_err());
    assert!(message(&device, x.neg()).contains("the device is lost"));
    Ok(())
}

#[test]
fn there_is_one_device_unless_a_test_opens_another() -> Result<()> {
    let (device, other) = (or_skip!(wgpu()), or_skip!(minimal()));
    assert_eq!(device, Wgpu::new()?);
    let mixed = vector(&device, &[1_i32])?.add(vector(&other, &[1])?);
    assert!(message(&device, mixed).contains("different devices"));
    Ok(())
}

#[test]
fn a_pointer_is_refused() -> Result<()> {
    let (device, host) = (or_skip!(wgpu()), [1.0_f32]);
    // SAFETY: the call is documented to fail on this device.
    let view = unsafe { View::from_raw_parts(&device, host.as_ptr(), [1], [1]) };
    assert_eq!(
        message(&device, view),
        "from_raw_parts: the memory of it has no pointers"
    );
    Ok(())
}

#[test]
fn a_missing_adapter_is_explained() -> Result<()> {
    const NAME: &str = "limits::a_missing_adapter_is_explained";
    if let Ok(expected) = std::env::var("EXPECTED_ERROR") {
        let error = Wgpu::new().unwrap_err().to_string();
        assert!(error.contains(&expected), "{error}");
        return Ok(());
    }
    or_skip!(wgpu());
    for (variable, value, expected) in [
        (
            "WGPU_BACKEND",
            "gl",
            "there is no adapter. wgpu needs Metal",
        ),
        (
            "WGPU_ADAPTER_NAME",
            "Abacus",
            "is `Abacus`, but the adapters are",
        ),
    ] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child
            .args(["--exact", NAME])
            .env(variable, value)
            .env("EXPECTED_ERROR", expected);
        let printed = String::from_utf8(child.output().unwrap().stdout).unwrap();
        assert!(printed.contains("1 passed"), "{printed}");
    }
    Ok(())
}
