//! The one place that chooses statuses and the shape of a failure.

use axum::Json;
use axum::extract::rejection::{BytesRejection, JsonRejection, PathRejection, QueryRejection};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use blastline_engine::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::OPENAPI_PATH;

/// The body of every failure.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ErrorBody {
    /// One line that names the cause.
    pub error: String,
    /// Targets to try in place of an unknown or ambiguous one.
    #[serde(default)]
    pub suggestions: Vec<String>,
}

#[derive(Debug)]
pub struct ApiError {
    status: StatusCode,
    body: ErrorBody,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, body: ErrorBody { error: message.into(), suggestions: Vec::new() } }
    }

    pub(crate) fn no_route() -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("no such route; see {OPENAPI_PATH}"))
    }

    pub(crate) fn wrong_method(method: &Method) -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            format!("this route does not take {method}; see {OPENAPI_PATH}"),
        )
    }

    /// The cause goes to the log, never to the client.
    fn hiding(status: StatusCode, message: &str, cause: &Error) -> Self {
        tracing::error!("{cause}");
        Self::new(status, message)
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let suggesting = |status, error, suggestions| Self { status, body: ErrorBody { error, suggestions } };
        match error {
            Error::Invalid(message) => Self::new(StatusCode::BAD_REQUEST, message),
            Error::NotFound { message, suggestions } => {
                suggesting(StatusCode::NOT_FOUND, message, suggestions)
            }
            Error::Ambiguous { message, suggestions } => {
                suggesting(StatusCode::CONFLICT, message, suggestions)
            }
            Error::Gone(message) => Self::new(StatusCode::GONE, message),
            Error::Busy(message) => Self::new(StatusCode::SERVICE_UNAVAILABLE, message),
            Error::Store(_) => {
                Self::hiding(StatusCode::SERVICE_UNAVAILABLE, "the store is unavailable; try again", &error)
            }
            Error::Failed(_) => Self::hiding(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the request failed; see the server's log",
                &error,
            ),
        }
    }
}

/// Turns `Failed to deserialize query string: window: CAUSE` into ``invalid `window`: CAUSE``.
fn plain(message: String) -> String {
    let Some((_, cause)) = message.strip_prefix("Failed to deserialize").and_then(|it| it.split_once(": "))
    else {
        return message;
    };
    match cause.split_once(": ") {
        Some((field, why)) if !field.contains(' ') && !why.starts_with("unknown field") => {
            format!("invalid `{field}`: {why}")
        }
        _ => cause.to_owned(),
    }
}

macro_rules! from_rejections {
    ($($rejection:ty),+) => {$(
        impl From<$rejection> for ApiError {
            fn from(rejection: $rejection) -> Self {
                let status = match rejection.status() {
                    StatusCode::UNPROCESSABLE_ENTITY => StatusCode::BAD_REQUEST,
                    status => status,
                };
                Self::new(status, plain(rejection.body_text()))
            }
        }
    )+};
}

from_rejections!(BytesRejection, JsonRejection, PathRejection, QueryRejection);

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(self.body)).into_response();
        response.headers_mut().extend(match self.status {
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, HeaderValue::from_static("5"))),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))),
            _ => None,
        });
        response
    }
}
