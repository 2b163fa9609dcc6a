//! A GPU's thread does the work on parameters alone once, before its loop.

mod common;

use common::{assert_close, tensor};
use opsmith::__private::ir::{Op, form::Form};
use opsmith::__private::{Anchor, DType, Declared};
use opsmith::prelude::*;
use opsmith::{Cpu, Result, Target};
use opsmith_lang::back::cuda::{self, Traversal};
use opsmith_lang::back::{Spec, export, wgsl};

/// Its parameters are among its inputs, and one is read by both the setup and the element.
#[op]
#[domain(beta = 0.5..0.9, step = 1..=40)]
fn debiased(x: f32, #[param] beta: f32, #[param] step: u32, y: f32) -> f32 {
    x * y / (1.0 - beta.powi(step)) + beta * x
}

const OP: &Op = <Anchor as debiased>::__Op::OP;

/// The op's functions that a piece of source calls.
fn calls(text: &str) -> Vec<&str> {
    let is_numbered = |rest: &str| rest.starts_with(|first: char| first.is_ascii_digit());
    let names = text.lines().filter_map(|line| line.trim().split_once('('));
    let names = names.map(|(name, _)| name);
    names
        .filter(|name| name.strip_prefix("op").is_some_and(is_numbered))
        .collect()
}

fn body<'s>(source: &'s str, function: &str) -> &'s str {
    let (_, rest) = source.split_once(&format!(" {function}(")).unwrap();
    rest.split_once("\n}\n").unwrap().0
}

/// Whether a piece of source calls `powi` itself, or by a function that it calls.
fn calls_powi(source: &str, text: &str) -> bool {
    let is_powi = |name: &&str| name.ends_with("_powi");
    let inner = |name: &&str| calls(body(source, name)).iter().any(is_powi);
    calls(text).iter().any(|name| is_powi(name) || inner(name))
}

#[track_caller]
fn assert_hoisted(source: &str, entry_point: &str) {
    let (before, mut looped) = body(source, entry_point).split_once("for (").unwrap();
    if looped.contains(" element(") {
        looped = body(source, "element");
    }
    assert_eq!(calls(before).len(), 1, "{source}");
    assert!(calls_powi(source, before), "{source}");
    assert!(!calls(looped).is_empty(), "{source}");
    assert!(!calls_powi(source, looped), "{source}");
}

#[test]
fn the_power_is_outside_the_loop_of_every_kernel() {
    let (axes, wide) = (4, false);
    for form in [Form::Value, Form::Grad, Form::Backward] {
        for &target in Target::ALL {
            let kernel = export::kernel(OP, form, &[], target, "debiased").unwrap();
            for entry_point in &kernel.entry_points {
                assert_hoisted(&kernel.source, &entry_point.name);
            }
        }
        let spec = Spec::new(OP, form, &[]);
        for traversal in [
            Traversal::Contiguous,
            Traversal::Strided { axes, wide },
            Traversal::Rows { axes, wide },
            Traversal::Tiles { axes, wide },
        ] {
            let kernel = cuda::kernel(OP, &spec, traversal);
            assert_hoisted(&kernel.source, &kernel.entry_point);
        }
        let mut wiring = wgsl::Wiring::default();
        wiring.operands.resize(spec.inputs.len(), Vec::new());
        for _ in &spec.outputs {
            let binding = wiring.bind(DType::F32, true);
            wiring.operands.push(vec![binding]);
        }
        // `powi` has a `while`, which rules out pieces.
        for access in [wgsl::Access::Flexible, wgsl::Access::Elements] {
            let shader = wgsl::elementwise(OP, form, &[], &wiring, access, Default::default());
            let shader = shader.unwrap().unwrap();
            assert_hoisted(&shader.source, &shader.entry_point);
        }
    }
}

#[test]
fn a_pasted_function_has_no_setup() -> Result<()> {
    for &target in Target::ALL {
        let source = debiased::device_function(target, "pasted")?;
        assert!(!source.contains("prepared"), "{source}");
        assert_eq!(body(&source, "pasted").matches("_debiased(").count(), 1);
    }
    Ok(())
}

/// The value and both gradients, with `y` contiguous, in rows, transposed and with gaps.
fn results<D: Device>(device: &D, step: u32) -> Result<Vec<f32>> {
    let numbers: Vec<_> = (0..64 * 128).map(|at| 0.5 + (at % 37) as f32).collect();
    let square = tensor(device, &numbers[..64 * 64], &[64, 64])?;
    let wide = tensor(device, &numbers, &[64, 128])?;
    let x = tensor(device, &numbers[5..][..64 * 64], &[64, 64])?;
    let mut all = Vec::new();
    for y in [
        square.view(),
        wide.slice_axis(1, ..64, 1)?,
        square.permute([1, 0])?,
        wide.slice_axis(1, .., 2)?,
    ] {
        all.extend(x.debiased(0.875, step, &y)?.to_vec()?);
        let (d_x, d_y) = x.debiased_backward(0.875, step, &y, &square)?;
        all.extend([d_x.to_vec()?, d_y.to_vec()?].concat());
    }
    Ok(all)
}

#[test]
fn every_device_has_the_results_of_the_cpu() -> Result<()> {
    // The second takes the rare branch of `powi`.
    for step in [11, 40] {
        let expected = results(&Cpu, step)?;
        let first = 5.5 * 0.5 / (1.0 - 0.875_f64.powi(step as i32)) + 0.875 * 5.5;
        assert_close(&expected[..1], &[first], 1e-6);
        #[cfg(feature = "cuda")]
        if let Some(cuda) = opsmith::__private::testing::cuda() {
            common::assert_same(&results(&cuda, step)?, &expected);
        }
        #[cfg(feature = "wgpu")]
        if let Some(wgpu) = opsmith::__private::testing::wgpu() {
            let expected: Vec<_> = expected.iter().copied().map(f64::from).collect();
            assert_close(&results(&wgpu, step)?, &expected, 1e-5);
        }
    }
    Ok(())
}
