//! Random layouts on every device, against plain index arithmetic and plain Rust.

use crate::common::{assert_same, is_within_tolerance, on_each_isa, tensor};
use opsmith::__private::testing::keeps_bits;
use opsmith::__private::to_number;
use opsmith::Result;
use opsmith::prelude::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// How one axis of an operand lies in its buffer.
#[derive(Clone, Debug)]
struct Axis {
    /// Axes are stored in the order of this.
    rank: u8,
    step: isize,
    /// Unused elements before the first.
    margin: usize,
    broadcast: bool,
}

#[derive(Clone, Debug)]
struct Call {
    shape: Vec<usize>,
    /// Of the two inputs and the output.
    operands: [Vec<Axis>; 3],
    /// Leading axes that the second input lacks.
    dropped: usize,
    op: usize,
    seed: u64,
}

fn calls(ops: usize) -> impl Strategy<Value = Call> {
    let size = prop_oneof![1 => Just(0), 4 => Just(1), 24 => 2..6_usize, 5 => 30..70_usize, 2 => 120..700_usize];
    let shape = prop::collection::vec(size, 0..6).prop_filter("small", |shape| {
        shape.iter().map(|size| size + 1).product::<usize>() < 6000
    });
    shape.prop_flat_map(move |shape| {
        let step = prop_oneof![6 => Just(1), 2 => Just(-1), 1 => Just(2), 1 => Just(-3)];
        let rank = prop_oneof![2 => Just(0), 1 => any::<u8>()];
        let axis = (
            rank,
            step,
            prop_oneof![3 => Just(0), 1 => 1..3_usize],
            prop::bool::weighted(0.25),
        );
        let axes = prop::collection::vec(
            axis.prop_map(|(rank, step, margin, broadcast)| Axis {
                rank,
                step,
                margin,
                broadcast,
            }),
            shape.len(),
        );
        let dropped = prop_oneof![3 => Just(0), 1 => 0..=shape.len()];
        (
            Just(shape),
            [axes.clone(), axes.clone(), axes],
            dropped,
            0..ops,
            any::<u64>(),
        )
            .prop_map(|(shape, operands, dropped, op, seed)| Call {
                shape,
                operands,
                dropped,
                op,
                seed,
            })
    })
}

/// Calls whose operands all have a last axis with no gaps, which the CPU may run row by row where they lie.
fn calls_on_runs(ops: usize) -> impl Strategy<Value = Call> {
    let outer = prop::collection::vec(
        prop_oneof![2 => Just(1), 4 => 2..5_usize, 1 => Just(17)],
        0..4,
    );
    let columns = prop::sample::select(&[2, 8, 32, 40, 64, 131][..]);
    let small = (outer, columns).prop_filter("small", |(outer, columns)| {
        outer.iter().product::<usize>() * columns < 6000
    });
    (small, calls(ops)).prop_map(|((mut shape, columns), mut call)| {
        shape.push(columns);
        for axes in &mut call.operands {
            let plain = Axis {
                rank: 0,
                step: 1,
                margin: 0,
                broadcast: false,
            };
            axes.resize(shape.len(), plain.clone());
            let last = axes.last_mut().unwrap();
            *last = Axis {
                rank: u8::MAX,
                margin: last.margin,
                ..plain
            };
        }
        Call {
            dropped: call.dropped.min(shape.len() - 1),
            shape,
            ..call
        }
    })
}

/// An operand: a row-major buffer, and a way to cut it down.
struct Laid<T> {
    axes: Vec<Axis>,
    shape: Vec<usize>,
    /// The operand's axes, in the buffer's order.
    order: Vec<usize>,
    buffer: Vec<T>,
}

impl<T: Element> Laid<T> {
    fn new(shape: Vec<usize>, axes: &[Axis], draw: &mut impl FnMut() -> T) -> Self {
        let mut order: Vec<_> = (0..axes.len()).collect();
        order.sort_by_key(|&axis| axes[axis].rank);
        let mut laid = Self {
            axes: axes.to_vec(),
            shape,
            order,
            buffer: Vec::new(),
        };
        laid.buffer = std::iter::repeat_with(draw)
            .take(laid.stored_shape().iter().product())
            .collect();
        laid
    }

    fn stored(&self, axis: usize) -> usize {
        self.axes[axis].margin + self.shape[axis] * self.axes[axis].step.unsigned_abs()
    }

    fn stored_shape(&self) -> Vec<usize> {
        self.order.iter().map(|&axis| self.stored(axis)).collect()
    }

    /// Where a position of the broadcast shape is in the buffer.
    fn locate(&self, position: &[usize]) -> usize {
        let position = &position[position.len() - self.shape.len()..];
        self.order.iter().fold(0, |place, &axis| {
            let Axis { step, margin, .. } = self.axes[axis];
            let moved = position[axis].min(self.shape[axis] - 1) * step.unsigned_abs();
            place * self.stored(axis)
                + if step > 0 {
                    margin + moved
                } else {
                    self.stored(axis) - 1 - moved
                }
        })
    }

