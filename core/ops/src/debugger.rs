//! The HTTP Debugger: recording traffic, and making flows from it.

use schemars::JsonSchema;
use serde::Deserialize;
use testpion_collections::editing::Edited;
pub use testpion_debugger::Session;
pub use testpion_debugger::exchanges::{ExchangeId, ListInput, Page, Shown};
pub use testpion_debugger::flows::{FlowSource, RecordedFlow, ReplayInput, SaveInput, SavedFlow};
pub use testpion_debugger::rules::{FILE as RULES_FILE, RulesInput};
pub use testpion_debugger::session::{CaptureName, StartInput, Status};
use testpion_debugger::{exchanges, flows, rules, sending, session};
use testpion_format::Result;
pub use testpion_proxy::{Decision, Held, Row, RowFilter};
use testpion_store::Commit;
pub use testpion_traffic::{Body, Request, rules as rule};

use crate::run::{EnvironmentPlan, HttpOptions};
use crate::{Context, Registered, operations};

/// The operations of this area that agents can call.
pub fn tools() -> Vec<Registered> {
    vec![
        Registered::of::<StartCapture>(),
        Registered::of::<StopCapture>(),
        Registered::of::<ListExchanges>(),
        Registered::of::<ReadExchange>(),
        Registered::of::<FlowFromExchanges>(),
        Registered::of::<ProveFlow>(),
        Registered::of::<SaveRecordedFlow>(),
    ]
}

operations! {
    /// Start recording HTTP through a proxy on 127.0.0.1, into a masked HAR file. Gives the address to call.
    StartCapture: Network, self::debugger_capture(CaptureInput) -> Status, asks capture_question;

    /// Stop recording, and finish the HAR file.
    StopCapture: Write, session::stop_capture(CaptureName) -> Status;



    /// List the workspace's saved captures, newest first.
    ListCaptures: Read, session::list_captures() -> Vec<String>;

    /// List a page of a capture's exchanges in brief, filtered by method, status or URL.
    ListExchanges: Read, exchanges::debugger_exchanges(ListInput) -> Page;

    /// Read one captured request and its response, masked.
    ReadExchange: Read, exchanges::debugger_exchange(ExchangeId) -> Shown;

    /// Send a captured request again. Gives the id of the new exchange.
    ResendExchange: Network, self::resend_exchange(ExchangeId) -> usize;

    /// Keep a captured request, with its response as an example, in the collection Recorded.
    SaveExchangeAsExample: Write, exchanges::save_exchange_as_example(ExchangeId) -> Edited;

    /// Draft a flow from a capture or a browser's HAR file, passing on the values that responses gave.
    /// Nothing is sent or saved.
    FlowFromExchanges: Read, flows::flow_from_exchanges(FlowSource) -> RecordedFlow;

    /// Draft a flow from a capture, run it, and add checks on what came back as it was recorded. Nothing
    /// is saved.
    ProveFlow: Network, self::prove_recorded_flow(ReplayInput) -> RecordedFlow, asks flows::replay_question;

    /// Save a flow that was drafted from a capture, and put its host and credentials into an environment.
    SaveRecordedFlow: Write, flows::save_recorded_flow(SaveInput) -> SavedFlow;

    /// Read the workspace's rules for the proxy.
    ReadRules: Read, rules::read_rules() -> rule::RuleFile;

    /// Save the workspace's rules for the proxy.
    SaveRules: Write, rules::save_rules(RulesInput) -> Commit;
}

/// How the proxy listens, and how it reaches the servers behind it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct CaptureInput {
    #[serde(flatten)]
    pub start: StartInput,
    #[serde(skip)]
    pub http: HttpOptions,
}

fn debugger_capture(context: &Context, input: CaptureInput) -> Result<Status> {
    let mut planned = EnvironmentPlan::new(context, None)?;
    planned.use_http(context, &input.http)?;
    session::start(context, input.start, planned.plan.http)
}

fn capture_question(context: &Context, input: &CaptureInput) -> Option<String> {
    session::start_question(context, &input.start)
}

fn resend_exchange(context: &Context, input: ExchangeId) -> Result<usize> {
    sending::resend(context, input, EnvironmentPlan::new(context, None)?.plan)
}

fn prove_recorded_flow(context: &Context, input: ReplayInput) -> Result<RecordedFlow> {
    flows::prove(context, &input.source, &|| {
        let mut plan = EnvironmentPlan::new(context, input.environment.as_deref())?.plan;
        plan.variables.run.clone_from(&input.variables);
        Ok(plan)
    })
}
