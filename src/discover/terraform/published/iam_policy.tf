# What the iam-policy module of terraform-aws-modules/iam/aws creates.

resource "aws_iam_policy" "policy" {
  name   = var.name
  policy = var.policy
}

output "arn" { value = aws_iam_policy.policy.arn }
output "id" { value = aws_iam_policy.policy.id }
output "policy" { value = aws_iam_policy.policy.policy }
