//! An adapter file, as it is written. Users' files depend on every name here.

use serde::Deserialize;
use std::collections::BTreeMap;
use toml::Spanned;

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct File {
    pub transport: Transport,
    pub address: Option<Text>,
    #[serde(default)]
    pub start: Vec<Text>,
    pub ready: Option<Text>,
    pub reset: Option<Vec<Text>>,
    #[serde(default)]
    pub frames: Frames,
    pub terminator: Option<Text>,
    #[serde(default)]
    pub variables: BTreeMap<String, serde_json::Value>,
    #[serde(default)]
    pub files: BTreeMap<Text, Text>,
    #[serde(default)]
    pub input: Vec<Input>,
    #[serde(default)]
    pub output: Vec<Spanned<Output>>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    Stdio,
    Tcp,
    Http,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Frames {
    #[default]
    Text,
    Hex,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub event: Text,
    pub send: Option<Text>,
    pub connection: Option<Text>,
    #[serde(default)]
    pub connect: bool,
    #[serde(default)]
    pub close: bool,
    pub method: Option<Text>,
    pub path: Option<Text>,
    #[serde(default)]
    pub headers: BTreeMap<String, Text>,
    pub json: Option<Spanned<serde_json::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Output {
    pub event: Option<Text>,
    #[serde(rename = "match")]
    pub pattern: Option<Text>,
    #[serde(default)]
    pub closed: bool,
    pub connection: Option<String>,
    pub status: Option<u16>,
    pub answers: Option<Text>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub json: BTreeMap<String, Text>,
}
