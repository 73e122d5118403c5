//! The conference protocol, speaking the line protocol. `conference.tcsp` is its specification.

mod mutants;
mod simulated;
mod station;
mod udp;

use clap::Parser;

#[derive(Parser)]
struct Options {
    /// Its number in the paper's table 1
    #[arg(long, value_parser = mutants::parse, default_value = "0")]
    mutant: u8,
    /// The stations that have the fault [default: one, chosen by TCSP_SEED]
    #[arg(long, value_delimiter = ',', value_parser = station::NAMES)]
    faulty: Vec<String>,
    /// Run three processes on loopback UDP and the real clock, instead of a simulated network
    #[arg(long)]
    udp: bool,
    #[arg(long, hide = true)]
    station: Option<usize>,
}

fn main() {
    let Options { mutant, faulty, udp, station } = Options::parse();
    let seed: u64 = std::env::var("TCSP_SEED").ok().and_then(|seed| seed.parse().ok()).unwrap_or(0);
    let is_faulty = |address: usize| match faulty.is_empty() {
        true => address as u64 == seed % 3,
        false => faulty.iter().any(|name| name == station::NAMES[address]),
    };
    let mutants = std::array::from_fn(|address| if is_faulty(address) { mutant } else { 0 });
    let served = match station {
        Some(address) => udp::run_station(address, mutant).map_err(|error| error.to_string()),
        None if udp => udp::serve(mutants).map_err(|error| error.to_string()),
        None => simulated::serve(mutants, seed),
    };
    if let Err(reason) = served {
        println!("@error {reason}");
    }
}
