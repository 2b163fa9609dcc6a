//! Whole shaders: a form's function, with its bindings and its entry points.

use super::access::Bound;
use super::arguments::Arguments;
use super::entry::{Port, arguments, element, entry_point};
use super::function::Wgsl;
use super::{ENABLE_F64, library, uses_f64};
use crate::DType;
use crate::back::cuda::Slot;
use crate::back::{OperandKind, Spec, identifier, print};
use crate::ir::form::Form;
use crate::ir::{Expr, Op, Primitive, Role};
use crate::middle::link::{Instance, link};
use bumpalo::Bump;

/// A storage buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer {
    /// What it holds. In a flexible shader, f32 stands for f16 and bf16 too.
    pub dtype: DType,
    /// Whether it is bound as `read_write`.
    pub is_written: bool,
}

/// Which buffers hold which operands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wiring {
    /// From binding 1 on.
    pub buffers: Vec<Buffer>,
    /// For each of the form's parameters and then each of its results, the bindings that it may be
    /// in: none for a scalar, the index or a skipped result, and two at most for a parameter.
    pub operands: Vec<Vec<usize>>,
}

impl Wiring {
    /// Adds a buffer, and gives its binding.
    pub fn bind(&mut self, dtype: DType, is_written: bool) -> usize {
        self.buffers.push(Buffer { dtype, is_written });
        self.buffers.len()
    }
}

/// What is known of the adapter that will run a shader.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adapter {
    /// Whether `fma` rounds once.
    pub fuses: bool,
    /// Whether it silently ends every loop once an invocation has taken too many steps.
    pub cuts_loops: bool,
}

/// A module.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The source.
    pub source: String,
    /// The layout of binding 0.
    pub arguments: Arguments,
    /// The other bindings.
    pub wiring: Wiring,
    /// Its entry points.
    pub entry_points: Vec<EntryPoint>,
    /// Whether the adapter must have `SHADER_F64` and `SHADER_INT64`.
    pub uses_f64: bool,
    /// Whether one more binding is a word that it sets to 1 if a loop was cut short.
    pub reports_cut_loops: bool,
}

/// A compute shader, with workgroups of [`WORKGROUP_SIZE`](super::WORKGROUP_SIZE).
#[derive(Clone, Debug)]
pub struct EntryPoint {
    /// Its name.
    pub name: String,
    /// Whether it reads the rank, the sizes and the strides.
    pub is_strided: bool,
    /// How many elements make work for one invocation, unless the arguments say.
    pub elements_per_thread: usize,
}

/// The number by which a flexible shader knows how floats are stored.
pub fn format_of(dtype: DType) -> u32 {
    match dtype {
        DType::F16 => 1,
        DType::BF16 => 2,
        _ => 0,
    }
}

/// A shader for any adapter, with a contiguous and a strided entry point, and a binding for each
/// tensor in order. An updated argument has one binding, with an offset and strides for each use.
pub fn standalone(op: &Op, spec: &Spec) -> Shader {
    let (mut wiring, mut updated) = (Wiring::default(), Vec::new());
    for (position, &input) in spec.inputs.iter().enumerate() {
        let mut bindings = Vec::new();
        if let OperandKind::Tensor(dtype) = input {
            let is_updated = role(op, position) == Role::Updated;
            bindings.push(wiring.bind(dtype, is_updated));
            updated.extend(bindings.iter().copied().filter(|_| is_updated));
        }
        wiring.operands.push(bindings);
    }
    let (returned, _) = spec.outputs.split_at(spec.outputs.len() - updated.len());
    for stored in returned {
        let binding = stored.map(|dtype| wiring.bind(dtype, true));
        wiring.operands.push(binding.into_iter().collect());
    }
    let updated = updated.into_iter().map(|binding| vec![binding]);
    wiring.operands.extend(updated);
    shader(op, spec.form, &spec.types, wiring, None)
}

/// A shader with one entry point, whose arguments choose the layout, the format of each tensor of
/// floats, the inputs that are scalars, and the results that are skipped.
pub fn flexible(op: &Op, form: Form, types: &[DType], wiring: Wiring, adapter: Adapter) -> Shader {
    shader(op, form, types, wiring, Some(adapter))
}

