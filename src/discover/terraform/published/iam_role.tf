# What the iam-role (version 6) and iam-assumable-role (version 5) modules of
# terraform-aws-modules/iam/aws create. An input that the caller leaves out is null.

resource "aws_iam_role" "this" {
  name = var.name != null ? var.name : var.role_name

  managed_policy_arns = [
    try(values(var.policies), null),
    var.custom_role_policy_arns,
    var.attach_admin_policy == true ? "arn:aws:iam::aws:policy/AdministratorAccess" : null,
    var.attach_poweruser_policy == true ? "arn:aws:iam::aws:policy/PowerUserAccess" : null,
    var.attach_readonly_policy == true ? "arn:aws:iam::aws:policy/ReadOnlyAccess" : null,
  ]

  inline_policy {
    policy = [
      { statement = var.inline_policy_statements },
      var.create_inline_policy != true ? null : {
        statement                 = try(values(var.inline_policy_permissions), null)
        source_policy_documents   = var.source_inline_policy_documents
        override_policy_documents = var.override_inline_policy_documents
      },
    ]
  }
}

output "arn" { value = aws_iam_role.this.arn }
output "name" { value = aws_iam_role.this.name }
output "iam_role_arn" { value = aws_iam_role.this.arn }
output "iam_role_name" { value = aws_iam_role.this.name }
