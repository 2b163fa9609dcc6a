//! NVIDIA GPUs, through cudarc and NVRTC. Both libraries are found when the program runs.

mod borrow;
mod compile;
mod context;
mod disk;
mod failure;
mod kernels;
mod launch;
mod library;
mod memory;
mod sum;
mod traversal;

use crate::call::plan::Job;
use crate::error::{Cause, During, Outcome};
use crate::host::process::Owner;
use crate::tensor::device::Backend;
use crate::tensor::memory::Address;
use crate::{Device, Element, Result};
use context::Context;
use cudarc::driver::sys::CUstreamCaptureStatus;
use cudarc::driver::{CudaContext, CudaStream, DriverError, result as driver};
use failure::failed;
use memory::Memory;
use std::fmt;
use std::sync::Arc;
use std::thread::{self, ThreadId};

pub use borrow::CudaScope;

/// Switches for tests.
pub mod testing {
    pub use super::compile::compile_cubin;
    pub use super::disk::keep_out_of_the_users_cache;
    pub use super::library::DRIVER_FUNCTIONS;
    pub use super::traversal::with_wide_indices;
}

/// A stream of work on an NVIDIA GPU.
///
/// Calls, allocations and frees are queued on the stream, and only a copy to or from the host waits for it.
/// Handles on one stream are equal. Handles on different streams are different devices, since
/// nothing orders their work, but those of one context share compiled kernels.
#[derive(Clone)]
pub struct Cuda {
    stream: Arc<CudaStream>,
    context: Arc<Context>,
    /// Whose it is, if it is a per-thread stream: on another thread its handle means another stream.
    thread: Option<ThreadId>,
}

static OWNER: Owner = Owner::new();

impl Cuda {
    /// Opens the GPU with this ordinal, from 0, on the default stream of its primary context.
    ///
    /// It fails, saying what to install, if the driver or NVRTC is missing.
    pub fn new(ordinal: usize) -> Result<Self> {
        OWNER
            .refuse_child()
            .and_then(|()| Context::primary(ordinal).map_or_else(|| open(ordinal), Ok))
            .and_then(|context| Self::on(context.default_stream()))
            .during("Cuda::new")
    }

    /// Works on a stream of your own, in its context.
    ///
    /// After a context's first use this makes no call to the driver and allocates nothing. A handle
    /// on a per-thread stream refuses calls from any thread but the one that made it.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        Self::on(stream).during("Cuda::from_stream")
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    fn on(stream: Arc<CudaStream>) -> Outcome<Self> {
        OWNER.refuse_child()?;
        Ok(Self {
            context: Context::of(stream.context())?,
            thread: is_per_thread(&stream).then(|| thread::current().id()),
            stream,
        })
    }

    /// Whether the stream's handle means its stream here.
    fn is_on_its_thread(&self) -> bool {
        self.thread.is_none_or(|own| own == thread::current().id())
    }

    /// Makes the context current on this thread, as every driver call needs.
    fn bind(&self) -> Outcome<()> {
        OWNER.refuse_child()?;
        if !self.is_on_its_thread() {
            return Err(Cause::Cuda(format!(
                "{self:?} can be used only on that thread: give `Cuda::from_stream` a stream from `new_stream`"
            )));
        }
        self.make_current().map_err(failed("select the device"))
    }

    /// cudarc's own way would also take any error that it is keeping for the user's next call.
    fn make_current(&self) -> Result<(), DriverError> {
        let context = self.stream.context().cu_ctx();
        if driver::ctx::get_current()? == Some(context) {
            return Ok(());
        }
        // SAFETY: the stream keeps its context alive.
        unsafe { driver::ctx::set_current(context) }
    }

    /// Refuses to do `what` while the stream is being captured, which leaves the capture valid.
    fn refuse_capture(&self, what: &str) -> Outcome<()> {
        self.bind()?;
        // SAFETY: the stream is alive.
        let status = unsafe { driver::stream::is_capturing(self.stream.cu_stream()) };
        if status.map_err(failed("query the stream"))?
            == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
        {
            return Ok(());
        }
        Err(Cause::Cuda(format!(
            "can't {what} while a graph is being captured: make this call before the capture begins"
        )))
    }
}

fn is_per_thread(stream: &CudaStream) -> bool {
    const CU_STREAM_PER_THREAD: usize = 2;
    stream.cu_stream().addr() == CU_STREAM_PER_THREAD
}

fn open(ordinal: usize) -> Outcome<Arc<CudaContext>> {
    library::probe()?;
    let count = CudaContext::device_count().map_err(failed("start the driver"))?;
    if ordinal >= count as usize {
        return Err(Cause::Cuda(format!(
            "there is no CUDA device {ordinal}: the driver reports {count}, numbered from 0. Choose one of those, or check CUDA_VISIBLE_DEVICES"
        )));
    }
    CudaContext::new(ordinal).map_err(failed("open the device"))
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (context, stream) = (self.stream.context(), self.stream.cu_stream());
        write!(f, "Cuda({}", context.ordinal())?;
        if !context.is_primary() {
            write!(f, ", context {:p}", context.cu_ctx())?;
        }
        match self.thread {
            Some(thread) => write!(f, ", the stream of {thread:?})"),
            None if stream.is_null() => write!(f, ")"),
            None => write!(f, ", stream {stream:p})"),
        }
    }
}

impl PartialEq for Cuda {
    fn eq(&self, other: &Self) -> bool {
        self.stream == other.stream && self.thread == other.thread
    }
}

impl Eq for Cuda {}

impl Device for Cuda {}

impl Backend for Cuda {
    type __Memory<T: Element> = Memory;

    unsafe fn allocate<T: Element>(&self, count: usize, zeroed: bool) -> Outcome<Memory> {
        Memory::allocate(self, T::DTYPE, count, zeroed)
    }

    fn address<T: Element>(memory: &Memory) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Memory> {
        Memory::upload(self, &elements)
    }

    fn download<T: Element>(&self, memory: Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    fn read<T: Element>(&self, memory: &Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    unsafe fn execute(&self, job: &mut Job) -> Outcome<()> {
        self.bind()?;
        // All that can fail short of a launch comes first, so that a refused call writes nothing.
        let sums = sum::Sums::prepare(self, job)?;
        // SAFETY: the caller vouches for the job's operands, and `sums` owns the rest until the
        // stream has passed these launches.
        unsafe {
            launch::launch(self, job)?;
            sums.queue(self)
        }
    }
}
