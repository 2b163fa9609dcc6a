//! candle's traits for custom ops, for any declared op.

#[cfg(feature = "cuda")]
use crate::cuda::Gpu;
use crate::gradient::Gradient;
use crate::host::Host;
use crate::memory::{Input, Memory};
#[cfg(feature = "cuda")]
use candle_core::CudaStorage;
use candle_core::backend::BackendStorage;
use candle_core::{
    CpuStorage, CustomOp1, CustomOp2, CustomOp3, DType, Error, Layout, Result, Shape, StorageRef,
    Tensor, bail,
};

/// What `T` is in one call.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Precision {
    F16,
    BF16,
    F32,
    F64,
}

/// A declared op, with the values of its parameters.
pub trait Declared: Send + Sync + 'static {
    /// The op's name.
    const NAME: &'static str;
    /// The name and the type of each input, as they are written.
    const INPUTS: &'static [(&'static str, &'static str)];

    /// The result, in the `shape` that the inputs broadcast to.
    fn forward<M: Memory>(
        &self,
        memory: &M,
        precision: Precision,
        inputs: &[Input<'_, M>],
        shape: &[usize],
    ) -> Result<M::Storage>;

    /// For each float input, its gradient if it is tracked.
    fn backward<M: Memory>(
        &self,
        _memory: &M,
        _precision: Precision,
        _inputs: &[Input<'_, M>],
        _dy: &Input<'_, M>,
    ) -> Result<Vec<Option<M::Storage>>> {
        Err(Error::BackwardNotSupported { op: Self::NAME })
    }
}

/// The inputs of a custom op.
#[diagnostic::on_unimplemented(message = "a custom op of candle's has one, two or three inputs")]
pub trait Apply {
    /// Runs `op`, and records it for the backward pass.
    fn apply(self, op: impl Declared) -> Result<Tensor>;
}

struct Custom<O>(O);

impl<O: Declared> Custom<O> {
    /// Checks the inputs' dtypes. The first `T` decides for the others.
    fn precision<M: Memory>(inputs: &[Input<'_, M>]) -> Result<Precision> {
        let (op, mut decided) = (O::NAME, None);
        for (&(name, ty), input) in O::INPUTS.iter().zip(inputs) {
            let dtype = input.storage.dtype();
            let expected = match (ty, decided) {
                ("T", None) => {
                    decided = Self::float(dtype).map(|precision| (name, dtype, precision));
                    decided.is_none().then(|| "f16, bf16, f32 or f64".into())
                }
                ("T", Some((first, float, _))) => {
                    (dtype != float).then(|| format!("{}, as `{first}` is", float.as_str()))
                }
                _ => (dtype.as_str() != ty).then(|| ty.into()),
            };
            if let Some(expected) = expected {
                let found = dtype.as_str();
                bail!("{op}: `{name}` is {found}, but must be {expected}: use `to_dtype`");
            }
        }
        Ok(decided.map_or(Precision::F32, |(_, _, precision)| precision))
    }

    fn float(dtype: DType) -> Option<Precision> {
        match dtype {
            DType::F16 => Some(Precision::F16),
            DType::BF16 => Some(Precision::BF16),
            DType::F32 => Some(Precision::F32),
            DType::F64 => Some(Precision::F64),
            _ => None,
        }
    }

    fn forward<M: Memory, const N: usize>(
        &self,
        inputs: [(&M::Storage, &Layout); N],
    ) -> Result<(M::Storage, Shape)> {
        let inputs = inputs.map(|(storage, layout)| Input {
            storage,
            layout,
            is_tracked: false,
        });
        let precision = Self::precision(&inputs)?;
        let shape = inputs.iter().try_fold(Shape::from(()), |shape, input| {
            shape.broadcast_shape_binary_op(input.layout.shape(), O::NAME)
        })?;
        let memory = M::of(inputs[0].storage)?;
        let result = self.0.forward(&memory, precision, &inputs, shape.dims())?;
        Ok((result, shape))
    }

    fn backward<const N: usize>(
        &self,
        args: [&Tensor; N],
        dy: &Tensor,
    ) -> Result<[Option<Tensor>; N]> {
        #[cfg(feature = "cuda")]
        if dy.device().is_cuda() {
            return self.backward_on::<Gpu, N>(args, dy);
        }
        self.backward_on::<Host, N>(args, dy)
    }

    fn backward_on<M: Memory, const N: usize>(
        &self,
        args: [&Tensor; N],
        dy: &Tensor,
    ) -> Result<[Option<Tensor>; N]> {
        let tensors: Vec<_> = args.into_iter().chain([dy]).collect();
        let storages = lock(&tensors);
        let parts = tensors.iter().zip(&storages).map(|(tensor, storage)| {
            Some(Input {
                storage: M::unwrap(storage)?,
                layout: tensor.layout(),
                is_tracked: tensor.track_op(),
            })
        });
        let Some(parts) = parts.collect::<Option<Vec<_>>>() else {
            bail!("{}: its gradient is on another device", O::NAME);
        };
        let (inputs, dy) = (&parts[..N], &parts[N]);
        let (memory, precision) = (M::of(inputs[0].storage)?, Self::precision(inputs)?);
        let gradients = self.0.backward(&memory, precision, inputs, dy)?;
        drop(parts);
        drop(storages);
        let mut tensors = [const { None }; N];
        let floats = args
            .iter()
            .zip(&mut tensors)
            .filter(|(arg, _)| arg.dtype().is_float());
        for ((arg, tensor), gradient) in floats.zip(gradients) {
            let attach = |gradient| Gradient::attach(O::NAME, M::wrap(gradient), arg);
            *tensor = gradient.map(attach).transpose()?;
        }
        Ok(tensors)
    }
}

/// Locks each tensor's storage. Several may share one, and a second plain read lock would wait for
/// ever behind a writer that waits for the first.
fn lock<'a>(tensors: &[&'a Tensor]) -> Vec<StorageRef<'a>> {
    let find =
        |tensor: &&'a Tensor| -> &'a _ { StorageRef::<'a>::rwlock(&tensor.storage_and_layout().0) };
    let locks: Vec<_> = tensors.iter().map(find).collect();
    locks.iter().map(|lock| lock.read_recursive()).collect()
}

