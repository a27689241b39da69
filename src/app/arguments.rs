//! Named arguments in JSON, as MCP and A2A carry them, and the schema that they are checked against.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::config::unknown;
use crate::model::{Error, Result};
use crate::workflow::{Abilities, Definition, FileFlag, Interface, Limits, RosterOptions};

pub type Arguments = Map<String, Value>;

/// The plain part of JSON Schema that every model's API accepts: no references, and one type for each parameter.
#[derive(Default)]
pub struct Schema {
    properties: BTreeMap<String, Property>,
    required: Vec<String>,
}

#[derive(Serialize)]
struct Property {
    #[serde(rename = "type")]
    kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Box<Property>>,
    #[serde(rename = "enum", skip_serializing_if = "Option::is_none")]
    choices: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
}

#[derive(Clone, Copy, Serialize, strum::Display, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
enum Kind {
    Array,
    Boolean,
    Integer,
    Number,
    String,
}

impl Schema {
    pub fn of<T: JsonSchema>() -> Self {
        Self::default().and::<T>()
    }

    /// A workflow's own parameters, and the shared options that it takes.
    pub fn of_workflow(definition: &Definition, interface: &Interface) -> Self {
        let mut schema = Self::of::<Limits>().and::<Abilities>().and::<FileFlag>().and_generated(interface.schema);
        if let Some(subject) = definition.subject.map(|subject| subject.parameter().to_owned())
            && !schema.required.contains(&subject)
            // An issue can stand in for it.
            && !schema.has("issue")
        {
            schema.required.push(subject);
        }
        if definition.takes_roster { schema.and::<RosterOptions>() } else { schema }
    }

    /// Adds the fields of a struct.
    pub fn and<T: JsonSchema>(self) -> Self {
        self.and_generated(T::json_schema)
    }

    fn and_generated(mut self, generate: fn(&mut SchemaGenerator) -> schemars::Schema) -> Self {
        let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
        let generated = generate(&mut settings.into_generator()).to_value();
        for (name, property) in generated["properties"].as_object().into_iter().flatten() {
            self.properties.insert(name.clone(), Property::simplified(property));
        }
        let required = generated["required"].as_array().into_iter().flatten();
        self.required.extend(required.filter_map(Value::as_str).map(str::to_owned));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.properties.contains_key(name)
    }

    pub fn to_json(&self) -> Arguments {
        let schema = [
            ("type", json!("object")),
            ("properties", json!(self.properties)),
            ("required", json!(self.required)),
            ("additionalProperties", json!(false)),
        ];
        schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    /// The arguments as an object that serde can read. A null counts as left out.
    pub fn check(&self, arguments: &Arguments) -> Result<Value> {
        let mut checked = Arguments::new();
        for (name, value) in arguments {
            let value = self.coerce(name, value)?;
            if !value.is_null() {
                checked.insert(name.clone(), value);
            }
        }
        let is_missing = |name: &&String| checked.get(*name).is_none_or(|value| *value == json!([]));
        match self.required.iter().find(is_missing) {
            Some(name) => Err(Error::usage(format!("`{name}` is missing"))),
            None => Ok(checked.into()),
        }
    }

    /// One argument, in the type that its parameter has.
    pub fn coerce(&self, name: &str, value: &Value) -> Result<Value> {
        let property = self.properties.get(name).ok_or_else(|| unknown("parameter", name, self.properties.keys()))?;
        if value.is_null() {
            return Ok(Value::Null);
        }
        let kind = property.items.as_ref().map_or(property.kind, |items| items.kind);
        property
            .coerce(value)
            .ok_or_else(|| Error::usage(format!("invalid value for `{name}`: it must be of type {kind}")))
    }
}

impl Property {
    fn simplified(generated: &Value) -> Self {
        // An optional parameter has a list of types, with "null" last.
        let kind = generated["type"].as_str().or(generated["type"][0].as_str());
        Self {
            kind: kind.and_then(|kind| kind.parse().ok()).unwrap_or(Kind::String),
            items: generated.get("items").map(|items| Box::new(Self::simplified(items))),
            choices: generated["enum"].as_array().map(|all| all.iter().filter(|one| !one.is_null()).cloned().collect()),
            description: generated["description"].as_str().map(without_command_line_remarks),
        }
    }

    /// Models write 7 for "7" and the reverse, and one item for a list of one. A2A 1.0 has only floats.
    fn coerce(&self, value: &Value) -> Option<Value> {
        let text = || match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(number) => Some(number.to_string().trim_end_matches(".0").to_owned()),
            _ => None,
        };
        match self.kind {
            Kind::Array => {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                items.iter().map(|item| self.items.as_ref()?.coerce(item)).collect()
            }
            Kind::Boolean => value.as_bool().map(Value::from),
            Kind::Integer => text()?.parse::<i64>().ok().map(Value::from),
            Kind::Number => serde_json::Number::from_f64(text()?.parse().ok()?).map(Value::from),
            Kind::String => text().map(Value::from),
        }
    }
}

/// A field's comment is also its flag's help, which may go on to speak of stdin or of repeating the flag.
fn without_command_line_remarks(help: &str) -> String {
    help.split(", or - ").next().unwrap_or_default().replace("; may be repeated", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_declares_only_parameters_that_it_has() {
        for (definition, interface) in crate::workflow::public() {
            let schema = Schema::of_workflow(definition, interface);
            let fields = definition.remote.iter().flat_map(|remote| remote.fields).map(|field| field.name());
            for name in fields.chain(definition.subject.map(|subject| subject.parameter())) {
                assert!(schema.has(name), "{} has no parameter `{name}`", definition.name);
            }
        }
    }
}
