//! The code graph.

use crate::sql::Schema;

pub(crate) const SCHEMA: Schema = crate::schema!("graph": "0001_graph");
