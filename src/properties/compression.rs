//! Compressions change no verdict, and really reduce.

use crate::properties::grid::process::script;
use crate::properties::random::{Features, Generator};
use crate::properties::support::{check, seeds};
use crate::verdict::Verdict;

const KINDS: [&str; 7] = ["explicate", "sbisim", "dbisim", "wbisim", "tau_loop_factor", "diamond", "normal"];

#[test]
fn a_compressed_process_is_equivalent() {
    for seed in seeds(150) {
        let definitions = Generator::pair(seed, Features::Untimed);
        let (one, other) = (definitions.len() - 2, definitions.len() - 1);
        let mut source = script(&definitions) + &format!("external prioritise, {}\n", KINDS.join(", "));
        let contexts =
            ["@", "(@ [| {a, y} |] Other) \\ {a}", "(@ ; Other) [] x -> STOP", "prioritise(@, <{}, {b}>)"];
        source += &format!("One = P{one} \\ {{x}}\nOther = P{other}\n");
        for (kind, context) in KINDS.iter().flat_map(|kind| contexts.map(|context| (kind, context))) {
            let (plain, small) = (context.replace('@', "One"), context.replace('@', &format!("{kind}(One)")));
            for relation in ["[T=", "[F=", "[FD=", "[RD="] {
                source += &format!("assert {plain} {relation} {small}\nassert {small} {relation} {plain}\n");
            }
        }
        for (text, outcome) in check(&source) {
            let model = source.split("assert").next().unwrap_or("");
            assert!(outcome.verdict == Verdict::Pass, "seed {seed}: `{text}` gave {outcome:#?}\n{model}");
        }
    }
}

#[test]
fn each_compression_reduces_what_it_should() {
    let model = "channel a, b, h\nCell = a -> h -> b -> Cell\nCells = (||| i : {1..6} @ Cell) \\ {h}\n\
        Spin = (let P(n) = h -> P((n + 1) % 5) [] a -> P(0) within P(0)) \\ {h}\n";
    let mut source = format!("{model}transparent {}\n", KINDS.join(", "));
    KINDS.iter().for_each(|kind| source += &format!("assert {kind}(Cells) :[deadlock free]\n"));
    source += "assert tau_loop_factor(Spin) :[deadlock free [F]]\n";
    let states: Vec<u64> = check(&source).iter().map(|(_, outcome)| outcome.states).collect();
    assert_eq!(states, [729, 28, 7, 7, 729, 7, 7, 1]);
}
