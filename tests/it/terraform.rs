//! Agents in Terraform: each platform, plans, and the rules on them.

use crate::deployed::{agent, high_impact, level, strings, symbols, tool, tools, warnings};
use crate::support::{Project, findings_of, fixture};
use serde_json::{Value, json};

const ORDERS: &str = r#"aws_bedrockagent_agent.desk["orders"]"#;
const FAQ: &str = r#"aws_bedrockagent_agent.desk["faq"]"#;
const LEAD: &str = "aws_bedrockagent_agent.lead";

fn rules_on(agent: &Value) -> Vec<&str> {
    let rules = agent["findings"].as_array().unwrap().iter().map(|finding| finding["rule_id"].as_str().unwrap());
    rules.filter(|rule| rule.starts_with("IAC")).collect()
}

#[test]
fn a_bedrock_agent_reaches_what_its_own_lambdas_and_their_roles_reach() {
    let registry = Project::from_fixture("terraform/bedrock").scan(&[]);
    assert_eq!(symbols(&registry), [FAQ, ORDERS, LEAD]);
    let [faq, orders, lead] = [FAQ, ORDERS, LEAD].map(|symbol| agent(&registry, symbol));
    assert_eq!(
        [&orders["name"], &orders["source"], &orders["platform"], &orders["confidence"]],
        ["shop-orders", "iac", "bedrock", "high"]
    );
    assert_eq!(orders["evidence"][0]["rule_id"], "AGENT_IAC_BEDROCK_AGENT");
    assert_eq!(tools(orders), ["cancel_order", "find_order"]);
    assert_eq!(tool(orders, "find_order")["params"], json!([{"name": "id", "type": "string"}]));
    assert_eq!(high_impact(orders), ["database_write"]);
    assert_eq!(high_impact(lead), ["email_send", "messaging"]);
    assert_eq!(strings(&faq["capabilities"]), ["vector_search"]);
    assert_eq!([level(faq), level(orders)], ["recommend_only", "unrestricted_autonomous"]);
    assert_eq!(lead["delegates_to"], json!([orders["id"]]));
    assert_eq!(warnings(&registry), "");
}

#[test]
fn a_handler_in_the_repository_is_the_tools_body() {
    let registry = Project::from_fixture("terraform/bedrock").scan(&[]);
    let orders = agent(&registry, ORDERS);
    assert_eq!(
        [&orders["discovery_tier"], &agent(&registry, FAQ)["discovery_tier"]],
        [&Value::Null, &json!("recognized")]
    );
    assert_eq!(high_impact(tool(orders, "cancel_order")), ["database_write"]);
    assert_eq!(strings(&tool(orders, "find_order")["capabilities"]), ["database_read"]);
}

#[test]
fn a_handlers_event_is_model_output() {
    let project = Project::from_fixture("terraform/bedrock");
    project.write(
        "functions/notices/app.py",
        "import os\n\n\ndef handle(event, context):\n    os.system(event['inputText'])\n",
    );
    let registry = project.scan(&[]);
    assert!(high_impact(agent(&registry, LEAD)).contains(&"shell_execution"));
    assert_eq!(findings_of(&registry, "AI002")[0]["path"], "functions/notices/app.py");
}

#[test]
fn rules_and_controls_stay_with_their_own_agent() {
    let registry = Project::from_fixture("terraform/bedrock").scan(&[]);
    assert_eq!(rules_on(agent(&registry, ORDERS)), [""; 0]);
    assert_eq!(rules_on(agent(&registry, FAQ)), ["IAC002"]);
    assert!(agent(&registry, ORDERS)["controls"]["validation"].is_object());
    assert!(agent(&registry, FAQ)["controls"]["validation"].is_null());
    let wide = findings_of(&registry, "IAC001");
    assert_eq!(wide.len(), 1);
    assert!(wide[0]["message"].as_str().unwrap().contains("ses:* through AmazonSESFullAccess"));
    assert!(rules_on(agent(&registry, LEAD)).contains(&"IAC001"));
}

