//! Projects in Terraform.

use serde_json::{Value, json};

use super::{Files, repeated};

const BEDROCK: &str = r#"
resource "aws_iam_role" "role_#" {
  name = "role-#"
}
resource "aws_iam_role_policy" "policy_#" {
  role   = aws_iam_role.role_#.id
  policy = jsonencode({ Statement = [{ Effect = "Allow", Action = "s3:*", Resource = "*" }] })
}
resource "aws_bedrockagent_agent" "desk_#" {
  agent_name              = "desk-#"
  agent_resource_role_arn = aws_iam_role.role_#.arn
}
"#;

const FUNCTION: &str = r#"
resource "aws_bedrockagent_agent_action_group" "group_#" {
  agent_id          = aws_bedrockagent_agent.desk_#.agent_id
  action_group_name = "orders"
  action_group_executor {
    lambda = aws_lambda_function.orders_#.arn
  }
}
resource "aws_lambda_function" "orders_#" {
  function_name = "orders-#"
  handler       = "index.handle"
  s3_key        = "built-elsewhere.zip"
}
"#;

const ENDPOINT: &str = r#"
resource "databricks_model_serving" "desk_#" {
  name = "desk-#-agent"
}
resource "databricks_service_principal" "desk_#_sp" {
  display_name = "desk-#-sp"
}
resource "databricks_grant" "grant_#" {
  table      = "shop.orders.table_#"
  principal  = databricks_service_principal.desk_#_sp.application_id
  privileges = ["MODIFY"]
}
"#;

const RUNTIME: &str = r#"
resource "aws_bedrockagentcore_agent_runtime" "desk_#" {
  agent_runtime_name = "desk_#"
}
"#;

const RUNTIME_CODE: &str = "from bedrock_agentcore import BedrockAgentCoreApp\nfrom strands import Agent\n\n\
    app = BedrockAgentCoreApp()\ndesk = Agent()\n";

fn numbered(template: &str, number: usize) -> String {
    template.replace('#', &number.to_string())
}

/// A file for each number, so that none is too large to be read.
fn in_files(count: usize, template: &str) -> impl Iterator<Item = (String, String)> {
    (0..count).map(move |number| (format!("infra/desk_{number}.tf"), numbered(template, number)))
}

pub fn agents_in_a_file(count: usize) -> Files {
    vec![("main.tf".to_owned(), repeated(count, |number| numbered(BEDROCK, number)))]
}

pub fn endpoints(count: usize) -> Files {
    in_files(count, ENDPOINT).collect()
}

/// No setting says where a function's code is, so it is sought by name.
pub fn functions(count: usize) -> Files {
    let handler = "import os\n\ndef handle(event, context):\n    os.system(event[\"inputText\"])\n";
    let code = (0..count).map(|number| (format!("orders_{number}/index.py"), handler.to_owned()));
    in_files(count, &format!("{BEDROCK}{FUNCTION}")).chain(code).collect()
}

pub fn runtimes(count: usize) -> Files {
    let code = (0..count).map(|number| (format!("desk_{number}/main.py"), RUNTIME_CODE.to_owned()));
    in_files(count, RUNTIME).chain(code).collect()
}

/// Each pair is a block's name and an instance's key. An instance is an agent and its role, joined by a reference.
fn plan(instances: impl Iterator<Item = (String, String)>) -> Files {
    let (mut planned, mut changes, mut blocks) = (Vec::new(), Vec::new(), Vec::<Value>::new());
    for (name, key) in instances {
        let role = format!("aws_iam_role.{name}");
        let link = json!({"agent_resource_role_arn": {"references": [role]}});
        let is_first = key.is_empty() || key == "[0]";
        for (kind, unknown, expressions) in
            [("aws_iam_role", "arn", json!({})), ("aws_bedrockagent_agent", "agent_resource_role_arn", link)]
        {
            let address = format!("{kind}.{name}{key}");
            planned.push(json!({"address": address, "mode": "managed", "type": kind, "name": name, "values": {}}));
            changes.push(json!({"address": address, "change": {"after_unknown": {unknown: true}}}));
            blocks.extend(is_first.then(|| json!({"address": format!("{kind}.{name}"), "expressions": expressions})));
        }
    }
    let plan = json!({
        "format_version": "1.2",
        "planned_values": {"root_module": {"resources": planned}},
        "resource_changes": changes,
        "configuration": {"root_module": {"resources": blocks}},
    });
    vec![("plan.json".to_owned(), plan.to_string())]
}

pub fn planned_blocks(count: usize) -> Files {
    plan((0..count).map(|number| (format!("desk_{number}"), String::new())))
}

pub fn planned_instances(count: usize) -> Files {
    plan((0..count).map(|number| (format!("desk_{}", number / 10), format!("[{}]", number % 10))))
}
