//! YAML with positions: a tree of nodes, and serde on top of it.

mod de;
mod node;
mod parse;

pub(crate) use de::{read, refuse};
pub use node::Name;
pub(crate) use node::{Node, Shape};
pub(crate) use parse::parse;