    fn upload<D: Device>(&self, device: &D) -> Result<Tensor<T, D>> {
        tensor(device, &self.buffer, &self.stored_shape())
    }

    fn cut<'a, D: Device>(&self, whole: &'a mut Tensor<T, D>) -> Result<ViewMut<'a, T, D>> {
        let stored_at: Vec<_> = (0..self.order.len())
            .filter_map(|axis| self.order.iter().position(|&stored| stored == axis))
            .collect();
        let mut axes = self.axes.iter().enumerate();
        axes.try_fold(
            whole.view_mut().permute(stored_at)?,
            |view, (index, axis)| view.slice_axis(index, axis.margin.., axis.step),
        )
    }
}

fn positions(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |outer, &size| {
        outer
            .iter()
            .flat_map(|outer| (0..size).map(move |index| [outer, &[index][..]].concat()))
            .collect()
    })
}

/// An element type, with ops on tensors of it and the same ops in plain Rust.
trait Ops: Num {
    const COUNT: usize;
    fn draw(random: &mut fastrand::Rng) -> Self;
    fn plain(op: usize, a: Self, b: Self) -> Self;
    fn new<D: Device>(op: usize, a: View<Self, D>, b: View<Self, D>) -> Result<Tensor<Self, D>>;
    fn write<D: Device>(
        op: usize,
        a: View<Self, D>,
        b: View<Self, D>,
        out: ViewMut<Self, D>,
    ) -> Result<()>;
    fn assign<D: Device>(op: usize, a: ViewMut<Self, D>, b: View<Self, D>) -> Result<()>;
}

macro_rules! ops {
    ($($ty:ty),* => $table:tt) => { $(ops!(@one $ty, $table);)* };
    (@one $ty:ty, {
        $a:ident $b:ident $random:ident; draw: $draw:expr; widen: $widen:expr; narrow: $narrow:expr;
        $($number:literal $new:ident $into:ident $assign:ident ($($arg:expr),*) $plain:expr;)*
    }) => {
        #[allow(unused_variables, clippy::unnecessary_cast)]
        impl Ops for $ty {
            const COUNT: usize = [$($number),*].len();
            fn draw($random: &mut fastrand::Rng) -> Self { $narrow($draw) }
            fn plain(op: usize, a: Self, b: Self) -> Self {
                let ($a, $b) = ($widen(a), $widen(b));
                $narrow(match op { $($number => $plain,)* _ => unreachable!() })
            }
            fn new<D: Device>(op: usize, a: View<Self, D>, $b: View<Self, D>) -> Result<Tensor<Self, D>> {
                match op { $($number => a.$new($($arg),*),)* _ => unreachable!() }
            }
            fn write<D: Device>(op: usize, a: View<Self, D>, $b: View<Self, D>, out: ViewMut<Self, D>) -> Result<()> {
                match op { $($number => a.$into($($arg,)* out),)* _ => unreachable!() }
            }
            fn assign<D: Device>(op: usize, mut a: ViewMut<Self, D>, $b: View<Self, D>) -> Result<()> {
                match op { $($number => a.$assign($($arg),*),)* _ => unreachable!() }
            }
        }
    };
}

macro_rules! float_ops {
    ($($ty:ty: $wide:ident, $widen:expr, $narrow:expr;)*) => {$(
        ops!($ty => {
            a b random;
            draw: match random.u8(..20) {
                0 => [0.0, -0.0, $wide::INFINITY, $wide::NAN, 1e-40, 1e30, -100.0][random.usize(..7)],
                _ => random.f64() as $wide * 20.0 - 10.0,
            };
            widen: $widen;
            narrow: $narrow;
            0 add add_into add_assign (b) a + b;
            1 sub sub_into sub_assign (b) a - b;
            2 mul mul_into mul_assign (b) a * b;
            3 div div_into div_assign (b) a / b;
            4 relu relu_into relu_assign () if a <= 0.0 { 0.0 } else { a };
            5 leaky_relu leaky_relu_into leaky_relu_assign (0.1) if a > 0.0 { a } else { 0.1 * a };
            6 clip clip_into clip_assign (-1.5, 6.0) a.clamp(-1.5, 6.0);
            // The accuracy tests hold these scalar functions to an oracle.
            7 exp exp_into exp_assign () exp(a);
            8 sin sin_into sin_assign () sin(a);
        });
    )*};
}

float_ops! {
    f32: f32, std::convert::identity, std::convert::identity;
    f64: f64, std::convert::identity, std::convert::identity;
    f16: f32, f16::to_f32, f16::from_f32;
    bf16: f32, bf16::to_f32, bf16::from_f32;
}

