//! How a job gets the very version of testpion that wrote its pipeline.

use super::TOOL;

/// The address of testpion's repository.
pub(super) const SOURCE_VARIABLE: &str = "TESTPION_GIT_URL";
/// The folder with the release's archives, where that is not the repository's page of releases.
pub(super) const RELEASE_VARIABLE: &str = "TESTPION_RELEASE_URL";

const VERSION: &str = env!("CARGO_PKG_VERSION");
const RUST_VERSION: &str = env!("CARGO_PKG_RUST_VERSION");

pub(super) fn cache_key() -> String {
    format!("testpion-{VERSION}")
}

pub(super) fn path_line() -> String {
    format!(r#"export PATH="$PWD/{TOOL}/bin:$PATH:$HOME/.cargo/bin""#)
}

/// Takes what the cache has, else the release's archive, else builds the release's tag. Any shell runs them.
pub(super) fn lines() -> Vec<String> {
    let releases =
        format!("${{{RELEASE_VARIABLE}:-${{{SOURCE_VARIABLE}%.git}}/releases/download/v{VERSION}}}");
    let archive = format!("{releases}/testpion-cli-{VERSION}-$(uname -m)-unknown-linux-gnu.tar.gz");
    let source = format!(r#"--git "${{{SOURCE_VARIABLE}:?set this CI variable}}" --tag v{VERSION}"#);
    vec![
        path_line(),
        format!(r#"installed() {{ [ "$({TOOL}/bin/testpion --version 2>/dev/null)" = 'testpion {VERSION}' ]; }}"#),
        format!(r#"installed || {{ mkdir -p {TOOL} && curl -fsSL "{archive}" | tar -xz --strip-components 1 -C {TOOL}; }} || true"#),
        "installed || command -v rustup || curl -fsSL https://sh.rustup.rs | sh -s -- -y --profile minimal --default-toolchain none".to_owned(),
        format!("installed || rustup run --install {RUST_VERSION} cargo install --locked --force {source} --no-default-features --root {TOOL} testpion"),
    ]
}