fn role(op: &Op, input: usize) -> Role {
    let arg = op.signature.args.get(input);
    arg.map_or(Role::Input, |arg| arg.role)
}

fn shader(op: &Op, form: Form, types: &[DType], wiring: Wiring, on: Option<Adapter>) -> Shader {
    let arena = Bump::new();
    let instances = link(&arena, op, form, types);
    let last = instances.len() - 1;
    let (inputs, outputs) = print::signature(&instances[last]);
    let (is_flexible, adapter) = (on.is_some(), on.unwrap_or_default());

    let slots = (0..inputs.len()).map(|at| (format!("in{at}"), Slot::Input(at), inputs[at].1));
    let slots: Vec<_> = slots
        .chain((0..outputs.len()).map(|at| (format!("out{at}"), Slot::Output(at), outputs[at].1)))
        .collect();
    let bound = |(&buffer, binding): (&Buffer, usize)| {
        let user = wiring
            .operands
            .iter()
            .position(|used| used.first() == Some(&binding));
        let name = slots[user.expect("each buffer has an operand")].0.clone();
        Bound {
            binding,
            name,
            buffer,
            is_flexible,
        }
    };
    let bounds: Vec<_> = wiring.buffers.iter().zip(1..).map(bound).collect();
    let port = |((name, slot, compute), bindings): (_, &Vec<usize>)| Port {
        name,
        slot,
        compute,
        is_index: matches!(slot, Slot::Input(at) if role(op, at) == Role::Index),
        places: bindings
            .iter()
            .map(|binding| &bounds[binding - 1])
            .collect(),
    };
    let ports: Vec<_> = slots
        .iter()
        .cloned()
        .zip(&wiring.operands)
        .map(port)
        .collect();

    let arguments = arguments(&ports, is_flexible);
    let mut text = print::functions(&Wgsl, "$", &instances) + &arguments.declaration();
    text.extend(bounds.iter().map(Bound::declaration));
    let reports_cut_loops = adapter.cuts_loops && instances.iter().any(has_loop);
    if reports_cut_loops {
        let binding = bounds.len() + 1;
        text += &format!(
            "@group(0) @binding({binding}) var<storage, read_write> was_cut: atomic<u32>;\n"
        );
    }
    text += &element(&ports, &print::function_name("$", &instances, last));
    let entry_points = entry_points(op, &wiring, is_flexible);
    for entry in &entry_points {
        let run = match is_flexible {
            true => "args.run".into(),
            false => format!("{}u", entry.elements_per_thread),
        };
        text += &entry_point(entry, &run, &ports, reports_cut_loops);
    }
    let mut stored = wiring.buffers.iter().map(|buffer| buffer.dtype);
    let uses_f64 = stored.any(|dtype| dtype == DType::F64) || uses_f64(&instances);
    let source = format!(
        "// Generated by opsmith from the op `{}`.\n\n{}{}",
        op.name,
        if uses_f64 { ENABLE_F64 } else { "" },
        library::link(&text, "", adapter.fuses)
    );
    Shader {
        source,
        arguments,
        wiring,
        entry_points,
        uses_f64,
        reports_cut_loops,
    }
}

/// Whether a function has a loop, which the division of 64-bit integers is.
fn has_loop(instance: &Instance) -> bool {
    let mut found = false;
    instance.walk(&mut |stmt| {
        found |= match stmt.expr {
            Expr::For { .. } | Expr::While { .. } => true,
            Expr::Primitive(Primitive::Div, operands) => {
                matches!(instance.dtypes[operands[0]], DType::I64 | DType::U64)
            }
            _ => false,
        }
    });
    found
}

fn entry_points(op: &Op, wiring: &Wiring, is_flexible: bool) -> Vec<EntryPoint> {
    let entry = |kind: &str, is_strided, elements_per_thread| EntryPoint {
        name: format!("op_{}_{kind}", identifier(op.name)),
        is_strided,
        elements_per_thread,
    };
    let strided = entry("strided", true, 1);
    if is_flexible {
        return vec![strided];
    }
    // An invocation fills a word of the narrowest output.
    let written = wiring.buffers.iter().filter(|buffer| buffer.is_written);
    let narrowest = written.fold(4, |size, buffer| buffer.dtype.size().min(size));
    vec![entry("contiguous", false, 4 / narrowest), strided]
}
