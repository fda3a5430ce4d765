//! What IAM actions and AWS-managed policies can do. Actions are compared in lower case, as IAM does.

use crate::analysis::libraries::wildcard_match;
use crate::base::vocabulary::Capability::{self, *};

const READ_VERBS: &[&str] =
    &["get", "list", "batchget", "query", "scan", "select", "partiqlselect", "conditioncheck", "search", "head"];

/// The first row whose service and verb fit decides. A verb is the start of an action's name.
#[rustfmt::skip]
const ROWS: &[(&[&str], &[&str], &[Capability])] = &[
    (&["dynamodb", "rds-data", "redshift", "redshift-data", "athena"], READ_VERBS, &[DatabaseRead]),
    (&["athena"], &["startquery", "stopquery"], &[DatabaseRead]),
    (&["dynamodb", "rds-data", "redshift", "redshift-data", "athena", "rds-db"], &[""], &[DatabaseRead, DatabaseWrite]),
    (&["s3"], READ_VERBS, &[FilesystemRead]),
    (&["s3"], &["put", "delete", "create", "replicate", "restore"], &[FilesystemWrite]),
    (&["ses"], &["send"], &[EmailSend]),
    (&["sns"], &["publish"], &[Messaging]),
    (&["sms-voice", "mobiletargeting"], &["send"], &[Messaging]),
    (&["sqs"], &["send", "receive"], &[QueueAccess]),
    (&["lambda"], &["invoke"], &[ToolCalling]),
    (&["states"], &["start"], &[ToolCalling]),
    (&["ssm"], &["sendcommand", "startsession"], &[ShellExecution]),
    (&["ecs"], &["executecommand"], &[ShellExecution]),
    (&["codecommit"], &["gitpush", "put", "create", "delete", "merge", "update"], &[SourceControl]),
    (&["bedrock"], &["retrieve"], &[VectorSearch]),
    (&["bedrock-agentcore"], &["invokecodeinterpreter"], &[CodeExecution]),
    (&["bedrock-agentcore"], &["startbrowsersession"], &[BrowserAutomation]),
    (CONTROL_PLANES, READ_VERBS, &[]),
    (&["iam"], &["passrole", "simulate", "generate", "createservicelinkedrole"], &[]),
    // Every function in a VPC needs these, to get its address.
    (&["ec2"], &["createnetworkinterface", "deletenetworkinterface", "attachnetworkinterface", "detachnetworkinterface", "assignprivateip", "unassignprivateip"], &[]),
    (&["cloudformation"], &["validate", "estimate", "detect"], &[]),
    (&["eks"], &["accesskubernetesapi"], &[]),
    (CONTROL_PLANES, &[""], &[CloudResourceAccess]),
];

const CONTROL_PLANES: &[&str] =
    &["iam", "ec2", "cloudformation", "ecs", "eks", "rds", "lambda", "autoscaling", "route53", "organizations"];

/// Real actions that stand for their rows, against which a wildcard or a denial is tried.
#[rustfmt::skip]
const SAMPLES: &[&str] = &[
    "dynamodb:getitem", "dynamodb:query", "dynamodb:putitem", "dynamodb:updateitem", "dynamodb:deleteitem",
    "dynamodb:batchgetitem", "dynamodb:batchwriteitem", "dynamodb:partiqlselect", "dynamodb:partiqlinsert",
    "rds-data:executestatement", "rds-db:connect", "redshift:getclustercredentials", "redshift:executequery",
    "redshift-data:executestatement", "athena:startqueryexecution", "athena:deletenamedquery",
    "s3:getobject", "s3:listbucket", "s3:putobject", "s3:deleteobject", "ses:sendemail", "sns:publish",
    "sms-voice:sendtextmessage", "mobiletargeting:sendmessages", "sqs:sendmessage", "lambda:invokefunction",
    "lambda:updatefunctioncode", "states:startexecution", "ssm:sendcommand", "ecs:executecommand", "ecs:runtask",
    "codecommit:gitpush", "codecommit:putfile", "bedrock:retrieve", "bedrock-agentcore:invokecodeinterpreter",
    "bedrock-agentcore:startbrowsersession", "iam:createrole", "iam:attachrolepolicy", "ec2:runinstances",
    "ec2:terminateinstances", "cloudformation:createstack", "eks:createcluster", "rds:rebootdbinstance",
    "autoscaling:setdesiredcapacity", "route53:changeresourcerecordsets", "organizations:createaccount",
    "sts:assumerole",
];

pub fn capabilities(action: &str) -> &'static [Capability] {
    let Some((service, name)) = action.split_once(':') else {
        return if action == "*" { &[CloudResourceAccess] } else { &[] };
    };
    let fits = |(services, verbs, _): &&(&[&str], &[&str], _)| {
        services.contains(&service) && verbs.iter().any(|verb| name.starts_with(verb))
    };
    ROWS.iter().find(fits).filter(|_| !name.starts_with("describe")).map_or(&[], |(.., capabilities)| capabilities)
}

