//! `ai setup`.

use clap::Args;
use serde_json::json;
use testpion_format::{Error, Result};
use testpion_llm::{AiSettings, ModelRef, Models, Price};
use testpion_ops::NoInput;
use testpion_ops::ai::{
    AiStatus, FindLocalServers, ProviderKey, ReadAiStatus, SaveAiSettings, SaveKey, TierStatus,
};
use testpion_privacy::Level;
use testpion_store::{SecretStorage, Secrets};

use crate::{Line, Reply, Session};

#[derive(Args, Clone, Default, PartialEq)]
pub struct Arguments {
    /// Turn the assistant on with this provider: one of the workspace, or ollama, lm-studio, claude-app, openai,
    /// gemini, claude_code or mock
    #[arg(long)]
    provider: Option<String>,
    /// The assistant's model
    #[arg(long)]
    model: Option<String>,
    /// The model for small tasks; "" for the assistant's
    #[arg(long, value_name = "MODEL")]
    small: Option<String>,
    /// The model for large tasks; "" for the assistant's
    #[arg(long, value_name = "MODEL")]
    large: Option<String>,
    /// Turn the assistant off
    #[arg(long, conflicts_with = "provider")]
    off: bool,
    /// Read the provider's API key from standard input, check it, and keep it in the keychain
    #[arg(long)]
    key_stdin: bool,
    /// Look for a running Ollama or LM Studio, and list their models
    #[arg(long)]
    detect: bool,
    /// Refuse every model that is not on this computer
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = switch(), value_name = "on|off")]
    local_only: Option<bool>,
    /// What is sent by default: full, metadata or names
    #[arg(long, value_name = "LEVEL")]
    privacy: Option<Level>,
    /// Mask e-mail addresses, phone numbers, card numbers and IBANs
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = switch(), value_name = "on|off")]
    mask_personal_data: Option<bool>,
    /// Let "Summarise the failures" send the source of failing tests to the model for small tasks
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_parser = switch(), value_name = "on|off")]
    share_test_source: Option<bool>,
    /// A cap; 0 removes it
    #[arg(long, value_name = "TOKENS")]
    tokens_per_call: Option<u64>,
    /// A cap for each workspace; 0 removes it
    #[arg(long, value_name = "TOKENS")]
    tokens_per_day: Option<u64>,
    /// A cap for each workspace; 0 removes it
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    cost_per_day: Option<f64>,
    /// A model's price in dollars for a million tokens in and out, such as "my-model*=3,15"
    #[arg(long, value_name = "MODEL=IN,OUT", value_parser = price)]
    price: Vec<Price>,
}

fn switch() -> clap::builder::BoolishValueParser {
    clap::builder::BoolishValueParser::new()
}

fn dollars(text: &str) -> Result<f64, String> {
    let amount = text
        .trim()
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
    amount.ok_or_else(|| format!("{text} is not an amount such as 2.50"))
}

fn price(text: &str) -> Result<Price, String> {
    let parts = text.rsplit_once('=').and_then(|(model, amounts)| Some((model, amounts.split_once(',')?)));
    let (model, (input, output)) = parts.ok_or("write it like my-model=3,15")?;
    Ok(Price { model: model.to_owned(), input: dollars(input)?, output: dollars(output)? })
}

impl Arguments {
    fn change(self, settings: &mut AiSettings) {
        if let Some(provider) = self.provider {
            // Chosen anew, at the address that it has now.
            settings.chosen_at.remove(&provider);
            if provider != settings.assistant.provider {
                settings.assistant = ModelRef { provider, model: String::new() };
                for tier in [&mut settings.small, &mut settings.large] {
                    if tier.provider.is_empty() {
                        tier.model.clear();
                    }
                }
            }
            settings.enabled = true;
        }
        settings.enabled &= !self.off;
        if let Some(model) = self.model {
            settings.assistant.model = model;
        }
        for (tier, model) in [(&mut settings.small, self.small), (&mut settings.large, self.large)] {
            if let Some(model) = model {
                *tier = ModelRef { provider: String::new(), model };
            }
        }
        settings.local_only = self.local_only.unwrap_or(settings.local_only);
        settings.privacy = self.privacy.unwrap_or(settings.privacy);
        settings.mask_personal_data = self.mask_personal_data.unwrap_or(settings.mask_personal_data);
        let limits = &mut settings.limits;
        limits.tokens_per_call =
            self.tokens_per_call.map_or(limits.tokens_per_call, |cap| (cap > 0).then_some(cap));
        limits.tokens_per_day =
            self.tokens_per_day.map_or(limits.tokens_per_day, |cap| (cap > 0).then_some(cap));
        limits.cost_per_day = self.cost_per_day.map_or(limits.cost_per_day, |cap| (cap > 0.0).then_some(cap));
        settings.prices.retain(|known| self.price.iter().all(|new| new.model != known.model));
        settings.prices.extend(self.price);
    }
}

