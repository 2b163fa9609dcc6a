//! The calls into one NVRTC. cudarc would look only for that of the machine that built it, and never try a second.

use super::library;
use crate::error::{Cause, Outcome};
use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

type Status = c_int;
type Program = *mut c_void;
type Texts = *const *const c_char;

const SUCCESS: Status = 0;
const BUILTIN_OPERATION_FAILURE: Status = 7;

/// What a compilation gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Image {
    Cubin,
    Ptx,
}

/// The functions that give the size and the bytes of one of a program's outputs.
#[derive(Clone, Copy)]
struct Output {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    bytes: unsafe extern "C" fn(Program, *mut u8) -> Status,
}

pub(super) struct Nvrtc {
    pub version: (i32, i32),
    /// As in 90, from the lowest.
    pub architectures: Vec<i32>,
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Texts,
        Texts,
    ) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, Texts) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    log: Output,
    cubin: Output,
    ptx: Output,
}

impl Nvrtc {
    /// Each that is installed, in the order of preference. It is loaded only when its turn comes.
    pub fn installed() -> impl Iterator<Item = Outcome<Self>> {
        let libraries = library::NVRTC_NAMES
            .iter()
            .filter_map(|name| library::open(name));
        // Unloading it isn't safe once it has made thread-local state.
        libraries.map(|library| Self::of(Box::leak(Box::new(library))))
    }

    fn of(library: &'static Library) -> Outcome<Self> {
        type Ask = unsafe extern "C" fn(*mut c_int) -> Status;
        type AskVersion = unsafe extern "C" fn(*mut c_int, *mut c_int) -> Status;
        macro_rules! function {
            ($name:expr) => {
                library::function(library, "NVRTC", $name)?
            };
        }
        // SAFETY: the types are those in `nvrtc.h`, and each question is given room for its answer.
        unsafe {
            let output = |name: &str| {
                Outcome::Ok(Output {
                    size: function!(&format!("nvrtcGet{name}Size")),
                    bytes: function!(&format!("nvrtcGet{name}")),
                })
            };
            let ask_version: AskVersion = function!("nvrtcVersion");
            let ask_count: Ask = function!("nvrtcGetNumSupportedArchs");
            let ask_architectures: Ask = function!("nvrtcGetSupportedArchs");
            let (mut version, mut count) = ((0, 0), 0);
            check(ask_version(&mut version.0, &mut version.1))?;
            check(ask_count(&mut count))?;
            let mut architectures = vec![0; count.max(0) as usize];
            check(ask_architectures(architectures.as_mut_ptr()))?;
            Ok(Self {
                version,
                architectures,
                create: function!("nvrtcCreateProgram"),
                compile: function!("nvrtcCompileProgram"),
                destroy: function!("nvrtcDestroyProgram"),
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
            })
        }
    }

    /// The `options` are separated by spaces. PTX ends in a NUL.
    pub fn compile(&self, source: &str, options: &str, image: Image) -> Outcome<Vec<u8>> {
        let text = |text: &str| CString::new(text).expect("generated text has no NUL");
        let (source, options) = (text(source), Vec::from_iter(options.split(' ').map(text)));
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let (name, mut program) = (c"opsmith.cu".as_ptr(), null_mut());
        // SAFETY: the texts outlive the program, which isn't used once it is destroyed.
        unsafe {
            check((self.create)(
                &mut program,
                source.as_ptr(),
                name,
                0,
                null(),
                null(),
            ))?;
            let status = (self.compile)(program, options.len() as c_int, options.as_ptr());
            let result = match (status, image) {
                (SUCCESS, Image::Cubin) => self.cubin.read(program),
                (SUCCESS, Image::Ptx) => self.ptx.read(program),
                _ => (self.log.read(program)).and_then(|log| Err(self.failure(status, &log))),
            };
            (self.destroy)(&mut program);
            result
        }
    }

    fn failure(&self, status: Status, log: &[u8]) -> Cause {
        let cure = match status {
            BUILTIN_OPERATION_FAILURE => "Put its library `nvrtc-builtins` on the library path too",
            _ => "Try a newer NVRTC, and if that fails too, report this to opsmith",
        };
        let log = CStr::from_bytes_until_nul(log).unwrap_or_default();
        Cause::device(format!(
            "{self} couldn't compile a kernel (error {status}). {cure}\n{}",
            log.to_string_lossy()
        ))
    }
}

impl std::fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "NVRTC {}.{}", self.version.0, self.version.1)
    }
}

impl Output {
    /// # Safety
    /// The program is alive.
    unsafe fn read(self, program: Program) -> Outcome<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the caller's promise, and there is room for the size that NVRTC gave.
        unsafe {
            check((self.size)(program, &mut size))?;
            let mut bytes = vec![0; size];
            check((self.bytes)(program, bytes.as_mut_ptr()))?;
            Ok(bytes)
        }
    }
}

fn check(status: Status) -> Outcome<()> {
    match status {
        SUCCESS => Ok(()),
        _ => Err(Cause::device(format!(
            "NVRTC failed (error {status}). Check that it is installed whole, and that memory isn't short"
        ))),
    }
}
