//! In Postman a backslash before `{{name}}` is only a backslash, as in `DOMAIN\{{user}}`. Our templates
//! would take it for an escape.

use testpion_format::Value;

const BACKSLASH: &str = "{{$backslash}}";

pub fn from_postman(value: &Value) -> Value {
    with_texts(value, &|text| {
        let mut kept = String::with_capacity(text.len());
        for piece in text.split_inclusive("{{") {
            match piece.strip_suffix("{{") {
                Some(before) => {
                    let bare = before.trim_end_matches('\\');
                    kept.extend([bare, &BACKSLASH.repeat(before.len() - bare.len()), "{{"]);
                }
                None => kept.push_str(piece),
            }
        }
        kept
    })
}

pub fn to_postman(value: &Value) -> Value {
    with_texts(value, &|text| text.replace(BACKSLASH, "\\"))
}

fn with_texts(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| with_texts(item, change)).collect(),
        Value::Object(members) => {
            members.iter().map(|(name, member)| (name.clone(), with_texts(member, change))).collect()
        }
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use testpion_format::template;

    use super::*;

    #[test]
    fn a_backslash_before_a_variable_is_sent_and_exported() {
        let written = json!({"raw": [r"A\{{user}} \\{{user}} \n"]});
        let read = from_postman(&written);
        let variables = json!({"user": "me"}).as_object().unwrap().clone();
        assert_eq!(template::value(&read, &variables).unwrap(), json!({"raw": [r"A\me \\me \n"]}));
        assert_eq!(to_postman(&read), written);
    }
}
