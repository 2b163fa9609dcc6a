//! Why a call was refused.

use std::fmt;

/// The result of a call that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A call that was refused, and so wrote nothing. The message names the call and the cause.
#[derive(Clone, thiserror::Error)]
#[error("{}: {}", .0.0, .0.1)]
pub struct Error(Box<(&'static str, Cause)>);

// `main` and `unwrap` print `Debug`, and should be as readable as `Display`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error {
    /// What sort of error it is, for a program that handles some itself.
    pub fn kind(&self) -> ErrorKind {
        self.0.1.kind()
    }

    /// The same, from the public call that made the one which failed.
    pub(crate) fn renamed(self, call: &'static str) -> Self {
        self.0.1.during(call)
    }

    #[cfg(feature = "wgpu")]
    pub(crate) fn cause(&self) -> &Cause {
        &self.0.1
    }
}

/// What sort of [`Error`] a call gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes don't fit each other or the call, or one has too many axes or elements.
    Shape,
    /// An axis is missing or repeated, or an index, a range or a step is out of range.
    Index,
    /// Strides, a pointer or a buffer can't make the view that was asked for, or a table isn't contiguous.
    Layout,
    /// A parameter breaks a `#[require]`.
    Requirement,
    /// A call by name has the wrong arguments or no such form, or a tensor holds another dtype.
    Argument,
    /// Tensors or buffers are on different devices.
    DeviceMismatch,
    /// The device has no room for a tensor.
    OutOfMemory,
    /// The op can't run at these dtypes or on this adapter, or can't be exported as asked.
    Unsupported,
    /// A device or its driver is missing, has failed, or is set up or used wrongly.
    Device,
}

type Shape = Vec<usize>;

/// The limits of a wgpu adapter, as docs/wgpu.md lists them.
#[cfg(feature = "wgpu")]
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    F64,
    Size,
    Buffers,
    LoopSteps,
    Operations,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Cause {
    #[error("shapes {0:?} and {1:?} don't broadcast")]
    Broadcast(Shape, Shape),
    #[error("shape {0:?} doesn't broadcast to {1:?}")]
    BroadcastTo(Shape, Shape),
    #[error("an output has shape {found:?}, but its result has shape {expected:?}")]
    OutputShape { found: Shape, expected: Shape },
    #[error("requires `{condition}`, but was given {given}")]
    Requirement {
        condition: &'static str,
        given: String,
    },
    #[error("its call of `{callee}` requires `{condition}`, but would give it {given}")]
    CalleeRequirement {
        callee: String,
        condition: String,
        given: String,
    },
    /// What only a linked op shows.
    #[error("{0}")]
    Link(String),
    #[error("tensors are on different devices, {0} and {1}: move one with `to_device`")]
    Devices(String, String),
    #[error("a shape has {0} axes, and the most is {1}")]
    TooManyAxes(usize, usize),
    #[error("the size of shape {0:?} overflows")]
    Overflow(Shape),
    #[error("can't allocate {count} elements of {dtype} on {device}")]
    Allocation {
        count: usize,
        dtype: opsmith_lang::DType,
        device: String,
    },
    #[error("shape {shape:?} has {expected} elements, but {found} were given")]
    Length {
        shape: Shape,
        expected: usize,
        found: usize,
    },
    #[error("shape {0:?} and strides {1:?} have different numbers of axes")]
    StrideCount(Shape, Vec<isize>),
    #[error(
        "shape {shape:?} with strides {strides:?} from offset {offset} leaves a buffer of {length} elements"
    )]
    OutOfBuffer {
        shape: Shape,
        strides: Vec<isize>,
        offset: usize,
        length: usize,
    },
    #[error("shape {0:?} with strides {1:?} spans more memory than there can be")]
    Span(Shape, Vec<isize>),
    #[error("the pointer {0:#x} is null, or not aligned for {1}")]
    Pointer(usize, opsmith_lang::DType),
    #[error(
        "shape {0:?} with strides {1:?} might write one element twice: each stride must step past all the smaller ones"
    )]
    Overlap(Shape, Vec<isize>),
    #[error("shape {1:?} has no axis {0}")]
    Axis(i128, Shape),
    #[error("`{0}` is a position along axis {1}, which shape {2:?} doesn't have")]
    IndexAxis(&'static str, i32, Shape),
    #[error(
        "the table `{0}` has shape {1:?} and strides {2:?}, so it isn't contiguous: copy it first, with `cast`"
    )]
    TableLayout(&'static str, Shape, Vec<isize>),
    #[error("the row has axis {0} of shape {1:?} twice")]
    RepeatedAxis(usize, Shape),
    #[error(
        "`{name}` has one value for each row, so its shape should be {expected:?} or broadcast to that, but it is {found:?}"
    )]
    PerRowShape {
        name: String,
        found: Shape,
        expected: Shape,
    },
    #[error("{range} is out of range for axis {axis} of shape {shape:?}")]
    Range {
        range: String,
        axis: usize,
        shape: Shape,
    },
    #[error("{0:?} isn't a position in shape {1:?}")]
    Position(Vec<usize>, Shape),
    #[error("shape {0:?} doesn't have exactly one element")]
    NotOneElement(Shape),
    #[error("the step can't be 0")]
    ZeroStep,
    #[error("{0:?} doesn't name each axis of shape {1:?} once")]
    Permutation(Shape, Shape),
    #[error("shapes {0:?} and {1:?} have different numbers of elements")]
    Reshape(Shape, Shape),
    #[error("shape {0:?} with strides {1:?} can't be viewed as {2:?}: copy it first, with `cast`")]
    ReshapeStrides(Shape, Vec<isize>, Shape),
    #[error("OPSMITH_ISA is `{0}`: expected `avx512`, `avx2`, `neon` or `baseline`")]
    InstructionSet(String),
    #[cfg(feature = "ndarray")]
    #[error("shape {0:?} doesn't have the array's {1} axes")]
    AxisCount(Shape, usize),
    #[error("{0}")]
    Export(String),
    #[cfg(feature = "registry")]
    #[error("{0}")]
    Dynamic(String),
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    #[error(
        "this process was forked after the device was opened, which its driver doesn't survive: fork first, or start a new program"
    )]
    Forked,
    /// In the words of a GPU's backend.
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    #[error("{1}")]
    Gpu(ErrorKind, String),
    /// What another adapter might do.
    #[cfg(feature = "wgpu")]
    #[error("{1}")]
    Beyond(Limit, String),
}

