//! Names and paths that can't be what their writer meant, each with its cause.

use crate::error::{Error, Result};
use unicode_general_category::{GeneralCategory, get_general_category};

/// The longest name or path, in bytes.
const LONGEST: usize = 4096;

const BACKSLASH: &str = "in a TOML string a `\\` starts an escape: write paths with `/`";

/// Refuses what is too long to be meant, or holds what its writer can't see.
pub fn check_text(text: &str) -> Result<()> {
    if text.len() > LONGEST {
        let start: String = text.chars().take(20).collect();
        return Err(Error(format!(
            "{start:?}.. is {} bytes long, and the limit is {LONGEST}",
            text.len()
        )));
    }
    match text.trim().chars().find(|&letter| is_invisible(letter)) {
        Some(letter) => Err(Error(format!("{text:?} has {}", describe(letter)))),
        None => Ok(()),
    }
}

fn is_invisible(letter: char) -> bool {
    use GeneralCategory::*;
    let category = get_general_category(letter);
    letter != ' ' && matches!(category, Control | Format | SpaceSeparator)
}

fn describe(invisible: char) -> String {
    let code = u32::from(invisible);
    format!("an invisible character, U+{code:04X}: remove it")
}

/// For one op, dtype, target or feature.
pub fn check_name(name: &str) -> Result<()> {
    check_text(name)?;
    let parts = name.split([',', ';', ' ']).filter(|part| !part.is_empty());
    match parts.collect::<Vec<_>>() {
        parts if parts.len() > 1 => Err(Error(format!(
            "{name:?} is one string, but holds several names: write the list {parts:?}"
        ))),
        _ => Ok(()),
    }
}

pub fn check_path(path: &str) -> Result<()> {
    let refuse = |cause: &str| Err(Error(format!("the path {path:?} {cause}")));
    if path.len() <= LONGEST && path.contains(|letter: char| letter.is_ascii_control()) {
        return refuse(&format!("has a control character, since {BACKSLASH}"));
    }
    check_text(path)?;
    let path = path.trim();
    let is_variable = |part: &str| {
        part.starts_with('$') || part.len() > 2 && part.starts_with('%') && part.ends_with('%')
    };
    if path.starts_with('~') {
        refuse(
            "starts with `~`, which only a shell expands: write the folder in full, or from this file",
        )
    } else if path.split(['/', '\\']).any(is_variable) {
        refuse(
            "names a variable, which only a shell expands: write the folder in full, or from this file",
        )
    } else if path.contains('*') {
        refuse("has a `*`, which only a shell expands: list each file")
    } else if cfg!(not(windows)) && path.contains('\\') {
        refuse("has a `\\`, which separates folders only on Windows: write `/`")
    } else if cfg!(not(windows)) && path.get(1..3) == Some(":/") {
        refuse("starts with a drive, which only Windows has")
    } else {
        Ok(())
    }
}

/// The end of the message for a mistake in TOML's own syntax at a byte of the file.
pub fn syntax_advice(content: &str, at: usize) -> String {
    let start = content.get(..at).and_then(|before| before.rfind('\n'));
    let line = content[start.map_or(0, |start| start + 1)..].lines().next();
    let line = line.unwrap_or_default().replace('\t', " ");
    match line.chars().find(|&letter| is_invisible(letter)) {
        Some(letter) => format!("; this line has {}", describe(letter)),
        None if line.contains(['“', '”', '‘', '’']) => {
            "; write straight quotes, not curly ones".into()
        }
        None if line.contains('\\') => format!("; {BACKSLASH}"),
        None => String::new(),
    }
}
