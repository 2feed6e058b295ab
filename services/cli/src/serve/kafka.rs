//! `serve --kafka`. The options exist in every build, so that one without the feature can say so.

#[cfg(feature = "kafka")]
mod consumer;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use blastline_engine::Error;
use blastline_engine::traces::Intake;
use tokio_util::sync::CancellationToken;

/// With these, no offset is committed before its spans are stored.
const FIXED: [(&str, &str); 2] = [("enable.auto.offset.store", "false"), ("enable.auto.commit", "true")];
const DEFAULTS: [(&str, &str); 4] = [
    ("client.id", "blastline"),
    ("auto.offset.reset", "earliest"),
    ("auto.commit.interval.ms", "1000"),
    // The Collector may create the topic only after we have started.
    ("topic.metadata.refresh.interval.ms", "10000"),
];
/// The client refuses this under `group.protocol=consumer`, where the broker assigns partitions.
const CLASSIC_DEFAULT: (&str, &str) = ("partition.assignment.strategy", "cooperative-sticky");

type Properties = Vec<(String, String)>;

#[derive(clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct KafkaArguments {
    /// Also consume the Collector's Kafka exporter (otlp_proto) from these brokers, separated by commas
    #[arg(long, env = "BLASTLINE_KAFKA", value_name = "HOST:PORT")]
    kafka: Option<String>,
    /// The topic that it writes to
    #[arg(long, env = "BLASTLINE_KAFKA_TOPIC", default_value = "otlp_spans", value_name = "NAME")]
    kafka_topic: String,
    /// The consumer group that the replicas share
    #[arg(long, env = "BLASTLINE_KAFKA_GROUP", default_value = "blastline", value_name = "NAME")]
    kafka_group: String,
    /// A file of librdkafka's KEY=VALUE properties, as for TLS and SASL
    #[arg(long, env = "BLASTLINE_KAFKA_CONFIG", value_name = "FILE")]
    kafka_config: Option<PathBuf>,
}

impl KafkaArguments {
    /// Checks the settings now. The future consumes until `stop` is cancelled, if there are brokers.
    pub fn consume(
        self,
        intake: Intake,
        stop: CancellationToken,
    ) -> Result<impl Future<Output = Result<()>> + use<>> {
        let mut consuming = None;
        if let Some(brokers) = self.kafka.filter(|brokers| !brokers.trim().is_empty()) {
            let given = self.kafka_config.as_deref().map(read_properties).transpose()?.unwrap_or_default();
            let mut properties = after_defaults(given);
            properties
                .extend([("bootstrap.servers", &*brokers), ("group.id", &*self.kafka_group)].map(owned));
            properties.extend(FIXED.map(owned));
            consuming = Some(consumer::start(properties, &self.kafka_topic, intake, stop)?);
        }
        Ok(async {
            match consuming {
                Some(consuming) => consuming.await,
                None => Ok(()),
            }
        })
    }
}

fn owned((key, value): (&str, &str)) -> (String, String) {
    (key.to_owned(), value.to_owned())
}

/// Of two properties with one key, the client takes the later.
fn after_defaults(given: Properties) -> Properties {
    let protocol = given.iter().rfind(|(key, _)| key == "group.protocol");
    let is_classic = protocol.is_none_or(|(_, name)| name.eq_ignore_ascii_case("classic"));
    DEFAULTS.into_iter().chain(is_classic.then_some(CLASSIC_DEFAULT)).map(owned).chain(given).collect()
}

/// No message repeats a line, which may hold a password.
fn read_properties(path: &Path) -> Result<Properties> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::unreadable(path, &cause))?;
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    let property = |(number, line): (u32, &str)| match line
        .split_once('=')
        .map(|(key, value)| (key.trim(), value.trim()))
    {
        Some((key, _)) if FIXED.iter().any(|fixed| fixed.0 == key) => {
            bail!("{}:{number}: {key} cannot be set, since spans could then be lost", path.display())
        }
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
        None => bail!("{}:{number}: expected KEY=VALUE", path.display()),
    };
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!'])).map(property).collect()
}

#[cfg(not(feature = "kafka"))]
mod consumer {
    use super::{CancellationToken, Intake, Properties, Result, bail};

    pub fn start(
        _: Properties,
        _: &str,
        _: Intake,
        _: CancellationToken,
    ) -> Result<std::future::Ready<Result<()>>> {
        bail!("this build has no Kafka client; use the image, or build with `--features kafka`")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_classic_protocol_gets_an_assignment_strategy() {
        let has_strategy = |protocols: &[&str]| {
            let given = protocols.iter().map(|&name| owned(("group.protocol", name))).collect();
            after_defaults(given).contains(&owned(CLASSIC_DEFAULT))
        };
        assert!(has_strategy(&[]) && has_strategy(&["classic"]));
        assert!(!has_strategy(&["consumer"]) && !has_strategy(&["classic", "consumer"]));
    }
}
