//! Reads config structs from nodes. Unlike a plain deserializer it goes on past an unknown key,
//! places every error, and takes a scalar for a struct's first field or for a list of one.

use std::cell::{Cell, RefCell};
use std::fmt;

use eddy_events::{Value, closest, suggest};
use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};
use serde::{Deserialize, Deserializer, forward_to_deserialize_any};

use super::{Name, Node, Shape};
use crate::{Problem, Span};

const NODE: &str = "$node";

thread_local! {
    /// serde has no way to pass a whole node to a visitor, so it is handed over here.
    static HANDED_OVER: Cell<Option<Node>> = const { Cell::new(None) };
}

/// Reads `node` as a `T`, and adds what is wrong with it to `problems`.
pub fn read<T: DeserializeOwned>(node: &Node, problems: &mut Vec<Problem>) -> Option<T> {
    let found = RefCell::new(Vec::new());
    let result = Reader { node, problems: &found }.read(std::marker::PhantomData::<T>);
    problems.append(&mut found.into_inner());
    let place = |error: Error| Problem::error(error.span.unwrap_or(node.span), error.message);
    result.map_err(|error| problems.push(place(error))).ok()
}

/// An error from a `Deserialize` impl, as `what is wrong; the remedy`.
pub fn refuse<E: de::Error>(message: impl fmt::Display) -> E {
    E::custom(message)
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Error {
    message: String,
    span: Option<Span>,
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), span: None }
    }

    fn missing_field(field: &'static str) -> Self {
        refuse(format!("`{field}` is missing; add `{field}:` here"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        refuse(format!("`{name}` is not a choice here; {}", suggest(name, known)))
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(NODE, de::IgnoredAny)?;
        HANDED_OVER.take().ok_or_else(|| refuse("definitions are read from YAML only"))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    problems: &'a RefCell<Vec<Problem>>,
}

impl Reader<'_> {
    fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|e| Error { span: e.span.or(Some(self.node.span)), ..e })
    }

    fn expected(self, what: &str) -> Error {
        refuse(format!("found {} here; write {what}", self.node.describe()))
    }

    fn visit_entries<'de, V: Visitor<'de>>(self, entries: Vec<(Name, Node)>, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_map(Entries { entries: entries.into_iter(), value: None, problems: self.problems })
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_str(self.node.text().ok_or_else(|| self.expected("text"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.node.to_value() {
            Value::Bool(value) => visitor.visit_bool(value),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.node.text().and_then(|text| text.replace('_', "").parse().ok());
        visitor.visit_u64(number.ok_or_else(|| self.expected("a whole number, 0 or more"))?)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let number = self.node.text().and_then(|text| text.parse().ok()).filter(|n: &f64| n.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.expected("a number"))?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.node.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Error> {
        if name != NODE {
            return visitor.visit_newtype_struct(self);
        }
        HANDED_OVER.set(Some(self.node.clone()));
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &*self.node.shape {
            _ if self.node.is_null() => &[],
            Shape::List(items) => items.as_slice(),
            Shape::Scalar { .. } => std::slice::from_ref(self.node),
            Shape::Map(_) => return Err(self.expected("a list, with `- ` before each item")),
        };
        visitor.visit_seq(Items { items: items.iter(), problems: self.problems })
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let entries = self.node.entries().ok_or_else(|| self.expected("`name: value` pairs"))?;
        self.visit_entries(entries.to_vec(), visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        // The short form gives the first field alone, and `{ env: NAME }` may stand for that.
        let is_setting = |given: &&[(Name, Node)]| {
            self.node.get("env").is_some() && !given.iter().any(|entry| fields.contains(&&*entry.0))
        };
        let Some(given) = self.node.entries().filter(|given| !is_setting(given)) else {
            let main = Name { text: fields[0].into(), span: self.node.span };
            return self.visit_entries(vec![(main, self.node.clone())], visitor);
        };
        let mut entries: Vec<(Name, Node)> = Vec::new();
        for (key, value) in given {
            let mut key = key.clone();
            if !fields.contains(&key.text.as_str()) {
                let message =
                    format!("unknown key `{key}`; {}", suggest(&key, fields.iter().filter(|field| **field != "_")));
                self.problems.borrow_mut().push(Problem::error(key.span, message));
                // Reading on as if it were spelt right keeps one slip from making many errors.
                let taken = |field: &str| self.node.get(field).is_some() || entries.iter().any(|e| e.0.text == field);
                let Some(meant) = closest(&key, fields).filter(|field| !taken(field)) else { continue };
                key.text = (*meant).into();
            }
            entries.push((key, value.clone()));
        }
        self.visit_entries(entries, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let text = self.node.text().ok_or_else(|| self.expected(&choices.join(" or ")))?;
        visitor.visit_enum(text.into_deserializer())
    }

    forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 u16 f32 char str string bytes byte_buf unit unit_struct tuple tuple_struct
        identifier ignored_any
    }
}

struct Items<'a> {
    items: std::slice::Iter<'a, Node>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.items.next().map(|node| Reader { node, problems: self.problems }.read(seed)).transpose()
    }
}

struct Entries<'a> {
    entries: std::vec::IntoIter<(Name, Node)>,
    value: Option<Node>,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.entries.next() else { return Ok(None) };
        // An empty value has no text of its own to point at.
        self.value = Some(if value.is_null() { Node { span: key.span, ..value } } else { value });
        let node = Node::new(key.span, Shape::Scalar { text: key.text, plain: false });
        Reader { node: &node, problems: self.problems }.read(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        let node = self.value.take().expect("serde asks for a key before its value");
        Reader { node: &node, problems: self.problems }.read(seed)
    }
}
