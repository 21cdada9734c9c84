//! Links the program at a fixed address on Linux, as Go and Node.js do. Relocating a program of this
//! size at each start takes longer than a run of one request, and 9 MB. Its heap, stacks and shared
//! libraries are still placed at random.
//!
//! On Windows it gives the main thread the 8 MB of stack that it has elsewhere.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if target.ends_with("linux-gnu") && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    if target.contains("linux") {
        // Full RELRO, whatever .cargo/config.toml tells the compiler.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,now");
    }
    if target.ends_with("msvc") {
        println!("cargo::rustc-link-arg-bins=/STACK:8388608");
    }
}
