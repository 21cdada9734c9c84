//! Splits a command into words as its shell would. Nothing is expanded or run.

mod cmd;
mod posix;

use testpion_format::{Error, Result};

/// The first command of a text.
#[derive(Debug, Default)]
pub struct Words {
    pub words: Vec<String>,
    /// What `@-` reads.
    pub input: Option<Input>,
}

#[derive(Debug)]
pub enum Input {
    Text(String),
    File(String),
}

pub fn split(command: &str) -> Result<Words> {
    let command = command.replace("\r\n", "\n");
    if let (piped_to, Some(source)) = after_pipe(&command) {
        // The text of a here-document comes after curl's own line.
        if let Some(here) = source.strip_prefix("cat ").filter(|rest| rest.trim_start().starts_with("<<")) {
            return posix::split(&piped_to.replacen(' ', &format!(" {here} "), 1));
        }
        let found = posix::split(piped_to)?;
        return Ok(Words { input: found.input.or(output_of(posix::split(source)?)), ..found });
    }
    if cmd::is_its_own(&command) {
        return Ok(Words { words: cmd::split(&command)?, input: None });
    }
    // PowerShell continues a line with a backtick.
    posix::split(&command.replace(" `\n", " "))
}

/// For `echo … | curl …` and `cat … | curl …`: curl's command, and the one that feeds it.
pub fn after_pipe(text: &str) -> (&str, Option<&str>) {
    if ["echo ", "cat ", "printf "].iter().any(|program| text.starts_with(program)) {
        for (at, _) in text.match_indices('|') {
            let rest = text[at + 1..].trim_start_matches([' ', '\\', '\r', '\n']);
            if rest.starts_with("curl ") {
                return (rest, Some(&text[..at]));
            }
        }
    }
    (text, None)
}

/// What a command writes, where that is plain from its words.
fn output_of(Words { words, input }: Words) -> Option<Input> {
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["cat"] => input,
        ["cat", file] => Some(Input::File(file.to_owned())),
        ["echo", "-n", ref texts @ ..] => Some(Input::Text(texts.join(" "))),
        ["echo", ref texts @ ..] if texts.first() != Some(&"-e") => Some(Input::Text(texts.join(" ") + "\n")),
        ["printf", "%s", text] => Some(Input::Text(text.to_owned())),
        ["printf", text] if !text.contains(['%', '\\']) => Some(Input::Text(text.to_owned())),
        _ => None,
    }
}

fn never_closed(quote: char) -> Error {
    Error::parse(format!("a {quote} quote in the curl command is never closed"))
}
