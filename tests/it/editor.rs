//! `tcsp lsp`, as an editor talks to it.

use crate::support::Folder;
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

const MODEL: &str = "include \"part.tcsp\"\r
input channel ask : {0..2}\r
-- Answers in time.\r
Spec = ask?n ->[0, Limit] reply!n -> Spec\r
Slow = {- 😀 -} ask?n ->[2] reply!n -> Slow\r
assert Spec [IOCO= Spec\r
assert Spec [IOCO= Slow\r
";

struct Editor {
    folder: Folder,
    server: Child,
    output: BufReader<ChildStdout>,
}

impl Editor {
    fn open(text: &str) -> Editor {
        let folder = Folder::with(&[("a b/part.tcsp", "output channel reply : {0..2}\nLimit = 1\n")]);
        let mut server = folder
            .command(&["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("it starts");
        let mut editor =
            Editor { output: BufReader::new(server.stdout.take().expect("it is piped")), folder, server };
        assert_eq!(
            editor.ask("initialize", json!({"capabilities": {}}))["capabilities"]["hoverProvider"],
            true
        );
        editor.edit("m.tcsp", text);
        editor
    }

    fn uri(&self, name: &str) -> String {
        format!("file://{}/{name}", self.folder.path("a b").canonicalize().expect("it is there").display())
            .replace(' ', "%20")
    }

    fn send(&mut self, message: impl Into<Message>) {
        message.into().write(self.server.stdin.as_mut().expect("it is piped")).expect("the server listens");
    }

    fn receive<T>(&mut self, mut pick: impl FnMut(Message) -> Option<T>) -> T {
        std::iter::repeat_with(|| {
            Message::read(&mut self.output).expect("a message").expect("the server runs")
        })
        .find_map(&mut pick)
        .expect("it never ends")
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(Request::new(1.into(), method.to_owned(), params));
        let response = self
            .receive(|message| if let Message::Response(response) = message { Some(response) } else { None });
        response.response_result.unwrap_or_else(|error| json!(error.message))
    }

    fn about(&mut self, method: &str, line: u32, character: u32) -> Value {
        let position = json!({"line": line, "character": character});
        self.ask(&format!("textDocument/{method}"), json!({"textDocument": {"uri": self.uri("m.tcsp")}, "position": position, "range": {"start": position}}))
    }

    /// Returns the diagnostics of the main model.
    fn edit(&mut self, name: &str, text: &str) -> Value {
        self.send(Notification::new(
            "textDocument/didChange".to_owned(),
            json!({"textDocument": {"uri": self.uri(name)}, "contentChanges": [{"text": text}]}),
        ));
        self.diagnostics()
    }

    fn diagnostics(&mut self) -> Value {
        let uri = self.uri("m.tcsp");
        self.receive(|message| match message {
            Message::Notification(note) if note.params["uri"] == uri => {
                Some(note.params["diagnostics"].clone())
            }
            _ => None,
        })
    }

    fn close(mut self) {
        self.ask("shutdown", Value::Null);
        self.send(Notification::new("exit".to_owned(), Value::Null));
        assert!(self.server.wait().expect("it ends").success());
    }
}

fn range(line: u32, from: u32, to: u32) -> Value {
    json!({"start": {"line": line, "character": from}, "end": {"line": line, "character": to}})
}

#[test]
fn errors_have_their_places_and_go_away() {
    let mut editor = Editor::open(MODEL);
    let unknown = editor.edit("m.tcsp", &MODEL.replace("-> Slow", "-> Slw"));
    assert_eq!(
        (&unknown[0]["range"], &unknown[0]["message"]),
        (&range(4, 39, 42), &json!("unknown name `Slw`\nhelp: did you mean `Slow`?"))
    );
    assert_eq!(
        editor.edit("m.tcsp", &MODEL.replace("[0, Limit]", "[0, true]"))[0]["range"],
        range(3, 19, 23)
    );
    assert_eq!(editor.edit("m.tcsp", MODEL), json!([]));
    let included = editor.edit("part.tcsp", "output channel reply : {0..2}\nLimit = 1 +\n");
    assert_eq!(
        (&included[0]["range"], &included[0]["relatedInformation"][0]["location"]["uri"]),
        (&range(0, 8, 19), &json!(editor.uri("part.tcsp")))
    );
    editor.close();
}

#[test]
fn names_have_types_and_definitions_even_while_the_text_is_broken() {
    let mut editor = Editor::open(MODEL);
    for shift in [0, 1] {
        let mut hover =
            |line, character| editor.about("hover", line + shift, character)["contents"]["value"].clone();
        assert_eq!(hover(5, 8), "```tcsp\n-- Answers in time.\nSpec :: Proc\n```");
        assert_eq!(hover(4, 17), "```tcsp\ninput channel ask :: Int => Event\n```");
        assert_eq!(hover(3, 32), "```tcsp\nn :: Int\n```");
        assert_eq!(
            editor.about("definition", 4 + shift, 34),
            json!({"uri": editor.uri("m.tcsp"), "range": range(4 + shift, 20, 21)})
        );
        assert_eq!(
            editor.about("definition", 3 + shift, 20),
            json!({"uri": editor.uri("part.tcsp"), "range": range(1, 0, 5)})
        );
        let items = editor.about("completion", 3 + shift, 30);
        let has = |label: &str| items.as_array().into_iter().flatten().any(|item| item["label"] == label);
        assert!(
            ["n", "reply", "Slow", "WAIT", "RUN", "assert"].map(has) == [true; 6] && !has("stopped'"),
            "{items}"
        );
        assert_eq!(editor.edit("m.tcsp", &format!("X = (é\n{MODEL}"))[0]["severity"], 1);
    }
    editor.close();
}

#[test]
fn an_assertion_runs_and_an_edit_ends_it() {
    let mut editor = Editor::open(MODEL);
    let lens = editor.about("codeLens", 0, 0)[1].clone();
    assert_eq!(
        (&lens["range"], &lens["command"]["arguments"]),
        (&range(6, 7, 23), &editor.about("codeAction", 6, 0)[0]["arguments"])
    );
    editor.ask("workspace/executeCommand", lens["command"].clone());
    let failed = editor.diagnostics();
    assert!(
        failed[0]["severity"] == 1
            && failed[0]["message"]
                .as_str()
                .is_some_and(|text| text.starts_with("fail (") && text.contains("trace:")),
        "{failed}"
    );
    let all = json!({"command": "tcsp.check", "arguments": [editor.uri("m.tcsp")]});
    editor.edit("m.tcsp", "channel a\nUp(n) = a -> Up(n + 1)\nassert Up(0) :[deadlock free]\n");
    editor.ask("workspace/executeCommand", all.clone());
    assert_eq!(editor.edit("m.tcsp", "assert SKIP :[deadlock free]\n"), json!([]));
    editor.ask("workspace/executeCommand", all.clone());
    assert_eq!(editor.diagnostics()[0]["severity"], 3);
    editor.edit("m.tcsp", "assert (\n");
    assert_eq!(editor.ask("workspace/executeCommand", all), "the model has errors");
    editor.close();
}

#[test]
fn tokens_and_symbols_follow_the_text() {
    let mut editor = Editor::open("channel a {- é\nb -}\nP = a ->[5ms] P\n");
    let tokens = [
        [0, 0, 7, 1],
        [0, 8, 1, 5],
        [0, 2, 4, 0],
        [1, 0, 4, 0],
        [1, 0, 1, 8],
        [0, 2, 1, 4],
        [0, 2, 1, 5],
        [0, 2, 2, 4],
        [0, 3, 1, 2],
        [0, 1, 2, 2],
        [0, 4, 1, 8],
    ];
    assert_eq!(
        editor.about("semanticTokens/full", 0, 0)["data"],
        Value::from_iter(tokens.iter().flat_map(|token| token.iter().copied().chain([0])))
    );
    assert_eq!(editor.about("documentSymbol", 0, 0)[1]["location"]["range"], range(2, 0, 1));
    editor.close();
}

#[test]
fn no_question_at_any_place_of_any_stage_of_typing_breaks_it() {
    let (mut editor, mut random) = (Editor::open(""), fastrand::Rng::with_seed(1));
    let text = format!(
        "{MODEL}module M(x)\nexports\n(é, q) = (x, let f(y) = y within f)\nendmodule\ninstance N = M(1)\ndatatype T = A.Bool | B\nB = N::é\n"
    );
    for (end, _) in text.char_indices() {
        editor.edit("m.tcsp", &text[..end]);
        for method in [
            "hover",
            "definition",
            "completion",
            "codeAction",
            "codeLens",
            "documentSymbol",
            "semanticTokens/full",
        ] {
            assert!(!editor.about(method, random.u32(..15), random.u32(..45)).is_string());
        }
    }
    assert_eq!(editor.about("rename", 0, 0), "tcsp does not serve textDocument/rename");
    editor.close();
}
