//! `ops.toml`, the subcommands, and which kernels there are.

use crate::project::{Project, repository};
use serde_json::Value;

const STANDARD_OPS: usize = 117;

const DECLARATIONS: &str = "\
#[op] fn scale<T: Float, N: Int>(x: T, n: N) -> T { x * n as T }
#[op] fn widen(x: bf16, #[param] by: f32) -> f32 { x * by }
#[op] fn precise(x: f32) -> f32 { (x as f64 + 1.0) as f32 }
#[op(helper)] fn inner(x: f32) -> f32 { x }
";

fn declaring(config: &str) -> Project {
    let project = Project::new(&format!("sources = ['ops.rs']\n{config}"));
    project.write("ops.rs", DECLARATIONS);
    project
}

#[test]
fn the_repositorys_own_file_works_from_another_folder() {
    let project = Project::new("this is not read");
    for path in ["ops.toml", "examples/adamw.rs", "examples/dropout.rs"] {
        project.write(
            &format!("crate/{path}"),
            std::fs::read(repository(path)).unwrap(),
        );
    }
    assert_eq!(
        project.run("--config crate/ops.toml").0,
        "crate/kernels has 24 kernels (25 files written, 0 removed)\n"
    );
    for path in [
        "cuda/adamw_f16.cu",
        "wgsl/gelu_backward_f32.wgsl",
        "msl/dropout_f32.metal",
    ] {
        assert!(project.files("crate/kernels").contains_key(path), "{path}");
    }
}

#[test]
fn other_spellings_of_a_file_give_the_same_bytes() {
    let plain =
        declaring("ops = ['relu_grad', 'widen']\ndtypes = ['f32', 'bf16']\ntargets = ['cuda']\n");
    plain.run("");
    let other = Project::new(
        "\u{feff}targets = 'CUDA'\r\ndtypes = ['BF16', ' F32', 'f32']\r\nops = ['WIDEN', 'ReLU_Grad', 'widen']\r\nsources = ['ops.rs', './ops.rs']\r\n",
    );
    other
        .write(
            "ops.rs",
            format!("\u{feff}//! Docs.\n{DECLARATIONS}").replace('\n', "\r\n"),
        )
        .run("");
    assert_eq!(
        other.written(),
        "cuda/relu_grad_bf16.cu cuda/relu_grad_f32.cu cuda/widen_bf16.cu manifest.json"
    );
    assert!(other.files("kernels") == plain.files("kernels"));
}

#[test]
fn a_mistake_in_the_file_gets_its_line() {
    let project = declaring("");
    for (config, expected) in [
        (
            "\ndtype = ['f32']",
            "3:1: unknown key `dtype`; the nearest is `dtypes`",
        ),
        (
            "[Targets]",
            "2:2: unknown key `Targets`; the nearest is `targets`",
        ),
        (
            "ops = [\n  'relu',\n  'sigmiod',\n]",
            "4:3: unknown op `sigmiod`; the nearest is `sigmoid`",
        ),
        (
            "ops = ['scale_backwards']",
            "2:8: unknown op `scale_backwards`; the nearest is `scale_backward`",
        ),
        (
            "dtypes = ['float32']",
            "2:11: unknown dtype `float32`; the nearest is `f32`, of f16, bf16,",
        ),
        (
            "targets = ['metal']",
            "2:12: unknown target `metal`; the nearest is `msl`, of cuda, wgsl, msl",
        ),
        (
            "dtypes = [32]",
            "2:11: `dtypes` is a list of strings, but has a value of type integer",
        ),
        (
            "out = ['a']",
            "2:7: `out` is a string, but has a value of type array",
        ),
        (
            "out = ''",
            "2:7: `out` is a string, but has an empty string",
        ),
        ("ops = []", "2:1: `ops` is empty"),
        ("ops = [relu]", "2:8: "),
        ("out = 'a'\nout = 'b'", "3:1: duplicate key"),
        (
            "ops = ['inner']",
            "2:8: `inner` has no kernels, since it is marked `helper` at ops.rs:4:18",
        ),
        ("ops = ['less_grad']", "2:8: the op `less` has no `_grad`"),
        (
            "ops = ['relu', 'pow']",
            "2:16: `pow` has no kernel for these dtypes and targets: f32 is not `Int`",
        ),
        (
            "ops = ['precise']\ntargets = ['msl']",
            "2:8: `precise` has no kernel for these dtypes and targets: msl has no f64",
        ),
    ] {
        let config = format!("sources = ['ops.rs']\n{config}");
        let error = project.write("ops.toml", config).fail("");
        assert!(
            error.starts_with(&format!("ops.toml:{expected}")),
            "{error}"
        );
    }
    let error = Project::new("\nsources = ['absent.rs']").fail("");
    assert!(
        error.starts_with("ops.toml:2:12: can't read absent.rs: "),
        "{error}"
    );
    assert!(
        Project::new("")
            .fail("--config absent.toml")
            .starts_with("can't read absent.toml: ")
    );
}

