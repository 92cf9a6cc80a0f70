//! `eddy graph`.

use anyhow::Result;
use eddy_spec::graph::{EdgeKind, Graph, NodeKind};

use crate::setup::{self, Global};
use crate::{Exit, output};

#[derive(clap::Args)]
pub struct Draw {
    /// Draw this workflow's steps [default: the whole project]
    workflow: Option<String>,
    #[arg(long, default_value = "mermaid", value_parser = ["mermaid", "dot", "json"])]
    format: String,
}

impl Draw {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let project = setup::compile(&global.dir)?;
        let graph = match &self.workflow {
            Some(name) => Graph::of_workflow(setup::look_up("workflow", name, &project.workflows)?),
            None => Graph::of_project(&project),
        };
        match self.format.as_str() {
            format if global.json || format == "json" => output::json(&graph),
            format => output::line(&draw(&graph, format == "dot")),
        }
        Ok(Exit::Done)
    }
}

/// Names hold nothing that either language would have to escape, but for Mermaid's `#`.
fn draw(graph: &Graph, is_dot: bool) -> String {
    let numbers: std::collections::HashMap<&str, usize> =
        graph.nodes.iter().map(|node| node.id.as_str()).zip(0..).collect();
    let nodes = graph.nodes.iter().enumerate().map(|(at, node)| {
        let (shape, open, close) = match node.kind {
            NodeKind::Workflow | NodeKind::Step => ("box", "[", "]"),
            NodeKind::Event => ("ellipse", "([", "])"),
            NodeKind::Automation => ("hexagon", "{{", "}}"),
            NodeKind::Snapshot => ("cylinder", "[(", ")]"),
        };
        let label = format!("{}{}", node.name, if node.is_draft { " (off)" } else { "" });
        if is_dot {
            format!("  n{at} [label=\"{label}\", shape={shape}];")
        } else {
            format!("  n{at}{open}\"{}\"{close}", label.replace('#', "#35;"))
        }
    });
    let edges = graph.edges.iter().map(|edge| {
        let (from, to, label) =
            (numbers[edge.from.as_str()], numbers[edge.to.as_str()], format!("{:?}", edge.kind).to_lowercase());
        match (is_dot, edge.kind == EdgeKind::Then) {
            (true, true) => format!("  n{from} -> n{to};"),
            (true, false) => format!("  n{from} -> n{to} [label=\"{label}\"];"),
            (false, true) => format!("  n{from} --> n{to}"),
            (false, false) => format!("  n{from} -->|{label}| n{to}"),
        }
    });
    let body = Vec::from_iter(nodes.chain(edges)).join("\n");
    if is_dot { format!("digraph eddy {{\n  rankdir=LR;\n{body}\n}}") } else { format!("flowchart LR\n{body}") }
}
