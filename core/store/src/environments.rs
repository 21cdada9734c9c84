//! Environments, and the values of a variable list once its secrets are filled in.

use testpion_format::collection::typed_value;
use testpion_format::workspace::{Environment, Pairs};
use testpion_format::{Error, Map, Remedy, Result, words};

use crate::{Document, Workspace};

/// The environments that could be read, in the user's order, and what is wrong with the other files.
#[derive(Clone, Debug, Default)]
pub struct Environments {
    pub list: Vec<Document<Environment>>,
    pub broken: Vec<Error>,
}

/// Whose variables a list holds, which decides the names of its secrets.
#[derive(Clone, Copy, Debug)]
pub enum Owner<'a> {
    Workspace,
    /// By id.
    Environment(&'a str),
    /// By id.
    Collection(&'a str),
}

/// A variable list with its secrets looked up.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    pub values: Map,
    /// The keys of `values` that are secret.
    pub secret_keys: Vec<String>,
    /// Secret variables with no value on this computer: the key, and the name of its secret.
    pub missing: Vec<(String, String)>,
}

impl Workspace {
    pub fn environments(&self) -> Result<Environments> {
        let mut found = Environments::default();
        for path in self.list("environments", ".json")? {
            match self.read_json::<Environment>(&path) {
                Ok(mut document) => {
                    let Environment { id, name, is_production, other, .. } = &mut document.value;
                    // Another spelling must not leave the guard off.
                    let is_mark = |key: &str| {
                        matches!(&*words::slug(key), "isproduction" | "is-production" | "production")
                    };
                    *is_production |=
                        other.iter().any(|(key, value)| is_mark(key) && (*value == true || *value == "true"));
                    if id.is_empty() {
                        *id = path.trim_start_matches("environments/").trim_end_matches(".json").to_owned();
                    }
                    if name.is_empty() {
                        name.clone_from(id);
                    }
                    found.list.push(document);
                }
                Err(error) => found.broken.push(error),
            }
        }
        found.list.sort_by_key(|document| document.value.order.unwrap_or(i64::MAX));
        Ok(found)
    }

    /// The environment with this id or name. Letter case matters only between two that differ in it.
    pub fn environment(&self, wanted: &str) -> Result<Document<Environment>> {
        let Environments { list, broken } = self.environments()?;
        let lower = wanted.trim().to_lowercase();
        let rules: [&dyn Fn(&Environment) -> bool; 3] =
            [&|candidate| candidate.id == wanted, &|candidate| candidate.name == wanted, &|candidate| {
                candidate.name.to_lowercase() == lower || candidate.id.to_lowercase() == lower
            }];
        for rule in rules {
            match list.iter().filter(|document| rule(&document.value)).collect::<Vec<_>>()[..] {
                [] => {}
                [only] => return Ok(only.clone()),
                [first, second, ..] => {
                    let message = format!("both {} and {} are called \"{wanted}\"", first.path, second.path);
                    return Err(Error::config(message).hint("Give each its own id, and use that."));
                }
            }
        }
        if let Some(error) = broken.into_iter().next() {
            return Err(error.hint(format!("The environment \"{wanted}\" is in no file that can be read.")));
        }
        let names: Vec<_> = list.iter().map(|document| document.value.name.as_str()).collect();
        let hint = match words::nearest(wanted, names.iter().copied()) {
            Some(name) => format!("Did you mean \"{name}\"?"),
            None if names.is_empty() => "This workspace has no environments.".to_owned(),
            None => format!("The environments are {}.", names.join(", ")),
        };
        Err(Error::not_found(format!("unknown environment \"{wanted}\""))
            .hint(hint)
            .remedy(Remedy::OpenEnvironment))
    }

    /// The name under which the secret variable `key` is stored.
    pub fn secret_name(&self, owner: Owner<'_>, key: &str) -> String {
        match owner {
            Owner::Workspace => format!("ws.{}.{key}", self.id()),
            Owner::Environment(id) => format!("env.{id}.{key}"),
            Owner::Collection(id) => format!("collection.{id}.{key}"),
        }
    }

    /// The enabled variables by key. The keychain is asked only about those marked secret.
    pub fn resolve_variables(&self, owner: Owner<'_>, variables: &Pairs) -> Resolved {
        let mut resolved = Resolved::default();
        for variable in variables.enabled() {
            let mut value = typed_value(variable);
            if variable.secret {
                let name = self.secret_name(owner, &variable.key);
                value = self.secrets().get(&name).map_or(value, Into::into);
                if value == "" {
                    resolved.missing.push((variable.key.clone(), name));
                    continue;
                }
                resolved.secret_keys.push(variable.key.clone());
            }
            resolved.values.insert(variable.key.clone(), value);
        }
        resolved
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Change;

    #[test]
    fn environments_are_found_by_name_and_get_their_secrets() {
        let (_folder, workspace) = crate::workspace::tests::scratch();
        let qa = r#"{"name": "QA", "is_production": true, "variables": [{"key": "a", "secret": true}, {"key": "b", "secret": true}]}"#;
        workspace.commit("add", [Change::create("environments/qa-2.json", qa)]).unwrap();
        workspace.secrets().set("env.qa-2.a", "s3cret").unwrap();
        let qa = workspace.environment("qa").unwrap().value;
        assert!(qa.is_production);
        let resolved = workspace.resolve_variables(Owner::Environment(&qa.id), &qa.variables);
        assert_eq!(resolved.values["a"], "s3cret");
        assert_eq!(resolved.missing, [("b".into(), "env.qa-2.b".into())]);
        let hint = workspace.environment("Developmnet").unwrap_err().hint.unwrap();
        assert_eq!(hint, "Did you mean \"Development\"?");
    }
}
