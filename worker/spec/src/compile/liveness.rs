//! Follows tables through a list of steps: which are read at all, and which come from outside a loop.

use super::Compiler;
use crate::config::Action;
use crate::{Liveness, MAIN, Step, TableSource};

/// What one step takes from others.
#[derive(Default)]
pub(super) struct Uses {
    pub reads_input: bool,
    /// Whether its input may become its own table.
    pub passes_input: bool,
    /// Every table that it may read besides its input.
    pub tables: Vec<TableSource>,
    /// Those of `tables` that the action's own fields name.
    pub named: Vec<TableSource>,
    pub waits: Vec<TableSource>,
    /// Those of its own outputs that its handlers read.
    pub own_outputs: Vec<&'static str>,
    pub handler_reads_input: bool,
}

/// The tables of enclosing lists that these steps use, as seen from the list one further out.
pub(super) fn outside(steps: &[Step], uses: &[Uses]) -> Vec<TableSource> {
    let used = steps.iter().flat_map(|step| &step.input).chain(uses.iter().flat_map(|uses| &uses.waits));
    used.filter_map(|table| Some(TableSource { up: table.up.checked_sub(1)?, ..*table })).collect()
}

impl Compiler<'_> {
    pub(super) fn liveness(&mut self, steps: &[Step], uses: &[Uses], in_loop: bool) -> [Vec<Liveness>; 2] {
        let Some(order) = self.running_order(steps) else { return Default::default() };
        if in_loop {
            self.check_exports(steps, uses, &order);
        }
        [false, true].map(|result_wanted| {
            let mut all = vec![Liveness::default(); steps.len()];
            if let Some(last) = all.last_mut().filter(|_| result_wanted) {
                *last = Liveness { outputs: vec![MAIN], readers: 1, reads: Vec::new() };
            }
            for &at in order.iter().rev() {
                for output in &uses[at].own_outputs {
                    if !all[at].outputs.contains(output) {
                        all[at].outputs.push(output);
                    }
                }
                let needs_input = uses[at].reads_input
                    || uses[at].handler_reads_input
                    || (uses[at].passes_input && all[at].outputs.contains(&MAIN));
                let input = steps[at].input.filter(|_| needs_input);
                for table in uses[at].tables.iter().chain(&input).filter(|table| table.up == 0) {
                    if !all[table.step].outputs.contains(&table.output) {
                        all[table.step].outputs.push(table.output);
                    }
                    if !all[at].reads.contains(&table.step) {
                        all[at].reads.push(table.step);
                        all[table.step].readers += 1;
                    }
                }
            }
            all
        })
    }

    /// Each step after those that it needs.
    fn running_order(&mut self, steps: &[Step]) -> Option<Vec<usize>> {
        let (mut order, mut placed) = (Vec::new(), vec![false; steps.len()]);
        while let Some(stuck) = placed.iter().position(|placed| !placed) {
            let before = order.len();
            for (at, step) in steps.iter().enumerate().skip(stuck) {
                if !placed[at] && step.needs.iter().all(|need| placed[*need]) {
                    placed[at] = true;
                    order.push(at);
                }
            }
            if order.len() == before {
                let mut path = vec![stuck];
                while !path[..path.len() - 1].contains(path.last()?) {
                    path.push(*steps[*path.last()?].needs.iter().find(|need| !placed[**need])?);
                }
                let cycle: Vec<&str> = path.iter().map(|at| steps[*at].id.as_str()).collect();
                let remedy = "a step without `needs` waits for the one above it, so reorder them or add `needs: []`";
                self.error(
                    steps[stuck].span,
                    format!("these steps wait for each other: {}; {remedy}", cycle.join(" → ")),
                );
                return None;
            }
        }
        Some(order)
    }

    /// Keeps one group's file from holding every group's rows by mistake.
    fn check_exports(&mut self, steps: &[Step], uses: &[Uses], order: &[usize]) {
        let mut passes_outside = vec![false; steps.len()];
        for &at in order {
            let is_outside = |table: &TableSource| table.up > 0 || passes_outside[table.step];
            let input_is_outside = steps[at].input.as_ref().is_some_and(is_outside);
            if let Action::Export(export) = &steps[at].action
                && !export.all_rows
                && ((uses[at].reads_input && input_is_outside) || uses[at].named.iter().any(is_outside))
            {
                let remedy = "remove `from` to export this group's rows, or add `all_rows: true`";
                self.error(
                    steps[at].span,
                    format!("this exports a table from outside the loop, with every group's rows; {remedy}"),
                );
            }
            if let Action::Email(email) = &steps[at].action
                && email.each.is_none()
                && input_is_outside
                && email.attach.iter().any(|file| file.reads_input() && !file.all_rows)
            {
                let remedy = "remove `from` to attach this group's rows, or add `all_rows: true` to the attachment";
                self.error(
                    steps[at].span,
                    format!("this mails a table from outside the loop, with every group's rows; {remedy}"),
                );
            }
            passes_outside[at] = input_is_outside && uses[at].passes_input;
        }
    }
}
