//! What a load test may not do without the user's word.

use testpion_format::{Error, ErrorKind, Remedy, Result};
use testpion_http::Url;
use testpion_runner::{ActiveEnvironment, OutlinedStep};

use crate::Profile;

/// An agent's test is small, short and local.
const AGENT_USERS: u64 = 50;
const AGENT_SECONDS: f64 = 60.0;
/// Stands among the hosts for wherever a model is, since a provider charges for each call.
pub const MODEL_PROVIDER: &str = "a model provider";

/// The hosts that the steps name. One that is only known once the test runs is judged then.
pub fn addresses(steps: &[OutlinedStep]) -> Vec<Url> {
    let mut found: Vec<Url> = Vec::new();
    for address in steps.iter().filter_map(|step| step.address.as_deref()) {
        let after_scheme = address.split_once("://").map_or(address, |(_, rest)| rest);
        let authority = after_scheme.trim().split(['/', '?', '#']).next().unwrap_or_default();
        if !authority.contains("{{")
            && let Ok(url) = Url::parse(&format!("http://{authority}"))
            && found.iter().all(|known| known.host() != url.host())
        {
            found.push(url);
        }
    }
    found
}

/// Names the hosts, the rate and the duration.
pub fn question(hosts: &[String], profile: &Profile) -> String {
    format!("This puts load on {}: {}.", hosts.join(" and "), profile.describe())
}

pub fn refuse_remote(hosts: &[String], profile: &Profile) -> Error {
    let message =
        format!("{} Only this computer and private networks are loaded unasked", question(hosts, profile));
    Error::new(ErrorKind::NeedsConfirmation, message)
        .hint("if you are allowed to load it, add --allow-remote")
}

pub fn check_production(steps: &[OutlinedStep], environment: &ActiveEnvironment) -> Result<()> {
    match steps.iter().find(|step| step.changes_data) {
        Some(step) if environment.is_guarded() => {
            let name = environment.name.as_deref().unwrap_or("the environment");
            let message = format!("\"{}\" may change data, and {name} is marked as production", step.name);
            let error = Error::new(ErrorKind::NeedsConfirmation, message).remedy(Remedy::AllowProduction);
            Err(error.hint("add --allow-production, or `safe: true` to a step that changes nothing"))
        }
        _ => Ok(()),
    }
}

/// `has_own_cap`: the test itself says how many users a rate may take.
pub fn cap_for_agent(profile: &mut Profile, has_own_cap: bool) -> Result<()> {
    if profile.model == crate::Model::Rate && !has_own_cap {
        profile.most_users = AGENT_USERS;
    }
    if profile.most_users > AGENT_USERS || profile.seconds() > AGENT_SECONDS {
        let message = format!(
            "an agent's load test has at most {AGENT_USERS} users and lasts at most {AGENT_SECONDS} s"
        );
        return Err(Error::new(ErrorKind::Refused, message)
            .hint("ask the user to run a larger one with `testpion load`"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::LoadTest;

    #[test]
    fn the_refusal_names_each_known_host_with_the_rate_and_the_duration() {
        let step = |address: &str| OutlinedStep {
            name: String::new(),
            is_request: true,
            address: Some(address.to_owned()),
            changes_data: false,
            calls_model: false,
            error: None,
        };
        let steps = [
            "https://me:pw@API.example.com/{{id}}",
            "grpcs://api.example.com:443",
            "{{later}}/x",
            "203.0.113.9:50051",
        ];
        let hosts: Vec<_> =
            addresses(&steps.map(step)).iter().map(|url| url.host_str().unwrap().to_owned()).collect();
        let profile =
            Profile::of(&LoadTest { rate: Some(200.0), duration: Some(90.0), ..LoadTest::default() })
                .unwrap();
        assert_eq!(
            question(&hosts, &profile),
            "This puts load on api.example.com and 203.0.113.9: 200 iterations a second for 1 min 30 s."
        );
    }
}
