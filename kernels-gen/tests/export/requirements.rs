//! The manifest states what a tensor call would check.

use crate::project::Project;
use serde_json::{Value, json};

const SOURCE: &str = "
#[op] fn free(x: f32, #[param] alpha: f32) -> f32 { x * alpha }
#[op] fn doubled(x: f32, #[param] alpha: f32) -> f32 { 2.0 * celu(x, alpha) }
#[op] #[require(alpha < 9.0)] fn scaled(x: f32, #[param] alpha: f32) -> f32 { celu(x, alpha * 2.0) }
#[op(helper)] fn shifted(x: f32, by: f32) -> f32 { celu(x, by - 1.0) + celu(-x, by - 1.0) }
#[op] fn indirect(x: f32, #[param] beta: f32) -> f32 { shifted(x, exp(beta) * 3.0) }
#[op] fn of_input(x: f32, y: f32) -> f32 { shifted(x, y) }
#[op(helper)] fn both(x: f32, a: f32) -> (f32, f32) { (x + a, a / 4.0) }
#[op] fn handed_back(x: f32, #[param] a: f32) -> f32 { let (y, b) = both(x, a); celu(y, b) }
#[op] fn guarded(x: f32, #[param] a: f32, #[param] n: i32) -> f32 {
    if x < 1.0 && n == 2 { celu(x, a) } else if a < 0.0 { celu(x, -a) } else { x }
}
#[op] fn looped(x: f32, #[param] a: f32) -> f32 {
    let (mut y, mut b) = (x, a);
    for _ in 0..3 { y = celu(y, b); b *= 0.5; }
    y
}";

fn celu(alpha: &str) -> Value {
    json!({"callee": "celu", "condition": "alpha > 0.0", "params": {"alpha": alpha}})
}

fn celu_when(alpha: &str, condition: &str) -> Value {
    let mut requirement = celu(alpha);
    requirement["when"] = json!([condition]);
    requirement
}

#[test]
fn requirements_are_in_terms_of_the_ops_parameters() {
    let cases = [
        ("free", None),
        ("of_input", None),
        ("celu", Some(json!([{"condition": "alpha > 0.0"}]))),
        ("doubled", Some(json!([celu("alpha")]))),
        (
            "scaled",
            Some(json!([{"condition": "alpha < 9.0"}, celu("alpha * 2.0")])),
        ),
        ("indirect", Some(json!([celu("(exp(beta) * 3.0) - 1.0")]))),
        ("handed_back", Some(json!([celu("a / 4.0")]))),
        (
            "guarded",
            Some(json!([
                celu_when("-a", "a < 0.0"),
                celu_when("a", "n == 2")
            ])),
        ),
    ];
    let mut ops = vec!["doubled_backward", "looped"];
    ops.extend(cases.iter().map(|case| case.0));
    let project = Project::new(&format!("sources = ['ops.rs']\nops = {ops:?}"));
    project.write("ops.rs", SOURCE).run("");
    let kernels = project.kernels();
    assert_eq!(kernels.len(), 3 * ops.len());
    for kernel in kernels {
        let found = kernel.get("requirements");
        if let Some((op, expected)) = cases.iter().find(|case| kernel["op"] == case.0) {
            assert_eq!(found, expected.as_ref(), "{op}");
        } else {
            let steps = kernel["requirements"][0]["when"][0].as_str().unwrap();
            assert!(
                steps.starts_with('$') && steps.ends_with(" in 0..3"),
                "{steps}"
            );
            assert_eq!(found, Some(&json!([celu_when("...", steps)])));
        }
    }
}
