//! Compares the gradients of each op of `bodies` with the same text on dual numbers.
#![allow(warnings)]

mod bounded;
mod dual;

use bounded::Bounded;
use dual::Dual;
use opsmith::__private::testing::{Isa, with_isa};
use opsmith::{Cpu, Device, Element, Result, Tensor};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

const ROWS: usize = 67;
/// Each has a parameter of its own.
const ROUNDS: usize = 4;

macro_rules! rare {
    ($condition:expr) => {
        $condition
    };
}

macro_rules! check {
    ($tally:ident, $name:ident($x:ident: $x_type:ty $(, $other:ident: $other_type:ty)*; $param:ty) -> ($($dy:ident: $dy_type:ty),*), $backward:ident $(, $grad:ident)?) => {{
        use crate::*;
        use ops::$name;
        fn run<D: Device>(device: &D, round: &Round) -> Result<Found> {
            let mut columns = round.inputs.iter().chain(&round.dys);
            let $x = tensor::<$x_type, D>(device, columns.next().unwrap())?;
            $(let $other = tensor::<$other_type, D>(device, columns.next().unwrap())?;)*
            $(let $dy = tensor::<$dy_type, D>(device, columns.next().unwrap())?;)*
            let param = round.param.value as $param;
            macro_rules! call {
                ($method:ident) => { $x.$method($(&$other,)* param)?.parts() };
            }
            Ok(Found {
                value: call!($name),
                backward: $x.$backward($(&$other,)* param, $(&$dy),*)?.parts(),
                grad: None$(.or(Some(call!($grad))))?,
            })
        }
        for number in 0..ROUNDS {
            let inputs = [format::<$x_type>() $(, format::<$other_type>())*];
            let round = Round::new(stringify!($name), number, &inputs, format::<$param>(), &[$(format::<$dy_type>()),*]);
            let on_duals = |args: &[Dual], param| {
                let &[$x $(, $other)*] = args else { unreachable!() };
                duals::$name($x $(, $other)*, param).parts()
            };
            let mut found: Vec<_> = Isa::supported().map(|isa| (isa.name(), with_isa(isa, || run(&Cpu, &round)).unwrap())).collect();
            #[cfg(feature = "cuda")]
            found.extend(opsmith::__private::testing::cuda().map(|cuda| ("CUDA", run(&cuda, &round).unwrap())));
            round.compare(&on_duals, &found, $tally);
        }
    }};
}

mod bodies;

fn format<T>() -> dual::Format {
    if size_of::<T>() == 4 { dual::F32 } else { dual::F64 }
}

fn tensor<T: Element, D: Device>(device: &D, column: &[Dual]) -> Result<Tensor<T, D>> {
    let values = column.iter().map(|dual| dual.value).collect();
    Tensor::<f64>::from_vec(values, [ROWS])?.cast::<T>()?.to_device(device)
}

/// One result or a tuple of them, as a list.
trait Parts<Part> {
    fn parts(self) -> Vec<Part>;
}

impl Parts<Dual> for Dual {
    fn parts(self) -> Vec<Dual> {
        vec![self]
    }
}

impl<T: Element + Into<f64>, D: Device> Parts<Vec<f64>> for Tensor<T, D> {
    fn parts(self) -> Vec<Vec<f64>> {
        vec![self.to_vec().unwrap().into_iter().map(Into::into).collect()]
    }
}

impl<P, A: Parts<P>, B: Parts<P>> Parts<P> for (A, B) {
    fn parts(self) -> Vec<P> {
        self.0.parts().into_iter().chain(self.1.parts()).collect()
    }
}

impl<P, A: Parts<P>, B: Parts<P>, C: Parts<P>> Parts<P> for (A, B, C) {
    fn parts(self) -> Vec<P> {
        (self.0, (self.1, self.2)).parts()
    }
}

/// The columns that an op's methods gave.
struct Found {
    value: Vec<Vec<f64>>,
    backward: Vec<Vec<f64>>,
    grad: Option<Vec<Vec<f64>>>,
}

/// The operands of one call.
struct Round {
    name: &'static str,
    inputs: Vec<Vec<Dual>>,
    param: Dual,
    dys: Vec<Vec<Dual>>,
}

