//! Three processes that talk over UDP on the loopback address, on the real clock.
//!
//! Each station binds a free port and writes its number, reads a line with all three, and then takes
//! commands. It writes its user's events on the standard output that it shares with the adapter.

use crate::mutants::QUITS_AT_ONCE;
use crate::station::{Address, Effect, Message, NAMES, Station, parse_command};
use std::io::{BufRead, BufReader, Error, Result, Write};
use std::net::{Ipv4Addr, UdpSocket};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

/// The adapter. Its stations end when their standard input does.
pub fn serve(mutants: [u8; 3]) -> Result<()> {
    let (mut stations, mut ports) = (Vec::new(), Vec::new());
    for (address, mutant) in mutants.iter().enumerate() {
        let mut station = Command::new(std::env::current_exe()?)
            .args(["--station", &address.to_string(), "--mutant", &mutant.to_string()])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        ports.extend(station.stderr.take().and_then(|pipe| BufReader::new(pipe).lines().next()).transpose()?);
        stations.push(station);
    }
    // A station that has quit takes no commands, and that is for the tester to find.
    let mut tell = |address: Address, line: &str| {
        drop(stations[address].stdin.as_mut().map(|pipe| pipe.write_all(format!("{line}\n").as_bytes())))
    };
    (0..NAMES.len()).for_each(|address| tell(address, &ports.join(" ")));
    println!("@ready");
    for line in std::io::stdin().lock().lines() {
        let line = line?;
        tell(parse_command(&line).ok_or_else(|| Error::other(format!("unknown input {line}")))?.0, &line);
    }
    stations.into_iter().try_for_each(|mut station| station.wait().map(drop))
}

pub fn run_station(address: Address, mutant: u8) -> Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
    eprintln!("{}", socket.local_addr()?.port());
    if mutant == QUITS_AT_ONCE {
        return Ok(());
    }
    let mut lines = std::io::stdin().lock().lines();
    let ports = lines.next().unwrap_or(Ok(String::new()))?;
    let ports: Vec<u16> = ports.split(' ').filter_map(|port| port.parse().ok()).collect();
    let node = Arc::new(Node { socket, ports, station: Mutex::new(Station::new(address, mutant)) });
    let listener = node.clone();
    std::thread::spawn(move || listener.listen());
    for line in lines {
        if let Some((_, command)) = parse_command(&line?) {
            node.act(|station| station.obey(command))?;
        }
    }
    Ok(())
}

struct Node {
    socket: UdpSocket,
    ports: Vec<u16>,
    station: Mutex<Station>,
}

impl Node {
    /// The lock is held while it sends, so that packets leave in order.
    fn act(&self, step: impl FnOnce(&mut Station) -> Vec<Effect>) -> Result<()> {
        let mut station = self.station.lock().map_err(|_| Error::other("the station has panicked"))?;
        for effect in step(&mut station) {
            match effect {
                Effect::Tell(event) => println!("{event}"),
                Effect::Send(to, message) => {
                    _ = self.socket.send_to(&encode(message), (Ipv4Addr::LOCALHOST, self.ports[to]))?
                }
            }
        }
        Ok(())
    }

    fn listen(&self) -> Result<()> {
        loop {
            let mut packet = [0; 3];
            let (_, sender) = self.socket.recv_from(&mut packet)?;
            if let Some((from, message)) =
                self.ports.iter().position(|&port| port == sender.port()).zip(decode(packet))
            {
                self.act(|station| station.receive(from, message))?;
            }
        }
    }
}

fn encode(message: Message) -> [u8; 3] {
    match message {
        Message::Join(conference) => [b'J', conference, 0],
        Message::Answer(conference) => [b'A', conference, 0],
        Message::Data { name, text } => [b'D', text, name as u8],
        Message::Leave => [b'L', 0, 0],
    }
}

fn decode(packet: [u8; 3]) -> Option<Message> {
    match packet {
        [b'J', conference, _] => Some(Message::Join(conference)),
        [b'A', conference, _] => Some(Message::Answer(conference)),
        [b'D', text, name] if usize::from(name) < NAMES.len() => {
            Some(Message::Data { name: name.into(), text })
        }
        [b'L', ..] => Some(Message::Leave),
        _ => None,
    }
}
