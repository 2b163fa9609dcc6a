//! What a run may change, and what it must leave alone.

use crate::project::Project;
use std::fs;

const BOTH: &str = "ops = ['relu', 'neg']\ntargets = ['cuda', 'msl']";
const ONE: &str = "ops = ['relu']\ntargets = ['cuda']";

fn generated() -> Project {
    let project = Project::new(BOTH);
    project.run("");
    project
}

#[test]
fn check_names_each_stale_file() {
    assert!(
        Project::new(ONE)
            .fail("--check")
            .contains("missing: kernels/cuda/relu_f32.cu")
    );
    let project = generated();
    let relu = project.read("kernels/cuda/relu_f32.cu");
    project.write("kernels/cuda/relu_f32.cu", relu.replace('\n', "\r\n"));
    assert_eq!(
        project.run("--check").0,
        "kernels is up to date, with 4 kernels\n"
    );

    project.write("kernels/cuda/relu_f32.cu", relu + "// edited\n");
    project.write("ops.toml", "ops = ['relu', 'abs']\ntargets = ['cuda']");
    assert_eq!(
        project.fail("--check"),
        "kernels is stale: run kernels-gen
  unwanted: kernels/cuda/neg_f32.cu
  unwanted: kernels/msl/neg_f32.metal
  unwanted: kernels/msl/relu_f32.metal
  missing: kernels/cuda/abs_f32.cu
  changed: kernels/cuda/relu_f32.cu
  changed: kernels/manifest.json"
    );
    assert_eq!(
        project.run("").0,
        "kernels has 2 kernels (3 files written, 3 removed)\n"
    );
    project.run("--check");
    assert!(!project.path("kernels/msl").exists());
}

#[test]
fn a_file_that_is_right_is_not_touched() {
    let project = generated();
    let relu = project.path("kernels/cuda/relu_f32.cu");
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    fs::File::options()
        .write(true)
        .open(&relu)
        .unwrap()
        .set_modified(long_ago)
        .unwrap();
    project.write("ops.toml", ONE).run("");
    assert_eq!(relu.metadata().unwrap().modified().unwrap(), long_ago);
}

#[test]
fn the_users_files_outlast_a_run_whatever_the_manifest_says() {
    let project = generated();
    let manifest = project
        .read("kernels/manifest.json")
        .replace("cuda/neg_f32.cu", "../outside.cu")
        .replace("msl/neg_f32.metal", "cuda/mine.cu");
    project
        .write("kernels/manifest.json", manifest)
        .write("outside.cu", "outside")
        .write("kernels/cuda/mine.cu", "mine");
    project
        .write(
            "kernels/msl/copy_f32.metal",
            project.read("kernels/msl/neg_f32.metal"),
        )
        .write("kernels/notes.txt", "notes");
    project.write("ops.toml", ONE).run("");
    assert_eq!(
        project.written(),
        "cuda/mine.cu cuda/relu_f32.cu manifest.json msl/copy_f32.metal notes.txt"
    );
    assert_eq!(project.read("outside.cu"), "outside");
}

#[test]
fn a_file_that_is_not_its_own_is_never_replaced() {
    for (path, content, reason) in [
        (
            "kernels/cuda/relu_f32.cu",
            "// Mine.",
            "kernels-gen didn't write it",
        ),
        (
            "kernels/manifest.json",
            r#"{"generator": "another", "version": 1}"#,
            "kernels-gen didn't write it",
        ),
        (
            "kernels/manifest.json",
            r#"{"generator": "opsmith kernels-gen", "version": 2}"#,
            "it has version 2",
        ),
        ("kernels/cuda", "", "it is a link or a file"),
    ] {
        let error = Project::new(ONE).write(path, content).fail("");
        assert!(
            error.starts_with(&format!("{path} is in the way, and {reason}")),
            "{error}"
        );
    }
}

#[cfg(unix)]
#[test]
fn links_never_lead_out_of_the_folder() {
    use std::os::unix::fs::symlink;
    let linked = |path: &str| {
        let project = generated();
        let (link, moved) = (project.path(path), project.path("elsewhere"));
        fs::rename(&link, &moved).unwrap();
        symlink(moved, link).unwrap();
        project
    };
    for path in [
        "kernels/cuda",
        "kernels/cuda/relu_f32.cu",
        "kernels/manifest.json",
    ] {
        let error = linked(path).write("ops.toml", ONE).fail("");
        assert!(
            error.starts_with(&format!("{path} is in the way")),
            "{error}"
        );
    }
    // What a link leads to would be stale, if it were within the folder.
    let project = linked("kernels/msl");
    project.write("ops.toml", ONE).run("");
    assert_eq!(project.files("elsewhere").len(), 2);

    let project = generated();
    let manifest = project.read("kernels/manifest.json");
    fs::hard_link(
        project.path("kernels/manifest.json"),
        project.path("twin.json"),
    )
    .unwrap();
    project.write("ops.toml", ONE).run("");
    assert_eq!(project.read("twin.json"), manifest);
}

/// The name is too long for a file, which shows only after the stale files have been moved away.
#[test]
fn a_run_that_fails_halfway_puts_everything_back() {
    let project = generated();
    project.write(
        "ops.rs",
        format!(
            "#[op] fn a(x: f32) -> f32 {{ x }} #[op] fn {}(x: f32) -> f32 {{ x }}",
            "z".repeat(300)
        ),
    );
    let error = project
        .write("ops.toml", "sources = ['ops.rs']\ntargets = ['wgsl']")
        .fail("");
    assert!(
        error.starts_with("can't change kernels/wgsl/zzz"),
        "{error}"
    );
    project.write("ops.toml", BOTH).run("--check");
}

/// Many kernels that are quick to print, and the same but for one dtype.
const MANY: [&str; 2] = [
    "dtypes = ['i8', 'i16', 'i32', 'i64']\ntargets = ['cuda', 'msl']",
    "dtypes = ['u8', 'u16', 'u32', 'i64']\ntargets = ['cuda', 'msl']",
];

#[test]
fn runs_that_share_a_folder_take_turns() {
    let project = Project::new("");
    for config in MANY.repeat(3) {
        project.write("ops.toml", config);
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| project.run(""));
            }
        });
        project.run("--check");
    }
}

#[test]
fn a_run_that_is_killed_leaves_no_wrong_manifest() {
    let project = Project::new(MANY[0]);
    project.run("");
    let first = project.path(&format!(
        "kernels/{}",
        project.kernels()[0]["file"].as_str().unwrap()
    ));
    let mut was_cut_short = false;
    for _ in 0..20 {
        let mut command = project.write("ops.toml", MANY[1]).command("");
        let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
        while first.exists() && child.try_wait().unwrap().is_none() {}
        child.kill().unwrap();
        child.wait().unwrap();
        was_cut_short = project.written().contains(".kernels-gen-");
        if project.path("kernels/manifest.json").exists() {
            let is_there = |file: &str| project.path(&format!("kernels/{file}")).exists();
            assert!(
                project
                    .kernels()
                    .iter()
                    .all(|kernel| is_there(kernel["file"].as_str().unwrap()))
            );
        }
        project.write("ops.toml", MANY[0]).run("");
        assert!(!project.written().contains(".kernels-gen-"));
        if was_cut_short {
            break;
        }
    }
    assert!(was_cut_short, "no run was killed in time");
}
