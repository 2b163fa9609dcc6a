//! Any GPU that Metal, Vulkan or DirectX 12 drives, through wgpu.

mod launch;
mod memory;
mod open;
mod pipeline;
mod queue;
mod sum;
mod wiring;

use crate::call::plan::Plan;
use crate::error::{Cause, During, Outcome};
use crate::gpu::Cache;
use crate::host::process::Owner;
use crate::tensor::device::Backend;
use crate::tensor::memory::Address;
use crate::{Device, Element, Result};
use memory::Memory;
use open::Options;
use opsmith_lang::back::wgsl::Adapter;
use queue::Gpu;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// For tests.
pub mod testing {
    pub use super::open::Options as WgpuOptions;

    /// What a test launches shaders of its own with.
    pub fn wgpu_handles(device: &super::Wgpu) -> (&wgpu::Device, &wgpu::Queue) {
        (&device.0.gpu.device, &device.0.gpu.queue)
    }
}

/// A GPU that Metal, Vulkan or DirectX 12 drives.
///
/// Its floats keep a tolerance, and not the CPU's bits. Work is queued, and a copy to the host waits
/// for it. Every handle is the same device, whose `Debug` form names the adapter.
#[derive(Clone)]
pub struct Wgpu(Arc<Shared>);

struct Shared {
    gpu: Gpu,
    /// The adapter's.
    name: String,
    adapter: Adapter,
    has_f64: bool,
    /// The most bytes in a tensor.
    largest: usize,
    /// The most storage buffers in a shader.
    bindings: usize,
    buffers: memory::Table,
    /// What is bound for an input that is a scalar.
    unread: wgpu::Buffer,
    ops: Cache<launch::Key, Arc<launch::Compiled>>,
    sums: Cache<sum::Key, pipeline::Pipeline>,
    options: Options,
}

/// The device stays open, so that each shader is compiled once.
static OPEN: Mutex<Option<Wgpu>> = Mutex::new(None);
static OWNER: Owner = Owner::new();

impl Wgpu {
    /// Opens the system's most powerful adapter, which may be a software one if there is no other.
    ///
    /// The variable `WGPU_ADAPTER_NAME` chooses by part of a name instead, and wgpu's `WGPU_BACKEND`
    /// and `WGPU_POWER_PREF` apply. It fails, saying what to install, if there is no adapter.
    pub fn new() -> Result<Self> {
        OWNER.refuse_child().during("Wgpu::new")?;
        let mut open = OPEN.lock().unwrap_or_else(PoisonError::into_inner);
        match open.as_ref().filter(|device| !device.0.gpu.is_lost()) {
            Some(device) => Ok(device.clone()),
            None => Ok(open.insert(Options::default().open()?).clone()),
        }
    }

    pub(crate) fn fuses(&self) -> bool {
        self.0.adapter.fuses
    }

    /// Refuses what another adapter might do.
    fn refuse(&self, limit: Limit, what: fmt::Arguments) -> Cause {
        Cause::Beyond(limit, format!("{what}, which is beyond {self:?}"))
    }

    fn require_f64(&self) -> Outcome<()> {
        match self.0.has_f64 {
            true => Ok(()),
            false => Err(self.refuse(Limit::F64, format_args!("this needs f64"))),
        }
    }
}

/// The limits of an adapter, as docs/wgpu.md lists them.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    F64,
    Size,
    Buffers,
    LoopSteps,
}

impl Options {
    /// Opens a device of its own.
    pub fn open(self) -> Result<Wgpu> {
        let shared = open::open(self).during("Wgpu::new")?;
        Ok(Wgpu(Arc::new(shared)))
    }
}

impl fmt::Debug for Wgpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Wgpu({})", self.0.name)
    }
}

impl PartialEq for Wgpu {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Wgpu {}

impl Device for Wgpu {}

impl Backend for Wgpu {
    type __Memory<T: Element> = Memory;

    const KEEPS_BITS: bool = false;
    const HAS_POINTERS: bool = false;

    fn zeros<T: Element>(&self, count: usize) -> Outcome<Memory> {
        Memory::zeroed(self, T::DTYPE, count)
    }

    fn address<T: Element>(memory: &Memory) -> Address {
        memory.address()
    }

    fn upload<T: Element>(&self, elements: Vec<T>) -> Outcome<Memory> {
        Memory::upload(self, &elements)
    }

    fn read<T: Element>(&self, memory: &Memory) -> Outcome<Vec<T>> {
        memory.read()
    }

    fn execute(plan: Plan<'_, Self>) -> Outcome<()> {
        let (device, job) = plan.into_parts();
        OWNER.refuse_child()?;
        // All that can be refused comes first, so that a refused call writes nothing.
        let (sums, _temporaries) = sum::prepare(device, job)?;
        let main = launch::prepare(device, job)?;
        device.0.gpu.run(std::iter::once(&main).chain(&sums))
    }
}
