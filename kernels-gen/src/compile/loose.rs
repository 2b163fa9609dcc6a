//! Makes a crate of files that belong to none.
//!
//! Each is the module that its path suggests. At its top it also gets the prelude, and each public
//! item whose name only one of the files has.

use super::Source;
use super::cache::{digest, write_if_changed};
use super::outline::Outline;
use crate::error::Result;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub struct Crate {
    pub root: PathBuf,
    /// Each copy that had to be made, and its original.
    pub copies: Vec<(PathBuf, PathBuf)>,
}

struct File<'s> {
    source: &'s Source,
    outline: Outline,
    /// From the crate's root.
    module: Vec<String>,
}

/// Writes the crate in `folder`, for a package that knows opsmith as `opsmith_name`.
pub fn write(sources: &[&Source], folder: &Path, opsmith_name: &str) -> Result<Crate> {
    let base = base(sources);
    let mut files: Vec<_> = sources.iter().map(|each| File::new(each, base)).collect();
    let reached: Vec<_> = files.iter().flat_map(File::reaches).collect();
    files.retain(|file| !reached.contains(&file.source.path));
    if let [only] = &files[..]
        && only.module.is_empty()
        && !only.can_be_included()
    {
        let (root, copies) = (only.source.path.clone(), Vec::new());
        return Ok(Crate { root, copies });
    }
    separate(&mut files);

    let mut writer = Writer {
        files: &files,
        folder,
        text: String::new(),
        copies: Vec::new(),
    };
    writer.module(&[])?;
    // With the digest, any edit is a change to cargo, whatever the file's time says.
    let texts: Vec<_> = sources.iter().map(|source| &source.text).collect();
    let text = format!(
        "{}#[macro_use(op)] extern crate {opsmith_name} as opsmith;\n{}// {:x}\n",
        writer.text,
        shared_modules(&files),
        digest(texts)
    );
    let (root, copies) = (folder.join("lib.rs"), writer.copies);
    write_if_changed(&root, text)?;
    Ok(Crate { root, copies })
}

/// The folder of the crate's root: the deepest that has every file, or a `src` just above it.
fn base<'s>(sources: &[&'s Source]) -> &'s Path {
    let has_all = |folder: &&Path| sources.iter().all(|source| source.path.starts_with(folder));
    let mut shared = sources[0].path.ancestors().skip(1).filter(has_all);
    let deepest = shared.clone().next().unwrap_or(Path::new(""));
    let is_root = |source: &&Source| source.path == deepest.join("lib.rs");
    let src = shared.find(|folder| folder.ends_with("src"));
    src.filter(|_| !sources.iter().any(is_root))
        .unwrap_or(deepest)
}

/// The module that a file's path suggests, in a crate whose root is in `base`.
pub fn module_of(path: &Path, base: &Path) -> Vec<String> {
    let name = |word: &std::ffi::OsStr| {
        let word = word.to_string_lossy();
        let word = word.replace(|letter: char| !letter.is_alphanumeric(), "_");
        let is_reserved =
            ["_", "crate", "opsmith", "self", "Self", "std", "super"].contains(&&*word);
        match is_reserved || word.starts_with(char::is_numeric) {
            true => format!("_{word}"),
            false => word,
        }
    };
    let within = path.strip_prefix(base).unwrap_or(path).with_extension("");
    let mut words: Vec<_> = within.iter().map(name).collect();
    words.pop_if(|last| matches!(last.as_str(), "lib" | "main" | "mod"));
    words
}

/// Moves a file down a level if another is the same module, as `lib.rs` and `main.rs` are, or if
/// it can't be included and other files would have to go inside it.
fn separate(files: &mut [File]) {
    for position in 0..files.len() {
        let file = &files[position];
        let is_in_the_way = |(other, File { module, .. }): (usize, &File)| {
            other < position && *module == file.module
                || other != position && !file.can_be_included() && module.starts_with(&file.module)
        };
        if files.iter().enumerate().any(is_in_the_way) {
            files[position].module.push(format!("file{position}"));
        }
    }
}

/// `__types`, which can't clash with what a file imports itself, and `__names`, which has the rest.
fn shared_modules(files: &[File]) -> String {
    let mut imports = BTreeMap::<&str, Vec<_>>::new();
    for (number, file) in files.iter().enumerate() {
        for (name, conditions) in &file.outline.public {
            let import = format!("{conditions} pub(crate) use {}::{name};\n", file.path());
            let owners = imports.entry(name.trim_start_matches("r#")).or_default();
            owners.push((number, import));
        }
    }
    let is_unique = |owners: &&Vec<(usize, _)>| owners.iter().all(|each| each.0 == owners[0].0);
    let items = imports.values().filter(is_unique).flatten();
    let items: String = items.map(|(_, import)| import.as_str()).collect();

    let standard = opsmith::__private::export::list();
    let is_free = |name: &String| {
        let namesakes = files.iter().filter(|file| file.module.last() == Some(name));
        namesakes.count() == 1
            && !imports.contains_key(name.as_str())
            && standard.iter().all(|op| op.name != *name)
    };
    let modules: String = (files.iter())
        .filter(|file| file.module.last().is_some_and(is_free))
        .map(|file| format!("pub(crate) use {};\n", file.path()))
        .collect();
    format!(
        "mod __types {{\npub(crate) use ::opsmith::{{Element, F8E4M3, F8E5M2, Float, Int, Num, bf16, f16}};\n{modules}}}\n\
         mod __names {{\npub(crate) use ::opsmith::prelude::*;\n{items}}}\n"
    )
}

