//! The maths functions in ndarray, which are the standard library's, and activations as closures.

use crate::operands::{Number, input, output, writing};
use ndarray::{Ix1, NdFloat, Zip};
use worker::{Case, Forms};

/// What the standard library lacks.
pub trait Real: NdFloat + Number {
    fn erf(self) -> Self;
    fn erfc(self) -> Self;
}

macro_rules! real {
    ($($ty:ty),*) => {$(
        impl Real for $ty {
            fn erf(self) -> Self {
                libm::Libm::<Self>::erf(self)
            }

            fn erfc(self) -> Self {
                libm::Libm::<Self>::erfc(self)
            }
        }
    )*};
}

real!(f32, f64);

fn unary<T: Real>(case: &Case, function: impl Fn(T) -> T + 'static) -> Forms {
    let x = input::<T, Ix1>(case, 0);
    vec![writing([output::<T, Ix1>(case)], move |[out]| {
        Zip::from(out)
            .and(&x)
            .for_each(|out, &x| *out = function(x));
    })]
}

fn binary<T: Real>(case: &Case, function: impl Fn(T, T) -> T + 'static) -> Forms {
    let [x, y] = [0, 1].map(|index| input::<T, Ix1>(case, index));
    vec![writing([output::<T, Ix1>(case)], move |[out]| {
        (Zip::from(out).and(&x).and(&y)).for_each(|out, &x, &y| *out = function(x, y));
    })]
}

fn sincos<T: Real>(case: &Case) -> Forms {
    let (x, outputs) = (
        input::<T, Ix1>(case, 0),
        [(); 2].map(|()| output::<T, Ix1>(case)),
    );
    vec![writing(outputs, move |[sines, cosines]| {
        (Zip::from(sines).and(cosines).and(&x))
            .for_each(|sine, cosine, &x| (*sine, *cosine) = x.sin_cos());
    })]
}

pub fn prepare<T: Real>(case: &Case) -> Forms {
    let number = |value: f64| -> T { num_traits::cast(value).expect("floats convert") };
    let [zero, half, one, three, six] = [0.0, 0.5, 1.0, 3.0, 6.0].map(number);
    let alpha = case.params.first().map_or(zero, |&alpha| number(alpha));
    let elu = move |x: T, alpha: T| if x > zero { x } else { alpha * x.exp_m1() };
    let softplus = move |x: T| x.max(zero) + (-x.abs()).exp().ln_1p();
    let hard_sigmoid = move |x: T| (x + three).max(zero).min(six) / six;
    macro_rules! unary {
        ($($op:ident)*) => {$(
            if case.op == stringify!($op) {
                return unary(case, T::$op);
            }
        )*};
    }
    unary!(exp exp2 exp_m1 ln log2 log10 ln_1p sqrt cbrt erf erfc);
    unary!(sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh);
    match case.op.as_str() {
        "exp10" => unary(case, move |x| number(10.0).powf(x)),
        "rsqrt" => unary(case, |x: T| x.sqrt().recip()),
        "powf" => binary(case, T::powf),
        "hypot" => binary(case, T::hypot),
        "atan2" => binary(case, T::atan2),
        "sincos" => sincos::<T>(case),
        "relu" => unary(case, move |x: T| x.max(zero)),
        "leaky_relu" => unary(case, move |x| if x > zero { x } else { alpha * x }),
        "elu" => unary(case, move |x| elu(x, alpha)),
        "celu" => unary(case, move |x: T| alpha * elu(x / alpha, one)),
        "selu" => {
            let [scale, alpha] = [1.050_700_987_355_480_5, 1.673_263_242_354_377_2].map(number);
            unary(case, move |x| scale * elu(x, alpha))
        }
        "sigmoid" => unary(case, move |x: T| one / (one + (-x).exp())),
        "log_sigmoid" => unary(case, move |x: T| -softplus(-x)),
        "silu" => unary(case, move |x: T| x / (one + (-x).exp())),
        "gelu" => {
            let scale = half.sqrt();
            unary(case, move |x: T| half * x * (one + (scale * x).erf()))
        }
        "gelu_tanh" => {
            let [scale, cubic] = [std::f64::consts::FRAC_2_PI.sqrt(), 0.044715].map(number);
            unary(case, move |x: T| {
                half * x * (one + (scale * (x + cubic * x * x * x)).tanh())
            })
        }
        "hard_sigmoid" => unary(case, hard_sigmoid),
        "hard_swish" => unary(case, move |x: T| x * hard_sigmoid(x)),
        "softplus" => unary(case, softplus),
        "softsign" => unary(case, move |x: T| x / (one + x.abs())),
        "mish" => unary(case, move |x: T| x * softplus(x).tanh()),
        "logaddexp" => binary(case, move |x: T, y| y + softplus(x - y)),
        _ => Forms::new(),
    }
}
