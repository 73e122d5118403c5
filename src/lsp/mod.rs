//! A server of the Language Server Protocol.
//!
//! One thread holds the documents and answers at once. Assertions run on another, and a change to
//! their model ends them.

mod answers;
mod document;
mod places;

use crate::api::{Model, Outcome};
use crate::budget::Limits;
use crate::halt::{Halt, Result};
use crate::syntax::identity;
use crate::verdict::Verdict;
use document::Document;
use indexmap::{IndexMap, IndexSet};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};
use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};

/// The numbers of the job that is wanted, and of the one that runs. It stops when they differ.
static WANTED: AtomicU64 = AtomicU64::new(0);
static RUNNING: AtomicU64 = AtomicU64::new(0);

enum Event {
    /// `None` at the end of the input.
    Client(std::io::Result<Option<Message>>),
    Checked {
        job: u64,
        index: usize,
        outcome: Outcome,
    },
}

/// A number, a model, and one of its assertions or all.
type Job = (u64, Model, Option<usize>);

struct Server<W> {
    output: W,
    limits: Limits,
    documents: IndexMap<String, Document>,
    /// Those whose analysis is out of date.
    changed: IndexSet<String>,
    jobs: Sender<Job>,
    /// The document of the job that is wanted.
    checking: Option<String>,
    is_shut_down: bool,
}

/// Returns whether the client shut it down properly.
pub fn serve(mut input: impl BufRead + Send + 'static, output: impl Write, limits: Limits) -> Result<bool> {
    let ((sender, events), (jobs, waiting)) = (channel(), channel::<Job>());
    let results = sender.clone();
    std::thread::spawn(move || {
        let mut goes_on = true;
        while goes_on {
            let message = Message::read(&mut input);
            goes_on = matches!(message, Ok(Some(_))) & sender.send(Event::Client(message)).is_ok();
        }
    });
    std::thread::spawn(move || {
        for (job, model, only) in waiting {
            RUNNING.store(job, Relaxed);
            let is_wanted = |index| WANTED.load(Relaxed) == job && only.is_none_or(|only| only == index);
            // It was analysed without error.
            let _ = model.check_some(None, is_wanted, |index, outcome| {
                drop(results.send(Event::Checked { job, index, outcome }))
            });
        }
    });
    let limits = Limits { interrupted: || WANTED.load(Relaxed) != RUNNING.load(Relaxed), ..limits };
    let (documents, changed, checking, is_shut_down) = Default::default();
    let mut server = Server { output, limits, documents, changed, jobs, checking, is_shut_down };
    server
        .run(&events)
        .map(|()| server.is_shut_down)
        .map_err(|error| Halt::error(format!("cannot talk to the editor: {error}")))
}

fn capabilities() -> Value {
    json!({
        "textDocumentSync": {"openClose": true, "change": 1, "save": true},
        "hoverProvider": true,
        "definitionProvider": true,
        "completionProvider": {},
        "documentSymbolProvider": true,
        "codeLensProvider": {},
        "codeActionProvider": true,
        "executeCommandProvider": {"commands": [answers::CHECK]},
        "semanticTokensProvider": {"legend": {"tokenTypes": answers::TOKEN_TYPES, "tokenModifiers": []}, "full": true},
    })
}

impl<W: Write> Server<W> {
    fn run(&mut self, events: &Receiver<Event>) -> std::io::Result<()> {
        loop {
            // Of a burst of changes, only the last is analysed.
            let event = match events.try_recv() {
                Ok(event) => Some(event),
                Err(_) => self.catch_up().map(|()| events.recv().ok())?,
            };
            match event {
                Some(Event::Client(message)) => match message? {
                    Some(Message::Request(request)) => self.answer(request)?,
                    Some(Message::Notification(note)) if note.method != "exit" => self.heed(&note)?,
                    Some(Message::Response(_)) => {}
                    _ => return Ok(()),
                },
                Some(Event::Checked { job, index, outcome }) if job == WANTED.load(Relaxed) => {
                    self.show(index, &outcome)?
                }
                Some(Event::Checked { .. }) => {}
                None => return Ok(()),
            }
        }
    }

    fn notify(&mut self, method: &str, params: Value) -> std::io::Result<()> {
        Message::Notification(Notification { method: method.to_owned(), params }).write(&mut self.output)
    }

