//! The calls that are compared, which between them take each form and each kind of kernel.

use crate::Options;
use crate::samples::{Layout, Values};
use opsmith::registry::StandardOp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Value,
    Into,
    Grad,
    Backward,
}

/// One call of an op.
#[derive(Clone, Copy, Debug)]
pub struct Trial {
    pub form: Form,
    pub shape: [usize; 2],
    /// Of the first input.
    pub layout: Layout,
    /// Of a row op's row.
    pub axes: &'static [usize],
    pub values: Values,
}

/// Rows that part of a warp takes, and a warp, several warps, a block in a loop, and several blocks.
const ROW_SHAPES: [[usize; 2]; 6] = [
    [300, 24],
    [70, 512],
    [9, 4096],
    [5, 8200],
    [3, 50_257],
    [1, 300_000],
];

/// Unless the device `has_the_cpus_bits`, only the values of elementwise ops are tried on extreme inputs, which
/// are all that its tolerance covers.
pub fn trials(
    op: &StandardOp,
    options: &Options,
    dtype: &str,
    has_the_cpus_bits: bool,
) -> Vec<Trial> {
    let plain = Trial {
        form: Form::Value,
        shape: [if options.is_quick { 35 } else { 203 }; 2],
        layout: Layout::Contiguous,
        axes: if op.is_row_op() { &[1] } else { &[] },
        values: Values::Mixed,
    };
    let mut trials = vec![plain];
    let is_common = options.is_thorough && ["f32", "bf16", "u8"].contains(&dtype);
    let has_gradients = options.is_thorough && op.is_differentiable() && dtype.contains('f');
    if op.is_row_op() {
        // Extreme values would leave most sums infinite.
        let values = Values::Ordinary;
        let ordinary = Trial { values, ..plain };
        trials.push(ordinary);
        if is_common {
            trials.extend([&[0][..], &[0, 1]].map(|axes| Trial { axes, ..ordinary }));
            let shapes = ROW_SHAPES.into_iter().filter(|_| !options.is_quick);
            trials.extend(shapes.map(|shape| Trial { shape, ..ordinary }));
        }
    }
    if has_gradients {
        let form = Form::Backward;
        trials.extend(
            trials
                .clone()
                .into_iter()
                .map(|trial| Trial { form, ..trial }),
        );
        if !op.is_row_op() && op.output_count() == 1 {
            let form = Form::Grad;
            trials.push(Trial { form, ..plain });
        }
        if !op.is_row_op() && op.inputs().len() > 1 && is_common {
            // This gradient is a sum.
            let (layout, values) = (Layout::Collapsed(&[0]), Values::Ordinary);
            trials.push(Trial {
                form,
                layout,
                values,
                ..plain
            });
        }
    }
    if is_common {
        let form = Form::Into;
        trials.push(Trial { form, ..plain });
        let layouts = [Layout::BroadcastRow, Layout::Transposed, Layout::Reversed];
        trials.extend(layouts.map(|layout| Trial { layout, ..plain }));
    }
    for trial in trials.iter_mut().filter(|_| !has_the_cpus_bits) {
        let is_value = matches!(trial.form, Form::Value | Form::Into);
        trial.values = match is_value && !op.is_row_op() {
            true => Values::Normal,
            false => Values::Ordinary,
        };
    }
    trials
}
