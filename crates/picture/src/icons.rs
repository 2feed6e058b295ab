//! Shapes that tell things apart without colour. Each fills 14 units, about the origin.

use blastline_model::NodeKind;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Icon {
    #[default]
    Code,
    Origin,
    Endpoint,
    Entry,
    Test,
    Topic,
    Datastore,
    /// A file as a whole, such as a template.
    File,
    Setting,
    Infrastructure,
    Wrapper,
    Service,
    Group,
    Host,
    Folder,
    More,
}

impl Icon {
    pub fn of(kind: NodeKind) -> Self {
        match kind {
            NodeKind::Topic | NodeKind::Consumer => Self::Topic,
            NodeKind::Datastore | NodeKind::Table | NodeKind::Column | NodeKind::View => Self::Datastore,
            NodeKind::File => Self::File,
            NodeKind::Config | NodeKind::ConfigKey => Self::Setting,
            NodeKind::Resource | NodeKind::Workload | NodeKind::ProxyRule => Self::Infrastructure,
            kind if kind.is_operation() => Self::Endpoint,
            _ => Self::Code,
        }
    }

    /// Its class and its path.
    pub fn shape(self) -> (&'static str, &'static str) {
        match self {
            Self::Code => ("code", "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"),
            Self::Origin => (
                "origin",
                "M0-7 1.5-3.6 5-5 3.6-1.5 7 0 3.6 1.5 5 5 1.5 3.6 0 7-1.5 3.6-5 5-3.6 1.5-7 0-3.6-1.5-5-5-1.5-3.6z",
            ),
            Self::Endpoint => ("endpoint", "M0-5 5 0 0 5-5 0z"),
            Self::Entry => ("entry", "M-7 0H2M-1-3 2 0-1 3M1-5.5H6V5.5H1"),
            Self::Test => ("test", "M-5 0-1.5 4 5-4"),
            Self::Topic => ("topic", "M-6-4.5H6V4.5H-6zM-6-4.5 0 1 6-4.5"),
            Self::Datastore => {
                ("datastore", "M-5-4a5 2 0 1 0 10 0a5 2 0 1 0-10 0V4a5 2 0 0 0 10 0V-4M-5 0a5 2 0 0 0 10 0")
            }
            Self::File => ("file", "M-4.5-6H1.5L4.5-3V6H-4.5zM-2 0H2M-2 3H2"),
            Self::Setting => ("setting", "M-6-3H6M-6 3H6M-2-5.5V-.5M2 .5V5.5"),
            Self::Infrastructure => ("infrastructure", "M-6-5H6V5H-6zM-6 0H6M-3.5-2.5h1M-3.5 2.5h1"),
            Self::Wrapper => ("wrapper", "M-3-5.5H-6V5.5H-3M3-5.5H6V5.5H3M0-2 2 0 0 2-2 0z"),
            Self::Service => ("service", "M0-6 5.2-3V3L0 6-5.2 3V-3z"),
            Self::Group => ("group", "M0-6 6-3 0 0-6-3zM-6 0 0 3 6 0M-6 3 0 6 6 3"),
            Self::Host => ("host", "M-6 0a6 6 0 1 0 12 0a6 6 0 1 0-12 0H6M0-6c-4 3-4 9 0 12c4-3 4-9 0-12"),
            Self::Folder => ("folder", "M-6-5H-2L0-3H6V5H-6z"),
            Self::More => ("more", "M0-4v.1M0 0v.1M0 4v.1"),
        }
    }
}
