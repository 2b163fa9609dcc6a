//! Measures the error of opsmith's standard ops. `docs/accuracy.md` describes the method.
//!
//! Usage: `cargo run --release --manifest-path tools/accuracy/Cargo.toml [-- OP...]`
//!
//! Calls go through the tensor methods, on the widest instruction set that the CPU has.

mod bound;
mod exhaustive;
mod measure;
mod ops;
mod oracle;
mod random;
mod report;
mod sampled;

use std::process::ExitCode;
use std::time::Instant;

use bound::Dtype;
use measure::Finding;
use ops::{Form, OPS, Op};
use report::Row;

/// The ops that are named, or all of them, in groups that share a formula.
fn select(names: &[String]) -> Result<Vec<Vec<Op>>, String> {
    let is_named = |op: &Op, name: &String| op.path() == name;
    if let Some(name) = names
        .iter()
        .find(|name| !OPS.iter().any(|op| is_named(op, name)))
    {
        let mut known: Vec<_> = OPS.iter().map(|op| op.path()).collect();
        known.dedup();
        return Err(format!(
            "`{name}` is not one of the measured ops: {}",
            known.join(" ")
        ));
    }
    let mut groups: Vec<Vec<Op>> = Vec::new();
    for &op in OPS {
        if names.is_empty() || names.iter().any(|name| is_named(&op, name)) {
            match groups
                .iter_mut()
                .find(|group| group[0].formula() == op.formula())
            {
                Some(group) => group.push(op),
                None => groups.push(vec![op]),
            }
        }
    }
    Ok(groups)
}

/// Every row of one op, given the worst of all f32 inputs if it has only one input.
fn measure_op(op: Op, worst_f32: Option<Finding>) -> Vec<Row> {
    let mut rows = Vec::new();
    for dtype in Dtype::ALL {
        let mut push = |worst, inputs| {
            rows.push(Row {
                op,
                dtype,
                worst,
                inputs,
            })
        };
        let exhaustive = worst_f32.and_then(|worst| match dtype {
            Dtype::F16 | Dtype::Bf16 => Some((exhaustive::every_half(op, dtype), 16)),
            Dtype::F32 => Some((worst, 32)),
            Dtype::F64 => None,
        });
        if let Some((worst, bits)) = exhaustive {
            let at = match op.form {
                Form::Alpha(alpha) => format!(", at alpha {alpha}"),
                _ => String::new(),
            };
            push(worst, format!("exhaustive, 2^{bits}{at}"));
        }
        if exhaustive.is_none() || op.arguments() > 1 {
            let (worst, count) = sampled::search(op, dtype);
            push(worst, format!("sampled, {:.1} million", count as f64 / 1e6));
        }
    }
    rows
}

fn measure_group(group: &[Op]) -> Vec<Row> {
    let has_one_input = !matches!(group[0].form, Form::Binary | Form::Ternary);
    let worst_f32 = has_one_input.then(|| exhaustive::every_f32(group));
    let rows = |(i, &op)| measure_op(op, worst_f32.as_ref().map(|worst| worst[i]));
    group.iter().enumerate().flat_map(rows).collect()
}

fn run() -> Result<(), String> {
    let groups = select(&std::env::args().skip(1).collect::<Vec<_>>())?;
    let start = Instant::now();
    let mut broken = Vec::new();
    for (i, group) in groups.iter().enumerate() {
        let (count, name, seconds) = (groups.len(), group[0].name, start.elapsed().as_secs());
        eprintln!("[{}/{count}, {seconds} s] {name}", i + 1);
        let rows = measure_group(group);
        for row in &rows {
            println!("{}", row.for_docs());
            if !row.is_within_bound() {
                broken.push(format!("{} in {}", row.op.name, row.dtype.name()));
            }
        }
        // After each op, so that an interrupted run keeps what it has measured.
        report::write(&rows).map_err(|error| format!("can't write the results: {error}"))?;
    }
    eprintln!("finished in {} s", start.elapsed().as_secs());
    if broken.is_empty() {
        Ok(())
    } else {
        Err(format!("over the bound: {}", broken.join(", ")))
    }
}

fn main() -> ExitCode {
    let Err(message) = run() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {message}");
    ExitCode::FAILURE
}
