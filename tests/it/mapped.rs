//! Adapter files, against small servers that the tests run on the loopback address.

use crate::support::{Folder, Ran};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};

const MODEL: &str = r#"Awkward = {"a b/c?d=\"e\"&f", "é.\\"}
input channel say : Awkward
input channel split : {"a\nb"}
input channel create, hello, bye
input channel fetch, put : Int
output channel said : Awkward
output channel made, got : Int
output channel gone
Echo = say?s ->[0, 2] said.s -> Echo
Split = split?_ -> Split
Ids = create ->[0, 2] made?id -> fetch.id ->[0, 2] got.id -> Ids
Bytes = hello -> put?n : {1, 513} ->[0, 2] got.n -> (bye -> Bytes [] put.0 ->[0, 2] gone -> Bytes)
"#;

/// Serves each connection on a thread, and returns the address.
fn serve(handle: fn(BufReader<TcpStream>, TcpStream) -> std::io::Result<()>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port is free");
    let address = listener.local_addr().expect("it is bound").to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            std::thread::spawn(move || handle(BufReader::new(stream.try_clone()?), stream));
        }
    });
    address
}

fn test(spec: &str, adapter: &str) -> Ran {
    let options = [
        "--steps",
        "24",
        "--seed",
        "2",
        "--latency",
        "100ms",
        "--longest-wait",
        "100ms",
        "--adapter",
        "a.toml",
    ];
    Folder::with(&[("m.tcsp", MODEL), ("a.toml", adapter)])
        .run(&[&["test", "m.tcsp", spec, "--no-shrink"], &options[..]].concat())
}

const ECHO: &str = r#"
[[input]]
event = "say.{s}"
send = "SAY {s:len} {s}"
[[input]]
event = "split.{s}"
send = "{s}"
[[output]]
event = "said.{text}"
match = 'SAY (5|4|13) (?<text>.*)'
"#;

#[test]
fn standard_streams_carry_fields_as_text() {
    let program = |script| {
        format!(
            "transport = \"stdio\"\nready = \"^up\"\nstart = [\"sh\", \"-c\", \"echo wait; echo up; {script}\"]{ECHO}"
        )
    };
    test("Echo", &program("cat")).expect(0, &[]);
    test("Split", &program("cat")).expect(2, &["would end its line"]);
    test("Echo", &program("read -r x; echo what; cat"))
        .expect(2, &["no [[output]] of a.toml matches the line `what`"]);
    test("Echo", &program("read -r x; echo out of memory >&2; exit 7"))
        .expect(1, &["exit status: 7", "out of memory"]);
    test("Ids", &program("cat")).expect(2, &["has no [[input]] for `create`"]);
}

#[test]
fn hex_frames_may_come_in_pieces_and_connections_are_events() {
    let address = serve(|mut input, mut output| {
        let mut frame = [0; 3];
        output.set_nodelay(true)?;
        while input.read_exact(&mut frame).is_ok() && frame != [7, 0, 0] {
            output.write_all(&[9, frame[1]])?;
            std::thread::sleep(std::time::Duration::from_millis(2));
            output.write_all(&frame[2..])?;
        }
        Ok(())
    });
    let adapter = |reply| {
        format!(
            r#"transport = "tcp"
            address = "{address}"
            frames = "hex"
            input = [{{event = "hello", connect = true}}, {{event = "bye", close = true}}, {{event = "put.{{n}}", send = "07 {{n:u16}}"}}]
            output = [{{event = "got.{{n:hex}}", match = '{reply} (?<n>....)'}}, {{event = "gone", closed = true}}]"#
        )
    };
    test("Bytes", &adapter("09")).expect(0, &[]);
    test("Bytes", &adapter("0A")).expect(2, &["matches the bytes 09"]);
}

