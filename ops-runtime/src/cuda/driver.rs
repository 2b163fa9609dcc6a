//! The calls into NVIDIA's driver, behind safe types. Only a launch, which takes raw addresses, is elsewhere.

use super::failure::{FREE_MEMORY, failed};
use crate::Element;
use crate::call::memory::Address;
use crate::cpu::buffer::try_vec;
use crate::error::{Cause, ErrorKind, Outcome};
use crate::host::process::Owner;
use cudarc::driver::sys::{
    self, CUdeviceptr, CUmemPool_attribute, CUresult, CUstream, CUstreamCaptureStatus,
};
use cudarc::driver::{
    CudaContext, CudaSlice, CudaStream, DevicePtrMut, DriverError, result as driver,
};
use opsmith_lang::DType;
use std::ffi::CString;
use std::fmt;
use std::sync::Arc;
use std::thread::{self, ThreadId};

pub(super) static OWNER: Owner = Owner::new();

/// The major and the minor version of CUDA that the driver is for.
pub(super) fn version() -> Outcome<(i32, i32)> {
    let mut version = 0;
    // SAFETY: it only writes the number.
    let asked = unsafe { sys::cuDriverGetVersion(&mut version) };
    asked.result().map_err(failed("query the driver"))?;
    Ok((version / 1000, version % 1000 / 10))
}

/// A kernel's entry point. It is never unloaded, and so lasts as long as its context.
#[derive(Clone, Copy)]
pub(super) struct Function(pub sys::CUfunction);

// SAFETY: the driver's handles may be used on any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

/// Kernels in a context. It is never unloaded.
pub(super) struct Module(sys::CUmodule);

impl Module {
    /// Loads it into the current context.
    ///
    /// # Safety
    /// The image is a whole cubin, or PTX that ends in a NUL.
    pub unsafe fn load(image: &[u8]) -> Outcome<Self> {
        // SAFETY: the caller's promise.
        let module = unsafe { driver::module::load_data(image.as_ptr().cast()) };
        module.map(Self).map_err(failed("load a kernel"))
    }

    pub fn function(&self, name: &str) -> Outcome<Function> {
        let name = CString::new(name).expect("an identifier has no NUL");
        // SAFETY: the module is loaded.
        let function = unsafe { driver::module::get_function(self.0, name) };
        function.map(Function).map_err(failed("find a kernel"))
    }
}

/// By default the pool gives its free memory back at every synchronisation, and has to map it again.
/// A threshold that someone else has set is left alone.
pub(super) fn keep_freed_memory(context: &CudaContext) -> Result<(), DriverError> {
    let attribute = CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let mut pool = std::ptr::null_mut();
    let mut threshold = 0_u64;
    // SAFETY: the device is open, and this attribute is a u64.
    unsafe {
        sys::cuDeviceGetMemPool(&mut pool, context.cu_device()).result()?;
        sys::cuMemPoolGetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?;
        if threshold == 0 {
            threshold = u64::MAX;
            sys::cuMemPoolSetAttribute(pool, attribute, (&raw mut threshold).cast()).result()?;
        }
    }
    Ok(())
}

/// A stream, and the thread that may use it.
#[derive(Clone, PartialEq)]
pub struct Stream {
    stream: Arc<CudaStream>,
    /// Whose it is, if it is a per-thread stream: on another thread its handle means another stream.
    thread: Option<ThreadId>,
}

impl Stream {
    pub fn new(stream: Arc<CudaStream>) -> Self {
        const CU_STREAM_PER_THREAD: usize = 2;
        let is_per_thread = stream.cu_stream().addr() == CU_STREAM_PER_THREAD;
        let thread = is_per_thread.then(|| thread::current().id());
        Self { stream, thread }
    }

    pub fn get(&self) -> &Arc<CudaStream> {
        &self.stream
    }

    /// Whether the stream's handle means its stream here.
    pub fn is_on_its_thread(&self) -> bool {
        self.thread.is_none_or(|own| own == thread::current().id())
    }

