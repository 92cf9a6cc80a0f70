//! Compiles a template once, and runs it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use eddy_events::{Value, suggest};
use minijinja::machinery::{self, CodeGenerator, Instruction, Instructions};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value as Jinja};

use super::escape::{self, BoundValues, Target};
use super::{Bound, bridge, filters, operators};

/// Enough to write out a table of a million rows; a template that never ends runs out.
const TABLE_FUEL: u64 = 200_000_000;
const FUEL: u64 = 10_000_000;
/// A longer expression would nest too deeply to be compiled.
const MAX_OPERATORS: usize = 500;

pub(super) static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| environment(FUEL));
static TABLE_ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| environment(TABLE_FUEL));

fn environment(fuel: u64) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_fuel(Some(fuel));
    environment.set_debug(false);
    environment.set_formatter(escape::format);
    filters::register(&mut environment);
    operators::register(&mut environment);
    environment
}

/// `is_bare` for an expression with no `{{ }}` around it.
fn check_length(source: &str, is_bare: bool) -> Result<(), String> {
    let tags = source.split("{{").flat_map(|part| part.split("{%")).skip(usize::from(!is_bare));
    let operators = |tag: &str| {
        let (mut quote, mut count, mut rest) = (None, 0, tag.chars().peekable());
        while let Some(character) = rest.next() {
            match (quote, character) {
                (Some(_), '\\') => drop(rest.next()),
                (Some(open), _) => quote = quote.filter(|_| character != open),
                (None, '"' | '\'') => quote = Some(character),
                (None, '}' | '%') if rest.peek() == Some(&'}') && !is_bare => break,

                (None, _) => {
                    count += usize::from(
                        "+-*/%~|.[(<>=".contains(character)
                            || (character.is_whitespace() && rest.peek().is_some_and(|next| "aoi".contains(*next))),
                    )
                }
            }
            if count > MAX_OPERATORS {
                break;
            }
        }
        count
    };
    match tags.map(operators).any(|count| count > MAX_OPERATORS) {
        true => Err(format!("an expression here has over {MAX_OPERATORS} operators; split it up, or do this in SQL")),
        false => Ok(()),
    }
}

/// Where a template's names come from. Only those that it reads are asked for.
pub trait Scope {
    fn lookup(&self, reference: &Reference) -> Result<Option<Bound>, String>;
}

/// A name that a template reads, and the paths that it follows from it: `steps` and `[[a, rows]]`.
#[derive(Debug)]
pub struct Reference {
    pub root: String,
    pub paths: Vec<Vec<String>>,
}

impl Reference {
    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter_map(|path| path.first()).map(String::as_str)
    }
}

self_cell::self_cell!(
    struct Code {
        owner: String,
        #[covariant]
        dependent: Instructions,
    }
);

pub(super) struct Program {
    code: Code,
    pub references: Vec<Reference>,
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.source().fmt(f)
    }
}

impl Program {
    pub fn expression(source: &str) -> Result<Self, String> {
        check_length(source, true)?;
        let names = ENVIRONMENT.compile_expression(source).map_err(invalid)?.undeclared_variables(true);
        let code = Code::try_new(source.into(), |source| {
            let mut generator = CodeGenerator::new("template", source);
            generator.compile_expr(&machinery::parse_expr(source).map_err(invalid)?);
            finish(generator)
        })?;
        Ok(Self { references: group(names, code.borrow_dependent()), code })
    }

    pub fn text(source: &str) -> Result<Self, String> {
        check_length(source, false)?;
        let names = ENVIRONMENT.template_from_str(source).map_err(invalid)?.undeclared_variables(true);
        let code = Code::try_new(source.into(), |source| {
            let syntax = minijinja::syntax::SyntaxConfig::builder().keep_trailing_newline(true).build();
            let mut generator = CodeGenerator::new("template", source);
            generator.compile_stmt(&machinery::parse(source, "template", syntax.map_err(invalid)?).map_err(invalid)?);
            finish(generator)
        })?;
        Ok(Self { references: group(names, code.borrow_dependent()), code })
    }

    pub fn source(&self) -> &str {
        self.code.borrow_owner()
    }

    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, String> {
        self.run(scope, Target::Text, |result, _, _| bridge::from_jinja(&result))
    }

    pub fn evaluate_as_html(&self, scope: &dyn Scope) -> Result<String, String> {
        self.run(scope, Target::Html, |result, _, _| escape::html(&result))
    }

    pub fn evaluate_as_url(&self, scope: &dyn Scope) -> Result<String, String> {
        self.run(scope, Target::Url, |result, _, _| escape::url(&result))
    }

    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, String> {
        self.run(scope, Target::Text, |result, _, _| Ok(bridge::defined(&result)?.is_true()))
    }

    /// The text, and for SQL the values that its placeholders stand for.
    pub fn render(&self, scope: &dyn Scope, target: Target) -> Result<(String, Vec<Value>), String> {
        self.run(scope, target, |_, text, values| Ok((text, values)))
    }

