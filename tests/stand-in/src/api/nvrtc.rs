//! NVRTC: every call goes to the real one, and each cubin comes back with its PTX attached.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use super::{control, image, report};

/// The environment variable that holds the path of NVIDIA's `libnvrtc.so`.
pub const PATH_VARIABLE: &str = "CUDA_STAND_IN_NVRTC";

/// An `nvrtcProgram`.
pub type Program = *mut c_void;

/// An `nvrtcResult`.
pub type Status = u32;

const SUCCESS: Status = 0;
const INVALID_INPUT: Status = 3;
const INTERNAL_ERROR: Status = 11;

/// Loads NVRTC, after the library of built-ins beside it, which it looks for only by name.
fn load(path: &Path) -> Result<Library, Box<dyn std::error::Error>> {
    let is_builtins = |name: &OsStr| name.as_encoded_bytes().starts_with(b"libnvrtc-builtins.so");
    for entry in path.with_file_name(".").read_dir()?.flatten() {
        if is_builtins(&entry.file_name()) {
            // SAFETY: this is part of NVRTC, whose initializers have no preconditions.
            std::mem::forget(unsafe { Library::new(entry.path()) }?);
        }
    }
    // SAFETY: the variable names NVRTC, whose initializers have no preconditions.
    Ok(unsafe { Library::new(path) }?)
}

/// # Safety
///
/// `F` must be the type of a pointer to NVRTC's function `name`.
unsafe fn real<F: Copy>(name: &str) -> Option<F> {
    static NVRTC: OnceLock<Result<Library, String>> = OnceLock::new();
    let library = NVRTC.get_or_init(|| {
        let path = std::env::var_os(PATH_VARIABLE).ok_or(format!("{PATH_VARIABLE} is not set"))?;
        load(path.as_ref()).map_err(|error| format!("can't load {}: {error:?}", path.display()))
    });
    let function = library.as_ref().map_err(String::clone).and_then(|library| {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let symbol = unsafe { library.get::<F>(name) };
        symbol
            .map(|symbol| *symbol)
            .map_err(|error| error.to_string())
    });
    function
        .inspect_err(|cause| report(&format!("{name}: {cause}")))
        .ok()
}

/// Calls the real function `$name`, or gives `$missing` if it can't be loaded.
macro_rules! call_real {
    ($name:ident($($argument:ident: $type:ty),*) -> $result:ty, else $missing:expr) => {
        // SAFETY: the signature is the one in `nvrtc.h`, and the caller keeps its contract.
        unsafe {
            let function = real::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name));
            function.map_or($missing, |function| function($($argument),*))
        }
    };
}

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        /// Forwarded unchanged.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($argument: $type),*) -> Status {
            call_real!($name($($argument: $type),*) -> Status, else INTERNAL_ERROR)
        }
    )*};
}

forward! {
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcDestroyProgram(program: *mut Program);
    nvrtcAddNameExpression(program: Program, expression: *const c_char);
    nvrtcGetLoweredName(program: Program, expression: *const c_char, name: *mut *const c_char);
    nvrtcGetProgramLogSize(program: Program, size: *mut usize);
    nvrtcGetProgramLog(program: Program, log: *mut u8);
    nvrtcGetPTXSize(program: Program, size: *mut usize);
    nvrtcGetPTX(program: Program, ptx: *mut u8);
}

fn bug() -> String {
    std::env::var("CUDA_STAND_IN_PLANT").unwrap_or_default()
}

/// Whether to stop at the PTX, which is all that the stand-in runs. The assembler takes over half of NVRTC's time.
fn skips_assembler() -> bool {
    std::env::var_os("CUDA_STAND_IN_PTX_ONLY").is_some()
}

/// Forwarded, for a virtual architecture if `CUDA_STAND_IN_PTX_ONLY` is set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcCompileProgram(
    program: Program,
    option_count: c_int,
    mut options: *const *const c_char,
) -> Status {
    let (texts, pointers): (Vec<_>, Vec<_>);
    if skips_assembler() && !options.is_null() {
        let virtualised = |position| {
            // SAFETY: the caller passes so many C strings.
            let option = unsafe { CStr::from_ptr(*options.add(position)) };
            CString::new(option.to_string_lossy().replace("=sm_", "=compute_")).unwrap_or_default()
        };
        texts = (0..option_count.max(0) as usize).map(virtualised).collect();
        pointers = texts.iter().map(|text| text.as_ptr()).collect();
        options = pointers.as_ptr();
    }
    call_real!(nvrtcCompileProgram(program: Program, option_count: c_int, options: *const *const c_char) -> Status, else INTERNAL_ERROR)
}

