//! Calls on buffers that start, and that end, at a guard page, in every layout and dtype.
//!
//! A stray access ends the whole program. `--nocapture --test-threads 1` then shows the last case.

use crate::fenced::{Edge, Fenced, Mapping, Watch, page_bytes};
use crate::on_each_isa;
use opsmith::Result;
use opsmith::prelude::*;

type Shape = [usize; 2];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Lay {
    Dense,
    Padded,
    EveryOther,
    Reversed,
    BackByThree,
    Transposed,
    TransposedWithGaps,
    OneRow,
    OneColumn,
    OneElement,
}

const WRITABLE: [Lay; 6] = [
    Lay::Padded,
    Lay::EveryOther,
    Lay::Reversed,
    Lay::BackByThree,
    Lay::Transposed,
    Lay::TransposedWithGaps,
];
const REPEATING: [Lay; 3] = [Lay::OneRow, Lay::OneColumn, Lay::OneElement];

/// Where an operand's elements are, in a buffer whose first and last elements are among them.
struct Laid {
    shape: Shape,
    strides: [isize; 2],
    /// In row-major order.
    places: Vec<usize>,
    length: usize,
}

impl Laid {
    fn new(lay: Lay, shape: Shape) -> Self {
        let [rows, columns] = shape.map(|size| size as isize);
        let strides = match lay {
            Lay::Dense => [columns, 1],
            Lay::Padded => [columns + 1, 1],
            Lay::EveryOther => [2 * columns, 2],
            Lay::Reversed => [-columns, -1],
            Lay::BackByThree => [3 * columns + 1, -3],
            Lay::Transposed => [1, rows],
            Lay::TransposedWithGaps => [1, rows + 1],
            Lay::OneRow => [0, 1],
            Lay::OneColumn => [1, 0],
            Lay::OneElement => [0, 0],
        };
        let reaches = [(rows - 1) * strides[0], (columns - 1) * strides[1]];
        let first = -reaches[0].min(0) - reaches[1].min(0);
        let place = |n| (first + n / columns * strides[0] + n % columns * strides[1]) as usize;
        Self {
            shape,
            strides,
            places: (0..rows * columns).map(place).collect(),
            length: 1 + reaches[0].unsigned_abs() + reaches[1].unsigned_abs(),
        }
    }

    fn view<'a, T: Element>(&self, buffer: &'a [T]) -> Result<View<'a, T>> {
        View::from_strided(buffer, self.shape, self.strides, self.places[0])
    }

    fn view_mut<'a, T: Element>(&self, buffer: &'a mut [T]) -> Result<ViewMut<'a, T>> {
        ViewMut::from_strided(buffer, self.shape, self.strides, self.places[0])
    }
}

/// The layouts of two inputs and an output: each odd one alone in an input, in the output, and in all.
fn layouts([rows, _]: Shape) -> Vec<[Lay; 3]> {
    let dense = Lay::Dense;
    let differs = |lay: &Lay| {
        rows > 1
            || !matches!(
                lay,
                Lay::Padded
                    | Lay::Transposed
                    | Lay::TransposedWithGaps
                    | Lay::OneRow
                    | Lay::OneColumn
            )
    };
    let writable = WRITABLE.into_iter().filter(differs);
    let repeating = REPEATING.into_iter().filter(differs);
    (writable.flat_map(|lay| [[lay, dense, dense], [dense, dense, lay], [lay; 3]]))
        .chain(repeating.map(|lay| [dense, lay, dense]))
        .chain([[dense; 3]])
        .collect()
}

/// Lengths on each side of every vector's and block's size, and then rectangles.
fn small_shapes() -> Vec<Shape> {
    let lengths = [
        1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129,
    ];
    let rectangles = [[2, 3], [8, 8], [9, 7], [3, 16], [33, 2], [2, 129]];
    lengths
        .map(|length| [1, length])
        .into_iter()
        .chain(rectangles)
        .collect()
}

/// Large enough to be planned, tiled, aligned to cache lines, and transposed in blocks.
const MEDIUM_SHAPES: [Shape; 3] = [[1, 4099], [32, 64], [35, 67]];

type Run<A, B> = fn(View<A>, View<A>, ViewMut<B>) -> Result<()>;

