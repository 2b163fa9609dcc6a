//! Decides which kernels there are, from the ops, dtypes and targets that were asked for.

use crate::catalog::{Catalog, OpId};
use crate::config::Config;
use crate::error::{Error, Result};
use crate::{output, spelling};
use opsmith::__private::export::{FormListing, Request};
use opsmith_lang::DType;
use opsmith_lang::back::export::{Kernel, Target};
use opsmith_lang::ir::Role;
use opsmith_lang::ir::form::Form;
use std::collections::{BTreeMap, HashMap};

/// The most choices of dtypes for one op, which has one for each way to fill its type parameters.
const MOST_CHOICES: usize = 4096;

/// An op's value, or one of its gradients.
#[derive(Clone, Copy)]
pub struct Choice {
    op: OpId,
    form: Form,
    /// Where `ops.toml` names it, if it does.
    named_at: Option<usize>,
}

pub struct File {
    /// Within `out`.
    pub path: String,
    pub op: String,
    pub form: Form,
    pub types: Vec<DType>,
    pub target: Target,
    pub kernel: Kernel,
}

#[derive(Default)]
pub struct Selection {
    pub files: Vec<File>,
    /// What was asked for and can't be, by the reason.
    pub left_out: BTreeMap<String, Vec<String>>,
}

/// What `ops` names, or else all that the sources declare, or else the standard ops.
pub fn choices(config: &Config, catalog: &Catalog) -> Result<Vec<Choice>> {
    let Some(names) = &config.ops else {
        let ops = match (config.sources.first(), catalog.declared()) {
            (None, _) => catalog.standard(),
            (Some((_, at)), declared) if declared.is_empty() => {
                let message = "the sources declare no op, outside functions and `cfg`s that are off: \
                    put `#[op]` on a function, or name standard ones in `ops`";
                return Err(config.text.error(*at, message));
            }
            (Some(_), declared) => declared,
        };
        return Ok(ops.into_iter().map(Choice::value).collect());
    };
    let mut choices = Vec::<Choice>::new();
    for (name, at) in names {
        let choice = Choice::named(catalog, name).map_err(|error| config.text.error(*at, error))?;
        if choices
            .iter()
            .all(|other| (other.op, other.form) != (choice.op, choice.form))
        {
            choices.push(Choice {
                named_at: Some(*at),
                ..choice
            });
        }
    }
    Ok(choices)
}

pub fn select(config: &Config, catalog: &Catalog) -> Result<Selection> {
    let (mut selection, mut owners) = (Selection::default(), HashMap::new());
    let choices = choices(config, catalog)?;
    let printed = print(catalog, &choices, &config.dtypes, &config.targets)?;
    for (choice, (files, reasons)) in choices.into_iter().zip(printed) {
        if let (Some(at), true) = (choice.named_at, files.is_empty()) {
            return Err(config.text.error(at, choice.impossible(catalog, &reasons)));
        }
        for (reason, name) in reasons {
            selection.left_out.entry(reason).or_default().push(name);
        }
        for file in files {
            // Some file systems ignore letter case, and entry points have only ASCII.
            for key in [
                file.path.to_lowercase(),
                format!("{} {}", file.target, file.kernel.entry_points[0].name),
            ] {
                if let Some(other) = owners
                    .insert(key, choice.op)
                    .filter(|&other| other != choice.op)
                {
                    let (first, second) = (catalog.origin(other), catalog.origin(choice.op));
                    return Err(Error(format!(
                        "{second}: {} would clash with a kernel of the op from {first}: rename one, or choose with `ops`",
                        file.path
                    )));
                }
            }
            selection.files.push(file);
        }
    }
    if selection.files.is_empty() {
        let reasons: Vec<_> = selection.left_out.keys().map(String::as_str).collect();
        return Err(config.text.error(
            0,
            format!(
                "no op has a kernel for these dtypes and targets: {}",
                reasons.join("; ")
            ),
        ));
    }
    selection.files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(selection)
}

/// Why something is left out, and its name.
type Reason = (String, String);

/// For each choice, its files and what it leaves out. All are asked for at once, to start few programs.
fn print(
    catalog: &Catalog,
    choices: &[Choice],
    dtypes: &[DType],
    targets: &[Target],
) -> Result<Vec<(Vec<File>, Vec<Reason>)>> {
    let (mut printed, mut requests, mut owners) = (Vec::new(), Vec::new(), Vec::new());
    for choice in choices {
        let (own, reasons) = choice.requests(catalog, dtypes, targets)?;
        requests.extend(own);
        owners.resize(requests.len(), printed.len());
        printed.push((Vec::new(), reasons));
    }
    let kernels = catalog.print(&requests)?;
    for ((request, kernel), owner) in requests.into_iter().zip(kernels).zip(owners) {
        let (Request { target, stem, .. }, (files, reasons)) = (&request, &mut printed[owner]);
        let path = format!("{target}/{stem}.{}", target.extension());
        match kernel {
            Ok(mut kernel) => {
                kernel.source.insert_str(0, &output::header(&path));
                files.push(File {
                    path,
                    op: catalog.stem(request.op),
                    form: request.form,
                    types: request.types,
                    target: request.target,
                    kernel,
                });
            }
            Err(reason) => reasons.push((reason, request.stem)),
        }
    }
    Ok(printed)
}

impl Choice {
    pub fn value(op: OpId) -> Self {
        Self {
            op,
            form: Form::Value,
            named_at: None,
        }
    }

