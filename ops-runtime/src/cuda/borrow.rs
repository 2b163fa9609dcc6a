//! Loans of memory between cudarc's buffers and tensors, with no copy and in order.
//!
//! cudarc orders streams with events that it records only while the recording stream's own
//! `CudaContext` object is tracking them. So a buffer is only ever handed its own stream, and the
//! ordering between that stream and ours is done here.

use super::Cuda;
use super::failure::failed;
use crate::call::memory::Address;
use crate::error::{Cause, During, ErrorKind, Outcome};
use crate::layout::Layout;
use crate::{Element, Error, Result, Tensor, View, ViewMut};
use cudarc::driver::sys::CUdeviceptr;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop};
use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

/// Makes views of cudarc's buffers. See [`Cuda::scope`].
pub struct CudaScope<'env> {
    device: &'env Cuda,
    loans: RefCell<Vec<Loan<'env>>>,
}

struct Loan<'env> {
    /// Tells cudarc that the use has ended. It borrows `stream`, and so is dropped first.
    _ending: SyncOnDrop<'env>,
    stream: Arc<CudaStream>,
}

impl Cuda {
    /// Runs `body`, which can view cudarc's buffers, such as a `CudaSlice`, with no copy.
    ///
    /// The calls in `body` come after all that is queued on those buffers, and before all that is
    /// queued on them later, on any stream. The host waits for nothing.
    ///
    /// ```no_run
    /// # use opsmith_runtime::{Cuda, cudarc::driver::CudaContext};
    /// let stream = CudaContext::new(0)?.new_stream()?;
    /// let x = stream.clone_htod(&[1.0_f32, 2.0, 3.0, 4.0])?;
    /// let device = Cuda::from_stream(stream)?;
    /// let transposed = device.scope(|scope| scope.view(&x, [2, 2])?.t().cast::<f64>())?;
    /// assert_eq!(transposed.to_vec()?, [1.0, 3.0, 2.0, 4.0]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn scope<'env, R>(
        &'env self,
        body: impl FnOnce(&CudaScope<'env>) -> Result<R>,
    ) -> Result<R> {
        let mut scope = CudaScope {
            device: self,
            loans: RefCell::default(),
        };
        let result = body(&scope)?;
        scope.end().during("scope")?;
        Ok(result)
    }
}

impl<'env> CudaScope<'env> {
    /// Views all of `buffer`, in row-major order. It must be in the device's context.
    pub fn view<T: Element>(
        &self,
        buffer: &'env impl DevicePtr<T>,
        shape: impl AsRef<[usize]>,
    ) -> Result<View<'_, T, Cuda>> {
        let (stream, length) = (buffer.stream().clone(), buffer.len());
        self.borrow(stream, length, shape.as_ref(), |stream| {
            buffer.device_ptr(stream)
        })
        .during("view")
    }

    /// As [`view`](Self::view), to write the elements.
    pub fn view_mut<T: Element>(
        &self,
        buffer: &'env mut impl DevicePtrMut<T>,
        shape: impl AsRef<[usize]>,
    ) -> Result<ViewMut<'_, T, Cuda>> {
        let (stream, length) = (buffer.stream().clone(), buffer.len());
        let view = self.borrow(stream, length, shape.as_ref(), |stream| {
            buffer.device_ptr_mut(stream)
        });
        // SAFETY: the buffer is borrowed exclusively, and a row-major layout repeats no element.
        Ok(unsafe { ViewMut::new(view.during("view_mut")?) })
    }

    fn borrow<T: Element>(
        &self,
        stream: Arc<CudaStream>,
        length: usize,
        shape: &[usize],
        begin: impl FnOnce(&'env CudaStream) -> (CUdeviceptr, SyncOnDrop<'env>),
    ) -> Outcome<View<'_, T, Cuda>> {
        let device = self.device;
        let layout = Layout::filling(shape, length)?;
        if stream.context() != device.stream().context() {
            return Err(Cause::Gpu(
                ErrorKind::DeviceMismatch,
                format!(
                    "the buffer is in another context than {device:?}, on GPU {}: use `Cuda::from_stream` on its stream",
                    stream.context().ordinal()
                ),
            ));
        }
        device.stream.bind()?;
        // SAFETY: the reference is kept only in the loan, beside its `Arc`.
        let (pointer, _ending) = begin(unsafe { &*Arc::as_ptr(&stream) });
        let ordered =
            (stream.context().check_err()).and_then(|()| match stream == *device.stream() {
                true => Ok(()),
                false => device.stream().join(&stream),
            });
        self.loans.borrow_mut().push(Loan { _ending, stream });
        ordered.map_err(failed("wait for a buffer"))?;
        let address = Address(std::ptr::without_provenance_mut(pointer as usize));
        // SAFETY: the layout fills the buffer, which is borrowed until the scope has ended, and
        // whose later uses then wait for ours.
        Ok(unsafe { View::new(device, address, layout) })
    }

    fn end(&mut self) -> Outcome<()> {
        let own = self.device.stream();
        let mut outcome = Ok(());
        for loan in self.loans.get_mut().drain(..) {
            if loan.stream != *own {
                // If the buffer's stream can't be made to wait, the host must.
                outcome = outcome.and(loan.stream.join(own).or_else(|_| own.synchronize()));
            }
        }
        outcome.map_err(failed("give a buffer back"))
    }
}

impl fmt::Debug for CudaScope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CudaScope")
            .field("device", self.device)
            .finish_non_exhaustive()
    }
}

impl Drop for CudaScope<'_> {
    fn drop(&mut self) {
        // There are loans left only if an error or a panic is already on its way.
        let _ = self.end();
    }
}

impl<T: Element> DeviceSlice<T> for Tensor<T, Cuda> {
    fn len(&self) -> usize {
        self.raw().layout.count()
    }

    fn stream(&self) -> &Arc<CudaStream> {
        self.device().stream()
    }
}

/// Lends the elements to cudarc. On a stream that isn't the tensor's, the host waits for the use to end.
impl<T: Element> DevicePtr<T> for Tensor<T, Cuda> {
    fn device_ptr<'a>(&'a self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        let device = self.device();
        let pointer = self.raw().address.0.addr() as CUdeviceptr;
        let ordered = if !device.stream.is_on_its_thread() {
            let ended = device.stream().context().synchronize();
            ended.and_then(|()| stream.context().bind_to_thread())
        } else if *stream != **device.stream() {
            stream.join(device.stream())
        } else {
            return (pointer, SyncOnDrop::Record(None));
        };
        stream.context().record_err(ordered);
        (pointer, SyncOnDrop::sync_stream(stream))
    }
}

/// As [`DevicePtr`], to write the elements.
impl<T: Element> DevicePtrMut<T> for Tensor<T, Cuda> {
    fn device_ptr_mut<'a>(&'a mut self, stream: &'a CudaStream) -> (CUdeviceptr, SyncOnDrop<'a>) {
        self.device_ptr(stream)
    }
}

/// Gives the elements to cudarc, in row-major order, on the tensor's stream.
impl<T: Element> TryFrom<Tensor<T, Cuda>> for CudaSlice<T> {
    type Error = Error;

    fn try_from(tensor: Tensor<T, Cuda>) -> Result<Self> {
        let slice = tensor.into_memory().into_slice();
        slice.during("CudaSlice::try_from")
    }
}