ops!(i8, u16, i32, u64 => {
    a b random;
    draw: (random.i64(..) >> random.u32(..64)) as Self;
    widen: std::convert::identity;
    narrow: std::convert::identity;
    0 add add_into add_assign (b) a.wrapping_add(b);
    1 sub sub_into sub_assign (b) a.wrapping_sub(b);
    2 mul mul_into mul_assign (b) a.wrapping_mul(b);
    3 div div_into div_assign (b) if b == 0 { 0 } else { a.wrapping_div(b) };
    4 relu relu_into relu_assign () Ord::clamp(a, 0, Self::MAX);
    5 clip clip_into clip_assign (3, 100) a.clamp(3, 100);
});

/// Holds a device to what it promises: the same bits, or for floats on `Wgpu` a tolerance.
#[track_caller]
fn assert_agree<T: Ops, D: Device>(found: &[T], expected: &[T]) {
    assert_eq!(found.len(), expected.len());
    let excuse = |(&found, &expected): (&T, &T)| {
        let (near, exact) = (to_number(found), to_number(expected));
        let may_differ = !keeps_bits::<D>() && near.dtype.is_float();
        match may_differ && is_within_tolerance(near.to_f64(), exact.to_f64()) {
            true => expected,
            false => found,
        }
    };
    let found: Vec<_> = found.iter().zip(expected).map(excuse).collect();
    assert_same(&found, expected);
}

fn check<T: Ops, D: Device>(call: &Call, device: &D) -> Result<()> {
    let Call {
        shape,
        operands: [first, second, output],
        dropped,
        op,
        seed,
    } = call;
    let mut random = fastrand::Rng::with_seed(*seed);
    let mut draw = || loop {
        let value = T::draw(&mut random);
        if keeps_bits::<D>() || !(to_number(value).to_f64() as f32).is_subnormal() {
            break value;
        }
    };
    let narrowed = |axes: &[Axis]| {
        shape
            .iter()
            .zip(axes)
            .map(|(&size, axis)| if axis.broadcast { 1 } else { size })
            .collect::<Vec<_>>()
    };
    let a = Laid::new(narrowed(first), first, &mut draw);
    let b = Laid::new(
        narrowed(second)[*dropped..].to_vec(),
        &second[*dropped..],
        &mut draw,
    );
    let out = Laid::new(shape.clone(), output, &mut draw);

    let (mut new, mut written, mut updated) = (Vec::new(), out.buffer.clone(), out.buffer.clone());
    for position in positions(shape) {
        let (a, b, place) = (
            a.buffer[a.locate(&position)],
            b.buffer[b.locate(&position)],
            out.locate(&position),
        );
        new.push(T::plain(*op, a, b));
        written[place] = T::plain(*op, a, b);
        updated[place] = T::plain(*op, out.buffer[place], b);
    }

    let (mut whole_a, mut whole_b) = (a.upload(device)?, b.upload(device)?);
    let (a, b) = (a.cut(&mut whole_a)?, b.cut(&mut whole_b)?);
    let (a, b) = (a.view().broadcast_to(shape)?, b.view());
    let result = T::new(*op, a.clone(), b.clone())?;
    assert_eq!(result.shape(), shape);
    assert_agree::<T, D>(&result.to_vec()?, &new);
    // The whole buffers are compared, so that a write to a gap shows.
    let mut whole = out.upload(device)?;
    T::write(*op, a, b.clone(), out.cut(&mut whole)?)?;
    assert_agree::<T, D>(&whole.to_vec()?, &written);
    let mut whole = out.upload(device)?;
    T::assign(*op, out.cut(&mut whole)?, b)?;
    assert_agree::<T, D>(&whole.to_vec()?, &updated);
    Ok(())
}

fn check_everywhere<T: Ops>(call: &Call) -> Result<()> {
    on_every_device!(|device| check::<T, _>(call, device));
    #[cfg(feature = "cuda")]
    if let Some(cuda) = opsmith::__private::testing::cuda().filter(|_| call.seed.is_multiple_of(4))
    {
        opsmith::__private::testing::with_wide_indices(|| check::<T, _>(call, &cuda))?;
    }
    Ok(())
}

macro_rules! properties {
    ($($name:ident: $ty:ty, $cases:literal, $seed:literal;)*) => {$(
        proptest! {
            #![proptest_config(ProptestConfig { cases: $cases, rng_seed: RngSeed::Fixed($seed), failure_persistence: None, ..ProptestConfig::default() })]
            #[test]
            fn $name(call in calls(<$ty>::COUNT)) {
                check_everywhere::<$ty>(&call)?;
            }
        }
    )*};
}

properties! {
    any_layout_of_f32: f32, 256, 1;
    any_layout_of_f64: f64, 96, 2;
    any_layout_of_f16: f16, 64, 3;
    any_layout_of_bf16: bf16, 64, 4;
    any_layout_of_i8: i8, 48, 5;
    any_layout_of_u16: u16, 48, 6;
    any_layout_of_i32: i32, 48, 7;
    any_layout_of_u64: u64, 48, 8;
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..ProptestConfig::default() })]
    #[test]
    fn rows_with_no_gaps_may_lie_anywhere(call in calls_on_runs(f32::COUNT)) {
        on_each_isa(|| check::<f32, _>(&call, &opsmith::Cpu))?;
    }
}