fn answer(mut input: BufReader<TcpStream>, mut output: TcpStream) -> std::io::Result<()> {
    static NEXT_ID: AtomicU64 = AtomicU64::new(9_000_000_000);
    let head: Vec<String> =
        input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().expect("a number"))];
    input.read_exact(&mut body)?;
    let body: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
    let (status, reply) = match head.first().map(|line| line.split(' ').collect::<Vec<_>>()).as_deref() {
        Some(["POST", "/items", _]) => {
            (201, serde_json::json!({"item": {"id": NEXT_ID.fetch_add(1, Ordering::Relaxed)}}))
        }
        Some(["PUT", "/find", _]) if body["id"].is_u64() => (200, body),
        Some(["POST", "/say/a%20b%2Fc%3Fd%3D%22e%22%26f" | "/say/%C3%A9.%5C", _])
            if header("x-token: ") == Some("abc") =>
        {
            (200, body)
        }
        _ => (302, body),
    };
    let reply = reply.to_string();
    write!(
        output,
        "HTTP/1.1 {status} X\r\nlocation: /items\r\ncontent-length: {}\r\n\r\n{reply}",
        reply.len()
    )
}

#[test]
fn http_escapes_fields_and_sends_identifiers_back() {
    let adapter = format!(
        r#"transport = "http"
        address = "{}"
        variables = {{token = "abc"}}
        input = [
          {{event = "say.{{s}}", path = "/say/{{s}}", headers = {{X-Token = "{{token}}"}}, json = {{text = ["{{s}}"]}}}},
          {{event = "create", method = "post", path = "/items"}},
          {{event = "fetch.{{id}}", method = "PUT", path = "/find", json = {{id = "{{id}}"}}}},
        ]
        output = [
          {{event = "got.{{id}}", status = 200, answers = "fetch"}},
          {{event = "made.{{new}}", status = 201, json = {{new = "/item/id"}}}},
          {{event = 'said."{{text}}"', status = 200, json = {{text = "/text/0"}}}},
        ]"#,
        serve(answer)
    );
    test("Echo", &adapter).expect(0, &[]);
    test("Ids", &adapter).expect(0, &[]);
    test("Echo", &adapter.replace("abc", "bad")).expect(2, &["matches the answer to `say.", ": 302"]);
}

#[test]
fn a_response_past_the_limit_is_an_error_and_no_failure() {
    let address = serve(|input, mut output| {
        input.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        let body = "x".repeat(11 << 20);
        write!(output, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    });
    let adapter =
        format!("transport = 'http'\naddress = '{address}'\ninput = [{{event = 'create', path = '/'}}]");
    test("Ids", &adapter).expect(2, &["longer than 10485760 bytes"]);
}

#[test]
fn a_broken_adapter_file_is_an_error_with_its_line() {
    let start = "transport = \"stdio\"\nstart = [\"cat\"]\n";
    for (rest, message) in [
        ("[[input]]\nevnt = \"say\"", "a.toml:4: unknown field `evnt`"),
        ("[[input]]\nevent = \"said.{s}\"\nsend = \"x\"", "a.toml:4: `said` is not an input channel"),
        (
            "[[input]]\nevent = \"say.{text}\"\nsend = \"{txet}\"",
            "a.toml:5: `{txet}` is neither a field nor a variable",
        ),
        ("[[input]]\nevent = \"say.{s}\"\nsend = \"{s:u8}\"", "`:u8` is not one of json, len"),
        ("[[input]]\nevent = \"say.{s}\"\npath = \"/\"", "an input has `event` and `send`"),
        ("[[output]]\nmatch = '('", "a.toml:4: regex parse error"),
        ("[[output]]\nevent = \"got.{n}\"\nmatch = '.*'", "a.toml:4: `{n}` is neither"),
        ("[files]\n\"../x\" = \"\"", "a.toml:4: this is not a plain file name"),
    ] {
        test("Echo", &format!("{start}{rest}")).expect(2, &[message]);
    }
    let server = "transport = \"tcp\"\naddress = \"127.0.0.1:{port}\"\nstart = [\"sh\", \"-c\", \"echo bad config; exit 1\"]";
    test("Echo", server).expect(2, &["before it was ready", "bad config"]);
    test("Echo", &server.replace("127.0.0.1:{port}", &serve(|_, _| Ok(())))).expect(2, &["already listens"]);
}
