//! Each question, with its answer and how that reads.

mod context;
mod files;
mod habits;
mod hierarchy;
mod importers;
mod path;
mod related;
mod search;
mod slice;
mod traffic;

pub use context::{Context, ContextFile, ContextItem, GetContext};
pub use files::{Connected, Cycle, DependencyGraph, FileDependency, GetDependencyGraph, ImportType};
pub use habits::{companions, hot_spots};
pub use hierarchy::{GetHierarchy, Hierarchy, Relative, Side};
pub use importers::{FindImporters, Importer, Importers};
pub use path::{FindPath, Path};
pub use related::{GetRelatedFiles, RelatedFile, RelatedFiles};
pub use search::{Hit, Meanings, Reading, SearchResults, SearchSymbols, Searched};
pub use slice::{GetSlice, Slice, SliceItem};
pub use traffic::{GetTraffic, RuntimeTraffic};
