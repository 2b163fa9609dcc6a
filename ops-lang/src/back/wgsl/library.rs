//! The primitives and their helpers, of which a shader gets only those that it uses.
//!
//! WGSL has neither generics nor modules, so the files are templates. A name that starts with `$`
//! is an item's, and the `$` becomes a prefix. After a line such as `//: T = i8 i16; U = f32`, each
//! item is defined for every choice of those dtypes, which `{T}` and the like stand for.

use super::type_name;
use crate::DType;
use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

const FILES: [&str; 7] = [
    include_str!("library/float.wgsl"),
    include_str!("library/rounding.wgsl"),
    include_str!("library/integer.wgsl"),
    include_str!("library/wide.wgsl"),
    include_str!("library/cast.wgsl"),
    include_str!("library/memory.wgsl"),
    include_str!("library/rows.wgsl"),
];

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    FILES.iter().for_each(|file| library.read(file));
    library
});

/// A dtype for each of a template's letters.
type Choice<'f> = Vec<(&'f str, DType)>;

#[derive(Default)]
struct Library {
    items: Vec<String>,
    positions: HashMap<String, usize>,
}

impl Library {
    fn read(&mut self, file: &str) {
        let (mut choices, mut item) = (vec![Choice::new()], String::new());
        for line in file.lines() {
            if let Some(letters) = line.strip_prefix("//: ") {
                choices = every_choice(letters);
            } else if !line.is_empty() && !line.starts_with("//!") {
                item += line;
                item.push('\n');
                if !line.starts_with([' ', '/']) && line.ends_with([';', '}']) {
                    choices.iter().for_each(|choice| self.add(&item, choice));
                    item.clear();
                }
            }
        }
    }

    fn add(&mut self, template: &str, choice: &Choice) {
        let mut item = template.to_string();
        for &(letter, dtype) in choice {
            let (least, most) = dtype.int_range();
            for (property, value) in [
                ("", dtype.to_string()),
                (".type", type_name(dtype).into()),
                (".bits", dtype.bits().to_string()),
                (".least", least.to_string()),
                (".most", most.to_string()),
            ] {
                item = item.replace(&format!("{{{letter}{property}}}"), &value);
            }
        }
        let name = names(&item).next().expect("an item has a name");
        let earlier = self.positions.insert(name.into(), self.items.len());
        assert!(earlier.is_none(), "`{name}` is defined twice");
        self.items.push(item);
    }

    fn gather(&self, text: &str, used: &mut BTreeSet<usize>) {
        for &position in names(text).filter_map(|name| self.positions.get(name)) {
            if used.insert(position) {
                self.gather(&self.items[position], used);
            }
        }
    }
}

fn every_choice(letters: &str) -> Vec<Choice<'_>> {
    let mut choices = vec![Choice::new()];
    for letter in letters.split("; ") {
        let (letter, dtypes) = letter.split_once(" = ").expect("a letter has dtypes");
        let mut extended = Vec::new();
        for dtype in dtypes.split(' ').filter_map(DType::named) {
            let earlier = choices.iter();
            extended.extend(earlier.map(|choice| [&choice[..], &[(letter, dtype)]].concat()));
        }
        choices = extended;
    }
    choices
}

/// The names that follow a `$`.
fn names(text: &str) -> impl Iterator<Item = &str> {
    let is_outside = |letter: char| !letter.is_ascii_alphanumeric() && letter != '_';
    let starts = text.split('$').skip(1);
    starts.filter_map(move |rest| rest.split(is_outside).next())
}

/// The items that `text` needs and then `text`, with `prefix` for each `$`.
pub(super) fn link(text: &str, prefix: &str, fma_is_fused: bool) -> String {
    let mut used = BTreeSet::new();
    LIBRARY.gather("$zero", &mut used);
    LIBRARY.gather(text, &mut used);
    let items: Vec<_> = used.iter().map(|&at| LIBRARY.items[at].as_str()).collect();
    let items = items.join("\n");
    (items.replace("{FUSED}", &fma_is_fused.to_string()) + text).replace('$', prefix)
}
