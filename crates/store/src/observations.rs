//! What traces have shown.

use crate::sql::Schema;

pub(crate) const SCHEMA: Schema = crate::schema!("observations": "0001_observations");
