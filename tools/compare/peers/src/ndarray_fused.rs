//! The fused ops in ndarray: one parallel `Zip` each, with the derivatives worked out on paper.

use crate::operands::{input, output, writing};
use ndarray::{Axis, Ix2, Ix3, Zip};
use worker::{Case, Forms};

fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

pub fn prepare(case: &Case) -> Forms {
    let audio = |index| input::<f32, Ix3>(case, index);
    let hidden = |index| input::<f32, Ix2>(case, index);
    let params: Vec<_> = case.params.iter().map(|&param| param as f32).collect();
    vec![match (case.op.as_str(), &params[..]) {
        ("snake", _) => {
            let [x, alpha] = [0, 1].map(audio);
            writing([output::<f32, Ix3>(case)], move |[out]| {
                (Zip::from(out).and(&x).and_broadcast(&alpha))
                    .par_for_each(|out, &x, &alpha| *out = x + (alpha * x).sin().powi(2) / alpha);
            })
        }
        ("snake_backward", _) => {
            let [x, alpha, dy] = [0, 1, 2].map(audio);
            writing([output(case), alpha.clone()], move |[dx, dalpha]| {
                let channels = Axis(1);
                Zip::from(dx.axis_iter_mut(channels))
                    .and(dalpha.axis_iter_mut(channels))
                    .and(x.axis_iter(channels))
                    .and(alpha.axis_iter(channels))
                    .and(dy.axis_iter(channels))
                    .par_for_each(|dx, mut dalpha, x, alpha, dy| {
                        let alpha = alpha[[0, 0]];
                        let terms = Zip::from(dx).and(x).and(dy);
                        dalpha[[0, 0]] = terms.fold(0.0, |sum, dx, &x, &dy| {
                            let (sine, cosine) = (alpha * x).sin_cos();
                            let slope = 2.0 * sine * cosine;
                            *dx = dy * (1.0 + slope);
                            sum + dy * (x * slope - sine * sine / alpha) / alpha
                        });
                    });
            })
        }
        ("swiglu", _) => {
            let [gate, up] = [0, 1].map(hidden);
            writing([output::<f32, Ix2>(case)], move |[out]| {
                (Zip::from(out).and(&gate).and(&up))
                    .par_for_each(|out, &gate, &up| *out = gate * sigmoid(gate) * up);
            })
        }
        ("swiglu_backward", _) => {
            let [gate, up, dy] = [0, 1, 2].map(hidden);
            writing(
                [output::<f32, Ix2>(case), output(case)],
                move |[d_gate, d_up]| {
                    let elements = Zip::from(d_gate).and(d_up).and(&gate).and(&up).and(&dy);
                    elements.par_for_each(|d_gate, d_up, &gate, &up, &dy| {
                        let open = sigmoid(gate);
                        *d_gate = dy * up * open * (1.0 + gate * (1.0 - open));
                        *d_up = dy * gate * open;
                    });
                },
            )
        }
        ("adamw", &[lr, beta1, beta2, eps, decay, step, scale]) => {
            let [w, m, v, g] = [0, 1, 2, 3].map(hidden);
            let [first, second] = [beta1, beta2].map(|beta| 1.0 / (1.0 - beta.powf(step)));
            writing([w, m, v], move |[w, m, v]| {
                (Zip::from(w).and(m).and(v).and(&g)).par_for_each(move |w, m, v, &g| {
                    let g = g * scale;
                    *m = beta1 * *m + (1.0 - beta1) * g;
                    *v = beta2 * *v + (1.0 - beta2) * g * g;
                    *w = *w * (1.0 - lr * decay) - lr * first * *m / ((second * *v).sqrt() + eps);
                });
            })
        }
        _ => return Forms::new(),
    }]
}
