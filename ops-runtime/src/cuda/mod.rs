//! NVIDIA GPUs, through cudarc and NVRTC. Both libraries are found when the program runs.

mod compile;
mod launch;
mod library;
mod memory;
mod sum;

use crate::device::{Address, Backend};
use crate::error::{Cause, During, Outcome};

use crate::plan::Job;
use crate::{Device, Element, Result};
use cudarc::driver::sys::CUdevice_attribute;
use cudarc::driver::{CudaContext, CudaStream, DriverError};
use memory::Memory;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// Switches for tests.
pub mod testing {
    pub use super::launch::with_wide_indices;
}

/// An NVIDIA GPU.
///
/// Work is queued on the default stream of the device's primary context, and a copy to the host
/// waits for it. Handles with the same ordinal are the same device, and share compiled kernels.
#[derive(Clone)]
pub struct Cuda(Arc<Shared>);

struct Shared {
    stream: Arc<CudaStream>,
    /// As in `sm_90`.
    architecture: String,
    multiprocessors: u32,
    kernels: compile::Cache,
}

/// The devices that have been opened, which stay open so that each kernel is compiled once.
static OPEN: Mutex<Vec<Cuda>> = Mutex::new(Vec::new());

impl Cuda {
    /// Opens the GPU with this ordinal, from 0.
    ///
    /// It fails, saying what to install, if the driver or NVRTC is missing.
    pub fn new(ordinal: usize) -> Result<Self> {
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(device) = open.iter().find(|device| device.ordinal() == ordinal) {
            return Ok(device.clone());
        }
        let device = Self::open(ordinal).during("Cuda::new")?;
        open.push(device.clone());
        Ok(device)
    }

    fn open(ordinal: usize) -> Outcome<Self> {
        library::probe()?;
        let count = CudaContext::device_count().map_err(failed("start the driver"))?;
        if ordinal >= count as usize {
            return Err(Cause::Cuda(format!(
                "there is no CUDA device {ordinal}: the driver reports {count}, numbered from 0"
            )));
        }
        let context = CudaContext::new(ordinal).map_err(failed("open the device"))?;
        let (major, minor) = context
            .compute_capability()
            .map_err(failed("query the device"))?;
        let multiprocessors = context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
            .map_err(failed("query the device"))?;
        Ok(Self(Arc::new(Shared {
            stream: context.default_stream(),
            architecture: format!("sm_{major}{minor}"),
            multiprocessors: multiprocessors.max(1) as u32,
            kernels: compile::Cache::default(),
        })))
    }

    fn ordinal(&self) -> usize {
        self.0.stream.context().ordinal()
    }

    /// Makes the device current on this thread, as every driver call needs.
    fn bind(&self) -> Outcome<()> {
        self.0
            .stream
            .context()
            .bind_to_thread()
            .map_err(failed("select the device"))
    }
}

/// Describes a driver's error while trying to do `what`.
fn failed(what: &'static str) -> impl Fn(DriverError) -> Cause {
    move |error| {
        let text = error
            .error_string()
            .map(|text| text.to_string_lossy())
            .unwrap_or_default();
        Cause::Cuda(format!("CUDA couldn't {what}: {text} ({:?})", error.0))
    }
}

impl fmt::Debug for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Cuda({})", self.ordinal())
    }
}

impl PartialEq for Cuda {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Cuda {}

impl Device for Cuda {}

impl Backend for Cuda {
    type Memory<T: Element> = Memory;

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
        let main = launch::prepare(self, job)?;
        // SAFETY: the caller vouches for the job's operands, and `sums` owns the rest until the
        // stream has passed these launches.
        std::iter::once(&main)
            .chain(&sums.launches)
            .try_for_each(|launch| unsafe { launch.queue(self) })
    }
}
