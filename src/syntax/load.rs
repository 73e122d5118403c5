//! Reads a file and all that it includes.

use super::build::Parsed;
use super::parse::parse;
use super::token::Token;
use super::{Assertion, Declaration, Dialect, ExprId, Named, Sources, Tree, read_text};
use crate::halt::Problem;
use std::path::{Path, PathBuf};

const PRELUDE: &str = include_str!("../../library/prelude.tcsp");
const REQUIREMENTS: &str = include_str!("../../library/requirements.tcsp");
const DEEPEST_INCLUDES: usize = 200;

/// Whether `include "requirements"` would bring in this name.
pub fn library_defines(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
        && REQUIREMENTS.lines().any(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with('(')))
}

/// A later layer may redefine the names of an earlier one, which never sees the later one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Prelude,
    Library,
    User,
}

#[derive(Debug)]
pub struct Script {
    pub sources: Sources,
    pub tree: Tree,
    /// In source order, with includes in place.
    pub declarations: Vec<(Layer, Declaration)>,
    /// Expressions and assertions from outside the file, such as the command line.
    pub expressions: Vec<ExprId>,
    pub assertions: Vec<Assertion>,
    /// That of the main file.
    pub dialect: Dialect,
    /// Every file read so far.
    files: Vec<PathBuf>,
}

impl Script {
    pub fn new(dialect: Dialect) -> Script {
        Script {
            sources: Sources::default(),
            tree: Tree::default(),
            declarations: Vec::new(),
            expressions: Vec::new(),
            assertions: Vec::new(),
            dialect,
            files: Vec::new(),
        }
    }

    /// Reads the main file, whose text is `text`.
    pub fn read(&mut self, path: &Path, text: &str) -> Result<(), Problem> {
        self.declare(Path::new("<built in>"), PRELUDE, Layer::Prelude, &mut Vec::new())?;
        let identity = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.declare(path, text, Layer::User, &mut vec![identity])
    }

    /// `origin` names the text in errors.
    pub fn add_expression(&mut self, origin: &str, text: &str) -> Result<(), Problem> {
        self.add_fragment(origin, text, Token::StartExpression)
    }

    pub fn add_assertion(&mut self, origin: &str, text: &str) -> Result<(), Problem> {
        let text = text.trim_start();
        self.add_fragment(origin, text.strip_prefix("assert ").unwrap_or(text), Token::StartAssertion)
    }

    fn add_fragment(&mut self, origin: &str, text: &str, start: Token<'static>) -> Result<(), Problem> {
        let file = self.sources.add(origin.to_owned(), text, self.dialect);
        match parse(&self.sources, file, &mut self.tree, start)? {
            Parsed::Expression(expression) => self.expressions.push(expression),
            Parsed::Assertion(assertion) => self.assertions.push(assertion),
            Parsed::Script(_) => {}
        }
        Ok(())
    }

    /// `reading` lists the files whose includes led here.
    fn declare(
        &mut self,
        path: &Path,
        text: &str,
        layer: Layer,
        reading: &mut Vec<PathBuf>,
    ) -> Result<(), Problem> {
        let file = self.sources.add(path.display().to_string(), text, Dialect::of(path));
        if let Parsed::Script(declarations) = parse(&self.sources, file, &mut self.tree, Token::StartScript)?
        {
            for declaration in declarations {
                match declaration {
                    Declaration::Include(target) => self.include(path, &target, reading)?,
                    other => self.declarations.push((layer, other)),
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, from: &Path, target: &Named, reading: &mut Vec<PathBuf>) -> Result<(), Problem> {
        let path = from.parent().unwrap_or(Path::new("")).join(&*target.name);
        let is_library = matches!(&*target.name, "requirements" | "requirements.tcsp") && !path.is_file();
        let path = if is_library { PathBuf::from("<requirements>") } else { path };
        let identity = path.canonicalize().unwrap_or_else(|_| path.clone());
        if reading.contains(&identity) {
            return Err(Problem::at(target.span, format!("{} includes itself", path.display())));
        }
        if reading.len() > DEEPEST_INCLUDES {
            return Err(Problem::at(target.span, format!("includes nest more than {DEEPEST_INCLUDES} deep")));
        }
        // Two files may well include the same third one.
        if self.files.contains(&identity) {
            return Ok(());
        }
        self.files.push(identity.clone());
        if is_library {
            return self.declare(&path, REQUIREMENTS, Layer::Library, reading);
        }
        let text = read_text(&path).map_err(|problem| Problem { span: Some(target.span), ..problem })?;
        reading.push(identity);
        self.declare(&path, &text, Layer::User, reading)?;
        reading.pop();
        Ok(())
    }
}
