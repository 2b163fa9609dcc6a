//! Each pairing of a GPU, a driver and NVRTC either works, or fails in `Cuda::new` with what to install.

use crate::stand_in::{Result, child, folder, stand_in, text};
use opsmith::__private::testing::describe_cuda;
use opsmith::prelude::*;
use opsmith::{Cuda, F8E4M3, F8E5M2};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// It knows sm_50 to sm_90.
const TWELVE: &str = "12.4.127";
/// It knows sm_75 to sm_121.
const THIRTEEN: &str = "13.0.88";

/// The other tests run this in processes of their own, and read what it prints.
#[test]
fn one_start() -> Result {
    if std::env::var_os("CUDA_STAND_IN_GPU").is_none() {
        stand_in!();
    }
    let device = match Cuda::new(0) {
        Ok(device) => device,
        Err(error) => {
            println!("refused: {error}");
            return Ok(());
        }
    };
    let values = (0..200).map(|position| bf16::from_f32(position as f32 / 30.0));
    let x = Tensor::from_vec(values.collect(), [2, 100])?;
    let found = x.to_device(&device)?.gelu()?.softmax(-1)?;
    assert_eq!(found.to_vec()?, x.gelu()?.softmax(-1)?.to_vec()?);
    // These have an instruction from sm_89 on. The numbers are every tie of either format, and their neighbours.
    let ties = (0..=u16::MAX).step_by(8).map(|top| u32::from(top) << 16);
    let bits = ties.flat_map(|bits| [bits.wrapping_sub(1), bits, bits + 1]);
    let y = Tensor::from_vec(bits.map(f32::from_bits).collect(), [3 << 13])?;
    let uploaded = y.to_device(&device)?;
    macro_rules! check {
        ($($ty:ident)*) => {$(
            let codes = |x: Vec<$ty>| Vec::from_iter(x.iter().map($ty::to_bits));
            assert!(codes(uploaded.cast()?.to_vec()?) == codes(y.cast()?.to_vec()?));
        )*};
    }
    check!(F8E4M3 F8E5M2);
    println!("works with {}", describe_cuda(&device)?);
    Ok(())
}

fn nvrtc(version: &str) -> Result<PathBuf> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/nvrtc");
    let output = Command::new(script).arg(version).output()?;
    assert!(output.status.success(), "{}", text(&output));
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn stand_in_library() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("target/devices/lib/libcuda.so")
}

/// What is installed.
struct Machine<'m> {
    gpu: u32,
    driver: u32,
    /// The version that the stand-in forwards to.
    nvrtc: &'m str,
    /// What is on the library path beside the driver, or instead of it.
    libraries: &'m [(&'m str, &'m Path)],
}

impl Machine<'_> {
    #[track_caller]
    fn assert_says(&self, phrases: &[&str]) -> Result {
        let folder = folder(&format!("{:?}", std::thread::current().id()))?;
        for (name, target) in self.libraries {
            symlink(target, folder.join(name))?;
        }
        if !folder.join("libcuda.so").exists() {
            symlink(stand_in_library(), folder.join("libcuda.so"))?;
        }
        let output = child("start_up::one_start")?
            .env("LD_LIBRARY_PATH", &folder)
            .env("CUDA_STAND_IN_GPU", self.gpu.to_string())
            .env("CUDA_STAND_IN_DRIVER", self.driver.to_string())
            .env("CUDA_STAND_IN_NVRTC", nvrtc(self.nvrtc)?)
            .env("OPSMITH_CUDA_CACHE", "off")
            .output()?;
        let (printed, gpu, driver) = (text(&output), self.gpu, self.driver);
        assert!(
            output.status.success() && phrases.iter().all(|phrase| printed.contains(phrase)),
            "sm_{gpu} with the driver {driver} and NVRTC {} doesn't say {phrases:?}: {printed}",
            self.nvrtc
        );
        Ok(())
    }
}

#[test]
fn every_pairing_works_or_says_what_to_install() -> Result {
    stand_in!();
    const NEEDS_12: &str =
        "install NVRTC 12, from the CUDA toolkit or NVIDIA's wheel `nvidia-cuda-nvrtc-cu12`";
    let pairings: [(u32, u32, &str, &[&str]); 14] = [
        (75, 13_000, THIRTEEN, &["works with", "NVRTC 13"]),
        (89, 12_040, TWELVE, &["works with"]),
        (90, 13_000, TWELVE, &["works with", "NVRTC 12"]),
        // The driver is older than NVRTC, but of its major version.
        (86, 12_000, TWELVE, &["works with a driver for CUDA 12.0"]),
        (52, 12_040, TWELVE, &["works with"]),
        (70, 13_000, TWELVE, &["works with"]),
        // NVRTC is older than the GPU.
        (120, 12_080, TWELVE, &["works with", "through PTX"]),
        (
            100,
            12_020,
            TWELVE,
            &["refused", "UNSUPPORTED_PTX_VERSION", "Update the driver"],
        ),
        (
            52,
            13_000,
            THIRTEEN,
            &["refused", "too new for the GPU", NEEDS_12],
        ),
        (
            70,
            13_000,
            THIRTEEN,
            &["refused", "too new for the GPU", NEEDS_12],
        ),
        (
            90,
            12_080,
            THIRTEEN,
            &["refused", "too new for the driver", NEEDS_12],
        ),
        (
            80,
            11_040,
            TWELVE,
            &["refused", "too new for the driver", "install NVRTC 11"],
        ),
        (37, 11_040, TWELVE, &["refused", "`nvidia-cuda-nvrtc-cu11`"]),
        (30, 11_040, TWELVE, &["refused", "needs sm_35 or later"]),
    ];
    for (gpu, driver, nvrtc, phrases) in pairings {
        let libraries = &[("libnvrtc.so", &*stand_in_library())];
        let machine = Machine {
            gpu,
            driver,
            nvrtc,
            libraries,
        };
        machine.assert_says(phrases)?;
    }
    Ok(())
}

/// An H100 with the newest driver.
fn with<'m>(libraries: &'m [(&'m str, &'m Path)]) -> Machine<'m> {
    Machine {
        gpu: 90,
        driver: 13_000,
        nvrtc: TWELVE,
        libraries,
    }
}

#[test]
fn nvrtc_is_found_under_the_name_of_each_version() -> Result {
    stand_in!();
    for name in ["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"] {
        with(&[(name, &stand_in_library())]).assert_says(&["works with"])?;
    }
    Ok(())
}

#[test]
fn an_nvrtc_that_does_not_suit_is_passed_over_for_one_that_does() -> Result {
    stand_in!();
    let (newer, older) = (nvrtc(THIRTEEN)?, stand_in_library());
    let libraries = [("libnvrtc.so.13", &*newer), ("libnvrtc.so.12", &older)];
    let machine = Machine {
        gpu: 61,
        ..with(&libraries)
    };
    machine.assert_says(&["works with", "NVRTC 12"])
}

#[test]
fn a_library_that_is_not_whole() -> Result {
    stand_in!();
    let alone = nvrtc(TWELVE)?;
    with(&[("libnvrtc.so", &alone)])
        .assert_says(&["refused", "`nvrtc-builtins` on the library path"])?;
    let neither = alone.with_file_name("libnvrtc-builtins.so.12.4");
    with(&[("libnvrtc.so", &neither)]).assert_says(&[
        "refused",
        "NVRTC is too old, as it has no `nvrtcVersion`: install",
    ])?;
    with(&[("libcuda.so", &neither)]).assert_says(&[
        "refused",
        "the CUDA driver is too old, as it has no `cuInit`: install",
    ])
}
