//! Writes the errors in `docs/accuracy/elementwise.tsv`, and the worst inputs in `tests/data/worst.tsv`.

use std::path::Path;
use std::{fs, io};

use crate::bound::{Bound, Dtype};
use crate::measure::Finding;
use crate::ops::{OPS, Op};
use crate::oracle::Oracle;

const DOCS_HEADER: &str = "op\tdtype\tlargest error in ULP\tworst input\tinputs\n";
const TESTS_HEADER: &str = "op\tdtype\tinput\tresult\tresidual\n";

/// One measurement of an op in a dtype.
pub struct Row {
    pub op: Op,
    pub dtype: Dtype,
    pub worst: Finding,
    /// Which inputs were tried, in words.
    pub inputs: String,
}

impl Row {
    fn bound(&self) -> Bound {
        Bound::of(self.op.name, self.dtype)
    }

    pub fn is_within_bound(&self) -> bool {
        self.bound().allows(self.worst.error)
    }

    fn arguments(&self) -> &[f64] {
        &self.worst.input[..self.op.arguments()]
    }

    pub fn for_docs(&self) -> String {
        // Rounded up, so that the figure is never too kind.
        let error = match (self.worst.error * 1000.0).ceil() / 1000.0 {
            0.0 => "0".to_owned(),
            error if self.is_within_bound() => format!("{error:.3}"),
            error => format!("{error:.3}, over the bound"),
        };
        let decimal = |&x: &f64| match self.dtype {
            Dtype::F64 => format!("{x:?}"),
            _ => format!("{:?}", x as f32),
        };
        let mut input = self
            .arguments()
            .iter()
            .map(decimal)
            .collect::<Vec<_>>()
            .join(", ");
        if self.worst.error == 0.0 {
            input = "none".to_owned();
        }
        let (op, dtype, inputs) = (self.op.name, self.dtype.name(), &self.inputs);
        format!("{op}\t{dtype}\t{error}\t{input}\t{inputs}")
    }

    /// Every number is the bits of an f64, whatever the dtype, as in the other reference files.
    fn for_tests(&self) -> String {
        let hex = |x: &f64| format!("{:016x}", x.to_bits());
        let input = self
            .arguments()
            .iter()
            .map(hex)
            .collect::<Vec<_>>()
            .join(",");
        let exact = Oracle::find(self.op.formula()).exact(self.dtype, self.worst.input);
        let (op, dtype, result) = (self.op.name, self.dtype.name(), hex(&exact.value));
        format!("{op}\t{dtype}\t{input}\t{result}\t{:.4}", exact.residual)
    }
}

/// The lines of `old` with those of the ops in `rows` replaced, in the order of `OPS`.
fn merge(old: &str, rows: &[Row], line: fn(&Row) -> String) -> String {
    let mut merged = String::new();
    for op in OPS {
        let new = rows.iter().filter(|row| row.op.name == op.name);
        let mut lines: Vec<String> = new.map(line).collect();
        if lines.is_empty() {
            let is_about_op = |line: &&str| line.split('\t').next() == Some(op.name);
            lines.extend(old.lines().filter(is_about_op).map(str::to_owned));
        }
        merged.extend(lines.into_iter().map(|line| line + "\n"));
    }
    merged
}

pub fn write(rows: &[Row]) -> io::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let rewrite = |file: &str, header: &str, line| {
        let path = root.join(file);
        let lines = merge(&fs::read_to_string(&path)?, rows, line);
        fs::write(&path, format!("{header}{lines}"))
    };
    rewrite("docs/accuracy/elementwise.tsv", DOCS_HEADER, Row::for_docs)?;
    rewrite("tests/data/worst.tsv", TESTS_HEADER, Row::for_tests)
}
