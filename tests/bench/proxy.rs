//! The recording proxy beside mitmproxy, each in front of nginx and driven by wrk. It reads `/proc`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use testpion_tests::{Project, wait_until};

use crate::Bench;

const TICKS_A_SECOND: f64 = 100.0;

pub fn run(bench: &Bench) {
    let (Some(nginx), Some(wrk)) = (bench.nginx(), bench.program("wrk")) else { return };
    let project = Project::new();
    let ours = |port: &str| project.command(&["record", &nginx.url, "-q", "-o", "ours.har", "-p", port]);
    let mut proxies = vec![("testpion", Proxy::start(ours))];
    if let Some(program) = bench.program("mitmdump") {
        proxies.push((
            "mitmproxy",
            Proxy::start(|port| {
                let mut command = Command::new(&program);
                command.args([
                    "-q",
                    "--listen-host",
                    "127.0.0.1",
                    "-p",
                    port,
                    "-m",
                    &format!("reverse:{}", nginx.url),
                ]);
                command.args(["--set", "confdir=.", "-w", "theirs.flows"]).current_dir(project.root());
                command
            }),
        ));
    }
    for (name, proxy) in &proxies {
        let before = proxy.cpu_seconds();
        let load =
            Command::new(&wrk).args(["-t1", "-c16", "-d6s", &format!("http://{}/", proxy.address)]).output();
        let report = String::from_utf8(load.unwrap().stdout).unwrap();
        assert!(!report.contains("Non-2xx"), "{report}");
        let count: f64 =
            report.split(" requests in").next().unwrap().rsplit(' ').next().unwrap().parse().unwrap();
        let rate = count / (proxy.cpu_seconds() - before);
        println!(
            "  {name:<12}{rate:>8.0} requests a CPU second, {:.0} MB for {count} exchanges",
            proxy.peak_mb()
        );
    }
    drop(proxies);

    let (url, proxy) = (nginx.serve("huge.bin", ""), Proxy::start(ours));
    std::fs::File::create(nginx.path("huge.bin")).unwrap().set_len(1 << 30).unwrap();
    let mut stream = TcpStream::connect(&proxy.address).unwrap();
    write!(
        stream,
        "GET {} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        &url[nginx.url.len()..]
    )
    .unwrap();
    assert!(std::io::copy(&mut Read::by_ref(&mut stream), &mut std::io::sink()).unwrap() > 1 << 30);
    println!("A 1 GB download: {:.2} CPU seconds, {:.0} MB", proxy.cpu_seconds(), proxy.peak_mb());
}

struct Proxy {
    process: Child,
    address: String,
}

impl Proxy {
    fn start(command: impl Fn(&str) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let process = command(&address.port().to_string()).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the proxy listens", || TcpStream::connect(address).is_ok());
        Self { process, address: address.to_string() }
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.process.id())).unwrap()
    }

    fn cpu_seconds(&self) -> f64 {
        let ticks = self
            .read("stat")
            .split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<f64>().unwrap())
            .sum::<f64>();
        ticks / TICKS_A_SECOND
    }

    fn peak_mb(&self) -> f64 {
        let status = self.read("status");
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap()
            / 1024.0
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