fn outline(registry: &Value) -> Vec<Value> {
    let of_tools = |agent: &Value| -> Vec<Value> {
        tools(agent).into_iter().map(|name| json!([name, tool(agent, name)["capabilities"]])).collect()
    };
    let agents = registry["agents"].as_array().unwrap().iter();
    agents
        .map(|agent| {
            json!([
                agent["symbol"],
                agent["name"],
                agent["capabilities"],
                agent["delegated_capabilities"],
                level(agent),
                of_tools(agent),
                rules_on(agent).len()
            ])
        })
        .collect()
}

#[test]
fn a_plan_gives_the_same_agents_and_reach_as_its_files() {
    let project = Project::from_fixture("terraform/bedrock");
    let planned = project.scan(&["--tf-plan", fixture("terraform/bedrock-plan.json").to_str().unwrap()]);
    assert_eq!(outline(&planned), outline(&project.scan(&[])));
    let orders = agent(&planned, ORDERS);
    assert_eq!(orders["path"], "bedrock-plan.json");
    let evidence = orders["evidence"].as_array().unwrap();
    assert!(evidence.iter().all(|evidence| evidence["line"] == 1));
    assert!(evidence.iter().any(|evidence| evidence["rule_id"] == "IAC_PLAN_SOURCE"));
}

#[test]
fn a_plan_without_its_files_is_joined_by_its_references_and_says_what_it_lacks() {
    let registry = Project::new(&[]).scan(&["--tf-plan", fixture("terraform/bedrock-plan.json").to_str().unwrap()]);
    assert_eq!(symbols(&registry), [FAQ, ORDERS, LEAD]);
    assert_eq!(high_impact(agent(&registry, ORDERS)), ["database_write"]);
    assert_eq!(high_impact(agent(&registry, LEAD)), ["email_send"]);
    assert!(
        warnings(&registry)
            .contains("module.notices.aws_iam_role_policy.this.policy, which the plan knows only after apply")
    );
    assert!(
        warnings(&registry)
            .contains("does not say which resource module.orders.aws_bedrockagent_agent_action_group.this.agent_id")
    );
}

#[test]
fn a_state_is_joined_by_its_identifiers() {
    let resource = |kind: &str, name: &str, values: Value| json!({"address": format!("{kind}.{name}"), "mode": "managed", "type": kind, "name": name, "values": values});
    let policy =
        |action: &str| json!({"Statement": {"Effect": "Allow", "Action": action, "Resource": "*"}}).to_string();
    let function = "arn:aws:lambda:eu-west-1:1:function:files";
    let state = json!({"format_version": "1.0", "values": {"root_module": {"resources": [
        resource("aws_bedrockagent_agent", "a", json!({"agent_id": "A1"})),
        resource("aws_bedrockagent_agent_action_group", "g", json!({"agent_id": "A1", "action_group_name": "files", "action_group_executor": [{"lambda": format!("{function}:live")}]})),
        resource("aws_lambda_function", "f", json!({"arn": function, "function_name": "files", "role": "arn:aws:iam::1:role/app/files"})),
        resource("aws_iam_role", "files", json!({"name": "files", "arn": "arn:aws:iam::1:role/app/files"})),
        resource("aws_iam_role_policy", "own", json!({"role": "files", "policy": policy("s3:PutObject")})),
        resource("aws_iam_role_policy", "other", json!({"role": "other", "policy": policy("sns:Publish")})),
    ]}}});
    let registry = Project::new(&[("state.json", &state.to_string())]).scan(&["--tf-plan", "state.json"]);
    assert_eq!(high_impact(&registry["agents"][0]), ["filesystem_write"]);
}

