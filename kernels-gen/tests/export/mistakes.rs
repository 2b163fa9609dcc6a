//! A mistake in a source is an error with its file and line, and never a crash.

use crate::project::with_files;

#[test]
fn a_name_that_could_mean_two_things_is_refused() {
    let helper = "#[op(helper)] pub fn g(x: f32) -> f32 { x }\n#[op(helper)] pub fn silu(x: f32) -> f32 { x }";
    for (user, expected) in [
        (
            "#[op] fn f(x: f32) -> f32 { g(x) }",
            "a.rs:1:29: `g` is ambiguous, between the one at b.rs:1:22 and the one at c.rs:1:22",
        ),
        (
            "use b::*; use c::*;\n#[op] fn f(x: f32) -> f32 { g(x) }",
            "a.rs:2:29: `g` is ambiguous",
        ),
        (
            "use opsmith::prelude::*;\n#[op] fn f(x: f32) -> f32 { silu(x) }",
            "a.rs:2:29: `silu` is ambiguous, between `opsmith::ops::silu` and the one at b.rs:2:22",
        ),
        (
            "#[cfg(a)] const K: f32 = 1.0;\n#[cfg(b)] const K: f32 = 2.0;\n#[op] fn f(x: f32) -> f32 { x * K }",
            "a.rs:3:33: `K` is ambiguous",
        ),
    ] {
        let error = with_files(&[("a.rs", user), ("b.rs", helper), ("c.rs", helper)]).fail("");
        assert!(error.starts_with(expected), "{error}");
    }
}

const HELPERS: &str = "\
#[op(helper)] pub fn pair(x: f32) -> (f32, f32) { (x, x) }
#[op(helper)] pub fn bump(x: &mut f32) { *x += 1.0; }
#[op(helper)] pub fn bits(x: f32) -> f32 { f32::from_bits(x.to_bits()) }
#[op(helper)] pub fn one<T: Num>() -> T { 1 }
#[op(helper)] pub fn back(x: f32) -> f32 { f(x, 0) }
pub const WHOLE: u32 = 3; pub const TABLE: [f32; 2] = [1.0, 2.0]; pub const MANY: u64 = 1 << 40;
pub const LOOP: f32 = ROUND; const ROUND: f32 = LOOP;
pub const OVERFLOW: u8 = 255 + 1;
pub const COMPUTED: f32 = compute(2);
pub const SHORT: [f32; 3] = [1.0];
pub const WRONG: f32 = 1;
pub const BEYOND: f32 = TABLE[2];
pub const NESTED: [[f32; 1]; 1] = [[1.0]];
";

