//! Giving a flow a webhook or a tool's name, in its own file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use testpion_authoring::edit::{self, Edit, Path};
use testpion_authoring::flow::{self, FlowEdit};
use testpion_format::file::{self, Input, Webhook};
use testpion_format::{Error, Result, template, yaml};
use testpion_operation::Context;
use testpion_store::{Change, Commit};

use crate::flows::{Offered, tool_name};
use crate::webhooks::webhook_path;

/// A way in which others can start a flow.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Offer {
    Webhook(Webhook),
    NoWebhook,
    /// An empty name is made from the file's. The flow's `defaults.vars` become the inputs of a new tool.
    Tool {
        name: String,
        description: String,
    },
    NoTool,
}

/// A flow, and the ways in which to offer it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct OfferInput {
    pub file: String,
    pub offers: Vec<Offer>,
}

pub fn offer_flow(context: &Context, OfferInput { file, offers }: OfferInput) -> Result<Commit> {
    let workspace = context.workspace()?;
    let read = workspace.read(&workspace.relative(&context.locate(&file)?))?;
    let mut text = read.text;
    if !read.path.starts_with("tests/") {
        return Err(Error::config(format!("{file} is not under tests/, where flows are looked for")));
    }
    let before = Offered::read(read.path.clone(), &text)?;
    // A bare list of steps has no place for keys of the file.
    if yaml::parse(&text)?.as_list().is_some() {
        text = flow::apply(&text, &read.path, &[FlowEdit::SetName { name: file::stem(&file).into() }])?.text;
    }
    let edits: Vec<_> = offers.into_iter().map(|offer| edit_for(offer, &before)).collect::<Result<_>>()?;
    workspace.commit(
        &format!("Deploy {}", read.path),
        [Change::replace(&read.path, edit::apply(&text, &edits)?, read.hash)],
    )
}

fn edit_for(offer: Offer, flow: &Offered) -> Result<Edit> {
    let key = |name| Path::root().key(name);
    Ok(match offer {
        Offer::NoWebhook => Edit::Remove(key("webhook")),
        Offer::NoTool => Edit::Remove(key("expose")),
        Offer::Webhook(_) if file::is_suite_file(&flow.path) => {
            return Err(Error::config("a webhook runs one flow, not a suite"));
        }
        Offer::Webhook(webhook) => {
            let mut keys = json!({ "path": webhook_path(&flow.path, &webhook) });
            if let Some(secret) = webhook.secret.filter(|secret| !secret.trim().is_empty()) {
                if template::names(&secret).next().is_none() {
                    let error = Error::config("the secret would be in the file for anyone to read");
                    return Err(
                        error.hint("Write a secret variable, such as {{webhookSecret}}, or leave it empty.")
                    );
                }
                keys["secret"] = secret.into();
            }
            Edit::Set(key("webhook"), keys)
        }
        Offer::Tool { name, description } => {
            let from_variables = || {
                flow.declared.iter().map(|name| Input { name: name.clone(), ..Input::default() }).collect()
            };
            let inputs: Vec<_> =
                flow.expose.as_ref().map_or_else(from_variables, |expose| expose.inputs.clone());
            let description = if description.trim().is_empty() { &flow.description } else { &description };
            Edit::Set(
                key("expose"),
                json!({ "tool": tool_name(&flow.path, &name), "description": description, "inputs": inputs }),
            )
        }
    })
}
