//! Every standard op, its gradient and its backward pass, in each dtype that it takes, and every cast.

use crate::Digests;
use crate::inputs::{Bits, LAYOUTS, lay, square};
use opsmith::registry::{AnyOperand, AnyTensor, StandardOp};
use opsmith::{Result, Tensor, bf16, f16};

const SIDE: usize = 23;

/// Evaluates `$body` with `$T` as each element type in turn.
macro_rules! for_each_dtype {
    ($T:ident => $body:expr) => {
        for_each_dtype!($T => $body; f16 bf16 f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 bool)
    };
    ($T:ident => $body:expr; $($ty:ident)*) => {$({
        type $T = $ty;
        $body;
    })*};
}

pub fn run(digests: &mut Digests) -> Result<()> {
    for op in opsmith::registry::all() {
        let before = digests.results;
        for_each_dtype!(T => calls::<T>(op, digests)?);
        assert!(
            digests.results >= before + 4 * LAYOUTS.len(),
            "{op} was hardly run"
        );
    }
    for_each_dtype!(T => casts::<T>(digests)?);
    Ok(())
}

fn name<T>() -> &'static str {
    std::any::type_name::<T>().rsplit(':').next().unwrap()
}

fn casts<T: Bits>(digests: &mut Digests) -> Result<()> {
    let x = square::<T>(SIDE, 0)?;
    for_each_dtype!(U => digests.print(&format!("{} as {}", name::<T>(), name::<U>()), &x.cast::<U>()?)?);
    Ok(())
}

fn print(digests: &mut Digests, label: String, results: Vec<AnyTensor>) -> Result<()> {
    for result in results {
        for_each_dtype!(U => if let Ok(result) = result.downcast_ref::<U>() { digests.print(&label, result)? });
    }
    Ok(())
}

fn calls<T: Bits>(op: &StandardOp, digests: &mut Digests) -> Result<()> {
    let (signature, dtype) = (op.to_string(), name::<T>());
    let is_float = dtype.contains('f');
    let is_taken = match &signature[op.name().len()..] {
        bound if bound.starts_with("<T: Float") => is_float || ["u8", "i64"].contains(&dtype),
        bound if bound.starts_with("<T: Num>") => dtype != "bool",
        bound if bound.starts_with("<T: Int>") => dtype != "bool" && !is_float,
        _ => true,
    };
    if !is_taken {
        return Ok(());
    }
    let squares = (0..4)
        .map(|seed| square::<T>(SIDE, seed))
        .collect::<Result<Vec<_>>>()?;
    if op.is_row_op() {
        return row_calls(op, &squares, digests);
    }
    let mask = square::<bool>(SIDE, 4)?;
    for layout in LAYOUTS {
        let mut args: Vec<AnyOperand> = Vec::new();
        for (operand, input) in op.inputs().into_iter().enumerate() {
            args.push(match input {
                "condition" => lay(&mask, operand, layout)?.into(),
                _ => lay(&squares[operand], operand, layout)?.into(),
            });
        }
        args.extend(
            [2, 7, 11]
                .into_iter()
                .take(op.params().len())
                .map(AnyOperand::from),
        );
        let label = |form| format!("{}{form} {dtype} {layout:?}", op.name());
        print(digests, label(""), op.call(&args)?)?;
        if is_float && op.is_differentiable() {
            let dy = |_| lay(&squares[3], 3, layout).map(AnyOperand::from);
            let dys = (0..op.output_count()).map(dy).collect::<Result<Vec<_>>>()?;
            print(digests, label("_backward"), op.backward(&args, &dys)?)?;
            if op.output_count() == 1 {
                print(digests, label("_grad"), op.grad(&args)?)?;
            }
        }
    }
    Ok(())
}

/// The ordinary half of each square goes alone, since one wild value would hide the order of a sum.
fn row_calls<T: Bits>(op: &StandardOp, squares: &[Tensor<T>], digests: &mut Digests) -> Result<()> {
    let dtype = name::<T>();
    for rows in [0..SIDE / 2, SIDE / 2..SIDE] {
        for axes in [&[1][..], &[0], &[0, 1]] {
            let mut args: Vec<AnyOperand> = Vec::new();
            for (operand, input) in op.inputs().into_iter().enumerate() {
                args.push(match input {
                    _ if op.is_per_row_input(operand) => 3.into(),
                    "weight" | "bias" => squares[operand].index_axis(0, 0)?.into(),
                    _ => squares[operand].slice_axis(0, rows.clone(), 1)?.into(),
                });
            }
            args.push(AnyOperand::axes(axes));
            args.extend(op.params().iter().map(|_| 0.5.into()));
            let label = |form| format!("{}{form} {dtype} {rows:?} along {axes:?}", op.name());
            let results = op.call(&args)?;
            if dtype.contains('f') && op.is_differentiable() {
                let gradients = op.backward(&args, &[(&results[0]).into()])?;
                print(digests, label("_backward"), gradients)?;
            }
            print(digests, label(""), results)?;
        }
    }
    Ok(())
}
