//! Changes to `mcp-servers.json`.

use testpion_format::step::protocol::{McpServer, McpServers};
use testpion_format::{Error, ErrorKind, Result, Value, template, words};
use testpion_operation::Context;
use testpion_store::{Commit, SecretStorage, Secrets};

pub fn save_mcp_server(context: &Context, mut server: McpServer) -> Result<Commit> {
    if server.name.trim().is_empty() {
        return Err(Error::config("an MCP server needs a name"));
    }
    if server.id.is_empty() {
        server.id = testpion_store::new_id("mcp");
    }
    edit_servers(context, &format!("Save the MCP server {}", server.name), |servers| {
        if servers.iter().any(|other| other.id != server.id && other.name.eq_ignore_ascii_case(&server.name))
        {
            let message = format!("another MCP server is called {}", server.name);
            return Err(Error::new(ErrorKind::Conflict, message));
        }
        let saved = servers.iter_mut().find(|other| other.id == server.id);
        move_credentials(context, &mut server, saved.as_deref())?;
        match saved {
            Some(saved) => *saved = server,
            None => servers.push(server),
        }
        Ok(())
    })
}

/// From the headers and the environment to the secret store. A value that the file has already stays.
fn move_credentials(context: &Context, server: &mut McpServer, saved: Option<&McpServer>) -> Result<()> {
    let is_saved = |text: &str| {
        saved.is_some_and(|saved| {
            saved.env.values().any(|value| value == text)
                || saved.headers.iter().any(|header| header.value == text)
        })
    };
    let masker = context.masker()?;
    let headers = server.headers.iter_mut().map(|header| (&header.key, &mut header.value));
    let variables = server
        .env
        .iter_mut()
        .filter_map(|(name, value)| if let Value::String(text) = value { Some((name, text)) } else { None });
    for (key, value) in headers.chain(variables) {
        if value.is_empty()
            || template::names(value).next().is_some()
            || is_saved(value)
            || !masker.is_sensitive_name(key)
        {
            continue;
        }
        let name = format!("mcp.{}.{key}", words::slug(&server.name));
        if context.workspace()?.secrets().set(&name, value)? == SecretStorage::Memory {
            context.warn(Secrets::memory_notice(&name));
        }
        *value = format!("{{{{$secret.{name}}}}}");
    }
    Ok(())
}

pub fn remove_mcp_server(context: &Context, server: McpServer) -> Result<Commit> {
    edit_servers(context, &format!("Remove the MCP server {}", server.name), |servers| {
        servers.retain(|other| other.id != server.id);
        Ok(())
    })
}

/// A file that was typed by hand may have none.
pub fn give_ids(servers: &mut [McpServer]) {
    for server in servers.iter_mut().filter(|server| server.id.is_empty()) {
        server.id.clone_from(&server.name);
    }
}

fn edit_servers(
    context: &Context,
    label: &str,
    edit: impl FnOnce(&mut Vec<McpServer>) -> Result<()>,
) -> Result<Commit> {
    let workspace = context.workspace()?;
    let mut document = workspace.read_json_or_default::<McpServers>(McpServers::FILE)?;
    give_ids(&mut document.value.servers);
    edit(&mut document.value.servers)?;
    workspace.commit(label, [document.change()?])
}

#[cfg(test)]
mod tests {
    use testpion_format::workspace::{KeyValue, Pairs};

    use super::*;

    #[test]
    fn a_typed_credential_goes_to_the_secret_store() {
        let (_folder, context) = testpion_operation::scratch();
        let workspace = context.workspace().unwrap();
        let server = |token: &str| McpServer {
            name: "Ticket desk".into(),
            headers: Pairs(vec![KeyValue::new("Authorization", token), KeyValue::new("X-Team", "blue")]),
            ..McpServer::default()
        };
        save_mcp_server(&context, server("Bearer first-token")).unwrap();
        let text = workspace.read(McpServers::FILE).unwrap().text;
        assert!(
            text.contains("{{$secret.mcp.ticket-desk.Authorization}}") && text.contains("blue"),
            "{text}"
        );
        assert!(!text.contains("first-token"));

        let twin = save_mcp_server(&context, server("Bearer second-token"));
        assert_eq!(twin.unwrap_err().kind, ErrorKind::Conflict);
        assert_eq!(workspace.secrets().get("mcp.ticket-desk.Authorization").unwrap(), "Bearer first-token");
    }
}
