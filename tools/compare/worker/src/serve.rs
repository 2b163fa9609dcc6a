//! A worker's `main`. It answers the driver, a line of JSON at a time, or times its cases alone.

use crate::{Case, Forms, select};
use serde::Deserialize;
use serde_json::{Value, json};
use std::error::Error;
use std::process::ExitCode;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// How long a turn lasts when a worker runs alone.
const BATCH_SECONDS: f64 = 0.005;

/// What a worker times.
pub struct Library {
    pub name: &'static str,
    /// The instruction set that it uses, where it chooses one at run time.
    pub isa: Option<&'static str>,
    /// No forms means that it can't do the work.
    pub prepare: fn(&Case) -> Forms,
}

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "lowercase")]
enum Request {
    Describe,
    /// Adds a case's forms to those held, and answers with their numbers and first results.
    Prepare {
        case: Box<Case>,
    },
    Time {
        form: usize,
        warm_up: usize,
        calls: usize,
    },
    Heap {
        form: usize,
    },
    Release,
}

fn serve(library: &Library) -> Outcome<()> {
    let mut forms = Forms::new();
    for line in std::io::stdin().lines() {
        let reply = match serde_json::from_str(&line?)? {
            Request::Describe => json!({
                "threads": rayon::current_num_threads(),
                "isa": library.isa.map_or(json!({}), |isa| json!({ "opsmith": isa })),
            }),
            Request::Prepare { case } => {
                let first = forms.len();
                forms.extend((library.prepare)(&case));
                (forms.iter_mut().enumerate().skip(first))
                    .map(|(form, (name, work))| {
                        json!({ "form": form, "name": name, "outputs": work.outputs() })
                    })
                    .collect()
            }
            Request::Time {
                form,
                warm_up,
                calls,
            } => {
                forms[form].1.seconds(warm_up);
                json!(forms[form].1.seconds(calls))
            }
            Request::Heap { form } => json!(forms[form].1.heap()),
            Request::Release => {
                forms.clear();
                Value::Null
            }
        };
        println!("{reply}");
    }
    Ok(())
}

fn time_alone(library: &Library, case: &Case, turns: usize) {
    for (form, mut work) in (library.prepare)(case) {
        work.outputs();
        let calls_at = |seconds: f64| (BATCH_SECONDS / seconds.max(1e-9)).ceil() as usize;
        let estimate = calls_at(work.seconds(1));
        let calls = calls_at(work.seconds(estimate));
        let mut times: Vec<_> = (0..turns).map(|_| work.seconds(calls) * 1e9).collect();
        times.sort_by(f64::total_cmp);
        let (median, count, heap) = (times[turns / 2], case.count(), work.heap());
        println!(
            "{:8} {:16} {:4} {form:8} {count:>10} {:>9.4} {:>9.4} {median:>13.1} {:>6} {:>9}",
            case.section,
            case.name,
            case.dtype.name(),
            times[0] / count as f64,
            median / count as f64,
            heap.allocations,
            heap.extra_bytes,
        );
    }
}

fn alone(library: &Library, filter: &str, turns: usize) -> Outcome<()> {
    println!("{} {}", library.name, library.isa.unwrap_or_default());
    println!(
        "{:39} {:>10} {:>9} {:>9} {:>13} {:>6} {:>9}",
        "", "elements", "min ns/el", "median", "ns a call", "allocs", "extra B"
    );
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    for case in select(filter)? {
        if case.one_thread {
            one_thread.install(|| time_alone(library, &case, turns));
        } else {
            time_alone(library, &case, turns);
        }
    }
    Ok(())
}

fn run(libraries: &[Library]) -> Outcome<()> {
    let (mut library, mut filter, mut turns) = (&libraries[0], String::new(), 21);
    let mut arguments = std::env::args().skip(1);
    while let Some(flag) = arguments.next() {
        match (flag.as_str(), arguments.next()) {
            ("--serve", None) => return serve(library),
            ("--only", Some(value)) => filter = value,
            ("--turns", Some(value)) => turns = value.parse::<std::num::NonZeroUsize>()?.get(),
            ("--library", Some(name)) => {
                library = (libraries.iter().find(|library| library.name == name))
                    .ok_or(format!("this worker has no library `{name}`"))?;
            }
            _ => Err("usage: [--library NAME] [--only FILTER] [--turns N] [--serve]")?,
        }
    }
    alone(library, &filter, turns)
}

/// Runs the first of `libraries`, unless the command line names another.
pub fn main(libraries: &[Library]) -> ExitCode {
    if let Err(error) = run(libraries) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
