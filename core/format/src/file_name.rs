//! Names that a file can have on Linux, macOS and Windows alike, since a workspace is shared through git.

use crate::{Error, Result, words};

const LONGEST_STEM: usize = 60;
const FORBIDDEN: [char; 8] = ['<', '>', ':', '"', '|', '?', '*', '\\'];

/// The start of a file's name, made from what a user called something. `fallback` is for a name with no letter or digit.
pub fn stem(name: &str, fallback: &str) -> String {
    match words::prefix(&words::slug(name), LONGEST_STEM).trim_end_matches('-') {
        "" => fallback.to_owned(),
        device if is_device(device) => format!("{device}-{fallback}"),
        stem => stem.to_owned(),
    }
}

/// Refuses the name of one file or folder if Windows could not hold it.
pub fn check(name: &str) -> Result<()> {
    let forbidden = name.chars().find(|own| FORBIDDEN.contains(own) || own.is_ascii_control());
    let why = match forbidden {
        Some(character) => format!("allows no {character:?} in a name"),
        None if name.ends_with(['.', ' ']) => "drops a dot or a space at the end of a name".to_owned(),
        None if is_device(name) => "keeps that name for a device".to_owned(),
        None => return Ok(()),
    };
    Err(Error::config(format!("\"{name}\" cannot be used: Windows {why}"))
        .hint("Choose another name, so that the workspace can be checked out on any system."))
}

/// Whatever extension follows.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ').to_ascii_lowercase();
    match stem.strip_prefix("com").or(stem.strip_prefix("lpt")) {
        Some(port) => port.chars().count() == 1 && "0123456789¹²³".contains(port),
        None => matches!(stem.as_str(), "con" | "prn" | "aux" | "nul" | "conin$" | "conout$"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_windows_cannot_hold_is_refused_and_never_made() {
        for name in
            ["con", "AUX.yaml", "nul .suite.yaml", "Com1", "lpt².json", "a.", "a ", "a:b", "why?", "a\tb"]
        {
            assert!(check(name).is_err(), "{name}");
            assert_eq!(check(&format!("{}.json", stem(name, "test"))), Ok(()), "{name}");
        }
        for name in ["console.yaml", "com.yaml", "com10", "my con", "Größe (2).yaml"] {
            assert_eq!(check(name), Ok(()), "{name}");
        }
        assert_eq!(
            ["COM1.", "?", "Pet Store"].map(|name| stem(name, "api")),
            ["com1-api", "api", "pet-store"]
        );
    }
}
