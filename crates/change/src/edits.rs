//! Which definitions differ between two versions of some files, and how.
//!
//! Invariant: a token belongs to the innermost definition around it, so an edit changes that one
//! alone, and a definition that is added or removed leaves its neighbours and its owner as they were.
//! A file yields no edit only if all that differs in it is known to be idle.

mod cosmetic;
mod detail;
mod imports;
mod keys;
mod order;
mod outline;
mod pairing;
mod routine;
mod signature;

pub use blastline_lang::contracts::Version;
use blastline_lang::tokens::Marks;
use blastline_model::report::Change;
use blastline_model::{NodeKind, paths};
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::cosmetic::Names;
pub use self::detail::{Detail, Manner, Part, details};
use self::imports::Imports;
pub use self::keys::{LostKey, reading_lines};
use self::outline::Definition;
use self::signature::Fit;
use crate::{Break, Edit};

/// A file on both sides. One that was added or removed lacks a version.
#[derive(Debug, Clone, Default)]
pub struct Versions {
    pub before: Option<Version>,
    pub after: Option<Version>,
    /// How each side uses names. Without them, no renaming of a local is known as one.
    pub names: [Names; 2],
    pub is_manifest: bool,
    /// Whether it is an OpenAPI document or a GraphQL schema.
    pub describes_api: bool,
}

/// The broken fields, values and RPCs of every language of contracts.
pub fn breaks(files: &[Versions]) -> Vec<Break> {
    let mut languages: Vec<_> =
        files.iter().filter_map(|it| Some(it.before.as_ref()?.tokens.meaning)).collect();
    languages.sort_by_key(|&it| std::ptr::from_ref(it));
    languages.dedup_by_key(|it| std::ptr::from_ref(*it));
    let found = languages.into_iter().filter_map(|language| {
        let side = |pick: fn(&Versions) -> &Option<Version>| {
            let versions = files.iter().enumerate().filter_map(|(at, it)| Some((at, pick(it).as_ref()?)));
            Vec::from_iter(versions.filter(|(_, it)| std::ptr::eq(it.tokens.meaning, language)))
        };
        Some(language.find_breaks?(&side(|it| &it.before), &side(|it| &it.after)))
    });
    let mut breaks: Vec<_> = found.flatten().collect();
    breaks.sort_by(|left, right| left.name.cmp(&right.name));
    breaks
}

impl Versions {
    /// Whether only comments and formatting differ.
    pub fn says_the_same(&self) -> bool {
        self.both().is_some_and(|(before, after)| before.path == after.path) && self.has_same_tokens()
    }

    fn both(&self) -> Option<(&Version, &Version)> {
        self.before.as_ref().zip(self.after.as_ref())
    }

    fn has_same_tokens(&self) -> bool {
        self.both().is_some_and(|(before, after)| before.tokens.tokens == after.tokens.tokens)
    }

    /// Whether the tokens differ in nothing but their order, imports aside.
    fn is_only_reordered(&self) -> bool {
        fn sorted(version: &Version) -> Vec<(&str, u32)> {
            let tokens = version.tokens.tokens.iter().filter(|it| !it.marks.contains(Marks::IMPORT));
            let mut tokens: Vec<_> = tokens.map(|it| (it.text.as_str(), it.layout)).collect();
            tokens.sort_unstable();
            tokens
        }
        self.both().is_some_and(|(before, after)| sorted(before) == sorted(after))
    }
}

/// Sorted by id.
pub fn edits(files: &[Versions]) -> Vec<Edit> {
    edits_and_lost_keys(files).0
}

