//! candle's tensors while an op runs: locked and viewed on the way in, and handed back on the way out.

use crate::memory::{Lent, LentMut, Memory, Stored};
use crate::signature::Signature;
use candle_core::op::BackpropOp;
use candle_core::{Error, Result, Shape, StorageMutRef, StorageRef, Tensor, bail};
use smallvec::SmallVec;

/// Enough for most calls, which then allocate no list.
type Few<T> = SmallVec<[T; 8]>;

/// A tensor whose storage is locked.
pub struct Operand<'a> {
    tensor: &'a Tensor,
    guard: Guard<'a>,
}

enum Guard<'a> {
    Read(StorageRef<'a>),
    Write(StorageMutRef<'a>),
}

/// Runs `work` with the signature's inputs locked, and any tensors after them locked for reading.
///
/// It never waits while it holds a lock, so threads that take theirs in other orders can't deadlock.
#[inline]
pub(crate) fn with_locks<'a, R>(
    signature: &Signature,
    tensors: &[&'a Tensor],
    work: impl FnOnce(&mut [Operand<'a>]) -> Result<R>,
) -> Result<R> {
    let mut operands = Few::new();
    lock(signature, tensors, &mut operands)?;
    work(&mut operands)
}

fn lock<'a>(
    signature: &Signature,
    tensors: &[&'a Tensor],
    operands: &mut Few<Operand<'a>>,
) -> Result<()> {
    let mut locks = Few::new();
    for &tensor in tensors {
        locks.push(StorageRef::<'a>::rwlock(&tensor.storage_and_layout().0));
    }
    let inputs = signature.inputs;
    let is_updated = |position: usize| inputs.get(position).is_some_and(|input| input.is_updated);
    for written in (0..inputs.len()).filter(|&position| is_updated(position)) {
        let shares =
            |&other: &usize| other != written && std::ptr::eq(locks[other], locks[written]);
        if let Some(other) = (0..inputs.len()).find(shares) {
            let (op, written, other) = (signature.op, inputs[written].name, inputs[other].name);
            bail!(
                "{op}: `{written}` is updated, but shares its storage with `{other}`: use `copy`"
            );
        }
    }
    while operands.len() < tensors.len() {
        let position = operands.len();
        let (tensor, lock) = (tensors[position], locks[position]);
        // Several inputs may share a storage, and only a recursive lock passes a waiting writer.
        let guard = match is_updated(position) {
            true => lock.try_write().map(Guard::Write),
            false => lock.try_read_recursive().map(Guard::Read),
        };
        match guard {
            Some(guard) => operands.push(Operand { tensor, guard }),
            None => {
                operands.clear();
                match is_updated(position) {
                    true => drop(lock.write()),
                    false => drop(lock.read()),
                }
            }
        }
    }
    Ok(())
}

impl Operand<'_> {
    /// Views the elements where they lie.
    #[inline(always)]
    pub fn view<'a, T: Stored, M: Memory>(&'a self, memory: &'a M) -> Result<Lent<'a, T, M>> {
        let storage = match &self.guard {
            Guard::Read(storage) => &**storage,
            Guard::Write(storage) => &**storage,
        };
        memory.view(storage, self.tensor.layout())
    }

    /// As `view`, for an input that is updated.
    pub fn view_mut<'a, T: Stored, M: Memory>(
        &'a mut self,
        memory: &'a M,
    ) -> Result<LentMut<'a, T, M>> {
        match &mut self.guard {
            Guard::Write(storage) => memory.view_mut(storage, self.tensor.layout()),
            Guard::Read(_) => bail!("a tensor that is only read can't be updated"),
        }
    }

    /// Room for its gradient, if candle tracks that.
    pub fn gradient<T: Stored, M: Memory>(
        &self,
        memory: &M,
    ) -> Result<Option<opsmith::Tensor<T, M::Device>>> {
        let allocate = || opsmith::Tensor::zeros_on(memory.device(), self.tensor.dims());
        let buffer = self.tensor.track_op().then(allocate);
        buffer.transpose().map_err(Error::wrap)
    }
}

/// A result as a tensor of candle's, whose storage nothing else has.
pub struct Output(pub(crate) Tensor);

impl Output {
    /// Takes the elements, with no copy.
    #[inline]
    pub fn new<T: Stored, M: Memory>(
        memory: &M,
        result: opsmith::Tensor<T, M::Device>,
    ) -> Result<Self> {
        let shape = Shape::from(result.shape());
        let storage = memory.store(result)?;
        Ok(Self(Tensor::from_storage(
            storage,
            shape,
            BackpropOp::none(),
            false,
        )))
    }
}
