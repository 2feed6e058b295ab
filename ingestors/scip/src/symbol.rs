//! What a SCIP symbol's text says.

use std::rc::Rc;

use blastline_model::answers::Symbol;
use blastline_model::manifest::Ecosystem;
use rustc_hash::FxHashMap;
use scip::types::descriptor::Suffix;
use xxhash_rust::xxh3::xxh3_128;

/// Packages that come with a language, which no repository of the user's serves.
const STANDARD_LIBRARIES: &[&str] = &[
    "github.com/golang/go/src",
    "python-stdlib",
    "typescript",
    "@types/node",
    "core",
    "alloc",
    "std",
    "jdk",
];
/// The `scip` crate's parser takes time quadratic in a symbol's length.
const MAX_SYMBOL_BYTES: usize = 4096;
const MAX_CACHED: usize = 1 << 15;

/// A symbol's text, hashed, so that tables of them stay small.
pub(crate) type SymbolId = u128;

pub(crate) fn id(symbol: &str) -> SymbolId {
    xxh3_128(symbol.as_bytes())
}

pub(crate) fn is_local(symbol: &str) -> bool {
    symbol.starts_with("local ")
}

#[derive(Debug)]
pub(crate) struct Descriptor {
    pub name: String,
    pub disambiguator: String,
    pub suffix: Suffix,
}

impl Descriptor {
    fn is_namespace(&self) -> bool {
        matches!(self.suffix, Suffix::Namespace | Suffix::Package)
    }

    /// Whether it is something that the graph has a node for.
    pub fn is_definition(&self) -> bool {
        matches!(self.suffix, Suffix::Type | Suffix::Term | Suffix::Method | Suffix::Macro)
    }
}

/// A symbol that is not local.
#[derive(Debug)]
pub(crate) struct Global {
    manager: String,
    pub package: String,
    /// Never empty.
    descriptors: Vec<Descriptor>,
}

impl Global {
    fn parse(text: &str) -> Option<Self> {
        let mut symbol =
            (text.len() <= MAX_SYMBOL_BYTES).then(|| scip::symbol::parse_symbol(text).ok())??;
        let package = symbol.package.take().unwrap_or_default();
        let descriptor = |it: scip::types::Descriptor| Descriptor {
            suffix: it.suffix.enum_value_or_default(),
            name: it.name,
            disambiguator: it.disambiguator,
        };
        let descriptors: Vec<_> = symbol.descriptors.into_iter().map(descriptor).collect();
        (!descriptors.is_empty()).then_some(Self {
            manager: package.manager,
            package: package.name,
            descriptors,
        })
    }

    pub fn last(&self) -> &Descriptor {
        &self.descriptors[self.descriptors.len() - 1]
    }

    pub fn namespaces(&self) -> Vec<&str> {
        self.descriptors.iter().filter(|it| it.is_namespace()).map(|it| it.name.as_str()).collect()
    }

    /// Its name with its owners'. rust-analyzer's `impl#[Cart][Display]fmt().` gives `Cart`, `fmt`.
    pub fn path(&self) -> Vec<&str> {
        let own = self.descriptors.iter().filter(|it| it.is_definition()).map(|it| it.name.as_str());
        match self.implemented() {
            Some((subject, _)) => own.map(|name| if name == "impl" { subject } else { name }).collect(),
            None => own.collect(),
        }
    }

    /// For a member of a Rust `impl` block: the type's bare name, and the trait's if there is one.
    pub fn implemented(&self) -> Option<(&str, Option<&str>)> {
        let block = self.descriptors.iter().position(|it| it.name == "impl" && it.suffix == Suffix::Type)?;
        let parameters =
            self.descriptors[block + 1..].iter().take_while(|it| it.suffix == Suffix::TypeParameter);
        let mut names = parameters.filter_map(|it| it.name.split('<').next()?.rsplit([':', ' ', '&']).next());
        Some((names.next()?, names.next()))
    }

    /// How repositories name it to each other. The version is left out, as a user lags its provider,
    /// and so is an npm symbol's file, which is a built one for users and a source for the provider.
    pub fn shared_name(&self) -> Option<Symbol> {
        if self.package.is_empty()
            || !self.last().is_definition()
            || STANDARD_LIBRARIES.contains(&&*self.package)
        {
            return None;
        }
        let (package, namespaces) = (self.package.as_str(), self.namespaces());
        let (ecosystem, module) = match self.manager.as_str() {
            "gomod" => (Ecosystem::Go, namespaces.join("/")),
            "python" => (Ecosystem::Python, namespaces.join(".")),
            "maven" => (Ecosystem::Maven, namespaces.join(".")),
            "npm" => (Ecosystem::Npm, package.to_owned()),
            "cargo" => {
                (Ecosystem::Cargo, [&[&*package.replace('-', "_")], &namespaces[..]].concat().join("::"))
            }
            other => (other.parse().ok()?, [&[package], &namespaces[..]].concat().join("/")),
        };
        Some(Symbol { ecosystem, module, name: self.path().join(".") })
    }
}

/// Parses symbols, remembering recent ones.
#[derive(Default)]
pub(crate) struct Symbols(std::cell::RefCell<FxHashMap<SymbolId, Option<Rc<Global>>>>);

impl Symbols {
    /// `None` for a local or malformed symbol.
    pub fn global(&self, text: &str) -> Option<Rc<Global>> {
        if is_local(text) {
            return None;
        }
        let mut cache = self.0.borrow_mut();
        if cache.len() >= MAX_CACHED {
            cache.clear();
        }
        cache.entry(id(text)).or_insert_with(|| Global::parse(text).map(Rc::new)).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_and_providers_agree_on_a_shared_name() {
        let shared = |text| {
            Global::parse(text)?.shared_name().map(|it| format!("{} {} {}", it.ecosystem, it.module, it.name))
        };
        for (symbol, expected) in [
            ("scip-typescript npm @acme/money 2.0.0 src/`round.ts`/round.", Some("npm @acme/money round")),
            (
                "scip-typescript npm @acme/money 1.0.0 dist/`index.d.ts`/round().",
                Some("npm @acme/money round"),
            ),
            (
                "scip-go gomod example.com/m v1 `example.com/m/tax`/Table#Rate().",
                Some("go example.com/m/tax Table.Rate"),
            ),
            ("scip-python python money 1 `money.tax`/rate().", Some("python money.tax rate")),
            (
                "rust-analyzer cargo my-money 1 tax/impl#[`Table<T>`][Rated]rate().",
                Some("cargo my_money::tax Table.rate"),
            ),
            ("scip-ruby gem money 1 Money#round().", Some("gem money Money.round")),
            ("scip-python python money 1 `money.tax`/rate().(region)", None),
            ("scip-python python python-stdlib 3.11 os/getcwd().", None),
            ("not a symbol", None),
        ] {
            assert_eq!(shared(symbol).as_deref(), expected, "{symbol}");
        }
    }
}
