//! Sources that have no crate.

use crate::compiled::{SOURCES, compiled};
use crate::project::{Project, with_copies, with_files};
use opsmith::Target;
use opsmith_lang::DType;
use opsmith_lang::back::export;

#[test]
fn it_prints_the_same_source_as_the_library() {
    let ops = compiled().ops;
    let forms = || {
        ops.iter().flat_map(|&op| {
            op.forms()
                .iter()
                .map(move |&form| (op, form, format!("{}{}", op.name, form.suffix())))
        })
    };
    let names: Vec<_> = forms().map(|form| form.2).collect();
    let config = format!("ops = {names:?}\ndtypes = ['f16', 'f64', 'i16']\ntargets = ['cuda']");
    let project = with_copies(&SOURCES, &config);
    project.run("");
    let kernels = project.kernels();
    for (op, form, name) in forms() {
        let mut count = 0;
        for kernel in &kernels {
            let file = kernel["file"].as_str().unwrap();
            let stem = &file["cuda/".len()..file.len() - ".cu".len()];
            if stem.rsplit_once('_').unwrap().0 == name {
                let types = kernel["dtypes"].as_array().unwrap().iter();
                let types: Vec<_> = types
                    .map(|dtype| DType::named(dtype.as_str().unwrap()).unwrap())
                    .collect();
                let expected = export::kernel(op, form, &types, Target::Cuda, stem)
                    .unwrap()
                    .source;
                let written = project.read(&format!("kernels/{file}"));
                assert_eq!(written.split_once('\n').unwrap().1, expected, "{file}");
                count += 1;
            }
        }
        assert!(count > 0, "{name}");
    }
}

#[test]
fn files_name_each_others_public_items() {
    let other = "//! Docs.\npub const K: f32 = 1.25;
        #[op(helper)] pub fn gelu<T: Float>(x: T) -> T { x + 2.75 }";
    let decoy = "pub const K: f32 = 9.5; #[op(helper)] pub fn gelu(x: f32) -> f32 { x + 9.5 }";
    for (body, has_decoy) in [
        ("gelu(relu(K * x)) + crate::gelu(super::K * x)", false),
        ("use crate::shared::b::*; b::gelu(K * x)", true),
    ] {
        let user = format!("#[op] fn f(x: f32) -> f32 {{ {body} }}");
        let files = [
            ("my-crate/src/a.rs", user.as_str()),
            ("my-crate/src/shared/b.rs", other),
            ("my-crate/src/c.rs", decoy),
        ];
        let project = with_files(&files[..2 + usize::from(has_decoy)]);
        let found = project.constants_in("f", &["1.25", "2.75", "9.5"]);
        assert_eq!(found, ["1.25", "2.75"], "{body}");
    }
}

#[test]
fn a_name_is_never_guessed() {
    let constant = "pub const K: f32 = 1.0;";
    for (user, other, expected) in [
        ("x * K", constant, "cannot find value `K`"),
        (
            "x * PRIVATE",
            "const PRIVATE: f32 = 1.0;",
            "cannot find value `PRIVATE`",
        ),
        ("use crate::k::*; x * K", "", "unresolved import `crate::k`"),
    ] {
        let user = format!("//! Docs.\n#[op] fn f(x: f32) -> f32 {{ {user} }}");
        let error = with_files(&[("a.rs", &user), ("b.rs", constant), ("c.rs", other)]).fail("");
        assert!(
            error.contains(expected) && error.contains("/a.rs:2:"),
            "{error}"
        );
    }
}

#[test]
fn ordinary_rust_works() {
    let source = "#!/usr/bin/env rust-script
        #![deny(warnings)]
        const fn half(x: f32) -> f32 { x / 2.0 }
        const HALF: f32 = half(2.5);
        struct C;
        impl C { const K: f32 = 2.75; }
        #[cfg(feature = \"big\")] const SIZE: f32 = 9.5;
        #[cfg(not(feature = \"big\"))] const SIZE: f32 = 3.5;
        #[op] fn σ(x: f32) -> f32 { x * HALF + C::K - SIZE }
        #[op] fn φ(x: f32) -> f32 { x }
        macro_rules! declare { ($name:ident) => { #[op] fn $name(x: f32) -> f32 { x } }; }
        declare!(stamped);
        fn inferred(sizes: &[usize]) -> bool { 1_usize == sizes.iter().product() }
        fn main() { #[op] fn local(x: f32) -> f32 { x } }";
    let project = Project::new("sources = ['ops.rs']\ntargets = ['cuda']");
    project.write("ops.rs", source).run("");
    assert_eq!(
        project.written(),
        "cuda/stamped_f32.cu cuda/σ_f32.cu cuda/φ_f32.cu manifest.json"
    );
    let found = project.constants_in("σ", &["1.25", "2.75", "3.5", "9.5"]);
    assert_eq!(found, ["1.25", "2.75", "3.5"]);
}

#[test]
fn your_op_is_found_wherever_it_is() {
    let op = "#[opsmith::op] pub fn gelu(x: f32) -> f32 { x + 2.75 }";
    let made = format!("macro_rules! make {{ () => {{ {op} }}; }} make!();");
    let renamed = op.replace("#[opsmith::op]", "use opsmith::op as kernel; #[kernel]");
    for (path, source, other) in [
        ("ops.rs", "mod x; use x::*;", "x.rs"),
        ("ops.rs", "mod x;", "ops/x.rs"),
        ("ops.rs", "//! Docs.\nmod x;", "x.rs"),
        ("lib.rs", "//! Docs.\nmod x;", "x.rs"),
        ("ops.rs", "include!(\"x.rs\");", "x.rs"),
        ("ops.rs", &made, "unused.rs"),
        ("ops.rs", &renamed, "unused.rs"),
    ] {
        let project = Project::new(&format!("sources = ['{path}']"));
        project.write(path, source).write(other, op);
        assert_eq!(
            project.constants_in("gelu", &["2.75"]),
            ["2.75"],
            "{source}"
        );
    }
}

#[test]
fn rustc_s_errors_are_passed_on() {
    let error = with_files(&[("a.rs", "#[op] fn f(x: f32) -> f32 {\nloop {}\n}")]).fail("");
    assert!(error.starts_with("nothing ends this loop"), "{error}");
    assert!(error.contains("/a.rs:2:1") && error.ends_with("for the reasons above"));
}

/// Unlike the others, this builds the opsmith that is bundled in the command.
#[test]
fn a_second_run_builds_nothing_unless_a_file_has_changed() {
    let project = with_files(&[("a.rs", "#[op] fn f(x: f32) -> f32 { x + 1.25 }")]);
    let run = || {
        let output = project
            .command("")
            .env_remove("OPSMITH_PATH")
            .output()
            .unwrap();
        let progress = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{progress}");
        progress.contains("Compiling")
    };
    assert_eq!([run(), run()], [true, false]);
    // As when an older file is moved over it.
    project.write("a.rs", "#[op] fn f(x: f32) -> f32 { x + 2.75 }");
    let file = std::fs::File::options()
        .write(true)
        .open(project.path("a.rs"));
    file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(run() && project.read("kernels/cuda/f_f32.cu").contains("2.75f"));
}

#[test]
fn only_sources_need_cargo() {
    let without_cargo = |project: Project| {
        let output = project.command("").env("CARGO", "absent").output();
        String::from_utf8(output.unwrap().stderr).unwrap()
    };
    assert_eq!(without_cargo(Project::new("ops = ['relu']")), "");
    let error = without_cargo(with_files(&[("a.rs", "")]));
    assert!(
        error.contains("can't run cargo, which compiles the `sources`"),
        "{error}"
    );
}
