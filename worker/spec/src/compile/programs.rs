//! Checks the steps that run users' code.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;

use super::Compiler;
use super::block::Context;
use super::connections::Purpose;
use crate::config::{Python, Script, Setting, Shell, Variable};
use crate::secrets::Secrecy;
use crate::{Access, Dialect, Name, Span, Template};

impl Compiler<'_> {
    pub(super) fn check_shell(&mut self, shell: &Shell) {
        self.check_env(&shell.env);
        let mut braced = shell.run.split("{{").skip(1).filter_map(|rest| rest.trim_start().split_once('.'));
        if braced.any(|(root, _)| ["params", "vars", "run", "item", "row", "steps", "step"].contains(&root)) {
            let remedy = "pass the value as `env: { NAME: \"{{ … }}\" }`, and write \"$NAME\"";
            self.error(shell.run.span, format!("a command is no template; {remedy}"));
        }
    }

    pub(super) fn check_python(&mut self, python: &mut Python, span: Span, access: &mut Access) {
        self.check_env(&python.env);
        python.source = self.read_file(&python.file).map(|(text, _)| text).unwrap_or_default();
        python.takes_rows = may_take_rows(&python.source);
        python.interpreter = python.interpreter.take().or(self.sections.defaults.python.clone());
        if python.connection.is_some() {
            self.check_connection(&mut python.connection, Purpose::Transactions, span, access);
            access.own_sessions.extend(python.connection.iter().map(|name| name.text.clone()));
        } else if !python.outputs.is_empty() && python.custom.is_none() {
            self.error(
                span,
                "`outputs` are checked in a database; add `connection`, or in a task `parameters: [DATABASE_URL]`",
            );
        }
        self.check_outputs(&mut python.outputs, Dialect::Postgres);
    }

    fn check_env(&mut self, env: &IndexMap<Name, Variable>) {
        for (name, variable) in env {
            self.check_variable_name(name);
            if let Variable::Setting(setting) = variable {
                self.note_secret(
                    ("env", name),
                    setting,
                    if setting.has_default() { Secrecy::Plain } else { Secrecy::Possible },
                );
            }
        }
    }

    fn check_variable_name(&mut self, name: &Name) {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            self.error(name.span, format!("`{name}` cannot name a variable; use letters, digits and `_`"));
        }
    }

    pub(super) fn need_variable(&mut self, name: &Name, access: &mut Access) {
        self.check_variable_name(name);
        self.note_secret(("env", name), &Setting::of_variable(name), Secrecy::Plain);
        self.sections.environment.add(name, false);
        access.variables.insert(name.text.clone());
    }
}

/// False only where `run` plainly has one parameter. Python has the last word; a wrong yes costs only time.
fn may_take_rows(source: &str) -> bool {
    static ONE_PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^def run\(\s*\w+\s*(:[^,()\[]*(\[[^()]*?\])?\s*)?,?\s*\)").expect("a fixed pattern")
    });
    ONE_PARAMETER.find(source).is_none_or(|found| found.as_str().matches(':').count() > 1)
}

/// Finds the names that a script may read. One too many costs only time.
pub(super) fn find_inputs(script: &mut Script, context: &Context) {
    for word in script.code.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)) {
        let path = match word.trim_start_matches('.').split('.').collect::<Vec<_>>()[..] {
            ["steps", id, field, ..] if context.has_step_field(id, field) => format!("steps.{id}.{field}"),
            [root, ..] if root != "steps" && context.names.has(root) => root.into(),
            _ => continue,
        };
        if let Ok(template) = Template::of_text(&format!("{{{{ {path} }}}}"), script.code.span) {
            script.inputs.insert(path, template);
        }
    }
}
