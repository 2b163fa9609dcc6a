//! A handle on a GPU.

use super::context::Context;
use super::driver::{OWNER, Stream};
use super::failure::failed;
use super::library;
use crate::Result;
use crate::error::{Cause, During, Outcome};
use cudarc::driver::{CudaContext, CudaStream};
use std::fmt;
use std::sync::Arc;

/// A stream of work on an NVIDIA GPU.
///
/// Calls, allocations and frees are queued on the stream, and only a copy to or from the host waits for it.
/// Handles on one stream are equal. Handles on different streams are different devices, since
/// nothing orders their work, but those of one context share compiled kernels.
#[derive(Clone)]
pub struct Cuda {
    pub(super) stream: Stream,
    pub(super) context: Arc<Context>,
}

impl Cuda {
    /// Opens the GPU with this ordinal, from 0, on the default stream of its primary context.
    ///
    /// It fails, saying what to install, if the driver is missing, or no NVRTC suits it and the GPU.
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
        self.stream.get()
    }

    fn on(stream: Arc<CudaStream>) -> Outcome<Self> {
        OWNER.refuse_child()?;
        let stream = Stream::new(stream);
        Ok(Self {
            context: Context::of(&stream)?,
            stream,
        })
    }
}

fn open(ordinal: usize) -> Outcome<Arc<CudaContext>> {
    library::find_driver()?;
    let count = CudaContext::device_count().map_err(failed("start the driver"))?;
    if ordinal >= count as usize {
        return Err(Cause::device(format!(
            "there is no CUDA device {ordinal}: the driver reports {count}, numbered from 0. Choose one of those, or check CUDA_VISIBLE_DEVICES"
        )));
    }
    CudaContext::new(ordinal).map_err(failed("open the device"))
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stream.fmt(f)
    }
}

impl PartialEq for Cuda {
    fn eq(&self, other: &Self) -> bool {
        self.stream == other.stream
    }
}

impl Eq for Cuda {}