impl<'s> File<'s> {
    fn new(source: &'s Source, base: &Path) -> Self {
        Self {
            source,
            outline: Outline::of(&source.text),
            module: module_of(&source.path, base),
        }
    }

    /// Its module's path in Rust.
    fn path(&self) -> String {
        let words = self.module.iter().map(|word| format!("::r#{word}"));
        format!("crate{}", words.collect::<String>())
    }

    fn folder(&self) -> &Path {
        self.source.path.parent().unwrap_or(&self.source.path)
    }

    /// Whether its `mod name;` are in a folder of its own name, rather than beside it.
    fn has_own_folder(&self) -> bool {
        !self.outline.modules.is_empty() && self.source.path.with_extension("").is_dir()
    }

    /// Only `include!` can add names to a file. It refuses inner attributes and docs, so a file with
    /// those is copied, and from the copy no other file could be found.
    fn can_be_included(&self) -> bool {
        let names_files = !self.outline.modules.is_empty()
            || ["include!", "include_str!", "include_bytes!"]
                .iter()
                .any(|call| self.source.text.contains(call));
        !self.has_own_folder() && (self.outline.header.is_empty() || !names_files)
    }

    /// The files that it brings into the crate itself.
    fn reaches(&self) -> Vec<PathBuf> {
        let folder = match self.has_own_folder() {
            true => self.source.path.with_extension(""),
            false => self.folder().into(),
        };
        let modules = self.outline.modules.iter().flat_map(|name| {
            let module = folder.join(name.trim_start_matches("r#"));
            [module.with_extension("rs"), module.join("mod.rs")]
        });
        let included = (self.outline.included.iter()).map(|path| self.folder().join(path));
        let paths = modules.chain(included);
        let paths = paths.filter_map(|path| path.canonicalize().ok());
        paths.filter(|path| *path != self.source.path).collect()
    }
}

struct Writer<'w> {
    files: &'w [File<'w>],
    folder: &'w Path,
    text: String,
    copies: Vec<(PathBuf, PathBuf)>,
}

impl<'w> Writer<'w> {
    fn file(&self, module: &[String]) -> Option<&'w File<'w>> {
        self.files.iter().find(|file| file.module == module)
    }

    /// Writes the items of one module.
    fn module(&mut self, module: &[String]) -> Result<()> {
        let file = self.file(module);
        file.map_or(Ok(()), |file| self.include(file))?;
        self.text += "use crate::__types::*;\n";
        // Two globs of one name are an error, so a file that globs what we don't know gets no more.
        let is_known = |glob: &String| {
            ["crate", "ops", "prelude", "super"].contains(&glob.as_str())
                || (self.files.iter()).any(|file| file.module.last() == Some(glob))
        };
        if file.is_none_or(|file| file.outline.globs.iter().all(is_known)) {
            self.text += "use crate::__names::*;\n";
        }
        let within = (self.files.iter()).filter(|file| file.module.starts_with(module));
        let mut children: Vec<_> = within
            .filter_map(|file| file.module.get(..=module.len()))
            .collect();
        children.sort();
        children.dedup();
        for child in children {
            let name = &child[module.len()];
            match self.file(child).filter(|file| !file.can_be_included()) {
                Some(file) => self.declare(file, name),
                None => {
                    self.text += &format!("pub mod r#{name} {{\n");
                    self.module(child)?;
                    self.text += "}\n";
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, file: &File) -> Result<()> {
        let (Source { path, text, .. }, outline) = (file.source, &file.outline);
        let mut included = path.clone();
        if !outline.header.is_empty() {
            included = self.folder.join(format!("copy{}.rs", self.copies.len()));
            let blank = text[outline.header.clone()].replace(|letter| letter != '\n', " ");
            write_if_changed(&included, blank + &text[outline.header.end..])?;
            self.copies.push((included.clone(), path.clone()));
        }
        self.text += &format!("{}\ninclude!({included:?});\n", outline.attributes);
        Ok(())
    }

    /// Makes a file a module just as it is.
    fn declare(&mut self, file: &File, name: &str) {
        let (path, folder) = (&file.source.path, file.folder());
        let stem = path.file_stem().unwrap_or_default().display();
        self.text += &match file.has_own_folder() {
            true => format!(
                "#[path = {folder:?}] mod __{name} {{ use super::*; pub mod r#{stem}; }}\n\
                 pub use self::__{name}::r#{stem} as r#{name};\n"
            ),
            false => format!("#[path = {path:?}] pub mod r#{name};\n"),
        };
    }
}
