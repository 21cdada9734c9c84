//! No leak and no loss under default settings, also with a workspace from a stranger.

#[cfg(unix)]
mod cloned;
mod cut_off;
#[cfg(target_os = "linux")]
mod keychain;
mod markup;
mod nothing_lost;
mod secrets;
