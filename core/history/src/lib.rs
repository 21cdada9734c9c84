//! What recorded runs show: their results, each test over time, and reports made again.

pub mod breakdown;
pub mod export;
mod replay;
pub mod runs;
pub mod tests_over_time;
pub mod timeline;
