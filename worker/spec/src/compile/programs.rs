//! Checks the steps that run users' code.

use super::Compiler;
use super::block::Context;
use crate::Template;
use crate::config::{Script, Shell, Variable};

impl Compiler<'_> {
    pub(super) fn check_shell(&mut self, shell: &Shell) {
        for variable in shell.env.values() {
            if let Variable::Setting(setting) = variable {
                self.secret_files.extend(setting.file.clone());
            }
        }
        let mut braced = shell.run.split("{{").skip(1).filter_map(|rest| rest.trim_start().split_once('.'));
        if braced.any(|(root, _)| ["params", "vars", "run", "item", "row", "steps", "step"].contains(&root)) {
            let remedy = "pass the value as `env: { NAME: \"{{ … }}\" }`, and write \"$NAME\"";
            self.error(shell.run.span, format!("a command is no template; {remedy}"));
        }
        for name in shell.env.keys().filter(|name| !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')) {
            self.error(name.span, format!("`{name}` cannot name a variable; use letters, digits and `_`"));
        }
    }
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
