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
    if cmd::is_its_own(&command) {
        return Ok(Words { words: cmd::split(&command)?, input: None });
    }
    // PowerShell continues a line with a backtick.
    posix::split(&command.replace(" `\n", " "))
}

fn never_closed(quote: char) -> Error {
    Error::parse(format!("a {quote} quote in the curl command is never closed"))
}
