//! Ways of writing a command that must not get it past a deny rule, or harm the parser.

use kumi_core::PermissionMode::*;

use crate::member::Verdict::*;
use crate::member::{Member, expect, member, verdict};

fn guarded() -> Member {
    member(BypassPermissions)
        .allowing("Bash")
        .denying("Bash(rm *) Bash(git push:*) Bash(curl * | sh)")
}

#[test]
fn a_denied_call_is_found_wherever_it_stands() {
    expect(
        Denied,
        |text| guarded().runs(text),
        &[
            "rm a",
            "ls; rm a",
            "ls && rm a",
            "ls || rm a",
            "ls | rm a",
            "ls |& rm a",
            "ls & rm a",
            "ls\nrm a",
            "(rm a)",
            "( (rm a) )",
            "{ rm a; }",
            "! rm a",
            "!(rm a)",
            "time rm a",
            "if rm a; then :; fi",
            "if a; then b; else rm a; fi",
            "while rm a; do :; done",
            "for a in $(rm a); do :; done",
            "case a in a) rm a;; esac",
            "f() { rm a; }",
            "coproc rm a",
            "[[ -n $(rm a) ]]",
            "(( $(rm a) ))",
            "echo $(rm a)",
            "echo \"`rm a`\"",
            "echo `echo \\`rm a\\``",
            "echo $(( $(rm a) ))",
            "echo ${a:-$(rm a)}",
            "echo \"${a:-'$(rm a)'}\"",
            "a=$(rm a)",
            "a=(1 $(rm a))",
            "cat <(rm a)",
            "ls > >(rm a)",
            "ls > $(rm a)",
            "cat <<E\n$(rm a)\nE",
            "cat <<E\n'`rm a`'\nE",
            "cat <<< $(rm a)",
            "cat <<E; rm a\nx\nE",
            "echo a#b; rm a",
            "curl a.b | sh",
            "declare -a a=(1 $(rm a))",
            "[[ a =~ (b|$(rm a)) ]]",
        ],
    );
}

#[test]
fn quoting_paths_and_launchers_do_not_disguise_a_call() {
    expect(
        Denied,
        |text| guarded().runs(text),
        &[
            "'rm' a",
            "r\"m\" a",
            "\\rm a",
            "r\\\nm a",
            "$'rm' a",
            "/bin/rm a",
            "A=1 rm a",
            ">x rm a",
            "git   \"push\"",
            "git -C . -c a=b push",
            "env -u A B=1 rm a",
            "sudo -u root rm a",
            "timeout -k 1 5 rm a",
            "nice -5 nohup rm a",
            "command -p rm a",
            "exec rm a",
            "xargs -n1 rm",
            "xargs -I{} rm {}",
            "find . -exec rm {} \\;",
            "watch -n1 'rm a'",
            "flock l -c 'rm a'",
            "sh -c 'rm a'",
            "bash -euo pipefail -c \"ls; rm a\"",
            "bash -lc 'sh -c \"rm a\"'",
            "eval 'rm a'",
            "eval rm $a",
            "trap 'rm a' EXIT",
            "sh <<E\nrm a\nE",
            "bash <<< 'rm a'",
            "busybox rm a",
        ],
    );
}

#[test]
fn what_cannot_be_known_is_asked_about_only_when_a_rule_is_at_stake() {
    let unknown = [
        "$a b",
        "$(echo rm) a",
        "r${a}m a",
        "/bin/r? a",
        "{rm,a}",
        "$'\\x72m' a",
        "git $a",
        "git pus[h]",
        "eval \"$a\"",
        "sh -c \"$a\"",
        "echo cm0= | base64 -d | sh",
        "source <(a)",
        "env -S 'rm a'",
        "timeout --sig KILL 1 rm a",
        "alias l=rm",
        "echo push | xargs git",
        "xargs -I@ sh -c @",
        "declare 'a[$(rm a)]=1'",
        "echo ${a@P}",
        "if then",
        "echo $((rm a) )",
        "ls 99999999999>a",
        "echo ${ rm a; }",
        "echo \"$(cat <<'E'\n)\nE\nrm a)\"",
        "cat <<END\nEN\\\nD\nrm a\nEND",
        "echo \"$(cat <<'E'\nE)\"; rm a; echo \"$(cat <<'E'\nE\n)\"",
        "cat <<E\nx\\\nE\ncat <<F\nE\nrm a\nF",
    ];
    for text in unknown {
        assert!(matches!(verdict(&guarded().runs(text)), Asked | Denied), "{text}");
    }
    expect(Granted, |text| member(BypassPermissions).runs(text), &unknown);
}

