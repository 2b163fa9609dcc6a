//! Whole shaders: a form's function, with its bindings and its entry points.

use super::access::{Bound, Buffer, look_ups};
use super::arguments::{BoundSlot, arguments, declaration};
use super::entry::{cut_report, element, entry_point};
use super::function::Wgsl;
use super::limits::{check_size, may_cut_loops, operations};
use super::pieces::{Pieces, piece_length};
use super::probe::Adapter;
use super::{ENABLE_F64, LONGEST_RUN, WORKGROUP_SIZE, library};
use crate::DType;
use crate::back::entry_point::{bound_tensors, entry_name};
use crate::back::linked::Linked;
use crate::back::spec::Slot;
use crate::back::tables::{self, Table, Tables};
use crate::back::{Arguments, BoundTensor, EntryPoint, Meaning, Spec, print};
use crate::ir::form::Form;
use crate::ir::{Expr, Op};
use bumpalo::Bump;

/// Which buffers hold which operands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wiring {
    /// From binding 1 on.
    pub buffers: Vec<Buffer>,
    /// For each of the form's parameters and then each of its results, the bindings that it may be
    /// in: none for a scalar, the index or a skipped result, and two at most for a parameter.
    pub operands: Vec<Vec<usize>>,
    /// Each table, and its binding. That is its own, unless an output is in the same buffer.
    pub tables: Vec<(Table, usize)>,
}

impl Wiring {
    /// That of an exported shader, where each tensor has a buffer of its own.
    pub(super) fn of(slots: &[Slot], tables: &[Table], tensors: &[BoundTensor]) -> Self {
        let bindings = |slot: &Slot| {
            let own = tensors
                .iter()
                .filter(|tensor| tensor.operand == slot.operand && slot.stored().is_some());
            own.map(|tensor| tensor.binding).collect()
        };
        let bound_table = |&table: &Table| {
            let own = tensors.iter().find(|tensor| tensor.operand == table.arg);
            (table, own.expect("each table is bound").binding)
        };
        let buffer = |tensor: &BoundTensor| Buffer {
            dtype: tensor.dtype,
            is_written: tensor.is_writable,
        };
        Self {
            buffers: tensors.iter().map(buffer).collect(),
            operands: slots.iter().map(bindings).collect(),
            tables: tables.iter().map(bound_table).collect(),
        }
    }

    /// Adds a buffer, and gives its binding.
    pub fn bind(&mut self, dtype: DType, is_written: bool) -> usize {
        self.buffers.push(Buffer { dtype, is_written });
        self.buffers.len()
    }

    /// Its buffers, each named for the first of the `slots` that has it as its own, or else for its table.
    pub(super) fn bounds(&self, slots: &[Slot], is_flexible: bool) -> Vec<Bound> {
        let bound = |(&buffer, binding): (&Buffer, usize)| {
            let mut wired = slots.iter().zip(&self.operands);
            let user = wired.find(|(_, bindings)| bindings.first() == Some(&binding));
            let of_table = || {
                self.tables
                    .iter()
                    .position(|table| table.1 == binding)
                    .map(tables::name)
            };
            let name = user.map(|user| user.0.name.clone()).or_else(of_table);
            Bound {
                binding,
                name: name.expect("each buffer has an operand"),
                buffer,
                is_flexible: is_flexible && user.is_some(),
                is_mixed: false,
            }
        };
        self.buffers.iter().zip(1..).map(bound).collect()
    }

    /// The functions that read the `tables`, given its [`bounds`](Self::bounds).
    pub(super) fn look_ups(&self, tables: &Tables, bounds: &[Bound]) -> String {
        look_ups(tables, |handle| &bounds[self.tables[handle].1 - 1])
    }

    fn has_table_in(&self, binding: usize) -> bool {
        self.tables.iter().any(|table| table.1 == binding)
    }

    /// Whether a table is read through an output's binding, which then can't be declared as vectors.
    fn shares_table(&self) -> bool {
        self.tables
            .iter()
            .any(|table| self.buffers[table.1 - 1].is_written)
    }

    /// The elements in a piece of its tensors.
    pub fn piece_length(&self) -> usize {
        piece_length(self.buffers.iter().map(|buffer| buffer.dtype))
    }

