//! A bounded stack as an HTTP service on the loopback address: `stack PORT [FAULT]`.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

const CAPACITY: usize = 10;
const FAULTS: [&str; 6] =
    ["none", "full-overwrites", "pop-underflows", "top-pops", "push-merges", "push-damages-bottom"];

struct Stack {
    items: Vec<i64>,
    /// How far the height is below the number of items.
    deficit: i64,
    fault: String,
}

impl Stack {
    fn push(&mut self, item: i64) {
        match (self.fault.as_str(), self.items.len()) {
            ("full-overwrites", CAPACITY) => self.items[CAPACITY - 1] = item,
            (_, CAPACITY) => {}
            ("push-merges", _) if self.items.last() == Some(&item) => {}
            ("push-damages-bottom", 3) => {
                self.items[0] = item;
                self.items.push(item);
            }
            _ => self.items.push(item),
        }
    }

    /// The status, and any number for the body.
    fn answer(&mut self, method: &str, path: &str) -> (u16, Option<i64>) {
        match (method, path, path.strip_prefix("/push/").and_then(|item| item.parse().ok())) {
            ("POST", _, Some(item)) => self.push(item),
            ("POST", "/pop", _) => {
                self.deficit += i64::from(self.items.pop().is_none() && self.fault == "pop-underflows")
            }
            ("GET", "/height", _) => return (200, Some(self.items.len() as i64 - self.deficit)),
            ("GET", "/top", _) => {
                let top =
                    if self.fault == "top-pops" { self.items.pop() } else { self.items.last().copied() };
                return (if top.is_some() { 200 } else { 404 }, top);
            }
            _ => return (400, None),
        }
        (204, None)
    }

    fn serve(&mut self, mut client: &TcpStream) -> std::io::Result<()> {
        let head: Vec<String> = BufReader::new(client)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let mut words = head.iter().flat_map(|line| line.split(' '));
        let (Some(method), Some(path)) = (words.next(), words.next()) else { return Ok(()) };
        let (status, number) = self.answer(method, path);
        let body = number.map_or(String::new(), |number| number.to_string());
        client.write_all(
            format!(
                "HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            )
            .as_bytes(),
        )
    }
}

fn main() -> std::io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let fault = arguments.get(1).map_or("none", String::as_str);
    let Some(port) =
        arguments.first().and_then(|port| port.parse::<u16>().ok()).filter(|_| FAULTS.contains(&fault))
    else {
        return Err(std::io::Error::other(format!("usage: stack PORT [{}]", FAULTS.join(" | "))));
    };
    let mut stack = Stack { items: Vec::new(), deficit: 0, fault: fault.to_owned() };
    for client in TcpListener::bind(("127.0.0.1", port))?.incoming() {
        // A client that goes away is no reason to stop.
        let _ = stack.serve(&client?);
    }
    Ok(())
}