#[test]
fn a_mistake_in_a_source_gets_its_file_and_line() {
    for (body, expected) in [
        ("x +", "a.rs:3:1: unexpected end of input"),
        ("(x", "a.rs:3:1: this isn't Rust"),
        ("loop {}", "a.rs:2:1: an op can't have `loop`"),
        (
            "sigmiod(x)",
            "a.rs:2:1: there is no op `sigmiod` here; the nearest is `sigmoid`",
        ),
        (
            "x * TABEL[0]",
            "a.rs:2:5: there is no constant `TABEL` here; the nearest is `TABLE`",
        ),
        (
            "use std::f32::consts::PIE; x * PIE",
            "a.rs:2:23: there is no constant `PIE` here; the nearest is `PI`",
        ),
        (
            "use elsewhere::relu; relu(x)",
            "a.rs:2:16: the op `relu` is in no module that kernels-gen has read",
        ),
        (
            "use self::g as h; use h as g; g(x)",
            "a.rs:2:11: there is no op `g` here",
        ),
        (
            "back(x)",
            "b.rs:5:44: an op can't call itself, as in f -> back -> f",
        ),
        (
            "self::f(x, n)",
            "a.rs:2:7: an op can't call itself, as in f -> f",
        ),
        ("relu(x, x)", "a.rs:2:1: `relu` takes 1 argument here"),
        ("clip(x)", "a.rs:2:1: `clip` takes 3 arguments here"),
        (
            "relu::<f32, f32>(x)",
            "a.rs:2:1: `relu` takes 1 type argument here",
        ),
        (
            "let y = x; bump(y); y",
            "a.rs:2:17: `bump` updates this argument",
        ),
        (
            "let mut y = x; relu(&mut y)",
            "a.rs:2:26: `relu` only reads this argument",
        ),
        (
            "pair(x)",
            "a.rs:2:1: expected a single value, found a tuple of 2",
        ),
        (
            "let (a, b, c) = pair(x); a",
            "a.rs:2:17: expected a tuple of 3, found a tuple of 2",
        ),
        ("pair(x).2", "a.rs:2:1: this has 2 items"),
        (
            "relu(x).0",
            "a.rs:2:1: expected a tuple, found a single value",
        ),
        ("maximum(x, n)", "a.rs:2:12: expected `f32`, found `i32`"),
        ("relu(n)", "a.rs:2:1: expected `f32`, found `i32`"),
        (
            "sigmoid(n) as f32",
            "a.rs:2:1: `sigmoid` needs a float, but this is `i32`",
        ),
        (
            "(relu(x) << 1) as f32",
            "a.rs:2:10: `<<` needs an integer, but this is `f32`",
        ),
        (
            "maximum(n, 0.5) as f32",
            "a.rs:2:12: a decimal can't be `i32`",
        ),
        ("one() as f32", "a.rs:2:1: nothing gives this call a type"),
        (
            "(relu(x).to_bits() + n) as f32",
            "a.rs:2:10: expected `u32`, found `i32`",
        ),
        ("x * WHOLE", "a.rs:2:5: this constant is `u32`"),
        (
            "(n * std::f64::consts::PI) as f32",
            "a.rs:2:24: the place of an `f64` constant needs a float",
        ),
        ("x * TABLE", "a.rs:2:5: expected a number, found a table"),
        (
            "WHOLE[n] as f32",
            "a.rs:2:1: expected a table, found a number",
        ),
        (
            "1.0 + bits(x)",
            "a.rs:2:7: the gradient of `x` is lost in this call",
        ),
        (
            "let mut y = x; for _ in 0..MANY { y += x; } y",
            "a.rs:1:10: a body has at most 10000 operations",
        ),
        ("x * LOOP", "b.rs:7:49: this constant depends on itself"),
        ("OVERFLOW as f32", "b.rs:8:30: this overflows `u8`"),
        ("COMPUTED", "b.rs:9:27: kernels-gen can't evaluate this"),
        ("SHORT[0]", "b.rs:10:11: expected 3 items, found 1"),
        ("WRONG", "b.rs:11:11: expected `f32`, found `i32`"),
        ("BEYOND", "b.rs:12:31: expected a `usize` below 2"),
        (
            "NESTED[0]",
            "b.rs:13:11: kernels-gen reads a constant whose type",
        ),
    ] {
        let user = format!("#[op] fn f(x: f32, n: i32) -> f32 {{\n{body}\n}}");
        let error = with_files(&[("a.rs", &user), ("b.rs", HELPERS)]).fail("");
        assert!(error.starts_with(expected), "{body}: {error}");
    }
}

#[test]
fn endless_nesting_and_chains_are_refused_without_a_crash() {
    let op = "#[op] fn f(x: f32) -> f32 { g0(x) * K0 }\n";
    let chain = |link: fn(usize, usize) -> String, end: &str| {
        (0..200).map(|n| link(n, n + 1)).collect::<String>() + end
    };
    let (simple, constant) = (
        "#[op(helper)] fn g0(x: f32) -> f32 { x }",
        "const K0: f32 = 1.0;",
    );
    for (rest, expected) in [
        (
            format!(
                "fn deep() {{ {}1{} }}",
                "(".repeat(50_000),
                ")".repeat(50_000)
            ),
            "nest at most",
        ),
        (
            format!("type Deep = {}u8;", "& ".repeat(50_000)),
            "nest at most",
        ),
        (
            chain(|a, b| format!("const K{a}: f32 = K{b};\n"), simple),
            "a chain of more than 128",
        ),
        (
            chain(|a, b| format!("use K{b} as K{a};\n"), simple),
            "a chain of more than 64",
        ),
        (
            chain(
                |a, b| format!("#[op(helper)] fn g{a}(x: f32) -> f32 {{ g{b}(x) }}\n"),
                "use opsmith::ops::relu as g200;",
            ) + constant,
            "a chain of more than 128",
        ),
    ] {
        let error = with_files(&[("a.rs", &format!("{op}{rest}"))]).fail("");
        assert!(
            error.starts_with("a.rs:") && error.contains(expected),
            "{error}"
        );
    }
    // The deepest that is let through must fit the stack.
    let deep = format!(
        "{op}{simple}{constant} type Deep = {}u8; fn deep() {{ {}1{} }}",
        "& ".repeat(2_700),
        "(".repeat(2_000),
        ")".repeat(2_000)
    );
    with_files(&[("a.rs", &deep)]).run("");
}
