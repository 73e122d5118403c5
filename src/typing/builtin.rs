//! The names that every script has. `library/prelude.tcsp` defines those that the language can state itself.

use crate::syntax::Dialect;

/// Where a name of the root scope or of the prelude can be used.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Everywhere,
    /// In `.tcsp` files.
    Timed,
    /// After `external` or `transparent`.
    Imported,
    /// In the prelude alone.
    Inner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Compression {
    /// Only writes the states out.
    Explicate,
    Strong,
    Delay,
    Weak,
    TauLoops,
    Diamond,
    Normal,
    /// These two change the meaning.
    Chase,
    Deter,
}

macro_rules! builtins {
    ($($reach:ident $name:literal $variant:ident $(($kind:ident))? : $signature:literal),* $(,)?) => {
        impl Builtin {
            pub(super) const ALL: &[(&str, Builtin, Reach, &str)] =
                &[$(($name, Builtin::$variant $((Compression::$kind))?, Reach::$reach, $signature)),*];
        }
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[rustfmt::skip]
pub enum Builtin {
    Stop, Skip, Wait, Ignoring, All, Ticking, Prioritise, PrioritiseByOrder, Compress(Compression), Watchdog,
    True, False, Infinity, Div, Channels,
    Integers, Booleans, Characters, Processes, Events, Inputs, Subsets, Sequences, Maps,
    Union, Inter, Diff, UnionAll, InterAll, Member, Card, Empty, ToSet, ToSequence,
    Length, Null, Head, Tail, Concat, Elem,
    MapFromList, MapToList, MapLookup, MapMember, MapDelete,
    Productions, Extensions, Error, Show, Reply, Same,
}

builtins! {
    Everywhere "STOP" Stop: "Proc",
    Everywhere "SKIP" Skip: "Proc",
    Timed "WAIT" Wait: "(Int) -> Proc",
    Timed "ignoring" Ignoring: "({Event}, Proc) -> Proc",
    Timed "ALL" All: "(Proc) -> Proc",
    Timed "ticking" Ticking: "(Event, Int, Proc) -> Proc",
    Imported "prioritise" Prioritise: "(Proc, <{Event}>) -> Proc",
    Imported "prioritise_nocache" Prioritise: "(Proc, <{Event}>) -> Proc",
    Imported "prioritisepo" PrioritiseByOrder: "(Proc, {Event}, {(Event, Event)}, {Event}) -> Proc",
    Imported "trace_watchdog" Watchdog: "(Proc, {Event}, Event) -> Proc",
    Imported "explicate" Compress(Explicate): "(Proc) -> Proc",
    Imported "lazyenumerate" Compress(Explicate): "(Proc) -> Proc",
    Imported "sbisim" Compress(Strong): "(Proc) -> Proc",
    Imported "dbisim" Compress(Delay): "(Proc) -> Proc",
    Imported "wbisim" Compress(Weak): "(Proc) -> Proc",
    Imported "tau_loop_factor" Compress(TauLoops): "(Proc) -> Proc",
    Imported "diamond" Compress(Diamond): "(Proc) -> Proc",
    Imported "normal" Compress(Normal): "(Proc) -> Proc",
    Imported "lazynorm" Compress(Normal): "(Proc) -> Proc",
    Imported "model_compress" Compress(Normal): "(Proc) -> Proc",
    Imported "chase" Compress(Chase): "(Proc) -> Proc",
    Imported "chase_nocache" Compress(Chase): "(Proc) -> Proc",
    Imported "deter" Compress(Deter): "(Proc) -> Proc",
    Everywhere "True" True: "Bool",
    Everywhere "False" False: "Bool",
    Timed "reply" Reply: "(<Event>) -> a",
    Timed "same" Same: "(<Event>, <Event>) -> Bool",
    Timed "inf" Infinity: "Int",
    Timed "div" Div: "(Int, Int) -> Int",
    Timed "channels" Channels: "({Event}) -> {Event}",
    Everywhere "Int" Integers: "{Int}",
    Everywhere "Bool" Booleans: "{Bool}",
    Everywhere "Char" Characters: "{Char}",
    Everywhere "Proc" Processes: "{Proc}",
    Everywhere "Events" Events: "{Event}",
    Timed "Inputs" Inputs: "{Event}",
    Everywhere "Set" Subsets: "Set a => ({a}) -> {{a}}",
    Everywhere "Seq" Sequences: "Set a => ({a}) -> {<a>}",
    Everywhere "Map" Maps: "(Set k, Set v) => ({k}, {v}) -> {(| k => v |)}",
    Everywhere "union" Union: "Set a => ({a}, {a}) -> {a}",
    Everywhere "inter" Inter: "Set a => ({a}, {a}) -> {a}",
    Everywhere "diff" Diff: "Set a => ({a}, {a}) -> {a}",
    Everywhere "Union" UnionAll: "Set a => ({{a}}) -> {a}",
    Everywhere "Inter" InterAll: "Set a => ({{a}}) -> {a}",
    Everywhere "member" Member: "Eq a => (a, {a}) -> Bool",
    Everywhere "card" Card: "Eq a => ({a}) -> Int",
    Everywhere "empty" Empty: "({a}) -> Bool",
    Everywhere "set" ToSet: "Set a => (<a>) -> {a}",
    Everywhere "seq" ToSequence: "Eq a => ({a}) -> <a>",
    Everywhere "length" Length: "(<a>) -> Int",
    Everywhere "null" Null: "(<a>) -> Bool",
    Everywhere "head" Head: "(<a>) -> a",
    Everywhere "tail" Tail: "(<a>) -> <a>",
    Everywhere "concat" Concat: "(< <a> >) -> <a>",
    Everywhere "elem" Elem: "Eq a => (a, <a>) -> Bool",
    Everywhere "mapFromList" MapFromList: "Set k => (<(k, v)>) -> (| k => v |)",
    Everywhere "mapToList" MapToList: "((| k => v |)) -> <(k, v)>",
    Everywhere "mapLookup" MapLookup: "Set k => ((| k => v |), k) -> v",
    Everywhere "mapMember" MapMember: "Set k => ((| k => v |), k) -> Bool",
    Everywhere "mapDelete" MapDelete: "Set k => ((| k => v |), k) -> (| k => v |)",
    Everywhere "productions" Productions: "Yieldable b => (a =>* b) -> {b}",
    Everywhere "extensions" Extensions: "Yieldable b => (a => b) -> {a}",
    Everywhere "error" Error: "(<Char>) -> a",
    Everywhere "show" Show: "(a) -> <Char>",
}

impl Reach {
    /// For a definition of the prelude.
    pub fn of(name: &str) -> Reach {
        match name {
            "loop"
            | "transpose"
            | "mtransclose"
            | "relational_image"
            | "relational_inverse_image"
            | "failure_watchdog" => Reach::Imported,
            _ if name.ends_with('\'') => Reach::Inner,
            _ => Reach::Everywhere,
        }
    }

    pub fn covers(self, dialect: Dialect) -> bool {
        self == Reach::Everywhere || (self == Reach::Timed && dialect == Dialect::Timed)
    }
}

impl Builtin {
    fn row(self) -> &'static (&'static str, Builtin, Reach, &'static str) {
        Builtin::ALL.iter().find(|row| row.1 == self).expect("every built-in has a row")
    }

    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub(super) fn signature(self) -> &'static str {
        self.row().3
    }

    /// Whether it is a process, or gives one.
    pub fn is_process(self) -> bool {
        self <= Builtin::Watchdog
    }
}
