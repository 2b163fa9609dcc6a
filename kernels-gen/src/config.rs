//! Reads `ops.toml`.

use crate::error::{Error, Result, Text, suggest};
use crate::spelling;
use opsmith_lang::DType;
use opsmith_lang::back::export::Target;
use std::path::{Path, PathBuf};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const KEYS: [&str; 6] = ["sources", "features", "ops", "dtypes", "targets", "out"];

const MOST_BYTES: u64 = 1 << 20;
/// The most strings that one key has.
const MOST_ITEMS: usize = 4096;

/// A value, and where in the file it is written.
type Placed<T> = (T, usize);

pub struct Config {
    pub text: Text,
    pub sources: Vec<Placed<PathBuf>>,
    pub features: Vec<Placed<String>>,
    pub ops: Option<Vec<Placed<String>>>,
    pub dtypes: Vec<DType>,
    pub targets: Vec<Target>,
    pub out: PathBuf,
}

impl Config {
    /// What an empty file at `text.path` says.
    fn defaults(text: Text) -> Self {
        Self {
            sources: Vec::new(),
            features: Vec::new(),
            ops: None,
            dtypes: vec![DType::F32],
            targets: Target::ALL.into(),
            out: beside(&text.path, "kernels"),
            text,
        }
    }

    pub fn empty(path: &Path) -> Self {
        Self::defaults(Text {
            path: path.into(),
            content: String::new(),
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut config = Self::defaults(Text::read(path, MOST_BYTES)?);
        let content = config.text.content.clone();
        let table = DeTable::parse(&content).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            let advice = spelling::syntax_advice(&content, at);
            config
                .text
                .error(at, format!("{}{advice}", error.message()))
        })?;
        let mut entries: Vec<_> = table.get_ref().iter().collect();
        entries.sort_by_key(|entry| entry.0.span().start);
        for (key, value) in entries {
            config.set(key.get_ref(), key.span().start, value)?;
        }
        if let (Some((_, at)), []) = (config.features.first(), &config.sources[..]) {
            let message = "`features` are those of the sources' crate, and there are no `sources`";
            return Err(config.text.error(*at, message));
        }
        Ok(config)
    }

    fn set(&mut self, key: &str, at: usize, value: &Spanned<DeValue>) -> Result<()> {
        let text = &self.text;
        if !KEYS.contains(&key) {
            spelling::check_text(key).map_err(|error| text.error(at, error))?;
            return Err(text.error(at, format!("unknown key `{key}`{}", suggest(key, KEYS))));
        }
        let values = strings(text, key, value)?;
        if values.is_empty() && !["sources", "features"].contains(&key) {
            return Err(text.error(
                at,
                format!("`{key}` is empty: give it a value, or remove it"),
            ));
        }
        let path = |(path, at): &Placed<String>| (beside(&text.path, path), *at);
        match key {
            "sources" => self.sources = values.iter().map(path).collect(),
            "features" => self.features = values,
            "ops" => self.ops = Some(values),
            "dtypes" => self.dtypes = distinct(text, &values, dtype)?,
            "targets" => self.targets = distinct(text, &values, target)?,
            _ => self.out = path(&values[0]).0,
        }
        Ok(())
    }
}

fn beside(file: &Path, path: &str) -> PathBuf {
    file.parent().unwrap_or(file).join(path)
}

/// A key's strings. One string does for a list of one.
fn strings(text: &Text, key: &str, value: &Spanned<DeValue>) -> Result<Vec<Placed<String>>> {
    let items = match value.get_ref() {
        DeValue::Array(items) if key != "out" => items.iter().collect(),
        _ => vec![value],
    };
    if items.len() > MOST_ITEMS {
        let message = format!(
            "`{key}` has {} items, and the limit is {MOST_ITEMS}",
            items.len()
        );
        return Err(text.error(value.span().start, message));
    }
    let check = match key {
        "sources" | "out" => spelling::check_path,
        _ => spelling::check_name,
    };
    let string = |item: &Spanned<DeValue>| {
        let at = item.span().start;
        let found = match item.get_ref().as_str() {
            Some(string) if string.trim_matches(' ').is_empty() => "an empty string".into(),
            Some(string) => {
                check(string).map_err(|error| text.error(at, error))?;
                return Ok((string.trim().into(), at));
            }
            None => format!("a value of type {}", item.get_ref().type_str()),
        };
        let expected = if key == "out" {
            "a string"
        } else {
            "a list of strings"
        };
        Err(text.error(at, format!("`{key}` is {expected}, but has {found}")))
    };
    items.into_iter().map(string).collect()
}

fn distinct<T: PartialEq>(
    text: &Text,
    names: &[Placed<String>],
    parse: fn(&str) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for (name, at) in names {
        let item = parse(name).map_err(|error| text.error(*at, error))?;
        if !items.contains(&item) {
            items.push(item);
        }
    }
    Ok(items)
}

pub fn dtype(name: &str) -> Result<DType> {
    one_of("dtype", name, &DType::ALL, DType::name)
}

pub fn target(name: &str) -> Result<Target> {
    one_of("target", name, Target::ALL, Target::name)
}

fn one_of<T: Copy>(what: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    spelling::check_name(name)?;
    let names: Vec<_> = all.iter().copied().map(name_of).collect();
    let position = names
        .iter()
        .position(|valid| valid.eq_ignore_ascii_case(name));
    position.map(|position| all[position]).ok_or_else(|| {
        Error(format!(
            "unknown {what} `{name}`{}, of {}",
            suggest(name, &names),
            names.join(", ")
        ))
    })
}
