//! A schema as a page of Markdown, with each type written as TypeScript.

use std::fmt::Write;

use serde_json::Value;

pub(crate) fn protocol_reference(schema: &Value) -> String {
    let methods = |methods: &Value| {
        let row = |(name, method): (&String, &Value)| {
            let [params, result] = ["params", "result"].map(|part| written(&method[part], 0));
            let description = schema["$defs"][&params]["description"].as_str().unwrap_or_default().replace('\n', " ");
            format!("| `{name}` | `{params}` | `{}` | {description} |\n", result.replace('|', "\\|"))
        };
        format!(
            "| Method | Parameters | Result | Does |\n| --- | --- | --- | --- |\n{}",
            entries(methods).map(row).collect::<String>()
        )
    };
    let mut page = format!(
        "\n### Requests to the engine\n\n{}\n### Requests to a plugin\n\n{}\n### Types\n\n```ts\n",
        methods(&schema["methods"]),
        methods(&schema["editor"]["methods"])
    );
    for (name, definition) in entries(&schema["$defs"]) {
        writeln!(page, "{}type {name} = {};\n", comment(definition, 0), written(definition, 0)).unwrap();
    }
    page.replace(" \n", "\n").trim_end().to_owned() + "\n```\n\n"
}

pub(crate) fn settings_reference(schema: &Value) -> String {
    format!("\n```ts\ntype Settings = {};\n```\n\n", written(schema, 0).replace(" | null", "").replace(" \n", "\n"))
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn comment(schema: &Value, depth: usize) -> String {
    let lines = schema["description"].as_str().unwrap_or_default().lines();
    lines.map(|line| format!("{}// {line}\n", "  ".repeat(depth))).collect()
}

fn written(schema: &Value, depth: usize) -> String {
    let Some(options) = schema.get("oneOf").or(schema.get("anyOf")).and_then(Value::as_array) else {
        return plain(schema, depth);
    };
    if options.iter().all(|option| option.get("description").is_none() && option.get("properties").is_none()) {
        return options.iter().map(|option| written(option, depth)).collect::<Vec<_>>().join(" | ");
    }
    let option =
        |option| format!("\n{}{}| {}", comment(option, depth + 1), "  ".repeat(depth + 1), written(option, depth + 2));
    let union: String = options.iter().map(option).collect();
    if schema.get("properties").is_some() { format!("{} & ({union}\n)", plain(schema, depth)) } else { union }
}

fn plain(schema: &Value, depth: usize) -> String {
    if let Some(reference) = schema["$ref"].as_str() {
        return reference.trim_start_matches("#/$defs/").to_owned();
    }
    if let Some(values) = schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
    {
        return values.iter().map(Value::to_string).collect::<Vec<_>>().join(" | ");
    }
    let kind = |kind: &Value| match kind.as_str() {
        None => "unknown".to_owned(),
        Some("integer") => "number".to_owned(),
        Some("array") => format!("{}[]", written(&schema["items"], depth)),
        Some("object") if schema["additionalProperties"].is_object() => {
            format!("Record<string, {}>", written(&schema["additionalProperties"], depth))
        }
        Some("object") => fields(schema, depth),
        Some(other) => other.to_owned(),
    };
    schema["type"]
        .as_array()
        .map_or(std::slice::from_ref(&schema["type"]), Vec::as_slice)
        .iter()
        .map(kind)
        .collect::<Vec<_>>()
        .join(" | ")
}

fn fields(schema: &Value, depth: usize) -> String {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|required| required.contains(&name.into()));
    let field = |name: &String, field| {
        format!("{name}{}: {}", if is_required(name) { "" } else { "?" }, written(field, depth + 1))
    };
    let all = || entries(&schema["properties"]);
    if all().all(|(_, field)| field.get("description").is_none()) {
        return format!("{{ {} }}", all().map(|(name, schema)| field(name, schema)).collect::<Vec<_>>().join("; "))
            .replace("{  }", "{}");
    }
    let lines = all().map(|(name, schema)| {
        format!("{}{}{};\n", comment(schema, depth + 1), "  ".repeat(depth + 1), field(name, schema))
    });
    format!("{{\n{}{}}}", lines.collect::<String>(), "  ".repeat(depth))
}
