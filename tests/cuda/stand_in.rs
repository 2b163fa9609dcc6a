//! The stand-in driver's controls, and tests in processes of their own.

use opsmith::__private::testing::{cuda, report_skip};
use opsmith::Cuda;
use opsmith::cudarc::driver::sys::{self, CUresult};
use opsmith::cudarc::driver::{CudaContext, CudaStream, result};
use std::ffi::{CStr, c_char};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::{Arc, Once};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Gives a device on the stand-in, or else ends the test, saying that it is skipped.
macro_rules! stand_in {
    () => {
        match crate::stand_in::device() {
            Some(device) => device,
            None => return Ok(()),
        }
    };
}
pub(crate) use stand_in;

pub fn device() -> Option<Cuda> {
    static SAID: Once = Once::new();
    let device = cuda()?;
    if std::env::var_os("CUDA_STAND_IN_NVRTC").is_none() {
        SAID.call_once(|| report_skip("the checks on CUDA that need tests/with-devices"));
        return None;
    }
    Some(device)
}

/// # Safety
/// `F` is the type of a pointer to the stand-in's function `name`.
unsafe fn control<F>(name: &CStr) -> F {
    // SAFETY: the library is already loaded, and the caller vouches for the type.
    unsafe {
        let library = libc::dlopen(c"libcuda.so".as_ptr(), libc::RTLD_NOW);
        let function = libc::dlsym(library, name.as_ptr());
        assert!(!function.is_null(), "the driver has no {name:?}");
        std::mem::transmute_copy(&function)
    }
}

/// What `body` gives, and the calls that it makes, but for those that select a context.
pub fn watch<R>(body: impl FnOnce() -> R) -> (R, Vec<String>) {
    let mut log = vec![0_u8; 1 << 16];
    // SAFETY: these are the functions' types, and the buffer has this length.
    let (result, length) = unsafe {
        control::<extern "C" fn()>(c"standInWatch")();
        let result = body();
        let calls = control::<unsafe extern "C" fn(*mut u8, usize) -> usize>(c"standInCalls");
        (result, calls(log.as_mut_ptr(), log.len()))
    };
    let calls = std::str::from_utf8(&log[..length]).unwrap().lines();
    let calls = calls.filter(|call| !call.ends_with("Current"));
    (result, calls.map(String::from).collect())
}

/// Makes this thread's next call of `function` fail.
pub fn fail(function: &CStr, code: CUresult) {
    // SAFETY: this is its type, and the name is a C string.
    unsafe {
        control::<unsafe extern "C" fn(*const c_char, u32)>(c"standInFail")(
            function.as_ptr(),
            code as u32,
        )
    }
}

/// A context that no other test shares. It defers faults, and refuses unordered uses of memory.
pub fn own_context() -> Result<Arc<CudaContext>> {
    let (device, mut context) = (result::device::get(0)?, std::ptr::null_mut());
    // SAFETY: these are the functions' types, and cudarc is given the only handle on the context.
    unsafe {
        type Create = unsafe extern "C" fn(*mut sys::CUcontext, usize, u32, i32) -> CUresult;
        control::<Create>(c"cuCtxCreate_v4")(&mut context, 0, 0, device).result()?;
        for switch in [c"standInDeferFaults", c"standInCheckOrder"] {
            control::<extern "C" fn() -> CUresult>(switch)().result()?;
        }
        Ok(CudaContext::from_raw_context(0, device, context)?)
    }
}

/// A new stream of `context`, and a device on it.
pub fn on_new_stream(context: &Arc<CudaContext>) -> Result<(Arc<CudaStream>, Cuda)> {
    let stream = context.new_stream()?;
    Ok((stream.clone(), Cuda::from_stream(stream)?))
}

/// An empty folder.
pub fn folder(name: &str) -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("cuda")
        .join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// A command that runs one of this program's tests.
pub fn child(test: &str) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args([test, "--exact", "--nocapture"]);
    Ok(command)
}

pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
pub fn assert_says<T>(result: std::result::Result<T, impl ToString>, phrases: &[&str]) {
    let error = result.err().expect("it should fail").to_string();
    for phrase in phrases {
        assert!(error.contains(phrase), "`{phrase}` is not in: {error}");
    }
}
