//! The rules on servers and security.

use testpion_format::Value;
use testpion_format::definition::{entries, list, text};

use super::Rule;
use super::grammar::{Part, Version};
use super::linter::Linter;
use super::operations::placeholders;

impl<'a> Linter<'a> {
    pub(super) fn check_servers(&mut self) {
        let root = &self.definition.root;
        if list(&root["servers"]).is_empty() && root.get("host").is_none() {
            self.note(Rule::Servers, root.get("servers").unwrap_or(root), "the definition names no server");
        }
        let schemes = list(&root["schemes"]);
        if schemes.len() == 1 && schemes[0] == "http" && !is_local(text(&root["host"])) {
            self.note(Rule::ServerNotHttps, &schemes[0], "the server is reached only over plain HTTP");
        }
        for server in self.all(Part::Server) {
            let (url, variables) = (&server["url"], &server["variables"]);
            if text(url).strip_prefix("http://").is_some_and(|rest| !is_local(rest)) {
                self.note(Rule::ServerNotHttps, url, format!("{} is reached over plain HTTP", text(url)));
            }
            for name in
                placeholders(text(url)).filter(|name| !name.is_empty() && variables.get(name).is_none())
            {
                self.note(Rule::ServerVariable, url, format!("the server has no variable {name}"))
                    .about(name);
            }
            for (name, variable) in entries(variables) {
                if let (Some(default), Some(values)) = (variable.get("default"), variable["enum"].as_array())
                    && !values.contains(default)
                {
                    self.note(
                        Rule::ServerVariable,
                        default,
                        format!("the default of {name} is not in its enum"),
                    );
                }
            }
        }
    }

    pub(super) fn check_security(&mut self) {
        let root = &self.definition.root;
        let schemes = self.resolve(match self.version {
            Version::V2 => &root["securityDefinitions"],
            _ => &self.resolve(&root["components"])["securitySchemes"],
        });
        for requirement in self.all(Part::SecurityRequirement) {
            for (name, scopes) in entries(requirement) {
                match schemes.get(name) {
                    Some(scheme) => self.check_scopes(name, self.resolve(scheme), scopes),
                    None => {
                        let message = format!("no security scheme is called {name}");
                        let noted = self.note(Rule::SecuritySchemeDefined, scopes, message);
                        noted.on_key().suggest(name, entries(schemes).map(|(name, _)| name));
                    }
                }
            }
        }
    }

    fn check_scopes(&mut self, name: &str, scheme: &'a Value, scopes: &'a Value) {
        if scheme["type"] != "oauth2" {
            return;
        }
        let holders = || entries(&scheme["flows"]).map(|(_, flow)| flow).chain([scheme]);
        for scope in list(scopes) {
            let Some(wanted) = scope.as_str() else { continue };
            if holders().all(|holder| holder["scopes"].get(wanted).is_none()) {
                let known = holders().flat_map(|holder| entries(&holder["scopes"])).map(|(scope, _)| scope);
                self.note(Rule::SecurityScopeDefined, scope, format!("{name} has no scope {wanted}"))
                    .suggest(wanted, known);
            }
        }
    }
}

/// Whether an address without its scheme names this computer or a private network, or cannot be judged.
fn is_local(address: &str) -> bool {
    if address.starts_with(['[', '{']) {
        return true;
    }
    let host = address.split(['/', ':']).next().unwrap_or_default().to_lowercase();
    match host.parse::<std::net::Ipv4Addr>() {
        Ok(ip) => ip.is_loopback() || ip.is_private() || ip.is_unspecified(),
        Err(_) => {
            let endings = [".localhost", ".local", ".test", ".internal"];
            !host.contains('.') || endings.iter().any(|ending| host.ends_with(ending))
        }
    }
}
