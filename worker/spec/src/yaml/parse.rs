//! Builds the node tree from the parser's events, within limits.

use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Parser, ScalarStyle};

use super::{Name, Node, Shape};
use crate::{Problem, Span};

const MAX_DEPTH: usize = 64;
/// Counted with aliases expanded, so that a file cannot blow up.
const MAX_NODES: usize = 1_000_000;
const BYTES_A_NODE: usize = 64;
const QUOTE_TEMPLATES: &str = r#"quote a template that starts a value or stands in { } or [ ]: "{{ x }}""#;

struct Open {
    span: Span,
    anchor: usize,
    is_map: bool,
    nodes_before: usize,
    children: Vec<Node>,
}

pub fn parse(file: u32, source: &str) -> Result<Node, Problem> {
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or(0);
    let mut root = Node::new(Span::new(file, 0..0), Shape::Map(Vec::new()));
    let mut open: Vec<Open> = Vec::new();
    let mut anchors: HashMap<usize, (Node, usize)> = HashMap::new();
    let (mut nodes, mut documents) = (0, 0);
    for event in Parser::new_from_str(source) {
        let (event, at) = event.map_err(|error| {
            let at = offset(error.marker());
            syntax_problem(Span::new(file, at..at), &error.info(), source)
        })?;
        let span = Span::new(file, offset(&at.start)..offset(&at.end));
        let (node, anchor, nodes_before) = match event {
            Event::DocumentStart { .. } if documents > 0 => {
                return Err(Problem::error(span, "a second YAML document; remove this `---`"));
            }
            Event::DocumentStart { .. } => {
                documents += 1;
                continue;
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                // Long text counts as many values.
                let before = nodes;
                nodes += value.len() / BYTES_A_NODE;
                let plain = matches!(style, ScalarStyle::Plain { .. }) && tag.is_none();
                (Node::new(span, Shape::Scalar { text: value.into(), plain }), anchor_id, before)
            }
            Event::Alias { anchor_id, .. } => {
                let Some((node, size)) = anchors.get(&anchor_id) else {
                    return Err(Problem::error(span, "an alias inside its own anchor; move it out"));
                };
                nodes += size;
                (node.clone(), 0, nodes)
            }
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                if open.len() == MAX_DEPTH {
                    let message = format!("this nests more than {MAX_DEPTH} levels deep; flatten it");
                    return Err(Problem::error(span, message));
                }
                let is_map = matches!(event, Event::MappingStart { .. });
                let children = Vec::new();
                open.push(Open { span, anchor: anchor_id, is_map, nodes_before: nodes, children });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(closed) = open.pop() else { continue };
                let shape = match closed.is_map {
                    true => Shape::Map(pair_up(closed.children)?),
                    false => Shape::List(closed.children),
                };
                (Node::new(closed.span, shape), closed.anchor, closed.nodes_before)
            }
            _ => continue,
        };
        nodes += 1;
        if nodes > MAX_NODES {
            let message = format!("more than {MAX_NODES} values once aliases are expanded; use fewer");
            return Err(Problem::error(span, message));
        }
        if anchor != 0 {
            if open.len() + depth(&node) > MAX_DEPTH {
                return Err(Problem::error(span, "aliases nest too deeply here; flatten them"));
            }
            anchors.insert(anchor, (node.clone(), nodes - nodes_before));
        }
        match open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => root = node,
        }
    }
    Ok(root)
}

fn depth(node: &Node) -> usize {
    match &*node.shape {
        Shape::Scalar { .. } => 0,
        Shape::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Shape::Map(entries) => 1 + entries.iter().map(|entry| depth(&entry.1)).max().unwrap_or(0),
    }
}

fn syntax_problem(mut span: Span, info: &str, source: &str) -> Problem {
    if info.contains("recursion limit") {
        return Problem::error(span, format!("this nests more than {MAX_DEPTH} levels deep; flatten it"));
    }
    // The parser points at the text before the tab.
    if let Some(at) = source[span.start..].find("\n\t").filter(|_| info.contains("tab")) {
        span = Span::new(span.file, span.start + at + 1..span.start + at + 2);
    }
    let line_start = source[..span.start].rfind('\n').map_or(0, |at| at + 1);
    let line = source[line_start..].lines().next().unwrap_or_default();
    let help = if line.trim_start_matches(' ').starts_with('\t') {
        "indent with spaces, not tabs"
    } else if line.contains("{{") {
        QUOTE_TEMPLATES
    } else {
        "check the indentation here and just above, and quote text that holds `: ` or ` #`"
    };
    Problem::error(span, format!("this is not valid YAML: {info}")).with_help(help)
}

fn pair_up(children: Vec<Node>) -> Result<Vec<(Name, Node)>, Problem> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        let Shape::Scalar { text, plain } = &*key.shape else {
            return Err(Problem::error(key.span, "YAML reads this as a map").with_help(QUOTE_TEMPLATES));
        };
        if text == "<<" && *plain {
            match &*value.shape {
                Shape::List(maps) => merged.extend(maps),
                _ => merged.push(value),
            }
        } else if seen.insert(text.as_str()) {
            entries.push((Name { text: text.clone(), span: key.span }, value.clone()));
        } else {
            return Err(Problem::error(key.span, format!("`{text}` is given twice; remove or rename one")));
        }
    }
    for map in merged {
        let not_a_map = || Problem::error(map.span, "`<<` merges maps; give it an alias of one");
        let lacking = map.entries().ok_or_else(not_a_map)?.iter();
        entries.extend(lacking.filter(|(key, _)| seen.insert(&key.text)).cloned());
    }
    Ok(entries)
}
