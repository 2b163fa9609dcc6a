//! The cache of kernels on disk, from one process to the next.

use crate::common::vector;
use crate::stand_in::{Result, child, fail, folder, stand_in, text, watch};
use opsmith::cudarc::driver::sys::CUresult;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// One op, before and after an edit of its helper.
macro_rules! versions {
    ($($module:ident: $factor:literal),*) => {$(
        mod $module {
            use opsmith::op;

            #[op(helper)]
            fn factor(x: i32) -> i32 {
                x * $factor
            }

            #[op]
            pub fn scale(x: i32) -> i32 {
                factor(x)
            }
        }
    )*};
}

versions!(original: 2, edited: 3);

/// The other tests run this in processes of their own, and read what it prints.
#[test]
fn one_call() -> Result {
    let is = |variant: &str| env::var("VARIANT").is_ok_and(|value| value == variant);
    let device = match is("user") {
        true => opsmith::Cuda::new(0)?,
        false => stand_in!(),
    };
    if is("refused") {
        fail(c"cuModuleLoadData", CUresult::CUDA_ERROR_INVALID_IMAGE);
    }
    let x = vector(&device, &[7_i32])?;
    let (result, calls) = watch(|| match is("edited") {
        true => edited::scale::scale(&x),
        false => original::scale::scale(&x),
    });
    let count = |name: &str| calls.iter().filter(|call| *call == name).count();
    let (compiled, loaded) = (count("nvrtcCreateProgram"), count("cuModuleLoadData"));
    let result = result?.to_vec()?[0];
    println!("<{result}, compiled {compiled}, loaded {loaded}>");
    assert_eq!(result, if is("edited") { 21 } else { 14 });
    Ok(())
}

const MISS: &str = "14, compiled 1, loaded 1";
const HIT: &str = "14, compiled 0, loaded 1";

fn with_cache(cache: impl AsRef<Path>) -> Result<Command> {
    let mut command = child("cache::one_call")?;
    command.env("OPSMITH_CUDA_CACHE", cache.as_ref());
    Ok(command)
}

fn run(command: &mut Command) -> Result<String> {
    let text = text(&command.output()?);
    Ok(text.split(['<', '>']).nth(1).unwrap_or(&text).into())
}

fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}

#[test]
fn a_kernel_is_compiled_again_only_if_its_source_or_compiler_changes() -> Result {
    stand_in!();
    let cache = folder("changes")?.join("new");
    assert_eq!(run(&mut with_cache(&cache)?)?, MISS);
    assert_eq!(
        run(with_cache(&cache)?.env("VARIANT", "edited"))?,
        "21, compiled 1, loaded 1"
    );
    // The stand-in gives NVRTC another version for each planted bug.
    let planted = run(with_cache(&cache)?.env(
        "CUDA_STAND_IN_PLANT",
        "word(a) * word(b)=>word(a) + word(b)",
    ))?;
    assert_eq!(planted, "9, compiled 1, loaded 1");
    assert_eq!(run(&mut with_cache(&cache)?)?, HIT);
    assert_eq!(files(&cache)?.len(), 3);
    Ok(())
}

#[test]
fn a_damaged_entry_never_reaches_the_driver_and_is_replaced() -> Result {
    stand_in!();
    let (cache, other) = (folder("damaged")?, folder("other")?);
    run(&mut with_cache(&cache)?)?;
    run(with_cache(&other)?.env("VARIANT", "edited"))?;
    let entry = &files(&cache)?[0];
    let whole = fs::read(entry)?;
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [
        &flipped,
        &whole[..whole.len() - 1],
        &[],
        &fs::read(&files(&other)?[0])?,
    ] {
        fs::write(entry, damaged)?;
        assert_eq!(run(&mut with_cache(&cache)?)?, MISS);
    }
    assert_eq!(run(&mut with_cache(&cache)?)?, HIT);
    assert_eq!(
        run(with_cache(&cache)?.env("VARIANT", "refused"))?,
        "14, compiled 1, loaded 2"
    );

    fs::remove_file(entry)?;
    fs::create_dir(entry)?;
    assert_eq!(run(&mut with_cache(&cache)?)?, MISS);
    assert_eq!(files(&cache)?.len(), 1, "a temporary file is left");
    Ok(())
}