    fn heed(&mut self, Notification { method, params }: &Notification) -> std::io::Result<()> {
        let Some(uri) = params["textDocument"]["uri"].as_str() else { return Ok(()) };
        let whole = params["contentChanges"]
            .as_array()
            .and_then(|changes| changes.last())
            .unwrap_or(&params["textDocument"]);
        match (method.as_str(), whole["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                let document = self.documents.entry(uri.to_owned()).or_insert_with(|| Document::new(uri));
                document.replace(text);
                document.version = params["textDocument"]["version"].clone();
                self.changed.insert(uri.to_owned());
            }
            ("textDocument/didClose", _) => {
                self.documents.shift_remove(uri);
                self.notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": []}))?;
            }
            ("textDocument/didSave", _) => {}
            _ => return Ok(()),
        }
        let file = identity(&places::path(uri));
        self.changed.extend(
            self.documents
                .values()
                .filter(|other| other.includes.contains(&file))
                .map(|other| other.uri.clone()),
        );
        if self
            .checking
            .take_if(|own| self.changed.contains(own) || !self.documents.contains_key(own))
            .is_some()
        {
            WANTED.fetch_add(1, Relaxed);
        }
        Ok(())
    }

    fn catch_up(&mut self) -> std::io::Result<()> {
        for uri in std::mem::take(&mut self.changed) {
            let others = self.documents.values().filter(|other| other.uri != uri);
            let unsaved = others.map(|other| (identity(&other.path), other.text().to_owned())).collect();
            if let Some(document) = self.documents.get_mut(&uri) {
                document.analyse(unsaved);
                let diagnostics = document.diagnostics();
                self.notify("textDocument/publishDiagnostics", diagnostics)?;
            }
        }
        Ok(())
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> std::io::Result<()> {
        self.catch_up()?;
        let (document, position) = (
            params["textDocument"]["uri"].as_str().and_then(|uri| self.documents.get(uri)),
            &params["position"],
        );
        let about =
            |answer: &dyn Fn(&Document) -> Option<Value>| Ok(document.and_then(answer).unwrap_or_default());
        let result = match method.as_str() {
            _ if self.is_shut_down => Err((ErrorCode::InvalidRequest, "the server was shut down".to_owned())),
            "initialize" => Ok(
                json!({"capabilities": capabilities(), "serverInfo": {"name": "tcsp", "version": env!("CARGO_PKG_VERSION")}}),
            ),
            "shutdown" => {
                self.is_shut_down = true;
                Ok(Value::Null)
            }
            "textDocument/hover" => about(&|document| answers::hover(document, position)),
            "textDocument/definition" => about(&|document| answers::definition(document, position)),
            "textDocument/completion" => about(&|document| answers::completion(document, position)),
            "textDocument/documentSymbol" => about(&answers::symbols),
            "textDocument/codeLens" => about(&answers::lenses),
            "textDocument/codeAction" => {
                about(&|document| answers::actions(document, &params["range"]["start"]))
            }
            "textDocument/semanticTokens/full" => about(&answers::tokens),
            "workspace/executeCommand" if params["command"] == answers::CHECK => {
                self.check(&params["arguments"]).map_err(|why| (ErrorCode::InvalidParams, why.to_owned()))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("tcsp does not serve {method}"))),
        };
        let response = match result {
            Ok(value) => Response::new_ok(id, value),
            Err((code, message)) => Response::new_err(id, code as i32, message),
        };
        Message::Response(response).write(&mut self.output)
    }

    /// The arguments are a document, and the number of an assertion unless all are meant.
    fn check(&mut self, arguments: &Value) -> Result<Value, &'static str> {
        let document =
            arguments[0].as_str().and_then(|uri| self.documents.get(uri)).ok_or("that model is not open")?;
        let program = document.program.as_ref().filter(|_| document.can_run).ok_or("the model has errors")?;
        let only = arguments[1].as_u64().map(|index| index as usize);
        if !(1..=program.assertions.len()).contains(&only.unwrap_or(1)) {
            return Err("the model has no such assertion");
        }
        self.checking = Some(document.uri.clone());
        let job =
            (WANTED.fetch_add(1, Relaxed) + 1, Model::from_bundle(program.bundle.clone(), self.limits), only);
        self.jobs.send(job).map(|()| Value::Null).map_err(|_| "the checker has stopped")
    }

    fn show(&mut self, index: usize, outcome: &Outcome) -> std::io::Result<()> {
        let Some(document) = self.checking.as_ref().and_then(|uri| self.documents.get_mut(uri)) else {
            return Ok(());
        };
        let report = outcome.to_string();
        document.results.insert(index, (outcome.verdict(), report.clone()));
        let (diagnostics, is_elsewhere) =
            (document.diagnostics(), document.assertions().all(|own| own.0 != index));
        // An assertion of an included file has no line to stand on.
        if is_elsewhere && outcome.verdict() != Verdict::Pass {
            self.notify("window/showMessage", json!({"type": 2, "message": report.lines().next()}))?;
        }
        self.notify("textDocument/publishDiagnostics", diagnostics)
    }
}
