//! Frameworks, as rows that the resolver matches against resolved calls and decorators.
//!
//! A row never matches by spelling alone: the callee must resolve to one of the framework's packages.

/// One library's rows.
pub struct Framework {
    pub name: &'static str,
    /// Imports that belong to it, each with whatever lies under it. `""` is for names that need none.
    pub packages: &'static [&'static str],
    pub rows: &'static [Row],
    /// The method through which an object handles requests or messages.
    pub handler_methods: &'static [&'static str],
    pub middleware_covers: Covers,
    /// Whether a router given as a route's handler sees the whole path, and not what follows the route's.
    pub handlers_see_whole_path: bool,
    /// What its router is called in a function that nothing is seen to call, such as a plugin.
    pub router_names: &'static [&'static str],
    /// Methods that run a function in which their receiver's members need no receiver.
    pub scope_functions: &'static [&'static str],
    /// The variable in which a module lists its routes.
    pub module_routes: &'static str,
    /// The variable in which a module lists, by dotted name, the middleware of its whole unit.
    pub module_middleware: &'static str,
    /// Rewrites one of its route patterns before the shared rules do.
    pub rewrite_path: Option<fn(&str) -> String>,
    pub file_routes: Option<FileRoutes>,
    pub stubs: Option<Stubs>,
    /// The functions through which strings are followed, by their bare names separated by spaces.
    pub text_functions: &'static [(&'static str, TextFunction)],
}

impl Framework {
    pub const DEFAULT: Self = Self {
        name: "",
        packages: &[],
        rows: &[],
        handler_methods: &[],
        middleware_covers: Covers::All,
        handlers_see_whole_path: false,
        router_names: &[],
        scope_functions: &[],
        module_routes: "",
        module_middleware: "",
        rewrite_path: None,
        file_routes: None,
        stubs: None,
        text_functions: &[],
    };
}

/// Which of a router's routes its middleware runs for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Covers {
    All,
    /// Those that are added after it.
    Later,
    Earlier,
}

/// What a call makes of strings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextFunction {
    /// Fills the `%s` or `{}` of its receiver, or else of its first argument, with the others.
    Format,
    /// Joins its receiver and arguments, or their items, with `/`.
    JoinPath,
    /// Takes a path and then, perhaps, the URL that it is relative to.
    PathThenBase,
    /// Makes a URL of the fields with these names: its host, and its path.
    HostAndPath([&'static str; 2]),
    /// Gives its first argument, or with none its receiver, in effect unchanged.
    Same,
    /// Gives its receiver in effect unchanged, whatever its arguments.
    Receiver,
    /// Gives its receiver, or else its argument.
    OrElse,
    /// Reads the setting that its first argument names, with its second as the default. As a
    /// field's decorator, it gives the field that setting.
    Setting,
    /// A member that is the empty string.
    Empty,
    /// Makes a list of its arguments.
    List,
}

pub struct Row {
    /// What is called, as patterns separated by spaces. In `A|B.x|y` the callee is `x` or `y`, straight
    /// after `A` or `B` in its chain. An empty owner is the package, and `*` is a call of the package itself.
    pub names: &'static str,
    pub action: Action,
}

pub const fn row(names: &'static str, action: Action) -> Row {
    Row { names, action }
}

/// Where a call holds something.
#[derive(Debug, Clone, Copy)]
pub struct Arg {
    pub place: Place,
    /// Its names, which come first: as a keyword, as a key of a record or struct among the arguments,
    /// or as a builder's method in an argument or in the call's own chain.
    pub keys: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Nowhere,
    At(usize),
    /// This one and all after it.
    From(usize),
    Last,
    /// The type arguments, and then all the others.
    Types,
}

impl Arg {
    pub const NONE: Self = Self::key(&[]);
    pub const LAST: Self = Self { place: Place::Last, keys: &[] };

    pub const TYPES: Self = Self { place: Place::Types, keys: &[] };

    pub const fn at(place: usize) -> Self {
        Self { place: Place::At(place), keys: &[] }
    }

    pub const fn from(place: usize) -> Self {
        Self { place: Place::From(place), keys: &[] }
    }

    pub const fn key(keys: &'static [&'static str]) -> Self {
        Self { place: Place::Nowhere, keys }
    }

    pub const fn or(self, keys: &'static [&'static str]) -> Self {
        Self { keys, ..self }
    }
}

