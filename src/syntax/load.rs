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
const MOST_FILES: usize = 10_000;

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
    /// A mutant of the user's model.
    Variant,
}

#[derive(Debug, Default)]
pub struct Script {
    pub sources: Sources,
    pub tree: Tree,
    /// In source order, with includes in place.
    pub declarations: Vec<(Layer, Declaration)>,
    /// Expressions from outside the file, such as the command line, each with the last layer it sees.
    pub expressions: Vec<(Layer, ExprId)>,
    pub assertions: Vec<Assertion>,
    /// All that was read, for reading it again without the files.
    pub bundle: Vec<Bundled>,
    /// Every file that an include names, whether or not it is there.
    pub wanted: Vec<PathBuf>,
    /// Texts that stand for the files at these full paths, as an editor holds them.
    pub unsaved: Vec<(PathBuf, String)>,
    /// Every file read so far.
    files: Vec<PathBuf>,
}

/// One file of a model. The main one comes first, and the others in the order of their includes.
#[derive(Clone, Debug, PartialEq)]
pub struct Bundled {
    pub name: String,
    pub text: String,
    /// The place in the bundle of the file that includes it, and the name that it has there.
    pub included: Option<(usize, String)>,
}

const LIBRARY_NAME: &str = "<requirements>";

impl Script {
    /// Reads the main file, whose text is `text`.
    pub fn read(&mut self, path: &Path, text: &str) -> Result<(), Problem> {
        self.read_prelude()?;
        self.read_file(path, text, None, &mut vec![identity(path)])?;
        // A bundle should not depend on where it was made.
        let folder = path.parent().unwrap_or(Path::new(""));
        for file in &mut self.bundle {
            file.name = Path::new(&file.name)
                .strip_prefix(folder)
                .map_or(file.name.clone(), |short| short.display().to_string());
        }
        Ok(())
    }

    /// File `i` of the bundle becomes source `i + 1`.
    pub fn read_bundle(&mut self, bundle: &[Bundled]) -> Result<(), Problem> {
        self.read_prelude()?;
        self.bundle = bundle.to_vec();
        self.unpack(bundle, &mut 0, Layer::User)
    }

    /// Adds a changed copy of the model's equations. Later expressions see those instead of the
    /// first ones, and both share the channels and types.
    pub fn read_variant(&mut self, bundle: &[Bundled]) -> Result<(), Problem> {
        self.unpack(bundle, &mut 0, Layer::Variant)
    }

    /// `origin` names the text in errors.
    pub fn add_expression(&mut self, origin: &str, text: &str) -> Result<(), Problem> {
        self.add_fragment(origin, text, Token::StartExpression)
    }

    /// It becomes the last `print`, and may have any type.
    pub fn add_print(&mut self, origin: &str, text: &str) -> Result<(), Problem> {
        self.add_expression(origin, text)?;
        self.declarations
            .extend(self.expressions.pop().map(|(layer, value)| (layer, Declaration::Print(value))));
        Ok(())
    }

    pub fn add_assertion(&mut self, origin: &str, text: &str) -> Result<(), Problem> {
        let text = text.trim_start();
        self.add_fragment(origin, text.strip_prefix("assert ").unwrap_or(text), Token::StartAssertion)
    }

    fn add_fragment(&mut self, origin: &str, text: &str, start: Token<'static>) -> Result<(), Problem> {
        let dialect = self.bundle.first().map_or(Dialect::Timed, |main| Dialect::of(Path::new(&main.name)));
        let file = self.sources.add(origin.to_owned(), text, dialect);
        let layer = self.declarations.last().map_or(Layer::User, |last| last.0.max(Layer::User));
        match parse(&self.sources, file, &mut self.tree, start)? {
            Parsed::Expression(expression) => self.expressions.push((layer, expression)),
            Parsed::Assertion(assertion) => self.assertions.push(assertion),
            Parsed::Script(_) | Parsed::Signature(_) => {}
        }
        Ok(())
    }

    fn read_prelude(&mut self) -> Result<(), Problem> {
        self.declare("<built in>", PRELUDE, Layer::Prelude, &mut |_, _| Ok(()))
    }

    fn declare(
        &mut self,
        name: &str,
        text: &str,
        layer: Layer,
        include: Includer<'_>,
    ) -> Result<(), Problem> {
        let layer = if name == LIBRARY_NAME { Layer::Library } else { layer };
        let file = self.sources.add(name.to_owned(), text, Dialect::of(Path::new(name)));
        match parse(&self.sources, file, &mut self.tree, Token::StartScript)? {
            Parsed::Script(block) => self.add_block(block, layer, include),
            _ => Ok(()),
        }
    }

