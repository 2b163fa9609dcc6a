//! Failures: the code that a real driver would return, and the cause that it wouldn't.

use std::ffi::CStr;
use std::fmt;

macro_rules! codes {
    ($($variant:ident = $value:literal, $name:literal, $meaning:literal;)*) => {
        /// The values of `CUresult` that the stand-in returns.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u32)]
        #[allow(missing_docs)]
        pub enum Code {
            $($variant = $value,)*
        }

        impl Code {
            pub(crate) fn from_raw(raw: u32) -> Self {
                match raw {
                    $($value => Self::$variant,)*
                    _ => Self::Unknown,
                }
            }

            /// The name and the meaning of a raw `CUresult`.
            pub(crate) fn describe(raw: u32) -> Option<(&'static CStr, &'static CStr)> {
                match raw {
                    $($value => Some(($name, $meaning)),)*
                    _ => None,
                }
            }
        }
    };
}

codes! {
    Success = 0, c"CUDA_SUCCESS", c"no error";
    InvalidValue = 1, c"CUDA_ERROR_INVALID_VALUE", c"invalid argument";
    OutOfMemory = 2, c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory";
    NotInitialized = 3, c"CUDA_ERROR_NOT_INITIALIZED", c"the driver is not initialized";
    StubLibrary = 34, c"CUDA_ERROR_STUB_LIBRARY", c"the driver is a stub";
    NoDevice = 100, c"CUDA_ERROR_NO_DEVICE", c"there is no device";
    InvalidDevice = 101, c"CUDA_ERROR_INVALID_DEVICE", c"invalid device ordinal";
    InvalidImage = 200, c"CUDA_ERROR_INVALID_IMAGE", c"invalid kernel image";
    InvalidContext = 201, c"CUDA_ERROR_INVALID_CONTEXT", c"invalid device context";
    NoBinaryForGpu = 209, c"CUDA_ERROR_NO_BINARY_FOR_GPU", c"no kernel image suits the device";
    InvalidPtx = 218, c"CUDA_ERROR_INVALID_PTX", c"the PTX was refused";
    UnsupportedPtxVersion = 222, c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION", c"the PTX is from a newer toolkit";
    InvalidHandle = 400, c"CUDA_ERROR_INVALID_HANDLE", c"invalid resource handle";
    IllegalState = 401, c"CUDA_ERROR_ILLEGAL_STATE", c"the call is out of turn";
    NotFound = 500, c"CUDA_ERROR_NOT_FOUND", c"named symbol not found";
    IllegalAddress = 700, c"CUDA_ERROR_ILLEGAL_ADDRESS", c"illegal memory access";
    LaunchOutOfResources = 701, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES", c"the launch needs too much";
    LaunchTimeout = 702, c"CUDA_ERROR_LAUNCH_TIMEOUT", c"the launch timed out";
    ContextIsDestroyed = 709, c"CUDA_ERROR_CONTEXT_IS_DESTROYED", c"the context is destroyed";
    MisalignedAddress = 716, c"CUDA_ERROR_MISALIGNED_ADDRESS", c"misaligned address";
    InvalidAddressSpace = 717, c"CUDA_ERROR_INVALID_ADDRESS_SPACE", c"wrong address space";
    LaunchFailed = 719, c"CUDA_ERROR_LAUNCH_FAILED", c"the launch failed";
    NotSupported = 801, c"CUDA_ERROR_NOT_SUPPORTED", c"operation not supported";
    StreamCaptureUnsupported = 900, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED", c"not allowed in a capture";
    StreamCaptureInvalidated = 901, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED", c"the capture has failed";
    StreamCaptureIsolation = 905, c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION", c"a dependency leaves the capture";
    Unknown = 999, c"CUDA_ERROR_UNKNOWN", c"unknown error";
}

impl Code {
    /// Whether it is what a running kernel does wrong.
    pub(crate) fn is_fault(self) -> bool {
        use Code::*;
        matches!(
            self,
            IllegalAddress | LaunchTimeout | MisalignedAddress | InvalidAddressSpace | LaunchFailed
        )
    }

    #[cold]
    pub(crate) fn because(self, cause: impl Into<String>) -> Error {
        Error {
            code: self,
            cause: cause.into().into_boxed_str(),
        }
    }
}

/// A refused call, a refused module or a fault in a kernel.
#[derive(Debug)]
pub struct Error {
    /// What the caller of the C interface gets.
    pub code: Code,
    /// What goes to standard error.
    pub cause: Box<str>,
}

impl Error {
    /// Adds where the failure happened.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        self.code.because(format!("{}\n  {place}", self.cause))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {}", self.code, self.cause)
    }
}

impl std::error::Error for Error {}

/// The result of anything that the driver does.
pub type Result<T = ()> = std::result::Result<T, Error>;