    /// Makes the context current on this thread, as every driver call needs.
    pub fn bind(&self) -> Outcome<()> {
        OWNER.refuse_child()?;
        if !self.is_on_its_thread() {
            return Err(Cause::device(format!(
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
    pub fn refuse_capture(&self, what: &str) -> Outcome<()> {
        self.bind()?;
        // SAFETY: the stream is alive.
        let status = unsafe { driver::stream::is_capturing(self.stream.cu_stream()) };
        if status.map_err(failed("query the stream"))?
            == CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
        {
            return Ok(());
        }
        Err(Cause::device(format!(
            "can't {what} while a graph is being captured: make this call before the capture begins"
        )))
    }
}

/// As the device that works on it.
impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let context = self.stream.context();
        let stream = self.stream.cu_stream();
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

/// `count` elements of `dtype`, allocated and freed in the order of a stream. An empty buffer has no allocation.
pub struct Memory {
    stream: Stream,
    pointer: CUdeviceptr,
    dtype: DType,
    count: usize,
}

impl Memory {
    pub fn allocate(stream: &Stream, dtype: DType, count: usize, zeroed: bool) -> Outcome<Self> {
        let mut memory = Self {
            stream: stream.clone(),
            pointer: 0,
            dtype,
            count: 0,
        };
        if count == 0 {
            return Ok(memory);
        }
        let exhausted = || {
            let device = format!("{stream:?}");
            let cause = Cause::Allocation {
                count,
                dtype,
                device,
            };
            Cause::Gpu(ErrorKind::OutOfMemory, format!("{cause}. {FREE_MEMORY}"))
        };
        let bytes = count
            .checked_mul(dtype.size())
            .filter(|&bytes| bytes <= isize::MAX as usize)
            .ok_or_else(exhausted)?;
        stream.bind()?;
        // SAFETY: the stream is alive, and `read` takes any bits.
        let pointer = unsafe {
            if memory.is_pooled() {
                driver::malloc_async(memory.handle(), bytes)
            } else {
                driver::malloc_sync(bytes)
            }
        };
        memory.pointer = pointer.map_err(|error| {
            if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                exhausted()
            } else {
                failed("allocate")(error)
            }
        })?;
        memory.count = count;
        if zeroed {
            // SAFETY: these are the bytes that were just allocated.
            unsafe { driver::memset_d8_async(memory.pointer, 0, bytes, memory.handle()) }
                .map_err(failed("clear memory"))?;
        }
        Ok(memory)
    }

    pub fn upload<T: Element>(stream: &Stream, elements: &[T]) -> Outcome<Self> {
        // A graph would keep the address of the elements, which are about to be freed.
        stream.refuse_capture("copy from the host")?;
        let memory = Self::allocate(stream, T::DTYPE, elements.len(), false)?;
        if !elements.is_empty() {
            // SAFETY: the allocation has the slice's size. The driver stages pageable memory before it returns.
            unsafe { driver::memcpy_htod_async(memory.pointer, elements, memory.handle()) }
                .map_err(failed("copy to the device"))?;
        }
        Ok(memory)
    }

    pub fn read<T: Element>(&self) -> Outcome<Vec<T>> {
        assert_eq!(T::DTYPE, self.dtype);
        let mut elements = try_vec(self.count)?;
        if self.count > 0 {
            elements.resize(self.count, T::default());
            self.stream.refuse_capture("copy to the host")?;
            // SAFETY: the allocation holds this many `T`, and the copy ends before they are used.
            // Any bits are a number, and each bool is made 0 or 1.
            let copied = unsafe {
                let bytes = std::slice::from_raw_parts_mut(
                    elements.as_mut_ptr().cast::<u8>(),
                    self.count * size_of::<T>(),
                );
                let copied = driver::memcpy_dtoh_async(bytes, self.pointer, self.handle())
                    .and(driver::stream::synchronize(self.handle()));
                if T::DTYPE == DType::Bool {
                    bytes
                        .iter_mut()
                        .for_each(|byte| *byte = u8::from(*byte != 0));
                }
                copied
            };
            copied.map_err(failed("copy from the device"))?;
        }
        Ok(elements)
    }

    /// Hands the allocation to cudarc, which frees it in the way that `allocate` calls for.
    pub fn into_slice<T: Element>(mut self) -> Outcome<CudaSlice<T>> {
        assert_eq!(T::DTYPE, self.dtype);
        self.stream.bind()?;
        let stream = self.stream.get();
        if self.count == 0 {
            return stream.null().map_err(failed("allocate"));
        }
        // SAFETY: the allocation holds so many `T`, and with a count of 0 this no longer frees it.
        let mut slice =
            unsafe { stream.upgrade_device_ptr(self.pointer, std::mem::take(&mut self.count)) };
        // Records the writes that are queued, for a use on another stream to wait for.
        drop(slice.device_ptr_mut(stream));
        Ok(slice)
    }

    pub fn address(&self) -> Address {
        Address(std::ptr::without_provenance_mut(self.pointer as usize))
    }

    fn handle(&self) -> CUstream {
        self.stream.get().cu_stream()
    }

    fn is_pooled(&self) -> bool {
        self.stream.get().context().has_async_alloc()
    }

    fn free(&self) -> Result<(), DriverError> {
        self.stream.make_current()?;
        // SAFETY: the allocation is ours, and either the free is in the order
        // of the work queued on it, or that work has ended.
        unsafe {
            if !self.stream.is_on_its_thread() {
                driver::ctx::synchronize()?;
            }
            if self.is_pooled() {
                return driver::free_async(self.pointer, self.handle());
            }
            driver::stream::synchronize(self.handle())?;
            driver::free_sync(self.pointer)
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.count > 0 && OWNER.is_this_process() {
            // A failure here is a broken context, which the next call reports.
            let _ = self.free();
        }
    }
}
