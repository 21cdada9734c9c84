//! The log of the assistant's calls, and the caps that it enforces.
//!
//! There is one file of JSON lines a day. A call is first written with the most that it may use,
//! under a lock, so that calls made at once cannot pass a cap together. Its last line counts.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use serde::{Deserialize, Serialize};
use testpion_format::result::Tokens;
use testpion_format::{Error, Remedy, Result};
use testpion_store::{Home, Workspace, new_id};

use crate::{Answer, Caps, Chat, Choice, chat};

/// The task of the prompts that a user writes in the AI Lab. They are logged, and not capped.
pub const LAB_TASK: &str = "playground";

/// The record of the assistant's calls, from which spending caps are checked.
#[derive(Clone, Debug)]
pub struct Ledger {
    folder: PathBuf,
}

/// One entry of the ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Call {
    pub id: String,
    /// Shared by a task's first call and its repairs; also the id of its proposal.
    pub job: String,
    pub at: Timestamp,
    pub task: String,
    pub prompt_version: u32,
    pub model: String,
    pub surface: String,
    pub tokens: Tokens,
    pub cost_usd: Option<f64>,
    pub outcome: Outcome,
}

/// What came of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    #[default]
    Running,
    Ok,
    Accepted,
    Discarded,
    Cancelled,
    Error,
}

/// A call's share of the caps. Dropped unsettled, it counts as cancelled after its prompt was read.
pub struct Reservation {
    ledger: Ledger,
    day: Date,
    call: Call,
}

impl Choice {
    /// The most that a call may use, and what that would cost.
    pub fn worst_case(&self, chat: &Chat) -> (Tokens, Option<f64>) {
        let tokens = chat::tokens(chat.estimate_tokens(), self.output_limit(chat).unwrap_or_default().into());
        (tokens, self.price.as_ref().map(|price| price.of(tokens)))
    }
}

impl Ledger {
    /// The workspace's log or, outside one, the user's.
    pub fn of(home: &Home, workspace: Option<&Workspace>) -> Result<Self> {
        let folder = workspace.map(|workspace| workspace.local_path("ai/usage")).transpose()?;
        Ok(Self { folder: folder.unwrap_or_else(|| home.folder().join("ai/usage")) })
    }

    /// Refuses a call that could pass a cap, and reserves nothing.
    pub fn check(&self, caps: Caps, choice: &Choice, chat: &Chat) -> Result<()> {
        let over = |what: String| {
            Err(Error::limit(format!("Over an AI limit: {what}. Nothing was sent."))
                .hint("Change the limits in Settings ▸ AI assistant or with `testpion ai setup`, or allow less output with --max-tokens.")
                .remedy(Remedy::ChangeLimits))
        };
        let (tokens, cost) = choice.worst_case(chat);
        let needs = format!(
            "this call may use {} tokens ({} in, up to {} out)",
            tokens.total_tokens, tokens.input_tokens, tokens.output_tokens
        );
        if let Some(cap) = caps.tokens_per_call.filter(|cap| tokens.total_tokens > *cap) {
            return over(format!("{needs}, and the cap per call is {cap}"));
        }
        if caps.tokens_per_day.is_none() && caps.cost_per_day.is_none() {
            return Ok(());
        }
        let used = Total::of(self.calls_on(today())?.iter().filter(|call| call.task != LAB_TASK));
        if let Some(left) = used.tokens_left(caps).filter(|left| tokens.total_tokens > *left) {
            return over(format!("{needs}, and {left} are left today"));
        }
        match (used.cost_left(caps), cost) {
            (Some(left), Some(cost)) if cost > left => {
                over(format!("this call may cost ${cost:.4}, and ${left:.4} is left today"))
            }
            (Some(_), None) if !choice.is_local() => {
                over(format!("there is a cap on cost, and {} has no price to count it by", choice.model))
            }
            _ => Ok(()),
        }
    }