    /// What a name such as `gelu` or `gelu_backward` means. No op's own name has such an ending.
    pub fn named(catalog: &Catalog, name: &str) -> Result<Self> {
        spelling::check_name(name)?;
        let split = |form: Form| {
            let (op, suffix) =
                name.split_at_checked(name.len().checked_sub(form.suffix().len())?)?;
            suffix
                .eq_ignore_ascii_case(form.suffix())
                .then_some((op, form))
        };
        let (stem, form) = split(Form::Grad)
            .or(split(Form::Backward))
            .unwrap_or((name, Form::Value));
        let op = catalog.find(stem)?.ok_or_else(|| catalog.unknown(name))?;
        let listing = catalog.op(op);
        let has = |form| listing.forms.iter().any(|each| each.form == form);
        if !has(form) {
            let name = &listing.name;
            return Err(Error(match listing.is_row_op() && has(Form::Backward) {
                true => format!("the row op `{name}` has no `_grad`: ask for `{name}_backward`"),
                false => format!("the op `{name}` has no `{}`", form.suffix()),
            }));
        }
        Ok(Self {
            op,
            form,
            named_at: None,
        })
    }

    fn name(self, catalog: &Catalog) -> String {
        format!("{}{}", catalog.stem(self.op), self.form.suffix())
    }

    fn listing(self, catalog: &Catalog) -> &FormListing {
        let mut forms = catalog.op(self.op).forms.iter();
        let listing = forms.find(|each| each.form == self.form);
        listing.expect("only a form that the op has is chosen")
    }

    /// A line of `list`.
    pub fn describe(self, catalog: &Catalog) -> String {
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for operand in &self.listing(catalog).operands {
            let per_row = if operand.is_per_row { "PerRow " } else { "" };
            let name = format!("{per_row}{}", operand.name);
            match operand.role {
                None => outputs.push(name),
                _ if operand.is_row => {
                    inputs.extend(name.strip_suffix(".len()").map(|row| format!("{row}: Row")));
                }
                Some(Role::Input) => inputs.push(name),
                Some(Role::Updated) => inputs.push(format!("&mut {name}")),
                Some(Role::Param) if operand.is_table => {
                    inputs.push(format!("#[param] {name}: &[..]"))
                }
                Some(Role::Param) => inputs.push(format!("#[param] {name}")),
                Some(Role::Index) => inputs.push(match operand.axis {
                    Some(axis) => format!("#[index({axis})] {name}"),
                    None => format!("#[index] {name}"),
                }),
            }
        }
        let arrow = if outputs.is_empty() { "" } else { " -> " };
        let signature = format!("({}){arrow}{}", inputs.join(", "), outputs.join(", "));
        format!(
            "{:24} {signature}, from {}",
            self.name(catalog),
            catalog.origin(self.op)
        )
    }

    /// The source of one kernel, at `types` if they are given.
    pub fn show(
        self,
        catalog: &Catalog,
        config: &Config,
        target: Target,
        types: &[DType],
    ) -> Result<String> {
        let count = self.listing(catalog).classes.len();
        if !types.is_empty() && types.len() != count {
            return Err(Error(format!(
                "`--dtype` gives one dtype for each type parameter, and `{}` has {count}",
                catalog.op(self.op).name
            )));
        }
        let dtypes = if types.is_empty() {
            &config.dtypes
        } else {
            types
        };
        let (files, reasons) = print(catalog, &[self], dtypes, &[target])?.remove(0);
        let file = files
            .into_iter()
            .find(|file| types.is_empty() || file.types == types);
        file.map(|file| file.kernel.source)
            .ok_or_else(|| Error(self.impossible(catalog, &reasons)))
    }

    fn impossible(self, catalog: &Catalog, reasons: &[Reason]) -> String {
        let mut reasons: Vec<_> = reasons.iter().map(|reason| reason.0.as_str()).collect();
        reasons.sort_unstable();
        reasons.dedup();
        format!(
            "`{}` has no kernel for these dtypes and targets: {}",
            self.name(catalog),
            reasons.join("; ")
        )
    }

    /// A kernel for each target, and each way to fill the type parameters from `dtypes`.
    fn requests(
        self,
        catalog: &Catalog,
        dtypes: &[DType],
        targets: &[Target],
    ) -> Result<(Vec<Request>, Vec<Reason>)> {
        let (name, listing) = (self.name(catalog), self.listing(catalog));
        let (mut requests, mut reasons) = (Vec::new(), Vec::new());
        let mut fillings = vec![Vec::new()];
        for class in &listing.classes {
            let (allowed, excluded): (Vec<DType>, Vec<_>) =
                dtypes.iter().partition(|&&dtype| class.contains(dtype));
            for dtype in excluded {
                let reason = (format!("{dtype} is not `{class:?}`"), name.clone());
                reasons.extend((!reasons.contains(&reason)).then_some(reason));
            }
            if fillings.len() * allowed.len() > MOST_CHOICES {
                return Err(Error(format!(
                    "`{name}` would have kernels for more than {MOST_CHOICES} choices of types: list fewer `dtypes`"
                )));
            }
            let extend = |types: &Vec<DType>| {
                allowed
                    .iter()
                    .map(|&dtype| [types.as_slice(), &[dtype]].concat())
                    .collect::<Vec<_>>()
            };
            fillings = fillings.iter().flat_map(extend).collect();
        }
        for types in fillings {
            // An op with no type parameter is known by the dtype of its first argument.
            let known_by = if types.is_empty() {
                vec![listing.operands[0].dtype]
            } else {
                types.clone()
            };
            let stem = known_by
                .iter()
                .fold(name.clone(), |stem, dtype| format!("{stem}_{dtype}"));
            requests.extend(targets.iter().map(|&target| Request {
                op: self.op,
                form: self.form,
                types: types.clone(),
                target,
                stem: stem.clone(),
            }));
        }
        Ok((requests, reasons))
    }
}
