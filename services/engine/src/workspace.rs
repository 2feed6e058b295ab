//! Which repository a folder belongs to.

use std::path::{Path, PathBuf};

use crate::{CONFIG_FILE, STORE_FOLDER};

/// The nearest folder at or above `start` with a store, a configuration or a git repository; else `start`.
pub fn find_root(start: &Path) -> PathBuf {
    let is_root =
        |folder: &&Path| [STORE_FOLDER, CONFIG_FILE, ".git"].iter().any(|mark| folder.join(mark).exists());
    start.ancestors().find(is_root).unwrap_or(start).to_owned()
}