pub fn run(mut arguments: Arguments, session: &Session) -> Result<Reply> {
    let context = &session.context;
    let detects = std::mem::take(&mut arguments.detect);
    let changes = arguments != Arguments::default();
    if changes && session.dry_run() {
        return Err(Error::config("`ai setup` has no --dry-run, so nothing was changed"));
    }
    let models = Models::open(&context.home, context.workspace_if_any())?;
    arguments.provider = arguments
        .provider
        .map(|wanted| models.named_by_user(&wanted).map(|provider| provider.id))
        .transpose()?;
    if arguments.key_stdin {
        let provider =
            models.provider(arguments.provider.as_ref().unwrap_or(&models.settings.assistant.provider))?;
        let key = std::io::read_to_string(std::io::stdin())
            .map_err(|error| Error::io("read", "standard input".as_ref(), error))?;
        if context.call::<SaveKey>(ProviderKey { provider: provider.id.clone(), key })?
            == SecretStorage::Memory
        {
            let variable = Secrets::variable_name(&provider.key_name());
            return Err(Error::config("the key works, but there is no keychain to keep it in")
                .hint(format!("Set {variable} instead.")));
        }
    }
    let shares = arguments.share_test_source;
    let mut status = if changes {
        let mut settings = context.home.settings()?;
        arguments.change(&mut settings);
        context.call::<SaveAiSettings>(settings)?
    } else {
        context.call::<ReadAiStatus>(NoInput {})?
    };
    if let Some(shares) = shares {
        let destination = if shares { status.small.destination.clone() } else { None };
        if shares
            && destination.is_none()
            && let Some(problem) = status.small.problem
        {
            return Err(problem);
        }
        status = context
            .call::<SaveAiSettings>(AiSettings { share_test_source: destination, ..status.settings })?;
    }
    show(session, &status);
    let mut reply = Reply::new(&status)?;
    if detects {
        let found = context.call::<FindLocalServers>(NoInput {})?;
        for server in &found {
            session.say(Line::new().bold(format!("\n{}", server.name)));
            for model in &server.models {
                session.say(format!("  testpion ai setup --provider {} --model {model}", server.provider))
            }
        }
        if found.is_empty() {
            session.say("\nNeither Ollama nor LM Studio answers on this computer.");
        }
        reply.data["found"] = json!(found);
    }
    Ok(reply)
}

fn show(session: &Session, status: &AiStatus) {
    let tier = |tier: &TierStatus| {
        let model = tier
            .model
            .as_ref()
            .zip(tier.whereabouts.as_ref())
            .map(|(model, whereabouts)| format!("{model} · {whereabouts} "));
        Line::from(model.unwrap_or_default())
            .caution(tier.problem.as_ref().map_or("", |problem| &problem.message))
    };
    let switch = |is_on| Line::from(if is_on { "on" } else { "off" });
    let cap = |cap: Option<String>| Line::from(cap.unwrap_or_else(|| "no cap".into()));
    let settings = &status.settings;
    let source = settings
        .share_test_source
        .as_ref()
        .map_or(switch(false), |destination| format!("excerpts of failing tests go to {destination}").into());
    let rows = [
        ("small tasks", tier(&status.small)),
        ("large tasks", tier(&status.large)),
        ("local only", switch(settings.local_only)),
        ("privacy", settings.privacy.label().into()),
        ("mask personal data", switch(settings.mask_personal_data)),
        ("share test source", source),
        ("tokens per call", cap(settings.limits.tokens_per_call.map(|cap| cap.to_string()))),
        ("tokens per day", cap(settings.limits.tokens_per_day.map(|cap| cap.to_string()))),
        ("cost per day", cap(settings.limits.cost_per_day.map(|cap| format!("${cap}")))),
    ];
    session.say(Line::table(rows.map(|(name, value)| vec![Line::new().dim(name), value])));
    if status.small.model.is_none() {
        session.say("\nChoose a model with --provider and --model. --detect lists those on this computer.");
    }
}
