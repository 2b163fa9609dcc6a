//! What all the handles on one CUDA context share.

use super::compile::Compiler;
use super::driver::{self, Stream};
use super::failure::failed;
use super::kernels::Kernels;
use super::library;
use crate::error::Outcome;
use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute;
use std::sync::{Arc, PoisonError, RwLock, Weak};

pub(super) struct Context {
    owner: Owner,
    pub compiler: Compiler,
    pub multiprocessors: usize,
    pub kernels: Kernels,
}

enum Owner {
    /// It stays open, so that each kernel is loaded once. Any number of cudarc's objects may name it.
    Primary(Arc<CudaContext>),
    /// It ends when its user drops it, and its kernels with it.
    User(Weak<CudaContext>),
}

static KNOWN: RwLock<Vec<Arc<Context>>> = RwLock::new(Vec::new());

impl Context {
    pub fn of(stream: &Stream) -> Outcome<Arc<Self>> {
        let context = stream.get().context();
        let find = |known: &[Arc<Self>]| known.iter().find(|known| known.is(context)).cloned();
        if let Some(found) = find(&KNOWN.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(found);
        }
        let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = find(&known) {
            return Ok(found);
        }
        known.retain(|known| known.is_alive());
        let new = Arc::new(Self::new(stream)?);
        known.push(new.clone());
        Ok(new)
    }

    /// The primary context of a device, if it has been seen.
    pub fn primary(ordinal: usize) -> Option<Arc<CudaContext>> {
        let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
        known.iter().find_map(|known| match &known.owner {
            Owner::Primary(context) if context.ordinal() == ordinal => Some(context.clone()),
            _ => None,
        })
    }

    fn new(stream: &Stream) -> Outcome<Self> {
        library::find_driver()?;
        stream.refuse_capture("use a context for the first time")?;
        let context = stream.get().context();
        let unanswered = failed("query the device");
        let (major, minor) = context.compute_capability().map_err(&unanswered)?;
        let multiprocessors = context
            .attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
            .map_err(&unanswered)?;
        if context.has_async_alloc() {
            // Without this, allocation is only slower.
            let _ = driver::keep_freed_memory(context);
        }
        Ok(Self {
            owner: if context.is_primary() {
                Owner::Primary(context.clone())
            } else {
                Owner::User(Arc::downgrade(context))
            },
            compiler: Compiler::find(10 * major + minor)?,
            multiprocessors: multiprocessors.max(1) as usize,
            kernels: Kernels::default(),
        })
    }

    fn is(&self, context: &Arc<CudaContext>) -> bool {
        match &self.owner {
            Owner::Primary(own) => own == context,
            // Not by the driver's handle, which a later context may be given too.
            Owner::User(own) => std::ptr::eq(own.as_ptr(), Arc::as_ptr(context)),
        }
    }

    fn is_alive(&self) -> bool {
        !matches!(&self.owner, Owner::User(context) if context.strong_count() == 0)
    }
}
