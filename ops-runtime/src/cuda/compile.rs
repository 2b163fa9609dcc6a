//! Finds an NVRTC that suits the GPU and its driver, and compiles kernels with it.

use super::disk::Entry;
use super::driver::{self, Function, Module};
use super::library::NVRTC_NAMES;
use super::nvrtc::{Image, Nvrtc};
use crate::Result;
use crate::error::{Cause, During, Outcome};

/// These keep IEEE arithmetic, and so the CPU's bits.
const OPTIONS: &str = "--std=c++17 --fmad=false --ftz=false --prec-div=true --prec-sqrt=true";

/// A kernel that shows whether NVRTC is whole, and whether the driver takes what it makes.
const PROBE: &str = "extern \"C\" __global__ void probe() {}";

/// Each major version of NVRTC from the newest, with the lowest architecture that it knows, and its wheel.
const RELEASES: [(i32, i32, &str); 3] = [
    (13, 75, "nvidia-cuda-nvrtc"),
    (12, 50, "nvidia-cuda-nvrtc-cu12"),
    (11, 35, "nvidia-cuda-nvrtc-cu11"),
];

pub(super) struct Compiler {
    nvrtc: Nvrtc,
    /// As in 90.
    architecture: i32,
    image: Image,
}

impl Compiler {
    /// The first NVRTC whose kernels load on the current context, whose GPU has this architecture.
    pub fn find(gpu: i32) -> Outcome<Self> {
        let driver = driver::version()?;
        let mut refusals = Vec::new();
        for nvrtc in Nvrtc::installed() {
            match nvrtc.and_then(|nvrtc| Self::try_with(nvrtc, gpu, driver)) {
                Ok(compiler) => return Ok(compiler),
                Err(cause) => refusals.push(cause.to_string()),
            }
        }
        // One library may have two names.
        refusals.dedup();
        if refusals.is_empty() {
            let names = NVRTC_NAMES.join(", ");
            refusals.push(format!("NVRTC was not found (tried {names})"));
        }
        let (refusals, cure) = (refusals.join(". "), cure(gpu, driver));
        Err(Cause::device(format!("{refusals}. {cure}")))
    }

    fn try_with(nvrtc: Nvrtc, gpu: i32, driver: (i32, i32)) -> Outcome<Self> {
        // Within a major version, a driver takes machine code from a newer NVRTC, though not its PTX.
        if nvrtc.version.0 > driver.0 {
            return Err(Cause::device(format!("{nvrtc} is too new for the driver")));
        }
        let known = nvrtc.architectures.iter().copied();
        let nearest = known.filter(|&known| known <= gpu).max();
        let architecture =
            nearest.ok_or_else(|| Cause::device(format!("{nvrtc} is too new for the GPU")))?;
        let compiler = Self {
            nvrtc,
            architecture,
            // The driver compiles PTX for any later GPU.
            image: if architecture == gpu {
                Image::Cubin
            } else {
                Image::Ptx
            },
        };
        // SAFETY: the image is whole, as NVRTC made it.
        unsafe { Module::load(&compiler.compile(PROBE)?) }?.function("probe")?;
        Ok(compiler)
    }

    /// Loads a kernel into the current context, from the cache on disk if it is there.
    pub fn load(&self, source: &str, entry_point: &str) -> Outcome<Function> {
        let entry = Entry::of(&format!("{}\n{}\n{source}", self.nvrtc, self.options()));
        // SAFETY: the image is whole, as NVRTC made it: an entry on disk has passed its checksum.
        let load = |image: Vec<u8>| unsafe { Module::load(&image) };
        if let Some(Ok(module)) = entry.as_ref().and_then(Entry::read).map(load) {
            return module.function(entry_point);
        }
        let image = self.compile(source)?;
        // A cache that can't be written costs only the time to compile again.
        let _ = entry.map(|entry| entry.write(&image));
        load(image)?.function(entry_point)
    }

    fn compile(&self, source: &str) -> Outcome<Vec<u8>> {
        self.nvrtc.compile(source, &self.options(), self.image)
    }

    fn options(&self) -> String {
        let kind = match self.image {
            Image::Cubin => "sm",
            Image::Ptx => "compute",
        };
        // It leaves out declarations that no kernel needs, and that take a sixth of the time. Early 12s lack it.
        let minimal = if self.nvrtc.version.0 >= 13 {
            " -minimal"
        } else {
            ""
        };
        format!(
            "{OPTIONS}{minimal} -w --gpu-architecture={kind}_{}",
            self.architecture
        )
    }
}

/// What to install.
fn cure(gpu: i32, (major, minor): (i32, i32)) -> String {
    let setup = format!("The GPU is sm_{gpu}, and the driver is for CUDA {major}.{minor}");
    let mut releases = RELEASES.iter();
    match releases.find(|&&(version, lowest, _)| version <= major && lowest <= gpu) {
        Some((version, _, wheel)) => format!(
            "{setup}: install NVRTC {version}, from the CUDA toolkit or NVIDIA's wheel `{wheel}`, and put its folder on the library path"
        ),
        None => format!("{setup}: opsmith needs sm_35 or later, and CUDA 11.4 or later"),
    }
}

/// Compiles `source` with the first NVRTC, as a kernel would be for a GPU of this architecture, such as 90.
pub fn compile_cubin(source: &str, architecture: i32) -> Result<Vec<u8>> {
    let missing = Err(Cause::device("NVRTC was not found".into()));
    let compiler = Nvrtc::installed()
        .next()
        .unwrap_or(missing)
        .map(|nvrtc| Compiler {
            nvrtc,
            architecture,
            image: Image::Cubin,
        });
    (compiler.and_then(|compiler| compiler.compile(source))).during("compile_cubin")
}

/// The NVRTC that a device has found, what it compiles to, and the driver's version.
pub fn describe(device: &super::Cuda) -> Result<String> {
    let Compiler { nvrtc, image, .. } = &device.context.compiler;
    let (major, minor) = driver::version().during("describe")?;
    let through = if *image == Image::Ptx {
        ", through PTX"
    } else {
        ""
    };
    Ok(format!(
        "a driver for CUDA {major}.{minor}, and {nvrtc}{through}"
    ))
}
