//! How a project's parts lead to each other, and a workflow's steps.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::config::Action;
use crate::{Block, Project, Workflow};

#[derive(Default, Serialize, JsonSchema)]
pub struct Graph {
    pub nodes: IndexSet<GraphNode>,
    pub edges: IndexSet<GraphEdge>,
}

#[derive(PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct GraphNode {
    /// As `workflow:NAME`.
    pub id: String,
    pub kind: NodeKind,
    pub name: String,
    /// A workflow that is not published, or an automation that is switched off.
    pub is_draft: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    Workflow,
    Event,
    Automation,
    Snapshot,
    Step,
}

#[derive(PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct GraphEdge {
    pub from: String,
    pub to: String,
    pub kind: EdgeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EdgeKind {
    Fires,
    Triggers,
    Starts,
    Saves,
    Loads,
    Calls,
    Awaits,
    Then,
    Contains,
}

/// A step, and those inside it.
#[derive(Serialize, JsonSchema)]
pub struct Outline {
    pub id: String,
    pub action: String,
    pub description: Option<String>,
    /// The steps of its own list that it waits for.
    pub needs: Vec<String>,
    pub steps: Vec<Outline>,
}

impl Block {
    pub fn outline(&self) -> Vec<Outline> {
        let outline = self.steps.iter().map(|step| Outline {
            id: step.id.clone(),
            action: step.action_name.clone(),
            description: step.description.clone(),
            needs: step.needs.iter().map(|at| self.steps[*at].id.clone()).collect(),
            steps: step.action.body().map(Self::outline).unwrap_or_default(),
        });
        outline.collect()
    }
}

fn id(kind: NodeKind, name: &str) -> String {
    format!("{}:{name}", format!("{kind:?}").to_lowercase())
}

impl Graph {
    pub fn of_project(project: &Project) -> Self {
        use {EdgeKind as E, NodeKind as N};
        let mut graph = Self::default();
        project.workflows.values().for_each(|workflow| graph.node(N::Workflow, &workflow.name, !workflow.published));
        project.events.keys().for_each(|name| graph.node(N::Event, name, false));
        project.snapshots.keys().for_each(|name| graph.node(N::Snapshot, name, false));
        for automation in project.automations.values() {
            graph.node(N::Automation, &automation.name, !automation.enabled);
            for event in automation.trigger.events() {
                graph.node(N::Event, event, false);
                graph.edge(id(N::Event, event), E::Triggers, id(N::Automation, &automation.name));
            }
            graph.edge(id(N::Automation, &automation.name), E::Starts, id(N::Workflow, &automation.workflow));
        }
        for workflow in project.workflows.values() {
            let own = || id(N::Workflow, &workflow.name);
            for step in workflow.all_steps() {
                match &step.action {
                    Action::Fire(fire) => graph.edge(own(), E::Fires, id(N::Event, &fire.event)),
                    Action::Save(save) => graph.edge(own(), E::Saves, id(N::Snapshot, &save.snapshot)),
                    Action::Load(load) => graph.edge(id(N::Snapshot, &load.snapshot), E::Loads, own()),
                    Action::Call(call) => graph.edge(own(), E::Calls, id(N::Workflow, &call.workflow)),
                    Action::Await(wait) => graph.edge(own(), E::Awaits, id(N::Workflow, &wait.workflow)),
                    Action::Validate(validate) => {
                        validate.snapshots().for_each(|name| graph.edge(id(N::Snapshot, name), E::Loads, own()));
                    }
                    _ => {}
                }
            }
        }
        graph
    }

    pub fn of_workflow(workflow: &Workflow) -> Self {
        let mut graph = Self::default();
        graph.steps(&workflow.body.outline(), "step:");
        graph
    }

    fn steps(&mut self, steps: &[Outline], path: &str) {
        for step in steps {
            let id = format!("{path}{}", step.id);
            let name = if step.id.contains('#') { step.id.clone() } else { format!("{}: {}", step.id, step.action) };
            self.nodes.insert(GraphNode { id: id.clone(), kind: NodeKind::Step, name, is_draft: false });
            step.needs.iter().for_each(|need| self.edge(format!("{path}{need}"), EdgeKind::Then, id.clone()));
            for first in step.steps.iter().filter(|inner| inner.needs.is_empty()) {
                self.edge(id.clone(), EdgeKind::Contains, format!("{id}/{}", first.id));
            }
            self.steps(&step.steps, &format!("{id}/"));
        }
    }

    fn node(&mut self, kind: NodeKind, name: &str, is_draft: bool) {
        self.nodes.insert(GraphNode { id: id(kind, name), kind, name: name.into(), is_draft });
    }

    fn edge(&mut self, from: String, kind: EdgeKind, to: String) {
        self.edges.insert(GraphEdge { from, to, kind });
    }
}
