//! A handle on a GPU, and what its clones share.

use super::pipeline::Pipeline;
use super::pool::Pool;
use super::queue::Gpu;
use super::table::Table;
use crate::Result;
use crate::error::{Cause, During, Limit, Outcome};
use crate::gpu::Cache;
use crate::host::process::Owner;
use opsmith_lang::DType;
use opsmith_lang::back::Arguments;
use opsmith_lang::back::wgsl::{Access, Adapter, Wiring};
use opsmith_lang::ir::form::Form;
use std::fmt;
use std::sync::{Arc, Mutex};

/// A GPU that Metal, Vulkan or DirectX 12 drives.
///
/// Its floats keep a tolerance, and not the CPU's bits. Work is queued, and a copy to the host waits
/// for it. A handle's clones are the same device, and so is every one from [`new`](Self::new). Its `Debug` form
/// names the adapter.
#[derive(Clone)]
pub struct Wgpu(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub gpu: Gpu,
    /// The adapter's.
    pub name: String,
    pub adapter: Adapter,
    pub has_f64: bool,
    /// The most bytes in a tensor.
    pub largest: usize,
    /// The most storage buffers in a shader.
    pub bindings: usize,
    pub buffers: Table,
    pub pool: Mutex<Pool>,
    /// What is bound for an input that is a scalar.
    pub unread: wgpu::Buffer,
    pub ops: Cache<Key, Option<Arc<Compiled>>>,
    /// By the address of the stage.
    pub stages: Cache<(usize, Wiring), Arc<Compiled>>,
    pub options: Options,
}

/// The address of an op's `static`, and the rest of what decides its shader.
pub(super) type Key = (usize, Form, &'static [DType], Wiring, Access);

pub(super) struct Compiled {
    pub pipeline: Pipeline,
    pub arguments: Arguments,
    pub reports_cut_loops: bool,
}

/// How tests open a device.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Whether it has only what WebGPU promises: no optional feature, and the default limits.
    pub is_minimal: bool,
    /// Whether small calls get the shaders of large ones.
    pub specialises_all: bool,
    /// Changes the source of each op's shader, to plant a fault or to imitate another adapter.
    pub edit: Option<fn(String) -> String>,
}

pub(super) static OWNER: Owner = Owner::new();

impl Wgpu {
    /// wgpu's own handle on it.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.gpu.device
    }

    /// The queue that each call is submitted to, before it returns.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.gpu.queue
    }

    /// Waits for the calls that have been made. It fails if one didn't run.
    pub fn synchronize(&self) -> Result<()> {
        let waited = OWNER
            .refuse_child()
            .and_then(|()| self.0.gpu.read(&self.0.unread, 0, |_| ()));
        waited.during("synchronize")
    }

    pub(crate) fn fuses(&self) -> bool {
        self.0.adapter.fuses
    }

    /// Refuses what another adapter might do.
    pub(super) fn refuse(&self, limit: Limit, what: fmt::Arguments) -> Cause {
        Cause::Beyond(limit, format!("{what}, which is beyond {self:?}"))
    }

    pub(super) fn require_f64(&self) -> Outcome<()> {
        match self.0.has_f64 {
            true => Ok(()),
            false => Err(self.refuse(Limit::F64, format_args!("this needs f64"))),
        }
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
