//! A first suite: a file for each tag, with the tests of each of its operations.

use indexmap::IndexMap;
use rayon::prelude::*;
use serde_json::json;
use testpion_format::Result;
use testpion_format::collection::Ids;
use testpion_openapi::{Aim, Api, Operation};

use super::output::{Generated, UPLOAD, file_stem};
use super::source::Source;
use super::writer::Writer;

/// A tag with more operations gets several files, so that each stays quick to open.
const OPERATIONS_IN_A_FILE: usize = 30;

/// `spec` is the definition's path in the workspace, and `name` names the folder and the suite.
pub fn test_suite(api: &Api, spec: &str, name: &str) -> Result<Generated> {
    let (name, source) = (file_stem(name), Source::new(api, Some(spec))?);
    // Other files wait for this step, so its id must differ from that of any other API's login.
    let login_id = Ids::default().claim(&format!("log in to {name}"));
    let (logins, others): (Vec<&Operation>, Vec<_>) =
        api.operations.iter().partition(|operation| source.graph[operation.id].aim == Aim::LogsIn);
    let mut tags: IndexMap<String, Vec<&Operation>> = IndexMap::new();
    for operation in logins.iter().chain(&others) {
        tags.entry(file_stem(operation.tag())).or_default().push(operation);
    }
    let (mut files, mut stems) = (Vec::new(), Ids::default());
    for (stem, operations) in &tags {
        for operations in operations.chunks(OPERATIONS_IN_A_FILE) {
            files.push((format!("tests/{name}/{}.yaml", stems.claim(stem)), operations));
        }
    }
    let login = logins.first().map(|_| login_id.as_str());
    let written: Vec<_> =
        files.into_par_iter().map(|(path, operations)| file(&source, path, operations, login)).collect();
    let mut generated = Generated::default();
    for one in written {
        generated.append(one);
    }
    generated.note_limits(&source, true);
    Ok(generated.finish(name, api.title.clone(), None))
}

fn file<'a>(
    source: &'a Source<'a>,
    path: String,
    operations: &[&'a Operation],
    login: Option<&str>,
) -> Generated {
    let (mut file, mut generated) = (Writer::new(source), Generated::default());
    file.login = login.map(str::to_owned);
    for operation in operations {
        file.test(operation);
    }
    let mut head = json!({ "name": format!("{}: {}", source.api.title, operations[0].tag()) });
    let steps = file.finish(UPLOAD, &mut head);
    generated.add_file(path, head, steps);
    generated
}