impl Cause {
    /// A failure of a GPU or its driver.
    #[cfg(any(feature = "cuda", feature = "wgpu"))]
    pub fn device(message: String) -> Self {
        Self::Gpu(ErrorKind::Device, message)
    }

    fn kind(&self) -> ErrorKind {
        match self {
            Self::Broadcast(..)
            | Self::BroadcastTo(..)
            | Self::OutputShape { .. }
            | Self::PerRowShape { .. }
            | Self::TooManyAxes(..)
            | Self::Overflow(_)
            | Self::Length { .. }
            | Self::Reshape(..)
            | Self::NotOneElement(_) => ErrorKind::Shape,
            #[cfg(feature = "ndarray")]
            Self::AxisCount(..) => ErrorKind::Shape,
            Self::Axis(..)
            | Self::IndexAxis(..)
            | Self::RepeatedAxis(..)
            | Self::Permutation(..)
            | Self::Range { .. }
            | Self::Position(..)
            | Self::ZeroStep => ErrorKind::Index,
            Self::StrideCount(..)
            | Self::OutOfBuffer { .. }
            | Self::Span(..)
            | Self::Pointer(..)
            | Self::Overlap(..)
            | Self::TableLayout(..)
            | Self::ReshapeStrides(..) => ErrorKind::Layout,
            Self::Requirement { .. } | Self::CalleeRequirement { .. } => ErrorKind::Requirement,
            #[cfg(feature = "registry")]
            Self::Dynamic(_) => ErrorKind::Argument,
            Self::Devices(..) => ErrorKind::DeviceMismatch,
            Self::Allocation { .. } => ErrorKind::OutOfMemory,
            Self::Link(_) | Self::Export(_) => ErrorKind::Unsupported,
            #[cfg(feature = "wgpu")]
            Self::Beyond(..) => ErrorKind::Unsupported,
            Self::InstructionSet(_) => ErrorKind::Device,
            #[cfg(any(feature = "cuda", feature = "wgpu"))]
            Self::Forked => ErrorKind::Device,
            #[cfg(any(feature = "cuda", feature = "wgpu"))]
            Self::Gpu(kind, _) => *kind,
        }
    }

    /// The error of the public call that is named `call`.
    #[cold]
    pub fn during(self, call: &'static str) -> Error {
        Error(Box::new((call, self)))
    }
}

/// A result that doesn't yet know which call it belongs to.
pub type Outcome<T> = std::result::Result<T, Cause>;

/// Names the call that an outcome belongs to.
pub(crate) trait During<T> {
    fn during(self, call: &'static str) -> Result<T>;
}

impl<T> During<T> for Outcome<T> {
    #[inline]
    fn during(self, call: &'static str) -> Result<T> {
        self.map_err(|cause| cause.during(call))
    }
}
