//! Three stations on a simulated network, in virtual time.

use crate::station::{Address, Effect, Message, Station, parse_command};
use std::collections::VecDeque;
use std::io::BufRead;
use std::time::Duration;

/// In nanoseconds: the specification's `Transit`.
const TRANSIT: u64 = 5_000_000;

struct Packet {
    arrival: u64,
    from: Address,
    to: Address,
    message: Message,
}

struct Network {
    stations: [Station; 3],
    random: fastrand::Rng,
    now: u64,
    /// In the order of their sending.
    packets: Vec<Packet>,
    told: VecDeque<String>,
}

impl Network {
    fn start(mutants: [u8; 3], seed: u64) -> Network {
        println!("@ready virtual reset");
        let stations = std::array::from_fn(|address| Station::new(address, mutants[address]));
        Network {
            stations,
            random: fastrand::Rng::with_seed(seed),
            now: 0,
            packets: Vec::new(),
            told: VecDeque::new(),
        }
    }

    fn carry_out(&mut self, from: Address, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Tell(event) => self.told.push_back(event),
                Effect::Send(to, message) => {
                    let ahead = self.packets.iter().filter(|packet| (packet.from, packet.to) == (from, to));
                    let arrival = ahead
                        .map(|packet| packet.arrival)
                        .fold(self.now + self.random.u64(1..=TRANSIT), u64::max);
                    self.packets.push(Packet { arrival, from, to, message });
                }
            }
        }
    }

    /// Runs until an output, or until `end`.
    fn run(&mut self, end: u64) -> Option<String> {
        while self.told.is_empty() {
            let first = (0..self.packets.len()).min_by_key(|&place| self.packets[place].arrival);
            let Some(first) = first.filter(|&first| self.packets[first].arrival <= end) else {
                self.now = end;
                break;
            };
            let Packet { arrival, from, to, message } = self.packets.remove(first);
            self.now = arrival;
            let effects = self.stations[to].receive(from, message);
            self.carry_out(to, effects);
        }
        self.told.pop_front()
    }
}

pub fn serve(mutants: [u8; 3], seed: u64) -> Result<(), String> {
    let mut network = Network::start(mutants, seed);
    for line in std::io::stdin().lock().lines().map_while(Result::ok) {
        if line == "@reset" {
            network = Network::start(mutants, seed);
        } else if let Some(delay) = line.strip_prefix("@wait ").and_then(|seconds| seconds.parse().ok()) {
            let start = network.now;
            match network.run(start + Duration::from_secs_f64(delay).as_nanos() as u64) {
                Some(event) => {
                    println!("@after {:.9} {event}", Duration::from_nanos(network.now - start).as_secs_f64())
                }
                None => println!("@idle"),
            }
        } else {
            let (address, command) = parse_command(&line).ok_or_else(|| format!("unknown input {line}"))?;
            let effects = network.stations[address].obey(command);
            network.carry_out(address, effects);
            println!("@ok");
        }
    }
    Ok(())
}
