//! What a rule can say of the code that it selects.
//!
//! Actions come in *families*, each an enum in a file of its own. A new primitive is a variant of one, and an
//! arm in that family's part of the matcher: reading it, its errors and its schema follow. An argument that is
//! not an `Option` is required.

pub(crate) mod around;
pub(crate) mod callbacks;
pub(crate) mod data;
pub(crate) mod events;
pub(crate) mod inject;
pub(crate) mod operations;
pub(crate) mod remote;
pub(crate) mod routes;
pub(crate) mod settings;
pub(crate) mod templates;
pub(crate) mod testing;
pub(crate) mod work;

use schemars::SchemaGenerator;
use serde::Deserialize;
use strum::VariantNames;
use toml::de::{Error, ValueDeserializer};

trait Family {
    /// The keys that can select code for it. A rule has exactly one of them, but `subtype_of` may also
    /// narrow a `call`.
    fn selector_keys(&self) -> &'static [&'static str];

    /// Whether every rule of this kind that selects a call applies, and not only the closest.
    fn adds_up(&self) -> bool {
        false
    }
}

macro_rules! families {
    ($($family:ident($actions:ty),)*) => {
        #[derive(Debug)]
        pub(crate) enum Action {
            $($family($actions),)*
        }

        impl Action {
            /// The name of every kind of rule.
            pub fn kinds() -> impl Iterator<Item = &'static str> {
                [$(<$actions>::VARIANTS),*].into_iter().flatten().copied()
            }

            /// Reads `{ kind = { keys } }`. `None` if no family has that kind.
            pub fn read(kind: &str, table: ValueDeserializer<'_>) -> Option<Result<Self, Error>> {
                $(if <$actions>::VARIANTS.contains(&kind) {
                    return Some(<$actions>::deserialize(table).map(Self::$family));
                })*
                None
            }

            /// Adds each family's schema to the generator's definitions, and returns their names.
            pub fn define(generator: &mut SchemaGenerator) -> Vec<String> {
                $(generator.subschema_for::<$actions>();)*
                vec![$(<$actions as schemars::JsonSchema>::schema_name().into_owned()),*]
            }

            fn family(&self) -> &dyn Family {
                match self {
                    $(Self::$family(action) => action,)*
                }
            }
        }
    };
}

families! {
    Around(around::AroundAction),
    Callbacks(callbacks::CallbackAction),
    Operations(operations::OperationAction),
    Events(events::EventAction),
    Inject(inject::InjectAction),
    Data(data::DataAction),
    Remote(remote::RemoteAction),
    Routes(routes::RouteAction),
    Settings(settings::SettingAction),
    Templates(templates::TemplateAction),
    Testing(testing::TestingAction),
    Work(work::WorkAction),
}

impl Action {
    pub fn selector_keys(&self) -> &'static [&'static str] {
        self.family().selector_keys()
    }

    pub fn adds_up(&self) -> bool {
        self.family().adds_up()
    }
}