/// Mostly an ordinary number. The rest make ties, zeros, poles and overflows.
fn draw(format: dual::Format, key: impl Hash) -> Dual {
    let noise = BuildHasherDefault::<DefaultHasher>::new().hash_one(key);
    let (unit, pick) = (noise as i64 as f64 / i64::MAX as f64, (noise >> 8) as usize);
    let value = match noise % 16 {
        0 => [100.0, -100.0, 1e-20, 3e20, -0.0, 800.0, f64::INFINITY, f64::NAN][pick % 8],
        1 | 2 => [0.0, 0.0, 1.0, -1.0, 2.0][pick % 5],
        3..=7 => 2.0 * unit.abs(),
        _ => 3.0 * unit,
    };
    Dual::new(format, format.round(value))
}

impl Round {
    fn new(name: &'static str, number: usize, inputs: &[dual::Format], param: dual::Format, dys: &[dual::Format]) -> Self {
        let columns = |role: &str, formats: &[dual::Format]| {
            let column = |(arg, &format)| (0..ROWS).map(|row| draw(format, (name, number, role, arg, row))).collect();
            formats.iter().enumerate().map(column).collect()
        };
        Self { name, inputs: columns("x", inputs), param: draw(param, (name, number)), dys: columns("dy", dys) }
    }

    fn compare(&self, on_duals: &dyn Fn(&[Dual], Dual) -> Vec<Dual>, found: &[(&str, Found)], tally: &mut Tally) {
        for (row, input) in (0..ROWS).flat_map(|row| (0..self.inputs.len()).map(move |input| (row, input))) {
            let mut args: Vec<_> = self.inputs.iter().map(|column| column[row]).collect();
            args[input].tangent = Bounded::exact(1.0);
            let (outputs, format) = (on_duals(&args, self.param), args[input].format);
            let dys: Vec<_> = self.dys.iter().map(|column| column[row].value).collect();
            let terms = outputs.iter().zip(&dys).map(|(out, &dy)| out.tangent.times(Bounded::exact(dy), out.format).to(format));
            let backward = terms.reduce(|sum, term| sum.plus(term, format)).unwrap();

            let values: Vec<_> = args.iter().chain([&self.param]).map(|arg| arg.value).collect();
            for (place, found) in found {
                let call = |suffix: &str| format!("{}{suffix}{values:?} on {place}", self.name);
                for (column, out) in found.value.iter().zip(&outputs) {
                    // `Debug` is exact, and shows the sign of a zero but not of a NaN.
                    assert_eq!(format!("{:?}", column[row]), format!("{:?}", out.value), "{}", call(""));
                }
                let by = |suffix: &str| format!("{} by input {input}", call(suffix));
                tally.record(found.backward[input][row], backward, || format!("{} with dy = {dys:?}", by("_backward")));
                if let Some(grad) = &found.grad {
                    tally.record(grad[input][row], outputs[0].tangent.to(format), || by("_grad"));
                }
            }
        }
    }
}

/// Counts of gradients.
#[derive(Debug, Default)]
pub struct Tally {
    all: usize,
    compared: usize,
    /// Not zero, and held to four digits at least.
    sharp: usize,
    not_finite: usize,
    /// Finite only because a zero won.
    zero_won: usize,
    wrong: usize,
    wrong_where_zero_won: usize,
}

impl Tally {
    fn record(&mut self, found: f64, expected: Bounded, call: impl Fn() -> String) {
        let Bounded { value, error, zero_won, .. } = expected;
        self.all += 1;
        if !expected.is_known() {
            return;
        }
        self.compared += 1;
        self.sharp += usize::from(value.is_finite() && error < 1e-4 * value.abs());
        self.not_finite += usize::from(!value.is_finite());
        self.zero_won += usize::from(zero_won && value.is_finite());
        if !expected.admits(found) {
            let (count, note) = match zero_won && !found.is_finite() {
                true => (&mut self.wrong_where_zero_won, ", where a zero wins"),
                false => (&mut self.wrong, ""),
            };
            *count += 1;
            if *count <= 20 {
                println!("{} is {found:?}, but dual numbers give {value:?} within {error:.1e}{note}", call());
            }
        }
    }
}

fn main() {
    let mut tally = Tally::default();
    bodies::check_all(&mut tally);
    println!("{tally:?}");
    let share = |count: usize| count as f64 / tally.all as f64;
    assert!(share(tally.compared) > 0.9 && share(tally.sharp) > 0.4, "too few gradients were compared");
    assert!(share(tally.not_finite) > 0.01 && share(tally.zero_won) > 0.01, "too few slopes were infinite");
    assert_eq!(tally.wrong + tally.wrong_where_zero_won, 0, "gradients are wrong");
    println!("the gradients agree");
}
