//! candle-core. Its ops always return a new tensor, and a fused op is a chain of them.

use candle_core::{DType, Device, Result, Tensor};
use worker::{Case, Dtype, Form, Forms, Sample, Slicing, work};

type Call = fn(&[Tensor], &[f64]) -> Result<Vec<Tensor>>;
type Single = fn(&[Tensor], &[f64]) -> Result<Tensor>;

fn input(case: &Case, index: usize) -> Result<Tensor> {
    let dtype = match case.dtype {
        Dtype::F16 => DType::F16,
        Dtype::Bf16 => DType::BF16,
        Dtype::F32 => DType::F32,
        Dtype::F64 => DType::F64,
        Dtype::U8 => DType::U8,
    };
    let input = &case.inputs[index];
    let tensor = Tensor::from_vec(case.values(index), &input.shape[..], &Device::Cpu)?;
    let tensor = tensor.to_dtype(dtype)?;
    match input.slicing {
        Slicing::Whole => Ok(tensor),
        Slicing::Transposed => tensor.t(),
        Slicing::Step2 => tensor.reshape(((), 2))?.narrow(1, 0, 1)?.squeeze(1),
    }
}

fn sample(tensor: &Tensor) -> Sample {
    let element = |at| (tensor.flatten_all()?.get(at)?.to_dtype(DType::F64)?).to_scalar();
    Sample::new(tensor.elem_count(), |at| {
        element(at).expect("it is within the tensor")
    })
}

fn snake(x: &Tensor, alpha: &Tensor) -> Result<Tensor> {
    x + x.broadcast_mul(alpha)?.sin()?.sqr()?.broadcast_div(alpha)?
}

fn snake_backward(x: &Tensor, alpha: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
    let angle = x.broadcast_mul(alpha)?;
    let slope = (&angle * 2.0)?.sin()?;
    let terms = (dy * ((&angle * &slope)? - angle.sin()?.sqr()?)?)?;
    let dalpha = (terms.sum_keepdim(2)?.sum(0)? / alpha.sqr()?)?;
    Ok(vec![(dy * (slope + 1.0)?)?, dalpha])
}

fn swiglu_backward(gate: &Tensor, up: &Tensor, dy: &Tensor) -> Result<Vec<Tensor>> {
    let open = (gate.neg()?.exp()? + 1.0)?.recip()?;
    let silu = (gate * &open)?;
    let slope = (&open + (&silu * (1.0 - &open)?)?)?;
    Ok(vec![((dy * up)? * slope)?, (dy * silu)?])
}

fn adamw(tensors: &[Tensor], params: &[f64]) -> Result<Vec<Tensor>> {
    let ([w, m, v, g], &[lr, beta1, beta2, eps, decay, step, scale]) = (tensors, params) else {
        candle_core::bail!("adamw takes four tensors and seven parameters");
    };
    let m = ((m * beta1)? + (g * (scale * (1.0 - beta1)))?)?;
    let v = ((v * beta2)? + (g.sqr()? * (scale * scale * (1.0 - beta2)))?)?;
    let spread = (v.sqrt()?).affine((1.0 - beta2.powf(step)).sqrt().recip(), eps)?;
    let change = ((&m * (lr / (1.0 - beta1.powf(step))))? / spread)?;
    Ok(vec![((w * (1.0 - lr * decay))? - change)?, m, v])
}

fn with_one_output(case: &Case) -> Option<Single> {
    Some(match case.op.as_str() {
        "add" if case.form == Form::Assign => return None,
        "add" if case.inputs[0].shape == case.inputs[1].shape => |x, _| x[0].add(&x[1]),
        "add" => |x, _| x[0].broadcast_add(&x[1]),
        "exp" => |x, _| x[0].exp(),
        "ln" => |x, _| x[0].log(),
        "sqrt" => |x, _| x[0].sqrt(),
        "powf" => |x, _| x[0].pow(&x[1]),
        "sin" => |x, _| x[0].sin(),
        "cos" => |x, _| x[0].cos(),
        "tanh" => |x, _| x[0].tanh(),
        "erf" => |x, _| x[0].erf(),
        "relu" => |x, _| x[0].relu(),
        "elu" => |x, params| x[0].elu(params[0]),
        "silu" => |x, _| x[0].silu(),
        "gelu" => |x, _| x[0].gelu_erf(),
        "gelu_tanh" => |x, _| x[0].gelu(),
        "snake" => |x, _| snake(&x[0], &x[1]),
        "swiglu" => |x, _| x[0].silu()? * &x[1],
        _ => return None,
    })
}

fn with_several_outputs(case: &Case) -> Option<Call> {
    Some(match case.op.as_str() {
        "snake_backward" => |x, _| snake_backward(&x[0], &x[1], &x[2]),
        "swiglu_backward" => |x, _| swiglu_backward(&x[0], &x[1], &x[2]),
        "adamw" => adamw,
        _ => return None,
    })
}

fn timed<R: 'static>(
    case: &Case,
    call: fn(&[Tensor], &[f64]) -> Result<R>,
    outputs: fn(&R) -> &[Tensor],
) -> Forms {
    let inputs = (0..case.inputs.len()).map(|index| input(case, index));
    let inputs: Vec<_> = inputs.collect::<Result<_>>().expect("the inputs are valid");
    let params = case.params.clone();
    let samples = move |_: &(), result: Result<R>| {
        let result = result.expect("the call is valid");
        outputs(&result).iter().map(sample).collect()
    };
    vec![("new", work((), move |_| call(&inputs, &params), samples))]
}

pub fn prepare(case: &Case) -> Forms {
    match (with_one_output(case), with_several_outputs(case)) {
        (Some(call), _) => timed(case, call, std::slice::from_ref),
        (_, Some(call)) => timed(case, call, Vec::as_slice),
        _ => Forms::new(),
    }
}
