//! How a topic is named, in code and in spans alike, so that the two meet.

/// The system in which a topic may be an exchange with a routing key.
pub const RABBITMQ: &str = "rabbitmq";

/// A variable whose name has only these words, and the broker's, may mean another destination in each service.
const GENERIC_WORDS: &[&str] = &[
    "ARN", "AWS", "EXCHANGE", "IN", "INPUT", "NAME", "OUT", "OUTPUT", "QUEUE", "SUBJECT", "TOPIC", "TOPICS",
    "URL",
];

/// The topic of messages that are sent to an exchange with a routing key, which may be empty.
pub fn keyed(exchange: &str, key: &str) -> String {
    if key.is_empty() { exchange.to_owned() } else { format!("{exchange}:{key}") }
}

/// A queue's URL, its ARN or its path in a cloud project ends with its name. Any other text is a name already.
pub fn name_in_address(text: &str) -> &str {
    let is_address = text.contains("://") || ["arn:", "projects/"].iter().any(|it| text.starts_with(it));
    if is_address { text.rsplit(['/', ':']).next().unwrap_or(text) } else { text }
}

/// The words that tell one variable's destination from another's: `EXPORTS` in `EXPORTS_SQS_QUEUE_URL`.
pub fn telling_words<'a>(variable: &'a str, system: &'a str) -> impl Iterator<Item = &'a str> {
    let names_broker = |word: &str| system.split(['_', '.', '-']).any(|it| it.eq_ignore_ascii_case(word));
    variable.split('_').filter(move |word| !GENERIC_WORDS.contains(word) && !names_broker(word))
}
