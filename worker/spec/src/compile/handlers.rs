//! Compiles the handlers of a step or a workflow.

use super::Compiler;
use super::block::Context;
use crate::yaml::{Node, Shape};
use crate::{Access, Handlers, Occasion, TableSource};

impl Compiler<'_> {
    /// `written` is in the order of `Occasion::ALL`. Also gives the tables from outside that they use.
    pub(super) fn handlers(
        &mut self,
        written: [&Option<Node>; 4],
        context: &Context,
        access: &mut Access,
    ) -> (Handlers, Vec<TableSource>) {
        let (mut handlers, mut tables) = (Handlers::default(), Vec::new());
        for (occasion, node) in Occasion::ALL.into_iter().zip(written) {
            // An empty list turns a default off.
            let is_empty = |node: &&Node| matches!(&*node.shape, Shape::List(steps) if steps.is_empty());
            let Some(node) = node.as_ref().filter(|node| !is_empty(node)) else { continue };
            if context.in_handler {
                self.error(node.span, format!("a handler's steps have no handlers; remove `{}`", occasion.name()));
                continue;
            }
            let mut inner = Context { in_handler: true, is_loop_body: false, transaction: None, ..context.clone() };
            inner.names = inner.names.with("step", ["id", "error", "attempt"]);
            // A handler sees its own step too.
            inner.outer.first_mut().into_iter().for_each(|level| level.position += 1);
            let (block, outside) = self.block(node, &inner);
            access.include(&block.access);
            access.sets_params |= block.access.sets_params;
            access.acts_early |= block.access.writes();
            if occasion != Occasion::Success {
                access.own_sessions.extend(block.access.connections.iter().cloned());
            }
            tables.extend(outside);
            handlers.0.push((occasion, block));
        }
        (handlers, tables)
    }
}