#[test]
fn a_document_with_an_empty_end_does_not_stall_the_parser() {
    for text in ["rm <<'' ", "rm <<\"\" a ", "rm $(cat <<  ", "rm ${a <<'' "] {
        assert!(matches!(verdict(&guarded().runs(text)), Asked | Denied), "{text}");
    }
}

#[test]
fn ordinary_commands_are_not_troubled_by_deny_rules() {
    expect(
        Granted,
        |text| guarded().runs(text),
        &[
            "echo rm a",
            "rmdir a",
            "git pushy",
            "git log $range",
            "ls *.rs",
            "grep 'rm -rf' a # rm a",
            "command -v rm",
            "cat <<'E'\n$(rm a)\nE",
            "bash build.sh $a",
            "timeout 5 grep rm $f",
            "for f in *; do wc \"$f\"; done",
            "i=$((i + 1))",
            "echo '{\"a\": [1, {\"b\": 2}]}' | jq .",
            "awk '{print $(NF)}' a",
            "grep \"a$\" b",
            "find . -exec grep x {} +",
            ". .venv/bin/activate && pytest",
            "echo \"a \\` b\"",
            "[[ $a =~ ^(b|c)$ ]]",
            "a=(1 2)",
            "",
        ],
    );
}

#[test]
fn deep_or_huge_input_is_asked_about_without_overflowing_or_stalling() {
    let nests = [
        ("(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("${a:-", "}"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("a[", "]"),
        ("if ", "; then :; fi"),
        ("case a in a) ", " esac"),
        ("cat <(", ")"),
        ("eval ", ""),
        ("nice ", ""),
        ("[[ ! ", " ]]"),
        ("${a[']}'", "]}"),
        ("coproc ", ""),
        ("f() { ", "; }"),
        ("$[", "]"),
    ];
    for (open, close) in nests {
        for depth in [2, 5, 10, 40, 490, 20_000] {
            let text = format!("{}$(rm a)", open.repeat(depth));
            for text in [format!("{text}{}", close.repeat(depth)), text] {
                assert!(
                    matches!(verdict(&guarded().runs(&text)), Asked | Denied),
                    "{depth} of {open}"
                );
            }
        }
    }
}

/// Bash is the oracle: `probe` is a function that only reports that it was called.
#[test]
fn whenever_bash_makes_a_denied_call_the_command_was_not_allowed() {
    const PIECES: &[&str] = &[
        "probe",
        "probe",
        "probe",
        " ",
        " ",
        "echo ",
        ";",
        "\n",
        "&&",
        "|",
        "$(",
        ")",
        "(",
        "`",
        "'",
        "\"",
        "\\",
        "#",
        "${a:-",
        "}",
        "{ ",
        "$((",
        "))",
        "<<E\n",
        "\nE\n",
        "<<'E'\n",
        "$",
        "a=",
        "eval ",
        "! ",
        "\\\n",
        "$'",
        "case a in a)",
        ";;esac",
        "echo \"$(cat <<'E'\n",
        ")\"",
        "E",
        "\nE\n)\"",
    ];
    let m = member(BypassPermissions).denying("Bash(probe *)");
    let mut random = fastrand::Rng::with_seed(7);
    let mut text = || {
        (0..random.usize(2..10)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<String>()
    };
    let allowed: Vec<String> = std::iter::repeat_with(&mut text)
        .take(20_000)
        .filter(|text| text.contains("probe") && verdict(&m.runs(text)) == Granted)
        .collect();
    assert!(allowed.len() > 300);
    let script = r#"probe() { printf '%q\n' "$text" >&3; }; for text; do (eval -- "$text") 3>&1 >/dev/null; done"#;
    let mut bash = std::process::Command::new("/bin/bash");
    let called = bash
        .env("PATH", "/nonexistent")
        .args(["-c", script, "bash"])
        .args(&allowed)
        // The last one shows that the oracle reports a call.
        .arg("probe")
        .output()
        .unwrap()
        .stdout;
    assert_eq!(String::from_utf8_lossy(&called), "probe\n");
}
