//! kernels-gen must make of a declaration what rustc does.

use crate::compiled::{SOURCES, compiled};
use crate::project::{Project, repository, sources, with_files};
use opsmith::Target;
use opsmith_lang::DType;
use opsmith_lang::back::export;
use std::collections::BTreeSet;

#[test]
fn it_prints_the_same_source_as_the_macro() {
    let ops = compiled().ops;
    let forms = || {
        ops.iter().flat_map(|&op| {
            op.forms()
                .iter()
                .map(move |&form| (op, form, format!("{}{}", op.name, form.suffix())))
        })
    };
    let names: Vec<_> = forms().map(|form| form.2).collect();
    let project = Project::new(&format!(
        "{}ops = {names:?}\ndtypes = ['f16', 'f64', 'i16']\ntargets = ['cuda']",
        sources(&SOURCES)
    ));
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

/// A file's functions, without the numbers that tell them apart.
fn functions(source: &[u8]) -> BTreeSet<String> {
    let unnumbered =
        |piece: &str| match piece.trim_start_matches(|digit: char| digit.is_ascii_digit()) {
            rest if rest.starts_with('_') => rest.to_string(),
            _ => piece.into(),
        };
    let source: Vec<_> = str::from_utf8(source)
        .unwrap()
        .split("op")
        .map(unnumbered)
        .collect();
    source
        .join("op")
        .split("\n\n")
        .map(str::to_string)
        .collect()
}

/// A method calls the compiled op rather than the source's, so a function may be printed twice.
#[test]
fn the_standard_ops_are_the_same_from_their_source() {
    let files = std::fs::read_dir(repository("src")).unwrap();
    let files: Vec<_> = files
        .map(|file| format!("src/{}", file.unwrap().file_name().display()))
        .collect();
    let config = "dtypes = ['f32', 'f64', 'i32']\ntargets = ['cuda']";
    let [read, compiled] = [sources(&files), String::new()].map(|sources| {
        let project = Project::new(&(sources + config));
        project.run("");
        project.files("kernels/cuda")
    });
    assert!(read.len() > 2 * opsmith::__private::OPS.len() && read.keys().eq(compiled.keys()));
    for (name, source) in &read {
        assert!(functions(source) == functions(&compiled[name]), "{name}");
    }
}

#[test]
fn it_accepts_the_ops_of_the_languages_tests() {
    let config = "dtypes = ['f32', 'i32']\ntargets = ['msl']";
    for file in [
        "language/bodies",
        "language/gradients",
        "language/no_false_alarms",
        "interface/language",
        "real_ops/main",
    ] {
        Project::new(&(sources(&[format!("tests/{file}.rs")]) + config)).run("");
    }
    let names = std::fs::read_to_string(repository("tests/language/names.rs")).unwrap();
    let user = "#[op] fn f(x: f32, n: i16) -> u32 { every_method(everything(x), n).3 }";
    with_files(&[("a.rs", user), ("names.rs", &names)]).run("");
}

#[test]
fn files_name_each_others_items_without_their_crate() {
    let other = "const K: f32 = 1.25; #[op(helper)] fn gelu(x: f32) -> f32 { x + 2.75 }";
    let decoy = "pub const K: f32 = 9.5; #[op(helper)] pub fn gelu(x: f32) -> f32 { x + 9.5 }";
    for (body, has_decoy) in [
        ("gelu(K * x)", false),
        ("crate::gelu(super::K * x)", false),
        (
            "use crate::shared::b::*; use my_crate::shared::b::K; b::gelu(K * x)",
            true,
        ),
        ("super::shared::b::gelu(crate::shared::b::K * x)", true),
    ] {
        let user = format!("#[op] fn f(x: f32) -> f32 {{ {body} }}");
        let files = [
            ("my-crate/src/a.rs", user.as_str()),
            ("my-crate/src/shared/b.rs", other),
            ("my-crate/src/c.rs", decoy),
        ];
        let source = with_files(&files[..2 + usize::from(has_decoy)])
            .run("show f --target cuda")
            .0;
        assert!(
            source.contains("1.25f") && source.contains("2.75f") && !source.contains("9.5f"),
            "{body}"
        );
    }
}
