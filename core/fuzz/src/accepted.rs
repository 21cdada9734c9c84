//! The findings that a team knows of and lives with, so that CI fails only on new ones.

use serde::{Deserialize, Serialize};
use testpion_format::{Error, Result};
use testpion_operation::Context;

use crate::{Finding, Verdict};

/// At the workspace's root, to be committed.
pub const FILE: &str = "fuzz-accepted.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Accepted {
    version: u32,
    findings: Vec<Entry>,
}

/// Only the id counts. The rest is for whoever reviews the file, as is any key that they add.
#[derive(Serialize, Deserialize)]
struct Entry {
    id: String,
    #[serde(flatten)]
    about: testpion_format::Map,
}

fn read(context: &Context) -> Result<Accepted> {
    let files = context.files()?;
    if !context.root().join(FILE).exists() {
        return Ok(Accepted::default());
    }
    let text = files.read_to_string(context.root().join(FILE))?;
    let accepted: Accepted = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
        let (line, column) = (error.line() as u32, error.column() as u32);
        Error::parse(format!("this is no list of accepted findings: {error}")).at(line, column).in_file(FILE)
    })?;
    if accepted.version > VERSION {
        return Err(Error::config("a newer testpion wrote this").in_file(FILE));
    }
    Ok(accepted)
}

pub fn ids(context: &Context) -> Result<Vec<String>> {
    Ok(read(context)?.findings.into_iter().map(|entry| entry.id).collect())
}

/// Adds the findings to the file or, with `is_accepted` false, takes them out.
pub fn set(context: &Context, findings: &[&Finding], is_accepted: bool) -> Result<()> {
    let mut accepted = Accepted { version: VERSION, ..read(context)? };
    for Finding { id, operation, verdict, message, .. } in findings {
        if !is_accepted {
            accepted.findings.retain(|entry| entry.id != *id);
        } else if accepted.findings.iter().all(|entry| entry.id != *id) {
            let about =
                [("operation", operation), ("verdict", &Verdict::to_string(verdict)), ("message", message)];
            let about = about.into_iter().map(|(key, text)| (key.to_owned(), text.as_str().into())).collect();
            accepted.findings.push(Entry { id: id.clone(), about });
        }
    }
    testpion_store::replace_file(&context.root().join(FILE), testpion_store::json_text(&accepted)?)
}
