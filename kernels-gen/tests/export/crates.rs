//! Sources that are part of a cargo package.

use crate::project::{Project, repository};

/// A package that knows opsmith as `smith`, with more of its manifest.
fn package(config: &str, manifest: &str) -> Project {
    let project = Project::new(&format!("targets = ['cuda']\n{config}"));
    let checkout = repository("").canonicalize().unwrap();
    let manifest = format!(
        "[package]\nname = 'my-ops'\nedition = '2021'\n[workspace]\n\
         [dependencies]\nsmith = {{ package = 'opsmith', path = {checkout:?} }}\n{manifest}"
    );
    let lock = std::fs::read(repository("Cargo.lock")).unwrap();
    project
        .write("Cargo.toml", manifest)
        .write("Cargo.lock", lock);
    project
}

fn op(name: &str, body: &str) -> String {
    format!("#[smith::op(crate = smith)] fn {name}(x: f32) -> f32 {{ {body} }}")
}

const SIZES: [&str; 3] = ["1.25", "2.75", "9.5"];

#[test]
fn names_mean_what_they_do_in_the_library() {
    let sources = "sources = ['src/a.rs', 'src/decoy.rs']";
    let project = package(sources, "[features]\nbig = []");
    project
        .write(
            "src/lib.rs",
            "#![forbid(unsafe_code)] mod a; mod decoy; mod k; mod unlisted;",
        )
        .write("src/a.rs", format!("use crate::k::*; {}", op("f", "x * K")))
        .write("src/decoy.rs", "const K: f32 = 9.5;")
        .write("src/unlisted.rs", op("gelu", "x"))
        .write(
            "src/k.rs",
            "#[cfg(feature = \"big\")] pub const K: f32 = 2.75;
             #[cfg(not(feature = \"big\"))] pub const K: f32 = 1.25;",
        );
    let before = project.files("");
    assert_eq!(project.constants_in("f", &SIZES), ["1.25"]);
    assert_eq!(project.run("list").0.lines().count(), 1);
    let notes = project.notes("show gelu --target cuda");
    assert!(notes.contains("`gelu` is the standard op: the one at src/unlisted.rs:1:"));
    assert!(project.files("") == before);

    project.write("ops.toml", format!("{sources}\nfeatures = ['big']"));
    assert_eq!(project.constants_in("f", &SIZES), ["2.75"]);
    project.write("ops.toml", format!("{sources}\nfeatures = ['huge']"));
    assert!(project.fail("").ends_with("has the feature `huge`"));
}

#[test]
fn a_source_has_the_ops_of_its_modules() {
    let project = package("sources = ['src/lib.rs']", "");
    project
        .write("src/lib.rs", format!("mod x; {}", op("f", "x + 1.25")))
        .write("src/x.rs", op("gelu", "x + 2.75") + &op("f", "x + 9.5"));
    assert_eq!(project.constants_in("gelu", &SIZES), ["2.75"]);
    assert_eq!(project.constants_in("x::f", &SIZES), ["9.5"]);
    assert!(
        project
            .notes("")
            .starts_with("note: `f` is the op at src/lib.rs:1:")
    );
    assert_eq!(
        project.written(),
        "cuda/f_f32.cu cuda/gelu_f32.cu manifest.json"
    );
    assert!(project.read("kernels/cuda/f_f32.cu").contains("1.25f"));
}

#[test]
fn programs_examples_gated_modules_and_strays_are_sources_too() {
    let sources = "['src/part.rs', 'src/gated.rs', 'examples/show.rs', 'extra/stray.rs']";
    let manifest = "[dev-dependencies]\nfastrand = '2'\n[features]\nanother = []\ngpu = []";
    let project = package(&format!("sources = {sources}"), manifest);
    let script = r#"fn main() {
        let out = std::path::Path::new(&std::env::var("OUT_DIR").unwrap()).join("k.rs");
        std::fs::copy("k.txt", out).unwrap();
    }"#;
    let main = r#"//! Docs.
        mod part;
        include!(concat!(env!("OUT_DIR"), "/k.rs"));
        fn main() { panic!("this is never run") }"#;
    project
        .write("build.rs", script)
        .write("k.txt", "const K: f32 = 1.25;")
        .write("src/main.rs", main)
        .write("src/part.rs", op("in_program", "x * crate::K"))
        .write(
            "src/lib.rs",
            "pub const K: f32 = 2.75; #[cfg(feature = \"gpu\")] mod gated;",
        )
        .write("src/gated.rs", op("in_gated", "x * super::K"))
        .write(
            "examples/show.rs",
            op("in_example", "x * my_ops::K") + "fn main() { fastrand::bool(); }",
        )
        .write("extra/stray.rs", op("in_stray", "relu(x) * my_ops::K"))
        .run("");
    for (name, constant) in [
        ("program", "1.25f"),
        ("gated", "2.75f"),
        ("example", "2.75f"),
        ("stray", "2.75f"),
    ] {
        let kernel = project.read(&format!("kernels/cuda/in_{name}_f32.cu"));
        assert!(kernel.contains(constant), "{name}");
    }
    assert_eq!(project.kernels().len(), 4);
    assert_eq!(project.constants_in("show::in_example", &SIZES), ["2.75"]);
}

#[test]
fn a_build_script_is_told_that_its_own_crate_is_not_built_yet() {
    let project = package("sources = ['src/lib.rs']", "");
    project.write("src/lib.rs", op("f", "x"));
    let mut command = project.command("");
    command
        .env("CARGO_MANIFEST_DIR", project.path(""))
        .env("NUM_JOBS", "1");
    let error = String::from_utf8(command.output().unwrap().stderr).unwrap();
    assert!(
        error.contains("move the ops to a crate of their own"),
        "{error}"
    );
}
