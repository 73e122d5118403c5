//! Inputs as HTTP requests, and responses as outputs.

use super::Raw;
use super::file::Input;
use super::message::{Place, render, render_json};
use super::rules::{Fields, Mapping, OutputRule};
use crate::adapter::Message;
use crate::adapter::inbox::Inbox;
use crate::halt::{Halt, Result, excerpt};
use crate::trace::Datum;
use std::time::Duration;
use ureq::Agent;
use ureq::http::{self, Request};

pub type Response = http::Response<String>;

pub struct Client {
    agent: Agent,
    /// The event and the fields of each request that has no answer yet. Requests in one slot follow
    /// one another, so a slot counts as a connection.
    slots: Vec<Option<(String, Fields)>>,
}

impl Client {
    pub fn new(patience: Duration) -> Client {
        let config = Agent::config_builder()
            // Either would reach an address that the file does not name.
            .proxy(None)
            .max_redirects(0)
            // A kept connection may be closed just as it is used, through no fault of the server.
            .max_idle_connections(0)
            .http_status_as_error(false)
            .allow_non_standard_methods(true)
            .timeout_connect(Some(patience));
        Client { agent: config.build().into(), slots: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.slots.clear();
    }

    /// Returns its slot.
    pub fn send(
        &mut self,
        mapping: &Mapping<'_>,
        inbox: &Inbox<Raw>,
        rule: &Input,
        fields: Fields,
        event: &str,
    ) -> Result<u32> {
        let scope = mapping.scope(&fields);
        let path =
            rule.path.as_ref().map_or(Ok(String::new()), |path| render(path.get_ref(), scope, Place::Url))?;
        let body = rule
            .json
            .as_ref()
            .map(|json| render_json(json.get_ref(), scope))
            .transpose()?
            .map(|json| json.to_string());
        let method = rule
            .method
            .as_ref()
            .map_or(if body.is_some() { "POST" } else { "GET" }, |method| method.get_ref());
        let mut request = Request::builder()
            .method(method.to_uppercase().as_str())
            .uri(format!("http://{}{path}", mapping.address()?));
        for (name, value) in &rule.headers {
            request = request.header(name, render(value.get_ref(), scope, Place::Line("\n"))?);
        }
        if body.is_some() && !rule.headers.keys().any(|name| name.eq_ignore_ascii_case("content-type")) {
            request = request.header("content-type", "application/json");
        }
        let request = request.body(()).map_err(|error| {
            Halt::error(format!("{}: `{}` makes no request: {error}", mapping.name, excerpt(event)))
        })?;
        let slot = self.slots.iter().position(Option::is_none).unwrap_or(self.slots.len());
        self.slots.resize(self.slots.len().max(slot + 1), None);
        self.slots[slot] = Some((event.to_owned(), fields));
        let agent = self.agent.clone();
        inbox.feed(move || match exchange(&agent, request.clone(), body.as_deref()) {
            // The limit is the tester's own, so the server is not to blame.
            Err(ureq::Error::BodyExceedsLimit(most)) => {
                Err(Halt::error(format!("the body of a response is longer than {most} bytes")))
            }
            answer => Ok((Raw::Answer(slot as u32, answer.map_err(|error| error.to_string())), false)),
        });
        Ok(slot as u32)
    }

    pub fn read(
        &mut self,
        mapping: &Mapping<'_>,
        slot: u32,
        answer: Result<Response, String>,
    ) -> Result<Option<Message>> {
        let (event, asked) = self.slots[slot as usize].take().unwrap_or_default();
        let channel = crate::eval::channel_name(&event);
        let mut rules = mapping.outputs.iter().filter(|rule| {
            rule.written.closed == answer.is_err()
                && rule.written.answers.as_ref().is_none_or(|name| name.get_ref() == channel)
        });
        let (rule, fields) = match &answer {
            Ok(response) => {
                rules.find_map(|rule| Some((rule, fields(rule, response)?))).ok_or_else(|| {
                    mapping.unmatched(&format!(
                        "the answer to `{}`: {} `{}`",
                        excerpt(&event),
                        response.status().as_u16(),
                        excerpt(response.body())
                    ))
                })?
            }
            Err(error) => match rules.next() {
                Some(rule) => (rule, Vec::new()),
                None => {
                    return Ok(Some(Message::Exited(format!(
                        "gave no answer to `{}` ({error})",
                        excerpt(&event)
                    ))));
                }
            },
        };
        Ok(mapping.output(rule, &[fields, asked].concat())?.map(Message::Output))
    }
}

fn exchange(agent: &Agent, request: Request<()>, body: Option<&str>) -> Result<Response, ureq::Error> {
    let takes_body = ["POST", "PUT", "PATCH"].contains(&request.method().as_str());
    let (head, mut content) = match body.or(takes_body.then_some("")) {
        Some(body) => agent.run(request.map(|()| body))?,
        None => agent.run(request)?,
    }
    .into_parts();
    Ok(Response::from_parts(head, String::from_utf8_lossy(&content.read_to_vec()?).into_owned()))
}

/// `None` unless the response has all that the rule asks for.
fn fields(rule: &OutputRule, response: &Response) -> Option<Fields> {
    let (written, status) = (&rule.written, response.status().as_u16());
    if written.status.is_some_and(|wanted| wanted != status) {
        return None;
    }
    let mut fields =
        rule.pattern.as_ref().map_or(Some(Vec::new()), |pattern| Some(pattern.find(response.body())?.0))?;
    let mut add = |name: &str, text: String| fields.push((name.to_owned(), Datum { text, is_string: true }));
    for (name, header) in &written.headers {
        add(name, String::from_utf8_lossy(response.headers().get(header)?.as_bytes()).into_owned());
    }
    if !written.json.is_empty() {
        let json: serde_json::Value = serde_json::from_str(response.body()).ok()?;
        for (name, pointer) in &written.json {
            let value = json.pointer(pointer.get_ref())?;
            add(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
    }
    add("status", status.to_string());
    Some(fields)
}
