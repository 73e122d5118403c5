//! The terminal: colour, escapes, help, completions, progress and `--watch`.

use crate::support::{Folder, Ran};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const MODEL: &str = "channel a\nassert STOP [T= STOP\nassert STOP [T= a -> STOP\n";
/// Sets the title, and then turns red by the one-character form.
const ESCAPES: &str = "\x1b]0;x\x07\u{9b}31m";

#[test]
fn colour_needs_a_terminal_or_a_wish_for_it() {
    let folder = Folder::with(&[("m.csp", MODEL), ("bad.csp", "P = a\n")]);
    let check = |file, variables: &[(&str, &str)]| {
        let ran = Ran::of(
            folder
                .command(&["check", file])
                .env_remove("NO_COLOR")
                .env_remove("CLICOLOR_FORCE")
                .envs(variables.iter().copied()),
        );
        ran.stdout + &ran.stderr
    };
    let coloured = check("m.csp", &[("CLICOLOR_FORCE", "1")]);
    assert!(
        ["\x1b[32mpass\x1b[0m (", "\x1b[31mfail\x1b[0m (", "\x1b[31m1 failed"]
            .iter()
            .all(|word| coloured.contains(word)),
        "{coloured}"
    );
    assert!(check("bad.csp", &[("CLICOLOR_FORCE", "1")]).contains('\x1b'));
    for file in ["m.csp", "bad.csp"] {
        assert!(
            !check(file, &[]).contains('\x1b')
                && !check(file, &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]).contains('\x1b')
        );
    }
}

#[test]
fn outside_text_stays_text_everywhere() {
    let attack = format!("<script>{ESCAPES}");
    let (name, broken) = (format!("{attack}.tcsp"), format!("{attack}2.tcsp"));
    let model = format!(
        "output channel say : Seq(Char)\nSpec = WAIT(5) ; say.\"{attack}\" -> STOP -- {attack}\nassert STOP [TT= Spec\nprint \"{attack}\"\n"
    );
    let folder = Folder::with(&[
        (&name, &model),
        (&broken, &format!("P = \"{attack}\" + 1\n")),
        ("log", &format!("0 say.\"{attack}\"\n")),
    ]);
    let speaker = format!(
        "echo '{attack}' >&2; echo @ready virtual; read -r _; echo '@after 0 say.\"{attack}\"'; cat > /dev/null"
    );
    let (complainer, spec) =
        (format!("echo '@error {attack}'"), format!("if \"{attack}\" == \"\" then STOP else Spec"));
    let files = ["--junit", "out.xml", "--report", "out.html", "--no-shrink", "--", "sh", "-c"];
    let commands: [&[&str]; 11] = [
        &["check", &name, "--report", "out.html"],
        &["check", &name, "--format", "json"],
        &["check", &broken],
        &["check", "a", "b", &name],
        &["check", &attack],
        &[&["test", &name, &spec], &files[..], &[&speaker]].concat(),
        &[&["test", &name, "Spec"], &files[..], &[&complainer]].concat(),
        &["monitor", &name, "Spec", "log", "--report", "out.html"],
        &["explore", &name, "Spec", "--trace", "log"],
        &["gen", &name, "Spec", "-o", "suite.json"],
        &[
            "run",
            "suite.json",
            "--against",
            "say.\"<script>\" -> STOP",
            "--junit",
            "out.xml",
            "--report",
            "out.html",
        ],
    ];
    let is_inert = |text: &str| !text.contains(|letter: char| letter.is_control() && letter != '\n');
    for command in commands {
        let ran = folder.run(command);
        let shown = ran.stdout + &ran.stderr;
        assert!(shown.contains("<script>") && is_inert(&shown), "{command:?}: {shown:?}");
        for (file, own_scripts) in
            [("out.xml", 0), ("out.html", 1)].into_iter().filter(|file| command.contains(&file.0))
        {
            let text = folder.read(file);
            assert!(
                text.contains("&lt;script")
                    && text.matches("<script>").count() == own_scripts
                    && is_inert(&text),
                "{command:?}: {text}"
            );
        }
    }
}

#[test]
fn every_command_has_an_example_and_completes() {
    let folder = Folder::with(&[]);
    let (help, completions) = (folder.run(&["--help"]).stdout, folder.run(&["completions", "bash"]).stdout);
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.starts_with("  help"));
    let commands: Vec<&str> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert_eq!(commands.len(), 14);
    commands.iter().for_each(|command| {
        drop(folder.run(&[command, "--help"]).expect(0, &["Example", &format!(" tcsp {command} ")[1..]]))
    });
    let script = format!(
        "{completions}\nCOMP_WORDS=(tcsp check --wa); COMP_CWORD=2; _tcsp tcsp --wa check; echo \"${{COMPREPLY[@]}}\""
    );
    folder.write("complete.sh", script);
    assert_eq!(
        Ran::of(std::process::Command::new("bash").arg(folder.path("complete.sh"))).stdout,
        "--watch\n"
    );
}

#[test]
fn a_long_job_shows_that_it_is_alive() {
    let folder = Folder::with(&[("m.tcsp", "input channel a\nP = a -> P\n")]);
    let mut child = folder
        .command(&["test", "m.tcsp", "P", "--against", "P", "--duration", "10min"])
        .stderr(Stdio::piped())
        .spawn()
        .expect("it starts");
    let line = BufReader::new(child.stderr.take().expect("it is piped")).lines().next();
    child.kill().and_then(|()| child.wait()).expect("it ends");
    assert!(
        matches!(&line, Some(Ok(line)) if line.starts_with("testing: ") && line.contains(" s, steps: ")),
        "{line:?}"
    );
}

#[test]
fn a_watch_follows_includes_and_drops_a_stale_check() {
    let folder = Folder::with(&[("m.csp", "include \"part.csp\"\nchannel a\nassert P :[deadlock free]\n")]);
    let (output, writer) = std::io::pipe().expect("a pipe");
    let mut watch = folder
        .command(&["check", "m.csp", "--watch"])
        .stdout(writer.try_clone().expect("a copy"))
        .stderr(writer)
        .spawn()
        .expect("it starts");
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    let mut await_line =
        |fragment: &str| assert!(lines.any(|line| line.contains(fragment)), "no `{fragment}`");
    await_line("cannot read part.csp");
    folder.write("part.csp", "P = STOP\n");
    await_line("1 failed");
    folder.write("part.csp", "P = let Up(n) = a -> Up(n + 1) within Up(0)\nprint 77\n");
    await_line("77");
    folder.write("saved", "P = a -> P\n");
    std::fs::rename(folder.path("saved"), folder.path("part.csp")).expect("it is renamed");
    await_line("1 passed");
    await_line("watching m.csp");
    std::process::Command::new("kill").arg(watch.id().to_string()).status().expect("it is told to end");
    assert_eq!(watch.wait().expect("it ends").code(), Some(0));
}
