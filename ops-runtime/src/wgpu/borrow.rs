//! Views of a program's own buffers, and a tensor's buffer for the program, with no copy.

use super::Wgpu;
use super::device::OWNER;
use crate::call::memory::Address;
use crate::error::{Cause, During, ErrorKind, Limit, Outcome};
use crate::layout::Layout;
use crate::{Element, Result, Tensor, View, ViewMut};
use std::cell::RefCell;
use std::fmt;

/// Makes views of wgpu's buffers. See [`Wgpu::scope`].
pub struct WgpuScope<'env> {
    device: &'env Wgpu,
    /// Of the buffers that it has put in the device's table.
    keys: RefCell<Vec<usize>>,
}

impl Wgpu {
    /// Runs `body`, which can view buffers of this device with no copy.
    ///
    /// Each call is submitted before it returns. So it comes after all that has been submitted or written to the queue,
    /// and before all that is later.
    pub fn scope<'env, R>(
        &'env self,
        body: impl FnOnce(&WgpuScope<'env>) -> Result<R>,
    ) -> Result<R> {
        body(&WgpuScope {
            device: self,
            keys: RefCell::default(),
        })
    }
}

impl WgpuScope<'_> {
    /// Views the start of `buffer`, in row-major order. It must have the usage `STORAGE`.
    pub fn view<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        shape: impl AsRef<[usize]>,
    ) -> Result<View<'_, T, Wgpu>> {
        self.borrow(buffer, shape.as_ref()).during("view")
    }

    /// As [`view`](Self::view), to write the elements. A call that has this view fails if it has another of the same
    /// buffer, unless that is split from this one.
    pub fn view_mut<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        shape: impl AsRef<[usize]>,
    ) -> Result<ViewMut<'_, T, Wgpu>> {
        let view = self.borrow(buffer, shape.as_ref()).during("view_mut")?;
        // SAFETY: a row-major layout repeats no element, and wgpu orders every other use of the buffer.
        Ok(unsafe { ViewMut::new(view) })
    }

    fn borrow<T: Element>(
        &self,
        buffer: &wgpu::Buffer,
        shape: &[usize],
    ) -> Outcome<View<'_, T, Wgpu>> {
        OWNER.refuse_child()?;
        let (device, layout, bytes) = (self.device, Layout::row_major(shape)?, buffer.size());
        let unfit = |message| Err(Cause::Gpu(ErrorKind::Layout, message));
        let fault = |what: &str| unfit(format!("the buffer has {bytes} bytes{what}"));
        if !buffer.usage().contains(wgpu::BufferUsages::STORAGE) {
            return unfit("the buffer needs the usage `STORAGE`".into());
        }
        if layout.count() as u64 > bytes / size_of::<T>() as u64 {
            return fault(&format!(", too few for {shape:?} of {}", T::DTYPE));
        }
        if bytes == 0 || !bytes.is_multiple_of(4) {
            return fault(", and a shader needs a whole number of 4-byte words, at least one");
        }
        if bytes > device.0.largest as u64 {
            let what = format_args!("the buffer has more than {} bytes", device.0.largest);
            return Err(device.refuse(Limit::Size, what));
        }
        let key = device.0.buffers.insert(buffer.clone());
        self.keys.borrow_mut().push(key);
        // SAFETY: the layout is within the buffer, which the table holds until the scope ends.
        Ok(unsafe {
            View::new(
                device,
                Address(std::ptr::without_provenance_mut(key)),
                layout,
            )
        })
    }
}

impl fmt::Debug for WgpuScope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WgpuScope")
            .field("device", self.device)
            .finish_non_exhaustive()
    }
}

impl Drop for WgpuScope<'_> {
    fn drop(&mut self) {
        for &key in self.keys.get_mut().iter() {
            self.device.0.buffers.remove(key);
        }
    }
}

/// The buffer that starts with the tensor's elements, in row-major order. It may be longer than they are.
///
/// It has the usages `STORAGE`, `COPY_SRC` and `COPY_DST`, and stays yours after the tensor is dropped.
impl<T: Element> From<&Tensor<T, Wgpu>> for wgpu::Buffer {
    fn from(tensor: &Tensor<T, Wgpu>) -> Self {
        tensor.memory().share()
    }
}
