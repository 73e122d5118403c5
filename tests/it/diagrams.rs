//! State diagrams in and out, grammars and scenarios.

use crate::support::{Folder, project};

fn import(folder: &Folder, diagram: &str) {
    folder.run(&["import", diagram, "-o", "m.tcsp"]).expect(0, &[]);
}

/// Asserts that the diagram and `Meant` are equivalent in timed failures.
#[track_caller]
fn assert_means(diagram: &str, meant: &str) {
    for heading in ["stateDiagram-v2", "@startuml"] {
        let folder = Folder::with(&[("d.txt", &format!("{heading}\n{}\n", diagram.replace("; ", "\n")))]);
        import(&folder, "d.txt");
        folder.write(
            "both.tcsp",
            format!("include \"m.tcsp\"\n{meant}\nassert Meant [TF= Machine\nassert Machine [TF= Meant\n"),
        );
        let ran = folder.run(&["check", "both.tcsp"]);
        assert!(
            ran.status == 0 && ran.stderr.is_empty(),
            "{}\n{}{}",
            folder.read("m.tcsp"),
            ran.stdout,
            ran.stderr
        );
    }
}

#[test]
fn the_airport_queue_gives_the_grammar_and_the_scenarios_of_its_paper() {
    let rules = "q0 -> a1 q1 | a2 q2 | a3 q3; q1 -> b1 q4; q2 -> b2 q4; q3 -> b3 q4; q4 -> c q5; q5 -> d1 q0 | d2 q6 | d3 q7 | d4 q8; \
        q6 -> l q4; q7 -> e q9; q8 -> d4 q5 | f q6; q9 -> g q10; q10 -> h q5";
    let productions = |text: &str| {
        let rules = text.split([';', '\n']).filter_map(|rule| rule.trim().split_once(" -> "));
        rules
            .flat_map(|(left, right)| right.split(" | ").map(move |body| format!("{left} {body}")))
            .collect::<std::collections::BTreeSet<_>>()
    };
    let folder = Folder::with(&[]);
    for file in ["airport.mmd", "airport.puml"] {
        import(&folder, &project(&format!("examples/diagrams/{file}")));
        assert_eq!(
            productions(&folder.run(&["export", "m.tcsp", "Machine", "--to", "grammar"]).stdout),
            productions(rules)
        );
        folder.run(&["gen", "m.tcsp", "Machine", "--scenarios", "-o", "s.json"]).expect(
            0,
            &[
                "q5 -> d2 q6, q6 -> l q4, q4 -> c q5\n",
                "q5 -> d4 q8, q8 -> d4 q5\n",
                "q5 -> d4 q8, q8 -> f q6, q6 -> l q4, q4 -> c q5\n",
                "q5 -> d3 q7, q7 -> e q9, q9 -> g q10, q10 -> h q5\n",
                "q5 -> d1 q0\n",
                "Follows 7 of 7",
            ],
        );
        folder.run(&["run", "s.json", "--against", "Machine"]).expect(0, &["7 passed"]);
        folder.run(&["run", "s.json", "--against", "Machine [| {g} |] STOP"]).expect(1, &["1 failed"]);
    }
}

#[test]
fn labels_and_unlabelled_transitions() {
    assert_means(
        "[*] --> A; A --> B : ?coin / !tea; B --> A : after(2s); B --> [*] : Shut down",
        "Meant = coin -> tea -> ((Shut_down -> SKIP) [>[2] Meant)",
    );
    assert_means(
        "[*] --> A; A --> B; A --> C; B --> A : b; C --> A : c; C --> B",
        "Meant = b -> Meant |~| (c -> Meant [> b -> Meant)",
    );
    assert_means(
        "[*] --> A; A --> A : after(1s, 3s) / x; A --> if : after(2 s) !y",
        "Meant = (WAIT(1, 2) ; x -> Meant) |~| (WAIT(2) ; y -> STOP)",
    );
}

#[test]
fn inner_states_inherit_and_override() {
    assert_means(
        "state On {; [*] --> Low; Low --> High : up; High --> Low : off; High --> [*] : up; }; [*] --> Off; Off --> On : on; On --> Off : off; On --> Off; Off --> High : boost",
        "Meant = on -> L [] boost -> H\nL = up -> H [] off -> Meant\nH = off -> L [] up -> (off -> Meant [> Meant)",
    );
}

#[test]
fn a_timer_on_a_composite_state_outlasts_its_inner_steps() {
    assert_means(
        "state Session {; [*] --> A; A --> B : a; B --> A : b; }; [*] --> Session; Session --> Out : after(5s); Out --> Session : in",
        "Meant = (let P = a -> b -> P within P) /\\[5] in -> Meant",
    );
    assert_means(
        "state S {; [*] --> A; A --> B : a; }; [*] --> S; S --> Late : after(5s); B --> S : ?quit / !bye; Late --> Late : l",
        "Meant = a@u -> ((quit -> bye -> Meant) [>[5 - u] RUN({l})) [>[5] RUN({l})",
    );
}

#[test]
fn regions_run_side_by_side() {
    assert_means(
        "state W {; [*] --> A; A --> [*] : a; --; [*] --> B; B --> [*] : b; }; [*] --> W; W --> Z; Z --> W : z",
        "Meant = (a -> SKIP ||| b -> SKIP) ; z -> Meant",
    );
    assert_means(
        "state W {; [*] --> A; A --> A2 : ?go; A2 --> A3 : !a; --; [*] --> B; B --> B2 : ?go; B2 --> B3 : !b; }; [*] --> W; W --> [*] : ?end",
        "Meant = (go -> (a -> STOP ||| b -> STOP ||| RUN({go}))) /\\ end -> SKIP",
    );
    assert_means(
        "state W {; [*] --> A; --; [*] --> B; B --> B : b; }; [*] --> W; A --> Z : quit; Z --> W : z",
        "Meant = b -> Meant [] quit -> z -> Meant",
    );
}