#[test]
fn a_file_that_is_no_plan_is_refused_with_the_command_that_makes_one() {
    let project = Project::new(&[("cut.json", "{\n\"format_version\": "), ("other.json", "{}")]);
    project.stoa(&["scan", "--tf-plan", "cut.json"]).exits(2).says("cut.json:2").says("terraform show -json");
    project.stoa(&["scan", "--tf-plan", "other.json"]).exits(2).says("not a Terraform plan");
    project.stoa(&["scan", "--tf-plan", "absent.json"]).exits(2).says("absent.json");
}

#[test]
fn a_runtime_takes_the_tools_of_the_agent_in_its_source_and_follows_what_it_may_invoke() {
    let registry = Project::from_fixture("terraform/agentcore").scan(&[]);
    let (runtime, harness) = ("aws_bedrockagentcore_agent_runtime.assistant", "aws_bedrockagentcore_harness.analyst");
    assert_eq!(symbols(&registry), ["helper", runtime, harness]);
    assert_eq!(tools(agent(&registry, runtime)), ["save_note"]);
    assert_eq!(high_impact(agent(&registry, runtime)), ["email_send", "filesystem_write"]);
    assert_eq!(tools(agent(&registry, harness)), ["sandbox", "send_summary"]);
    assert_eq!(high_impact(agent(&registry, harness)), ["code_execution", "email_send"]);
    assert_eq!(warnings(&registry), "");
}

#[test]
fn databricks_grants_and_gateway_settings_belong_to_one_endpoint() {
    let registry = Project::from_fixture("terraform/databricks").scan(&[]);
    let [claims, drafts] =
        ["claims", "drafts"].map(|name| agent(&registry, &format!("databricks_model_serving.{name}")));
    assert_eq!(high_impact(claims), ["database_write"]);
    assert_eq!(level(claims), "bounded_autonomous");
    assert_eq!([rules_on(claims), rules_on(drafts)], [["IAC001"], ["IAC002"]]);
    assert!(
        ["validation", "rate_limit", "observability"]
            .iter()
            .all(|control| claims["controls"][control].is_object() && drafts["controls"][control].is_null())
    );
    assert_eq!([strings(&drafts["providers"]), strings(&drafts["capabilities"])], [vec!["openai"], vec![]]);
    assert!(!symbols(&registry).contains(&"databricks_model_serving.demand"));
    assert!(warnings(&registry).contains("classical model"));

    let front = agent(&registry, "databricks_supervisor_agent.front");
    assert_eq!(tools(front), ["figures", "reopen_claim"]);
    assert_eq!(strings(&front["delegated_capabilities"]), ["vector_search"]);
    assert_eq!(level(front), "indeterminate");
}

#[test]
fn google_agents_reach_what_their_service_accounts_are_granted() {
    let registry = Project::from_fixture("terraform/google").scan(&[]);
    let bookings = agent(&registry, "google_dialogflow_cx_agent.bookings");
    assert_eq!(tools(bookings), ["menu", "reserve"]);
    assert_eq!(high_impact(bookings), ["database_write"]);
    assert_eq!(strings(&bookings["integrations"]), ["bigquery", "gcp"]);
    assert_eq!(tool(bookings, "reserve")["resolved"], true);
    let planner = agent(&registry, "google_vertex_ai_reasoning_engine.planner");
    assert_eq!([high_impact(planner), rules_on(planner)], [["cloud_resource_access"], ["IAC001"]]);
    assert_eq!(
        strings(&agent(&registry, "google_discovery_engine_chat_engine.help")["capabilities"]),
        ["vector_search"]
    );
    let greeter = agent(&registry, "google_ces_agent.greeter");
    assert!(strings(&greeter["delegated_capabilities"]).contains(&"web_search"));
    assert_eq!(rules_on(greeter), [""; 0]);
}

