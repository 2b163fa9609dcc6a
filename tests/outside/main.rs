//! Programs in crates of their own, outside the workspace, as a user's are.

mod project;
mod random_body;
mod random_constants;
mod random_float_body;

use project::Project;
use std::process::Command;

#[test]
fn the_interface_for_calls_passes() {
    let files = [("tests/calls.rs", include_str!("../interface/calls.rs"))];
    let output = Project::new("interface", "opsmith", &files).cargo(&["test"], &[]);
    assert!(
        output.succeeded && output.text.contains("op_snake_gradient ... ok"),
        "{}",
        output.text
    );
}

#[test]
fn the_generated_tests_catch_planted_mistakes() {
    // The dependency is renamed, which `crate = ..` serves.
    let project = Project::new(
        "planted",
        "smith",
        &[("src/lib.rs", include_str!("programs/planted.rs"))],
    );
    let output = project.cargo(&["test", "--lib"], &[]);
    let failures = [
        (
            "op_wrong_example_examples",
            &["`wrong_example(2.0)` gave 4.0, but its example expects 4.001"][..],
        ),
        (
            "op_wrong_when_short_short_body",
            &["`wrong_when_short(x = ", "by its short body in f16, but"],
        ),
        (
            "op_wrong_slope_gradient",
            &[
                "the gradient of `wrong_slope(x = -",
                ", alpha = ",
                "by `x` is ",
                "but finite differences expect ",
            ],
        ),
        (
            "op_slightly_wrong_slope_gradient",
            &["the gradient of `slightly_wrong_slope(x = "],
        ),
        (
            "op_wrong_at_one_end_gradient",
            &["the gradient of `wrong_at_one_end(x = "],
        ),
        (
            "op_wrong_single_slope_gradient",
            &["the gradient of `wrong_single_slope(x = "],
        ),
        (
            "op_nan_slope_gradient",
            &["the gradient of `nan_slope(x = ", "by `x` is NaN"],
        ),
        (
            "op_nowhere_finite_gradient",
            &[
                "confirmed the gradient of `nowhere_finite` by `x` at 0 of 1000 points, and 10 are needed: add a `#[domain]`",
            ],
        ),
        (
            "op_seldom_finite_gradient",
            &[
                "confirmed the gradient of `seldom_finite` by `x` at ",
                "and 10 are needed",
            ],
        ),
        (
            "op_wrong_at_a_tie_gradient",
            &["by `x` is 0.0, but finite differences expect 0."],
        ),
        (
            "op_wrong_at_a_parameter_gradient",
            &["by `x` is 0.0, but finite differences expect 0."],
        ),
        (
            "op_overflowing_slope_gradient",
            &["by `x` is inf, but finite differences expect "],
        ),
        (
            "op_nan_where_flat_gradient",
            &["by `x` is NaN, but finite differences expect 0.0"],
        ),
        (
            "op_wrong_reference_reference",
            &[
                "`wrong_reference(x = ",
                "in f32, but its reference expects ",
                "ULP apart, and the bound is 1",
            ],
        ),
        (
            "op_wrong_row_example_examples",
            &[
                "`wrong_row_example([1.0, 3.0], 2.0)` gave 1.5 at position 1, but its example expects 1.6",
            ],
        ),
        (
            "op_wrong_row_rule_gradient",
            &[
                "the gradient of element ",
                " of `wrong_row_rule(x = [",
                " of `x` is -0.0, but finite differences expect -0.",
            ],
        ),
        (
            "op_wrong_for_a_row_gradient",
            &["`wrong_for_a_row(x = [", "by `scale` is "],
        ),
        (
            "op_backward_without_dy_gradient",
            &["the gradient of `backward_without_dy(x = "],
        ),
        (
            "a_wrong_row_kernel",
            &["`total", " along [", "but a plain evaluation expects "],
        ),
        (
            "a_wrong_cpu_kernel",
            &[
                "`plus_one` for [f32] on baseline, in shape [259], gave 2.0 in output 0 for x = 0.0, but the scalar function expects 1.0",
            ],
        ),
    ];
    for (test, phrases) in failures {
        output.assert_failed_with(test, phrases);
    }
    assert!(
        output
            .text
            .contains(&format!("; {} failed;", failures.len())),
        "only those should fail:\n{}",
        output.text
    );

    if cfg!(feature = "cuda") && has_stand_in("a wrong CUDA kernel") {
        let output = project.cargo(
            &["test", "--lib", "op_plus_one_calls"],
            &[("CUDA_STAND_IN_PLANT", "__fadd_rn=>__fsub_rn")],
        );
        let message = "`plus_one` for [f16] on CUDA, in shape [259], gave -1.0 in output 0 for x = 0.0, but the scalar function expects 1.0";
        output.assert_failed_with("op_plus_one_calls", &[message]);

        let output = project.cargo(
            &["test", "--lib", "op_total_calls"],
            &[(
                "CUDA_STAND_IN_PLANT",
                "tree<R, N / 2>(terms + N / 2)=>tree<R, N / 2>(terms)",
            )],
        );
        let phrases = [
            "`total",
            " on CUDA, in shape [",
            "but a plain evaluation expects ",
        ];
        output.assert_failed_with("op_total_calls", &phrases);
    }
}