    fn run<T>(
        &self,
        scope: &dyn Scope,
        target: Target,
        finish: impl FnOnce(Jinja, String, Vec<Value>) -> Result<T, Error>,
    ) -> Result<T, String> {
        let mut names = Vec::with_capacity(self.references.len());
        for reference in &self.references {
            names.extend(scope.lookup(reference)?.map(|bound| (reference.root.as_str(), bound)));
        }
        let root = Bound::map(names).0;
        let (mut text, blocks) = (String::new(), BTreeMap::new());
        let mut output = machinery::make_string_output(&mut text);
        let code = self.code.borrow_dependent();
        let reads_tables = self
            .references
            .iter()
            .any(|reference| matches!(reference.root.as_str(), "rows" | "row" | "steps" | "events"));
        let ran = machinery::eval(
            if reads_tables { &TABLE_ENVIRONMENT } else { &ENVIRONMENT },
            code,
            root.clone(),
            &blocks,
            &mut output,
            target.auto_escape(),
        );
        drop(output);
        ran.and_then(|(result, mut state)| {
            let values = state.get_extension_mut::<BoundValues>().map(std::mem::take).unwrap_or_default();
            finish(result.unwrap_or_default(), text, values.0)
        })
        .map_err(|error| self.explain(&error, &root))
    }

    fn explain(&self, error: &Error, root: &Jinja) -> String {
        let first_line: String = self.source().trim().lines().next().unwrap_or_default().chars().take(80).collect();
        match error.kind() {
            ErrorKind::UndefinedError => self.missing_name(root).unwrap_or_else(|| {
                format!("`{first_line}` uses a value that is not there; check the names, or add `| default(…)`")
            }),
            ErrorKind::OutOfFuel => format!("`{first_line}` runs too long; do this work in SQL"),
            kind => format!("in `{first_line}`: {}", error.detail().unwrap_or(&kind.to_string())),
        }
    }

    fn missing_name(&self, root: &Jinja) -> Option<String> {
        for reference in &self.references {
            for path in &reference.paths {
                let (mut value, mut walked) = (root.clone(), Vec::new());
                for name in std::iter::once(&reference.root).chain(path) {
                    walked.push(name.as_str());
                    let next = value.get_attr(name).unwrap_or_default();
                    if next.is_undefined() {
                        let known = value.try_iter().into_iter().flatten().filter_map(|key| key.to_str());
                        return Some(format!("`{}` is not defined; {}", walked.join("."), suggest(name, known)));
                    }
                    value = next;
                }
            }
        }
        None
    }
}

fn invalid(error: Error) -> String {
    format!("this template is not valid: {}; check its brackets and quotes", error.detail().unwrap_or("syntax error"))
}

fn finish(generator: CodeGenerator) -> Result<Instructions, String> {
    let (mut code, _) = generator.finish();
    for instruction in (0..).map_while(|at| code.get(at)) {
        if let Instruction::ApplyFilter(name, ..) = instruction
            && ENVIRONMENT.empty_state().apply_filter(name, &[]).is_err_and(|e| e.kind() == ErrorKind::UnknownFilter)
        {
            return Err(format!("unknown filter `{name}`; {}", suggest(name, filters::COMMON)));
        }
        if let Instruction::PerformTest(name, ..) = instruction
            && ENVIRONMENT.empty_state().perform_test(name, &[]).is_err_and(|e| e.kind() == ErrorKind::UnknownTest)
        {
            let common = ["defined", "undefined", "none", "number", "string", "odd", "even", "in"];
            return Err(format!("unknown test `{name}`; {}", suggest(name, common)));
        }
    }
    operators::reroute(&mut code);
    Ok(code)
}

/// The dotted names that the code looks up and never assigns. minijinja's own list misses those in a slice.
fn looked_up(code: &Instructions) -> Vec<String> {
    let all = || (0..).map_while(|at| Some((at, code.get(at)?)));
    let is_own = |name: &str| {
        ["loop", "caller", "self"].contains(&name)
            || all().any(|(_, other)| matches!(other, Instruction::StoreLocal(own) if *own == name))
    };
    let lookups = all().filter_map(
        |(at, instruction)| if let Instruction::Lookup(name) = instruction { Some((at, *name)) } else { None },
    );
    let names = lookups.filter(|(_, name)| !is_own(name)).map(|(at, name)| {
        let members = (at + 1..)
            .map_while(|next| if let Instruction::GetAttr(member) = code.get(next)? { Some(*member) } else { None });
        [name].into_iter().chain(members).collect::<Vec<_>>().join(".")
    });
    names.collect()
}

fn group(declared: impl IntoIterator<Item = String>, code: &Instructions) -> Vec<Reference> {
    let mut roots: BTreeMap<String, Vec<Vec<String>>> = BTreeMap::new();
    for name in declared.into_iter().chain(looked_up(code)).collect::<std::collections::BTreeSet<_>>() {
        let mut parts = name.split('.').map(String::from);
        roots.entry(parts.next().unwrap_or_default()).or_default().push(parts.collect());
    }
    roots.retain(|root, _| ENVIRONMENT.globals().all(|(global, _)| global != root));
    roots.into_iter().map(|(root, paths)| Reference { root, paths }).collect()
}
