//! Each area's part in planning a run. These run before every run, so they must cost next to nothing
//! when the run does not need them.

mod lab;
mod protocols;

use testpion_format::Result;

use super::{EnvironmentPlan, RunRequest};
use crate::Context;

pub(super) fn prepare(context: &Context, request: &RunRequest, planned: &mut EnvironmentPlan) -> Result<()> {
    if let Some(asked) = &request.collection {
        crate::collections::plan(context, asked.clone(), request.http.postman_api_key.as_deref(), planned)?;
    }
    protocols::prepare(context, planned)?;
    lab::prepare(context, planned)
}