    /// `call` says which job, task and surface the call belongs to.
    pub fn reserve(&self, caps: Caps, choice: &Choice, chat: &Chat, call: Call) -> Result<Reservation> {
        let _lock = self.lock()?;
        self.check(caps, choice, chat)?;
        let (tokens, cost_usd) = choice.worst_case(chat);
        let mut call = Call {
            id: new_id("call"),
            at: Timestamp::now(),
            model: choice.label(),
            tokens,
            cost_usd,
            ..call
        };
        let day = today();
        self.append(day, &call)?;
        call.tokens = chat::tokens(tokens.input_tokens, 0);
        call.cost_usd = choice.price.as_ref().map(|price| price.of(call.tokens));
        call.outcome = Outcome::Cancelled;
        Ok(Reservation { ledger: self.clone(), day, call })
    }

    /// Notes what became of a job's proposal.
    pub fn conclude(&self, job: &str, outcome: Outcome) -> Result<()> {
        let _lock = self.lock()?;
        for day in days(3) {
            if let Some(call) = self.calls_on(day)?.into_iter().rfind(|call| call.job == job) {
                return self.append(day, &Call { outcome, ..call });
            }
        }
        Ok(())
    }

    /// The calls of today and the days before it, newest first.
    pub fn calls(&self, day_count: u32) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        for day in days(day_count) {
            calls.extend(self.calls_on(day)?.into_iter().rev());
        }
        Ok(calls)
    }

    fn calls_on(&self, day: Date) -> Result<Vec<Call>> {
        let path = self.path(day);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| Error::io("read", &path, error))?,
        };
        // A crash can leave half a line.
        let lines =
            bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice::<Call>(line).ok());
        let mut calls: Vec<_> =
            lines.map(|call| (call.id.clone(), call)).collect::<HashMap<_, _>>().into_values().collect();
        calls.sort_by_key(|call| call.at);
        Ok(calls)
    }

    fn append(&self, day: Date, call: &Call) -> Result<()> {
        let path = self.path(day);
        let write = || {
            let line = format!("\n{}", serde_json::to_string(call)?);
            File::options().create(true).append(true).open(&path)?.write_all(line.as_bytes())
        };
        write().map_err(|error| Error::io("write", &path, error))
    }

    fn lock(&self) -> Result<File> {
        let path = self.folder.join("lock");
        let lock = || {
            fs::create_dir_all(&self.folder)?;
            let file = File::create(&path)?;
            file.lock().map(|()| file)
        };
        lock().map_err(|error| Error::io("lock", &path, error))
    }

    fn path(&self, day: Date) -> PathBuf {
        self.folder.join(format!("{day}.v1.jsonl"))
    }
}

impl Reservation {
    pub fn settle(mut self, outcome: &Result<Answer>) {
        (self.call.outcome, self.call.tokens, self.call.cost_usd) = match outcome {
            Ok(answer) => (Outcome::Ok, answer.tokens, answer.cost_usd),
            // The prompt of an answer that broke off was read, and is billed.
            Err(error) if error.kind == testpion_format::ErrorKind::Network => {
                (Outcome::Error, self.call.tokens, self.call.cost_usd)
            }
            Err(_) => (Outcome::Error, Tokens::default(), None),
        };
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // If this fails the reservation stands, which errs on the side of the cap.
        let _ = self.ledger.append(self.day, &self.call);
    }
}

/// The sum of several calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Total {
    pub calls: u64,
    pub tokens: Tokens,
    /// `None` when no call had a price.
    pub cost_usd: Option<f64>,
}

impl Total {
    pub fn of<'a>(calls: impl IntoIterator<Item = &'a Call>) -> Self {
        let mut total = Self::default();
        for call in calls {
            total.add(call.tokens, call.cost_usd);
        }
        total
    }

    pub fn add(&mut self, tokens: Tokens, cost_usd: Option<f64>) {
        self.calls += 1;
        self.tokens += tokens;
        self.cost_usd = self.cost_usd.into_iter().chain(cost_usd).reduce(|sum, more| sum + more);
    }

    pub fn tokens_left(&self, caps: Caps) -> Option<u64> {
        caps.tokens_per_day.map(|cap| cap.saturating_sub(self.tokens.total_tokens))
    }

    pub fn cost_left(&self, caps: Caps) -> Option<f64> {
        caps.cost_per_day.map(|cap| (cap - self.cost_usd.unwrap_or_default()).max(0.0))
    }
}

fn today() -> Date {
    ZonedDateTime::now().date()
}

fn days(count: u32) -> impl Iterator<Item = Date> {
    today().series(-1.day()).take(count as usize)
}
