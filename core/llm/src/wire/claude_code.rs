//! The user's own `claude` program, as a model and nothing more: no tools, no MCP servers, no project.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use serde_json::json;
use testpion_files::program_name;
use testpion_format::{Error, ErrorKind, Map, Remedy, Value, words};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

use super::{Attempt, PartialAnswer, anthropic};
use crate::models::environment;
use crate::{Chat, Reasoning, Role, Stop};

pub const ALIASES: [&str; 3] = ["sonnet", "opus", "haiku"];
const LARGEST_OUTPUT: u64 = 64 << 20;
/// Of the user's settings for the program, these say how it signs in and which gateway it talks to.
const SIGN_IN_SETTINGS: [&str; 7] = [
    "apiKeyHelper",
    "env",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
];
/// The program would read the file behind `@notes.txt` into the prompt. After a word joiner, `@` is only text.
const JOINER: &str = "\u{2060}";

/// One line of `--output-format stream-json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    #[serde(rename = "type")]
    kind: String,
    event: Option<anthropic::Event>,
    is_error: bool,
    result: String,
    usage: Option<anthropic::Usage>,
}

pub async fn chat(model: &str, chat: &Chat, draft: &mut PartialAnswer<'_>) -> Attempt<()> {
    if !chat.tools.is_empty() {
        return Err(Error::new(
            ErrorKind::Unsupported,
            "Claude Code is started with no tools, so it cannot run an agent",
        )
        .into());
    }
    let failed = |error: io::Error| {
        Error::new(ErrorKind::Model, format!("cannot run the claude program: {error}"))
            .hint("Install Claude Code and sign in, or name the program in TESTPION_CLAUDE_PROGRAM.")
            .remedy(Remedy::SetUpAi)
    };
    // An empty folder has no project instructions or hooks to pick up.
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("testpion-").tempdir().map_err(failed)?;
    let mut child =
        command(model, chat, folder.path()).and_then(|mut command| command.spawn()).map_err(failed)?;
    let (Some(mut input), Some(output), Some(errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(failed(io::ErrorKind::BrokenPipe.into()).into());
    };

    let prompt = prompt(chat);
    tokio::spawn(async move { input.write_all(prompt.as_bytes()).await });
    let complaint = tokio::spawn(async move {
        let mut complaint = String::new();
        errors.take(LARGEST_OUTPUT).read_to_string(&mut complaint).await.map(|_| complaint)
    });
    let mut lines = BufReader::new(output.take(LARGEST_OUTPUT)).lines();
    let mut reason = String::new();
    while let Some(text) = lines.next_line().await.map_err(failed)? {
        let line: Line = serde_json::from_str(&text.replace(JOINER, "")).unwrap_or_default();
        if let Some(event) = line.event {
            event.add_to(draft);
        }
        // Left to itself, the program would go on in further calls that no cap has counted.
        if draft.stop == Some(Stop::Cut) {
            return Ok(());
        }
        if line.kind != "result" {
            continue;
        }
        let is_cut = line.is_error && line.result.contains("output token maximum");
        if line.is_error && !is_cut {
            reason = line.result;
            break;
        }
        if let Some(usage) = line.usage {
            usage.add_to(draft);
        }
        if is_cut {
            draft.output_tokens = draft.output_tokens.max(chat.max_tokens.map(u64::from));
        } else if !draft.has_text() {
            draft.push(&line.result);
        }
        draft.stop = Some(if is_cut { Stop::Cut } else { draft.stop.unwrap_or(Stop::Finished) });
        return Ok(());
    }
    if reason.is_empty() {
        reason = complaint.await.ok().and_then(Result::ok).unwrap_or_default();
    }
    Err(failed(io::Error::other(words::shortened(reason.trim(), 600).into_owned())).into())
}

fn command(model: &str, chat: &Chat, folder: &Path) -> io::Result<Command> {
    let mut variables = vec![
        ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1".to_owned()),
        ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "1".to_owned()),
    ];
    variables.extend(chat.max_tokens.map(|limit| ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", limit.to_string())));
    match &chat.reasoning {
        Reasoning::Unset => {}
        Reasoning::Effort(effort) if effort != "none" => {
            variables.push(("CLAUDE_CODE_EFFORT_LEVEL", effort.clone()))
        }
        Reasoning::Least | Reasoning::Effort(_) => {
            variables.extend([
                ("CLAUDE_CODE_EFFORT_LEVEL", "low".to_owned()),
                ("MAX_THINKING_TOKENS", "0".to_owned()),
            ]);
        }
    }
    let mut settings = sign_in_settings();
    // The variables of its settings outrank those of its process.
    let mut own = settings.get("env").and_then(Value::as_object).cloned().unwrap_or_default();
    own.extend(variables.iter().map(|(name, value)| ((*name).to_owned(), json!(value))));
    settings.insert("env".into(), own.into());
    let mut chat = chat.clone();
    chat.state_format();
    let (system_file, settings_file) = (folder.join("system.txt"), folder.join("settings.json"));
    std::fs::write(&system_file, chat.system_text())?;
    std::fs::write(&settings_file, Value::from(settings).to_string())?;

    let mut command =
        Command::new(program_name(environment("TESTPION_CLAUDE_PROGRAM").as_deref().unwrap_or("claude")));
    command.args(["--print", "--verbose", "--output-format", "stream-json", "--include-partial-messages"]);
    command.args(["--tools", "", "--strict-mcp-config", "--setting-sources", "", "--disable-slash-commands"]);
    command.args(["--no-session-persistence", &format!("--model={model}")]);
    command.arg("--settings").arg(settings_file).arg("--system-prompt-file").arg(system_file);
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TESTPION_SECRET_"))
    {
        command.env_remove(name);
    }
    command.envs(variables).env("PATH", testpion_files::search_path()).current_dir(folder).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// The rest of the user's settings is left out, since hooks and plugins would get to see the prompt.
fn sign_in_settings() -> Map {
    let folder = environment("CLAUDE_CONFIG_DIR")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".claude")));
    let text = folder
        .and_then(|folder| std::fs::read_to_string(folder.join("settings.json")).ok())
        .unwrap_or_default();
    let mut settings: Map = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    settings.retain(|name, _| SIGN_IN_SETTINGS.contains(&name.as_str()));
    settings
}

/// The program takes one prompt, so earlier turns are quoted in it.
fn prompt(chat: &Chat) -> String {
    let turns: Vec<_> = chat.messages.iter().filter(|message| message.role != Role::System).collect();
    let text = match turns[..] {
        [only] => only.content.clone(),
        _ => turns.iter().map(|turn| format!("<{0}>\n{1}\n</{0}>\n", turn.role, turn.content)).collect(),
    };
    text.replace('@', &format!("{JOINER}@"))
}
