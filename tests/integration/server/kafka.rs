//! Replicas behind the real Collector and a real Kafka broker.

use std::fs::File;
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};
use serde_json::json;

use super::cluster::{OwnPostgres, expect_exactly, metric, under_load, wait_for_more};
use crate::support::{Backend, Outcome, Sandbox, project_root};
use crate::traces::durability::deliver;
use crate::traces::exporters::{Collector, Program};
use crate::traces::seen::eventually;
use crate::traces::spans::{one_call, protobuf};

const TOPIC: &str = "otlp_spans";
const PARTITIONS: i32 = 6;
const PATIENCE: Duration = Duration::from_secs(120);
const STORED: &str = "kafka_messages_total";

struct Broker {
    _program: Program,
    address: String,
}

impl Broker {
    fn start(sandbox: &Sandbox) -> Self {
        let jars = project_root().join(".tools/kafka/lib");
        assert!(jars.exists(), "{} is missing; run tests/tools/install full/kafka", jars.display());
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [address, controller] = ports.map(|port| port.local_addr().unwrap().to_string());
        let settings = format!(
            "process.roles=broker,controller
             node.id=1
             listeners=PLAINTEXT://{address},CONTROLLER://{controller}
             controller.listener.names=CONTROLLER
             controller.quorum.voters=1@{controller}
             log.dirs=kafka-data
             num.partitions={PARTITIONS}
             offsets.topic.num.partitions=1
             offsets.topic.replication.factor=1
             group.initial.rebalance.delay.ms=0"
        );
        sandbox.write("broker.properties", settings);
        let java = |arguments: &str| {
            let mut command = Command::new("java");
            command.args(["-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp"]).arg(jars.join("*"));
            command.args(arguments.split(' ')).current_dir(sandbox.root());
            command
        };
        Outcome::of(&mut java(
            "kafka.tools.StorageTool format -t AAAAAAAAQACAAAAAAAAAAQ -c broker.properties",
        ))
        .success();
        let log = File::create(sandbox.root().join("broker.log")).unwrap();
        Self {
            _program: Program(java("kafka.Kafka broker.properties").stdout(log).spawn().unwrap()),
            address,
        }
    }

    fn client(&self) -> ClientConfig {
        ClientConfig::new().set("bootstrap.servers", &self.address).clone()
    }

    /// This also creates the topic.
    fn send(&self, payload: &[u8]) {
        let producer: BaseProducer = self.client().create().unwrap();
        producer.send(BaseRecord::<(), _>::to(TOPIC).payload(payload)).unwrap();
        producer.flush(PATIENCE).unwrap();
    }

    /// The messages in the topic, and how many of them the group has committed.
    fn progress(&self) -> (i64, i64) {
        let observer: BaseConsumer = self.client().set("group.id", "blastline").create().unwrap();
        let mut partitions = TopicPartitionList::new();
        partitions.add_partition_range(TOPIC, 0, PARTITIONS - 1);
        let offsets = observer.committed_offsets(partitions, PATIENCE).unwrap().to_topic_map();
        let committed = offsets.into_values().map(|it| if let Offset::Offset(at) = it { at } else { 0 });
        let ends =
            (0..PARTITIONS).map(|partition| observer.fetch_watermarks(TOPIC, partition, PATIENCE).unwrap().1);
        (ends.sum(), committed.sum())
    }
}

#[test]
#[ignore = "needs Kafka and the OpenTelemetry Collector"]
fn totals_are_exact_through_a_kill_a_database_crash_and_rebalances() {
    let mut postgres = OwnPostgres::start();
    let sandbox = postgres.sandbox();
    let broker = Broker::start(&sandbox);
    broker.send(b"\xff not a request");
    let exporter = json!({
        "brokers": [broker.address],
        "traces": {"topic": TOPIC, "encoding": "otlp_proto"},
        "partition_traces_by_id": true,
        "producer": {"compression": "zstd"},
        "sending_queue": {"enabled": false},
    });
    let collector = Collector::start(&sandbox, json!({"kafka": exporter}), &[]);
    sandbox.write("kafka.properties", "session.timeout.ms=6000\nheartbeat.interval.ms=1000\n");
    let replica = || sandbox.serve(&["--kafka", &broker.address, "--kafka-config", "kafka.properties"]);

    let first = replica();
    eventually(|| metric(&first, "otlp_invalid_total"), 1);
    let mut last = None;
    let send = |_, body: &[u8]| deliver(|| collector.url.clone(), body);
    let calls = under_load(send, || {
        let second = replica();
        wait_for_more(&second, STORED);
        wait_for_more(&first, STORED);

        drop(first);
        let third = replica();
        wait_for_more(&third, STORED);

        // This replica dies holding messages that it has read and could not store.
        postgres.crash(|| {
            std::thread::sleep(Duration::from_secs(4));
            let (written, committed) = broker.progress();
            assert!(committed < written);
            drop(second);
        });
        wait_for_more(&third, STORED);

        wait_for_more(last.insert(replica()), STORED);
        assert!(third.stop().success());
    });
    expect_exactly(&sandbox, calls);
    let lag = |(written, committed)| written - committed;
    eventually(|| lag(broker.progress()), 0i64);
    assert!(last.unwrap().stop().success());
    expect_exactly(&sandbox, calls);
    println!("{calls} calls");
}

#[test]
#[ignore = "needs Kafka"]
fn the_new_consumer_protocol_can_be_chosen() {
    let sandbox = Sandbox::new(Backend::Sqlite);
    let broker = Broker::start(&sandbox);
    broker.send(&protobuf(&one_call(1)));
    sandbox.write("kafka.properties", "group.protocol=consumer\n");
    let _replica = sandbox.serve(&["--kafka", &broker.address, "--kafka-config", "kafka.properties"]);
    expect_exactly(&sandbox, 1);
    eventually(|| broker.progress(), (1i64, 1i64));
}
