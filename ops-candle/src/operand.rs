//! candle's tensors while an op runs: locked and viewed on the way in, and handed back on the way out.

use crate::memory::{Lent, LentMut, Memory, Stored};
use crate::signature::Signature;
use candle_core::op::BackpropOp;
use candle_core::{Error, Result, Shape, Storage, StorageMutRef, StorageRef, Tensor, bail};
use parking_lot::RwLock;

/// A tensor, and the lock on its storage.
pub struct Operand<'a> {
    tensor: &'a Tensor,
    lock: &'a RwLock<Storage>,
    guard: Option<Guard<'a>>,
}

enum Guard<'a> {
    Read(StorageRef<'a>),
    Write(StorageMutRef<'a>),
}

/// Locks the signature's inputs, and for reading any operands after them.
///
/// It never waits while it holds a lock, so threads that take theirs in other orders can't deadlock.
#[inline]
pub(crate) fn lock(signature: &Signature, operands: &mut [Operand]) -> Result<()> {
    let inputs = signature.inputs;
    if inputs.iter().any(|input| input.is_updated) {
        check_unshared(signature, operands)?;
    }
    let mut position = 0;
    while let Some(Operand { lock, guard, .. }) = operands.get_mut(position) {
        let is_updated = inputs.get(position).is_some_and(|input| input.is_updated);
        // Several inputs may share a storage, and only a recursive lock passes a waiting writer.
        *guard = match is_updated {
            true => lock.try_write().map(Guard::Write),
            false => lock.try_read_recursive().map(Guard::Read),
        };
        position = match guard {
            Some(_) => position + 1,
            None => start_again(operands, position, is_updated),
        };
    }
    Ok(())
}

/// Lets every lock go, waits until the `busy` one has been free, and gives the first position.
#[cold]
fn start_again(operands: &mut [Operand], busy: usize, is_updated: bool) -> usize {
    operands.iter_mut().for_each(|operand| operand.guard = None);
    match is_updated {
        true => drop(operands[busy].lock.write()),
        false => drop(operands[busy].lock.read()),
    }
    0
}

fn check_unshared(Signature { op, inputs }: &Signature, operands: &[Operand]) -> Result<()> {
    for written in (0..inputs.len()).filter(|&position| inputs[position].is_updated) {
        let shares = |&other: &usize| {
            other != written && std::ptr::eq(operands[other].lock, operands[written].lock)
        };
        if let Some(other) = (0..inputs.len()).find(shares) {
            let (written, other) = (inputs[written].name, inputs[other].name);
            bail!(
                "{op}: `{written}` is updated, but shares its storage with `{other}`: use `copy`"
            );
        }
    }
    Ok(())
}

impl<'a> Operand<'a> {
    /// It may wait for a writer, so the caller must hold no lock.
    #[inline]
    pub(crate) fn unlocked(tensor: &'a Tensor) -> Self {
        Self {
            tensor,
            lock: StorageRef::<'a>::rwlock(&tensor.storage_and_layout().0),
            guard: None,
        }
    }
}

impl Operand<'_> {
    /// Its elements.
    #[inline(always)]
    pub fn lend<'a, T: Stored, M: Memory>(
        &'a self,
        memory: &'a M,
    ) -> Result<impl Lent<T, M::Device>> {
        let storage = match &self.guard {
            Some(Guard::Read(storage)) => &**storage,
            Some(Guard::Write(storage)) => &**storage,
            None => unreachable!("an op is given locked operands"),
        };
        memory.lend(storage, self.tensor.layout())
    }

    /// The same, for an input that is updated.
    pub fn lend_mut<'a, T: Stored, M: Memory>(
        &'a mut self,
        memory: &'a M,
    ) -> Result<impl LentMut<T, M::Device>> {
        match &mut self.guard {
            Some(Guard::Write(storage)) => memory.lend_mut(storage, self.tensor.layout()),
            _ => bail!("a tensor that is only read can't be updated"),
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