#[test]
fn a_transition_is_never_cut_in_half() {
    assert_means(
        "state On {; [*] --> A; A --> A : ?ack / !seen; --; [*] --> B; B --> B : ?ack; }; [*] --> On",
        "Meant = ack -> seen -> Meant",
    );
    assert_means(
        "state Job {; [*] --> Work; Work --> Work : ?ask / !reply; }; [*] --> Job; Job --> [*] : after(5s); Job --> Z : ?cancel / !bye",
        "channel late
        Busy = ask -> reply -> Busy [] cancel -> bye -> STOP [] late -> SKIP
        Meant = (Busy [| {late, cancel} |] ((WAIT(5) ; late -> SKIP) [] cancel -> STOP)) \\ {late}",
    );
    assert_means(
        "state W {; [*] --> A; A --> A2 : ?on; --; [*] --> B; B --> B : ?ask / !reply; }; [*] --> W; A2 --> Z : ?quit",
        "Meant = on -> Ready [] ask -> (reply -> Meant [] on -> reply -> Ready)\nReady = ask -> reply -> Ready [] quit -> STOP",
    );
}

#[test]
fn two_regions_may_leave_at_one_instant() {
    assert_means(
        "state W {; [*] --> A; --; [*] --> B; }; [*] --> W; A --> Z : after(1s) / !x; B --> Z : after(1s) / !y",
        "Meant = WAIT(1) ; (x -> STOP [] y -> STOP)",
    );
}

#[test]
fn an_effect_waits_for_the_end_and_a_choice_inherits() {
    assert_means(
        "state Job {; [*] --> Work; Work --> [*] : finish / done; }; [*] --> Job; Job --> Idle : / report",
        "Meant = finish -> done -> report -> STOP",
    );
    assert_means(
        "state On {; state C <<choice>>; [*] --> A; A --> C : ?ask; C --> A : ?yes; }; [*] --> On; On --> Off : ?kill",
        "Meant = (let P = ask -> yes -> P within P) /\\ kill -> STOP",
    );
}

#[test]
fn decoration_changes_nothing() {
    let mermaid = "# Notes\r\n```mermaid\r\n---\r\ntitle: T\r\n---\r\nstateDiagram\r\n direction LR\r\n accTitle: t\r\n classDef hot fill:#f00;\r\n state \"Long name\" as A\r\n\
        A : idle\r\n note right of A\r\n  A --> Z : no\r\n end note\r\n [*]--> A:::hot\r\n A-->A: a %% --> b\r\n class A hot\r\n```\r\nMore text";
    let plant = "@startuml name\nskinparam state {\n  Color red\n}\ntitle T\n/' A -> Z\n'/\nstate A #pink : idle\nnote \"n\" as N\n[*] -[#red]-> A\nA <-left- A : a /' fast '/\n' A -> Z\n@enduml\n";
    for diagram in [mermaid, plant] {
        Folder::with(&[("d.md", diagram)])
            .run(&["import", "d.md"])
            .expect(0, &["channel a\n\nMachine = A\n\nA = a -> A\n"]);
    }
}

#[test]
fn what_cannot_be_carried_over_is_refused_at_its_line() {
    for (lines, line, reason) in [
        ("A --> B; state F <<fork>>", 3, "fork"),
        ("A --> B : go [x > 0]", 2, "conditions"),
        ("A --> B : after(soon)", 2, "no duration"),
        ("A --> B : ?x; B --> A : !x", 3, "both an input and an output"),
        ("A --> B : volume+; B --> A : volume-", 3, "would both be the event `volume`"),
        ("A --> [H]", 2, "history"),
        ("A : entry / beep", 2, "actions inside"),
        ("A : ping / pong", 2, "actions inside"),
        ("state A {; B --> C", 2, "never closed"),
        ("state W {; A --> A : a; --; B --> B : b; }; Z --> B : z", 7, "into the middle"),
        ("state W {; A --> A : a; }; W --> Z", 5, "waits for `W` to end"),
        ("A ==> B", 2, "no state, transition or note"),
    ] {
        let folder = Folder::with(&[("d.mmd", &format!("stateDiagram-v2\n{}\n", lines.replace("; ", "\n")))]);
        folder.run(&["import", "d.mmd"]).expect(2, &[&format!("d.mmd:{line}:"), reason]);
    }
}

#[test]
fn an_exported_diagram_imports_to_the_same_process() {
    let meant = "Meant = (ask ->[1, 2] reply -> Meant [] quit -> SKIP) [>[0.5] (reply -> Meant |~| STOP)";
    let folder =
        Folder::with(&[("own.tcsp", &format!("input channel ask, quit\noutput channel reply\n{meant}\n"))]);
    let diagram = folder
        .run(&["export", "own.tcsp", "Meant", "--to", "mermaid"])
        .expect(0, &["after(1s, 2s)", "!reply"])
        .stdout;
    assert_means(diagram.trim_start_matches("stateDiagram-v2"), meant);
    folder.run(&["gen", "own.tcsp", "Meant", "--scenarios", "-o", "s.json"]).expect(0, &["ask reply"]);
    folder.run(&["export", "own.tcsp", "Meant ||| Meant", "--to", "mermaid"]).expect(0, &["/ x1 = 0"]);
}