/// How a call says which HTTP method it means.
#[derive(Debug, Clone, Copy)]
pub enum Verb {
    /// The callee's name holds it: `get`, `PostMapping`, `MapPut`, `getForObject`. Else any.
    InName,
    /// An argument does, and this stands in when it is absent.
    In(Arg, &'static str),
    /// Another call in the chain does, by its name or as `method(..)`. Else `GET`.
    InChain,
    Is(&'static str),
}

impl Verb {
    /// The argument that holds the method, if one does.
    pub const fn arg(self) -> Arg {
        if let Self::In(arg, _) = self { arg } else { Arg::NONE }
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Action {
    /// Makes a router that has no parent yet.
    Router {
        prefix: Arg,
        verb: Verb,
        middleware: Arg,
    },
    /// Makes a router inside the receiver. `body` is a function that is handed the new router.
    Group {
        prefix: Arg,
        middleware: Arg,
        body: Arg,
    },
    /// Hands `body` a router inside the receiver, and gives the receiver back.
    Include {
        prefix: Arg,
        body: Arg,
    },
    /// Adds a route to the receiver; with no receiver, the call is a router that holds only this
    /// route. Of the `handlers` the last handles and the others are middleware; a router among them
    /// is mounted. As a decorator, it routes to what it decorates.
    Route {
        verb: Verb,
        path: Arg,
        handlers: Arg,
        middleware: Arg,
    },
    /// Limits a route, a router, or the handler that it decorates, to some methods.
    Methods(Verb),
    /// Mounts the routers among `targets` on the receiver, and makes middleware of the rest. With
    /// `replaces`, a prefix given here stands instead of the router's own.
    Use {
        prefix: Arg,
        targets: Arg,
        replaces: bool,
    },
    /// Serves a router, making middleware of the functions that wrap it.
    Listen(Arg),
    /// Gives the router in `inner`, under a prefix.
    Wrap {
        prefix: Arg,
        inner: Arg,
    },
    /// Adds routes for a class's conventional methods. Each is its name, its HTTP method, its path's
    /// suffix, and the outside bases that supply it.
    Resource {
        path: Arg,
        class: Arg,
        methods: &'static [[&'static str; 4]],
    },
    /// A decorator that adds a method to its class's `Resource`, under the suffix that names one of
    /// its parameters if there is one.
    ResourceMethod {
        verb: Verb,
        path: Arg,
    },
    /// A decorator that gives a function a route, or a class the prefix of its methods' routes.
    Mapping {
        verb: Verb,
        path: Arg,
    },
    /// A decorator whose path joins the `Mapping` beside it, or a class's methods. Alone on a
    /// function, it is a route for this method, or none if that is empty.
    Path(Arg, &'static str),
    /// Puts middleware before the routes of what it decorates, of the route that it is called on, or
    /// of what the same call mounts.
    Guard(Arg),
    /// Puts middleware before the unit's routes that have these paths or classes; with none, before all.
    Cover {
        middleware: Arg,
        routes: Arg,
    },
    /// A prefix for every decorated route of the unit.
    UnitPrefix(Arg),
    /// A decorator that makes a type's mappings requests to another service.
    ClientType {
        host: Arg,
        prefix: Arg,
    },
    /// Sends an HTTP request.
    Request {
        verb: Verb,
        url: Arg,
    },
    /// Makes a client whose requests start with this URL.
    Client {
        base: Arg,
    },
    /// Sends to `topic`, or to the queue that `routing_key` names if that is empty. Keys are also
    /// sought in what made the receiver.
    Publish {
        system: &'static str,
        topic: Arg,
        routing_key: Arg,
    },
    /// Gives something that stands for the queue or topic that it names.
    Declare(Arg),
    /// Makes a queue receive what is sent to an exchange.
    Bind {
        system: &'static str,
        queue: Arg,
        exchange: Arg,
        routing_key: Arg,
    },
    /// Gives the receiver's subscriptions their handler: with none, the function that polls here.
    Deliver(Arg),
    /// With no handler, the function around the call, or the one that it decorates, consumes.
    Subscribe {
        system: &'static str,
        topic: Arg,
        handler: Arg,
    },
    /// A decorator that makes a function a task, which calling one of `senders` on it enqueues.
    Task {
        system: &'static str,
        name: Arg,
        senders: &'static [&'static str],
    },
    /// Serves the RPCs of the service that `service` describes with the members of `implementation`.
    Serve {
        service: Arg,
        implementation: Arg,
    },
    /// A decorator that makes a function serve one RPC.
    ServeMethod {
        service: Arg,
        method: Arg,
    },
    ReadEnv(Arg),
    /// An object whose members or keys are the environment's variables.
    Environment,
    /// A base class whose fields are read from the variables of their names, in upper case.
    Settings,
}

/// Routes that follow from where files are.
pub struct FileRoutes {
    /// What a file serves, from its path inside the folder whose manifest depends on the framework.
    pub classify: fn(path: &str) -> Option<FileRoute>,
    /// Files that also mark that folder.
    pub config_files: &'static [&'static str],
    /// The export, and the key in it, by which middleware limits the paths that it covers.
    pub matcher: [&'static str; 2],
}

pub struct FileRoute {
    pub path: String,
    /// The exports that take part, each with its HTTP method.
    pub exports: &'static [(&'static str, &'static str)],
    /// Whether it wraps every route under `path`, instead of being one.
    pub wraps: bool,
}

/// How generated RPC code is named. `{}` stands for the service, and in `A.B` the name `B` must come
/// after one that ends like `A`.
pub struct Stubs {
    /// Client types, and functions that make clients.
    pub clients: &'static [&'static str],
    /// Types that a server derives from.
    pub bases: &'static [&'static str],
    /// Functions whose arguments include a server.
    pub registrars: &'static [&'static str],
    /// Values that describe a service.
    pub descriptors: &'static [&'static str],
    /// What a client may append to an RPC's name.
    pub suffixes: &'static [&'static str],
}