/// No key has its readers yet.
pub fn edits_and_lost_keys(files: &[Versions]) -> (Vec<Edit>, Vec<LostKey>) {
    let side = |pick: fn(&Versions) -> &Option<Version>| -> Vec<_> {
        let versions = files.iter().enumerate().filter_map(|(at, it)| Some((at, pick(it).as_ref()?)));
        versions.flat_map(|(at, version)| outline::definitions(at, version)).collect()
    };
    let (mut before, mut after) = (side(|it| &it.before), side(|it| &it.after));
    let pairs = pairing::pair(&before, &after);
    let (kept_before, kept_after): (FxHashSet<_>, FxHashSet<_>) = pairs.iter().copied().unzip();
    outline::drop_lone_wrappers(&mut before, &kept_before);
    outline::drop_lone_wrappers(&mut after, &kept_after);

    let partners: FxHashMap<_, _> = pairs.iter().copied().collect();
    let fates = before.iter().enumerate().map(|(at, old)| (old, partners.get(&at).map(|&new| &after[new])));
    let lost_keys = keys::lost(&fates.collect::<Vec<_>>(), &after);

    let displaced = order::displaced(&before, &after, &pairs);
    let pairs: Vec<_> = pairs.into_iter().map(|(old, new)| (&before[old], &after[new])).collect();
    let moved = moved_names(&pairs);
    let surroundings: Vec<_> =
        files.iter().map(|it| (it.has_same_tokens(), Imports::new(it, &moved))).collect();
    let changed = pairs.iter().zip(displaced).filter_map(|(&(old, new), is_displaced)| {
        let (has_same_tokens, imports) = &surroundings[new.file];
        // Where lines break decides which definition has a token, so only the file can say that none differs.
        let may_differ = !has_same_tokens || old.file != new.file;
        let acts_otherwise = may_differ && is_displaced || imports.affect(new);
        let (mut edit, fit) = compare(old, new, may_differ && old.own != new.own, acts_otherwise)?;
        edit.is_cosmetic = edit.change == Change::Body
            && !acts_otherwise
            && old.file == new.file
            && cosmetic::is_cosmetic(old, new, &files[new.file].names);
        edit.is_routine = routine::is_routine(Some(old), new, &files[new.file]);
        Some(((edit, fit), old, new))
    });
    let mut changed: Vec<_> = changed.collect();
    let recounted = changed
        .iter()
        .filter(|((_, fit), ..)| *fit == Fit::OtherCount)
        .map(|(.., new)| new.node.name.clone());
    let recounted: FxHashSet<_> = recounted.collect();
    for ((edit, _), old, new) in &mut changed {
        edit.kept_calls = signature::kept_calls(&old.own, &new.own, &recounted);
    }

    let removed = before.iter().enumerate().filter(|(at, _)| !kept_before.contains(at));
    let removed = removed.map(|(_, old)| Edit::new(Change::Removed, Some(&old.node.id), None));
    let added = after.iter().enumerate().filter(|(at, _)| !kept_after.contains(at)).filter_map(|(_, new)| {
        let is_file = new.node.kind == NodeKind::File;
        // A new file is told by its definitions. Nothing that was there before depends on the file itself.
        let has_definitions = files[new.file].after.as_ref().is_some_and(|it| it.nodes.len() > 1);
        let is_routine = routine::is_routine(None, new, &files[new.file]);
        let edit =
            Edit { is_inert: is_file, is_routine, ..Edit::new(Change::Added, None, Some(&new.node.id)) };
        (!is_file || !has_definitions).then_some(edit)
    });
    let mut edits: Vec<_> =
        changed.into_iter().map(|((edit, _), ..)| edit).chain(removed).chain(added).collect();

    // What no definition accounts for is a change of the file.
    let edited: FxHashSet<_> = edits.iter().flat_map(|it| it.before.iter().chain(&it.after)).collect();
    let explained = before.iter().chain(&after).filter(|it| edited.contains(&it.node.id)).map(|it| it.file);
    let (explained, has_others): (FxHashSet<_>, _) = (explained.collect(), !edits.is_empty());
    for (old, new) in
        pairs.iter().filter(|(_, it)| it.node.kind == NodeKind::File && !explained.contains(&it.file))
    {
        let (imports, edit) =
            (&surroundings[new.file].1, Edit::new(Change::Body, Some(&old.node.id), Some(&new.node.id)));
        if !files[new.file].is_only_reordered() || imports.lost_some {
            edits.push(Edit { is_routine: files[new.file].is_manifest, ..edit });
        } else if imports.gained_some {
            // Most likely it passes on what the change adds elsewhere.
            edits.push(Edit { is_inert: has_others, ..edit });
        }
    }
    edits.sort_by(|left, right| left.id().cmp(right.id()));
    (edits, lost_keys)
}

/// The names by which code imports what has moved: its own, its file's and its folder's.
fn moved_names<'a>(pairs: &[(&Definition<'a>, &Definition<'a>)]) -> FxHashSet<&'a str> {
    let moved = pairs.iter().filter(|(old, new)| old.node.file != new.node.file).map(|(_, new)| new.node);
    let names = moved.flat_map(|node| match node.file.as_deref().filter(|_| node.kind == NodeKind::File) {
        Some(path) => [paths::stem(path), paths::file_name(paths::folder(path))],
        None => [node.name.as_str(); 2],
    });
    names.collect()
}

fn compare(
    old: &Definition<'_>,
    new: &Definition<'_>,
    is_reworded: bool,
    acts_otherwise: bool,
) -> Option<(Edit, Fit)> {
    let edit = |change| Edit::new(change, Some(&old.node.id), Some(&new.node.id));
    let is_file = new.node.kind == NodeKind::File;
    Some(if old.node.name != new.node.name && !is_file {
        (edit(Change::Renamed), Fit::Same)
    } else if is_reworded && signature::of(old) != signature::of(new) {
        let fit = signature::fit(old, new);
        (Edit { breaks_callers: fit != Fit::Same, ..edit(Change::Signature) }, fit)
    } else if is_reworded || acts_otherwise {
        (edit(Change::Body), Fit::Same)
    } else if old.node.id != new.node.id {
        (Edit { is_inert: true, ..edit(Change::Renamed) }, Fit::Same)
    } else {
        return None;
    })
}