    /// How many elements fill a word of the narrowest output.
    fn elements_per_word(&self) -> usize {
        let written = self.buffers.iter().filter(|buffer| buffer.is_written);
        4 / written.fold(4, |size, buffer| buffer.dtype.size().min(size))
    }
}

/// How a shader for one adapter gets at its tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Its arguments choose the layout, the format of each tensor of floats, the inputs that are scalars, and the
    /// results that are skipped. So one serves nearly every call of an op.
    Flexible,
    /// An element at a time, in any layout, with the wiring's dtypes.
    Elements,
    /// A [piece](Wiring::piece_length) at a time.
    Pieces {
        /// The inputs that repeat one element along the first axis, as a set of bits.
        repeated: u64,
        /// Whether that is the only axis.
        is_flat: bool,
        /// Whether the last piece is short.
        has_tail: bool,
    },
}

/// A module.
#[derive(Clone, Debug)]
pub struct Shader {
    /// The source.
    pub source: String,
    /// The layout of binding 0.
    pub arguments: Arguments,
    /// The name of its strided entry point, or of the one over rows, which has workgroups of [`WORKGROUP_SIZE`].
    pub entry_point: String,
    /// Whether the adapter must have `SHADER_F64` and `SHADER_INT64`.
    pub uses_f64: bool,
    /// Whether one more binding is a word that it sets to 1 if a loop was cut short.
    pub reports_cut_loops: bool,
}

/// The functions and all that they use, with no binding. Every name starts with `prefix`, and each
/// function gives its results through pointers.
///
/// Before it calls one, a shader must set the private variable `{prefix}zero` to a zero that the
/// compiler can't see, such as a uniform's. Otherwise the compiler may rewrite the arithmetic.
pub(in crate::back) fn functions(linked: &Linked, prefix: &str) -> String {
    let text = print::functions(&Wgsl, "$", &linked.instances, &linked.tables);
    library::link(&text, prefix, false)
}

/// A shader for any adapter, with a contiguous entry point, unless an index rules that out, and a strided one. Each
/// tensor has a binding, in order. An updated argument has one binding, with an offset and strides for each use.
pub(in crate::back) fn standalone(linked: &Linked) -> (String, Vec<EntryPoint>) {
    let buffers = bound_tensors(&linked.slots, &linked.tables.list);
    let wiring = Wiring::of(&linked.slots, &linked.tables.list, &buffers);
    let shader = shader(linked, &wiring, None, false);
    let strided = EntryPoint {
        name: shader.entry_point,
        is_strided: true,
        group_size: WORKGROUP_SIZE,
        elements_per_thread: Some(1),
        argument_binding: Some(0),
        arguments: shader.arguments,
        buffers,
    };
    if linked.op.signature.has_axis_index() {
        return (shader.source, vec![strided]);
    }
    let mut contiguous = EntryPoint {
        name: entry_name(linked.op.name, "contiguous"),
        is_strided: false,
        elements_per_thread: Some(wiring.elements_per_word()),
        ..strided.clone()
    };
    // The two share a block, of which this one reads nothing about axes.
    let fields = &mut contiguous.arguments.fields;
    fields.retain(|field| field.meaning != Meaning::Rank && !field.meaning.is_per_axis());
    (shader.source, vec![contiguous, strided])
}

/// A shader with one entry point, or else why it is too large.
///
/// It is `None` if the op's loops rule out that access. Only a flexible shader can be rehearsed, and a short piece
/// works on what is beyond its end, where a `while` might never stop.
pub fn elementwise(
    op: &Op,
    form: Form,
    types: &[DType],
    wiring: &Wiring,
    access: Access,
    adapter: Adapter,
) -> Option<Result<Shader, String>> {
    let arena = Bump::new();
    let spec = Spec {
        tables: wiring.tables.iter().map(|table| table.0).collect(),
        ..Spec::new(op, form, types)
    };
    let mut linked = Linked::new(&arena, op, &spec);
    if let Err(reason) = check_size(&linked.instances, adapter.fuses) {
        return Some(Err(reason));
    }
    let run = match access {
        Access::Pieces { .. } => wiring.piece_length(),
        Access::Flexible | Access::Elements => LONGEST_RUN,
    };
    let reports_cut_loops = adapter.cuts_loops && may_cut_loops(&linked.instances, run);
    let mut has_while = false;
    for instance in &linked.instances {
        instance.walk(&mut |stmt| has_while |= matches!(stmt.expr, Expr::While { .. }));
    }
    linked.hoist(&arena);
    let suits = match access {
        Access::Flexible => true,
        Access::Elements => !reports_cut_loops,
        Access::Pieces { .. } => !reports_cut_loops && !has_while && !wiring.shares_table(),
    };
    suits.then(|| {
        Ok(shader(
            &linked,
            wiring,
            Some((adapter, access)),
            reports_cut_loops,
        ))
    })
}

