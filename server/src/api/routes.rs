//! One table of routes gives both the router and its OpenAPI description.

use std::sync::Arc;

use axum::Router;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::App;
use crate::Refusal;

type Describe = fn(&mut SchemaGenerator) -> Schema;

#[derive(Default)]
pub struct Routes {
    router: Router<Arc<App>>,
    operations: Vec<Operation>,
}

pub struct Operation {
    method: Method,
    path: String,
    name: &'static str,
    summary: &'static str,
    query: Option<Describe>,
    /// A media type, and for JSON its schema.
    body: Option<(&'static str, Option<Describe>)>,
    replies: Vec<(u16, &'static str, Option<Describe>)>,
}

impl Routes {
    /// A path without a leading slash lies in a space.
    pub fn add<H: Handler<T, Arc<App>>, T: 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: H,
        summary: &'static str,
    ) -> &mut Operation {
        let path = if path.starts_with('/') { path.into() } else { format!("/api/v1/{{space}}/{path}") };
        let filter = MethodFilter::try_from(method.clone()).expect("a standard method");
        self.router = std::mem::take(&mut self.router).route(&path, on(filter, handler));
        let name = std::any::type_name::<H>().trim_start_matches("eddy_server::api::");
        self.operations.push_mut(Operation {
            method,
            path,
            name,
            summary,
            query: None,
            body: None,
            replies: Vec::new(),
        })
    }

    pub fn finish(self) -> (Router<Arc<App>>, impl Fn() -> Value + Send + Sync) {
        (self.router, move || document(&self.operations))
    }
}

impl Operation {
    pub fn query<T: JsonSchema>(&mut self) -> &mut Self {
        self.query = Some(T::json_schema);
        self
    }

    pub fn takes<T: JsonSchema>(&mut self) -> &mut Self {
        self.body = Some(("application/json", Some(SchemaGenerator::subschema_for::<T>)));
        self
    }

    pub fn takes_file(&mut self) -> &mut Self {
        self.body = Some(("application/octet-stream", None));
        self
    }

    pub fn gives<T: JsonSchema>(&mut self, status: u16) -> &mut Self {
        self.replies.push((status, "application/json", Some(SchemaGenerator::subschema_for::<T>)));
        self
    }

    pub fn gives_file(&mut self, media_type: &'static str) -> &mut Self {
        self.replies.push((200, media_type, None));
        self
    }

    fn describe(&self, schemas: &mut SchemaGenerator) -> Value {
        let in_path = self.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut parameters: Vec<Value> = in_path
            .map(|name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } }))
            .collect();
        let query = self.query.map(|describe| describe(schemas).to_value()).unwrap_or_default();
        for (name, schema) in query["properties"].as_object().into_iter().flatten() {
            let required = query["required"].as_array().is_some_and(|required| required.contains(&json!(name)));
            parameters.push(json!({ "name": name, "in": "query", "required": required, "schema": schema }));
        }
        if self.replies.iter().any(|reply| reply.0 == 202) && self.query.is_some() {
            parameters.push(json!({ "name": "Idempotency-Key", "in": "header", "description": "Makes a repeat harmless for 7 days.", "schema": { "type": "string" } }));
        }
        let mut content = |media_type: &str, schema: Option<Describe>| json!({ media_type: { "schema": schema.map_or(json!({}), |describe| describe(schemas).to_value()) } });
        let refused = content("application/problem+json", Some(SchemaGenerator::subschema_for::<Refusal>));
        let mut responses =
            Map::from_iter([("default".into(), json!({ "description": "Refused", "content": refused }))]);
        for (status, media_type, schema) in &self.replies {
            responses.insert(status.to_string(), json!({ "description": if *status == 202 { "On disk" } else { "Done" }, "content": content(media_type, *schema) }));
        }
        let mut operation = json!({ "operationId": self.name.replace("::", "_"), "summary": self.summary, "parameters": parameters, "responses": responses });
        if let Some((media_type, schema)) = self.body {
            operation["requestBody"] = json!({ "content": content(media_type, schema) });
        }
        if self.path.starts_with("/hooks")
            || self.path == "/healthz"
            || (self.path == "/api/v1/session" && self.method == Method::POST)
        {
            operation["security"] = json!([]);
        }
        operation
    }
}

fn document(operations: &[Operation]) -> Value {
    let mut schemas = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for operation in operations {
        paths[&operation.path][operation.method.as_str().to_lowercase()] = operation.describe(&mut schemas);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Eddy", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": { "schemas": schemas.take_definitions(true), "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}
