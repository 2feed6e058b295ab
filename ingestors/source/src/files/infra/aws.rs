//! CloudFormation, SAM and the Serverless Framework, which all describe one kind of stack.

mod function;
mod serverless;
mod stack;
mod template;

pub(super) use serverless::read as read_serverless;
pub(super) use template::read as read_template;

/// Messaging systems, as OpenTelemetry names them.
pub(super) const SQS: &str = "aws_sqs";
pub(super) const SNS: &str = "aws.sns";