/// Forwarded, with thousands added to the minor version that depend on the stand-in's settings. So a cache
/// that tells versions apart never gives these cubins to a real driver, or to a run with other settings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Status {
    let status = call_real!(nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Status, else INTERNAL_ERROR);
    if status == SUCCESS {
        let (bug, mut hasher) = (bug(), DefaultHasher::new());
        hasher.write(bug.as_bytes());
        hasher.write_u8(skips_assembler().into());
        let thousands = if bug.is_empty() && !skips_assembler() {
            1
        } else {
            2 + hasher.finish() % 2_000_000
        };
        // SAFETY: NVRTC has just written the number.
        unsafe { *minor += 1000 * thousands as c_int };
    }
    status
}

/// Forwarded, with a bug planted in the source if `CUDA_STAND_IN_PLANT` is `old=>new`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcCreateProgram(
    program: *mut Program,
    source: *const c_char,
    name: *const c_char,
    header_count: c_int,
    headers: *const *const c_char,
    header_names: *const *const c_char,
) -> Status {
    _ = control::called("nvrtcCreateProgram");
    let planted = bug()
        .split_once("=>")
        .filter(|_| !source.is_null())
        .and_then(|(old, new)| {
            // SAFETY: the caller passes a C string.
            let source = unsafe { CStr::from_ptr(source) }.to_string_lossy();
            CString::new(source.replace(old, new)).ok()
        });
    let source = planted.as_ref().map_or(source, |planted| planted.as_ptr());
    call_real!(nvrtcCreateProgram(
        program: *mut Program,
        source: *const c_char,
        name: *const c_char,
        header_count: c_int,
        headers: *const *const c_char,
        header_names: *const *const c_char
    ) -> Status, else INTERNAL_ERROR)
}

/// Forwarded unchanged.
#[unsafe(no_mangle)]
pub extern "C" fn nvrtcGetErrorString(status: Status) -> *const c_char {
    const MISSING: &CStr = c"the stand-in can't load NVRTC";
    call_real!(nvrtcGetErrorString(status: Status) -> *const c_char, else MISSING.as_ptr())
}

/// One of a program's outputs, from the real functions that give its size and its bytes.
///
/// # Safety
///
/// `program` must be null or live, and the names those of such a pair.
unsafe fn output(program: Program, size_name: &str, bytes_name: &str) -> Result<Vec<u8>, Status> {
    type Getter<T> = unsafe extern "C" fn(Program, *mut T) -> Status;
    let check = |status| {
        if status == SUCCESS {
            Ok(())
        } else {
            Err(status)
        }
    };
    let mut size = 0;
    // SAFETY: every function that gives a size has this signature.
    check(unsafe { real::<Getter<usize>>(size_name).ok_or(INTERNAL_ERROR)?(program, &mut size) })?;
    let mut bytes = vec![0; size];
    // SAFETY: every function that gives bytes has this signature, and writes `size` of them.
    check(unsafe {
        real::<Getter<u8>>(bytes_name).ok_or(INTERNAL_ERROR)?(program, bytes.as_mut_ptr())
    })?;
    Ok(bytes)
}

/// Passes a program's cubin, with its PTX attached, to `deliver` unless `destination` is null.
///
/// # Safety
///
/// `program` must be null or live.
unsafe fn with_image<T>(
    program: Program,
    destination: *mut T,
    deliver: impl FnOnce(&[u8]),
) -> Status {
    // SAFETY: the caller vouches for the program, and the names are pairs.
    let (cubin, ptx) = unsafe {
        (
            output(program, "nvrtcGetCUBINSize", "nvrtcGetCUBIN"),
            output(program, "nvrtcGetPTXSize", "nvrtcGetPTX"),
        )
    };
    match (cubin, ptx) {
        (Err(status), _) | (_, Err(status)) => status,
        _ if destination.is_null() => INVALID_INPUT,
        (Ok(cubin), Ok(ptx)) => {
            let cubin = if skips_assembler() {
                image::empty_cubin()
            } else {
                cubin
            };
            deliver(&image::attach_ptx(cubin, &ptx));
            SUCCESS
        }
    }
}

/// Gives the size of what [`nvrtcGetCUBIN`] gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcGetCUBINSize(program: Program, size: *mut usize) -> Status {
    // SAFETY: the caller promises a live program and room for the size.
    unsafe { with_image(program, size, |image| size.write(image.len())) }
}

/// Gives the real cubin with its PTX attached.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nvrtcGetCUBIN(program: Program, cubin: *mut u8) -> Status {
    // SAFETY: the caller promises a live program and as much room as `nvrtcGetCUBINSize` gave.
    unsafe {
        with_image(program, cubin, |image| {
            cubin.copy_from(image.as_ptr(), image.len())
        })
    }
}