/// Permissions wouldn't stop a test that runs as root.
#[test]
fn a_cache_that_cannot_be_written_fails_no_call() -> Result {
    stand_in!();
    let file = folder("unwritable")?.join("file");
    fs::write(&file, "")?;
    assert_eq!(run(&mut with_cache(file.join("cache"))?)?, MISS);
    Ok(())
}

#[test]
fn processes_race_on_a_cold_cache() -> Result {
    stand_in!();
    let cache = folder("race")?.join("new");
    let start = |_| Ok(with_cache(&cache)?.stdout(Stdio::piped()).spawn()?);
    for process in (0..4).map(start).collect::<Result<Vec<_>>>()? {
        let output = process.wait_with_output()?;
        assert!(
            output.status.success() && text(&output).contains("<14,"),
            "{}",
            text(&output)
        );
    }
    assert_eq!(files(&cache)?.len(), 1);
    assert_eq!(run(&mut with_cache(&cache)?)?, HIT);
    Ok(())
}

#[test]
fn it_is_in_the_users_cache_folder_unless_it_is_off_or_this_is_a_test() -> Result {
    stand_in!();
    let home = folder("home")?;
    for (setting, variant, is_used) in [
        ("off", "user", false),
        ("OFF ", "user", false),
        ("0", "user", false),
        ("", "test", false),
        ("", "user", true),
    ] {
        let mut command = with_cache(setting)?;
        command.env("XDG_CACHE_HOME", &home).env("VARIANT", variant);
        assert_eq!(run(command.current_dir(&home))?, MISS);
        assert_eq!(files(&home)?.len(), usize::from(is_used));
    }
    assert_eq!(files(&home.join("opsmith/cuda"))?.len(), 1);
    Ok(())
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_put_a_kernel_there() -> Result {
    use std::os::unix::fs::{PermissionsExt, chown};
    stand_in!();
    let home = folder("private")?;
    let cache = home.join("opsmith/cuda");
    let mode = |path: &Path| Ok::<_, std::io::Error>(path.metadata()?.permissions().mode() & 0o777);
    let mut command = with_cache("")?;
    command.env("XDG_CACHE_HOME", &home).env("VARIANT", "user");
    assert_eq!((run(&mut command)?, mode(&cache)?), (MISS.into(), 0o700));

    let entry = &files(&cache)?[0];
    fs::set_permissions(&cache, PermissionsExt::from_mode(0o777))?;
    fs::set_permissions(entry, PermissionsExt::from_mode(0o666))?;
    assert_eq!((run(&mut command)?, mode(&cache)?), (MISS.into(), 0o700));
    match chown(entry, Some(65534), None) {
        Ok(()) => assert_eq!(run(&mut command)?, MISS),
        Err(_) => {
            opsmith::__private::testing::report_skip("another user's kernel, which needs root")
        }
    }
    assert_eq!(run(&mut command)?, HIT);
    Ok(())
}

#[test]
fn the_kernels_used_longest_ago_make_room() -> Result {
    stand_in!();
    let cache = folder("bounded")?;
    let names = [
        "0".repeat(64) + ".kernel",
        "1".repeat(64) + ".kernel",
        "mine.kernel".into(),
    ];
    for (age, name) in (1..4).rev().zip(&names) {
        let file = fs::File::create(cache.join(name))?;
        file.set_len(200 << 20)?;
        file.set_modified(
            std::time::SystemTime::now() - std::time::Duration::from_secs(100 * age),
        )?;
    }
    assert_eq!(run(&mut with_cache(&cache)?)?, MISS);
    assert_eq!(
        names.map(|name| cache.join(name).exists()),
        [false, true, true]
    );
    assert_eq!(run(&mut with_cache(&cache)?)?, HIT);
    Ok(())
}
