# What terraform-aws-modules/lambda/aws creates, as far as it decides a function's role and source.
# An input that the caller leaves out is null.

resource "aws_lambda_function" "this" {
  count         = var.create != false && var.create_function != false && var.create_layer != true ? 1 : 0
  function_name = var.function_name
  handler       = var.handler
  role          = var.create_role != false ? aws_iam_role.lambda[0].arn : var.lambda_role
  filename      = [var.source_path, var.local_existing_package, var.s3_existing_package]
  image_uri     = var.image_uri

  environment {
    variables = var.environment_variables
  }
}

resource "aws_s3_object" "lambda_package" {
  source = [var.source_path, var.local_existing_package]
}

resource "aws_iam_role" "lambda" {
  count = var.create_role != false ? 1 : 0
  name  = var.role_name != null ? var.role_name : var.function_name

  managed_policy_arns = [
    var.attach_policy == true ? var.policy : null,
    var.attach_policies == true ? var.policies : null,
  ]

  inline_policy {
    policy = [
      var.attach_policy_json == true ? var.policy_json : null,
      var.attach_policy_jsons == true ? var.policy_jsons : null,
      var.attach_policy_statements == true ? { statement = [for statement in var.policy_statements : statement] } : null,
    ]
  }
}

output "lambda_function_arn" { value = aws_lambda_function.this[0].arn }
output "lambda_function_arn_static" { value = aws_lambda_function.this[0].arn }
output "lambda_function_qualified_arn" { value = aws_lambda_function.this[0].qualified_arn }
output "lambda_function_name" { value = aws_lambda_function.this[0].function_name }
output "lambda_role_arn" { value = aws_iam_role.lambda[0].arn }
output "lambda_role_name" { value = aws_iam_role.lambda[0].name }
output "local_filename" { value = aws_s3_object.lambda_package.key }
output "s3_object" { value = aws_s3_object.lambda_package }
