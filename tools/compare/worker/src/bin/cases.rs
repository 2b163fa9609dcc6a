//! `cases json|binaries|ops [FILTER]` prints the chosen cases, or what must be built for them.

use compare_worker::{Case, select};
use std::collections::BTreeSet;
use std::process::ExitCode;

fn distinct(cases: &[Case], field: fn(&Case) -> &str) -> String {
    Vec::from_iter(BTreeSet::from_iter(cases.iter().map(field))).join(" ")
}

fn answer() -> Result<String, String> {
    let argument = |index| std::env::args().nth(index).unwrap_or_default();
    let cases = select(&argument(2))?;
    match argument(1).as_str() {
        "json" => serde_json::to_string(&cases).map_err(|error| error.to_string()),
        "binaries" => Ok(distinct(&cases, |case| &case.binary)),
        "ops" => Ok(distinct(&cases, |case| &case.op)),
        _ => Err("usage: cases json|binaries|ops [FILTER]".into()),
    }
}

fn main() -> ExitCode {
    match answer() {
        Ok(text) => println!("{text}"),
        Err(message) => {
            eprintln!("{message}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}
