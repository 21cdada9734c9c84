//! Asks GraphQL, gRPC and MCP servers what they offer, and serves MCP mocks.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;
use testpion_format::workspace::KeyValue;
use testpion_format::{Error, Result, Value};
use testpion_ops::NoInput;
use testpion_ops::protocols::{
    CallMcpTool, IntrospectGraphQl, ListGrpcMethods, ListMcpServers, ListMcpTools, McpInput, Mock,
    ServerInput, ToolCall,
};

use crate::{Reply, Session};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a GraphQL server's schema
    GraphqlSchema(Server),
    /// List a gRPC server's methods, each with an example request
    GrpcMethods {
        #[command(flatten)]
        server: Server,
        /// A .proto file to read in place of the server's reflection
        #[arg(long = "proto", value_name = "FILE")]
        protos: Vec<PathBuf>,
    },
    /// Try the MCP servers that tests call
    #[command(subcommand)]
    Mcp(McpCommand),
}

#[derive(Args)]
pub struct Server {
    /// The server's address; it may hold {{variables}}
    url: String,
    /// A header to send, as "Name: value"
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum McpCommand {
    /// List the servers in mcp-servers.json
    Servers,
    /// List a server's tools
    Tools {
        /// A name in mcp-servers.json, or a URL
        server: String,
    },
    /// Call a tool and print its answer
    Call {
        /// A name in mcp-servers.json, or a URL
        server: String,
        tool: String,
        /// The arguments, as a JSON object
        #[arg(default_value = "{}")]
        arguments: String,
    },
    /// Serve a *.mcp-mock.yaml file on standard input and output
    Mock { file: PathBuf },
}

pub fn run(command: Command, session: &Session) -> Result<Reply> {
    match command {
        Command::GraphqlSchema(server) => {
            let schema = session.call::<IntrospectGraphQl>(server.input(session)?)?;
            say_lines(session, &schema.sdl());
            Reply::new(&schema)
        }
        Command::GrpcMethods { server, protos } => {
            let mut input = server.input(session)?;
            let protos: Vec<_> =
                protos.iter().map(|path| std::path::absolute(path).unwrap_or_default()).collect();
            input.request.insert("protos".to_owned(), json!(protos));
            let methods = session.call::<ListGrpcMethods>(input)?;
            let stream = |streams| if streams { "stream" } else { "one" };
            for method in &methods {
                let (sends, gets) = (stream(method.client_streaming), stream(method.server_streaming));
                session.say(format!("{}  {sends} → {gets}  {}", method.method, method.example));
            }
            Reply::new(&methods)
        }
        Command::Mcp(command) => run_mcp(command, session),
    }
}

fn run_mcp(command: McpCommand, session: &Session) -> Result<Reply> {
    let environment = session.environment.clone();
    let named =
        |server: String| if server.contains("://") { json!({ "url": server }) } else { Value::from(server) };
    match command {
        McpCommand::Servers => {
            let servers = session.call::<ListMcpServers>(NoInput {})?;
            for server in &servers {
                let address =
                    format!("{}{}{} {}", server.url, server.mock_file, server.command, server.args.join(" "));
                session.say(format!("{}  {}", server.name, address.trim_end()));
            }
            if servers.is_empty() {
                session.say("There are no servers in mcp-servers.json.");
            }
            Reply::new(&servers)
        }
        McpCommand::Tools { server } => {
            let tools = session.call::<ListMcpTools>(McpInput { server: named(server), environment })?;
            for tool in &tools {
                let names = tool.input_schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, _)| name.as_str());
                let summary = tool.description.lines().next().unwrap_or_default();
                session.say(format!("{}({})  {summary}", tool.name, names.collect::<Vec<_>>().join(", ")));
            }
            Reply::new(&tools)
        }
        McpCommand::Call { server, tool, arguments } => {
            let call = ToolCall { server: named(server), environment, tool, arguments: arguments.into() };
            let tried = session.call::<CallMcpTool>(call)?;
            say_lines(session, &tried.body);
            Ok(Reply::new(&tried)?.failed_if(tried.result.status.is_failure()))
        }
        McpCommand::Mock { file } => {
            let mock = Mock::read(&file).map_err(|error| error.in_file(file.to_string_lossy()))?;
            session.context.block_on(mock.serve_stdio()).map(|()| Reply::empty())
        }
    }
}

fn say_lines(session: &Session, text: &str) {
    for line in text.lines() {
        session.say(line.to_owned());
    }
}

impl Server {
    fn input(self, session: &Session) -> Result<ServerInput> {
        let header = |written: &String| match written.split_once(':') {
            Some((name, value)) => Ok(KeyValue::new(name.trim(), value.trim())),
            None => Err(Error::config("write a header as \"Name: value\"")),
        };
        let headers = self.headers.iter().map(header).collect::<Result<Vec<_>>>()?;
        let request = [("url".to_owned(), json!(self.url)), ("headers".to_owned(), json!(headers))]
            .into_iter()
            .collect();
        Ok(ServerInput { request, environment: session.environment.clone(), ..ServerInput::default() })
    }
}