/// A call with two inputs and an output, and the same on the numbers that the elements stand for.
struct Call<A: Element, B: Element> {
    run: Run<A, B>,
    /// From the inputs and the output's earlier value.
    plain: fn(u8, u8, u8) -> u8,
    input: fn(u8) -> A,
    output: fn(u8) -> B,
}

/// What fills the gaps, and an output before the call.
const FILLER: u8 = 61;

fn number(operand: usize, place: usize) -> u8 {
    ((place * (5 + 2 * operand) + operand) % 59) as u8
}

impl<A: Element, B: Element> Call<A, B> {
    fn check(&self, shapes: &[Shape], layouts: impl Fn(Shape) -> Vec<[Lay; 3]>) -> Result<()> {
        for &shape in shapes {
            for lays in layouts(shape) {
                println!("{shape:?} {lays:?}");
                self.check_one(lays.map(|lay| Laid::new(lay, shape)))?;
            }
        }
        Ok(())
    }

    fn check_one(&self, laid: [Laid; 3]) -> Result<()> {
        let [laid_a, laid_b, laid_out] = &laid;
        let filler = (self.output)(FILLER);
        let mut expected = vec![filler; laid_out.length];
        for (n, &place) in laid_out.places.iter().enumerate() {
            let (a, b) = (number(0, laid_a.places[n]), number(1, laid_b.places[n]));
            expected[place] = (self.output)((self.plain)(a, b, FILLER));
        }
        let mut fences = laid.each_ref().map(|laid| Fenced::new(8 * laid.length));
        for edge in [Edge::Start, Edge::End] {
            let [a, b, out] = &mut fences;
            let [a, b] = [(0, a), (1, b)].map(|(operand, fenced)| {
                let buffer = fenced.buffer(laid[operand].length, (self.input)(FILLER), edge);
                for &place in &laid[operand].places {
                    buffer[place] = (self.input)(number(operand, place));
                }
                &*buffer
            });
            on_each_isa(|| {
                let out = out.buffer(laid_out.length, filler, edge);
                let watches = [
                    Watch::all_but(a, &laid_a.places),
                    Watch::all_but(b, &laid_b.places),
                    Watch::all_but(out, &laid_out.places),
                ];
                (self.run)(laid_a.view(a)?, laid_b.view(b)?, laid_out.view_mut(out)?)?;
                drop(watches);
                // The gaps are compared too.
                assert!(*out == *expected, "at the {edge:?}");
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn addition<T: Num>(from: fn(u8) -> T) -> Call<T, T> {
    Call {
        run: |a, b, out| a.add_into(b, out),
        plain: |a, b, _| a + b,
        input: from,
        output: from,
    }
}

macro_rules! additions {
    ($($name:ident: $from:expr, $medium:literal;)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            let call = addition($from);
            call.check(&small_shapes(), layouts)?;
            call.check(&MEDIUM_SHAPES[..$medium], layouts)
        }
    )*};
}

// Types of one size are moved by the same code, so only one of them takes the medium shapes.
additions! {
    f16_stays_in_bounds: f16::from, 3;
    bf16_stays_in_bounds: bf16::from, 1;
    f32_stays_in_bounds: f32::from, 3;
    f64_stays_in_bounds: f64::from, 3;
    i8_stays_in_bounds: |number| number as i8, 0;
    i16_stays_in_bounds: i16::from, 0;
    i32_stays_in_bounds: i32::from, 0;
    i64_stays_in_bounds: i64::from, 0;
    u8_stays_in_bounds: u8::from, 3;
    u16_stays_in_bounds: u16::from, 0;
    u32_stays_in_bounds: u32::from, 0;
    u64_stays_in_bounds: u64::from, 0;
}

#[test]
fn bool_stays_in_bounds() -> Result<()> {
    let call = Call {
        run: |a, b, out| a.logical_xor_into(b, out),
        plain: |a, b, _| a ^ b,
        input: |number| number % 2 == 1,
        output: |number| number % 2 == 1,
    };
    call.check(&small_shapes(), layouts)
}

#[test]
fn promoted_integers_stay_in_bounds() -> Result<()> {
    let call = Call {
        run: |a, b, out| a.copysign_into(b, out),
        plain: |a, _, _| a,
        input: u8::from,
        output: f32::from,
    };
    call.check(&small_shapes(), layouts)
}

#[test]
fn an_update_stays_in_bounds() -> Result<()> {
    let call = Call {
        run: |a, b, mut out| out.add_assign(a).and_then(|()| out.add_assign(b)),
        plain: |a, b, out| a + b + out,
        ..addition(f32::from)
    };
    call.check(&small_shapes(), layouts)?;
    call.check(&MEDIUM_SHAPES[2..], layouts)
}

#[test]
fn a_summed_gradient_stays_in_bounds() -> Result<()> {
    let call = Call {
        // Each element of the gradient has two terms, and each is half of `b`.
        run: |a, b, out| {
            let halves = View::from_slice(&[0.5_f32; 2], [2, 1, 1])?;
            a.mul_backward_into(halves, b, Some(out), None)
        },
        plain: |_, b, _| b,
        ..addition(f32::from)
    };
    call.check(&small_shapes(), layouts)?;
    call.check(&MEDIUM_SHAPES[2..], layouts)
}

/// With a weight of zero the result is the bias, but every pass over the row is made.
// Optimising it takes long, and `tests/runtime/rows.rs` runs the same code optimised.
#[cfg(debug_assertions)]
#[test]
fn rows_stay_in_bounds_along_each_axis_and_along_both() -> Result<()> {
    fn check<T: Float>(from: fn(u8) -> T, runs: &[Run<T, T>]) -> Result<()> {
        for &run in runs {
            let call = Call {
                run,
                plain: |a, _, _| a,
                ..addition(from)
            };
            call.check(&small_shapes(), layouts)?;
            call.check(&MEDIUM_SHAPES[2..], layouts)?;
        }
        Ok(())
    }
    check(
        f32::from,
        &[
            |a, b, out| b.layer_norm_into(0.0, a, 0, 1.0, out),
            |a, b, out| b.layer_norm_into(0.0, a, 1, 1.0, out),
            |a, b, out| b.layer_norm_into(0.0, a, [0, 1], 1.0, out),
        ],
    )?;
    check(
        bf16::from,
        &[|a, b, out| b.layer_norm_into(0.0, a, 1, 1.0, out)],
    )
}

#[test]
#[cfg_attr(debug_assertions, ignore = "too slow without --release")]
fn threads_and_stores_that_bypass_the_caches_stay_in_bounds() -> Result<()> {
    let (dense, transposed) = (Lay::Dense, Lay::Transposed);
    let layouts = |_| {
        vec![
            [dense; 3],
            [dense, transposed, Lay::Padded],
            [dense, dense, transposed],
        ]
    };
    addition(f32::from).check(&[[1, 3_600_017], [1753, 2063]], layouts)
}

/// Each row is a page, with nothing that can be touched until the next, more than 2^32 elements on.
#[test]
#[cfg(target_pointer_width = "64")]
fn the_gaps_between_rows_may_be_unmapped_and_pass_32_bits() -> Result<()> {
    let page = page_bytes();
    let stride = (1 << 32) + page;
    let mapping = Mapping::new(2 * stride + 3 * page);
    let rows = [0, 1, 2].map(|row| mapping.open(page + row * stride..2 * page + row * stride));
    let amounts = Tensor::from_vec(vec![1_u8, 2, 3], [3, 1])?;
    let mut calls = 0;
    on_each_isa(|| {
        // SAFETY: these are the three open pages, which nothing else uses meanwhile.
        let mut view =
            unsafe { ViewMut::from_raw_parts(&Cpu, rows[0], [3, page], [stride as isize, 1]) }?;
        view.add_assign(&amounts)?;
        view.view_mut()
            .flip(0)?
            .t()
            .add_assign(amounts.flip(0)?.t())?;
        calls += 2;
        assert_eq!(
            view.t().to_vec()?,
            [calls, 2 * calls, 3 * calls].repeat(page)
        );
        Ok(())
    })?;
    // SAFETY: the page is open, and the view is gone.
    assert_eq!(unsafe { rows[2].add(page - 1).read() }, 3 * calls);
    Ok(())
}