macro_rules! arities {
    ($($custom:ident $apply:ident $count:literal: $first:ident $first_layout:ident $(, $arg:ident $layout:ident)* => $gradients:ty;)*) => {$(
        impl Apply for [&Tensor; $count] {
            fn apply(self, op: impl Declared) -> Result<Tensor> {
                let [$first $(, $arg)*] = self;
                $first.$apply($($arg,)* Custom(op))
            }
        }

        impl<O: Declared> $custom for Custom<O> {
            fn name(&self) -> &'static str {
                O::NAME
            }

            fn cpu_fwd(&self, $first: &CpuStorage, $first_layout: &Layout $(, $arg: &CpuStorage, $layout: &Layout)*) -> Result<(CpuStorage, Shape)> {
                self.forward::<Host, $count>([($first, $first_layout) $(, ($arg, $layout))*])
            }

            #[cfg(feature = "cuda")]
            fn cuda_fwd(&self, $first: &CudaStorage, $first_layout: &Layout $(, $arg: &CudaStorage, $layout: &Layout)*) -> Result<(CudaStorage, Shape)> {
                self.forward::<Gpu, $count>([($first, $first_layout) $(, ($arg, $layout))*])
            }

            // With one input, the gradient is no tuple.
            #[allow(clippy::double_parens)]
            fn bwd(&self, $first: &Tensor, $($arg: &Tensor,)* _result: &Tensor, dy: &Tensor) -> Result<$gradients> {
                let [$first $(, $arg)*] = self.backward([$first $(, $arg)*], dy)?;
                Ok(($first $(, $arg)*))
            }
        }
    )*};
}

arities! {
    CustomOp1 apply_op1 1: a a_layout => Option<Tensor>;
    CustomOp2 apply_op2 2: a a_layout, b b_layout => (Option<Tensor>, Option<Tensor>);
    CustomOp3 apply_op3 3: a a_layout, b b_layout, c c_layout => (Option<Tensor>, Option<Tensor>, Option<Tensor>);
}