#[test]
fn unusual_declarations_compile() {
    let files = [
        (
            "src/bin/declared_by_a_macro.rs",
            include_str!("programs/unusual/declared_by_a_macro.rs"),
        ),
        (
            "src/bin/no_lints.rs",
            include_str!("programs/unusual/no_lints.rs"),
        ),
        (
            "src/bin/no_prelude.rs",
            include_str!("programs/unusual/no_prelude.rs"),
        ),
    ];
    let programs = Project::new("unusual", "opsmith", &files).build();
    for name in ["declared_by_a_macro", "no_lints", "no_prelude"] {
        let output = project::run(&mut Command::new(programs.join(name)));
        assert!(output.succeeded, "{name}: {}", output.text);
    }
}

/// `Num`, `Float` and `Int` need `Element`, and `Operand` needs `Promotable`.
#[test]
fn the_public_traits_are_sealed() {
    let files = [("src/lib.rs", include_str!("programs/unsealed.rs"))];
    let output = Project::new("unsealed", "opsmith", &files).cargo(&["build"], &[]);
    for name in ["Device", "Element", "Promotable"] {
        let refusal = format!("`{name}` is a \"sealed trait\"");
        assert!(output.text.contains(&refusal), "{}", output.text);
    }
}

const RANDOM_BODIES: u64 = 48;

/// Each body is compiled as an op and as plain Rust, so the comparison never passes through the IR.
#[test]
fn random_bodies_agree_with_plain_rust() {
    let (first, count) = (
        setting("OPSMITH_FIRST_BODY", 0),
        setting("OPSMITH_BODIES", RANDOM_BODIES),
    );
    // Two programs, so that they are compiled and run side by side.
    let (middle, compare) = (first + count / 2, include_str!("programs/compare.rs"));
    let halves = [("early", first..middle), ("late", middle..first + count)];
    let bodies = halves.clone().map(|(_, seeds)| random_body::module(seeds));
    let files = [
        ("src/bin/early/main.rs", compare),
        ("src/bin/early/bodies.rs", &bodies[0]),
        ("src/bin/late/main.rs", compare),
        ("src/bin/late/bodies.rs", &bodies[1]),
    ];
    let programs = Project::new("random_bodies", "opsmith", &files).build();
    std::thread::scope(|scope| {
        for (name, seeds) in halves {
            let mut program = Command::new(programs.join(name));
            scope.spawn(move || {
                let output = project::run(&mut program);
                assert!(
                    output.succeeded
                        && output
                            .text
                            .contains(&format!("{} bodies agree", seeds.count())),
                    "{}",
                    output.text
                );
            });
        }
    });
}

#[test]
fn random_gradients_agree_with_dual_numbers() {
    let first = setting("OPSMITH_FIRST_BODY", 0);
    let bodies = random_float_body::module(first..first + setting("OPSMITH_BODIES", 24));
    let files = [
        ("src/main.rs", include_str!("programs/gradients/main.rs")),
        (
            "src/bounded.rs",
            include_str!("programs/gradients/bounded.rs"),
        ),
        ("src/dual.rs", include_str!("programs/gradients/dual.rs")),
        ("src/bodies.rs", &bodies),
    ];
    let programs = Project::new("random_gradients", "opsmith", &files).build();
    let output = project::run(&mut Command::new(programs.join("random_gradients")));
    println!("{}", output.text);
    assert!(output.succeeded && output.text.contains("the gradients agree"));
}

#[test]
fn the_environment_is_read_with_care() {
    let project = Project::new(
        "environment",
        "opsmith",
        &[("src/main.rs", include_str!("programs/environment.rs"))],
    );
    let program = project.build().join("environment");
    let run = |name: &str, value: &std::ffi::OsStr| {
        project::run(Command::new(&program).env(name, value)).text
    };
    assert!(run("OPSMITH_ISA", "Baseline".as_ref()).contains("cpu: baseline"));
    assert!(run("OPSMITH_ISA", "sse9".as_ref()).contains(
        "cpu: relu: OPSMITH_ISA is `sse9`: expected `avx512`, `avx2`, `neon` or `baseline`"
    ));

    #[cfg(all(feature = "cuda", unix))]
    if has_stand_in("missing CUDA libraries") {
        let stand_in =
            std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("target/devices/lib/libcuda.so");
        let with = |names: &[&str]| {
            let folder = project.folder().join(format!("libraries{}", names.len()));
            let _ = std::fs::remove_dir_all(&folder);
            std::fs::create_dir(&folder).unwrap();
            names
                .iter()
                .for_each(|name| std::os::unix::fs::symlink(&stand_in, folder.join(name)).unwrap());
            run("LD_LIBRARY_PATH", folder.as_ref())
        };
        assert!(with(&["libcuda.so", "libnvrtc.so.12"]).contains("cuda: [2.0]"));
        // On a machine with NVIDIA's own libraries, those are found instead.
        let system = project::run(Command::new("/sbin/ldconfig").arg("-p")).text;
        assert!(system.contains("libcuda.so") || with(&[]).contains("the CUDA driver was not found (tried libcuda.so, libcuda.so.1): install NVIDIA's driver"));
        assert!(
            system.contains("libnvrtc.so") || with(&["libcuda.so"]).contains("NVRTC was not found")
        );
    }
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

fn has_stand_in(check: &str) -> bool {
    let found = std::env::var_os("CUDA_STAND_IN_NVRTC").is_some();
    if !found {
        opsmith::__private::testing::report_skip(format_args!(
            "{check}, which needs tests/with-devices"
        ));
    }
    found
}
