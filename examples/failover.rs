//! Streams standard input, a sentence to a line, to replicas of `goalsum serve`. If the one that is
//! scoring is lost, the next takes over, and no result is repeated or missed.
//!
//! ```sh
//! cargo run --example failover -- 127.0.0.1:50051 127.0.0.1:50052 < sentences.txt
//! ```

use std::env;
use std::io::{self, BufRead, BufReader};

fn main() -> goalsum::Result<()> {
    let mut remote = goalsum::Remote::new(env::args().skip(1));
    remote.key = env::var("GOALSUM_KEY").ok();
    for result in remote.score(BufReader::new(io::stdin()).lines())? {
        let (sentence, goals) = result?;
        let goals: Vec<_> = goals.iter().map(|goal| goal.0).collect();
        println!("{}\t{goals:?}\t{}", sentence.index, sentence.text);
    }
    Ok(())
}
