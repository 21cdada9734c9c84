//! The least that a chain of requests can cost: reqwest and serde_json in a loop, with no file or record.

use std::process::Command;

use serde_json::Value;

/// Makes the benchmark's own program run the loop.
pub const FLAG: &str = "--bare-loop";

pub fn command(url: &str, length: usize) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([FLAG, url, &length.to_string()]);
    command
}

pub fn run(url: &str, length: usize) {
    rustls::crypto::CryptoProvider::clone(&testpion_http::crypto_provider()).install_default().unwrap();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        let mut next = url.to_owned();
        for _ in 0..length {
            let response = client.get(&next).send().await.unwrap();
            assert_eq!(response.status(), 200);
            let body: Value = response.json().await.unwrap();
            assert!(body["name"] == "Rex" && body["owner"]["city"] == "Oslo");
            next = format!("{url}?after={}", body["id"]);
        }
    });
}
