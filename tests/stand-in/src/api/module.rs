//! Loading modules and launching kernels.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use super::context::{Context, current_context};
use super::control::annotate;
use super::graph::refuse_on_capturing_thread;
use super::handles::Handles;
use super::image::{self, Image};
use super::stream::Stream;
use super::{Handle, Out, entry_point, put};
use crate::setup;
use crate::{Code, Kernel, Launch, Module, Result};

static MODULES: Handles<(Arc<Module>, Arc<Context>)> = Handles::new("module");
static FUNCTIONS: Handles<(Kernel, Arc<Context>)> = Handles::new("function");

/// A driver takes machine code of its own major version, but no PTX that is newer than itself.
fn check_version(ptx: &str, is_compiled_here: bool) -> Result {
    let mut lines = ptx.lines();
    let version = lines.find_map(|line| line.strip_prefix(".version ")?.trim().split_once('.'));
    let [major, minor] =
        <[&str; 2]>::from(version.unwrap_or_default()).map(|n| n.parse().unwrap_or(0));
    // PTX 8.4 came with CUDA 12.4, and no PTX came before the CUDA of its minor version.
    let needed = 1000 * (major + 4) + if is_compiled_here { 10 * minor } else { 0 };
    match (needed <= setup::driver_version(), is_compiled_here) {
        (true, _) => Ok(()),
        (false, true) => {
            Err(Code::UnsupportedPtxVersion.because("the PTX is newer than the driver"))
        }
        (false, false) => Err(Code::InvalidImage.because("the cubin is newer than the driver")),
    }
}

/// Loads PTX text, or a cubin from [`super::nvrtc::nvrtcGetCUBIN`].
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleLoadData(module: Out<Handle>, image: *const u8) -> Code {
    entry_point("cuModuleLoadData", || {
        let context = current_context()?;
        refuse_on_capturing_thread(&context)?;
        if image.is_null() {
            return Err(Code::InvalidValue.because("the image is null"));
        }
        // SAFETY: the caller promises a cubin or a C string.
        let image = unsafe { image::read(image) }?;
        let (Image::Ptx(ptx) | Image::Cubin { ptx }) = image;
        let text = ptx.to_str().ok().filter(|text| text.contains(".target"));
        let text =
            text.ok_or_else(|| Code::InvalidImage.because("the image is neither a cubin nor PTX"))?;
        check_version(text, matches!(image, Image::Ptx(_)))?;
        let loaded = Module::load(context.device, text)?;
        // PTX suits any later device, but machine code only its own.
        if matches!(image, Image::Cubin { .. }) && loaded.architecture != setup::architecture() {
            let cause = format!(
                "the cubin is for sm_{}, the device sm_{}",
                loaded.architecture,
                setup::architecture()
            );
            return Err(Code::NoBinaryForGpu.because(cause));
        }
        put(module, MODULES.insert((loaded, context)))
    })
}

/// Unloads a module, after which its functions are invalid.
#[unsafe(no_mangle)]
pub extern "C" fn cuModuleUnload(module: Handle) -> Code {
    entry_point("cuModuleUnload", || {
        current_context()?;
        let (module, _) = MODULES.remove(module)?;
        FUNCTIONS.retain(|(kernel, _)| !Arc::ptr_eq(&kernel.module, &module));
        Ok(())
    })
}

/// Finds a kernel by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuModuleGetFunction(
    function: Out<Handle>,
    module: Handle,
    name: *const c_char,
) -> Code {
    entry_point("cuModuleGetFunction", || {
        if name.is_null() {
            return Err(Code::InvalidValue.because("the name is null"));
        }
        // SAFETY: the caller promises a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        let (module, context) = MODULES.get(module)?;
        put(function, FUNCTIONS.insert((module.kernel(&name)?, context)))
    })
}

/// Runs a kernel to its end. A fault is this call's error, unless the context defers faults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    arguments: *const *const u8,
    extra: *const *const c_void,
) -> Code {
    entry_point("cuLaunchKernel", || {
        let stream = Stream::find(stream)?;
        let (kernel, owner) = FUNCTIONS.get(function)?;
        stream.context.require_own(&owner, "function")?;
        annotate(kernel.name());
        if !extra.is_null() {
            return Err(Code::NotSupported.because("arguments in `extra` are not supported"));
        }
        if arguments.is_null() && kernel.parameter_sizes().next().is_some() {
            return Err(Code::InvalidValue.because("the arguments are null"));
        }
        let arguments = kernel.parameter_sizes().enumerate().map(|(index, size)| {
            // SAFETY: the caller promises a pointer for each parameter, to a value of its size.
            // Any padding in the value is only copied.
            unsafe { std::slice::from_raw_parts(*arguments.add(index), size) }.to_vec()
        });
        let arguments: Vec<_> = arguments.collect();
        let defaults = Launch::default();
        let launch = Launch {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            dynamic_shared_bytes,
            max_steps: count("CUDA_STAND_IN_MAX_STEPS", defaults.max_steps)?,
            race_bytes: count("CUDA_STAND_IN_RACE_BYTES", defaults.race_bytes)?,
        };
        stream.queue(move || {
            let arguments: Vec<_> = arguments.iter().map(Vec::as_slice).collect();
            kernel.launch(&launch, &arguments)
        })
    })
}

fn count<T: std::str::FromStr>(variable: &str, default: T) -> Result<T> {
    let Ok(text) = std::env::var(variable) else {
        return Ok(default);
    };
    text.parse()
        .map_err(|_| Code::InvalidValue.because(format!("{variable} is `{text}`, not a count")))
}
