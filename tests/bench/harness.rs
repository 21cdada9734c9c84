//! Times whole processes and pieces of work, and prints the figures.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use testpion_ops::{Context, Surface};
use testpion_tests::Project;

use crate::nginx::Nginx;

#[derive(Default)]
pub struct Bench {
    nginx: OnceCell<Option<Nginx>>,
}

#[derive(Clone, Copy)]
pub struct Cost {
    pub time: Duration,
    pub peak_mb: f64,
}

impl Bench {
    /// Started at first use. Nothing, and a note, when nginx is not installed.
    pub fn nginx(&self) -> Option<&Nginx> {
        self.nginx.get_or_init(|| self.program("nginx").map(|program| Nginx::start(&program))).as_ref()
    }

    /// Finds a program on the PATH, or says that its part of the benchmark is left out.
    pub fn program(&self, name: &str) -> Option<PathBuf> {
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain(["/usr/sbin".into()]);
        let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
        if found.is_none() {
            println!("({name} is not installed, so it is left out)");
        }
        found
    }

    /// Runs each command once for its memory, then all of them in turns for their median times.
    /// The ratios are to the first. Every command must succeed.
    pub fn race(&self, work: &str, rounds: usize, runners: &mut [(&str, Command)]) -> Vec<Cost> {
        self.race_after(work, rounds, runners, || ())
    }

    /// [`Self::race`], with `prepare` called before each round and not timed.
    pub fn race_after(
        &self,
        work: &str,
        rounds: usize,
        runners: &mut [(&str, Command)],
        prepare: impl Fn(),
    ) -> Vec<Cost> {
        let peaks: Vec<f64> = runners.iter().map(|(_, command)| self.once(command).peak_mb).collect();
        let mut times = vec![Vec::new(); runners.len()];
        for _ in 0..rounds {
            prepare();
            for ((_, command), times) in runners.iter_mut().zip(&mut times) {
                times.push(finish(command));
            }
        }
        let costs: Vec<Cost> = times
            .into_iter()
            .zip(peaks)
            .map(|(times, peak_mb)| Cost { time: percentile(times, 50), peak_mb })
            .collect();
        println!("{work}");
        for ((name, _), cost) in runners.iter().zip(&costs) {
            let (time, memory) = (cost.time.div_duration_f64(costs[0].time), cost.peak_mb / costs[0].peak_mb);
            println!(
                "  {name:<12}{:>10.1?}{:>7.0} MB{time:>8.2}x time{memory:>7.2}x memory",
                cost.time, cost.peak_mb
            );
        }
        costs
    }

    /// One run under GNU time, which knows the peak memory.
    pub fn once(&self, command: &Command) -> Cost {
        let log = tempfile::NamedTempFile::new().unwrap();
        let time = finish(&mut under_time(command, &["-f", "%M", "-o", &log.path().to_string_lossy()]));
        let kilobytes: f64 = std::fs::read_to_string(log.path()).unwrap().trim().parse().unwrap();
        Cost { time, peak_mb: kilobytes / 1024.0 }
    }

    /// `usual`, or ten times that with `TESTPION_BENCH_SCALE=10`.
    pub fn size(&self, usual: usize) -> usize {
        usual * std::env::var("TESTPION_BENCH_SCALE").map_or(1, |scale| scale.parse::<usize>().unwrap())
    }

    /// Prints the time and memory of one command, whose words are separated by spaces.
    pub fn command(&self, project: &Project, line: &str) {
        let cost = self.once(&project.command(&line.split(' ').collect::<Vec<_>>()));
        println!("{line}: {:.0?}, {:.0} MB", cost.time, cost.peak_mb);
    }

    /// Times the tools of agents, without their transport.
    pub fn tools<'a>(&self, project: &Project, calls: impl IntoIterator<Item = (&'a str, Value)>) {
        let context = Context::new(Some(project.workspace()), project.home(), Surface::Mcp);
        for (name, arguments) in calls {
            let tool = testpion_ops::tools().into_iter().find(|tool| tool.name == name).unwrap();
            self.time(&format!("The tool {name}"), 3, || drop((tool.run)(&context, &arguments).unwrap()));
        }
    }

    /// Prints the median and the 99th percentile of `work`, such as drawing one frame, and returns the median.
    pub fn time(&self, name: &str, rounds: usize, mut work: impl FnMut()) -> Duration {
        let timed = |_| {
            let began = Instant::now();
            work();
            began.elapsed()
        };
        print_spread(name, (0..rounds).map(timed).collect())
    }
}

/// `command`, run by GNU time with these options.
pub fn under_time(command: &Command, options: &[&str]) -> Command {
    let mut timed = Command::new("time");
    timed.args(options).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => timed.env(name, value),
            None => timed.env_remove(name),
        };
    }
    timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    timed
}

/// Returns the median.
pub fn print_spread(name: &str, times: Vec<Duration>) -> Duration {
    let (median, rounds) = (percentile(times.clone(), 50), times.len());
    println!("{name}: median {median:.2?}, p99 {:.2?} of {rounds}", percentile(times, 99));
    median
}

fn percentile(mut times: Vec<Duration>, percent: usize) -> Duration {
    times.sort();
    times[(times.len() * percent / 100).min(times.len() - 1)]
}

fn finish(command: &mut Command) -> Duration {
    let mut errors = tempfile::tempfile().unwrap();
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors.try_clone().unwrap());
    let began = Instant::now();
    let status = command.status().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let time = began.elapsed();
    std::io::Seek::rewind(&mut errors).unwrap();
    assert!(status.success(), "{command:?} failed:\n{}", std::io::read_to_string(errors).unwrap());
    time
}
