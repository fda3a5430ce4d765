//! How Terraform's language is evaluated, seen through agents' names and symbols.

use crate::deployed::{level, symbols, tools, warnings};
use crate::support::{Project, findings_of};
use serde_json::Value;

fn agent_block(name: &str, settings: &str) -> String {
    format!("resource \"aws_bedrockagent_agent\" \"{name}\" {{\n{settings}\n}}\n")
}

fn scan(text: &str) -> Value {
    Project::new(&[("main.tf", text)]).scan(&[])
}

fn names(registry: &Value) -> Vec<&str> {
    registry["agents"].as_array().unwrap().iter().map(|agent| agent["display_name"].as_str().unwrap_or("?")).collect()
}

#[test]
fn expressions_have_the_values_that_terraform_gives_them() {
    let cases = [
        (r#""${upper("a")}-${1 + 2 * 3}-${!true || 2 >= 2}""#, "A-7-true"),
        (r#"format("%s-%03d-%[1]q", "a", 7)"#, r#"a-007-"a""#),
        (r#"join(",", formatlist("%s/%s", ["a", "b"], "c"))"#, "a/c,b/c"),
        (r#"replace(trimspace(" a1b22 "), "/[0-9]+/", "_")"#, "a_b_"),
        (r#"join("", [for k, v in { b = 2, a = 1 } : "${k}${v}" if v > 0])"#, "a1b2"),
        (r#"jsonencode({ for w in ["ab", "ac", "b"] : substr(w, 0, 1) => w... })"#, r#"{"a":["ab","ac"],"b":["b"]}"#),
        (r#""%{ for n in range(3) }%{ if n != 1 }${n}%{ else }-%{ endif }%{ endfor }""#, "0-2"),
        (r#"try({ a = 1 }.b, ["x"][3], "c")"#, "c"),
        (r#"coalesce(null, "", lookup({ a = "b" }, "z", "d"))"#, "d"),
        (r#"join("", flatten([["a"], [["b"]], concat(["c"], compact(["", "d"]))]))"#, "abcd"),
        (r#"join("", [{ n = "a" }, { n = "b" }][*].n)"#, "ab"),
        (r#"join("", keys(merge([{ a = 1 }, { b = 2 }]...)))"#, "ab"),
        (r#"join("", setsubtract(toset(["c", "a", "b", "a"]), ["b"]))"#, "ac"),
        (r#"element(split("/", "a/b/c"), 4)"#, "b"),
        (r#"yamldecode("a:\n  - b: deep").a[0].b"#, "deep"),
        (r#"can(regex("^z", "a")) ? "yes" : title("no way")"#, "No Way"),
        (r#"contains(["a"], "a") && length(setproduct([1, 2], [3, 4])) == 4 ? one(["x"]) : "y""#, "x"),
        (r#""${var.unset}-desk""#, "${var.unset}-desk"),
        (r#"var.unset ? "same" : "same""#, "same"),
        (r#"var.unset ? "one" : "other""#, "?"),
        ("uuid()", "?"),
    ];
    let blocks = cases
        .iter()
        .enumerate()
        .map(|(index, (expression, _))| agent_block(&format!("a{index:02}"), &format!("agent_name = {expression}")));
    assert_eq!(names(&scan(&blocks.collect::<String>())), cases.map(|(_, value)| value));
}

#[test]
fn variable_files_apply_in_terraforms_order() {
    let variables =
        ["a", "b", "c", "d"].map(|name| format!("variable \"{name}\" {{ default = \"default\" }}\n")).concat();
    let project = Project::new(&[
        ("main.tf", &(variables + &agent_block("x", r#"agent_name = "${var.a} ${var.b} ${var.c} ${var.d}""#))),
        ("terraform.tfvars", "b = \"plain\"\nc = \"plain\"\n"),
        ("a.auto.tfvars.json", r#"{"c": "auto"}"#),
        ("prod.tfvars", "d = \"prod\"\n"),
    ]);
    assert_eq!(names(&project.scan(&[])), ["default plain auto default"]);
}

#[test]
fn an_agent_that_only_a_named_variable_file_deploys_is_listed() {
    let project = Project::new(&[(
        "main.tf",
        &("variable \"on\" { default = false }\n".to_owned() + &agent_block("x", "count = var.on ? 1 : 0")),
    )]);
    assert_eq!(symbols(&project.scan(&[])), [""; 0]);
    project.write("stages/prod.tfvars", "on = true\n");
    assert_eq!(symbols(&project.scan(&[])), ["aws_bedrockagent_agent.x[0]"]);
}

#[test]
fn an_unknown_count_lists_the_agent_once_with_its_tools() {
    let group = "resource \"aws_bedrockagent_agent_action_group\" \"g\" {\n action_group_name = \"g\"\n agent_id = aws_bedrockagent_agent.x[0].id\n}\n";
    let registry = scan(&(agent_block("x", "count = var.copies") + &agent_block("none", "for_each = {}") + group));
    assert_eq!(symbols(&registry), ["aws_bedrockagent_agent.x"]);
    assert_eq!(tools(&registry["agents"][0]), ["g"]);
    assert!(warnings(&registry).contains("depends on var.copies"));
}

#[test]
fn unknown_tools_and_guardrails_are_reported_and_not_guessed() {
    let settings = "action_groups = var.groups\ndynamic \"guardrail_configuration\" {\n for_each = var.guarded ? [1] : []\n content { guardrail_identifier = \"g\" }\n}";
    let registry = scan(&agent_block("x", settings));
    let agent = &registry["agents"][0];
    assert_eq!((level(agent), &agent["tools_complete"]), ("indeterminate", &Value::Bool(false)));
    assert!(agent["controls"]["validation"].is_null() && findings_of(&registry, "IAC002").is_empty());
    assert!(warnings(&registry).contains("var.groups") && warnings(&registry).contains("var.guarded"));
}

#[test]
fn each_call_of_a_module_is_its_own_agent() {
    let call = |name: &str| {
        format!(
            "module \"desk\" {{\n source = \"../modules/desk\"\n for_each = toset([\"a\"])\n name = \"{name}-${{each.key}}\"\n}}\n"
        )
    };
    let module = "variable \"name\" {}\n".to_owned() + &agent_block("this", "agent_name = var.name");
    let registry = Project::new(&[
        ("dev/main.tf", &call("dev")),
        ("prod/main.tf", &call("prod")),
        ("modules/desk/main.tf", &module),
    ])
    .scan(&[]);
    let address = r#"module.desk["a"].aws_bedrockagent_agent.this"#;
    assert_eq!(symbols(&registry), [address, &format!("prod:{address}")]);
    assert_eq!(names(&registry), ["dev-a", "prod-a"]);
    assert_eq!(registry["agents"][1]["path"], "modules/desk/main.tf");
}

#[test]
fn sibling_folders_do_not_share_resources() {
    let group = "resource \"aws_bedrockagent_agent_action_group\" \"g\" { agent_id = aws_bedrockagent_agent.x.id }\n";
    let registry = Project::new(&[("a/main.tf", &agent_block("x", "")), ("b/main.tf", group)]).scan(&[]);
    assert_eq!(tools(&registry["agents"][0]), [""; 0]);
    assert!(warnings(&registry).contains("b/main.tf:1: aws_bedrockagent_agent_action_group.g belongs to"));
}

#[test]
fn overrides_opentofu_files_and_the_json_syntax_are_read() {
    let json = r#"{"locals": {"all": ["j"]}, "resource": [{"awscc_bedrock_agent": {"//": "note", "j": {"agent_name": "${local.all[0]}",
        "dynamic": {"action_groups": {"for_each": "${local.all}", "content": {"action_group_name": "${action_groups.value}"}}}}}}]}"#;
    let registry = Project::new(&[
        ("a.tf.json", json),
        ("a_override.tf", &agent_block("x", "agent_name = \"overridden\"")),
        ("main.tf", &agent_block("shadowed", "")),
        ("main.tofu", &agent_block("x", "agent_name = \"first\"")),
    ])
    .scan(&[]);
    assert_eq!(names(&registry), ["j", "overridden"]);
    assert_eq!(tools(&registry["agents"][0]), ["j"]);
}

#[test]
fn a_broken_block_is_reported_and_hides_no_other() {
    let project =
        Project::new(&[("main.tf", &(agent_block("broken", "agent_name = = 1") + &agent_block("whole", "")))]);
    let registry = project.scan(&[]);
    assert_eq!(symbols(&registry), ["aws_bedrockagent_agent.whole"]);
    assert_eq!(registry["degraded_files"][0], "main.tf");
    project.stoa(&["scan"]).says("line 2");
}

#[test]
fn cycles_and_huge_counts_end_with_a_warning() {
    let call = |folder: &str| format!("module \"m\" {{ source = \"../{folder}\" }}\n");
    let looping = "locals {\n a = local.b\n b = local.a\n}\n".to_owned() + &agent_block("x", "agent_name = local.a");
    let registry = Project::new(&[("a/main.tf", &(call("b") + &looping)), ("b/main.tf", &call("a"))]).scan(&[]);
    assert_eq!(symbols(&registry), ["aws_bedrockagent_agent.x"]);
    assert!(warnings(&registry).contains("break the cycle"));

    let registry = scan(&agent_block("x", "count = 1000000000"));
    assert_eq!(symbols(&registry).len(), 256);
    assert!(warnings(&registry).contains("only the first 256"));
}

#[test]
fn deep_and_exponential_values_end_and_keep_the_agent() {
    let chain = |step: &str, length: usize| {
        let locals = (1..=length).map(|at| format!("l{at} = {}\n", step.replace('@', &format!("local.l{}", at - 1))));
        format!("locals {{\nl0 = \"x\"\n{}}}\n", locals.collect::<String>())
            + &agent_block("x", &format!("agent_name = local.l{length}"))
    };
    let brackets =
        format!("locals {{\n a = {}1{}\n}}\n", "[".repeat(20_000), "]".repeat(20_000)) + &agent_block("x", "");
    for text in
        [chain("@", 5000), chain("[@, @]", 100), chain("\"${@}${@}\"", 100), chain("jsonencode(@)", 100), brackets]
    {
        assert_eq!(symbols(&scan(&text)), ["aws_bedrockagent_agent.x"]);
    }
}

/// A text of two megabytes, and a list of 100,000 numbers.
fn large_locals() -> String {
    let doublings: String = (0..17).map(|at| format!("t{} = \"${{local.t{at}}}${{local.t{at}}}\"\n", at + 1)).collect();
    let many = "flatten([for i in range(100): range(1000)])";
    format!("locals {{\nt0 = \"{}\"\n{doublings}text = local.t17\nmany = {many}\n}}\n", "a".repeat(16))
}

#[test]
fn a_large_value_is_not_copied_or_searched_without_end() {
    let constants = format!("[for i in local.many: [{}]]", "1,".repeat(20_000));
    let expressions = [
        r#"yamldecode("a: &a ${local.t14}\nb: [${join(",", [for i in local.many: "*a"])}]")"#,
        r#"format(join("", [for i in local.many: "%1[1]s"]), local.text)"#,
        r#"formatlist("%s%s", local.many, local.text)"#,
        r#"regexall(".*b|a", local.text)"#,
        r#"replace(local.text, "/.*b|a/", "")"#,
        "[for i in local.many: { (local.text) = 1 }]",
        "[for i in local.many: var.unset[local.text]]",
        "[for i in local.many: [for j in local.many: length(local.text)]]",
        &constants,
    ];
    for expression in expressions {
        let settings = format!("agent_name = \"desk\"\ndescription = {expression}");
        assert_eq!(names(&scan(&(large_locals() + &agent_block("x", &settings)))), ["desk"], "{expression}");
    }
}

#[test]
fn the_name_of_an_unknown_does_not_double() {
    let locals: String =
        (0..60).map(|at| format!("l{} = a.b[\"${{local.l{at}}}${{local.l{at}}}\"]\n", at + 1)).collect();
    let text = format!("resource \"a\" \"b\" {{}}\nlocals {{\nl0 = var.unset\n{locals}}}\n");
    let registry = scan(&(text + &agent_block("x", "agent_name = \"x${local.l60}\"")));
    assert!((2..2000).contains(&names(&registry)[0].len()));
}

#[test]
fn resources_that_share_a_large_value_do_not_crowd_out_the_agent() {
    for settings in ["count = 256\nname = local.text", "for_each = { (local.text) = 1 }"] {
        let blocks: String = (0..500).map(|at| format!("resource \"a\" \"b{at}\" {{\n{settings}\n}}\n")).collect();
        let registry = scan(&(large_locals() + &blocks + &agent_block("x", "agent_name = \"desk\"")));
        assert_eq!(names(&registry), ["desk"]);
        assert!(warnings(&registry).contains("too large or too deep"));
    }
}

#[cfg(unix)]
#[test]
fn no_path_leads_out_of_the_scanned_folder() {
    let project =
        Project::new(&[("outside/name.tftpl", "trespasser"), ("outside/main.tf", &agent_block("private", ""))]);
    project.write("repo/name.tftpl", "inside");
    std::os::unix::fs::symlink("../outside", project.path("repo/link")).unwrap();
    let mut text = agent_block("own", "agent_name = file(\"name.tftpl\")");
    for (at, folder) in ["../outside", "./link", project.path("outside").to_str().unwrap()].iter().enumerate() {
        text += &format!("module \"m{at}\" {{ source = \"{folder}\" }}\n");
        text += &agent_block(&format!("f{at}"), &format!("agent_name = file(\"{folder}/name.tftpl\")"));
        text += &agent_block(&format!("t{at}"), &format!("agent_name = templatefile(\"{folder}/name.tftpl\", {{}})"));
    }
    project.write("repo/main.tf", text);
    for settings in ["", "follow_symlinks = true"] {
        project.write("repo/stoa.toml", settings);
        project.stoa(&["scan", "repo", "--json", "-"]).exits(0).says("\"inside\"").never_says("trespasser");
    }
}

#[test]
fn a_module_that_cannot_be_read_is_mentioned() {
    let registry = scan(
        "module \"remote\" { source = \"example/bedrock/aws\" }\nmodule \"outside\" { source = \"../elsewhere\" }\nmodule \"vpc\" { source = \"example/vpc/aws\" }\n",
    );
    let said = warnings(&registry);
    assert!(
        said.contains("\"remote\" has a remote source")
            && said.contains("\"outside\" has a source")
            && !said.contains("vpc"),
        "{said}"
    );
}

#[test]
fn no_damage_to_a_file_makes_the_scan_fail() {
    let original = std::fs::read_to_string(crate::support::fixture("terraform/bedrock/main.tf")).unwrap();
    let words: Vec<&str> = original.split_inclusive([' ', '.', '(', '[']).collect();
    let (project, mut random) = (Project::new(&[]), fastrand::Rng::with_seed(5));
    for folder in 0..200 {
        let mut damaged = words.clone();
        for _ in 0..4 {
            damaged[random.usize(..words.len())] = words[random.usize(..words.len())];
        }
        project.write(&format!("{folder}/main.tf"), damaged.concat());
    }
    assert!(symbols(&project.scan(&[])).len() > 200);
}
