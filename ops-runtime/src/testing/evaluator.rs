//! One form of an op on plain numbers: an element as its scalar function runs it, but with the limits of a half if it
//! has one, or else a row as the harness interprets it.

use super::linked::Linked;
use super::tables::{table_items, with_kept};
use super::whole_row::WholeRow;
use crate::kernel::description::Description;
use crate::kernel::numbers::Rounding;
use crate::kernel::{Elementwise, Kernel, form};
use crate::lanes::{Context, TypeList, Watched};
use opsmith_lang::ir::form::{Form, FormSignature, Port};
use opsmith_lang::ir::storage::Halves;
use opsmith_lang::ir::{Role, Signature, TableLeaf};
use opsmith_lang::middle::link::has_surrogate;
use opsmith_lang::{DType, Number};

/// The elements of a row that a message shows.
const SHOWN: usize = 8;

/// What one evaluation takes: for each argument and then each `dy`, a number for each element of the row, or else one
/// for them all. To an elementwise op, each element is a row.
pub(super) type Point = Vec<Vec<Number>>;

/// From the halves, the parameters and the other inputs, to the outputs and [`Evaluated::read_nan`].
type Step = fn(Halves, &[Number], &[Number]) -> (Vec<Number>, bool);

#[derive(Clone, Copy)]
pub struct Evaluator {
    pub(super) description: Description,
    /// A row op has none.
    step: Option<Step>,
}

pub(super) struct Evaluated {
    /// Each has a number for each element, or one if it is a `PerRow`.
    pub outputs: Vec<Vec<Number>>,
    /// Whether the outputs may depend on a NaN's sign or payload.
    pub read_nan: bool,
    /// Whether several elements were the `max` or the `min` of the row.
    pub has_ties: bool,
}

fn step<K: Elementwise<F, Types>, F, Types>(
    halves: Halves,
    params: &[Number],
    inputs: &[Number],
) -> (Vec<Number>, bool) {
    let mut outputs = Vec::new();
    let ((), read_nan) = Watched::watch(|lane| {
        let results = K::step(
            Context::all(lane).with_halves(halves),
            K::Params::splat(lane, params),
            K::Inputs::splat(lane, inputs),
        );
        K::Outputs::first_lane(results, &mut outputs);
    });
    (outputs, read_nan)
}

impl Evaluator {
    pub fn of<K: Elementwise<F, Types::Computed>, F: form::Marker, Types: TypeList>() -> Self {
        Self {
            description: Description::of::<K, F, Types>(),
            step: Some(step::<K, F, Types::Computed>),
        }
    }

    pub fn of_rows<K: Kernel<F, Types::Computed>, F: form::Marker, Types: TypeList>() -> Self {
        Self {
            description: Description::of::<K, F, Types>(),
            step: None,
        }
    }

    pub(super) fn name(&self) -> &'static str {
        self.description.op.name
    }

    pub(super) fn signature(&self) -> &'static Signature<'static> {
        &self.description.op.signature
    }

    pub(super) fn ports(&self) -> FormSignature<'static> {
        self.description.form.of(self.signature())
    }

    /// The role and the type of each of the op's arguments and then of any `dy`, at these types.
    pub(super) fn args(&self, types: &[DType]) -> Vec<(Role, DType)> {
        let input = |port: Port| Some((port.role()?, port.ty.at(types)));
        self.ports().inputs().filter_map(input).collect()
    }

    /// The parameters among `args`, and the rest.
    fn split(&self, args: impl Iterator<Item = Number>) -> (Vec<Number>, Vec<Number>) {
        let (mut params, mut inputs) = (Vec::new(), Vec::new());
        for (position, value) in args.enumerate() {
            match self.signature().args.get(position) {
                Some(arg) if arg.role == Role::Param => params.push(value),
                _ => inputs.push(value),
            }
        }
        (params, inputs)
    }

    /// Whether the parameters among `args` meet the op's requirements.
    pub(super) fn allows(&self, args: &[Number]) -> bool {
        let (params, _) = self.split(args.iter().copied());
        self.description.check_requirements(&params).is_ok()
    }

    /// The fewest axes that a call may have, for its indices.
    pub(super) fn least_rank(&self) -> usize {
        let axes = self.signature().args.iter().filter_map(|arg| arg.axis);
        axes.map(|axis| axis.unsigned_abs() as usize + usize::from(axis >= 0))
            .fold(0, usize::max)
    }

    /// That of the point's row.
    pub(super) fn length(&self, point: &Point) -> usize {
        self.signature()
            .row
            .map_or(1, |row| point[row][0].bits as usize)
    }

    pub(super) fn evaluate(&self, point: &Point) -> Evaluated {
        let Some(step) = self.step else {
            return self.interpret(point, (), true).unwrap_or_else(|| {
                let (name, args) = (self.name(), self.describe(point));
                panic!(
                    "a loop in `{name}({args})` goes on too long: add a `#[domain]` where it ends"
                )
            });
        };
        let (params, inputs) = self.split(point.iter().map(|arg| arg[0]));
        let (outputs, read_nan) = with_kept(|| step(self.description.halves, &params, &inputs));
        Evaluated {
            outputs: outputs.into_iter().map(|output| vec![output]).collect(),
            read_nan,
            has_ties: false,
        }
    }

    /// `None` if a loop went on too long. With `may_merge`, the rounding sees only one of the elements that are alike.
    pub(super) fn interpret(
        &self,
        point: &Point,
        rounding: impl Rounding,
        may_merge: bool,
    ) -> Option<Evaluated> {
        let length = self.length(point);
        let counts = self
            .ports()
            .outputs()
            .map(|port| if port.is_per_row { 1 } else { length });
        with_kept(|| WholeRow::new(self.linked(), rounding, length, may_merge).run(point, counts))
    }

    /// As in `x = [1.0, 2.0], alpha = 0.5`.
    pub(super) fn describe(&self, point: &Point) -> String {
        let ports = self.ports();
        let args = ports.inputs().zip(point).enumerate();
        let describe = |(arg, (port, numbers)): (usize, (Port, &Vec<Number>))| {
            let shown = match self.signature().args.get(arg).and_then(|arg| arg.of_table) {
                None => show(numbers),
                Some(TableLeaf::Missing) => {
                    show(&Vec::from_iter(table_items(&point[arg..].concat())))
                }
                Some(_) => return None,
            };
            Some(format!("{} = {shown}", ports.name(port)))
        };
        args.filter(|arg| !self.signature().is_row(arg.0))
            .filter_map(describe)
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub(super) fn linked(&self) -> &'static Linked {
        Linked::of(&self.description, self.description.form)
    }

    /// The op's value, whatever this form is.
    pub(super) fn value(&self) -> &'static Linked {
        Linked::of(&self.description, Form::Value)
    }

    /// Whether the gradient by an argument goes through a surrogate, the op's own or a callee's.
    pub(super) fn has_surrogate(&self, arg: usize) -> bool {
        match self.signature().row {
            None => has_surrogate(self.description.op, arg, self.description.types),
            Some(_) => self.value().reaches_surrogate(arg),
        }
    }
}

/// A lone number, or the start of an array.
fn show(numbers: &[Number]) -> String {
    let shown: Vec<_> = numbers.iter().take(SHOWN).map(Number::to_string).collect();
    match numbers.len() {
        1 => shown.concat(),
        ..=SHOWN => format!("[{}]", shown.join(", ")),
        length => format!("[{} and {} more]", shown.join(", "), length - SHOWN),
    }
}