#[test]
fn what_only_looks_right_gets_its_cause() {
    for (config, expected) in [
        (r#"out = "gen\target""#, "a `\\` starts an escape"),
        (r#"out = "\temp""#, "a `\\` starts an escape"),
        (r#"out = "gen\kernels""#, "a `\\` starts an escape"),
        #[cfg(unix)]
        (r"out = 'gen\target'", "separates folders only on Windows"),
        ("out = '~/kernels'", "starts with `~`"),
        ("sources = ['$HOME/ops.rs']", "names a variable"),
        ("sources = ['src/*.rs']", "list each file"),
        ("ops = 'gelu, relu'", r#"write the list ["gelu", "relu"]"#),
        ("dtypes = ['f32 f16']", r#"write the list ["f32", "f16"]"#),
        ("ops = ['gelu\u{200b}']", "an invisible character, U+200B"),
        ("ops\u{a0}= ['gelu']", "an invisible character, U+00A0"),
        ("ops = [“gelu”]", "straight quotes"),
        ("features = ['big']", "there are no `sources`"),
    ] {
        let error = Project::new(config).fail("");
        assert!(
            error.starts_with("ops.toml:1:") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn what_is_too_large_is_refused() {
    let names = |count: usize| format!("ops = [{}]", "'gelu',".repeat(count));
    for (config, expected) in [
        (names(1_200_000), "too large: the limit is 1 MiB"),
        (names(5000), "has 5000 items, and the limit is 4096"),
        (format!("ops = ['{}']", "a".repeat(10 << 20)), "too large"),
        (
            format!("ops = ['{}']", "a".repeat(5000)),
            "the limit is 4096",
        ),
        (format!("{} = 1", "a".repeat(5000)), "the limit is 4096"),
    ] {
        let error = Project::new(&config).fail("");
        assert!(error.contains(expected) && error.len() < 200, "{error}");
    }
}

#[test]
fn a_source_that_has_lost_its_ops_is_named() {
    let project = Project::new("sources = ['a.rs', 'b.rs']\ntargets = ['cuda']");
    project.write("a.rs", "#[op] fn f(x: f32) -> f32 { x }");
    project
        .write("b.rs", "#[op] fn g(x: f32) -> f32 { x }")
        .run("");
    let error = project.write("b.rs", "fn g(x: f32) -> f32 { x }").fail("");
    assert!(
        error.starts_with("ops.toml:1:20: b.rs declares no op"),
        "{error}"
    );
    let notes = project.write("b.rs", "pub const K: f32 = 1.0;").notes("");
    assert!(notes.starts_with("note: b.rs declares no op"), "{notes}");
}

#[test]
fn dtypes_fill_each_type_parameter_and_what_is_left_out_is_noted() {
    let project = declaring("dtypes = ['f16', 'f64', 'u8']\ntargets = ['msl']");
    let noted = project.notes("");
    assert_eq!(
        project.written(),
        "manifest.json msl/scale_f16_u8.metal msl/widen_bf16.metal"
    );
    assert_eq!(
        noted,
        "note: left out, because f16 is not `Int`: scale
note: left out, because f64 is not `Int`: scale
note: left out, because msl has no f64: scale_f64_u8, precise_f32
note: left out, because u8 is not `Float`: scale
"
    );
    // `abs` takes any number, but has a gradient only at floats.
    let project =
        Project::new("ops = ['abs', 'abs_backward']\ndtypes = ['i32', 'f32']\ntargets = ['wgsl']");
    assert_eq!(
        project.run("").1,
        "note: left out, because i32 is not `Float`: abs_backward\n"
    );
    assert_eq!(
        project.written(),
        "manifest.json wgsl/abs_backward_f32.wgsl wgsl/abs_f32.wgsl wgsl/abs_i32.wgsl"
    );
}

#[test]
fn two_ops_of_one_name_are_told_apart_by_their_modules() {
    let project = Project::new("sources = ['ops.rs']\ntargets = ['cuda']");
    project.write("ops.rs", "mod a { #[op] fn f(x: f32) -> f32 { x + 1.5 } }\nmod b { #[op] fn f(x: f32) -> f32 { x + 2.5 } }");
    assert!(project.fail("").starts_with(
        "ops.rs:2:18: cuda/f_f32.cu would clash with a kernel of the op from ops.rs:1:18"
    ));
    assert!(
        project
            .fail("show f --target cuda")
            .starts_with("`f` is declared at ops.rs:1:18 and at ops.rs:2:18")
    );
    assert!(project.run("show b::f --target cuda").0.contains("2.5f"));
}

#[test]
fn list_and_show_print_what_would_be_written() {
    let project = declaring("ops = ['widen', 'clip_backward']\ndtypes = ['i8', 'f16', 'f32']");
    assert_eq!(
        project.run("list").0,
        "widen                    (x, #[param] by) -> out, from ops.rs:2:10
clip_backward            (x, #[param] min, #[param] max, dy) -> d_x, from the standard ops
"
    );
    assert_eq!(
        project.run("list --all").0.lines().count(),
        3 + STANDARD_OPS
    );
    let shown = [
        "show clip_backward --target wgsl",
        "show CLIP_backward --target MSL --dtype f32",
    ]
    .map(|args| project.run(args).0);
    assert!(!project.path("kernels").exists());
    project.run("");
    assert!(
        shown
            == ["wgsl/clip_backward_f16.wgsl", "msl/clip_backward_f32.metal"]
                .map(|path| project.read(&format!("kernels/{path}")))
    );
    assert!(
        shown[1].contains("\n#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)\n")
    );
    assert!(
        project
            .run("show scale --target cuda --dtype f64,u16")
            .0
            .contains("op_scale_f64_u16_strided(")
    );
    assert!(
        project
            .fail("show scale --target cuda --dtype f64")
            .ends_with("`scale` has 2")
    );
    assert!(
        project
            .fail("show scale --target cuda --dtype u8,f32")
            .starts_with("`scale` has no kernel")
    );
}

#[test]
fn without_a_file_the_standard_ops_can_be_shown_but_nothing_is_written() {
    let project = Project::new("");
    std::fs::remove_file(project.path("ops.toml")).unwrap();
    assert!(
        project
            .run("show gelu --target cuda")
            .0
            .contains("op_gelu_f32_contiguous(")
    );
    let fast = project.run("show fast::gelu_backward --target cuda").0;
    assert!(fast.contains("op_fast_gelu_backward_f32_contiguous("));
    assert_eq!(project.run("list").0.lines().count(), STANDARD_OPS);
    assert_eq!(
        project.fail(""),
        "there is no ops.toml here: write one, or give `--config PATH`"
    );
}

/// Whether `new` says all that `old` does.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(_), Value::Object(old)) => {
            old.iter().all(|(key, old)| extends(&new[key], old))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

/// The files in `stored/` are the first release's, and must never be edited.
#[test]
fn the_first_releases_files_are_still_understood() {
    let stored = include_str!("stored/manifest-1.json");
    let project = Project::new(include_str!("stored/ops-1.toml"));
    project.write("step.rs", "#[op] fn step<T: Float>(w: &mut T, #[param] by: T, #[index] i: u64) -> bool { *w += by; i > 0 }");
    project.write("generated/manifest.json", stored);
    project
        .write(
            "generated/cuda/old_f32.cu",
            "// kernels-gen wrote this file as cuda/old_f32.cu, and will replace or remove it.\n",
        )
        .run("");
    let [new, old] = [&project.read("generated/manifest.json"), stored]
        .map(|text| serde_json::from_str::<Value>(text).unwrap());
    assert!(extends(&new, &old), "{new:#}");
    assert!(!project.path("generated/cuda/old_f32.cu").exists());
}
