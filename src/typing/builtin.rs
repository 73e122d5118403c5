//! The names that every script has.

use crate::syntax::Dialect;

macro_rules! builtins {
    ($($variant:ident $name:literal $arity:literal),* $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Builtin { $($variant),* }

        impl Builtin {
            pub const ALL: &[Builtin] = &[$(Builtin::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Builtin::$variant => $name),* }
            }

            /// The least number of arguments; a constant has none.
            fn least_arguments(self) -> usize {
                match self { $(Builtin::$variant => $arity),* }
            }
        }
    };
}

builtins! {
    Stop "STOP" 0, Skip "SKIP" 0, Wait "WAIT" 1, Ignoring "ignoring" 2, All "ALL" 1,
    Infinity "inf" 0, Div "div" 2, Channels "channels" 1,
    Integers "Int" 0, Booleans "Bool" 0, Characters "Char" 0, Events "Events" 0, Inputs "Inputs" 0,
    Subsets "Set" 1, Sequences "Seq" 1,
    Union "union" 2, Inter "inter" 2, Diff "diff" 2, UnionAll "Union" 1, InterAll "Inter" 1,
    Member "member" 2, Card "card" 1, Empty "empty" 1, ToSet "set" 1, ToSequence "seq" 1,
    Length "length" 1, Null "null" 1, Head "head" 1, Tail "tail" 1, Concat "concat" 1, Elem "elem" 2,
    Productions "productions" 1, Extensions "extensions" 1, Error "error" 1, Show "show" 1,
}

impl Builtin {
    pub fn arity(self) -> std::ops::RangeInclusive<usize> {
        match self {
            Builtin::Wait => 1..=2,
            Builtin::All => 1..=usize::MAX,
            _ => self.least_arguments()..=self.least_arguments(),
        }
    }

    pub fn is_constant(self) -> bool {
        self.least_arguments() == 0
    }

    /// Whether it is a process, or gives one.
    pub fn is_process(self) -> bool {
        matches!(self, Builtin::Stop | Builtin::Skip | Builtin::Wait | Builtin::Ignoring | Builtin::All)
    }

    pub fn exists_in(self, dialect: Dialect) -> bool {
        use Builtin::*;
        dialect == Dialect::Timed
            || !matches!(self, Wait | Ignoring | All | Infinity | Div | Channels | Inputs)
    }
}
