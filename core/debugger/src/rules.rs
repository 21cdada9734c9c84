//! The workspace's rules for the proxy.

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_format::Result;
use testpion_operation::Context;
use testpion_store::{Change, Commit};
use testpion_traffic::rules::RuleFile;

pub const FILE: &str = "debugger/rules.json";

pub(crate) fn read(context: &Context, path: &str) -> Result<RuleFile> {
    let text = context.files()?.read_to_string(context.locate(path)?)?;
    RuleFile::parse(&text).map_err(|error| error.in_file(path))
}

pub fn read_rules(context: &Context) -> Result<RuleFile> {
    if context.workspace()?.exists(FILE) { read(context, FILE) } else { Ok(RuleFile::default()) }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct RulesInput {
    #[schemars(with = "testpion_format::Map")]
    pub rules: RuleFile,
}

/// Refuses rules that cannot work.
pub fn save_rules(context: &Context, RulesInput { rules }: RulesInput) -> Result<Commit> {
    rules.compile()?;
    let change = Change::overwrite(FILE, testpion_store::json_text(&rules)?);
    context.workspace()?.commit("Save the Debugger's rules", [change])
}