/// Actions that together stand for all that a pattern allows.
pub fn expand(pattern: &str) -> Vec<String> {
    let pattern = &pattern.replace('?', "*");
    if pattern == "*" || pattern == "*:*" {
        return vec!["*".to_owned()];
    }
    let sampled: Vec<String> =
        SAMPLES.iter().filter(|sample| wildcard_match(pattern, sample)).map(|sample| (*sample).to_owned()).collect();
    let stem = pattern.trim_end_matches('*');
    if sampled.is_empty() && !stem.ends_with(':') && !stem.contains('*') { vec![stem.to_owned()] } else { sampled }
}

/// AWS-managed policies by the pattern of their names, each with the part of its actions that
/// decides reach.
#[rustfmt::skip]
const MANAGED: &[(&str, &[&str])] = &[
    ("AdministratorAccess", &["*"]),
    ("PowerUserAccess", &["*"]),
    ("ReadOnlyAccess", &["s3:Get*", "dynamodb:Get*"]),
    ("AmazonS3FullAccess", &["s3:*"]),
    ("AmazonS3ReadOnlyAccess", &["s3:Get*", "s3:List*"]),
    ("AWSLambdaExecute", &["s3:GetObject", "s3:PutObject"]),
    ("AmazonDynamoDBFullAccess*", &["dynamodb:*"]),
    ("AmazonDynamoDBReadOnlyAccess", &["dynamodb:GetItem", "dynamodb:Query", "dynamodb:Scan"]),
    ("AWSLambdaDynamoDBExecutionRole", &["dynamodb:GetRecords"]),
    ("AmazonRDSDataFullAccess", &["rds-data:ExecuteStatement"]),
    ("AmazonRDSFullAccess", &["rds:*"]),
    ("AmazonRedshiftFullAccess", &["redshift:*"]),
    ("AmazonRedshiftDataFullAccess", &["redshift-data:ExecuteStatement"]),
    ("AmazonAthenaFullAccess", &["athena:*"]),
    ("AmazonSESFullAccess", &["ses:*"]),
    ("AmazonSNSFullAccess", &["sns:*"]),
    ("AmazonSQSFullAccess", &["sqs:*"]),
    ("AWSLambdaSQSQueueExecutionRole", &["sqs:ReceiveMessage"]),
    ("AWSLambda*FullAccess", &["lambda:*"]),
    ("AWSLambdaRole", &["lambda:InvokeFunction"]),
    ("AWSStepFunctionsFullAccess", &["states:*"]),
    ("AmazonSSMFullAccess", &["ssm:*"]),
    ("AWSCodeCommitFullAccess", &["codecommit:*"]),
    ("AWSCodeCommitPowerUser", &["codecommit:GitPush"]),
    ("IAMFullAccess", &["iam:*"]),
    ("AmazonEC2FullAccess", &["ec2:*"]),
    ("AmazonVPCFullAccess", &["ec2:CreateVpc"]),
    ("AmazonECS_FullAccess", &["ecs:*"]),
    ("AmazonRoute53FullAccess", &["route53:*"]),
    ("AWSCloudFormationFullAccess", &["cloudformation:*"]),
    ("AmazonBedrockFullAccess", &["bedrock:*"]),
    ("BedrockAgentCoreFullAccess", &["bedrock-agentcore:*"]),
    ("AmazonTextractFullAccess", &["textract:*"]),
    ("CloudWatchLogsFullAccess", &["logs:*"]),
    ("CloudWatchFullAccess", &["cloudwatch:*", "logs:*", "sns:*"]),
    ("AWSLambda*ExecutionRole", &[]),
    ("AWSLambdaENIManagementAccess", &[]),
    ("CloudWatch*", &[]),
    ("AWSXray*", &[]),
    ("AWSXRay*", &[]),
    ("AmazonBedrock*", &[]),
    ("AmazonEC2ContainerRegistryPullOnly", &[]),
    ("SecurityAudit", &[]),
    ("ViewOnlyAccess", &[]),
    ("*ReadOnly*", &[]),
];

pub fn managed_policy(name: &str) -> Option<&'static [&'static str]> {
    MANAGED.iter().find(|(pattern, _)| wildcard_match(pattern, name)).map(|(_, actions)| *actions)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach(pattern: &str) -> Vec<Capability> {
        let all: std::collections::BTreeSet<_> =
            expand(pattern).iter().flat_map(|action| capabilities(action)).copied().collect();
        all.into_iter().collect()
    }

    #[test]
    fn wildcards_reach_what_their_actions_reach() {
        assert_eq!(reach("s3:*"), [FilesystemWrite, FilesystemRead]);
        assert_eq!(reach("s3:*object"), [FilesystemWrite, FilesystemRead]);
        assert_eq!(reach("s3:get*"), [FilesystemRead]);
        assert_eq!(reach("dynamodb:batch*"), [DatabaseWrite, DatabaseRead]);
        assert_eq!(reach("ec2:stop*"), [CloudResourceAccess]);
        assert_eq!(reach("*"), [CloudResourceAccess]);
    }

    #[test]
    fn plumbing_and_descriptions_reach_nothing() {
        for action in [
            "logs:*",
            "xray:put*",
            "bedrock:invokemodel",
            "iam:passrole",
            "ec2:describe*",
            "dynamodb:describetable",
            "ec2:createnetworkinterface",
            "iam:get*",
        ] {
            assert_eq!(reach(action), [], "{action}");
        }
    }
}
