//! The algebraic laws of CSP and Timed CSP, on random operands.

use crate::properties::grid::process::CHANNELS;
use crate::properties::random::{Features, Generator};
use crate::properties::support::{check, seeds};
use crate::verdict::Verdict;

/// These hold with and without time.
const COMMON: &[(&str, &str)] = &[
    ("P [] Q", "Q [] P"),
    ("(P [] Q) [] R", "P [] (Q [] R)"),
    ("P [] STOP", "P"),
    ("P |~| P", "P"),
    ("P [] (Q |~| R)", "(P [] Q) |~| (P [] R)"),
    ("(a -> P) [] (a -> Q)", "a -> (P |~| Q)"),
    ("P [| {a, x} |] Q", "Q [| {a, x} |] P"),
    ("(P ||| Q) ||| R", "P ||| (Q ||| R)"),
    ("(P [| {a} |] Q) [| {a} |] R", "[| {a} |] S : <P, Q, R> @ S"),
    ("P [Events || Events] Q", "P [| Events |] Q"),
    ("(P |~| Q) ||| R", "(P ||| R) |~| (Q ||| R)"),
    ("(P ; Q) ; R", "P ; (Q ; R)"),
    ("SKIP ; P", "P"),
    ("(a -> P) ; Q", "a -> (P ; Q)"),
    ("(P \\ {a}) \\ {x}", "P \\ {a, x}"),
    ("(P ; Q) \\ {a}", "(P \\ {a}) ; (Q \\ {a})"),
    ("(P ||| Q) \\ {a}", "(P \\ {a}) ||| (Q \\ {a})"),
    ("(P [[a <- b]]) [[b <- x]]", "P [[a <- x, b <- x]]"),
    ("(P [] Q) [[a <- b]]", "P [[a <- b]] [] Q [[a <- b]]"),
    ("STOP /\\ P", "P"),
    ("P /\\ STOP", "P"),
    ("P [| {} |> Q", "P"),
    // A network of components and a single term must agree.
    ("(P [| {a} |] Q) \\ {x}", "SKIP ; ((P [| {a} |] Q) \\ {x})"),
];

const UNTIMED: &[(&str, &str)] =
    &[("P [] P", "P"), ("P [> Q", "(P [] Q) |~| Q"), ("P ; SKIP", "P"), ("P ||| SKIP", "P")];

const TIMED: &[(&str, &str)] = &[
    ("WAIT(1/3) ; WAIT(2/3) ; P", "WAIT(1) ; P"),
    ("WAIT(0, 1) ; WAIT(1, 2) ; P", "WAIT(1, 3) ; P"),
    ("WAIT(0) ; P", "P"),
    ("STOP [>[1, 2] P", "WAIT(1, 2) ; P"),
    ("STOP /\\[1] P", "WAIT(1) ; P"),
    ("(WAIT(1) ||| WAIT(2)) ; P", "WAIT(2) ; P"),
    ("(WAIT(1) ; P) [] (WAIT(1) ; Q)", "WAIT(1) ; (P [] Q)"),
    ("(WAIT(1) ; P) [>[3] Q", "WAIT(1) ; (P [>[2] Q)"),
    ("(P [>[1] Q) [>[2] R", "P [>[1] (Q [>[1] R)"),
    ("(P /\\[1] Q) /\\[2] R", "P /\\[1] (Q /\\[1] R)"),
    ("P [>[1] Q", "(P [] (WAIT(1) ; h -> Q)) \\ {h}"),
    ("a ->[1, 2] P", "a -> (WAIT(1, 2) ; P)"),
    ("a@u -> (if u < 1 then P else P)", "a -> P"),
];

fn assert_laws(laws: &[&[(&str, &str)]], features: Features, relations: &[&str], usual: u64) {
    for seed in seeds(usual) {
        let mut generator = Generator::new(seed, features);
        let mut source = ["P", "Q", "R"]
            .iter()
            .fold(CHANNELS.to_owned(), |text, name| format!("{text}{name} = {}\n", generator.finite(2)));
        for (left, right) in laws.concat() {
            for relation in relations {
                source +=
                    &format!("assert ({left}) {relation} ({right})\nassert ({right}) {relation} ({left})\n");
            }
        }
        for (text, outcome) in check(&source) {
            assert!(
                outcome.verdict == Verdict::Pass,
                "seed {seed}: `{text}` gave {outcome:#?}\n{}",
                source.split("assert").next().unwrap_or("")
            );
        }
    }
}

#[test]
fn untimed_laws() {
    assert_laws(&[COMMON, UNTIMED], Features::Untimed, &["[T=", "[F=", "[FD="], 150);
}

#[test]
fn timed_laws() {
    assert_laws(&[COMMON, TIMED], Features::Windows, &["[T=", "[TT=", "[TF=", "[TFO="], 30);
}

/// Each relation sees at least what the one after it does.
#[test]
fn finer_relations_imply_coarser_ones() {
    let chains = [
        (Features::Untimed, &["[TF=", "[F=", "[T="][..]),
        (Features::Windows, &["[TF=", "[TT=", "[T="]),
        (Features::Windows, &["[TF=", "[TFO=", "[IOCO="]),
    ];
    let mut strict = 0;
    for (seed, (features, relations)) in seeds(150).flat_map(|seed| chains.map(|chain| (seed, chain))) {
        let definitions = Generator::pair(seed, features);
        let (spec, design) = (definitions.len() - 2, definitions.len() - 1);
        let source = relations
            .iter()
            .fold(crate::properties::grid::process::script(&definitions), |text, relation| {
                format!("{text}assert P{spec} {relation} P{design}\n")
            });
        let verdicts: Vec<Verdict> = check(&source).iter().map(|(_, outcome)| outcome.verdict).collect();
        // Only the untimed models let a process that can terminate refuse its other offers.
        let may_differ = features == Features::Untimed && source.contains("SKIP");
        assert!(
            may_differ || !verdicts.windows(2).any(|pair| pair == [Verdict::Pass, Verdict::Fail]),
            "seed {seed}: {verdicts:?}\n{source}"
        );
        strict += usize::from(verdicts.windows(2).any(|pair| pair == [Verdict::Fail, Verdict::Pass]));
    }
    assert!(strict > 0);
}
