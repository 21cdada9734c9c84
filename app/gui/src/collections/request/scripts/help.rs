//! Completes the script API, from what the sandbox itself lists.

use testpion_kit::{Completion, Completions, Help, Hover};

pub struct ScriptHelp;

/// The members of the object that `chain`, such as `pm.request.url`, ends in.
fn members_of(chain: &str, line: &str) -> Option<&'static str> {
    let last = chain.rsplit('.').next().unwrap_or_default();
    let is_assertion =
        chain.split('.').any(|name| name == "to") || (chain.is_empty() && line.contains("expect("));
    let is_ours = is_assertion || chain.split('.').next().is_some_and(|root| ["tp", "pm"].contains(&root));
    let wanted = if is_assertion { "to" } else { last };
    let names_it = |owners: &str| {
        owners.split([' ', ',', '(', ')']).any(|owner| owner.rsplit('.').next() == Some(wanted))
    };
    let mut objects =
        testpion_ops::facade::script::api_surface().lines().filter_map(|line| line.split_once(": "));
    objects.find(|(owners, _)| is_ours && names_it(owners)).map(|(_, members)| members)
}

impl Help for ScriptHelp {
    fn complete(&self, text: &str, offset: usize) -> Option<Completions> {
        let line = text.get(..offset)?.rsplit('\n').next()?;
        let (chain, typed) =
            line.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next()?.rsplit_once('.')?;
        let members = members_of(chain, line)?.split(' ');
        let item = |member: &str| Completion {
            label: member.to_owned(),
            insert: member.trim_end_matches("()").to_owned(),
            help: String::new(),
        };
        let items =
            members.filter(|member| member.to_lowercase().starts_with(&typed.to_lowercase())).map(item);
        Some(Completions { replace: offset - typed.len()..offset, items: items.collect() })
    }

    fn hover(&self, _: &str, _: usize) -> Option<Hover> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn members_follow_the_object_before_the_dot() {
        let first = |text: &str| Some(ScriptHelp.complete(text, text.len())?.items.first()?.insert.clone());
        let typed = ["pm.envi", "x = tp.environment.se", "tp.response.headers.ups", "tp.expect(a).to.be.abo"];
        assert_eq!(typed.map(|text| first(text).unwrap()), ["environment", "set", "upsert", "above"]);
        assert_eq!(first("order.re"), None);
    }
}