#[test]
fn only_a_foundry_agent_among_azapi_resources_is_listed() {
    let text = r#"
resource "azapi_data_plane_resource" "guide" {
  type = "Microsoft.Foundry/agents@v1"
  name = "guide"
  body = { definition = { model = "gpt-4.1", tools = [{ type = "code_interpreter" }] } }
}
resource "azapi_data_plane_resource" "setting" {
  type = "Microsoft.AppConfiguration/configurationStores/keyValues@1.0"
}"#;
    let registry = Project::new(&[("main.tf", text)]).scan(&[]);
    assert_eq!(symbols(&registry), ["azapi_data_plane_resource.guide"]);
    assert_eq!(level(&registry["agents"][0]), "indeterminate");
}

#[test]
fn a_foundry_agent_has_no_tools_only_if_it_is_a_prompt_agent_that_lists_none() {
    for (definition, expected) in [
        (r#"{ kind = "prompt", model = "gpt-4.1" }"#, "recommend_only"),
        (r#"{ kind = "hosted", container_configuration = { image = "guide:1" } }"#, "indeterminate"),
        (r#"{ kind = "workflow", workflow = "steps" }"#, "indeterminate"),
        (r#"{ kind = var.kind, model = "gpt-4.1" }"#, "indeterminate"),
        ("var.definition", "indeterminate"),
    ] {
        let text = format!(
            "resource \"azapi_data_plane_resource\" \"guide\" {{\n  type = \"Microsoft.Foundry/agents@v1\"\n  \
             body = {{ definition = {definition} }}\n}}"
        );
        assert_eq!(level(&Project::new(&[("main.tf", &text)]).scan(&[])["agents"][0]), expected, "{definition}");
    }
}

#[test]
fn a_harness_has_its_built_in_tools_unless_they_are_left_out() {
    let both = ["file_operations", "shell"];
    for (allowed, expected) in [
        ("null", &both[..]),
        (r#"["*"]"#, &both),
        (r#"["@builtin"]"#, &both),
        ("var.allowed", &both),
        (r#"["@builtin/shell"]"#, &["shell"]),
        (r#"["file_*"]"#, &["file_operations"]),
        (r#"["@shell", "@git/*", "@*/status", "shellfish"]"#, &[]),
    ] {
        let text = format!("resource \"aws_bedrockagentcore_harness\" \"a\" {{\n  allowed_tools = {allowed}\n}}");
        assert_eq!(tools(&Project::new(&[("main.tf", &text)]).scan(&[])["agents"][0]), expected, "{allowed}");
    }
}

/// An `awscc` agent with one function, whose Lambda has the role `tool`.
fn with_role(policies: &str, function: &str) -> Value {
    let agent = format!(
        r#"
resource "awscc_bedrock_agent" "a" {{
  action_groups = [
    {{
      action_group_name     = "work"
      action_group_executor = {{ lambda = aws_lambda_function.tool.arn }}
      function_schema       = {{ functions = [{{ name = "act", {function} }}] }}
    }},
    {{ action_group_name = "off", action_group_state = "DISABLED", parent_action_group_signature = "AMAZON.CodeInterpreter" }},
  ]
}}
resource "aws_lambda_function" "tool" {{ role = aws_iam_role.tool.arn }}
resource "aws_iam_role" "tool" {{ name = "tool" }}
resource "aws_iam_role" "other" {{ name = "other" }}
"#
    );
    let policy = r#"{"Statement": [{"Effect": "Allow", "Action": "sns:Publish"}]}"#;
    Project::new(&[("agent.tf", &agent), ("iam.tf", policies), ("policy.json", policy)]).scan(&[])
}

fn inline(policy: &str) -> String {
    format!("resource \"aws_iam_role_policy\" \"p\" {{\n role = aws_iam_role.tool.id\n policy = {policy}\n}}\n")
}

#[test]
fn every_way_of_writing_and_attaching_a_policy_is_read() {
    let document = "data \"aws_iam_policy_document\" \"d\" {\n statement { actions = [\"sns:Publish\"] }\n}\n";
    let standalone = "resource \"aws_iam_policy\" \"p\" { policy = file(\"policy.json\") }\n";
    let ways = [
        inline(r#"jsonencode({ "Statement" : { "Effect" : "Allow", "Action" : "SNS:publish" } })"#),
        inline("<<-EOT\n  {\"Statement\": [{\"Action\": [\"sns:Pub*\"], \"Resource\": \"${aws_sns_topic.t.arn}\"}]}\n  EOT"),
        inline(r#"file("${path.module}/policy.json")"#),
        inline(r#"jsonencode({ Statement = concat([], var.unset ? [{ Action = "sns:Publish" }] : []) })"#),
        inline("data.aws_iam_policy_document.d.json") + document,
        inline("data.aws_iam_policy_document.all.minified_json") + document + "data \"aws_iam_policy_document\" \"all\" { source_policy_documents = [data.aws_iam_policy_document.d.json] }",
        standalone.to_owned() + "resource \"aws_iam_role_policy_attachment\" \"a\" {\n for_each = { p = aws_iam_policy.p.arn }\n role = \"tool\"\n policy_arn = each.value\n}",
        standalone.to_owned() + "resource \"aws_iam_policy_attachment\" \"a\" {\n roles = [aws_iam_role.other.name, aws_iam_role.tool.name]\n policy_arn = aws_iam_policy.p.arn\n}",
        "data \"aws_iam_policy\" \"m\" { name = \"AmazonSNSFullAccess\" }\nresource \"aws_iam_role_policy_attachment\" \"a\" {\n role = aws_iam_role.tool.name\n policy_arn = data.aws_iam_policy.m.arn\n}".to_owned(),
        "resource \"aws_iam_role_policy_attachments_exclusive\" \"a\" {\n role_name = aws_iam_role.tool.name\n policy_arns = [\"arn:${data.aws_partition.p.partition}:iam::aws:policy/AmazonSNSFullAccess\"]\n}".to_owned(),
    ];
    for way in ways {
        assert_eq!(high_impact(&with_role(&way, "")["agents"][0]), ["messaging"], "{way}");
    }
}

#[test]
fn denials_and_other_roles_grant_nothing() {
    let statements = |list: &str| inline(&format!("jsonencode({{ Statement = [{list}] }})"));
    let allow = r#"{ Action = "s3:*", Resource = "arn:aws:s3:::a/*" }"#;
    let denial = |rest: &str| {
        statements(&format!(r#"{allow}, {{ Effect = "Deny", Action = ["s3:Put*", "s3:Delete*"], {rest} }}"#))
    };
    for (policy, reach) in [
        (statements(r#"{ Effect = "Deny", Action = "*" }"#), &[][..]),
        (statements(allow).replace("role.tool", "role.other"), &[]),
        (denial(r#"Resource = "*""#), &[]),
        (denial(r#"Resource = "arn:aws:s3:::b/*""#), &["filesystem_write"]),
        (denial(r#"Resource = "*", Condition = { Bool = { "aws:SecureTransport" = false } }"#), &["filesystem_write"]),
    ] {
        assert_eq!(high_impact(&with_role(&policy, "")["agents"][0]), reach, "{policy}");
    }
}

#[test]
fn an_unknown_policy_is_reported_and_never_read_as_harmless() {
    let registry = with_role(&inline("var.policy"), "");
    assert!(warnings(&registry).contains("iam.tf:3: a policy depends on var.policy"));
    assert_eq!(level(&registry["agents"][0]), "indeterminate");
}

#[test]
fn require_confirmation_is_an_approval() {
    let policy = inline(r#"file("policy.json")"#);
    let levels = ["ENABLED", "DISABLED"].map(|state| {
        level(&with_role(&policy, &format!("require_confirmation = \"{state}\""))["agents"][0]).to_owned()
    });
    assert_eq!(levels, ["human_approved", "unrestricted_autonomous"]);
}

#[test]
fn with_iac_disabled_terraform_is_still_searched_for_passwords() {
    let project = Project::from_fixture("terraform/bedrock");
    project.write("stoa.toml", "[iac]\nenabled = false\n");
    project.write(
        "db.tf",
        format!("variable \"db_password\" {{\n  default = \"{}\"\n}}\n", ["Wren7", "Kettle3", "Dune"].join("-")),
    );
    let registry = project.scan(&[]);
    assert_eq!(symbols(&registry), [""; 0]);
    assert_eq!(findings_of(&registry, "SEC002")[0]["line"], 2);
}

#[test]
fn source_that_is_packaged_outside_terraform_is_joined_only_when_one_file_fits() {
    let runtime = |name: &str| format!("resource \"aws_bedrockagentcore_agent_runtime\" \"{name}\" {{}}\n");
    let source = std::fs::read_to_string(fixture("terraform/agentcore/assistant/main.py")).unwrap();
    let project = Project::new(&[("infra/main.tf", &runtime("one")), ("service/main.py", &source)]);
    let tools_of =
        |name: &str| tools(agent(&project.scan(&[]), &format!("aws_bedrockagentcore_agent_runtime.{name}"))).join(",");
    assert_eq!(tools_of("one"), "save_note");
    project.write("infra/other.tf", runtime("service"));
    assert_eq!([tools_of("one"), tools_of("service")], ["", "save_note"]);
}

#[test]
fn a_lambdas_source_is_found_however_it_is_packaged() {
    let handler = "import os\n\n\ndef handle(event, context):\n    os.system(event['inputText'])\n";
    let archive = |source: &str| format!("data \"archive_file\" \"z\" {{\n output_path = \"out.zip\"\n {source}\n}}\n");
    for (code, resources, is_joined) in [
        ("filename = \"out.zip\"", archive("source_file = \"work/index.py\""), true),
        ("filename = \"out.zip\"", archive("source {\n content = file(\"work/index.py\")\n }"), true),
        (
            "s3_key = aws_s3_object.o.key",
            archive("source_dir = \"work\"")
                + "resource \"aws_s3_object\" \"o\" { source = data.archive_file.z.output_path }",
            true,
        ),
        ("filename = \"build/work.zip\"", String::new(), true),
        ("s3_key = var.key", String::new(), false),
    ] {
        let text = format!(
            "resource \"awscc_bedrock_agent\" \"a\" {{\n action_groups = [{{ action_group_executor = {{ lambda = aws_lambda_function.f.arn }} }}]\n}}\n\
             resource \"aws_lambda_function\" \"f\" {{\n handler = \"index.handle\"\n {code}\n}}\n{resources}"
        );
        let registry = Project::new(&[
            ("main.tf", &text),
            ("work/index.py", handler),
            ("other/index.py", "def handle(event, context): ...\n"),
        ])
        .scan(&[]);
        assert_eq!(high_impact(&registry["agents"][0]) == ["shell_execution"], is_joined, "{text}");
    }
}

#[test]
fn a_plans_sensitive_variables_are_never_shown() {
    let secret = ["plum", "anvil", "kite"].join("");
    let agent = json!({"address": "awscc_bedrock_agent.a", "type": "awscc_bedrock_agent", "name": "a", "values": {}});
    let plan = json!({
        "format_version": "1.2",
        "variables": {"pin": {"value": secret}},
        "planned_values": {"root_module": {"resources": [agent]}},
        "configuration": {"root_module": {"variables": {"pin": {"sensitive": true}}}},
    });
    let project = Project::new(&[("plan.json", &plan.to_string())]);
    project.stoa(&["scan", "--tf-plan", "plan.json", "--json", "-"]).exits(0).says("IAC002").never_says(&secret);
}

#[test]
fn a_comment_suppresses_a_finding_on_a_resource() {
    let text = "# stoa: ignore[IAC002] internal\nresource \"awscc_bedrock_agent\" \"a\" {\n}\n";
    assert_eq!(findings_of(&Project::new(&[("main.tf", text)]).scan(&[]), "IAC002")[0]["suppressed"], true);
}
