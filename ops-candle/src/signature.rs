//! What a call asks of its tensors, and the check that they meet it.

use candle_core::{DType, Device, Result, Tensor, bail};

const FLOATS: [DType; 4] = [DType::F16, DType::BF16, DType::F32, DType::F64];

/// The tensors of a call.
pub struct Signature {
    /// The op's name.
    pub op: &'static str,
    /// In the order of the op's arguments. There is at least one.
    pub inputs: &'static [Input],
}

/// One tensor of a call.
pub struct Input {
    /// As the caller wrote it.
    pub name: &'static str,
    /// `None` for a `T`.
    pub dtype: Option<DType>,
    /// Whether the op writes it.
    pub is_updated: bool,
    /// Whether the op looks items up in it, so that it gets no gradient.
    pub is_table: bool,
}

/// Which compiled code a call runs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The CPU or a CUDA device.
    pub device: &'a Device,
    /// What `T` is.
    pub float: DType,
}

impl Signature {
    /// Checks the tensors' devices and dtypes. The first `T` decides for the others.
    #[inline]
    pub(crate) fn check<'a>(&self, tensors: &[&'a Tensor]) -> Result<Context<'a>> {
        let device = tensors[0].device();
        let inputs = || self.inputs.iter().zip(tensors);
        let first = inputs().find(|(input, _)| input.dtype.is_none());
        let float = first.map_or(DType::F32, |(_, tensor)| tensor.dtype());
        let is_plain = |(input, tensor): (&Input, &&Tensor)| {
            tensor.device().is_cpu()
                && tensor.dtype() == input.dtype.unwrap_or(float)
                && !input.is_updated
        };
        if !FLOATS.contains(&float) || !inputs().all(is_plain) {
            self.check_each(tensors)?;
        }
        Ok(Context { device, float })
    }

    /// Decides on the rest, and says what is wrong.
    fn check_each(&self, tensors: &[&Tensor]) -> Result<()> {
        let (op, device) = (self.op, tensors[0].device());
        if device.is_metal() || (device.is_cuda() && !cfg!(feature = "cuda")) {
            bail!("{op}: opsmith-candle runs on the CPU, and on CUDA with its feature `cuda`");
        }
        let mut decided: Option<(&str, DType)> = None;
        for (input, tensor) in self.inputs.iter().zip(tensors) {
            let (name, dtype) = (input.name, tensor.dtype());
            if !tensor.device().same_device(device) {
                let first = self.inputs[0].name;
                bail!("{op}: `{name}` is on another device than `{first}`: use `to_device`");
            }
            let expected = match (input.dtype, decided) {
                (Some(fixed), _) => (dtype != fixed).then(|| fixed.as_str().into()),
                (None, Some((first, float))) => {
                    (dtype != float).then(|| format!("{}, as `{first}` is", float.as_str()))
                }
                (None, None) => {
                    decided = Some((name, dtype));
                    (!FLOATS.contains(&dtype)).then(|| "f16, bf16, f32 or f64".into())
                }
            };
            if let Some(expected) = expected {
                let found = dtype.as_str();
                bail!("{op}: `{name}` is {found}, but must be {expected}: use `to_dtype`");
            }
            if input.is_updated && tensor.track_op() && !tensor.is_variable() {
                bail!(
                    "{op}: `{name}` can't be updated, as a backward pass may need it: call an op that returns its result"
                );
            }
        }
        Ok(())
    }
}
