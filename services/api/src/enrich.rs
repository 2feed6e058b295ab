//! Uploads of SCIP indexes.

use blastline_engine::Engine;
use utoipa_axum::router::OpenApiRouter;

pub(crate) fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
}