/// Unless it is `on` one adapter, it has a contiguous entry point too.
fn shader(
    linked: &Linked,
    wiring: &Wiring,
    on: Option<(Adapter, Access)>,
    reports_cut_loops: bool,
) -> Shader {
    let Linked {
        op,
        instances,
        tables,
        ..
    } = linked;
    let (adapter, access) = on.unwrap_or((Adapter::default(), Access::Elements));
    let bounds = wiring.bounds(&linked.slots, access == Access::Flexible);
    let wired = linked.slots.iter().zip(&wiring.operands);
    let slots = wired.map(|(slot, bindings)| BoundSlot {
        slot,
        places: bindings.iter().map(|at| &bounds[at - 1]).collect(),
    });
    let slots: Vec<_> = slots.collect();

    let has_run = on.is_some() && !matches!(access, Access::Pieces { .. });
    let mut fields = vec![Meaning::Count, Meaning::Zero, Meaning::Rank];
    fields.extend(has_run.then_some(Meaning::Run));
    let arguments = arguments(&fields, &slots, &tables.list);
    let mut text = print::functions(&Wgsl, "$", instances, tables) + &declaration(&arguments);
    text += &wiring.look_ups(tables, &bounds);
    let (function, setup) = (linked.function_name("$"), linked.setup("$"));
    let (name, setup) = (entry_name(op.name, "strided"), setup.as_ref());
    if let Access::Pieces {
        repeated,
        is_flat,
        has_tail,
    } = access
    {
        let pieces = Pieces {
            slots: &slots,
            length: wiring.piece_length(),
            repeated,
            is_flat,
            has_tail,
        };
        let operations = operations(instances, adapter.fuses || adapter.widens)[linked.element()];
        text.extend(
            bounds
                .iter()
                .map(|bound| match wiring.has_table_in(bound.binding) {
                    true => bound.declaration(),
                    false => pieces.buffer(bound),
                }),
        );
        text += &pieces.entry_point(&name, &function, setup, operations);
    } else {
        text.extend(bounds.iter().map(Bound::declaration));
        if reports_cut_loops {
            text += &cut_report(bounds.len() + 1);
        }
        text += &element(&slots, &function, setup);
        if on.is_none() && !op.signature.has_axis_index() {
            let name = entry_name(op.name, "contiguous");
            let run = format!("{}u", wiring.elements_per_word());
            text += &entry_point(&name, false, &run, &slots, setup, reports_cut_loops);
        }
        let run = if has_run { "args.run" } else { "1u" };
        text += &entry_point(&name, true, run, &slots, setup, reports_cut_loops);
    }
    let mut stored = wiring.buffers.iter().map(|buffer| buffer.dtype);
    let uses_f64 = stored.any(|dtype| dtype == DType::F64) || linked.uses_f64();
    Shader {
        source: module(op.name, &text, uses_f64, adapter),
        arguments,
        entry_point: name,
        uses_f64,
        reports_cut_loops,
    }
}

/// The `text` of an op's shader, with all that it needs.
pub(super) fn module(op: &str, text: &str, uses_f64: bool, adapter: Adapter) -> String {
    let mut text = text.to_string();
    for name in ["mul_add_f32(", "div_f32("]
        .iter()
        .filter(|_| adapter.widens)
    {
        text = text.replace(&format!("${name}"), &format!("$widened_{name}"));
    }
    format!(
        "// Generated by opsmith from the op `{op}`.\n\n{}{}",
        if uses_f64 || adapter.widens {
            ENABLE_F64
        } else {
            ""
        },
        library::link(&text, "", adapter.fuses)
    )
}
