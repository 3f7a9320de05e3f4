//! The protocol as JSON Schema, under the file names that Codex uses.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use crate::{Answers, Approval, Event, Method, RequestId, ServerRequest, ToolCallResult};

pub(crate) struct Catalogue {
    files: BTreeMap<String, Schema>,
    requests: Vec<Schema>,
    request_types: SchemaGenerator,
}

#[derive(JsonSchema)]
#[schemars(rename = "ServerRequest")]
#[expect(dead_code, reason = "only its shape is needed")]
struct Asking {
    id: RequestId,
    #[schemars(flatten)]
    request: ServerRequest,
}

/// Each schema by its relative path. Each stands alone.
pub fn schemas() -> BTreeMap<String, Schema> {
    let mut catalogue = Catalogue { files: BTreeMap::new(), requests: Vec::new(), request_types: generator() };
    crate::method::describe_all(&mut catalogue);
    catalogue.add_type::<Approval>();
    catalogue.add_type::<Answers>();
    catalogue.add_type::<ToolCallResult>();
    catalogue.add_type::<crate::ElicitationAnswer>();
    let Catalogue { mut files, requests, mut request_types } = catalogue;
    let requests = json_schema!({
        "$schema": request_types.settings().meta_schema,
        "title": "ClientRequest",
        "oneOf": requests,
        "definitions": request_types.take_definitions(true),
    });
    files.insert("ClientRequest.json".into(), requests);
    files.insert("ServerRequest.json".into(), generator().into_root_schema_for::<Asking>());
    files.insert("ServerNotification.json".into(), generator().into_root_schema_for::<Event>());
    files
}

fn generator() -> SchemaGenerator {
    SchemaSettings::draft07().into_generator()
}

impl Catalogue {
    pub(crate) fn add_method<M: Method<Response: JsonSchema> + JsonSchema>(&mut self) {
        self.add_type::<M>();
        self.add_type::<M::Response>();
        self.add_request::<M>(M::NAME, &M::Response::schema_name());
    }

    fn add_request<P: JsonSchema>(&mut self, method: &str, result: &str) {
        let (id, params) = (self.request_types.subschema_for::<RequestId>(), self.request_types.subschema_for::<P>());
        self.requests.push(json_schema!({
            "description": format!("The result is v2/{result}.json."),
            "type": "object",
            "properties": {"id": id, "method": {"const": method}, "params": params},
            "required": ["id", "method"],
        }));
    }

    fn add_type<T: JsonSchema>(&mut self) {
        self.files.insert(format!("v2/{}.json", T::schema_name()), generator().into_root_schema_for::<T>());
    }
}
