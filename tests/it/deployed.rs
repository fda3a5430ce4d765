//! Reads the agents of a registry.

use serde_json::Value;

const HIGH_IMPACT: [&str; 11] = [
    "cloud_resource_access",
    "code_execution",
    "computer_control",
    "database_write",
    "email_send",
    "filesystem_write",
    "messaging",
    "payment_access",
    "service_write",
    "shell_execution",
    "source_control",
];

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// Sorted.
pub fn strings(list: &Value) -> Vec<&str> {
    let mut strings: Vec<&str> = items(list).iter().filter_map(Value::as_str).collect();
    strings.sort_unstable();
    strings
}

pub fn symbols(registry: &Value) -> Vec<&str> {
    items(&registry["agents"]).iter().filter_map(|agent| agent["symbol"].as_str()).collect()
}

#[track_caller]
pub fn agent<'a>(registry: &'a Value, symbol: &str) -> &'a Value {
    items(&registry["agents"])
        .iter()
        .find(|agent| agent["symbol"] == symbol)
        .unwrap_or_else(|| panic!("no {symbol} in {:?}", symbols(registry)))
}

/// Sorted.
pub fn tools(agent: &Value) -> Vec<&str> {
    let mut names: Vec<&str> = items(&agent["tools"]).iter().filter_map(|tool| tool["name"].as_str()).collect();
    names.sort_unstable();
    names
}

#[track_caller]
pub fn tool<'a>(agent: &'a Value, name: &str) -> &'a Value {
    items(&agent["tools"])
        .iter()
        .find(|tool| tool["name"] == name)
        .unwrap_or_else(|| panic!("no {name} in {:?}", tools(agent)))
}

/// Of an agent or of a tool.
pub fn high_impact(holder: &Value) -> Vec<&str> {
    strings(&holder["capabilities"]).into_iter().filter(|capability| HIGH_IMPACT.contains(capability)).collect()
}

pub fn level(agent: &Value) -> &str {
    agent["autonomy_level"]["level"].as_str().unwrap()
}

pub fn warnings(registry: &Value) -> String {
    strings(&registry["warnings"]).join("\n")
}
