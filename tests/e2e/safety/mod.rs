//! No leak and no loss under default settings, also with a workspace from a stranger.

#[cfg(unix)]
mod cloned;
#[cfg(target_os = "linux")]
mod keychain;
mod nothing_lost;
mod secrets;