    fn add_block(
        &mut self,
        block: Vec<Declaration>,
        layer: Layer,
        include: Includer<'_>,
    ) -> Result<(), Problem> {
        for mut declaration in block {
            match &mut declaration {
                Declaration::Include(target) => {
                    include(self, target)?;
                    continue;
                }
                Declaration::Timed { block, .. } => self.fill_in(block, layer, include)?,
                Declaration::Module(module) => {
                    // Two modules may each include the same file.
                    let files = std::mem::take(&mut self.files);
                    self.fill_in(&mut module.private, layer, include)?;
                    self.fill_in(&mut module.exported, layer, include)?;
                    self.files = files;
                }
                _ => {}
            }
            if layer != Layer::Variant || declaration.job(&self.tree).is_none() {
                self.declarations.push((layer, declaration));
            }
        }
        Ok(())
    }

    /// Puts the includes of an inner block in place. The library stays outside.
    fn fill_in(
        &mut self,
        block: &mut Vec<Declaration>,
        layer: Layer,
        include: Includer<'_>,
    ) -> Result<(), Problem> {
        let first = self.declarations.len();
        self.add_block(std::mem::take(block), layer, include)?;
        let (own, others): (Vec<_>, _) = self.declarations.drain(first..).partition(|entry| entry.0 == layer);
        self.declarations.extend(others);
        block.extend(own.into_iter().map(|entry| entry.1));
        Ok(())
    }

    fn unpack(&mut self, bundle: &[Bundled], next: &mut usize, layer: Layer) -> Result<(), Problem> {
        let place = std::mem::replace(next, *next + 1);
        let Some(file) =
            bundle.get(place).filter(|file| layer != Layer::Variant || file.name != LIBRARY_NAME)
        else {
            return Ok(());
        };
        self.declare(&file.name, &file.text, layer, &mut |this, target| {
            let is_next =
                bundle.get(*next).is_some_and(|file| file.included == Some((place, target.name.to_string())));
            if is_next { this.unpack(bundle, next, layer) } else { Ok(()) }
        })
    }

    /// `reading` lists the files whose includes led here.
    fn read_file(
        &mut self,
        path: &Path,
        text: &str,
        included: Option<(usize, String)>,
        reading: &mut Vec<PathBuf>,
    ) -> Result<(), Problem> {
        let (place, name) = (self.bundle.len(), path.display().to_string());
        self.bundle.push(Bundled {
            name: name.clone(),
            text: super::source::with_plain_line_ends(text),
            included,
        });
        self.declare(&name, text, Layer::User, &mut |this, target| this.include(path, place, target, reading))
    }

    fn include(
        &mut self,
        from: &Path,
        place: usize,
        target: &Named,
        reading: &mut Vec<PathBuf>,
    ) -> Result<(), Problem> {
        let path = from.parent().unwrap_or(Path::new("")).join(&*target.name);
        let is_library = matches!(&*target.name, "requirements" | "requirements.tcsp") && !path.is_file();
        let path = if is_library { PathBuf::from(LIBRARY_NAME) } else { path };
        let identity = identity(&path);
        if reading.contains(&identity) {
            return Err(Problem::at(target.span, format!("{} includes itself", path.display())));
        }
        if self.bundle.len() > MOST_FILES {
            return Err(Problem::at(target.span, format!("the model has more than {MOST_FILES} includes")));
        }
        if reading.len() > DEEPEST_INCLUDES {
            return Err(Problem::at(target.span, format!("includes nest more than {DEEPEST_INCLUDES} deep")));
        }
        // Two files may well include the same third one.
        if self.files.contains(&identity) {
            return Ok(());
        }
        self.files.push(identity.clone());
        self.wanted.push(from.with_file_name("").join(&*target.name));
        let unsaved = self.unsaved.iter().find(|file| file.0 == identity).map(|file| &*file.1);
        let text = unsaved
            .or(is_library.then_some(REQUIREMENTS))
            .map_or_else(|| read_text(&path), |text| Ok(text.to_owned()));
        let text = text.map_err(|problem| Problem { span: Some(target.span), ..problem })?;
        reading.push(identity);
        self.read_file(&path, &text, Some((place, target.name.to_string())), reading)?;
        reading.pop();
        Ok(())
    }
}

type Includer<'i> = &'i mut dyn FnMut(&mut Script, &Named) -> Result<(), Problem>;

/// The same for every path to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
