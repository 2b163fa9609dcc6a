//! Every case, and the filter that chooses among them.

use crate::Dtype::{Bf16, F16, F32, F64, U8};
use crate::Form::{Assign, Into, New};
use crate::{Case, Dtype, Form, Input, Slicing};

type Range = (f64, f64);

const M: usize = 1 << 20;
const WIDE: Range = (-10.0, 10.0);
/// About where a network's activations lie.
const NEAR: Range = (-5.0, 5.0);
const UNIT: Range = (-0.99, 0.99);
const POSITIVE: Range = (0.01, 100.0);

/// Ops with the same ranges of inputs and the same parameters.
type Family = (&'static str, &'static [Range], &'static [f64]);

const MATHS: &[Family] = &[
    ("exp exp2 exp10 exp_m1", &[WIDE], &[]),
    ("ln log2 log10 ln_1p sqrt rsqrt cbrt", &[POSITIVE], &[]),
    ("powf", &[POSITIVE, NEAR], &[]),
    ("hypot", &[WIDE, WIDE], &[]),
    ("sin cos sincos tan", &[WIDE], &[]),
    ("asin acos", &[UNIT], &[]),
    ("atan", &[WIDE], &[]),
    ("atan2", &[WIDE, WIDE], &[]),
    ("sinh cosh tanh asinh", &[NEAR], &[]),
    ("acosh", &[(1.01, 100.0)], &[]),
    ("atanh", &[UNIT], &[]),
    ("erf erfc relu", &[NEAR], &[]),
    ("leaky_relu", &[NEAR], &[0.125]),
    ("elu celu", &[NEAR], &[1.5]),
    ("selu sigmoid log_sigmoid silu gelu gelu_tanh", &[NEAR], &[]),
    (
        "hard_sigmoid hard_swish softplus softsign mish",
        &[NEAR],
        &[],
    ),
    ("logaddexp", &[NEAR, NEAR], &[]),
];

/// The rest of the standard functions, which are timed only on awkward data.
const OTHER_MATHS: &[Family] = &[
    ("lgamma digamma", &[POSITIVE], &[]),
    ("i0 i1 sinc", &[WIDE], &[]),
    ("erfinv", &[UNIT], &[]),
    ("logit", &[(0.01, 0.99)], &[]),
    ("xlogy", &[NEAR, POSITIVE], &[]),
    ("bce_with_logits", &[NEAR, (0.0, 1.0)], &[]),
];

const FAST: &str = "exp exp2 ln log2 sin cos tanh erf sigmoid silu gelu gelu_tanh softplus";

/// Hidden states in and out of cache, short rows, and logits over a vocabulary.
const ROW_SHAPES: [[usize; 2]; 4] = [[512, 768], [1024, 4096], [32_768, 32], [16, 50_257]];

fn input(shape: &[usize], range: Range) -> Input {
    Input {
        shape: shape.to_vec(),
        range,
        slicing: Slicing::Whole,
        axes: Vec::new(),
        is_reversed: false,
    }
}

impl Case {
    /// In f32, on all threads, into an existing tensor that has the first input's shape.
    fn new(section: &str, op: &str, inputs: Vec<Input>) -> Self {
        Self {
            section: section.into(),
            name: op.into(),
            title: format!("`{op}`"),
            op: op.into(),
            dtype: F32,
            form: Into,
            shape: inputs[0].shape.clone(),
            inputs,
            params: Vec::new(),
            one_thread: false,
            binary: section.into(),
        }
    }

    fn called(mut self, name: &str, title: &str) -> Self {
        (self.name, self.title) = (name.into(), title.into());
        self
    }

    fn within(mut self, section: &str) -> Self {
        self.section = section.into();
        self
    }
}

fn functions(families: &[Family], dtype: Dtype) -> impl Iterator<Item = Case> {
    families.iter().flat_map(move |&(ops, ranges, params)| {
        ops.split(' ').map(move |op| {
            let inputs = ranges.iter().map(|&range| input(&[65_536], range));
            Case {
                dtype,
                params: params.to_vec(),
                one_thread: true,
                binary: format!("maths-{}", dtype.name()),
                ..Case::new("maths", op, inputs.collect())
            }
        })
    })
}

fn maths(dtype: Dtype) -> impl Iterator<Item = Case> {
    let fast = functions(MATHS, dtype).filter(|case| FAST.split(' ').any(|op| op == case.op));
    let fast = fast.map(|case| Case {
        title: format!("`fast::{}`", case.op),
        ..case.within("fast")
    });
    let awkward = functions(MATHS, dtype).chain(functions(OTHER_MATHS, dtype));
    (functions(MATHS, dtype).chain(fast)).chain(awkward.map(|case| case.within("awkward")))
}

fn fused(count: usize) -> Vec<Case> {
    let (audio, hidden) = ([count / (M / 2), 512, 1024], [count / 4096, 4096]);
    let mut cases = Vec::new();
    for (op, inputs) in [
        ("snake", [input(&audio, NEAR), input(&[512, 1], (0.5, 2.0))]),
        ("swiglu", [input(&hidden, NEAR), input(&hidden, NEAR)]),
    ] {
        let forward = Case::new("fused", op, inputs.to_vec());
        let mut backward = Case::new("fused", &format!("{op}_backward"), inputs.to_vec());
        backward.inputs.push(input(&forward.shape, UNIT));
        cases.extend([forward, backward]);
    }
    let state = [UNIT, UNIT, (0.01, 1.0), UNIT].map(|range| input(&hidden, range));
    cases.push(Case {
        form: Assign,
        // The learning rate, the two betas, epsilon, the decay, the step and the gradient's scale.
        params: vec![0.01, 0.9, 0.999, 1e-8, 0.1, 10.0, 0.5],
        ..Case::new("fused", "adamw", state.to_vec())
    });
    cases
}

/// Each row op's forward and backward pass over the last axis, and a sum over the first.
fn rows(dtype: Dtype, shape: [usize; 2]) -> Vec<Case> {
    let (len, per_row) = (shape[1], [shape[0], 1]);
    let (weight, bias) = (input(&[len], (0.5, 2.0)), input(&[len], UNIT));
    // Workers truncate these to classes. The half keeps one from rounding up to `len`.
    let target = input(&per_row, (0.0, len as f64 - 0.5));
    let case = |op: &str, others: &[Input], params: &[f64]| Case {
        dtype,
        form: New,
        params: params.to_vec(),
        ..Case::new("rows", op, [&[input(&shape, NEAR)], others].concat())
    };
    let mut cases = Vec::new();
    for (op, mut others, params, output) in [
        ("softmax", vec![], &[][..], shape),
        ("rms_norm", vec![weight.clone()], &[1e-6], shape),
        ("layer_norm", vec![weight, bias], &[1e-5], shape),
        ("logsumexp", vec![], &[], per_row),
        ("cross_entropy", vec![target], &[], per_row),
    ] {
        cases.push(case(op, &others, params));
        others.push(input(&output, UNIT));
        cases.push(case(&format!("{op}_backward"), &others, params));
    }
    cases.push(case("sum", &[], &[]).called("sum", "`sum`, axis 0"));
    cases
}

/// Row ops with the work before or after them that a model has.
fn fused_rows(dtype: Dtype) -> impl Iterator<Item = Case> {
    ROW_SHAPES.into_iter().flat_map(move |shape| {
        let (x, vector) = (input(&shape, NEAR), input(&shape[1..], (0.5, 2.0)));
        let ops = [
            (
                "add_rms_norm",
                vec![x.clone(), x.clone(), vector.clone()],
                1e-6,
            ),
            ("masked_softmax", vec![x.clone(), vector.clone()], 0.125),
            ("quantised_rms_norm", vec![x, vector], 1e-6),
        ];
        ops.map(|(op, inputs, param)| {
            let case = Case::new("rows", op, inputs).within("fused_rows");
            Case {
                dtype,
                form: New,
                params: vec![param],
                ..case
            }
        })
    })
}

fn add(left: &[usize], right: &[usize]) -> Case {
    let inputs = vec![input(left, POSITIVE), input(right, POSITIVE)];
    Case::new("layouts", "add", inputs)
}

fn forms(count: usize, forms: &[Form]) -> impl Iterator<Item = Case> {
    forms.iter().map(move |&form| {
        let (name, title) = match form {
            New => ("add_new", "`add`, into a new tensor"),
            Into => ("add_into", "`add`, into an existing tensor"),
            Assign => ("add_assign", "`add`, in place"),
        };
        let case = add(&[count], &[count]).called(name, title);
        Case { form, ..case }
    })
}

fn transposed(side: usize) -> Case {
    let mut case = add(&[side, side], &[side, side]).called("transposed", "`a.T + b`");
    case.inputs[0].slicing = Slicing::Transposed;
    case
}

fn short_rows(rows: usize) -> Case {
    add(&[rows, 3], &[3]).called("short_rows", "`[n, 3] + [3]`")
}

fn layouts(side: usize) -> Vec<Case> {
    let count = side * side;
    let mut stepped = add(&[2 * count], &[2 * count]).called("step2", "`a[::2] + b[::2]`");
    stepped.shape = vec![count];
    for input in &mut stepped.inputs {
        input.slicing = Slicing::Step2;
    }
    let mut cases = vec![
        add(&[side, side], &[side]).called("row", "`[n, n] + [n]`"),
        add(&[side, side], &[side, 1]).called("column", "`[n, n] + [n, 1]`"),
        stepped,
    ];
    cases.extend(forms(count, &[Assign]));
    cases.extend([F16, Bf16, U8].map(|dtype| {
        let name = dtype.name();
        let case = add(&[count], &[count]);
        let case = case.called(&format!("add_{name}"), &format!("`add`, {name}"));
        Case { dtype, ..case }
    }));
    cases
}

/// `relu` of a view whose axes are out of order, into a row-major tensor.
fn permuted() -> Vec<Case> {
    let case = |name: &str, title: &str, dtype: Dtype, shape: &[usize], axes: &[usize]| {
        let viewed = Input {
            axes: axes.to_vec(),
            is_reversed: axes.is_sorted(),
            ..input(shape, POSITIVE)
        };
        let title = format!("{title} of {shape:?}, {}", dtype.name());
        let case = Case::new("permuted", "relu", vec![viewed]).called(name, &title);
        Case {
            dtype,
            shape: axes.iter().map(|&axis| shape[axis]).collect(),
            ..case
        }
    };
    let mut cases = vec![
        case(
            "swapped",
            "Last axes swapped",
            F32,
            &[50_000, 2, 2],
            &[0, 2, 1],
        ),
        case(
            "swapped",
            "Last axes swapped",
            F32,
            &[20_000, 3, 3],
            &[0, 2, 1],
        ),
        case(
            "patches",
            "Patches",
            F32,
            &[2, 3, 14, 16, 14, 16],
            &[0, 2, 4, 3, 5, 1],
        ),
        case(
            "heads",
            "Heads first",
            F32,
            &[16, 128, 12, 64],
            &[0, 2, 1, 3],
        ),
        case(
            "channels",
            "Channels first",
            F32,
            &[8, 56, 56, 64],
            &[0, 3, 1, 2],
        ),
    ];
    for dtype in [F32, U8] {
        cases.extend([
            case(
                "channels",
                "Channels first",
                dtype,
                &[8, 224, 224, 3],
                &[0, 3, 1, 2],
            ),
            case(
                "channels",
                "Channels last",
                dtype,
                &[8, 3, 224, 224],
                &[0, 2, 3, 1],
            ),
            case(
                "reversed",
                "Channels reversed",
                dtype,
                &[8, 224, 224, 3],
                &[0, 1, 2, 3],
            ),
        ]);
    }
    cases
}

/// The gradients of a product, where the second is a sum.
fn sums() -> [Case; 5] {
    let shapes: [(_, &[usize], &[usize]); 5] = [
        ("pairs", &[1_000_000, 2], &[1_000_000, 1]),
        ("middle", &[200_000, 3, 3], &[200_000, 1, 3]),
        ("eights", &[200_000, 8], &[200_000, 1]),
        ("narrow", &[500_000, 3], &[3]),
        ("wide", &[100, 1_000_000], &[1_000_000]),
    ];
    shapes.map(|(name, whole, summed)| {
        let inputs = [whole, summed, whole].map(|shape| input(shape, UNIT));
        let title = format!("{whole:?} by {summed:?}");
        Case::new("sums", "mul_backward", inputs.to_vec()).called(name, &title)
    })
}

/// From each dtype to every other.
fn casts() -> impl Iterator<Item = Case> {
    let dtypes = "bool u8 i8 u16 i16 u32 i32 u64 i64 f8e4m3 f8e5m2 f16 bf16 f64";
    dtypes.split(' ').map(|dtype| Case {
        one_thread: true,
        ..Case::new("casts", "cast", vec![input(&[65_536], POSITIVE)])
            .called(&format!("from_{dtype}"), dtype)
    })
}

/// Every kind of call, on about `side * side` elements.
fn heap(side: usize) -> impl Iterator<Item = Case> {
    let count = side * side;
    forms(count, &[New, Into])
        .chain([transposed(side), short_rows(count / 3)])
        .chain(layouts(side))
        .chain(fused(count))
        .map(|case| case.within("heap"))
}

fn all() -> Vec<Case> {
    let small = forms(16, &[New, Into, Assign]).map(|case| Case {
        one_thread: true,
        ..case.within("small")
    });
    let scaling = [16, 32, 64, 160].map(|size| forms(size * M, &[Into, New]));
    (maths(F32).chain(maths(F64)))
        .chain(fused(4 * M))
        .chain(ROW_SHAPES.into_iter().flat_map(|shape| rows(F32, shape)))
        .chain(ROW_SHAPES.into_iter().flat_map(|shape| rows(Bf16, shape)))
        .chain(fused_rows(F32).chain(fused_rows(Bf16)))
        .chain(forms(64 * M, &[Into, New]).map(|case| case.within("large")))
        .chain([transposed(4096), short_rows(M)])
        .chain(layouts(2048))
        .chain(permuted())
        .chain(sums())
        .chain(casts())
        .chain(small)
        .chain(heap(1024).chain(heap(4096)))
        .chain((scaling.into_iter().flatten()).map(|case| case.within("scaling")))
        .collect()
}

/// The cases that a filter such as `exp,ln,f64` asks for: of any of its sections, any of its names
/// or ops, any of its dtypes, and any of its row ops' shapes, such as `512x768`. Where it has none
/// of a kind, all of that kind will do.
pub fn select(filter: &str) -> Result<Vec<Case>, String> {
    let kinds: [fn(&Case) -> Vec<String>; 4] = [
        |case| vec![case.section.clone()],
        |case| vec![case.name.clone(), case.op.clone()],
        |case| vec![case.dtype.name()],
        |case| match (case.binary.as_str(), &case.shape[..]) {
            ("rows", [rows, len]) => vec![format!("{rows}x{len}")],
            _ => Vec::new(),
        },
    ];
    let mut words: Vec<_> = filter.split(',').filter(|word| !word.is_empty()).collect();
    let (all, mut known) = (all(), Vec::new());
    let mut cases = all.clone();
    for tags in kinds {
        for tag in all.iter().flat_map(tags) {
            if !known.contains(&tag) {
                known.push(tag);
            }
        }
        let is_known = |word: &mut &str| known.iter().any(|tag| tag == word);
        let wanted: Vec<_> = words.extract_if(.., is_known).collect();
        if !wanted.is_empty() {
            cases.retain(|case| tags(case).iter().any(|tag| wanted.contains(&tag.as_str())));
        }
    }
    match words.first() {
        Some(word) => Err(format!("`{word}` is none of: {}", known.join(" "))),
        None if cases.is_empty() => Err(format!("no case is all of `{filter}`")),
        None => Ok(cases),
    }
}
