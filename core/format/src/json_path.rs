//! Writes the JSONPath of one value, in the spelling that checks and extracts read.

use crate::Value;

pub const ROOT: &str = "$";

/// The path of the member `name` of the map at `parent`.
pub fn member(parent: &str, name: &str) -> String {
    // After a dot, `length` may also mean the size of a list.
    let is_plain = name != "length"
        && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain {
        return format!("{parent}.{name}");
    }
    // A path is a template too, so a name must not open a placeholder.
    format!("{parent}[{}]", Value::from(name).to_string().replace("{{", "{\\u007b"))
}

/// The path of an item of the list at `parent`.
pub fn item(parent: &str, index: usize) -> String {
    format!("{parent}[{index}]")
}

/// The path that `steps` lead to from the root. A step that is a number is taken for an index.
pub fn of_steps(steps: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut path = ROOT.to_owned();
    for step in steps {
        let step = step.as_ref();
        path = match step.parse::<usize>() {
            Ok(index) if index.to_string() == step => item(&path, index),
            _ => member(&path, step),
        };
    }
    path
}

/// The path for a JSON Pointer such as `/items/0/id`.
pub fn of_pointer(pointer: &str) -> String {
    of_steps(pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_they_must_be() {
        assert_eq!(
            of_pointer("/items/0/größe/content-type/a~1b/007"),
            r#"$.items[0].größe["content-type"]["a/b"]["007"]"#
        );
        assert_eq!((of_pointer(""), member(ROOT, "")), ("$".to_owned(), r#"$[""]"#.to_owned()));
        assert_eq!(crate::template::names(&member(ROOT, "{{{x}}")).count(), 0);
    }
}
